//! `INSERT`. A row is passed on before it is stored, which no one can tell: a write runs to its end before its first
//! row goes out.

use std::sync::Arc;

use weir_functions::Volatility;
use weir_plan::{Branch, Expr, Table, TriggerEvent};
use weir_storage::LockMode;
use weir_types::Result;

use super::{Node, Operator};
use crate::Inserter;
use crate::compiler::{Compiler, Demand, Positional};
use crate::constraint::Guard;
use crate::frame::Frame;

/// Below the estimate for a function whose number of rows is unknown.
const SHORT_INPUT: f64 = 500.0;

struct Code {
    table: Arc<Table>,
    /// Each row is stored before the next is computed, so that nothing is drawn from a sequence past a duplicate key.
    is_eager: bool,
    /// Likewise, and however many there are, for a user's function that may read them.
    is_watched: bool,
    /// Whether nothing has to see the rows one by one.
    takes_columns: bool,
    input: Positional,
}

struct Insert {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    inserter: Option<Inserter>,
    /// The rows that have gone in as columns, and are yet to be counted above.
    uncounted: usize,
}

/// For a table with triggers, each of which must see the rows before its own.
struct Firing {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    guard: Option<Guard>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, table: &Arc<Table>, input: &Branch) -> Result<Node> {
    compiler.needs.lock(table.id, LockMode::RowExclusive);
    compiler.needs.writes = true;
    let is_eager = input.plan.volatility() == Volatility::Volatile && input.plan.estimated_rows() <= SHORT_INPUT;
    let is_watched = input.plan.contains(&|node| {
        let mut calls = false;
        node.for_each_expr(&mut |expr| calls |= expr.contains(&Expr::calls_volatile_routine));
        calls
    });
    let takes_columns = !Guard::concerns_insert(table)
        && table.triggers.is_empty()
        && !is_watched
        && !is_eager
        && !input.columns.iter().any(|column| compiler.is_read(*column));
    let slots = compiler.read_all(&input.columns);
    let input = Positional { node: compiler.plan(&input.plan, Demand { takes_columns, ..Demand::ALL })?, slots };
    let code = Code { table: table.clone(), is_eager, is_watched, takes_columns, input };
    if !table.triggers.is_empty() {
        return Ok(Node::new(code, |code, budget| Firing {
            input: code.input.node.instantiate(budget),
            code,
            guard: None,
        }));
    }
    Ok(Node::new(code, |code, budget| Insert {
        input: code.input.node.instantiate(budget),
        code,
        inserter: None,
        uncounted: 0,
    }))
}

impl Operator for Insert {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let stored = frame.table(self.code.table.id)?.0.clone();
        self.inserter = Some(Inserter::of_locked(self.code.table.clone(), stored, frame.host()?)?);
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(inserter) = &mut self.inserter else { return Ok(false) };
        if self.uncounted > 0 {
            self.uncounted -= 1;
            return Ok(true);
        }
        if self.code.takes_columns
            && inserter.is_bulk()
            && let Some(columns) = self.input.take_columns(&self.code.input.slots)
        {
            self.uncounted = columns.rows - 1;
            return inserter.push_columns(columns, frame.host()?).map(|()| true);
        }
        while self.input.next(frame)? {
            let (slots, host) = frame.slots_and_host()?;
            if !inserter.add(|position| &slots[self.code.input.slots[position]], host)? {
                continue;
            }
            if self.code.is_watched {
                inserter.flush(host)?;
            } else if self.code.is_eager {
                inserter.write_few(host)?;
            }
            return Ok(true);
        }
        let (host, _, queue) = frame.writing(self.code.table.id)?;
        queue.append(inserter.end(host)?, host.budget());
        Ok(false)
    }

    fn release(&mut self) -> bool {
        (self.inserter, self.uncounted) = (None, 0);
        self.input.release()
    }
}

impl Operator for Firing {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let (host, _, queue) = frame.writing(self.code.table.id)?;
        self.guard.insert(Guard::new(&self.code.table, true, host)?).begin(TriggerEvent::Insert, &[], queue, host)?;
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let (Some(guard), Code { table, input, .. }) = (&mut self.guard, &*self.code) else { return Ok(false) };
        while self.input.next(frame)? {
            let row = frame.values(&input.slots).collect();
            let (host, stored, queue) = frame.writing(table.id)?;
            if let Some(row) = guard.insert((table, stored), row, queue, host)? {
                frame.store(&input.slots, &row);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        self.guard = None;
        self.input.release()
    }
}
