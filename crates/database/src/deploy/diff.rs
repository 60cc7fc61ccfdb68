//! What differs between two models, and the statements that would settle each difference if nothing stood in the way.

use weir_parser::quote_literal;

use super::narrowing::is_widening;
use super::piece::{Change, Column, Key, Kind, Model, Piece, Settings};

/// Starts the name of a type that has been set aside for its successor.
const REPLACED: &str = "weir_replaced_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Alter,
    Replace,
    Drop,
    /// A dataflow lets go of what its steps name, so that it can be made again. The dataflow is replaced later.
    Detach,
}

#[derive(Clone)]
pub struct Step {
    pub verb: Verb,
    pub key: Key,
    /// With stars for what is secret.
    pub sql: String,
    pub revealed: Option<String>,
    pub settings: Settings,
    pub loss: Option<String>,
}

pub struct Difference<'a> {
    /// The piece that is there, or else the one that it would be added to.
    pub subject: Option<&'a Piece>,
    pub key: &'a Key,
    /// Drops come first, and then each kind in its turn.
    pub phase: i32,
    /// The first that works is taken. With none, nothing can settle it.
    pub ways: Vec<Step>,
    /// For when no other difference can be settled.
    pub last_resort: Option<Step>,
    /// Whether it should wait for what depends on it to change, and not have that dropped at once.
    pub is_patient: bool,
}

impl Verb {
    pub fn word(self) -> &'static str {
        ["create", "alter", "replace", "drop", "detach"][self as usize]
    }
}

impl Step {
    pub fn new(verb: Verb, piece: &Piece, sql: impl Into<String>) -> Step {
        Step { verb, key: piece.key.clone(), sql: sql.into(), revealed: None, settings: Vec::new(), loss: None }
    }

    pub fn drop(piece: &Piece) -> Step {
        Step::new(Verb::Drop, piece, &piece.drop)
    }

    fn making(verb: Verb, piece: &Piece) -> Step {
        let spell = |sql: &String| match verb == Verb::Replace && !sql.starts_with("CREATE OR REPLACE") {
            true => sql.replacen("CREATE", "CREATE OR REPLACE", 1),
            false => sql.clone(),
        };
        let (revealed, settings) = (piece.revealed.as_ref().map(spell), piece.settings.clone());
        Step { revealed, settings, ..Step::new(verb, piece, spell(&piece.create)) }
    }

    fn losing(self, loss: Option<String>) -> Step {
        Step { loss, ..self }
    }
}

/// In order of phase. With `keeps_owners`, an object for which the files name no owner keeps the one that it has.
pub fn differences<'a>(have: &'a Model, want: &'a Model, keeps_owners: bool) -> Vec<Difference<'a>> {
    let goes = |old: &Piece| want.get(&old.key).is_none_or(|new| must_recreate(old, new));
    let stays = |old: &Piece| !goes(old) && !have.ancestors(old).any(goes);
    let mut all = Vec::new();
    for old in have.pieces.iter().rev().filter(|old| goes(old) && !have.ancestors(old).any(goes)) {
        if !(keeps_owners && old.key.kind == Kind::Owner) {
            let (phase, is_patient) = (-1 - old.key.kind as i32, want.get(&old.key).is_none());
            let ways = vec![Step::drop(old)];
            all.push(Difference { subject: Some(old), key: &old.key, phase, ways, last_resort: None, is_patient });
        }
    }
    for new in &want.pieces {
        let parent = new.parent.as_ref().and_then(|parent| have.get(parent));
        let (subject, ways) = match have.get(&new.key) {
            Some(old) if old.is_same(new) || !stays(old) => continue,
            Some(old) => (Some(old), changes(old, new, (have, want))),
            None if new.parent.is_some() && !parent.is_some_and(stays) => continue,
            None => (parent, Some(vec![Step::making(Verb::Create, new).losing(unlogging(new))])),
        };
        let last_resort = match &new.change {
            Change::Table { bare } | Change::Stream { bare, .. } | Change::Model { bare } => {
                Some(Step::new(Verb::Create, new, bare))
            }
            _ => None,
        };
        let phase = new.key.kind as i32;
        all.extend(ways.map(|ways| Difference { subject, key: &new.key, phase, ways, last_resort, is_patient: false }));
    }
    // What is new may rest on what changes, as a generated column does on a column's type.
    all.sort_by_key(|difference| (difference.phase, have.get(difference.key).is_none()));
    all
}

fn must_recreate(old: &Piece, new: &Piece) -> bool {
    match (&old.change, &new.change) {
        (Change::Stream { columns, event_time, .. }, Change::Stream { columns: wanted, event_time: time, .. }) => {
            !wanted.starts_with(columns) || (event_time.is_some() && event_time != time)
        }
        _ if old.is_same(new) => false,
        (Change::Column(_), Change::Column(wanted)) => wanted.generation.is_some(),
        (_, Change::Recreate | Change::Member(_)) => true,
        _ => false,
    }
}

