//! A comparison of each row with a value that moves: `now()`, the mark of a stream, as for `KEEP`, or a subquery that
//! reads no row.
//!
//! It adds a column for the outcome, and holds its rows in the order of their side of the comparison. When the value
//! moves, only the rows that it passes over are taken back and emitted again. If it can only rise, the rows that it has
//! left behind are forgotten, since their outcome is then the same for good.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use weir_functions::Context;
use weir_plan::{Column, Comparison, Expr, is_time};
use weir_types::{Interval, Reservation, Result, Type, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Floors, Flow, Formula, Inputs, Node, Run};
use crate::rows::{Bag, Weight, sum};
use crate::stored::{Reader, Writer};

/// `key op value`
pub struct MovingTest {
    pub key: Expr,
    op: Comparison,
    value: Expr,
}

struct Moving {
    input: Box<dyn Operator>,
    /// A row for which one of these fails is not compared.
    guard: Vec<Formula>,
    key: Formula,
    op: Comparison,
    /// Each with what it was at the last step. No later value is below the floor.
    value: (Formula, Value),
    floor: Option<(Formula, Value)>,
    subquery: Option<Subquery>,
    slots: Vec<usize>,
    outcome: usize,
    rows: BTreeMap<Value, Bag>,
}

/// It has a row while any row is compared with it, so it raises no error that the query would not.
struct Subquery {
    row: Box<dyn Operator>,
    askers: Weight,
    /// The weight with which that row is to come or go in this step.
    seed: Arc<AtomicI64>,
}

struct Seed(Arc<AtomicI64>);

impl MovingTest {
    /// Also sees `now() - placed < INTERVAL '1 hour'` for what it is.
    pub fn of(expr: &Expr) -> Option<MovingTest> {
        let Expr::Compare { op, left, right } = expr else { return None };
        let is_alone = |expr: &Expr| expr.has_subquery() && expr.columns().is_empty() && !expr.moves();
        for (op, key, value) in [(*op, left, right), (op.flipped(), right, left)] {
            if op != Comparison::Same && is_alone(value) && !key.columns().is_empty() && !key.moves() {
                return Some(MovingTest { key: Expr::clone(key), op, value: Expr::clone(value) });
            }
        }
        let (op, fixed, moving) = if right.moves() { (*op, left, right) } else { (op.flipped(), right, left) };
        let is_value = |expr: &Expr| expr.moves() && expr.columns().is_empty() && !expr.has_subquery();
        if op == Comparison::Same || fixed.moves() {
            return None;
        }
        if is_value(moving) {
            return Some(MovingTest { key: Expr::clone(fixed), op, value: Expr::clone(moving) });
        }
        // What is left is `span op later - earlier`.
        let (later, earlier, span) = as_elapsed(moving, fixed)?;
        match (is_value(later), is_value(earlier)) {
            (true, _) if !earlier.moves() => {
                Some(MovingTest { key: earlier.clone().later_by(span), op, value: later.clone() })
            }
            (_, true) if !later.moves() && span.columns().is_empty() => {
                Some(MovingTest { key: later.clone(), op: op.flipped(), value: earlier.clone().later_by(span) })
            }
            _ => None,
        }
    }
}

