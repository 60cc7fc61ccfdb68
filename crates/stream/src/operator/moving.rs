//! A comparison of each row with a value that moves: `now()`, or the mark of a stream, as for `KEEP`.
//!
//! It adds a column for the outcome, and holds its rows in the order of their side of the comparison. When the value
//! moves, only the rows that it passes over are taken back and emitted again. If it can only rise, the rows that it has
//! left behind are forgotten, since their outcome is then the same for good.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use weir_functions::Context;
use weir_plan::{Column, Comparison, Expr};
use weir_types::{Reservation, Result, Type, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Floors, Flow, Formula, Inputs, Node, Run};
use crate::rows::Bag;
use crate::stored::{Reader, Writer};

/// `key op value`
pub struct MovingTest {
    pub key: Expr,
    op: Comparison,
    value: Expr,
}

struct Moving {
    input: Box<dyn Operator>,
    key: Formula,
    op: Comparison,
    /// Each with what it was at the last step. No later value is below the floor.
    value: (Formula, Value),
    floor: Option<(Formula, Value)>,
    slots: Vec<usize>,
    outcome: usize,
    rows: BTreeMap<Value, Bag>,
}

impl MovingTest {
    /// Also sees `now() - placed < INTERVAL '1 hour'` for what it is.
    pub fn of(expr: &Expr) -> Option<MovingTest> {
        let Expr::Compare { op, left, right } = expr else { return None };
        let (op, fixed, moving) = if right.moves() { (*op, left, right) } else { (op.flipped(), right, left) };
        let is_value = |expr: &Expr| expr.moves() && expr.columns().is_empty() && !expr.has_subquery();
        if op == Comparison::Same || fixed.moves() {
            return None;
        }
        if is_value(moving) {
            return Some(MovingTest { key: Expr::clone(fixed), op, value: Expr::clone(moving) });
        }
        let (later, earlier, span) = as_difference(moving, fixed)?;
        match (is_value(later), is_value(earlier)) {
            (true, _) if !earlier.moves() => {
                Some(MovingTest { key: earlier.clone(), op, value: later.clone().shifted(-span) })
            }
            (_, true) if !later.moves() => {
                Some(MovingTest { key: later.clone(), op: op.flipped(), value: earlier.clone().shifted(span) })
            }
            _ => None,
        }
    }
}

/// For `a - b` of two timestamps and a constant interval: `a`, `b`, and the interval's microseconds.
pub fn as_difference<'e>(difference: &'e Expr, interval: &Expr) -> Option<(&'e Expr, &'e Expr, i64)> {
    let Expr::Call { function, arguments, .. } = difference else { return None };
    let [later, earlier] = &arguments[..] else { return None };
    let is_timestamp = |it: &Expr| matches!(it.ty(), Type::Timestamp(_) | Type::TimestampTz(_));
    let span = i64::try_from(interval.as_constant()?.as_interval()?.span()).ok().filter(|span| *span != i64::MIN)?;
    (function.name == "-" && is_timestamp(later) && is_timestamp(earlier)).then_some((later, earlier, span))
}

/// Adds a column to `input` that has the outcome, and gives it.
pub fn moving(compiler: &mut Compiler, input: &mut Node, test: &MovingTest) -> Result<Column> {
    let (key, value) = (compiler.formula(&test.key, input.flow)?, (compiler.gauge(&test.value)?, Value::Null));
    let floor = test.value.floor(&compiler.context.locale().zone, &mut |_| None);
    let floor = floor.map(|floor| compiler.gauge(&floor)).transpose()?.map(|floor| (floor, Value::Null));
    let (slots, column) = (compiler.keep(test.op.symbol(), input.columns.clone()), compiler.fresh(Type::Bool));
    let (outcome, rows) = (column.id.0 as usize, BTreeMap::new());
    let Node { operator, flow, mut columns, .. } = input.take();
    columns.insert(column.id);
    let moving = Moving { input: operator, key, op: test.op, value, floor, slots, outcome, rows };
    *input = Node { columns, floors: Floors::new(), ..Node::new(moving, Flow { retracts: true, ..flow }) };
    Ok(column)
}

