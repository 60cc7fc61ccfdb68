//! Words, tokens, sentences, stems, tags and detection, through the crate's public interface.

mod cutting;
mod detection;
mod meaning;
mod page;

use weir_language::Language;

fn language(code: &str) -> Language {
    Language::named(code).unwrap()
}
