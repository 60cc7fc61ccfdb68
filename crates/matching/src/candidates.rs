//! Blocking: the few records that are worth comparing with a probe.
//!
//! There are no blocking rules. Each probe reads the holders of its own rarest terms, up to a fixed number, and adds up
//! for each how surprising it is that they share so much. A holder's signature shows whether it also shares the fields
//! that are too common to read. So `john smith` is found by his street, and `zebulon quill` by either name.

use std::cmp::Reverse;
use std::hint::black_box;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::probe::{Clue, Probe};
use crate::store::{CROWD, RecordId, Store};
use crate::terms::{self, Form, LANES};

/// How far a search goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocking {
    /// The holders that one probe reads. It bounds the work for a row, whatever the size of the table.
    pub most_read: usize,
    pub least_promise: f32,
}

impl Blocking {
    /// By chance, a probe has up to 64 candidates that are as faint as this lets through.
    pub const WIDEST: Blocking = Blocking { most_read: 1500, least_promise: -6.0 };
}

/// Bits are added up in whole steps of this size.
const STEPS_PER_BIT: f32 = 4.0;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub record: RecordId,
    /// How surprising it is, in bits, that any record of the table shares as much with the probe.
    pub promise: f32,
}

/// Buffers that serve probe after probe.
pub struct Finder {
    /// Sums by the low bits of a record's id, all zero between probes. Most holders share one term and no more, and
    /// this sets them aside with no branch to mispredict.
    sieve: Box<[u8; SIEVE]>,
    /// What passes the sieve: a record, and the steps of a term and of its lanes.
    passed: Vec<(RecordId, u16, u16)>,
    found: Vec<Candidate>,
}

const SIEVE: usize = 1 << 15;

impl Default for Finder {
    fn default() -> Finder {
        Finder { sieve: Box::new([0; SIEVE]), passed: Vec::new(), found: Vec::new() }
    }
}

impl Finder {
    /// At most `most` of the records before `end`, the most promising first.
    pub fn find(
        &mut self,
        store: &Store,
        probe: &Probe,
        end: RecordId,
        blocking: Blocking,
        most: usize,
    ) -> &[Candidate] {
        let all_bits = (store.live_records() as f32 + 1.0).log2();
        let bits = |count: u32| (all_bits - (count.max(2) as f32 - 1.0).log2()).max(0.25);
        let clues = rarest(store, probe, blocking.most_read);
        let lanes = Lanes::new(store, probe, &clues, bits);
        let list = |clue: &Clue| store.holders(clue.term).map_or(&[][..], |holders| &holders.list);
        let mut lists = SmallVec::<[_; 24]>::from_iter(clues.iter().map(list).zip(worths(&clues, bits).map(steps)));
        // Reading the start of each makes the processor fetch them all at once.
        black_box(lists.iter().filter_map(|(list, _)| list.first()).fold(0, |all, first| all ^ first.record));
        for (list, _) in &mut lists {
            *list = &list[..list.iter().position(|holder| holder.record >= end).unwrap_or(list.len())];
        }
        for &(list, worth) in &lists {
            for holder in list {
                let sum = &mut self.sieve[holder.record as usize % SIEVE];
                *sum = sum.saturating_add(worth as u8);
            }
        }
        let least = steps(all_bits + blocking.least_promise);
        self.passed.clear();
        for &(list, worth) in &lists {
            for holder in list {
                let of_lanes = lanes.steps(holder.signature);
                if u16::from(self.sieve[holder.record as usize % SIEVE]) + of_lanes >= least.min(u8::MAX.into()) {
                    self.passed.push((holder.record, worth, of_lanes));
                }
            }
        }
        lists.iter().flat_map(|(list, _)| *list).for_each(|holder| self.sieve[holder.record as usize % SIEVE] = 0);

        self.passed.sort_unstable_by_key(|(record, ..)| *record);
        self.found.clear();
        for terms in self.passed.chunk_by(|a, b| a.0 == b.0) {
            let (record, _, of_lanes) = terms[0];
            let sum = terms.iter().fold(of_lanes, |sum, (_, worth, _)| sum.saturating_add(*worth));
            if sum >= least && Some(record) != probe.id {
                self.found.push(Candidate { record, promise: f32::from(sum) / STEPS_PER_BIT - all_bits });
            }
        }
        self.found.sort_unstable_by(|a, b| b.promise.total_cmp(&a.promise).then(a.record.cmp(&b.record)));
        self.found.truncate(most);
        &self.found
    }
}

