//! Splits a person's name into its parts, by rules.
//!
//! Nicknames are dropped, and a couple is cut in two. Titles and suffixes are taken off, and what is left is put in
//! order: by a comma, by capitals, by the custom that the words belong to, or by which of them are known as given names.

use super::vocabulary::{
    DOUBTFUL_SUFFIXES, DOUBTFUL_TITLES, FAMILIAR_TITLES, LATE_SUFFIXES, LEADING_TITLES, PARTICLES, SUFFIXES, TITLES,
};
use super::word::Word;
use super::{Person, eastern};

/// The words of each field, for one person.
#[derive(Default)]
struct Parts<'a> {
    title: Vec<&'a str>,
    given: Vec<&'a str>,
    middle: Vec<&'a str>,
    family: Vec<&'a str>,
    suffix: Vec<&'a str>,
}

/// A person's words, less the titles and suffixes.
struct Names<'w, 'a> {
    words: Vec<&'w Word<'a>>,
    /// How many of them stand before a comma, if some stand after it.
    comma: Option<usize>,
}

/// Each field of a couple has both their words, with the conjunction between: "John and Mary", "Smith".
pub fn split(words: &[Word]) -> Person {
    let is_affix = |word: &Word| SUFFIXES.has(&word.key) || TITLES.has(&word.key);
    let runs = words.chunk_by(|one, next| one.is_aside == next.is_aside);
    let kept = runs.filter(|run| !run[0].is_aside || run.iter().all(is_affix)).flatten();
    let words: Vec<Word> = kept.flat_map(pieces).collect();
    let conjunction = format!(" {} ", words.iter().find(|word| word.is_conjunction()).map_or("&", |word| word.text));
    let (mut people, names): (Vec<_>, Vec<_>) = words.split(Word::is_conjunction).map(take_off_affixes).unzip();
    for (at, (parts, own)) in people.iter_mut().zip(&names).enumerate() {
        let has_family = |other: &Names| other.comma.is_some() || other.words.len() > 1;
        let lends = names[at + 1..].iter().any(has_family) || names[..at].iter().any(|other| other.comma.is_some());
        let is_bare = |last: &&Word| own.words.len() == 1 || last.is_initials() || last.leaning() > 2;
        match own.comma.is_none() && lends && own.words.last().is_some_and(is_bare) {
            true => parts.assign(&own.words, &[]),
            false => parts.order(own),
        }
    }
    let field = |of: for<'p> fn(&'p Parts) -> &'p [&'p str]| {
        let mut each: Vec<String> =
            people.iter().map(|parts| of(parts).join(" ")).filter(|it| !it.is_empty()).collect();
        each.dedup();
        (!each.is_empty()).then(|| each.join(&conjunction))
    };
    Person {
        title: field(|parts| &parts.title),
        given: field(|parts| &parts.given),
        middle: field(|parts| &parts.middle),
        family: field(|parts| &parts.family),
        suffix: field(|parts| &parts.suffix),
    }
}

/// Cuts what was written with no space: `J.R.R.Tolkien`, `Dr.Smith`, `SMITH/JOHN`, `Mr&Mrs`.
fn pieces<'a>(word: &Word<'a>) -> Vec<Word<'a>> {
    let is_known = [&TITLES, &SUFFIXES, &LATE_SUFFIXES, &DOUBTFUL_SUFFIXES].iter().any(|list| list.has(&word.key));
    if is_known || word.text.len() == 1 || !word.text.trim_end_matches('.').contains(['.', '/', '&', '・', '·']) {
        return vec![word.clone()];
    }
    let (mut pieces, mut start, mut follows_comma) = (Vec::new(), 0, word.follows_comma);
    for (at, sign) in word.text.char_indices().chain([(word.text.len(), '/')]) {
        let next = at + sign.len_utf8();
        let end = match sign {
            '.' if !word.text[next..].starts_with('-') => next,
            '/' | '&' | '・' | '·' => at,
            _ => continue,
        };
        if word.text[start..end].contains(char::is_alphanumeric) {
            pieces.push(Word {
                follows_comma,
                is_piece: true,
                ..Word::new(&word.text[start..end], word.start + start)
            });
        }
        pieces.extend((sign == '&').then(|| Word::new("&", word.start + at)));
        (start, follows_comma) = (next, sign == '/');
    }
    pieces
}

