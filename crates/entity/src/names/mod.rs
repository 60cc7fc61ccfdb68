//! Persons, organizations and places.
//!
//! | module | job |
//! |---|---|
//! | `tables` | What is known of a word, and the lists of names |
//! | `words` | Joins pieces into words and sentences, and looks them up |
//! | `features` | Describes each word to the model, which labels English |
//! | `listed` | For other languages: lists, titles and legal forms |
//! | `mentions` | Makes the mentions of one name agree, and normalizes them |

mod features;
mod listed;
mod mentions;
mod tables;
mod words;

use std::ops::Range;
use std::sync::LazyLock;

use weir_tagger::{Label, Model, Sequence};

pub use self::tables::place_at;
use self::words::Word;
use crate::pieces::Text;
use crate::spoken::Spoken;
use crate::{Entity, Kind};

/// Each has four labels, after the one for no name: for a first word, a middle one, a last one and an only one.
const KINDS: [Kind; 3] = [Kind::Person, Kind::Organization, Kind::Place];

/// A name, by its pieces.
struct Name {
    kind: Kind,
    pieces: Range<usize>,
}

/// No name overlaps one of `taken`.
pub fn find(text: &Text, spoken: Spoken, taken: &[Entity]) -> Vec<Entity> {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        Model::from_bytes(include_bytes!("../../words/names.model"))
            .expect("the built-in model has this version's format")
    });
    find_with(&MODEL, text, spoken, taken)
}

fn find_with(model: &Model, text: &Text, spoken: Spoken, taken: &[Entity]) -> Vec<Entity> {
    let (words, mut names) = (words::read(text, taken), listed::find(text, spoken));
    if spoken.may_be_english() {
        let mut sequence = Sequence::default();
        for sentence in words::sentences(&words).filter(|sentence| sentence.iter().any(Word::may_start_name)) {
            features::describe(sentence, &mut sequence);
            names.extend(labelled(sentence, &model.label(&sequence)));
        }
        names.sort_by_key(|name| name.pieces.start);
    }
    mentions::agree(text, &words, names)
}

fn labelled(sentence: &[Word], labels: &[Label]) -> Vec<Name> {
    let (mut names, mut is_open) = (Vec::<Name>::new(), false);
    for (word, label) in sentence.iter().zip(labels) {
        let Some(label) = label.checked_sub(1) else {
            is_open = false;
            continue;
        };
        let (kind, place) = (KINDS[usize::from(label / 4)].clone(), label % 4);
        match names.last_mut() {
            Some(name) if is_open && matches!(place, 1 | 2) => {
                name.pieces.end = if word.may_end_name() { word.pieces.end } else { name.pieces.end };
            }
            _ if word.may_start_name() => names.push(Name { kind, pieces: word.pieces.clone() }),
            _ => continue,
        }
        is_open = place < 2;
    }
    names
}

/// What the generators in xtask need.
pub mod training {
    use std::ops::Range;

    use weir_language::Language;
    use weir_tagger::{Label, Model, Sequence};

    pub use super::tables::LISTS;
    use super::{KINDS, features, words};
    use crate::pieces::Text;
    use crate::spoken::Spoken;
    use crate::{Entity, Kind, patterns};

    pub fn labels() -> Vec<String> {
        let of_names =
            KINDS.iter().flat_map(|kind| ["B", "I", "L", "U"].map(|place| format!("{place}-{}", kind.name())));
        ["O".to_owned()].into_iter().chain(of_names).collect()
    }

    /// The features and labels of each sentence, given the bytes of each name. One whose names cannot be found is left out.
    pub fn examples(written: &str, names: &[(Kind, Range<usize>)]) -> Vec<(Sequence, Vec<Label>)> {
        let text = Text::new(written);
        let words = words::read(&text, &patterns::find(&text, Spoken::in_text(&text, Some(Language::ENGLISH))));
        let label = |word: &words::Word| {
            let bytes = text.bytes(word.pieces.clone());
            let Some((kind, name)) = names.iter().find(|(_, name)| name.contains(&bytes.start)) else { return Some(0) };
            let place = match (name.start == bytes.start, name.end <= bytes.end) {
                (true, false) => 1,
                (false, false) => 2,
                (false, true) => 3,
                (true, true) => 4,
            };
            KINDS.iter().position(|it| it == kind).filter(|_| !word.is_barred).map(|kind| 4 * kind as Label + place)
        };
        let example = |sentence: &[words::Word]| {
            let mut sequence = Sequence::default();
            features::describe(sentence, &mut sequence);
            Some((sequence, sentence.iter().map(label).collect::<Option<_>>()?))
        };
        words::sentences(&words).filter_map(example).collect()
    }

    /// The names that [`crate::find`] would give with another model.
    pub fn names(model: &Model, written: &str) -> Vec<Entity> {
        let text = Text::new(written);
        let spoken = Spoken::in_text(&text, None);
        super::find_with(model, &text, spoken, &patterns::find(&text, spoken))
    }
}
