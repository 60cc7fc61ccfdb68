//! What each kind of statement requires of the current role. No match here has an arm for the rest, so a new kind does
//! not compile until it has been given a rule.
//!
//! The rule is tested before the statement takes a lock, so that nobody can hold up a table that is not theirs. But a
//! name may come to mean something else while the statement waits. So it is tested again at the end, against each
//! catalog that the statement has seen meanwhile; a failure then rolls it back.
//!
//! A name that means nothing passes, for the statement to report.

use std::sync::Arc;

use weir_parser::ast::DataflowChange::{Pause, Resume, Skip};
use weir_parser::ast::{
    Commented, CopyFrom, DatabaseChange, DatabaseStatement, DataflowStatement, DefaultChange, ExpectationStatement,
    ExtensionStatement, FederationStatement, Ident, JobStatement, LockTables, MatcherChange, MatcherStatement,
    ModelStatement, NamedChange, NamedKind, ObjectKind, ObjectName, OptionValue, ReindexScope, RenamedPart, Signature,
    Statement, StatisticsStatement, TableLockMode, TriggerStatement, Truncate, TypeAction, TypeName,
};
use weir_plan::ObjectId;
use weir_types::{Privileges, Result, error};

use super::{denied, not_owner};
use crate::catalog::role::{CHECKPOINT, READ_SERVER_FILES, WRITE_SERVER_FILES};
use crate::catalog::{Catalog, LANGUAGES, Relation, inputs, type_object};
use crate::session::{Session, SessionContext};
use crate::{ddl, settings};

struct Gate<'a> {
    session: &'a Session,
    context: &'a SessionContext,
    catalog: &'a Catalog,
}

/// Runs a statement if the current role may.
pub fn guarded<T>(
    session: &mut Session,
    statement: &Statement,
    run: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    if let Some(deed) = session.context.is_restricted.then(|| lasting_effect(statement)).flatten() {
        session.context.check_unrestricted(deed)?;
    }
    if session.context.is_superuser() || !Gate::new(session).check(statement)? {
        return run(session);
    }
    let (outcome, seen) = session.witness(run);
    let (outcome, actual) = (outcome?, session.context.catalog.clone());
    let verdict = seen.into_iter().try_for_each(|catalog: Arc<Catalog>| {
        session.context.catalog = catalog;
        Gate::new(session).check(statement).map(drop)
    });
    session.context.catalog = actual;
    verdict.map(|()| outcome)
}

/// What a statement does to its connection beyond the transaction, besides changing settings.
fn lasting_effect(statement: &Statement) -> Option<&'static str> {
    Some(match statement {
        Statement::Prepare(_) => "execute PREPARE",
        Statement::Deallocate(_) => "execute DEALLOCATE",
        Statement::Listen(_) => "execute LISTEN",
        Statement::Unlisten(_) => "execute UNLISTEN",
        Statement::Close(_) => "execute CLOSE",
        Statement::DiscardAll | Statement::DiscardPlans | Statement::DiscardSequences | Statement::DiscardTemp => {
            "execute DISCARD"
        }
        Statement::Declare(declare) if declare.hold => "create a cursor WITH HOLD",
        _ => return None,
    })
}

