//! Splits an address into its fields, by labelling each token with a trained model.
//!
//! | module | job |
//! |---|---|
//! | `tokens` | Splits the text, and folds each token |
//! | `lexicon` | The roles of words such as `Rue` and `Apt`, in 28 groups of languages |
//! | `gazetteer` | Which words name a place, and where |
//! | `reading` | Puts those together |
//! | `whereabouts` | Chooses the country |
//! | `features` | Describes each token to the model |
//! | `evidence` | Tells an address from other text |
//! | `fields` | The labels, and the text of each field |
//!
//! `cargo xtask train address` writes the model and the gazetteer, through [`training`].

mod evidence;
mod features;
mod fields;
mod gazetteer;
mod lexicon;
mod reading;
mod tokens;
mod whereabouts;

use std::sync::LazyLock;

pub use fields::Parsed;
use fields::Tag;
use gazetteer::Gazetteer;
use reading::Reading;
use tokens::Tokens;
use weir_tagger::{Label, Model, Sequence};

/// A longer text is no address.
pub(crate) const MOST_BYTES: usize = 1000;
const MOST_TOKENS: usize = 100;
/// How many of the likeliest labellings are weighed, if the first has a flaw.
const MOST_PATHS: usize = 24;

/// `country` is an ISO alpha-2 code, a hint for an address that names none. Text that is no address gives no fields.
pub fn parse(text: &str, country: Option<&str>) -> Parsed {
    static BUILT_IN: LazyLock<(Model, Gazetteer)> = LazyLock::new(|| {
        let model = Model::from_bytes(include_bytes!("../../model/labels.bin")).ok();
        let gazetteer = Gazetteer::read(include_bytes!("../../model/places.bin").into());
        model.zip(gazetteer).expect("the built-in model has this version's format")
    });
    parse_with(&BUILT_IN.0, &BUILT_IN.1, text, country)
}

/// [`parse`], with another model.
pub fn parse_with(model: &Model, gazetteer: &Gazetteer, text: &str, country: Option<&str>) -> Parsed {
    let Some(reading) = read(gazetteer, text, country) else { return Parsed::default() };
    let labels = label(model, &features::describe(&reading));
    if evidence::is_an_address(&reading, &labels) { Parsed::new(&reading.tokens, &labels) } else { Parsed::default() }
}

/// What the generator of the model needs.
pub mod training {
    use std::ops::Range;

    use weir_tagger::{Label, Sequence};

    pub use super::fields::Tag;
    pub use super::gazetteer::{Gazetteer, Place};
    pub use super::parse_with;

    pub fn labels() -> Vec<String> {
        Tag::ALL.iter().flat_map(|(_, name)| [format!("B-{name}"), format!("I-{name}")]).collect()
    }

    /// A text's features and labels, given the bytes that each field covers. Nothing, if a token is in no field.
    pub fn example(
        gazetteer: &Gazetteer,
        text: &str,
        country: Option<&str>,
        fields: &[(Tag, Range<usize>)],
    ) -> Option<(Sequence, Vec<Label>)> {
        let (reading, mut last) = (super::read(gazetteer, text, country)?, None);
        let label = |token: &super::tokens::Token| {
            let (field, _) = fields.iter().find(|(_, bytes)| bytes.contains(&(token.span.end - 1)))?;
            Some(field.label(last.replace(field) != Some(field)))
        };
        Some((super::features::describe(&reading), reading.tokens.all.iter().map(label).collect::<Option<_>>()?))
    }
}

fn read<'a>(gazetteer: &Gazetteer, text: &'a str, country: Option<&str>) -> Option<Reading<'a>> {
    let tokens = (text.len() <= MOST_BYTES).then(|| Tokens::new(text))?;
    (1..=MOST_TOKENS).contains(&tokens.all.len()).then(|| Reading::new(tokens, country, gazetteer))
}

/// The model sees only two labels at a time, so what it cannot know is charged to its best paths afterwards.
fn label(model: &Model, sequence: &Sequence) -> Vec<Label> {
    let (mut best, mut best_score) = (Vec::new(), f32::MIN);
    for path in model.paths(sequence, MOST_PATHS) {
        if path.score <= best_score {
            break;
        }
        let flaws = flaws(&path.labels);
        if path.score - flaws > best_score {
            (best, best_score) = (path.labels, path.score - flaws);
        }
        if flaws == 0.0 {
            break;
        }
    }
    best
}

/// The logarithm of the odds against each field that stands in two places, and against a missing city.
fn flaws(labels: &[Label]) -> f32 {
    let (mut seen, mut flaws) = ([false; Tag::ALL.len()], 0.0);
    for (at, &label) in labels.iter().enumerate() {
        let field = Tag::of(label);
        let starts = label == field.label(true) || at == 0 || Tag::of(labels[at - 1]) != field;
        if starts && std::mem::replace(&mut seen[field as usize], true) {
            flaws += match field {
                Tag::Other => 0.0,
                Tag::Recipient | Tag::Unit | Tag::District => 1.5,
                _ => 5.0,
            };
        }
    }
    let has = |field| seen[field as usize];
    let lacks_city = !has(Tag::City) && (has(Tag::District) || has(Tag::County) || has(Tag::Region));
    flaws + if lacks_city { 1.5 } else { 0.0 }
}
