//! The words for each kind of step. Where PostgreSQL has such a step, they are close to its own.

use weir_parser::quote_identifier;
use weir_plan::{Action, Expr, JoinKind, Plan, Scan, SetOperator, SortKey};

use crate::access::{Edge, Path, Wanted};
use crate::constraint::wording::key_name;

/// A longer list in an index condition is shown by its length.
const LONGEST_LIST: usize = 10;

pub(super) fn label(plan: &Plan) -> String {
    let label = match plan {
        Plan::Scan(scan) => return format!("{} Scan on {}", if scan.events { "Event" } else { "Seq" }, relation(scan)),
        Plan::Values { rows, .. } if rows.len() <= 1 => "Result",
        Plan::Values { .. } => "Values Scan",
        _ if let Some((source, _)) = plan.as_source() => return format!("File Scan on {}", source.0.name()),
        Plan::Functions { calls, .. } => {
            return format!("Function Scan on {}", list(calls, ", ", |call| call.function.name.to_owned()));
        }
        Plan::Relational(call) => return format!("Function Scan on {}", call.function.name),
        Plan::Filter { .. } => "Filter",
        Plan::Project { .. } => "Result",
        Plan::Join(joined) => {
            return join(if joined.keys.is_empty() { "Nested Loop" } else { "Hash" }, joined.kind, false);
        }
        Plan::Aggregate { groups, .. } if groups.is_empty() => "Aggregate",
        Plan::Aggregate { .. } => "HashAggregate",
        Plan::DistinctOn { .. } => "Unique",
        Plan::Sort { .. } => "Sort",
        Plan::Limit { .. } => "Limit",
        Plan::LimitWithTies { .. } => "Limit With Ties",
        Plan::GroupingSets { .. } => "HashAggregate",
        Plan::Window(_) => "WindowAgg",
        Plan::TimeWindows(windows) => match windows.kind {
            weir_plan::WindowKind::Tumble => "Tumbling Windows",
            weir_plan::WindowKind::Hop => "Hopping Windows",
            weir_plan::WindowKind::Session => "Session Windows",
        },
        Plan::Merge(merge) => return format!("Merge on {}", quote_identifier(&merge.table.name)),
        Plan::SetOperation { op, .. } => match op {
            SetOperator::UnionAll => "Append",
            SetOperator::Intersect { all: false } => "HashSetOp Intersect",
            SetOperator::Intersect { all: true } => "HashSetOp Intersect All",
            SetOperator::Except { all: false } => "HashSetOp Except",
            SetOperator::Except { all: true } => "HashSetOp Except All",
        },
        Plan::With { .. } => "With",
        Plan::RemoteRead(read) => &read.request.label,
        Plan::RemoteWrite(write) => &write.request.label,
        Plan::CteScan(scan) => return format!("CTE Scan on {}", quote_identifier(&scan.name)),
        Plan::Recursive { .. } => "Recursive Union",
        Plan::Insert { table, .. } => return format!("Insert on {}", quote_identifier(&table.name)),
        Plan::Modify(modify) => {
            let verb = match modify.action {
                Action::Update(_) => "Update",
                Action::Delete => "Delete",
                Action::Lock(..) => return "LockRows".to_owned(),
            };
            return format!("{verb} on {}", quote_identifier(&modify.table.name));
        }
    };
    label.to_owned()
}

pub(super) fn details(plan: &Plan, names: &[String]) -> Vec<String> {
    let all = |terms: &[Expr]| list(terms, " AND ", |term| term.display(names));
    let details = match plan {
        Plan::Scan(Scan { filter: predicates, .. }) | Plan::Filter { predicates, .. } => {
            vec![("Filter", all(predicates))]
        }
        Plan::Join(join) => {
            let equality =
                |(left, right): &(Expr, Expr)| format!("({} = {})", left.display(names), right.display(names));
            vec![("Join Cond", list(&join.keys, " AND ", equality)), ("Join Filter", all(&join.predicates))]
        }
        Plan::Aggregate { groups, .. } => vec![("Group Key", list(groups, ", ", |(_, key)| key.display(names)))],
        Plan::GroupingSets { groups, sets, .. } => {
            let keys = |set: &Vec<usize>| format!("({})", list(set, ", ", |at| groups[*at].1.display(names)));
            vec![("Grouping Sets", list(sets, ", ", keys))]
        }
        Plan::Window(window) => vec![
            ("Partition Key", list(&window.partition, ", ", |key| Expr::Column(*key).display(names))),
            ("Order Key", list(&window.order, ", ", |key| sort_key(key, names))),
        ],
        Plan::TimeWindows(windows) => vec![
            ("Time", Expr::Column(windows.time).display(names)),
            ("Partition Key", list(&windows.partition, ", ", |key| Expr::Column(*key).display(names))),
            ("Closed By", all(windows.closed_by.as_slice())),
        ],
        Plan::DistinctOn { keys, .. } => vec![("Key", list(keys, ", ", |key| Expr::Column(*key).display(names)))],
        Plan::Relational(call) => {
            vec![("Compared", list(&call.fields[0][1..], ", ", |field| quote_identifier(&field.name).into()))]
        }
        Plan::RemoteRead(read) => read.request.details.clone(),
        Plan::RemoteWrite(write) => write.request.details.clone(),
        Plan::Sort { keys, .. } => vec![("Sort Key", list(keys, ", ", |key| sort_key(key, names)))],
        Plan::Insert { table, on_conflict: Some(conflict), .. } => {
            let arbiters: Vec<_> = table.indexes.iter().filter(|index| conflict.arbiters.contains(&index.id)).collect();
            vec![
                ("Conflict Resolution", if conflict.update.is_some() { "UPDATE" } else { "NOTHING" }.to_owned()),
                ("Conflict Arbiter Indexes", list(&arbiters, ", ", |index| quote_identifier(&index.name).into())),
                ("Conflict Filter", conflict.update.as_ref().map(|update| all(&update.filter)).unwrap_or_default()),
            ]
        }
        _ => Vec::new(),
    };
    details.into_iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!("{title}: {text}")).collect()
}

