//! The character encodings that a `COPY` file may have, and the marks by which a file tells its own.

use weir_types::{Error, Result, error, utf8};

/// What Windows-1252 has at 0x80 to 0x9F, where Latin-1 has control codes. Five places are unassigned.
const WINDOWS: [char; 32] = [
    '€', '\0', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\0', 'Ž', '\0', '\0', '‘', '’', '“', '”', '•',
    '–', '—', '˜', '™', 'š', '›', 'œ', '\0', 'ž', 'Ÿ',
];

/// The first letters of the names of the other encodings that PostgreSQL knows.
const OTHERS: [&str; 12] =
    ["latin", "win", "iso8859", "euc", "koi8", "sjis", "shiftjis", "big5", "gb", "uhc", "johab", "mule"];

/// Each of these keeps ASCII as it is and uses its bytes for nothing else, so lines are found before decoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Latin1,
    Windows1252,
}

impl Encoding {
    /// [`Encoding::skip_mark`] needs this many bytes, unless the file is shorter.
    pub const MARK: usize = 4;

    pub fn named(name: &str) -> Result<Encoding> {
        let plain: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        let hint = "Weir reads and writes UTF8, LATIN1 and WIN1252.";
        match plain.to_ascii_lowercase().as_str() {
            "utf8" | "unicode" | "sqlascii" => Ok(Encoding::Utf8),
            "latin1" | "iso88591" => Ok(Encoding::Latin1),
            "win1252" | "windows1252" => Ok(Encoding::Windows1252),
            other if OTHERS.iter().any(|start| other.starts_with(start)) => {
                Err(Error::unsupported(format!("encoding \"{name}\"")).with_hint(hint))
            }
            _ => Err(error!(INVALID_PARAMETER_VALUE, "argument to option \"encoding\" must be a valid encoding name")
                .with_hint(hint)),
        }
    }

    /// The length of the byte order mark that a file starts with. Fails if the start shows another kind of file.
    pub fn skip_mark(self, start: &[u8]) -> Result<usize> {
        let hint = match start {
            [0xEF, 0xBB, 0xBF, ..] if self == Encoding::Utf8 => return Ok(3),
            [0xEF, 0xBB, 0xBF, ..] => "The data starts with the mark of UTF-8. Leave out the ENCODING option.",
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "The data is in UTF-32. Save it as UTF-8.",
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
                "The data is in UTF-16. Save it as UTF-8."
            }
            [0x1F, 0x8B, 8, ..] => "The data is compressed with gzip. Decompress it first.",
            [b'P', b'K', 3, 4, ..] => "The data is a zip archive or a workbook. Unpack it, or save it as CSV.",
            _ => return Ok(0),
        };
        let bytes = hex(&start[..start.len().min(Encoding::MARK)]);
        let name = self.name();
        Err(error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"{name}\": {bytes}")
            .with_hint(hint))
    }

    /// The bytes as text: they themselves if they can be, or else a conversion in `buffer`.
    pub fn decode<'a>(self, bytes: &'a [u8], buffer: &'a mut String) -> Result<&'a str> {
        if self == Encoding::Utf8 || bytes.is_ascii() {
            return utf8(bytes).map_err(|error| match bytes.contains(&0) {
                true => error.with_hint("Text cannot hold a zero byte. If the data is in UTF-16, save it as UTF-8."),
                false => {
                    error.with_hint("If the data is in Windows-1252 or Latin-1, add the option ENCODING 'WIN1252'.")
                }
            });
        }
        buffer.clear();
        for &byte in bytes {
            let character = match byte {
                0x80..0xA0 if self == Encoding::Windows1252 => WINDOWS[usize::from(byte - 0x80)],
                _ => char::from(byte),
            };
            if character == '\0' {
                return Err(untranslatable(&[byte], self, Encoding::Utf8));
            }
            buffer.push(character);
        }
        Ok(buffer)
    }

    /// Converts UTF-8 text in place.
    pub fn encode(self, text: &mut Vec<u8>) -> Result<()> {
        if self == Encoding::Utf8 || text.is_ascii() {
            return Ok(());
        }
        let convert = |character: char| {
            let missing = || untranslatable(character.to_string().as_bytes(), Encoding::Utf8, self);
            self.byte_of(character).ok_or_else(missing)
        };
        *text = utf8(text)?.chars().map(convert).collect::<Result<_>>()?;
        Ok(())
    }

    fn byte_of(self, character: char) -> Option<u8> {
        match u8::try_from(character).ok() {
            Some(0x80..0xA0) | None if self == Encoding::Windows1252 => {
                (0x80..).zip(WINDOWS).find(|(_, known)| *known == character).map(|(byte, _)| byte)
            }
            byte => byte,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Encoding::Utf8 => "UTF8",
            Encoding::Latin1 => "LATIN1",
            Encoding::Windows1252 => "WIN1252",
        }
    }
}

fn untranslatable(bytes: &[u8], from: Encoding, to: Encoding) -> Error {
    let (bytes, from, to) = (hex(bytes), from.name(), to.name());
    error!(
        UNTRANSLATABLE_CHARACTER,
        "character with byte sequence {bytes} in encoding \"{from}\" has no equivalent in encoding \"{to}\""
    )
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(" ")
}
