//! The objects of a file, each parsed when it is first asked for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use memchr::memmem;
use weir_types::Result;

use super::crypt::Crypt;
use super::damaged;
use super::filter::{self, Bytes};
use super::syntax::{Object, Parser, Stream, Token, is_space};
use crate::meter::{Held, Meter};

/// How many objects may be needed to fetch one, each for the one before: its stream, that one's length, and so on.
const DEEPEST: usize = 16;
const ENTRY_BYTES: usize = 64;
/// About what it costs to open a stream, as work.
const STREAM_WORK: usize = 256;

pub(super) struct File<'a> {
    pub data: &'a [u8],
    pub meter: &'a Meter<'a>,
    pub trailer: Object,
    /// For all that is kept of the file.
    pub memory: Held<'a>,
    places: HashMap<u32, Place>,
    objects: RefCell<HashMap<u32, Object>>,
    packs: RefCell<HashMap<u32, Rc<Pack<'a>>>>,
    crypt: Option<Crypt>,
    depth: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Free,
    At(usize),
    /// In the stream of objects that has this number.
    Packed(u32),
}

/// A stream of objects.
pub(super) struct Pack<'a> {
    bytes: Bytes<'a>,
    pub starts: HashMap<u32, usize>,
}

impl<'a> File<'a> {
    pub fn new(data: &'a [u8], meter: &'a Meter<'a>) -> File<'a> {
        let (places, objects, packs, depth) = Default::default();
        File {
            data,
            meter,
            trailer: Object::Null,
            memory: Held::new(meter),
            places,
            objects,
            packs,
            crypt: None,
            depth,
        }
    }

    /// Notes where an object is, unless that is known already.
    pub fn place(&mut self, number: u32, place: Place) -> Result<()> {
        self.places.entry(number).or_insert(place);
        self.meter.spend(ENTRY_BYTES / 4).and_then(|()| self.memory.reach(self.places.len() * ENTRY_BYTES))
    }

    /// Forgets all but the trailer and the key.
    pub fn clear(&mut self) {
        (self.places, self.objects) = Default::default();
    }

    /// Gets ready to decrypt, once the trailer is known.
    pub fn unlock(&mut self) -> Result<()> {
        let encryption = self.get(&self.trailer, "Encrypt")?;
        if !encryption.is_null() {
            self.crypt = Some(Crypt::new(self, &encryption)?);
            self.objects.get_mut().clear();
        }
        Ok(())
    }

    pub fn get(&self, dictionary: &Object, key: impl AsRef<[u8]>) -> Result<Object> {
        self.resolve(dictionary.raw(key))
    }

    /// A reference to an object that the file never had is damage.
    pub fn resolve(&self, object: &Object) -> Result<Object> {
        let Object::Reference(number) = *object else { return Ok(object.clone()) };
        if let Some(known) = self.objects.borrow().get(&number) {
            return Ok(known.clone());
        }
        if self.depth.get() >= DEEPEST {
            return Err(damaged("its objects refer to each other in a circle"));
        }
        self.depth.update(|depth| depth + 1);
        let fetched = self.fetch(number).and_then(|object| self.resolve(&object));
        self.depth.update(|depth| depth - 1);
        fetched.inspect(|object| drop(self.objects.borrow_mut().insert(number, object.clone())))
    }

    /// The object that starts at a place, with its number and generation. Its strings are as they were stored.
    pub fn object_at(&self, at: usize) -> Result<((u32, u16), Object)> {
        let mut parser = Parser::new(self.data, at, self.meter);
        let (Some(number), Some(generation), Token::Word([b'o', b'b', b'j', more @ ..])) =
            (parser.object()?.count(), parser.object()?.count(), parser.next()?)
        else {
            return Err(damaged(format_args!("there is no object at byte {at}")));
        };
        (parser.at, parser.has_references) = (parser.at - more.len(), true);
        let id = (number as u32, generation as u16);
        let mut object = match parser.next()? {
            Token::Object(object) => object,
            Token::Word(b"endobj") => Object::Null,
            _ => return Err(damaged(format_args!("object {number} is malformed"))),
        };
        self.memory.adopt(&parser.memory);
        if let Object::Dictionary(dictionary) = &mut object
            && let (Some(dictionary), Token::Word(b"stream")) = (Rc::get_mut(dictionary), parser.next()?)
        {
            let line_end = match self.data[parser.at..] {
                [b' ', b'\r', b'\n', ..] => 3,
                [b'\r' | b' ', b'\n', ..] => 2,
                [b'\r' | b'\n', ..] => 1,
                _ => 0,
            };
            dictionary.stream = Some(Stream { start: parser.at + line_end, id });
        }
        Ok((id, object))
    }

    /// What a stream holds, decrypted and unpacked.
    pub fn contents(&self, object: &Object) -> Result<Bytes<'a>> {
        let stream = object.stream().ok_or_else(|| damaged("a stream is missing"))?;
        let stored = self.stored(object, stream.start)?;
        self.meter.spend(STREAM_WORK + stored.len())?;
        let mut bytes = Bytes::new(self.meter);
        bytes.extend(stored)?;
        if let Some(crypt) = &self.crypt {
            crypt.decrypt_stream(stream.id, &mut bytes.data, self.meter)?;
        }
        let (names, parameters) = (self.get(object, "Filter")?, self.get(object, "DecodeParms")?);
        for (at, name) in names.one_or_more().iter().enumerate() {
            let parameters = self.resolve(parameters.one_or_more().get(at).unwrap_or(&Object::Null))?;
            bytes = filter::apply(self.resolve(name)?.name(), &parameters, bytes)?;
        }
        Ok(bytes)
    }

