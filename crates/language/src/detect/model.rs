//! How likely a word is in each language of one script.
//!
//! All is worked out, on first use, from a list of each language's commonest words in order. A listed word is as likely
//! as Zipf's law says for its rank. Any other is as likely as its spelling: each letter given the three before it, with
//! Witten and Bell's smoothing. That probability is a product with one factor for each run of one to four letters that
//! the language has, so one look-up for each run scores the word in all languages at once.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use weir_tagger::Feature;

use super::{Script, without_accents};
use crate::Language;
use crate::table::rows;

/// Scores are natural logarithms in these parts, as whole numbers so that their sums are the same everywhere.
const UNIT: f32 = 32.0;
const ORDER: usize = 4;
/// Spelling is learnt from this many words of a list. More would take longer to load, and gain little.
const SPELT: usize = 5000;
/// The word of rank `r`, from 0, has the probability `ZIPF / (r + 2.7)`.
const ZIPF: f32 = 0.085;
/// The share of a word's uses in which its accents are left out.
const UNACCENTED: f32 = 0.1;
/// The probability of a letter that a language was never seen to use, before smoothing.
const ANY_LETTER: f32 = 0.01;
/// The most that one word counts against a language, since any text may borrow one.
const MOST_LOSS: i32 = 10 * UNIT as i32;
/// With this lead, the rest of the text is not read.
const SURE_LEAD: i32 = 60 * UNIT as i32;
/// A text with no listed word is nonsense if its letters are less likely than this in every language.
const NONSENSE: i32 = (-3.6 * UNIT) as i32;
/// Stands before and after a word.
const EDGE: u64 = b' ' as u64;

pub struct Model {
    languages: Vec<Profile>,
    /// By up to four letters, of 16 bits each.
    runs: Scores,
    /// By a word's hash.
    words: Scores,
}

struct Profile {
    language: Language,
    prior: i32,
    /// What each word that is not listed scores, and each of its letters, before its runs are added.
    word: i32,
    letter: i32,
}

impl Model {
    pub fn new(script: Script) -> Self {
        static LISTS: LazyLock<Vec<(&str, &str)>> =
            LazyLock::new(|| rows(include_bytes!("../../words/common.tsv.gz")).collect());
        let (mut languages, mut runs, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for &(code, list) in LISTS.iter() {
            let is_in_script = list.chars().next().and_then(Script::of) == Some(script);
            let Some(language) = Language::named(code).filter(|_| is_in_script) else { continue };
            let (number, mut unlisted) = (languages.len() as u8, 1.0);
            for (rank, word) in list.split(' ').enumerate() {
                let share = ZIPF / (rank as f32 + 2.7);
                unlisted -= share;
                words.push((key(word), number, score(share)));
                if script == Script::Latin && !word.is_ascii() {
                    words.push((key(&without_accents(word)), number, score(share * UNACCENTED)));
                }
            }
            let spelling = Spelling::new(list.split(' ').take(SPELT));
            runs.extend(spelling.factors().map(|(run, factor)| (run, number, score(factor))));
            let (word, letter) = (score(unlisted).into(), score(ANY_LETTER * spelling.escape(0)).into());
            languages.push(Profile { language, prior: (prior(code) * UNIT) as i32, word, letter });
        }
        Self { languages, runs: Scores::new(runs), words: Scores::new(words) }
    }

    /// The likeliest language of some words, each with whether it may be a name, which says less.
    pub fn best(&self, words: impl Iterator<Item = (String, bool)>) -> Option<Language> {
        let mut totals: Vec<i32> = self.languages.iter().map(|profile| profile.prior).collect();
        let mut scores = totals.clone();
        let (mut is_any_listed, mut letters, mut likelihood) = (false, 0, 0);
        for (word, may_be_name) in words {
            let length = word.chars().count() as i32 + 1;
            scores.iter_mut().zip(&self.languages).for_each(|(score, it)| *score = it.word + it.letter * length);
            for_each_run(&word, |run| {
                self.runs.of(run).iter().for_each(|&(number, score)| scores[usize::from(number)] += i32::from(score));
            });
            for &(number, score) in self.words.of(key(&word)) {
                scores[usize::from(number)] = scores[usize::from(number)].max(score.into());
                is_any_listed |= length > 2;
            }
            let best = *scores.iter().max()?;
            (letters, likelihood) = (letters + length, likelihood + best);
            for (total, score) in totals.iter_mut().zip(&scores) {
                *total -= (best - score).min(MOST_LOSS) / if may_be_name { 4 } else { 1 };
            }
            let leader = *totals.iter().max()?;
            if is_any_listed && totals.iter().filter(|&&total| total > leader - SURE_LEAD).count() == 1 {
                break;
            }
        }
        let best = totals.iter().zip(&self.languages).max_by_key(|(total, _)| **total)?.1.language;
        (is_any_listed || (letters > 3 && likelihood > NONSENSE * letters)).then_some(best)
    }
}

/// The logarithm of how much is written in a language, roughly. It settles a word or two that several languages share.
fn prior(code: &str) -> f32 {
    match code {
        "en" => 4.5,
        "ar" | "de" | "es" | "fr" | "hi" | "pt" | "ru" => 2.5,
        "fa" | "id" | "it" | "nl" | "pl" | "tr" | "vi" => 2.0,
        "cs" | "da" | "fi" | "hu" | "no" | "ro" | "sv" | "sw" | "tl" | "uk" | "ur" => 1.0,
        "cy" | "eu" | "ga" | "gl" | "ig" | "mt" | "so" | "su" | "zu" => -1.0,
        _ => 0.0,
    }
}

/// For each key, its score in each language that has it.
struct Scores {
    places: HashMap<u64, Range<u32>>,
    scores: Vec<(u8, i16)>,
}

impl Scores {
    fn new(mut all: Vec<(u64, u8, i16)>) -> Self {
        all.sort_unstable_by_key(|&(key, ..)| key);
        let mut end = 0;
        let place = |same: &[(u64, u8, i16)]| {
            end += same.len() as u32;
            (same[0].0, end - same.len() as u32..end)
        };
        let places: Vec<_> = all.chunk_by(|one, other| one.0 == other.0).map(place).collect();
        Self {
            places: places.into_iter().collect(),
            scores: all.iter().map(|&(_, number, score)| (number, score)).collect(),
        }
    }

