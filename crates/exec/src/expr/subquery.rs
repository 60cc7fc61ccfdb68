//! Subqueries that give one value: scalar, `ARRAY(...)` and `EXISTS`.
//!
//! The result is remembered by the values of the enclosing columns that the subquery reads. One that reads none so runs
//! once, and a correlated one once for each distinct row of them.

use weir_functions::Volatility;
use weir_plan::{Plan, Subquery, SubqueryKind};
use weir_types::{Budget, Reservation, Result, Value, error};

use super::Operand;
use crate::compiler::{Compiler, Demand};
use crate::frame::{CellState, Dependencies, Frame};
use crate::operator::{Node, Operator};
use crate::rows::Keys;

/// A full memo starts again if it has been of use, and is given up if not.
const MEMO_BYTES: usize = 8 << 20;

/// A subquery's plan.
pub(super) struct Subplan {
    pub node: Node,
    pub dependencies: Dependencies,
    /// Whether the same enclosing values may stand for the same rows. As in PostgreSQL, a subquery that is not
    /// correlated runs once even if it is volatile.
    pub repeatable: bool,
}

#[derive(Clone, Copy)]
enum Answer {
    Only(usize),
    Array(usize),
    Exists,
}

struct State {
    rows: Box<dyn Operator>,
    known: Known,
}

enum Known {
    /// For a subquery that is not correlated.
    Once(Option<(Value, Option<Reservation>)>),
    ByKey(Box<Memo>),
    Nothing,
}

struct Memo {
    keys: Keys,
    results: Vec<Value>,
    key: Vec<Value>,
    hits: usize,
}

impl Compiler<'_> {
    pub(super) fn subquery(&mut self, subquery: &Subquery) -> Result<Operand> {
        let (answer, share) = match &subquery.kind {
            SubqueryKind::Scalar(column) => (Answer::Only(self.read(*column)), 1.0),
            SubqueryKind::Array(column) => (Answer::Array(self.read(*column)), 1.0),
            SubqueryKind::Exists => (Answer::Exists, 1.0 / subquery.plan.estimated_rows().max(1.0)),
            SubqueryKind::Any(test) => return self.quantified(&subquery.plan, test),
        };
        let (subplan, cell) = (self.subplan(&subquery.plan, share)?, self.cell());
        Ok(Operand::computed(move |frame| {
            let create = |budget: &Budget| State::new(&subplan, budget);
            frame.with_cell(cell, create, |state, frame| state.answer(answer, subplan.dependencies.slots(), frame))
        }))
    }

    pub(super) fn subplan(&mut self, plan: &Plan, share: f64) -> Result<Subplan> {
        let dependencies = self.dependencies(plan);
        let correlated = !dependencies.slots().is_empty();
        let caching = std::mem::replace(&mut self.caching, true);
        let node = self.repeating(correlated, |compiler| compiler.plan(plan, Demand::share(share)))?;
        self.caching = caching;
        self.outliner.set_aside(if correlated { "SubPlan" } else { "InitPlan" });
        Ok(Subplan { node, dependencies, repeatable: !correlated || plan.volatility() != Volatility::Volatile })
    }
}

impl State {
    fn new(subplan: &Subplan, budget: &Budget) -> State {
        let width = subplan.dependencies.slots().len();
        let memo = || Memo { keys: Keys::new(width, budget), results: Vec::new(), key: Vec::new(), hits: 0 };
        let known = match width {
            _ if !subplan.repeatable => Known::Nothing,
            0 => Known::Once(None),
            _ => Known::ByKey(Box::new(memo())),
        };
        State { rows: subplan.node.instantiate(budget), known }
    }

    fn answer(&mut self, answer: Answer, dependencies: &[usize], frame: &mut Frame<'_>) -> Result<Value> {
        match &mut self.known {
            Known::Once(Some((value, _))) => Ok(value.clone()),
            Known::Once(unknown) => {
                let value = answer.of(&mut *self.rows, frame)?;
                // It must not run again, so it is kept even if there is no room.
                let memory = frame.host()?.budget().reserve(value.heap_size()).unwrap_or_default();
                *unknown = Some((value.clone(), memory));
                Ok(value)
            }
            Known::ByKey(memo) => {
                if let Some(known) = memo.recall(dependencies, frame) {
                    return Ok(known);
                }
                let value = answer.of(&mut *self.rows, frame)?;
                if !memo.remember(&value) {
                    self.known = Known::Nothing;
                }
                Ok(value)
            }
            Known::Nothing => answer.of(&mut *self.rows, frame),
        }
    }
}

impl CellState for State {
    fn release(&mut self) -> bool {
        let Known::Once(known) = &mut self.known else { return false };
        *known = None;
        self.rows.release()
    }
}

impl Answer {
    fn of(self, rows: &mut dyn Operator, frame: &mut Frame<'_>) -> Result<Value> {
        rows.open(frame)?;
        match self {
            Answer::Exists => rows.next(frame).map(Value::Bool),
            Answer::Only(slot) => {
                if !rows.next(frame)? {
                    return Ok(Value::Null);
                }
                let value = frame.slots[slot].clone();
                if rows.next(frame)? {
                    let message = "more than one row returned by a subquery used as an expression";
                    return Err(error!(CARDINALITY_VIOLATION, "{message}"));
                }
                Ok(value)
            }
            Answer::Array(slot) => {
                let (mut elements, mut memory) = (Vec::new(), frame.host()?.budget().reservation());
                while rows.next(frame)? {
                    memory.grow(size_of::<Value>() + frame.slots[slot].heap_size())?;
                    elements.push(frame.slots[slot].clone());
                }
                Ok(elements.into())
            }
        }
    }
}

impl Memo {
    fn recall(&mut self, dependencies: &[usize], frame: &Frame<'_>) -> Option<Value> {
        self.key.clear();
        self.key.extend(frame.values(dependencies));
        let number = self.keys.find(&self.key)?;
        // Equal is not enough: the result may show whether it came from 1.0 or from 1.00.
        self.keys.rows().get(number).iter().zip(&self.key).all(|(known, asked)| known.identical(asked)).then(|| {
            self.hits += 1;
            self.results[number].clone()
        })
    }

    /// Keeps the result for the key last asked for. False means that the memo is not worth its memory.
    fn remember(&mut self, result: &Value) -> bool {
        if self.keys.rows().bytes() > MEMO_BYTES {
            if std::mem::take(&mut self.hits) < self.results.len() / 8 {
                return false;
            }
            self.keys.clear();
            self.results.clear();
        }
        let Ok((_, new)) = self.keys.intern(&self.key) else { return false };
        if new {
            self.results.push(result.clone());
        }
        !new || self.keys.charge(size_of::<Value>() + result.heap_size()).is_ok()
    }
}