    pub fn pack(&self, number: u32) -> Result<Rc<Pack<'a>>> {
        if let Some(known) = self.packs.borrow().get(&number) {
            return Ok(known.clone());
        }
        let stream = self.resolve(&Object::Reference(number))?;
        self.depth.update(|depth| depth + 1);
        let read = || Ok((self.contents(&stream)?, self.get(&stream, "N")?, self.get(&stream, "First")?));
        let outcome: Result<_> = read();
        self.depth.update(|depth| depth - 1);
        let ((bytes, count, first), mut starts) = (outcome?, HashMap::new());
        let mut parser = Parser::new(&bytes.data, 0, self.meter);
        while starts.len() < count.count().unwrap_or(0)
            && let (Some(number), Some(start)) = (parser.object()?.count(), parser.object()?.count())
        {
            self.memory.grow(ENTRY_BYTES)?;
            starts.insert(number as u32, first.count().unwrap_or(0) + start);
        }
        drop(parser);
        Ok(self.packs.borrow_mut().entry(number).or_insert(Rc::new(Pack { bytes, starts })).clone())
    }

    fn fetch(&self, number: u32) -> Result<Object> {
        let missing = || damaged(format_args!("object {number} is missing"));
        match *self.places.get(&number).ok_or_else(missing)? {
            Place::Free => Ok(Object::Null),
            Place::At(at) => match (self.object_at(at)?, &self.crypt) {
                ((id, _), _) if id.0 != number => Err(missing()),
                ((id, object), Some(crypt)) => crypt.decrypt_strings(id, &object, self.meter),
                ((_, object), None) => Ok(object),
            },
            Place::Packed(pack) => {
                let pack = self.pack(pack)?;
                let mut parser =
                    Parser::new(&pack.bytes.data, *pack.starts.get(&number).ok_or_else(missing)?, self.meter);
                parser.has_references = true;
                parser.object().inspect(|_| self.memory.adopt(&parser.memory))
            }
        }
    }

    /// The stated length counts only if the stream does end there.
    fn stored(&self, object: &Object, start: usize) -> Result<&'a [u8]> {
        let rest = &self.data[start..];
        let is_end = |len: &usize| {
            let after = rest.get(*len..).unwrap_or_default();
            after[after.iter().take(8).take_while(|byte| is_space(**byte)).count()..].starts_with(b"endstream")
        };
        if let Some(len) = super::unless_damaged(self.get(object, "Length"))?.count().filter(is_end) {
            return Ok(&rest[..len]);
        }
        let end = memmem::find(rest, b"endstream");
        self.meter.spend(end.unwrap_or(rest.len()))?;
        let stored = &rest[..end.ok_or_else(|| damaged("a stream has no end"))?];
        Ok(stored.strip_suffix(b"\n").unwrap_or(stored))
    }
}
