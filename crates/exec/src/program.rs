//! A compiled statement, and one run of it.

use std::sync::Arc;

use smallvec::SmallVec;
use weir_plan::{ObjectId, Statement, TableKind};
use weir_storage::{Access, LockMode, Snapshot, Table, TableId, Transaction};
use weir_types::{Error, Result, Value};

use crate::compiler::{Compiler, Demand, Needs};
use crate::explain::Outline;
use crate::frame::{Caller, Frame, Run};
use crate::operator::{Node, Operator};
use crate::rows::Rows;
use crate::{Explain, Host, Offer};

/// Holds nothing of any run, so it can be cached and shared.
pub struct Program(Arc<Code>);

/// The locked tables of one run.
pub struct Tables(SmallVec<[(ObjectId, Table); 2]>);

/// One run of a [`Program`]. It borrows nothing, so it can be left between two rows and resumed later.
pub struct Cursor {
    code: Arc<Code>,
    stage: Stage,
    slots: Vec<Value>,
    parameters: Vec<Value>,
    run: Run,
    ticks: u32,
    row: Vec<Value>,
}

struct Code {
    root: Node,
    output: Vec<usize>,
    slots: usize,
    needs: Needs,
    outline: Option<Outline>,
}

enum Stage {
    New,
    Streaming(Box<dyn Operator>),
    /// The rows of a finished write, and the number of the next.
    Replaying(Rows, usize),
    Done,
}

impl Program {
    pub fn compile(statement: &Statement, offer: Option<Offer<'_>>) -> Result<Program> {
        Program::build(statement, offer, false)
    }

    /// Compiles for [`Program::explain`]. Each operator counts its rows and its time.
    pub fn instrumented(statement: &Statement, offer: Option<Offer<'_>>) -> Result<Program> {
        Program::build(statement, offer, true)
    }

    /// The kind of snapshot that a run needs.
    pub fn access(&self) -> Access {
        if self.0.needs.locks_rows || self.0.needs.writes { Access::Write } else { Access::Read }
    }

    /// Takes the statement's table locks. Take the snapshot afterwards, so that it sees what a wait was for.
    pub fn lock(&self, transaction: &mut Transaction) -> Result<Tables> {
        let lock = |(id, mode): &(ObjectId, LockMode)| Ok((*id, transaction.table(TableId(id.0), *mode)?));
        self.0.needs.locks.iter().map(lock).collect::<Result<_>>().map(Tables)
    }

    pub fn open(&self, tables: Tables, snapshot: Snapshot, parameters: Vec<Value>) -> Cursor {
        let cells = std::iter::repeat_with(|| None).take(self.0.needs.cells).collect();
        Cursor {
            code: self.0.clone(),
            stage: Stage::New,
            slots: vec![Value::Null; self.0.slots],
            parameters,
            run: Run { snapshot, tables, cells },
            ticks: 0,
            row: Vec::new(),
        }
    }

    /// The lines of `EXPLAIN`; none unless the program is [`Program::instrumented`].
    pub fn explain(&self, options: Explain) -> Vec<String> {
        self.0.outline.as_ref().map(|outline| outline.lines(options)).unwrap_or_default()
    }

    fn build(statement: &Statement, offer: Option<Offer<'_>>, explained: bool) -> Result<Program> {
        let mut compiler = Compiler::new(&statement.column_names, offer, explained);
        let output = statement.output.iter().flatten().map(|output| compiler.read(output.column)).collect();
        let root = compiler.plan(&statement.plan, Demand::ALL)?;
        for (table, _) in statement.tables.iter().filter(|(table, _)| table.kind != TableKind::System) {
            compiler.needs.lock(table.id, LockMode::AccessShare);
        }
        let (slots, outline) = (compiler.slot_count(), compiler.outliner.finish());
        Ok(Program(Arc::new(Code { root, output, slots, needs: compiler.needs, outline })))
    }
}

impl Tables {
    pub fn get(&self, id: ObjectId) -> Option<&Table> {
        self.0.iter().find(|(known, _)| *known == id).map(|(_, table)| table)
    }

    pub(crate) fn require(&self, id: ObjectId) -> Result<&Table> {
        self.get(id).ok_or_else(|| Error::internal(format!("relation {} is not locked", id.0)))
    }
}

impl Cursor {
    /// The statement's output columns or, if it has none, an empty row for each row that its tag counts.
    ///
    /// A statement that writes runs to its end in the first call, so that it is never left half done. After an error
    /// there are no more rows.
    pub fn next(&mut self, host: &mut dyn Host) -> Result<Option<&[Value]>> {
        let caller = Caller::Statement(host, &mut self.run);
        let mut frame = Frame { slots: &mut self.slots, parameters: &self.parameters, ticks: self.ticks, caller };
        self.row.clear();
        let found = self.stage.advance(&self.code, &mut frame, &mut self.row);
        self.ticks = frame.ticks;
        if !matches!(found, Ok(true)) {
            self.stage = Stage::Done;
            self.run.cells.clear();
        }
        Ok(found?.then_some(&self.row))
    }
}

impl Stage {
    fn advance(&mut self, code: &Code, frame: &mut Frame<'_>, row: &mut Vec<Value>) -> Result<bool> {
        frame.tick()?;
        match self {
            Stage::New => {
                *self = Stage::start(code, frame)?;
                return self.advance(code, frame, row);
            }
            Stage::Streaming(root) => {
                if !root.next(frame)? {
                    return Ok(false);
                }
                row.extend(frame.values(&code.output));
            }
            Stage::Replaying(rows, next) if *next < rows.len() => {
                row.extend_from_slice(rows.get(*next));
                *next += 1;
            }
            Stage::Replaying(..) | Stage::Done => return Ok(false),
        }
        Ok(true)
    }

    fn start(code: &Code, frame: &mut Frame<'_>) -> Result<Stage> {
        let mut root = code.root.instantiate(frame.host()?.budget());
        root.open(frame)?;
        if !code.needs.writes {
            return Ok(Stage::Streaming(root));
        }
        let mut rows = Rows::new(code.output.len(), frame.host()?.budget());
        while root.next(frame)? {
            rows.push(frame.values(&code.output))?;
        }
        // As in PostgreSQL, the writes that nothing has read come after the main statement, last first.
        for definition in code.needs.writing_ctes.iter().rev() {
            definition.complete(frame)?;
        }
        Ok(Stage::Replaying(rows, 0))
    }
}
