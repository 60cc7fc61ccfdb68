//! Trains the English part-of-speech tagger on the English Web Treebank.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use weir_language::making::{allowed_tags, describe};
use weir_language::{Language, PartOfSpeech, sentences};
use weir_tagger::{Labels, Model, Settings, Trainer};

use super::Training;

#[derive(Default)]
struct Sentence<'a> {
    text: &'a str,
    words: Vec<&'a str>,
    tags: Vec<PartOfSpeech>,
}

pub fn run(root: &Path, training: &Training) -> Result<()> {
    let path = training.data.join("pos-ud-ewt/train.conllu");
    let file = fs::read_to_string(&path).with_context(|| format!("could not read {}", path.display()))?;
    let treebank = file.trim().split("\n\n").map(read).collect::<Result<Vec<_>>>()?;
    let own = include_str!("speech.txt").lines().skip(1).map(read_own).collect::<Result<Vec<_>>>()?;
    let Some(folds) = training.folds else {
        let model = train(treebank.iter().chain(&own));
        println!("{} features, {} bytes", model.features(), model.to_bytes().len());
        return Ok(fs::write(root.join("crates/language/words/speech.model"), model.to_bytes())?);
    };
    let (mut right, mut all) = (0, 0);
    for fold in 0..folds {
        // Neighbours share a document, so they stay together.
        let part = |is_held: bool| {
            treebank.iter().enumerate().filter(move |(at, _)| (at / 40 % folds == fold) == is_held).map(|it| it.1)
        };
        let model = train(part(false).chain(&own));
        for sentence in part(true) {
            let (sentence_right, sentence_all) = score(&model, sentence, training.errors);
            (right, all) = (right + sentence_right, all + sentence_all);
        }
    }
    println!("{:.4} of {all} words are cut and tagged rightly, not counting punctuation", right as f64 / all as f64);
    Ok(())
}

fn read(block: &str) -> Result<Sentence<'_>> {
    let text = block.lines().find_map(|line| line.strip_prefix("# text = ")).context("a sentence has no text")?;
    let mut sentence = Sentence { text, ..Sentence::default() };
    for line in block.lines() {
        if let [number, word, _, tag, ..] = line.split('\t').collect::<Vec<_>>()[..]
            && number.parse::<u32>().is_ok()
        {
            sentence.words.push(word);
            sentence.tags.push(PartOfSpeech::named(tag).with_context(|| format!("{tag} is no tag"))?);
        }
    }
    Ok(sentence)
}

/// A line of `word/TAG`. Punctuation has no tag.
fn read_own(line: &str) -> Result<Sentence<'_>> {
    let mut sentence = Sentence::default();
    for item in line.split(' ') {
        let (word, tag) = item.rsplit_once('/').unwrap_or((item, "PUNCT"));
        sentence.words.push(word);
        sentence.tags.push(PartOfSpeech::named(tag).with_context(|| format!("{tag} is no tag"))?);
    }
    Ok(sentence)
}

fn train<'a>(examples: impl Iterator<Item = &'a Sentence<'a>>) -> Model {
    let mut trainer = Trainer::new(&PartOfSpeech::ALL.map(PartOfSpeech::name));
    for sentence in examples {
        // Each is seen as someone who uses no capitals would write it too.
        let lowered: Vec<String> = sentence.words.iter().map(|word| word.to_lowercase()).collect();
        for (words, weight) in [(sentence.words.clone(), 1.0), (lowered.iter().map(String::as_str).collect(), 0.15)] {
            // Where the treebank has a tag that the token's kind rules out, any will do.
            let right = words.iter().zip(&sentence.tags).map(|(word, &tag)| {
                let is_allowed = allowed_tags(word).has(tag as u8);
                if is_allowed { Labels::only(tag as u8) } else { Labels::ANY }
            });
            trainer.add_weighted(&describe(&words), right.collect(), weight);
        }
    }
    trainer.train(&Settings { rate: 0.15, dropout: 0.22, least_count: 3, least_weight: 0.02, ..Settings::default() })
}

/// How many of a sentence's words come out of its text as one token with the right tag, and how many there are.
fn score(model: &Model, sentence: &Sentence, lists_errors: bool) -> (usize, usize) {
    let mut found = Vec::new();
    for tokens in sentences(sentence.text, Some(Language::ENGLISH)) {
        let labels = model.label(&describe(&tokens.iter().map(|token| token.text).collect::<Vec<_>>()));
        found.extend(tokens.into_iter().zip(labels));
    }
    let (mut right, mut all, mut end) = (0, 0, 0);
    for (word, &tag) in sentence.words.iter().zip(&sentence.tags) {
        let Some(start) = sentence.text[end..].find(word).map(|offset| end + offset) else { continue };
        end = start + word.len();
        if tag == PartOfSpeech::Punct {
            continue;
        }
        let token = found.iter().find(|(token, _)| token.start == start && token.end() == end);
        let given = token.map(|(_, label)| PartOfSpeech::ALL[usize::from(*label)]);
        (right, all) = (right + usize::from(given == Some(tag)), all + 1);
        if lists_errors && given != Some(tag) {
            println!("{word}\t{}\t{}\t{}", tag.name(), given.map_or("miscut", PartOfSpeech::name), sentence.text);
        }
    }
    (right, all)
}