fn take_off_affixes<'w, 'a>(words: &'w [Word<'a>]) -> (Parts<'a>, Names<'w, 'a>) {
    let (mut parts, mut names) = (Parts::default(), Names { words: Vec::new(), comma: None });
    let mut follows_comma = false;
    for (at, word) in words.iter().enumerate() {
        follows_comma |= word.follows_comma;
        let later = &words[at + 1..];
        let is_first = names.words.is_empty() || (follows_comma && names.comma.is_none() && !later.is_empty());
        if names.words.len() > 1 && is_occupation(&words[at..], names.words[0]) {
            parts.suffix.extend(words[at..].iter().map(|word| word.text));
            break;
        } else if !names.words.is_empty() && is_suffix(word, &names, follows_comma, later) {
            parts.suffix.push(word.text);
        } else if TITLES.has(&word.key) || (is_first && is_leading_title(word, later, !parts.title.is_empty())) {
            parts.title.push(word.text);
        } else {
            if follows_comma && !names.words.is_empty() {
                names.comma.get_or_insert(names.words.len());
            }
            names.words.push(word);
            follows_comma = false;
        }
    }
    (parts, names)
}

fn is_leading_title(word: &Word, later: &[Word], follows_title: bool) -> bool {
    let Some(next) = later.first() else { return word.key == "ms" || word.key == "sr" || word.key == "herr" };
    let is_abbreviated = word.text.ends_with('.');
    let is_before_title = TITLES.has(&next.key) || (follows_title && later.len() > 1 && word.facts.given == 0);
    let is_before_name =
        word.key.len() > 4 && later.len() > 1 && !next.is_initials() && !later[1].follows_comma && next.leaning() > 0;
    !next.follows_comma
        && !word.is_dotted()
        && (LEADING_TITLES.has(&word.key)
            || (["the", "state"].contains(&&*word.key)
                && [&TITLES, &LEADING_TITLES, &DOUBTFUL_TITLES].iter().any(|list| list.has(&next.key)))
            || (DOUBTFUL_TITLES.has(&word.key) && (is_abbreviated || is_before_title || is_before_name)))
}

/// "Jane Doe, Director of Sales"
fn is_occupation(rest: &[Word], first: &Word) -> bool {
    let is_plain = |word: &Word| word.facts.is_english && word.facts.given == 0 && word.facts.family < 5;
    (rest[0].key == "attorney" || (rest[0].follows_comma && first.leaning() > 0)) && rest.iter().all(is_plain)
}

fn is_suffix(word: &Word, before: &Names, follows_comma: bool, later: &[Word]) -> bool {
    let is_listed =
        |word: &Word| [&SUFFIXES, &LATE_SUFFIXES, &DOUBTFUL_SUFFIXES].iter().any(|list| list.has(&word.key));
    let is_last = later.first().is_none_or(|next| next.follows_comma || is_listed(next));
    let is_whole = before.words.iter().filter(|word| !PARTICLES.has(&word.key) || word.leaning() > 0).count() > 1;
    // "Smith, J.R." has initials.
    if SUFFIXES.has(&word.key) {
        return is_whole || word.key.len() > 2 || !word.is_dotted();
    }
    let is_marked = follows_comma || word.stands_out || word.is_dotted();
    let is_set_off = follows_comma && (before.comma.is_some() || before.words[0].leaning() > 0);
    is_whole
        && is_last
        && match &*word.key {
            "v" => is_set_off || (before.comma.is_none() && !follows_comma && !word.text.ends_with('.')),
            key if LATE_SUFFIXES.has(key) => true,
            key if DOUBTFUL_SUFFIXES.has(key) => is_marked,
            key => is_set_off && word.stands_out && key.len() <= 5 && word.facts.given == 0,
        }
}

impl<'a> Parts<'a> {
    fn order(&mut self, Names { words, comma }: &Names<'_, 'a>) {
        if let [only] = words[..] {
            return self.one_word(only);
        }
        match comma.or_else(|| leading_family(words)) {
            Some(count) => {
                let (family, rest) = words.split_at(count);
                // "Beethoven, Ludwig van"
                let is_particle = |word: &&&Word| is_particle(word) && (word.leaning() < 3 || word.text == word.key);
                let particles = rest.iter().skip(1).rev().take_while(is_particle).count();
                let (own, particles) = rest.split_at(rest.len() - particles);
                self.assign(own, &[particles, family].concat());
            }
            None if eastern::has_family_first(words) => {
                // A Vietnamese is called by the last word, and a Chinese or Korean by both.
                let is_vietnamese = eastern::is_vietnamese(words[0]);
                let (middle, given) = words[1..].split_at(if is_vietnamese { words.len() - 2 } else { 0 });
                (self.family, self.middle, self.given) = (texts(&words[..1]), texts(middle), texts(given));
            }
            None => {
                let (own, family) = words.split_at(family_start(words));
                self.assign(own, family);
            }
        }
    }

