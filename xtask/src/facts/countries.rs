//! The table of countries: codes and names from Unicode's CLDR, layouts and postcode formats from Google's address data.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use serde_json::Value;
use weir_address::facts::{country_key, is_latin};

use super::{Packages, entries, text};

/// Every country is named in these, beside English and its own languages.
const LANGUAGES: [&str; 16] =
    ["es", "fr", "de", "it", "pt", "nl", "pl", "sv", "da", "tr", "id", "ru", "ar", "zh", "ja", "ko"];

/// Names in common use that CLDR lacks.
const ALIASES: [(&str, &str); 30] = [
    ("AE", "UAE"),
    ("BA", "Bosnia"),
    ("BN", "Brunei Darussalam"),
    ("CD", "Democratic Republic of the Congo|Democratic Republic of Congo|DR Congo|DRC"),
    ("CG", "Republic of the Congo|Republic of Congo"),
    ("CN", "People's Republic of China|PRC|PR China|中华人民共和国"),
    ("DE", "Bundesrepublik Deutschland|Federal Republic of Germany|BRD"),
    ("FM", "Federated States of Micronesia"),
    ("GB", "Great Britain|Britain|England|Scotland|Wales|Northern Ireland|Cymru"),
    ("GR", "Hellas"),
    ("IE", "Republic of Ireland"),
    ("IR", "Islamic Republic of Iran"),
    ("JP", "Nippon|日本国"),
    ("KP", "DPRK|Democratic People's Republic of Korea"),
    ("KR", "Korea|Republic of Korea|Korea, Republic of|한국"),
    ("LA", "Lao PDR|Lao People's Democratic Republic"),
    ("MD", "Republic of Moldova"),
    ("MK", "Macedonia"),
    ("MM", "Myanmar|Burma"),
    ("MO", "Macau"),
    ("MX", "Estados Unidos Mexicanos"),
    ("NL", "Holland"),
    ("RU", "Russian Federation|Российская Федерация|РФ"),
    ("SA", "Kingdom of Saudi Arabia|KSA"),
    ("SK", "Slovak Republic|Slovenská republika"),
    ("SY", "Syrian Arab Republic"),
    ("TW", "Republic of China|ROC|臺灣|中華民國"),
    ("US", "United States of America|America|EE. UU.|Estados Unidos de América"),
    ("VA", "Vatican|Holy See"),
    ("VI", "USVI|United States Virgin Islands"),
];

/// Cells: alpha-2, alpha-3, layout, layout for Latin script, required fields, postcode pattern, postcode examples, names.
pub fn rows(packages: &Packages, postal: &Value) -> Result<Vec<String>> {
    let codes: Value = packages.json("cldr-core/supplemental/codeMappings.json")?;
    let countries: Vec<_> = entries(postal).filter(|(code, _)| code.len() == 2 && *code != "ZZ").collect();
    let mut names = names(packages, &countries.iter().map(|(code, _)| code.as_str()).collect::<Vec<_>>())?;
    let mut rows = Vec::new();
    for (code, country) in countries {
        let or_usual = |name| country[name].as_str().unwrap_or_else(|| text(&postal["ZZ"], name));
        let cells = [
            code,
            text(&codes["supplemental"]["codeMappings"][code], "_alpha3"),
            or_usual("fmt"),
            text(country, "lfmt"),
            or_usual("require"),
            text(country, "zip"),
            &text(country, "zipex").replace(',', "|"),
            &names.remove(code).unwrap_or_default().join("|"),
        ];
        rows.push(cells.join("\t"));
    }
    rows.sort();
    Ok(rows)
}

/// A name that two countries claim goes to the one for which it is English, then native. If that ties, to neither.
fn names(packages: &Packages, codes: &[&str]) -> Result<BTreeMap<String, Vec<String>>> {
    let spoken: Value = packages.json("cldr-core/supplemental/territoryInfo.json")?;
    let mut languages = BTreeMap::<String, Value>::new();
    let mut claims: Vec<(u8, &str, String)> = Vec::new();
    for &code in codes {
        let native = entries(&spoken["supplemental"]["territoryInfo"][code]["languagePopulation"])
            .filter(|(_, language)| language.get("_officialStatus").is_some())
            .map(|(language, _)| (1, language.replace('_', "-")));
        for (rank, language) in [(0, "en".into())].into_iter().chain(native).chain(LANGUAGES.map(|it| (2, it.into()))) {
            let path = format!("cldr-localenames-full/main/{language}/territories.json");
            let file = match languages.entry(language.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(_) if !packages.has(&path) => continue,
                Entry::Vacant(new) => new.insert(packages.json(&path)?),
            };
            // The first name is the one that is written.
            let usual = if matches!(code, "HK" | "MM" | "MO" | "PS") { "-alt-short" } else { "" };
            for form in [usual, "", "-alt-short", "-alt-variant"] {
                let name =
                    file["main"][&language]["localeDisplayNames"]["territories"][format!("{code}{form}")].as_str();
                claims.extend(name.map(|name| (rank, code, name.to_owned())));
            }
        }
        let aliases = ALIASES.iter().filter(|(of, _)| *of == code).flat_map(|(_, names)| names.split('|'));
        claims.extend(aliases.map(|name| (0, code, name.to_owned())));
    }
    let mut claimants = BTreeMap::<String, Vec<(u8, &str)>>::new();
    for (rank, code, name) in &claims {
        claimants.entry(country_key(name)).or_default().push((*rank, code));
    }
    let mut names = BTreeMap::<String, Vec<String>>::new();
    for (rank, code, name) in &claims {
        // A short name of another language, such as the Spanish RU, would hide a code.
        let (key, own) = (country_key(name), names.entry((*code).to_owned()).or_default());
        let is_like_a_code = *rank > 0 && is_latin(name) && key.len() <= 3;
        let is_its_own = claimants[&key].iter().all(|(other_rank, other)| other == code || other_rank > rank);
        if !is_like_a_code && is_its_own && own.iter().all(|known| country_key(known) != key) {
            own.push(name.trim().to_owned());
        }
    }
    Ok(names)
}
