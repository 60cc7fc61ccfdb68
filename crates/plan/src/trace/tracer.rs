//! Follows a plan's columns down to where they enter it.
//!
//! One pass notes what each column id is made of. The origins of a value are then all that a search reaches from it,
//! which ends on a recursive query too. The search carries the one field that is wanted, so that `(r).b` of
//! `ROW(x, y)` leads to `y` alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ptr;
use std::sync::Arc;

use weir_functions::{Context, FunctionRef, Intrinsic};
use weir_types::{Field, Reservation, Result, Type, Value};

use super::{Derivation, Origin, Trace, TracedCall};
use crate::binder::Findings;
use crate::plan::passes_through;
use crate::{Action, Branch, Column, ColumnId, CteId, Expr, MergeAction, ObjectId, OutputColumn, Plan, SetOperator};
use crate::{SubqueryKind, Table, TableCall};

/// What an origin takes in a set.
const ORIGIN_BYTES: usize = 2 * size_of::<Origin>();

pub struct Tracer<'p> {
    findings: &'p Findings,
    context: &'p dyn Context,
    parts: HashMap<ColumnId, Vec<Part<'p>>>,
    definitions: HashMap<CteId, (&'p Plan, &'p [Column])>,
    writes: Vec<(&'p Arc<Table>, usize, Part<'p>, Type)>,
    /// Those of users' functions, each with its arguments and its type.
    calls: Vec<(ObjectId, &'p [Expr], Type)>,
    /// The place of each among them, by the address of its list of arguments.
    call_places: HashMap<*const Vec<Expr>, usize>,
    memory: Option<Reservation>,
}