/// The ways to turn one piece into another. `None` if other differences must be settled first.
fn changes(old: &Piece, new: &Piece, (have, want): (&Model, &Model)) -> Option<Vec<Step>> {
    let alter = |sql: String| Step::new(Verb::Alter, new, sql);
    Some(vec![match (&old.change, &new.change) {
        (Change::Column(old), Change::Column(wanted)) => return Some(retyping(old, wanted, new)),
        (Change::Order(_, old), Change::Order(table, wanted)) => {
            if old.len() != wanted.len() || wanted.iter().any(|key| have.get(key).is_none_or(|it| is_pending(it, want)))
            {
                return None;
            }
            let moves = table.as_ref().and_then(|_| moving(old, wanted, (have, want)));
            return Some(Vec::from_iter(moves.map(alter)));
        }
        (Change::Type { labels: old_labels, .. }, Change::Type { name, labels }) => {
            let added = old_labels.as_ref().zip(labels.as_ref()).and_then(|(old, new)| adding_labels(name, old, new));
            // Its users then differ from those that are wanted, and so move to the new type one by one.
            let aside = || format!("ALTER TYPE {name} RENAME TO {REPLACED}{}", old.site.map_or(0, |(id, _)| id.0));
            alter(added.unwrap_or_else(aside))
        }
        (Change::Role(_, old), Change::Role(head, wanted)) => {
            alter(wanted.iter().filter(|word| !old.contains(word)).fold(head.clone(), |sql, word| sql + " " + word))
        }
        (Change::Identity { schema, sequence, .. }, Change::Identity { sequence: name, alter: sql, .. }) => {
            alter(if sequence == name {
                sql.clone()
            } else {
                format!("ALTER SEQUENCE {schema}.{sequence} RENAME TO {name}")
            })
        }
        (Change::Retain(old), Change::Retain(span)) => {
            Step::making(Verb::Alter, new).losing((span < old).then(|| "the rows that it no longer retains".to_owned()))
        }
        (Change::Flow(old), Change::Flow(wanted)) => {
            let lost = Vec::from_iter(old.iter().filter(|it| !wanted.contains(it)).map(String::as_str)).join(", and ");
            Step::making(Verb::Replace, new).losing(Some(lost).filter(|lost| !lost.is_empty()))
        }
        (_, Change::Replace | Change::Matcher(_) | Change::Model { .. }) => Step::making(Verb::Replace, new),
        (_, Change::Alter(sql)) => alter(sql.clone()),
        _ => Step::making(Verb::Alter, new),
    }])
}

fn is_pending(old: &Piece, want: &Model) -> bool {
    want.get(&old.key).is_none_or(|new| !new.is_same(old))
}

fn unlogging(piece: &Piece) -> Option<String> {
    (piece.key.kind == Kind::Property && piece.create.ends_with(" SET UNLOGGED"))
        .then(|| "its contents at the next restart".to_owned())
}

/// The strictest conversion comes first, since it fails where an explicit cast would cut a value short.
fn retyping(old: &Column, new: &Column, piece: &Piece) -> Vec<Step> {
    let Column { name, ty, collation, .. } = new;
    let alter = |action: String| Step::new(Verb::Alter, piece, new.alter(&action));
    if old.generation.is_some() {
        return vec![alter("DROP EXPRESSION".to_owned())];
    }
    let was = if old.ty.contains(REPLACED) { &old.base } else { &old.ty };
    let loss = (!is_widening(&old.base, &new.base)).then(|| format!("whatever of {was} does not fit {ty}"));
    let conversions = [String::new(), format!(" USING {name}::{ty}"), format!(" USING {name}::text::{ty}")];
    conversions.map(|using| alter(format!("TYPE {ty}{collation}{using}")).losing(loss.clone())).into()
}

/// `None` unless the old labels are all there, in their order.
fn adding_labels(name: &str, old: &[String], new: &[String]) -> Option<String> {
    let (mut old, mut statements) = (old.iter().peekable(), Vec::new());
    for label in new {
        if old.next_if_eq(&label).is_none() {
            let place = old.peek().map(|next| format!(" BEFORE {}", quote_literal(next))).unwrap_or_default();
            statements.push(format!("ALTER TYPE {name} ADD VALUE {}{place}", quote_literal(label)));
        }
    }
    old.peek().is_none().then(|| statements.join(";\n"))
}

/// A column can only be added at the end. So those that are out of place are copied there, by a change of type, which
/// fires no trigger. Their constraints, indexes and comments are then missing, and come back as any missing piece does.
fn moving(old: &[Key], wanted: &[Key], (have, want): (&Model, &Model)) -> Option<String> {
    let mut rest = old.iter();
    let placed = wanted.iter().take_while(|key| rest.any(|other| other == *key)).count();
    let column = |key| if let Change::Column(column) = &have.get(key)?.change { Some(column) } else { None };
    let all = wanted[placed..].iter().map(column).collect::<Option<Vec<_>>>()?;
    let moved = Vec::from_iter(all.iter().take_while(|column| column.generation.is_none()).enumerate());
    if moved.is_empty() {
        return want.get(wanted.get(placed)?).map(|generated| format!("{};\n{}", generated.drop, generated.create));
    }
    if moved.iter().any(|(_, column)| column.is_identity) {
        return None;
    }
    let table = &all[0].table;
    let each = |action: &dyn Fn(usize, &Column) -> String| {
        format!("ALTER TABLE {table} {}", Vec::from_iter(moved.iter().map(|(at, it)| action(*at, it))).join(", "))
    };
    let sequences = moved.iter().flat_map(|(_, column)| &column.sequences);
    let mut statements = Vec::from_iter(sequences.map(|name| format!("ALTER SEQUENCE {name} OWNED BY NONE")));
    statements.extend([
        each(&|at, _| format!("ADD weir_moved_{at} boolean")),
        each(&|at, it| format!("ALTER weir_moved_{at} TYPE {}{} USING {}", it.ty, it.collation, it.name)),
        each(&|_, it| format!("DROP {}", it.name)),
    ]);
    statements
        .extend(moved.iter().map(|(at, it)| format!("ALTER TABLE {table} RENAME weir_moved_{at} TO {}", it.name)));
    Some(statements.join(";\n"))
}