/// For `a - b` of two times, or its seconds, and what that is compared with: `a`, `b`, and the latter as an interval.
fn as_elapsed<'e>(difference: &'e Expr, span: &Expr) -> Option<(&'e Expr, &'e Expr, Expr)> {
    let Expr::Call { function, arguments, .. } = difference else { return None };
    let [first, second] = &arguments[..] else { return None };
    let interval = |interval| Expr::constant(Value::Interval(interval), Type::INTERVAL);
    match (function.name, first.ty()) {
        ("extract" | "date_part", _) if first.as_constant()?.as_str()?.eq_ignore_ascii_case("epoch") => {
            let seconds = span.as_constant()?;
            let micros = seconds.as_f64().or_else(|| seconds.as_numeric()?.to_f64().ok())? * 1e6;
            let micros = Some(micros as i64).filter(|whole| *whole as f64 == micros && micros.abs() < 9e15)?;
            as_elapsed(second, &interval(Interval::from_micros(micros)))
        }
        ("-", Type::Date) if second.ty() == Type::Date => {
            Some((first, second, interval(Interval::new(0, span.as_constant()?.as_int()?.try_into().ok()?, 0))))
        }
        ("-", Type::Timestamp(_) | Type::TimestampTz(_)) if is_time(second.ty()) => Some((first, second, span.clone())),
        _ => None,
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

/// Adds a column to `input` that has the outcome where `guard` holds, and gives it.
pub fn moving(compiler: &mut Compiler, input: &mut Node, test: &MovingTest, guard: &[Expr]) -> Result<Column> {
    let (guard, key) = (compiler.formulas(guard, input.flow)?, compiler.formula(&test.key, input.flow)?);
    let (value, subquery) = if test.value.has_subquery() {
        let seed = Arc::new(AtomicI64::new(0));
        let mut row = Node::new(Seed(seed.clone()), Flow { retracts: true, ..input.flow });
        let value = compiler.within(None, |compiler| compiler.unnested(&mut row, &test.value, None))?;
        (compiler.formula(&value, row.flow)?, Some(Subquery { row: row.operator, askers: 0, seed }))
    } else {
        (compiler.gauge(&test.value)?, None)
    };
    let floor = test.value.floor(&compiler.context.locale().zone, &mut |_| None);
    let floor = floor.map(|floor| compiler.gauge(&floor)).transpose()?.map(|floor| (floor, Value::Null));
    let (slots, column) = (compiler.keep(test.op.symbol(), input.columns.clone()), compiler.fresh(Type::Bool));
    let (outcome, rows) = (column.id.0 as usize, BTreeMap::new());
    let Node { operator, flow, mut columns, .. } = input.take();
    columns.insert(column.id);
    let moving = Moving {
        input: operator,
        guard,
        key,
        op: test.op,
        value: (value, Value::Null),
        floor,
        subquery,
        slots,
        outcome,
        rows,
    };
    *input = Node { columns, floors: Floors::new(), ..Node::new(moving, Flow { retracts: true, ..flow }) };
    Ok(column)
}

impl Moving {
    /// Moves the value, and emits the rows whose outcome that changes.
    fn advance(&mut self, new: Value, run: &mut Run, emit: Emit<'_>) -> Result<()> {
        let old = std::mem::replace(&mut self.value.1, new.clone());
        if old == new {
            return Ok(());
        }
        let passed = match self.op {
            _ if old.is_null() || new.is_null() => vec![(Unbounded, Unbounded)],
            Comparison::Equal | Comparison::NotEqual => {
                vec![(Included(&old), Included(&old)), (Included(&new), Included(&new))]
            }
            _ => vec![(Included((&old).min(&new)), Included((&old).max(&new)))],
        };
        for (key, rows) in passed.into_iter().flat_map(|passed| self.rows.range::<Value, _>(passed)) {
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
        if self.subquery.is_none() {
            self.advance(self.value.0.alone(run)?, run, emit)?;
            self.forget(run)?;
        }
        let mut askers = 0;
        let (floor, mut row) = (self.floor.as_ref().map(|(_, it)| it).filter(|floor| !floor.is_null()), Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            let Some(asks) = Formula::test(&self.guard, run, weight)? else { return Ok(()) };
            let Some(key) = (if asks { self.key.value(run, weight)? } else { Some(Value::Null) }) else {
                return Ok(());
            };
            askers = sum(askers, if asks { weight } else { 0 })?;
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
        })?;
        let Some(subquery) = &mut self.subquery else { return Ok(()) };
        let (was_asked, mut values) = (subquery.askers > 0, Bag::default());
        subquery.askers = sum(subquery.askers, askers)?;
        subquery.seed.store(i64::from(subquery.askers > 0) - i64::from(was_asked), Relaxed);
        subquery.row.step(run, inputs, &mut |run, weight| {
            self.value.0.value(run, weight)?.map_or(Ok(()), |value| values.add(&[value], weight, &mut run.memory))
        })?;
        // With an error, the old value goes and none comes.
        let Some((value, weight)) = values.into_rows(&mut run.memory).into_iter().max_by_key(|(_, weight)| *weight)
        else {
            return Ok(());
        };
        self.advance(if weight > 0 { value[0].clone() } else { Value::Null }, run, emit)
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        if let Some(Subquery { row, askers, .. }) = &self.subquery {
            row.save(out);
            out.weight(*askers);
        }
        out.row(&[self.value.1.clone(), self.floor.as_ref().map(|(_, floor)| floor.clone()).into()]);
        out.count(self.rows.len());
        for (key, rows) in &self.rows {
            out.row(std::slice::from_ref(key));
            rows.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        if let Some(Subquery { row, askers, .. }) = &mut self.subquery {
            row.restore(input, memory)?;
            *askers = input.weight()?;
        }
        let known = [&mut self.value].into_iter().chain(&mut self.floor);
        known.zip(input.row()?).for_each(|((_, last), saved)| *last = saved);
        for _ in 0..input.count()? {
            bag_of(&mut self.rows, &input.row()?.pop().into(), memory)?.restore(input, memory)?;
        }
        Ok(())
    }
}

impl Operator for Seed {
    fn step(&mut self, run: &mut Run, _: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let weight = self.0.load(Relaxed);
        if weight == 0 { Ok(()) } else { emit(run, weight) }
    }

    fn save(&self, _: &mut Writer) {}

    fn restore(&mut self, _: &mut Reader<'_>, _: &mut Reservation) -> Result<()> {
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
