//! Phone numbers as people write them.

use weir_contact::cleanse_phone;

#[track_caller]
fn check(country: Option<&str>, wanted: &str, texts: &[&str]) {
    for text in texts {
        let shown = cleanse_phone(text, country).map(|phone| {
            let kind = phone.kind.map_or("invalid", |kind| kind.name());
            format!("{} {} {kind}", phone.e164, phone.country.unwrap_or("-"))
        });
        assert_eq!(shown.as_deref().unwrap_or("nothing"), wanted, "{text}");
    }
}

#[test]
fn signs_labels_notes_and_extensions_are_left_out() {
    #[rustfmt::skip]
    check(Some("us"), "+12025550143 US fixed_line_or_mobile", &[
        "(202) 555-0143", "202.555.0143", "1-202-555-0143", "+1 (202) 555 0143", "(+1) 202 555 0143", "Tel: 202–555–0143",
        "202-555-0143 x12", "202-555-0143 ext. 7", "202-555-0143#5", "202-555-0143, 99", "202-555-0143 (home)",
        "202-555-0143 / 202-555-0199", "202-555-0143 or 555-0199", "tel:+1-202-555-0143;ext=4", "2025550143.0",
        "tel:555-0143;phone-context=+1-202", "\u{202a}+1 202-555-0143\u{202c}", "＋１ ２０２ ５５５ ０１４３",
        "٢٠٢٥٥٥٠١٤٣", "२०२५५५०१४३", "011 1 202 555 0143", "001 202 555 0143",
    ]);
}

#[test]
fn an_international_number_is_the_same_from_anywhere() {
    for country in [None, Some("FR"), Some("IT"), Some("RU"), Some("US"), Some("nowhere")] {
        check(
            country,
            "+493023125123 DE fixed_line",
            &["+49 30 23125 123", "0049 (0)30/23125-123", "+0049 30 23125123"],
        );
        check(country, "+390212345678 IT fixed_line", &["+39 02 1234 5678", "+39 (0)2 1234 5678"]);
        check(country, "+34912345678 ES fixed_line", &["+34 (0)91 234 56 78"]);
        check(country, "+8613123456789 CN mobile", &["+86 131 2345 6789"]);
        check(country, "+80012345678 - toll_free", &["+800 1234 5678"]);
    }
    check(Some("RU"), "+442079460958 GB fixed_line", &["8 10 44 20 7946 0958", "8~10 44 20 7946 0958"]);
    check(Some("MN"), "+4727234567 NO invalid", &["001 47 27 23 45 67"]);
    check(Some("AU"), "+442079460958 GB fixed_line", &["0011 44 20 7946 0958"]);
}

#[test]
fn a_national_number_follows_its_country() {
    check(Some("GB"), "+447400123456 GB mobile", &["07400 123456", "7400123456", "447400123456"]);
    check(Some("US"), "+14165550143 CA fixed_line_or_mobile", &["416 555 0143"]);
    check(Some("RU"), "+78001234567 RU toll_free", &["8 800 123-45-67", "800 123-45-67"]);
    check(Some("AR"), "+5491123456789 AR mobile", &["011 15-2345-6789"]);
    check(None, "nothing", &["020 7946 0958", "2025550143"]);
}

#[test]
fn letters_are_keys_only_where_they_are_meant_to_be() {
    check(Some("US"), "+18003569377 US toll_free", &["1-800-FLOWERS", "1 800 flowers"]);
    check(Some("US"), "+12025552255 US fixed_line_or_mobile", &["202-555-CALL"]);
    check(Some("US"), "nothing", &["202 555 home", "202-555-EXT1"]);
}

#[test]
fn a_number_needs_a_right_length_and_to_be_valid_a_known_range() {
    check(Some("US"), "+11235550143 US invalid", &["123-555-0143"]);
    check(None, "+11235550143 - invalid", &["+1 123-555-0143"]);
    let long = format!("202 555 0143{}", " ".repeat(250));
    check(Some("US"), "nothing", &["", "+", "call me", "555-01", "555-0143", "202-555-01439", "+999 1234567", &long]);
}

#[test]
fn every_example_of_every_region_is_valid() {
    let mut count = 0;
    for region in phonenumber::metadata::DATABASE.iter().filter(|region| region.id().len() == 2) {
        let all = region.descriptors();
        for example in
            [all.fixed_line(), all.mobile(), all.toll_free()].into_iter().filter_map(|range| range?.example())
        {
            let e164 = format!("+{}{example}", region.country_code());
            for phone in [cleanse_phone(&e164, None), cleanse_phone(example, Some(region.id()))] {
                assert!(phone.as_ref().is_some_and(|it| it.e164 == e164 && it.kind.is_some()), "{e164}: {phone:?}");
            }
            count += 1;
        }
    }
    assert!(count > 600);
}
