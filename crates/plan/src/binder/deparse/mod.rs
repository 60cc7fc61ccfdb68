//! Prints stored text as PostgreSQL prints its own definitions, so that it means the same here and there.
//!
//! Take the view `SELECT * FROM t WHERE v IN ('a', 'b')`, whose table has since been renamed to `u`. It is printed as
//!
//! ```text
//!  SELECT u.v
//!    FROM u
//!   WHERE ((u.v)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[]));
//! ```
//!
//! A plan has lost too much of the text's form for that, so the printer walks the syntax tree. It asks a binder that
//! is set up as on the day of the definition what each table, type and function is, and spells those for the present
//! catalog and search path. It follows types from the leaves up, to show each cast that binding adds.
//!
//! | files | job |
//! |---|---|
//! | `text`, `names`, `scope` | lines and indentation; the names that are printed; what the stored ones mean |
//! | `term`, `expr`, `operator`, `call` | parentheses, constants and casts; expressions |
//! | `query`, `from`, `common_table`, `write` | queries and statements |

mod call;
mod cluster_texts;
mod common_table;
mod duplicates;
mod expr;
mod from;
mod names;
mod operator;
mod query;
mod scope;
mod term;
mod text;
mod write;

use weir_parser::{ast, quote_identifier};
use weir_types::{Result, Type};

use self::common_table::Common;
use self::names::{Kind, Names, Source, SourceColumn};
use self::query::Labels;
use self::scope::Level;
use self::term::{Shape, Term};
use self::text::{Text, text};
use super::view::parse_view;
use super::{Binder, Findings};
use crate::{Environment, Routine, StoredExpr, Table, ViewDefinition};

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Whether parentheses are left out where precedence makes them plainly needless.
    pub is_pretty: bool,
    /// Whether each clause starts a line.
    pub has_lines: bool,
    /// The items of a list share a line up to this width. `None` has no limit.
    pub width: Option<usize>,
    /// Whether printed text, once stored, must print as itself. PostgreSQL's does not always.
    pub is_stable: bool,
}

