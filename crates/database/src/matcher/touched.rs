//! The rows whose clusters a change can alter, and the pairs among them.
//!
//! They are the old clusters of the changed rows, and the clusters of whatever any row of those is like. A decision
//! brings in the cluster of its other row, and so on, so that none ever leads out of the set.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use weir_matching::{Decision as Tie, Pair, Row};
use weir_plan::Matcher;
use weir_storage::Snapshot;
use weir_types::{Interrupt, Result, Value};

use super::clusters::Standing;
use super::decisions::Decision;
use super::roster::Rows;
use super::subject::Clusters;

pub struct Touched<'a> {
    roster: &'a Rows,
    stored: &'a Clusters,
    snapshot: &'a Snapshot,
    threshold: f64,
    interrupt: &'a Interrupt,
    /// In the order in which they were met.
    rows: Vec<Row>,
    seen: HashSet<Row>,
    names: HashSet<Value>,
    standing: Standing,
    pairs: Vec<Pair>,
    /// By digest, the first pair of the first row that had it.
    firsts: HashMap<u64, Option<Pair>>,
}

pub struct Region {
    pub rows: Vec<Row>,
    pub pairs: Vec<Pair>,
    pub ties: Vec<Tie>,
    /// What is stored of those rows, and of the keys that have gone.
    pub standing: Standing,
}

impl<'a> Touched<'a> {
    pub fn new(
        roster: &'a Rows,
        (stored, snapshot): (&'a Clusters, &'a Snapshot),
        threshold: f64,
        interrupt: &'a Interrupt,
    ) -> Touched<'a> {
        let (rows, seen, names, standing, pairs, firsts) = Default::default();
        Touched { roster, stored, snapshot, threshold, interrupt, rows, seen, names, standing, pairs, firsts }
    }

    pub fn around(mut self, moved: &[Value], decisions: &[Decision], mut ties: Vec<Tie>) -> Result<Region> {
        let (keys, mut partners) = (&self.roster.keys, HashMap::<&Value, Vec<&Value>>::new());
        for Decision { keys: [left, right], .. } in decisions {
            partners.entry(left).or_default().push(right);
            partners.entry(right).or_default().push(left);
        }
        for key in moved {
            self.add(key)?;
            // A row that has gone no longer keeps its partner from anything.
            partners.get(key).into_iter().flatten().try_for_each(|partner| self.add(partner))?;
        }
        let (near, mut next) = (self.rows.len(), 0);
        while let Some(&row) = self.rows.get(next) {
            self.interrupt.check()?;
            let (own, known) = (partners.get(keys.key(row)), self.pairs.len());
            self.pair(row);
            own.into_iter().flatten().try_for_each(|partner| self.add(partner))?;
            for at in (known..self.pairs.len()).filter(|_| next < near) {
                let Pair { left, right, .. } = self.pairs[at];
                self.add(keys.key(if left == row { right } else { left }))?;
            }
            next += 1;
        }
        self.rows.sort_unstable();
        self.pairs.sort_unstable_by_key(|pair| (pair.left, pair.right));
        self.pairs.dedup_by_key(|pair| (pair.left, pair.right));
        ties.retain(|tie| self.seen.contains(&tie.left));
        Ok(Region { rows: self.rows, pairs: self.pairs, ties, standing: self.standing })
    }

    /// Adds a key's row if it has one, and its cluster if it has one.
    fn add(&mut self, key: &Value) -> Result<()> {
        let keys = &self.roster.keys;
        match keys.row(key) {
            Some(row) if !self.seen.insert(row) => return Ok(()),
            row => self.rows.extend(row),
        }
        let name = self.stored.find(self.snapshot, key)?.map(|record| record.get(Matcher::CLUSTER));
        let Some(name) = name.filter(|name| self.names.insert(name.clone())) else { return Ok(()) };
        let mut members = self.stored.members(self.snapshot, &name)?;
        while let Some(record) = members.advance()? {
            self.rows.extend(self.standing.add(record, keys).filter(|row| self.seen.insert(*row)));
        }
        Ok(())
    }

    /// Of equal rows only one is searched for. The others get its first pair, which is with a copy if copies match.
    fn pair(&mut self, row: Row) {
        let Rows { index, keys, .. } = self.roster;
        let found = match self.firsts.entry(keys.digest(row)) {
            Entry::Occupied(first) => Vec::from_iter(first.get().filter(|pair| pair.right != row)),
            Entry::Vacant(first) => {
                let found = index.neighbours(row, self.threshold);
                first.insert(found.first().copied());
                found
            }
        };
        let ordered = |pair: Pair| Pair { left: row.min(pair.right), right: row.max(pair.right), ..pair };
        self.pairs.extend(found.into_iter().map(ordered));
    }
}
