//! Reads the text of a lexicon, whose form `words/README.md` describes. The texts are built in, so a fault is a panic.

use weir_language::words;

use crate::inflection;
use crate::lexicon::{Cut, Lexicon};
use crate::pattern::{Choice, Entry, Pattern, Role, Slot};

const ROLES: [(&str, Role); 18] = [
    ("fixed", Role::Fixed),
    ("not", Role::Not),
    ("not-after", Role::NotAfter),
    ("not-either", Role::NotEither),
    ("fails", Role::Fails),
    ("cures", Role::Cures),
    ("more", Role::More),
    ("more-after", Role::MoreAfter),
    ("less", Role::Less),
    ("too", Role::Too),
    ("but", Role::But),
    ("though", Role::Though),
    ("if", Role::If),
    ("wish", Role::Wish),
    ("fence", Role::Fence),
    ("and", Role::And),
    ("or", Role::Or),
    ("clause", Role::Clause),
];

struct Source<'a> {
    lexicon: &'a mut Lexicon,
    /// What `+` stands for. English has rules instead.
    endings: Vec<&'a str>,
    classes: Vec<(&'a str, Vec<&'a str>)>,
}

pub(crate) fn read(text: &str, lexicon: &mut Lexicon) {
    let text = text.replace("\n  ", " ");
    let mut source = Source { lexicon, endings: Vec::new(), classes: Vec::new() };
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let (head, body) = line.split_once(": ").unwrap_or_else(|| panic!("no head in a lexicon's line: {line}"));
        source.line(head, body.split(", ").map(str::trim));
    }
}

impl<'a> Source<'a> {
    fn line(&mut self, head: &'a str, items: impl Iterator<Item = &'a str>) {
        match head {
            "endings" => self.endings.extend(items),
            "clitics" => self.lexicon.clitics.extend(items.map(str::to_owned)),
            "same" => {
                let pairs = items.filter_map(|item| item.split_once(" = "));
                self.lexicon.spellings.extend(pairs.map(|(written, meant)| (written.to_owned(), meant.to_owned())));
            }
            "options" => items.for_each(|option| match option {
                "no accents" => self.lexicon.drops_accents = true,
                "by letter" => self.lexicon.cut = Cut::Letters,
                "by dictionary" => self.lexicon.cut = Cut::Dictionary,
                _ => panic!("a lexicon has the unknown option {option}"),
            }),
            _ if head.starts_with('$') => self.classes.push((head, items.collect())),
            _ => {
                let entry = entry(head).unwrap_or_else(|| panic!("a lexicon has the unknown head {head}"));
                items.for_each(|item| self.pattern(item, entry));
            }
        }
    }

    fn pattern(&mut self, text: &str, entry: Entry) {
        let mut pattern = Pattern { before: None, slots: Vec::new(), entry };
        for part in text.split(' ') {
            if entry.role == Role::Fixed && self.lexicon.language.is_none() {
                pattern.slots.push(Slot::One(Choice { words: vec![self.lexicon.number(part)], ..Choice::default() }));
            } else if let Some(before) = part.strip_prefix('<') {
                pattern.before = Some(self.choice(before));
            } else if let Some(ahead) = part.strip_prefix('>') {
                pattern.slots.push(Slot::Ahead(self.choice(ahead)));
            } else if let Some(optional) = part.strip_suffix('?') {
                pattern.slots.push(Slot::Optional(self.choice(optional)));
            } else if matches!(part, ".." | "...") {
                pattern.slots.push(Slot::Gap(2 * (part.len() - 1)));
            } else {
                let pieces = match self.lexicon.cut {
                    Cut::Letters if !part.contains('|') => part.split_inclusive(|_| true).collect(),
                    Cut::Dictionary => words(part).map(|word| word.text).collect(),
                    _ => vec![part],
                };
                pattern.slots.extend(pieces.into_iter().map(|piece| Slot::One(self.choice(piece))));
            }
        }
        self.lexicon.add(pattern);
    }

    fn choice(&mut self, text: &str) -> Choice {
        let mut choice = Choice::default();
        text.split('|').for_each(|word| self.add(word, &mut choice));
        choice.words.sort_unstable();
        choice
    }

    fn add(&mut self, word: &str, choice: &mut Choice) {
        if word.starts_with('$') {
            let class = self.classes.iter().find(|(name, _)| *name == word);
            let (_, members) = class.unwrap_or_else(|| panic!("a lexicon has no class {word}")).clone();
            members.into_iter().for_each(|member| self.add(member, choice));
        } else if let Some(prefix) = word.strip_suffix('*') {
            choice.prefixes.push(self.lexicon.plain(prefix).into_owned());
        } else if let Some(stem) = word.strip_suffix('+') {
            let forms = match &self.endings[..] {
                [] => inflection::forms(stem),
                endings => endings.iter().map(|ending| [stem, ending.trim_start_matches('-')].concat()).collect(),
            };
            choice.words.extend(forms.iter().map(|form| self.lexicon.number(form)));
        } else if word == "." {
            choice.takes_edge = true;
        } else {
            choice.words.push(self.lexicon.number(word));
        }
    }
}

/// A role, a value, or both: `not`, `+2`, `+1/-2`, `fails -1.5`.
fn entry(head: &str) -> Option<Entry> {
    let mut entry = Entry::plain(0.0);
    for part in head.split(' ') {
        if let Some(&(_, role)) = ROLES.iter().find(|(name, _)| *name == part) {
            entry.role = role;
        } else if let Some((value, negated)) = part.split_once('/') {
            (entry.value, entry.negated) = (value.parse().ok()?, Some(negated.parse().ok()?));
        } else {
            entry.value = part.parse().ok()?;
        }
    }
    Some(entry)
}
