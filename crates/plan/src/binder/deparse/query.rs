//! Prints queries: `SELECT`, `VALUES`, set operations, and their clauses.

use weir_parser::ast::{self, Distinct, ExprKind, GroupItem, Literal, LockWait, QueryBody};
use weir_parser::quote_identifier;
use weir_types::{Result, Type};

use super::Printer;
use super::call::ordered;
use super::from::query_source;
use super::names::{Kind, Name};
use super::term::{Shape, Term, shared_type};
use super::text::{STEP, Text, text};
use crate::binder::query::VALUES;
use crate::{ANONYMOUS, output_name};

pub type Columns = Vec<(String, Type)>;

/// What a query's outputs are to be called.
#[derive(Clone, Copy)]
pub struct Labels<'n> {
    /// Those of a view's columns, which take the place of the query's own.
    pub names: &'n [String],
    /// Whether anything can refer to them, so that even `?column?` is spelled out.
    pub are_seen: bool,
}

impl Labels<'static> {
    pub const SEEN: Labels<'static> = Labels { names: &[], are_seen: true };
    pub const UNSEEN: Labels<'static> = Labels { names: &[], are_seen: false };
}

/// A query whose literal outputs may still get their type from a set operation.
pub struct Draft<'n> {
    pub head: Text,
    pub outputs: Vec<(String, Term)>,
    /// `None` if the outputs are not printed.
    pub labels: Option<Labels<'n>>,
    pub tail: Text,
}

