//! The maps from a font's codes to the numbers of its glyphs, or to characters.
//!
//! Those that the standard names come from `hayro-cmap`. A file's own are parsed here, on its meter.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use hayro_cmap::{BfString, CMapName, CidFamily, WritingMode, load_embedded};
use weir_types::Result;

use crate::pdf::file::File;
use crate::pdf::syntax::{Object, Parser, Token, big_endian};

const MOST_SPACES: usize = 16;
const LONGEST_TEXT: usize = 512;
/// Ranges should not overlap. A search looks back over so many that do.
const OVERLAPS: usize = 16;

#[derive(Default)]
pub(super) struct CMap {
    pub is_vertical: bool,
    /// The lowest and the highest code of each length.
    spaces: Vec<(Vec<u8>, Vec<u8>)>,
    numbers: Ranges<u32>,
    /// In UTF-16.
    texts: Ranges<Rc<[u8]>>,
    base: Option<Arc<hayro_cmap::CMap>>,
    is_identity: bool,
}

/// A value for each range of codes.
#[derive(Default)]
pub(super) struct Ranges<T>(Vec<(u32, u32, T)>);

impl CMap {
    /// From a name or a stream.
    pub fn new(file: &File<'_>, object: &Object) -> Result<CMap> {
        let mut map = CMap::default();
        map.build_on(object.name());
        if object.stream().is_some() {
            map.build_on(file.get(object, "UseCMap")?.name());
            map.parse(&file.contents(object)?.data, file)?;
        }
        map.numbers.sort();
        map.texts.sort();
        Ok(map)
    }

    pub fn is_predefined(&self) -> bool {
        self.base.is_some()
    }

    pub fn code_len(&self, bytes: &[u8]) -> usize {
        let holds = |(low, high): &&(Vec<u8>, Vec<u8>)| {
            low.len() <= bytes.len()
                && bytes.iter().zip(low.iter().zip(high)).all(|(byte, (low, high))| (low..=high).contains(&byte))
        };
        let shortest = || self.spaces.iter().min_by_key(|(low, _)| low.len());
        self.spaces.iter().find(holds).or_else(shortest).map_or(2, |(low, _)| low.len())
    }

    pub fn number(&self, code: u32, len: usize) -> Option<u32> {
        let own = self.numbers.get(code).map(|(first, further)| first.saturating_add(further));
        own.or(self.is_identity.then_some(code)).or_else(|| self.base.as_ref()?.lookup_cid_code(code, len as u8))
    }

    pub fn text(&self, code: u32) -> Option<String> {
        let (first, further) = self.texts.get(code)?;
        let (start, last) = first.split_at(first.len().saturating_sub(2));
        let last = u16::try_from(big_endian(last).checked_add(further)?).ok()?;
        if first.is_empty() { Some(String::new()) } else { from_utf16(&[start, &last.to_be_bytes()].concat()) }
    }

    /// The map to Unicode of the collection that it is for, or else of the one of this name.
    pub fn collection(&self, ordering: &[u8]) -> Option<Arc<hayro_cmap::CMap>> {
        let own = self.base.as_ref().and_then(|base| base.metadata().character_collection.as_ref()?.family.ucs2_cmap());
        predefined(own.or(CidFamily::from_registry_ordering(b"Adobe", ordering).ucs2_cmap())?)
    }

    fn build_on(&mut self, name: &[u8]) {
        if name.starts_with(b"Identity-") {
            (self.is_identity, self.is_vertical) = (true, name.ends_with(b"V"));
        } else if let Some(base) = predefined(CMapName::from_bytes(name)) {
            for space in std::iter::successors(Some(&*base), |map| map.base()).flat_map(|map| map.codespace_ranges()) {
                let bytes = |code: u32| code.to_be_bytes()[4 - usize::from(space.byte_len().clamp(1, 4))..].to_vec();
                self.add_space(bytes(space.low()), bytes(space.high()));
            }
            (self.is_vertical, self.base) = (base.metadata().writing_mode == Some(WritingMode::Vertical), Some(base));
        }
    }

    fn add_space(&mut self, low: Vec<u8>, high: Vec<u8>) {
        if self.spaces.len() < MOST_SPACES && (1..=4).contains(&low.len()) && low.len() == high.len() {
            self.spaces.push((low, high));
        }
    }

