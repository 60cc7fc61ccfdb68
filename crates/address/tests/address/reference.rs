//! Cleansing against a reference. Its rows are made up.

use weir_address::facts::Point;
use weir_address::{Level, Reference, ReferenceBuilder, ReferenceRow, cleanse_parsed};

use crate::cleansing::{address, check};

/// As `number|street|city|region|postcode|country|lat|lon`.
const HOUSES: &str = "\
    200|SOUTH WACKER DRIVE|CHICAGO|IL|60606|US|41.870|-87.630
    233|SOUTH WACKER DRIVE|CHICAGO|IL|60606|US|41.879|-87.636
    300|SOUTH WACKER DRIVE|CHICAGO|IL|60606|US|41.880|-87.640
    20|NORTH WACKER DRIVE|CHICAGO|IL|60606|US|41.883|-87.637
    500|S WACKER DR|CHICAGO|IL|60607|US|41.875|-87.635
    1|OAK ST|CHICAGO|IL|60611|US|41.900|-87.620
    1|5TH AVE|NEW YORK|NY|10003|US|40.732|-73.996
    1|MAIN ST|SPRINGFIELD|IL|62701|US|39.800|-89.650
    1|MAIN ST|SPRINGFIELD|MA|1103|US|42.100|-72.590
    5 a|Lindenstraße|Kleindorf|Bayern|91234|Germany|49.500|11.400
    7|Lindenstraße|Kleindorf|Bayern|91234|Germany||
    5|Bachstraße|Oberdorf|Bayern|91234|Germany|49.520|11.420
    5|Bachstraße|Unterdorf|Bayern|91234|Germany|49.540|11.440
    ||Altstadt|Sachsen|1099|DE|51.060|13.750
    ||Dresden|Sachsen|01067|DE|51.060|13.720
    5|Ostra-Allee|Dresden||01067|DE|51.055|13.732
    ||London|England|SW1A|GB|51.501|-0.141
    1|Nowhere Rd|Nowhere||12345|Atlantis|1|1";

fn reference<'a>(rows: impl Iterator<Item = &'a str>) -> Reference {
    let mut builder = ReferenceBuilder::default();
    for row in rows {
        let mut cells = row.trim().split('|');
        let [house_number, street, city, region, postal_code, country, lat, lon] =
            std::array::from_fn(|_| cells.next());
        let point = lat.and_then(|it| it.parse().ok()).zip(lon.and_then(|it| it.parse().ok()));
        let point = point.map(|(lat, lon)| Point { lat, lon });
        builder.push(&ReferenceRow { country, postal_code, city, region, street, house_number, point });
    }
    builder.finish(|| Ok::<_, ()>(())).unwrap()
}

#[test]
fn streets_and_houses_are_checked_and_corrected() {
    check(
        Some(&reference(HOUSES.lines())),
        "233|S. Wacker Dr.|Chicago|IL|60606| => 233|S Wacker Dr|Chicago|IL|60606|US valid house
         235|S Wacker Dr|Chicago|IL|60606| => 235|S Wacker Dr|Chicago|IL|60606|US valid street
         1|Nosuchname St|Chicago|IL|60606| => 1|Nosuchname St|Chicago|IL|60606|US valid postal_code
         233|S Wackr Dr|Chicgo|IL|60606| => 233|S Wacker Dr|Chicago|IL|60606|US corrected house
         233|S Wacker Drve|Chicago|IL|60606| => 233|S Wacker Dr|Chicago|IL|60606|US corrected house
         233|Wacker|Chicago|IL|60606| => 233|S Wacker Dr|Chicago|IL|60606|US corrected house
         233|S Wacker St|Chicago|IL|60606| => 233|S Wacker Dr|Chicago|IL|60606|US corrected house
         233|S Wacker Dr|Chicago|IL|| => 233|S Wacker Dr|Chicago|IL|60606|US corrected house
         500|S Wacker Dr|Chicago|IL|60606| => 500|S Wacker Dr|Chicago|IL|60607|US corrected house
         1|Fifth Avenue|New York|NY|10003| => 1|Fifth Ave|New York|NY|10003|US valid house
         1|Main St|Springfield|MA|| => 1|Main St|Springfield|MA|01103|US corrected house
         5A|Linden Str.|Kleindorf||91234| => 5a|Lindenstraße|Kleindorf|BY|91234|DE valid house
         7|Lindnestraße|Klendorf||91234|DE => 7|Lindenstraße|Kleindorf|BY|91234|DE corrected house
         7|Lindenstraße|||91234|DE => 7|Lindenstraße|Kleindorf|BY|91234|DE corrected house
         7|Lindenstraße|Kleindorf|Hessen|91234|DE => 7|Lindenstraße|Kleindorf|BY|91234|DE corrected house
         7|Lindenstraße|Kleindof|||DE => 7|Lindenstraße|Kleindorf|BY|91234|DE corrected house
         1|Ringweg|Altstadt|||DE => 1|Ringweg|Altstadt|SN|01099|DE corrected postal_code
         1|Ringweg|Dresdn||01067|DE => 1|Ringweg|Dresden|SN|01067|DE corrected postal_code
         5|Ostra-Alee|Dresden||01067| => 5|Ostra-Allee|Dresden|SN|01067|DE corrected house
         5|Ostraallee|Dresden||01067| => 5|Ostra-Allee|Dresden|SN|01067|DE valid house
         1|Ringweg|Altstadt||1099|DE => 1|Ringweg|Altstadt|SN|01099|DE corrected postal_code",
    );
}

