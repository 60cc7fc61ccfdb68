//! Typed expressions. Names are resolved to column ids, overloads are chosen and every cast is explicit.

use std::collections::BTreeSet;

use weir_functions::{FunctionRef, Volatility, cast_volatility};
use weir_types::{Type, Value};

use crate::Plan;
use crate::ids::Usage;

/// Unique within a statement, and dense from 0, so an executor can use it as a slot number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(pub u32);

pub type ColumnSet = BTreeSet<ColumnId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub id: ColumnId,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A column of the node's input or, in a subquery or the right side of a lateral join, of an enclosing row.
    Column(Column),
    Constant(Constant),
    /// Counted from 0: either `$n` or a literal that was lifted so that the plan can be reused.
    Parameter(usize, Type),
    /// A scalar function or operator. The arguments have the types that it takes.
    Call {
        function: FunctionRef,
        arguments: Vec<Expr>,
        ty: Type,
    },
    /// An explicit cast cuts a string that is too long; any other raises an error.
    Cast {
        input: Box<Expr>,
        ty: Type,
        explicit: bool,
    },
    /// By the order of [`Value`]. Both sides have one base type, or are integers, or are among text, varchar and name.
    Compare {
        op: Comparison,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    /// Only the result of the first true condition is evaluated.
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
        ty: Type,
    },
    Coalesce(Vec<Expr>, Type),
    /// `input = list[0] OR input = list[1] ...`, with types as in `Compare`.
    InList {
        input: Box<Expr>,
        list: Vec<Expr>,
    },
    /// Evaluates `value` once, for `body` to read as `column`.
    Let {
        column: Column,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    /// `ARRAY[...]`, with the array's type.
    Array(Vec<Expr>, Type),
    /// The three-valued OR of `test` with `element` set to each element; null for a null array.
    AnyElement {
        element: Column,
        array: Box<Expr>,
        test: Box<Expr>,
    },
    Subquery(Box<Subquery>),
}

/// Two constants are equal only if they also print alike: 1.0 is not 1.00.
#[derive(Clone, Debug)]
pub struct Constant {
    pub value: Value,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `IS NOT DISTINCT FROM`: never null.
    Same,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subquery {
    pub plan: Plan,
    pub kind: SubqueryKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubqueryKind {
    /// The column of the only row: null for no row, 21000 for several.
    Scalar(Column),
    /// The column of every row, as an array.
    Array(Column),
    Exists,
    /// The three-valued OR of the test over the rows. `IN` is this, and `ALL` is its double negation.
    Any(Expr),
}

impl Expr {
    pub fn constant(value: Value, ty: Type) -> Expr {
        Expr::Constant(Constant { value, ty: ty.plain() })
    }

    pub fn boolean(value: bool) -> Expr {
        Expr::constant(Value::Bool(value), Type::Bool)
    }

    pub fn null(ty: Type) -> Expr {
        Expr::constant(Value::Null, ty)
    }

    pub fn compare(op: Comparison, left: Expr, right: Expr) -> Expr {
        Expr::Compare { op, left: Box::new(left), right: Box::new(right) }
    }

    /// The AND of any number of terms.
    pub fn all(mut terms: Vec<Expr>) -> Expr {
        if terms.len() > 1 { Expr::And(terms) } else { terms.pop().unwrap_or(Expr::boolean(true)) }
    }

    /// The OR of any number of terms.
    pub fn any(mut terms: Vec<Expr>) -> Expr {
        if terms.len() > 1 { Expr::Or(terms) } else { terms.pop().unwrap_or(Expr::boolean(false)) }
    }

    #[must_use]
    pub fn negated(self) -> Expr {
        match self {
            Expr::Not(inner) => *inner,
            other => Expr::Not(Box::new(other)),
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Expr::Column(Column { ty, .. })
            | Expr::Constant(Constant { ty, .. })
            | Expr::Parameter(_, ty)
            | Expr::Call { ty, .. }
            | Expr::Cast { ty, .. }
            | Expr::Case { ty, .. }
            | Expr::Coalesce(_, ty)
            | Expr::Array(_, ty) => *ty,
            Expr::Let { body, .. } => body.ty(),
            Expr::Subquery(subquery) => match subquery.kind {
                SubqueryKind::Scalar(column) => column.ty,
                SubqueryKind::Array(column) => column.ty.array(),
                SubqueryKind::Exists | SubqueryKind::Any(_) => Type::Bool,
            },
            Expr::Compare { .. }
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Not(_)
            | Expr::IsNull(_)
            | Expr::InList { .. }
            | Expr::AnyElement { .. } => Type::Bool,
        }
    }

    /// The `tsvector` and the `tsquery`, if it asks whether they match.
    pub fn as_text_match(&self) -> Option<(&Expr, &Expr)> {
        let Expr::Call { function, arguments, .. } = self else { return None };
        let ("@@" | "@@@", [left, right]) = (function.name, &arguments[..]) else { return None };
        [(left, right), (right, left)].into_iter().find(|(vector, _)| vector.ty() == Type::TSVECTOR)
    }

    pub fn as_column(&self) -> Option<Column> {
        if let Expr::Column(column) = self { Some(*column) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Expr::Constant(constant) = self { Some(&constant.value) } else { None }
    }

    /// Whether `test` holds of this expression or one inside it, not counting the plans of subqueries.
    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_child(&mut |child| found = found || child.contains(test));
        found
    }

    /// Whether this is a call of a user's function that runs statements.
    pub fn calls_routine(&self) -> bool {
        matches!(self, Expr::Call { function, .. } if function.routine().is_some())
    }

    /// Likewise, of one that is declared immutable.
    pub fn calls_immutable_routine(&self) -> bool {
        let Expr::Call { function, .. } = self else { return false };
        function.routine().is_some_and(|call| call.volatility == Volatility::Immutable)
    }

    /// Likewise, of a volatile one, which must see all that the statement has written so far.
    pub fn calls_volatile_routine(&self) -> bool {
        matches!(self, Expr::Call { function, .. } if self.calls_routine() && function.volatility == Volatility::Volatile)
    }

    pub fn has_subquery(&self) -> bool {
        self.contains(&|expr| matches!(expr, Expr::Subquery(_)))
    }

    /// The columns that the expression reads and does not itself define, subqueries included.
    pub fn columns(&self) -> ColumnSet {
        let mut usage = Usage::default();
        usage.add_expr(self);
        usage.free()
    }

    /// Whether it is a call of a built-in function that reads a table which it is given.
    pub fn consults(&self) -> bool {
        matches!(self, Expr::Call { function, .. } if function.is_consulting())
    }

    /// That of the least predictable part, subqueries included.
    pub fn volatility(&self) -> Volatility {
        let mut most = match self {
            Expr::Call { function, .. } => function.volatility,
            Expr::Cast { input, ty, .. } => cast_volatility(input.ty(), *ty),
            Expr::Subquery(subquery) => subquery.plan.volatility(),
            _ => Volatility::Immutable,
        };
        self.for_each_child(&mut |child| most = most.max(child.volatility()));
        most
    }

    pub fn is_volatile(&self) -> bool {
        self.volatility() == Volatility::Volatile
    }

    /// Appends the terms of a conjunction to `terms`.
    pub fn split_into(self, terms: &mut Vec<Expr>) {
        match self {
            Expr::And(inner) => inner.into_iter().for_each(|term| term.split_into(terms)),
            other if other.as_constant() == Some(&Value::Bool(true)) => {}
            other => terms.push(other),
        }
    }

    /// Whether the expression can be repeated as it is: it is small, not volatile, and defines no column.
    pub(crate) fn is_cheap(&self) -> bool {
        const MOST_NODES: usize = 24;
        self.fits(&mut { MOST_NODES })
            && !self.defines_columns()
            && !self.is_volatile()
            && !self.contains(&Expr::calls_routine)
    }

    pub(crate) fn fits(&self, room: &mut usize) -> bool {
        let Some(left) = room.checked_sub(1) else { return false };
        *room = left;
        let mut fits = true;
        self.for_each_child(&mut |child| fits = fits && child.fits(room));
        fits
    }

    pub(crate) fn defines_columns(&self) -> bool {
        self.contains(&|expr| matches!(expr, Expr::Let { .. } | Expr::AnyElement { .. } | Expr::Subquery(_)))
    }

    /// Moves the expression out, leaving a placeholder.
    #[must_use]
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::null(Type::Bool))
    }
}