#[derive(Clone)]
enum Part<'p> {
    /// The value is this one, fields and all.
    Column(ColumnId),
    Expr(&'p Expr),
    /// The value is computed from this one.
    Input(&'p Expr),
    /// It is what a function gives for these arguments.
    Call(&'p Vec<Expr>),
    Rows(&'p Plan),
    Origin(Origin),
}

/// A part, and the field of it that is wanted.
type Wanted<'p> = (Part<'p>, Option<usize>);

impl<'p> Tracer<'p> {
    pub fn new(plan: &'p Plan, findings: &'p Findings, context: &'p dyn Context) -> Tracer<'p> {
        let (parts, definitions, writes, calls, call_places) = Default::default();
        let memory = context.budget().map(|budget| budget.reservation());
        let mut tracer = Tracer { findings, context, parts, definitions, writes, calls, call_places, memory };
        tracer.note_plan(plan);
        tracer
    }

    pub fn trace(mut self, outputs: &[OutputColumn]) -> Result<Trace> {
        let mut trace = Trace::default();
        for OutputColumn { name, column, .. } in outputs {
            let field = Field { name: name.clone(), ty: column.ty };
            trace.outputs.push((field, self.derive(&Part::Column(column.id), column.ty)?));
        }
        for (table, position, value, ty) in std::mem::take(&mut self.writes) {
            trace.writes.push((table.clone(), position, self.derive(&value, ty)?));
        }
        for (routine, arguments, result) in std::mem::take(&mut self.calls) {
            let types = arguments.iter().map(Expr::ty).collect();
            let arguments = arguments.iter().map(|it| self.derive(&Part::Expr(it), it.ty())).collect::<Result<_>>()?;
            trace.calls.push(TracedCall { routine, types, result, arguments });
        }
        Ok(trace)
    }

    fn note_plan(&mut self, plan: &'p Plan) {
        if let Some(view) = self.view_read_by(plan) {
            for (position, column) in plan.output().iter().enumerate() {
                self.note(column, [Part::Origin(Origin::Column(view, position))]);
            }
            return;
        }
        self.note_columns(plan);
        self.note_writes(plan);
        plan.for_each_input(&mut |input| self.note_plan(input));
        plan.for_each_expr(&mut |expr| self.note_expr(expr));
    }

    fn view_read_by(&self, plan: &Plan) -> Option<ObjectId> {
        let Plan::Project { columns, .. } = plan else { return None };
        let (first, _) = columns.first().filter(|entry| !passes_through(entry))?;
        self.findings.views.as_ref()?.get(&first.id).copied()
    }

    fn note_columns(&mut self, plan: &'p Plan) {
        match plan {
            Plan::Scan(scan) => {
                for (position, column) in &scan.columns {
                    self.note(column, [Part::Origin(Origin::Column(scan.table.id, *position))]);
                }
            }
            Plan::Values { columns, rows } => {
                for (column, value) in rows.iter().flat_map(|row| columns.iter().zip(row)) {
                    self.note(column, [Part::Expr(value)]);
                }
            }
            _ if let Some(search) = plan.as_search() => {
                for (position, column) in search.columns.iter().enumerate() {
                    self.note(column, [Part::Origin(Origin::Column(search.table, position))]);
                }
                self.note(&search.score, [Part::Origin(Origin::Rows(search.table)), Part::Input(search.query)]);
                self.note(&search.echoes[0], [Part::Expr(search.query)]);
            }
            Plan::Functions { calls, ordinality } => calls.iter().for_each(|call| self.note_rows_of(call, *ordinality)),
            Plan::Project { columns, .. } => {
                for (column, value) in columns.iter().filter(|entry| !passes_through(entry)) {
                    self.note(column, [Part::Expr(value)]);
                }
            }
            Plan::Aggregate { input, groups, aggregates } | Plan::GroupingSets { input, groups, aggregates, .. } => {
                groups.iter().for_each(|(column, key)| self.note(column, [Part::Expr(key)]));
                for (column, call) in aggregates {
                    // Those of an ordered-set aggregate are among its arguments.
                    self.note(column, call.arguments.iter().chain(&call.filter).map(Part::Input));
                    self.note(column, reads_no_column(&call.arguments).then_some(Part::Rows(input)));
                }
                let masks = if let Plan::GroupingSets { masks, .. } = plan { &masks[..] } else { &[] };
                for (column, places) in masks {
                    self.note(column, places.iter().map(|at| Part::Input(&groups[*at].1)));
                }
            }
            Plan::Window(window) => {
                let keys = window.partition.iter().chain(window.order.iter().map(|key| &key.column));
                for (column, call) in &window.calls {
                    self.note(column, call.arguments.iter().chain(&call.filter).map(Part::Input));
                    // A rank is made of nothing but its keys.
                    if reads_no_column(&call.arguments) {
                        self.note(column, keys.clone().map(|key| Part::Column(key.id)));
                        self.note(column, keys.clone().next().is_none().then_some(Part::Rows(&window.input)));
                    }
                }
            }
            Plan::TimeWindows(windows) => {
                [windows.start, windows.end].iter().for_each(|it| self.note(it, [Part::Column(windows.time.id)]));
            }
            // The first columns are the keys of the inputs as they stand, and all else follows from everything.
            Plan::Relational(call) => {
                let (keys, others) = call.columns.split_at(call.inputs.len());
                keys.iter().zip(&call.inputs).for_each(|(key, input)| self.note_same(&[*key], &input.columns));
                let read = call.inputs.iter().flat_map(|input| &input.columns).map(|column| Part::Column(column.id));
                others.iter().for_each(|column| self.note(column, read.clone()));
            }
            Plan::SetOperation { op, inputs, columns } => {
                let count = if matches!(op, SetOperator::Except { .. }) { 1 } else { inputs.len() };
                inputs.iter().take(count).for_each(|input| self.note_same(columns, &input.columns));
            }
            Plan::With { id, definition: Branch { plan, columns }, .. } => {
                self.definitions.insert(*id, (plan, columns));
            }
            Plan::Recursive { id, anchor, step, columns, .. } => {
                self.definitions.insert(*id, (plan, columns));
                [anchor, step].iter().for_each(|branch| self.note_same(columns, &branch.columns));
            }
            Plan::CteScan(scan) => {
                let defined = self.definitions.get(&scan.id).map(|(_, columns)| *columns);
                self.note_same(&scan.columns, defined.unwrap_or_default());
            }
            Plan::Filter { .. }
            | Plan::Join(_)
            | Plan::DistinctOn { .. }
            | Plan::Sort { .. }
            | Plan::Limit { .. }
            | Plan::LimitWithTies { .. }
            | Plan::Insert { .. }
            | Plan::Modify(_)
            | Plan::Merge(_)
            | Plan::RemoteRead(_)
            | Plan::RemoteWrite(_) => {}
        }
    }

    fn note_writes(&mut self, plan: &'p Plan) {
        let inserted = |table: &'p Arc<Table>, row: &'p Branch| {
            row.columns.iter().enumerate().map(move |(at, column)| (table, at, Part::Column(column.id), column.ty))
        };
        let changed = |table, (at, value): &'p (usize, Expr)| (table, *at, Part::Expr(value), value.ty());
        match plan {
            Plan::Insert { table, input, on_conflict } => {
                self.writes.extend(inserted(table, input));
                let Some(update) = on_conflict.as_ref().and_then(|it| it.update.as_ref()) else { return };
                self.writes.extend(update.changes.iter().map(|change| changed(table, change)));
                for columns in [&update.existing, &update.stored] {
                    for (position, column) in columns.iter().enumerate() {
                        self.note(column, [Part::Origin(Origin::Column(table.id, position))]);
                    }
                }
                self.note_same(&update.stored, &input.columns);
            }
            Plan::Modify(modify) if let Action::Update(changes) = &modify.action => {
                for (position, column, value) in changes {
                    self.note(column, [Part::Expr(value)]);
                    self.writes.push((&modify.table, *position, Part::Expr(value), column.ty));
                }
            }
            Plan::Merge(merge) => {
                for clause in &merge.clauses {
                    match &clause.action {
                        MergeAction::Update(all) => self.writes.extend(all.iter().map(|it| changed(&merge.table, it))),
                        MergeAction::Insert(row) => self.writes.extend(inserted(&merge.table, row)),
                        MergeAction::Delete | MergeAction::Nothing => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn note_rows_of(&mut self, call: &'p TableCall, ordinality: Option<Column>) {
        let result = call.columns.first().map_or(Type::Void, |column| column.ty);
        self.note_call(&call.function, &call.arguments, result);
        let part = match &call.arguments[..] {
            [only] if call.function == Intrinsic::Once.function() => Part::Expr(only),
            _ => Part::Call(&call.arguments),
        };
        call.columns.iter().chain(&ordinality).for_each(|column| self.note(column, [part.clone()]));
        call.columns.iter().for_each(|column| self.note(column, model_of(&call.function)));
    }

    fn note_expr(&mut self, expr: &'p Expr) {
        match expr {
            Expr::Let { column, value, .. } => self.note(column, [Part::Expr(value)]),
            Expr::AnyElement { element, array, .. } => self.note(element, [Part::Input(array)]),
            Expr::Subquery(subquery) => self.note_plan(&subquery.plan),
            Expr::Call { function, arguments, ty } => self.note_call(function, arguments, *ty),
            _ => {}
        }
        expr.for_each_child(&mut |child| self.note_expr(child));
    }

    fn note_call(&mut self, function: &FunctionRef, arguments: &'p Vec<Expr>, result: Type) {
        if let Some(call) = function.routine() {
            self.call_places.insert(ptr::from_ref(arguments), self.calls.len());
            self.calls.push((ObjectId(call.id), arguments, result));
        }
    }

    fn note_same(&mut self, columns: &[Column], as_these: &[Column]) {
        columns.iter().zip(as_these).for_each(|(column, other)| self.note(column, [Part::Column(other.id)]));
    }

    fn note(&mut self, column: &Column, parts: impl IntoIterator<Item = Part<'p>>) {
        self.parts.entry(column.id).or_default().extend(parts);
    }

    fn derive(&mut self, part: &Part<'p>, ty: Type) -> Result<Derivation> {
        let fields = (0..ty.fields().unwrap_or_default().len()).map(|at| self.search((part.clone(), Some(at))));
        Ok(Derivation { fields: fields.collect::<Result<_>>()?, whole: self.search((part.clone(), None))? })
    }

    fn search(&mut self, start: Wanted<'p>) -> Result<BTreeSet<Origin>> {
        self.context.interrupt().check()?;
        let (mut waiting, mut found) = (vec![start], BTreeSet::new());
        let (mut seen_columns, mut seen_plans) = (HashSet::new(), HashSet::new());
        while let Some((part, field)) = waiting.pop() {
            match part {
                Part::Column(id) if seen_columns.insert((id, field)) => {
                    waiting.extend(self.parts.get(&id).into_iter().flatten().map(|part| (part.clone(), field)));
                }
                Part::Rows(plan) if seen_plans.insert(ptr::from_ref(plan)) => self.follow_rows(plan, &mut waiting),
                Part::Column(_) | Part::Rows(_) => {}
                Part::Expr(expr) => follow(expr, field, &mut waiting),
                Part::Input(expr) => follow(expr, None, &mut waiting),
                Part::Call(arguments) => {
                    found.extend(self.call_places.get(&ptr::from_ref(arguments)).map(|at| Origin::Result(*at, field)));
                    waiting.extend(arguments.iter().map(|argument| (Part::Expr(argument), None)));
                }
                Part::Origin(origin) => _ = found.insert(origin),
            }
        }
        self.memory.iter_mut().try_for_each(|memory| memory.grow(found.len() * ORIGIN_BYTES))?;
        Ok(found)
    }

    fn follow_rows(&self, plan: &'p Plan, waiting: &mut Vec<Wanted<'p>>) {
        let mut add = |part| waiting.push((part, None));
        match plan {
            _ if let Some(view) = self.view_read_by(plan) => add(Part::Origin(Origin::Rows(view))),
            Plan::Scan(scan) => add(Part::Origin(Origin::Rows(scan.table.id))),
            _ if let Some(search) = plan.as_search() => add(Part::Origin(Origin::Rows(search.table))),
            Plan::CteScan(scan) => self.definitions.get(&scan.id).into_iter().for_each(|it| add(Part::Rows(it.0))),
            Plan::With { body, .. } => add(Part::Rows(body)),
            Plan::Functions { calls, .. } => calls.iter().for_each(|call| add(Part::Call(&call.arguments))),
            _ => plan.for_each_input(&mut |input| add(Part::Rows(input))),
        }
    }
}

fn model_of<'p>(function: &FunctionRef) -> Option<Part<'p>> {
    function.model.as_ref().map(|model| Part::Origin(Origin::Model(ObjectId(model.id()))))
}

fn follow<'p>(expr: &'p Expr, field: Option<usize>, waiting: &mut Vec<Wanted<'p>>) {
    let mut add = |part, field| waiting.push((part, field));
    let place = |number: &Expr| number.as_constant().and_then(Value::as_int).map(|at| at as usize);
    match expr {
        Expr::Column(column) => add(Part::Column(column.id), field),
        Expr::Parameter(slot, _) => add(Part::Origin(Origin::Variable(*slot, field)), None),
        Expr::Call { function, arguments, .. } => {
            model_of(function).into_iter().for_each(|model| add(model, None));
            let is = |intrinsic: Intrinsic| *function == intrinsic.function();
            match (&arguments[..], field) {
                ([record, at], _) if is(Intrinsic::Field) => add(Part::Expr(record), place(at)),
                ([_, at, value], Some(_)) if is(Intrinsic::SetField) && place(at) == field => {
                    add(Part::Input(value), None)
                }
                ([record, ..], Some(_)) if is(Intrinsic::SetField) => add(Part::Expr(record), field),
                ([value, _], _) if is(Intrinsic::Checked) => add(Part::Expr(value), field),
                (fields, Some(at)) if is(Intrinsic::Row) && at < fields.len() => add(Part::Input(&fields[at]), None),
                _ => add(Part::Call(arguments), field),
            }
        }
        Expr::Cast { input: same, .. } | Expr::Let { body: same, .. } => add(Part::Expr(same), field),
        Expr::Coalesce(list, _) => list.iter().for_each(|same| add(Part::Expr(same), field)),
        Expr::Case { branches, otherwise, .. } => {
            for (condition, result) in branches {
                add(Part::Input(condition), None);
                add(Part::Expr(result), field);
            }
            add(Part::Expr(otherwise), field);
        }
        Expr::Subquery(subquery) => match &subquery.kind {
            SubqueryKind::Scalar(column) => add(Part::Column(column.id), field),
            SubqueryKind::Array(column) => add(Part::Column(column.id), None),
            SubqueryKind::Any(test) => add(Part::Input(test), None),
            SubqueryKind::Exists => {
                add(Part::Rows(&subquery.plan), None);
                subquery.plan.free_columns().into_iter().for_each(|id| add(Part::Column(id), None));
            }
        },
        _ => expr.for_each_child(&mut |child| add(Part::Input(child), None)),
    }
}

fn reads_no_column(arguments: &[Expr]) -> bool {
    arguments.iter().all(|argument| argument.columns().is_empty())
}
