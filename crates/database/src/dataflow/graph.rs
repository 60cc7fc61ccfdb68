//! A dataflow's text, compiled against one catalog. Whatever is wrong with its shape is found here.
//!
//! The rows of a batch lie in **sets**, one for each input and then one for each private stream. Steps and windows
//! know their input by the number of its set.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use smallvec::SmallVec;
use weir_functions::Pattern;
use weir_parser::ast::{self, ChangeKind, Ident, ParameterMode};
use weir_plan::{
    Language, ObjectId, PRIVATE_IDS, Routine, RoutineInput, StepNames, Table, TableColumn, TableKind, Variable,
    Variables,
};
use weir_storage::{EventTime, Position, Row, TableId};
use weir_types::{Error, Field, Privileges, Result, Timestamp, Type, Value, error};

use crate::catalog::{Dataflow, LANGUAGES, Offer, WindowOutline};
use crate::ddl::dataflow::parts;
use crate::session::{Compiled, INLINE, InStep, Session};
use crate::{ddl, stack};

/// How many rows a batch is planned for, unless it is one row.
const BATCH_ROWS: f64 = 10.0;
const TIMED_WINDOW_ROWS: f64 = 1000.0;

pub struct Graph {
    pub inputs: Vec<Input>,
    pub streams: Vec<PrivateStream>,
    pub windows: Vec<Arc<WindowPlan>>,
    pub steps: Vec<Step>,
    pub lanes: usize,
}

pub struct Input {
    pub table: Arc<Table>,
    /// As a step names it.
    pub name: String,
    /// For a change stream, whose changes it has.
    pub source: Option<(Arc<Table>, ChangeKind)>,
    pub since: Position,
    /// The places of the columns of `PARTITION BY`.
    pub key: Vec<usize>,
    /// Set if a window goes by its watermark.
    pub event_time: Option<EventTime>,
}

pub struct PrivateStream {
    pub table: Arc<Table>,
    event_time: Option<EventTime>,
}

pub struct WindowPlan {
    /// 0 until the definition has given it one.
    pub id: u32,
    pub table: Arc<Table>,
    pub set: usize,
    pub measure: Measure,
    /// In rows or in microseconds.
    pub size: i64,
    pub slide: i64,
    /// The public stream whose watermark it goes by.
    follows: Option<ObjectId>,
    /// The place of `_late`, if late rows are to be left out.
    pub late_column: Option<usize>,
    /// For a window by time, makes the value of `window_start` or `window_end`.
    pub bound: Option<fn(Timestamp) -> Value>,
    pub has_steps: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Rows,
    /// The time of each row's commit.
    Clock,
    Event(EventTime),
}

pub struct Step {
    pub name: String,
    pub cue: Cue,
    pub action: Action,
    /// Set if it runs for each row.
    pub new: Option<NewRow>,
    pub scope: InStep,
    /// Among what its scope seals, the places of the tables and public streams that earlier steps could write.
    pub newly_sealed: Vec<usize>,
    /// Of a block's body, in the statement that defines the dataflow.
    pub body_position: Option<usize>,
    /// Of its statement, likewise.
    pub position: usize,
    pub plans: Mutex<Vec<Arc<Compiled>>>,
}

pub enum Cue {
    Sets(Vec<usize>),
    Window(usize),
    /// Every so many microseconds.
    Timer(i64),
}

pub enum Action {
    /// With its text.
    Statement(ast::Statement, String),
    Block(Arc<Routine>),
}

/// What `NEW` is.
pub struct NewRow {
    table: Arc<Table>,
    /// As a record: its type, and the place of each field in the row.
    ty: Type,
    places: Vec<usize>,
    /// The places of the hidden columns that a block may name.
    hidden: Vec<usize>,
    /// Those of a block's arguments.
    pub types: Vec<Type>,
    /// Whether a plan reads the record, and not only single columns.
    is_read_whole: AtomicBool,
}

impl Graph {
    pub fn of_stored(session: &mut Session, definition: &Dataflow) -> Result<Graph> {
        let parsed = stack::deep(|| weir_parser::parse_graph(&definition.graph))?;
        let mut graph = Graph::new(session, definition, &parsed).map_err(|mut error| {
            error.position = None;
            error
        })?;
        graph.steps.iter_mut().for_each(|step| step.body_position = None);
        Ok(graph)
    }

