//! A small follower: for each key modulo 4, the sum of the values in all its inputs. A sum of 0 has no row.

use std::collections::BTreeMap;
use std::thread::{self, JoinHandle};

use weir_storage::{Follower, RowId, Step, Store, TableId};
use weir_types::{Type, error};

use crate::fixture::*;

/// A view with this sum in it raises 22012.
pub const POISON: i64 = 1_000_003;

pub struct SummingView {
    pub follower: Follower,
    inputs: Vec<TableId>,
    sums: Pairs,
    rows: BTreeMap<i64, (RowId, i64)>,
}

pub fn sums<'a>(inputs: impl IntoIterator<Item = &'a Pairs>) -> Pairs {
    let mut sums = Pairs::new();
    inputs.into_iter().flatten().for_each(|(key, value)| *sums.entry(key % 4).or_default() += value);
    sums.retain(|_, sum| *sum != 0);
    sums
}

impl SummingView {
    pub fn create(store: &Store, id: TableId, inputs: &[TableId], keeps_state: bool) -> SummingView {
        commit(store, |transaction| {
            drop(
                transaction
                    .create_view(
                        id,
                        vec![Type::Int8; 2],
                        inputs,
                        weir_storage::ViewNeeds { keeps_state, ..Default::default() },
                    )
                    .unwrap(),
            )
        });
        SummingView::follow(store, id, inputs)
    }

    pub fn follow(store: &Store, id: TableId, inputs: &[TableId]) -> SummingView {
        SummingView {
            follower: store.follow(id).unwrap(),
            inputs: inputs.to_vec(),
            sums: Pairs::new(),
            rows: BTreeMap::new(),
        }
    }

    /// Runs until the feed ends.
    pub fn spawn(mut self) -> JoinHandle<()> {
        thread::spawn(move || while self.step().is_some() {})
    }

    /// Takes one step, and gives the number of changes in it.
    pub fn step(&mut self) -> Option<usize> {
        let restored = self.follower.saved();
        let mut step = self.follower.next()?;
        let mut count = 0;
        if let Some(bytes) = restored {
            self.sums = (0..).zip(bytes.as_chunks().0.iter().map(|sum| i64::from_le_bytes(*sum))).collect();
        } else {
            for input in &self.inputs {
                let mut changes = step.changes(*input);
                while let Some(change) = changes.advance().unwrap() {
                    count += 1;
                    for ((key, value), weight) in [(change.old, -1), (change.new, 1)]
                        .into_iter()
                        .filter_map(|(row, weight)| Some((pair(row?), weight)))
                    {
                        *self.sums.entry(key % 4).or_default() += weight * value;
                    }
                }
            }
        }
        if step.must_save() {
            step.save((0..4).flat_map(|key| self.sums.get(&key).unwrap_or(&0).to_le_bytes()).collect());
        }
        self.sums.iter().for_each(|(key, sum)| write(&mut step, &mut self.rows, *key, *sum));
        let own = self.sums.values().any(|sum| *sum == POISON).then(|| error!(DIVISION_BY_ZERO, "division by zero"));
        let error = self.inputs.iter().find_map(|input| step.error(*input)).or(own);
        step.finish(error);
        Some(count)
    }
}

fn write(step: &mut Step<'_>, rows: &mut BTreeMap<i64, (RowId, i64)>, key: i64, sum: i64) {
    let id = match (rows.remove(&key), sum) {
        (None, 0) => return,
        (Some((id, _)), 0) => return step.delete(id).unwrap(),
        (None, _) => step.insert(row(key, sum)).unwrap(),
        (Some((id, old)), _) if old == sum => id,
        (Some((id, _)), _) => step.update(id, row(key, sum)).map(|()| id).unwrap(),
    };
    rows.insert(key, (id, sum));
}
