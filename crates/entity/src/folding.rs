//! The form in which pieces are compared: without case, accents or width, but in their own script.
//!
//! `weir_spelling::fold` writes every script in Latin letters, which makes one word of all that sound alike in Chinese.

use unicode_normalization::char::decompose_compatible;

/// The digit zero of each script that has its own.
const ZEROS: [u32; 16] =
    [0x660, 0x6f0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xe50, 0xed0, 0x1040, 0x17e0, 0xff10];

/// Appends the folded form of a letter, a digit or a mark.
pub fn push_folded(letter: char, folded: &mut String) {
    if letter.is_ascii() {
        return folded.push(letter.to_ascii_lowercase());
    }
    if let Some(value) = digit(letter) {
        return folded.push(char::from(b'0' + value));
    }
    decompose_compatible(letter, |part| {
        for lower in part.to_lowercase() {
            match lower {
                // Accents, the vowel signs of Hebrew and Arabic, and the dot under a letter of Hindi.
                '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{93c}' => {}
                _ if is_invisible(lower) => {}
                'ß' => folded.push_str("ss"),
                'æ' => folded.push_str("ae"),
                'œ' => folded.push_str("oe"),
                'ø' => folded.push('o'),
                'ł' => folded.push('l'),
                'đ' => folded.push('d'),
                'ı' => folded.push('i'),
                'ς' => folded.push('σ'),
                'ی' | 'ى' => folded.push('ي'),
                'ک' => folded.push('ك'),
                _ => folded.push(lower),
            }
        }
    });
}

/// The ASCII sign that does the same work, if there is one.
pub fn plain_sign(sign: char) -> char {
    match sign {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(sign as u32 - 0xfee0).unwrap_or(sign),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => '-',
        '’' | '‘' | '´' | '`' => '\'',
        '“' | '”' | '„' => '"',
        '〜' => '~',
        '٪' => '%',
        '٫' => '.',
        '،' | '٬' => ',',
        '￥' => '¥',
        '￡' => '£',
        '￦' => '₩',
        _ => sign,
    }
}

/// The value of a decimal digit of any script.
pub fn digit(sign: char) -> Option<u8> {
    if sign < '\u{660}' {
        return sign.to_digit(10).map(|value| value as u8);
    }
    ZEROS.iter().map(|zero| (sign as u32).wrapping_sub(*zero)).find(|value| *value < 10).map(|value| value as u8)
}

/// Soft hyphens, joiners, marks of direction and selectors of a glyph.
pub fn is_invisible(sign: char) -> bool {
    matches!(sign, '\u{ad}' | '\u{61c}' | '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}