impl Moving {
    /// Moves the value, and emits the rows whose outcome that changes.
    fn advance(&mut self, run: &mut Run, emit: Emit<'_>) -> Result<()> {
        let new = self.value.0.alone(run)?;
        let old = std::mem::replace(&mut self.value.1, new.clone());
        if old == new {
            return Ok(());
        }
        let passed = match old.is_null() || new.is_null() {
            true => (Unbounded, Unbounded),
            false => (Included((&old).min(&new)), Included((&old).max(&new))),
        };
        for (key, rows) in self.rows.range::<Value, _>(passed) {
            let outcomes = [&old, &new].map(|value| outcome(key, self.op, value));
            for (row, weight) in rows.rows().iter().filter(|_| outcomes[0] != outcomes[1]) {
                run.tick()?;
                run.change += 1;
                run.store(&self.slots, row);
                for (outcome, weight) in outcomes.iter().zip([-weight, *weight]) {
                    run.slots[self.outcome] = outcome.clone();
                    emit(run, weight)?;
                }
            }
        }
        Ok(())
    }

    fn forget(&mut self, run: &mut Run) -> Result<()> {
        let Some((formula, floor)) = &mut self.floor else { return Ok(()) };
        let new = formula.alone(run)?;
        if floor.is_null() || (!new.is_null() && new > *floor) {
            *floor = new;
        }
        while let Some(first) = self.rows.first_entry().filter(|first| !floor.is_null() && first.key() < floor) {
            let (key, rows) = first.remove_entry();
            run.memory.shrink(key_bytes(&key));
            rows.into_rows(&mut run.memory);
        }
        Ok(())
    }
}

impl Operator for Moving {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        self.advance(run, emit)?;
        self.forget(run)?;
        let (floor, mut row) = (self.floor.as_ref().map(|(_, it)| it).filter(|floor| !floor.is_null()), Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            let Some(key) = self.key.value(run, weight)? else { return Ok(()) };
            run.slots[self.outcome] = outcome(&key, self.op, &self.value.1);
            if !key.is_null() && floor.is_none_or(|floor| key >= *floor) {
                run.load(&self.slots, &mut row);
                let rows = bag_of(&mut self.rows, &key, &mut run.memory)?;
                rows.add(&row, weight, &mut run.memory)?;
                if rows.is_empty() {
                    self.rows.remove_entry(&key).into_iter().for_each(|(key, _)| run.memory.shrink(key_bytes(&key)));
                }
            }
            emit(run, weight)
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.row(&[self.value.1.clone(), self.floor.as_ref().map(|(_, floor)| floor.clone()).into()]);
        out.count(self.rows.len());
        for (key, rows) in &self.rows {
            out.row(std::slice::from_ref(key));
            rows.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        let known = [&mut self.value].into_iter().chain(&mut self.floor);
        known.zip(input.row()?).for_each(|((_, last), saved)| *last = saved);
        for _ in 0..input.count()? {
            bag_of(&mut self.rows, &input.row()?.pop().into(), memory)?.restore(input, memory)?;
        }
        Ok(())
    }
}

fn outcome(key: &Value, op: Comparison, value: &Value) -> Value {
    (!key.is_null() && !value.is_null()).then(|| op.holds(key.cmp(value))).into()
}

fn bag_of<'r>(rows: &'r mut BTreeMap<Value, Bag>, key: &Value, memory: &mut Reservation) -> Result<&'r mut Bag> {
    let bag = rows.entry(key.clone()).or_default();
    memory.grow(if bag.is_empty() { key_bytes(key) } else { 0 }).map(|()| bag)
}

/// In a tree whose nodes are about half full.
fn key_bytes(key: &Value) -> usize {
    2 * size_of::<(Value, Bag)>() + key.heap_size()
}