#[test]
fn what_is_in_doubt_is_left_alone() {
    check(
        Some(&reference(HOUSES.lines())),
        "9|Wacker Dr|Chicago|IL|60606| => 9|Wacker Dr|Chicago|IL|60606|US valid postal_code
         233|N Wacker Dr|Chicago|IL|60606| => 233|N Wacker Dr|Chicago|IL|60606|US valid street
         9|S Wacker St|Chicago|IL|60606| => 9|S Wacker St|Chicago|IL|60606|US valid postal_code
         1|Oat St|Chicago|IL|60611| => 1|Oat St|Chicago|IL|60611|US valid postal_code
         9|Oak St|Chicago|IL|60606| => 9|Oak St|Chicago|IL|60606|US valid postal_code
         1|6th Ave|New York|NY|10003| => 1|6th Ave|New York|NY|10003|US valid postal_code
         1|Main St|Springfield|||US => 1|Main St|Springfield|||US incomplete city
         1|Main St|Springfield|MO|65806| => 1|Main St|Springfield|MO|65806|US valid postal_code
         5|Bachstraße|||91234|DE => 5|Bachstraße||BY|91234|DE incomplete postal_code
         1|Ringweg|Kleindorf|||DE => 1|Ringweg|Kleindorf|BY||DE incomplete city
         1|Ringweg|Altstadt||91234|DE => 1|Ringweg|Altstadt|SN|91234|DE invalid city
         1|Ringweg|Hamburg||91234|DE => 1|Ringweg|Hamburg||91234|DE invalid city
         1|The Mall|London||SW1A 9ZZ| => 1|The Mall|London|ENG|SW1A 9ZZ|GB valid city
         1|Nowhere Rd|Nowhere||12345|FR => 1|Nowhere Rd|Nowhere||12345|FR valid format",
    );
}

#[test]
fn coordinates_are_the_most_exact_that_are_known() {
    let reference = reference(HOUSES.lines());
    let cases = [
        ("233|S Wacker Dr|Chicago|IL|60606", 41.879, Level::House),
        ("250|S Wacker Dr|Chicago|IL|60606", 41.875, Level::Street),
        ("901|S Wacker Dr|Chicago|IL|60606", 41.87633, Level::Street),
        ("1|Nosuchname St|Chicago|IL|60606", 41.878, Level::PostalCode),
        ("7|Lindenstraße|Kleindorf||91234|DE", 49.5, Level::House),
        ("1|The Mall|London||SW1A 9ZZ", 51.501, Level::City),
    ];
    for (given, lat, level) in cases {
        let cleansed = cleanse_parsed(address(given), None, Some(&reference));
        assert!((cleansed.centre.unwrap().lat - lat).abs() < 1e-5, "{given}: {cleansed:?}");
        assert_eq!(cleansed.level, Some(level), "{given}");
    }
}

#[test]
fn any_columns_will_do() {
    let (given, wanted) = ("233|S Wackr Dr|Chicago|IL|60606|", "233|S Wacker Dr|Chicago|IL|60606|US corrected");
    for (row, level) in [
        ("233|S Wacker Dr|||||41.879|-87.636", "house"),
        ("233|S Wacker Dr|||60606-6306", "house"),
        ("|S Wacker Dr|Chicago", "street"),
    ] {
        let given = if level == "street" { given.replace("Wackr", "Wackerr") } else { given.to_owned() };
        check(Some(&reference([row].into_iter())), &format!("{given} => {wanted} {level}"));
    }
    let elsewhere = reference(["1|Main St|||||41.879|-87.636"].into_iter());
    check(Some(&elsewhere), "1|Main St|Boston|MA|02108| => 1|Main St|Boston|MA|02108|US valid postal_code");
}

#[test]
fn the_order_of_the_rows_does_not_show() {
    let twins =
        ["233|South Wacker Dr|Chicago|IL|60606|US|41.877|-87.6", "233 B|S Wacker Dr|Chicago||60606|US|41.9|-87.6"];
    let (mut rows, mut random) = (Vec::from_iter(HOUSES.lines().chain(twins)), fastrand::Rng::with_seed(2));
    let answers = |rows: &[&str]| {
        let reference = reference(rows.iter().copied());
        let asked = HOUSES.lines().flat_map(|row| [row.trim().to_owned(), format!("1{}", row.trim())]);
        asked.map(|row| cleanse_parsed(address(&row), None, Some(&reference))).collect::<Vec<_>>()
    };
    let first = answers(&rows);
    for _ in 0..20 {
        random.shuffle(&mut rows);
        assert_eq!(answers(&rows), first);
    }
}
