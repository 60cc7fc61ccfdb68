//! `SHOW`, `PLAN` and `APPLY DEFINITIONS`, which `weir export`, `plan` and `apply` send.
//!
//! ```text
//! the catalog --describe--> pieces --> files                          (export)
//! files --load--> a scratch database --describe--> the wanted pieces
//! the export --load--> another --migrate to the wanted pieces--> steps  (plan)
//! steps --> the server, whose pieces must then be the wanted ones     (apply)
//! ```
//!
//! Text is never compared as it was written, only as the catalog prints it, so files may be spelled in any way. A
//! plan has been carried out once, on a copy with no rows, and takes no lock that would hold up a reader or a writer.

mod describe;
mod diff;
mod files;
mod load;
mod migrate;
mod narrowing;
mod obstacles;
mod piece;
mod recall;
mod scratch;
mod secrets;

use std::sync::Arc;

pub use files::EXPORT_MARK;
use hashbrown::HashSet;
pub use scratch::Original;
use weir_parser::ast::{DefinitionFile, Deployment};
use weir_parser::quote_identifier;
use weir_storage::LockMode;
use weir_types::{Error, Privileges, Result, Value, error};

use self::describe::describe;
use self::diff::{Step, Verb, differences};
use self::load::{Script, execute_text};
use self::migrate::{Fault, Migration};
use self::piece::{Key, Kind, Model, Settings};
use self::scratch::Scratch;
use crate::catalog::{Catalog, SUPERUSER};
use crate::command::text_columns;
use crate::options::OptionList;
use crate::session::{Running, Session};
use crate::{NAME, ResultColumn, Severity, Tag, ddl};

/// They decide what a text means, or how a value is printed.
const FIXED_SETTINGS: [&str; 6] =
    ["search_path", "TimeZone", "DateStyle", "IntervalStyle", "extra_float_digits", "bytea_output"];

/// What some files define.
struct Wanted<'a> {
    model: Model,
    /// Where `model` is that of the files' own export, the one from before, whose sites lead to the files.
    first: Option<Model>,
    script: Script<'a>,
}

pub fn columns(statement: &Deployment) -> Arc<[ResultColumn]> {
    match statement {
        Deployment::Show => text_columns(&["file", "text"]),
        Deployment::Plan(_) | Deployment::Apply(..) => text_columns(&["action", "object", "statement", "loss"]),
    }
}

pub fn run(session: &mut Session, statement: &Deployment) -> Result<Running> {
    if session.shared.links.original.get().is_some() {
        return Err(Error::unsupported("a deployment within a deployment"));
    }
    check_visible(session)?;
    let (command, steps) = match statement {
        Deployment::Show => {
            let rows =
                files::of(&describe(session, false)?, false).into_iter().map(|it| vec![it.name.into(), it.text.into()]);
            return Ok(Running::showing(Tag::new("SHOW"), columns(statement), rows.collect()));
        }
        Deployment::Plan(files) => {
            let have = describe(session, session.context.is_superuser())?;
            ("PLAN DEFINITIONS", plan(session, files, &have)?.0)
        }
        Deployment::Apply(files, options) => {
            let allows_drop = OptionList::parameters(options, &["allow_drop"])?.flag("allow_drop")?;
            ("APPLY DEFINITIONS", apply(session, files, allows_drop == Some(true))?)
        }
    };
    let row = |Step { verb, key, sql, loss, .. }| {
        vec![verb.word().into(), key.name.into(), sql.into(), loss.map_or(Value::Null, Value::from)]
    };
    Ok(Running::showing(Tag::new(command), columns(statement), steps.into_iter().map(row).collect()))
}

fn usual_settings() -> Settings {
    let defaults = crate::settings::Settings::default();
    FIXED_SETTINGS.map(|name| (name.to_owned(), defaults.value(name).to_owned())).into()
}

/// A partial view of the database would read as a wish to drop the rest, so the role must see all that `SHOW CREATE`
/// keeps from some.
fn check_visible(session: &Session) -> Result<()> {
    let (context, catalog) = (&session.context, &session.context.catalog);
    let connections = catalog.connections().map(|it| (it.id, Privileges::USAGE));
    let pipes = catalog.pipes().filter(|it| it.kind().is_some()).map(|it| it.id);
    let workers = pipes.chain(catalog.dataflows().map(|it| it.id)).chain(catalog.jobs().map(|it| it.id));
    let workers = workers.chain(catalog.models().map(|it| it.id));
    connections
        .chain(workers.map(|id| (id, Privileges::SELECT)))
        .try_for_each(|(id, privilege)| context.require_owner_or(id, privilege))
}

