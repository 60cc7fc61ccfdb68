//! Clusters of texts that speak of the same things.
//!
//! The groups are found in a sample, by the graph of its nearest neighbours. Every other text then joins the group
//! whose centre is nearest, so the cost is linear in the rows.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use weir_language::{Language, detect, lower, words};

use crate::features::{Feature, Reading, each_run, hash};
use crate::graph::Graph;
use crate::host::{Besides, Host, Stopped};
use crate::vectors::{Vector, Vocabulary, bytes_of, normalize};

pub const MOST_CLUSTERS: usize = 1_000;

const SAMPLE: usize = 10_000;
/// A long text is known by its weightiest features.
const MOST_FEATURES: usize = 400;
const TERMS_OF_A_CLUSTER: usize = 5;
/// In bytes. A longer word is a code, and tells a reader nothing.
const LONGEST_TERM: usize = 80;

#[derive(Debug, PartialEq, Eq)]
pub struct Clusters {
    /// By text: its cluster, unless it has no words. The largest is 0.
    pub members: Vec<Option<u32>>,
    /// By cluster: the words that set it apart, the most telling first.
    pub terms: Vec<Vec<String>>,
}

/// Reads the words that say what a text is about.
struct Topical {
    /// Those that a good share of the texts are in, the commonest first.
    languages: Vec<Language>,
}

/// For each feature, the groups that have it and its weight in their centres.
struct Centres {
    holders: Vec<Vector>,
    count: usize,
}

/// There are `wanted` clusters, unless fewer texts differ. With none wanted, the texts decide.
pub fn cluster(texts: &[&str], wanted: Option<usize>, host: &dyn Host) -> Result<Clusters, Stopped> {
    let wanted = wanted.map(|wanted| wanted.clamp(1, MOST_CLUSTERS));
    let mut host = Besides(texts.len() * 64, host);
    host.hold(0)?;
    let worded = texts.iter().enumerate().filter(|(_, text)| words(text).next().is_some());
    let mut rows = Vec::from_iter(worded.map(|(row, text)| (hash(text), *text, row)));
    rows.sort_unstable();
    let copies = || rows.chunk_by(|one, other| one.1 == other.1);
    let sample = Vec::from_iter(copies().take(SAMPLE).map(|copies| copies[0].1));
    let topical = Topical::of(&sample);
    let vocabulary = Vocabulary::learn(&sample, &topical, 2, &host)?;
    let vector = |text: &str| weightiest(vocabulary.vector(text, &topical));
    host.0 += vocabulary.bytes();
    let mut vectors = Vec::new();
    for text in &sample {
        vectors.push(vector(text));
        host.0 += vectors.last().map_or(0, bytes_of);
        host.check().and_then(|()| host.hold(0))?;
    }
    let (features, counts) = (vocabulary.features.len(), Vec::from_iter(copies().take(SAMPLE).map(<[_]>::len)));
    let connected = wanted.map(|wanted| wanted - set_aside(&vectors, &counts, wanted));
    let groups = Graph::of_neighbours(&vectors, features, &host)?.groups(connected, &host)?;
    let (groups, strays) = keep_largest(&groups, &counts, wanted);
    let centres = Centres::of(&vectors, &groups, features);
    let (mut members, mut sizes) = (vec![None; texts.len()], vec![0; strays as usize + 1]);
    for (at, copies) in copies().enumerate() {
        host.check()?;
        let known = groups.get(at).copied().flatten();
        let group = known.or_else(|| centres.nearest(&vector(copies[0].1))).unwrap_or(strays);
        copies.iter().for_each(|&(_, _, row)| members[row] = Some(group));
        sizes[group as usize] += copies.len();
    }
    let mut order = Vec::from_iter((0..sizes.len()).filter(|&group| sizes[group] > 0));
    order.sort_by_key(|&group| Reverse(sizes[group]));
    let mut ranks = vec![0; sizes.len()];
    (0..).zip(&order).for_each(|(rank, &group)| ranks[group] = rank);
    members.iter_mut().flatten().for_each(|group| *group = ranks[*group as usize]);
    let placed = copies().take(SAMPLE).filter_map(|copies| Some((copies[0].1, members[copies[0].2]? as usize)));
    let terms = topical.terms(&Vec::from_iter(placed), order.len(), &host)?;
    Ok(Clusters { members, terms })
}

/// How many of the wanted clusters go to texts that are like no other: one to each that is often repeated, and one to
/// all the rest if they are many. `counts` are of each text's copies.
fn set_aside(vectors: &[Vector], counts: &[usize], wanted: usize) -> usize {
    let many = counts.iter().sum::<usize>().div_ceil(4 * wanted);
    let lone = vectors.iter().zip(counts).filter(|(vector, _)| vector.is_empty()).map(|(_, &count)| count);
    let (repeated, rest): (Vec<_>, Vec<_>) = lone.partition(|&count| count >= many.max(2));
    (repeated.len() + usize::from(rest.iter().sum::<usize>() >= many)).min(wanted - 1)
}

