//! What goes into planning a statement, and what comes out.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_functions::{Context, Registry};
use weir_types::{Locale, Result, Type, Value};

use crate::{Catalog, Column, Expr, LockStrength, ObjectId, Plan, Table};

/// Everything besides its text that a statement's plan depends on.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub catalog: &'a dyn Catalog,
    pub functions: &'a Registry,
    /// The schemas that an unqualified name is looked up in, in order, `pg_catalog` included.
    pub search_path: &'a [String],
    /// Gives literals their time zone, and evaluates immutable functions of constants.
    pub context: &'a dyn Context,
    /// The live views to read by running their queries, because the transaction has changed their inputs.
    pub expand: &'a [ObjectId],
    /// `None` where the plan is not to run, and no file may be opened for it.
    pub files: Option<&'a dyn crate::FileReader>,
    /// Likewise, where no other database may be asked.
    pub remote: Option<&'a dyn crate::RemoteCatalog>,
}

/// Where the plan's parameters come from.
#[derive(Clone, Copy)]
pub enum Parameters<'a> {
    /// `$n` is an error.
    None,
    /// `$n` has the type given here or, where that is missing or `Unknown`, the type that its use implies.
    Given(&'a [Type]),
    /// `$n` is an error, and literals whose values do not shape the plan become its parameters.
    LiftLiterals,
    /// The statement is a part of a program, and has its variables.
    Variables(&'a dyn crate::Variables),
}

/// A planned query, `INSERT`, `UPDATE` or `DELETE`.
#[derive(Clone, Debug)]
pub struct Statement {
    pub command: Command,
    pub plan: Plan,
    /// `None` for a write with no `RETURNING`. The plan outputs one row for each row that the command tag counts.
    pub output: Option<Vec<OutputColumn>>,
    pub parameters: Vec<Type>,
    /// With [`Parameters::LiftLiterals`], the source of each parameter. The plan holds for another text with the same
    /// fingerprint only if all its other literals are the same.
    pub literals: Vec<LiftedLiteral>,
    /// False if a literal such as `'today'` is frozen into the plan.
    pub reusable: bool,
    /// A name for each column id, to show in `EXPLAIN`. Its length is the number of ids.
    pub column_names: Vec<String>,
    /// Each relation that the statement names, once, with the number of rows that it was planned for.
    pub tables: Vec<(Arc<Table>, f64)>,
    /// Those that it names to a sequence's function, itself or through a default, the tables that it consults, and its models.
    pub sequences: Vec<ObjectId>,
    /// Whether it names a remote table, and so cannot run as it is.
    pub is_remote: bool,
    /// Whether a policy or a view keeps some rows from it.
    pub is_fenced: bool,
    /// The users' functions and types that it names.
    pub uses: Vec<ObjectId>,
    /// Empty if only superusers have a part in it.
    pub needs: Vec<crate::Need>,
    /// The strongest locking clause that applies to a table.
    pub locking: Option<LockStrength>,
    /// The marked relation, if this is a monitoring select.
    pub monitored: Option<Arc<Table>>,
    /// Set for `CALL`, whose command is `Select`.
    pub called: Option<crate::Called>,
    /// The same over live views, if it repeats the query of any.
    pub answer: Option<crate::Answer>,
    /// The literals of the live views that it is like. One of `literals` that is spelled so calls for another plan.
    pub view_literals: BTreeSet<String>,
}

/// An expression outside any query: a column's default, a check, or an argument of `EXECUTE`.
#[derive(Clone, Debug)]
pub struct Standalone {
    pub expr: Expr,
    /// The number of column ids that it defines.
    pub slots: usize,
    /// What it takes to call its functions.
    pub needs: Vec<crate::Need>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Select,
    Insert,
    Update,
    Delete,
    Merge,
}

#[derive(Clone, Debug)]
pub struct OutputColumn {
    pub name: String,
    pub column: Column,
    /// The table and the position in it, if this is a table's column as it stands.
    pub origin: Option<(ObjectId, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub struct LiftedLiteral {
    /// That of the literal's token in the text that was planned.
    pub position: usize,
    pub negative: bool,
    pub ty: Type,
}

impl<'a> Parameters<'a> {
    pub(crate) fn variables(self) -> Option<&'a dyn crate::Variables> {
        if let Parameters::Variables(variables) = self { Some(variables) } else { None }
    }
}

impl Environment<'_> {
    /// The schema that a name means: `pg_temp` is the connection's own.
    pub fn schema<'s>(&'s self, name: &'s str) -> &'s str {
        let own = || self.search_path.iter().find(|schema| crate::is_temporary(schema));
        (name == weir_parser::ast::TEMP_SCHEMA).then(own).flatten().map_or(name, String::as_str)
    }

    /// The relation in `schema`, or else in the first schema of the search path that has one of this name.
    pub fn find_table(&self, schema: Option<&str>, name: &str) -> Option<Arc<Table>> {
        match schema {
            Some(schema) => self.catalog.table(self.schema(schema), name),
            None if let Some(own) = self.catalog.step().and_then(|step| step.private_named(name)) => Some(own.clone()),
            None => self.search_path.iter().find_map(|schema| self.catalog.table(schema, name)),
        }
    }
}

impl LiftedLiteral {
    /// The parameter's value, from the text of the matching token in any statement with the same fingerprint.
    pub fn value(&self, token: &str, locale: &Locale) -> Result<Value> {
        if self.negative {
            return Value::parse(&format!("-{token}"), self.ty, locale);
        }
        Value::parse(token, self.ty, locale)
    }
}
