//! The labels of enums.
//!
//! A value holds its label and its rank. Ranks are far apart, so that a new label goes between its neighbours and no
//! row changes. Renaming a label rewrites the tables that use the type, and so does running out of room between ranks.

use hashbrown::{HashMap, HashSet};
use weir_parser::ast::TypeChange;
use weir_parser::quote_literal;
use weir_plan::{KeyValue, StoredExpr, Table};
use weir_types::{Error, Form, Named, Result, SqlState, Type, Value, error};

use super::{reformed, uses};
use crate::catalog::UserType;
use crate::session::Session;

const ORIGIN: u32 = 1 << 30;
const STEP: u32 = 1 << 16;
const MOST_LABELS: usize = 40_000;
const LABEL_BYTES: usize = 63;

pub fn form(labels: &[String]) -> Result<Form> {
    let mut seen = HashSet::new();
    for label in labels {
        check_label(label, labels.len())?;
        if !seen.insert(label) {
            return Err(error!(UNIQUE_VIOLATION, "enum label \"{label}\" used more than once"));
        }
    }
    Ok(Form::Enum(ranked(labels.iter().cloned())))
}

/// PostgreSQL's `enumsortorder`: 1, 2, 3 at first, and 1.5 for a label that was put between two.
pub fn sort_order(rank: u32) -> f32 {
    ((f64::from(rank) - f64::from(ORIGIN)) / f64::from(STEP)) as f32
}

pub fn alter(session: &mut Session, old: &UserType, change: &TypeChange) -> Result<()> {
    if !matches!(old.ty, Type::Enum(_)) {
        return Err(error!(WRONG_OBJECT_TYPE, "{} is not an enum", old.ty));
    }
    let mut labels = old.ty.enum_labels().to_vec();
    let place = |label: &str| {
        let missing = || error!(INVALID_PARAMETER_VALUE, "\"{label}\" is not an existing enum label");
        old.ty.enum_labels().iter().position(|(_, known)| known == label).ok_or_else(missing)
    };
    let taken = |label: &str| error!(DUPLICATE_OBJECT, "enum label \"{label}\" already exists");
    match change {
        TypeChange::AddLabel { label, if_not_exists: true, .. } if place(label).is_ok() => {
            session.notice(SqlState::DUPLICATE_OBJECT, format!("{}, skipping", taken(label).message));
            Ok(())
        }
        TypeChange::AddLabel { label, .. } if place(label).is_ok() => Err(taken(label)),
        TypeChange::AddLabel { label, neighbour, .. } => {
            check_label(label, labels.len() + 1)?;
            let at = match neighbour {
                Some((neighbour, before)) => place(neighbour)? + usize::from(!before),
                None => labels.len(),
            };
            let rank = free_rank(&labels, at);
            labels.insert(at, (rank.unwrap_or(0), label.clone()));
            if rank.is_some() {
                return uses::replace(session, reformed(old, Form::Enum(labels))?, None);
            }
            let labels = ranked(labels.into_iter().map(|(_, label)| label));
            let moved = labels.iter().filter(|(_, known)| known != label).cloned();
            convert(session, old, moved.collect(), labels)
        }
        TypeChange::RenameLabel { old: from, new: to } => {
            check_label(to, labels.len())?;
            labels[place(from)?].1.clone_from(to);
            if place(to).is_ok() {
                return Err(taken(to));
            }
            respell_defaults(session, old, from, to)?;
            convert(session, old, labels.clone(), labels)
        }
        _ => Err(Error::internal("the change is not one of an enum")),
    }
}

/// `moved` has what each of the old labels becomes.
fn convert(session: &mut Session, old: &UserType, moved: Vec<(u32, String)>, labels: Vec<(u32, String)>) -> Result<()> {
    let pairs = old.ty.enum_labels().iter().zip(moved);
    let values: HashMap<u32, Value> =
        pairs.map(|((old, _), (rank, label))| (*old, Named::new(rank, label).into())).collect();
    let conversion = |value: &Value| Ok(value.as_named().and_then(|named| values.get(&named.number())).cloned().into());
    uses::replace(session, reformed(old, Form::Enum(labels))?, Some(&conversion))
}

