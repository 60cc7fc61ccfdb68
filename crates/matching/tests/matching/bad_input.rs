use std::sync::atomic::{AtomicUsize, Ordering};

use weir_matching::{Column, Host, Index, Kind, MOST_COLUMNS, Records, Stopped, THRESHOLD, Typed, duplicates, link};

use crate::table::{Table, Threads, cells, word};

#[test]
fn values_that_thousands_share_merge_nothing() {
    let (mut table, mut random) = (Table::people(300, 2, 12), fastrand::Rng::with_seed(12));
    for at in 0..9000 {
        let row = match at % 3 {
            0 => cells("unknown|unknown|1900-01-01|N/A||"),
            // No list has these.
            1 => cells(&format!("Walk|In|1970-01-01||{}|", ["Leeds", "York", "Hull", "Bath"][at % 4])),
            _ => cells(&format!("{}|{}|1970-01-01|||0113 496 0000", word(&mut random), word(&mut random))),
        };
        table.push(row, table.rows.len());
    }
    let [precision, recall] = table.quality();
    assert!(precision > 0.97 && recall > 0.95, "{precision} {recall}");
}

#[test]
fn strangers_who_share_a_phone_and_a_mailbox_stay_apart() {
    for (sharers, born) in [(50, None), (500, None), (2000, Some("1977-07-07"))] {
        let (mut table, mut random) =
            (Table::new("first_name|last_name|born|street|phone|email"), fastrand::Rng::with_seed(16));
        let given = Vec::from_iter((0..16).map(|_| word(&mut random)));
        for at in 0..4000 {
            let mut row = vec![
                given[at % 16].clone(),
                word(&mut random),
                format!("{}-{:02}-{:02}", random.u32(1940..2008), random.u32(1..13), random.u32(1..29)),
                format!("{} {} St", random.u32(1..999), word(&mut random)),
                random.u64(2_000_000_000..9_000_000_000).to_string(),
                format!("{}@example.com", random.u64(..)),
            ];
            if at < sharers {
                (row[4], row[5]) = ("212-736-5000".into(), "frontdesk@example.org".into());
                row[2] = born.map_or(row[2].clone(), str::to_owned);
            }
            table.rows.push(row);
        }
        assert_eq!(table.groups(), Vec::<Vec<u32>>::new(), "{sharers}");
    }
}

#[test]
fn a_crowd_of_equal_made_up_rows_is_neither_merged_nor_linked() {
    for row in ["erased|erased|erased|erased|", "Walkin Kunde|1 Store Rd|||1977-07-07"] {
        let table = Table::new(&format!("name|street|phone|email|born\n{}", format!("{row}\n").repeat(4000)));
        assert_eq!(table.groups(), Vec::<Vec<u32>>::new());
        assert_eq!(link(table.records(), 2000, THRESHOLD, &Threads(1)), Ok(Vec::new()));
    }
}

#[test]
fn thousands_of_copies_of_a_whole_person_are_one_cluster_of_few_pairs() {
    let mut table = Table::people(100, 2, 13);
    let first = table.rows.len();
    table.rows.extend(vec![cells("Ada|Quill|1970-01-02|4 Mill Road|Leeds|0113 496 0101"); 5000]);
    table.rows.push(cells("Ada|Quil|1970-01-02|4 Mill Rd||0113 496 0101"));
    assert!(table.members()[first..].iter().all(|member| member.cluster as usize == first));
    assert!(table.index().pairs(THRESHOLD, &Threads(1)).unwrap().len() < 6000);
}

#[test]
fn empty_tables_and_rows_are_no_error() {
    assert_eq!(Table::new("name|born").members(), []);
    assert_eq!(Table::new("name|born\n|\n|\n?!|--").groups(), Vec::<Vec<u32>>::new());
    assert_eq!(duplicates(Records::new(&[]), THRESHOLD, &Threads(1)), Ok(Vec::new()));
    for first_right in 0..=1 {
        assert_eq!(link(Table::new("name\nAda Quill").records(), first_right, THRESHOLD, &Threads(1)), Ok(Vec::new()));
    }
}

#[test]
fn no_text_of_any_kind_panics_or_gives_a_score_that_is_no_probability() {
    let pieces = "a|b|Smith|van|Dr|Jr|Inc|the|apt|str|1|12|2024|19700101|99999999999|1e308|-|/|.|,|@|+|<|&|&#x;|&#233;|;| | |\
        '|é|ß|東京|Иван|محمد|🙂|\u{301}|\u{0}|May|ii|d|x1|0";
    let (pieces, mut random) = (Vec::from_iter(pieces.split('|')), fastrand::Rng::with_seed(14));
    for round in 0..150 {
        let width = if round == 0 { MOST_COLUMNS } else { random.usize(1..5) };
        let column = |_| {
            let name = random.choice(["name", "title", "first", "address", "born", "year", "price", "", "é"]).unwrap();
            let typed = random.choice([Typed::Text, Typed::Text, Typed::Date, Typed::Integer, Typed::Real]).unwrap();
            Column { name: name.into(), typed, kind: random.choice(Kind::ALL).filter(|_| random.bool()) }
        };
        let mut records = Records::new(&Vec::from_iter((0..width).map(column)));
        let mut text = |_| {
            let count = if random.u8(..100) == 0 { 5000 } else { random.usize(..6) };
            String::from_iter((0..count).map(|_| *random.choice(&pieces).unwrap()))
        };
        for _ in 0..40 {
            let row = Vec::from_iter((0..width).map(&mut text));
            records.push(&Vec::from_iter(row.iter().map(|text| Some(text.as_str()))));
        }
        let index = Index::train(records, &Threads(1)).unwrap();
        assert!(!serde_json::to_string(index.model()).unwrap().contains("[null"));
        for (left, right) in (0..40).flat_map(|left| (0..=left).step_by(3).map(move |right| (left, right))) {
            let reasons = index.reasons_between(left, right);
            assert!((0.0..=1.0).contains(&reasons.score), "{reasons:?}");
            assert!(reasons.columns.iter().all(|reason| reason.weight.is_finite()));
        }
    }
}

/// Stops after so many checks, or at so many bytes.
struct Limited(AtomicUsize, usize);

impl Host for Limited {
    fn threads(&self) -> usize {
        2
    }

    fn check(&self) -> Result<(), Stopped> {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).map(drop).or(Err(Stopped))
    }

    fn hold(&self, bytes: usize) -> Result<(), Stopped> {
        if bytes <= self.1 { Ok(()) } else { Err(Stopped) }
    }
}

#[test]
fn the_host_can_stop_the_work_at_any_point() {
    let table = Table::people(100, 2, 15);
    let run = |host: &Limited| duplicates(table.records(), THRESHOLD, host).map(drop);
    let counter = Limited(usize::MAX.into(), usize::MAX);
    assert_eq!(run(&counter), Ok(()));
    let checks = usize::MAX - counter.0.into_inner();
    for allowed in (0..checks).step_by(5).chain([checks - 1]) {
        assert_eq!(run(&Limited(allowed.into(), usize::MAX)), Err(Stopped));
    }
    assert_eq!(run(&Limited(usize::MAX.into(), 10_000)), Err(Stopped));
}
