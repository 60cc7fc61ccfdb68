//! `search('index', 'query')`: the rows of a full-text index's table, with `score` and `snippet`.
//!
//! The snippet is an ordinary call in a projection, so it goes if nothing reads it. Row-level security narrows the index
//! itself and not its results, since scores would otherwise tell which words the hidden rows have.

use std::sync::Arc;

use weir_parser::ast::{self, ObjectName};
use weir_types::{Error, Result, Type, error};

use super::matcher::{misuse, placed, quoted};
use super::scope::{Clause, Field, Relation};
use super::table::{relation_of, without_position};
use super::{Binder, Operand};
use crate::{Column, Expr, Index, IndexMethod, Plan, Subquery, SubqueryKind, Table};

pub(super) const SEARCH: &str = "search";
pub(crate) const SNIPPET: &str = "snippet";
pub(super) const ADDED_COLUMNS: [(&str, Type); 2] = [("score", Type::Float8), (SNIPPET, Type::Text)];

/// Those after the third are the snippet's.
pub(super) const PARAMETERS: [(&str, Type); 7] = [
    ("index", Type::Text),
    ("query", Type::Text),
    ("fuzzy", Type::Bool),
    ("words", Type::Int4),
    ("before", Type::Text),
    ("after", Type::Text),
    ("escape", Type::Bool),
];

pub(super) struct Sought<'a> {
    pub table: Arc<Table>,
    /// Its place among the table's.
    pub index: usize,
    /// For each parameter.
    pub arguments: Vec<Option<&'a ast::Expr>>,
}

impl<'a> Binder<'a> {
    pub(super) fn search(&mut self, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let Sought { table, index: place, arguments } = self.sought(call)?;
        let (index, position) = (&table.indexes[place], call.name.position);
        if self.env.expand.contains(&table.id) {
            let what = format!("searching live view \"{}\" in a transaction that has changed its tables", table.name);
            return Err(Error::unsupported(what).with_detail("Its index has only committed changes.").at(position));
        }
        self.found.note_use(index.id, &table.schema, &index.name);
        self.note_named(&table);
        let permitted = self.permitted_rows(&table, call)?;

        let mut columns = Vec::from_iter(table.columns.iter().map(|column| self.fresh(&column.name, column.ty)));
        let relation = relation_of(&table, columns.iter().copied());
        let is_indexed = |field: &&Field| field.origin.is_some_and(|(_, position)| index.reads(position));
        relation.fields.iter().filter(is_indexed).for_each(|field| self.found.note_reference(field));
        let mut given = Vec::new();
        for ((name, ty), argument) in PARAMETERS.into_iter().zip(arguments).skip(1) {
            let value = argument.map(|value| self.in_clause(Clause::FromFunction, |binder| binder.expr(value)));
            given.push(value.transpose()?.map(|value| self.require(value, ty, name)).transpose()?);
        }
        let searched =
            Vec::from_iter(given.drain(..2).map(|value| value.unwrap_or(Expr::boolean(false))).chain(permitted));
        let [score, snippet] = ADDED_COLUMNS.map(|(name, ty)| self.fresh(name, ty));
        let [query, fuzzy] = [PARAMETERS[1], PARAMETERS[2]].map(|(name, ty)| self.fresh(name, ty));

        let (text, language) = (self.indexed_text(&table, place, &columns)?, text_constant(index.language()));
        let fixed = [text, query.into(), language, fuzzy.into()].map(|value| (None, value));
        let styles = PARAMETERS[3..].iter().zip(given).filter_map(|((name, _), value)| Some((Some(*name), value?)));
        let passage = self.built_in(SNIPPET, fixed.into_iter().chain(styles).collect())?;
        columns.extend([score, query, fuzzy]);
        let plan = Plan::search(&table, index, searched, columns).extend(vec![(snippet, passage)]);

        let mut fields = self.as_stored_text_knows(&table, relation).fields;
        make_room(fields.iter_mut().map(|field| &mut field.name).collect());
        fields.extend(ADDED_COLUMNS.iter().zip([score, snippet]).map(|((name, _), column)| Field::new(*name, column)));
        Ok((plan, Relation::new(Some(alias), fields)))
    }

