//! What an embedded font says of its own glyphs: their names, or the characters that it maps to them.

use hashbrown::HashMap;
use memchr::memmem;
use ttf_parser::cmap::{Format, Subtable};
use ttf_parser::{GlyphId, PlatformId, RawFace, Tag, cff, cmap, post};
use weir_types::Result;

use super::names::{Table, characters};
use crate::pdf::file::File;
use crate::pdf::syntax::{Object, Parser, Token, big_endian};

const ENTRY_BYTES: usize = 64;
/// About what it costs to look up every character, as work.
const SEARCH_WORK: usize = 1 << 19;

#[derive(Default)]
pub(super) struct Program {
    /// By code, or in a composite font by number.
    texts: HashMap<u32, String>,
    pub has_own_encoding: bool,
}

impl Program {
    /// A composite font has `glyph_numbers`.
    pub fn new(file: &File<'_>, descriptor: &Object, glyph_numbers: Option<&Object>) -> Result<Program> {
        let key = ["FontFile", "FontFile2", "FontFile3"].into_iter().find(|key| !descriptor.raw(key).is_null());
        let Some(key) = key else { return Ok(Program::default()) };
        let bytes = file.contents(&file.get(descriptor, key)?)?;
        let (face, data) = (RawFace::parse(&bytes.data, 0).ok(), &bytes.data[..]);
        let compact = face.map_or(Some(data), |face| face.table(Tag::from_bytes(b"CFF ")));
        file.meter.spend(data.len())?;
        let texts = match (face, glyph_numbers) {
            (Some(face), Some(numbers)) if compact.is_none() => by_numbers(face, &file.resolve(numbers)?, file)?,
            (_, Some(_)) => HashMap::new(),
            (Some(face), None) if compact.is_none() => by_codes(face, file)?,
            _ if key == "FontFile" => type1(data, file)?,
            _ => {
                let table = compact.and_then(cff::Table::parse);
                file.meter.spend(table.map_or(0, |table| 256 * usize::from(table.number_of_glyphs())))?;
                let text =
                    |code: u8| characters(table?.glyph_name(table?.glyph_index(code)?).filter(|it| it.len() < 128)?);
                (0..=u8::MAX).filter_map(|code| Some((code.into(), text(code)?))).collect()
            }
        };
        file.memory.grow(texts.len() * ENTRY_BYTES)?;
        Ok(Program { has_own_encoding: !texts.is_empty(), texts })
    }

    pub fn text(&self, code: u32) -> Option<String> {
        self.texts.get(&code).cloned()
    }
}

/// Its encoding is in the clear, as in `dup 65 /A put`.
fn type1(data: &[u8], file: &File<'_>) -> Result<HashMap<u32, String>> {
    let clear = &data[..memmem::find(data, b"eexec").unwrap_or(data.len())];
    let start = memmem::find(clear, b"/Encoding").unwrap_or(clear.len());
    let (mut parser, mut texts) = (Parser::new(clear, start, file.meter), HashMap::new());
    loop {
        match parser.next()? {
            Token::Word(b"StandardEncoding") => {
                return Ok((0..256).filter_map(|code| Some((code, Table::Standard.text(code)?))).collect());
            }
            Token::Word(b"dup") => {
                let (code, name) = (parser.object()?.count().filter(|code| *code < 256), parser.object()?);
                let name = std::str::from_utf8(name.name()).ok().filter(|name| name.len() < 128);
                texts.extend(code.map(|code| code as u32).zip(name.and_then(characters)));
            }
            Token::Word(b"def") | Token::End => return Ok(texts),
            _ => {}
        }
    }
}

/// A simple TrueType font finds its glyphs by a table of its own, whose codes may mean nothing.
fn by_codes(face: RawFace<'_>, file: &File<'_>) -> Result<HashMap<u32, String>> {
    let (known, names) =
        (characters_of_glyphs(face, file)?, face.table(Tag::from_bytes(b"post")).and_then(post::Table::parse));
    let own = subtables(face).find(|table| !table.is_unicode()).or_else(|| subtables(face).next());
    let text = |code: u32| {
        let glyph = own?.glyph_index(0xf000 + code).or(own?.glyph_index(code)).filter(|glyph| glyph.0 != 0)?;
        known.get(&glyph.0).map(char::to_string).or_else(|| characters(names?.glyph_name(glyph)?))
    };
    file.meter.spend(names.map_or(0, |_| SEARCH_WORK))?;
    Ok((0..256).filter_map(|code| Some((code, text(code)?))).collect())
}

fn by_numbers(face: RawFace<'_>, numbers: &Object, file: &File<'_>) -> Result<HashMap<u32, String>> {
    let known = characters_of_glyphs(face, file)?;
    if numbers.stream().is_none() {
        return Ok(known.into_iter().map(|(glyph, character)| (glyph.into(), character.into())).collect());
    }
    let text = |(number, glyph): (u32, &[u8])| Some((number, known.get(&(big_endian(glyph) as u16))?.to_string()));
    Ok((0..=0xffff).zip(file.contents(numbers)?.data.chunks(2)).filter_map(text).collect())
}

/// The first character that leads to each glyph.
fn characters_of_glyphs(face: RawFace<'_>, file: &File<'_>) -> Result<HashMap<u16, char>> {
    let Some(table) = subtables(face).find(Subtable::is_unicode) else { return Ok(HashMap::new()) };
    file.meter.spend(SEARCH_WORK)?;
    let entry = |character: char| table.glyph_index(character.into()).map(|GlyphId(glyph)| (glyph, character));
    Ok((' '..='\u{ffff}').rev().filter_map(entry).filter(|(glyph, _)| *glyph != 0).collect())
}

/// Those of the usual formats, which are quick to search.
fn subtables(face: RawFace<'_>) -> impl Iterator<Item = Subtable<'_>> {
    let table = face.table(Tag::from_bytes(b"cmap")).and_then(cmap::Table::parse);
    table.into_iter().flat_map(|table| table.subtables).take(16).filter(|table| {
        use Format::{ByteEncodingTable, SegmentMappingToDeltaValues, SegmentedCoverage, TrimmedTableMapping};
        table.platform_id != PlatformId::Custom
            && matches!(
                table.format,
                ByteEncodingTable(_) | SegmentMappingToDeltaValues(_) | TrimmedTableMapping(_) | SegmentedCoverage(_)
            )
    })
}
