//! Turns a syntax tree into a typed plan, by PostgreSQL's rules for names, types, literals and overloads.
//!
//! The binder keeps a stack of [`Level`]s, one for each query that encloses the text at hand. An expression is bound
//! to an [`Operand`], whose type may still be unknown: `'7'`, `NULL` and `$1` take theirs from where they are used.
//! That holds for a query's outputs too, so `SELECT NULL UNION SELECT 1` gives integers.
//!
//! | files | bind |
//! |---|---|
//! | `scope`, `misspelling`, `naming` | references to columns; the names of outputs |
//! | `types`, `literal`, `coerce` | type names; literals and parameters; casts and common types |
//! | `expr`, `compare`, `call`, `subquery` | expressions |
//! | `record`, `subscript`, `domain` | rows and their fields; arrays and their parts; the constraints of domains |
//! | `query`, `cte`, `set_operation`, `select`, `grouping`, `order`, `locking` | queries and their clauses |
//! | `window`, `grouping_sets`, `ordered_set`, `traversal` | `OVER`; `ROLLUP`; `WITHIN GROUP`; `SEARCH` and `CYCLE` |
//! | `from`, `from_function`, `join`, `table`, `changes` | what a query reads |
//! | `expansion`, `file_read`, `profile`, `violations` | the functions that become plans |
//! | `remote` | the tables of other databases |
//! | `time_window`, `event_time` | windows of time and `KEEP`; the late rows and the watermark of a column |
//! | `view`, `view_write`, `generated` | reading a view, and writing through it; generated columns |
//! | `routine_call`, `routine_body`, `routine_aggregate` | the functions that users define |
//! | `variable`, `trigger` | the variables of PL/pgSQL; the conditions of triggers, and writes that fire them |
//! | `insert`, `conflict`, `modify`, `merge`, `part_write` | writes |
//! | `rights`, `row_security` | the privileges that a statement needs; policies |
//! | `row`, `regclass` | defaults, checks and indexes; the names of relations and sequences as values |
//! | `consult` | the built-in functions that read a table which an argument names |
//! | `model` | those that use a model |
//! | `row_place` | `ctid`, `tableoid` and `TABLESAMPLE` |
//! | `deparse` | nothing: it prints stored text in PostgreSQL's form |

mod call;
mod changes;
mod cluster_texts;
mod coerce;
mod compare;
mod conflict;
mod consult;
mod cte;
mod deparse;
mod domain;
mod duplicates;
mod event_time;
mod expansion;
mod expr;
mod file_read;
mod from;
mod from_function;
mod generated;
mod grouping;
mod grouping_sets;
mod insert;
mod join;
mod literal;
mod locking;
mod matcher;
mod merge;
mod misspelling;
mod model;
mod modify;
mod naming;
mod order;
mod ordered_set;
mod part_write;
mod profile;
mod query;
mod record;
mod regclass;
mod remote;
mod rights;
mod routine_aggregate;
mod routine_body;
mod routine_call;
mod row;
mod row_place;
mod row_security;
mod scope;
mod search;
mod select;
mod set_operation;
mod subquery;
mod subscript;
mod table;
mod text_search;
mod time_window;
mod traversal;
mod trigger;
mod types;
mod variable;
mod view;
mod view_write;
mod violations;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_types::{Reservation, Result, Type, error};

pub use self::changes::{change_needs, check_change_source};
use self::cte::Cte;
pub use self::deparse::{Layout, Reads, print_body, print_condition, print_expr, print_key, print_view, type_text};
pub use self::file_read::READERS;
use self::literal::ParameterList;
pub use self::rights::live_view_needs;
pub use self::routine_body::no_result;
pub use self::row_security::{define_expectation, define_policy};
use self::scope::Level;
pub(crate) use self::search::SNIPPET;
pub use self::types::{resolve_type, resolve_type_among};
pub use self::view::parse_view;
use crate::ids::Ids;
use crate::{
    BoundIndex, Column, ColumnId, Command, Environment, Expr, LockStrength, ObjectId, OutputColumn, Parameters, Plan,
    Statistics, Table, Used, ViewInput,
};
pub use naming::{ANONYMOUS, output_name};

/// How deep a plan may get. Beyond what the parser counts, each further item of `FROM` or `WITH` adds a level, and a
/// common table or a view adds its own depth where it is read.
const MAX_DEPTH: usize = weir_parser::MAX_DEPTH + 100;
const MAX_COLUMN_IDS: usize = 4_000_000;
/// What a column takes while it is planned. A `*` or a view brings many for a few bytes of text.
const COLUMN_BYTES: usize = 384;
/// So many are not charged, so that a statement on the widest table runs at the memory limit.
const FREE_COLUMNS: usize = 4096;

