//! Names of people and companies.
//!
//! `word` cuts a text into words, and looks each up in the `lexicon`. A `legal` form makes it a company's, and otherwise
//! `kind` decides. `person` splits a person's name, with `eastern` for those that start with the family's.
//! `nonsense` turns away what is neither.

mod eastern;
pub mod kind;
mod legal;
mod lexicon;
mod nickname;
mod nonsense;
mod person;
mod vocabulary;
mod word;

use std::ops::Range;

pub use self::legal::is_legal_form;
pub use self::lexicon::{TABLE_VERSION, is_given_name, name_frequencies};
pub use self::nickname::formal_names;
use self::vocabulary::PLACEHOLDERS;
pub use self::vocabulary::{is_suffix, is_title};
use self::word::Word;

/// In bytes. A longer text is no name, and nor is one of more words.
const LONGEST: usize = 500;
const MOST_WORDS: usize = 32;

/// Each part is in the text's own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    Person(Person),
    Company { name: String, legal_form: Option<String> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Person {
    pub title: Option<String>,
    pub given: Option<String>,
    pub middle: Option<String>,
    pub family: Option<String>,
    pub suffix: Option<String>,
}

/// `None` for a text that is no name.
pub fn parse_name(text: &str) -> Option<Name> {
    parse_with(text, &kind::by_model)
}

/// `is_company` judges the names that no rule settles.
pub fn parse_with(text: &str, is_company: &dyn Fn(&[Word]) -> bool) -> Option<Name> {
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST)?;
    let words = Some(word::words(text)).filter(|words| makes_sense(text, words))?;
    let certain = kind::by_rule(text, &words);
    let form = legal::find(text, &words, certain == Some(true));
    if form.is_some() || certain.unwrap_or_else(|| is_company(&words)) {
        return company(text, form.or_else(|| legal::find(text, &words, true)));
    }
    let person = person::split(&words);
    (person.given.is_some() || person.family.is_some()).then_some(Name::Person(person))
}

fn makes_sense(text: &str, words: &[Word]) -> bool {
    let count = |test: fn(&char) -> bool| text.chars().filter(test).count();
    let (letters, noise) =
        (count(|sign| sign.is_alphabetic()), count(|sign| "?#$%^*=~<>{}|\\_\u{fffd}".contains(*sign)));
    let is_address =
        |word: &Word| word.text.contains("://") || word.text.split_once('@').is_some_and(|it| it.1.contains('.'));
    let whole: String = words.iter().map(|word| word.key.as_str()).collect();
    letters > 2 * noise
        && words.len() <= MOST_WORDS
        && !nonsense::is_nonsense(text, words)
        && !words.iter().filter(|word| !word.is_aside).any(is_address)
        && !PLACEHOLDERS.has(&whole)
        && !["n/a", "n.a.", "na"].iter().any(|it| text.eq_ignore_ascii_case(it))
}

fn company(text: &str, form: Option<Range<usize>>) -> Option<Name> {
    let mut legal_form = form.clone().map(|form| text[form].to_owned());
    let (mut before, mut after) = form.map_or((text, ""), |form| (&text[..form.start], &text[form.end..]));
    // The brackets of "Acme (Pty) Ltd" go with the form.
    if let Some(rest) = before.strip_suffix('(') {
        before = rest;
        match after.strip_prefix(')') {
            Some(rest) => after = rest,
            None => legal_form = legal_form.map(|form| format!("({form}")),
        }
    } else if let Some(rest) =
        after.strip_prefix(')').filter(|_| legal_form.as_ref().is_some_and(|it| it.contains('(')))
    {
        (after, legal_form) = (rest, legal_form.map(|form| form + ")"));
    }
    let is_padding = |sign: char| sign.is_whitespace() || ",;-".contains(sign);
    let words = [before, after].into_iter().flat_map(|part| part.trim_matches(is_padding).split_whitespace());
    let name = Vec::from_iter(words).join(" ").replace(" )", ")");
    let is_quote = |sign| "\"“”„«»".contains(sign);
    let inner = name.strip_prefix(is_quote).and_then(|rest| rest.strip_suffix(is_quote));
    let name = inner.filter(|inner| !inner.contains(is_quote)).unwrap_or(&name).to_owned();
    name.contains(char::is_alphanumeric).then_some(Name::Company { name, legal_form })
}
