//! What holds for every country and every ZIP code that is built in.

use weir_address::facts::{self, countries};
use weir_address::{Level, Parsed, Problem, Status, cleanse, cleanse_parsed};

use crate::cleansing::address;

#[test]
fn each_is_found_by_its_names_and_codes() {
    assert!(countries().len() > 230);
    for country in countries() {
        for name in country.names().chain([country.code, country.alpha3]).filter(|name| !name.is_empty()) {
            assert_eq!(facts::country_named(name).map(|found| found.code), Some(country.code), "{name}");
        }
    }
}

#[test]
fn no_two_countries_share_a_name_or_a_code() {
    let mut owners = std::collections::HashMap::new();
    for country in countries() {
        for name in country.names().chain([country.code, country.alpha3]).filter(|name| !name.is_empty()) {
            assert_eq!(*owners.entry(facts::country_key(name)).or_insert(country.code), country.code, "{name}");
        }
    }
}

#[test]
fn a_name_in_another_script_is_never_read_as_a_code() {
    let names = "مصر EG,عمان OM,عُمان OM,قطر QA,لبنان LB,ליטא -,США US,РОССИЯ RU,Rossiya RU,ΕΛΛΑΔΑ GR,中國 CN,ＵＳＡ US,ДЕ -,من -,드 -";
    for (name, code) in names.split(',').map(|case| case.split_once(' ').unwrap()) {
        let found = facts::country_named(name).or_else(|| weir_address::misspelt_country(name));
        assert_eq!(found.map_or("-", |country| country.code), code, "{name}");
    }
    for (text, hint, code) in
        [("شارع التحرير 15، القاهرة، مصر", "EG", "EG"), ("شارع 4، مسقط، عمان", "", "OM"), ("شارع 4، عمان", "JO", "JO")]
    {
        assert_eq!(cleanse(text, facts::country(hint), None).address.country.as_deref(), Some(code), "{text}");
    }
}

#[test]
fn example_postcodes_come_back_in_one_form_however_they_are_written() {
    let mut count = 0;
    for country in countries() {
        for example in country.example_postcodes() {
            let cleansed = |code: &str| cleanse_parsed(address(&format!("1|Main|||{code}")), Some(country), None);
            let (usual, squeezed) = (cleansed(example), cleansed(&example.to_lowercase().replace([' ', '-'], "")));
            let code = usual.address.postal_code.clone().unwrap();
            assert_eq!(code.replace(' ', ""), example.replace(' ', ""), "{}", country.code);
            assert_eq!(squeezed.address, usual.address, "{}", country.code);
            assert!(
                usual.changes.iter().all(|it| it.problem != Some(Problem::Malformed)),
                "{} {example}",
                country.code
            );
            let formatted = usual.formatted.unwrap();
            assert!(formatted.contains(&code) && formatted.ends_with(country.name), "{formatted}");
            assert_eq!(cleansed(&format!("{example}77777X")).status, Status::Invalid, "{} {example}", country.code);
            count += 1;
        }
    }
    assert!(count > 400);
}

#[test]
fn no_layout_loses_a_field() {
    let fields = ["Rrr", "17", "Sss", "Uuu", "PO Box 9", "Ddd", "Ccc", "", "Z9Z9Z9Z9Z9", ""];
    for country in countries() {
        let given = Parsed::from_fields(fields.map(|field| Some(field.to_owned()).filter(|field| !field.is_empty())));
        let formatted = cleanse_parsed(given, Some(country), None).formatted.unwrap();
        assert!(fields.iter().all(|field| formatted.contains(field)) && !formatted.contains('%'), "{formatted}");
    }
}

#[test]
fn regions_are_found_by_their_codes_and_postal_forms() {
    for country in countries() {
        for region in country.regions() {
            for name in [region.code, region.written].into_iter().filter(|name| !name.is_empty()) {
                let cleansed = cleanse_parsed(address(&format!("1|Main|Ccc|{name}")), Some(country), None);
                assert_eq!(cleansed.address.region.as_deref(), Some(region.code), "{} {name}", country.code);
            }
        }
    }
}

#[test]
fn every_zip_code_is_valid_with_its_own_city_and_state() {
    let states = facts::country("US").unwrap().regions().iter();
    let zips: Vec<_> = states.flat_map(|state| facts::us_cities_in(state.code)).flat_map(|city| city.zips()).collect();
    assert!(zips.len() > 41_000);
    for zip in zips {
        let given = address(&format!("1|Main St|{}|{}|{}", zip.city().name, zip.city().state, zip.code));
        let cleansed = cleanse_parsed(given.clone(), None, None);
        assert_eq!((cleansed.status, cleansed.level), (Status::Valid, Some(Level::PostalCode)), "{given:?}");
        assert_eq!(cleansed.address, Parsed { country: Some("US".into()), ..given });
    }
}

/// This one goes through the parser.
#[test]
fn cleansing_what_is_formatted_gives_the_same_address() {
    let abroad = [
        "|HIGH ST|London||sw1a2aa|UK",
        "|Queen Street West|Toronto||m5v3l9|Canada",
        "|George Street|Sydney||2000|Australia",
        "|HAUPTSTR.|Berlin||10117|Deutschland",
        "|Bahnhofstr.|Zürich||8001|Schweiz",
        "|bd Haussmann|Paris||75009|France",
        "|C/ Mayor|Getafe||28901|España",
        "|Via Roma|Torino||10121|Italia",
        "|Kerkstr.|Amsterdam||1017gc|Nederland",
        "|Storgatan|Stockholm||11455|Sverige",
        "|ulica Długa|Gdańsk||80831|Polska",
        "|R. Augusta|Campinas||13010000|Brasil",
    ];
    let streets = ["MAIN STREET", "north lake avenue", "W 42nd St", "Oak Hill Road Southwest", "Washington Blvd."];
    let mut random = fastrand::Rng::with_seed(3);
    let mut wrong = Vec::new();
    for round in 0..2000 {
        let (number, code) = (random.u32(1..2000), format!("{:05}", random.u32(1000..100_000)));
        let given = match facts::zip(&code).filter(|zip| zip.centre.is_some()) {
            Some(_) => address(&format!("{number}|{}|||{code}|US", streets[round % streets.len()])),
            None => address(&format!("{}{}", number % 200 + 1, abroad[round % abroad.len()])),
        };
        let once = cleanse_parsed(given, None, None);
        let twice = cleanse(once.formatted.as_deref().unwrap(), None, None);
        if (&twice.address, &twice.formatted, twice.status) != (&once.address, &once.formatted, Status::Valid) {
            wrong.push((once.formatted, twice.address));
        }
    }
    assert!(wrong.is_empty(), "{} differ: {:?}", wrong.len(), &wrong[..wrong.len().min(12)]);
}
