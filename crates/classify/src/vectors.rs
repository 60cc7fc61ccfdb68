//! Texts as sparse vectors of TF-IDF: a feature weighs more the oftener the text has it, and the fewer texts do.

use foldhash::HashMap;

use crate::features::{Feature, Reading};
use crate::host::{Host, Stopped};

/// Past this, the rarest features are left out, which bounds the size of a classifier.
const MOST_FEATURES: usize = 1 << 19;
/// While learning, a text gives no more than this many different features: about those of a long book.
const MOST_IN_A_TEXT: usize = 1 << 20;
/// What an entry in a hash table of two numbers takes at worst.
const ENTRY_BYTES: usize = 24;

/// Places in a vocabulary, ascending, each with its weight. Its length is 1 unless it is empty.
pub(crate) type Vector = Vec<(u32, f32)>;

#[derive(Debug, PartialEq)]
pub(crate) struct Vocabulary {
    /// Ascending, each with its rarity: the root of its inverse document frequency, which scored better than the whole.
    pub features: Vec<(Feature, u8)>,
    places: HashMap<Feature, u32>,
}

impl Vocabulary {
    pub fn new(features: Vec<(Feature, u8)>) -> Vocabulary {
        let places = features.iter().map(|&(feature, _)| feature).zip(0..).collect();
        Vocabulary { features, places }
    }

    /// Keeps the features that `fewest` or more of the texts have.
    pub fn learn(texts: &[&str], reading: &impl Reading, fewest: u32, host: &dyn Host) -> Result<Vocabulary, Stopped> {
        // For each feature: how many texts have it, and the last that did.
        let mut holders = HashMap::<Feature, (u32, u32)>::default();
        for (row, text) in (1..).zip(texts) {
            let mut room = MOST_IN_A_TEXT;
            reading.each_feature(text, &mut |feature| {
                if room > 0 {
                    let (count, last) = holders.entry(feature).or_default();
                    if std::mem::replace(last, row) != row {
                        (*count, room) = (*count + 1, room - 1);
                    }
                }
            });
            host.check()?;
            host.hold(holders.len() * 2 * ENTRY_BYTES)?;
        }
        let mut kept = Vec::from_iter(holders.into_iter().map(|(feature, (count, _))| (feature, count)));
        kept.retain(|&(_, count)| count >= fewest);
        if kept.len() > MOST_FEATURES {
            kept.select_nth_unstable_by_key(MOST_FEATURES, |&(feature, count)| (u32::MAX - count, feature));
            kept.truncate(MOST_FEATURES);
        }
        kept.sort_unstable();
        let rarity = |count: u32| (1.0 + (1.0 + texts.len() as f64).ln() - f64::from(count + 1).ln()).sqrt() * 48.0;
        Ok(Vocabulary::new(kept.into_iter().map(|(feature, count)| (feature, rarity(count).round() as u8)).collect()))
    }

    pub fn vector<R: Reading>(&self, text: &str, reading: &R) -> Vector {
        let mut counts = HashMap::<u32, u32>::default();
        counts.reserve(text.len().min(1 << 10) * 4);
        reading.each_feature(text, &mut |feature| {
            if let Some(&place) = self.places.get(&feature) {
                *counts.entry(place).or_default() += 1;
            }
        });
        let weigh = |(place, count): (u32, u32)| {
            let repeats = if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() };
            (place, repeats * f32::from(self.features[place as usize].1))
        };
        let mut vector = Vec::from_iter(counts.into_iter().map(weigh));
        vector.sort_unstable_by_key(|&(place, _)| place);
        let kind = |place: u32| self.features[place as usize].0.kind() as usize;
        let mut squares = [0.0; 4];
        vector.iter().for_each(|&(place, weight)| squares[kind(place)] += weight * weight);
        for (place, weight) in &mut vector {
            *weight *= (R::SHARES[kind(*place)] / squares[kind(*place)]).sqrt();
        }
        normalize(&mut vector);
        vector
    }

    pub fn bytes(&self) -> usize {
        self.features.len() * (size_of::<(Feature, u8)>() + ENTRY_BYTES)
    }
}

pub(crate) fn normalize(vector: &mut Vector) {
    let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|(_, weight)| *weight /= length);
}

pub(crate) fn bytes_of(vector: &Vector) -> usize {
    size_of::<Vector>() + size_of_val(&vector[..])
}
