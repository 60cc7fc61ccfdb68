//! The character encodings that a `COPY` file may have, and the marks by which a file tells its own.

use weir_types::{Result, error, utf8};

/// Each of these keeps ASCII as it is and uses its bytes for nothing else, so lines are found before decoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    /// One byte a character.
    Narrow(&'static weir_types::Encoding),
}

impl Encoding {
    /// [`Encoding::skip_mark`] needs this many bytes, unless the file is shorter.
    pub const MARK: usize = 4;

    pub fn named(name: &str) -> Result<Encoding> {
        let hint = "Weir reads and writes UTF8, and the encodings of one byte a character, such as LATIN1 and WIN1252.";
        let encoding = weir_types::Encoding::named(name).ok_or_else(|| {
            error!(INVALID_PARAMETER_VALUE, "argument to option \"encoding\" must be a valid encoding name")
                .with_hint(hint)
        })?;
        let is_utf8 = encoding.is_utf8().map_err(|error| error.with_hint(hint))?;
        Ok(if is_utf8 { Encoding::Utf8 } else { Encoding::Narrow(encoding) })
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
        match self {
            Encoding::Narrow(encoding) if !bytes.is_ascii() => {
                *buffer = encoding.decode(bytes)?;
                Ok(buffer)
            }
            _ => utf8(bytes).map_err(|error| match bytes.contains(&0) {
                true => error.with_hint("Text cannot hold a zero byte. If the data is in UTF-16, save it as UTF-8."),
                false => {
                    error.with_hint("If the data is in Windows-1252 or Latin-1, add the option ENCODING 'WIN1252'.")
                }
            }),
        }
    }

    /// Whether decoding would leave the bytes as they are, if they are UTF-8.
    pub fn keeps(self, bytes: &[u8]) -> bool {
        self == Encoding::Utf8 || bytes.is_ascii()
    }

    /// Converts UTF-8 text in place.
    pub fn encode(self, text: &mut Vec<u8>) -> Result<()> {
        if let Encoding::Narrow(encoding) = self
            && !text.is_ascii()
        {
            *text = encoding.encode(utf8(text)?)?;
        }
        Ok(())
    }

    fn name(self) -> &'static str {
        if let Encoding::Narrow(encoding) = self { encoding.name() } else { "UTF8" }
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(" ")
}
