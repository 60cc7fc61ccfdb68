//! Runs the built-in functions that consult a table, and gets them its digest.
//!
//! The table is read by an ordinary query, at the calling statement's snapshot and with the current role. Every call locks
//! and checks that query's plan, so rights, policies and DDL count as they do anywhere. Only running it is spared, when a
//! digest of the very same rows is at hand. `source` says when rows are the same, and `shelf` keeps the digests.

mod shelf;
mod source;

use std::sync::{Arc, Weak};

use weir_exec::{Origin, Tables};
use weir_functions::{Consultation, Context, Digest, FunctionRef, RoutineCall};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Parameters, Statement};
use weir_storage::{Access, Snapshot};
use weir_types::{Error, Purpose, Reservation, Result, Value, error};

pub use self::shelf::Digests;
use self::shelf::Slot;
pub(super) use self::source::Source;
use self::source::State;
use super::{Compiled, Session, Style};
use crate::stack;

/// A connection keeps this many plans, and then starts over.
const MOST_QUERIES: usize = 32;
/// The budget is told of a growing digest after so many rows.
const ROWS_BETWEEN_CHARGES: usize = 256;

/// What a connection keeps from one call to the next.
#[derive(Default)]
pub struct Consulting {
    queries: Vec<Query>,
    /// The tables that are being digested. A view may itself consult another.
    pub(super) digesting: Vec<ObjectId>,
}

/// The digests that hold for one transaction or statement only. They go when the transaction ends.
#[derive(Default)]
pub struct PrivateDigests(Vec<(Purport, Arc<Slot>)>);

struct Query {
    purport: Purport,
    plan: Arc<Compiled>,
    source: Arc<Source>,
    last: Option<(State, Weak<Slot>)>,
}

/// Which parameter of which function a table is read for, and by whom.
#[derive(Clone, Copy, PartialEq)]
struct Purport {
    parameter: (u32, usize),
    table: ObjectId,
    role: ObjectId,
}

impl Session {
    /// Lends the function to `run`, while the context has the digests that its arguments ask for.
    pub(super) fn consult<T>(
        &mut self,
        call: RoutineCall,
        arguments: &[Value],
        origin: Origin<'_>,
        run: impl FnOnce(&FunctionRef, &dyn Context) -> Result<T>,
    ) -> Result<T> {
        let shared = self.shared.clone();
        let function = shared.functions.consultants().find(|(id, _)| *id == call.id).map(|(_, function)| function);
        let function = function.ok_or_else(|| Error::internal("no such function consults a table"))?;
        let suspended = self.storage().suspend_statement();
        let snapshot = origin.snapshot.cloned().unwrap_or_else(|| self.snapshot(Access::Read));
        let digests = function.consultations().filter_map(|(place, consultation)| {
            let table = ObjectId(consultation.table(arguments.get(place)?)?);
            let purport = Purport { parameter: (call.id, place), table, role: self.context.role() };
            Some(self.digest(purport, consultation, &snapshot).map(|digest| (place, digest)))
        });
        let digests = digests.collect::<Result<Vec<_>>>();
        self.storage().resume_statement(suspended);
        self.context.digests = digests.map_err(|mut error| {
            error.position = None;
            error
        })?;
        let outcome = run(function, &self.context);
        self.context.digests.clear();
        outcome
    }

    /// The query that reads a table for a function.
    pub(super) fn consulting_query(
        &self,
        table: ObjectId,
        consultation: &Consultation,
        expand: &[ObjectId],
    ) -> Result<Statement> {
        let missing = || error!(UNDEFINED_TABLE, "relation with OID {} does not exist", table.0);
        let table = &self.context.catalog.relation(table).ok_or_else(missing)?.table;
        let has = |name: &str| table.columns.iter().any(|column| column.name == name && !column.dropped);
        consultation.check_columns(&table.name, has)?;
        let columns = consultation.columns.iter().map(|(name, ty)| match has(name) {
            true => format!("{}::{ty}", quote_identifier(name)),
            false => format!("NULL::{ty}"),
        });
        let (columns, name) =
            (Vec::from_iter(columns).join(", "), [&table.schema, &table.name].map(|it| quote_identifier(it)));
        let parsed = weir_parser::parse(&format!("SELECT {columns} FROM {}", name.join(".")))?;
        let parsed = parsed.first().ok_or_else(|| Error::internal("a query is no statement"))?;
        self.bind(expand, |environment| weir_plan::plan_statement(&parsed.statement, environment, Parameters::None))
    }

