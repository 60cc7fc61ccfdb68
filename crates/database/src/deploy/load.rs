//! Runs files of definitions in a scratch database, in whatever order works.
//!
//! Statements are sorted by kind, and one that fails is tried again once another has succeeded. So the binder is the
//! only judge of what depends on what. Cycles are cut by taking foreign keys out of `CREATE TABLE` and, when nothing
//! else helps, its defaults and checks.

use std::ops::Range;

use hashbrown::HashSet;
use weir_parser::ast::{
    AccessStatement, AlterAction, AlterTable, Call, CreateTable, DataflowChange, DataflowStatement, DefinitionFile,
    Distinct, ExpectationChange, ExpectationStatement, ExprKind, ExtensionStatement, Federated, FederationStatement,
    FunctionChange, Granted, JobStatement, MatcherChange, MatcherStatement, ModelStatement, NamedChange, NamedKind,
    ObjectKind, Query, QueryBody, RoleName, SearchAction, Select, Statement, StatisticsChange, StatisticsStatement,
    TriggerStatement, TypeAction, TypeChange,
};
use weir_parser::{Parsed, quote_identifier};
use weir_plan::{ObjectId, Parameters};
use weir_types::{Error, Reservation, Result, SqlState, error};

use super::piece::{Change, Kind, Model, Piece, Settings};
use super::recall::{Readers, Recalled};
use super::scratch::{attempt, execute, is_premature};
use super::secrets;
use crate::ddl::named::text_settings;
use crate::footprint;
use crate::session::{Session, Style};

/// Files, parsed.
pub struct Script<'a> {
    files: &'a [DefinitionFile],
    waiting: Vec<Entry>,
    /// Those that have run, each with an id below all that it has made.
    done: Vec<(ObjectId, Entry)>,
    /// Whether the files are the server's own export, so that no other system need be asked.
    pub is_export: bool,
    /// The connections that have not answered.
    silent: HashSet<String>,
    /// The errors of the statements that have needed what the server recalls.
    pub doubts: Vec<Error>,
    _memory: Vec<Reservation>,
}

struct Entry {
    file: usize,
    span: Range<usize>,
    statement: Statement,
    settings: Settings,
    rank: Kind,
    recalled: Option<Recalled>,
    error: Option<Error>,
}

