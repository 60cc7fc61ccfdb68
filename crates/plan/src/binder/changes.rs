//! `ISTREAM(t)` and `CHANGES(t)` in `FROM`. Each is a scan of a stream that the catalog has for the reader at hand.
//!
//! Rights are those on the source: its changes show all that `SELECT *` would, and no policy can be applied to them.

use std::sync::Arc;

use weir_parser::ast::{self, ChangeKind, FromKind};
use weir_types::{Error, Result, error};

use super::scope::Relation;
use super::table::as_first_seen;
use super::{Binder, Findings, Tuning};
use crate::{Environment, Need, Parameters, Plan, Table, TableKind, ViewInput, is_temporary};

/// Refuses a relation whose changes cannot be read.
pub fn check_change_source(source: &Table, kind: ChangeKind) -> Result<()> {
    let (keyword, noun, name) = (kind.keyword(), source.noun(), &source.name);
    let hint = match source.kind {
        TableKind::Table { .. } | TableKind::LiveView(_) if is_temporary(&source.schema) => {
            return Err(Error::unsupported(format_args!("{keyword} of a temporary table")));
        }
        TableKind::Table { .. } if source.schema == "sys" => {
            return Err(Error::unsupported(format_args!("{keyword} of sys.{name}")));
        }
        TableKind::Table { .. } | TableKind::LiveView(_) | TableKind::Matcher(_) => return Ok(()),
        TableKind::Stream { .. } => format!("Name the stream itself, without {keyword}."),
        TableKind::View { .. } | TableKind::Materialized { .. } => "Make it a live view.".to_owned(),
        TableKind::System | TableKind::Remote(_) => format!("{keyword} takes a table or a live view."),
    };
    let noun = if source.kind == TableKind::System { "relation" } else { noun };
    Err(error!(WRONG_OBJECT_TYPE, "cannot use {keyword} on {noun} \"{name}\"").with_hint(hint))
}

/// What the user must be allowed, to read a source's changes. It fails if some rows are hidden from that role.
pub fn change_needs(source: &Arc<Table>, env: &Environment) -> Result<Vec<Need>> {
    let mut findings = Findings::new(Parameters::None, Tuning::ToData);
    Binder::new(*env, &mut findings).demand_changes(source)?;
    Ok(findings.demands.into_needs())
}

impl<'a> Binder<'a> {
    /// `None` if the item calls a function.
    pub(super) fn change_relation(&mut self, item: &FromKind, alias: Option<&str>) -> Result<Option<(Plan, Relation)>> {
        let Some((kind, call)) = item.change_call() else { return Ok(None) };
        let (keyword, position) = (kind.keyword(), call.name.position);
        let (source, stream, input) = if let Some(input) = self.change_input(item) {
            let (source, stream) = self.stored_changes(input)?;
            (source, stream, Some(input))
        } else {
            let has_function = self.routine_kind(call).is_some();
            match self.offered_changes(item) {
                Ok(Some((source, stream))) => (source, stream, None),
                _ if has_function => return Ok(None),
                Ok(None) => return Err(misplaced(keyword).at(position)),
                Err(error) => return Err(if error.position.is_none() { error.at(position) } else { error }),
            }
        };
        self.check_not_locked(alias.unwrap_or(&source.name), keyword)?;
        self.demand_changes(&source).map_err(|error| error.at(position))?;
        if self.found.referenced.is_some() {
            self.found.named.insert(stream.id);
            self.found.changes.push((stream.id, source.clone(), kind));
        }
        let scan = self.scan(stream.clone(), alias)?;
        let relation = super::table::relation_of(&stream, scan.columns.iter().map(|(_, column)| *column));
        // No table stands behind it, whose row type or schema could be meant.
        let relation = Relation { table: None, ..relation };
        let relation = match input {
            Some(input) => as_first_seen(relation, input),
            None => Relation::new(Some(&source.name), relation.fields),
        };
        Ok(Some((Plan::Scan(scan), relation)))
    }

    /// In a live view's stored text, the input that the item meant.
    pub(super) fn change_input(&self, item: &FromKind) -> Option<&'a ViewInput> {
        let ((kind, name), inputs) = (item.changes()?, self.view_inputs?);
        let written = name.schema.as_ref().map_or(self.env.search_path, std::slice::from_ref);
        written.iter().find_map(|schema| {
            inputs.iter().find(|it| it.changes == Some(kind) && it.schema == *schema && it.name == name.name)
        })
    }

    /// The source and the stream.
    pub(super) fn stored_changes(&self, input: &ViewInput) -> Result<(Arc<Table>, Arc<Table>)> {
        let found = self.env.catalog.change_source(input.id).zip(self.env.catalog.table_by_id(input.id));
        found.ok_or_else(|| error!(UNDEFINED_TABLE, "the changes of \"{}\" are no longer kept", input.name))
    }

    /// Likewise, or `None` if the statement at hand has no stream for them.
    fn offered_changes(&self, item: &FromKind) -> Result<Option<(Arc<Table>, Arc<Table>)>> {
        let Some((kind, name)) = item.changes() else {
            let keyword = item.change_call().map_or("", |(kind, _)| kind.keyword());
            return Err(error!(SYNTAX_ERROR, "{keyword} takes only the name of a table or a live view"));
        };
        if self.view_inputs.is_some() {
            return Ok(None);
        }
        let source = self.change_source_named(&name, kind)?;
        Ok(self.env.catalog.changes(&source, kind).map(|stream| (source, stream)))
    }

    fn change_source_named(&self, name: &ast::ObjectName, kind: ChangeKind) -> Result<Arc<Table>> {
        if name.schema.is_none() && self.cte_named(&name.name).is_some() {
            let error = error!(WRONG_OBJECT_TYPE, "cannot use {} on WITH query \"{name}\"", kind.keyword());
            return Err(error.at(name.position));
        }
        let source = self.find_table(name)?;
        check_change_source(&source, kind).map(|()| source).map_err(|error| error.at(name.position))
    }

    fn demand_changes(&mut self, source: &Arc<Table>) -> Result<()> {
        let Some(authority) = self.authority() else { return Ok(()) };
        self.demand_all_columns(source);
        if authority.policies(source.id, self.reader(authority)).is_some() {
            return Err(Error::unsupported("reading the changes of a table whose policies apply to the reader")
                .with_detail(format!("They would show every row of table \"{}\".", source.name))
                .with_hint("Give the live view or dataflow an owner who may see all rows."));
        }
        self.demand_upkeep(source)
    }
}

fn misplaced(keyword: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "{keyword} can be read only by a live view, or by a dataflow's step on it")
        .with_hint("A relation's changes are kept only for such a reader. To wait for new rows, use EVENTS(name).")
}
