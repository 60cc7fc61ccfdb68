//! What one statement writes, and where from.

use weir_parser::ast::{self, CopySource, Ident, ObjectName, OptionValue, Statement};
use weir_plan::{Derivation, Environment, ObjectId, Origin, Table, TableColumn, Trace, Variables};
use weir_types::{Field, Result, Text, Type};

use super::Survey;
use super::flow::{Derived, Frame, Node, Variable, scalar};
use super::named::{self, Source};

/// What `SYNC` adds to a table that keeps history, and the options that give those columns other names.
const VALIDITY: [&str; 2] = ["valid_from", "valid_to"];

/// The columns of a result.
pub type Outputs = Vec<(Field, Derived)>;

/// The variables in reach of a statement, and whose they are.
pub type Scope<'s> = (&'s dyn Variables, Frame);

impl Survey<'_> {
    /// `None` if the statement has no result, or none that is known.
    pub fn statement(&mut self, statement: &Statement, scope: Scope<'_>) -> Result<Option<Outputs>> {
        self.touch_emptied(statement)?;
        let (variables, frame) = scope;
        if !statement.has_plan() {
            return self.command(statement, scope).map(|()| None);
        }
        match self.traced(frame, |env| weir_plan::trace_statement(statement, variables, env))? {
            None => self.unbound(statement).map(|()| None),
            outputs => Ok(outputs),
        }
    }

    /// Goes by the names in a statement that cannot be bound.
    pub fn unbound(&mut self, statement: &Statement) -> Result<()> {
        let Some((target, sources)) = named::by_write(statement) else { return Ok(()) };
        self.write_unknown(self.rows_of(target)?, &sources)
    }

    /// Takes in the writes and the calls of a trace.
    pub fn traced(
        &mut self,
        frame: Frame,
        trace: impl FnOnce(&Environment) -> Result<Trace>,
    ) -> Result<Option<Outputs>> {
        let Some(Trace { outputs, writes, calls, called, remote }) = self.bind(trace)? else { return Ok(None) };
        // One call's result may be another's argument.
        let callees = calls.iter().map(|call| self.call(call.routine, &call.types, call.result));
        let callees = callees.collect::<Result<Vec<_>>>()?;
        let node = |relation: ObjectId, position: Option<usize>| {
            let table = remote.iter().find(|table| table.id == relation);
            match (table.and_then(|table| Some((table, table.remote()?))), position) {
                (Some((table, remote)), _) => Node::Named(
                    format!("{}.{}.{}", remote.connection.name, table.schema, table.name).into(),
                    position.map(|at| Text::from(&*table.columns[at].name)),
                ),
                (None, Some(position)) => Node::Column(relation, position),
                (None, None) => Node::Rows(relation),
            }
        };
        let models = self.catalog.models().filter_map(|model| Some((model.id, self.model_node(model.id)?)));
        let models = std::collections::BTreeMap::from_iter(models);
        let nodes = |origin: &Origin| match origin {
            Origin::Column(relation, position) => vec![node(*relation, Some(*position))],
            Origin::Rows(relation) => vec![node(*relation, None)],
            Origin::Variable(slot, field) => Variable(frame, *slot).read(*field),
            Origin::Result(call, field) => callees[*call].frame.result().read(*field),
            Origin::Model(id) => Vec::from_iter(models.get(id).cloned()),
        };
        let derived = |Derivation { whole, fields }: &Derivation| Derived {
            whole: whole.iter().flat_map(nodes).collect(),
            fields: fields.iter().map(|field| field.iter().flat_map(nodes).collect()).collect(),
        };
        for (call, callee) in calls.iter().zip(&callees) {
            self.pass(callee, call.arguments.iter().map(derived))?;
        }
        for (table, position, value) in &writes {
            self.write(node(table.id, Some(*position)), derived(value).whole)?;
        }
        let outputs = Vec::from_iter(outputs.into_iter().map(|(field, value)| (field, derived(&value))));
        let Some(called) = called else { return Ok(Some(outputs)) };
        let callee = self.call(called.routine.id, &called.types, called.result)?;
        self.pass(&callee, outputs.into_iter().map(|(_, value)| value))?;
        for (at, target) in called.targets.iter().enumerate() {
            let from = callee.frame.result().read(Some(at));
            match *target {
                Some((slot, Some(field))) => self.flow.assign_field(Variable(frame, slot), field, &from)?,
                Some((slot, None)) => self.flow.assign(Variable(frame, slot), &scalar(from))?,
                None => {}
            }
        }
        Ok(None)
    }

    /// Writes the query of a view of any kind into it.
    pub fn view(&mut self, view: &Table) -> Result<()> {
        let Some(definition) = view.definition() else { return Ok(()) };
        let frame = self.flow.frame();
        match self.traced(frame, |env| weir_plan::trace_view(definition, env))? {
            Some(outputs) => (outputs.into_iter().enumerate())
                .try_for_each(|(position, (_, value))| self.write(Node::Column(view.id, position), value.whole)),
            None => {
                // Its names are those of the day that it was made, so only the files are taken from its text.
                let parsed = weir_parser::parse(&definition.sql)?.pop().map(|parsed| parsed.statement);
                let mut files =
                    if let Some(Statement::Query(query)) = &parsed { named::by_query(query) } else { Vec::new() };
                files.retain(|source| matches!(source, Source::Files(_)));
                self.write_unknown(Node::Rows(view.id), &files)?;
                self.write(Node::Rows(view.id), definition.inputs.iter().map(|it| Node::Rows(it.id)).collect())
            }
        }
    }

    /// Their types alone. `None` if one has a type that does not exist.
    pub fn columns(&self, definitions: &[ast::ColumnDefinition]) -> Result<Option<Vec<TableColumn>>> {
        self.bind(|env| {
            let column = |definition: &ast::ColumnDefinition| {
                let is_serial = definition.ty.name.contains("serial");
                let ty = weir_plan::resolve_type(&definition.ty, env);
                let ty = ty.or_else(|error| if is_serial { Ok(Type::Int8) } else { Err(error) })?;
                Ok(TableColumn::new(&definition.name.name, ty))
            };
            definitions.iter().map(column).collect()
        })
    }

    fn command(&mut self, statement: &Statement, scope: Scope<'_>) -> Result<()> {
        match statement {
            Statement::Do(block) => self.block(&block.body.text, Vec::new()),
            Statement::Refresh(refresh) if refresh.with_data => {
                self.find(&refresh.name)?.map_or(Ok(()), |view| self.view(&view))
            }
            Statement::CreateTable(create) => self.create_table(create),
            Statement::CreateTableAs(create) => self.create_table_as(create, scope),
            Statement::Sync(sync) => self.sync(sync, scope),
            Statement::Import(import) if let Some(files) = &import.files => {
                self.load(&named::pattern(files), &import.table, &[])
            }
            Statement::CopyFrom(copy) if let Some(file) = &copy.file => self.load(file, &copy.table, &copy.columns),
            Statement::CopyTo(copy) if let Some(file) = &copy.file => self.export(&copy.source, file, scope),
            _ => Ok(()),
        }
    }

    fn create_table(&mut self, create: &ast::CreateTable) -> Result<()> {
        let Some(mut columns) = self.columns(&create.columns)?.filter(|_| create.of_type.is_none()) else {
            return Ok(());
        };
        for like in create.likes.iter().rev() {
            let Some(model) = self.find(&like.table)? else { return Ok(()) };
            let place = like.place.min(columns.len());
            columns.splice(place..place, model.visible_columns().map(|(_, it)| TableColumn::new(&it.name, it.ty)));
        }
        self.sketch(&create.name, columns);
        Ok(())
    }

    fn create_table_as(&mut self, create: &ast::CreateTableAs, scope: Scope<'_>) -> Result<()> {
        let Some(mut outputs) = self.query(&create.query, scope)? else {
            return self.write_unknown(self.rows_of(&create.name)?, &named::by_query(&create.query));
        };
        outputs.iter_mut().zip(&create.columns).for_each(|((field, _), name)| field.name.clone_from(&name.name));
        let table = self.sketch(&create.name, columns_of(&outputs).collect());
        if create.with_data { self.write_by_name(&table, outputs) } else { Ok(()) }
    }

    fn sync(&mut self, sync: &ast::Synchronize, scope: Scope<'_>) -> Result<()> {
        let Some(outputs) = self.query(&sync.source, scope)? else {
            return self.write_unknown(self.rows_of(&sync.table)?, &named::by_query(&sync.source));
        };
        if self.is_remote(&sync.table) {
            let target = |field: Field| Node::Named(sync.table.to_string().into(), Some(field.name.into()));
            return outputs.into_iter().try_for_each(|(field, value)| self.write(target(field), value.whole));
        }
        let table = self.find(&sync.table)?.unwrap_or_else(|| {
            let named = |option: &str| match &sync.options.iter().find(|it| it.name.name == option)?.value {
                Some(OptionValue::Text(name)) => Some(name.as_str()),
                _ => None,
            };
            let key = named("surrogate_key").map(|name| TableColumn::new(name, Type::Int8));
            let validity = VALIDITY.into_iter().filter(|_| sync.history.is_some());
            let validity = validity.map(|name| TableColumn::new(named(name).unwrap_or(name), Type::TIMESTAMPTZ));
            self.sketch(&sync.table, key.into_iter().chain(columns_of(&outputs)).chain(validity).collect())
        });
        self.write_by_name(&table, outputs)
    }

    /// No file is opened, so the files are taken to have each column that they could fill.
    fn load(&mut self, files: &str, name: &ObjectName, listed: &[Ident]) -> Result<()> {
        let Some(table) = self.find(name)? else {
            return self.write(self.rows_of(name)?, vec![Node::Named(files.into(), None)]);
        };
        let is_filled = |column: &TableColumn| match listed {
            [] => !column.generated && !column.identity.is_some_and(|identity| identity.always),
            _ => listed.iter().any(|name| name.name == column.name),
        };
        table.visible_columns().filter(|(_, column)| is_filled(column)).try_for_each(|(position, column)| {
            self.write(Node::Column(table.id, position), vec![Node::Named(files.into(), Some((&*column.name).into()))])
        })
    }

    fn export(&mut self, source: &CopySource, file: &str, scope: Scope<'_>) -> Result<()> {
        let target = |column: Option<&str>| Node::Named(file.into(), column.map(Text::from));
        match source {
            CopySource::Table { name, columns } => {
                let Some(table) = self.find(name)? else {
                    return self.write_unknown(target(None), &[Source::Relation(name)]);
                };
                let is_read = |name: &str| columns.is_empty() || columns.iter().any(|listed| listed.name == name);
                let mut read = table.visible_columns().filter(|(_, column)| is_read(&column.name));
                read.try_for_each(|(at, it)| self.write(target(Some(&it.name)), vec![Node::Column(table.id, at)]))
            }
            CopySource::Query(query) => match self.query(query, scope)? {
                Some(all) => {
                    all.into_iter().try_for_each(|(it, value)| self.write(target(Some(&it.name)), value.whole))
                }
                None => self.write_unknown(target(None), &named::by_query(query)),
            },
            CopySource::Subscription(_) => Ok(()),
        }
    }

    fn query(&mut self, query: &ast::Query, (variables, frame): Scope<'_>) -> Result<Option<Outputs>> {
        self.traced(frame, |env| weir_plan::trace_query(query, variables, env))
    }

    fn write_by_name(&mut self, table: &Table, outputs: Outputs) -> Result<()> {
        outputs.into_iter().try_for_each(|(field, value)| match table.column_position(&field.name) {
            Some(position) => self.write(Node::Column(table.id, position), value.whole),
            None => Ok(()),
        })
    }

    fn write_unknown(&mut self, target: Node, sources: &[Source<'_>]) -> Result<()> {
        let node = |source: &Source<'_>| match source {
            Source::Relation(name) => self.rows_of(name),
            Source::Files(pattern) => Ok(Node::Named((&**pattern).into(), None)),
        };
        self.write(target, sources.iter().map(node).collect::<Result<_>>()?)
    }
}

fn columns_of(outputs: &Outputs) -> impl Iterator<Item = TableColumn> {
    outputs.iter().map(|(field, _)| TableColumn::new(&field.name, field.ty))
}
