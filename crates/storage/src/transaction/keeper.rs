//! Tables whose writes are not logged, because their one writer can make them again from a logged input.
//!
//! Checkpoints hold a **kept** table as they do any other, so a restart finds it as the last one left it. No logged
//! operation may name its rows, which would not be there to replay it on. So only its keeper writes it, and whoever
//! ends the keeping locks the table and writes a checkpoint first.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use parking_lot::Mutex;
use weir_types::{Error, Result, error};

use super::Transaction;
use crate::Table;

/// A table's side.
#[derive(Default)]
pub(crate) struct Keeping {
    /// 0 for none.
    keeper: AtomicU32,
    refusal: Mutex<Option<Error>>,
}

/// A transaction's side.
#[derive(Clone, Copy, Default)]
pub(super) struct Keeper {
    id: u32,
    is_confined: bool,
}

impl Table {
    /// Names the keeper, and the error that other writers get. The caller's lock keeps them out meanwhile.
    pub fn set_keeper(&self, keeper: Option<(u32, Error)>) {
        let ((id, refusal), mut held) = (keeper.unzip(), self.keeping().refusal.lock());
        // Under that lock, so whoever finds no refusal will log its writes.
        self.keeping().keeper.store(id.unwrap_or(0), SeqCst);
        *held = refusal;
    }

    #[inline]
    pub(crate) fn logs_writes(&self) -> bool {
        self.definition().logged && self.keeping().keeper.load(SeqCst) == 0
    }
}

impl Transaction {
    /// Lets it write the tables of this keeper. While it `is_confined`, it may write no others.
    pub fn act_as_keeper(&mut self, id: u32, is_confined: bool) {
        self.keeper = Keeper { id, is_confined };
    }

    #[inline]
    pub(super) fn check_keeper(&self, table: &Table) -> Result<()> {
        match table.keeping().keeper.load(SeqCst) {
            keeper if keeper == self.keeper.id => Ok(()),
            _ if self.keeper.is_confined => {
                Err(error!(INSUFFICIENT_PRIVILEGE, "a dataflow with weak recovery writes only the tables that it owns"))
            }
            _ => table.keeping().refusal.lock().clone().map_or(Ok(()), Err),
        }
    }
}
