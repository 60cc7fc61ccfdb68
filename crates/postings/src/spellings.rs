//! Numbers the distinct keys of a segment, as they were written.
//!
//! The table outgrows the processor's cache, and a look-up is then mostly a wait for memory. So the slots of all a
//! document's keys are touched before any is compared, which lets the waits overlap. That is why the table is not a
//! library's.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::keys::{Keys, Written};
use crate::segment::Strings;

const FEWEST_SLOTS: usize = 64;
/// So many slots are touched ahead.
const BATCH: usize = 64;

#[derive(Default)]
pub(crate) struct Spellings {
    /// A power of two, probed in order. A slot has its key's number plus one, or else zero.
    slots: Vec<(Written, u32)>,
    hasher: DefaultHashBuilder,
    long: HashMap<Box<[u8]>, u32>,
    /// By number, each after its kind.
    all: Strings,
}

impl Spellings {
    /// Gives `visit` the number and the position of each key.
    #[inline]
    pub fn number(&mut self, keys: &Keys, mut visit: impl FnMut(u32, u32)) {
        let mut homes = [0; BATCH];
        for batch in keys.items.chunks(BATCH) {
            while 3 * (self.all.len() + batch.len()) > 2 * self.slots.len() {
                self.grow();
            }
            homes.iter_mut().zip(batch).for_each(|(home, (written, _))| *home = self.home(*written));
            std::hint::black_box(homes[..batch.len()].iter().fold(0, |all, home| all ^ self.slots[*home].1));
            for ((written, position), home) in batch.iter().zip(homes) {
                let number = match keys.long(*written) {
                    Some(bytes) => *self.long.entry_ref(bytes).or_insert_with(|| self.all.push(bytes)),
                    None => {
                        let at = self.probe(*written, home);
                        if self.slots[at].1 == 0 {
                            self.slots[at] = (*written, self.all.push_with(|out| written.spell(out)) + 1);
                        }
                        self.slots[at].1 - 1
                    }
                };
                visit(number, *position);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + self.long.allocation_size() + 2 * self.all.bytes()
    }

    pub fn into_strings(self) -> Strings {
        self.all
    }

    #[inline]
    fn home(&self, written: Written) -> usize {
        self.hasher.hash_one(written) as usize & (self.slots.len() - 1)
    }

    /// The slot that has the key, or else the free one where it belongs.
    #[inline]
    fn probe(&self, written: Written, mut at: usize) -> usize {
        while self.slots[at].0 != written && self.slots[at].1 != 0 {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    fn grow(&mut self) {
        let larger = vec![Default::default(); FEWEST_SLOTS.max(2 * self.slots.len())];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.1 != 0) {
            let at = self.probe(slot.0, self.home(slot.0));
            self.slots[at] = slot;
        }
    }
}
