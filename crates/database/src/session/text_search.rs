//! The parts of text search that take a connection: finding a configuration by its name, the functions that run a
//! query, and the triggers that keep a `tsvector` column.

use std::sync::Arc;

use weir_exec::Firing;
use weir_functions::{Arguments, Context, RowSource};
use weir_parser::ast::{ObjectName, Statement};
use weir_parser::quote_identifier;
use weir_plan::{Language, ObjectId, Parameters, Routine, TriggerEvent, TriggerFunction, TriggerMoment};
use weir_text::tsearch::{DEFAULT_CONFIG, configuration, working};
use weir_tsearch::{Census, Document, Rewriter, Work};
use weir_types::{Named, Privileges, Reg, Result, Type, Value, error};

use super::routine::{Invocation, Returned};
use super::{Session, SessionContext, Style};
use crate::{ddl, footprint, stack};

/// The ids under which the functions that run a query are called. No object of the catalog has one.
pub const TS_STAT: ObjectId = ObjectId(14_990);
pub const TS_REWRITE: ObjectId = ObjectId(14_991);

/// The records of `ts_stat`, as rows.
pub(super) struct Records(pub Returned);

/// They are called as a user's function is, so the same limits hold.
pub(super) fn routine(id: ObjectId) -> Option<Arc<Routine>> {
    let (_, name) = [(TS_STAT, "ts_stat"), (TS_REWRITE, "ts_rewrite")].into_iter().find(|(known, _)| *known == id)?;
    let routine = Routine::new(id, "pg_catalog".to_owned(), name.to_owned(), Language::Internal, String::new());
    Some(Arc::new(Routine { strict: true, volatility: weir_parser::ast::DeclaredVolatility::Stable, ..routine }))
}

impl RowSource for Records {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(Value::Record(fields)) = Iterator::next(&mut self.0).transpose()? else { return Ok(false) };
        row.iter_mut().zip(&*fields).for_each(|(slot, field)| slot.clone_from(field));
        Ok(true)
    }
}

impl SessionContext {
    pub fn search_id(&self, kind: Reg, name: &ObjectName) -> Result<ObjectId> {
        let schemas =
            name.schema.as_ref().map_or_else(|| self.search_path(true), |it| vec![self.schema(it).to_owned()]);
        if let Some(schema) = &name.schema {
            self.catalog.schema(&schemas[0]).ok_or_else(|| ddl::no_schema(schema))?;
            self.require_schema(&schemas[0], Privileges::USAGE)?;
        }
        let found = schemas.iter().find_map(|schema| self.catalog.search_id(kind, schema, &name.name));
        found.ok_or_else(|| weir_types::search::missing(kind, &name.to_string()))
    }

    /// The value that a setting is to have, if it names a configuration: that name with its schema.
    pub fn qualified_setting(&self, setting: &str, value: &str) -> Result<Option<String>> {
        if !setting.eq_ignore_ascii_case(DEFAULT_CONFIG) {
            return Ok(None);
        }
        let found = self.object_id(Reg::Config, value).ok();
        let (schema, name) =
            found.and_then(|oid| self.catalog.search_place(Reg::Config, ObjectId(oid))).ok_or_else(|| {
                error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{DEFAULT_CONFIG}\": \"{value}\"")
            })?;
        Ok(Some([schema, &name].map(quote_identifier).join(".")))
    }

    /// The row with its `tsvector` made anew. The trigger's arguments name that column, a configuration or a column
    /// that has one, and the texts.
    pub(super) fn update_vector(&self, firing: &Firing<'_>) -> Result<Value> {
        let trigger = firing.trigger;
        let violated = |rule: &str| Err(error!(TRIGGER_PROTOCOL_VIOLATED, "tsvector_update_trigger: {rule}"));
        let (target, config, sources, row) = match (&trigger.arguments[..], firing.new.as_record()) {
            _ if !trigger.for_each_row => return violated("must be fired for row"),
            _ if trigger.moment != TriggerMoment::Before => return violated("must be fired BEFORE event"),
            (_, None) => return violated("must be fired for INSERT or UPDATE"),
            ([target, config, sources @ ..], Some(row)) if !sources.is_empty() => (target, config, sources, row),
            _ => return violated("arguments must be tsvector_field, ts_config, text_field1, ...)"),
        };
        // The place in the row, and the position in the table.
        let column = |role: &str, name: &str, wanted: &str, types: &[Type]| {
            let mut columns = firing.table.visible_columns().enumerate();
            match columns.find(|(_, (_, column))| column.name == name) {
                Some((place, (position, column))) if types.contains(&column.ty.base()) => Ok((place, position)),
                Some(_) => Err(error!(DATATYPE_MISMATCH, "column \"{name}\" is not of {wanted} type")),
                None => Err(error!(UNDEFINED_COLUMN, "{role}column \"{name}\" does not exist")),
            }
        };
        let (target, _) = column("tsvector ", target, "tsvector", &[Type::TSVECTOR])?;
        let named = if trigger.function == TriggerFunction::UpdateVectorByColumn {
            let (place, _) = column("configuration ", config, "regconfig", &[Type::Reg(Reg::Config)])?;
            let null = || error!(NULL_VALUE_NOT_ALLOWED, "configuration column \"{config}\" must not be null");
            row.value(place)?.as_named().ok_or_else(null)?.clone()
        } else {
            self.qualified_config(config)?
        };
        let sources = sources.iter().map(|name| column("", name, "a character", &[Type::Text, Type::VARCHAR]));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        if firing.event == TriggerEvent::Update && !sources.iter().any(|(_, it)| firing.columns.contains(it)) {
            return Ok(firing.new.clone());
        }
        let (configuration, mut row) = (configuration(&named, self)?, row.to_vec());
        let mut document = Document::new(&configuration);
        let mut texts = sources.iter().filter_map(|(place, _)| row[*place].as_str());
        working(self, |work| texts.try_for_each(|text| document.add(text, work)))?;
        row[target] = document.finish()?;
        Ok(Value::Record(row.into()))
    }

    fn qualified_config(&self, text: &str) -> Result<Named> {
        let name = weir_parser::parse_object_name(text)?;
        if name.schema.is_none() {
            return Err(error!(
                INVALID_PARAMETER_VALUE,
                "text search configuration name \"{text}\" must be schema-qualified"
            ));
        }
        Ok(Named::new(self.search_id(Reg::Config, &name)?.0, text))
    }
}

