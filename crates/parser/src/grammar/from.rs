//! What stands in `FROM`: tables, subqueries, functions and their joins.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{Alias, ExprKind, FromItem, FromKind, Join, JoinCondition, JoinKind, QueryBody};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

impl Parser<'_> {
    /// The items that `word` (`FROM` or `USING`) introduces, if it follows.
    pub(super) fn tables_after(&mut self, word: &str) -> Result<Vec<FromItem>> {
        Ok(self.after(word, |parser| parser.list(Self::joined_table))?.unwrap_or_default())
    }

    fn joined_table(&mut self) -> Result<FromItem> {
        self.nested(|parser| {
            let first = parser.single_table()?;
            parser.joins_from(first)
        })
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
            self.refuse(&[(&["as"], "an alias for the columns of USING")])?;
            JoinCondition::Using(columns)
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
        self.refuse(&[(&["for", "system_time"], "FOR SYSTEM_TIME AS OF")])?;
        let alias = self.alias(matches!(kind, FromKind::Function { .. }))?;
        self.refuse(&[(&["tablesample"], "TABLESAMPLE")])?;
        Ok(FromItem { kind, alias, position })
    }

    fn table_kind(&mut self) -> Result<FromKind> {
        let lateral = self.eat("lateral");
        self.refuse(&[
            (&["rows", "from"], "ROWS FROM"),
            (&["tumble", "("], "TUMBLE"),
            (&["hop", "("], "HOP"),
            (&["session", "("], "SESSION"),
            (&["istream", "("], "ISTREAM"),
            (&["changes", "("], "CHANGES"),
        ])?;
        match self.peek(0) {
            "(" if lateral => Ok(FromKind::Subquery { query: Box::new(self.parenthesized(Self::query)?), lateral }),
            "(" => self.parenthesized(Self::subquery_or_join),
            "only" if !lateral => Ok(FromKind::Table { name: self.relation()?, event: false }),
            "events" if self.peek(1) == "(" && self.is_name(2) => {
                self.advance();
                Ok(FromKind::Table { name: self.parenthesized(Self::object_name)?, event: true })
            }
            _ if self.class(0) == Some(KeywordClass::Unreserved) || (self.is_name(0) && self.peek(1) != "(") => {
                self.table_or_function(lateral)
            }
            _ => self.keyword_function(),
        }
    }

    fn subquery_or_join(&mut self) -> Result<FromKind> {
        if self.at_query() {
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

    fn table_or_function(&mut self, lateral: bool) -> Result<FromKind> {
        let name = self.object_name()?;
        if !lateral && !self.at("(") {
            self.eat("*");
            return Ok(FromKind::Table { name, event: false });
        }
        let call = self.call(name)?;
        Ok(FromKind::Function { call, ordinality: self.eat_all(&["with", "ordinality"]) })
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
                return Err(self.unsupported(&format!("{} in FROM", self.peek(0).to_uppercase())));
            }
            _ => {
                self.skip(self.is_name(0).into());
                return Err(self.unexpected());
            }
        };
        Ok(FromKind::Function { call, ordinality: self.eat_all(&["with", "ordinality"]) })
    }

    fn alias(&mut self, of_function: bool) -> Result<Option<Alias>> {
        const DEFINITIONS: &str = "a column definition list";
        let asof = self.at_all(&["asof", "join"]) || self.at_all(&["asof", "left", "join"]);
        if !self.eat("as") && (!self.is_name(0) || asof || self.at_stream_clause()) {
            return Ok(None);
        }
        if of_function && self.at("(") {
            return Err(self.unsupported(DEFINITIONS));
        }
        let name = self.name()?;
        let columns = self.optional_list(|parser| {
            let column = parser.name()?;
            if of_function && parser.at_unreserved_word() { Err(parser.unsupported(DEFINITIONS)) } else { Ok(column) }
        })?;
        Ok(Some(Alias { name, columns }))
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
