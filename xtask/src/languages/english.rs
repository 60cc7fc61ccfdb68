//! The English lexicon. `crates/language/src/english/lexicon.rs` describes its rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};

use super::unzipped;
use crate::facts::Packages;

pub const CREDITS: &str = "From Eric Brill's lexicon, LemmInflect and spaCy's lookup data. MIT License: see NOTICE.";
/// A word that no lexicon has is kept for its cluster if it is this likely in text, as a natural logarithm.
const LEAST_LIKELY: f64 = -15.5;

#[derive(Default)]
struct Entry {
    /// In lower case, and with a capital.
    tags: [String; 2],
    classes: BTreeSet<char>,
}

pub fn rows(folder: &Path, packages: &Packages) -> Result<Vec<String>> {
    let mut lexicon = BTreeMap::<String, Entry>::new();
    add_tags(packages, &mut lexicon)?;
    for line in String::from_utf8(unzipped(&folder.join("lemminflect/resources/lemma_lu.csv.gz"))?)?.lines() {
        let mut cells = line.split(',');
        let Some((word, class)) = cells.next().zip(cells.next()).filter(|(word, _)| *word == word.to_lowercase())
        else {
            continue;
        };
        let class = [("noun", 'n'), ("verb", 'v'), ("adj", 'a'), ("adv", 'r')].into_iter().find(|it| it.0 == class);
        lexicon.entry(word.into()).or_default().classes.extend(class.map(|it| it.1));
    }
    let read = |name: &str| -> Result<HashMap<String, f64>> {
        Ok(serde_json::from_slice(&unzipped(
            &folder.join(format!("spacy_lookups_data/data/en_lexeme_{name}.json.gz")),
        )?)?)
    };
    let (clusters, likelihoods) = (read("cluster")?, read("prob")?);
    for (word, _) in likelihoods.iter().filter(|(_, likelihood)| **likelihood > LEAST_LIKELY) {
        if word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'\'' || byte == b'.') {
            lexicon.entry(word.to_lowercase()).or_default();
        }
    }
    let row = |(word, entry): (&String, &Entry)| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        let (capital, upper) = (first.to_uppercase() + rest, word.to_uppercase());
        let share = |form: &str| likelihoods.get(form).map_or(0.0, |likelihood| likelihood.exp());
        let capital = if share(&upper) > share(&capital) { upper } else { capital };
        let odds = ((share(&capital) + 1e-9) / (share(word) + 1e-9)).ln();
        let capitals = [-4.0, -2.5, -1.2, 0.0, 1.0, 2.0].iter().filter(|&&step| odds > step).count() + 1;
        let capitals = if share(&capital) + share(word) > 0.0 && capital != *word { capitals } else { 0 };
        let cluster = |form: &str| clusters.get(form).map_or(0, |&path| path as u64 & 0xffff);
        let [plain_cluster, capital_cluster, capitals] = [cluster(word), cluster(&capital), capitals as u64]
            .map(|number| if number == 0 { String::new() } else { number.to_string() });
        let (tags, classes) = (entry.tags.join("\t"), String::from_iter(&entry.classes));
        format!("{word}\t{tags}\t{classes}\t{plain_cluster}\t{capital_cluster}\t{capitals}")
    };
    Ok(lexicon.iter().filter(|(word, _)| !word.is_empty() && !word.contains(char::is_whitespace)).map(row).collect())
}

/// Brill's lexicon is JavaScript: a list of tags, and a line for each word with the numbers of its own.
fn add_tags(packages: &Packages, lexicon: &mut BTreeMap<String, Entry>) -> Result<()> {
    let unquoted =
        |text: &'_ str| text.strip_prefix(['\'', '"']).map_or(text, |rest| &rest[..rest.len() - 1]).to_owned();
    let items = |text: &str| -> Vec<String> {
        text.lines().filter_map(|line| line.strip_prefix("  ")).map(|line| line.trim_end_matches(',').into()).collect()
    };
    let names: Vec<String> = items(&packages.text("brill/lib/tags.js")?).iter().map(|name| unquoted(name)).collect();
    for item in items(&packages.text("brill/lib/words.js")?) {
        let (word, numbers) = item.rsplit_once(": ").context("a word has no tags")?;
        let word = unquoted(word);
        // Words are cut at their hyphens before they are tagged.
        if word.len() > 2 && word.contains(['-', '/', '\\']) {
            continue;
        }
        let numbers =
            numbers.trim_matches(['[', ']']).split(", ").map(str::parse).collect::<Result<Vec<usize>, _>>()?;
        // One word has a number that no tag has.
        let mut tags: Vec<&str> = numbers.into_iter().filter_map(|number| Some(names.get(number)?.as_str())).collect();
        tags.retain(|tag| !tag.contains('|') && *tag != "FW");
        tags.truncate(4);
        let lowered = word.to_lowercase();
        let has_capital = lowered != word;
        // "Apple" comes after "APPLE", and takes its place.
        lexicon.entry(lowered).or_default().tags[usize::from(has_capital)] = tags.join(" ");
    }
    Ok(())
}