    pub(super) fn sought(&self, call: &'a ast::Call) -> Result<Sought<'a>> {
        let arguments = placed(call, &PARAMETERS)?;
        let (Some(index), Some(_)) = (arguments[0], arguments[1]) else {
            let missing = PARAMETERS[usize::from(arguments[0].is_some())].0;
            return Err(misuse(call, &PARAMETERS, format!("needs the argument \"{missing}\""), call.name.position));
        };
        let found = self.fulltext_index(quoted(index, "an index")?);
        let (table, index) = found.map_err(|error| without_position(error).at(index.position))?;
        Ok(Sought { table, index, arguments })
    }

    /// The name is written as in SQL, or else is just what the index is called.
    fn fulltext_index(&self, text: &str) -> Result<(Arc<Table>, usize)> {
        let parsed = weir_parser::parse_names(text).ok().and_then(|names| <[_; 1]>::try_from(names).ok());
        let exact = ObjectName { database: None, schema: None, name: text.to_owned(), position: 0 };
        let mut others = Vec::new();
        for name in parsed.into_iter().flatten().chain([exact]) {
            self.check_database(name.database.as_ref(), &name)?;
            self.env.check_schema(name.schema.as_deref().filter(|_| self.view_inputs.is_none()), 0)?;
            let written = name.schema.as_deref().map(|schema| self.env.schema(schema).to_owned());
            let schemas = written.as_ref().map_or(self.env.search_path, std::slice::from_ref);
            match schemas.iter().find_map(|schema| self.index_in(schema, &name.name)) {
                Some((table, _))
                    if crate::is_temporary(&table.schema) && !self.env.search_path.contains(&table.schema) =>
                {
                    return Err(error!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions"));
                }
                Some((table, place)) if table.indexes[place].traits.method == IndexMethod::Fulltext => {
                    return Ok((table, place));
                }
                None if schemas.iter().all(|schema| self.env.catalog.table(schema, &name.name).is_none()) => {}
                _ => {
                    return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a full-text index", name.name)
                        .with_hint("search takes the name of an index that was made with USING fulltext."));
                }
            }
            others.extend(schemas.iter().flat_map(|schema| self.env.catalog.fulltext_indexes(schema)));
        }
        Err(error!(UNDEFINED_OBJECT, "index \"{text}\" does not exist").suggesting(text, others.iter().map(|it| &**it)))
    }

    fn index_in(&self, schema: &str, name: &str) -> Option<(Arc<Table>, usize)> {
        let place = |table: Arc<Table>, is_meant: &dyn Fn(&Index) -> bool| {
            table.indexes.iter().position(is_meant).map(|place| (table, place))
        };
        let (Some(inputs), Some(uses)) = (self.view_inputs, self.uses) else {
            return place(self.env.catalog.index_holder(schema, name)?, &|index| index.name == name);
        };
        let is_meant =
            |index: &Index| uses.iter().any(|it| it.id == index.id && it.schema == schema && it.name == name);
        inputs.iter().find_map(|input| place(self.env.catalog.table_by_id(input.id)?, &is_meant))
    }

    /// Demands the right to read the table. If policies hide some of its rows, gives an array of the others' ids.
    fn permitted_rows(&mut self, table: &Arc<Table>, call: &ast::Call) -> Result<Option<Expr>> {
        fn identify(plan: &mut Plan, row_id: Column) {
            match plan {
                Plan::Scan(scan) => scan.row_id = Some(row_id),
                _ => plan.for_each_input_mut(&mut |input| identify(input, row_id)),
            }
        }
        // As with any function, `FOR UPDATE` leaves its rows alone.
        let (locks, scans) = (self.level().locks.take(), self.found.scans.len());
        let read = self.guarded(table.clone(), &call.name, None, false);
        self.level().locks = locks;
        let (mut plan, _) = read?;
        if matches!(plan, Plan::Scan(_)) {
            self.found.scans.truncate(scans);
            return Ok(None);
        }
        let row_id = self.fresh("row_id", Type::Int8);
        identify(&mut plan, row_id);
        Ok(Some(Expr::Subquery(Box::new(Subquery { plan, kind: SubqueryKind::Array(row_id) }))))
    }

    /// The keys of an index over `row`, as one text.
    fn indexed_text(&mut self, table: &Table, place: usize, row: &[Column]) -> Result<Expr> {
        let bound = self.indexes(table)?[place].clone();
        // The ids that the keys define for themselves must exist here before they can be replaced.
        while self.found.ids.count() < bound.slots {
            self.fresh("", Type::Void);
        }
        let mut texts = Vec::new();
        for key in &bound.keys {
            let mut key = self.found.ids.copy(key);
            key.substitute(&|id| row.get(id.0 as usize).map(|column| (*column).into()));
            texts.push(self.cast(Operand::new(key, 0), Type::Text, 0)?);
        }
        if texts.len() == 1 {
            return Ok(texts.remove(0));
        }
        let texts = Expr::Array(texts, Type::Text.array());
        self.built_in("array_to_string", vec![(None, texts), (None, text_constant("\n"))])
    }

    fn built_in(&mut self, name: &str, arguments: Vec<(Option<&str>, Expr)>) -> Result<Expr> {
        let types = Vec::from_iter(arguments.iter().map(|(name, value)| (*name, value.ty())));
        let resolved = self.env.functions.resolve(name, &types)?;
        self.scalar_call(resolved, arguments.into_iter().map(|(_, value)| Operand::new(value, 0)).collect())
    }
}

/// Renames the table's columns that are called as an added one is, which so always means the same.
pub(super) fn make_room(mut names: Vec<&mut String>) {
    for (added, _) in ADDED_COLUMNS {
        let Some(place) = names.iter().position(|name| *name == added) else { continue };
        let mut other = added.to_owned();
        while names.iter().any(|name| **name == other) {
            other.insert_str(0, "table_");
        }
        *names[place] = other;
    }
}

fn text_constant(text: &str) -> Expr {
    Expr::constant(text.into(), Type::Text)
}
