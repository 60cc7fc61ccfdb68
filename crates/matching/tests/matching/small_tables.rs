//! A table of a few rows teaches nothing, so these show what is believed beforehand, and how values are compared.

use weir_matching::{THRESHOLD, link};

use crate::table::{Table, Threads, cells, values};

#[test]
fn people_are_told_from_their_households_and_namesakes() {
    let table = Table::new(
        "name                  | born       | street                 | city    | email
         William Hartley       | 1961-04-09 | 14 Orchard Lane        | Leeds   | w.hartley@example.org
         Hartley, Bill         | 9 Apr 1961 | 14 Orchard Ln          | Leeds   |
         Susan Hartley         | 1963-11-30 | 14 Orchard Lane        | Leeds   | sue@example.net
         William Hartley       | 1988-02-17 | 3 Quay Street          | Bristol | will88@example.com
         Dr. Zoë van der Meer  | 1975-08-21 | Keizersgracht 210      | Utrecht | zoe@example.nl
         ZOE VANDERMEER        | 21.08.1975 | 9 Harbour Road, Flat 2 | Dover   | Zoe@Example.nl
         Omar Haddad           | 1990-01-15 | 77 Mill Road           | York    |",
    );
    assert_eq!(table.groups(), [[0, 1], [4, 5]]);
}

#[test]
fn a_vague_row_joins_one_of_two_people_and_does_not_merge_them() {
    let table = Table::new(
        "first_name | last_name | born       | street      | phone
         John       | Abernethy | 1950-03-04 | 5 Elm Court | 0113 496 0101
         Jane       | Abernethy | 1957-10-22 | 5 Elm Court | 0113 496 0101
         J          | Abernethy |            | 5 Elm Court | 0113 496 0101
         Peter      | Novak     | 1981-06-06 | 8 Kings Way | 0161 496 0777",
    );
    let members = table.members();
    assert_ne!(members[0].cluster, members[1].cluster);
    assert!(members[2].cluster < 2);
}

#[test]
fn companies_are_told_from_their_branches_and_neighbours() {
    let table = Table::new(
        "company                     | address              | city    | phone
         Northwind Traders, Inc.     | 120 W 5th Street     | Austin  | (512) 555-0142
         NORTHWIND TRADERS           | 120 West Fifth St.   | Austin  | +1 512 555 0142
         Northwind Traders           | 9 Canal Boulevard    | Tampa   | (813) 555-0178
         Bluebird Dental LLC         | 120 W 5th Street     | Austin  | (512) 555-0990
         M&#252;ller Stahlbau GmbH   | Hauptstraße 12       | Kassel  | 0561 220011
         Muller Stahlbau             | Hauptstr. 12         | Kassel  | +49 561 220011",
    );
    assert_eq!(table.groups(), [[0, 1], [4, 5]]);
}

#[test]
fn products_differ_by_their_models() {
    let table = Table::new(
        "title                                   | brand  | price
         Vistar KD-4060 Smart Television 40 inch | Vistar | $349.00
         Smart Television KD4060 by Vistar       | Vistar | 345
         Vistar KD-4660 Smart Television 46 inch | Vistar | $449.00
         Brewmax Espresso Machine EM-200         | Brewmax | 1,129.99",
    );
    assert_eq!(table.groups(), [[0, 1]]);
}

#[test]
fn branches_in_one_town_stay_apart() {
    let table = Table::new("company|address|city\nBeanery|5 Pike St|Seattle\nBeanery|900 Union St|Seattle");
    assert_eq!(table.groups(), Vec::<Vec<u32>>::new());
}

#[test]
fn one_column_is_enough() {
    let table = Table::new("company\nAcme Widgets Inc\nACME WIDGETS\nGlobex Corporation\nAcme Widgtes Ltd\nInitech");
    assert_eq!(table.groups(), [[0, 1, 3]]);
}

#[test]
fn a_second_best_partner_must_overcome_the_odds() {
    let mut table = Table::new("title|authors|year");
    let mut random = fastrand::Rng::with_seed(3);
    let mut words = |count| Vec::from_iter((0..count).map(|_| crate::table::word(&mut random))).join(" ");
    let mut papers = Vec::from_iter((0..300).map(|at| vec![words(5), words(4), (1990 + at % 20).to_string()]));
    // Later versions of ten.
    papers.extend_from_within(..10);
    papers[300..].iter_mut().for_each(|paper| paper[2] = "2015".to_owned());
    table.rows = [papers.clone(), papers].concat();
    let pairs = link(table.records(), 310, THRESHOLD, &Threads(1)).unwrap();
    assert!(pairs.iter().map(|pair| (pair.left, pair.right)).eq((0..310).map(|row| (row, row + 310))));
}

#[test]
fn a_row_is_linked_to_every_copy_of_its_partner() {
    let table = Table::new(
        "name|born|email
         Ada Quill|1970-01-02|ada@example.org
         Boris Zelenko|1955-11-30|boris@example.org
         Ada Quill|1970-01-02|ada@example.org
         Ada Quil|1970-01-02|
         Ada Quill|1970-01-02|ada@example.org",
    );
    let pairs = link(table.records(), 2, THRESHOLD, &Threads(1)).unwrap();
    assert_eq!(Vec::from_iter(pairs.iter().map(|pair| (pair.left, pair.right))), [(0, 2), (0, 3), (0, 4)]);
}

#[test]
fn reasons_name_how_each_way_of_writing_agrees() {
    let cases = [
        ("first_name", "William", "Bill", "variant"),
        ("first_name", "Catherine", "Cathreine", "misspelt"),
        ("first_name", "Catherine", "C.", "similar"),
        ("last_name", "O'Brien", "OBRIEN", "equal"),
        ("last_name", "Müller", "Muller", "equal"),
        ("born", "1970-03-25", "25/03/1970", "equal"),
        ("born", "1970-03-25", "March 25th, 1970", "equal"),
        ("born", "1970-03-04", "19700403", "variant"),
        ("born", "2000-14-24", "2000-14-24", "equal"),
        ("born", "1900-01-01", "1900-01-01", "missing"),
        ("phone", "020 7946 0958", "+44 20 7946 0958 ext. 12", "equal"),
        ("phone", "(512) 555-0142", "555-0142", "shortened"),
        ("phone", "000-000-0000", "000-000-0000", "missing"),
        ("email", "Ada <Ada.Quill+news@example.org>", "adaquill@EXAMPLE.org", "equal"),
        ("email", "none@none.com", "none@none.com", "missing"),
        ("sku", "00123-AB", "123ab", "equal"),
        ("price", "1.234,50 €", "$1,234.5", "equal"),
        ("price", "100", "250", "different"),
        ("company", "International Business Machines", "IBM Corp.", "variant"),
        ("company", "Hotel Bel-Air", "Bel Air Hotel", "variant"),
        ("company", "N/A", "n/a", "missing"),
        ("street", "12 Mill Rd Apt 4", "Flat 4, 12 Mill Road", "equal"),
        ("street", "12 Mill Road", "98 Mill Road", "partial"),
    ];
    for (column, stored, sought, agreement) in cases {
        let mut index = Table::new(column).index();
        let row = index.insert(&[Some(stored)]);
        let reasons = index.reasons(&index.probe(&values(&cells(sought))), row);
        assert_eq!(reasons.columns[0].agreement, agreement, "{stored} and {sought}");
    }
}
