//! Turning the log's frames into commits, each published as a live one is.

use std::sync::atomic::Ordering::SeqCst;

use weir_types::Result;

use super::apply;
use super::parts::OpenParts;
use crate::format::frame::{Address, Frame, Kind};
use crate::format::redo::CommitHeader;
use crate::rows::Urgency;
use crate::store::{Changeset, Shared};
use crate::{Disk, Position, maintenance};

/// Rows are far larger as versions than in the log, so they are merged after each stretch of this many bytes.
const MERGE_EVERY: u64 = 4 << 20;

pub(super) struct Replay<'a> {
    shared: &'a Shared,
    disk: &'a dyn Disk,
    parts: OpenParts,
    bytes: u64,
    merged_at: u64,
}

impl<'a> Replay<'a> {
    pub fn new(shared: &'a Shared, disk: &'a dyn Disk) -> Replay<'a> {
        Replay { shared, disk, parts: OpenParts::default(), bytes: 0, merged_at: 0 }
    }

    /// Of all frames so far.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn frame(&mut self, at: Address, frame: &Frame<'_>) -> Result<()> {
        self.bytes += frame.size() as u64;
        match frame.kind {
            Kind::Part => {
                // A later transaction of the same number would take over these parts.
                self.shared.next_transaction.fetch_max(frame.subject.saturating_add(1), SeqCst);
                self.parts.add(at, frame)
            }
            Kind::Commit => self.commit(Position(frame.subject), frame.payload),
            Kind::Mark | Kind::End => Ok(()),
        }
    }

    fn commit(&mut self, position: Position, mut rest: &[u8]) -> Result<()> {
        let (shared, header) = (self.shared, CommitHeader::get(&mut rest)?);
        let parts = self.parts.take(header.parts_of);
        if position <= shared.timeline.committed() {
            // The checkpoint has it. It was read only because an open transaction's parts lie before it.
            return Ok(());
        }
        let mut changes = Changeset::new(0);
        let mut apply = |mut operations: &[u8]| {
            while !operations.is_empty() {
                apply::operation(shared, &mut changes, &mut operations)?;
            }
            Ok(())
        };
        parts.read(self.disk, header.parts_len, &mut apply)?;
        apply(rest)?;
        shared.next_id.fetch_max(header.next_id, SeqCst);
        shared.publish(&mut shared.ledger.lock(), &changes, position, header.time);
        changes.writer.end();
        if self.bytes - self.merged_at >= MERGE_EVERY {
            self.merged_at = self.bytes;
            maintenance::merge_due(shared, |urgency| urgency == Urgency::Full)?;
        }
        Ok(())
    }
}
