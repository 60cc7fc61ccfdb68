//! `SHOW CREATE`: the statements that make an object again, with its parts and its comments.
//!
//! Every name has its schema, so the statements mean the same under any search path.

use weir_parser::{quote_identifier, quote_literal};
use weir_plan::{Expectation, Matcher, ObjectId, Reads, Table, TableColumn, TableKind, is_temporary};
use weir_types::{Error, Form, Interval, Result, Value};

use super::{Writer, option_list, qualified};
use crate::catalog::{Dataflow, Job, Object, Relation, Replica, Sequence, UserType, constraints, is_constraint};
use crate::matcher::THRESHOLD;
use crate::session::Session;
use crate::system::triggers;

/// The statements so far.
pub(super) struct Script<'a> {
    pub writer: Writer<'a>,
    pub statements: Vec<String>,
}

pub fn show_create(session: &Session, id: ObjectId) -> Result<String> {
    Ok(statements(Writer::portable(session, false), id)?.join(";\n") + ";")
}

/// The first of them, with no semicolon, and in the stable layout.
pub fn creation(session: &Session, id: ObjectId) -> Result<String> {
    Ok(statements(Writer::portable(session, true), id)?.into_iter().next().unwrap_or_default())
}

fn statements(writer: Writer<'_>, id: ObjectId) -> Result<Vec<String>> {
    let (catalog, mut script) = (writer.catalog, Script { writer, statements: Vec::new() });
    match (catalog.object(id), catalog.index(id)) {
        (_, Some((table, index))) => script.index(table, index)?,
        (Some(Object::Relation(relation)), _) => script.relation(relation)?,
        (Some(Object::Type(defined)), _) => script.user_type(defined)?,
        (Some(Object::Function(routine)), _) => script.function(routine.id)?,
        (Some(Object::Dataflow(dataflow)), _) => script.dataflow(dataflow),
        (Some(Object::Job(job)), _) => script.job(job),
        (Some(Object::Model(model)), _) => script.model(model),
        (Some(Object::Secret(secret)), _) => script.secret(secret),
        (Some(Object::Token(token)), _) => script.token(token),
        (Some(Object::Connection(connection)), _) => script.connection(connection),
        (Some(Object::Pipe(pipe)), _) => script.pipe(pipe),
        (Some(Object::Expectation(expectation)), _) => {
            catalog.relation(expectation.table).map_or(Ok(()), |it| script.expectation(&it.table, expectation))?;
        }
        (Some(Object::Search(it)), _) => {
            let (kind, name) = (it.kind().noun().to_uppercase(), qualified(&it.schema, &it.name));
            script.object(id, &kind, &name, &crate::system::text_search::definition(it));
            let mappings = crate::system::text_search::mapping_statements(catalog, it);
            script.statements.extend(mappings.into_iter().map(|(_, statement)| statement));
        }
        (Some(Object::Statistics(statistics)), _) => script.statistics(statistics),
        (Some(Object::Role(role)), _) => script.role(role),
        (Some(Object::Access(crate::catalog::Access::Policy(policy))), _) => {
            catalog.relation(policy.table).map_or(Ok(()), |it| script.policies(&it.table, Some(id)))?;
        }
        (None, None) if let Some((table, trigger)) = triggers::all(catalog).find(|(_, it)| it.id == id) => {
            script.trigger(table, trigger)?;
        }
        (Some(Object::Schema(schema)), _) => script.object(id, "SCHEMA", &quote_identifier(&schema.name), ""),
        (Some(Object::Extension(extension)), _) => {
            let schema = format!(" WITH SCHEMA {}", quote_identifier(&extension.schema));
            script.object(id, "EXTENSION", &quote_identifier(&extension.name), &schema);
        }
        (Some(Object::Database(database)), _) => {
            let (limit, allows, is_template) =
                (database.connection_limit, database.allows_connections, database.is_template);
            let options = [
                (limit >= 0).then(|| format!(" CONNECTION LIMIT {limit}")),
                (!allows).then(|| " ALLOW_CONNECTIONS false".to_owned()),
                is_template.then(|| " IS_TEMPLATE true".to_owned()),
            ];
            let name = quote_identifier(&database.name);
            script.object(id, "DATABASE", &name, &String::from_iter(options.into_iter().flatten()));
        }
        _ => return Err(Error::unsupported("SHOW CREATE of this kind of object")),
    }
    Ok(script.statements)
}

