//! Where a file's objects are. Each update adds a table, or a stream, that points to the one before, and the latest
//! word on an object counts. If that leads to any damage, the whole file is searched instead.

use hashbrown::HashSet;
use memchr::memmem;
use weir_types::Result;

use super::file::{File, Place};
use super::syntax::{Object, Parser, Token, is_space};
use super::{damaged, unless_damaged};
use crate::meter::Meter;

/// An object names its type within so many bytes of its start, or its kind is not found by a search.
const HEAD_BYTES: usize = 4096;

impl<'a> File<'a> {
    pub fn by_tables(data: &'a [u8], meter: &'a Meter<'a>) -> Result<File<'a>> {
        let last = memmem::rfind(data, b"startxref").ok_or_else(|| damaged("it has no table of objects"))?;
        let (mut file, mut seen) = (File::new(data, meter), HashSet::new());
        let mut next = Parser::new(data, last + "startxref".len(), meter).object()?.count();
        while let Some(at) = next.filter(|at| seen.insert(*at)) {
            let mut parser = Parser::new(data, at, meter);
            let trailer = if parser.is_next(b"xref")? { file.table(parser)? } else { file.table_stream(at)? };
            next = trailer.raw("Prev").count();
            if file.trailer.raw("Root").is_null() {
                file.trailer = trailer;
            }
        }
        file.unlock().map(|()| file)
    }

    pub fn by_search(data: &'a [u8], meter: &'a Meter<'a>) -> Result<File<'a>> {
        let mut file = File::new(data, meter);
        let found = search(data, &meter.hold(0)?)?;
        let _memory = meter.hold(found.len() * size_of::<Found>())?;
        for Found { number, at, .. } in found.iter().rev() {
            file.place(*number, Place::At(*at))?;
        }
        let mut trailers = Vec::from_iter(found.iter().filter(|it| it.kind == "XRef").map(|it| (it.at, true)));
        trailers.extend(memmem::rfind_iter(data, b"trailer").take(1000).map(|at| (at + "trailer".len(), false)));
        trailers.sort_unstable();
        while let Some((at, is_stream)) = trailers.pop().filter(|_| file.trailer.raw("Root").is_null()) {
            let mut parser = Parser::new(data, at, meter);
            parser.has_references = true;
            let trailer = if is_stream { file.object_at(at).map(|(_, object)| object) } else { parser.object() };
            file.trailer = unless_damaged(trailer)?;
        }
        file.unlock()?;
        // Only now can the streams of objects be read, which have their turns among the plain ones.
        let mut packs = Vec::new();
        for Found { number, kind, .. } in &found {
            packs.push(if *kind == "ObjStm" { unless_damaged(file.pack(*number).map(Some))? } else { None });
        }
        file.clear();
        for (Found { number, at, .. }, pack) in found.iter().zip(packs).rev() {
            file.place(*number, Place::At(*at))?;
            pack.iter()
                .flat_map(|pack| pack.starts.keys())
                .try_for_each(|own| file.place(*own, Place::Packed(*number)))?;
        }
        if file.trailer.raw("Root").is_null() {
            let root =
                found.iter().rfind(|it| it.kind == "Catalog").ok_or_else(|| damaged("it has no list of pages"))?;
            file.trailer = Object::dictionary(vec![Object::Name(b"Root"[..].into()), Object::Reference(root.number)]);
        }
        Ok(file)
    }

    /// Gives the trailer.
    fn table(&mut self, mut parser: Parser<'_, '_>) -> Result<Object> {
        let (mut number, mut operands, mut free) = (0, Vec::new(), Vec::new());
        loop {
            match (parser.next()?, &operands[..]) {
                (Token::Object(Object::Number(operand)), [] | [_] | [_, _] | [_, _, _]) => {
                    operands.push(operand as usize)
                }
                // A section's first number and count come before its first entry.
                (Token::Word(kind @ (b"n" | b"f")), [header @ .., at, _]) => {
                    number = header.first().map_or(number, |first| *first as u32);
                    match kind == b"n" && *at > 0 {
                        true => self.place(number, Place::At(*at))?,
                        false => parser.memory.grow(8).map(|()| free.push(number))?,
                    }
                    number = number.wrapping_add(1);
                    operands.clear();
                }
                (Token::Word(b"trailer"), _) => break,
                _ => return Err(damaged("its table of objects is malformed")),
            }
        }
        parser.has_references = true;
        let trailer = parser.object()?;
        self.memory.adopt(&parser.memory);
        // A file for old and new readers alike has the rest of its objects in a stream, and calls them free here.
        trailer.raw("XRefStm").count().map(|at| self.table_stream(at)).transpose()?;
        free.into_iter().try_for_each(|number| self.place(number, Place::Free)).map(|()| trailer)
    }

    fn table_stream(&mut self, at: usize) -> Result<Object> {
        let (_, stream) = self.object_at(at)?;
        let counts = |key| Vec::from_iter(stream.raw(key).items().iter().map(|it| it.count().unwrap_or(0)));
        let (bytes, mut sections) = (self.contents(&stream)?, counts("Index"));
        let [kind @ ..=8, place @ 1..=8, rest @ ..=8] = counts("W")[..] else {
            return Err(damaged("its table of objects is malformed"));
        };
        if sections.is_empty() {
            sections = vec![0, u32::MAX as usize];
        }
        let numbers = sections.chunks_exact(2).flat_map(|section| section[0]..section[0] + section[1]);
        for (number, entry) in numbers.zip(bytes.data.chunks_exact(kind + place + rest)) {
            let field = |bytes: &[u8]| super::syntax::big_endian(bytes);
            let place = match (if kind == 0 { 1 } else { field(&entry[..kind]) }, field(&entry[kind..kind + place])) {
                (1, at) => Place::At(at as usize),
                (2, pack) => Place::Packed(pack),
                _ => Place::Free,
            };
            self.place(number as u32, place)?;
        }
        Ok(stream)
    }
}

struct Found {
    number: u32,
    at: usize,
    /// Empty unless it is one that a search has to know.
    kind: &'static str,
}

/// All that looks like the start of an object, but not within a stream, which may hold another file.
fn search(data: &[u8], memory: &crate::meter::Held<'_>) -> Result<Vec<Found>> {
    let (mut found, mut from) = (Vec::new(), 0);
    let [object, stream, stream_end] = ["obj", "stream", "endstream"].map(memmem::Finder::new);
    let mut has_ends = true;
    while let Some(word) = object.find(&data[from..]).map(|at| from + at) {
        memory.meter.spend(word - from + 16)?;
        from = word + "obj".len();
        let Some((number, at)) = header(&data[..word]) else { continue };
        let body = &data[from..object.find(&data[from..]).map_or(data.len(), |at| from + at)];
        let start = stream.find(body).filter(|at| body[..*at].trim_ascii_end().ends_with(b">>"));
        let head = &body[..start.unwrap_or(body.len()).min(HEAD_BYTES)];
        let is_named = |kind: &&str| {
            head.split(|byte| *byte == b'/').any(|name| {
                name.strip_prefix(kind.as_bytes())
                    .is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_alphanumeric))
            })
        };
        memory.grow(size_of::<Found>())?;
        found.push(Found {
            number,
            at,
            kind: ["ObjStm", "XRef", "Catalog"].into_iter().find(is_named).unwrap_or_default(),
        });
        if let Some(start) = start.filter(|_| has_ends) {
            let end = stream_end.find(&data[from + start..]);
            (from, has_ends) = (end.map_or(from, |end| from + start + end), end.is_some());
        }
    }
    Ok(found)
}

/// The number that a text ends with, before a generation, and its place.
fn header(before: &[u8]) -> Option<(u32, usize)> {
    let without = |end: usize, is_taken: fn(u8) -> bool| {
        end - before[..end].iter().rev().take(12).take_while(|byte| is_taken(**byte)).count()
    };
    let generation_end = without(before.len(), is_space);
    let generation = without(generation_end, |byte| byte.is_ascii_digit());
    let end = without(generation, is_space);
    let start = without(end, |byte| byte.is_ascii_digit());
    let number = std::str::from_utf8(&before[start..end]).ok()?.parse().ok()?;
    (generation < generation_end && end < generation).then_some((number, start))
}