impl<'a> Script<'a> {
    pub fn parse(files: &'a [DefinitionFile], scratch: &mut Session, target: &Session) -> Result<Script<'a>> {
        let (waiting, done, is_export, silent, doubts, _memory) = Default::default();
        let mut script = Script { files, waiting, done, is_export, silent, doubts, _memory };
        let readers = Readers::of(&target.context.catalog);
        for (at, file) in files.iter().enumerate() {
            script._memory.extend(footprint::reserve_for_text(&file.text, &target.shared.budget)?);
            let parsed = weir_parser::parse(&file.text).map_err(|error| located(file, 0, error))?;
            // What a file sets ends with it.
            let mark = scratch.begin_subtransaction()?;
            for parsed in parsed {
                let start = parsed.span.start;
                script.add(at, parsed, scratch, target).map_err(|error| located(file, start, error))?;
            }
            scratch.end_subtransaction(mark, false);
        }
        script.waiting.iter_mut().for_each(|entry| entry.recalled = readers.recall(&entry.statement));
        script.waiting.sort_by_key(|entry| entry.rank);
        Ok(script)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Roles are shared by databases, so whatever the server has of those that the files do not create stays as it is.
    pub fn adopt_roles(&self, scratch: &mut Session, server: &Model) -> Result<Vec<String>> {
        let declared = HashSet::<_>::from_iter(self.waiting.iter().filter_map(|entry| match &entry.statement {
            Statement::Access(it) if let AccessStatement::CreateRole { name, .. } = &**it => {
                Some(format!("role {}", quote_identifier(&name.name)))
            }
            _ => None,
        }));
        let is_foreign = |piece: &Piece| piece.key.kind == Kind::Role && !declared.contains(&piece.key.name);
        let mut later = Vec::new();
        for piece in &server.pieces {
            let stays = match &piece.change {
                Change::Member(group) => piece.parent.is_none() || server.get(group).is_some_and(is_foreign),
                _ => false,
            };
            if is_foreign(piece) {
                execute_text(scratch, &piece.create)?;
            } else if stays || server.ancestors(piece).any(is_foreign) {
                later.push(piece.create.clone());
            }
        }
        Ok(later)
    }

    /// `of_roles` is what [`Script::adopt_roles`] has left until the files' roles are there.
    pub fn run(&mut self, scratch: &mut Session, mut of_roles: Vec<String>) -> Result<()> {
        loop {
            if self.waiting.first().is_none_or(|entry| entry.rank > Kind::Role) {
                of_roles.drain(..).try_for_each(|sql| execute_text(scratch, &sql))?;
            }
            if self.waiting.is_empty() {
                return Ok(());
            }
            if !self.advance(scratch)? && !self.cut_cycle() {
                return Err(self.first_cause());
            }
        }
    }

    /// Bodies may name what is made later, so they are checked last. One that does not parse is an error. Gives the
    /// others' faults, which a server that has dropped one of their tables has too.
    pub fn check_bodies(&self, scratch: &mut Session) -> Result<Vec<Error>> {
        let mut faults = Vec::new();
        for (_, entry) in &self.done {
            let Statement::CreateFunction(create) = &entry.statement else { continue };
            let mut again = create.clone();
            again.or_replace = true;
            let (again, mut settings) = (Statement::CreateFunction(again), entry.settings.clone());
            settings.push(("check_function_bodies".to_owned(), "on".to_owned()));
            let mark = scratch.begin_subtransaction()?;
            let outcome = scratch.with_settings(&settings, |session| execute(session, &again));
            // To undo a change is dear, and the definitions have been read by now.
            scratch.end_subtransaction(mark, outcome.is_ok());
            match outcome.map_err(|error| located(&self.files[entry.file], entry.span.start, error)) {
                Err(error) if error.code == SqlState::SYNTAX_ERROR => return Err(error),
                Err(error) if is_premature(error.code) => faults.push(error),
                _ => {}
            }
        }
        Ok(faults)
    }

    /// Places an error at the statement that has made an object.
    pub fn blame(&self, id: ObjectId, mut error: Error) -> Error {
        error.position = None;
        match self.done[..self.done.partition_point(|(first, _)| *first < id)].last() {
            Some((_, entry)) => located(&self.files[entry.file], entry.span.start, error),
            None => error,
        }
    }

    fn add(&mut self, file: usize, parsed: Parsed, scratch: &mut Session, target: &Session) -> Result<()> {
        let Parsed { mut statement, span } = parsed;
        let text = &self.files[file].text[span.clone()];
        match &mut statement {
            Statement::Set(set) if matches!(&*set.name.name, "role" | "session_authorization") => {
                return Err(no_definition(text).with_hint("ALTER ... OWNER TO gives an object its owner."));
            }
            Statement::Set(set) if set.values.is_empty() => return scratch.settings().set(&set.name.name, None, false),
            Statement::Set(set) => return scratch.settings().set_list(&set.name.name, &set.values, false),
            Statement::Reset(Some(name)) => return scratch.settings().set(&name.name, None, false),
            Statement::Query(query) if sets_config(query) => return run_query(scratch, query),
            // All of it is one transaction.
            Statement::Begin { .. } | Statement::Commit { .. } => return Ok(()),
            Statement::CreateSchema(it) => it.if_not_exists |= it.name.as_ref().is_some_and(|it| it.name == "public"),
            Statement::CreateIndex(create) => create.concurrently = false,
            Statement::Federation(it) => secrets::fill(it, target, &scratch.context.effective().search_path)?,
            _ => {}
        }
        let (rank, settings) = (rank(&statement, text)?, text_settings(scratch));
        let keys = match &mut statement {
            Statement::CreateTable(create) => {
                let keys = std::mem::take(&mut create.constraints.foreign_keys).into_iter().map(|mut key| {
                    key.not_valid = false;
                    AlterAction::AddForeignKey(key)
                });
                altering(create, keys.collect())
            }
            _ => None,
        };
        for (statement, rank) in [(statement, rank)].into_iter().chain(keys.map(|keys| (keys, Kind::ForeignKey))) {
            self.waiting.push(Entry {
                file,
                span: span.clone(),
                statement,
                settings: settings.clone(),
                rank,
                recalled: None,
                error: None,
            });
        }
        Ok(())
    }

    /// Runs what it can of the first kind of which any can be run.
    fn advance(&mut self, scratch: &mut Session) -> Result<bool> {
        let (mut reached, mut left) = (None, Vec::new());
        for mut entry in std::mem::take(&mut self.waiting) {
            if reached.is_some_and(|rank| rank < entry.rank) {
                left.push(entry);
                continue;
            }
            let first = scratch.new_id();
            match self.try_entry(&entry, scratch)? {
                Ok(()) => {
                    reached = Some(entry.rank);
                    self.done.push((first, entry));
                }
                Err(error) => {
                    entry.error = Some(error);
                    left.push(entry);
                }
            }
        }
        self.waiting = left;
        Ok(reached.is_some())
    }

    /// One that cannot read a file or a remote table is tried with the columns that the server recalls for it.
    fn try_entry(&mut self, entry: &Entry, scratch: &mut Session) -> Result<Result<()>> {
        let run = |it: &mut Session| it.with_settings(&entry.settings, |it| execute(it, &entry.statement));
        let Some(recalled) = &entry.recalled else { return attempt(scratch, run) };
        let recall = |scratch: &mut Session| attempt(scratch, |it| recalled.lend(it, run));
        let is_silent = recalled.connections().any(|name| self.silent.contains(name));
        if (self.is_export || is_silent) && recall(scratch)?.is_ok() {
            return Ok(Ok(()));
        }
        let Err(error) = attempt(scratch, run)? else { return Ok(Ok(())) };
        if recall(scratch)?.is_err() {
            return Ok(Err(error));
        }
        if error.code.as_str().starts_with("08") {
            self.silent.extend(recalled.connections().cloned());
        }
        let doubt = located(&self.files[entry.file], entry.span.start, error);
        self.doubts.push(doubt.with_hint("The plan goes by the columns that it had when the server made it."));
        Ok(Ok(()))
    }

    /// Takes the defaults and checks out of the tables that wait for a function, which may be waiting for them.
    fn cut_cycle(&mut self) -> bool {
        let mut added = Vec::new();
        for entry in &mut self.waiting {
            let Statement::CreateTable(create) = &mut entry.statement else { continue };
            if entry.error.as_ref().is_some_and(|error| is_premature(error.code)) {
                let defaults = create.columns.iter_mut().filter_map(|column| {
                    Some(AlterAction::SetDefault { default: column.default.take()?, column: column.name.clone() })
                });
                let checks = std::mem::take(&mut create.constraints.checks).into_iter().map(AlterAction::AddCheck);
                let actions = defaults.chain(checks).collect();
                added.extend(altering(create, actions).map(|statement| {
                    let (file, span, settings) = (entry.file, entry.span.clone(), entry.settings.clone());
                    Entry { file, span, statement, settings, rank: Kind::Constraint, recalled: None, error: None }
                }));
            }
        }
        let is_cut = !added.is_empty();
        self.waiting.extend(added);
        self.waiting.sort_by_key(|entry| entry.rank);
        is_cut
    }

    /// Of the errors, the first that does not just follow from another.
    fn first_cause(&self) -> Error {
        let head = |entry: &Entry| {
            let words = self.files[entry.file].text[entry.span.clone()].split(['(', '\n']).next().unwrap_or_default();
            let words = words.split_whitespace().take_while(|word| !["as", "on"].contains(&&*word.to_lowercase()));
            words.last().unwrap_or_default().rsplit('.').next().unwrap_or_default().trim_matches('"').to_lowercase()
        };
        let unmade = HashSet::<_>::from_iter(self.waiting.iter().map(head));
        let follows = |error: &Error| {
            let message = error.message.to_lowercase();
            let mut words = message.split([' ', '"', '.', '(']).filter(|word| !word.is_empty());
            error.message.ends_with("does not exist")
                && error.code != SqlState::UNDEFINED_COLUMN
                && words.any(|word| unmade.contains(word))
        };
        let failed = self.waiting.iter().filter_map(|entry| Some((entry, entry.error.as_ref()?)));
        match failed.min_by_key(|(_, error)| follows(error)) {
            Some((entry, error)) => located(&self.files[entry.file], entry.span.start, error.clone()),
            None => Error::internal("a statement waits for no reason"),
        }
    }
}

pub fn execute_text(session: &mut Session, sql: &str) -> Result<()> {
    weir_parser::parse(sql)?.iter().try_for_each(|parsed| execute(session, &parsed.statement))
}

/// When a statement is best run. One that is no definition is refused.
fn rank(statement: &Statement, text: &str) -> Result<Kind> {
    use Statement as S;
    let refusal = |hint: &str| Err(no_definition(text).with_hint(hint));
    let renames = || refusal("Write the new name into the definition, and give the rename with --first.");
    let drops = || refusal("Whatever the files do not define is dropped. Leave the statement out.");
    let steers = || refusal("That is each server's own state, which a deployment keeps. Run the statement there.");
    let named = |change: &NamedChange, rank| match change {
        NamedChange::Pause | NamedChange::Resume => steers(),
        NamedChange::Rename(_) | NamedChange::Schema(_) => renames(),
        NamedChange::Owner(_) => Ok(Kind::Owner),
        NamedChange::Set(_) | NamedChange::Reset(_) => Ok(rank),
    };
    let federated = |kind| match kind {
        NamedKind::Secret => Kind::Secret,
        NamedKind::Connection => Kind::Connection,
        _ => Kind::Pipe,
    };
    Ok(match statement {
        S::CreateSchema(_) => Kind::Schema,
        // A new database has it.
        S::Drop(it) if it.kind == ObjectKind::Schema && it.names.iter().all(|it| it.name == "public") => {
            Kind::Membership
        }
        S::Extension(it) if matches!(**it, ExtensionStatement::Create { .. }) => Kind::Extension,
        S::Type(it) => match &it.action {
            TypeAction::Drop { .. } => return drops(),
            TypeAction::Alter(_, changes)
                if matches!(changes[..], [TypeChange::Rename(_) | TypeChange::SetSchema(_)]) =>
            {
                return renames();
            }
            TypeAction::Create(..) | TypeAction::Alter(..) => Kind::Type,
        },
        S::TextSearch(it) => match &it.action {
            SearchAction::Change(change) => return named(change, Kind::Owner),
            SearchAction::Mapping(..) => Kind::Mapping,
            _ if it.kind == NamedKind::SearchDictionary => Kind::SearchDictionary,
            // A copy takes the mappings that its original has by then.
            SearchAction::Create(_) | SearchAction::Options(_) => Kind::Mapping,
        },
        S::CreateSequence(_) => Kind::Sequence,
        S::AlterSequence(_) => Kind::Property,
        S::CreateFunction(_) | S::CreateAggregate(_) => Kind::Routine,
        S::AlterFunction(it) if matches!(it.change, FunctionChange::Traits(_)) => Kind::Routine,
        S::CreateTable(_) | S::CreateStream(_) => Kind::Table,
        S::CreateTableAs(it) if !it.with_data => Kind::Table,
        S::AlterTable(it) => match it.actions.first() {
            Some(AlterAction::AdvanceWatermark(_)) => return steers(),
            Some(AlterAction::SetOwner(_)) => Kind::Owner,
            Some(AlterAction::AddForeignKey(_)) => Kind::ForeignKey,
            _ => Kind::Column,
        },
        S::CreateIndex(_) => Kind::Index,
        S::Statistics(it) => match **it {
            StatisticsStatement::Drop { .. } => return drops(),
            StatisticsStatement::Alter {
                change: StatisticsChange::Rename(_) | StatisticsChange::Schema(_), ..
            } => {
                return renames();
            }
            StatisticsStatement::Create { .. } | StatisticsStatement::Alter { .. } => Kind::Statistics,
        },
        S::Matcher(it) => match **it {
            MatcherStatement::Create(_)
            | MatcherStatement::Alter { change: MatcherChange::Set(_) | MatcherChange::Reset(_), .. } => Kind::Matcher,
            MatcherStatement::Alter { .. } => return steers(),
        },
        S::Model(it) => match &**it {
            ModelStatement::Create(_) => Kind::Model,
            ModelStatement::Alter { change, .. } => return named(change, Kind::Model),
            ModelStatement::Retrain { .. } => return steers(),
        },
        S::CreateView(_) | S::CreateMaterializedView(_) | S::CreateLiveView(_) => Kind::View,
        S::Trigger(it) if matches!(**it, TriggerStatement::Create(_)) => Kind::Trigger,
        S::Expectation(it) => match **it {
            ExpectationStatement::Alter { change: ExpectationChange::Rename(_), .. } => return renames(),
            _ => Kind::Expectation,
        },
        S::Comment(it) if !matches!(it.subject, weir_parser::ast::Commented::Database(_)) => Kind::Comment,
        S::Dataflow(it) => match &**it {
            DataflowStatement::Alter { change: DataflowChange::Owner(_), .. } => Kind::Owner,
            DataflowStatement::Alter { change: DataflowChange::Rename(_) | DataflowChange::Schema(_), .. } => {
                return renames();
            }
            DataflowStatement::Alter { .. } => return steers(),
            _ => Kind::Dataflow,
        },
        S::Job(it) => match &**it {
            JobStatement::Create(_) => Kind::Job,
            JobStatement::Alter { change, .. } => return named(change, Kind::Job),
        },
        S::Federation(it) => match &**it {
            FederationStatement::Create { what, .. } => federated(Federated::kind(what)),
            FederationStatement::Alter { kind, change, .. } => return named(change, federated(*kind)),
        },
        S::Access(it) => match &**it {
            AccessStatement::CreateRole { options, .. } | AccessStatement::AlterRole { options, .. }
                if options.password.is_some() =>
            {
                return Err(error!(FEATURE_NOT_SUPPORTED, "a file of definitions cannot hold a password")
                    .with_hint("Leave it out, and set it on each server with ALTER ROLE."));
            }
            AccessStatement::CreateRole { .. } => Kind::Role,
            AccessStatement::Privileges(Granted::Databases(_), _)
            | AccessStatement::RoleDefault { database: Some(_), .. } => {
                return steers();
            }
            AccessStatement::RoleDefault { role: None, .. } => return steers(),
            AccessStatement::AlterRole { role, .. } | AccessStatement::RoleDefault { role: Some(role), .. }
                if is_first_superuser(role) =>
            {
                return steers();
            }
            AccessStatement::AlterRole { .. }
            | AccessStatement::RoleDefault { .. }
            | AccessStatement::Membership(_) => Kind::Membership,
            AccessStatement::Privileges(..) => Kind::Grant,
            AccessStatement::DefaultPrivileges { .. } => Kind::DefaultGrant,
            AccessStatement::SetOwner(..) | AccessStatement::ReassignOwned { .. } => Kind::Owner,
            AccessStatement::Policy { action: weir_parser::ast::PolicyAction::Drop { .. }, .. } => return drops(),
            AccessStatement::Policy { .. } => Kind::Policy,
            AccessStatement::RenameRole { .. } => return renames(),
            AccessStatement::DropRoles { .. } | AccessStatement::DropOwned { .. } => return drops(),
        },
        S::Database(_) | S::Comment(_) => return steers(),
        S::Rename(_) | S::RenameSchema { .. } | S::AlterFunction(_) => return renames(),
        S::Drop(_) | S::DropFunctions(_) | S::DropNamed(_) | S::Trigger(_) => return drops(),
        _ => {
            return refusal("Files hold CREATE, ALTER, GRANT, COMMENT and SET. Run the rest with weir sql.");
        }
    })
}

/// The files run as that role, so `CURRENT_USER` is it too.
fn is_first_superuser(role: &RoleName) -> bool {
    !matches!(role, RoleName::Named(name) if name != crate::NAME)
}

fn no_definition(text: &str) -> Error {
    let words = text.split_whitespace().take(2).filter(|word| word.chars().all(|it| it.is_ascii_alphabetic()));
    error!(FEATURE_NOT_SUPPORTED, "this {} is not a definition", Vec::from_iter(words).join(" ").to_uppercase())
}

/// As pg_dump and `SHOW CREATE` write `SET`. It runs as the scratch database's superuser, so it takes only constants.
fn sets_config(query: &Query) -> bool {
    let Query { with: None, body: QueryBody::Select(select), limit: None, offset: None, order_by, .. } = query else {
        return false;
    };
    let Select {
        distinct: Distinct::No, items, from, filter: None, group_by, having: None, windows, keep: None, ..
    } = &**select
    else {
        return false;
    };
    let ([], [], [], [], [item]) = (&order_by[..], &from[..], &group_by[..], &windows[..], &items[..]) else {
        return false;
    };
    let ExprKind::Call(call) = &item.expr.kind else { return false };
    let Call { name, arguments, order_by, filter: None, over: None, .. } = &**call else { return false };
    name.name == "set_config"
        && name.schema.as_ref().is_none_or(|schema| schema == "pg_catalog")
        && order_by.is_empty()
        && arguments.iter().all(|argument| matches!(argument.value.kind, ExprKind::Literal(_)))
}

fn run_query(session: &mut Session, query: &Query) -> Result<()> {
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Plain, |env| weir_plan::plan_query(query, env, Parameters::None))
    })?;
    session.open(&plan, tables, Vec::new())?.next(session).map(drop)
}

fn altering(create: &CreateTable, actions: Vec<AlterAction>) -> Option<Statement> {
    let alter = AlterTable { kind: ObjectKind::Table, table: create.name.clone(), if_exists: false, actions };
    (!alter.actions.is_empty()).then(|| Statement::AlterTable(alter.into()))
}

/// Puts the file, the line and the column before the message. `start` serves an error that has no place of its own.
fn located(file: &DefinitionFile, start: usize, mut error: Error) -> Error {
    let before = &file.text[..file.text.floor_char_boundary(error.position.take().unwrap_or(start))];
    let (line, column) = (before.matches('\n').count(), before.rsplit('\n').next().unwrap_or_default().chars().count());
    error.message.insert_str(0, &format!("{}:{}:{}: ", file.name, line + 1, column + 1));
    error
}
