//! Queries: `WITH`, set operations, `SELECT`, and the clauses that order, cut and lock their rows.

use weir_types::{Error, Result, error};

use super::Parser;
use super::call::number;
use crate::ast::{
    Distinct, Expr, ExprKind, FromItem, FromKind, Literal, LockStrength, LockWait, LockingClause, OrderItem, Query,
    QueryBody, Select, SelectItem, SetOperator, With,
};
use crate::keyword::needs_as;
use crate::lexer::Kind;

impl Parser<'_> {
    /// Whether a query starts here with a keyword.
    pub(super) fn at_query(&self) -> bool {
        matches!(self.peek(0), "select" | "with" | "table") || self.at_all(&["values", "("])
    }

    /// Whether the next word continues a query in parentheses.
    pub(super) fn at_rest_of_query(&self) -> bool {
        matches!(self.peek(0), "union" | "intersect" | "except" | "order" | "limit" | "offset" | "fetch" | "for")
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let position = parser.position();
            let with = parser.with()?;
            parser.query_under(with, position)
        })
    }

    /// The query after a `WITH` clause, if it has one.
    pub(super) fn query_under(&mut self, with: Option<With>, position: usize) -> Result<Query> {
        let first = self.set_operand()?;
        let mut query = self.query_from(first)?;
        if with.is_some() {
            if query.with.is_some() {
                return Err(repeated("WITH", position));
            }
            (query.with, query.position) = (with, position);
        }
        Ok(query)
    }

    /// The rest of a query whose first operand is already read.
    pub(super) fn query_from(&mut self, first: Query) -> Result<Query> {
        let mut query = self.intersections(first)?;
        while let Some((operator, all)) = self.set_operator(&[SetOperator::Union, SetOperator::Except]) {
            query = self.combine(query, operator, all, |parser| {
                let first = parser.set_operand()?;
                parser.intersections(first)
            })?;
        }
        self.final_clauses(&mut query)?;
        Ok(query)
    }

    pub(super) fn with(&mut self) -> Result<Option<With>> {
        self.after("with", |parser| {
            let recursive = !matches!(parser.peek(1), "as" | "(") && parser.eat("recursive");
            Ok(With { recursive, tables: parser.list(Self::common_table)? })
        })
    }

    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        if self.at("*") {
            let expr = Expr { kind: ExprKind::Star(Vec::new()), position: self.advance().start };
            return Ok(SelectItem { expr, alias: None });
        }
        let expr = self.select_expr()?;
        let bare = self.class(0).is_some() && !needs_as(self.peek(0)) && !self.at_stream_clause();
        let alias = if self.eat("as") || bare { Some(self.label()?) } else { None };
        Ok(SelectItem { expr, alias })
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<OrderItem>> {
        if !self.eat_phrase("order", &["by"])? {
            return Ok(Vec::new());
        }
        self.list(|parser| {
            let expr = parser.expr()?;
            if parser.eat("using") {
                return parser.ordered_using(expr);
            }
            let (descending, nulls_first) = parser.direction();
            Ok(OrderItem { expr, descending, nulls_first, using: None })
        })
    }

    /// What follows `ORDER BY expr USING`.
    fn ordered_using(&mut self, expr: Expr) -> Result<OrderItem> {
        if !self.at_symbol_of_operator() && !self.at_all(&["operator", "("]) {
            return Err(self.unexpected());
        }
        let (position, symbol) = (self.position(), self.operator()?);
        let descending = symbol.contains('>');
        let nulls_first = self.eat_all(&["nulls", "first"]) || (!self.eat_all(&["nulls", "last"]) && descending);
        Ok(OrderItem { expr, descending, nulls_first, using: Some(Box::new((symbol, position))) })
    }

    /// `[ASC | DESC] [NULLS FIRST | NULLS LAST]`: whether it descends, and whether nulls come first.
    pub(super) fn direction(&mut self) -> (bool, bool) {
        let descending = !self.eat("asc") && self.eat("desc");
        let nulls_first = self.eat_all(&["nulls", "first"]) || (!self.eat_all(&["nulls", "last"]) && descending);
        (descending, nulls_first)
    }

    fn intersections(&mut self, mut query: Query) -> Result<Query> {
        while let Some((operator, all)) = self.set_operator(&[SetOperator::Intersect]) {
            query = self.combine(query, operator, all, Self::set_operand)?;
        }
        Ok(query)
    }

    /// Takes one of the wanted operators, and tells whether it keeps duplicates.
    fn set_operator(&mut self, wanted: &[SetOperator]) -> Option<(SetOperator, bool)> {
        let operator = match self.peek(0) {
            "union" => SetOperator::Union,
            "intersect" => SetOperator::Intersect,
            "except" => SetOperator::Except,
            _ => return None,
        };
        wanted.contains(&operator).then(|| {
            self.advance();
            (operator, !self.eat("distinct") && self.eat("all"))
        })
    }

    /// Adds an operand to a run of the same operator, or starts a run.
    fn combine(
        &mut self,
        mut left: Query,
        operator: SetOperator,
        all: bool,
        right: fn(&mut Self) -> Result<Query>,
    ) -> Result<Query> {
        let bare = is_bare(&left);
        if let QueryBody::SetOperation { operator: known, all: known_all, operands } = &mut left.body
            && bare
            && (*known, *known_all) == (operator, all)
        {
            operands.push(self.nested(right)?);
            return Ok(left);
        }
        self.deepen()?;
        let position = left.position;
        let operands = vec![left, self.nested(right)?];
        Ok(bare_query(QueryBody::SetOperation { operator, all, operands }, position))
    }

    fn set_operand(&mut self) -> Result<Query> {
        let position = self.position();
        let body = match self.peek(0) {
            "(" => return self.parenthesized(Self::query),
            "select" => QueryBody::Select(self.select()?),
            "table" => {
                self.advance();
                whole_table(self.relation()?, position)
            }
            "values" => {
                self.advance();
                QueryBody::Values(self.list(|parser| parser.parenthesized_list(Self::expr))?)
            }
            "insert" | "update" | "delete" | "merge" if self.kind(1) != Kind::Symbol => {
                return Err(self.unsupported(&format!("{} within a query", self.peek(0).to_uppercase())));
            }
            "subscribe" => return Err(self.unsupported("SUBSCRIBE in place of a query")),
            _ => return Err(self.unexpected()),
        };
        Ok(bare_query(body, position))
    }

    fn select(&mut self) -> Result<Box<Select>> {
        self.advance();
        let mut select = Box::new(Select { distinct: self.distinct()?, ..Select::default() });
        if select.distinct != Distinct::No || !self.at_end_of_items() {
            select.items = self.list(Self::select_item)?;
        }
        self.note_into(&select)?;
        select.from = self.tables_after("from")?;
        select.filter = self.after("where", Self::expr)?;
        if self.eat_phrase("group", &["by"])? {
            select.group_distinct = !self.eat("all") && self.eat("distinct");
            select.group_by = self.list(Self::group_item)?;
        }
        select.having = self.after("having", Self::expr)?;
        select.windows = self.named_windows()?;
        select.keep = self.keep()?.map(Box::new);
        Ok(select)
    }

    fn at_end_of_items(&self) -> bool {
        let words = ["from", "into", "where", "group", "having", "window", ")", "on", "returning", "with"];
        words.contains(&self.peek(0)) || self.at_rest_of_query() || self.at_statement_end()
    }

    fn distinct(&mut self) -> Result<Distinct> {
        if self.eat("all") || !self.eat("distinct") {
            return Ok(Distinct::No);
        }
        Ok(self.after("on", |parser| parser.parenthesized_list(Self::expr))?.map_or(Distinct::Rows, Distinct::On))
    }

    /// `ORDER BY`, then the limits and the locking clause in either order.
    fn final_clauses(&mut self, query: &mut Query) -> Result<()> {
        let order_by = self.order_by()?;
        if let Some(first) = order_by.first() {
            if !query.order_by.is_empty() {
                return Err(repeated("ORDER BY", first.expr.position));
            }
            query.order_by = order_by;
        }
        let locked_first = self.locking(query)?;
        let mut offset = self.offset()?;
        let limit = self.limit(&mut query.with_ties)?;
        if offset.is_none() {
            offset = self.offset()?;
        }
        fill("OFFSET", &mut query.offset, offset)?;
        fill("LIMIT", &mut query.limit, limit)?;
        if !locked_first {
            self.locking(query)?;
        }
        if let Some(limit) = query.limit.as_ref().filter(|_| query.with_ties) {
            check_ties(query, limit).map_err(|error| error.at(limit.position))?;
        }
        query.emit_on_close = self.emit_on_close()?.or(query.emit_on_close);
        Ok(())
    }

    fn offset(&mut self) -> Result<Option<Expr>> {
        self.after("offset", |parser| {
            let offset = parser.expr()?;
            let _ = parser.eat("row") || parser.eat("rows");
            Ok(offset)
        })
    }

    fn limit(&mut self, with_ties: &mut bool) -> Result<Option<Expr>> {
        let position = self.position();
        if !self.eat("limit") {
            return self.after("fetch", |parser| parser.fetch_count(with_ties));
        }
        let limit = match self.peek(0) {
            "all" => Expr { kind: ExprKind::Literal(Literal::Null), position: self.advance().start },
            _ => self.expr()?,
        };
        if self.at(",") {
            return Err(error!(SYNTAX_ERROR, "LIMIT #,# syntax is not supported")
                .with_hint("Use separate LIMIT and OFFSET clauses.")
                .at(position));
        }
        Ok(Some(limit))
    }

    /// `FIRST | NEXT [count] ROW | ROWS`, then `ONLY` or `WITH TIES`.
    fn fetch_count(&mut self, with_ties: &mut bool) -> Result<Expr> {
        let position = self.position();
        if !self.eat("first") {
            self.expect("next")?;
        }
        let count = match (self.peek(0), self.peek(1)) {
            ("row" | "rows", next) if !matches!(next, "row" | "rows" | "(") => number(1, position),
            ("+" | "-", _) => self.restricted_expr()?,
            _ => self.nested(Self::primary)?,
        };
        if !self.eat("row") {
            self.expect("rows")?;
        }
        *with_ties = self.eat_phrase("with", &["ties"])?;
        if !*with_ties {
            self.expect("only")?;
        }
        Ok(count)
    }

    /// Tells whether there is a locking clause.
    fn locking(&mut self, query: &mut Query) -> Result<bool> {
        let found = self.at("for");
        if self.eat_all(&["for", "read", "only"]) {
            return Ok(true);
        }
        while self.at("for") {
            let position = self.advance().start;
            let strength = if self.eat_phrase("no", &["key", "update"])? {
                LockStrength::NoKeyUpdate
            } else if self.eat_phrase("key", &["share"])? {
                LockStrength::KeyShare
            } else if self.either("share", "update")? {
                LockStrength::Share
            } else {
                LockStrength::Update
            };
            let of = self.after("of", |parser| parser.list(Self::name))?.unwrap_or_default();
            if self.at(".") {
                let error = error!(SYNTAX_ERROR, "{} must specify unqualified relation names", strength.clause());
                return Err(error.at(of.last().map_or(position, |name| name.position)));
            }
            let wait = if self.eat("nowait") {
                LockWait::NoWait
            } else if self.eat_phrase("skip", &["locked"])? {
                LockWait::SkipLocked
            } else {
                LockWait::Wait
            };
            query.locking.push(LockingClause { strength, of, wait, position });
        }
        Ok(found)
    }
}

