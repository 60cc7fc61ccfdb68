//! `WITH`. A definition's rows are made as its scans ask for them, and kept in a cell that they share. So a recursion
//! with no end is fine under a `LIMIT`.

use std::sync::Arc;

use weir_plan::{Branch, CteId, CteScan, Plan};
use weir_types::{Budget, Error, Result};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::frame::{Cell, CellState, Dependencies, Frame};
use crate::rows::Rows;

/// Where the scans of a CTE find their rows.
#[derive(Clone)]
pub(crate) enum Source {
    Definition(Arc<Definition>),
    /// The cell holds the [`Rows`] of a recursion's last round.
    Round(Cell),
}

pub(crate) struct Definition {
    cell: Cell,
    node: Node,
    slots: Vec<usize>,
    dependencies: Dependencies,
}

/// What a definition has produced.
struct Produced {
    input: Box<dyn Operator>,
    dependencies: Dependencies,
    stage: Stage,
    rows: Rows,
}

#[derive(PartialEq)]
enum Stage {
    New,
    Open,
    Done,
}

struct With {
    definition: Arc<Definition>,
    body: Box<dyn Operator>,
}

struct Scan {
    code: Arc<(Source, Vec<usize>)>,
    next: usize,
}

pub(super) fn with(compiler: &mut Compiler<'_>, id: CteId, branch: &Branch, body: &Plan, share: f64) -> Result<Node> {
    let slots = compiler.read_all(&branch.columns);
    let (node, dependencies) = compiler.kept(&branch.plan)?;
    compiler.outliner.set_aside("CTE");
    compiler.outliner.hide();
    let definition = Arc::new(Definition { cell: compiler.cell(), node, slots, dependencies });
    if branch.plan.writes() {
        compiler.needs.writing_ctes.push(definition.clone());
    }
    compiler.ctes.push((id, Source::Definition(definition.clone())));
    let body = compiler.plan(body, Demand::share(share))?;
    compiler.ctes.pop();
    Ok(Node::new(body, move |body, budget| With { definition: definition.clone(), body: body.instantiate(budget) }))
}

pub(super) fn scan(compiler: &mut Compiler<'_>, scan: &CteScan) -> Result<Node> {
    let found = compiler.ctes.iter().rev().find(|(id, _)| *id == scan.id).map(|(_, source)| source.clone());
    let source = found.ok_or_else(|| Error::internal(format!("\"{}\" is read outside its WITH", scan.name)))?;
    if matches!(source, Source::Round(_)) {
        compiler.outliner.rename(|| format!("WorkTable Scan on {}", scan.name));
    }
    Ok(Node::new((source, compiler.slots(&scan.columns)), |code, _| Scan { code, next: 0 }))
}

impl Definition {
    /// Runs it to its end.
    pub fn complete(&self, frame: &mut Frame<'_>) -> Result<()> {
        self.with_rows(frame, |produced, frame| {
            while produced.advance(&self.slots, frame)? {}
            Ok(())
        })
    }

    fn with_rows<R>(
        &self,
        frame: &mut Frame<'_>,
        work: impl FnOnce(&mut Produced, &mut Frame<'_>) -> Result<R>,
    ) -> Result<R> {
        let create = |budget: &Budget| Produced {
            input: self.node.instantiate(budget),
            dependencies: self.dependencies.clone(),
            stage: Stage::New,
            rows: Rows::new(self.slots.len(), budget),
        };
        frame.with_cell(self.cell, create, work)
    }
}

impl Produced {
    /// Adds a row, if there is one more.
    fn advance(&mut self, slots: &[usize], frame: &mut Frame<'_>) -> Result<bool> {
        if self.stage == Stage::New {
            self.input.open(frame)?;
            self.stage = Stage::Open;
        }
        if self.stage == Stage::Done || !self.input.next(frame)? {
            self.stage = Stage::Done;
            return Ok(false);
        }
        self.rows.push(frame.values(slots)).map(|()| true)
    }
}

impl Operator for With {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.definition.with_rows(frame, |produced, frame| {
            if produced.dependencies.changed(frame) {
                produced.stage = Stage::New;
                produced.rows.clear();
            }
            Ok(())
        })?;
        self.body.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        self.body.next(frame)
    }
}

impl Operator for Scan {
    fn open(&mut self, _: &mut Frame<'_>) -> Result<()> {
        self.next = 0;
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let ((source, slots), next) = (&*self.code, &mut self.next);
        match source {
            Source::Definition(definition) => definition.with_rows(frame, |produced, frame| {
                if *next == produced.rows.len() {
                    produced.advance(&definition.slots, frame)?;
                }
                frame.replay(slots, &produced.rows, next)
            }),
            Source::Round(cell) => {
                let create = |budget: &Budget| Rows::new(slots.len(), budget);
                frame.with_cell(*cell, create, |rows, frame| frame.replay(slots, rows, next))
            }
        }
    }
}

impl CellState for Produced {}

/// The last round of a recursion.
impl CellState for Rows {}
