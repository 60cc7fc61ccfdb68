//! Which partial and expression indexes a scan may use, also when its literals are lifted.

use weir_plan::{Expr, Parameters, Plan, Scan, Statement};

use crate::fixture::plan;

/// The places of `medium`'s indexes: on `day` where `n > 10 AND label IS NOT NULL`, and on `substr(label, 1, 2)`.
const PARTIAL: usize = 1;
const PREFIX: usize = 2;

fn filtered(condition: &str) -> Statement {
    plan(&format!("SELECT id FROM medium WHERE {condition}"), Parameters::LiftLiterals).unwrap()
}

fn scan(plan: &Plan) -> &Scan {
    let Plan::Scan(scan) = plan else { panic!("{plan:?}") };
    scan
}

#[test]
fn a_partial_index_serves_only_filters_that_imply_its_predicate() {
    for (condition, usable) in [
        ("n > 10 AND label IS NOT NULL", true),
        ("11 <= n AND lower(label) = 'a'", true),
        ("n IN (11, 12) AND label LIKE 'a%'", true),
        ("(n = 11 OR n > 20) AND label <> ''", true),
        ("n >= 10 AND label = 'a'", false),
        ("n < 20 AND label = 'a'", false),
        ("n <> 10 AND label = 'a'", false),
        ("n IN (10, 11) AND label = 'a'", false),
        ("(n = 11 OR id = 1) AND label = 'a'", false),
        ("n > 10 AND label IS DISTINCT FROM 'a'", false),
        ("n > 10 AND coalesce(label, 'a') = 'a'", false),
        ("n > 10", false),
    ] {
        assert_eq!(scan(&filtered(condition).plan).can_use(PARTIAL), usable, "{condition}");
    }
}

#[test]
fn only_the_literals_that_decide_about_an_index_stay_in_the_plan() {
    for (condition, is_key) in [("substr(label, 1, 2) = 'ab'", true), ("substr(label, 1, 3) = 'ab'", false)] {
        let statement = filtered(condition);
        let scan = scan(&statement.plan);
        let Expr::Compare { left, .. } = &scan.filter[0] else { panic!() };
        assert_eq!((scan.is_key(PREFIX, 0, left), statement.literals.len()), (is_key, 1), "{condition}");
    }
    assert_eq!(filtered("n > 15 AND label = 'a' AND day = '2020-01-01'").literals.len(), 2);
}