pub struct Binder<'a> {
    env: Environment<'a>,
    found: &'a mut Findings,
    /// The innermost is last.
    levels: Vec<Level<'a>>,
    ctes: Vec<Cte<'a>>,
    /// The common tables whose queries enclose the text at hand.
    defining: Vec<usize>,
    /// Inside a view's query: the relations that its names may mean.
    view_inputs: Option<&'a [ViewInput]>,
    /// Inside a stored expression: the sequences that its strings mean.
    sequences: &'a [(String, ObjectId)],
    /// Inside a view's query: the columns of the files that it reads.
    files: &'a [crate::FileColumns],
    /// Inside stored text: the functions and types that its names meant.
    uses: Option<&'a [Used]>,
    /// Inside a function's body: what each `$n` stands for.
    inputs: Option<&'a [Expr]>,
    /// In a `CALL`, the position of the procedure's name.
    procedure: Option<usize>,
    /// Inside a program.
    variables: Option<&'a dyn crate::Variables>,
    /// Whether literals stay constants here, because their values may shape the plan.
    pinned: bool,
}

/// What binding gathers about a whole statement, the defaults and views within it included.
pub struct Findings {
    pub ids: Ids,
    pub demands: rights::Demands,
    pub parameters: ParameterList,
    pub reusable: bool,
    pub tables: Vec<(Arc<Table>, Arc<Statistics>)>,
    pub monitored: Option<Arc<Table>>,
    pub locking: Option<LockStrength>,
    pub tuning: Tuning,
    /// The positions of literals that are not to be lifted.
    pub kept_literals: BTreeSet<usize>,
    /// Nor are those that are spelled so.
    pub kept_spellings: BTreeSet<String>,
    /// Each string that named a sequence, or a table for a function to consult.
    pub sequences: Vec<(String, ObjectId)>,
    /// Those, the sequences of the identity columns that take their default, and models. A statement locks them all.
    pub used_sequences: BTreeSet<ObjectId>,
    /// The tables' columns that the text refers to, if the caller wants to know.
    pub referenced: Option<BTreeSet<(ObjectId, usize)>>,
    /// The relations that the text itself names, if the caller wants to know the columns.
    pub named: BTreeSet<ObjectId>,
    /// The change streams among them, each with its source.
    pub changes: Vec<(ObjectId, Arc<Table>, weir_parser::ast::ChangeKind)>,
    /// The users' functions and types that it names.
    pub uses: Vec<Used>,
    /// The slots of the variables that it reads.
    pub variables: BTreeSet<usize>,
    pub called: Option<crate::Called>,
    /// For the query of a new view, the columns of the files that it reads.
    pub files: Option<Vec<crate::FileColumns>>,
    /// Likewise of remote tables, and for a new function too.
    pub remote_columns: Option<Vec<crate::FileColumns>>,
    /// One for each time that a remote table is named.
    pub remote: Vec<(Arc<Table>, Arc<Statistics>)>,
    /// For a plan that is only traced: whether a plain view is scanned like a table. Otherwise it may be expanded under a
    /// projection, which is then listed by its first column.
    pub scans_views: bool,
    pub views: Option<BTreeMap<ColumnId, ObjectId>>,
    /// The views and functions whose text encloses the text at hand.
    expanding: Vec<ObjectId>,
    /// How much text of functions has been put in place of their calls.
    inlined_bytes: usize,
    indexes: Vec<(ObjectId, Arc<[BoundIndex]>)>,
    /// Each scan's name, first column and number of columns.
    scans: Vec<(String, ColumnId, usize)>,
    cte_count: u32,
    depth: usize,
    deepest: usize,
    memory: Option<Reservation>,
}

/// Whether statistics and indexes may shape the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tuning {
    ToData,
    None,
}

/// A bound statement.
pub struct Root {
    pub command: Command,
    pub plan: Plan,
    pub output: Option<Vec<OutputColumn>>,
}

/// A bound expression, and where its text starts.
#[derive(Clone)]
struct Operand {
    expr: Expr,
    position: usize,
}

