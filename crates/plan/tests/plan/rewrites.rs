//! What each rule does to a plan, and where it must hold back.

use weir_plan::{Parameters, Plan, define_view, plan_view};

use crate::fixture::{outline, plan, with_environment};

/// Each case is a query and the outline of its plan.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (sql, expected) in cases {
        let statement = plan(sql, Parameters::None).unwrap();
        assert!(statement.plan.free_columns().is_empty(), "{sql} reads a column that nothing defines");
        let got = outline(&statement.plan, &statement.column_names);
        if got != *expected {
            wrong.push(format!("{sql}\n    expected {expected}\n    got      {got}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn constants_are_folded_and_logic_is_simplified() {
    check(&[
        ("SELECT 1 FROM small WHERE 2 + 3 < n AND true", "small[(n > 5)]"),
        ("SELECT 1 FROM small WHERE NOT (n < 1 OR id = 2)", "small[(n >= 1), (id <> 2)]"),
        ("SELECT 1 FROM small WHERE id = 1 OR id = 2", "small[(id IN (1, 2))]"),
        ("SELECT 1 FROM small WHERE id = ANY ('{1,2}')", "small[(id IN (1, 2))]"),
        (
            "SELECT 1 FROM small WHERE day < date '2020-01-01' + interval '36 hours'",
            "small[(day <= '2020-01-02'::date)]",
        ),
        ("SELECT 1 FROM small WHERE n > 1 / 0", "small[(n > (1 / 0))]"),
    ]);
}

#[test]
fn filters_go_as_far_down_as_is_safe() {
    check(&[
        ("SELECT 1 FROM (SELECT id + 1 AS next FROM small) s WHERE next > 2", "small[((id + 1) > 2)]"),
        (
            "SELECT label FROM small GROUP BY label HAVING label > 'a' AND count(*) > 1",
            "Filter[(count > 1)](Aggregate(small[(label > 'a')]))",
        ),
        ("SELECT 1 FROM (SELECT id FROM small LIMIT 3) s WHERE id > 2", "Filter[(id > 2)](Limit(small))"),
        ("SELECT 1 FROM (SELECT random() AS r FROM small) s WHERE r > 2", "Filter[(r > 2)](small)"),
        ("WITH c AS (SELECT * FROM small) SELECT 1 FROM c WHERE id = 2", "small[(id = 2)]"),
        (
            "WITH c AS MATERIALIZED (SELECT * FROM small) SELECT 1 FROM c WHERE id = 2",
            "With(small, Filter[(id = 2)](CteScan))",
        ),
        (
            "SELECT 1 FROM (SELECT id FROM small a UNION ALL SELECT parent FROM medium b) s WHERE id = 2",
            "SetOperation(a[(a.id = 2)], b[(b.parent = 2)])",
        ),
    ]);
}

#[test]
fn outer_joins_keep_their_padded_rows_unless_a_filter_drops_them() {
    let join = |rest| format!("SELECT b.n FROM medium a {rest}");
    check(&[
        (
            &join("LEFT JOIN small b ON b.id = a.parent AND b.n > 1 AND a.n > 2"),
            "Left[a.parent = b.id, (a.n > 2)](a, b[(b.n > 1)])",
        ),
        (
            &join("LEFT JOIN small b ON b.id = a.parent WHERE b.n IS NULL"),
            "Filter[(b.n IS NULL)](Left[a.parent = b.id](a, b))",
        ),
        (&join("LEFT JOIN small b ON b.id = a.parent WHERE b.n > 1"), "Inner[a.parent = b.id](a, b[(b.n > 1)])"),
        (&join("FULL JOIN small b ON b.id = a.parent WHERE b.n > 1"), "Left[b.id = a.parent](b[(b.n > 1)], a)"),
        (&join("LEFT JOIN small b USING (id) WHERE id = 7"), "Left[a.id = b.id](a[(a.id = 7)], b[(b.id = 7)])"),
    ]);
}

#[test]
fn a_left_join_comes_after_the_inner_ones_or_not_at_all() {
    check(&[
        (
            "SELECT b.n FROM medium a LEFT JOIN large b ON b.id = a.parent JOIN small c ON c.id = a.id",
            "Left[a.parent = b.id](Inner[a.id = c.id](a, c), b)",
        ),
        ("SELECT a.n FROM medium a LEFT JOIN small b ON b.id = a.parent LEFT JOIN small c ON c.id = b.parent", "a"),
        ("SELECT a.n FROM medium a LEFT JOIN small b ON b.parent = a.id", "Left[a.id = b.parent](a, b)"),
    ]);
}

#[test]
fn inner_joins_follow_their_keys_with_the_smaller_side_on_the_right() {
    check(&[
        (
            "SELECT 1 FROM small s, large l, medium m WHERE l.parent = m.id AND m.parent = s.id",
            "Inner[l.parent = m.id](l, Inner[m.parent = s.id](m, s))",
        ),
        (
            "SELECT 1 FROM small s, medium m WHERE (m.parent = s.id AND m.n = 1) OR (m.parent = s.id AND s.n = 2)",
            "Inner[m.parent = s.id, ((m.n = 1) OR (s.n = 2))](m, s)",
        ),
    ]);
}

#[test]
fn the_smallest_join_does_not_go_first_if_the_whole_would_cost_more() {
    check(&[(
        "SELECT 1 FROM large a, small b, medium c, large d \
         WHERE a.day < b.day AND a.n = c.n AND c.n = d.n AND c.label IS NULL AND d.parent > 0",
        "Inner[d.n = c.n](d[(d.parent > 0)], Inner[(a.day < b.day)](Inner[a.n = c.n](a, c[(c.label IS NULL)]), b))",
    )]);
}

#[test]
fn subqueries_become_joins_where_that_is_the_same() {
    let filter = |test| format!("SELECT 1 FROM medium m WHERE {test}");
    check(&[
        (
            &filter("EXISTS (SELECT FROM large l WHERE l.parent = m.id AND l.n > 1)"),
            "Semi[m.id = l.parent](m, l[(l.n > 1)])",
        ),
        (&filter("NOT EXISTS (SELECT 1 FROM large l WHERE l.parent = m.id)"), "Anti[m.id = l.parent](m, l)"),
        (&filter("n IN (SELECT n FROM small s)"), "Semi[m.n = s.n](m, s)"),
        (&filter("id IN (SELECT parent FROM small s)"), "Inner[m.id = s.parent](m, Aggregate(s))"),
        (&filter("id = (SELECT max(id) FROM small s)"), "LateralInner(Values, m[(m.id = key)])"),
        (&filter("n NOT IN (SELECT n FROM small s)"), "Filter[(NOT ((m.n = s.n) FOR ANY ROW OF subquery))](m)"),
        (&filter("EXISTS (SELECT FROM small s WHERE s.id = m.id OFFSET 1)"), "Filter[EXISTS (subquery)](m)"),
    ]);
}

#[test]
fn a_correlated_aggregate_becomes_a_join_if_that_is_safe_and_pays() {
    let filter = |from, value| format!("SELECT 1 FROM {from} o WHERE n > (SELECT {value})");
    let kept = "Filter[(o.n > (subquery))](o)";
    check(&[
        (
            &filter("medium", "count(*) FROM large l WHERE l.parent = o.id"),
            "Filter[(o.n > COALESCE(count, 0))](Left[o.id = l.parent](o, Aggregate(l)))",
        ),
        (&filter("small", "count(*) FROM large l WHERE l.parent = o.id"), kept),
        (&filter("medium", "count(*) FROM large l WHERE l.id = o.parent"), kept),
        (&filter("medium", "count(*) FROM large l WHERE l.parent > o.id"), kept),
        (&filter("medium", "max(1 / n) FROM large l WHERE l.parent = o.id"), kept),
    ]);
}

#[test]
fn windows_share_a_sort_and_let_filters_on_their_partitions_pass() {
    check(&[
        (
            "SELECT count(*) OVER (ORDER BY n), rank() OVER (ORDER BY n, id), sum(id) OVER (ORDER BY n) FROM small",
            "Window(Window(Sort(small)))",
        ),
        (
            "SELECT r FROM (SELECT *, rank() OVER (PARTITION BY n) AS r FROM small) s WHERE n = 1 AND id = 2",
            "Filter[(id = 2)](Window(Sort(small[(n = 1)])))",
        ),
    ]);
}

#[test]
fn a_scan_keeps_only_the_columns_that_are_read() {
    let statement = plan("SELECT label FROM (SELECT *, id + 1 FROM large) l WHERE n > 1", Parameters::None).unwrap();
    let Plan::Scan(scan) = &statement.plan else { panic!("{:?}", statement.plan) };
    assert_eq!(scan.columns.iter().map(|(position, _)| *position).collect::<Vec<_>>(), [2, 4]);
}

#[test]
fn a_view_is_planned_without_regard_to_sizes() {
    let sql = "SELECT 1 FROM small s JOIN large l ON l.parent = s.id";
    let weir_parser::ast::Statement::Query(query) = &weir_parser::parse(sql).unwrap()[0].statement else { panic!() };
    let query = weir_parser::ast::Sourced { node: (**query).clone(), text: sql.to_owned() };
    let (view, _) = with_environment(|env| define_view(&query, env)).unwrap();
    let statement = with_environment(|env| plan_view(&view, env)).unwrap();
    assert_eq!(outline(&statement.plan, &statement.column_names), "Inner[s.id = l.parent](s, l)");
}

#[test]
fn a_function_that_returns_a_record_needs_no_join() {
    check(&[
        ("SELECT a FROM small, pair(n)", "small"),
        ("SELECT a FROM small LEFT JOIN pair(n) ON true", "small"),
        ("SELECT a FROM small, pair(n) WHERE b > 1 AND n > 2", "Filter[(field(pair, 1) > 1)](small[(n > 2)])"),
        ("SELECT a FROM small LEFT JOIN pair(n) ON b > 1", "LateralLeft(small, Filter[(field(pair, 1) > 1)](Values))"),
    ]);
}

#[test]
fn the_fields_of_a_record_share_its_call() {
    fn calls(plan: &Plan, names: &[String]) -> usize {
        let mut count = 0;
        plan.for_each_expr(&mut |expr| count += expr.display(names).matches("pair(").count());
        plan.for_each_input(&mut |input| count += calls(input, names));
        count
    }
    for (sql, expected) in [
        ("SELECT (pair(n)).* FROM small", 1),
        ("SELECT (pair(n)).*, (pair(id)).* FROM small", 2),
        ("SELECT (pair(n)).a, sum((pair(n)).b) FROM small GROUP BY 1", 1),
        ("SELECT CASE WHEN (pair(n)).a > 0 THEN (pair(n)).b END FROM small", 1),
        ("SELECT CASE WHEN n > 0 THEN (pair(1 / n)).a + (pair(1 / n)).b END FROM small", 2),
        ("SELECT (pair(random()::int)).* FROM small", 2),
    ] {
        let statement = plan(sql, Parameters::None).unwrap();
        assert_eq!(calls(&statement.plan, &statement.column_names), expected, "{sql}");
    }
}
