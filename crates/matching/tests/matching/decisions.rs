use weir_matching::{Decision, Member, Row, THRESHOLD};

use crate::table::{Table, Threads, groups};

fn decide(table: &Table, decisions: &[(Row, Row, bool)]) -> Vec<Member> {
    let (index, rows) = (table.index(), Vec::from_iter(0..table.rows.len() as Row));
    let decisions = Vec::from_iter(decisions.iter().map(|&(left, right, same)| Decision { left, right, same }));
    let pairs = index.pairs(THRESHOLD, &Threads(1)).unwrap();
    index.cluster(&rows, &pairs, &decisions, THRESHOLD, &Threads(1)).unwrap()
}

fn copies() -> Table {
    Table::new(&format!("name|born\n{}Boris Zelenko|1955-11-30", "Ada Quill|1970-01-02\n".repeat(3)))
}

#[test]
fn of_two_decisions_that_conflict_the_later_wins() {
    assert_eq!(groups(&decide(&copies(), &[(0, 3, false), (3, 0, true)])), [[0, 1, 2, 3]]);
    assert_eq!(groups(&decide(&copies(), &[(0, 3, true), (3, 0, false)])), [[0, 1, 2]]);
}

#[test]
fn copies_that_are_kept_from_the_first_stay_together() {
    let members = decide(&copies(), &[(0, 1, false), (0, 2, false)]);
    assert_eq!(groups(&members), [[1, 2]]);
    assert!(members[0].score == 1.0 && members[1].score < 1.0 && members[2].score < 1.0, "{members:?}");
}

#[test]
fn decisions_that_agree_with_each_other_all_hold() {
    let (table, mut random) = (Table::people(40, 3, 11), fastrand::Rng::with_seed(11));
    // Any labelling gives such decisions.
    let labels = Vec::from_iter(table.rows.iter().map(|_| random.u8(..3)));
    let decision = |_| {
        let left = random.u32(..labels.len() as Row - 3);
        let right = left + random.u32(1..4);
        (left, right, labels[left as usize] == labels[right as usize])
    };
    let decisions = Vec::from_iter((0..120).map(decision));
    let members = decide(&table, &decisions);
    for (left, right, same) in decisions {
        assert_eq!(members[left as usize].cluster == members[right as usize].cluster, same);
    }
}
