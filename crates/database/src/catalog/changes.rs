//! Change streams in the catalog: the hidden stream behind each reader's `ISTREAM(t)` or `CHANGES(t)`.
//!
//! One is a relation that is found only by its id. It is in no schema, has no owner, and [`Catalog::relations`] leaves
//! it out. Its first columns are its source's, at the same positions and under the names that they had at first.

use std::cell::RefCell;
use std::sync::Arc;

use weir_parser::ast::ChangeKind;
use weir_plan::{ObjectId, Table, TableColumn, TableKind};
use weir_storage::{DIFF_COLUMN, HIDDEN_COLUMNS, OP_COLUMN, Store, TableId};

use super::{Catalog, Relation};

/// What makes a stream a change stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangeStream {
    pub source: ObjectId,
    pub kind: ChangeKind,
    /// The object that it is dropped with, and that must go before its source or one of its columns does.
    pub reader: ObjectId,
}

/// The table that `ISTREAM` or `CHANGES` of a source is to read.
#[derive(Clone)]
pub struct Offer {
    pub source: ObjectId,
    pub kind: ChangeKind,
    pub stream: Arc<Table>,
}

/// What the binder is given for `ISTREAM` and `CHANGES`.
#[derive(Default)]
pub struct Offers {
    pub list: RefCell<Vec<Offer>>,
    /// Whether whatever else is asked for is added, as a stream with a new id that is yet to be created.
    pub is_open: bool,
}

impl ChangeStream {
    /// How many of its source's columns it has.
    pub fn width(&self, stream: &Table) -> usize {
        stream.width() - usize::from(self.kind == ChangeKind::Changes)
    }
}

impl Offers {
    pub(super) fn find(&self, source: &Table, kind: ChangeKind, store: &Store) -> Option<Arc<Table>> {
        let mut list = self.list.borrow_mut();
        if let Some(offer) = list.iter().find(|offer| offer.source == source.id && offer.kind == kind) {
            return Some(offer.stream.clone());
        }
        let is_unlogged = store.table(TableId(source.id.0)).is_some_and(|stored| !stored.definition().logged);
        let stream = self.is_open.then(|| change_table(ObjectId(store.next_id()), source, kind, is_unlogged))?;
        list.push(Offer { source: source.id, kind, stream: Arc::new(stream) });
        list.last().map(|offer| offer.stream.clone())
    }
}

impl Catalog {
    pub fn change_stream(&self, id: ObjectId) -> Option<&ChangeStream> {
        self.relation(id)?.changes.as_ref()
    }

    /// In order of id, the change streams of a table or live view.
    pub fn changes_of(&self, source: ObjectId) -> impl Iterator<Item = (&Arc<Table>, &ChangeStream)> {
        self.dependants(source).filter_map(with_changes).filter(move |(_, changes)| changes.source == source)
    }

    /// In order of id, the change streams of live views that lie beneath these relations.
    pub fn view_changes_beneath(&self, ids: impl IntoIterator<Item = ObjectId>) -> Vec<ObjectId> {
        let is_view = |id| self.relation(id).is_some_and(|it| matches!(it.table.kind, TableKind::LiveView(_)));
        let beneath = self.with_inputs(ids.into_iter().filter(|id| is_view(*id))).into_iter();
        beneath.filter(|id| self.change_stream(*id).is_some_and(|changes| is_view(changes.source))).collect()
    }

    /// In order of id, those that exist for a reader.
    pub fn changes_for(&self, reader: ObjectId) -> impl Iterator<Item = (&Arc<Table>, &ChangeStream)> {
        self.readers.members(&reader).filter_map(|id| self.relation(id)).filter_map(with_changes)
    }
}

/// The change stream that a source would get now. Its name is only for plans and messages.
pub fn change_table(id: ObjectId, source: &Table, kind: ChangeKind, unlogged: bool) -> Table {
    let copy = |it: &TableColumn| TableColumn {
        dropped: it.dropped || it.hidden,
        hints: it.hints.clone(),
        ..TableColumn::new(&it.name, it.ty)
    };
    let diff = (kind == ChangeKind::Changes).then(|| TableColumn::new(DIFF_COLUMN.0, DIFF_COLUMN.1));
    let hidden = [OP_COLUMN].into_iter().chain(HIDDEN_COLUMNS);
    let hidden = hidden.map(|(name, ty)| TableColumn { hidden: true, ..TableColumn::new(name, ty) });
    let columns = source.columns.iter().map(copy).chain(diff).chain(hidden).collect();
    let name = format!("{}({})", kind.keyword(), source.name);
    Table::new(id, source.schema.clone(), name, TableKind::Stream { unlogged }, columns)
}

fn with_changes(relation: &Relation) -> Option<(&Arc<Table>, &ChangeStream)> {
    Some((&relation.table, relation.changes.as_ref()?))
}
