//! Zip files. The `zip` crate reads the directory. An entry is read here, since a reader has to outlive any borrow.

use std::io::{self, BufReader, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use weir_types::{Error, Result, error};
use zip::{CompressionMethod, ZipArchive};

use crate::input::Cursor;
use crate::unpack::Stream;

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    start: u64,
    len: u64,
    method: CompressionMethod,
    crc: u32,
    is_encrypted: bool,
}

/// Fails at the end if the bytes are not those that were packed.
struct Checked(CrcReader<Stream>, u32);

/// Those that are files, in their order.
pub(crate) fn entries(file: &Cursor) -> Result<Vec<Entry>> {
    let damaged = |cause| error!(BAD_COPY_FILE_FORMAT, "the zip file is damaged or cut short: {cause}");
    let (mut archive, mut entries) = (ZipArchive::new(BufReader::new(file.clone())).map_err(damaged)?, Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        entries.extend((!entry.is_dir()).then(|| Entry {
            name: String::from_utf8_lossy(entry.name_raw()).replace('\\', "/").replace('\0', ""),
            start: entry.data_start().unwrap_or_default(),
            len: entry.compressed_size(),
            method: entry.compression(),
            crc: entry.crc32(),
            is_encrypted: entry.encrypted(),
        }));
    }
    // Entries that share their bytes are how a small file comes to hold a huge amount.
    if entries.iter().map(|entry| u128::from(entry.len)).sum::<u128>() > file.len().into() {
        return Err(error!(BAD_COPY_FILE_FORMAT, "the zip file is damaged: its entries overlap"));
    }
    Ok(entries)
}

impl Entry {
    /// The caller has to set a [limit](crate::unpack::Limit).
    pub fn open(&self, file: &Cursor) -> Result<Stream> {
        let packed = file.part(self.start, self.len);
        let stream: Stream = match self.method {
            _ if self.is_encrypted => return Err(Error::unsupported("an encrypted zip file")),
            CompressionMethod::STORE => Box::new(packed),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed)),
            CompressionMethod::DEFLATE64 => Box::new(deflate64::Deflate64Decoder::new(packed)),
            method => return Err(Error::unsupported(format_args!("the zip method {method}"))),
        };
        Ok(Box::new(Checked(CrcReader::new(stream), self.crc)))
    }
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.crc().sum() != self.1 => Err(io::Error::other("a checksum is wrong")),
            count => Ok(count),
        }
    }
}
