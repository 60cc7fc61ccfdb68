//! An address as it is written on an envelope from abroad, one line under another.
//!
//! A field that the country's layout has no place for is put next to the street, so that nothing is lost. The region is
//! the exception: it is left out where the post does not use it, or it has the name of the city.

use weir_spelling::fold;

use super::{has_zip_codes, is_among};
use crate::Parsed;
use crate::facts::{Country, Region};

/// Where the house number comes before the street.
const NUMBER_FIRST: &str = "AE AG AI AU BB BD BH BL BM BS BW BZ CA CI CM DM DZ EG FJ FK FR GB GD GF GG GH GI GP GY HK IE IM \
                            IN JE JM KE KH KN KR KY LC LK LU MA MC MF MG MM MQ MT MU MW MY NA NC NG NZ OM PF PG PH PK PM QA \
                            RE SA SG SN TC TH TN TT TZ UG VC VG VN WF YT ZA ZM ZW CN JP TW";
/// Where a unit has a line of its own, above the street.
const UNIT_FIRST: &str = "AU FR GB GG HK IE IM IN JE NZ ZA";
const UNKNOWN_COUNTRY: &str = "%N%n%A%n%C %S %Z";

pub fn formatted(address: &Parsed, country: Option<&Country>, region: Option<&Region>) -> String {
    let texts = [&address.street, &address.district, &address.city];
    let is_latin = texts.into_iter().flatten().all(|text| text.chars().all(is_not_of_another_script));
    let layout = country.map_or(UNKNOWN_COUNTRY, |it| if is_latin { it.latin_layout } else { it.layout });
    let lines = street_lines(address, country, layout, is_latin);
    let region = region.map(|region| written(region, is_latin)).or(address.region.as_deref());
    let is_city = |region: &&str| address.city.as_deref().is_some_and(|city| fold(city) == fold(region));
    let region = region.filter(|region| region.len() <= 3 || !is_city(region));
    let has_spaces = is_latin || country.is_some_and(|country| country.code.starts_with('K'));
    let field = |letter| match letter {
        'N' => address.recipient.as_deref(),
        'A' => Some(lines.as_str()).filter(|lines| !lines.is_empty()),
        'D' => address.district.as_deref(),
        'C' => address.city.as_deref(),
        'S' => region,
        'Z' => address.postal_code.as_deref(),
        _ => None,
    };
    let mut text = String::with_capacity(128);
    for line in layout.split("%n") {
        let (start, mut parts) = (text.len(), line.split('%'));
        // What stands before a field goes with it, and what stands between two is only written between two.
        let (mut before, mut is_first) = (parts.next().unwrap_or_default(), true);
        for part in parts {
            let mut rest = part.chars();
            if let Some(value) = rest.next().and_then(field) {
                let is_between = text.len() > start;
                text.push_str(if is_between && before.is_empty() && has_spaces { " " } else { "" });
                text.extend([if is_first || is_between { before } else { "" }, value]);
            }
            (before, is_first) = (rest.as_str(), false);
        }
        text.extend((text.len() > start).then_some('\n'));
    }
    text.extend(address.postal_code.iter().filter(|_| !layout.contains("%Z")).flat_map(|code| [code, "\n"]));
    text.push_str(country.map_or("", |country| country.name));
    text.truncate(text.trim_end().len());
    text
}

fn street_lines(address: &Parsed, country: Option<&Country>, layout: &str, is_latin: bool) -> String {
    let code = country.map_or("", |country| country.code);
    let [number, street, unit, po_box] =
        [&address.house_number, &address.street, &address.unit, &address.po_box].map(Option::as_deref);
    let district = address.district.as_deref().filter(|_| !layout.contains("%D"));
    let city =
        address.city.as_deref().filter(|city| !layout.contains("%C") && country.is_none_or(|it| it.name != *city));
    if !is_latin && matches!(code, "CN" | "HK" | "JP" | "KP" | "KR" | "MO" | "TW") {
        let gap = if code.starts_with('K') { " " } else { "" };
        return join(&[Some(&join(&[city, district, street, number], gap)), unit, po_box], " ");
    }
    let is_number_first = match code {
        "" => street.is_some_and(super::street::is_english),
        _ => has_zip_codes(code) || is_among(NUMBER_FIRST, code),
    };
    let gap = if matches!(code, "BR" | "RU" | "UA" | "BY" | "KZ") { ", " } else { " " };
    let street = if is_number_first { join(&[number, street], " ") } else { join(&[street, number], gap) };
    if is_among(UNIT_FIRST, code) {
        return join(&[unit, Some(&street), po_box, district, city], "\n");
    }
    let gap = if has_zip_codes(code) || code == "CA" { " " } else { ", " };
    join(&[Some(&join(&[Some(&street), unit], gap)), po_box, district, city], "\n")
}

fn written(region: &Region, is_latin: bool) -> &'static str {
    let forms = [if is_latin { region.in_latin } else { "" }, region.written].into_iter().chain(region.names());
    forms.chain([region.code]).find(|form| !form.is_empty()).unwrap_or_default()
}

fn join(parts: &[Option<&str>], gap: &str) -> String {
    let mut joined = String::new();
    for part in parts.iter().flatten().filter(|part| !part.is_empty()) {
        joined.extend([if joined.is_empty() { "" } else { gap }, part]);
    }
    joined
}

fn is_not_of_another_script(next: char) -> bool {
    next < '\u{370}' || ('\u{1e00}'..='\u{1eff}').contains(&next) || !next.is_alphabetic()
}
