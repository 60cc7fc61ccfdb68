//! Expressions as `EXPLAIN` shows them.

use std::fmt::{self, Display, Formatter};

use weir_parser::quote_literal;
use weir_types::{Category, Locale, Value};

use crate::{Column, Constant, Expr, SubqueryKind};

/// The rest of a longer list is only counted.
const LONGEST_LIST: usize = 20;

impl Expr {
    /// `names` has a name for each column id. Points in time are shown in UTC.
    pub fn display(&self, names: &[String]) -> String {
        Shown { expr: self, names }.to_string()
    }
}

struct Shown<'a> {
    expr: &'a Expr,
    names: &'a [String],
}

impl Shown<'_> {
    fn list(&self, f: &mut Formatter<'_>, open: &str, items: &[Expr], separator: &str, close: &str) -> fmt::Result {
        f.write_str(open)?;
        for (index, expr) in items.iter().take(LONGEST_LIST).enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { separator }, Shown { expr, names: self.names })?;
        }
        if items.len() > LONGEST_LIST {
            write!(f, "{separator}... {} more", items.len() - LONGEST_LIST)?;
        }
        f.write_str(close)
    }

    fn name(&self, column: &Column) -> &str {
        self.names.get(column.id.0 as usize).map_or("?column?", String::as_str)
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let show = |expr| Shown { expr, names: self.names };
        match self.expr {
            Expr::Column(column) => f.write_str(self.name(column)),
            Expr::Constant(constant) => write_constant(f, constant),
            Expr::Parameter(index, _) => write!(f, "${}", index + 1),
            Expr::Call { function, arguments, .. } => match (function.name, arguments.as_slice()) {
                ("[]", [array, index]) => write!(f, "{}[{}]", show(array), show(index)),
                (symbol, [operand]) if function.is_operator() => write!(f, "({symbol} {})", show(operand)),
                (symbol, [left, right]) if function.is_operator() => {
                    write!(f, "({} {symbol} {})", show(left), show(right))
                }
                (name, _) => self.list(f, &format!("{name}("), arguments, ", ", ")"),
            },
            Expr::Cast { input, ty, .. } => write!(f, "{}::{ty}", show(input)),
            Expr::Compare { op, left, right } => write!(f, "({} {} {})", show(left), op.symbol(), show(right)),
            Expr::And(terms) => self.list(f, "(", terms, " AND ", ")"),
            Expr::Or(terms) => self.list(f, "(", terms, " OR ", ")"),
            Expr::Not(inner) => match &**inner {
                Expr::IsNull(input) => write!(f, "({} IS NOT NULL)", show(input)),
                inner => write!(f, "(NOT {})", show(inner)),
            },
            Expr::IsNull(input) => write!(f, "({} IS NULL)", show(input)),
            Expr::Case { branches, otherwise, .. } => {
                f.write_str("CASE")?;
                for (condition, result) in branches {
                    write!(f, " WHEN {} THEN {}", show(condition), show(result))?;
                }
                write!(f, " ELSE {} END", show(otherwise))
            }
            Expr::Coalesce(list, _) => self.list(f, "COALESCE(", list, ", ", ")"),
            Expr::InList { input, list } => self.list(f, &format!("({} IN (", show(input)), list, ", ", "))"),
            Expr::Let { column, value, body } => {
                write!(f, "({} WITH {} AS {})", show(body), self.name(column), show(value))
            }
            Expr::Array(items, _) => self.list(f, "ARRAY[", items, ", ", "]"),
            Expr::AnyElement { element, array, test } => {
                write!(f, "({} FOR ANY {} IN {})", show(test), self.name(element), show(array))
            }
            Expr::Subquery(subquery) => match &subquery.kind {
                SubqueryKind::Scalar(_) => f.write_str("(subquery)"),
                SubqueryKind::Array(_) => f.write_str("ARRAY(subquery)"),
                SubqueryKind::Exists => f.write_str("EXISTS (subquery)"),
                SubqueryKind::Any(test) => write!(f, "({} FOR ANY ROW OF subquery)", show(test)),
            },
        }
    }
}

fn write_constant(f: &mut Formatter<'_>, Constant { value, ty }: &Constant) -> fmt::Result {
    let text = || value.to_text(&Locale::default());
    match (value, ty.category()) {
        (Value::Null, _) => f.write_str("NULL"),
        (Value::Bool(truth), _) => write!(f, "{truth}"),
        (_, Category::Number) if value.as_named().is_none() => f.write_str(&text()),
        (_, Category::String) => f.write_str(&quote_literal(&text())),
        _ => write!(f, "{}::{ty}", quote_literal(&text())),
    }
}
