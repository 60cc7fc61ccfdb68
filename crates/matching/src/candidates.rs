//! Blocking: the few records that are worth comparing with a probe.
//!
//! There are no blocking rules. Each probe reads the holders of its own rarest terms, up to a fixed number, and adds up
//! for each how surprising it is that they share so much. A holder's signature shows whether it also shares the fields
//! that are too common to read. So `john smith` is found by his street, and `zebulon quill` by either name.

use std::ops::Range;

use smallvec::SmallVec;

use crate::probe::{Clue, Probe};
use crate::store::{RecordId, Store};
use crate::terms::{self, Form, LANES};

/// The holders that one probe reads. It bounds the work for a row, whatever the size of the table.
const MOST_READ: usize = 1500;

/// A candidate may be as weak as one that a probe has 2 to the power of this many of by chance.
const SLACK_BITS: f32 = 6.0;

/// Buffers that serve probe after probe.
#[derive(Default)]
pub struct Finder {
    /// Open addressing, by record.
    slots: Vec<u32>,
    tallies: Vec<Tally>,
    found: Vec<(f32, RecordId)>,
}

struct Tally {
    record: RecordId,
    bits: f32,
    /// The field whose whole value, or a form of it, has been counted last.
    counted: u32,
}

impl Finder {
    /// At most `most` of the records `among`, the likeliest first.
    pub fn find(&mut self, store: &Store, probe: &Probe, among: Range<RecordId>, most: usize) -> &[(f32, RecordId)] {
        let all_bits = (store.live_records() as f32 + 1.0).log2();
        let bits = |count: u32| (all_bits - (count.max(2) as f32 - 1.0).log2()).max(0.1);
        let (clues, read) = rarest(store, probe);
        let lanes = Lanes::new(store, probe, &clues, bits);
        let size = (2 * read).next_power_of_two().max(2);
        self.slots.clear();
        self.slots.resize(size, 0);
        self.tallies.clear();
        let least = all_bits - SLACK_BITS;
        let mut lists =
            SmallVec::<[_; 24]>::from_iter(clues.iter().filter_map(|it| Some((it, store.holders(it.term)?))));
        // A field's terms come together, the rarest first.
        lists.sort_by_key(|(clue, _)| clue.field);
        for (clue, holders) in lists {
            let (is_word, field) = (clue.form == Form::Word, clue.field as u32);
            // The words of one text say much the same.
            let worth = bits(clue.count);
            let again = if is_word { 0.7 * worth } else { 0.5 };
            let list = &holders.list[holders.list.partition_point(|holder| holder.record < among.start)..];
            for holder in list.iter().take_while(|holder| holder.record < among.end) {
                let mut slot = (holder.record.wrapping_mul(0x9e37_79b9) >> (32 - size.ilog2())) as usize;
                loop {
                    let Some(at) = self.slots[slot].checked_sub(1) else {
                        let bits = worth + lanes.bits(holder.signature);
                        self.tallies.push(Tally { record: holder.record, bits, counted: field });
                        self.slots[slot] = self.tallies.len() as u32;
                        break;
                    };
                    let tally = &mut self.tallies[at as usize];
                    if tally.record == holder.record {
                        tally.bits += if std::mem::replace(&mut tally.counted, field) == field { again } else { worth };
                        break;
                    }
                    slot = (slot + 1) & (size - 1);
                }
            }
        }
        self.found.clear();
        let worthy = self.tallies.iter().filter(|tally| tally.bits >= least && Some(tally.record) != probe.id);
        self.found.extend(worthy.map(|tally| (tally.bits, tally.record)));
        let likelier = |a: &(f32, RecordId), b: &(f32, RecordId)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if self.found.len() > most {
            self.found.select_nth_unstable_by(most, likelier);
            self.found.truncate(most);
        }
        self.found.sort_unstable_by(likelier);
        &self.found
    }
}

/// The clues to follow, and the holders that they have in all.
fn rarest(store: &Store, probe: &Probe) -> (SmallVec<[Clue; 24]>, usize) {
    let mut clues = SmallVec::<[Clue; 24]>::from_slice(&probe.clues);
    // A rougher form that no more records hold finds no others.
    let repeats = |clue: &Clue| clue.form != Form::Value && clue.count == probe.counts[clue.field];
    clues.retain(|clue| !repeats(clue) || (clue.form == Form::Rough && store.fields[clue.field].shape.is_name()));
    clues.sort_by_key(|clue| (clue.count, clue.field, clue.form as u8));
    let mut read = 0;
    clues.retain(|clue| {
        let fits = read + clue.count as usize <= MOST_READ;
        read += if fits { clue.count as usize } else { 0 };
        fits
    });
    (clues, read)
}

/// What agreement in each lane of a signature is worth.
struct Lanes {
    signature: u64,
    /// For each set of the first four lanes, and of the last four.
    sums: [[f32; 16]; 2],
}

impl Lanes {
    fn new(store: &Store, probe: &Probe, read: &[Clue], bits: impl Fn(u32) -> f32) -> Lanes {
        let signature = terms::signature(&store.fields, &store.lanes, &probe.values());
        let mut worth = [0.0; LANES];
        for (lane, &field) in store.lanes.iter().enumerate().filter(|(lane, _)| signature[*lane] != 0) {
            // Where the value is read or unique, agreement adds only the chance of a misspelling. A byte cannot say much.
            let is_read = probe.counts[field] == 1 || read.iter().any(|it| it.field == field && it.form == Form::Value);
            worth[lane] = bits(probe.counts[field]).min(if is_read { 4.0 } else { 6.0 });
        }
        let sum = |half: usize, set: usize| (0..4).filter(|at| set >> at & 1 == 1).map(|at| worth[half * 4 + at]).sum();
        let sums = std::array::from_fn(|half| std::array::from_fn(|set| sum(half, set)));
        Lanes { signature: u64::from_le_bytes(signature), sums }
    }

    fn bits(&self, other: [u8; LANES]) -> f32 {
        const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let different = self.signature ^ u64::from_le_bytes(other);
        // The top bit of each byte that is zero, and then those eight bits side by side.
        let equal = !(((different & LOW) + LOW) | different | LOW);
        let set = ((equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
        self.sums[0][set & 15] + self.sums[1][set >> 4]
    }
}
