//! The table of regions: those of ISO 3166-2, joined to those that Google's data says are written in addresses.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;
use weir_address::facts::key;

use super::{Packages, add_name, entries, text};

/// Names that the sources lack: mostly abbreviations that are older than the codes, and still written.
const ALIASES: [(&str, &str); 6] = [
    (
        "US",
        "AL Ala|AZ Ariz|AR Ark|CA Calif|CA Cal|CO Colo|CT Conn|DE Del|DC Washington DC|FL Fla|IL Ill|IN Ind|KS Kan|\
         KS Kans|MA Mass|MI Mich|MN Minn|MS Miss|MT Mont|NE Neb|NE Nebr|NV Nev|NM N Mex|NC N Carolina|ND N Dak|\
         ND N Dakota|OK Okla|OR Ore|OR Oreg|PA Penn|PA Penna|SC S Carolina|SD S Dak|SD S Dakota|TN Tenn|TX Tex|\
         WA Wash|WV W Va|WV W Virginia|WI Wis|WI Wisc|WY Wyo",
    ),
    ("CA", "AB Alta|MB Man|NL Nfld|NL NF|NL Newfoundland|NT NWT|ON Ont|PE PEI|QC Que|QC PQ|SK Sask"),
    (
        "CN",
        "NM 内蒙古自治区|GX 广西壮族自治区|NX 宁夏回族自治区|XJ 新疆维吾尔自治区|XZ 西藏自治区|HK 香港|MO 澳门|TW 台湾",
    ),
    ("DE", "NW NRW"),
    ("MX", "CMX DF|CMX Distrito Federal|MEX Edomex"),
    ("TW", "KIN 金門縣|LIE 連江縣"),
];

#[derive(Default)]
struct Region {
    parent: String,
    /// Empty for a region that addresses are not routed by.
    written: String,
    in_latin: String,
    postcodes: String,
    names: Vec<String>,
}

/// Cells: country, code, parent's code, postal form, postal form in Latin script, pattern of postcode prefixes, names.
pub fn rows(packages: &Packages, postal: &Value) -> Result<Vec<String>> {
    let iso: Value = packages.json("iso3166_2/iso3166-2.json")?;
    let english: Value = packages.json("cldr-subdivisions-full/subdivisions/en/en.json")?;
    let english = &english["subdivisions"]["localeDisplayNames"]["subdivisions"];
    let mut rows = Vec::new();
    for (country, _) in entries(postal).filter(|(code, _)| code.len() == 2) {
        let mut regions = BTreeMap::<String, Region>::new();
        for (code, facts) in entries(&iso[country]) {
            let region = regions.entry(code[3..].to_owned()).or_default();
            region.parent = text(facts, "parentCode").get(3..).unwrap_or_default().to_owned();
            spellings(text(facts, "name")).for_each(|name| add_name(&mut region.names, &name));
            add_name(&mut region.names, text(english, &code.replace('-', "").to_lowercase()).trim_end_matches('²'));
        }
        let aliases = ALIASES.iter().filter(|(of, _)| of == country).flat_map(|(_, aliases)| aliases.split('|'));
        for (code, name) in aliases.filter_map(|alias| alias.split_once(' ')) {
            add_name(&mut regions.entry(code.to_owned()).or_default().names, name);
        }
        add_postal(&mut regions, country, postal);
        // The other names of these countries' regions are mostly nicknames.
        if !matches!(country.as_str(), "US" | "CA" | "AU") {
            add_other_names(&mut regions, &iso[country]);
        }
        rows.extend(regions.iter().map(|(code, it)| {
            [country, code, &it.parent, &it.written, &it.in_latin, &it.postcodes, &it.names.join("|")]
                .map(String::as_str)
                .join("\t")
        }));
    }
    rows.sort();
    Ok(rows)
}

fn add_postal(regions: &mut BTreeMap<String, Region>, country: &str, postal: &Value) {
    for written in text(&postal[country], "sub_keys").split_terminator('~') {
        let facts = &postal[format!("{country}/{written}")];
        let translated = text(&postal[country], "languages").split('~');
        let translated = translated.map(|language| text(&postal[format!("{country}/{written}--{language}")], "name"));
        let names: Vec<_> =
            [text(facts, "name"), written, text(facts, "lname")].into_iter().chain(translated).collect();
        let is_named = |region: &Region| region.names.iter().any(|it| names.iter().any(|name| key(it) == key(name)));
        let by_code = [text(facts, "isoid"), written].into_iter().find(|code| regions.contains_key(*code));
        let by_name = || regions.iter().find(|(_, it)| it.written.is_empty() && is_named(it)).map(|it| it.0.clone());
        let code = match by_code.map(str::to_owned).or_else(by_name) {
            Some(code) => code,
            // ISO 3166-2 decides which country a region is in.
            None if country == "RU" => continue,
            None => [text(facts, "lname"), written].into_iter().find(|it| !it.is_empty()).unwrap_or_default().into(),
        };
        let region = regions.entry(code).or_default();
        // Spain's keys are the letters of old number plates, which addresses do not use.
        region.written = if country == "ES" { text(facts, "name") } else { written }.to_owned();
        (region.in_latin, region.postcodes) = (text(facts, "lname").to_owned(), text(facts, "zip").to_owned());
        for name in names.iter().flat_map(|name| name.split(" — ")).filter(|name| name.len() > 2) {
            add_name(&mut region.names, name);
        }
    }
}

/// They are listed as `Bavaria (eng), Free State of Bavaria (eng)`. None may take another region's own name.
fn add_other_names(regions: &mut BTreeMap<String, Region>, iso: &Value) {
    let taken: Vec<_> = regions.values().flat_map(|region| region.names.iter().map(|name| key(name))).collect();
    for (code, facts) in entries(iso) {
        for item in text(facts, "localOtherName").split("), ") {
            let name = item.rsplit_once(" (").map_or(item, |(name, _)| name).trim_matches('\'');
            let is_new = key(name).len() > 3 && !name.starts_with("The ") && !taken.contains(&key(name));
            if let Some(region) = regions.get_mut(&code[3..]).filter(|_| is_new) {
                add_name(&mut region.names, name);
            }
        }
    }
}

/// ISO writes `Madrid, Comunidad de` and `Girona [Gerona]`.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    name.split(['[', ']']).map(|name| name.trim().trim_end_matches(['*', '†'])).map(|name| {
        match name.split_once(", ") {
            Some((name, kind)) if !kind.contains(" and ") => format!("{kind} {name}"),
            _ => name.to_owned(),
        }
    })
}