impl Session {
    /// `ts_stat`, which gives records, or `ts_rewrite`.
    pub(super) fn run_search_query(&mut self, call: &Invocation<'_>) -> Result<Returned> {
        let (a, interrupt, budget) = (call.arguments, self.context.interrupt.clone(), self.shared.budget.clone());
        let mut work = Work::new(&interrupt, Some(&budget));
        if call.routine.id == TS_STAT {
            let (mut census, mut returned) = (Census::new(a.text(1).unwrap_or_default()), Returned::default());
            self.for_each_row(call, a.text(0)?, (&[Type::TSVECTOR], "one tsvector column"), |row| {
                row[0].as_ts_vector().map_or(Ok(()), |vector| census.add(vector, &mut work))
            })?;
            return census.rows().try_for_each(|row| returned.push(Value::Record(row.into()), self)).map(|()| returned);
        }
        let mut rewriter = Rewriter::new(&a.ts_query(0)?);
        self.for_each_row(call, a.text(1)?, (&[Type::TSQUERY; 2], "two tsquery columns"), |row| {
            let rule = row[0].as_ts_query().zip(row[1].as_ts_query());
            rule.map_or(Ok(()), |(target, substitute)| rewriter.apply(&target, &substitute, &mut work))
        })?;
        rewriter.arrange();
        rewriter.finish().map(Returned::from)
    }

    fn for_each_row(
        &mut self,
        call: &Invocation<'_>,
        sql: &str,
        (types, wanted): (&[Type], &str),
        mut each: impl FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let wrong = || error!(INVALID_PARAMETER_VALUE, "{} query must return {wanted}", call.routine.name);
        let mut run = || {
            let _memory = footprint::reserve_for_text(sql, &self.shared.budget)?;
            let parsed = stack::deep(|| weir_parser::parse(sql))?;
            let query @ Statement::Query(_) =
                &parsed.first().filter(|_| parsed.len() == 1).ok_or_else(wrong)?.statement
            else {
                return Err(wrong());
            };
            let (plan, tables) = self.lock_plan(|session, expand| {
                session.compile(expand, Style::Plain, |env| weir_plan::plan_statement(query, env, Parameters::None))
            })?;
            if !plan.columns.iter().flat_map(|all| all.iter()).map(|column| column.ty.base()).eq(types.iter().copied())
            {
                return Err(wrong());
            }
            stack::with(plan.stack, || {
                let mut cursor = self.open_within(call, (&plan, tables), Vec::new())?;
                while let Some(row) = cursor.next(self)? {
                    each(row)?;
                }
                Ok(())
            })
        };
        run().map_err(|mut error| {
            error.query = error.position.take().map(|position| (sql.to_owned(), position)).or(error.query.take());
            error
        })
    }
}
