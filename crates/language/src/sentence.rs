//! Where sentences end.

use crate::token::is_title;
use crate::{Kind, Language, Token, lower, tokens};

/// A longer sentence is cut here, so that whatever is done for each sentence is bounded.
pub const MOST_TOKENS: usize = 500;
/// A line of fewer bytes was ended by its writer, not by the margin.
const SHORT_LINE: usize = 48;

/// The tokens of each sentence, of which there is at least one.
pub fn sentences(text: &str, language: Option<Language>) -> impl Iterator<Item = Vec<Token<'_>>> {
    let mut tokens = tokens(text, language).peekable();
    std::iter::from_fn(move || {
        let first = tokens.next()?;
        let mut sentence =
            Sentence { text, language, tokens: vec![first], stop: None, line: first.start, is_quoted: false };
        sentence.note_last();
        while let Some(next) = tokens.next_if(|next| sentence.tokens.len() < MOST_TOKENS && !sentence.ends_before(next))
        {
            if sentence.gap_before(&next).contains('\n') {
                sentence.line = next.start;
            }
            sentence.tokens.push(next);
            sentence.note_last();
        }
        Some(sentence.tokens)
    })
}

struct Sentence<'a> {
    text: &'a str,
    language: Option<Language>,
    tokens: Vec<Token<'a>>,
    /// The token that may end the sentence, if only closing marks and emoticons have come since.
    stop: Option<usize>,
    /// Where the sentence's part of the latest line starts.
    line: usize,
    /// Whether it is within the corner brackets of Chinese and Japanese, after which a sentence goes on.
    is_quoted: bool,
}

impl<'a> Sentence<'a> {
    fn last(&self) -> Token<'a> {
        self.tokens[self.tokens.len() - 1]
    }

    fn gap_before(&self, next: &Token) -> &'a str {
        &self.text[self.last().end()..next.start]
    }

    fn note_last(&mut self) {
        let last = self.last();
        self.is_quoted = (self.is_quoted || last.text == "「") && last.text != "」";
        let is_greek_question = last.text == ";" && self.language.is_some_and(|language| language.code() == "el");
        if last.text.ends_with(['.', '!', '?', '…']) || last.text.ends_with(is_sure_stop) || is_greek_question {
            self.stop = Some(self.tokens.len() - 1).filter(|_| last.kind != Kind::Emoticon);
        } else if !is_closing(&last) {
            self.stop = None;
        }
    }

    fn ends_before(&self, next: &Token) -> bool {
        let (last, gap) = (self.last(), self.gap_before(next));
        let lines = gap.bytes().filter(|&byte| byte == b'\n').count();
        if lines > 1 || gap.contains(['\u{2029}', '\x0c']) || (lines == 1 && self.ends_with_line(next)) {
            return true;
        }
        let Some(at) = self.stop else { return false };
        let stop = self.tokens[at];
        let is_attached = gap.is_empty() || next.kind == Kind::Emoticon || next.text == "»" && self.is_in("fr");
        if (is_attached && is_closing(next)) || matches!(next.text, "," | ";" | ":") {
            return false;
        }
        if stop.text.ends_with(is_sure_stop) {
            let is_reported = last.text == "」" && next.text.starts_with(['と', 'っ']);
            return !self.is_quoted && !is_reported;
        }
        let is_lower = next.text.starts_with(char::is_lowercase);
        if stop.kind == Kind::Word {
            // After an abbreviation, only a word that is no name shows a new sentence.
            let language = self.language.unwrap_or(Language::ENGLISH);
            let is_opener =
                next.text.starts_with(char::is_uppercase) && language.is_stop_word(&lower(next.text, self.language));
            return is_opener && !is_title(stop.text) && !self.text[next.end()..].starts_with('.');
        }
        let Some(before) = at.checked_sub(1).map(|at| self.tokens[at]) else { return false };
        if gap.is_empty() {
            let is_long_word = |token: &Token| token.kind == Kind::Word && token.text.len() > 2;
            return is_long_word(&before) && is_long_word(next) && !is_lower;
        }
        if stop.text == "." && before.kind == Kind::Number && before.text.len() <= 2 {
            // The number of an item, or an ordinal.
            return at > 1 && !self.is_in("cs da de et fi hr hu is lv no pl sk sl sr bs tr");
        }
        if !is_lower {
            return true;
        }
        // Some writers use no capitals. Otherwise this is a pause, a quotation or an abbreviation that is not known.
        let is_pause =
            stop.text.ends_with("..") || stop.text.ends_with('…') || (last != stop && last.kind != Kind::Emoticon);
        let may_be_short = stop.text == "." && before.text.chars().nth(3).is_none();
        !is_pause && (!may_be_short || self.tokens[0].text.starts_with(char::is_lowercase))
    }

    /// A heading, a greeting or an item of a list has no full stop.
    fn ends_with_line(&self, next: &Token) -> bool {
        let last = self.last();
        let is_unfinished = last.text == ","
            || is_title(last.text)
            || self.language.is_some_and(|language| language.is_stop_word(last.text));
        let is_start = next.kind != Kind::Punctuation && !next.text.starts_with(char::is_lowercase);
        matches!(next.text, "-" | "*" | "•") || (is_start && !is_unfinished && last.end() - self.line < SHORT_LINE)
    }

    fn is_in(&self, codes: &str) -> bool {
        self.language.is_some_and(|language| codes.split(' ').any(|code| code == language.code()))
    }
}

/// The stops that serve for nothing else.
fn is_sure_stop(sign: char) -> bool {
    matches!(sign, '。' | '｡' | '！' | '？' | '।' | '॥' | '؟' | '۔' | '።' | '፧' | '။' | '។' | '։')
}

fn is_closing(token: &Token) -> bool {
    token.kind == Kind::Emoticon
        || token.text.starts_with([')', ']', '"', '\'', '”', '“', '’', '»', '«', '」', '』', '）'])
}
