//! Finds a country by a name or a code.
//!
//! A name is compared in its own script. Folding drops the vowels of Arabic, which would make `مصر` the code of
//! Montserrat, and gives some names in Chinese one spelling.

use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Country, countries, key};

/// In bytes.
const LONGEST: usize = 200;
/// A shorter transliteration is too often a code, or another word.
const SHORTEST_SOUND: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Latin,
    GreekOrCyrillic,
    Han,
    Other,
}

#[derive(Default)]
struct Names {
    written: HashMap<String, &'static Country>,
    /// Those of other scripts, by their [`key`]. `None` where two countries share one.
    spoken: HashMap<String, Option<&'static Country>>,
    keys: Vec<(Script, String, &'static Country)>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    let mut names = Names::default();
    for country in countries() {
        for name in country.names() {
            let (script, key) = (script(name), key(name));
            names.written.insert(country_key(name), country);
            if script != Script::Latin && key.len() >= SHORTEST_SOUND {
                let known = names.spoken.entry(key.clone()).or_insert(Some(country));
                *known = known.filter(|known| *known == country);
            }
            names.keys.push((script, key, country));
        }
    }
    names.written.extend(countries().iter().flat_map(|it| [it.code, it.alpha3].map(|code| (key(code), it))));
    names.written.remove("");
    names
});

/// By a name or a code, as it is written.
pub fn country_named(name: &str) -> Option<&'static Country> {
    let name = Some(name).filter(|name| name.len() <= LONGEST)?;
    // This finds `Rossiya`, and a name in traditional characters that is listed in simplified ones.
    let by_sound = || *NAMES.spoken.get(&key(name)).filter(|_| matches!(script(name), Script::Latin | Script::Han))?;
    NAMES.written.get(&country_key(name)).copied().or_else(by_sound)
}

/// The [`key`] of each name that this one could be a slip for: those of its alphabet, if that is written with vowels.
pub fn country_keys_like<'a>(name: &str) -> impl Iterator<Item = (&'a str, &'static Country)> + use<'a> {
    let own = Some(script(name)).filter(|own| matches!(own, Script::Latin | Script::GreekOrCyrillic));
    NAMES.keys.iter().filter(move |(script, ..)| Some(*script) == own).map(|(_, key, country)| (key.as_str(), *country))
}

/// The form in which countries' names are compared. For Latin script it is their [`key`].
pub fn country_key(name: &str) -> String {
    if is_latin(name) {
        return key(name);
    }
    // Accents, and the vowels of Hebrew and Arabic, are often left out.
    let is_optional =
        |sign| matches!(sign, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{65f}');
    let letters = name.nfkd().filter(|&sign| (sign.is_alphanumeric() || is_combining_mark(sign)) && !is_optional(sign));
    letters.flat_map(char::to_uppercase).collect()
}

/// Whether all its letters are, of whatever width.
pub fn is_latin(text: &str) -> bool {
    text.is_ascii() || script(text) == Script::Latin
}

fn script(text: &str) -> Script {
    let mut scripts = text.nfkd().filter(|sign| sign.is_alphabetic()).filter_map(|letter| match letter {
        ..'\u{370}' | '\u{1e00}'..='\u{1eff}' => None,
        '\u{370}'..='\u{52f}' => Some(Script::GreekOrCyrillic),
        '\u{3400}'..='\u{9fff}' => Some(Script::Han),
        _ => Some(Script::Other),
    });
    let first = scripts.next().unwrap_or(Script::Latin);
    if scripts.all(|script| script == first) { first } else { Script::Other }
}