/// `SELECT * FROM name`
pub(super) fn whole_table(name: crate::ast::ObjectName, position: usize) -> QueryBody {
    let table = FromItem { position: name.position, kind: FromKind::table(name), alias: None };
    let items = vec![SelectItem { expr: Expr { kind: ExprKind::Star(Vec::new()), position }, alias: None }];
    QueryBody::Select(Box::new(Select { items, from: vec![table], ..Select::default() }))
}

fn check_ties(query: &Query, limit: &Expr) -> Result<()> {
    if query.order_by.is_empty() {
        return Err(error!(SYNTAX_ERROR, "WITH TIES cannot be specified without ORDER BY clause"));
    }
    if query.locking.iter().any(|clause| clause.wait == LockWait::SkipLocked) {
        return Err(error!(SYNTAX_ERROR, "SKIP LOCKED and WITH TIES options cannot be used together"));
    }
    if limit.kind == ExprKind::Literal(Literal::Null) {
        let message = "row count cannot be null in FETCH FIRST ... WITH TIES clause";
        return Err(error!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "{message}"));
    }
    Ok(())
}

pub(super) fn bare_query(body: QueryBody, position: usize) -> Query {
    Query {
        with: None,
        body,
        order_by: Vec::new(),
        limit: None,
        with_ties: false,
        offset: None,
        locking: Vec::new(),
        emit_on_close: None,
        position,
    }
}

fn is_bare(query: &Query) -> bool {
    query.with.is_none()
        && query.emit_on_close.is_none()
        && query.order_by.is_empty()
        && query.limit.is_none()
        && query.offset.is_none()
        && query.locking.is_empty()
}

/// Gives a clause to a query, which may have come out of its parentheses with one.
fn fill(clause: &str, slot: &mut Option<Expr>, value: Option<Expr>) -> Result<()> {
    match value {
        Some(value) if slot.is_some() => return Err(repeated(clause, value.position)),
        Some(value) => *slot = Some(value),
        None => {}
    }
    Ok(())
}

fn repeated(clause: &str, position: usize) -> Error {
    error!(SYNTAX_ERROR, "multiple {clause} clauses not allowed").at(position)
}
