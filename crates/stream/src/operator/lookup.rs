//! `JOIN t FOR SYSTEM_TIME AS OF PROCTIME()`. It keeps a copy of `t`, whose changes emit nothing, and no events.
//!
//! The store cuts such a view's steps so that `t` never changes after an event within one. So taking a step's changes of
//! `t` first gives each event the rows of its own commit. If an event may be taken back later, as under `KEEP`, what it
//! has found is remembered until then.

use std::collections::VecDeque;

use weir_plan::{ColumnSet, Join, JoinKind};
use weir_storage::Row;
use weir_types::{Error, Reservation, Result, Value};

use super::join::Side;
use super::{Emit, Operator};
use crate::circuit::{Compiler, Formula, Inputs, Node, Run, Sweeper, needs_state, refusal, with_columns};
use crate::rows::{Bag, RowMap, Weight, product, row_bytes};
use crate::stored::{Reader, Writer};

/// The partners that some copies of an event have found, each with its weight.
type Finding = (Vec<(Row, Weight)>, Weight);

struct Lookup {
    events: Box<dyn Operator>,
    keys: Vec<Formula>,
    table: Side,
    predicates: Vec<Formula>,
    is_outer: bool,
    rows: RowMap<Bag>,
    memo: Option<Memo>,
}

struct Memo {
    slots: Vec<usize>,
    /// For each distinct event, oldest first.
    findings: RowMap<VecDeque<Finding>, true>,
    sweeper: Sweeper,
}

pub fn lookup(compiler: &mut Compiler, join: &Join, needed: ColumnSet) -> Result<Node> {
    let (left_keys, right_keys): (Vec<_>, Vec<_>) = join.keys.iter().cloned().unzip();
    if compiler.domain().is_some() || join.predicates.iter().chain(&left_keys).chain(&right_keys).any(needs_state) {
        return Err(refusal("FOR SYSTEM_TIME in a correlated subquery, or with a subquery or now() in its condition"));
    }
    let (kept, streams) = (with_columns(needed, &join.predicates), compiler.streams);
    let right = compiler.plan(&join.right, with_columns(&join.right.output_ids() & &kept, &right_keys))?;
    if right.flow.events && !right.flow.retracts {
        return Err(refusal("FOR SYSTEM_TIME on a stream").with_hint("It looks up a table or a live view."));
    }
    let (table, streams_before) = (Side::new(compiler, right, &right_keys, &kept)?, compiler.streams.max(streams));
    // All its columns, since those that decide when an event goes must tell it from the others.
    let left = compiler.plan_open(&join.left, join.left.output_ids())?;
    if compiler.streams == streams_before {
        let hint = "It looks a table up as of each event's commit. Use ISTREAM(t) for the new rows of a table.";
        return Err(refusal("FOR SYSTEM_TIME with no stream on its left").with_hint(hint));
    }
    compiler.looks_up = true;
    let (keys, predicates) =
        (compiler.formulas(&left_keys, left.flow)?, compiler.formulas(&join.predicates, left.flow)?);
    let mut memo = None;
    if left.flow.retracts {
        let sweeper = Sweeper::new(compiler, left.columns.iter().copied(), &left.floors)?;
        memo = Some(Memo { slots: compiler.keep("found", left.columns.clone()), findings: RowMap::default(), sweeper });
    }
    let (events, is_outer, rows) = (left.operator, join.kind == JoinKind::Left, RowMap::default());
    Ok(Node { operator: Box::new(Lookup { events, keys, table, predicates, is_outer, rows, memo }), ..left })
}

impl Lookup {
    fn copy_table(&mut self, run: &mut Run, inputs: &dyn Inputs) -> Result<()> {
        let (Side { input, keys, slots, .. }, mut key, mut row) = (&mut self.table, Vec::new(), Vec::new());
        input.step(run, inputs, &mut |run, weight| {
            if !Formula::row(keys, run, weight, &mut key)? || key.iter().any(Value::is_null) {
                return Ok(());
            }
            let place = self.rows.place(&key, &mut run.memory, Bag::default)?;
            let (_, bag) = self.rows.entry(place);
            run.load(slots, &mut row);
            bag.add(&row, weight, &mut run.memory)?;
            if bag.is_empty() {
                self.rows.remove(place, &mut run.memory);
            }
            Ok(())
        })
    }
}

