//! The Leaderboard's rules with no database, as `examples/leaderboard.sql` states them.
//!
//! The test of that example includes this file too, so it uses nothing but the standard library.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

pub const BALLOTS: &str = "SELECT id, phone, contestant FROM ballots ORDER BY _offset";

#[derive(Clone, Copy)]
pub struct Rules {
    pub contestants: i64,
    /// `trending` counts so many accepted votes, after every `slide` of them.
    pub window: usize,
    pub slide: u64,
    /// A contestant goes after every so many accepted votes.
    pub threshold: u64,
}

#[derive(Clone, Copy)]
pub struct Ballot {
    pub id: i64,
    pub phone: i64,
    pub contestant: i64,
}

#[derive(Default)]
pub struct Outcome {
    pub accepted: u64,
    contestants: BTreeSet<i64>,
    /// The live ones, by phone.
    votes: HashMap<i64, Ballot>,
    trending: BTreeMap<i64, i64>,
    /// The count of accepted votes at the time, the contestant, and its votes.
    removed: Vec<[i64; 3]>,
}

pub fn replay(rules: Rules, ballots: &[Ballot]) -> Outcome {
    let mut outcome = Outcome { contestants: (1..=rules.contestants).collect(), ..Outcome::default() };
    let mut recent = VecDeque::new();
    for ballot in ballots {
        if !outcome.contestants.contains(&ballot.contestant) || outcome.votes.contains_key(&ballot.phone) {
            continue;
        }
        outcome.votes.insert(ballot.phone, *ballot);
        outcome.accepted += 1;
        recent.push_back(ballot.contestant);
        if recent.len() > rules.window {
            recent.pop_front();
        }
        if outcome.accepted.is_multiple_of(rules.slide) {
            outcome.trending = count(recent.iter().copied().filter(|number| outcome.contestants.contains(number)));
        }
        if outcome.accepted.is_multiple_of(rules.threshold) && outcome.contestants.len() > 1 {
            outcome.eliminate();
        }
    }
    outcome
}

impl Ballot {
    /// From a row of [`BALLOTS`].
    pub fn parse<'a>(values: impl Iterator<Item = &'a str>) -> Option<Ballot> {
        let mut numbers = values.map(|value| value.parse().ok());
        Some(Ballot { id: numbers.next()??, phone: numbers.next()??, contestant: numbers.next()?? })
    }
}

impl Outcome {
    /// Queries that cover all that the dataflow keeps, each with the rows that it must give.
    pub fn answers(&self) -> [(&'static str, Vec<Vec<String>>); 7] {
        let pairs = |counts: &BTreeMap<i64, i64>| text(counts.iter().map(|(number, n)| [*number, *n]));
        let votes: BTreeSet<_> = self.votes.values().map(|vote| [vote.id, vote.phone, vote.contestant]).collect();
        let states = count(self.votes.values().map(|vote| (vote.contestant, state(vote.phone))));
        let states = states.into_iter().map(|((number, state), n)| vec![number.to_string(), state, n.to_string()]);
        [
            ("SELECT n FROM counter", vec![vec![self.accepted.to_string()]]),
            ("SELECT at_count, contestant, n FROM removed ORDER BY 1", text(self.removed.iter().copied())),
            ("SELECT number FROM contestants ORDER BY 1", text(self.contestants.iter().map(|number| [*number]))),
            ("SELECT contestant, n FROM totals ORDER BY 1", pairs(&self.totals())),
            ("SELECT contestant, n FROM trending ORDER BY 1", pairs(&self.trending)),
            ("SELECT contestant, state, n FROM by_state ORDER BY 1, 2", states.collect()),
            ("SELECT id, phone, contestant FROM votes ORDER BY 1", text(votes.into_iter())),
        ]
    }

    fn totals(&self) -> BTreeMap<i64, i64> {
        count(self.votes.values().map(|vote| vote.contestant))
    }

    fn eliminate(&mut self) {
        let fewest = self.totals().into_iter().min_by_key(|(number, held)| (*held, Reverse(*number)));
        let Some((loser, held)) = fewest else { return };
        self.contestants.remove(&loser);
        self.trending.remove(&loser);
        self.votes.retain(|_, vote| vote.contestant != loser);
        self.removed.push([self.accepted as i64, loser, held]);
    }
}

fn state(phone: i64) -> String {
    match phone / 10_000_000 {
        area @ 200..500 => format!("S{}", area % 50),
        _ => "XX".into(),
    }
}

fn count<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, i64> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn text<const N: usize>(rows: impl Iterator<Item = [i64; N]>) -> Vec<Vec<String>> {
    rows.map(|row| row.iter().map(i64::to_string).collect()).collect()
}
