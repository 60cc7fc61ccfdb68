//! Expectations. Each is an object of its own, and the catalog also lists it in its table's [`Table::expected`].

use std::sync::Arc;

use weir_parser::ast::NamedKind;
use weir_plan::{Expectation, ObjectId, Table};

use super::{Catalog, Object, Relation};

impl Catalog {
    pub fn expectation(&self, id: ObjectId) -> Option<&Arc<Expectation>> {
        if let Object::Expectation(expectation) = self.object(id)? { Some(expectation) } else { None }
    }

    /// In order of id, each with its table.
    pub fn expectations(&self) -> impl Iterator<Item = (&Arc<Table>, &Arc<Expectation>)> {
        let all = self.listed_of(NamedKind::Expectation).filter_map(|object| self.expectation(object.id()));
        all.filter_map(|expectation| Some((&self.relation(expectation.table)?.table, expectation)))
    }

    pub fn expectation_named(&self, schema: &str, name: &str) -> Option<(&Arc<Table>, &Arc<Expectation>)> {
        self.expectations().find(|(table, expectation)| table.schema == schema && expectation.name == name)
    }

    /// If a table's list is out of date, the table gets a new definition, so that no earlier plan holds for it.
    pub(super) fn list_expectations(&mut self, table: ObjectId) {
        let Some(relation) = self.relation(table) else { return };
        let all = self.dependants.members(&table).filter_map(|id| self.expectation(id));
        let mut expected = Vec::from_iter(all.filter(|expectation| expectation.table == table).cloned());
        expected.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if expected.iter().map(Arc::as_ptr).ne(relation.table.expected.iter().map(Arc::as_ptr)) {
            let listing = Arc::new(Table { expected, ..Table::clone(&relation.table) });
            self.objects.insert(table, Relation { table: listing, ..relation.clone() }.into());
        }
    }
}
