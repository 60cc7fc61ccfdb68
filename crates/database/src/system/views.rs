//! The catalogs of views, and of comments.

use weir_plan::{Table, TableKind};
use weir_storage::Row;
use weir_types::Result;

use super::builtin::{built_in, built_ins};
use super::dependencies::{NAMESPACE, PROC};
use super::operators::{OPERATORS, operator};
use super::{Tree, View, Writer, rights, row, tables};
use crate::catalog::{Catalog, Object, PUBLIC};
use crate::session::Session;

const OPERATOR: u32 = 2617;
/// pg_dump takes any other for the user's own.
const PUBLIC_COMMENT: &str = "standard public schema";

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12028, name: "pg_views", rows: pg_views,
        columns: "schemaname name, viewname name, viewowner name, definition text",
    },
    View {
        id: 12038, name: "pg_matviews", rows: pg_matviews,
        columns: "schemaname name, matviewname name, matviewowner name, tablespace name = NULL, hasindexes bool, \
            ispopulated bool, definition text",
    },
    View {
        id: 2618, name: "pg_rewrite", rows: rules,
        columns: "oid oid, rulename name = _RETURN, ev_class oid, ev_type char = 1, ev_enabled char = O, \
            is_instead bool = t, ev_qual pg_node_tree = <>, ev_action pg_node_tree",
    },
    View {
        id: 2609, name: "pg_description", rows: pg_description,
        columns: "objoid oid, classoid oid, objsubid int4, description text",
    },
];

/// The comment that an object has from the start. `listed_in` names its catalog.
pub fn first_comment(catalog: &Catalog, oid: u32, listed_in: &str) -> Option<&'static str> {
    match listed_in {
        "pg_proc" => Some(built_in(oid)?.function.as_ref()?.description),
        "pg_operator" => operator(oid)?.description,
        "pg_namespace" if oid == PUBLIC.0 && catalog.object(PUBLIC).is_some() => {
            catalog.comments(PUBLIC).next().is_none().then_some(PUBLIC_COMMENT)
        }
        _ => None,
    }
}

/// A system view has no definition.
fn pg_views(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let views = catalog.relations().into_iter().filter(|relation| super::relations::kind_of(relation) == "v");
    let rows = views.map(|relation| &*relation.table).map(|view| {
        Ok(row![&*view.schema, &*view.name, rights::owner_name(catalog, view.id), Writer::of(session).view(view)?])
    });
    rows.collect()
}

fn pg_matviews(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = tables(catalog).filter_map(|view| {
        let TableKind::Materialized { populated, .. } = &view.kind else { return None };
        let (owner, indexed) = (rights::owner_name(catalog, view.id), !view.indexes.is_empty());
        Some(
            Writer::of(session)
                .view(view)
                .map(|query| row![&*view.schema, &*view.name, owner, indexed, *populated, query]),
        )
    });
    rows.collect()
}

/// Each view has the one rule that defines it, under its own oid.
fn rules(session: &mut Session) -> Result<Vec<Row>> {
    let row = |view: &Table| view.definition().map(|_| row![view.id.0, view.id.0, Tree::Query(view.id)]);
    Ok(tables(&session.context.catalog).filter_map(row).collect())
}

fn pg_description(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let written = catalog.objects().into_iter().filter(|object| !object.is_global()).filter_map(|object| {
        let Object::Comment(comment) = object else { return None };
        let class = catalog.holder("pg_catalog", &comment.catalog).filter(|_| !comment.text.is_empty())?.table.id;
        Some(row![comment.subject.0, class.0, comment.column, &*comment.text])
    });
    let functions = built_ins().iter().map(|function| (function.oid, PROC, "pg_proc"));
    let operators = OPERATORS.iter().map(|operator| (operator.oid, OPERATOR, "pg_operator"));
    let first = functions.chain(operators).chain([(PUBLIC.0, NAMESPACE, "pg_namespace")]);
    let first = first.filter_map(|(oid, class, name)| Some(row![oid, class, 0, first_comment(catalog, oid, name)?]));
    let of_search = super::text_search::comments().map(|(oid, class, _, text)| row![oid, class, 0, text]);
    Ok(first.chain(of_search).chain(written).collect())
}
