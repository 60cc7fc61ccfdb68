//! Makes up names, and puts them into sentences.
//!
//! A name that is drawn from a list is always found in it, which real names are not. So some are spliced from two others,
//! or built as organizations and landmarks usually are.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use weir_entity::Kind;
use weir_spelling::built_in_table;

use super::Sentence;

pub struct Inventor {
    /// The gazetteer's lists, those of `slots.txt`, and given and family names. The commoner are there more often.
    lists: HashMap<&'static str, Vec<String>>,
    random: fastrand::Rng,
}

impl Inventor {
    pub fn new(root: &Path) -> Result<Inventor> {
        let table = |path: &str, version| Ok::<_, anyhow::Error>(built_in_table(&fs::read(root.join(path))?, version));
        let lexicon = table("crates/entity/words/lexicon.tsv.gz", weir_entity::TABLE_VERSION)?;
        let frequency =
            |row: &'static str| Some((row.split('\t').next()?, row.split('\t').nth(5)?.parse::<usize>().ok()?));
        let frequencies: HashMap<&str, usize> = lexicon.filter_map(frequency).collect();
        let (mut lists, mut list) = (HashMap::<_, Vec<String>>::new(), "");
        for line in table("crates/entity/words/gazetteer.txt.gz", weir_entity::TABLE_VERSION)? {
            match line.strip_prefix('[') {
                Some(name) => list = name.trim_end_matches(']'),
                None if line.is_ascii() && line.starts_with(char::is_uppercase) && line.len() < 40 => {
                    let rarest = line.to_lowercase().split(' ').map(|word| *frequencies.get(word).unwrap_or(&0)).min();
                    let weight =
                        if line.contains(' ') { 1 + rarest.unwrap_or(0) / 2 } else { 1 + rarest.unwrap_or(0).pow(2) };
                    lists.entry(list).or_default().extend(vec![line.to_owned(); weight]);
                }
                None => {}
            }
        }
        for (word, levels) in table("crates/contact/words/lexicon.tsv.gz", weir_contact::TABLE_VERSION)?
            .filter_map(|row| row.split_once('\t'))
        {
            for (list, level) in ["given", "family"].into_iter().zip(levels.bytes().map(|level| level - b'0')) {
                let weight = if level < 2 { 0 } else { 1 << level.saturating_sub(3) };
                lists.entry(list).or_default().extend(vec![capitalized(word); weight]);
            }
        }
        for (name, phrases) in include_str!("slots.txt")
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(": "))
        {
            lists.entry(name).or_default().extend(phrases.split(" | ").map(String::from));
        }
        Ok(Inventor { lists, random: fastrand::Rng::with_seed(1) })
    }

    /// With another name of the same type, and of a like form, in place of each.
    pub fn swapped(&mut self, sentence: &Sentence) -> Sentence {
        let (mut other, mut end) = (Sentence::default(), 0);
        for (kind, bytes) in &sentence.names {
            let (before, old) = (&sentence.text[end..bytes.start], &sentence.text[bytes.clone()]);
            let slot = match kind {
                Kind::Person if old.contains(' ') => "PERSON",
                Kind::Person if weir_contact::is_given_name(&old.to_lowercase()) => "GIVEN",
                Kind::Person => "FAMILY",
                Kind::Organization if before.to_lowercase().ends_with("the ") => "BODY",
                Kind::Organization => "COMPANY",
                _ if before.to_lowercase().ends_with("the ") => "FEATURE",
                _ => "PLACE",
            };
            let new = self.draw(slot);
            other.push(before, None);
            other.push(&if old.contains(char::is_uppercase) { new } else { new.to_lowercase() }, Some(kind.clone()));
            end = bytes.end;
        }
        other.push(&sentence.text[end..], None);
        other
    }

    /// A slot in capitals is a name.
    pub fn filled(&mut self, template: &str) -> Sentence {
        let (mut sentence, mut rest) = (Sentence::default(), template);
        while let Some((before, (slot, after))) =
            rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let kind = match slot {
                "PERSON" | "GIVEN" | "FAMILY" => Some(Kind::Person),
                "COMPANY" | "BODY" | "TEAM" | "PAPER" => Some(Kind::Organization),
                "PLACE" | "COUNTRY" | "CITY" | "STATE" | "FEATURE" | "VENUE" => Some(Kind::Place),
                _ => None,
            };
            sentence.push(before, None);
            sentence.push(&self.draw(slot), kind);
            rest = after;
        }
        sentence.push(rest, None);
        sentence
    }

    /// By this chance, as in a chat, a headline or a shout.
    pub fn recased(&mut self, sentence: &Sentence, chance: f32) -> Option<Sentence> {
        let text = match self.random.u32(..8) {
            _ if self.random.f32() > chance => return None,
            0 => sentence.text.to_ascii_uppercase(),
            1 | 2 if sentence.text.len() < 90 => {
                let word = |word: &str| if word.len() > 3 { capitalized(word) } else { word.to_owned() };
                Vec::from_iter(sentence.text.split(' ').map(word)).join(" ")
            }
            _ => sentence.text.to_ascii_lowercase(),
        };
        Some(Sentence { text, names: sentence.names.clone() })
    }

    fn draw(&mut self, list: &str) -> String {
        if let Some(list) = list.strip_prefix('~') {
            let (first, second) = (self.draw(list), self.draw(list));
            let (first, second) =
                (first.split(' ').next().unwrap_or_default(), second.rsplit(' ').next().unwrap_or_default());
            return format!("{}{}", &first[..first.len().div_ceil(2)], second[second.len() / 2..].to_lowercase());
        }
        if list == "letter" {
            return self.random.uppercase().into();
        }
        let phrases = self.lists.get(list).unwrap_or_else(|| panic!("no list is named {list}"));
        let phrase = phrases[self.random.u32(..phrases.len() as u32) as usize].clone();
        self.filled(&phrase).text
    }
}

fn capitalized(word: &str) -> String {
    let mut word = word.to_owned();
    word.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    word
}
