//! Finds the steps from one state to another, by taking them in a scratch database that starts as an empty copy of
//! the first.
//!
//! Each round compares the models afresh, and settles the differences of the first kind of which any can be settled.
//! A step that is refused gets the least set of its dependants dropped with which it works. Nothing remembers those:
//! the next round finds them missing, with their comments, grants and indexes, and makes them again. So the rules of
//! what may change under what are those of the DDL itself, and are not repeated here.

use hashbrown::HashMap;
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use super::describe::describe;
use super::diff::{Difference, Step, Verb, differences};
use super::load::execute_text;
use super::obstacles::Obstacles;
use super::piece::{Change, Key, Kind, Model, Piece};
use super::scratch::{attempt, is_premature};
use crate::catalog::{Catalog, Object};
use crate::ddl;
use crate::ddl::dependency::Item;
use crate::session::Session;
use crate::settings::object_name;

/// A piece that takes more steps may print as it does because of a later one, which then gets its turn.
const FEW_REPEATS: usize = 4;
/// A piece is made again once for each change beneath it, at worst. One that takes more steps never gets its form.
const MOST_REPEATS: usize = 32;

/// How `OR REPLACE` says that only a new object can have this definition.
const IRREPLACEABLE: [SqlState; 6] = [
    SqlState::INVALID_TABLE_DEFINITION,
    SqlState::INVALID_FUNCTION_DEFINITION,
    SqlState::WRONG_OBJECT_TYPE,
    SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
    SqlState::FEATURE_NOT_SUPPORTED,
    SqlState::DEPENDENT_OBJECTS_STILL_EXIST,
];

pub struct Migration<'a> {
    pub want: &'a Model,
    /// Whether it is for a superuser, who sees secrets and whose files name every owner.
    pub is_superuser: bool,
    /// What the server would lose with each of its pieces that has not been dropped yet.
    pub stakes: HashMap<Key, String>,
    pub steps: Vec<Step>,
    pub repeats: HashMap<Key, usize>,
}

/// An error, and the piece that it is about.
pub struct Fault(pub Option<Key>, pub Error);

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault(None, error)
    }
}

