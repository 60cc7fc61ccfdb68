//! Trains the address parser, and writes `crates/address/model`.
//!
//! The examples are the labelled rows as they are, changed copies of them, invented addresses, and sentences.

mod invent;
mod labelled;
mod places;
mod vary;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use invent::Inventor;
use labelled::{Address, Row};
use places::Name;
use weir_address::training::{self, Gazetteer, Tag, parse_with};
use weir_tagger::{Labels, Model, Settings, Trainer};

use super::Training;

// Cross-validation chose these. Invented addresses count for little, since their mix of forms is not life's.
const COPIES: usize = 4;
const COPY_WEIGHT: f32 = 0.35;
const INVENTED: usize = 60_000;
const INVENTED_WEIGHT: f32 = 0.125;

/// The ways in which a row that was held back is put to the parser: its text, and whether its country is given.
type Trial = (&'static str, fn(&str) -> String, bool);
const TRIALS: [Trial; 3] = [
    ("as given", str::to_owned, true),
    ("with no hint", str::to_owned, false),
    ("with no commas", |it| it.replace(',', " "), true),
];

/// What is learnt from, beside the labelled addresses.
struct Sources {
    names: Vec<Name>,
    gazetteer: Gazetteer,
    sentences: Vec<Address>,
}

pub fn run(root: &Path, training: &Training) -> Result<()> {
    let sets = [("US", labelled::in_the_us(&training.data)?), ("world", labelled::in_the_world(&training.data)?)];
    let names = places::all(root)?;
    let stored = Gazetteer::write(names.iter().map(|name| (name.text.as_str(), name.place, name.country.as_str())));
    let gazetteer = Gazetteer::read(stored.clone().into()).context("the gazetteer does not read back")?;
    let sources = Sources { names, gazetteer, sentences: labelled::sentences(&training.data)? };
    if let Some(folds) = training.folds {
        return cross_validate(&sets, &sources, folds, training.errors);
    }
    let model = train(&sets.iter().flat_map(|(_, rows)| rows).collect::<Vec<_>>(), &sources);
    for (name, bytes) in [("labels", model.to_bytes()), ("places", stored)] {
        println!("{name}.bin: {} bytes", bytes.len());
        fs::write(root.join(format!("crates/address/model/{name}.bin")), bytes)?;
    }
    Ok(())
}

fn train(rows: &[&Row], Sources { names, gazetteer, sentences }: &Sources) -> Model {
    let (inventor, mut random) = (Inventor::new(names, rows), Rng::with_seed(1));
    let mut trainer = Trainer::new(&training::labels());
    let mut add = |address: &Address, hint: Option<&str>, weight| {
        let (text, fields) = address.written();
        if let Some((sequence, labels)) = training::example(gazetteer, &text, hint, &fields) {
            trainer.add_weighted(&sequence, labels.into_iter().map(Labels::only).collect(), weight);
        }
    };
    for Row { address, .. } in rows {
        add(address, Some(&address.country), 1.0);
        for copy in 0..COPIES {
            let mut address = address.clone();
            if copy % 2 == 1 {
                vary::move_away(&mut address, &inventor, &mut random);
            }
            let hint = vary::vary(&mut address, &mut random);
            add(&address, hint, COPY_WEIGHT);
        }
    }
    for _ in 0..INVENTED {
        let mut address = inventor.address(&mut random);
        let hint = vary::vary(&mut address, &mut random);
        add(&address, hint, INVENTED_WEIGHT);
    }
    sentences.iter().for_each(|sentence| add(sentence, random.bool().then_some("US"), COPY_WEIGHT));
    trainer.train(&Settings { epochs: 8, dropout: 0.4, least_count: 2, most_features: 60_000, ..Settings::default() })
}

/// Each fold's model knows nothing of that fold's rows, not even through invented addresses.
fn cross_validate(sets: &[(&str, Vec<Row>); 2], sources: &Sources, folds: usize, lists_errors: bool) -> Result<()> {
    ensure!(folds > 1, "cross-validation takes at least two folds");
    // Rows with the same words fall in the same fold.
    let fold_of = |row: &Row| weir_tagger::Feature::named(&weir_spelling::fold(&row.text)).bits() % folds as u64;
    let (mut right, mut scored) = ([[0; TRIALS.len()]; 2], [0; 2]);
    for fold in 0..folds as u64 {
        let rows: Vec<_> = sets.iter().flat_map(|(_, rows)| rows).filter(|row| fold_of(row) != fold).collect();
        let model = train(&rows, sources);
        for (set, (_, rows)) in sets.iter().enumerate() {
            for row in rows.iter().filter(|row| fold_of(row) == fold && row.wanted.is_some()) {
                scored[set] += 1;
                for (trial, (name, change, is_hinted)) in TRIALS.iter().enumerate() {
                    let hint = is_hinted.then_some(row.address.country.as_str());
                    let parsed = parse_with(&model, &sources.gazetteer, &change(&row.text), hint);
                    if row.is_right(parsed.clone()) {
                        right[set][trial] += 1;
                    } else if lists_errors {
                        print_error(sets[set].0, name, row, parsed);
                    }
                }
            }
        }
    }
    for (((name, _), right), scored) in sets.iter().zip(right).zip(scored) {
        let share = |((trial, ..), right): (&Trial, u32)| {
            format!("{:.2}% {trial}", 100.0 * f64::from(right) / f64::from(scored))
        };
        println!("{name}, {scored} rows: {}", TRIALS.iter().zip(right).map(share).collect::<Vec<_>>().join(", "));
    }
    Ok(())
}

fn print_error(set: &str, trial: &str, row: &Row, parsed: weir_address::Parsed) {
    let wanted = row.wanted.iter().flatten().zip(Tag::ALL).zip(parsed.into_fields());
    let wrong = wanted.filter(|((wanted, _), got)| **wanted != labelled::words(got.as_deref().unwrap_or_default()));
    let wrong = wrong
        .map(|((wanted, (_, name)), got)| format!("{name} is {}, not {}", wanted.join(" "), got.unwrap_or_default()));
    println!("{set} {trial}, {}: {}\t{}", row.address.country, row.text, wrong.collect::<Vec<_>>().join("; "));
}
