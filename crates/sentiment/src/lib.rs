//! How good or bad a text says that things are.
//!
//! ```text
//! text --choice--> lexicon --unit--> units --pattern--> entries --reading--> judgements --+--> score
//!                                                                                         \--topic--> opinions
//! ```
//!
//! A **lexicon** gives each of a language's words and phrases a **value**, from -4 to 4, and a **role**, such as to negate
//! or to stress what follows. One set of rules reads every language. `words/README.md` describes the lexicons' files.

mod choice;
mod inflection;
mod lexicon;
mod pattern;
mod rated;
mod reading;
mod source;
mod topic;
mod unit;

use std::ops::Range;

use weir_language::{Language, sentences};

use crate::lexicon::Lexicon;
pub use crate::rated::RATED_VERSION;

/// What a phrase says of a topic. Both are bytes of the text.
#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    /// None if the sentence does not name it, as in "I love it".
    pub topic: Option<Range<usize>>,
    pub phrase: Range<usize>,
    pub score: f64,
}

/// From -1 to 1. None if the text is blank, or is in a language that has no lexicon and holds no emoji that tells.
///
/// `check` is called for each sentence, and may end the work.
pub fn score<E>(text: &str, mut check: impl FnMut() -> Result<(), E>) -> Result<Option<f64>, E> {
    let lexicon = choice::lexicon_for(text);
    let (mut sum, mut mass) = (0.0, 0.0);
    for sentence in sentences(text, lexicon.language) {
        check()?;
        for judgement in reading::read(&unit::units(&sentence, lexicon), lexicon) {
            let value = f64::from(judgement.value * judgement.weight);
            (sum, mass) = (sum + value, mass + value.abs());
        }
    }
    Ok((lexicon.language.is_some() || mass > 0.0).then(|| scaled(sum, mass)))
}

/// Gives `found` the opinions of each sentence in turn, even if it has none. That may end the work.
pub fn opinions<E>(text: &str, mut found: impl FnMut(Vec<Opinion>) -> Result<(), E>) -> Result<(), E> {
    let lexicon = choice::lexicon_for(text);
    sentences(text, lexicon.language).try_for_each(|sentence| found(topic::opinions(&sentence, lexicon)))
}

/// Those that have a lexicon.
pub fn languages() -> impl Iterator<Item = Language> {
    Language::all().filter(|&language| Lexicon::of(language).is_some())
}

/// One plain word such as "good" gives about 0.45. A long text tends to the balance of its praise and blame.
fn scaled(sum: f64, mass: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (sum / (mass * mass + 15.0).sqrt() * 1e4).round() / 1e4 + 0.0
}