/// Defines the shared and the mutable walk over an expression's children from one list.
macro_rules! children {
    ($name:ident, $($mutable:tt)?) => {
        /// Visits the expressions directly inside this one. A subquery's test is one; its plan is not entered.
        pub fn $name<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr)) {
            match self {
                Expr::Column(_) | Expr::Constant(_) | Expr::Parameter(..) => {}
                Expr::Cast { input, .. } | Expr::Not(input) | Expr::IsNull(input) => visit(input),
                Expr::Compare { left: first, right: second, .. }
                | Expr::Let { value: first, body: second, .. }
                | Expr::AnyElement { array: first, test: second, .. } => {
                    visit(first);
                    visit(second);
                }
                Expr::Call { arguments: list, .. }
                | Expr::And(list)
                | Expr::Or(list)
                | Expr::Coalesce(list, _)
                | Expr::Array(list, _) => list.into_iter().for_each(visit),
                Expr::InList { input, list } => {
                    visit(input);
                    list.into_iter().for_each(visit);
                }
                Expr::Case { branches, otherwise, .. } => {
                    for (condition, result) in branches {
                        visit(condition);
                        visit(result);
                    }
                    visit(otherwise);
                }
                Expr::Subquery(subquery) => {
                    if let SubqueryKind::Any(test) = &$($mutable)? subquery.kind {
                        visit(test);
                    }
                }
            }
        }
    };
}

impl Expr {
    children!(for_each_child,);
    children!(for_each_child_mut, mut);
}

impl Comparison {
    /// The comparison that holds with the operands swapped.
    #[must_use]
    pub fn flipped(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn holds(self, ordering: std::cmp::Ordering) -> bool {
        match self {
            Comparison::Equal | Comparison::Same => ordering.is_eq(),
            Comparison::NotEqual => ordering.is_ne(),
            Comparison::Less => ordering.is_lt(),
            Comparison::LessOrEqual => ordering.is_le(),
            Comparison::Greater => ordering.is_gt(),
            Comparison::GreaterOrEqual => ordering.is_ge(),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "=",
            Comparison::NotEqual => "<>",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Same => "IS NOT DISTINCT FROM",
        }
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        self.ty == other.ty && self.value.identical(&other.value)
    }
}

impl From<Column> for Expr {
    fn from(column: Column) -> Expr {
        Expr::Column(column)
    }
}