impl Migration<'_> {
    pub fn run(mut self, scratch: &mut Session) -> Result<Vec<Step>, Fault> {
        loop {
            let have = describe(scratch, self.is_superuser)?;
            let mut all = differences(&have, self.want, !self.is_superuser);
            if all.is_empty() {
                return Ok(self.steps);
            }
            for difference in
                all.iter_mut().filter(|it| self.repeats.get(it.key).is_some_and(|count| *count > FEW_REPEATS))
            {
                difference.phase = i32::MAX;
            }
            all.sort_by_key(|difference| difference.phase);
            self.round(scratch, &have, &all)?;
            if let Some((key, _)) = self.repeats.iter().find(|(_, count)| **count > MOST_REPEATS) {
                let error = Error::unsupported(format_args!("bringing the {} to this definition", key.name));
                return Err(Fault(Some(key.clone()), error.with_hint("Make the change by hand, or with --first.")));
            }
        }
    }

    /// Takes at least one step.
    fn round(&mut self, scratch: &mut Session, have: &Model, all: &[Difference<'_>]) -> Result<(), Fault> {
        let (before, mut failed) = (self.steps.len(), Vec::new());
        for phase in all.chunk_by(|a, b| a.phase == b.phase) {
            for difference in phase {
                if self.clear_histories(scratch, difference)? {
                    return Ok(());
                }
                let error = match first_that_works(scratch, &difference.ways)? {
                    Ok(step) => {
                        self.accept(step.clone());
                        continue;
                    }
                    Err(error) => error,
                };
                // What stands in its way is known only from a model that is up to date.
                let is_blocked = !difference.is_patient && !is_premature(error.code);
                if is_blocked && (self.steps.len() > before || self.force(scratch, have, difference, &error)?) {
                    return Ok(());
                }
                failed.push((difference, error));
            }
            if self.steps.len() > before {
                return Ok(());
            }
        }
        for (difference, error) in &failed {
            if self.force(scratch, have, difference, error)? {
                return Ok(());
            }
        }
        for step in failed.iter().filter_map(|(difference, _)| difference.last_resort.as_ref()) {
            if attempt(scratch, |session| perform(session, step))?.is_ok() {
                self.accept(step.clone());
                return Ok(());
            }
        }
        let cause = failed.into_iter().min_by_key(|(it, error)| (is_premature(error.code), it.is_patient));
        let (difference, error) = cause.ok_or_else(|| Error::internal("a round has done nothing"))?;
        let error = match difference.ways.is_empty() {
            true => Error::unsupported(format_args!("this change to the {}", difference.key.name))
                .with_hint("An identity column, or an attribute of a type, cannot move. Put new ones at the end."),
            false => error,
        };
        Err(Fault(Some(difference.key.clone()), error))
    }

    /// A live view is not replaced under one that would lose its history. The scratch database has no history, so it
    /// cannot say so. Tells whether any had to go.
    fn clear_histories(&mut self, scratch: &mut Session, difference: &Difference<'_>) -> Result<bool> {
        let (Some(subject), [Step { verb: Verb::Replace, .. }]) = (difference.subject, &difference.ways[..]) else {
            return Ok(false);
        };
        let is_live = |key: &Key| key.kind == Kind::View && key.name.starts_with("live view ");
        if !is_live(&subject.key) || !self.stakes.keys().any(|key| is_live(key) && *key != subject.key) {
            return Ok(false);
        }
        // An earlier step of this round may have given the view another id.
        let (catalog, have) = (scratch.context.catalog.clone(), &describe(scratch, false)?);
        let Some(subject) = have.get(&subject.key) else { return Ok(false) };
        let obstacles = Obstacles::new(&catalog, have, self.want);
        let above = obstacles.of(subject).into_iter().next().unwrap_or_default();
        let histories = above.iter().filter(|step| is_live(&step.key) && self.stakes.contains_key(&step.key));
        let sites = histories.filter_map(|step| have.get(&step.key)?.site).collect();
        let taken = take_what_works(scratch, obstacles.steps(subject, sites).iter())?;
        taken.iter().for_each(|step| self.accept(step.clone()));
        Ok(!taken.is_empty())
    }

    /// Settles a difference by dropping what is in its way or, failing that, the piece that cannot be replaced.
    fn force(
        &mut self,
        scratch: &mut Session,
        have: &Model,
        difference: &Difference<'_>,
        error: &Error,
    ) -> Result<bool> {
        let Some(subject) = difference.subject.filter(|_| !difference.ways.is_empty()) else { return Ok(false) };
        if error.code == SqlState::INSUFFICIENT_PRIVILEGE || !may_displace(difference.key.kind) {
            return Ok(false);
        }
        let catalog = scratch.context.catalog.clone();
        let lists = Obstacles::new(&catalog, have, self.want).of(subject);
        let is_irreplaceable = difference.ways[0].verb == Verb::Replace && IRREPLACEABLE.contains(&error.code);
        let anew = [Step::drop(subject)];
        for ways in [&difference.ways[..]].into_iter().chain(is_irreplaceable.then_some(&anew[..])) {
            for list in &lists {
                if let Some(least) = least_that_works(scratch, list, ways)? {
                    let mut taken = take_what_works(scratch, least.into_iter())?;
                    taken.push(first_that_works(scratch, ways)??.clone());
                    taken.into_iter().for_each(|step| self.accept(step));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn accept(&mut self, mut step: Step) {
        let starts_anew = step.verb == Verb::Drop || (step.verb == Verb::Replace && step.key.kind == Kind::View);
        if let Some(stake) = starts_anew.then(|| self.stakes.remove(&step.key)).flatten() {
            step.loss = Some(stake);
        }
        *self.repeats.entry(step.key.clone()).or_default() += 1;
        self.steps.push(step);
    }
}

/// What a server's pieces hold that no file does. Only it knows whether a live view could learn its rows again.
pub fn stakes(server: &mut Session, model: &Model, want: &Model) -> Result<HashMap<Key, String>> {
    let mut stakes = HashMap::new();
    let exposed = Vec::from_iter(model.pieces.iter().filter(|piece| !carries_decisions(server, piece, want)));
    for Piece { key, site, loss, .. } in exposed {
        let history = match site.and_then(|(id, _)| server.context.catalog.object(id)) {
            Some(Object::Relation(view)) if key.kind == Kind::View => {
                ddl::live_view_swap::history(server, &view.table.clone())?
            }
            _ => None,
        };
        let loss = history.map(|why| format!("its history, since it {why}")).or(loss.map(str::to_owned));
        stakes.extend(loss.map(|loss| (key.clone(), loss)));
    }
    Ok(stakes)
}

/// Takes the steps on the server. What is only dropped to be made again gets its pause back, and a matcher its decisions.
pub fn carry_out(server: &mut Session, steps: &[Step], (have, want): (&Model, &Model)) -> Result<(), Fault> {
    let mut restorations = Vec::new();
    for step in steps {
        let about = |error| Fault(Some(step.key.clone()), error);
        let is_carried = |piece: &&Piece| step.verb == Verb::Drop && carries_decisions(server, piece, want);
        if let Some((id, _)) = have.get(&step.key).filter(is_carried).and_then(|piece| piece.site)
            && server.lock_by_id(id, LockMode::AccessExclusive).map_err(about)?.is_some()
        {
            restorations.push((&step.key, crate::system::decisions_text(server, id).map_err(about)?));
        }
        let site = have.get(&step.key).filter(|_| want.get(&step.key).is_some()).and_then(|piece| piece.site);
        if step.verb == Verb::Drop
            && site.is_some_and(|(id, item)| item == Item::Whole && is_paused(&server.context.catalog, id))
        {
            restorations.push((&step.key, format!("ALTER {} PAUSE", step.key.name)));
        }
        perform(server, step).map_err(about)?;
    }
    restorations
        .iter()
        .try_for_each(|(key, sql)| execute_text(server, sql).map_err(|it| Fault(Some((*key).clone()), it)))
}

fn is_paused(catalog: &Catalog, id: ObjectId) -> bool {
    match catalog.object(id) {
        Some(Object::Dataflow(it)) => it.is_paused,
        Some(Object::Job(it)) => it.is_paused,
        Some(Object::Pipe(it)) => it.is_paused,
        Some(Object::Relation(it)) => it.table.matcher().is_some_and(|it| is_paused(catalog, it.keeper)),
        _ => false,
    }
}

/// Whether a piece is a matcher that is still wanted over the same keys, and whose decisions the role may read.
fn carries_decisions(server: &Session, piece: &Piece, want: &Model) -> bool {
    let (Change::Matcher(old), Some(Change::Matcher(new))) = (&piece.change, want.get(&piece.key).map(|it| &it.change))
    else {
        return false;
    };
    let relation = piece.site.and_then(|(id, _)| server.context.catalog.relation(id));
    old == new && relation.is_some_and(|it| server.may_read(&it.table))
}

fn perform(session: &mut Session, step: &Step) -> Result<()> {
    if step.verb == Verb::Detach {
        return ddl::dataflow::detach(session, &object_name(step.key.name.trim_start_matches("dataflow "))?);
    }
    session.with_settings(&step.settings, |session| execute_text(session, step.revealed.as_ref().unwrap_or(&step.sql)))
}

/// Nothing depends on the others, so dropping things would not help them.
fn may_displace(kind: Kind) -> bool {
    !matches!(
        kind,
        Kind::Role
            | Kind::Membership
            | Kind::Owner
            | Kind::Grant
            | Kind::DefaultGrant
            | Kind::Comment
            | Kind::ForeignKey
    )
}

/// Gives the way that was taken, or the last one's error.
fn first_that_works<'a>(scratch: &mut Session, ways: &'a [Step]) -> Result<Result<&'a Step>> {
    let mut outcome = Err(error!(FEATURE_NOT_SUPPORTED, "no statement makes this change"));
    for step in ways {
        outcome = attempt(scratch, |session| perform(session, step))?.map(|()| step);
        if outcome.is_ok() {
            break;
        }
    }
    Ok(outcome)
}

fn take_what_works<'a>(scratch: &mut Session, steps: impl Iterator<Item = &'a Step>) -> Result<Vec<Step>> {
    let mut taken = Vec::new();
    for step in steps {
        taken.extend(attempt(scratch, |session| perform(session, step))?.is_ok().then(|| step.clone()));
    }
    Ok(taken)
}

/// The least of the drops after which one of the ways works. It leaves the database as it was.
fn least_that_works<'a>(scratch: &mut Session, drops: &'a [Step], ways: &[Step]) -> Result<Option<Vec<&'a Step>>> {
    let mut works = |drops: &[&Step]| {
        let mark = scratch.begin_subtransaction()?;
        take_what_works(scratch, drops.iter().copied())?;
        let outcome = first_that_works(scratch, ways)?;
        scratch.end_subtransaction(mark, false);
        Result::<_>::Ok(outcome.is_ok())
    };
    let mut least = Vec::from_iter(drops);
    if !works(&least)? {
        return Ok(None);
    }
    // From the end, so that what is spared also frees what depends on it.
    for at in (0..least.len()).rev() {
        let spared = least.remove(at);
        if !works(&least)? {
            least.insert(at, spared);
        }
    }
    Ok(Some(least))
}
