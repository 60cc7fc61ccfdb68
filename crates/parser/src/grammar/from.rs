//! What stands in `FROM`: tables, subqueries, functions and their joins.

use weir_types::{Error, Result, error};

use super::Parser;
use super::call::builtin;
use crate::ast::{
    Alias, Call, ChangeKind, Expr, ExprKind, FromCall, FromItem, FromKind, Ident, Join, JoinCondition, JoinKind,
    ObjectName, QueryBody, TypeName,
};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

impl Parser<'_> {
    /// The items that `word` (`FROM` or `USING`) introduces, if it follows.
    pub(super) fn tables_after(&mut self, word: &str) -> Result<Vec<FromItem>> {
        Ok(self.after(word, |parser| parser.list(Self::joined_table))?.unwrap_or_default())
    }

    pub(super) fn joined_table(&mut self) -> Result<FromItem> {
        self.nested(|parser| {
            let first = parser.single_table()?;
            parser.joins_from(first)
        })
    }

    /// `ISTREAM(name)` or `CHANGES(name)`, if it stands next, where no function can. In `FROM` it is parsed as a call.
    pub(super) fn changes(&mut self) -> Result<Option<(ChangeKind, ObjectName)>> {
        let Some(kind) = ChangeKind::of_word(self.peek(0)).filter(|_| self.peek(1) == "(") else { return Ok(None) };
        self.advance();
        Ok(Some((kind, self.parenthesized(Self::object_name)?)))
    }

    fn joins_from(&mut self, first: FromItem) -> Result<FromItem> {
        let mut left = with_required_alias(first)?;
        loop {
            self.refuse(&[(&["asof", "join"], "ASOF JOIN"), (&["asof", "left", "join"], "ASOF JOIN")])?;
            if !matches!(self.peek(0), "join" | "inner" | "left" | "right" | "full" | "cross" | "natural") {
                return Ok(left);
            }
            self.deepen()?;
            left = FromItem { position: left.position, kind: FromKind::Join(self.join(left)?), alias: None };
        }
    }

    fn join(&mut self, left: FromItem) -> Result<Box<Join>> {
        let cross = self.eat("cross");
        let natural = !cross && self.eat("natural");
        let kind = if cross { JoinKind::Inner } else { self.join_kind() };
        self.expect("join")?;
        if cross || natural {
            let right = with_required_alias(self.nested(Self::single_table)?)?;
            let condition = if cross { JoinCondition::Cross } else { JoinCondition::Natural };
            return Ok(Box::new(Join { kind, left, right, condition }));
        }
        // Any join that comes before this one's condition is part of its right side.
        let right = self.joined_table()?;
        let condition = if self.eat("using") {
            let columns = self.parenthesized_list(Self::name)?;
            JoinCondition::Using(columns, self.after("as", Self::name)?)
        } else {
            self.expect("on")?;
            JoinCondition::On(self.expr()?)
        };
        Ok(Box::new(Join { kind, left, right, condition }))
    }

    fn join_kind(&mut self) -> JoinKind {
        let kind = match self.peek(0) {
            "left" => JoinKind::Left,
            "right" => JoinKind::Right,
            "full" => JoinKind::Full,
            _ => {
                self.eat("inner");
                return JoinKind::Inner;
            }
        };
        self.advance();
        self.eat("outer");
        kind
    }

    /// One item with its alias. A subquery may still lack one, since it may turn out to be part of a larger query.
    fn single_table(&mut self) -> Result<FromItem> {
        let hinted = self.kind(0) == Kind::EventHint;
        self.skip(hinted.into());
        let position = self.position();
        let mut kind = self.table_kind()?;
        match &mut kind {
            FromKind::Table { event, .. } => *event |= hinted,
            _ if hinted => {
                return Err(Error::unsupported("the EVENT hint on a subquery, join or function").at(position));
            }
            _ => {}
        }
        match (self.as_of_event()?, &mut kind) {
            (found, FromKind::Table { as_of_event, .. }) => *as_of_event = found,
            (true, _) => return Err(Error::unsupported("FOR SYSTEM_TIME on a subquery, join or function").at(position)),
            (false, _) => {}
        }
        let alias = self.alias(&mut kind)?;
        if let FromKind::Table { system_columns, sample, .. } = &mut kind {
            (*system_columns, *sample) = (self.spells_system_column(), self.after("tablesample", Self::sample)?);
        }
        Ok(FromItem { kind, alias, position })
    }

    fn sample(&mut self) -> Result<Box<crate::ast::Sample>> {
        let (method, arguments) = (self.object_name()?, self.parenthesized_list(Self::expr)?);
        let seed = self.after("repeatable", |parser| parser.parenthesized(Self::expr))?;
        Ok(Box::new(crate::ast::Sample { method, arguments, seed }))
    }

    fn table_kind(&mut self) -> Result<FromKind> {
        let lateral = self.eat("lateral");
        // Flink puts them in `TABLE(...)`.
        if self.at_all(&["table", "("]) && matches!(self.peek(2), "tumble" | "hop" | "session") {
            self.advance();
            return self.parenthesized(|it| it.time_windows()?.map(FromKind::Windows).ok_or_else(|| it.unexpected()));
        }
        if let Some(windows) = self.time_windows()? {
            return Ok(FromKind::Windows(windows));
        }
        match self.peek(0) {
            "(" if lateral => Ok(FromKind::Subquery { query: Box::new(self.parenthesized(Self::query)?), lateral }),
            "(" => self.parenthesized(Self::subquery_or_join),
            "rows" if self.peek(1) == "from" => self.rows_from(),
            "only" if !lateral => Ok(FromKind::table(self.relation()?)),
            "events" if self.peek(1) == "(" && self.is_name(2) => {
                self.advance();
                let name = self.parenthesized(Self::object_name)?;
                Ok(FromKind::Table { name, event: true, system_columns: false, sample: None, as_of_event: false })
            }
            _ if self.class(0) == Some(KeywordClass::Unreserved) || (self.is_name(0) && self.peek(1) != "(") => {
                self.table_or_function(lateral)
            }
            _ => self.keyword_function(),
        }
    }

    fn subquery_or_join(&mut self) -> Result<FromKind> {
        if self.at_query() && !self.at_all(&["table", "("]) {
            return Ok(FromKind::Subquery { query: Box::new(self.query()?), lateral: false });
        }
        self.nested(|parser| match parser.single_table()? {
            FromItem { kind: FromKind::Subquery { query, lateral: false }, alias: None, .. }
                if parser.at(")") || parser.at_rest_of_query() =>
            {
                Ok(FromKind::Subquery { query: Box::new(parser.query_from(*query)?), lateral: false })
            }
            first => match parser.joins_from(first)? {
                FromItem { kind: join @ FromKind::Join(_), alias: None, .. } => Ok(join),
                _ => Err(parser.unexpected()),
            },
        })
    }

    pub(super) fn table_or_function(&mut self, lateral: bool) -> Result<FromKind> {
        let name = self.object_name()?;
        if !lateral && !self.at("(") {
            self.eat("*");
            return Ok(FromKind::table(name));
        }
        let call = self.call(name)?;
        Ok(self.lone_function(call))
    }

    fn rows_from(&mut self) -> Result<FromKind> {
        self.skip(2);
        let calls = self.parenthesized_list(|parser| {
            let from = from_call(parser.primary()?)?;
            let columns = parser.after("as", |parser| parser.parenthesized_list(Self::typed_column))?;
            Ok(FromCall { columns: columns.unwrap_or_default(), ..from })
        })?;
        Ok(FromKind::Function { calls, ordinality: self.eat_all(&["with", "ordinality"]) })
    }

    fn lone_function(&mut self, call: Box<Call>) -> FromKind {
        let calls = vec![FromCall { call, is_expression: false, columns: Vec::new() }];
        let kind = FromKind::Function { calls, ordinality: self.eat_all(&["with", "ordinality"]) };
        self.reads_changes |= kind.changes().is_some();
        kind
    }

    pub(super) fn typed_column(&mut self) -> Result<(Ident, TypeName)> {
        Ok((self.name()?, self.type_name()?))
    }

    /// A function that a keyword names, such as `current_date` or `left(...)`.
    fn keyword_function(&mut self) -> Result<FromKind> {
        let called = self.peek(1) == "(";
        let call = match self.special_call()? {
            Some(ExprKind::Call(call)) => call,
            _ if self.class(0) == Some(KeywordClass::FunctionName) => {
                let first = self.label()?;
                let name = self.object_name_from(first)?;
                self.call(name)?
            }
            _ if called && matches!(self.peek(0), "cast" | "coalesce" | "nullif" | "greatest" | "least") => {
                let calls = vec![from_call(self.primary()?)?];
                return Ok(FromKind::Function { calls, ordinality: self.eat_all(&["with", "ordinality"]) });
            }
            _ => {
                self.skip(self.is_name(0).into());
                return Err(self.unexpected());
            }
        };
        Ok(self.lone_function(call))
    }

    /// A column definition list goes to the function that it follows.
    fn alias(&mut self, kind: &mut FromKind) -> Result<Option<Alias>> {
        let asof = self.at_all(&["asof", "join"]) || self.at_all(&["asof", "left", "join"]);
        if !self.eat("as") && (!self.is_name(0) || asof || self.at_stream_clause()) {
            return Ok(None);
        }
        let FromKind::Function { calls, ordinality } = kind else {
            return Ok(Some(Alias { name: self.name()?, columns: self.optional_list(Self::name)? }));
        };
        let name = (!self.at("(")).then(|| self.name()).transpose()?;
        if name.is_some() && (!self.at("(") || matches!(self.peek(2), "," | ")")) {
            let columns = self.optional_list(Self::name)?;
            return Ok(name.map(|name| Alias { name, columns }));
        }
        let position = self.token(1).start;
        let columns = self.parenthesized_list(Self::typed_column)?;
        let error = match &mut calls[..] {
            [only] if !only.columns.is_empty() => {
                error!(SYNTAX_ERROR, "multiple column definition lists are not allowed for the same function")
            }
            [_] if *ordinality => error!(SYNTAX_ERROR, "WITH ORDINALITY cannot be used with a column definition list")
                .with_hint("Put the column definition list inside ROWS FROM()."),
            [only] => {
                only.columns = columns;
                return Ok(name.map(|name| Alias { name, columns: Vec::new() }));
            }
            _ => error!(SYNTAX_ERROR, "ROWS FROM() with multiple functions cannot have a column definition list")
                .with_hint("Put a separate column definition list for each function inside ROWS FROM()."),
        };
        Err(error.at(position))
    }
}