    /// The definition has the inputs that the text names.
    pub fn new(session: &mut Session, definition: &Dataflow, parsed: &ast::Graph) -> Result<Graph> {
        parts::check_names(parsed)?;
        let inputs = definition.inputs.iter().map(|input| Input::new(session, definition, input.stream, input.since));
        let (streams, windows, steps) = Default::default();
        let mut graph =
            Graph { inputs: inputs.collect::<Result<_>>()?, streams, windows, steps, lanes: definition.lanes };
        graph.check_partition(definition)?;
        for stream in &parsed.streams {
            let (columns, event_time) = parts::private_stream(session, stream)?;
            graph.streams.push(PrivateStream { table: graph.private(&stream.name, columns), event_time });
        }
        for window in &parsed.windows {
            let plan = graph.window(session, definition, window, parsed)?;
            graph.windows.push(Arc::new(plan));
        }
        let batch_rows = if definition.by_row { 1.0 } else { BATCH_ROWS };
        let streams = graph.streams.iter().map(|stream| (stream.table.clone(), batch_rows));
        let rows =
            |window: &WindowPlan| if window.measure == Measure::Rows { window.size as f64 } else { TIMED_WINDOW_ROWS };
        let private: Arc<[_]> = streams.chain(graph.windows.iter().map(|it| (it.table.clone(), rows(it)))).collect();
        let mut sealed = Vec::from_iter(graph.windows.iter().map(|window| (window.table.id, unwritable(window))));
        for step in &parsed.steps {
            let name = if step.name.name.is_empty() { &definition.name } else { &step.name.name };
            let cue = graph.cue(session, step)?;
            let known = sealed.len();
            graph.seal(&cue, name, &mut sealed);
            let newly_sealed = (known..sealed.len()).filter(|at| !PRIVATE_IDS.contains(&sealed[*at].0.0)).collect();
            let is_batched = |(set, input): &(usize, &Input)| {
                input.source.is_some() || matches!(&cue, Cue::Sets(sets) if sets.contains(set))
            };
            let batched = graph.inputs.iter().enumerate().filter(is_batched).map(|(_, input)| input.table.id).collect();
            let names =
                StepNames { private: private.clone(), batched, batch_rows, sealed: sealed.clone(), survey: None };
            let scope =
                InStep { key: graph.steps.len() as u32 + 1, owner: session.context.role(), names: names.into() };
            let step = graph.step(step, name, cue, scope)?;
            graph.steps.push(Step { newly_sealed, ..step });
        }
        Ok(graph)
    }

    /// What `ISTREAM` and `CHANGES` read in its steps.
    pub fn offers(&self) -> Vec<Offer> {
        let offer = |input: &Input| {
            input.source.as_ref().map(|(source, kind)| Offer {
                source: source.id,
                kind: *kind,
                stream: input.table.clone(),
            })
        };
        self.inputs.iter().filter_map(offer).collect()
    }

    /// Steps are handed whole rows, so it takes the right to read them all. Their plans check the rest.
    pub fn check_rights(&self, session: &Session) -> Result<()> {
        let context = &session.context;
        for Input { table, source, .. } in &self.inputs {
            match source {
                Some((source, _)) => ddl::changes::check_rights(session, source)?,
                None => context.require(table.id, Privileges::SELECT)?,
            }
        }
        let has_block = self.steps.iter().any(|step| matches!(step.action, Action::Block(_)));
        let mut needed = LANGUAGES.iter().filter(|(_, name)| has_block && *name == Language::PlPgSql.name());
        needed.try_for_each(|(id, _)| context.require(*id, Privileges::USAGE))
    }

    fn check_partition(&self, definition: &Dataflow) -> Result<()> {
        let Some(first) = self.inputs.first() else { return Ok(()) };
        for (at, name) in definition.partition.iter().enumerate() {
            let ty = |input: &Input| input.table.columns[input.key[at]].ty.plain();
            let class = |ty: Type| match ty {
                Type::Int2 | Type::Int4 => Type::Int8.oid(),
                Type::Varchar(_) => Type::Text.oid(),
                _ => ty.oid(),
            };
            if let Some(other) = self.inputs.iter().find(|other| class(ty(other)) != class(ty(first))) {
                let types = format!("{} in {} and {} in {}", ty(first), first.name, ty(other), other.name);
                return Err(error!(DATATYPE_MISMATCH, "column \"{name}\" of PARTITION BY has type {types}"));
            }
        }
        Ok(())
    }

