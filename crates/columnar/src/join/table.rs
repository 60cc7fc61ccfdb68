//! Finds the rows of a join's build side by a 64-bit word.
//!
//! Each word has a **slot**: its distance from the least word if the words lie close together, and else some bits of its
//! hash. A bitmap tells which slots are taken, and counts them as it goes, so the nth taken slot has the nth list of rows.
//! A slot so costs two bits. A word with no match is mostly turned away by the bitmap, which stays in the cache, and a
//! table in the order of its keys is read from one end to the other.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow::buffer::BooleanBuffer;
use foldhash::quality::RandomState;
use weir_types::cpu::vectorised;

/// About the most that a row takes here.
pub const BYTES_PER_ROW: usize = 32;
pub const MOST_ROWS: usize = 1 << 30;

/// Words are their own slots if that takes no more than so many for each, or few in all.
const DIRECT_SLOTS_PER_ROW: u64 = 64;
const FEW_SLOTS: u64 = 1 << 18;
const HASHED_SLOTS_PER_ROW: usize = 16;

pub struct Table {
    slots: Slots,
    /// For 32 slots, which are taken, and above that how many before them are. The last is empty.
    blocks: Vec<u64>,
    /// Where the entries of each taken slot start, and then where the last end. Empty if each has one.
    starts: Vec<u32>,
    /// By entry, its row. Those of a slot ascend.
    rows: Vec<u32>,
    /// By entry, its word. Empty if the slot tells that.
    words: Vec<i64>,
}

#[derive(Clone, Copy)]
enum Slots {
    /// Any word that is not among the `count` from `least` has the slot `count`, which is never taken.
    Direct {
        least: i64,
        count: u64,
    },
    Hashed {
        factor: u64,
        shift: u32,
    },
}

/// The rows of a batch whose slots are taken, each with the number of its slot among those.
#[derive(Default)]
pub struct Candidates {
    pub rows: Vec<u32>,
    pub ranks: Vec<u32>,
}

impl Table {
    /// It leaves out the rows that are not `valid`.
    pub fn new(words: &[i64], valid: Option<&BooleanBuffer>) -> Table {
        let listed = valid.map(|valid| Vec::from_iter(valid.set_indices_u32()));
        let kept = listed.as_ref().map(|rows| Vec::from_iter(rows.iter().map(|row| words[*row as usize])));
        let words = kept.as_deref().unwrap_or(words);
        let (slots, count) = Slots::choose(words);
        let mut blocks = vec![0u64; count / 32 + 2];
        for slot in words.iter().map(|word| slots.of(*word)) {
            blocks[slot / 32] |= 1 << (slot % 32);
        }
        let taken = count_up(&mut blocks);
        let mut table = Table { slots, blocks, starts: Vec::new(), rows: vec![0; words.len()], words: Vec::new() };
        let mut entries = table.find(words, None).ranks;
        if taken < words.len() {
            table.starts = vec![0; taken + 2];
            entries.iter().for_each(|rank| table.starts[*rank as usize + 2] += 1);
            (2..table.starts.len()).for_each(|rank| table.starts[rank] += table.starts[rank - 1]);
            for entry in &mut entries {
                let next = &mut table.starts[*entry as usize + 1];
                *entry = std::mem::replace(next, *next + 1);
            }
        }
        if let Slots::Hashed { .. } = slots {
            table.words = vec![0; words.len()];
            entries.iter().zip(words).for_each(|(entry, word)| table.words[*entry as usize] = *word);
        }
        for (at, entry) in entries.iter().enumerate() {
            table.rows[*entry as usize] = listed.as_ref().map_or(at as u32, |rows| rows[at]);
        }
        table
    }

    pub fn is_direct(&self) -> bool {
        matches!(self.slots, Slots::Direct { .. })
    }

    pub fn is_unique(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn find(&self, words: &[i64], valid: Option<&BooleanBuffer>) -> Candidates {
        // Each kind of slot gets a loop of its own.
        let mut found = vectorised(
            #[inline(always)]
            || match self.slots {
                slots @ Slots::Direct { .. } => self.look_up(words, slots),
                slots @ Slots::Hashed { .. } => self.look_up(words, slots),
            },
        );
        if let Some(valid) = valid {
            let both = found.rows.iter().zip(&found.ranks).filter(|(row, _)| valid.value(**row as usize));
            (found.rows, found.ranks) = both.unzip();
        }
        found
    }

    #[inline]
    pub fn entries(&self, rank: u32) -> Range<u32> {
        if self.is_unique() { rank..rank + 1 } else { self.starts[rank as usize]..self.starts[rank as usize + 1] }
    }

    #[inline]
    pub fn row(&self, entry: u32) -> u32 {
        self.rows[entry as usize]
    }

    /// Of an entry in the word's slot.
    #[inline]
    pub fn has_word(&self, entry: u32, word: i64) -> bool {
        self.words.get(entry as usize).is_none_or(|own| *own == word)
    }

    /// It writes every row and keeps those that it wants, which takes no branch.
    #[inline(always)]
    fn look_up(&self, words: &[i64], slots: Slots) -> Candidates {
        let (mut rows, mut ranks, mut count) = (vec![0; words.len()], vec![0; words.len()], 0);
        for (word, row) in words.iter().zip(0..) {
            let slot = slots.of(*word);
            let (block, bit) = (self.blocks[slot / 32], slot % 32);
            rows[count] = row;
            ranks[count] = (block >> 32) as u32 + (block as u32 & ((1 << bit) - 1)).count_ones();
            count += (block >> bit) as usize & 1;
        }
        rows.truncate(count);
        ranks.truncate(count);
        Candidates { rows, ranks }
    }
}

impl Slots {
    /// With how many there are.
    fn choose(words: &[i64]) -> (Slots, usize) {
        let (least, greatest) = crate::lanes::extremes(words).unwrap_or_default();
        let count = greatest.abs_diff(least).saturating_add(1);
        if count <= FEW_SLOTS.max(DIRECT_SLOTS_PER_ROW * words.len() as u64) {
            return (Slots::Direct { least, count }, count as usize);
        }
        let count = (words.len() * HASHED_SLOTS_PER_ROW).next_power_of_two().max(1 << 12);
        let factor = RandomState::default().hash_one(count) | 1;
        (Slots::Hashed { factor, shift: u64::BITS - count.ilog2() }, count)
    }

    #[inline(always)]
    fn of(self, word: i64) -> usize {
        const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
        match self {
            Slots::Direct { least, count } => (word.wrapping_sub(least) as u64).min(count) as usize,
            Slots::Hashed { factor, shift } => {
                let mixed = (word as u64).wrapping_mul(factor);
                ((mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> shift) as usize
            }
        }
    }
}

/// Gives each block the number of slots that are taken before it, and says how many are in all.
fn count_up(blocks: &mut [u64]) -> usize {
    vectorised(
        #[inline(always)]
        || {
            let mut taken = 0;
            for block in blocks {
                let own = u64::from(block.count_ones());
                (*block, taken) = (*block | taken << 32, taken + own);
            }
            taken as usize
        },
    )
}
