//! `sys.matchers`, `sys.matcher_columns` and `sys.matcher_decisions`.

use std::sync::Arc;

use weir_parser::quote_literal;
use weir_plan::{Matcher, ObjectId, Table};
use weir_storage::{Row, TableId};
use weir_types::{Result, Value};

use super::definition::qualified;
use super::federation::{error_text, state, waiting_rows};
use super::{View, row};
use crate::catalog::{Catalog, Pipe};
use crate::matcher::{self, Learned, decisions};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[
    View {
        id: 127, name: "matchers", rows: matchers,
        columns: "schema text, name text, state text, lag int8, error text, error_code text, input text, \
            threshold float8, rows int8, clusters int8, learned_from int8, memory_bytes int8",
    },
    View {
        id: 128, name: "matcher_columns", rows: columns,
        columns: "schema text, matcher text, name text, part text, kind text, inferred bool, equal_weight float4, \
            different_weight float4, equal_if_same float4, equal_by_chance float4",
    },
    View {
        id: 129, name: "matcher_decisions", rows: decided,
        columns: "schema text, matcher text, left_key text, right_key text, decision text, in_force bool, \
            decided_by text, decided_at timestamptz",
    },
];

/// The end of `SHOW CREATE` of a matcher: the decisions in force, for a role that may read them.
pub fn decisions_text(session: &mut Session, id: ObjectId) -> Result<String> {
    let relation = session.context.catalog.relation(id).map(|relation| relation.table.clone());
    let Some(relation) = relation.filter(|it| it.matcher().is_some() && session.may_read_whole(it)) else {
        return Ok(String::new());
    };
    let (name, listed) = (qualified(&relation.schema, &relation.name), decisions::list(session, id)?);
    let statements = listed.into_iter().filter(|(_, is_in_force)| *is_in_force).map(|(decision, _)| {
        let [left, right] = decision.keys.map(|key| quote_literal(&key.to_string()).to_string());
        format!("\nALTER MATCHER {name} {} ({left}, {right});", decision.verdict.keyword().to_uppercase())
    });
    Ok(statements.collect())
}

fn matchers(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, store, mut rows) = (&session.context.catalog, &session.shared.store, Vec::new());
    for (relation, matcher, keeper) in all(catalog).filter(|it| catalog.may_follow(session.context.role(), it.0.id)) {
        let post = session.shared.pipes.get(keeper.id);
        let status = post.as_ref().map(|post| post.status()).unwrap_or_default();
        let counts = session.may_read(relation).then(|| counts(session, relation)).transpose()?;
        rows.push(row![
            &*relation.schema,
            &*relation.name,
            state(keeper, status.has_failed),
            post.as_ref().map(|post| waiting_rows(session, post)).transpose()?.map(|rows| rows as i64),
            status.error.as_ref().map(error_text),
            status.error.as_ref().map(|error| error.code.as_str()),
            catalog.bare_name(matcher.table),
            matcher::threshold(keeper),
            counts.map(|(rows, _)| rows),
            counts.map(|(_, clusters)| clusters),
            counts.and(Learned::stored(keeper, store)).map(|learned| learned.rows as i64),
            post.map_or(0, |post| post.shelf.bytes() as i64),
        ]);
    }
    Ok(rows)
}

/// Its committed rows, and its clusters, each of which has one row that it is named by.
fn counts(session: &Session, relation: &Table) -> Result<(i64, i64)> {
    let (store, interrupt) = (&session.shared.store, &session.context.interrupt);
    let Some(stored) = store.table(TableId(relation.id.0)) else { return Ok((0, 0)) };
    let (mut scan, mut counts) = (stored.scan(&store.begin(interrupt).latest()), (0, 0));
    while let Some(record) = scan.advance()? {
        counts = (counts.0 + 1, counts.1 + i64::from(record.get(Matcher::KEY) == record.get(Matcher::CLUSTER)));
    }
    Ok(counts)
}

fn columns(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for (relation, matcher, keeper) in all(catalog).filter(|(relation, ..)| session.may_read(relation)) {
        let Some(table) = catalog.relation(matcher.table).map(|it| &it.table) else { continue };
        let learned = Learned::stored(keeper, &session.shared.store);
        let (kinds, facts) = learned.map(|it| (it.model.kinds(), it.model.describe())).unwrap_or_default();
        for (at, column) in matcher.columns.iter().enumerate() {
            let parts = Vec::from_iter(facts.iter().filter(|part| part.column == at));
            // One of which nothing has been learned still has its row.
            for part in (0..parts.len().max(1)).map(|number| parts.get(number)) {
                let figures =
                    part.map(|it| [it.equal_weight, it.different_weight, it.equal_if_same, it.equal_by_chance]);
                let figure = |which: usize| figures.map_or(Value::Null, |figures| Value::Float4(figures[which]));
                rows.push(row![
                    &*relation.schema,
                    &*relation.name,
                    &*table.columns[column.position].name,
                    part.and_then(|part| part.part),
                    column.kind.as_deref().or(kinds.get(at).map(|kind| kind.name())),
                    column.kind.is_none(),
                    figure(0),
                    figure(1),
                    figure(2),
                    figure(3),
                ]);
            }
        }
    }
    Ok(rows)
}

fn decided(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, mut rows) = (session.context.catalog.clone(), Vec::new());
    for (relation, ..) in all(&catalog) {
        let listed = if session.may_read_whole(relation) { decisions::list(session, relation.id)? } else { Vec::new() };
        for (decision, is_in_force) in listed {
            let [left, right] = decision.keys.map(|key| Value::from(key.to_text(&session.context.locale)));
            let (verdict, by, at) = (decision.verdict.keyword(), decision.by, decision.at);
            rows.push(row![&*relation.schema, &*relation.name, left, right, verdict, is_in_force, by, at]);
        }
    }
    Ok(rows)
}

fn all(catalog: &Catalog) -> impl Iterator<Item = (&Arc<Table>, &Matcher, &Arc<Pipe>)> {
    catalog.pipes().filter_map(|keeper| {
        let relation = &catalog.relation(keeper.end)?.table;
        Some((relation, relation.matcher().filter(|matcher| matcher.keeper == keeper.id)?, keeper))
    })
}