    fn of(&self, key: u64) -> &[(u8, i16)] {
        self.places.get(&key).map_or(&[], |place| &self.scores[place.start as usize..place.end as usize])
    }
}

/// The runs of letters in one language's words. The empty run is 0.
struct Spelling(HashMap<u64, Counts>);

#[derive(Clone, Copy, Default)]
struct Counts {
    seen: u32,
    /// How often a letter follows the run, and how many different ones do.
    followed: u32,
    followers: u32,
}

impl Spelling {
    fn new<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut runs = HashMap::<u64, Counts>::default();
        words.for_each(|word| for_each_run(word, |run| runs.entry(run).or_default().seen += 1));
        let seen: Vec<(u64, u32)> = runs.iter().map(|(&run, counts)| (run, counts.seen)).collect();
        for (run, seen) in seen {
            let before = runs.entry(run >> 16).or_default();
            (before.followed, before.followers) = (before.followed + seen, before.followers + 1);
        }
        Self(runs)
    }

    fn counts(&self, run: u64) -> Counts {
        self.0.get(&run).copied().unwrap_or_default()
    }

    /// The share that is left, after a run, to what a shorter run predicts.
    fn escape(&self, run: u64) -> f32 {
        let Counts { followed, followers, .. } = self.counts(run);
        // Three times Witten and Bell's share, since a few thousand words show little of a language.
        if followed == 0 { 1.0 } else { 3.0 * followers as f32 / (followed + 3 * followers) as f32 }
    }

    /// Of a run's last letter, given the others.
    fn probability(&self, run: u64) -> f32 {
        if run == 0 {
            return ANY_LETTER;
        }
        let escape = self.escape(run >> 16);
        let seen = self.counts(run).seen as f32 / self.counts(run >> 16).followed as f32;
        (1.0 - escape) * seen + escape * self.probability(without_first(run))
    }

    /// For each run, the gain over having had to escape to a shorter one, times the escape from it to the next letter.
    fn factors(&self) -> impl Iterator<Item = (u64, f32)> {
        self.0.keys().filter(|&&run| run != 0).map(|&run| {
            let gain = self.probability(run) / (self.escape(run >> 16) * self.probability(without_first(run)));
            (run, gain * self.escape(run))
        })
    }
}

/// Gives the runs that end at each letter of a word, and at the edge after it.
fn for_each_run(word: &str, mut visit: impl FnMut(u64)) {
    let mut last = EDGE;
    for (at, letter) in word.chars().map(|sign| u64::from(sign).min(0xffff)).chain([EDGE]).enumerate() {
        last = last << 16 | letter;
        (1..=ORDER.min(at + 2)).for_each(|length| visit(last & u64::MAX >> (64 - 16 * length)));
    }
}

fn without_first(run: u64) -> u64 {
    run & ((1 << (run.ilog2() / 16 * 16)) - 1)
}

fn key(word: &str) -> u64 {
    Feature::default().text(word).bits()
}

fn score(probability: f32) -> i16 {
    (probability.ln() * UNIT).round() as i16
}