impl<'a> Binder<'a> {
    pub fn new(env: Environment<'a>, found: &'a mut Findings) -> Binder<'a> {
        Binder {
            env,
            found,
            levels: Vec::new(),
            ctes: Vec::new(),
            defining: Vec::new(),
            view_inputs: None,
            sequences: &[],
            files: &[],
            uses: None,
            inputs: None,
            procedure: None,
            variables: None,
            pinned: false,
        }
    }

    pub fn statement(&mut self, statement: &'a weir_parser::ast::Statement) -> Result<Root> {
        use weir_parser::ast::Statement;
        match statement {
            Statement::Query(query) => self.root_query(query),
            Statement::Insert(insert) => self.insert(insert),
            Statement::Update(update) => self.update(update),
            Statement::Delete(delete) => self.delete(delete),
            Statement::Merge(merge) => self.merge_statement(merge),
            Statement::Call(call) => self.procedure_call(call),
            _ => Err(weir_types::Error::internal("this kind of statement has no plan")),
        }
    }

    fn fresh(&mut self, name: impl Into<String>, ty: Type) -> Column {
        self.found.ids.fresh(name, ty)
    }

    /// Runs `bind` that many levels further down the plan.
    fn deeper<T>(&mut self, levels: usize, position: usize, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(levels, position)?;
        self.found.depth += levels;
        let bound = bind(self);
        self.found.depth -= levels;
        bound
    }

    /// Notes that the plan goes on for that many levels below this point.
    fn reach(&mut self, levels: usize, position: usize) -> Result<()> {
        self.found.deepest = self.found.deepest.max(self.found.depth + levels);
        if self.found.deepest > MAX_DEPTH || self.found.ids.count() > MAX_COLUMN_IDS {
            let hint = "Split it into several statements, with tables for the results in between.";
            return Err(error!(STATEMENT_TOO_COMPLEX, "statement is too complex").with_hint(hint).at(position));
        }
        if let Some(columns) = self.found.ids.count().checked_sub(FREE_COLUMNS)
            && let Some(budget) = self.env.context.budget()
        {
            self.found.memory.get_or_insert_with(|| budget.reservation()).fit(columns * COLUMN_BYTES)?;
        }
        Ok(())
    }

    fn pinning<T>(&mut self, pin: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.pinned;
        self.pinned |= pin;
        let bound = bind(self);
        self.pinned = outer;
        bound
    }
}

impl Findings {
    pub fn new(parameters: Parameters<'_>, tuning: Tuning) -> Findings {
        Findings {
            ids: Ids::default(),
            demands: rights::Demands::default(),
            parameters: ParameterList::new(parameters),
            reusable: true,
            tables: Vec::new(),
            monitored: None,
            locking: None,
            tuning,
            kept_literals: BTreeSet::new(),
            kept_spellings: BTreeSet::new(),
            sequences: Vec::new(),
            used_sequences: BTreeSet::new(),
            referenced: None,
            named: BTreeSet::new(),
            changes: Vec::new(),
            uses: Vec::new(),
            variables: BTreeSet::new(),
            called: None,
            scans_views: false,
            files: None,
            remote_columns: None,
            remote: Vec::new(),
            views: None,
            expanding: Vec::new(),
            inlined_bytes: 0,
            indexes: Vec::new(),
            scans: Vec::new(),
            cte_count: 0,
            depth: 0,
            deepest: 0,
            memory: None,
        }
    }

    /// For text that has no parameters, and must bind alike whatever the data.
    pub fn standalone() -> Findings {
        Findings::new(Parameters::None, Tuning::None)
    }

    /// For text that is to be stored with what it names.
    pub fn defining() -> Findings {
        Findings { referenced: Some(BTreeSet::new()), ..Findings::standalone() }
    }

    /// For text whose plan is never run, only traced.
    pub fn tracing(scans_views: bool) -> Findings {
        Findings { scans_views, views: Some(BTreeMap::new()), ..Findings::standalone() }
    }

    pub fn note_use(&mut self, id: ObjectId, schema: &str, name: &str) {
        if !self.uses.iter().any(|used| used.id == id && used.name == name) {
            self.uses.push(Used { id, schema: schema.to_owned(), name: name.to_owned() });
        }
    }

    fn note_reference(&mut self, field: &scope::Field) {
        self.demands.note_reference(field);
        if let Some(referenced) = &mut self.referenced {
            referenced.extend(field.origin);
        }
    }

    /// With several scans, `EXPLAIN` shows which one each column is from.
    pub fn qualify_names(&mut self) {
        for (scan, first, count) in self.scans.iter().filter(|_| self.scans.len() > 1) {
            for id in (first.0..).take(*count).map(ColumnId) {
                self.ids.rename(id, format!("{scan}.{}", self.ids.name(id)));
            }
        }
    }
}

impl Operand {
    fn new(expr: impl Into<Expr>, position: usize) -> Operand {
        Operand { expr: expr.into(), position }
    }

    fn ty(&self) -> Type {
        self.expr.ty()
    }
}