fn plan<'a>(session: &mut Session, files: &'a [DefinitionFile], have: &Model) -> Result<(Vec<Step>, Wanted<'a>)> {
    let is_superuser = session.context.is_superuser();
    let mut wanted = load_wanted(session, files, have)?;
    if differences(have, &wanted.model, !is_superuser).is_empty() {
        return Ok((Vec::new(), wanted));
    }
    // Steps are printed text, and the rare text that prints otherwise once it is stored would never be reached.
    if files::of(&wanted.model, false).iter().any(|own| files.iter().all(|file| file.text != own.text)) {
        let settled = describe(&mut copy_of(session, &wanted.model, false)?.session, is_superuser)?;
        wanted.first = Some(std::mem::replace(&mut wanted.model, settled));
    }
    let (mut copy, mut stakes) = (empty_copy(session, have)?, migrate::stakes(session, have, &wanted.model)?);
    let objects = || have.pieces.iter().filter(|it| it.parent.is_none() && is_telling(&it.key));
    if objects().next().is_some() && objects().all(|it| wanted.model.get(&it.key).is_none()) {
        let warning = error!(WARNING, "the files define none of the objects that this database has");
        session
            .report(Severity::Warning, warning.with_hint("Check that the folder and the database are the right ones."));
        objects().for_each(|it| _ = stakes.entry(it.key.clone()).or_insert_with(|| "its definition".to_owned()));
    }
    let name = session.context.catalog.role_name(session.context.role());
    let role = if is_superuser { SUPERUSER } else { copy.session.context.catalog.require_role(name)?.id };
    let (steps, repeats) = Default::default();
    let migration = Migration { want: &wanted.model, is_superuser, stakes, steps, repeats };
    let steps = copy.session.as_role(role, |copy| migration.run(copy)).map_err(|fault| wanted.blame(fault))?;
    Ok((steps, wanted))
}

/// Whether having it in common says that a folder is meant for a database.
fn is_telling(key: &Key) -> bool {
    !matches!(
        key.kind,
        Kind::Role | Kind::Membership | Kind::Schema | Kind::Extension | Kind::Grant | Kind::DefaultGrant
    )
}

fn load_wanted<'a>(session: &mut Session, files: &'a [DefinitionFile], have: &Model) -> Result<Wanted<'a>> {
    let (mut scratch, is_superuser) = (Scratch::beside(session)?, session.context.is_superuser());
    let scratch = &mut scratch.session;
    let mut script = Script::parse(files, scratch, session)?;
    if script.is_empty() {
        return Err(error!(INVALID_PARAMETER_VALUE, "the files define nothing")
            .with_hint("If the database is to be empty, say CREATE SCHEMA IF NOT EXISTS public in one."));
    }
    let of_roles = script.adopt_roles(scratch, have)?;
    let loaded = script.run(scratch, of_roles);
    if is_superuser {
        secrets::check_connections(scratch)?;
    }
    let model = loaded.and_then(|()| describe(scratch, is_superuser))?;
    let faults = script.check_bodies(scratch)?;
    script.doubts.drain(..).chain(faults).for_each(|fault| session.report(Severity::Warning, fault));
    for name in secrets::unset(scratch).into_iter().filter(|_| is_superuser) {
        let hint = format!("Give it one with CREATE OR REPLACE SECRET {name} AS '...'.");
        session.report(Severity::Warning, error!(WARNING, "secret {name} has no value on this server").with_hint(hint));
    }
    Ok(Wanted { model, first: None, script })
}

/// A scratch database with the server's definitions, in which the current role has the rights that it has there.
fn empty_copy(session: &Session, have: &Model) -> Result<Scratch> {
    let mut copy = copy_of(session, have, true)?;
    let (catalog, role) = (&session.context.catalog, session.context.role());
    let [owner, name] = [catalog.owner(catalog.database), role].map(|role| quote_identifier(catalog.role_name(role)));
    execute_text(&mut copy.session, &format!("ALTER DATABASE {NAME} OWNER TO {owner}"))?;
    if catalog.allows(role, catalog.database, Privileges::CREATE) {
        execute_text(&mut copy.session, &format!("GRANT CREATE ON DATABASE {NAME} TO {name}"))?;
    }
    Ok(copy)
}

fn copy_of(session: &Session, model: &Model, is_own: bool) -> Result<Scratch> {
    let (mut copy, files) = (Scratch::beside(session)?, files::of(model, true));
    let loaded = Script::parse(&files, &mut copy.session, session).and_then(|mut script| {
        script.is_export = is_own;
        script.run(&mut copy.session, Vec::new())
    });
    let what = if is_own { "the server's own definitions" } else { "the files' definitions" };
    loaded.map(|()| copy).map_err(|error| error.with_context(format!("copying {what}, as weir export writes them")))
}

