//! The table and key locks that one transaction holds, in the order that it took them.

use std::sync::Arc;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{Lock, LockMode, Waits};
use crate::TableId;

/// This many are searched one by one, which spares most transactions a hash table.
const UNINDEXED: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Table(TableId),
    Key(u64),
}

#[derive(Default)]
pub(super) struct Held {
    list: SmallVec<[(Target, LockMode, Arc<Lock>); 6]>,
    /// Those that come after the first [`UNINDEXED`].
    later: Option<HashSet<(Target, LockMode)>>,
}

impl Held {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn contains(&self, target: Target, mode: LockMode) -> bool {
        self.list.iter().take(UNINDEXED).any(|held| held.0 == target && held.1 == mode)
            || self.later.as_ref().is_some_and(|later| later.contains(&(target, mode)))
    }

    pub fn tables(&self) -> impl Iterator<Item = (TableId, LockMode)> {
        self.list
            .iter()
            .filter_map(|(target, mode, _)| if let Target::Table(id) = target { Some((*id, *mode)) } else { None })
    }

    pub fn push(&mut self, target: Target, mode: LockMode, lock: Arc<Lock>) {
        if self.list.len() >= UNINDEXED {
            self.later.get_or_insert_default().insert((target, mode));
        }
        self.list.push((target, mode, lock));
    }

    /// Frees all but the first `kept`.
    pub fn release_from(&mut self, kept: usize, me: u64, waits: &Waits) {
        for (target, mode, lock) in self.list.drain(kept..) {
            lock.release(me, mode);
            drop(lock);
            if let Some(later) = &mut self.later {
                later.remove(&(target, mode));
            }
            if let Target::Key(key) = target {
                waits.forget_key(key);
            }
        }
    }
}