    fn private(&self, name: &Ident, columns: Vec<TableColumn>) -> Arc<Table> {
        let id = ObjectId(PRIVATE_IDS.start + (self.streams.len() + self.windows.len()) as u32);
        Arc::new(Table::new(id, String::new(), name.name.clone(), TableKind::System, columns))
    }

    fn table_of(&self, set: usize) -> &Arc<Table> {
        self.inputs.get(set).map_or_else(|| &self.streams[set - self.inputs.len()].table, |input| &input.table)
    }

    fn set_of(&self, session: &Session, ast::FlowInput { name, changes }: &ast::FlowInput) -> Result<usize> {
        let is_private = |stream: &PrivateStream| name.schema.is_none() && stream.table.name == name.name;
        if let Some(number) = self.streams.iter().position(is_private).filter(|_| changes.is_none()) {
            return Ok(self.inputs.len() + number);
        }
        let named = session.find_holder(name)?.map(|relation| relation.table.id);
        let is_meant = |input: &Input| match &input.source {
            Some((source, kind)) => (Some(source.id), Some(*kind)) == (named, *changes),
            None => (Some(input.table.id), None) == (named, *changes),
        };
        let other = || error!(UNDEFINED_TABLE, "\"{name}\" no longer names the input that it did").at(name.position);
        self.inputs.iter().position(is_meant).ok_or_else(other)
    }

    fn window(
        &mut self,
        session: &mut Session,
        definition: &Dataflow,
        window: &ast::FlowWindow,
        parsed: &ast::Graph,
    ) -> Result<WindowPlan> {
        let (set, name) = (self.set_of(session, &window.input)?, &window.name.name);
        let mut columns =
            Vec::from_iter(self.table_of(set).columns.iter().map(|it| TableColumn { default: None, ..it.clone() }));
        let event_time = match self.inputs.get_mut(set) {
            _ if !window.is_timed => None,
            Some(input) => {
                input.event_time = session
                    .storage()
                    .table(TableId(input.table.id.0), weir_storage::LockMode::AccessShare)?
                    .event_time();
                input.event_time
            }
            None => self.streams[set - self.inputs.len()].event_time,
        };
        let measure = if window.is_timed { event_time.map_or(Measure::Clock, Measure::Event) } else { Measure::Rows };
        let late_column = event_time.filter(|_| set < self.inputs.len()).map(|_| columns.len() - 1);
        let is_zoned = event_time.is_none_or(|it| matches!(columns[it.column].ty.plain(), Type::TimestampTz(_)));
        let (ty, bound): (_, fn(_) -> _) =
            if is_zoned { (Type::TIMESTAMPTZ, Value::TimestampTz) } else { (Type::TIMESTAMP, Value::Timestamp) };
        for bound in ["window_start", "window_end"].into_iter().filter(|_| window.is_timed) {
            if columns.iter().any(|column| column.name == bound) {
                let error =
                    error!(DUPLICATE_COLUMN, "column \"{bound}\" conflicts with a hidden column of window \"{name}\"");
                return Err(error.at(window.name.position));
            }
            columns.push(TableColumn { hidden: true, ..TableColumn::new(bound, ty) });
        }
        let ((size, slide), outline) =
            (parts::window_spans(session, window)?, definition.windows.iter().find(|it| it.name == *name));
        let plan = WindowPlan {
            id: outline.map_or(0, |outline| outline.id),
            table: self.private(&window.name, columns),
            set,
            measure,
            size,
            slide,
            follows: event_time.and(self.inputs.get(set)).map(|input| input.table.id),
            late_column,
            bound: window.is_timed.then_some(bound),
            has_steps: parsed
                .steps
                .iter()
                .any(|step| matches!(&step.cue, ast::Cue::On { input, .. } if parts::names(input, name))),
        };
        outline.map_or(Ok(()), |old| plan.check_keeps_rows(old)).map_err(|error| error.at(window.name.position))?;
        Ok(plan)
    }

