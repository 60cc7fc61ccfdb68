//! `CREATE SEQUENCE` and `ALTER SEQUENCE`, and the rules for a sequence's options.

use weir_parser::ast::{AlterSequence, CreateSequence, Ident, ObjectName, SequenceOptions};
use weir_plan::{ObjectId, TableKind};
use weir_storage::{LockMode, SequenceId, SequenceState, SequenceSteps};
use weir_types::{Result, Type, error};

use super::columns;
use crate::Tag;
use crate::catalog::{Relation, Sequence};
use crate::session::Session;

/// What it takes to change a sequence. It shuts out those who draw from it, whose values a restart would give again.
pub const LOCK: LockMode = LockMode::AccessExclusive;

pub fn create(session: &mut Session, create: &CreateSequence) -> Result<Tag> {
    const COMMAND: &str = "CREATE SEQUENCE";
    session.check_writable(COMMAND)?;
    let schema = session.creation_schema(&create.name)?;
    if session.claim_name(&schema, &create.name.name, create.if_not_exists)? {
        let mut sequence = Sequence { unlogged: create.unlogged, ..fresh(session, Type::Int8, &create.options)? };
        if let Some(Some((table, column))) = &create.options.owned_by {
            sequence.owner = Some(find_owner(session, &schema, table, column)?);
        }
        store(session, schema, create.name.name.clone(), sequence, &create.options)?;
    }
    Ok(Tag::new(COMMAND))
}

pub fn alter(session: &mut Session, alter: &AlterSequence) -> Result<Tag> {
    const COMMAND: &str = "ALTER SEQUENCE";
    session.check_writable(COMMAND)?;
    if session.skip_missing(&alter.name, alter.if_exists, LOCK)? {
        return Ok(Tag::new(COMMAND));
    }
    let mut relation = session.require_relation(&alter.name, LOCK)?;
    let Some(sequence) = &mut relation.sequence else {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", alter.name.name).at(alter.name.position));
    };
    let id = relation.table.id;
    if let Some(owner) = &alter.options.owned_by {
        if let Some((table, _)) = session.context.catalog.identity_column(id) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot change ownership of identity sequence")
                .with_detail(format!("Sequence \"{}\" is linked to table \"{}\".", alter.name.name, table.name)));
        }
        let schema = &relation.table.schema;
        sequence.owner =
            owner.as_ref().map(|(table, column)| find_owner(session, schema, table, column)).transpose()?;
    }
    sequence.unlogged = alter.logged.map_or(sequence.unlogged, |logged| !logged);
    session.put(relation)?;
    change(session, id, None, &alter.options)?;
    Ok(Tag::new(COMMAND))
}

/// A new sequence, of type `ty` unless the options say otherwise.
pub fn fresh(session: &Session, ty: Type, options: &SequenceOptions) -> Result<Sequence> {
    let steps = SequenceSteps { increment: 1, min: 1, max: i64::MAX, cycles: false };
    let blank = Sequence { ty: Type::Int8, start: 1, steps, cache: 1, unlogged: false, owner: None };
    let (min, max) = (options.min.or(Some(None)), options.max.or(Some(None)));
    let written = options.ty.as_ref().map(|ty| session.resolve_type(ty)).transpose()?;
    let mut sequence = with_options(blank, written.unwrap_or(ty), &SequenceOptions { min, max, ..options.clone() })?;
    let SequenceSteps { increment, min, max, .. } = sequence.steps;
    sequence.start = options.start.unwrap_or(if increment > 0 { min } else { max });
    check_within(&sequence, "START", sequence.start).map(|()| sequence)
}

/// Makes a sequence under a name that has been claimed.
pub fn store(
    session: &mut Session,
    schema: String,
    name: String,
    sequence: Sequence,
    options: &SequenceOptions,
) -> Result<ObjectId> {
    let id = session.new_id();
    restart(session, id, &sequence, options.restart.flatten())?;
    session.put(Relation::of_sequence(id, schema, name, sequence))?;
    Ok(id)
}

