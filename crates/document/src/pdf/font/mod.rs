//! Fonts: how a string is cut into codes, and each code's characters and width.
//!
//! The characters come from the font's map to Unicode. Without one they come from the name of the glyph, in a simple
//! font, or from its number in a known collection, in a composite one; or else from the embedded font itself. Where none
//! of these tells, the glyph is unknown, though its code may look like a letter.

mod cmap;
mod names;
mod program;

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;
use weir_types::Result;

use self::cmap::{CMap, Ranges};
use self::names::Table;
pub(super) use self::names::text_string;
use self::program::Program;
use super::file::File;
use super::syntax::Object;
use super::unless_damaged;
use crate::output::UNKNOWN;

/// In ems, for a glyph whose font gives none.
const USUAL_WIDTH: f64 = 0.5;
const GLYPH_BYTES: usize = 96;
const IS_SYMBOLIC: usize = 4;

pub(super) struct Font {
    pub is_vertical: bool,
    /// The size of its em in the space of text, where that is not 1.
    pub em: f64,
    kind: Kind,
    to_unicode: CMap,
    widths: Ranges<f64>,
    default_width: Option<f64>,
    /// Without the tag of a subset, in lower case.
    name: String,
    descriptor: Object,
    /// Read only when nothing else tells what a glyph is.
    program: Option<Program>,
    glyphs: HashMap<(u32, usize), Glyph>,
}

#[derive(Clone)]
pub(super) struct Glyph {
    pub text: Rc<str>,
    pub is_known: bool,
    /// In the space of text.
    pub width: f64,
}

enum Kind {
    Simple {
        base: Option<Table>,
        differences: HashMap<u32, Object>,
        subtype: Object,
    },
    Composite {
        encoding: CMap,
        /// From the numbers of a known collection to their characters.
        collection: Option<Arc<hayro_cmap::CMap>>,
        /// Whether its codes are meant as characters.
        is_unicode: bool,
        /// From those numbers to the embedded font's own.
        glyph_numbers: Object,
    },
}

impl Font {
    /// No glyph of a null font is known.
    pub fn new(file: &File<'_>, font: &Object) -> Result<Font> {
        file.memory.grow(size_of::<Font>()).and_then(|()| file.meter.spend(1024))?;
        let (subtype, mapping) = (file.get(font, "Subtype")?, file.get(font, "ToUnicode")?);
        let descendant =
            file.get(font, "DescendantFonts")?.one_or_more().first().map(|it| file.resolve(it)).transpose()?;
        let name = file.get(font, "BaseFont")?;
        let name = String::from_utf8_lossy(&name.name()[..name.name().len().min(128)]).to_lowercase();
        let mut own = Font {
            is_vertical: false,
            em: 1.0,
            kind: Kind::Simple { base: None, differences: HashMap::new(), subtype: subtype.clone() },
            to_unicode: if mapping.stream().is_some() { CMap::new(file, &mapping)? } else { CMap::default() },
            widths: Ranges::default(),
            default_width: None,
            name: name.rsplit('+').next().unwrap_or_default().to_owned(),
            descriptor: unless_damaged(file.get(descendant.as_ref().unwrap_or(font), "FontDescriptor"))?,
            program: None,
            glyphs: HashMap::new(),
        };
        match descendant {
            Some(descendant) => own.make_composite(file, font, &descendant, mapping.name().starts_with(b"Identity"))?,
            None => own.make_simple(file, font, subtype)?,
        }
        own.widths.sort();
        Ok(own)
    }

    /// How many bytes the first code of a string has.
    pub fn code_len(&self, bytes: &[u8]) -> usize {
        if let Kind::Composite { encoding, .. } = &self.kind { encoding.code_len(bytes).min(bytes.len()) } else { 1 }
    }

    pub fn glyph(&mut self, file: &File<'_>, code: u32, len: usize) -> Result<Glyph> {
        if let Some(known) = self.glyphs.get(&(code, len)) {
            return Ok(known.clone());
        }
        let number =
            if let Kind::Composite { encoding, .. } = &self.kind { encoding.number(code, len) } else { Some(code) };
        let is_sound =
            |text: &String| !text.contains(|next: char| next == UNKNOWN || next.is_control() && !next.is_whitespace());
        let text = match self.to_unicode.text(code).filter(is_sound) {
            None => self.unmapped(file, code, len, number)?.filter(is_sound),
            text => text,
        };
        let listed = number.and_then(|number| self.widths.get(number)).map(|(width, _)| *width);
        let width = listed.or(self.default_width).or_else(|| names::standard_width(&self.name, code, text.as_deref()?));
        let text = text.map(|text| self.tidy(&text));
        let is_known = text.as_ref().is_some_and(|text| !text.contains(|next| matches!(next, '\u{e000}'..='\u{f8ff}')));
        let text = text.unwrap_or_else(|| UNKNOWN.into()).into();
        let glyph = Glyph { text, is_known, width: width.unwrap_or(USUAL_WIDTH) };
        file.memory.grow(GLYPH_BYTES + glyph.text.len()).and_then(|()| file.meter.spend(GLYPH_BYTES))?;
        Ok(self.glyphs.entry((code, len)).or_insert(glyph).clone())
    }

