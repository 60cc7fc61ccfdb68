//! Expressions.

use super::{Ident, ObjectName, OrderItem, Query, TypeName};

/// The position is that of the operator or keyword for an infix or postfix form, and else of the first token.
/// Parentheses leave no node.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `$n`, as written: `$1` is 1, and `$0` is left for the binder to refuse.
    Parameter(u32),
    /// `DEFAULT`, which the grammar takes anywhere and the binder only in `INSERT` and `UPDATE`.
    Default,
    /// `column`, `table.column` or `schema.table.column`: one part or more.
    Column(Vec<String>),
    /// `*` (no qualifier; only as a whole select item) or `table.*` (anywhere).
    Star(Vec<String>),
    /// A prefix operator. The minus of a number is folded into the literal.
    Unary {
        operator: String,
        operand: Box<Expr>,
    },
    /// `!=` is `<>`. `LIKE`, `NOT LIKE`, `ILIKE` and `NOT ILIKE` are `~~`, `!~~`, `~~*` and `!~~*`.
    /// `OPERATOR(pg_catalog.+)` is `+`.
    Binary {
        operator: String,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// Two terms or more.
    And(Vec<Expr>),
    /// Two terms or more.
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Is {
        operand: Box<Expr>,
        test: IsTest,
        negated: bool,
    },
    IsDistinctFrom {
        left: Box<Expr>,
        right: Box<Expr>,
        negated: bool,
    },
    Between {
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
        symmetric: bool,
    },
    InList {
        operand: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    InSubquery {
        operand: Box<Expr>,
        query: Box<Query>,
        negated: bool,
    },
    /// `left operator ANY (query)`
    QuantifiedSubquery {
        operator: String,
        quantifier: Quantifier,
        left: Box<Expr>,
        query: Box<Query>,
    },
    /// `left operator ANY (array)`
    QuantifiedArray {
        operator: String,
        quantifier: Quantifier,
        left: Box<Expr>,
        array: Box<Expr>,
    },
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// What `SET (a, b) = (query)` assigns to the column at `index`, of `count`.
    SubqueryColumn {
        query: std::sync::Arc<Query>,
        index: usize,
        count: usize,
    },
    /// `CAST(x AS t)`, `x::t`, and `t 'text'`.
    Cast {
        operand: Box<Expr>,
        ty: Box<TypeName>,
    },
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<When>,
        otherwise: Option<Box<Expr>>,
    },
    Coalesce(Vec<Expr>),
    NullIf(Box<Expr>, Box<Expr>),
    Greatest(Vec<Expr>),
    Least(Vec<Expr>),
    /// `ROW(...)`, or `(a, b)` with two fields or more.
    Row(Vec<Expr>),
    Array(Vec<Expr>),
    ArraySubquery(Box<Query>),
    /// `array[1][2]`, `(record).field` or `(record).*`.
    Part {
        whole: Box<Expr>,
        step: Step,
    },
    /// The value of an assignment to a part of a column: `SET a[1].f = value` assigns this to `a`.
    Replace {
        path: Vec<Step>,
        value: Box<Expr>,
    },
    Collate {
        operand: Box<Expr>,
        collation: Box<ObjectName>,
    },
    Call(Box<Call>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// The digits as written, without a sign. The expression's position is that of the digits.
    Number {
        text: String,
        negative: bool,
    },
    /// With quotes and escapes resolved.
    String(String),
    /// `B'101'` or `X'1f'`: the letter in lower case, and the digits.
    Bits(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct When {
    pub condition: Expr,
    pub result: Expr,
}

/// A call of a function or aggregate.
///
/// SQL's special forms are calls in `pg_catalog`: `extract(field, x)`, `substring(x, from, for)`,
/// `position(text, part)`, `btrim`, `ltrim`, `rtrim`, `overlay`, `timezone(zone, x)`, `like_escape(pattern, escape)`,
/// and, named after their keywords, `current_date()`, `current_timestamp([digits])`, `localtime([digits])`,
/// `localtimestamp([digits])`, `current_user()`, `current_role()`, `session_user()`, `user()`, `current_catalog()`
/// and `current_schema()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: ObjectName,
    pub arguments: Vec<Argument>,
    /// `count(*)`
    pub star: bool,
    pub distinct: bool,
    pub order_by: Vec<OrderItem>,
    /// Whether `order_by` is written as `WITHIN GROUP (ORDER BY ...)`.
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Box<super::Over>>,
    /// Written in one of those special forms.
    pub is_standard: bool,
}

/// `value` or `name => value`. No positional argument follows a named one.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// `VARIADIC`: an array, whose elements are the last arguments.
    pub variadic: bool,
    pub name: Option<Ident>,
    pub value: Expr,
    /// `TABLE name` or `TABLE (query)`. The value is then a subquery, which for a name is `SELECT * FROM name`.
    pub is_relation: bool,
}

impl Argument {
    pub fn relation(&self) -> Option<&Query> {
        if let (ExprKind::Subquery(query), true) = (&self.value.kind, self.is_relation) { Some(query) } else { None }
    }
}

/// From a value to a part of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// One for each dimension.
    Subscripts(Vec<Subscript>),
    Field(Ident),
    AllFields,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    Index(Expr),
    Slice(Option<Expr>, Option<Expr>),
}

impl Step {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let subscripts = if let Step::Subscripts(subscripts) = self { &subscripts[..] } else { &[] };
        let bounds = subscripts.iter().flat_map(|subscript| match subscript {
            Subscript::Index(index) => [Some(index), None],
            Subscript::Slice(lower, upper) => [lower.as_ref(), upper.as_ref()],
        });
        bounds.flatten()
    }
}
