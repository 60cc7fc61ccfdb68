//! Training a classifier: first without some rows, to score it on those, and then on them all.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;

use crate::classifier::{Class, Classifier, Line, Scores};
use crate::features::{Everything, Feature, Kind, hash, terms};
use crate::host::{Besides, Host, Stopped};
use crate::svm::{LANES, Machines, Row};
use crate::vectors::{Vocabulary, bytes_of};

pub const MOST_CLASSES: usize = 2_000;

/// Of a mistake. Cross-validation scores alike from 1 to 5.
const COST: f32 = 2.0;
/// At 0 all rows count alike, and a rare class is overlooked. At 1 all classes do.
const BALANCE: f32 = 0.75;
/// One row in so many is held out.
const FOLDS: usize = 5;
/// With fewer rows than this, each fold is held out in its turn, since one alone would say little.
const FEW_ROWS: usize = 1_000;
const TERMS_OF_A_CLASS: usize = 10;
/// A longer term tells a reader nothing.
const LONGEST_TERM: usize = 80;

/// Texts with their labels.
#[derive(Default)]
pub struct Examples {
    /// A hash, a text and a label.
    rows: Vec<(u64, Box<str>, Box<str>)>,
    bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untrainable {
    Stopped,
    TooFewClasses(usize),
    TooManyClasses(usize),
    NoWords,
}

/// The different examples, in the order of their hashes.
struct Training<'a> {
    texts: Vec<&'a str>,
    rows: Vec<Row>,
    vocabulary: Vocabulary,
    classes: Vec<Class>,
    host: Besides<'a>,
}

impl Examples {
    pub fn push(&mut self, text: &str, label: &str) {
        self.bytes += 2 * size_of::<(u64, Box<str>, Box<str>)>() + text.len() + label.len();
        self.rows.push((hash(text), text.into(), label.into()));
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Classifier {
    /// What the host is told to hold includes the examples.
    pub fn train(mut examples: Examples, host: &dyn Host) -> Result<Classifier, Untrainable> {
        examples.rows.sort_unstable();
        let mut training = Training::new(&examples, host)?;
        let scores = training.score()?;
        Ok(training.finish(scores)?)
    }
}

impl<'a> Training<'a> {
    fn new(examples: &'a Examples, host: &'a dyn Host) -> Result<Training<'a>, Untrainable> {
        let mut sizes = BTreeMap::<&str, u64>::new();
        examples.rows.iter().for_each(|(_, _, label)| *sizes.entry(label).or_default() += 1);
        match sizes.len() {
            count @ ..2 => return Err(Untrainable::TooFewClasses(count)),
            count if count > MOST_CLASSES => return Err(Untrainable::TooManyClasses(count)),
            _ => {}
        }
        let class = |(label, rows): (&str, u64)| Class {
            label: label.to_owned(),
            rows,
            terms: Vec::new(),
            precision: None,
            recall: None,
        };
        let classes = Vec::from_iter(sizes.into_iter().map(class));
        let copies = || examples.rows.chunk_by(|one, other| one == other);
        let texts = Vec::from_iter(copies().map(|copies| &*copies[0].1));
        let mut host = Besides(examples.bytes + texts.len() * 64, host);
        let vocabulary = Vocabulary::learn(&texts, &Everything, 1, &host)?;
        if vocabulary.features.is_empty() {
            return Err(Untrainable::NoWords);
        }
        host.0 += vocabulary.bytes();
        let (mut rows, mean_size) = (Vec::new(), examples.len() as f32 / classes.len() as f32);
        for copies in copies() {
            let (_, text, label) = &copies[0];
            let class = classes.partition_point(|class| *class.label < **label);
            let rarity = (mean_size / classes[class].rows as f32).powf(BALANCE);
            let vector = vocabulary.vector(text, &Everything);
            host.0 += bytes_of(&vector);
            host.check().and_then(|()| host.hold(0))?;
            rows.push(Row { vector, class, cost: COST * rarity * copies.len() as f32 });
        }
        Ok(Training { texts, rows, vocabulary, classes, host })
    }

    fn machines(&self, rows: &[&Row], first: usize, held: usize) -> Result<Machines, Stopped> {
        Machines::train(rows, first, self.vocabulary.features.len(), &Besides(held, &self.host))
    }

    /// Each class is dealt out evenly among the folds. A text keeps to one fold, and a class's only text is in none.
    fn folds(&self) -> Vec<Option<usize>> {
        let mut sizes = vec![0; self.classes.len()];
        self.rows.iter().for_each(|row| sizes[row.class] += 1);
        let (mut turns, mut folds) = (Vec::from_iter(0..sizes.len()), Vec::new());
        for (at, row) in self.rows.iter().enumerate() {
            if at > 0 && self.texts[at] == self.texts[at - 1] {
                folds.push(folds[at - 1]);
            } else {
                folds.push((sizes[row.class] > 1).then_some(turns[row.class] % FOLDS));
                turns[row.class] += 1;
            }
        }
        folds
    }

    fn score(&mut self) -> Result<Option<Scores>, Stopped> {
        let (folds, count) = (self.folds(), self.classes.len());
        // By class: the held-out rows that belong there, that were put there, and that did both.
        let (mut wanted, mut found, mut right) = (vec![0u64; count], vec![0u64; count], vec![0u64; count]);
        for fold in 0..if self.rows.len() < FEW_ROWS { FOLDS } else { 1 } {
            let rows = |is_held| self.rows.iter().zip(&folds).filter(move |(_, its)| (**its == Some(fold)) == is_held);
            let [kept, held] = [false, true].map(|is_held| Vec::from_iter(rows(is_held).map(|(row, _)| row)));
            let mut best = vec![(f32::MIN, 0); held.len()];
            for first in (0..count).step_by(LANES) {
                let machines = self.machines(&kept, first, 0)?;
                for (row, best) in held.iter().zip(&mut best) {
                    let margins = machines.margins(&row.vector).into_iter().zip(first..count);
                    *best = margins.fold(*best, |best, next| if next.0 > best.0 { next } else { best });
                }
            }
            for (row, (_, class)) in held.iter().zip(best) {
                wanted[row.class] += 1;
                found[class] += 1;
                right[class] += u64::from(class == row.class);
            }
        }
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f32 / whole as f32);
        for (at, class) in self.classes.iter_mut().enumerate() {
            (class.precision, class.recall) = (ratio(right[at], found[at]), ratio(right[at], wanted[at]));
        }
        let f1 = Vec::from_iter((0..count).filter_map(|at| ratio(2 * right[at], wanted[at] + found[at])));
        let (rows, macro_f1) = (wanted.iter().sum(), f1.iter().sum::<f32>() / f1.len() as f32);
        Ok(ratio(right.iter().sum(), rows).map(|accuracy| Scores { rows, accuracy, macro_f1 }))
    }

