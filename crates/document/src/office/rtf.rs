//! RTF: text among control words, in groups. A group inherits its state, and a word at its start may say that it is no text.

use encoding_rs::{Encoding, MACINTOSH, WINDOWS_1252};
use hashbrown::HashMap;
use weir_types::{Result, error};

use super::sign;
use crate::meter::Held;
use crate::output::{Gap, Output, UNKNOWN};

const DEEPEST: usize = 1000;
/// Groups that are no text, besides those that are marked with a star.
#[rustfmt::skip]
const SKIPPED: [&str; 23] = [
    "annotation", "colortbl", "fldinst", "ftncn", "ftnsep", "ftnsepc", "aftnsep", "aftnsepc", "info", "listtable",
    "listtext", "nonesttables", "nonshppict", "objdata", "pict", "pn", "pntext", "revtbl", "shprslt", "sp",
    "stylesheet", "tc", "xe",
];

#[derive(Clone, Copy, Default, PartialEq)]
enum Target {
    #[default]
    Body,
    /// Notes, headers and footers.
    Aside,
    Fonts,
    Nowhere,
}

#[derive(Clone, Copy, Default)]
struct Group {
    target: Target,
    font: Option<i32>,
    is_deleted: bool,
    /// How many characters follow each of Unicode's, for readers that do not know it.
    stand_ins: usize,
}