/// Numbers the groups from 0, the largest first, and dissolves those that are too many. Also gives the last number,
/// which is for texts that are like no other: a group of their own if the count is free, or else the smallest.
fn keep_largest(groups: &[u32], counts: &[usize], wanted: Option<usize>) -> (Vec<Option<u32>>, u32) {
    let mut sizes = BTreeMap::<u32, usize>::new();
    groups.iter().zip(counts).for_each(|(&group, count)| *sizes.entry(group).or_default() += count);
    let mut order = Vec::from_iter(sizes.keys().copied().filter(|group| wanted.is_some() || sizes[group] > 1));
    order.sort_by_key(|group| Reverse(sizes[group]));
    order.truncate(wanted.unwrap_or(MOST_CLUSTERS - 1));
    let numbers = BTreeMap::from_iter(order.iter().zip(0..));
    let strays = order.len().saturating_sub(wanted.is_some().into());
    (groups.iter().map(|group| numbers.get(group).copied()).collect(), strays as u32)
}

fn weightiest(mut vector: Vector) -> Vector {
    if vector.len() > MOST_FEATURES {
        vector.sort_by(|one, other| other.1.total_cmp(&one.1));
        vector = vector[..MOST_FEATURES].to_vec();
        vector.sort_unstable_by_key(|&(place, _)| place);
        normalize(&mut vector);
    }
    vector
}

impl Topical {
    fn of(sample: &[&str]) -> Topical {
        let mut counts = BTreeMap::<Language, usize>::new();
        sample
            .iter()
            .take(300)
            .filter_map(|text| detect(text))
            .for_each(|found| *counts.entry(found).or_default() += 1);
        let total: usize = counts.values().sum();
        let mut languages = Vec::from_iter(counts.keys().copied().filter(|language| counts[language] * 8 >= total));
        languages.sort_by_key(|language| Reverse(counts[language]));
        Topical { languages }
    }

    fn words<'a>(&self, text: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let lowered = words(text).map(|word| lower(word.text, self.languages.first().copied()));
        lowered.filter(|word| !self.languages.iter().any(|language| language.is_stop_word(word)))
    }

    fn stem(&self, word: &str) -> Feature {
        Feature::word(&self.languages.first().map_or(word.into(), |language| language.stem(word)))
    }

    /// A term tells by how much more of the cluster's texts have it than of all. Each stem shows in its shortest form.
    fn terms(&self, placed: &[(&str, usize)], count: usize, host: &dyn Host) -> Result<Vec<Vec<String>>, Stopped> {
        let (mut sizes, mut within) = (vec![0.0; count], vec![HashMap::<Feature, (f32, Cow<str>)>::default(); count]);
        let (mut overall, mut entries) = (HashMap::<Feature, f32>::default(), 0);
        for &(text, cluster) in placed {
            let mut stems = HashMap::default();
            for word in self.words(text).filter(|word| word.len() <= LONGEST_TERM && word.contains(char::is_alphabetic))
            {
                stems.entry(self.stem(&word)).or_insert(word);
            }
            sizes[cluster] += 1.0;
            for (stem, word) in stems {
                *overall.entry(stem).or_default() += 1.0;
                let (holders, form) = within[cluster].entry(stem).or_insert_with(|| (0.0, word.clone()));
                entries += usize::from(*holders == 0.0);
                *holders += 1.0;
                if word.len() < form.len() {
                    *form = word;
                }
            }
            host.check().and_then(|()| host.hold(entries * 128))?;
        }
        let terms = within.into_iter().zip(sizes).map(|(stems, size)| {
            let mut ranked = Vec::from_iter(stems.into_iter().map(|(stem, (holders, form))| {
                let (here, anywhere) = (holders / size, overall[&stem] / placed.len() as f32);
                (here * (1.0 + here / anywhere).ln(), form)
            }));
            ranked.sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.cmp(&other.1)));
            ranked.into_iter().take(TERMS_OF_A_CLUSTER).map(|(_, form)| form.into_owned()).collect()
        });
        Ok(terms.collect())
    }
}

impl Reading for Topical {
    const SHARES: [f32; 4] = [0.6, 0.0, 0.0, 0.4];

    fn each_feature(&self, text: &str, found: &mut dyn FnMut(Feature)) {
        for word in self.words(text) {
            found(self.stem(&word));
            each_run(&word, 4..=5, found);
        }
    }
}

impl Centres {
    fn of(vectors: &[Vector], groups: &[Option<u32>], features: usize) -> Centres {
        let mut sums = BTreeMap::<u32, BTreeMap<u32, f32>>::new();
        for (vector, group) in vectors.iter().zip(groups) {
            let Some(group) = *group else { continue };
            let sum = sums.entry(group).or_default();
            vector.iter().for_each(|&(place, weight)| *sum.entry(place).or_default() += weight);
        }
        let mut centres = Centres { holders: vec![Vector::new(); features], count: sums.len() };
        for (group, sum) in sums {
            let mut centre = Vec::from_iter(sum);
            normalize(&mut centre);
            centre.into_iter().for_each(|(place, weight)| centres.holders[place as usize].push((group, weight)));
        }
        centres
    }

    fn nearest(&self, vector: &Vector) -> Option<u32> {
        let mut sums = vec![0.0f32; self.count];
        for &(place, weight) in vector {
            self.holders[place as usize].iter().for_each(|&(group, its)| sums[group as usize] += weight * its);
        }
        let (group, _) =
            (0..).zip(sums).filter(|&(_, sum)| sum > 0.0).max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(group)
    }
}
