//! What a monitoring select waits on: the rows of one relation that are new to one statement of one connection.
//!
//! A watch stands at a position, up to which it has considered every row. A run goes in rounds, each over the rows of
//! the commits after that position. The watch moves on when a round turns out to give nothing, or when a run has sent
//! its last row. A run that fails part way leaves it where it was, so no row is missed, and none is delivered by two
//! runs that succeed.
//!
//! A [`Subscription`] reads the same kind of buffer, a portion at a time.

mod buffer;
mod contents;
mod subscription;
mod tap;

use std::sync::Arc;
use std::time::Duration;

use weir_plan::Table;
use weir_storage::{Position, Row, TableId};
use weir_types::{Error, Interrupt, Result, error};

use self::buffer::{Found, Loss};
pub use self::subscription::{RowChange, Start, Subscription};
pub(crate) use self::tap::Taps;
use self::tap::{Interest, Reader};

/// How long commits gather after a round that gave nothing, and in a tap that nobody waits for. Under load that spares
/// the writers a wake-up, and the watch a run of its plan, for each commit.
const NAP: Duration = Duration::from_millis(4);

pub struct Watch {
    taps: Arc<Taps>,
    relation: TableId,
    name: String,
    /// `None` once the watch has lost its place.
    reader: Option<Reader>,
    /// Whether the relation as it stood has been considered.
    has_begun: bool,
    /// How far the round at hand reaches.
    round: Option<Position>,
}

/// What one round considers.
pub struct Events {
    /// The round's snapshot must be at or after this.
    pub position: Position,
    /// Each row as a commit inserted or updated it, in commit order. `None` for the relation as it stands.
    pub rows: Option<Vec<Row>>,
}

impl Watch {
    pub(crate) fn new(taps: &Arc<Taps>, table: &Table) -> Result<Watch> {
        if table.kind == weir_plan::TableKind::System {
            return Err(Error::unsupported("a monitoring select on a system view"));
        }
        let (relation, name) = (TableId(table.id.0), table.name.clone());
        let reader = Some(taps.reader(relation, Interest::NewRows)?);
        Ok(Watch { taps: taps.clone(), relation, name, reader, has_begun: false, round: None })
    }

    /// Starts a run. If the last one did not succeed, its last round comes again.
    pub fn begin_run(&mut self) {
        self.round = None;
    }

    /// Starts a round, which says that the one before gave nothing. Waits until there are new durable rows.
    pub fn next(&mut self, interrupt: &Interrupt) -> Result<Events> {
        let is_first_round = self.round.is_none();
        if self.has_begun && !is_first_round {
            interrupt.sleep(Some(NAP))?;
        }
        self.succeed();
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => self.reader.insert(self.taps.reader(self.relation, Interest::NewRows)?),
        };
        if !self.has_begun {
            return Ok(Events { position: reader.catch_up(), rows: None });
        }
        // A run considers all that was acknowledged before it began, however far the tap trails.
        if is_first_round {
            reader.wait_for(self.taps.store.durable().min(self.taps.store.committed()), interrupt)?;
        }
        let loss = loop {
            interrupt.check()?;
            let (found, is_in_error) = reader.look();
            // The tap may trail a commit that has ended the error, so the view itself has the last word.
            if is_in_error {
                self.taps.check_readable(self.relation, interrupt)?;
            }
            match found {
                Found::Rows(position, rows) => {
                    self.round = Some(position);
                    return Ok(Events { position, rows: Some(rows) });
                }
                Found::Nothing => reader.sleep(interrupt, None)?,
                Found::Lost(Loss::Overrun) => break self.overrun(),
                Found::Lost(Loss::Ended(error)) => break error,
            }
        };
        (self.reader, self.has_begun) = (None, false);
        Err(loss)
    }

    /// Tells the position of the round's snapshot, which is how far a round over the relation as it stands reaches.
    pub fn reads_at(&mut self, snapshot: Position) {
        if !self.has_begun {
            self.round = Some(snapshot);
        }
    }

    /// The run has sent its last row.
    pub fn succeed(&mut self) {
        if let Some((position, reader)) = self.round.take().zip(self.reader.as_mut()) {
            reader.move_to(position);
            self.has_begun = true;
        }
    }

    fn overrun(&self) -> Error {
        error!(PROGRAM_LIMIT_EXCEEDED, "the monitoring select has fallen too far behind \"{}\"", self.name)
            .with_detail("More rows came since its last run than the server keeps for it.")
            .with_hint("Run it again: it starts over, with the relation as it stands.")
    }
}