#[derive(Clone, Copy)]
enum Charset {
    Page(&'static Encoding),
    /// With whether it is the font Symbol.
    Signs(bool),
}

struct Reader<'a> {
    /// For the body, and for what is aside.
    outs: [Output<'a>; 2],
    group: Group,
    fonts: HashMap<i32, Charset>,
    default_font: i32,
    page: &'static Encoding,
    /// Bytes or units that are not yet characters, since one may take several. Only one of the two has any.
    bytes: Vec<u8>,
    units: Vec<u16>,
    /// How many stand-ins are still to come.
    to_skip: usize,
    is_starred: bool,
    memory: Held<'a>,
}

pub(crate) fn read(bytes: &[u8], out: &mut Output<'_>) -> Result<()> {
    let meter = out.meter;
    let mut reader = Reader {
        outs: [Output::new(meter), Output::new(meter)],
        group: Group { stand_ins: 1, ..Group::default() },
        fonts: HashMap::new(),
        default_font: 0,
        page: WINDOWS_1252,
        bytes: Vec::new(),
        units: Vec::new(),
        to_skip: 0,
        is_starred: false,
        memory: Held::new(meter),
    };
    let (mut rest, mut outer) = (&bytes[memchr::memchr(b'{', bytes).unwrap_or_default()..], Vec::new());
    while let [next, after @ ..] = rest {
        rest = meter.spend(1).map(|()| after)?;
        match next {
            b'{' if outer.len() == DEEPEST => {
                return Err(error!(STATEMENT_TOO_COMPLEX, "the RTF nests more than {DEEPEST} levels deep"));
            }
            b'{' | b'}' => {
                reader.flush()?;
                reader.to_skip = 0;
                if *next == b'{' {
                    outer.push(reader.group)
                } else {
                    reader.group = outer.pop().unwrap_or_default()
                }
                if outer.is_empty() {
                    return reader.outs.into_iter().try_for_each(|own| out.append(own));
                }
            }
            b'\\' => rest = reader.control(rest)?,
            b'\r' | b'\n' => {}
            _ => reader.byte(*next)?,
        }
    }
    Err(crate::damaged("RTF file", "it ends before its groups are closed"))
}

impl<'a> Reader<'a> {
    /// Takes what follows a backslash, and gives the rest.
    fn control<'b>(&mut self, text: &'b [u8]) -> Result<&'b [u8]> {
        let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        if word.is_empty() {
            return self.symbol(text);
        }
        let minus = usize::from(matches!(rest, [b'-', b'0'..=b'9', ..]));
        let (digits, rest) = rest.split_at(minus + rest[minus..].iter().take_while(|it| it.is_ascii_digit()).count());
        let number = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i32>().ok());
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);
        self.memory.meter.spend(text.len() - rest.len())?;
        if word == b"bin" {
            return Ok(rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default());
        }
        let is_starred = std::mem::take(&mut self.is_starred);
        if self.group.target != Target::Nowhere {
            self.word(std::str::from_utf8(word).unwrap_or_default(), number, is_starred)?;
        }
        Ok(rest)
    }

    fn symbol<'b>(&mut self, text: &'b [u8]) -> Result<&'b [u8]> {
        match *text {
            [b'\'', high, low, ref rest @ ..] => {
                let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or_default() as u8;
                return self.byte(digit(high) << 4 | digit(low)).map(|()| rest);
            }
            [byte @ (b'\\' | b'{' | b'}'), ..] => self.byte(byte)?,
            [b'*', ..] => self.is_starred = true,
            [b'~', ..] => self.character('\u{a0}')?,
            [b'_', ..] => self.character('-')?,
            [b'\r' | b'\n', ..] => self.gap(Gap::Block)?,
            _ => {}
        }
        Ok(text.get(1..).unwrap_or_default())
    }

    fn word(&mut self, word: &str, number: Option<i32>, is_starred: bool) -> Result<()> {
        if let ("u", Some(unit)) = (word, number) {
            if !self.bytes.is_empty() {
                self.flush()?;
            }
            self.units.push(unit as u16);
            self.to_skip = self.group.stand_ins;
            return self.memory.reach(2 * self.units.len());
        }
        self.flush()?;
        self.to_skip = 0;
        let (number, is_on) = (number.unwrap_or_default(), number != Some(0));
        match word {
            "par" | "line" | "sect" | "page" | "column" | "shptxt" => self.gap(Gap::Block)?,
            "cell" | "nestcell" => self.gap(Gap::Cell)?,
            "row" | "nestrow" => self.gap(Gap::Line)?,
            "tab" => self.character('\t')?,
            "emdash" => self.character('—')?,
            "endash" => self.character('–')?,
            "emspace" | "enspace" | "qmspace" => self.character(' ')?,
            "bullet" => self.character('•')?,
            "lquote" => self.character('‘')?,
            "rquote" => self.character('’')?,
            "ldblquote" => self.character('“')?,
            "rdblquote" => self.character('”')?,
            "zwj" => self.character('\u{200d}')?,
            "zwnj" => self.character('\u{200c}')?,
            "uc" => self.group.stand_ins = number.max(0) as usize,
            "f" => self.group.font = Some(number),
            "deff" => self.default_font = number,
            "plain" => (self.group.font, self.group.is_deleted) = (None, false),
            "deleted" => self.group.is_deleted = is_on,
            "mac" => self.page = MACINTOSH,
            "ansicpg" => self.page = code_page(number).unwrap_or(self.page),
            "fcharset" | "cpg" => {
                let page = code_page(if word == "cpg" { number } else { page_of_charset(number) }).map(Charset::Page);
                let charset = page.or((word == "fcharset" && number == 2).then_some(Charset::Signs(false)));
                self.memory.reach(32 * self.fonts.len())?;
                self.fonts.extend(self.group.font.zip(charset));
            }
            "fonttbl" => self.group.target = Target::Fonts,
            "footnote" | "header" | "headerl" | "headerr" | "headerf" | "footer" | "footerl" | "footerr"
            | "footerf" => {
                self.group.target = Target::Aside;
                self.gap(Gap::Line)?;
            }
            "shpinst" | "nesttableprops" => {}
            _ if is_starred || SKIPPED.contains(&word) => self.group.target = Target::Nowhere,
            _ => {}
        }
        Ok(())
    }

    fn byte(&mut self, byte: u8) -> Result<()> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.group.target != Target::Nowhere {
            if !self.units.is_empty() {
                self.flush()?;
            }
            self.bytes.push(byte);
        }
        self.memory.reach(4 * self.bytes.len())
    }

    fn character(&mut self, next: char) -> Result<()> {
        self.flush().and_then(|()| self.push(next.encode_utf8(&mut [0; 4])))
    }

    fn gap(&mut self, gap: Gap) -> Result<()> {
        self.flush().map(|()| self.out().into_iter().for_each(|out| out.gap(gap)))
    }

    fn flush(&mut self) -> Result<()> {
        if self.bytes.is_empty() && self.units.is_empty() {
            return Ok(());
        }
        let text: String = match self.fonts.get_mut(&self.group.font.unwrap_or(self.default_font)) {
            _ if self.bytes.is_empty() => {
                char::decode_utf16(self.units.drain(..)).map(|it| it.unwrap_or(UNKNOWN)).collect()
            }
            Some(Charset::Signs(is_symbol)) if self.group.target == Target::Fonts => {
                *is_symbol |= self.bytes.trim_ascii().starts_with(b"Symbol");
                String::new()
            }
            Some(Charset::Signs(is_symbol)) => {
                self.bytes.iter().map(|code| sign(if *is_symbol { "symbol" } else { "" }, *code)).collect()
            }
            Some(Charset::Page(page)) => page.decode_without_bom_handling(&self.bytes).0.into_owned(),
            None => self.page.decode_without_bom_handling(&self.bytes).0.into_owned(),
        };
        self.bytes.clear();
        self.push(&text)
    }

    fn push(&mut self, text: &str) -> Result<()> {
        self.out().map_or(Ok(()), |out| out.push(text))
    }

    fn out(&mut self) -> Option<&mut Output<'a>> {
        self.outs.get_mut(self.group.target as usize).filter(|_| !self.group.is_deleted)
    }
}

/// Zero for a font that takes the document's.
fn page_of_charset(charset: i32) -> i32 {
    match charset {
        77 => 10000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => 0,
    }
}

fn code_page(number: i32) -> Option<&'static Encoding> {
    weir_files::encoding_named(&match number {
        866 | 932 | 936 | 949 => format!("cp{number}"),
        950 => "big5".to_owned(),
        10000 => "macintosh".to_owned(),
        65001 => "utf-8".to_owned(),
        _ => format!("windows-{number}"),
    })
}
