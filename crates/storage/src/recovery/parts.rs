//! The parts of the transactions whose commit has not come yet, and may never.
//!
//! Only their places are kept. A commit reads its parts again, a few at a time, so the memory that this takes does not
//! grow with the size of a record.

use hashbrown::HashMap;
use weir_types::{Result, error};

use crate::Disk;
use crate::format::frame::{Address, Frame};
use crate::format::redo::PartHeader;
use crate::log::Rereader;

#[derive(Default)]
pub(super) struct OpenParts(HashMap<u64, Record>);

/// One transaction's parts, without what it has rolled back.
#[derive(Default)]
pub(super) struct Record(Vec<Part>);

struct Part {
    at: Address,
    frame_bytes: usize,
    header: PartHeader,
    /// The offset in the record at which it stops counting.
    end: u64,
}

impl OpenParts {
    pub fn add(&mut self, at: Address, frame: &Frame<'_>) -> Result<()> {
        let mut bytes = frame.payload;
        let header = PartHeader::get(&mut bytes)?;
        let record = self.0.entry(frame.subject).or_default();
        record.truncate(header.offset);
        record.0.push(Part {
            at,
            frame_bytes: frame.size(),
            end: header.offset.saturating_add(bytes.len() as u64),
            header,
        });
        Ok(())
    }

    pub fn take(&mut self, transaction: u64) -> Record {
        self.0.remove(&transaction).unwrap_or_default()
    }
}

impl Record {
    /// Gives `apply` the first `len` bytes of the record, in stretches of whole operations.
    pub fn read(mut self, disk: &dyn Disk, len: u64, mut apply: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.truncate(len);
        let reached = self.0.iter().try_fold(0, |end, part| (part.header.offset == end).then_some(part.end));
        if reached != Some(len) {
            return Err(error!(DATA_CORRUPTED, "a commit comes without all of its parts"));
        }
        let (mut log, mut stretch) = (Rereader::new(disk), Vec::new());
        for parts in self.0.chunk_by(|_, next| !next.header.starts_operation) {
            stretch.clear();
            for part in parts {
                let mut bytes = log.frame(part.at, part.frame_bytes)?.payload;
                PartHeader::get(&mut bytes)?;
                stretch.extend_from_slice(&bytes[..bytes.len().min((part.end - part.header.offset) as usize)]);
            }
            apply(&stretch)?;
        }
        Ok(())
    }

    fn truncate(&mut self, len: u64) {
        while self.0.pop_if(|part| part.header.offset >= len).is_some() {}
        if let Some(last) = self.0.last_mut() {
            last.end = last.end.min(len);
        }
    }
}