impl<'a> Printer<'_, 'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query, labels: Labels) -> Result<(Text, Columns)> {
        self.draft(query, labels, None).map(|draft| self.finish(draft))
    }

    /// `common` is the common table that the query defines, if it may read that.
    pub(super) fn draft<'n>(
        &mut self,
        query: &'a ast::Query,
        labels: Labels<'n>,
        common: Option<usize>,
    ) -> Result<Draft<'n>> {
        if let QueryBody::Write(statement) = &query.body {
            return self.statement(statement, labels);
        }
        self.in_query(query.with.as_ref(), |printer| {
            let mut draft = match &query.body {
                QueryBody::Select(select) => printer.select(select, labels)?,
                QueryBody::Values(rows) => printer.values(rows, labels)?,
                _ => printer.set_operation(query, labels, common)?,
            };
            let order = printer.order_by(query, &mut draft.outputs)?;
            draft.tail = text![draft.tail, order, printer.limits(query)?, printer.locks(query)];
            let emit = query.emit_on_close.map(|_| Text::clause(" EMIT ON WINDOW CLOSE", 1));
            draft.tail = text![draft.tail, emit];
            Ok(draft)
        })
    }

    pub(super) fn in_query<'n>(
        &mut self,
        with: Option<&'a ast::With>,
        body: impl FnOnce(&mut Self) -> Result<Draft<'n>>,
    ) -> Result<Draft<'n>> {
        let commons = self.commons.len();
        self.enter_level();
        let (with, mut draft) = (self.with(with)?, body(self)?);
        self.levels.pop();
        self.commons.truncate(commons);
        draft.head = text![with, draft.head];
        Ok(draft)
    }

    pub(super) fn finish(&self, Draft { head, outputs, labels, tail }: Draft) -> (Text, Columns) {
        let (mut items, mut columns) = (Vec::new(), Vec::new());
        for (at, (name, term)) in outputs.into_iter().enumerate() {
            let term = self.known(term);
            columns.push((name.clone(), term.ty));
            let Some(Labels { names, are_seen }) = labels else { continue };
            let name = names.get(at).cloned().unwrap_or(name);
            let label = match term.shape {
                Shape::Column(source, at) => Some(Name::Label(source, at, name).into()),
                // The cast that a constant is printed with would give it this name.
                _ if self.layout.is_stable && !are_seen && name == term.ty.catalog_name() => None,
                _ => (are_seen || name != ANONYMOUS).then(|| text![" AS ", quote_identifier(&name)]),
            };
            items.push(text![self.unexpanded(term), label]);
        }
        (text![head, Text::outputs(items), tail].nested(), columns)
    }

    /// What comes before the first keyword of a query.
    pub(super) fn opening(&self) -> Text {
        text![Text::indent(STEP), if self.layout.has_lines { " " } else { "" }]
    }

    pub(super) fn line_or_blank(&self) -> Text {
        if self.layout.has_lines { Text::line() } else { " ".into() }
    }

    pub(super) fn outputs(&mut self, items: &'a [ast::SelectItem]) -> Result<Vec<(String, Term)>> {
        let mut outputs = Vec::new();
        for ast::SelectItem { expr, alias } in items {
            if let Some(fields) = self.expansion(expr)? {
                outputs.extend(fields);
                continue;
            }
            let term = self.expr(expr)?;
            let name = alias.as_ref().map(|alias| alias.name.as_str()).or(output_name(expr));
            outputs.push((name.unwrap_or(&self.subquery_name).to_owned(), term));
        }
        Ok(outputs)
    }

    pub(super) fn condition(&mut self, keyword: Text, test: Option<&'a ast::Expr>) -> Result<Option<Text>> {
        test.map(|test| self.expr_as(test, Type::Bool).map(|test| text![keyword, test])).transpose()
    }

    /// A key to sort or group by, in a form that cannot be taken for the number of an output, or for `ROLLUP`.
    pub(super) fn key(&self, key: Term) -> Text {
        let key = self.known(key);
        match key.shape {
            Shape::Constant(bare) => text![bare, "::", self.type_text(key.ty)],
            Shape::Column(..) | Shape::WholeRow(_) => key.text,
            shape => key.text.parenthesized(self.layout.is_pretty || matches!(shape, Shape::Call)),
        }
    }

    pub(super) fn value_rows(&self, rows: Vec<Vec<Term>>) -> Text {
        let row =
            |row: Vec<Term>| Text::separated(row.into_iter().map(|it| self.unexpanded(it)), ",").parenthesized(true);
        text!["VALUES ", Text::list(rows.into_iter().map(row))]
    }

    fn select<'n>(&mut self, select: &'a ast::Select, labels: Labels<'n>) -> Result<Draft<'n>> {
        let from = self.sources(" FROM ", &select.from)?;
        self.level().windows = &select.windows;
        let mut windows = Vec::new();
        for ast::NamedWindow { name, window } in &select.windows {
            windows.push((Text::from(quote_identifier(&name.name)), self.window(window)?));
        }
        self.level().printed_windows.clone_from(&windows);
        let mut outputs = self.outputs(&select.items)?;
        let filter = self.condition(Text::clause(" WHERE ", 1), select.filter.as_ref())?;
        let groups = self.group_by(select, &mut outputs)?;
        let having = self.condition(Text::clause(" HAVING ", 0), select.having.as_ref())?;
        let distinct = match &select.distinct {
            Distinct::No => text![],
            Distinct::Rows => text![" DISTINCT"],
            Distinct::On(keys) => text![" DISTINCT ON (", Text::list(self.keys(keys, &mut outputs, false)?), ")"],
        };
        let windows = (!windows.is_empty()).then(|| {
            let windows = windows.into_iter().map(|(name, window)| text![name, " AS ", window]);
            text![Text::clause(" WINDOW ", 1), Text::list(windows)]
        });
        let keep = select.keep.as_ref().map(|keep| text![Text::clause(" KEEP ", 2), keep.text.as_str()]);
        let (head, tail) =
            (text![self.opening(), "SELECT", distinct], text![from, filter, groups, having, windows, keep]);
        Ok(Draft { head, outputs, labels: Some(labels), tail })
    }

    /// Under a view's names for its columns, it has to be the source of a `SELECT`.
    fn values<'n>(&mut self, written: &'a [Vec<ast::Expr>], labels: Labels<'n>) -> Result<Draft<'n>> {
        let rows = written.iter().map(|row| self.expanded(row)).collect::<Result<Vec<_>>>()?;
        let column = |at: usize| Ok((format!("column{}", at + 1), shared_type(rows.iter().map(|row| row[at].ty))?));
        let columns = (0..rows[0].len()).map(column).collect::<Result<Columns>>()?;
        let typed = |row: Vec<Term>| row.into_iter().zip(&columns).map(|(it, (_, ty))| self.implied(it, *ty)).collect();
        let rows = self.value_rows(rows.into_iter().map(typed).collect());
        let source = self.add_source(query_source(None, &columns)?, Some((VALUES, &[])));
        let outputs = self.columns_of(source);
        if labels.names.iter().zip(&columns).all(|(name, (own, _))| name == own) {
            return Ok(Draft { head: text![self.opening(), rows], outputs, labels: None, tail: text![] });
        }
        let tail = text![
            Text::clause(" FROM ", 2),
            if self.layout.is_stable { "( " } else { "(" },
            rows,
            ")",
            Name::Alias(source, "")
        ];
        Ok(Draft { head: text![self.opening(), "SELECT"], outputs, labels: Some(labels), tail })
    }

    fn set_operation<'n>(
        &mut self,
        query: &'a ast::Query,
        labels: Labels<'n>,
        common: Option<usize>,
    ) -> Result<Draft<'n>> {
        let QueryBody::SetOperation { operator, all, operands } = &query.body else { return Err(super::scope::lost()) };
        let keyword = format!("{operator:?} {}", if *all { "ALL " } else { "" }).to_uppercase();
        let mut first = Some(self.draft(&operands[0], labels, None)?);
        let mut columns =
            Vec::from_iter(first.iter().flat_map(|it| &it.outputs).map(|(name, it)| (name.clone(), it.ty)));
        let mut parts = Vec::new();
        for operand in &operands[1..] {
            if let Some(common) = common {
                let known =
                    |(name, ty): &(String, Type)| (name.clone(), if *ty == Type::Unknown { Type::Text } else { *ty });
                self.commons[common].columns = Some(columns.iter().map(known).collect());
            }
            let next = self.draft(operand, Labels { are_seen: false, ..labels }, None)?;
            for ((_, ty), (_, term)) in columns.iter_mut().zip(&next.outputs) {
                *ty = shared_type([*ty, term.ty].into_iter())?;
            }
            if let Some(first) = first.take() {
                let text = self.operand(&operands[0], first, &columns);
                parts.push(match operation_of(&operands[0]).is_some_and(|own| own != (*operator, *all)) {
                    true => text!["(", Text::indent(STEP), Text::line(), text, Text::indent(-STEP), Text::line(), ") "],
                    false => text![text, self.line_or_blank()],
                });
            } else {
                parts.push(self.line_or_blank());
            }
            let text = self.operand(operand, next, &columns);
            parts.push(keyword.as_str().into());
            parts.push(match operation_of(operand) {
                Some(_) => text!["(", Text::indent(STEP), Text::line(), text, Text::indent(-STEP), Text::line(), ")"],
                None => text![Text::line(), text],
            });
        }
        let output = |((name, ty), at): ((String, Type), usize)| (name, Term::new(at.to_string(), ty, Shape::Enclosed));
        let outputs = columns.into_iter().zip(1..).map(output).collect();
        Ok(Draft { head: Text::run(parts), outputs, labels: None, tail: text![] })
    }

    fn operand(&self, query: &ast::Query, mut draft: Draft, columns: &Columns) -> Text {
        for ((_, term), (_, ty)) in draft.outputs.iter_mut().zip(columns).filter(|((_, it), _)| it.ty == Type::Unknown)
        {
            *term = self.convert(term.clone(), *ty);
        }
        self.finish(draft).0.parenthesized(has_clauses(query))
    }

    /// The outputs of a set operation are printed as their numbers.
    fn order_by(&mut self, query: &'a ast::Query, outputs: &mut [(String, Term)]) -> Result<Option<Text>> {
        let (mut seen, mut keys) = (Vec::new(), Vec::new());
        for item in &query.order_by {
            let term = self.key_or_output(&item.expr, outputs, false)?;
            let key = if matches!(query.body, QueryBody::SetOperation { .. }) { term.text } else { self.key(term) };
            if !seen.contains(&key) {
                seen.push(key.clone());
                keys.push(ordered(key, item));
            }
        }
        Ok((!keys.is_empty()).then(|| text![Text::clause(" ORDER BY ", 1), Text::list(keys)]))
    }

    /// In `GROUP BY`, a bare name means a column of the input before an output.
    fn key_or_output(&mut self, expr: &'a ast::Expr, outputs: &mut [(String, Term)], groups: bool) -> Result<Term> {
        let listed = match &expr.kind {
            ExprKind::Column(parts) if let [name] = &parts[..] => {
                let is_input = groups && self.find_column(self.levels.len() - 1, name).is_some();
                outputs.iter_mut().find(|(own, _)| !is_input && own == name)
            }
            ExprKind::Literal(Literal::Number { text, .. }) => {
                text.parse::<usize>().ok().and_then(|number| outputs.get_mut(number.checked_sub(1)?))
            }
            _ => None,
        };
        let Some((_, term)) = listed else { return self.expr(expr) };
        *term = self.known(term.clone());
        Ok(term.clone())
    }

    /// Each of them once.
    fn keys(&mut self, exprs: &'a [ast::Expr], outputs: &mut [(String, Term)], groups: bool) -> Result<Vec<Text>> {
        let mut keys = Vec::new();
        for expr in exprs {
            let key = self.key_or_output(expr, outputs, groups).map(|key| self.key(key))?;
            keys.extend(Some(key).filter(|key| !keys.contains(key)));
        }
        Ok(keys)
    }

    fn group_by(&mut self, select: &'a ast::Select, outputs: &mut [(String, Term)]) -> Result<Option<Text>> {
        let mut items = Vec::new();
        for item in &select.group_by {
            match item {
                GroupItem::Keys(exprs) if !exprs.is_empty() => {
                    let keys = self.keys(exprs, outputs, true)?;
                    items.extend(Vec::from_iter(keys.into_iter().filter(|key| !items.contains(key))));
                }
                _ => items.push(self.grouping_set(item, outputs)?),
            }
        }
        let keyword = if select.group_distinct { " GROUP BY DISTINCT " } else { " GROUP BY " };
        Ok((!items.is_empty()).then(|| text![Text::clause(keyword, 1), Text::list(items)]))
    }

    fn grouping_set(&mut self, item: &'a GroupItem, outputs: &mut [(String, Term)]) -> Result<Text> {
        let (opening, parts) = match item {
            GroupItem::Keys(exprs) => return Ok(Text::list(self.keys(exprs, outputs, true)?).parenthesized(true)),
            GroupItem::Sets(items) => {
                let sets = items.iter().map(|item| self.grouping_set(item, outputs)).collect::<Result<Vec<_>>>()?;
                return Ok(text!["GROUPING SETS (", Text::list(sets), ")"]);
            }
            GroupItem::Rollup(parts) => ("ROLLUP(", parts),
            GroupItem::Cube(parts) => ("CUBE(", parts),
        };
        let part = |exprs: &'a Vec<ast::Expr>| {
            self.keys(exprs, outputs, true).map(|keys| Text::list(keys.clone()).parenthesized(keys.len() != 1))
        };
        Ok(text![opening, Text::list(parts.iter().map(part).collect::<Result<Vec<_>>>()?), ")"])
    }

    fn limits(&mut self, query: &'a ast::Query) -> Result<Text> {
        let offset = query.offset.as_ref().map(|count| self.expr_as(count, Type::Int8)).transpose()?;
        let limit = match &query.limit {
            Some(count) if query.with_ties => {
                Some(text![Text::clause(" FETCH FIRST ", 0), "(", self.expr_as(count, Type::Int8)?, ") ROWS WITH TIES"])
            }
            Some(count) if count.kind == ExprKind::Literal(Literal::Null) => Some(Text::clause(" LIMIT ALL", 0)),
            Some(count) => Some(text![Text::clause(" LIMIT ", 0), self.expr_as(count, Type::Int8)?]),
            None => None,
        };
        Ok(text![offset.map(|count| text![Text::clause(" OFFSET ", 0), count]), limit])
    }

    /// A clause for each relation that is locked, in the order in which they are first named.
    fn locks(&mut self, query: &ast::Query) -> Text {
        let own = self.level().query;
        let mut locks: Vec<(usize, ast::LockStrength, LockWait)> = Vec::new();
        for clause in &query.locking {
            let all = self.names.queries[own].sources.iter().copied().filter(|_| clause.of.is_empty());
            let mut locked = Vec::from_iter(all.filter(|source| {
                let source = &self.names.sources[*source];
                source.kind == Kind::Table || (source.kind == Kind::Query && source.own.is_none())
            }));
            locked.extend(clause.of.iter().filter_map(|name| self.find_source(std::slice::from_ref(&name.name))));
            for source in locked {
                match locks.iter_mut().find(|(known, ..)| *known == source) {
                    Some((_, strength, wait)) => {
                        (*strength, *wait) = (clause.strength.max(*strength), clause.wait.max(*wait))
                    }
                    None => locks.push((source, clause.strength, clause.wait)),
                }
            }
        }
        let lock = |(source, strength, wait): (usize, ast::LockStrength, LockWait)| {
            let wait = match wait {
                LockWait::Wait => "",
                LockWait::SkipLocked => " SKIP LOCKED",
                LockWait::NoWait => " NOWAIT",
            };
            text![Text::clause(" ", 0), strength.clause(), " OF ", Name::Relation(source), wait]
        };
        Text::run(locks.into_iter().map(lock).collect())
    }
}

fn has_clauses(query: &ast::Query) -> bool {
    let has_limits = query.limit.is_some() || query.offset.is_some() || query.emit_on_close.is_some();
    has_limits || query.with.is_some() || !query.order_by.is_empty() || !query.locking.is_empty()
}

/// That of an operand which is itself a set operation, and no more than that.
fn operation_of(query: &ast::Query) -> Option<(ast::SetOperator, bool)> {
    let QueryBody::SetOperation { operator, all, .. } = query.body else { return None };
    (!has_clauses(query)).then_some((operator, all))
}
