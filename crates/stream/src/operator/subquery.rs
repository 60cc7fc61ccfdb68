//! The value of a subquery, for each entry of its domain.

use weir_plan::{Column, Expr, JoinKind, Subquery, SubqueryKind};
use weir_types::{Reservation, Result, Value, error};

use super::dependent::{UNASKED, dependent};
use super::{Emit, Operator};
use crate::circuit::{Compiler, Domain, Flow, Formula, Inputs, Node, Run, note, ordering, with_columns};
use crate::rows::{Bag, Order, RowMap, Sorted, Weight};
use crate::stored::{Reader, Writer};

struct Answers {
    input: Box<dyn Operator>,
    kind: Kind,
    /// What is kept of each row: the keys of an array's order, and then its value or the outcome of its test.
    values: Vec<Formula>,
    /// Those of the domain.
    slots: Vec<usize>,
    result: usize,
    is_of_events: bool,
    entries: RowMap<Entry>,
}

enum Kind {
    Scalar,
    Array(Order),
    Exists,
    Any,
}

#[derive(Default)]
struct Entry {
    rows: Bag,
    is_asked: bool,
    is_touched: bool,
}

/// Adds a column to `outer` that has the subquery's value where `guard` holds, and gives it.
pub fn subquery(compiler: &mut Compiler, outer: &mut Node, subquery: &Subquery, guard: &[Expr]) -> Result<Column> {
    let whole = Expr::Subquery(Box::new(subquery.clone()));
    let (result, events) = (compiler.fresh(whole.ty()), outer.flow.events);
    let inner = |compiler: &mut Compiler, domain: &Domain| answers(compiler, domain, subquery, result);
    *outer = dependent(compiler, JoinKind::Inner, outer.take(), whole.columns(), guard, inner)?;
    outer.flow.events = events;
    Ok(result)
}

fn answers(compiler: &mut Compiler, domain: &Domain, subquery: &Subquery, result: Column) -> Result<Node> {
    let (kind, name, values) = match &subquery.kind {
        SubqueryKind::Scalar(column) => (Kind::Scalar, "scalar", vec![Expr::from(*column)]),
        SubqueryKind::Exists => (Kind::Exists, "exists", Vec::new()),
        SubqueryKind::Any(test) => (Kind::Any, "any", vec![test.clone()]),
        SubqueryKind::Array(column) => {
            let keys = ordering(&subquery.plan);
            let values = keys.iter().map(|key| key.column).chain([*column]).map(Expr::from).collect();
            (Kind::Array(keys.iter().map(|key| key.direction).collect()), "array", values)
        }
    };
    let mut input = compiler.plan(&subquery.plan, with_columns(Default::default(), &values))?;
    let described = Vec::from_iter(values.iter().map(|value| compiler.describe(value)));
    let values = compiler.formulas_over(&mut input, &values)?;
    compiler.lay_out(name, &described);
    let (slots, is_of_events, entries) = (domain.slots(), domain.flow.events, RowMap::default());
    let answers =
        Answers { input: input.operator, kind, values, slots, result: result.id.0 as usize, is_of_events, entries };
    Ok(Node { columns: [result.id].into(), ..Node::new(answers, Flow { events: false, retracts: true }) })
}

impl Operator for Answers {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        if inputs.is_first() {
            (run.slots[self.slots[0]], run.slots[self.result]) = (Value::Int(UNASKED), Value::Null);
            emit(run, 1)?;
        }
        let (mut touched, mut key, mut row) = (Vec::new(), Vec::new(), Vec::new());
        let mut touch = |entries: &mut RowMap<Entry>, key: &[Value], memory: &mut Reservation| {
            let place = entries.place(key, memory, Entry::default)?;
            let (_, entry) = entries.entry(place);
            if !std::mem::replace(&mut entry.is_touched, true) {
                touched.push((place, entry.answer(&self.kind)));
            }
            Result::<usize>::Ok(place)
        };
        for (key, weight) in inputs.dependence().into_iter().flat_map(|step| &step.entries) {
            let place = touch(&mut self.entries, key, &mut run.memory)?;
            self.entries.entry(place).1.is_asked = *weight > 0;
        }
        self.input.step(run, inputs, &mut |run, weight| {
            if !Formula::row(&self.values, run, weight, &mut row)? {
                return Ok(());
            }
            run.load(&self.slots, &mut key);
            let place = touch(&mut self.entries, &key, &mut run.memory)?;
            self.entries.entry(place).1.rows.add(&row, weight, &mut run.memory)
        })?;
        let mut gone = Vec::new();
        for (place, before) in touched {
            run.tick()?;
            let (key, entry) = self.entries.entry(place);
            entry.is_touched = false;
            gone.extend((!entry.is_asked).then_some(place));
            let after = entry.answer(&self.kind);
            if matches!((&before, &after), (Some(Ok(before)), Some(Ok(after))) if before.identical(after)) {
                continue;
            }
            run.change += 1;
            for (answer, weight) in [(before, -1), (after, 1)] {
                run.store(&self.slots, key);
                match answer {
                    None => {}
                    Some(Err(error)) => note(error, self.is_of_events.then(|| &self.slots[1..]), run, weight)?,
                    Some(Ok(value)) => {
                        run.slots[self.result] = value;
                        emit(run, weight)?;
                    }
                }
            }
        }
        self.entries.remove_all(gone, &mut run.memory);
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.entries.len());
        for (key, entry) in self.entries.entries() {
            out.row(key);
            entry.rows.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let place = self.entries.place(&input.row()?, memory, || Entry { is_asked: true, ..Entry::default() })?;
            self.entries.entry(place).1.rows.restore(input, memory)?;
        }
        Ok(())
    }
}

impl Entry {
    fn answer(&self, kind: &Kind) -> Option<Result<Value>> {
        let rows = self.rows.rows();
        let has = |value: Value| rows.iter().any(|(row, _)| row[0].identical(&value));
        self.is_asked.then(|| match (kind, rows) {
            (Kind::Exists, _) => Ok(Value::Bool(!rows.is_empty())),
            (Kind::Any, _) if has(Value::Bool(true)) => Ok(Value::Bool(true)),
            (Kind::Any, _) => Ok(if has(Value::Null) { Value::Null } else { Value::Bool(false) }),
            (Kind::Scalar, []) => Ok(Value::Null),
            (Kind::Scalar, [(row, 1)]) => Ok(row[0].clone()),
            (Kind::Scalar, _) => {
                Err(error!(CARDINALITY_VIOLATION, "more than one row returned by a subquery used as an expression"))
            }
            (Kind::Array(order), _) => {
                array(rows.iter().map(|(row, weight)| (Sorted::new(row, order), *weight)).collect())
            }
        })
    }
}

fn array(mut rows: Vec<(Sorted, Weight)>) -> Result<Value> {
    let count = rows.iter().fold(0, |count: Weight, (_, weight)| count.saturating_add(*weight));
    weir_types::Array::count(&[weir_types::Dimension::of(count as usize)])?;
    rows.sort_unstable();
    let copies = rows.iter().flat_map(|(it, weight)| std::iter::repeat_n(&it.row[it.row.len() - 1], *weight as usize));
    Ok(Vec::from_iter(copies.cloned()).into())
}
