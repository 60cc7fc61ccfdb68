//! Cleansing by what is built in. The addresses come in fields, so that these tests do not depend on the parser.

use weir_address::{Action, Cleansed, Field, Parsed, Problem, Reference, cleanse_parsed, facts};

/// From `number|street|city|region|postcode|country`.
pub fn address(fields: &str) -> Parsed {
    let mut fields = fields.split('|').map(|field| Some(field.to_owned()).filter(|field| !field.is_empty()));
    let [house_number, street, city, region, postal_code, country] = std::array::from_fn(|_| fields.next().flatten());
    Parsed { house_number, street, city, region, postal_code, country, ..Parsed::default() }
}

/// Each line is an address, ` => `, the same cleansed, its status and its level.
pub fn check(reference: Option<&Reference>, cases: &str) {
    let mut wrong = String::new();
    for (given, wanted) in cases.lines().map(|line| line.trim().split_once(" => ").unwrap()) {
        let Cleansed { address: it, status, level, .. } = cleanse_parsed(address(given), None, reference);
        let fields = [it.house_number, it.street, it.city, it.region, it.postal_code, it.country];
        let fields = fields.map(Option::unwrap_or_default).join("|");
        let found = format!("{fields} {} {}", status.name(), level.map_or("-", |level| level.name()));
        if found != wanted {
            wrong += &format!("{given}\n  gave   {found}\n  wanted {wanted}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

fn check_field(field: Field, country: &str, cases: &[(&str, &str)]) {
    let standard = |text: &str| {
        let mut fields = address(&format!("1|Main St||||{country}")).into_fields();
        fields[field as usize] = Some(text.to_owned());
        cleanse_parsed(Parsed::from_fields(fields), None, None).address.into_fields()[field as usize].clone().unwrap()
    };
    let found: Vec<_> = cases.iter().map(|(given, wanted)| [standard(given), standard(wanted)]).collect();
    assert_eq!(found, cases.iter().map(|(_, wanted)| [*wanted; 2]).collect::<Vec<_>>());
}

#[test]
fn us_streets_follow_publication_28() {
    let cases = [
        ("SOUTH WACKER DRIVE", "S Wacker Dr"),
        ("pennsylvania avenue n.w.", "Pennsylvania Ave NW"),
        ("North East Main Street", "NE Main St"),
        ("Main Street South West", "Main St SW"),
        ("North Avenue", "North Ave"),
        ("West North Avenue", "W North Ave"),
        ("Court Street", "Court St"),
        ("Avenue N", "Avenue N"),
        ("E Street Northwest", "E St NW"),
        ("Broadway", "Broadway"),
        ("north broadway", "N Broadway"),
        ("W 42ND STREET", "W 42nd St"),
        ("COUNTY RD 12", "County Road 12"),
        ("US HWY 30 WEST", "US Highway 30 W"),
        ("MLK JR BLVD.", "MLK Jr Blvd"),
        ("St. Charles Av", "St Charles Ave"),
        ("MCKINLEY PKY", "McKinley Pkwy"),
        ("O'FARRELL ST", "O'Farrell St"),
        ("DeKalb avenue", "DeKalb Ave"),
        ("avenue of the americas", "Avenue of the Americas"),
    ];
    check_field(Field::Street, "US", &cases);
}

#[test]
fn other_streets_take_their_own_forms() {
    check_field(Field::Street, "GB", &[("downing st", "Downing Street"), ("ST JOHN'S RD", "St John's Road")]);
    check_field(
        Field::Street,
        "CA",
        &[("Queen Street West", "Queen St W"), ("boul. René-Lévesque", "Boulevard René-Lévesque")],
    );
    check_field(Field::Street, "AU", &[("Wickham Terrace", "Wickham Tce"), ("Hay Lane", "Hay Lane")]);
    check_field(Field::Street, "DE", &[("HAUPTSTR.", "Hauptstraße"), ("Berliner Str", "Berliner Straße")]);
    check_field(
        Field::Street,
        "DE",
        &[("unter den linden", "Unter den Linden"), ("KARL-MARX-STRASSE", "Karl-Marx-Straße")],
    );
    check_field(Field::Street, "CH", &[("Bahnhofstraße", "Bahnhofstrasse")]);
    check_field(
        Field::Street,
        "FR",
        &[("RUE DE L'ÉGLISE", "Rue de l'Église"), ("bd Haussmann", "Boulevard Haussmann")],
    );
    check_field(Field::Street, "ES", &[("C/ Mayor", "Calle Mayor"), ("Avda. de América", "Avenida de América")]);
    check_field(Field::Street, "IT", &[("P.ZZA PIO XII", "Piazza Pio XII")]);
    check_field(Field::Street, "PL", &[("ULICA DŁUGA", "ul. Długa")]);
    check_field(Field::Street, "TR", &[("İSTİKLAL CADDESİ", "İstiklal Caddesi")]);
    check_field(Field::Street, "GE", &[("რუსთაველის გამზირი", "რუსთაველის გამზირი")]);
}

#[test]
fn units_boxes_and_numbers() {
    let units = [
        ("APARTMENT #4b", "Apt 4B"),
        ("Suite No. 200", "Ste 200"),
        ("6th Floor", "Fl 6"),
        ("Second Fl.", "Fl 2"),
        ("#12", "# 12"),
    ];
    check_field(Field::Unit, "US", &units);
    check_field(Field::Unit, "GB", &[("flat 2a", "Flat 2A"), ("apt. 3", "Apartment 3")]);
    let boxes =
        [("P.O. BOX 12", "PO Box 12"), ("Post Office Box #7", "PO Box 7"), ("rural route 2, box 5", "RR 2 Box 5")];
    check_field(Field::PoBox, "US", &boxes);
    check_field(Field::PoBox, "DE", &[("POSTFACH 10 01", "Postfach 10 01")]);
    check_field(
        Field::HouseNumber,
        "US",
        &[("12 a", "12A"), ("No. 5", "5"), ("N64W23760", "N64W23760"), ("12 1/2", "12 1/2")],
    );
    check_field(Field::HouseNumber, "DE", &[("12 A", "12a")]);
}

#[test]
fn zip_city_and_state_mend_each_other() {
    check(
        None,
        "1|Main St|Chicago|Illinois|60606|USA => 1|Main St|Chicago|IL|60606|US valid postal_code
         1|Main St|chicago||606061234| => 1|Main St|Chicago|IL|60606-1234|US valid postal_code
         1|Main St||IL|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|||60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Chicgo|IL|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Chicago|Ilinois|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Chicago|TX|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Chicago|XX|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Chicago|IL|6O6O6| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|Nosuchtown|IL|60606| => 1|Main St|Chicago|IL|60606|US corrected postal_code
         1|Main St|HUNTINGDON VY|PA|19006| => 1|Main St|Huntingdon Valley|PA|19006|US corrected postal_code
         1|Main St|Lighthouse Pt|FL|33064| => 1|Main St|Lighthouse Point|FL|33064|US corrected postal_code
         1|Main St|Boston|MA|2108| => 1|Main St|Boston|MA|02108|US corrected postal_code
         1|Main St|Boston|MA|2108-1234| => 1|Main St|Boston|MA|02108-1234|US corrected postal_code
         1|Main St|Holtsville|NY|501| => 1|Main St|Holtsville|NY|00501|US corrected postal_code
         1|Main St|Aspen|CO|18611| => 1|Main St|Aspen|CO|81611|US corrected postal_code
         1|Main St|Galena|IL|| => 1|Main St|Galena|IL|61036|US corrected postal_code
         1|Main St|Chicgo|IL||US => 1|Main St|Chicago|IL||US incomplete city
         1|Main St|St. Louis|Mo.|63101| => 1|Main St|Saint Louis|MO|63101|US valid postal_code
         1|Main St|Hollywood|Calif.|90028| => 1|Main St|Hollywood|CA|90028|US valid postal_code
         1|Main St|NYC|NY|10001| => 1|Main St|New York|NY|10001|US valid postal_code
         1|Calle Sol|San Juan|PR|00901| => 1|Calle Sol|San Juan|PR|00901|US valid postal_code
         1|Calle Sol|San Juan||00901|Puerto Rico => 1|Calle Sol|San Juan||00901|PR valid postal_code
         1|Main St|Atlanta||30303|Georgia => 1|Main St|Atlanta|GA|30303|US valid postal_code",
    );
}

#[test]
fn what_is_in_doubt_is_left_alone() {
    check(
        None,
        "1|Main St|Springfield|MA|62701| => 1|Main St|Springfield|MA|62701|US invalid city
         1|Main St|Peoria|IL|60606| => 1|Main St|Peoria|IL|60606|US invalid city
         1|Main St|Washington|DC|22202| => 1|Main St|Washington|DC|22202|US invalid city
         1|Camino Ramon|San Ramon|CA|90120| => 1|Camino Ramon|San Ramon|CA|90120|US invalid city
         1|Main St||TX|60606|US => 1|Main St||TX|60606|US invalid format
         1|Main St|Boston||60606|US => 1|Main St|Boston||60606|US invalid format
         1|Main St|Chicago|IL|99999| => 1|Main St|Chicago|IL|99999|US invalid city
         1|Main St|Chicago|IL|6060| => 1|Main St|Chicago|IL|6060|US invalid city
         1|Main St|Springfield|||US => 1|Main St|Springfield|||US incomplete format
         |Main St|Chicago|IL|60606| => |Main St|Chicago|IL|60606|US incomplete postal_code
         5|Hauptstraße|Berlin||101|Germany => 5|Hauptstraße|Berlin||101|DE invalid city
         5|Hauptstraße|Dresden||1067|Germany => 5|Hauptstraße|Dresden||1067|DE invalid city
         5|King St|Toronto|BC|M5V 3L9| => 5|King St|Toronto|BC|M5V 3L9|CA invalid city
         5|High Street|London||| => 5|High Street|London||| incomplete -
         5|High Street|Nosuchtown|||Atlantis => 5|High Street|Nosuchtown||| invalid -",
    );
}

#[test]
fn the_rest_of_the_world() {
    check(
        None,
        "10|Downing St|LONDON||sw1a2aa| => 10|Downing Street|London||SW1A 2AA|GB valid city
         10|High St|Southampton||S017 1BJ|England => 10|High Street|Southampton||SO17 1BJ|GB corrected city
         77|Unter den Linden|Berlin||10117| => 77|Unter den Linden|Berlin||10117|DE valid city
         1|Marktplatz|Kleindorf|Bavaria|D-80331|Germny => 1|Marktplatz|Kleindorf|BY|80331|DE corrected format
         1|Rue de Rivoli|Paris||75001| => 1|Rue de Rivoli|Paris||75001|FR valid city
         5|King St|Toronto||m5v3l9| => 5|King St|Toronto|ON|M5V 3L9|CA valid city
         5|Hay St|Perth|WA|6000| => 5|Hay St|Perth|WA|6000|AU valid city
         1|Dam|Amsterdam||1012js|Holland => 1|Dam|Amsterdam||1012 JS|NL valid city
         1|Calle Mayor|Barcelona||8001|España => 1|Calle Mayor|Barcelona|B|08001|ES corrected city
         1|Calle Mayor|Barcelona|Catalunya|08001|ESP => 1|Calle Mayor|Barcelona|CT|08001|ES valid city
         1|Rua Augusta|São Paulo|Sao Paulo|01305000|Brasil => 1|Rua Augusta|São Paulo|SP|01305-000|BR valid city
         1|Storgatan|Stockholm||11455|Sverige => 1|Storgatan|Stockholm||114 55|SE valid city
         1|Brīvības iela|Rīga||1050|LV => 1|Brīvības iela|Rīga||LV-1050|LV valid city
         1-1|千代田||東京都|〒１００－０００１|日本 => 1-1|千代田||13|100-0001|JP valid format
         1|Kwiatowa|Bardo||57-256| => 1|Kwiatowa|Bardo||57-256|PL valid format
         1|Honmachi|HIRAKATA-SHI|Osaka-fu|573-0001|JP => 1|Honmachi|Hirakata-shi|27|573-0001|JP valid format
         1|Rue Royale|PARIS CEDEX 08||75380| => 1|Rue Royale|Paris Cedex 08||75380|FR valid city
         1|Тверская улица|г. Москва||125009| => 1|Тверская улица|г. Москва|MOW|125009|RU valid city
         1|长安街||北京市|100006|CN => 1|长安街||BJ|100006|CN valid format
         1|Main St|Kinsale|Co. Cork||Ireland => 1|Main Street|Kinsale|CO||IE valid format
         |||||Germany => |||||DE incomplete format",
    );
}

#[test]
fn words_that_are_no_address_give_nothing() {
    check(None, "||||| => ||||| invalid -\n|?!?|||| => ||||| invalid -\n|lorem ipsum|dolor||| => ||||| invalid -");
    assert_eq!(cleanse_parsed(address("|lorem|ipsum"), facts::country("US"), None), Cleansed::default());
}

#[test]
fn every_difference_is_listed() {
    let changes = cleanse_parsed(address("|South Wacker Drive|Chicgo||60606|US"), None, None).changes;
    let found: Vec<_> = changes.iter().map(|it| (it.field, it.action, it.from.as_deref(), it.problem)).collect();
    let wanted = [
        (Field::HouseNumber, None, None, Some(Problem::Missing)),
        (Field::Street, Some(Action::Standardised), Some("South Wacker Drive"), None),
        (Field::City, Some(Action::Corrected), Some("Chicgo"), None),
        (Field::Region, Some(Action::Completed), None, None),
    ];
    assert_eq!(found, wanted);
    assert_eq!(cleanse_parsed(address("233|S Wacker Dr|Chicago|IL|60606|US"), None, None).changes, []);
}

#[test]
fn layouts() {
    let cases = [
        ("233|S Wacker Dr|Chicago|IL|60606|US", "233 S Wacker Dr/Chicago, IL 60606/United States"),
        ("233|S Wacker Dr|Chicago|IL||US", "233 S Wacker Dr/Chicago, IL/United States"),
        ("77|Unter den Linden|Berlin|Berlin|10117|DE", "Unter den Linden 77/10117 Berlin/Germany"),
        ("10|Downing Street|London||SW1A 2AA|GB", "10 Downing Street/London/SW1A 2AA/United Kingdom"),
        ("1|Rua Augusta|São Paulo|SP|01305-000|BR", "Rua Augusta, 1/São Paulo-SP/01305-000/Brazil"),
        ("1|Bahnhofstrasse|Zürich|||CH", "Bahnhofstrasse 1/Zürich/Switzerland"),
        ("1-1|千代田|千代田区||100-0001|JP", "〒100-0001/東京都/千代田区千代田1-1/Japan"),
        ("1-1|Chiyoda|Chiyoda-ku||100-0001|JP", "1-1 Chiyoda/Chiyoda-ku, Tokyo/100-0001/Japan"),
        ("1|Calle Mayor|Madrid||28013|ES", "Calle Mayor 1/28013 Madrid/Spain"),
        ("1|Orchard Road|Singapore||238824|SG", "1 Orchard Road/SINGAPORE 238824/Singapore"),
    ];
    for (given, wanted) in cases {
        assert_eq!(cleanse_parsed(address(given), None, None).formatted.unwrap().replace('\n', "/"), wanted);
    }
}

/// Also shows that no mixture of fields panics.
#[test]
fn a_cleansed_address_stays_as_it_is() {
    let words = [
        "1|12 a|No. 5|١٢|N1|0|-",
        "MAIN STREET|n|north st w|HAUPTSTR.|r. de l'église|İ|ǅ ß|C/|東京|av 5|St|e e e|#",
        "chicago|Chicgo|BERLIN|paris|St. Louis|Galena|東京|x|APO|singapore",
        "IL|illinois|Texas|ON|bayern|Georgia|XX|Co. Cork|AE",
        "60606|6O6O6|2108|sw1a2aa|10117|D-10117|m5v3l9|09001|é|００",
        "US|usa|Germany|Germny|UK|CA|Puerto Rico|JP|SG|IE",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let given = words.map(|list| random.choice(list.split('|').chain(["", ""]).collect::<Vec<_>>()).unwrap());
        let once = cleanse_parsed(address(&given.join("|")), None, None);
        if once.address.country.is_some() {
            let twice = cleanse_parsed(once.address.clone(), None, None);
            assert_eq!(
                (twice.address, twice.level, twice.centre),
                (once.address, once.level, once.centre),
                "{given:?}"
            );
        }
    }
}
