//! Random changes and decisions, with all that a matcher promises checked after each few.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use weir_database::Connection;
use weir_simulation::seeds;

use super::{MATCHER, SCHEMA, clusters};
use crate::driver::{Sql, connect, in_folder};

const KEYS: i32 = 60;
const PERSONS: i32 = 25;

#[test]
fn clusters_follow_rows_and_decisions_and_keep_their_names() {
    for seed in seeds(3) {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let mut db = connect(&in_folder(folder.path()));
        db.ok(&format!("{SCHEMA}; {MATCHER}"));
        let mut before = BTreeMap::new();
        for round in 0..60 {
            let place = format!("seed {seed}, round {round}");
            // The matcher takes a round in one step, so what it has in between need not be known.
            let is_paused = rng.u8(..4) == 0;
            db.ok(if is_paused { "ALTER MATCHER same PAUSE; BEGIN" } else { "BEGIN" });
            (0..rng.u8(1..6)).for_each(|_| change(&mut db, &mut rng));
            check_found(&mut db, &place);
            db.ok(if rng.u8(..8) == 0 { "ROLLBACK" } else { "COMMIT" });
            if rng.u8(..10) == 0 {
                drop(db);
                db = connect(&in_folder(folder.path()));
            }
            check_found(&mut db, &place);
            if is_paused {
                db.ok("ALTER MATCHER same RESUME");
            }
            let after = clusters(&mut db, &place);
            check_names(&before, &after, &place);
            check_members(&mut db, &after, &place);
            before = after;
        }
    }
}

fn change(db: &mut Connection, rng: &mut Rng) {
    let (key, other, person) = (rng.i32(0..KEYS), rng.i32(0..KEYS), rng.i32(0..PERSONS));
    let has_both = db.rows(&format!("SELECT id FROM people WHERE id IN ({key}, {other})")).len() == 2;
    let sql = match rng.u8(..20) {
        0..10 => format!(
            "INSERT INTO people SELECT {key}, *, {person} FROM person({person}, {}) ON CONFLICT (id) DO UPDATE \
            SET (name, born, email, seen) = (excluded.name, excluded.born, excluded.email, excluded.seen)",
            rng.bool()
        ),
        10..12 => format!("DELETE FROM people WHERE id = {key}"),
        12 => format!("SAVEPOINT s; UPDATE people SET name = 'x', email = NULL WHERE id < {key}; ROLLBACK TO s"),
        13..15 if has_both => format!("ALTER MATCHER same MATCH ({key}, {other})"),
        15..18 => {
            let twins = "SELECT a.id || ', ' || b.id FROM people a JOIN people b USING (seen) WHERE a.id < b.id";
            let Some(pair) = rng.choice(db.rows(&format!("{twins} ORDER BY 1"))) else { return };
            format!("ALTER MATCHER same SEPARATE ({pair})")
        }
        18 => {
            let pairs = db.rows("SELECT right_key || ', ' || left_key FROM sys.matcher_decisions");
            let Some(pair) = rng.choice(pairs) else { return };
            format!("ALTER MATCHER same FORGET ({pair})")
        }
        _ => "ALTER MATCHER same RETRAIN".to_owned(),
    };
    db.ok(&sql);
}

/// Each person is found as just the rows that the table has of that person.
fn check_found(db: &mut Connection, place: &str) {
    let found = format!(
        "SELECT n, key FROM generate_series(0, {PERSONS}) n, person(n) p, find_matches('same', to_jsonb(p), 0.5) ORDER BY 1, 2"
    );
    assert_eq!(db.rows(&found), db.rows("SELECT seen, id FROM people ORDER BY 1, 2"), "{place}");
}

/// A cluster that holds the key of an earlier one is named by such a key.
fn check_names(before: &BTreeMap<i32, i32>, after: &BTreeMap<i32, i32>, place: &str) {
    let names = BTreeSet::from_iter(before.values());
    let is_kept = |name: &&i32| after.get(name).is_none_or(|now| names.contains(now));
    assert!(names.iter().all(is_kept), "{place}: {before:?} became {after:?}");
}

/// Decisions hold unless later ones forbid it. A person about whom there is none has just one cluster, alone.
fn check_members(db: &mut Connection, clusters: &BTreeMap<i32, i32>, place: &str) {
    let numbers = |row: String| Vec::from_iter(row.split('|').map(|number| number.parse::<i32>().unwrap()));
    let decided = "SELECT left_key, right_key, (decision = 'match')::int FROM sys.matcher_decisions WHERE in_force";
    let decisions = Vec::from_iter(db.rows(decided).into_iter().map(numbers));
    let (mut groups, mut apart) = (BTreeMap::from_iter(clusters.keys().map(|key| (*key, *key))), Vec::new());
    for decision in decisions.iter().rev() {
        let (left, right, is_match) = (decision[0], decision[1], decision[2] == 1);
        let (a, b) = (groups[&left], groups[&right]);
        let is_barred = apart.iter().any(|(x, y)| [(a, b), (b, a)].contains(&(groups[x], groups[y])));
        match is_match {
            true if is_barred => continue,
            true => groups.values_mut().filter(|group| **group == a).for_each(|group| *group = b),
            false if a == b => continue,
            false => apart.push((left, right)),
        }
        assert_eq!(clusters[&left] == clusters[&right], is_match, "{place}: {decision:?} in {clusters:?}");
    }
    let persons = Vec::from_iter(db.rows("SELECT id, seen FROM people").into_iter().map(numbers));
    let is_decided = |key: i32| decisions.iter().any(|decision| decision[..2].contains(&key));
    let decided = BTreeSet::from_iter(persons.iter().filter(|row| is_decided(row[0])).map(|row| row[1]));
    for own in persons.iter().filter(|row| !decided.contains(&row[1])) {
        let is_right = |other: &Vec<i32>| (clusters[&own[0]] == clusters[&other[0]]) == (own[1] == other[1]);
        assert!(persons.iter().all(is_right), "{place}: {own:?} of {persons:?} in {clusters:?}");
    }
}