    fn digest(&mut self, purport: Purport, consultation: &Consultation, snapshot: &Snapshot) -> Result<Digest> {
        if self.calls.consulting.digesting.contains(&purport.table) {
            let (parameter, name) = (consultation.parameter, self.context.catalog.relation(purport.table));
            let name = name.map_or("", |relation| &relation.table.name);
            return Err(error!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in {parameter} \"{name}\""));
        }
        let (plan, tables) =
            self.lock_plan(|session, expand| session.consulting_plan(purport, consultation, expand))?;
        let source = self.query(purport)?.source.clone();
        let state = source.state(self, (&plan, &tables), snapshot);
        let last = self.query(purport)?.last.as_ref().filter(|(last, _)| *last == state);
        let slot = match last.and_then(|(_, slot)| slot.upgrade()) {
            Some(slot) => slot,
            None => {
                self.work.digests.0.retain(|(other, _)| *other != purport);
                let slot = if state.is_private() { Arc::default() } else { self.shared.digests.slot(&source, &state) };
                self.work.digests.0.extend(state.is_private().then(|| (purport, slot.clone())));
                self.query(purport)?.last = Some((state, Arc::downgrade(&slot)));
                slot
            }
        };
        self.shared.digests.note_use(&slot);
        slot.digest(&self.context.interrupt.clone(), || {
            self.calls.consulting.digesting.push(purport.table);
            let made = stack::with(plan.stack, || self.make_digest((&plan, tables), consultation, (snapshot, &slot)));
            self.calls.consulting.digesting.pop();
            made.map_err(|error| error.with_context(format!("reading the table for {}", consultation.parameter)))
        })
    }

    fn query(&mut self, purport: Purport) -> Result<&mut Query> {
        let found = self.calls.consulting.queries.iter_mut().find(|query| query.purport == purport);
        found.ok_or_else(|| Error::internal("a consulted table has no plan"))
    }

    fn consulting_plan(
        &mut self,
        purport: Purport,
        consultation: &Consultation,
        expand: &[ObjectId],
    ) -> Result<Arc<Compiled>> {
        let holds = |query: &&Query| self.with_conditions(expand, |conditions| query.plan.holds_for(conditions));
        if let Some(known) = self.calls.consulting.queries.iter().find(|query| query.purport == purport).filter(holds) {
            return Ok(known.plan.clone());
        }
        let statement = self.consulting_query(purport.table, consultation, expand)?;
        let source = Arc::new(Source::new(purport.parameter, &statement));
        let plan = self.compile(expand, Style::Plain, |_| Ok(statement))?;
        let queries = &mut self.calls.consulting.queries;
        let is_full = queries.len() >= MOST_QUERIES;
        queries.retain(|query| query.purport != purport && !is_full);
        queries.push(Query { purport, plan: plan.clone(), source, last: None });
        Ok(plan)
    }

    fn make_digest(
        &mut self,
        (plan, tables): (&Compiled, Tables),
        consultation: &Consultation,
        (snapshot, slot): (&Snapshot, &Arc<Slot>),
    ) -> Result<(Digest, Reservation)> {
        if plan.program.access() == Access::Write {
            return Err(Error::unsupported(format_args!("a {} whose query locks rows", consultation.parameter)));
        }
        let (shared, mut digester, mut rows) = (self.shared.clone(), (consultation.start)(), 0);
        let mut memory = shared.budget.lasting(Purpose::Statement);
        let mut charge = |bytes| {
            // The other digests can be made again.
            memory.fit(bytes).or_else(|_| {
                shared.digests.keep_only(slot);
                memory.fit(bytes)
            })
        };
        let mut cursor = self.open_at(plan, tables, snapshot.clone(), Vec::new())?;
        while let Some(row) = cursor.next(self)? {
            digester.push(row)?;
            rows += 1;
            if rows % ROWS_BETWEEN_CHARGES == 0 {
                charge(digester.bytes())?;
            }
        }
        let (digest, bytes) = digester.finish(&self.context.interrupt)?;
        charge(bytes).map(|()| (digest, memory))
    }
}
