//! Well-typed statements whose answers are determined.
//!
//! | what SQL leaves open | how it is closed |
//! |---|---|
//! | which rows `LIMIT` or `DISTINCT ON` keeps | The order covers every output. |
//! | the order of peers in a window | Whatever counts rows is ordered by the rows' [identity](Scope::identity). |
//! | which of `1.0` and `1.00` stands for a group | The value is [settled](Ty::settled). |
//! | the order in which floats are added | The terms are small and exact, and the result is rounded. |
//! | which source row an `UPDATE ... FROM` takes | The new values read the source only if it is joined by its key. |
//! | on which rows an expression is evaluated | The statement lists the errors that it [may](Statement::may_fail) raise. |

mod expr;
mod from;
mod operations;
mod query;
mod schema;
mod types;
mod window;
mod write;

use std::collections::BTreeSet;

pub use self::schema::Schema;
use self::schema::Table;
use self::types::Ty;
use crate::choices::{Choices, Dice};

/// The most pairs of rows that a statement's joins and subqueries may go through.
const ROOM: usize = 12_000;
const DEPTH: usize = 5;

pub struct Statement {
    pub sql: String,
    /// Whether the order of its rows is determined.
    pub ordered: bool,
    /// The SQLSTATEs that one plan may raise and another not.
    pub may_fail: BTreeSet<&'static str>,
    /// The tables that it changes.
    pub written: Vec<String>,
}

struct Grammar<'a> {
    dice: Dice,
    schema: &'a Schema,
    /// The common tables in reach.
    ctes: Vec<Table>,
    names: usize,
    /// How many more levels of expressions and queries may be opened.
    depth: usize,
    room: usize,
    may_fail: BTreeSet<&'static str>,
    written: Vec<String>,
}

/// What an expression may read.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    /// Those of the enclosing queries.
    outer: Vec<Value>,
    /// Two rows that agree in these cannot be told apart.
    identity: Vec<String>,
    /// The rows of a group, where aggregates are allowed.
    group: Option<Box<Scope>>,
    /// A partition with a total order, where window functions are allowed.
    window: Option<String>,
}

#[derive(Clone)]
struct Value {
    sql: String,
    ty: Ty,
    /// False for a key that is an expression, which a subquery may not repeat.
    inherited: bool,
}

impl Schema {
    pub fn statement(&self, dice: Dice) -> (Statement, Choices) {
        let mut grammar = Grammar::new(self, dice);
        let (sql, ordered) = match grammar.dice.weighted(&[14, 3, 3]) {
            0 => grammar.root_query(),
            1 => (grammar.probe(), false),
            _ => (grammar.root_write(), false),
        };
        (Statement { sql, ordered, may_fail: grammar.may_fail, written: grammar.written }, grammar.dice.into_choices())
    }
}

impl Grammar<'_> {
    fn new(schema: &Schema, dice: Dice) -> Grammar<'_> {
        let (ctes, may_fail, written) = Default::default();
        Grammar { dice, schema, ctes, names: 0, depth: DEPTH, room: ROOM, may_fail, written }
    }

    /// Gives `make` choices of its own, which the shrinker can simplify without disturbing the rest.
    fn part<T>(&mut self, label: &'static str, make: impl FnOnce(&mut Self) -> T) -> T {
        self.dice.enter(label);
        let made = make(self);
        self.dice.leave();
        made
    }

    fn deeper<T>(&mut self, label: &'static str, make: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.depth;
        self.depth = depth.saturating_sub(1);
        let made = self.part(label, make);
        self.depth = depth;
        made
    }

    /// One item or more.
    fn list<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.part("list", |this| (0..=this.dice.below(most)).map(|_| this.part("item", &mut make)).collect())
    }

    fn maybe(&mut self, percent: usize, make: impl FnOnce(&mut Self) -> String) -> String {
        self.part("maybe", |this| if this.dice.chance(percent) { make(this) } else { String::new() })
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// `weight` if another subquery fits, or else 0.
    fn if_nesting(&self, weight: usize) -> usize {
        if self.depth > 1 && self.room > 3 && self.names < 12 { weight } else { 0 }
    }
}

impl Scope {
    /// Where a subquery starts from.
    fn inner(&self) -> Scope {
        let outer = self.values.iter().filter(|value| value.inherited).chain(&self.outer).cloned().collect();
        Scope { outer, ..Scope::default() }
    }

    fn joined(&self, other: &Scope) -> Scope {
        let mut both = self.clone();
        both.values.extend(other.values.iter().cloned());
        both.identity.extend(other.identity.iter().cloned());
        both
    }

    fn without_windows(&self) -> Scope {
        Scope { window: None, ..self.clone() }
    }
}

impl Value {
    fn column(sql: String, ty: Ty) -> Value {
        Value { sql, ty, inherited: true }
    }
}