fn apply(session: &mut Session, files: &[DefinitionFile], allows_drop: bool) -> Result<Vec<Step>> {
    session.check_writable("APPLY DEFINITIONS")?;
    let key = ddl::key_of(("deployment", session.context.catalog.database));
    session.storage().lock_key(key, LockMode::AccessExclusive)?;
    let (before, is_superuser) = (session.committed_catalog(), session.context.is_superuser());
    let have = describe(session, is_superuser)?;
    let (steps, wanted) = plan(session, files, &have)?;
    let losses =
        steps.iter().filter_map(|it| Some(format!("{} {} loses {}.", it.verb.word(), it.key.name, it.loss.as_ref()?)));
    let losses = Vec::from_iter(losses);
    if !losses.is_empty() && !allows_drop {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "applying the files would lose data")
            .with_detail(losses.join("\n"))
            .with_hint(
                "--allow-drop allows it. To rename something and keep its data, give the rename with --first.",
            ));
    }
    let mut settings = usual_settings();
    settings.extend(
        [("check_function_bodies", "off"), ("client_min_messages", "error")].map(|(a, b)| (a.into(), b.into())),
    );
    // Whichever superuser applies them, what the files name no owner for is the first one's.
    let role = if is_superuser { SUPERUSER } else { session.context.role() };
    let take_all = |session: &mut Session| {
        migrate::carry_out(session, &steps, (&have, &wanted.model)).map_err(|it| wanted.blame(it))
    };
    session.is_applying = true;
    let outcome = session.as_role(role, |session| session.with_settings(&settings, take_all));
    session.is_applying = false;
    session.refresh_catalog();
    check_undisturbed(session, before)?;
    outcome?;
    let (now, taken) =
        (describe(session, is_superuser)?, HashSet::<_>::from_iter(steps.iter().map(|step| step.key.clone())));
    // The plan may have found a piece to be the wanted one in another spelling.
    let is_respelled = |key: &Key| {
        let is_untouched = have.get(key).zip(now.get(key)).is_some_and(|(old, new)| old.is_same(new));
        is_untouched && !taken.contains(key)
    };
    if let Some(left) = differences(&now, &wanted.model, !is_superuser).iter().find(|it| !is_respelled(it.key)) {
        let error =
            error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "the server gives it another definition than the files do");
        return Err(wanted.blame(Fault(Some(left.key.clone()), error)));
    }
    let logs_in =
        |step: &&Step| step.verb == Verb::Create && step.key.kind == Kind::Role && step.sql.contains(" LOGIN");
    for Step { key, .. } in steps.iter().filter(logs_in) {
        let warning = error!(WARNING, "{} has no password, so it cannot log in yet", key.name);
        session.report(Severity::Warning, warning.with_hint("Set one with ALTER ROLE ... PASSWORD."));
    }
    for key in steps.iter().map(|step| &step.key).filter(|key| key.kind == Kind::Model) {
        let model = now.get(key).and_then(|piece| session.context.catalog.model(piece.site?.0));
        if model.is_some_and(|model| model.weights.is_none()) {
            let warning = error!(WARNING, "{} has no rows to learn from yet", key.name);
            session.report(Severity::Warning, warning.with_hint("Load them, and run ALTER MODEL ... RETRAIN."));
        }
    }
    Ok(steps)
}

/// Fails if another transaction has changed a definition since the plan was made. One that commits later has waited
/// for none of this one's locks, or for them all, and so comes after it.
fn check_undisturbed(session: &mut Session, before: Arc<Catalog>) -> Result<()> {
    let now = session.committed_catalog();
    if now.lasting_version == before.lasting_version {
        return Ok(());
    }
    let own = session.context.catalog.clone();
    let [before, now] = [before, now].map(|catalog| {
        session.context.catalog = catalog;
        describe(session, false)
    });
    session.context.catalog = own;
    match before?.is_same(&now?) {
        true => Ok(()),
        false => Err(error!(SERIALIZATION_FAILURE, "another transaction has changed the definitions meanwhile")
            .with_hint("Nothing was changed. Plan and apply again.")),
    }
}

impl Wanted<'_> {
    /// Says which piece an error is about, and where the files define it.
    fn blame(&self, Fault(key, mut error): Fault) -> Error {
        error.position = None;
        let Some(key) = &key else { return error };
        error.message.insert_str(0, &format!("{}: ", key.name));
        let model = self.first.as_ref().unwrap_or(&self.model);
        let lineage = model.get(key).into_iter().flat_map(|it| [it].into_iter().chain(model.ancestors(it)));
        match lineage.filter_map(|piece| piece.site).next() {
            Some((_, ddl::dependency::Item::Constraint(id) | ddl::dependency::Item::Index(id)) | (id, _)) => {
                self.script.blame(id, error)
            }
            None => error,
        }
    }
}
