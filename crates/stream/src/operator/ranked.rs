//! `LIMIT` and `OFFSET`, and the first rows of each partition, as for `DISTINCT ON`.
//!
//! A partition's rows lie in order in four **tiers**: those that are skipped, those that count, the ties of the last of
//! these, and the rest. A row that comes or goes makes others cross from one tier to the next, so a change takes
//! logarithmic time whatever the limit. Where no row ever goes, the rest can never come back, and is not kept.

use std::collections::BTreeMap;

use weir_plan::{Column, ColumnSet, Expr, Plan, SortKey};
use weir_types::{Error, Reservation, Result, Value, error};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Inputs, Node, Run, Sweeper, firm_floors, ordering, refusal};
use crate::rows::{Bag, Order, RowMap, Sorted, TREE_BYTES, Weight, sum};
use crate::stored::{Reader, Writer};

const SKIPPED: usize = 0;
const COUNTED: usize = 1;
const TIED: usize = 2;
const REST: usize = 3;

/// Which rows of each partition show.
#[derive(Clone, Copy)]
pub struct Cut {
    pub offset: Weight,
    pub limit: Weight,
    pub has_ties: bool,
}

struct Ranked {
    input: Box<dyn Operator>,
    partition: Vec<usize>,
    /// The keys of the order first.
    slots: Vec<usize>,
    order: Order,
    cut: Cut,
    keeps_rest: bool,
    partitions: RowMap<Tiers>,
    sweeper: Sweeper,
}

#[derive(Default)]
struct Tiers {
    rows: [BTreeMap<Sorted, Weight>; 4],
    counts: [Weight; 4],
    /// What this step has changed in the rows that show. `None` until it has touched the partition.
    changes: Option<Bag>,
}

/// `tying` are the keys of `WITH TIES`.
pub fn limit(
    compiler: &mut Compiler,
    input: &Plan,
    [limit, offset]: [Option<&Expr>; 2],
    tying: Option<&[Column]>,
    needed: ColumnSet,
) -> Result<Node> {
    let (mut order, has_ties) = (ordering(input), tying.is_some());
    order.retain(|key| tying.is_none_or(|tying| tying.contains(&key.column)));
    let count = |expr: Option<&Expr>| match expr.map(Expr::as_constant) {
        Some(None) => Err(refusal("a LIMIT or OFFSET that is not a constant")),
        constant => Ok(constant.flatten().and_then(Value::as_int)),
    };
    match (count(limit)?.unwrap_or(Weight::MAX), count(offset)?.unwrap_or(0)) {
        (_, ..0) => Err(error!(INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE, "OFFSET must not be negative")),
        (..0, _) => Err(error!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative")),
        (Weight::MAX, 0) => compiler.plan(input, needed),
        (limit, offset) => ranked(compiler, input, &[], &order, Cut { offset, limit, has_ties }, needed),
    }
}

pub fn ranked(
    compiler: &mut Compiler,
    input: &Plan,
    partition: &[Column],
    order: &[SortKey],
    cut: Cut,
    mut needed: ColumnSet,
) -> Result<Node> {
    needed.extend(partition.iter().chain(order.iter().map(|key| &key.column)).map(|column| column.id));
    let Node { operator: input, flow, columns, floors, .. } = compiler.plan(input, needed)?;
    let floors = firm_floors(&floors, partition.iter().map(|key| key.id));
    let sweeper = Sweeper::new(compiler, partition.iter().map(|key| key.id), &floors)?;
    let partition = compiler.partition(partition);
    let (slots, order) = compiler.keep_sorted(order, &columns);
    compiler
        .lay_out("cut", &[cut.offset, cut.limit, cut.has_ties.into(), flow.retracts.into()].map(|it| it.to_string()));
    let ranked = Ranked {
        input,
        partition,
        slots,
        order,
        cut,
        keeps_rest: flow.retracts,
        partitions: RowMap::default(),
        sweeper,
    };
    Ok(Node { columns, floors, ..Node::new(ranked, Flow { retracts: true, ..flow }) })
}

impl Operator for Ranked {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut touched, mut gone, mut key) = (Vec::new(), Vec::new(), Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            run.load(&self.partition, &mut key);
            let place = self.partitions.place(&key, &mut run.memory, Tiers::default)?;
            let (_, tiers) = self.partitions.entry(place);
            let is_final = !self.keeps_rest && tiers.counts[COUNTED] == self.cut.limit;
            let edge = tiers.rows[COUNTED].last_key_value().filter(|_| is_final);
            if edge.is_some_and(|(edge, _)| edge.precedes(self.slots.iter().map(|slot| &run.slots[*slot]))) {
                return Ok(());
            }
            if tiers.changes.is_none() {
                tiers.changes = Some(Bag::default());
                touched.push(place);
            }
            tiers.add(
                Sorted::of(self.slots.iter().map(|slot| &run.slots[*slot]), &self.order),
                weight,
                &mut run.memory,
            )?;
            tiers.balance(self.cut, run)?;
            while let Some((row, weight)) = tiers.last(REST).filter(|_| !self.keeps_rest) {
                tiers.adjust(REST, row, -weight, &mut run.memory)?;
            }
            Ok(())
        })?;
        for place in touched {
            let (_, tiers) = self.partitions.entry(place);
            gone.extend((tiers.counts == [0; 4]).then_some(place));
            let mut changes = tiers.changes.take().unwrap_or_default().into_rows(&mut run.memory);
            changes.sort_by_key(|(_, weight)| *weight > 0);
            run.change += 1;
            for (row, weight) in changes {
                run.tick()?;
                run.store(&self.slots, &row);
                emit(run, weight)?;
            }
        }
        self.sweeper.sweep(&mut self.partitions, gone, run, &mut |_, tiers, run| {
            for rows in std::mem::take(&mut tiers.rows).iter().filter(|rows| !rows.is_empty()) {
                run.memory.shrink(TREE_BYTES + rows.keys().map(Sorted::bytes::<Weight>).sum::<usize>());
            }
            Ok(())
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.partitions.len());
        for (key, tiers) in self.partitions.entries() {
            out.row(key);
            for rows in &tiers.rows {
                out.count(rows.len());
                rows.iter().for_each(|(it, weight)| out.weighted(&it.row, *weight));
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let place = self.partitions.place(&input.row()?, memory, Tiers::default)?;
            for tier in SKIPPED..=REST {
                for _ in 0..input.count()? {
                    let (row, weight) = (Sorted::new(&input.row()?, &self.order), input.weight()?);
                    self.partitions.entry(place).1.adjust(tier, row, weight, memory)?;
                }
            }
        }
        Ok(())
    }
}

