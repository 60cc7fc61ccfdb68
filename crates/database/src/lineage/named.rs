//! The relations and files that a statement names in `FROM`. Of one that cannot be bound, that is all that can be known.
//! One that reads a file never can be, since only the file tells its columns.

use weir_parser::ast::{Expr, ExprKind, FromItem, FromKind, Literal, ObjectName, Query, QueryBody, Statement, With};

pub enum Source<'s> {
    Relation(&'s ObjectName),
    /// A pattern of paths.
    Files(String),
}

#[derive(Default)]
struct Named<'s> {
    sources: Vec<Source<'s>>,
    common_tables: Vec<&'s str>,
}

pub fn by_query(query: &Query) -> Vec<Source<'_>> {
    let mut named = Named::default();
    named.query(query);
    named.sources
}

/// The target, and the others.
pub fn by_write(statement: &Statement) -> Option<(&ObjectName, Vec<Source<'_>>)> {
    let (target, with, query, items) = match statement {
        Statement::Insert(insert) => (&insert.table, &insert.with, insert.source.as_ref(), &[][..]),
        Statement::Update(update) => (&update.table, &update.with, None, &update.from[..]),
        Statement::Merge(merge) => (&merge.table, &merge.with, None, std::slice::from_ref(&merge.source)),
        _ => return None,
    };
    let mut named = Named::default();
    named.with(with.as_ref());
    query.into_iter().for_each(|query| named.query(query));
    items.iter().for_each(|item| named.item(item));
    Some((target, named.sources))
}

/// The paths that an expression may give: `'orders/' || day || '.csv'` is `orders/*.csv`.
pub fn pattern(files: &Expr) -> String {
    match &files.kind {
        ExprKind::Literal(Literal::String(text)) => text.clone(),
        ExprKind::Binary { operator, left, right } if operator == "||" => match (pattern(left), pattern(right)) {
            (left, right) if left.ends_with('*') && right == "*" => left,
            (left, right) => left + &right,
        },
        _ => "*".to_owned(),
    }
}

impl<'s> Named<'s> {
    fn query(&mut self, query: &'s Query) {
        let outer = self.common_tables.len();
        self.with(query.with.as_ref());
        match &query.body {
            QueryBody::Select(select) => select.from.iter().for_each(|item| self.item(item)),
            QueryBody::SetOperation { operands, .. } => operands.iter().for_each(|operand| self.query(operand)),
            QueryBody::Values(_) | QueryBody::Write(_) => {}
        }
        self.common_tables.truncate(outer);
    }

    fn with(&mut self, with: Option<&'s With>) {
        let Some(With { recursive, tables }) = with else { return };
        self.common_tables.extend(tables.iter().filter(|_| *recursive).map(|table| &*table.name.name));
        for table in tables {
            self.query(&table.query);
            self.common_tables.push(&table.name.name);
        }
    }

    fn item(&mut self, item: &'s FromItem) {
        match &item.kind {
            FromKind::Table { name, .. } if name.schema.is_none() && self.common_tables.contains(&&*name.name) => {}
            FromKind::Table { name, .. } => self.sources.push(Source::Relation(name)),
            FromKind::Subquery { query, .. } => self.query(query),
            FromKind::Join(join) => [&join.left, &join.right].into_iter().for_each(|side| self.item(side)),
            FromKind::Windows(windows) => self.item(&windows.source),
            FromKind::Function { calls, .. } => {
                let readers = calls.iter().filter(|from| weir_plan::READERS.contains(&&*from.call.name.name));
                let paths = readers.filter_map(|from| from.call.arguments.first());
                self.sources.extend(paths.map(|path| Source::Files(pattern(&path.value))));
                let arguments = calls.iter().flat_map(|from| &from.call.arguments);
                arguments.filter_map(|argument| argument.relation()).for_each(|query| self.query(query));
            }
        }
    }
}
