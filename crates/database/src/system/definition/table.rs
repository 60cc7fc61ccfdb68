//! The definitions of indexes and constraints.

use weir_parser::quote_identifier;
use weir_plan::{
    ForeignKey, Index, IndexKey, IndexKind, KeyValue, ObjectId, Reads, ReferentialAction, StoredExpr, Table, Timing,
};
use weir_types::Result;

use super::{Writer, option_list, qualified};
use crate::catalog::{Object, is_constraint};
use crate::system::constraints::action;

impl Writer<'_> {
    /// The plain layout gives the table its schema whatever the search path.
    pub fn index(&self, table: &Table, index: &Index) -> Result<String> {
        let relation = self.subject_name(table);
        let (unique, name) = (if index.is_unique() { "UNIQUE " } else { "" }, quote_identifier(&index.name));
        Ok(format!("CREATE {unique}INDEX {name} ON {relation} {}", self.index_body(table, index, false)?))
    }

    /// From `USING` on, as `CREATE INDEX` or `EXCLUDE` has it.
    fn index_body(&self, table: &Table, index: &Index, excludes: bool) -> Result<String> {
        let key = |(at, key): (usize, &IndexKey)| {
            let (traits, mut text) = (index.key_traits(at), self.key(table, key)?);
            let inherited = key.column().and_then(|position| table.columns[position].hint("collation"));
            let collation = traits.collation.as_deref().filter(|own| *own != inherited.unwrap_or("default"));
            text.extend(collation.map(|name| format!(" COLLATE {}", quote_identifier(name))));
            text.extend(traits.class.as_ref().map(|class| format!(" {}", self.class_name(index, class))));
            text += key.direction.suffix();
            text.extend(traits.operator.as_ref().filter(|_| excludes).map(|operator| format!(" WITH {operator}")));
            Ok(text)
        };
        let keys = index.keys.iter().enumerate().map(key).collect::<Result<Vec<_>>>()?.join(", ");
        let mut text = format!("USING {} ({keys}){}", index.traits.method.name(), included(table, index));
        text += if index.nulls_not_distinct { " NULLS NOT DISTINCT" } else { "" };
        if !index.traits.options.is_empty() {
            text += &format!(" WITH ({})", option_list(&index.traits.options));
        }
        if let Some(predicate) = &index.predicate {
            let condition = self.expr(predicate, Reads::Row(table))?;
            text += &if excludes { format!(" WHERE ({condition})") } else { format!(" WHERE {condition}") };
        }
        Ok(text)
    }

    /// An extension's class is in that extension's schema.
    fn class_name(&self, index: &Index, class: &str) -> String {
        let extension = crate::ddl::method::extension_of(index.traits.method, class);
        match extension.and_then(|name| self.catalog.extension(name)) {
            Some(extension) if !self.search_path.contains(&extension.schema) => qualified(&extension.schema, class),
            _ => class.to_owned(),
        }
    }

    /// A key or an included column, counted from 1.
    pub(super) fn index_column(&self, table: &Table, index: &Index, number: usize) -> Result<String> {
        match index.keys.get(number - 1) {
            Some(key) => self.key(table, key),
            None => Ok(column_list(table, index.include.get(number - 1 - index.keys.len()))),
        }
    }

    pub(super) fn key_expr(&self, table: &Table, expr: &StoredExpr) -> Result<(String, bool)> {
        self.lend(|env| weir_plan::print_key(expr, table, self.layout, env))
    }

    /// What follows the name of a table's or a domain's constraint.
    pub fn constraint(&self, id: ObjectId) -> Result<Option<String>> {
        if let Some((check, reads)) = self.check_with_id(id) {
            return Ok(Some(format!("CHECK ({}){}", self.expr(&check.expr, reads)?, validity(check.validated))));
        }
        let Some(Object::Relation(relation)) = self.catalog.part_holder(id) else { return Ok(None) };
        let table = &relation.table;
        if let Some(trigger) = table.triggers.iter().flat_map(|it| &it.constraint).find(|it| it.id == id) {
            return Ok(Some(format!("TRIGGER{}", timing(trigger.timing))));
        }
        if let Some(key) = table.foreign_keys.iter().find(|key| key.id == id) {
            return Ok(self.foreign_key(table, key));
        }
        if let Some(index) = table.indexes.iter().find(|index| index.id == id && index.kind == IndexKind::Exclusion) {
            return Ok(Some(format!("EXCLUDE {}{}", self.index_body(table, index, true)?, timing(index.timing))));
        }
        Ok(table.indexes.iter().find(|index| index.id == id && is_constraint(index)).map(|index| {
            let kind = match (index.kind, index.nulls_not_distinct) {
                (IndexKind::PrimaryKey, _) => "PRIMARY KEY",
                (_, true) => "UNIQUE NULLS NOT DISTINCT",
                (_, false) => "UNIQUE",
            };
            let columns = column_list(table, &index.columns().unwrap_or_default());
            format!("{kind} ({columns}){}{}", included(table, index), timing(index.timing))
        }))
    }

    fn key(&self, table: &Table, key: &IndexKey) -> Result<String> {
        Ok(match &key.value {
            KeyValue::Column(position) => column_list(table, [position]),
            KeyValue::Expr(expr) => match self.key_expr(table, expr)? {
                (call, true) => call,
                (other, false) => format!("({other})"),
            },
        })
    }

    fn foreign_key(&self, table: &Table, key: &ForeignKey) -> Option<String> {
        let parent = &self.catalog.relation(key.parent)?.table;
        let (own, theirs) = (column_list(table, &key.columns), column_list(parent, &key.parent_columns));
        let mut text = format!("FOREIGN KEY ({own}) REFERENCES {}({theirs})", self.relation_name(parent));
        text += if key.match_full { " MATCH FULL" } else { "" };
        for (event, rule) in [("UPDATE", key.on_update), ("DELETE", key.on_delete)] {
            text.extend((rule != ReferentialAction::NoAction).then(|| format!(" ON {event} {}", action(rule).1)));
        }
        text.extend((!key.delete_sets.is_empty()).then(|| format!(" ({})", column_list(table, &key.delete_sets))));
        Some(text + timing(key.timing) + validity(key.validated))
    }
}

fn column_list<'p>(table: &Table, positions: impl IntoIterator<Item = &'p usize>) -> String {
    Vec::from_iter(positions.into_iter().map(|position| quote_identifier(&table.columns[*position].name))).join(", ")
}

fn included(table: &Table, index: &Index) -> String {
    if index.include.is_empty() { String::new() } else { format!(" INCLUDE ({})", column_list(table, &index.include)) }
}

fn timing(timing: Timing) -> &'static str {
    match timing {
        Timing::NotDeferrable => "",
        Timing::Immediate => " DEFERRABLE",
        Timing::Deferred => " DEFERRABLE INITIALLY DEFERRED",
    }
}

fn validity(validated: bool) -> &'static str {
    if validated { "" } else { " NOT VALID" }
}