/// What a stored expression may read.
#[derive(Clone, Copy)]
pub enum Reads<'a> {
    /// It is a default for a value of this type.
    Nothing(Type),
    /// A condition on a row of the table.
    Row(&'a Table),
    /// A value of this type, computed from a row.
    Generated(&'a Table, Type),
    /// `VALUE`, in the check of a domain over this type.
    Value(Type),
    /// `OLD` and `NEW`.
    Trigger(&'a Table),
}

struct Printer<'p, 'a> {
    /// Knows what the text's names meant.
    then: &'p mut Binder<'a>,
    now: Environment<'p>,
    layout: Layout,
    names: Names,
    /// The innermost is last.
    levels: Vec<Level<'a>>,
    commons: Vec<Common<'a>>,
    /// The function whose body this is.
    routine: Option<&'p Routine>,
    /// Whether columns are qualified outside subqueries too.
    qualifies: bool,
    /// That of the output of the last subquery that has been a value.
    subquery_name: String,
}

impl Layout {
    pub fn new(is_pretty: bool) -> Layout {
        Layout { is_pretty, has_lines: true, width: Some(0), is_stable: false }
    }

    /// For the places where PostgreSQL prints on one line.
    pub const FLAT: Layout = Layout { is_pretty: false, has_lines: false, width: None, is_stable: false };
}

/// The query of a view of any kind, under the view's names for its columns.
pub fn print_view(view: &Table, definition: &ViewDefinition, layout: Layout, env: &Environment) -> Result<String> {
    let names = Vec::from_iter(view.visible_columns().map(|(_, column)| column.name.clone()));
    Binder::new(*env, &mut Findings::standalone()).as_defined(definition, &parse_view(definition)?, |then, query| {
        let mut printer = Printer::new(then, env, layout);
        let (text, _) = printer.query(query, Labels { names: &names, are_seen: true })?;
        // In PostgreSQL a view is a rule, in which these two are taken.
        printer.render(&text, &["old", "new"])
    })
}

pub fn print_expr(stored: &StoredExpr, reads: Reads, layout: Layout, env: &Environment) -> Result<String> {
    print_stored(stored, reads, layout, env).map(|(text, _)| text)
}

/// The key of an index, and whether it may stand in the list of keys without further parentheses.
pub fn print_key(stored: &StoredExpr, table: &Table, layout: Layout, env: &Environment) -> Result<(String, bool)> {
    print_stored(stored, Reads::Generated(table, Type::Unknown), layout, env)
}

/// A condition on a row of the table that may have subqueries. The definition's text is the bare expression.
pub fn print_condition(
    definition: &ViewDefinition,
    table: &Table,
    layout: Layout,
    env: &Environment,
) -> Result<String> {
    let parsed = weir_parser::parse_expression(&definition.sql)?;
    Binder::new(*env, &mut Findings::standalone()).as_defined(definition, &parsed, |then, expr| {
        Printer::new(then, env, layout).over(expr, Reads::Row(table)).map(|(text, _)| text)
    })
}

/// A body that was written as SQL and not as a string: `BEGIN ATOMIC` or `RETURN`.
pub fn print_body(routine: &Routine, is_stable: bool, env: &Environment) -> Result<String> {
    let statements = weir_parser::parse(&routine.body.sql)?;
    Binder::new(*env, &mut Findings::standalone()).as_defined(&routine.body, &statements, |then, statements| {
        let layout = if routine.is_return { Layout::FLAT } else { Layout::new(false) };
        let mut printer = Printer::new(then, env, Layout { is_stable, ..layout });
        printer.routine = Some(routine);
        if routine.is_return
            && let Some(value) = statements.first().and_then(|only| returned(&only.statement))
        {
            printer.enter_level();
            let value = printer.expr(value).map(|value| printer.known(value))?;
            return printer.render(&text!["RETURN ", value], &[]);
        }
        let mut parts = vec![text!["BEGIN ATOMIC\n", Text::indent(1)]];
        for parsed in statements {
            let draft = printer.statement(&parsed.statement, Labels::UNSEEN)?;
            parts.push(text![printer.finish(draft).0, ";\n"]);
        }
        printer.render(&text![Text::run(parts), "END"], &[])
    })
}

/// A type as a cast spells it, with its schema if the search path would not find it.
pub fn type_text(ty: Type, env: &Environment) -> String {
    let (element, brackets) = if let Type::Array(element) = ty { (*element, "[]") } else { (ty, "") };
    let Some(label) = element.label() else {
        // Without a length, SQL's names for these two would mean a length of one.
        return match element.catalog_name() {
            "bpchar" if ty.modifier() < 0 => format!("bpchar{brackets}"),
            "bit" if ty.modifier() < 0 => format!("\"bit\"{brackets}"),
            _ => ty.to_string(),
        };
    };
    let has = |schema: &&String| match schema.as_str() {
        "pg_catalog" if Type::from_catalog_name(&label.name).is_some() => true,
        schema => env.catalog.defined_type(schema, &label.name).is_some(),
    };
    let name = quote_identifier(&label.name);
    match env.search_path.iter().find(has) {
        Some(first) if *first == label.schema => format!("{name}{brackets}"),
        _ => format!("{}.{name}{brackets}", quote_identifier(&label.schema)),
    }
}

fn print_stored(stored: &StoredExpr, reads: Reads, layout: Layout, env: &Environment) -> Result<(String, bool)> {
    let mut findings = Findings::standalone();
    Binder::new(*env, &mut findings).stored(stored, |then, expr| Printer::new(then, env, layout).over(expr, reads))
}

/// The `x` of `SELECT x`.
fn returned(statement: &ast::Statement) -> Option<&ast::Expr> {
    let ast::Statement::Query(query) = statement else { return None };
    let ast::QueryBody::Select(select) = &query.body else { return None };
    select.items.first().map(|item| &item.expr)
}

impl<'p, 'a> Printer<'p, 'a> {
    fn new(then: &'p mut Binder<'a>, now: &Environment<'p>, layout: Layout) -> Printer<'p, 'a> {
        let (names, levels, commons, subquery_name) = Default::default();
        Printer { then, now: *now, layout, names, levels, commons, routine: None, qualifies: true, subquery_name }
    }

    /// An expression on its own, and whether it looks like a call.
    fn over(&mut self, expr: &'a ast::Expr, reads: Reads) -> Result<(String, bool)> {
        self.enter_level();
        self.qualifies = matches!(reads, Reads::Trigger(_));
        match reads {
            Reads::Nothing(_) => {}
            Reads::Row(table) | Reads::Generated(table, _) => _ = self.add_source(self.source_of(table)?, None),
            Reads::Value(ty) => {
                _ = self.add_source(Source::new(Kind::Value, None, vec![SourceColumn::new("value", ty)]), None)
            }
            Reads::Trigger(table) => {
                for name in ["old", "new"] {
                    self.add_source(self.source_of(table)?, Some((name, &[])));
                }
            }
        }
        let term = match (self.expr(expr)?, reads) {
            (term, Reads::Nothing(Type::Unknown) | Reads::Generated(_, Type::Unknown)) => self.known(term),
            (term, Reads::Nothing(ty) | Reads::Generated(_, ty)) => self.implied(term, ty),
            (term, _) => self.implied(term, Type::Bool),
        };
        let Term { text, shape, .. } = term;
        let text = self.render(&text, &[])?;
        let is_call = match &expr.kind {
            ast::ExprKind::Call(_) => matches!(shape, Shape::Call) && !text.starts_with('(') && text.ends_with(')'),
            kind => matches!(
                kind,
                ast::ExprKind::Coalesce(_)
                    | ast::ExprKind::NullIf(..)
                    | ast::ExprKind::Greatest(_)
                    | ast::ExprKind::Least(_)
            ),
        };
        Ok((text, is_call))
    }

    fn render(&mut self, text: &Text, reserved: &[&str]) -> Result<String> {
        let mut memory = self.now.context.budget().map(|budget| budget.reservation());
        memory.iter_mut().try_for_each(|memory| memory.fit(text.bytes))?;
        self.names.choose(reserved);
        Ok(text.render(&self.names, self.layout))
    }
}
