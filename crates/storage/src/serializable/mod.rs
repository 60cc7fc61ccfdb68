//! `SERIALIZABLE`, by precision locking (Neumann, Mühlbauer and Kemper, SIGMOD 2015).
//!
//! A transaction reads one snapshot, and records each read as a question: a range of an index, a filter, or a whole
//! table. At its commit it takes every row that others have changed since the snapshot, as the row was then and as it
//! is now, and asks each question of both. If neither is an answer to any, then all its reads would come out the same
//! now, so it might as well have run in this instant. Writers are thus serial in the order of their commits, and a
//! transaction that only reads stands at its snapshot and never fails.
//!
//! ```text
//! A reads  WHERE on_call          B reads  WHERE on_call
//! A writes ann: on_call = false   B writes bob: on_call = false
//! A commits: nothing has changed
//!                                 B commits: ann, as she was, passes B's filter: 40001
//! ```
//!
//! Readers block nobody and mark nothing that is shared. Writers pay only while a serializable transaction is open, by
//! leaving the list of their writes in the [`History`]. Most of the testing is done before the commit lock is taken.

mod history;
mod reads;

use std::sync::Arc;

use weir_types::{Error, Interrupt, Result, error};

pub(crate) use self::history::History;
use self::history::Written;
pub use self::reads::Filter;
pub(crate) use self::reads::Reads;
use self::reads::TableReads;
use crate::rows::Write;
use crate::store::Shared;
use crate::timeline::Sight;
use crate::{Position, Snapshot};

/// Catching up stops once a round has had no more rows than this to test, or after this many rounds.
const FEW_ROWS: usize = 64;
const MOST_ROUNDS: usize = 8;
const ROWS_BETWEEN_CHECKS: usize = 1024;

/// One serializable transaction's reads, and the position that they were made at.
pub(crate) struct Validator {
    pub reads: Arc<Reads>,
    /// Its transaction keeps this registered.
    start: Position,
}

impl Validator {
    /// Takes the transaction's snapshot, and has every later commit remembered until [`Validator::end`].
    pub fn begin(shared: &Shared) -> (Validator, Snapshot) {
        let _no_commit = shared.ledger.lock();
        let snapshot = shared.timeline.latest();
        shared.history.enter(snapshot.position());
        (Validator { reads: Arc::new(Reads::new(&shared.options.budget)), start: snapshot.position() }, snapshot)
    }

    pub fn end(&self, shared: &Shared) {
        shared.history.leave(self.start);
    }

    /// Tests the reads against the commits so far, with no lock held. Gives the last of those commits.
    pub fn catch_up(&self, shared: &Shared, interrupt: &Interrupt) -> Result<Position> {
        let mut tested = self.start;
        for _ in 0..MOST_ROUNDS {
            if shared.timeline.committed() == tested {
                break;
            }
            let now = shared.timeline.latest();
            let rows = self.test(shared, tested, now.position(), interrupt)?;
            tested = now.position();
            if rows <= FEW_ROWS {
                break;
            }
        }
        Ok(tested)
    }

    /// Tests the commits after `tested`. The caller holds the commit lock.
    pub fn finish(&self, shared: &Shared, tested: Position, interrupt: &Interrupt) -> Result<()> {
        let now = shared.timeline.committed();
        if now == tested { Ok(()) } else { self.test(shared, tested, now, interrupt).map(drop) }
    }

    /// Gives the number of rows that it has looked at.
    fn test(&self, shared: &Shared, after: Position, now: Position, interrupt: &Interrupt) -> Result<usize> {
        let (mut tables, mut count) = (self.reads.tables(), 0);
        let commits = shared.history.between(after, now, |id| tables.contains_key(&id)).ok_or_else(conflict)?;
        for written in &commits {
            if let Some(reads) = tables.get_mut(&written.table.id()) {
                self.test_commit(reads, written, Sight::at(now), &mut || {
                    count += 1;
                    if count % ROWS_BETWEEN_CHECKS == 0 { interrupt.check() } else { Ok(()) }
                })?;
            }
        }
        Ok(count)
    }

    fn test_commit(
        &self,
        reads: &mut TableReads,
        written: &Written,
        now: Sight,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        if reads.covers_all_of(&written.table) {
            return Err(conflict());
        }
        let rows = written.table.stored();
        for write in written.writes.iter() {
            for id in write.rows() {
                tick()?;
                let mut versions = [Sight::at(self.start), now].into_iter().filter_map(|sight| rows.fetch(id, sight));
                if reads.has_row(id) || versions.any(|record| reads.covers(&record)) {
                    return Err(conflict());
                }
            }
            if let Write::Load(group) = write
                && let Some(mut scan) = rows.with_group(*group, |group| group.part(now).scan())
            {
                while let Some(record) = scan.advance()? {
                    tick()?;
                    if reads.covers(record) {
                        return Err(conflict());
                    }
                }
            }
        }
        Ok(())
    }
}

fn conflict() -> Error {
    error!(SERIALIZATION_FAILURE, "could not serialize access due to read/write dependencies among transactions")
        .with_detail("Another transaction has since changed what this one read.")
        .with_hint("The transaction might succeed if retried.")
}