fn steps(bits: f32) -> u16 {
    (bits * STEPS_PER_BIT + 0.5) as u16
}

/// The clues to follow, by field, and in each the commonest first.
fn rarest(store: &Store, probe: &Probe, most_read: usize) -> SmallVec<[Clue; 24]> {
    let mut clues = SmallVec::<[Clue; 24]>::from_slice(&probe.clues);
    // Another form that no more records hold finds no others.
    let repeats =
        |clue: &Clue| !matches!(clue.form, Form::Value | Form::Names) && clue.count == probe.counts[clue.field];
    clues.retain(|clue| {
        clue.count as usize <= most_read.min(CROWD + 1)
            && (!repeats(clue) || store.fields[clue.field].shape.has_words())
    });
    clues.sort_unstable_by_key(|clue| (clue.count, clue.term));
    clues.dedup_by_key(|clue| clue.term);
    let mut read = 0;
    clues.retain(|clue| {
        read += clue.count as usize;
        read <= most_read
    });
    clues.sort_unstable_by_key(|clue| (clue.field, Reverse(clue.count), clue.form as u8));
    clues
}

/// What each clue adds to those before it. The forms of one value say the same, and the words of one text much the same.
fn worths(clues: &[Clue], bits: impl Fn(u32) -> f32) -> impl Iterator<Item = f32> {
    let (mut field, mut said) = (usize::MAX, 0.0);
    clues.iter().map(move |clue| {
        if std::mem::replace(&mut field, clue.field) != clue.field {
            said = 0.0;
        }
        let worth = match clue.form {
            Form::Word => bits(clue.count) * 0.8,
            Form::End => bits(clue.count) * 0.7,
            _ => (bits(clue.count) - said).max(0.5),
        };
        said += worth;
        worth
    })
}

/// What agreement in each lane of a signature is worth.
struct Lanes {
    signature: u64,
    /// For each set of the first four lanes, and of the last four.
    sums: [[u16; 16]; 2],
}

impl Lanes {
    fn new(store: &Store, probe: &Probe, read: &[Clue], bits: impl Fn(u32) -> f32) -> Lanes {
        let signature = terms::signature(&store.fields, &store.lanes, &probe.values());
        let mut worth = [0; LANES];
        for (lane, &field) in store.lanes.iter().enumerate().filter(|(lane, _)| signature[*lane] != 0) {
            // Where the value is read or unique, agreement adds only the chance of a misspelling. A byte cannot say much.
            let is_read = probe.counts[field] == 1 || read.iter().any(|it| it.field == field && it.form == Form::Value);
            worth[lane] = steps(bits(probe.counts[field]).min(if is_read { 4.0 } else { 6.0 }));
        }
        let mut sums = [[0; 16]; 2];
        for (half, set) in (0..2).flat_map(|half| (1..16usize).map(move |set| (half, set))) {
            sums[half][set] = sums[half][set & (set - 1)] + worth[half * 4 + set.trailing_zeros() as usize];
        }
        Lanes { signature: u64::from_le_bytes(signature), sums }
    }

    fn steps(&self, other: [u8; LANES]) -> u16 {
        const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let different = self.signature ^ u64::from_le_bytes(other);
        // The top bit of each byte that is zero, and then those eight bits side by side.
        let equal = !(((different & LOW) + LOW) | different | LOW);
        let set = ((equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
        self.sums[0][set & 15] + self.sums[1][set >> 4]
    }
}
