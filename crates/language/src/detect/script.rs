//! Scripts. Most are written by one language, which they give away.

use crate::Language;
use crate::class::{Class, class};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    Latin,
    Cyrillic,
    Arabic,
    Devanagari,
    /// Han and kana.
    Ideographic,
    Of(Language),
    /// None of the known languages writes it.
    Other,
}

impl Script {
    /// The script of a letter.
    pub fn of(sign: char) -> Option<Self> {
        if !matches!(class(sign), Class::Letter | Class::Hangul | Class::Unspaced) {
            return None;
        }
        let code = match u32::from(sign) {
            0..=0x2af | 0x1e00..=0x1eff | 0xff21..=0xff5a => return Some(Self::Latin),
            0x400..=0x52f => return Some(Self::Cyrillic),
            0x600..=0x6ff | 0x750..=0x77f | 0xfb50..=0xfeff => return Some(Self::Arabic),
            0x900..=0x97f => return Some(Self::Devanagari),
            0x370..=0x3ff | 0x1f00..=0x1fff => const { Language::of("el") },
            0x530..=0x58f => const { Language::of("hy") },
            0x590..=0x5ff => const { Language::of("he") },
            0x980..=0x9ff => const { Language::of("bn") },
            0xa00..=0xa7f => const { Language::of("pa") },
            0xa80..=0xaff => const { Language::of("gu") },
            0xb00..=0xb7f => const { Language::of("or") },
            0xb80..=0xbff => const { Language::of("ta") },
            0xc00..=0xc7f => const { Language::of("te") },
            0xc80..=0xcff => const { Language::of("kn") },
            0xd00..=0xd7f => const { Language::of("ml") },
            0xd80..=0xdff => const { Language::of("si") },
            0xe00..=0xe7f => const { Language::of("th") },
            0xe80..=0xeff => const { Language::of("lo") },
            0x1000..=0x109f => const { Language::of("my") },
            0x10a0..=0x10ff | 0x1c90..=0x1cbf => const { Language::of("ka") },
            0x1200..=0x139f => const { Language::of("am") },
            0x1780..=0x17ff => const { Language::of("km") },
            _ if class(sign) == Class::Hangul => const { Language::of("ko") },
            _ if class(sign) == Class::Unspaced => return Some(Self::Ideographic),
            _ => return Some(Self::Other),
        };
        Some(Self::Of(code))
    }

    /// How much one letter says. Latin names and terms turn up in every other script, so theirs say the least.
    pub(super) fn weight(self) -> usize {
        match self {
            Self::Latin => 1,
            Self::Ideographic => 5,
            Self::Of(language) if matches!(language.code(), "ko" | "am") => 5,
            Self::Cyrillic | Self::Arabic | Self::Other => 2,
            Self::Of(language) if matches!(language.code(), "el" | "hy" | "he" | "ka") => 2,
            // Their vowels are marks, which are not counted.
            Self::Devanagari | Self::Of(_) => 3,
        }
    }
}
