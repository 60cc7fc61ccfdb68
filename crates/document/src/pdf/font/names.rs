//! What a simple font may take for granted: the usual encodings, the names of glyphs, and the standard fonts' widths.

use std::sync::OnceLock;

use encoding_rs::{MACINTOSH, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use hashbrown::HashMap;
use pdf_core_14_font_afms as metrics;
use pdf_encoding::{MACEXPERT, STANDARD, SYMBOL, ZDINGBAT, glyphname_to_unicode};

/// TeX names the sizes of a sign by these endings.
const SIZES: [&str; 9] = ["display", "text", "bigg", "Bigg", "big", "Big", "widest", "wider", "wide"];
/// Names of TeX's that Adobe's list lacks.
const OF_TEX: [(&str, &str); 14] = [
    ("angbracketleft", "⟨"),
    ("angbracketright", "⟩"),
    ("bardbl", "‖"),
    ("ceilingleft", "⌈"),
    ("ceilingright", "⌉"),
    ("circlecopyrt", "○"),
    ("epsilon1", "ϵ"),
    ("floorleft", "⌊"),
    ("floorright", "⌋"),
    ("lscript", "ℓ"),
    ("mapsto", "↦"),
    ("negationslash", "\u{338}"),
    ("prime", "′"),
    ("visiblespace", "␣"),
];

#[derive(Clone, Copy)]
pub(super) enum Table {
    Standard,
    Windows,
    Mac,
    Expert,
    Symbol,
    Dingbats,
    /// Pictures, which are given as Word gives them: in the area for private use.
    Private,
}

impl Table {
    pub fn named(name: &[u8]) -> Option<Table> {
        match name {
            b"StandardEncoding" => Some(Table::Standard),
            b"WinAnsiEncoding" => Some(Table::Windows),
            b"MacRomanEncoding" => Some(Table::Mac),
            b"MacExpertEncoding" => Some(Table::Expert),
            _ => None,
        }
    }

    /// That of a font of signs, whatever encoding it claims.
    pub fn of_font(name: &str) -> Option<Table> {
        match name.split([',', '-']).next()? {
            "symbol" | "symbolmt" => Some(Table::Symbol),
            "zapfdingbats" => Some(Table::Dingbats),
            name => (name.starts_with("wingdings") || name == "webdings").then_some(Table::Private),
        }
    }

    pub fn text(self, code: u32) -> Option<String> {
        let code = u8::try_from(code).ok()?;
        let found = match self {
            _ if matches!(code, b' ' | b'\t' | b'\n' | b'\r') => Some(' '),
            Table::Standard => STANDARD.get(code),
            // The standard makes a bullet of each code that Windows leaves unused.
            Table::Windows if matches!(code, 0x7f | 0x81 | 0x8d | 0x8f | 0x90 | 0x9d) => Some('•'),
            Table::Windows => WINDOWS_1252.decode_without_bom_handling(&[code]).0.chars().next(),
            Table::Mac => MACINTOSH.decode_without_bom_handling(&[code]).0.chars().next(),
            Table::Expert => MACEXPERT.get(code),
            Table::Symbol => SYMBOL.get(code),
            Table::Dingbats => ZDINGBAT.get(code),
            Table::Private => char::from_u32(0xf000 + u32::from(code)),
        };
        found.map(|found| if found == '\u{ad}' { '-' } else { found }.into())
    }
}

/// By Adobe's rules: what follows a dot tells variants apart, and `_` joins the parts of a ligature.
pub(super) fn characters(name: &str) -> Option<String> {
    let by_number = |digits: &[u8]| {
        let digits = std::str::from_utf8(digits).ok().filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))?;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    };
    let listed =
        |name: &str| OF_TEX.iter().find(|(own, _)| *own == name).map(|(_, text)| *text).or(glyphname_to_unicode(name));
    // The list has small capitals and old-style figures in the area for private use.
    let plain = |name: &str| ["small", "oldstyle"].iter().find_map(|style| listed(name.strip_suffix(style)?));
    let part = |name: &str| match plain(name)
        .or_else(|| listed(name))
        .or_else(|| SIZES.iter().find_map(|size| listed(name.strip_suffix(size)?)))
    {
        Some(text) => Some(text.to_owned()),
        None => match name.as_bytes() {
            [b'u', b'n', b'i', digits @ ..] if digits.len() % 4 == 0 => digits.chunks(4).map(by_number).collect(),
            [b'u', digits @ ..] if (4..=6).contains(&digits.len()) => by_number(digits).map(String::from),
            _ => None,
        },
    };
    name.split('.').next()?.split('_').map(part).collect()
}

/// TeX's bitmap fonts name a glyph only by its code, as in `a65`. Its encodings agree on these.
pub(super) fn numbered(name: &str, code: u32) -> Option<String> {
    let ligatures = ["ff", "fi", "fl", "ffi", "ffl"];
    match name.strip_prefix('a')?.parse::<u8>().ok().filter(|own| u32::from(*own) == code)? {
        code @ 11..=15 => Some(ligatures[usize::from(code) - 11].to_owned()),
        code @ 27..=31 => Some(ligatures[usize::from(code) - 27].to_owned()),
        code @ (b'!' | b'#'..=b';' | b'=' | b'?'..=b'[' | b']' | b'`'..=b'z') => Some(char::from(code).into()),
        _ => None,
    }
}

/// In ems. A font that is not a standard one is taken for the one that it is most like.
pub(super) fn standard_width(font: &str, code: u32, text: &str) -> Option<f64> {
    /// By the glyph's characters, and by its code in a font of signs.
    type Widths = HashMap<String, f64>;
    static KEPT: [OnceLock<Widths>; 8] = [const { OnceLock::new() }; 8];
    static METRICS: [&str; 8] = [
        metrics::HELVETICA,
        metrics::HELVETICA_BOLD,
        metrics::TIMES_ROMAN,
        metrics::TIMES_BOLD,
        metrics::TIMES_ITALIC,
        metrics::TIMES_BOLD_ITALIC,
        metrics::SYMBOL,
        metrics::ZAPF_DINGBATS,
    ];
    let has = |word| usize::from(font.contains(word));
    let at = match Table::of_font(font) {
        Some(table) => 6 + usize::from(!matches!(table, Table::Symbol)),
        None if font.contains("courier") => return Some(0.6),
        None if font.contains("times") => 2 + has("bold") + 2 * has("italic"),
        None => has("bold"),
    };
    let entry = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["C", code, _, "WX", width, _, "N", name, ..] => {
            Some((if at < 6 { characters(name)? } else { code.to_owned() }, width.parse::<f64>().ok()? / 1000.0))
        }
        _ => None,
    };
    let widths = KEPT[at]
        .get_or_init(|| METRICS[at].lines().take_while(|line| *line != "EndCharMetrics").filter_map(entry).collect());
    if at < 6 { widths.get(text).copied() } else { widths.get(&code.to_string()).copied() }
}

/// A string that is text for people, and in no font.
pub(in crate::pdf) fn text_string(bytes: &[u8]) -> String {
    const FROM_128: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";
    let plain =
        |byte: &u8| byte.checked_sub(128).and_then(|at| FROM_128.chars().nth(at.into())).unwrap_or((*byte).into());
    match bytes {
        [0xfe, 0xff, ..] => UTF_16BE.decode(bytes).0.into_owned(),
        [0xff, 0xfe, ..] => UTF_16LE.decode(bytes).0.into_owned(),
        [0xef, 0xbb, 0xbf, ..] => UTF_8.decode(bytes).0.into_owned(),
        _ => bytes.iter().map(plain).collect(),
    }
}