fn from_call(expr: Expr) -> Result<FromCall> {
    let position = expr.position;
    let (kind, is_expression) = match &expr.kind {
        ExprKind::Coalesce(_) => (builtin("coalesce", vec![expr], position), true),
        ExprKind::NullIf(..) => (builtin("nullif", vec![expr], position), true),
        ExprKind::Greatest(_) => (builtin("greatest", vec![expr], position), true),
        ExprKind::Least(_) => (builtin("least", vec![expr], position), true),
        ExprKind::Cast { ty, .. } => (builtin(&ty.name.clone(), vec![expr], position), true),
        _ => (expr.kind, false),
    };
    match kind {
        ExprKind::Call(call) => Ok(FromCall { call, is_expression, columns: Vec::new() }),
        _ => Err(error!(SYNTAX_ERROR, "ROWS FROM takes only calls of functions").at(position)),
    }
}

fn with_required_alias(item: FromItem) -> Result<FromItem> {
    let (FromKind::Subquery { query, .. }, None) = (&item.kind, &item.alias) else {
        return Ok(item);
    };
    let (what, keyword) =
        if matches!(query.body, QueryBody::Values(_)) { ("VALUES", "VALUES") } else { ("subquery", "SELECT") };
    Err(error!(SYNTAX_ERROR, "{what} in FROM must have an alias")
        .with_hint(format!("For example, FROM ({keyword} ...) [AS] foo."))
        .at(item.position))
}
