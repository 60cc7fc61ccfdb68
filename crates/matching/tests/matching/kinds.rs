use weir_matching::{Column, Index, Kind, Records, Typed};

use crate::table::{Table, Threads};

fn kinds(text: &str) -> String {
    Vec::from_iter(Table::new(text).index().model().kinds().into_iter().map(Kind::name)).join(" ")
}

#[test]
fn values_show_the_kind_when_the_header_does_not() {
    let found = kinds(
        "a|b|c|d|e|f|g|h|i
         Maria Lopez|Acme Tools Ltd|12 Mill Road|m@example.org|+44 20 7946 0958|1970-01-02|12.50|AB-1234|red
         John Carter|Globex GmbH|9 Quay Street|j@example.org|(202) 555-0143|3 May 1981|7.99|CD-9876|blue
         Anna Schmidt|Initech Inc.|Via Roma 5|a@example.org|0161 496 0777|12/31/1999|1,200.00|EF-5550|green",
    );
    assert_eq!(found, "person_name company address email phone date number code text");
}

#[test]
fn the_header_shows_the_kind_of_an_empty_column() {
    let found = kinds("firstName|surname|employer|street_address|e_mail|mobile|date_of_birth|price|ssn|notes");
    assert_eq!(found, "person_name person_name company address email phone date number code text");
}

#[test]
fn a_name_is_a_persons_beside_a_birth_and_a_companys_beside_an_address() {
    assert_eq!(kinds("name|born\nXolani Dube|1970-01-02"), "person_name date");
    assert_eq!(kinds("name|address\nLotus Garden|12 Mill Road"), "company address");
}

#[test]
fn a_declared_kind_wins() {
    let mut records = Records::new(&[Column { name: "email".into(), typed: Typed::Text, kind: Some(Kind::Code) }]);
    records.push(&[Some("a@example.org")]);
    assert_eq!(Index::train(records, &Threads(1)).unwrap().model().kinds(), [Kind::Code]);
}
