//! The language of queries. It is for a search box, so no text is a syntax error: what makes no sense is passed over.
//!
//! ```text
//! any  = all { OR all }
//! all  = { [ - | NOT ] item }
//! item = word | word* | word~ | "phrase" | ( any )
//! ```

use weir_language::{Word, words};
use weir_postings::{Query, Term};
use weir_types::{Result, error};

use crate::Analyzer;
use crate::piece::pieces_of;

const MOST_BYTES: usize = 64 << 10;
const MOST_WORDS: usize = 1024;
/// Each of these stands for many keys, whose lists are read whole.
const MOST_WIDE_WORDS: usize = 64;
const DEEPEST: usize = 32;
const QUOTES: [char; 4] = ['"', '“', '”', '„'];

struct Parser<'a> {
    analyzer: Analyzer,
    rest: &'a str,
    depth: usize,
    words: usize,
    wide_words: usize,
}

/// One part of an `all` or an `any`.
struct Item {
    query: Query,
    /// Or nothing but several of them.
    is_stop_word: bool,
}

impl Analyzer {
    /// A text with no words matches nothing. `is_fuzzy` forgives typos, but not in phrases or exclusions.
    pub fn query(self, text: &str, is_fuzzy: bool) -> Result<Query> {
        if text.len() > MOST_BYTES {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a search may be at most {MOST_BYTES} bytes long"));
        }
        let mut parser = Parser { analyzer: self, rest: text, depth: 0, words: 0, wide_words: 0 };
        Ok(parser.any(is_fuzzy)?.map_or(Query::Any(Vec::new()), |item| item.query))
    }
}

impl<'a> Parser<'a> {
    /// Reads through the closing parenthesis, or to the end.
    fn any(&mut self, is_fuzzy: bool) -> Result<Option<Item>> {
        let (mut choices, mut items, mut is_excluded) = (Vec::new(), Vec::new(), false);
        loop {
            let token = self.token();
            let is_fuzzy = is_fuzzy && !is_excluded;
            let found = match token {
                "" => break,
                ")" if self.depth > 0 => break,
                "OR" | "or" | "|" if !is_excluded => {
                    choices.extend(combined(std::mem::take(&mut items), Query::All));
                    continue;
                }
                "-" | "NOT" => {
                    is_excluded = true;
                    continue;
                }
                "AND" => continue,
                "(" => Vec::from_iter(self.group(is_fuzzy)?),
                _ if token.starts_with(QUOTES) => Vec::from_iter(self.phrase(token, words(token))?.map(Item::from)),
                _ => self.unquoted(token, is_fuzzy)?,
            };
            match std::mem::take(&mut is_excluded) {
                true => items.extend(combined(found, Query::All).map(|it| Item::from(Query::Not(Box::new(it.query))))),
                false => items.extend(found),
            }
        }
        choices.extend(combined(items, Query::All));
        Ok(combined(choices, Query::Any))
    }

    /// Empty at the end. A phrase comes with its opening quote, and a dash that stands alone is passed over.
    fn token(&mut self) -> &'a str {
        loop {
            let text = self.rest.trim_start();
            let Some(first) = text.chars().next() else { return "" };
            let after = &text[first.len_utf8()..];
            let len = first.len_utf8()
                + match first {
                    '(' | ')' | '-' | '|' => 0,
                    _ if QUOTES.contains(&first) => after.find(QUOTES).unwrap_or(after.len()),
                    _ => {
                        let ends = |it: char| it.is_whitespace() || "()|".contains(it) || QUOTES.contains(&it);
                        after.find(ends).unwrap_or(after.len())
                    }
                };
            let (token, rest) = text.split_at(len);
            self.rest = rest.strip_prefix(QUOTES).filter(|_| QUOTES.contains(&first)).unwrap_or(rest);
            if first != '-' || after.starts_with(|next: char| !next.is_whitespace()) {
                return token;
            }
        }
    }

    fn group(&mut self, is_fuzzy: bool) -> Result<Option<Item>> {
        if self.depth == DEEPEST {
            return Err(error!(STATEMENT_TOO_COMPLEX, "parentheses in a search may be nested at most {DEEPEST} deep"));
        }
        self.depth += 1;
        let inner = self.any(is_fuzzy);
        self.depth -= 1;
        inner
    }

    /// Words that are joined by punctuation, as in `e-mail`, are a phrase. Those that a comma or a dictionary has set
    /// apart are items of their own.
    fn unquoted(&mut self, token: &str, is_fuzzy: bool) -> Result<Vec<Item>> {
        let are_joined =
            |a: &Word, b: &Word| matches!(&token[a.end()..b.start], "-" | "." | "/" | "_" | "@" | "&" | ":");
        let mut items = Vec::new();
        for run in Vec::from_iter(words(token)).chunk_by(are_joined) {
            let Some(mut query) = self.phrase(token, run.iter().copied())? else { continue };
            let (word, after) = (run[0].text, &token[run[0].end()..]);
            let is_stop_word = run.len() == 1 && !after.starts_with(['*', '~']) && self.analyzer.is_stop_word(word);
            let forgives = after.starts_with('~') || (is_fuzzy && !is_stop_word && !after.starts_with('*'));
            if forgives
                && matches!(query, Query::Term(_))
                && let Some(near) = self.analyzer.near(word)
            {
                self.count_wide()?;
                query = Query::Any(vec![query, Query::Term(near)]);
            }
            items.push(Item { query, is_stop_word });
        }
        Ok(items)
    }

    fn phrase<'t>(&mut self, token: &str, words: impl Iterator<Item = Word<'t>>) -> Result<Option<Query>> {
        let mut terms = words.flat_map(pieces_of).map(|piece| self.term(token, piece)).collect::<Result<Vec<_>>>()?;
        Ok(if terms.len() > 1 { Some(Query::Phrase(terms)) } else { terms.pop().map(Query::Term) })
    }

    fn term(&mut self, token: &str, piece: Word<'_>) -> Result<Term> {
        self.words += 1;
        if self.words > MOST_WORDS {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a search may have at most {MOST_WORDS} words"));
        }
        if !token[piece.end()..].starts_with('*') {
            return Ok(self.analyzer.word(piece.text));
        }
        self.count_wide().map(|()| self.analyzer.prefix(piece.text))
    }

    fn count_wide(&mut self) -> Result<()> {
        self.wide_words += 1;
        if self.wide_words > MOST_WIDE_WORDS {
            return Err(error!(
                PROGRAM_LIMIT_EXCEEDED,
                "a search may have at most {MOST_WIDE_WORDS} prefixes and fuzzy words"
            ));
        }
        Ok(())
    }
}

impl From<Query> for Item {
    fn from(query: Query) -> Item {
        Item { query, is_stop_word: false }
    }
}

/// Stop words are left out, unless they are all that is looked for.
fn combined(mut items: Vec<Item>, join: fn(Vec<Query>) -> Query) -> Option<Item> {
    if items.iter().any(|item| !item.is_stop_word && !matches!(item.query, Query::Not(_))) {
        items.retain(|item| !item.is_stop_word);
    }
    let is_stop_word = items.iter().all(|item| item.is_stop_word);
    joined(items.into_iter().map(|item| item.query), join).map(|query| Item { query, is_stop_word })
}

/// A part that is there twice counts once.
fn joined(parts: impl IntoIterator<Item = Query>, join: fn(Vec<Query>) -> Query) -> Option<Query> {
    let mut distinct = Vec::new();
    for part in parts {
        if !distinct.contains(&part) {
            distinct.push(part);
        }
    }
    if distinct.len() > 1 { Some(join(distinct)) } else { distinct.pop() }
}