    fn one_word(&mut self, word: &Word<'a>) {
        let is_familiar = |title: &&str| FAMILIAR_TITLES.has(&weir_spelling::fold(title));
        if word.text.chars().all(eastern::is_ideographic) {
            let (family, given) = word.text.split_at(eastern::family_end(word.text));
            (self.family, self.given) = (vec![family], vec![given]);
        } else if self.title.last().map_or(word.leaning() >= 0 && self.suffix.is_empty(), is_familiar) {
            self.given.push(word.text);
        } else {
            self.family.push(word.text);
        }
    }

    fn assign(&mut self, own: &[&Word<'a>], family: &[&Word<'a>]) {
        let is_bound =
            own.len() > 1 && ["abd", "abdul", "abdel", "abu"].contains(&&*own[0].key) && own[1].leaning() >= 0;
        // Initials that could have been a degree are still one word.
        let apart = |word: &&Word<'a>| match word.is_initials() && !word.text.contains('-') {
            true => word.text.split_inclusive('.').collect(),
            false => vec![word.text],
        };
        self.given = own.iter().flat_map(apart).collect();
        self.middle = self.given.split_off(self.given.len().min(1 + usize::from(is_bound)));
        self.family = texts(family);
    }
}

fn texts<'a>(words: &[&Word<'a>]) -> Vec<&'a str> {
    words.iter().map(|word| word.text).collect()
}

/// A lone letter is an initial unless it is small: "John O Smith", "Gerard 't Hooft".
fn is_particle(word: &Word) -> bool {
    let is_marked = word.text.contains(['\'', '’', 'Ó', 'ó']);
    PARTICLES.has(&word.key) && (word.key.len() > 1 || is_marked)
}

/// How many words the family name has, if it comes first with no comma after it.
fn leading_family(words: &[&Word]) -> Option<usize> {
    let [first, .., last] = words else { return None };
    let particles = words.iter().take_while(|word| is_particle(word)).count().min(words.len() - 1);
    let (head, rest) = (words[particles], &words[particles + 1..]);
    let next = rest.first()?;
    let capitals = words[particles..].iter().take_while(|word| word.stands_out && !word.is_initials()).count();
    let is_family_first = match rest {
        _ if head.is_initials() => false,
        _ if capitals > 0 && capitals <= rest.len() && (head.key.len() > 2 || head.facts.family > 0) => {
            return Some(particles + capitals);
        }
        _ if first.text.chars().all(eastern::is_ideographic) => !last.is_piece,
        _ if rest.iter().all(|word| word.is_initials()) => {
            head.leaning() < 0 || (head.leaning() < 3 && (rest.len() > 1 || next.key.len() > 1))
        }
        [given, patronymic] if patronymic.is_patronymic() && !given.is_patronymic() => {
            given.leaning() > 0 && head.leaning() <= 0
        }
        _ if head.facts.given > 0 || last.stands_out || eastern::is_vietnamese(head) => false,
        [_, .., last] if last.is_initials() => next.leaning() > 0,
        _ => head.facts.family > 1 && rest.iter().all(|word| word.facts.given > 4 && word.leaning() > 1),
    };
    is_family_first.then_some(particles + 1)
}

/// Where the family name starts, among words in the western order.
fn family_start(words: &[&Word]) -> usize {
    let Some(last) = words.len().checked_sub(1) else { return 0 };
    // "de la Cruz" has no given name, and "Van Morrison" has.
    if words[..last].iter().all(|word| is_particle(word)) && (last > 1 || words[0].facts.given < 3 || is_small(words)) {
        return 0;
    }
    let capitals = words.iter().rev().take_while(|word| word.stands_out && !word.is_initials()).count();
    let mut start = (words.len() - capitals).clamp(1, last);
    // In "María del Carmen García" the particle belongs to the given names.
    let is_devotional = |at: usize| {
        let name = words[at..].iter().position(|word| !is_particle(word)).map_or(last, |found| at + found);
        name < last && words[name].leaning() > 0 && words[last].facts.is_iberian
    };
    let particle = (1..start).find(|at| is_particle(words[*at]) && !is_devotional(*at));
    start = particle.unwrap_or(start);
    if start > 2 && ["y", "i", "e"].contains(&words[start - 1].text) {
        start -= 2;
    }
    let is_second = words[last].facts.is_iberian || words[last].facts.family == 0;
    if start > 1 && is_second && words[start - 1].facts.is_iberian && words[start - 1].leaning() < 0 {
        start -= 1;
    }
    start
}

/// Whether the first word has no capital, though the last has.
fn is_small(words: &[&Word]) -> bool {
    words[0].text.starts_with(char::is_lowercase) && words[words.len() - 1].text.starts_with(char::is_uppercase)
}