    fn finish(mut self, scores: Option<Scores>) -> Result<Classifier, Stopped> {
        let (rows, count) = (Vec::from_iter(&self.rows), self.classes.len());
        let (mut lines, mut strongest, mut rounded) = (Vec::new(), Vec::new(), Vec::<(u32, u16, i8)>::new());
        for first in (0..count).step_by(LANES) {
            let machines = self.machines(&rows, first, 2 * size_of_val(&rounded[..]))?;
            for (lane, class) in (0..LANES).zip(first..count) {
                let weights = Vec::from_iter(machines.weights.iter().map(|lanes| lanes[lane]));
                let scale = weights.iter().fold(f32::EPSILON, |most, weight| most.max(weight.abs())) / 127.0;
                let steps =
                    (0..).zip(&weights).map(|(place, weight)| (place, class as u16, (weight / scale).round() as i8));
                rounded.extend(steps.filter(|&(_, _, steps)| steps != 0));
                lines.push(Line { scale, bias: machines.biases[lane] });
                strongest.push(self.strongest(&weights));
            }
        }
        self.host.hold(2 * size_of_val(&rounded[..]))?;
        self.name_terms(&strongest)?;
        rounded.sort_unstable();
        let mut starts = vec![0; self.vocabulary.features.len() + 1];
        rounded.iter().for_each(|&(place, _, _)| starts[place as usize + 1] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let weights = rounded.iter().map(|&(_, class, weight)| (class, weight)).collect();
        Ok(Classifier { classes: self.classes, scores, lines, vocabulary: self.vocabulary, starts, weights })
    }

    fn strongest(&self, weights: &[f32]) -> Vec<(Feature, f32)> {
        let mut terms =
            Vec::from_iter(self.vocabulary.features.iter().zip(weights).filter_map(|(&(feature, _), &weight)| {
                (weight > 0.0 && matches!(feature.kind(), Kind::Word | Kind::Pair)).then_some((feature, weight))
            }));
        terms.sort_by(|one, other| other.1.total_cmp(&one.1));
        terms.iter().take(TERMS_OF_A_CLASS).copied().collect()
    }

    /// Features are hashes, so their words have to be found again in the texts.
    fn name_terms(&mut self, strongest: &[Vec<(Feature, f32)>]) -> Result<(), Stopped> {
        let mut names =
            HashMap::<_, _>::from_iter(strongest.iter().flatten().map(|&(feature, _)| (feature, String::new())));
        for text in &self.texts {
            self.host.check()?;
            let mut last = Cow::Borrowed("");
            for term in terms(text) {
                for (feature, words) in
                    [(Feature::word(&term), ["", &term]), (Feature::pair(&last, &term), [&last, &term])]
                {
                    if let Some(name) = names.get_mut(&feature).filter(|name| name.is_empty()) {
                        *name = words.join(" ").trim_start().chars().take(LONGEST_TERM).collect();
                    }
                }
                last = term;
            }
        }
        for (class, terms) in self.classes.iter_mut().zip(strongest) {
            class.terms = terms.iter().map(|(feature, weight)| (names[feature].clone(), *weight)).collect();
        }
        Ok(())
    }
}

impl From<Stopped> for Untrainable {
    fn from(_: Stopped) -> Untrainable {
        Untrainable::Stopped
    }
}

impl fmt::Display for Untrainable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Untrainable::Stopped => write!(out, "training was stopped"),
            Untrainable::TooFewClasses(count) => {
                write!(out, "a text classifier needs at least 2 different labels, but the rows have {count}")
            }
            Untrainable::TooManyClasses(count) => {
                write!(
                    out,
                    "a text classifier takes at most {MOST_CLASSES} different labels, but the rows have {count}"
                )
            }
            Untrainable::NoWords => write!(out, "the texts hold no words to learn from"),
        }
    }
}