impl Operator for Lookup {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        self.copy_table(run, inputs)?;
        let (slots, mut row, mut found, mut touched) = (&self.table.slots, Vec::new(), Vec::new(), Vec::new());
        let mut show = |run: &mut Run, partners: &[(Row, Weight)], weight: Weight| {
            if partners.is_empty() && self.is_outer {
                run.set_null(slots);
                return emit(run, weight);
            }
            partners.iter().try_for_each(|(partner, times)| {
                run.tick()?;
                run.store(slots, partner);
                emit(run, product(weight, *times)?)
            })
        };
        self.events.step(run, inputs, &mut |run, weight| {
            if !Formula::row(&self.keys, run, weight, &mut row)? {
                return Ok(());
            }
            found.clear();
            let place = self.rows.find(&row).filter(|_| weight > 0);
            for (partner, times) in place.into_iter().flat_map(|place| self.rows.entries()[place].1.rows()) {
                run.store(slots, partner);
                if Formula::all_hold(&self.predicates, run, weight)? {
                    found.push((partner.clone(), *times));
                }
            }
            let Some(memo) = &mut self.memo else { return show(run, &found, weight) };
            run.load(&memo.slots, &mut row);
            let place = memo.findings.place(&row, &mut run.memory, VecDeque::new)?;
            let (_, findings) = memo.findings.entry(place);
            if weight > 0 {
                run.memory.grow(finding_bytes(&found))?;
                findings.push_back((found.clone(), weight));
                return show(run, &found, weight);
            }
            touched.push(place);
            let mut left = -weight;
            while left > 0 {
                let (partners, copies) =
                    findings.front_mut().ok_or_else(|| Error::internal("a row left that never came"))?;
                let going = left.min(*copies);
                (left, *copies) = (left - going, *copies - going);
                show(run, partners, -going)?;
                if let Some((partners, _)) = findings.pop_front_if(|(_, copies)| *copies == 0) {
                    run.memory.shrink(finding_bytes(&partners));
                }
            }
            Ok(())
        })?;
        let Some(Memo { findings, sweeper, .. }) = &mut self.memo else { return Ok(()) };
        touched.retain(|place| findings.entries()[*place].1.is_empty());
        sweeper.sweep(findings, touched, run, &mut |_, findings, run| {
            run.memory.shrink(findings.drain(..).map(|(partners, _)| finding_bytes(&partners)).sum());
            Ok(())
        })
    }

    fn save(&self, out: &mut Writer) {
        self.table.input.save(out);
        self.events.save(out);
        out.count(self.rows.len());
        for (key, rows) in self.rows.entries() {
            out.row(key);
            rows.save(out);
        }
        let Some(Memo { findings, .. }) = &self.memo else { return };
        out.count(findings.entries().iter().map(|(_, list)| list.len()).sum());
        for (event, list) in findings.entries() {
            for (partners, copies) in list {
                out.weighted(event, *copies);
                out.count(partners.len());
                partners.iter().for_each(|(partner, times)| out.weighted(partner, *times));
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.table.input.restore(input, memory)?;
        self.events.restore(input, memory)?;
        for _ in 0..input.count()? {
            let place = self.rows.place(&input.row()?, memory, Bag::default)?;
            self.rows.entry(place).1.restore(input, memory)?;
        }
        let Some(Memo { findings, .. }) = &mut self.memo else { return Ok(()) };
        for _ in 0..input.count()? {
            let (place, copies) = (findings.place(&input.row()?, memory, VecDeque::new)?, input.weight()?);
            let partners = (0..input.count()?).map(|_| Ok((Row::from(input.row()?), input.weight()?)));
            let partners = partners.collect::<Result<Vec<_>>>()?;
            memory.grow(finding_bytes(&partners))?;
            findings.entry(place).1.push_back((partners, copies));
        }
        Ok(())
    }
}

/// A partner may have left the table since, so it counts in full.
fn finding_bytes(partners: &[(Row, Weight)]) -> usize {
    4 * size_of::<Finding>() + size_of_val(partners) + partners.iter().map(|(row, _)| row_bytes(row)).sum::<usize>()
}
