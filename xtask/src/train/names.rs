//! The model that tells companies from people, trained on probablepeople's labelled names.
//!
//! A fifth of the distinct names, chosen by a checksum of their text, is held out. `--folds` cross-validates on the rest. Either
//! way, three methods are scored: rules alone, a tagger of words alone, and the mix that `parse_name` uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use weir_contact::kind::{self, Class, Word};
use weir_contact::{Name, parse_with};
use weir_spelling::fold;
use weir_tagger::{Model, Sequence, Settings, Trainer};

use super::Training;

const FIELDS: [&str; 8] = ["title", "given", "middle", "family", "suffix", "company", "legal_form", "other"];
const COMPANY: usize = 5;
const LEGAL_FORM: usize = 6;
const OTHER: usize = 7;

struct Labelled {
    text: String,
    is_company: bool,
    /// Where each piece of the text starts, and its field.
    pieces: Vec<(usize, usize)>,
}

/// Whether it is a company, and the folded words of each field, in order of spelling.
type Answer = (bool, [Vec<String>; OTHER]);

pub fn run(root: &Path, training: &Training) -> Result<()> {
    let mut names = read(&training.data, "person")?;
    names.extend(read(&training.data, "company")?);
    let mut seen = BTreeSet::new();
    names.retain(|name| seen.insert(name.text.to_lowercase()));
    let (held_out, rest): (Vec<_>, Vec<_>) = names.iter().partition(|name| name.checksum() % 5 == 0);
    let mut right = BTreeMap::new();
    let scored = match training.folds {
        Some(folds) => {
            for fold in 0..folds {
                let (test, train): (Vec<_>, Vec<_>) = rest.iter().partition(|name| name.checksum() / 5 % folds == fold);
                score(&train, &test, &mut right, training.errors);
            }
            rest.len()
        }
        None => {
            fs::write(root.join("crates/contact/words/kind.model"), train_kinds(&rest).to_bytes())?;
            score(&rest, &held_out, &mut right, false);
            held_out.len()
        }
    };
    for (method, [kinds, wholes]) in right {
        let share = |count| count as f64 / scored as f64;
        println!("{method}: kind {:.4}, whole name {:.4}, of {scored}", share(kinds), share(wholes));
    }
    Ok(())
}

fn read(data: &Path, kind: &str) -> Result<Vec<Labelled>> {
    let path = data.join(format!("person-company-names/{kind}_labeled.xml"));
    let xml = fs::read_to_string(&path).with_context(|| format!("could not read {}", path.display()))?;
    let labelled = |element: &str| {
        let mut name = Labelled { text: String::new(), is_company: kind == "company", pieces: Vec::new() };
        let parts = element.split('<').filter_map(|part| part.split_once('>'));
        for (label, piece) in parts.filter(|(label, piece)| !label.starts_with('/') && !piece.trim().is_empty()) {
            name.text.extend((!name.text.is_empty()).then_some(' '));
            name.pieces.push((name.text.len(), field_of(label)));
            name.text.push_str(quick_xml::escape::unescape(piece)?.trim());
        }
        Ok(name)
    };
    xml.split("<Name>").skip(1).map(labelled).collect()
}

fn field_of(label: &str) -> usize {
    match label {
        "PrefixMarital" | "PrefixOther" => 0,
        "GivenName" | "FirstInitial" => 1,
        "MiddleName" | "MiddleInitial" => 2,
        "Surname" | "LastInitial" => 3,
        "SuffixGenerational" | "SuffixOther" => 4,
        "CorporationLegalType" => LEGAL_FORM,
        "Nickname" | "And" => OTHER,
        _ => COMPANY,
    }
}

impl Labelled {
    fn checksum(&self) -> usize {
        let mut checksum = flate2::Crc::new();
        checksum.update(self.text.to_lowercase().as_bytes());
        checksum.sum() as usize
    }

    fn field_at(&self, start: usize) -> usize {
        self.pieces.iter().rfind(|(at, _)| *at <= start).map_or(OTHER, |(_, field)| *field)
    }
}

fn train_kinds(names: &[&Labelled]) -> Model {
    let mut trainer = Trainer::new(&kind::LABELS);
    names.iter().for_each(|name| trainer.add(&kind::as_one_token(&kind::words(&name.text)), &[name.is_company.into()]));
    trainer.train(&Settings { least_count: 2, ..Settings::default() })
}

