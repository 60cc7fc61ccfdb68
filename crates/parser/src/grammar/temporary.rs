//! `TEMPORARY`, `ON COMMIT` and `SELECT INTO`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{CreateTableAs, ObjectName, OnCommit, Query, QueryBody, Select, Statement, TEMP_SCHEMA};

pub(super) struct IntoClause {
    name: ObjectName,
    unlogged: bool,
    /// Where the select list before it starts, which tells whose clause it is.
    list: Option<usize>,
}

impl Parser<'_> {
    pub(super) fn temporary(&mut self) -> bool {
        if matches!(self.peek(0), "local" | "global") && matches!(self.peek(1), "temp" | "temporary") {
            self.advance();
        }
        self.eat("temp") || self.eat("temporary")
    }

    /// The name of a relation that is being created.
    pub(super) fn new_name(&mut self, temporary: bool) -> Result<ObjectName> {
        let mut name = self.object_name()?;
        if temporary && !name.schema.get_or_insert_with(|| TEMP_SCHEMA.to_owned()).starts_with(TEMP_SCHEMA) {
            let error = error!(INVALID_TABLE_DEFINITION, "cannot create temporary relation in non-temporary schema");
            return Err(error.at(name.position));
        }
        Ok(name)
    }

    pub(super) fn on_commit(&mut self) -> Result<Option<OnCommit>> {
        if !self.eat_phrase("on", &["commit"])? {
            return Ok(None);
        }
        if self.eat("drop") {
            return Ok(Some(OnCommit::Drop));
        }
        let action = if self.either("delete", "preserve")? { OnCommit::DeleteRows } else { OnCommit::PreserveRows };
        self.expect("rows").map(|()| Some(action))
    }

    pub(super) fn note_into(&mut self, select: &Select) -> Result<()> {
        if !self.eat("into") {
            return Ok(());
        }
        // Each of these words may be the table's name instead.
        let has_prefix = self.is_name(1) || self.peek(1) == "table";
        let temporary = has_prefix && self.temporary();
        let unlogged = has_prefix && !temporary && self.eat("unlogged");
        self.eat("table");
        let name = self.new_name(temporary)?;
        if self.into.is_some() {
            return Err(misplaced(&name));
        }
        self.into = Some(Box::new(IntoClause { name, unlogged, list: list_start(select) }));
        Ok(())
    }

    /// Makes `CREATE TABLE AS` of a query whose first `SELECT` has `INTO`.
    pub(super) fn selected_into(&mut self, statement: Statement) -> Result<Statement> {
        let Some(into) = self.into.take() else { return Ok(statement) };
        let IntoClause { name, unlogged, list } = *into;
        match statement {
            Statement::Query(query) if first_select(&query).is_some_and(|select| list_start(select) == list) => {
                Ok(Statement::CreateTableAs(Box::new(CreateTableAs {
                    name,
                    unlogged,
                    if_not_exists: false,
                    columns: Vec::new(),
                    options: Vec::new(),
                    tablespace: None,
                    on_commit: None,
                    method: None,
                    query: *query,
                    with_data: true,
                })))
            }
            _ => Err(misplaced(&name)),
        }
    }

    pub(super) fn refuse_into(&self) -> Result<()> {
        self.into.as_ref().map_or(Ok(()), |into| Err(misplaced(&into.name)))
    }
}

fn first_select(query: &Query) -> Option<&Select> {
    match &query.body {
        QueryBody::Select(select) => Some(select),
        QueryBody::SetOperation { operands, .. } => first_select(operands.first()?),
        _ => None,
    }
}

fn list_start(select: &Select) -> Option<usize> {
    select.items.first().map(|item| item.expr.position)
}

fn misplaced(name: &ObjectName) -> Error {
    error!(SYNTAX_ERROR, "SELECT ... INTO is not allowed here").at(name.position)
}
