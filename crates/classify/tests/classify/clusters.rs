use std::collections::BTreeSet;

use weir_classify::{Clusters, Stopped, cluster};

use crate::messages::{Limits, messages};

fn clusters(rows: &[(String, &str)], wanted: Option<usize>) -> Clusters {
    cluster(&Vec::from_iter(rows.iter().map(|(text, _)| text.as_str())), wanted, &()).unwrap()
}

/// How many different pairs of a topic and a cluster there are.
fn pairings(rows: &[(String, &str)], found: &Clusters) -> usize {
    BTreeSet::from_iter(rows.iter().map(|row| row.1).zip(&found.members)).len()
}

#[test]
fn finds_the_topics_and_how_many_there_are() {
    for (count, wanted) in [(16, None), (16, Some(4)), (60, None), (400, Some(4))] {
        let rows = messages(count, 1);
        let found = clusters(&rows, wanted);
        assert_eq!((found.terms.len(), pairings(&rows, &found)), (4, 4), "{count} rows: {:?}", found.terms);
        assert!(found.terms.iter().flatten().all(|term| term != "the"), "{:?}", found.terms);
    }
}

#[test]
fn texts_beyond_the_sample_join_their_topic() {
    let rows = messages(11_000, 2);
    assert_eq!(pairings(&rows, &clusters(&rows, Some(4))), 4);
}

#[test]
fn gives_as_many_clusters_as_are_wanted() {
    let rows = messages(30, 3);
    for wanted in [1, 2, 3, 7, 30, 100] {
        let found = clusters(&rows, Some(wanted));
        assert_eq!(BTreeSet::from_iter(&found.members).len(), wanted.min(30));
        assert_eq!(found.terms.len(), wanted.min(30));
    }
}

#[test]
fn the_order_of_rows_changes_nothing() {
    let mut rows = messages(100, 4);
    let mut first = clusters(&rows, None);
    rows.reverse();
    first.members.reverse();
    assert_eq!(clusters(&rows, None), first);
}

#[test]
fn copies_stay_together_and_strangers_apart() {
    let texts = ["red wine", "", "blue sky", "red wine", "?!", "blue sky", "red wine", "zebra"];
    for wanted in [None, Some(3)] {
        let found = cluster(&texts, wanted, &()).unwrap();
        assert_eq!(found.members, [Some(0), None, Some(1), Some(0), None, Some(1), Some(0), Some(2)]);
        assert_eq!(found.terms[0], ["red", "wine"]);
    }
    let found = cluster(&["late parcel", "lost parcel", "zebra"], Some(2), &()).unwrap();
    assert_eq!(found.members, [Some(0), Some(0), Some(1)]);
    assert_eq!(cluster(&[], Some(3), &()), Ok(Clusters { members: vec![], terms: vec![] }));
}

#[test]
fn heeds_its_host() {
    let rows = messages(400, 1);
    for host in Limits::tight() {
        assert_eq!(cluster(&Vec::from_iter(rows.iter().map(|row| &*row.0)), None, &host), Err(Stopped));
    }
}
