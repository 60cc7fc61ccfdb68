//! Tables, streams, indexes, transactions, the log and checkpoints. This crate knows no SQL and has no async code.
//!
//! A [`Store`] holds tables. A [`Transaction`] locks them, takes a [`Snapshot`] for each statement, and writes. Each
//! commit gets the next [`Position`] in one order, which the log makes durable and each [`Follower`] replays.
//!
//! | module | job |
//! |---|---|
//! | `rows` | groups of slots, each an immutable base under a delta of row versions, and their merge |
//! | `table`, `index` | the handles through which rows are read |
//! | `timeline`, `transaction` | positions and snapshots; locks, writes, DDL and the commit |
//! | `serializable` | what a transaction has read, tested at its commit against what others have written |
//! | `watermark`, `standing` | how far a stream has got in event time, now and in each snapshot; which rows are late |
//! | `tick` | the passing of time, as commits |
//! | `sequence` | counters that log a ceiling ahead |
//! | `feed` | the commits as live views see them, and the rows of those views |
//! | `capture` | streams that get the changes of a table or a live view |
//! | `consumer` | reading a stream's batches by position, and holding its rows back |
//! | `disk`, `format`, `log`, `checkpoint`, `recovery` | files; see `docs/storage-format.md` |
//! | `store`, `maintenance`, `pace` | opening and closing; background merges, retention and checkpoints |
//!
//! Where two latches are held at once, they are taken in this order: a table's upkeep, an index, the list of groups,
//! a group, the timeline. The commit lock comes before all of those but upkeep, and before the log, the map of
//! tables and a feed.

mod capture;
mod checkpoint;
mod consumer;
mod disk;
mod feed;
mod format;
mod ids;
mod index;
mod log;
mod maintenance;
mod pace;
mod recovery;
mod rows;
mod sequence;
mod serializable;
mod standing;
mod store;
mod table;
mod tick;
mod timeline;
mod transaction;
mod watermark;

pub use capture::{DIFF_COLUMN, OP_COLUMN};
pub use consumer::{Batches, Bell, Consumer};
pub use feed::{Change, Changes, Follower, Progress, Step, Stopper, Taken, ViewNeeds};
pub use ids::{GROUP_ROWS, IndexId, Position, RowId, TableId};
pub use index::{
    Duplicate, Exclusion, IndexDefinition, IndexKey, IndexScan, Inverter, KeyFunction, KeyOrder, KeyRange, KeyStyle,
    Matches, Ranking, Searcher, WriteError,
};
pub use rows::{Bounds, Part, Projection, Record, Row, RowLock, Scan, Slice, Source, group_bytes};
pub use sequence::{SequenceId, SequenceState, SequenceSteps, Sequences};
pub use serializable::Filter;
pub use standing::Standing;
pub use store::{FailureHandler, Options, Store, Totals};
pub use table::{
    ColumnStatistics, Edition, HIDDEN_COLUMNS, InPlace, Moment, Statistics, Table, TableDefinition, TableKind,
};
pub use timeline::Snapshot;
pub use transaction::{
    Access, FEWEST_LOADED, Isolation, Loadable, LockMode, Locked, Savepoint, StandIn, Suspect, Suspended, Transaction,
    Wait, Waiting, WritesTold,
};
pub use watermark::{EventTime, Marks, Turn};
pub use weir_disk::{Disk, DiskFile, Folder};
pub use weir_postings::{KeySet, Keys, Query, Term};
