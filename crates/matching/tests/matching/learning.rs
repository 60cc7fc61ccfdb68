use weir_matching::{Index, Model, THRESHOLD, duplicates};

use crate::table::{Table, Threads, values};

#[test]
fn people_are_found_among_households() {
    let [precision, recall] = Table::people(800, 4, 1).quality();
    assert!(precision > 0.98 && recall > 0.97, "{precision} {recall}");
}

#[test]
fn an_address_counts_for_more_where_nobody_shares_one() {
    let score = |largest| {
        let table = Table::people(800, largest, 2);
        let (index, mut row) = (table.index(), table.rows[0].clone());
        (row[0], row[2]) = (String::new(), String::new());
        index.reasons(&index.probe(&values(&row)), 0).score
    };
    assert!(score(1) > 0.95 && score(5) < 0.5, "{} {}", score(1), score(5));
}

#[test]
fn a_table_without_duplicates_has_none_found() {
    let (all, mut table) = (Table::people(800, 4, 3), Table::people(0, 1, 0));
    table.rows.extend(all.rows.iter().enumerate().filter(|(at, _)| all.truth[*at] == *at).map(|(_, row)| row.clone()));
    assert_eq!(table.groups(), Vec::<Vec<u32>>::new());
    // It still knows a duplicate when one comes.
    let (index, mut row) = (table.index(), table.rows[7].clone());
    row[1].pop();
    let found = index.search(&index.probe(&values(&row)), 0.9);
    assert_eq!(Vec::from_iter(found.iter().map(|(row, _)| *row)), [7]);
}

#[test]
fn a_column_of_noise_does_no_harm() {
    let (mut table, mut random) = (Table::people(500, 3, 4), fastrand::Rng::with_seed(4));
    table.header.extend(["loaded_on".to_owned(), "row_id".to_owned()]);
    for row in &mut table.rows {
        row.extend([format!("2024-{:02}-{:02}", random.u32(1..13), random.u32(1..29)), random.u64(..).to_string()]);
    }
    let [precision, recall] = table.quality();
    assert!(precision > 0.97 && recall > 0.96, "{precision} {recall}");
}

#[test]
fn the_threads_change_nothing() {
    let table = Table::people(1200, 3, 5);
    let run = |threads| duplicates(table.records(), THRESHOLD, &Threads(threads)).unwrap();
    assert_eq!(run(1), run(3));
}

#[test]
fn reasons_add_up_to_the_score() {
    let index = Table::people(100, 3, 6).index();
    let pairs = index.pairs(0.01, &Threads(1)).unwrap();
    assert!(pairs.len() > 100);
    for pair in pairs {
        let reasons = index.reasons_between(pair.left, pair.right);
        let sum = reasons.prior + reasons.columns.iter().map(|reason| reason.weight).sum::<f32>();
        assert!((sum - pair.weight).abs() < 1e-3 && (reasons.score - pair.score).abs() < 1e-5, "{pair:?} {reasons:?}");
    }
}

#[test]
fn a_stored_model_scores_as_it_did_and_holds_no_value() {
    let table = Table::people(200, 3, 7);
    let index = table.index();
    let stored = serde_json::to_string(index.model()).unwrap();
    assert!(!stored.contains(&table.rows[0][1]));
    let model: Model = serde_json::from_str(&stored).unwrap();
    let opened = Index::open(model, table.records(), &Threads(1)).unwrap();
    let pairs = |index: &Index| index.pairs(THRESHOLD, &Threads(1)).unwrap();
    assert_eq!(pairs(&opened), pairs(&index));
}