fn train_tagger(names: &[&Labelled]) -> Model {
    let mut trainer = Trainer::new(&FIELDS);
    for name in names {
        let words = kind::words(&name.text);
        trainer.add(&word_by_word(&words), &Vec::from_iter(words.iter().map(|word| name.field_at(word.start) as u8)));
    }
    trainer.train(&Settings::default())
}

fn word_by_word(words: &[Word]) -> Sequence {
    let mut sequence = Sequence::default();
    let has_comma = words.iter().any(|word| word.follows_comma && kind::class(word) != Class::Suffix);
    for (at, word) in words.iter().enumerate() {
        sequence.token(word.follows_comma.into());
        kind::add_features(words, at, &mut sequence);
        let marks = [word.is_aside, weir_contact::is_legal_form(&word.key), has_comma, at == 0];
        sequence.add(marks.iter().fold(weir_tagger::Feature::named("marks"), |all, mark| all.number((*mark).into())));
        sequence.add(weir_tagger::Feature::named("key").text(&word.key));
    }
    sequence
}

/// What stands in for the model when rules work alone.
fn has_plain_words(words: &[Word]) -> bool {
    let is_name = |word: &Word| matches!(kind::class(word), Class::Given | Class::Initials | Class::Title);
    let is_plain = |word: &Word| match kind::class(word) {
        Class::English | Class::Number | Class::Possessive => !word.is_aside,
        Class::Unknown | Class::Acronym => words.len() == 1,
        Class::Conjunction | Class::Either => words.len() > 1 && !words.iter().any(is_name),
        _ => false,
    };
    words.iter().any(is_plain)
}

fn score(train: &[&Labelled], test: &[&Labelled], right: &mut BTreeMap<&str, [usize; 2]>, lists_errors: bool) {
    let (kinds, tagger) = (train_kinds(train), train_tagger(train));
    for name in test {
        let words = kind::words(&name.text);
        let wanted = answer(name.is_company, words.iter().map(|word| (name.field_at(word.start), word.text)));
        let labels = Vec::from_iter(tagger.label(&word_by_word(&words)).into_iter().map(usize::from));
        let tagged =
            answer(labels.contains(&COMPANY), labels.iter().zip(&words).map(|(field, word)| (*field, word.text)));
        let mixed = parse_with(&name.text, &|words| kinds.label(&kind::as_one_token(words)) == [1]);
        let ruled = parse_with(&name.text, &has_plain_words);
        for (method, found) in [("mix", answer_of(&mixed)), ("rules", answer_of(&ruled)), ("tagger", Some(tagged))] {
            let [kinds, wholes] = right.entry(method).or_default();
            *kinds += usize::from(found.as_ref().is_some_and(|(is_company, _)| *is_company == name.is_company));
            *wholes += usize::from(found.as_ref() == Some(&wanted));
        }
        if lists_errors && answer_of(&mixed).as_ref() != Some(&wanted) {
            println!("{}\t{:?}\t{:?}", name.text, wanted.1, answer_of(&mixed).unwrap_or_default().1);
        }
    }
}

fn answer_of(name: &Option<Name>) -> Option<Answer> {
    Some(match name.as_ref()? {
        Name::Company { name, legal_form } => {
            answer(true, [(COMPANY, &**name), (LEGAL_FORM, legal_form.as_deref().unwrap_or_default())].into_iter())
        }
        Name::Person(it) => {
            let fields = [&it.title, &it.given, &it.middle, &it.family, &it.suffix];
            answer(false, fields.into_iter().map(|field| field.as_deref().unwrap_or_default()).enumerate())
        }
    })
}

fn answer<'a>(is_company: bool, pieces: impl Iterator<Item = (usize, &'a str)>) -> Answer {
    let mut fields: [Vec<String>; OTHER] = Default::default();
    for (field, piece) in pieces.filter(|(field, _)| *field != OTHER) {
        for word in fold(piece).split_whitespace().filter(|word| is_company || *word != "and") {
            // The set counts these as a part of the name, and Weir as a legal form. Either is taken.
            let is_disputed = is_company && ["co", "company", "corp", "corporation"].contains(&word);
            fields[if is_disputed { COMPANY } else { field }].push(word.to_owned());
        }
    }
    fields.iter_mut().for_each(|words| words.sort());
    (is_company, fields)
}
