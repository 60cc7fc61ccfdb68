//! Languages, and the words, sentences, stems and parts of speech of their texts.
//!
//! There are two ways to cut a text. [`words`] is for searching: it is fast, needs no language and drops punctuation.
//! [`tokens`] and [`sentences`] are for analysis, and cut as Universal Dependencies does. All are lazy, and take time
//! linear in the text. Where a function takes an `Option<Language>`, `None` asks for no language's rules: it is the
//! caller who runs [`detect`].
//!
//! | module | job |
//! |---|---|
//! | `language` | The languages, by code and name |
//! | `class` | What kind of character this is |
//! | `words`, `unspaced` | Words, and those of scripts that have no spaces |
//! | `stem` | Lower case and stems |
//! | `closed` | Each language's closed classes, which are its stop words too |
//! | `token`, `sentence` | Tokens and sentences |
//! | `speech`, `english` | Parts of speech, and the English lexicon and tagger |
//! | `detect` | Which language a text is in |
//! | `table` | The form of the generated tables |

mod class;
mod closed;
mod detect;
mod english;
mod language;
mod sentence;
mod speech;
mod stem;
mod table;
mod token;
mod unspaced;
mod words;

pub use detect::detect;
pub use english::{EnglishWord, english_word, tag_english};
pub use language::Language;
pub use sentence::{MOST_TOKENS, sentences};
pub use speech::{PartOfSpeech, parts_of_speech};
pub use stem::{KOREAN_PARTICLES, lower};
pub use token::{Kind, Token, tokens};
pub use words::{Word, words};

/// What the generators of the built-in tables and model share with their readers.
pub mod making {
    pub use crate::detect::{Script, spellings};
    pub use crate::english::{allowed_tags, describe};
    pub use crate::table::TABLE_VERSION;
}
