//! Trains the model that finds persons, organizations and places in English, and writes `crates/entity/words/names.model`.
//!
//! The labelled text is small, and nearly all from forums and mail. So it is varied, with other names and other uses of
//! capitals, and joined by the sentences of `templates.txt`, which are of other kinds.

mod invent;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use weir_entity::{Kind, training};
use weir_tagger::{Labels, Model, Settings, Trainer};

use self::invent::Inventor;
use super::Training;

/// How many copies with other names each labelled sentence has, and how often each template is filled.
const SWAPS: usize = 5;
const FILLINGS: usize = 25;

#[derive(Clone, Default)]
struct Sentence {
    text: String,
    names: Vec<(Kind, Range<usize>)>,
}

pub fn run(root: &Path, training: &Training) -> Result<()> {
    let path = training.data.join("ner-uner-en-ewt/train.iob2");
    let documents =
        documents(&fs::read_to_string(&path).with_context(|| format!("could not read {}", path.display()))?);
    let Some(folds) = training.folds else {
        let model = train(root, documents.iter().flatten())?;
        let bytes = model.to_bytes();
        println!("{} features, {} bytes", model.features(), bytes.len());
        return Ok(fs::write(root.join("crates/entity/words/names.model"), bytes)?);
    };
    // For each type: the names that are right, those found, and those wanted.
    let mut counts = BTreeMap::<String, [usize; 3]>::new();
    for fold in 0..folds {
        let part = |is_held| {
            documents.iter().enumerate().filter(move |(at, _)| (at % folds == fold) == is_held).flat_map(|it| it.1)
        };
        let model = train(root, part(false))?;
        for Sentence { text, names } in part(true) {
            let found = Vec::from_iter(training::names(&model, text).into_iter().map(|it| (it.kind, it.bytes)));
            let right = Vec::from_iter(found.iter().filter(|it| names.contains(it)).cloned());
            for (column, list) in [&right, &found, names].into_iter().enumerate() {
                for name in list.iter().flat_map(|(kind, _)| [kind.name(), "all"]) {
                    counts.entry(name.into()).or_default()[column] += 1;
                }
            }
            if training.errors && found != *names {
                let show = |list: &[(Kind, Range<usize>)]| {
                    let wrong = list.iter().filter(|it| !right.contains(it));
                    Vec::from_iter(wrong.map(|(kind, bytes)| format!("{} {}", kind.name(), &text[bytes.clone()])))
                };
                println!("{:?} for {:?} in {text}", show(&found), show(names));
            }
        }
    }
    for (name, counts) in counts {
        let [right, found, wanted] = counts.map(|count| count as f64);
        let f1 = 2.0 * right / (found + wanted);
        println!("{name}: precision {:.3}, recall {:.3}, F1 {f1:.3}", right / found, right / wanted);
    }
    Ok(())
}

fn train<'a>(root: &Path, labelled: impl Iterator<Item = &'a Sentence>) -> Result<Model> {
    let (mut inventor, mut trainer) = (Inventor::new(root)?, Trainer::new(&training::labels()));
    let mut add = |sentence: &Sentence, weight: f32| {
        for (sequence, labels) in training::examples(&sentence.text, &sentence.names) {
            trainer.add_weighted(&sequence, labels.into_iter().map(Labels::only).collect(), weight);
        }
    };
    for sentence in labelled {
        add(sentence, 1.0);
        if !sentence.names.is_empty() {
            for _ in 0..SWAPS {
                let sentence = inventor.swapped(sentence);
                add(&inventor.recased(&sentence, 0.15).unwrap_or(sentence), 0.4);
            }
        }
        inventor.recased(sentence, 0.5).iter().for_each(|sentence| add(sentence, 0.3));
    }
    for template in include_str!("templates.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        for _ in 0..if template.contains('{') { FILLINGS } else { 4 } {
            let sentence = inventor.filled(template);
            // A chat is written with no capitals about as often as with them.
            let chance = if template.starts_with(char::is_lowercase) { 0.8 } else { 0.1 };
            add(&inventor.recased(&sentence, chance).unwrap_or(sentence), 0.2);
        }
    }
    let settings =
        Settings { epochs: 8, rate: 0.15, dropout: 0.3, least_count: 2, most_features: 40_000, ..Settings::default() };
    Ok(trainer.train(&settings))
}

/// The file has each sentence's text, and then a line for each token with its tag.
fn documents(file: &str) -> Vec<Vec<Sentence>> {
    let (mut documents, mut end) = (Vec::<Vec<Sentence>>::new(), 0);
    for line in file.lines() {
        documents.extend(line.starts_with("# newdoc").then(Vec::new));
        let Some(document) = documents.last_mut() else { continue };
        if let Some(text) = line.strip_prefix("# text = ") {
            document.push(Sentence { text: text.into(), names: Vec::new() });
            end = 0;
        }
        let ([_, token, tag, ..], Some(sentence)) = (&Vec::from_iter(line.split('\t'))[..], document.last_mut()) else {
            continue;
        };
        let Some(start) = sentence.text[end..].find(token).map(|offset| end + offset) else { continue };
        end = start + token.len();
        match (*tag, sentence.names.last_mut()) {
            ("B-PER", _) => sentence.names.push((Kind::Person, start..end)),
            ("B-ORG", _) => sentence.names.push((Kind::Organization, start..end)),
            ("B-LOC", _) => sentence.names.push((Kind::Place, start..end)),
            (_, Some((_, bytes))) if tag.starts_with("I-") => bytes.end = end,
            _ => {}
        }
    }
    documents
}

impl Sentence {
    fn push(&mut self, text: &str, kind: Option<Kind>) {
        self.names.extend(kind.map(|kind| (kind, self.text.len()..self.text.len() + text.len())));
        self.text.push_str(text);
    }
}