    fn cue(&self, session: &mut Session, step: &ast::FlowStep) -> Result<Cue> {
        let input = match &step.cue {
            ast::Cue::Implied => return Ok(Cue::Sets((0..self.inputs.len()).collect())),
            ast::Cue::Every(every) => return parts::span(session, every, "EVERY").map(Cue::Timer),
            ast::Cue::On { input, .. } => input,
        };
        let (cue, set) = match self.windows.iter().position(|window| parts::names(input, &window.table.name)) {
            Some(window) => (Cue::Window(window), self.windows[window].set),
            None => self.set_of(session, input).map(|set| (Cue::Sets(vec![set]), set))?,
        };
        if self.steps.is_empty() && set >= self.inputs.len() {
            let (step, stream) = (&step.name.name, &self.table_of(set).name);
            return Err(error!(
                INVALID_OBJECT_DEFINITION,
                "no step before \"{step}\" can write to stream \"{stream}\""
            )
            .with_hint("Steps run in the order in which they are written.")
            .at(input.name.position));
        }
        Ok(cue)
    }

    /// From this step on, nothing may write what sets it off.
    fn seal(&self, cue: &Cue, step: &str, sealed: &mut Vec<(ObjectId, Error)>) {
        let sets = match cue {
            Cue::Sets(sets) => &sets[..],
            Cue::Window(window) => std::slice::from_ref(&self.windows[*window].set),
            Cue::Timer(_) => &[],
        };
        for set in sets {
            let source = self.inputs.get(*set).and_then(|input| input.source.as_ref());
            let table = source.map_or_else(|| self.table_of(*set), |(source, _)| source);
            if sealed.iter().all(|(id, _)| *id != table.id) {
                let error = error!(
                    INVALID_OBJECT_DEFINITION,
                    "cannot write to \"{}\", which feeds step \"{step}\"", table.name
                );
                sealed.push((table.id, error.with_hint("A step may write only to the inputs of later steps.")));
            }
        }
    }

    fn step(&self, step: &ast::FlowStep, name: &str, cue: Cue, scope: InStep) -> Result<Step> {
        let (statement, text) = (&step.statement.node, &step.statement.text);
        parts::check_step(step)?;
        let table = match &cue {
            _ if !matches!(step.cue, ast::Cue::On { for_each_row: true, .. }) => None,
            Cue::Sets(sets) => Some(self.table_of(sets[0])),
            Cue::Window(window) => Some(&self.windows[*window].table),
            Cue::Timer(_) => None,
        };
        let block = if let ast::Statement::Do(block) = statement { Some(&block.body) } else { None };
        let new = table.map(|table| NewRow::new(table, block.map_or("", |body| &body.text))).transpose()?;
        let action = match block {
            None => Action::Statement(statement.clone(), text.clone()),
            Some(body) => {
                let id = ObjectId(PRIVATE_IDS.start + scope.key);
                let mut routine =
                    Routine::new(id, String::new(), INLINE.to_owned(), Language::PlPgSql, body.text.clone());
                for (name, ty) in new.iter().flat_map(NewRow::inputs) {
                    routine.inputs.push(RoutineInput { name, pattern: Pattern::Exact(ty), default: None });
                    routine.modes.push(ParameterMode::In);
                }
                Action::Block(Arc::new(routine))
            }
        };
        let (body_position, position) = (block.and_then(|body| body.position), step.position);
        let (newly_sealed, plans) = Default::default();
        Ok(Step { name: name.to_owned(), cue, action, new, scope, newly_sealed, body_position, position, plans })
    }
}

impl Input {
    fn new(session: &Session, definition: &Dataflow, stream: ObjectId, since: Position) -> Result<Input> {
        let catalog = &session.context.catalog;
        let find = |id: ObjectId| {
            let dropped = || error!(UNDEFINED_TABLE, "relation with OID {} does not exist", id.0);
            catalog.relation(id).map(|relation| relation.table.clone()).ok_or_else(dropped)
        };
        let (table, changes) = (find(stream)?, catalog.change_stream(stream));
        let source = changes.map(|changes| find(changes.source).map(|source| (source, changes.kind))).transpose()?;
        let name =
            source.as_ref().map_or_else(|| table.name.clone(), |(it, kind)| format!("{}({})", kind.keyword(), it.name));
        let place = |column: &String| {
            let missing = || error!(UNDEFINED_COLUMN, "{name} has no column \"{column}\" for PARTITION BY");
            let place = table.column_position(column).ok_or_else(missing)?;
            let ty = table.columns[place].ty;
            let unequal = || error!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {ty}");
            ty.is_comparable().then_some(place).ok_or_else(unequal)
        };
        let key = definition.partition.iter().map(place).collect::<Result<_>>()?;
        Ok(Input { table, name, source, since, key, event_time: None })
    }
}

