//! The lists of names: of places, of people and of organizations, and of what only looks like them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde_json::Value;
use weir_address::facts::{countries, is_latin};
use weir_contact::is_legal_form;
use weir_entity::training::LISTS;
use weir_spelling::fold;

use super::lexicon::Lexicon;
use super::{Synset, languages};
use crate::facts::{Packages, entries, text, towns};
use crate::words::names_by_locale;

const PEOPLE_IN_A_CITY: u64 = 200_000;
const PEOPLE_IN_A_TOWN: u64 = 25_000;
/// English text names smaller towns where English is spoken.
const PEOPLE_IN_AN_ENGLISH_TOWN: u64 = 4_000;
const ENGLISH_SPEAKING: [&str; 6] = ["US", "GB", "CA", "AU", "NZ", "IE"];
const PEOPLE_FOR_OTHER_NAMES: u64 = 500_000;

struct Lists<'a> {
    names: BTreeMap<&'a str, BTreeSet<String>>,
    lexicon: &'a Lexicon,
}

pub fn rows(packages: &Packages, nouns: &[Synset], lexicon: &Lexicon) -> Result<Vec<String>> {
    let mut lists = Lists { names: BTreeMap::new(), lexicon };
    lists.add_places(packages)?;
    lists.add_organizations(packages)?;
    nouns.iter().for_each(|synset| lists.add_from_wordnet(synset));
    for (_, is_given, name) in names_by_locale(packages)? {
        if name.chars().all(|sign| sign >= '\u{590}' && !is_latin(&sign.to_string()) && !('ァ'..='ー').contains(&sign))
        {
            lists.add(if is_given { "given" } else { "family" }, &name);
        }
    }
    let mut list = "";
    for line in include_str!("lists.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(name) => list = name,
            None => lists.names.entry(list).or_default().extend(line.split(", ").map(String::from)),
        }
    }
    ensure!(lists.names.keys().all(|list| LISTS.contains(list)), "lists.txt has a list that is not known");
    Ok(lists.names.into_iter().flat_map(|(list, names)| [format!("[{list}]")].into_iter().chain(names)).collect())
}

impl Lists<'_> {
    /// An everyday word is left out, since it would nearly always be that word.
    fn add(&mut self, list: &'static str, name: &str) {
        let name = name.split(['(', ',', '（', ';']).next().unwrap_or_default().trim();
        let is_word = !name.contains(' ') && self.lexicon.is_common(name) && !matches!(list, "country" | "company");
        if name.starts_with(char::is_alphanumeric) && name.contains(char::is_alphabetic) && name.len() <= 60 && !is_word
        {
            let others = [name.replace("St. ", "St "), name.replace("Saint ", "St. "), name.replace(" & ", " and ")];
            self.names
                .entry(list)
                .or_default()
                .extend(others.into_iter().chain([name.replace("'s", "s"), name.into()]));
        }
    }

    fn add_places(&mut self, packages: &Packages) -> Result<()> {
        for locale in languages().flat_map(|(_, locales)| locales) {
            let names: Value = packages.json(&format!("cldr-localenames-full/main/{locale}/territories.json"))?;
            for (code, name) in entries(&names["main"][locale]["localeDisplayNames"]["territories"]) {
                if !["001", "EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"].iter().any(|it| code.starts_with(it)) {
                    self.add(if locale == "en" { "country" } else { "abroad" }, name.as_str().unwrap_or_default());
                }
            }
        }
        for country in countries() {
            for name in country.regions().iter().flat_map(|region| region.names()).filter(|name| name.len() > 3) {
                self.add(if is_latin(name) { "region" } else { "abroad" }, name);
            }
        }
        for town in towns::read(packages)? {
            let is_english = ENGLISH_SPEAKING.contains(&&*town.countrycode);
            match town.population {
                PEOPLE_IN_A_CITY.. => self.add("city", &town.name),
                PEOPLE_IN_A_TOWN.. => self.add("town", &town.name),
                PEOPLE_IN_AN_ENGLISH_TOWN.. if is_english => self.add("town", &town.name),
                _ => {}
            }
            // The other names say nothing of their language, and the short ones are codes, or words in some language.
            for name in town.alternatenames.iter().filter(|_| town.population >= PEOPLE_FOR_OTHER_NAMES) {
                let is_han = name.starts_with(|first| ('\u{3400}'..='\u{9fff}').contains(&first));
                let least = if is_han {
                    2
                } else if is_latin(name) {
                    5
                } else {
                    4
                };
                let is_spelt = !is_latin(name)
                    || (!name.is_ascii() && !name.contains(' ') && name.starts_with(char::is_uppercase));
                if name.chars().count() >= least && is_spelt {
                    self.add("abroad", name);
                    name.strip_suffix('市')
                        .filter(|it| it.chars().count() > 1)
                        .into_iter()
                        .for_each(|it| self.add("abroad", it));
                }
            }
        }
        Ok(())
    }

    fn add_organizations(&mut self, packages: &Packages) -> Result<()> {
        // A Python file, in which only a company has a symbol just after its name.
        for entry in packages.text("pytickersymbols/indices_data.py")?.split("{'name': ").skip(1) {
            let Some((name, _)) = entry.split_once(", 'symbol'").filter(|(name, _)| !name.contains(':')) else {
                continue;
            };
            let mut name = name.trim_matches(['\'', '"']);
            self.add("company", name);
            while let Some((rest, last)) = name.rsplit_once(' ') {
                if !is_legal_form(&fold(last).replace(' ', ""))
                    && !["Group", "Holdings", "Holding", "&"].contains(&last)
                {
                    break;
                }
                name = rest;
                self.add(if self.lexicon.is_common(name) { "brand" } else { "company" }, name);
            }
        }
        let index: Value = packages.json("name-suggestion-index/dist/json/nsi.min.json")?;
        for (path, category) in entries(&index["nsi"]) {
            let list = if path.starts_with("brands/") { "brand" } else { "operator" };
            for tags in category["items"].as_array().into_iter().flatten().map(|item| &item["tags"]) {
                let names = ["", ":en", ":short"].map(|ending| text(tags, &format!("{list}{ending}")));
                let is_wanted = |name: &&&str| !path.ends_with("/school") && (list == "brand" || name.is_ascii());
                names
                    .iter()
                    .filter(is_wanted)
                    .filter(|name| name.chars().count() > 2)
                    .for_each(|name| self.add(list, name));
            }
        }
        for icon in packages.json::<Vec<Value>>("simple-icons/data/simple-icons.json")? {
            self.add("product", text(&icon, "title"));
        }
        Ok(())
    }

    fn add_from_wordnet(&mut self, synset: &Synset) {
        let is_taxon = synset.words.iter().any(|word| word.starts_with("genus ")) || matches!(synset.class, 5 | 20);
        let is_body = |word: &String| word.contains(' ') || !word.contains(char::is_lowercase) || synset.is_instance;
        for word in synset.words.iter().filter(|word| word.starts_with(char::is_uppercase) && word.len() > 1) {
            let list = match synset.class {
                _ if is_taxon => continue,
                18 if synset.is_instance => "person",
                6 | 15 | 17 if synset.is_instance => "landmark",
                14 if is_body(word) || synset.gloss.contains("organization") => "institution",
                _ => "other",
            };
            self.add(list, word);
        }
    }
}
