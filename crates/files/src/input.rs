//! A file to read, wherever it is.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use weir_types::{Budget, Error, Interrupt, Result, error};

use crate::Folder;
use crate::distant::{Distant, Request, Warmth};

/// Bytes that any thread may read at any place.
pub trait Contents: Send + Sync {
    fn size(&self) -> io::Result<u64>;

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

/// It is opened anew for each pass, since a pattern may match more files than a process can have open.
#[derive(Clone)]
pub struct Input {
    pub(crate) name: String,
    place: Place,
    /// Those of its path that stand for columns.
    pub(crate) folders: Arc<[Folder]>,
    /// How far it has been read last.
    pub(crate) reached: Arc<AtomicU64>,
}

#[derive(Clone)]
enum Place {
    Near(Arc<dyn Fn() -> Result<Arc<dyn Contents>> + Send + Sync>),
    Distant(Arc<Distant>),
}

/// A place in a range of some contents. A clone has its own.
#[derive(Clone)]
pub(crate) struct Cursor {
    contents: Arc<dyn Contents>,
    start: u64,
    len: u64,
    at: u64,
    reached: Arc<AtomicU64>,
}

impl Input {
    /// The name is for messages, and its ending hints at the format.
    pub fn new(name: &str, open: impl Fn() -> Result<Arc<dyn Contents>> + Send + Sync + 'static) -> Input {
        Input::at(name, Place::Near(Arc::new(open)))
    }

    /// One on another system. `start` asks for a range, and does not wait for it.
    pub fn distant(
        name: &str,
        size: u64,
        budget: &Budget,
        start: impl Fn(Range<u64>) -> Result<Request> + Send + Sync + 'static,
    ) -> Input {
        let distant = Distant { size, budget: budget.clone(), start: Box::new(start), ends: Default::default() };
        Input::at(name, Place::Distant(Arc::new(distant)))
    }

    /// Its name is a path, whose folders may be columns.
    #[must_use]
    pub fn with_folders(self) -> Input {
        Input { folders: Folder::all_in(&self.name).into(), ..self }
    }

    /// Starts to fetch what will be looked at first, if it is distant.
    pub fn warm(&self, format: Option<crate::Format>) -> Warmth {
        let is_parquet = format.map_or(self.name.ends_with(".parquet"), |format| format == crate::Format::Parquet);
        self.as_distant().map(|distant| distant.warm(is_parquet)).unwrap_or_default()
    }

    pub fn of(name: &str, contents: impl Contents + 'static) -> Input {
        let contents: Arc<dyn Contents> = Arc::new(contents);
        Input::new(name, move || Ok(contents.clone()))
    }

    fn at(name: &str, place: Place) -> Input {
        Input { name: name.to_owned(), place, folders: Arc::default(), reached: Arc::default() }
    }

    pub(crate) fn as_distant(&self) -> Option<&Arc<Distant>> {
        if let Place::Distant(distant) = &self.place { Some(distant) } else { None }
    }

    pub(crate) fn open(&self, interrupt: &Interrupt) -> Result<Cursor> {
        let contents = match &self.place {
            Place::Near(open) => open()?,
            Place::Distant(distant) => Arc::new(distant.open(interrupt)),
        };
        let len = contents.size().map_err(from_io)?;
        Ok(Cursor { contents, start: 0, len, at: 0, reached: self.reached.clone() })
    }
}

impl Cursor {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The same range of other contents, which have the same bytes wherever it will read.
    pub fn over(&self, contents: impl Contents + 'static) -> Cursor {
        Cursor { contents: Arc::new(contents), ..self.clone() }
    }

    /// As much of that range as there is.
    pub fn part(&self, start: u64, len: u64) -> Cursor {
        let start = start.min(self.len);
        Cursor { start: self.start + start, len: len.min(self.len - start), at: 0, ..self.clone() }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = self.len.saturating_sub(self.at).min(buffer.len() as u64) as usize;
        if most == 0 {
            return Ok(0);
        }
        let count = self.contents.read_at(&mut buffer[..most], self.start + self.at)?;
        self.at += count as u64;
        self.reached.store(self.start + self.at, Relaxed);
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

impl Contents for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }
}

impl Contents for Vec<u8> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

/// One of Weir's errors passes through a reader as the cause of an `io::Error::other`.
pub fn from_io(cause: io::Error) -> Error {
    if let Some(own) = cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
        return own.clone();
    }
    match (cause.raw_os_error(), cause.kind()) {
        (Some(_), ErrorKind::StorageFull) => error!(DISK_FULL, "there is no space left on the disk"),
        (Some(_), kind) => error!(IO_ERROR, "{kind}"),
        (None, _) => error!(BAD_COPY_FILE_FORMAT, "the file is damaged or cut short: {cause}"),
    }
}

/// Appends up to `most` bytes, and says whether there may be more.
pub(crate) fn fill(reader: &mut dyn Read, bytes: &mut Vec<u8>, most: usize) -> Result<bool> {
    bytes.reserve(most);
    Ok(reader.take(most as u64).read_to_end(bytes).map_err(from_io)? == most)
}
