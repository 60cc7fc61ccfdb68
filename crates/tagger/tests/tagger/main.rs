//! The tagger, on a made-up language whose rules are known.

use std::collections::HashSet;

use fastrand::Rng;
use weir_tagger::{Feature, Label, Labels, Model, Sequence, Settings, Trainer, Unreadable};

const NAMES: [&str; 3] = ["red", "green", "blue"];

/// A word below 3 names its own label. Any other keeps the label before it after joint 0, or takes the next after 1.
fn sentence(random: &mut Rng, length: usize) -> (Sequence, Vec<Label>) {
    let (mut sequence, mut labels) = (Sequence::default(), Vec::<Label>::new());
    for at in 0..length {
        let (word, joint) = (random.u8(..if at == 0 { 3 } else { 9 }), random.u8(..2));
        sequence.token(if word < 3 { 2 } else { joint });
        sequence.add(Feature::named("word").number(word.into()));
        sequence.add(Feature::named("is clear").number((word < 3).into()).number(word.min(3).into()));
        labels.push(if word < 3 { word } else { (labels[at - 1] + joint) % 3 });
    }
    (sequence, labels)
}

fn trained(settings: &Settings) -> Model {
    let (mut trainer, mut random) = (Trainer::new(&NAMES), Rng::with_seed(1));
    for _ in 0..1000 {
        let (sequence, labels) = sentence(&mut random, 6);
        trainer.add(&sequence, &labels);
    }
    trainer.train(settings)
}

fn model() -> Model {
    trained(&Settings { dropout: 0.0, rate: 1.0, ..Settings::default() })
}

#[test]
fn learns_words_and_moves_across_joints() {
    let (model, mut random) = (model(), Rng::with_seed(2));
    let sentences = (0..200).map(|_| sentence(&mut random, 8));
    let right = sentences.filter(|(sequence, labels)| model.label(sequence) == *labels).count();
    assert!(right >= 195, "{right} of 200");
}

#[test]
fn learns_from_tokens_with_several_right_labels() {
    let mut sequence = Sequence::default();
    sequence.token(0);
    sequence.add(Feature::named("word"));
    let mut trainer = Trainer::new(&NAMES);
    trainer.add_weighted(&sequence, vec![Labels::only(0).or(2)], 1.0);
    trainer.add_weighted(&sequence, vec![Labels::only(1).or(2)], 1.0);
    assert_eq!(trainer.train(&Settings::default()).label(&sequence), [2]);
}

#[test]
fn lists_every_path_once_and_the_best_first() {
    let (model, mut random) = (model(), Rng::with_seed(3));
    for length in 1..6 {
        let (sequence, _) = sentence(&mut random, length);
        let paths: Vec<_> = model.paths(&sequence, usize::MAX).collect();
        assert_eq!(paths[0].labels, model.label(&sequence));
        assert!(paths.is_sorted_by(|a, b| a.score >= b.score));
        let different: HashSet<_> = paths.iter().map(|path| &path.labels).collect();
        assert_eq!([paths.len(), different.len()], [3usize.pow(length as u32); 2]);
    }
}

#[test]
fn keeps_a_token_to_the_labels_that_it_allows() {
    let (model, (mut sequence, labels)) = (model(), sentence(&mut Rng::with_seed(4), 3));
    sequence.allow(Labels::ANY.except(labels[2]));
    assert!(model.paths(&sequence, 100).all(|path| path.labels[2] != labels[2]));
    assert_eq!(model.paths(&sequence, 100).count(), 18);
}

#[test]
fn labels_what_it_has_never_seen() {
    let (model, mut sequence) = (model(), Sequence::default());
    assert_eq!((model.label(&sequence).len(), model.paths(&sequence, 5).count()), (0, 0));
    sequence.token(0);
    sequence.token(200);
    sequence.add(Feature::named("new"));
    assert_eq!(model.label(&sequence).len(), 2);
}

#[test]
fn training_is_repeatable_and_heeds_the_limit_of_features() {
    assert_eq!(trained(&Settings::default()).to_bytes(), trained(&Settings::default()).to_bytes());
    assert_eq!(trained(&Settings { most_features: 4, ..Settings::default() }).features(), 4);
    assert_eq!(trained(&Settings { least_count: 10_000, ..Settings::default() }).features(), 0);
}

#[test]
fn a_stored_model_reads_back_and_a_damaged_one_is_refused() {
    let (model, (sequence, _)) = (model(), sentence(&mut Rng::with_seed(5), 20));
    let mut bytes = model.to_bytes();
    let read = Model::from_bytes(&bytes).unwrap();
    assert_eq!(read.labels(), NAMES);
    assert!(read.paths(&sequence, 5).eq(model.paths(&sequence, 5)));
    for length in 0..bytes.len() {
        assert_eq!(Model::from_bytes(&bytes[..length]).unwrap_err(), Unreadable::Damaged);
        let mut changed = bytes.clone();
        changed[length] ^= 0x81;
        assert!(Model::from_bytes(&changed).map_or(true, |model| model.label(&sequence).len() == 20));
    }
    bytes[4] = 9;
    assert_eq!(Model::from_bytes(&bytes).unwrap_err(), Unreadable::Version(9));
}

#[test]
fn hashes_never_change() {
    let feature = Feature::named("a name of some length").text("é").number(7).and(Feature::named(""));
    assert_eq!(feature.bits(), 0x7092_015c_2e87_4207);
    assert_ne!(Feature::named("a").text("bc"), Feature::named("ab").text("c"));
}