/// The label and the details.
pub(super) fn search(search: &weir_plan::Search<'_>, is_limited: bool, names: &[String]) -> (String, Vec<String>) {
    let (index, table) = (quote_identifier(search.index_name), quote_identifier(search.table_name));
    let mut details = vec![format!("Search: {}", search.query.display(names))];
    details.extend((*search.fuzzy != Expr::boolean(false)).then(|| format!("Fuzzy: {}", search.fuzzy.display(names))));
    (format!("{}Full-Text Search using {index} on {table}", if is_limited { "Top-N " } else { "" }), details)
}

pub(super) fn join(method: &str, kind: JoinKind, swapped: bool) -> String {
    let kind = match (kind, swapped) {
        (JoinKind::Inner, _) if method == "Nested Loop" => return method.to_owned(),
        (JoinKind::Inner, _) => "",
        (JoinKind::Full, _) => " Full",
        (JoinKind::Left, false) => " Left",
        (JoinKind::Left, true) => " Right",
        (JoinKind::Semi, false) => " Semi",
        (JoinKind::Semi, true) => " Right Semi",
        (JoinKind::Anti, false) => " Anti",
        (JoinKind::Anti, true) => " Right Anti",
    };
    format!("{method}{kind} Join")
}

/// The label of an index scan, and its condition if it has one.
pub(super) fn path(scan: &Scan, path: &Path<'_>, names: &[String]) -> (String, Option<String>) {
    let mut columns = path.index.keys.iter().map(|key| key_name(&scan.table, key));
    let equal = |(wanted, column)| format!("({column} {})", choice(wanted, names));
    let mut terms: Vec<String> = path.prefix.iter().zip(&mut columns).map(equal).collect();
    let column = columns.next().unwrap_or_default();
    for (edge, sign) in [(path.lower, ">"), (path.upper, "<")] {
        terms.extend(edge.map(|Edge { value, inclusive, is_pattern }| match is_pattern {
            true => format!("({column} starts as {})", value.display(names)),
            false => format!("({column} {sign}{} {})", if inclusive { "=" } else { "" }, value.display(names)),
        }));
    }
    let matching = |(key, query): &(usize, &Expr)| {
        format!("({} @@ {})", key_name(&scan.table, &path.index.keys[*key]), query.display(names))
    };
    terms.extend(path.searches.iter().map(matching));
    terms.dedup();
    let (backward, index) = (if path.reverse { " Backward" } else { "" }, quote_identifier(&path.index.name));
    let proviso = if path.unless_most_of.is_some() { ", unless the range is wide" } else { "" };
    let condition = (!terms.is_empty()).then(|| format!("Index Cond: {}{proviso}", terms.join(" AND ")));
    (format!("Index Scan{backward} using {index} on {}", relation(scan)), condition)
}

fn choice(wanted: &Wanted<'_>, names: &[String]) -> String {
    match wanted {
        Wanted::Null => "IS NULL".to_owned(),
        Wanted::Truth(truth) => format!("= {truth}"),
        Wanted::One(value) => format!("= {}", value.display(names)),
        Wanted::List(values) if values.len() > LONGEST_LIST => format!("IN {} values", values.len()),
        Wanted::List(values) => format!("IN ({})", list(values, ", ", |value| value.display(names))),
        Wanted::Elements(array) => format!("= ANY ({})", array.display(names)),
    }
}

fn sort_key(SortKey { column, direction }: &SortKey, names: &[String]) -> String {
    let suffix = match (direction.descending, direction.nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    };
    format!("{}{suffix}", Expr::Column(*column).display(names))
}

fn relation(scan: &Scan) -> String {
    let alias = scan.alias.iter().filter(|alias| **alias != scan.table.name);
    let names: Vec<_> = [&scan.table.name].into_iter().chain(alias).map(|name| quote_identifier(name)).collect();
    names.join(" ")
}

fn list<T>(items: &[T], separator: &str, text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(separator)
}
