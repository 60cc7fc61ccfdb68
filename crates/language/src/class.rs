//! What kind of character this is, as far as cutting text goes.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// White space, and what cannot be seen.
    Space,
    Letter,
    Digit,
    /// It belongs to the character before it.
    Mark,
    /// Korean writes its endings straight after numbers and foreign names, so its letters make words of their own.
    Hangul,
    /// A letter of a script that puts no spaces between words.
    Unspaced,
    Punctuation,
    Symbol,
}

#[inline]
pub fn class(sign: char) -> Class {
    match sign {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Digit,
        '\0'..=' ' | '\x7f' => Class::Space,
        '#' | '$' | '%' | '&' | '+' | '/' | '<' | '=' | '>' | '@' | '\\' | '^' | '|' | '~' => Class::Symbol,
        '!'..='~' => Class::Punctuation,
        _ => beyond_ascii(sign),
    }
}

fn beyond_ascii(sign: char) -> Class {
    match sign {
        // The commonest ranges are spared the search for a category.
        'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ʯ' | 'Α'..='ω' | 'Ѐ'..='ҁ' | '\u{620}'..='\u{64a}' => Class::Letter,
        '\u{4e00}'..='\u{9fff}' | 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '〇' => Class::Unspaced,
        '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{11ff}' | '\u{3131}'..='\u{318e}' => Class::Hangul,
        // The soft hyphen, the joiners, and the tags of flags.
        '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{e0020}'..='\u{e007f}' => Class::Mark,
        '％' | '‰' | '‱' | '٪' | '§' | '＃' | '＠' => Class::Symbol,
        _ => match sign.general_category_group() {
            GeneralCategoryGroup::Letter if is_unspaced(sign) => Class::Unspaced,
            GeneralCategoryGroup::Letter => Class::Letter,
            GeneralCategoryGroup::Mark => Class::Mark,
            GeneralCategoryGroup::Number => Class::Digit,
            GeneralCategoryGroup::Punctuation => Class::Punctuation,
            GeneralCategoryGroup::Symbol => Class::Symbol,
            GeneralCategoryGroup::Separator => Class::Space,
            GeneralCategoryGroup::Other => match sign.general_category() {
                GeneralCategory::Control | GeneralCategory::Format => Class::Space,
                _ => Class::Symbol,
            },
        },
    }
}

/// Thai, Lao, Burmese, Khmer, kana and Han.
fn is_unspaced(sign: char) -> bool {
    matches!(u32::from(sign),
        0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x31f0..=0x9fff | 0xf900..=0xfaff
        | 0xff66..=0xff9f | 0x2_0000..=0x3_ffff)
}

/// The length in bytes of the start of the text in which every character passes.
#[inline]
pub fn run(text: &str, mut passes: impl FnMut(char) -> bool) -> usize {
    text.find(|sign| !passes(sign)).unwrap_or(text.len())
}

pub fn starts_with(text: &str, wanted: Class) -> bool {
    text.chars().next().is_some_and(|sign| class(sign) == wanted)
}

pub fn is_apostrophe(sign: char) -> bool {
    matches!(sign, '\'' | '’')
}