    fn parse(&mut self, data: &[u8], file: &File<'_>) -> Result<()> {
        let (mut parser, mut last) = (Parser::new(data, 0, file.meter), Object::Null);
        loop {
            let (end, each): (&[u8], _) = match parser.next()? {
                Token::Word(b"begincodespacerange") => (b"endcodespacerange", 2),
                Token::Word(b"beginbfchar") => (b"endbfchar", 2),
                Token::Word(b"beginbfrange") => (b"endbfrange", 3),
                Token::Word(b"begincidchar") => (b"endcidchar", 2),
                Token::Word(b"begincidrange") => (b"endcidrange", 3),
                Token::Word(b"usecmap") => {
                    file.meter.spend(1024).map(|()| self.build_on(last.name()))?;
                    continue;
                }
                Token::Object(object) => {
                    self.is_vertical |= last.name() == b"WMode" && object.count() == Some(1);
                    last = object;
                    continue;
                }
                Token::Word(_) => continue,
                Token::End => return Ok(()),
            };
            for entry in parser.items(end, 0)?.chunks_exact(each) {
                let (first, last) = (big_endian(entry[0].bytes()), big_endian(entry[each - 2].bytes()));
                match &entry[each - 1] {
                    high if end == b"endcodespacerange" => self.add_space(entry[0].bytes().into(), high.bytes().into()),
                    Object::Number(number) => self.numbers.add(first, last, *number as u32, file)?,
                    Object::Array(texts) => {
                        (first..=last)
                            .zip(&texts[..])
                            .try_for_each(|(code, text)| self.add_text(code, code, text, file))?;
                    }
                    text => self.add_text(first, last, text, file)?,
                }
            }
            parser.memory.release();
        }
    }

    fn add_text(&mut self, first: u32, last: u32, text: &Object, file: &File<'_>) -> Result<()> {
        match text {
            Object::String(text) if text.len() <= LONGEST_TEXT => {
                file.memory.grow(16 + text.len()).and_then(|()| self.texts.add(first, last, text.clone(), file))
            }
            _ => Ok(()),
        }
    }
}

impl<T> Ranges<T> {
    pub fn add(&mut self, first: u32, last: u32, value: T, file: &File<'_>) -> Result<()> {
        let bytes = size_of::<(u32, u32, T)>();
        file.memory.grow(2 * bytes).and_then(|()| file.meter.spend(bytes)).map(|()| self.0.push((first, last, value)))
    }

    /// Must come before any search.
    pub fn sort(&mut self) {
        self.0.sort_by_key(|(first, ..)| *first);
    }

    /// With how far into its range the code is.
    pub fn get(&self, code: u32) -> Option<(&T, u32)> {
        let mut before = self.0[..self.0.partition_point(|(first, ..)| *first <= code)].iter().rev().take(OVERLAPS);
        before.find(|(_, last, _)| code <= *last).map(|(first, _, value)| (value, code - first))
    }
}

pub(super) fn from_utf16(bytes: &[u8]) -> Option<String> {
    char::decode_utf16(bytes.chunks(2).map(|unit| big_endian(unit) as u16)).collect::<Result<_, _>>().ok()
}

pub(super) fn character(collection: &hayro_cmap::CMap, number: u32) -> Option<String> {
    Some(match collection.lookup_bf_string(number)? {
        BfString::Char(one) => one.into(),
        BfString::String(several) => {
            several.chars().filter(|next| !matches!(next, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..)).collect()
        }
    })
}

/// Each is unpacked once, when it is first used.
fn predefined(name: CMapName<'_>) -> Option<Arc<hayro_cmap::CMap>> {
    static KEPT: Mutex<BTreeMap<Vec<u8>, Arc<hayro_cmap::CMap>>> = Mutex::new(BTreeMap::new());
    if matches!(name, CMapName::Custom(_)) {
        return None;
    }
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if !kept.contains_key(name.to_bytes()) {
        kept.insert(name.to_bytes().into(), hayro_cmap::CMap::parse(load_embedded(name)?, load_embedded)?.into());
    }
    kept.get(name.to_bytes()).cloned()
}
