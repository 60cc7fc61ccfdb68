//! House numbers, units and post office boxes.

use super::street::{bare, ordinal};
use super::{case, has_zip_codes, is_among};

const IN_ENGLISH: &str = "CA AU GB IE NZ GG IM JE GI ZA SG IN HK";

/// Without a word for "number", and with a capital for its letter where that is usual.
pub fn house_number(number: &str, country: Option<&str>) -> String {
    let start = number.find(|next: char| next.is_ascii_digit()).unwrap_or(0);
    let (before, after) = number.split_at(start);
    // In Wisconsin, N is part of the number.
    let is_word = matches!(bare(before).as_str(), "" | "no" | "nr" | "num" | "nro") || before.trim_end() == "n°";
    let number = if is_word { after } else { number };
    let digits = number.bytes().take_while(u8::is_ascii_digit).count();
    match number[digits..].trim_start().as_bytes() {
        [letter] if digits > 0 && letter.is_ascii_alphabetic() => {
            let is_lower = matches!(country, Some("DE" | "AT" | "CH" | "LI"));
            let letter = if is_lower { letter.to_ascii_lowercase() } else { letter.to_ascii_uppercase() };
            format!("{}{}", &number[..digits], char::from(letter))
        }
        _ => number.to_owned(),
    }
}

pub fn unit(unit: &str, country: Option<&str>) -> String {
    let Some(country) = country.filter(|it| has_zip_codes(it) || is_among(IN_ENGLISH, it)) else {
        return unit.to_owned();
    };
    let is_short = has_zip_codes(country);
    let words: Vec<_> = unit.split([' ', ',', '#']).filter(|word| !word.is_empty()).collect();
    let mut written: Vec<String> = Vec::with_capacity(words.len() + 1);
    for (at, word) in words.iter().enumerate() {
        let key = bare(word);
        match designator(&key) {
            Some((_, "Fl")) if is_short && let Some(floor) = written.pop_if(|last| ordinal(last).is_some()) => {
                written.extend(["Fl", ordinal(&floor).unwrap_or(&floor)].map(str::to_owned));
            }
            Some((full, short)) => written.push(if is_short { short } else { full }.to_owned()),
            None if at > 0 && at + 1 < words.len() && matches!(key.as_str(), "no" | "number") => {}
            None if key.len() <= 2 => written.push(word.to_uppercase()),
            None => written.push(case::proper(word)),
        }
    }
    let written = written.join(" ");
    match unit.starts_with('#') && words.first().is_some_and(|first| designator(&bare(first)).is_none()) {
        true if is_short => format!("# {written}"),
        true => format!("#{written}"),
        false => written,
    }
}

pub fn po_box(text: &str) -> String {
    const FORMS: [(&str, &str); 5] = [
        ("PO Box", "postofficebox postbox pobox pob"),
        ("GPO Box", "gpobox"),
        ("RR", "ruralroute ruralrte rfd rr"),
        ("HC", "highwaycontractroute highwaycontract starroute hcr hc"),
        ("BP", "boitepostale bp"),
    ];
    let (words, rest) = text.split_at(text.find(|next: char| next.is_ascii_digit()).unwrap_or(text.len()));
    let key = bare(words);
    let key = key.strip_suffix("no").unwrap_or(&key);
    match FORMS.iter().find(|(_, spellings)| is_among(spellings, key)) {
        Some((form, _)) if !rest.is_empty() => {
            let rest = rest.split([' ', ',', '#']).filter(|word| !word.is_empty());
            rest.fold((*form).to_owned(), |written, word| written + " " + &case::proper(word))
        }
        // Fewer letters are likely to be initials.
        _ if key.len() > 4 && !key.starts_with("pobox") => case::proper(text),
        _ => text.to_owned(),
    }
}

/// In full, and as in appendix C2 of USPS Publication 28.
fn designator(word: &str) -> Option<(&'static str, &'static str)> {
    Some(match word {
        "apartment" | "apt" | "appt" | "aptmt" => ("Apartment", "Apt"),
        "basement" | "bsmt" => ("Basement", "Bsmt"),
        "building" | "bldg" | "bld" => ("Building", "Bldg"),
        "department" | "dept" => ("Department", "Dept"),
        "floor" | "fl" | "flr" => ("Floor", "Fl"),
        "front" | "frnt" => ("Front", "Frnt"),
        "hangar" | "hanger" | "hngr" => ("Hangar", "Hngr"),
        "lobby" | "lbby" => ("Lobby", "Lbby"),
        "lower" | "lowr" => ("Lower", "Lowr"),
        "office" | "ofc" => ("Office", "Ofc"),
        "penthouse" | "ph" => ("Penthouse", "Ph"),
        "room" | "rm" => ("Room", "Rm"),
        "space" | "spc" => ("Space", "Spc"),
        "suite" | "ste" | "suit" => ("Suite", "Ste"),
        "trailer" | "trlr" => ("Trailer", "Trlr"),
        "unit" => ("Unit", "Unit"),
        "upper" | "uppr" => ("Upper", "Uppr"),
        _ => return None,
    })
}