impl Script<'_> {
    pub fn object(&mut self, id: ObjectId, kind: &str, name: &str, rest: &str) {
        self.statements.push(format!("CREATE {kind} {name}{rest}"));
        self.comment(id, 0, &format!("{kind} {name}"));
    }

    /// Gives the statements that must come last.
    fn matcher(&mut self, name: &str, matcher: &Matcher) -> Result<Vec<String>> {
        let catalog = self.writer.catalog;
        let found = catalog.relation(matcher.table).zip(catalog.pipe(matcher.keeper));
        let (Relation { table, .. }, keeper) = found.ok_or_else(|| Error::internal("a matcher has lost a part"))?;
        let columns = matcher.columns.iter().map(|column| {
            let kind = column.kind.as_ref().map(|kind| format!(" AS {kind}")).unwrap_or_default();
            format!("{}{kind}", quote_identifier(&table.columns[column.position].name))
        });
        let (source, columns) = (qualified(&table.schema, &table.name), Vec::from_iter(columns).join(", "));
        let options =
            keeper.options.text(THRESHOLD).map(|it| format!(" WITH ({THRESHOLD} = {it})")).unwrap_or_default();
        self.statements.push(format!("CREATE MATCHER {name} ON {source} ({columns}){options}"));
        Ok(Vec::from_iter(keeper.is_paused.then(|| format!("ALTER MATCHER {name} PAUSE"))))
    }

    /// `column` counts from 1, and is 0 for the object itself.
    fn comment(&mut self, id: ObjectId, column: usize, subject: &str) {
        let found = self.writer.comment(id, column, subject);
        self.statements.extend(found.map(|text| format!("COMMENT ON {subject} IS {}", quote_literal(text))));
    }

    fn relation(&mut self, relation: &Relation) -> Result<()> {
        let Relation { table, options, .. } = relation;
        let (name, kind) = (qualified(&table.schema, &table.name), relation.noun().to_uppercase());
        let engine =
            crate::delegate::shown_engine(self.writer.catalog, table).map(|engine| ("engine".to_owned(), engine));
        let options = &Vec::from_iter(options.iter().cloned().chain(engine));
        let options = if options.is_empty() { String::new() } else { format!(" WITH ({})", option_list(options)) };
        let mut later = Vec::new();
        match (&table.kind, relation.sequence) {
            (_, Some(sequence)) => {
                self.sequence(table, sequence);
                self.ownership(table, sequence);
                return Ok(());
            }
            (TableKind::System | TableKind::Remote(_), _) => {
                return Err(Error::unsupported("SHOW CREATE of a built-in object"));
            }
            (TableKind::Table { .. } | TableKind::Stream { .. }, _) => later = self.table(relation)?,
            (TableKind::Matcher(matcher), _) => later = self.matcher(&name, matcher)?,
            _ => self.view(table, &format!("CREATE {kind} {name}{options}"))?,
        }
        self.comment(table.id, 0, &format!("{kind} {name}"));
        for (position, column) in table.columns.iter().enumerate() {
            self.comment(table.id, position + 1, &format!("COLUMN {name}.{}", quote_identifier(&column.name)));
        }
        for index in &table.indexes {
            match is_constraint(index) || crate::ddl::matcher::needs_index(table, index.id) {
                true => self.comment(index.id, 0, &format!("INDEX {}", qualified(&table.schema, &index.name))),
                false => self.index(table, index)?,
            }
        }
        self.statements.extend(later);
        table.triggers.iter().try_for_each(|trigger| self.trigger(table, trigger))?;
        self.marks(relation, &name);
        for (own, id, _) in constraints(table) {
            self.comment(id, 0, &format!("CONSTRAINT {} ON {name}", quote_identifier(own)));
        }
        table.expected.iter().try_for_each(|expectation| self.expectation(table, expectation))?;
        self.row_security(table, &name)
    }

    fn expectation(&mut self, table: &Table, expectation: &Expectation) -> Result<()> {
        let (name, relation) = (qualified(&table.schema, &expectation.name), qualified(&table.schema, &table.name));
        let condition = self.writer.condition(table, Some(&expectation.condition))?.unwrap_or_default();
        let action = expectation.action.keyword().to_uppercase();
        let rest = format!(" ON {relation} CHECK ({condition}) ON VIOLATION {action}");
        self.object(expectation.id, "EXPECTATION", &name, &rest);
        Ok(())
    }

    /// A text names things as it was written, so it comes after the settings that it was written under.
    pub fn written_under(&mut self, written: &[(String, String)]) {
        let settings = self.writer.context.settings.borrow();
        for (setting, value) in written.iter().filter(|(setting, value)| settings.value(setting) != value) {
            let (setting, value) = (quote_literal(setting), quote_literal(value));
            self.statements.push(format!("SELECT pg_catalog.set_config({setting}, {value}, false)"));
        }
    }

    fn job(&mut self, job: &Job) {
        self.written_under(&job.settings);
        let option = |(name, value): &(String, String)| {
            let name = Vec::from_iter(name.splitn(2, '.').map(quote_identifier)).join(".");
            format!("{name} = {}", quote_literal(value))
        };
        let (name, options) = (qualified(&job.schema, &job.name), Vec::from_iter(job.options.iter().map(option)));
        let options = if options.is_empty() { String::new() } else { format!(" WITH ({})", options.join(", ")) };
        self.object(job.id, "JOB", &name, &format!(" {}{options}", job.text));
        self.statements.extend(job.is_paused.then(|| format!("ALTER JOB {name} PAUSE")));
    }

    fn dataflow(&mut self, dataflow: &Dataflow) {
        let (catalog, name) = (self.writer.catalog, qualified(&dataflow.schema, &dataflow.name));
        self.written_under(&dataflow.settings);
        let tables = dataflow.owned.iter().flatten().filter_map(|id| catalog.relation(*id));
        let owned = Vec::from_iter(tables.map(|it| qualified(&it.table.schema, &it.table.name))).join(", ");
        let options = [
            (dataflow.by_row, "batch", "row".to_owned()),
            (dataflow.starts_earliest, "start", "earliest".to_owned()),
            (dataflow.skips_errors, "on_error", "skip".to_owned()),
            (dataflow.is_weak(), "recovery", "weak".to_owned()),
            (dataflow.is_weak(), "owns", owned),
            (!dataflow.partition.is_empty(), "parallelism", dataflow.lanes.to_string()),
        ];
        let options =
            Vec::from_iter(options.into_iter().filter(|it| it.0).map(|(_, name, value)| (name.to_owned(), value)));
        let mut rest = format!(" {}", dataflow.graph);
        let key = Vec::from_iter(dataflow.partition.iter().map(|column| quote_identifier(column))).join(", ");
        rest.extend((!key.is_empty()).then(|| format!(" PARTITION BY ({key})")));
        rest.extend((!options.is_empty()).then(|| format!(" WITH ({})", option_list(&options))));
        self.object(dataflow.id, "DATAFLOW", &name, &rest);
        self.statements.extend(dataflow.is_paused.then(|| format!("ALTER DATAFLOW {name} PAUSE")));
    }

    fn row_security(&mut self, table: &Table, name: &str) -> Result<()> {
        let catalog = self.writer.catalog;
        let security = catalog.row_security(table.id);
        for (_, verb) in [(security.is_enabled, "ENABLE"), (security.is_forced, "FORCE")].iter().filter(|it| it.0) {
            self.statements.push(format!("ALTER TABLE {name} {verb} ROW LEVEL SECURITY"));
        }
        self.policies(table, None)
    }

    /// All of a table's, or `only` one.
    fn policies(&mut self, table: &Table, only: Option<ObjectId>) -> Result<()> {
        let (catalog, name) = (self.writer.catalog, qualified(&table.schema, &table.name));
        for policy in catalog.policies(table.id).filter(|it| only.is_none_or(|id| it.id == id)) {
            let role = |id: &ObjectId| catalog.role_by_id(*id).map_or("PUBLIC".into(), |it| quote_identifier(&it.name));
            let (kind, command) = (if policy.is_permissive { "" } else { " AS RESTRICTIVE" }, policy.command);
            let command = command.and_then(|one| one.each().next()).map_or("ALL", |(_, word)| word);
            let mut rest =
                format!("{kind} FOR {command} TO {}", Vec::from_iter(policy.roles.iter().map(role)).join(", "));
            for (clause, condition) in [("USING", &policy.using), ("WITH CHECK", &policy.check)] {
                rest.extend(
                    self.writer.condition(table, condition.as_ref())?.map(|text| format!(" {clause} ({text})")),
                );
            }
            self.object(policy.id, "POLICY", &format!("{} ON {name}", quote_identifier(&policy.name)), &rest);
        }
        Ok(())
    }

    /// What `ALTER TABLE` has recorded of it.
    fn marks(&mut self, relation: &Relation, name: &str) {
        let mut actions = Vec::new();
        let of_type = relation.of_type.and_then(|id| self.writer.catalog.type_by_oid(id.0));
        actions.extend(of_type.map(|ty| format!("OF {}", self.writer.type_text(ty))));
        for (_, column) in relation.table.visible_columns() {
            let own = quote_identifier(&column.name);
            actions.extend(column.hints.iter().filter_map(|(hint, value)| match hint.as_str() {
                "collation" => None,
                "statistics" | "storage" | "compression" => {
                    Some(format!("ALTER {own} SET {} {value}", hint.to_uppercase()))
                }
                _ => Some(format!("ALTER {own} SET ({hint} = {value})")),
            }));
        }
        for index in &relation.table.indexes {
            let own = quote_identifier(&index.name);
            actions.extend(index.traits.clustered.then(|| format!("CLUSTER ON {own}")));
            actions.extend(index.traits.replica_identity.then(|| format!("REPLICA IDENTITY USING INDEX {own}")));
        }
        match relation.replica_identity {
            Replica::Full => actions.push("REPLICA IDENTITY FULL".to_owned()),
            Replica::Nothing => actions.push("REPLICA IDENTITY NOTHING".to_owned()),
            Replica::Default | Replica::Index => {}
        }
        self.statements.extend(actions.iter().map(|action| format!("ALTER TABLE {name} {action}")));
    }

    /// The sequences of its serial columns come first, and are handed to it afterwards. Gives the statements that must
    /// follow its indexes.
    fn table(&mut self, relation: &Relation) -> Result<Vec<String>> {
        let (catalog, table) = (self.writer.catalog, &*relation.table);
        let owned = catalog.owned_sequences(table.id).filter(|(it, _)| catalog.identity_column(it.table.id).is_none());
        let owned = Vec::from_iter(owned.filter_map(|(owned, _)| Some((&owned.table, owned.sequence?))));
        owned.iter().for_each(|(owned, sequence)| self.sequence(owned, *sequence));
        let mut parts =
            table.visible_columns().map(|(_, it)| self.writer.column(table, it)).collect::<Result<Vec<_>>>()?;
        let mut later = Vec::new();
        let is_trigger = |id| table.triggers.iter().flat_map(|it| &it.constraint).any(|it| it.id == id);
        for (name, id, _) in constraints(table).filter(|(_, id, _)| !is_trigger(*id)) {
            let Some(text) = self.writer.constraint(id)? else { continue };
            // Within `CREATE TABLE` it would be valid, and a key to the table itself may need an index.
            let is_later = text.ends_with(" NOT VALID")
                || table.foreign_keys.iter().any(|key| key.id == id && key.parent == table.id);
            let list = if is_later { &mut later } else { &mut parts };
            list.push(format!("CONSTRAINT {} {text}", quote_identifier(name)));
        }
        self.statements.push(self.writer.table(relation, &parts));
        let name = qualified(&table.schema, &table.name);
        owned.iter().for_each(|(owned, sequence)| self.ownership(owned, *sequence));
        Ok(later.iter().map(|constraint| format!("ALTER TABLE {name} ADD {constraint}")).collect())
    }

    fn view(&mut self, view: &Table, head: &str) -> Result<()> {
        let query = self.writer.view(view)?.unwrap_or_default();
        let is_empty = matches!(view.kind, TableKind::Materialized { populated: false, .. });
        let (query, data) = (query.strip_suffix(';').unwrap_or(&query), if is_empty { "\n  WITH NO DATA" } else { "" });
        self.statements.push(format!("{head} AS\n{query}{data}"));
        for (_, column) in view.visible_columns() {
            let (name, own) = (qualified(&view.schema, &view.name), quote_identifier(&column.name));
            let default = self.writer.default(view, column)?;
            self.statements.extend(default.map(|it| format!("ALTER VIEW {name} ALTER COLUMN {own} SET DEFAULT {it}")));
        }
        Ok(())
    }

    fn index(&mut self, table: &Table, index: &weir_plan::Index) -> Result<()> {
        let (relation, name) = (qualified(&table.schema, &table.name), quote_identifier(&index.name));
        self.statements.push(match self.writer.constraint(index.id)? {
            Some(constraint) => format!("ALTER TABLE {relation} ADD CONSTRAINT {name} {constraint}"),
            None => self.writer.index(table, index)?,
        });
        self.comment(index.id, 0, &format!("INDEX {}", qualified(&table.schema, &index.name)));
        Ok(())
    }

    fn trigger(&mut self, table: &Table, trigger: &weir_plan::Trigger) -> Result<()> {
        let (relation, name) = (qualified(&table.schema, &table.name), quote_identifier(&trigger.name));
        self.statements.push(triggers::statement(&self.writer, table, trigger)?);
        let change = match trigger.mode {
            weir_plan::TriggerMode::Origin => None,
            weir_plan::TriggerMode::Replica => Some("ENABLE REPLICA"),
            weir_plan::TriggerMode::Always => Some("ENABLE ALWAYS"),
            weir_plan::TriggerMode::Disabled => Some("DISABLE"),
        };
        self.statements.extend(change.map(|change| format!("ALTER TABLE {relation} {change} TRIGGER {name}")));
        self.comment(trigger.id, 0, &format!("TRIGGER {name} ON {relation}"));
        Ok(())
    }

    fn aggregate(&mut self, id: ObjectId, signature: &str, aggregate: &weir_plan::Aggregate) {
        let ty = |pattern| self.writer.pattern_text(pattern);
        let mut options = vec![format!("stype = {}", ty(aggregate.state))];
        options.extend(aggregate.moving_state.map(|state| format!("mstype = {}", ty(state))));
        options.extend(aggregate.functions.iter().filter_map(|(option, support)| match support {
            weir_plan::Support::BuiltIn(name) => Some(format!("{option} = {}", quote_identifier(name))),
            weir_plan::Support::Routine(id) => Some(format!("{option} = {}", self.writer.name_of_function(*id)?)),
        }));
        options.extend(aggregate.options.iter().map(|(option, value)| format!("{option} = {}", quote_literal(value))));
        self.object(id, "AGGREGATE", signature, &format!(" ({}\n)", lines(&options)));
    }

    fn sequence(&mut self, own: &Table, sequence: Sequence) {
        let (persistence, name) = (if sequence.unlogged { "UNLOGGED " } else { "" }, qualified(&own.schema, &own.name));
        self.statements.push(format!("CREATE {persistence}SEQUENCE {name} AS {} {}", sequence.ty, counting(sequence)));
        self.comment(own.id, 0, &format!("SEQUENCE {name}"));
    }

    fn ownership(&mut self, own: &Table, sequence: Sequence) {
        let Some((owner, position)) = sequence.owner else { return };
        self.statements.extend(self.writer.catalog.relation(owner).map(|Relation { table, .. }| {
            let (name, owner) = (qualified(&own.schema, &own.name), qualified(&table.schema, &table.name));
            format!("ALTER SEQUENCE {name} OWNED BY {owner}.{}", quote_identifier(&table.columns[position].name))
        }));
    }

    fn function(&mut self, id: ObjectId) -> Result<()> {
        let Some(proc) = self.writer.proc(id.0) else { return Ok(()) };
        if let Some(weir_plan::RoutineKind::Aggregate(aggregate)) = proc.routine.map(|routine| &routine.kind) {
            let signature = format!("{}({})", qualified(proc.schema, proc.name), self.writer.arguments(&proc, false)?);
            self.aggregate(id, &signature, aggregate);
            return Ok(());
        }
        self.statements.push(self.writer.function(&proc)?.trim_end().to_owned());
        let (kind, name) = (if proc.kind == "p" { "PROCEDURE" } else { "FUNCTION" }, qualified(proc.schema, proc.name));
        self.comment(id, 0, &format!("{kind} {name}({})", self.writer.arguments(&proc, false)?));
        Ok(())
    }

    fn statistics(&mut self, statistics: &crate::catalog::ExtendedStatistics) {
        let Some(Relation { table, .. }) = self.writer.catalog.relation(statistics.table) else { return };
        let mut columns =
            Vec::from_iter(statistics.columns.iter().map(|at| quote_identifier(&table.columns[*at].name)));
        columns.sort();
        let (name, source) = (qualified(&statistics.schema, &statistics.name), qualified(&table.schema, &table.name));
        let is_kept =
            |(word, letter): &(&str, &str)| statistics.kinds.iter().any(|kind| kind == word || kind == letter);
        let kinds = Vec::from_iter(crate::catalog::STATISTICS_KINDS.into_iter().filter(is_kept).map(|(word, _)| word));
        let rest = format!(" ({}) ON {} FROM {source}", kinds.join(", "), columns.join(", "));
        self.object(statistics.id, "STATISTICS", &name, &rest);
        self.statements.extend(statistics.target.map(|it| format!("ALTER STATISTICS {name} SET STATISTICS {it}")));
    }

    /// Never its password.
    fn role(&mut self, role: &crate::catalog::Role) {
        let (name, attributes) = (quote_identifier(&role.name), role.attributes);
        let words = [
            (attributes.is_superuser, " SUPERUSER"),
            (!attributes.inherits, " NOINHERIT"),
            (attributes.creates_roles, " CREATEROLE"),
            (attributes.creates_databases, " CREATEDB"),
            (attributes.logs_in, " LOGIN"),
            (attributes.replicates, " REPLICATION"),
            (attributes.bypasses_policies, " BYPASSRLS"),
        ];
        let mut rest: String = words.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word).collect();
        let (limit, locale) = (attributes.connection_limit, &self.writer.context.locale);
        rest.extend((limit >= 0).then(|| format!(" CONNECTION LIMIT {limit}")));
        let until = attributes.valid_until.map(|at| weir_types::Value::TimestampTz(at).to_text(locale));
        rest.extend(until.map(|at| format!(" VALID UNTIL '{at}'")));
        self.object(role.id, "ROLE", &name, &rest);
        for membership in &role.memberships {
            let group = quote_identifier(self.writer.catalog.role_name(membership.role));
            let option = if membership.is_admin { " WITH ADMIN OPTION" } else { "" };
            self.statements.push(format!("GRANT {group} TO {name}{option}"));
        }
    }

    fn user_type(&mut self, defined: &UserType) -> Result<()> {
        let (id, name) = (defined.id(), qualified(&defined.label.schema, &defined.label.name));
        let base = match defined.form() {
            Form::Domain(base) => base,
            Form::Enum(labels) => {
                let labels = Vec::from_iter(labels.iter().map(|(_, label)| quote_literal(label)));
                self.object(id, "TYPE", &name, &format!(" AS ENUM ({})", labels.join(", ")));
                return Ok(());
            }
            Form::Row(fields) => {
                let field =
                    |it: &weir_types::Field| format!("{} {}", quote_identifier(&it.name), self.writer.type_text(it.ty));
                let fields = Vec::from_iter(fields.iter().flatten().map(field));
                self.object(id, "TYPE", &name, &format!(" AS ({}\n)", lines(&fields)));
                for (at, field) in defined.ty.fields().unwrap_or_default().iter().enumerate() {
                    self.comment(id, at + 1, &format!("COLUMN {name}.{}", quote_identifier(&field.name)));
                }
                return Ok(());
            }
        };
        let rules = defined.domain.clone().unwrap_or_default();
        let (mut text, mut later) = (format!(" AS {}", self.writer.type_text(base)), Vec::new());
        if let Some(default) = &rules.default {
            text += &format!(" DEFAULT {}", as_default(self.writer.expr(default, Reads::Nothing(base))?));
        }
        text += if rules.not_null { " NOT NULL" } else { "" };
        for check in &rules.checks {
            let (own, test) = (quote_identifier(&check.name), self.writer.constraint(check.id)?.unwrap_or_default());
            match check.validated {
                true => text += &format!("\n    CONSTRAINT {own} {test}"),
                false => later.push(format!("ALTER DOMAIN {name} ADD CONSTRAINT {own} {test}")),
            }
        }
        self.object(id, "DOMAIN", &name, &text);
        self.statements.extend(later);
        for check in &rules.checks {
            self.comment(check.id, 0, &format!("CONSTRAINT {} ON DOMAIN {name}", quote_identifier(&check.name)));
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// The statement that creates a table or a stream with these columns and constraints.
    pub fn table(&self, relation: &Relation, parts: &[String]) -> String {
        let Relation { table, options, .. } = relation;
        let persistence = if table.is_unlogged() && !is_temporary(&table.schema) { "UNLOGGED " } else { "" };
        let (kind, name) = (relation.noun().to_uppercase(), qualified(&table.schema, &table.name));
        let options = if options.is_empty() { String::new() } else { format!(" WITH ({})", option_list(options)) };
        let parts = Vec::from_iter(parts.iter().cloned().chain(self.watermark(relation)));
        format!("CREATE {persistence}{kind} {name} ({}\n){options}", lines(&parts))
    }

    pub fn column(&self, table: &Table, column: &TableColumn) -> Result<String> {
        let mut text = format!("{} {}", quote_identifier(&column.name), self.type_text(column.ty));
        text.extend(column.hint("collation").map(|name| format!(" COLLATE {}", quote_identifier(name))));
        text.extend(self.default(table, column)?.map(|value| match column.generated {
            true => format!(" GENERATED ALWAYS AS ({value}) STORED"),
            false => format!(" DEFAULT {}", as_default(value)),
        }));
        if let Some(identity) = column.identity
            && let Some(Relation { table, sequence: Some(sequence), .. }) = self.catalog.relation(identity.sequence)
        {
            let (when, name) =
                (if identity.always { "ALWAYS" } else { "BY DEFAULT" }, qualified(&table.schema, &table.name));
            text += &format!(" GENERATED {when} AS IDENTITY (SEQUENCE NAME {name} {})", counting(*sequence));
        }
        Ok(text + if column.not_null { " NOT NULL" } else { "" })
    }

    pub fn watermark(&self, relation: &Relation) -> Option<String> {
        relation.watermark.map(|(column, delay)| {
            let name = quote_identifier(&relation.table.columns[column].name);
            let interval = Value::Interval(Interval::from_micros(delay.as_micros() as i64));
            let delay = if delay.is_zero() { String::new() } else { format!(" - INTERVAL '{interval}'") };
            format!("WATERMARK FOR {name} AS {name}{delay}")
        })
    }
}

fn lines(parts: &[String]) -> String {
    Vec::from_iter(parts.iter().map(|part| format!("\n    {part}"))).join(",")
}

/// After `DEFAULT`, a keyword such as `AND` or `IS` would end the expression.
fn as_default(value: String) -> String {
    let has_keyword =
        [" AND ", " OR ", "NOT ", " IS ", " COLLATE ", " ANY ", " ALL "].iter().any(|it| value.contains(it));
    if has_keyword { format!("({value})") } else { value }
}

pub fn counting(Sequence { start, steps, cache, .. }: Sequence) -> String {
    let (increment, min, max, cycle) =
        (steps.increment, steps.min, steps.max, if steps.cycles { " CYCLE" } else { "" });
    format!("START WITH {start} INCREMENT BY {increment} MINVALUE {min} MAXVALUE {max} CACHE {cache}{cycle}")
}