/// Applies all options but `OWNED BY`, and the type `ty` if there is one.
pub fn change(session: &mut Session, id: ObjectId, ty: Option<Type>, options: &SequenceOptions) -> Result<()> {
    let Some(relation @ Relation { sequence: Some(old), .. }) = session.lock_by_id(id, LOCK)? else { return Ok(()) };
    let written = options.ty.as_ref().map(|ty| session.resolve_type(ty)).transpose()?;
    let sequence = with_options(old, written.or(ty).unwrap_or(old.ty), options)?;
    check_within(&sequence, "START", sequence.start)?;
    match options.restart {
        Some(value) => restart(session, id, &sequence, value)?,
        None => check_within(&sequence, "RESTART", session.storage().sequences().state(SequenceId(id.0))?.last)?,
    }
    session.put(Relation { sequence: Some(sequence), ..relation })
}

/// Unlike `setval`, this is undone by a rollback.
pub fn restart(session: &mut Session, id: ObjectId, sequence: &Sequence, value: Option<i64>) -> Result<()> {
    let last = value.unwrap_or(sequence.start);
    check_within(sequence, "RESTART", last)?;
    session.storage().put_sequence(SequenceId(id.0), SequenceState { last, is_called: false });
    Ok(())
}

/// The least and greatest value of a type that a sequence may have.
pub fn range(ty: Type) -> Option<(i64, i64)> {
    match ty {
        Type::Int2 => Some((i16::MIN.into(), i16::MAX.into())),
        Type::Int4 => Some((i32::MIN.into(), i32::MAX.into())),
        Type::Int8 => Some((i64::MIN, i64::MAX)),
        _ => None,
    }
}

fn with_options(old: Sequence, ty: Type, options: &SequenceOptions) -> Result<Sequence> {
    let invalid = |message: String| Err(error!(INVALID_PARAMETER_VALUE, "{message}"));
    let (Some((least, most)), Some((old_least, old_most))) = (range(ty), range(old.ty)) else {
        return invalid("sequence type must be smallint, integer, or bigint".to_owned());
    };
    let (increment, cache) = (options.increment.unwrap_or(old.steps.increment), options.cache.unwrap_or(old.cache));
    if increment == 0 {
        return invalid("INCREMENT must not be zero".to_owned());
    }
    // A bound that was that of the type follows the type.
    let max = match options.max {
        Some(max) => max.unwrap_or(if increment > 0 { most } else { -1 }),
        None if old.steps.max == old_most => most,
        None => old.steps.max,
    };
    let min = match options.min {
        Some(min) => min.unwrap_or(if increment > 0 { 1 } else { least }),
        None if old.steps.min == old_least => least,
        None => old.steps.min,
    };
    for (name, bound) in [("MAXVALUE", max), ("MINVALUE", min)] {
        if !(least..=most).contains(&bound) {
            return invalid(format!("{name} ({bound}) is out of range for sequence data type {ty}"));
        }
    }
    if min >= max {
        return invalid(format!("MINVALUE ({min}) must be less than MAXVALUE ({max})"));
    }
    if cache <= 0 {
        return invalid(format!("CACHE ({cache}) must be greater than zero"));
    }
    let steps = SequenceSteps { increment, min, max, cycles: options.cycle.unwrap_or(old.steps.cycles) };
    Ok(Sequence { ty, start: options.start.unwrap_or(old.start), steps, cache, ..old })
}

fn check_within(sequence: &Sequence, what: &str, value: i64) -> Result<()> {
    let bound = match sequence.steps {
        SequenceSteps { min, .. } if value < min => format!("less than MINVALUE ({min})"),
        SequenceSteps { max, .. } if value > max => format!("greater than MAXVALUE ({max})"),
        _ => return Ok(()),
    };
    Err(error!(INVALID_PARAMETER_VALUE, "{what} value ({value}) cannot be {bound}"))
}

fn find_owner(session: &mut Session, schema: &str, name: &ObjectName, column: &Ident) -> Result<(ObjectId, usize)> {
    let table = session.require_relation(name, LockMode::AccessShare)?.table;
    if !matches!(table.kind, TableKind::Table { .. } | TableKind::Stream { .. }) {
        return Err(
            error!(WRONG_OBJECT_TYPE, "sequence cannot be owned by relation \"{}\"", table.name).at(name.position)
        );
    }
    check_same_schema(schema, &table.schema).map_err(|error| error.at(name.position))?;
    Ok((table.id, columns::column_position(&table, column)?))
}

pub fn check_same_schema(sequence: &str, table: &str) -> Result<()> {
    if sequence != table {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "sequence must be in same schema as table it is linked to"
        ));
    }
    Ok(())
}
