//! `IN`, `ANY` and `ALL` over a subquery.
//!
//! While the enclosing columns that the subquery reads keep changing, its rows are tested as they come. Once they stay
//! the same, or if there are none, the rows are kept: hashed if the test is of equalities, and in a list otherwise.
//!
//! A hash finds only true matches. Without one, the answer is still null if some row could match but for nulls:
//! `(1, 2) IN (VALUES (1, NULL))` is null, and `(1, 2) IN (VALUES (3, NULL))` is false.

use weir_plan::{ColumnSet, Comparison, Expr, Plan};
use weir_types::{Budget, Result, Value};

use super::predicate::any;
use super::subquery::Subplan;
use super::{Operand, Predicate, evaluate};
use crate::compiler::Compiler;
use crate::frame::{CellState, Dependencies, Frame};
use crate::operator::Operator;
use crate::rows::{Keys, Rows};

enum Test {
    Equalities {
        outer: Vec<Operand>,
        inner: Vec<Operand>,
    },
    /// With the subquery's columns that it reads.
    Other(Predicate, Vec<usize>),
}

struct State {
    rows: Box<dyn Operator>,
    dependencies: Dependencies,
    kept: bool,
    /// The rows that a hash can find: for equalities, those with no null.
    hashed: Keys,
    /// For equalities, the distinct rows with a null.
    partial: Keys,
    listed: Rows,
    outer: Vec<Value>,
    inner: Vec<Value>,
}

impl Compiler<'_> {
    pub(super) fn quantified(&mut self, plan: &Plan, test: &Expr) -> Result<Operand> {
        let own = plan.output().iter().map(|column| column.id).collect();
        let test = match equalities(test, &own) {
            Some(pairs) => Test::Equalities {
                outer: self.operands(pairs.iter().map(|pair| pair.0))?,
                inner: self.operands(pairs.iter().map(|pair| pair.1))?,
            },
            None => Test::Other(self.predicate(test)?, self.live(plan)),
        };
        let (subplan, cell) = (self.subplan(plan, 1.0)?, self.cell());
        Ok(Operand::computed(move |frame| {
            let create = |budget: &Budget| State::new(&subplan, &test, budget);
            frame
                .with_cell(cell, create, |state, frame| state.answer(&test, subplan.repeatable, frame))
                .map(Value::from)
        }))
    }
}

/// The test as pairs of an expression of the enclosing row and one of the subquery's `own` columns.
fn equalities<'e>(test: &'e Expr, own: &ColumnSet) -> Option<Vec<(&'e Expr, &'e Expr)>> {
    let terms = if let Expr::And(terms) = test { terms } else { std::slice::from_ref(test) };
    let pair = |term: &'e Expr| {
        let Expr::Compare { op: Comparison::Equal, left, right } = term else { return None };
        [(&**left, &**right), (&**right, &**left)].into_iter().find(|(outer, inner)| {
            outer.columns().is_disjoint(own) && inner.columns().is_subset(own) && !inner.is_volatile()
        })
    };
    terms.iter().map(pair).collect()
}

impl CellState for State {}

impl State {
    fn new(subplan: &Subplan, test: &Test, budget: &Budget) -> State {
        let width = match test {
            Test::Equalities { inner, .. } => inner.len(),
            Test::Other(_, slots) => slots.len(),
        };
        State {
            rows: subplan.node.instantiate(budget),
            dependencies: subplan.dependencies.clone(),
            kept: false,
            hashed: Keys::new(width, budget),
            partial: Keys::new(width, budget),
            listed: Rows::new(width, budget),
            outer: Vec::new(),
            inner: Vec::new(),
        }
    }

    fn answer(&mut self, test: &Test, repeatable: bool, frame: &mut Frame<'_>) -> Result<Option<bool>> {
        if !self.dependencies.slots().is_empty() && (!repeatable || self.dependencies.changed(frame)) {
            self.kept = false;
            return self.stream(test, frame);
        }
        if !self.kept {
            self.keep(test, frame)?;
        }
        match test {
            Test::Equalities { outer, .. } => self.look_up(outer, frame),
            Test::Other(predicate, slots) => any(0..self.listed.len(), |number| {
                frame.tick()?;
                frame.store(slots, self.listed.get(number));
                predicate.test(frame)
            }),
        }
    }

    fn stream(&mut self, test: &Test, frame: &mut Frame<'_>) -> Result<Option<bool>> {
        let mut result = Some(false);
        self.outer.clear();
        self.rows.open(frame)?;
        while result != Some(true) && self.rows.next(frame)? {
            let outcome = match test {
                Test::Other(predicate, _) => predicate.test(frame)?,
                Test::Equalities { outer, inner } => {
                    if self.outer.is_empty() {
                        evaluate(outer, frame, &mut self.outer)?;
                    }
                    evaluate(inner, frame, &mut self.inner)?;
                    rows_equal(&self.outer, &self.inner)
                }
            };
            result = if outcome == Some(false) { result } else { outcome };
        }
        Ok(result)
    }

    fn keep(&mut self, test: &Test, frame: &mut Frame<'_>) -> Result<()> {
        self.hashed.clear();
        self.partial.clear();
        self.listed.clear();
        self.rows.open(frame)?;
        while self.rows.next(frame)? {
            match test {
                Test::Other(_, slots) => self.listed.push(frame.values(slots))?,
                Test::Equalities { inner, .. } => {
                    evaluate(inner, frame, &mut self.inner)?;
                    let set = if self.inner.iter().any(Value::is_null) { &mut self.partial } else { &mut self.hashed };
                    set.intern(&self.inner)?;
                }
            }
        }
        self.kept = true;
        Ok(())
    }

    fn look_up(&mut self, outer: &[Operand], frame: &mut Frame<'_>) -> Result<Option<bool>> {
        if self.hashed.len() + self.partial.len() == 0 {
            return Ok(Some(false));
        }
        evaluate(outer, frame, &mut self.outer)?;
        if self.hashed.find(&self.outer).is_some() {
            return Ok(Some(true));
        }
        let has_null = self.outer.iter().any(Value::is_null);
        for candidates in std::iter::once(&self.partial).chain(has_null.then_some(&self.hashed)) {
            for number in 0..candidates.len() {
                frame.tick()?;
                if rows_equal(&self.outer, candidates.rows().get(number)).is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(false))
    }
}

fn rows_equal(left: &[Value], right: &[Value]) -> Option<bool> {
    let mut result = Some(true);
    for (left, right) in left.iter().zip(right) {
        if left.is_null() || right.is_null() {
            result = None;
        } else if left != right {
            return Some(false);
        }
    }
    result
}