    fn make_simple(&mut self, file: &File<'_>, font: &Object, subtype: Object) -> Result<()> {
        let (encoding, mut differences, mut code) = (file.get(font, "Encoding")?, HashMap::new(), 0);
        let base = Table::named(encoding.name()).or(Table::named(file.get(&encoding, "BaseEncoding")?.name()));
        for item in file.get(&encoding, "Differences")?.items().iter().take(1024) {
            file.memory.grow(GLYPH_BYTES).and_then(|()| file.meter.spend(GLYPH_BYTES))?;
            code = match file.resolve(item)? {
                Object::Number(first) => first as u32,
                name => (differences.insert(code, name), code.saturating_add(1)).1,
            };
        }
        let matrix = file.get(font, "FontMatrix")?;
        let unit = matrix.items().first().and_then(Object::number).filter(|_| subtype.name() == b"Type3");
        let (first, widths) = (file.get(font, "FirstChar")?.count().unwrap_or(0).min(255), file.get(font, "Widths")?);
        let (mut sum, mut count) = (0.0, 0.0);
        for (code, width) in (first as u32..256).zip(widths.items()) {
            let width = file.resolve(width)?.number().unwrap_or(0.0) * unit.unwrap_or(0.001);
            (sum, count) = (sum + width.abs(), count + f64::from(width != 0.0));
            self.widths.add(code, code, width, file)?;
        }
        // A font that draws its own glyphs may do so at any scale.
        if unit.is_some() && count > 0.0 && !(0.2..1.5).contains(&(sum / count)) {
            self.em = sum / count / USUAL_WIDTH;
        }
        self.default_width = self.descriptor.raw("MissingWidth").number().filter(|_| count > 0.0).map(|it| it / 1000.0);
        self.kind = Kind::Simple { base, differences, subtype };
        Ok(())
    }

    fn make_composite(&mut self, file: &File<'_>, font: &Object, descendant: &Object, is_identity: bool) -> Result<()> {
        let (name, widths) = (file.get(font, "Encoding")?, file.get(descendant, "W")?);
        let (encoding, mut items) = (CMap::new(file, &name)?, widths.items().iter().map(|item| file.resolve(item)));
        let mut next = || items.next().transpose().map(Option::unwrap_or_default);
        while let (Some(first), second) = (next()?.count(), next()?) {
            let width = |width: Object| width.number().unwrap_or(0.0) / 1000.0;
            if let Some(last) = second.count() {
                self.widths.add(first as u32, last as u32, width(next()?), file)?;
            }
            for (number, own) in (first as u32..u32::MAX).zip(second.items()) {
                self.widths.add(number, number, width(file.resolve(own)?), file)?;
            }
            file.meter.spend(16)?;
        }
        self.default_width = Some(file.get(descendant, "DW")?.number().map_or(1.0, |width| width / 1000.0));
        self.is_vertical = encoding.is_vertical;
        let ordering = file.get(&file.get(descendant, "CIDSystemInfo")?, "Ordering")?;
        let collection = encoding.collection(ordering.bytes());
        let is_unicode = is_identity || name.name().starts_with(b"Uni") && encoding.is_predefined();
        let glyph_numbers = descendant.raw("CIDToGIDMap").clone();
        self.kind = Kind::Composite { encoding, collection, is_unicode, glyph_numbers };
        Ok(())
    }

    /// The characters of a code that the map to Unicode lacks.
    fn unmapped(&mut self, file: &File<'_>, code: u32, len: usize, number: Option<u32>) -> Result<Option<String>> {
        let by_name = Table::of_font(&self.name);
        let (is_plain, glyph_numbers) = match &self.kind {
            Kind::Simple { differences, subtype, .. } if let Some(name) = differences.get(&code) => {
                let name = String::from_utf8_lossy(&name.name()[..name.name().len().min(128)]);
                let by_code = || names::numbered(&name, code).filter(|_| subtype.name() == b"Type3");
                return Ok(names::characters(&name).or_else(by_code));
            }
            Kind::Simple { base, .. } if let Some(table) = by_name.or(*base) => return Ok(table.text(code)),
            Kind::Simple { subtype, .. } => (matches!(subtype.name(), b"Type1" | b"MMType1" | b"TrueType"), None),
            Kind::Composite { is_unicode: true, .. } => return Ok(cmap::from_utf16(&code.to_be_bytes()[4 - len..])),
            Kind::Composite { collection: Some(collection), .. } => {
                return Ok(number.and_then(|number| cmap::character(collection, number)));
            }
            Kind::Composite { glyph_numbers, .. } => (false, Some(glyph_numbers)),
        };
        let program = match &mut self.program {
            Some(program) => program,
            none => none.insert(unless_damaged(Program::new(file, &self.descriptor, glyph_numbers))?),
        };
        let is_symbolic = self.descriptor.raw("Flags").count().is_some_and(|flags| flags & IS_SYMBOLIC != 0);
        let usual =
            if program.has_own_encoding || is_symbolic || !is_plain { None } else { Table::Standard.text(code) };
        Ok(number.and_then(|number| program.text(number)).or(usual))
    }

    /// Takes ligatures and the forms of Arabic letters apart, and puts plain characters for those that only look alike.
    fn tidy(&self, text: &str) -> String {
        let mut tidy = String::new();
        for next in text.chars() {
            match next {
                '\u{ad}' => tidy.push('-'),
                '\u{a0}' | '\t' | '\n' | '\r' => tidy.push(' '),
                '\u{f020}'..='\u{f0ff}' if let Some(table) = Table::of_font(&self.name) => {
                    tidy.extend(table.text(u32::from(next) & 0xff));
                }
                '\u{2f00}'..='\u{2fd5}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                    tidy.extend([next].into_iter().nfkc())
                }
                _ => tidy.push(next),
            }
        }
        tidy
    }
}