impl WindowPlan {
    /// Those of its input.
    pub fn stored_columns(&self) -> &[TableColumn] {
        &self.table.columns[..self.table.columns.len() - if self.bound.is_some() { 2 } else { 0 }]
    }

    pub fn outline(&self, id: u32) -> WindowOutline {
        let measure = match self.measure {
            Measure::Rows => "rows",
            Measure::Clock => "commit time",
            Measure::Event(_) => "event time",
        };
        let columns = self.table.visible_columns().map(|(_, column)| (column.name.clone(), column.ty.oid())).collect();
        let follows = self.follows.map_or(0, |stream| stream.0);
        WindowOutline { id, name: self.table.name.clone(), measure: measure.to_owned(), follows, columns }
    }

    fn check_keeps_rows(&self, old: &WindowOutline) -> Result<()> {
        let new = self.outline(old.id);
        let detail = match old.columns.iter().find(|column| !new.columns.contains(column)) {
            Some((name, _)) => format!("Its column \"{name}\" would go, or change its type."),
            None if old.measure != new.measure => {
                format!("It goes by {}, and would go by {}.", old.measure, new.measure)
            }
            None if old.follows != new.follows => "It would go by another stream's watermark.".to_owned(),
            None => return Ok(()),
        };
        Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "window \"{}\" would lose its rows", old.name)
            .with_detail(detail)
            .with_hint("To start it empty, give the window another name."))
    }
}

impl Step {
    /// Those of its statement: the columns of `NEW`, and then the record.
    pub fn parameters<'r>(&self, new: Option<&'r Row>) -> Cow<'r, [Value]> {
        match self.new.as_ref().zip(new) {
            Some((shape, row)) if shape.is_read_whole.load(Relaxed) => {
                row.iter().cloned().chain([shape.record(row)]).collect()
            }
            Some((_, row)) => Cow::Borrowed(row),
            None => Cow::Borrowed(&[]),
        }
    }
}

impl Variables for Step {
    fn find(&self, parts: &[String]) -> Option<(Variable<'_>, usize)> {
        let NewRow { table, ty, is_read_whole, .. } = self.new.as_ref().filter(|_| parts[0] == "new")?;
        if let Some(slot) = parts.get(1).and_then(|name| table.column_position(name)) {
            return Some((Variable { name: &table.columns[slot].name, slot, ty: table.columns[slot].ty }, 2));
        }
        is_read_whole.store(true, Relaxed);
        Some((Variable { name: "new", slot: table.columns.len(), ty: *ty }, 1))
    }
}

impl NewRow {
    fn new(table: &Arc<Table>, body: &str) -> Result<NewRow> {
        let (body, columns) = (body.to_ascii_lowercase(), &table.columns);
        let places = Vec::from_iter(table.visible_columns().map(|(at, _)| at));
        let hidden =
            Vec::from_iter((0..columns.len()).filter(|at| columns[*at].hidden && body.contains(&columns[*at].name)));
        let ty = Type::row(
            places.iter().map(|at| Field { name: columns[*at].name.clone(), ty: columns[*at].ty }).collect(),
        )?;
        let types = [ty].into_iter().chain(hidden.iter().map(|at| columns[*at].ty)).collect();
        Ok(NewRow { table: table.clone(), ty, places, hidden, types, is_read_whole: AtomicBool::new(false) })
    }

    /// The parameters of a block. A record has no hidden fields, so each of those is one, named like `new._offset`.
    fn inputs(&self) -> impl Iterator<Item = (String, Type)> {
        let hidden = self.hidden.iter().map(|at| format!("new.{}", self.table.columns[*at].name));
        ["new".to_owned()].into_iter().chain(hidden).zip(self.types.iter().copied())
    }

    pub fn arguments(&self, row: &Row) -> SmallVec<[Value; 2]> {
        [self.record(row)].into_iter().chain(self.hidden.iter().map(|at| row[*at].clone())).collect()
    }

    fn record(&self, row: &Row) -> Value {
        Value::Record(self.places.iter().map(|at| row[*at].clone()).collect())
    }
}

fn unwritable(window: &WindowPlan) -> Error {
    error!(WRONG_OBJECT_TYPE, "cannot change window \"{}\"", window.table.name)
        .with_hint("Write to the stream that it is on.")
}
