use weir_matching::{Index, THRESHOLD};

use crate::table::{Table, Threads, values};

#[test]
fn an_index_that_has_followed_changes_answers_as_a_new_one() {
    let (all, mut random) = (Table::people(300, 3, 8), fastrand::Rng::with_seed(8));
    let model = all.index().model().clone();
    let mut table = Table { rows: all.rows[..200].to_vec(), ..all.clone() };
    let mut changed = Index::open(model.clone(), table.records(), &Threads(1)).unwrap();
    let mut live = Vec::from_iter(0..200);
    for _ in 0..3000 {
        if random.u8(..5) < 2 && !live.is_empty() {
            let at = random.usize(..live.len());
            changed.remove(live.remove(at));
            table.rows.remove(at);
        } else {
            let row = random.choice(&all.rows).unwrap();
            live.push(changed.insert(&values(row)));
            table.rows.push(row.clone());
        }
    }
    let fresh = Index::open(model, table.records(), &Threads(1)).unwrap();
    assert_eq!(changed.len(), fresh.len());
    let mut found = 0;
    for row in &all.rows {
        let search = |index: &Index, name: &dyn Fn(u32) -> u32| {
            let found = index.search(&index.probe(&values(row)), THRESHOLD);
            let mut found = Vec::from_iter(found.into_iter().map(|(row, score)| (name(row), score.to_bits())));
            found.sort_unstable();
            found
        };
        let expected = search(&fresh, &|row| live[row as usize]);
        assert_eq!(search(&changed, &|row| row), expected);
        found += expected.len();
    }
    assert!(found > 500);
}

#[test]
fn a_row_has_as_neighbours_the_rows_that_it_is_paired_with() {
    let index = Table::people(200, 3, 9).index();
    let pairs = index.pairs(0.99, &Threads(1)).unwrap();
    assert!(pairs.len() > 200);
    for pair in pairs {
        assert!(index.neighbours(pair.right, 0.99).iter().any(|found| found.right == pair.left), "{pair:?}");
    }
}

#[test]
fn a_name_and_a_birth_are_enough_to_search_by() {
    let mut index = Table::people(500, 2, 10).index();
    let stored = ["John", "Smith", "1970-01-02", "4 Mill Road", "Leeds", "0113 496 0101"].map(Some);
    let row = index.insert(&stored);
    let probe = [Some("Jon"), Some("Smyth"), Some("1970-01-02")];
    assert_eq!(index.search(&index.probe(&probe), THRESHOLD).first().map(|(row, _)| *row), Some(row));
    index.remove(row);
    assert_eq!(index.search(&index.probe(&probe), THRESHOLD), []);
}