impl Tiers {
    fn add(&mut self, row: Sorted, mut weight: Weight, memory: &mut Reservation) -> Result<()> {
        if weight > 0 {
            let fits = |tier: &usize| self.rows[*tier].last_key_value().is_some_and(|(last, _)| *last > row);
            return self.adjust((SKIPPED..REST).find(fits).unwrap_or(REST), row, weight, memory);
        }
        for tier in (SKIPPED..=REST).rev() {
            let Some(going) = self.rows[tier].get(&row).map(|held| weight.max(-held)).filter(|it| *it < 0) else {
                continue;
            };
            self.adjust(tier, row.clone(), going, memory)?;
            weight -= going;
        }
        if weight == 0 { Ok(()) } else { Err(Error::internal("a row left that never came")) }
    }

    fn balance(&mut self, cut: Cut, run: &mut Run) -> Result<()> {
        for (tier, room) in [(SKIPPED, cut.offset), (COUNTED, cut.limit)] {
            while self.counts[tier] > room
                && let Some((row, weight)) = self.last(tier)
            {
                self.shift(row, weight.min(self.counts[tier] - room), [tier, tier + 1], run)?;
            }
            while self.counts[tier] < room
                && let Some((from, (row, weight))) = (tier + 1..=REST).find_map(|from| Some((from, self.first(from)?)))
            {
                self.shift(row, weight.min(room - self.counts[tier]), [from, tier], run)?;
            }
        }
        let edge = cut.has_ties.then(|| self.last(COUNTED)).flatten();
        let is_tie = |row: &Sorted| edge.as_ref().is_some_and(|(edge, _)| edge.is_peer(row));
        while let Some((row, weight)) = self.last(TIED).filter(|(row, _)| !is_tie(row)) {
            self.shift(row, weight, [TIED, REST], run)?;
        }
        while let Some((row, weight)) = edge.as_ref().and_then(|_| self.first(REST)).filter(|(row, _)| is_tie(row)) {
            self.shift(row, weight, [REST, TIED], run)?;
        }
        Ok(())
    }

    fn first(&self, tier: usize) -> Option<(Sorted, Weight)> {
        self.rows[tier].first_key_value().map(|(row, weight)| (row.clone(), *weight))
    }

    fn last(&self, tier: usize) -> Option<(Sorted, Weight)> {
        self.rows[tier].last_key_value().map(|(row, weight)| (row.clone(), *weight))
    }

    fn shift(&mut self, row: Sorted, weight: Weight, [from, to]: [usize; 2], run: &mut Run) -> Result<()> {
        run.tick()?;
        self.adjust(from, row.clone(), -weight, &mut run.memory)?;
        self.adjust(to, row, weight, &mut run.memory)
    }

    fn adjust(&mut self, tier: usize, row: Sorted, weight: Weight, memory: &mut Reservation) -> Result<()> {
        if let Some(changes) = self.changes.as_mut().filter(|_| tier == COUNTED || tier == TIED) {
            changes.add_shared(&row.row, weight, memory)?;
        }
        let (before, rows) = (self.counts[tier], &mut self.rows[tier]);
        self.counts[tier] = sum(before, weight)?;
        let bytes = row.bytes::<Weight>() + if before == 0 || self.counts[tier] == 0 { TREE_BYTES } else { 0 };
        match rows.get_mut(&row) {
            None => {
                memory.grow(bytes)?;
                rows.insert(row, weight);
            }
            Some(held) if *held != -weight => *held += weight,
            Some(_) => {
                rows.remove(&row);
                memory.shrink(bytes);
            }
        }
        if rows.is_empty() {
            *rows = BTreeMap::new();
        }
        Ok(())
    }
}
