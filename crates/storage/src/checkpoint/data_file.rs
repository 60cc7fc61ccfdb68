//! Appending extents to a new data file, and reading them from any.

use std::io::ErrorKind;

use weir_types::Result;

use crate::disk::{FLUSH_EVERY, failed};
use crate::format::manifest::Extent;
use crate::format::{FileKind, HEADER_BYTES, Header, cut_short, damaged};
use crate::pace::Pace;
use crate::{Disk, DiskFile};

/// Its file is created with its first extent.
pub(super) struct DataWriter<'a> {
    pub disk: &'a dyn Disk,
    pub number: u32,
    pub pace: Pace<'a>,
    file: Option<Box<dyn DiskFile>>,
    written: u64,
    /// What follows that.
    buffer: Vec<u8>,
}

/// Keeps the last file open.
pub(crate) struct DataReader<'a> {
    disk: &'a dyn Disk,
    open: Option<OpenFile>,
    bytes: Vec<u8>,
}

struct OpenFile {
    number: u32,
    size: u64,
    file: Box<dyn DiskFile>,
}

impl<'a> DataWriter<'a> {
    pub fn new(disk: &'a dyn Disk, number: u32, pace: Pace<'a>) -> DataWriter<'a> {
        DataWriter { disk, number, pace, file: None, written: 0, buffer: Vec::new() }
    }

    pub fn append(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<Extent> {
        if self.written == 0 && self.buffer.is_empty() {
            self.buffer = FileKind::Data.header(Header { number: self.number, ..Header::default() });
        }
        let start = self.buffer.len();
        encode(&mut self.buffer);
        let (bytes, offset) = (&self.buffer[start..], self.written + start as u64);
        let extent = Extent { file: self.number, offset, len: bytes.len() as u64, checksum: crc32c::crc32c(bytes) };
        self.write(self.buffer.len() - self.buffer.len() % FLUSH_EVERY)?;
        self.pace.breathe().map(|()| extent)
    }

    /// Makes the file and its name durable.
    pub fn finish(mut self) -> Result<()> {
        self.write(self.buffer.len())?;
        let Some(_) = self.file else { return Ok(()) };
        self.disk.sync_folder().map_err(failed("flush", &FileKind::Data.name(self.number)))
    }

    /// Writes and flushes the first `len` bytes of the buffer.
    fn write(&mut self, len: usize) -> Result<()> {
        for piece in self.buffer[..len].chunks(FLUSH_EVERY) {
            let name = FileKind::Data.name(self.number);
            let file = match &self.file {
                Some(file) => file,
                None => self.file.insert(self.disk.create(&name).map_err(failed("create", &name))?),
            };
            file.write_at(self.written, piece).map_err(failed("write", &name))?;
            file.sync().map_err(failed("flush", &name))?;
            self.written += piece.len() as u64;
            self.pace.breathe()?;
        }
        self.buffer.drain(..len);
        Ok(())
    }
}

impl DataReader<'_> {
    pub fn new(disk: &dyn Disk) -> DataReader<'_> {
        DataReader { disk, open: None, bytes: Vec::new() }
    }

    /// Checks an extent and decodes it. Damage is XX001, with the file and the place.
    pub fn read<T>(&mut self, extent: &Extent, decode: impl FnOnce(&mut &[u8]) -> Result<T>) -> Result<T> {
        let name = FileKind::Data.name(extent.file);
        let damage = |reason: &str| damaged(&name, format_args!("at byte {}, {reason}", extent.offset));
        let open = OpenFile::get(&mut self.open, self.disk, extent.file)?;
        if open.size < extent.offset.saturating_add(extent.len) {
            return Err(cut_short(&name, open.size));
        }
        self.bytes.resize(extent.len as usize, 0);
        open.file.read_at(extent.offset, &mut self.bytes).map_err(failed("read", &name))?;
        if crc32c::crc32c(&self.bytes) != extent.checksum {
            return Err(damage("a checksum is wrong"));
        }
        decode(&mut &self.bytes[..]).map_err(|error| damage(&error.message))
    }

    pub fn size(&mut self, file: u32) -> Result<u64> {
        Ok(OpenFile::get(&mut self.open, self.disk, file)?.size)
    }
}

impl OpenFile {
    fn get<'a>(last: &'a mut Option<OpenFile>, disk: &dyn Disk, number: u32) -> Result<&'a OpenFile> {
        if let Some(open) = last.take().filter(|open| open.number == number) {
            return Ok(last.insert(open));
        }
        let name = FileKind::Data.name(number);
        let file = disk.open(&name).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => damaged(&name, "it is missing"),
            _ => failed("open", &name)(cause),
        })?;
        let size = file.size().map_err(failed("read", &name))?;
        let header = &mut [0; HEADER_BYTES][..HEADER_BYTES.min(size as usize)];
        file.read_at(0, header).map_err(failed("read", &name))?;
        FileKind::Data.check_header(number, header)?;
        Ok(last.insert(OpenFile { number, size, file }))
    }
}
