//! A trained classifier, and how it predicts.

use crate::features::{Everything, terms};
use crate::vectors::Vocabulary;

#[derive(Debug, PartialEq)]
pub struct Classifier {
    pub(crate) classes: Vec<Class>,
    pub(crate) scores: Option<Scores>,
    /// By class.
    pub(crate) lines: Vec<Line>,
    pub(crate) vocabulary: Vocabulary,
    /// Where each feature's weights start, and where the last one's end.
    pub(crate) starts: Vec<u32>,
    /// A class and its weight, by feature and then by class. Those that round to zero are left out.
    pub(crate) weights: Vec<(u16, i8)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub label: String,
    pub rows: u64,
    /// The words and pairs of words that speak most for it, strongest first.
    pub terms: Vec<(String, f32)>,
    /// Of the held-out rows that were put in this class, the share that belong there.
    pub precision: Option<f32>,
    /// Of the held-out rows that belong in this class, the share that were put there.
    pub recall: Option<f32>,
}

/// How it did on rows that it had not been trained on. Equal rows count once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    pub rows: u64,
    pub accuracy: f32,
    /// The mean of the classes' F1, in which a rare class counts as much as a common one.
    pub macro_f1: f32,
}

/// Turns a sum of rounded weights into a margin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Line {
    pub scale: f32,
    pub bias: f32,
}

impl Classifier {
    /// The likeliest label, or none for a text with no word or sign. If nothing in it is known, that is the commonest.
    pub fn predict(&self, text: &str) -> Option<&str> {
        terms(text).next()?;
        let vector = self.vocabulary.vector(text, &Everything);
        let mut sums = vec![0.0; self.classes.len()];
        for &(place, value) in &vector {
            for &(class, weight) in self.weights_of(place as usize) {
                sums[usize::from(class)] += f32::from(weight) * value;
            }
        }
        let margin = |class: usize| match self.lines[class] {
            _ if vector.is_empty() => self.classes[class].rows as f32,
            Line { scale, bias } => sums[class] * scale + bias,
        };
        let best = (0..sums.len()).rev().max_by(|&one, &other| margin(one).total_cmp(&margin(other)))?;
        Some(&self.classes[best].label)
    }

    /// In the order of their labels' bytes.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// None if no class had two different texts.
    pub fn scores(&self) -> Option<Scores> {
        self.scores
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let of_terms = |class: &Class| class.terms.iter().map(|term| size_of_val(term) + term.0.len()).sum::<usize>();
        let of_class = |class: &Class| size_of::<(Class, Line)>() + class.label.len() + of_terms(class);
        let classes: usize = self.classes.iter().map(of_class).sum();
        classes + self.vocabulary.bytes() + size_of_val(&self.starts[..]) + size_of_val(&self.weights[..])
    }

    pub(crate) fn weights_of(&self, place: usize) -> &[(u16, i8)] {
        &self.weights[self.starts[place] as usize..self.starts[place + 1] as usize]
    }
}