impl<'a> Gate<'a> {
    fn new(session: &'a Session) -> Gate<'a> {
        Gate { session, context: &session.context, catalog: &session.context.catalog }
    }

    /// False for a statement that has no rule here.
    fn check(&self, statement: &Statement) -> Result<bool> {
        use Statement as S;
        match statement {
            // They concern only the connection itself.
            S::Begin { .. } | S::Commit { .. } | S::Rollback { .. } => return Ok(false),
            S::Savepoint(_) | S::Release(_) | S::RollbackTo(_) => return Ok(false),
            S::SetConstraints { .. } | S::SetTransaction(_) | S::SetSnapshot(_) | S::SetSessionCharacteristics(_) => {
                return Ok(false);
            }
            S::Fetch(_) | S::Close(_) | S::Prepare(_) | S::Deallocate(_) | S::Show(_) => return Ok(false),
            S::DiscardAll | S::DiscardPlans | S::DiscardSequences | S::DiscardTemp => return Ok(false),
            S::Listen(_) | S::Unlisten(_) | S::Notify { .. } => return Ok(false),
            // It takes the connection as a query does.
            S::ShowTables(_) => return Ok(false),
            // Each of its steps comes through here.
            S::Deployment(_) => return Ok(false),
            // It shows what anyone may read in `pg_catalog`, and tests the rest itself.
            S::ShowCreate(_) => return Ok(false),
            // Their plans are checked.
            S::Query(_) | S::Insert(_) | S::Update(_) | S::Delete(_) | S::Merge(_) => return Ok(false),
            S::Declare(_) | S::Execute(_) | S::Explain(_) | S::Call(_) => return Ok(false),
            // The relation is checked at the start, and again whenever rights may have changed.
            S::Subscribe(_) | S::DeclareSubscription(_) => return Ok(false),
            // Its language is checked wherever it runs, and then each of its statements.
            S::Do(_) => return Ok(false),
            // The schema is checked as the name is claimed, and so is the owner of what `OR REPLACE` finds there.
            S::CreateTableAs(_)
            | S::CreateTableAsExecute(_)
            | S::CreateAggregate(_)
            | S::CreateSequence(_)
            | S::CreateStream(_) => {
                return Ok(false);
            }
            S::CreateView(_) | S::CreateMaterializedView(_) | S::CreateLiveView(_) => return Ok(false),
            // Their rules are most of what they do, or leave some of their work out.
            S::Access(_) | S::Set(_) | S::Reset(_) | S::Vacuum(_) | S::Analyze(_) => return Ok(false),
            // The rights depend on the columns that the source turns out to have: see `transfer::target`.
            S::Import(_) | S::Sync(_) => return Ok(false),
            S::CopyFrom(copy) => self.copy_from(copy),
            // It tests USAGE on the connection itself.
            S::CopyTo(copy) if copy.options.iter().any(|option| option.name.name == "connection") => Ok(()),
            S::CopyTo(copy) => self.file(copy.file.is_some(), WRITE_SERVER_FILES, "to"),
            S::CreateTable(create) => {
                create.likes.iter().try_for_each(|like| self.has(&like.table, Privileges::SELECT))
            }
            S::CreateIndex(create) => self.owns(&create.table).and_then(|()| self.creates_beside(&create.table)),
            S::CreateSchema(_) => self.context.require(self.catalog.database, Privileges::CREATE),
            S::CreateFunction(create) => self.language(create.language.as_ref()),
            S::Drop(drop) if drop.kind == ObjectKind::Schema => {
                drop.names.iter().try_for_each(|name| self.owns_schema(&name.name))
            }
            S::Drop(drop) => drop.names.iter().try_for_each(|name| {
                self.relation(name)
                    .filter(|it| self.has_schema(it.table.id))
                    .map_or_else(|| self.owns(name), |_| Ok(()))
            }),
            S::DropFunctions(drop) => drop.functions.iter().try_for_each(|name| self.drops(self.function(name))),
            S::AlterTable(alter) => self.owns(&alter.table),
            S::AlterSequence(alter) => self.owns(&alter.name),
            S::AlterFunction(alter) => self.owns_any(self.function(&alter.function)),
            S::Rename(it) if it.part == RenamedPart::Whole => self.owns(&it.name).and(self.creates_beside(&it.name)),
            S::Rename(rename) => self.owns(&rename.name),
            S::RenameSchema { name, .. } => {
                self.owns_schema(&name.name).and(self.context.require(self.catalog.database, Privileges::CREATE))
            }
            S::Refresh(refresh) => self.owns(&refresh.name),
            S::Reindex(reindex) => match reindex.scope {
                ReindexScope::Index | ReindexScope::Table => self.owns(&reindex.name),
                ReindexScope::Schema => self.owns_schema(&reindex.name.name),
                ReindexScope::Database | ReindexScope::System => self.context.require_owner(self.catalog.database),
            },
            // With no table, it leaves out those of others.
            S::Cluster(cluster) => cluster.table.iter().try_for_each(|name| self.owns(name)),
            S::TextSearch(statement) => match statement.action {
                // As for a view.
                weir_parser::ast::SearchAction::Create(_) => return Ok(false),
                _ => self.owns_any(self.named(statement.kind, &statement.name)),
            },
            S::Statistics(statement) => match &**statement {
                StatisticsStatement::Create { table, .. } => self.owns(table),
                StatisticsStatement::Alter { name, .. } => self.owns_any(self.statistics(name)),
                StatisticsStatement::Drop { names, .. } => {
                    names.iter().try_for_each(|name| self.drops(self.statistics(name)))
                }
            },
            S::Dataflow(statement) => match &**statement {
                // As for a view.
                DataflowStatement::Create(_) | DataflowStatement::Shorthand(_) | DataflowStatement::AppendedView(_) => {
                    return Ok(false);
                }
                DataflowStatement::Alter { name, change: Pause | Resume | Skip, .. } => {
                    self.steers(self.named(NamedKind::Dataflow, name), Privileges::UPDATE)
                }
                DataflowStatement::Alter { name, .. } => self.owns_any(self.named(NamedKind::Dataflow, name)),
            },
            S::Expectation(statement) => match &**statement {
                ExpectationStatement::Create(create) => self.owns(&create.table),
                ExpectationStatement::Alter { name, .. } => self.owns_any(self.named(NamedKind::Expectation, name)),
            },
            S::Job(statement) => match &**statement {
                // As for a view.
                JobStatement::Create(_) => return Ok(false),
                JobStatement::Alter { name, change: NamedChange::Pause | NamedChange::Resume, .. } => {
                    self.steers(self.named(NamedKind::Job, name), Privileges::EXECUTE)
                }
                JobStatement::Alter { name, .. } => self.owns_any(self.named(NamedKind::Job, name)),
            },
            S::Model(statement) => match &**statement {
                // As for a view. Where it comes from is checked as it is fetched.
                ModelStatement::Create(_) => return Ok(false),
                ModelStatement::Alter { name, .. } | ModelStatement::Retrain { name, .. } => {
                    self.owns_any(self.named(NamedKind::Model, name))
                }
            },
            S::Federation(statement) => match &**statement {
                // As for a view.
                FederationStatement::Create { .. } => return Ok(false),
                FederationStatement::Alter { kind, name, change: NamedChange::Pause | NamedChange::Resume, .. } => {
                    self.steers(self.named(*kind, name), Privileges::UPDATE)
                }
                FederationStatement::Alter { kind, name, .. } => self.owns_any(self.named(*kind, name)),
            },
            S::Matcher(statement) => match &**statement {
                // As for a view.
                MatcherStatement::Create(_) => return Ok(false),
                MatcherStatement::Alter {
                    name,
                    change: MatcherChange::Decide(..) | MatcherChange::Pause | MatcherChange::Resume,
                    ..
                } => self.steers(self.relation(name).map(|it| it.table.id), Privileges::UPDATE),
                MatcherStatement::Alter { name, .. } => self.owns(name),
            },
            // Its steps commit as they go, so a test at the end would be too late: it tests as it takes its turn.
            S::RunJob(_) => return Ok(false),
            // The schema and the owner are checked as for a view.
            S::CreateToken(create) => match self.context.role_named(&create.role) {
                Ok(role) => ddl::access::token::check_issuer(self.session, role.id),
                Err(_) => Ok(()),
            },
            S::AlterToken(alter) => self.owns_any(self.named(NamedKind::Token, &alter.name)),
            S::DropNamed(drop) => drop.names.iter().try_for_each(|name| self.drops(self.named(drop.kind, name))),
            S::Type(statement) => match &statement.action {
                TypeAction::Create(..) => Ok(()),
                TypeAction::Alter(name, ..) => self.owns_any(self.user_type(&name.as_type())),
                TypeAction::Drop { names, .. } => names.iter().try_for_each(|name| self.drops(self.user_type(name))),
            },
            S::Trigger(statement) => match &**statement {
                TriggerStatement::Create(create) => self.has(&create.table, Privileges::TRIGGER),
                TriggerStatement::Rename { table, .. } => self.owns(table),
                TriggerStatement::Drop { table, .. } => {
                    self.owns(table).map_err(|_| not_owner(&format!("relation {}", table.name)))
                }
            },
            S::Truncate(truncate) => self.truncate(truncate),
            S::Lock(lock) => self.lock(lock),
            S::Comment(comment) => self.comment(&comment.subject),
            S::Database(statement) => self.database(statement),
            S::Extension(statement) => self.extension(statement),
            S::Checkpoint if self.context.acts_as(CHECKPOINT) => Ok(()),
            S::Checkpoint => Err(error!(
                INSUFFICIENT_PRIVILEGE,
                "must be superuser or have privileges of pg_checkpoint to do CHECKPOINT"
            )),
        }
        .map(|()| true)
    }

    fn comment(&self, subject: &Commented) -> Result<()> {
        match subject {
            Commented::Relation(_, name) => self.owns(name),
            Commented::Column(ty, _) if self.relation(ty).is_none() => self.owns_any(self.user_type(&ty.as_type())),
            Commented::Statistics(name) => self.owns_any(self.statistics(name)),
            Commented::Named(kind, name) => self.owns_any(self.named(*kind, name)),
            Commented::Column(table, _)
            | Commented::Constraint(table, _)
            | Commented::Policy(table, _)
            | Commented::Trigger(table, _) => {
                self.owns(table).map_err(|_| not_owner(&format!("relation {}", table.name)))
            }
            Commented::Schema(name) => self.owns_schema(&name.name),
            Commented::Database(name) => self.owns_database(name),
            Commented::Extension(name) => self.owns_extension(name),
            Commented::Function(signature) => self.owns_any(self.function(signature)),
            Commented::Type(name) | Commented::Domain(name) | Commented::DomainConstraint(name, _) => {
                self.owns_any(self.user_type(name))
            }
            Commented::Role(name) if self.catalog.role(&name.name).is_some_and(|it| it.attributes.is_superuser) => {
                Err(error!(INSUFFICIENT_PRIVILEGE, "must be superuser"))
            }
            Commented::Role(_) if self.catalog.attributes(self.context.role()).creates_roles => Ok(()),
            Commented::Role(_) => Err(error!(INSUFFICIENT_PRIVILEGE, "must have CREATEROLE privilege")),
        }
    }

    fn database(&self, statement: &DatabaseStatement) -> Result<()> {
        let creates = |deed: &str| match self.catalog.attributes(self.context.role()).creates_databases {
            true => Ok(()),
            false => Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to {deed} database")),
        };
        match statement {
            DatabaseStatement::Create { options, .. } => {
                creates("create")?;
                options.iter().try_for_each(|option| match (&*option.name.name, &option.value) {
                    ("owner", Some(OptionValue::Text(name))) => {
                        self.catalog.role(name).map_or(Ok(()), |role| self.context.require_member(role.id))
                    }
                    ("template", Some(OptionValue::Text(name))) => match self.catalog.database_named(name) {
                        Some(template) if !template.is_template && !self.context.acts_as(template.owner) => {
                            Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to copy database \"{name}\""))
                        }
                        _ => Ok(()),
                    },
                    _ => Ok(()),
                })
            }
            DatabaseStatement::Alter { name, change } => self.owns_database(name).and_then(|()| match change {
                DatabaseChange::Rename(_) => creates("rename"),
                DatabaseChange::Owner(role) => {
                    self.context.require_member(self.context.role_named(role)?.id).and(creates("change owner of"))
                }
                DatabaseChange::Default(change) => self.context.require_default(change),
                DatabaseChange::Options(_) | DatabaseChange::RefreshCollationVersion => Ok(()),
            }),
            DatabaseStatement::Drop { name, force, .. } => {
                self.owns_database(name)?;
                let doomed = self.catalog.database_named(&name.name).filter(|_| *force);
                let peers = doomed.map(|entry| self.session.shared.peers.in_database(entry.id)).unwrap_or_default();
                peers.iter().try_for_each(|peer| self.context.require_signal(peer.login(), true))
            }
        }
    }

    fn extension(&self, statement: &ExtensionStatement) -> Result<()> {
        match statement {
            ExtensionStatement::Create { name, .. } if self.catalog.extension(&name.name).is_some() => Ok(()),
            ExtensionStatement::Create { name: Ident { name, .. }, .. } => {
                self.context.require(self.catalog.database, Privileges::CREATE).map_err(|_| {
                    error!(INSUFFICIENT_PRIVILEGE, "permission denied to create extension \"{name}\"")
                        .with_hint("Must have CREATE privilege on current database to create this extension.")
                })
            }
            ExtensionStatement::Update { name, .. } | ExtensionStatement::SetSchema { name, .. } => {
                self.owns_extension(name)
            }
            ExtensionStatement::Drop { names, .. } => names.iter().try_for_each(|name| self.owns_extension(name)),
        }
    }

    fn copy_from(&self, copy: &CopyFrom) -> Result<()> {
        self.file(copy.file.is_some(), READ_SERVER_FILES, "from")?;
        let Some(Relation { table, .. }) = self.relation(&copy.table) else { return Ok(()) };
        let positions: Vec<_> = match &copy.columns[..] {
            [] => table.visible_columns().filter(|(_, column)| !column.generated).map(|(at, _)| at).collect(),
            names => ddl::column_positions(table, names)?,
        };
        self.context.require_columns(table.id, &positions, Privileges::INSERT)?;
        self.session.check_rules(table)?;
        let role = self.context.role();
        if self.catalog.is_subject_to_policies(role, table.id) {
            self.session.check_needs(&[weir_plan::Need::RowSecurity { table: table.clone(), role }])?;
            return Err(error!(FEATURE_NOT_SUPPORTED, "COPY FROM not supported with row-level security")
                .with_hint("Use INSERT statements instead."));
        }
        Ok(())
    }

    fn file(&self, is_named: bool, needed: ObjectId, direction: &str) -> Result<()> {
        if !is_named || self.context.acts_as(needed) {
            return Ok(());
        }
        let who = format!("superuser or have privileges of the {} role", self.catalog.role_name(needed));
        Err(error!(INSUFFICIENT_PRIVILEGE, "must be {who} to COPY {direction} a file")
            .with_hint("Anyone can COPY to stdout or from stdin. psql's \\copy command also works for anyone."))
    }

    fn truncate(&self, truncate: &Truncate) -> Result<()> {
        let mut tables: Vec<_> =
            truncate.tables.iter().filter_map(|name| Some(self.relation(name)?.table.id)).collect();
        let mut seen = hashbrown::HashSet::new();
        tables.reverse();
        while let Some(table) = tables.pop() {
            self.context.require(table, Privileges::TRUNCATE)?;
            let mut restarted = self.catalog.owned_sequences(table).filter(|_| truncate.restart_identity);
            restarted.try_for_each(|(sequence, _)| self.context.require_owner(sequence.table.id))?;
            let children = self.catalog.children(table).map(|child| child.id);
            tables.extend(children.filter(|child| truncate.cascade && seen.insert(*child)));
        }
        Ok(())
    }

    /// What a view reads is locked with it, by its owner's rights.
    fn lock(&self, lock: &LockTables) -> Result<()> {
        let changing = Privileges::UPDATE | Privileges::DELETE | Privileges::TRUNCATE;
        let any_of = match lock.mode {
            TableLockMode::AccessShare => Privileges::SELECT,
            TableLockMode::RowExclusive => changing | Privileges::INSERT,
            _ => changing,
        };
        let user = self.context.role();
        let mut waiting: Vec<_> =
            lock.tables.iter().rev().filter_map(|name| Some((user, self.relation(name)?))).collect();
        let mut seen = hashbrown::HashSet::new();
        while let Some((role, relation)) = waiting.pop() {
            let id = relation.table.id;
            if !self.catalog.allows(role, id, any_of) {
                return Err(denied(self.catalog, id));
            }
            let inner = if relation.option("security_invoker") == Some("true") { user } else { self.catalog.owner(id) };
            let named = |input| self.catalog.change_stream(input).map_or(input, |changes| changes.source);
            let unseen = inputs(&relation.table).map(named).filter(|input| seen.insert((inner, *input)));
            waiting.extend(unseen.filter_map(|input| Some((inner, self.catalog.relation(input)?))));
        }
        Ok(())
    }

    fn language(&self, name: Option<&Ident>) -> Result<()> {
        let name = name.map_or_else(|| "sql".to_owned(), |name| name.name.to_lowercase());
        match LANGUAGES.iter().find(|(_, known)| *known == name) {
            Some((id, _)) => self.context.require(*id, Privileges::USAGE),
            None if name == "c" || name == "internal" => {
                Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for language {name}"))
            }
            None => Ok(()),
        }
    }

    fn has(&self, name: &ObjectName, any_of: Privileges) -> Result<()> {
        self.relation(name).map_or(Ok(()), |relation| self.context.require(relation.table.id, any_of))
    }

    /// Of a relation or an index.
    fn owns(&self, name: &ObjectName) -> Result<()> {
        match self.relation(name) {
            Some(Relation { table, .. }) if table.name != name.name => {
                self.context.require_owner(table.id).map_err(|_| not_owner(&format!("index {}", name.name)))
            }
            found => self.owns_any(found.map(|relation| relation.table.id)),
        }
    }

    fn owns_any(&self, id: Option<ObjectId>) -> Result<()> {
        id.map_or(Ok(()), |id| self.context.require_owner(id))
    }

    fn steers(&self, id: Option<ObjectId>, privilege: Privileges) -> Result<()> {
        id.map_or(Ok(()), |id| self.context.require_owner_or(id, privilege))
    }

    fn owns_schema(&self, name: &str) -> Result<()> {
        self.owns_any(self.catalog.schema(name))
    }

    fn owns_database(&self, name: &Ident) -> Result<()> {
        self.owns_any(self.catalog.database_named(&name.name).map(|entry| entry.id))
    }

    fn owns_extension(&self, name: &Ident) -> Result<()> {
        self.owns_any(self.catalog.extension(&name.name).map(|extension| extension.id))
    }

    /// The owner of a schema may drop whatever is in it, and a role the tokens that are for it.
    fn drops(&self, id: Option<ObjectId>) -> Result<()> {
        let is_held = |id| self.catalog.token(id).is_some_and(|it| self.catalog.holds_token(self.context.role(), it));
        self.owns_any(id.filter(|id| !self.has_schema(*id) && !is_held(*id)))
    }

    fn has_schema(&self, id: ObjectId) -> bool {
        let schema = self.catalog.object(id).and_then(|object| self.catalog.schema(object.schema_and_name()?.0));
        schema.is_some_and(|schema| self.catalog.owns(self.context.role(), schema))
    }

    fn creates_beside(&self, name: &ObjectName) -> Result<()> {
        self.relation(name).map_or(Ok(()), |it| self.context.require_schema(&it.table.schema, Privileges::CREATE))
    }

    fn relation(&self, name: &ObjectName) -> Option<&'a Relation> {
        self.session.find_holder(name).ok().flatten()
    }

    fn function(&self, signature: &Signature) -> Option<ObjectId> {
        Some(ddl::function::find(self.session, signature).ok()?.ok()?.id)
    }

    fn statistics(&self, name: &ObjectName) -> Option<ObjectId> {
        ddl::statistics::find(self.session, name).map(|statistics| statistics.id)
    }

    fn named(&self, kind: NamedKind, name: &ObjectName) -> Option<ObjectId> {
        ddl::named::find(self.session, kind, name).ok()?
    }

    fn user_type(&self, name: &TypeName) -> Option<ObjectId> {
        type_object(self.session.resolve_type(name).ok()?)
    }
}

impl SessionContext {
    /// For a setting that connections are to start with.
    pub fn require_default(&self, change: &DefaultChange) -> Result<()> {
        match change {
            _ if self.is_superuser() => Ok(()),
            DefaultChange::Set(set) => settings::check_open(&set.name.name),
            DefaultChange::FromCurrent(name) | DefaultChange::Reset(Some(name)) => settings::check_open(&name.name),
            DefaultChange::Reset(None) => Ok(()),
        }
    }
}
