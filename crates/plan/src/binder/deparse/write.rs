//! Prints the statements of a function's body: `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use weir_parser::ast::{self, ConflictTarget, ExprKind, MergeAction, Overriding, QueryBody, Statement, Step};
use weir_parser::quote_identifier;
use weir_types::{Error, Result, Type};

use super::Printer;
use super::names::Name;
use super::query::{Draft, Labels};
use super::scope::lost;
use super::term::{Shape, Term};
use super::text::{Text, text};
use crate::binder::record::find_field;

impl<'a> Printer<'_, 'a> {
    pub(super) fn statement<'n>(&mut self, statement: &'a Statement, labels: Labels<'n>) -> Result<Draft<'n>> {
        let (with, returning) = match statement {
            Statement::Query(query) => return self.draft(query, labels, None),
            Statement::Insert(insert) => (&insert.with, &insert.returning[..]),
            Statement::Update(update) => (&update.with, &update.returning[..]),
            Statement::Delete(delete) => (&delete.with, &delete.returning[..]),
            Statement::Merge(merge) => (&merge.with, &[][..]),
            _ => return Err(Error::unsupported("printing this kind of statement")),
        };
        self.in_query(with.as_ref(), |printer| {
            let write = match statement {
                Statement::Insert(insert) => printer.insert(insert),
                Statement::Update(update) => printer.update(update),
                Statement::Delete(delete) => printer.delete(delete),
                Statement::Merge(merge) => printer.merge(merge),
                _ => Err(lost()),
            }?;
            let keyword = (!returning.is_empty()).then(|| Text::clause(" RETURNING", 1));
            let (head, outputs) = (text![printer.opening(), write, keyword], printer.outputs(returning)?);
            Ok(Draft { head, outputs, labels: Some(labels), tail: text![] })
        })
    }

    fn target(
        &mut self,
        name: &ast::ObjectName,
        alias: Option<&ast::Ident>,
        keyword: &'static str,
    ) -> Result<(Text, usize)> {
        let (text, source) = self.table(name)?;
        let source = self.add_source(source, alias.map(|alias| (alias.name.as_str(), &[][..])));
        Ok((text![text, Name::Alias(source, keyword)], source))
    }

    fn insert(&mut self, insert: &'a ast::Insert) -> Result<Text> {
        let (name, target) = self.target(&insert.table, insert.alias.as_ref(), "AS ")?;
        let rows = self.seeing_from(1, |printer| printer.inserted(insert, target, Text::clause("VALUES (", 2)))?;
        let conflict = insert.on_conflict.as_ref().map(|conflict| self.conflict(conflict, &insert.table, target));
        Ok(text!["INSERT INTO ", name, " ", rows, conflict.transpose()?])
    }

    /// The columns and their values. `opening` starts a single row.
    fn inserted(&mut self, insert: &'a ast::Insert, target: usize, opening: Text) -> Result<Text> {
        let Some(query) = &insert.source else { return Ok("DEFAULT VALUES".into()) };
        let mut places = Vec::new();
        for (column, path) in insert.columns.iter().zip(&insert.paths) {
            places.push(self.place(target, &column.name, path)?);
        }
        if places.is_empty() {
            let names = self.columns_of(target).into_iter().map(|(name, _)| name);
            places = Vec::from_iter(names).iter().map(|name| self.place(target, name, &[])).collect::<Result<_>>()?;
        }
        let (rows, width) = match &query.body {
            QueryBody::Values(rows) if query.with.is_none() && query.order_by.is_empty() && query.limit.is_none() => {
                let mut typed = Vec::new();
                for row in rows {
                    let values = self.expanded(row)?.into_iter().zip(&places);
                    typed.push(Vec::from_iter(values.map(|(value, (_, ty))| self.assigned(value, *ty))));
                }
                let width = typed[0].len();
                let text = match typed.len() {
                    1 => text![opening, Text::list(typed.remove(0).into_iter().map(|it| self.unexpanded(it))), ")"],
                    _ => self.value_rows(typed),
                };
                (text, width)
            }
            _ => {
                let mut draft = self.draft(query, Labels::UNSEEN, None)?;
                // A literal takes the type of its column only while it has none.
                let open = draft.outputs.iter_mut().filter(|(_, term)| matches!(term.shape, Shape::Literal(_)));
                open.for_each(|(_, term)| term.ty = Type::Text);
                let (text, columns) = self.finish(draft);
                (text, columns.len())
            }
        };
        let overriding = match insert.overriding {
            Some(Overriding::System) => "OVERRIDING SYSTEM VALUE ",
            Some(Overriding::User) => "OVERRIDING USER VALUE ",
            None => "",
        };
        Ok(text!["(", Text::list(places.into_iter().take(width).map(|(text, _)| text)), ") ", overriding, rows])
    }

    fn conflict(&mut self, conflict: &'a ast::OnConflict, table: &ast::ObjectName, target: usize) -> Result<Text> {
        let arbiter = match &conflict.target {
            ConflictTarget::Any => text![],
            ConflictTarget::Constraint(name) => text![" ON CONSTRAINT ", quote_identifier(&name.name)],
            ConflictTarget::Keys { keys, predicate } => {
                self.names.sources[target].is_bare = true;
                let key = |key: Term| key.text.parenthesized(!matches!(key.shape, Shape::Column(..) | Shape::Call));
                let keys = Text::list(self.exprs(keys)?.into_iter().map(key));
                let predicate = self.condition(Text::clause(" WHERE ", 1), predicate.as_ref())?;
                self.names.sources[target].is_bare = false;
                text!["(", keys, ")", predicate]
            }
        };
        if conflict.assignments.is_empty() {
            return Ok(text![" ON CONFLICT", arbiter, " DO NOTHING"]);
        }
        let (_, excluded) = self.table(table)?;
        self.add_source(excluded, Some(("excluded", &[])));
        let changes = self.assignments(&conflict.assignments, target)?;
        let filter = self.condition(Text::clause(" WHERE ", 1), conflict.filter.as_ref())?;
        self.level().reach.pop();
        Ok(text![" ON CONFLICT", arbiter, " DO UPDATE SET ", changes, filter])
    }

    fn update(&mut self, update: &'a ast::Update) -> Result<Text> {
        let (name, target) = self.target(&update.table, update.alias.as_ref(), "")?;
        let (from, changes) = (self.sources(" FROM ", &update.from)?, self.assignments(&update.assignments, target)?);
        let filter = self.condition(Text::clause(" WHERE ", 1), update.filter.as_ref())?;
        Ok(text!["UPDATE ", name, " SET ", changes, from, filter])
    }

    fn delete(&mut self, delete: &'a ast::Delete) -> Result<Text> {
        let (name, _) = self.target(&delete.table, delete.alias.as_ref(), "")?;
        let using = self.sources(" USING ", &delete.using)?;
        Ok(text!["DELETE FROM ", name, using, self.condition(Text::clause(" WHERE ", 1), delete.filter.as_ref())?])
    }

    fn merge(&mut self, merge: &'a ast::Merge) -> Result<Text> {
        let (name, target) = self.target(&merge.table, merge.alias.as_ref(), "")?;
        let source = self.sources(" USING ", std::slice::from_ref(&merge.source))?;
        let mut parts = vec![text!["MERGE INTO ", name, source]];
        parts.extend(self.condition(Text::clause(" ON ", 2), Some(&merge.condition))?);
        for clause in &merge.clauses {
            parts.push(Text::clause(if clause.matched { " WHEN MATCHED" } else { " WHEN NOT MATCHED" }, 2));
            parts.push(self.seeing_from(usize::from(!clause.matched), |printer| {
                let condition = printer.condition(Text::clause(" AND ", 3), clause.condition.as_ref())?;
                let action = match &clause.action {
                    MergeAction::Update(changes) => text!["UPDATE SET ", printer.assignments(changes, target)?],
                    MergeAction::Insert(insert) => {
                        text!["INSERT ", printer.inserted(insert, target, Text::clause(" VALUES (", 4))?]
                    }
                    MergeAction::Delete => text!["DELETE"],
                    MergeAction::Nothing => text!["DO NOTHING"],
                };
                Ok::<_, Error>(text![condition, Text::clause(" THEN ", 3), action])
            })?);
        }
        Ok(Text::run(parts))
    }

    fn assignments(&mut self, assignments: &'a [ast::Assignment], target: usize) -> Result<Text> {
        let (mut items, mut together) = (Vec::new(), Vec::new());
        for ast::Assignment { column, value } in assignments {
            let (path, value) = match &value.kind {
                ExprKind::Replace { path, value } => (&path[..], &**value),
                _ => (&[][..], value),
            };
            let (place, ty) = self.place(target, &column.name, path)?;
            let ExprKind::SubqueryColumn { query, index, count } = &value.kind else {
                items.push(text![place, " = ", self.expr(value).map(|value| self.assigned(value, ty))?]);
                continue;
            };
            together.push(place);
            if index + 1 == *count {
                items.push(text!["(", Text::list(together.drain(..)), ") = ", self.subquery(query)?.0]);
            }
        }
        Ok(Text::list(items))
    }

    /// `DEFAULT` has no type.
    fn assigned(&self, value: Term, ty: Type) -> Term {
        if value.ty == Type::Void { value } else { self.implied(value, ty) }
    }

    /// A column of the target or a part of one, and its type.
    fn place(&mut self, target: usize, name: &str, path: &'a [Step]) -> Result<(Text, Type)> {
        let at = self.place_in(target, name).ok_or_else(lost)?;
        let (mut text, mut ty) = (Text::from(Name::Column(target, at)), self.names.sources[target].columns[at].ty);
        for step in path {
            let (part, inner) = match step {
                Step::Subscripts(subscripts) => self.subscripts(ty, subscripts)?,
                Step::Field(name) => (text![".", quote_identifier(&name.name)], find_field(ty, name)?.1.ty),
                Step::AllFields => return Err(lost()),
            };
            (text, ty) = (text![text, part], inner);
        }
        Ok((text, ty))
    }
}
