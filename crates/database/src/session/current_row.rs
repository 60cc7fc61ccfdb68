//! `WHERE CURRENT OF`. A cursor over plain rows of tables also selects their places, which its reader never sees.
//! The parser has turned the clause into a comparison of the target's `ctid` with the place that the cursor is at.

use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_parser::ast::{self, Distinct, ExprKind, FromItem, FromKind, QueryBody};
use weir_types::{Result, Value, error};

/// Each table's oid, then the `ctid` of its row. `None` if the cursor is on no row.
pub type Places = Mutex<Option<Vec<Value>>>;

/// By name. A cursor owns its places, so closing it is enough.
#[derive(Default)]
pub struct CurrentRows(HashMap<String, Weak<Places>>);

impl CurrentRows {
    pub fn open(&mut self, cursor: &str) -> Arc<Places> {
        let places = Arc::default();
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, places| places.strong_count() > 0);
        }
        self.0.insert(cursor.to_owned(), Arc::downgrade(&places));
        places
    }

    pub fn place(&self, cursor: &str, oid: u32, table: &str) -> Result<Value> {
        let missing = || error!(INVALID_CURSOR_NAME, "cursor \"{cursor}\" does not exist");
        let places = self.0.get(cursor).and_then(Weak::upgrade).ok_or_else(missing)?.lock().clone();
        let places =
            places.ok_or_else(|| error!(INVALID_CURSOR_STATE, "cursor \"{cursor}\" is not positioned on a row"))?;
        let mut found = places.chunks(2).filter(|pair| pair[0] == Value::from(oid));
        match (found.next(), found.next()) {
            (Some([_, place]), None) => Ok(place.clone()),
            _ => Err(error!(
                INVALID_CURSOR_STATE,
                "cursor \"{cursor}\" is not a simply updatable scan of table \"{table}\""
            )),
        }
    }
}

/// The query with the places as further outputs, and how many those are. It reads one table and does not sort, or
/// else locks its rows.
pub fn with_places(query: &ast::Query) -> Option<(ast::Query, usize)> {
    let QueryBody::Select(select) = &query.body else { return None };
    let is_one =
        matches!(select.from[..], [FromItem { kind: FromKind::Table { .. }, .. }]) && query.order_by.is_empty();
    if select.distinct != Distinct::No || !select.group_by.is_empty() || (!is_one && query.locking.is_empty()) {
        return None;
    }
    let mut select = select.clone();
    let (width, mut waiting) = (select.items.len(), Vec::from_iter(&mut select.from));
    while let Some(FromItem { kind, alias, position, .. }) = waiting.pop() {
        match kind {
            FromKind::Join(join) if alias.is_none() => waiting.extend([&mut join.left, &mut join.right]),
            FromKind::Table { name, system_columns, .. } => {
                let name = alias.as_ref().map_or(&name.name, |alias| &alias.name.name);
                let locks =
                    |clause: &ast::LockingClause| clause.of.is_empty() || clause.of.iter().any(|it| it.name == *name);
                *system_columns = true;
                for column in ["tableoid", "ctid"].into_iter().filter(|_| is_one || query.locking.iter().any(locks)) {
                    let kind = ExprKind::Column(vec![name.clone(), column.to_owned()]);
                    select.items.push(ast::SelectItem { expr: ast::Expr { kind, position: *position }, alias: None });
                }
            }
            _ => {}
        }
    }
    let added = select.items.len() - width;
    Some((ast::Query { body: QueryBody::Select(select), ..query.clone() }, added))
}
