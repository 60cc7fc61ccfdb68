//! Which language a text is in. The script that most of it is written in decides, or else narrows the choice to the
//! languages of a `model`, which weighs the words.

mod model;
mod script;

use std::sync::OnceLock;

use model::Model;
pub use script::Script;
use unicode_normalization::UnicodeNormalization;

use crate::class::{Class, class};
use crate::{Language, lower};

/// A long text is judged by this many pieces, spread evenly, of this many bytes.
const PIECES: usize = 8;
const PIECE: usize = 256;

/// Gives nothing for a text with no words, with only nonsense, or in a script that no known language has.
pub fn detect(text: &str) -> Option<Language> {
    static MODELS: [OnceLock<Model>; 4] = [const { OnceLock::new() }; 4];
    let chunks = sample(text);
    let script = main_script(&chunks)?;
    let model = match script {
        Script::Latin => &MODELS[0],
        Script::Cyrillic => &MODELS[1],
        Script::Arabic => &MODELS[2],
        Script::Devanagari => &MODELS[3],
        Script::Ideographic => return Some(chinese_or_japanese(&chunks)),
        Script::Of(language) => return Some(language),
        Script::Other => return None,
    };
    // The model stops reading once it is sure, so it is given words from all over the text first.
    let stride = chunks.len().div_ceil(PIECES);
    let is_capital = |chunk: &&str| chunk.starts_with(char::is_uppercase) && chunk.contains(char::is_lowercase);
    let words = (0..stride).flat_map(|first| (first..chunks.len()).step_by(stride)).flat_map(|at| {
        let chunk = chunks[at];
        let may_be_name = is_capital(&chunk) && (at > 0 || chunks.get(1).is_some_and(is_capital));
        spellings(chunk, script).into_iter().map(move |word| (word, may_be_name))
    });
    model.get_or_init(|| Model::new(script)).best(words)
}

/// The runs of a script's letters in a text, spelt as the models spell them.
pub fn spellings(text: &str, script: Script) -> Vec<String> {
    let mut words = vec![String::new()];
    for sign in lower(text, None).chars() {
        let Some(word) = words.last_mut() else { break };
        match sign {
            // Writers differ on these, or the lists of words do.
            'ß' => word.push_str("ss"),
            'ș' => word.push('ş'),
            'ț' => word.push('ţ'),
            '\u{640}' | '\u{64b}'..='\u{652}' | '\u{670}' | '\u{200d}' => {}
            '\u{200c}' => words.push(String::new()),
            _ if Script::of(sign) == Some(script) || (class(sign) == Class::Mark && !word.is_empty()) => {
                word.push(sign)
            }
            _ if word.is_empty() => {}
            _ => words.push(String::new()),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// As it is typed on a keyboard that has no accents.
fn without_accents(word: &str) -> String {
    let plain = |sign| match sign {
        'ı' => 'i',
        'ł' => 'l',
        'đ' | 'ɗ' => 'd',
        'ƙ' => 'k',
        'ɓ' => 'b',
        'ħ' => 'h',
        _ => sign,
    };
    word.nfd().filter(|&sign| class(sign) != Class::Mark).map(plain).collect()
}

/// What stands between spaces in the pieces, but for addresses and codes, which are in no language.
fn sample(text: &str) -> Vec<&str> {
    let is_prose = |chunk: &&str| {
        let is_code = chunk.contains(['@', '_', '\\', '=']) || chunk.contains(|sign: char| sign.is_ascii_digit());
        !(chunk.is_ascii() && (is_code || chunk.contains("://") || chunk.starts_with("www.")))
    };
    if text.len() <= PIECES * PIECE {
        return text.split_whitespace().filter(is_prose).collect();
    }
    let bound = |number| text.floor_char_boundary(text.len() / PIECES * number);
    let pieces = (0..PIECES).map(|number| {
        let part = text[bound(number)..bound(number + 1)].trim_start_matches(|sign: char| !sign.is_alphabetic());
        &part[..part.floor_char_boundary(PIECE)]
    });
    pieces.flat_map(str::split_whitespace).filter(is_prose).collect()
}

fn main_script(chunks: &[&str]) -> Option<Script> {
    let mut counts: Vec<(Script, usize)> = Vec::new();
    for script in chunks.iter().flat_map(|chunk| chunk.chars()).filter_map(Script::of) {
        match counts.iter_mut().find(|(known, _)| *known == script) {
            Some((_, count)) => *count += 1,
            None => counts.push((script, 1)),
        }
    }
    // One letter of an alphabet is a symbol.
    counts.retain(|&(script, count)| count > 1 || script.weight() > 2);
    counts.into_iter().max_by_key(|&(script, count)| count * script.weight()).map(|(script, _)| script)
}

/// Japanese has kana among its Han characters, or failing that, forms of them that Chinese does not use.
fn chinese_or_japanese(chunks: &[&str]) -> Language {
    const JAPANESE_FORMS: &str =
        "々円駅売読図広対発県気楽実験検経続済変転伝働込畑払沢浜関価営総権歳様処覧録収単択険帰戦鉄銭薬訳";
    let letters = || chunks.iter().flat_map(|chunk| chunk.chars()).filter(|&sign| class(sign) == Class::Unspaced);
    let is_japanese = |sign: &char| {
        matches!(sign, '\u{3041}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}') || JAPANESE_FORMS.contains(*sign)
    };
    let is_mostly = letters().filter(is_japanese).count() * 10 >= letters().count();
    if is_mostly { const { Language::of("ja") } } else { const { Language::of("zh") } }
}