/// Stored text spells labels out. A default that is just the label follows it; any other text that has it is refused.
fn respell_defaults(session: &mut Session, old: &UserType, from: &str, to: &str) -> Result<()> {
    let (id, quoted) = (old.id(), quote_literal(from));
    let refusal = |user: &str| {
        Error::unsupported(format_args!("renaming an enum label that the definition of \"{user}\" spells out"))
            .with_hint("Drop the constraint, index or view that has the label, and make it again afterwards.")
    };
    let spells =
        |sql: &str| sql.contains(&quoted) || (sql.contains(from) && sql.contains(['{', '(']) && sql.starts_with('\''));
    let tables = uses::tables(session, id)?;
    for mut table in tables.iter().map(|table| Table::clone(table)) {
        for column in table.columns.iter_mut().filter(|column| column.ty.plain() == old.ty && !column.generated) {
            if let Some(default) = &mut column.default
                && let Some(cast) = default.sql.strip_prefix(&quoted).filter(|it| it.is_empty() || it.starts_with("::"))
            {
                default.sql = quote_literal(to) + cast;
            }
        }
        session.put_table(table)?;
    }
    let catalog = session.context.catalog.clone();
    for table in catalog.relations().into_iter().map(|relation| &relation.table) {
        let has_type = |at: &usize| table.columns[*at].ty.mentions(id.0);
        let concerned =
            |expr: &&StoredExpr| expr.columns.iter().any(has_type) || expr.uses.iter().any(|used| used.id == id);
        let keys = table.indexes.iter().flat_map(|index| &index.keys);
        let keys = keys.filter_map(|key| if let KeyValue::Expr(expr) = &key.value { Some(expr) } else { None });
        let rules =
            table.checks.iter().map(|check| &check.expr).chain(table.indexes.iter().flat_map(|it| &it.predicate));
        let defaults = table
            .visible_columns()
            .flat_map(|(at, column)| column.default.iter().filter(move |it| has_type(&at) || concerned(it)));
        let view = table.definition().filter(|view| {
            view.uses.iter().any(|used| used.id == id)
                || view.inputs.iter().any(|input| tables.iter().any(|it| it.id == input.id))
        });
        if keys.chain(rules).filter(concerned).chain(defaults).any(|expr| spells(&expr.sql))
            || view.is_some_and(|it| spells(&it.sql))
        {
            return Err(refusal(&table.name));
        }
    }
    let mut domains = catalog.user_types().into_iter().filter(|user| user.ty.mentions(id.0));
    domains
        .find(|user| user.expressions().any(|expr| spells(&expr.sql)))
        .map_or(Ok(()), |user| Err(refusal(&user.label.name)))
}

fn ranked(labels: impl Iterator<Item = String>) -> Vec<(u32, String)> {
    (1..).zip(labels).map(|(number, label)| (ORIGIN + number * STEP, label)).collect()
}

/// For a label that is to be at this place.
fn free_rank(labels: &[(u32, String)], at: usize) -> Option<u32> {
    match (labels[..at].last(), labels.get(at)) {
        (None, None) => Some(ORIGIN + STEP),
        (None, Some((next, _))) => next.checked_sub(STEP),
        (Some((last, _)), None) => last.checked_add(STEP),
        (Some((last, _)), Some((next, _))) => Some(last.midpoint(*next)).filter(|middle| middle > last),
    }
}

fn check_label(label: &str, count: usize) -> Result<()> {
    if count > MOST_LABELS {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "an enum can have at most {MOST_LABELS} labels"));
    }
    if label.len() > LABEL_BYTES {
        return Err(error!(INVALID_NAME, "invalid enum label \"{label}\"")
            .with_detail(format!("Labels must be {LABEL_BYTES} bytes or less.")));
    }
    Ok(())
}
