//! `examples/leaderboard.sql`, against the model that also checks the benchmark.

#[path = "../../../../../bench/src/workload/leaderboard_model.rs"]
mod model;

use model::{BALLOTS, Ballot, Rules};

use super::Example;

const RULES: Rules = Rules { contestants: 25, window: 100, slide: 10, threshold: 250 };

#[test]
fn the_outcome_is_that_of_the_rules() {
    let mut show = Example::run("leaderboard");
    let accepted = check(&mut show, 2000);
    assert!((1000..1900).contains(&accepted), "many are accepted, and many are not: {accepted}");
    assert!(show.printed.contains(&format!("\n2000,{accepted}\n")), "{}", show.printed);

    // Only the last two count: a new phone, and one whose contestant has gone.
    let freed = "SELECT min(phone) FROM ballots WHERE contestant IN (SELECT contestant FROM removed) \
        AND phone NOT IN (SELECT phone FROM votes)";
    let planted = format!(
        "INSERT INTO ballots VALUES (1, 9990000001, 1), (3001, 9990000002, 26), (3002, (SELECT min(phone) FROM votes), 1), \
         (3003, 9990000003, (SELECT min(contestant) FROM removed)), (3004, 9990000004, 1), (3005, ({freed}), 1) \
         ON CONFLICT DO NOTHING"
    );
    show.execute(&[&planted, "CALL sys.drain()"]);
    assert_eq!(show.lines("SELECT id FROM votes WHERE id > 3000 ORDER BY id"), ["3004", "3005"]);
    assert_eq!(check(&mut show, 2005), accepted + 2);

    // The window has outlasted the restart.
    let more = "INSERT INTO ballots SELECT n, 9980000000 + n, 2 FROM generate_series(4001, 4010) n";
    show.execute(&[more, "CALL sys.drain()"]);
    assert_eq!(check(&mut show, 2015), accepted + 12);
}

/// Gives how many ballots were accepted.
fn check(show: &mut Example, sent: usize) -> u64 {
    let ballot = |line: &String| Ballot::parse(line.split('|')).unwrap();
    let ballots: Vec<_> = show.lines(BALLOTS).iter().map(ballot).collect();
    assert_eq!(ballots.len(), sent);
    let outcome = model::replay(RULES, &ballots);
    for (sql, rows) in outcome.answers() {
        assert_eq!(show.lines(sql), Vec::from_iter(rows.iter().map(|row| row.join("|"))), "{sql}");
    }
    outcome.accepted
}
