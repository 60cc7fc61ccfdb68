//! From documents to a segment.
//!
//! Adding a document only numbers its keys as they are written, at one look-up each. Normalizing, which for text means
//! folding and stemming, is left to the end and done once for each distinct spelling. A counting sort then turns the
//! occurrences from the order of documents into the order of keys.

use std::cmp::Ordering;

use crate::keys::Keys;
use crate::list::Postings;
use crate::segment::{Label, MOST_DOCUMENTS, Segment, SegmentWriter, Strings};
use crate::spellings::Spellings;

/// Is given a key's kind and bytes. It writes the key under which that is filed, and may write an *alias*: a second key
/// to file it under.
pub type Normalize<'a> = dyn Fn(u8, &[u8], &mut Vec<u8>, &mut Vec<u8>) + 'a;

const HEAD_BYTES: usize = 15;
const NO_ALIAS: u32 = u32::MAX;
/// Set on the number of a spelling whose position comes next. Any other has the position after the one before.
const JUMPS: u32 = 1 << 31;

#[derive(Default)]
pub struct Builder {
    spellings: Spellings,
    /// The numbers of the spellings of all documents, in order.
    occurrences: Vec<u32>,
    /// By spelling.
    uses: Vec<u32>,
    last_position: u32,
    labels: Vec<Label>,
    lengths: Vec<u32>,
}

impl Builder {
    /// There must be room: see [`MOST_DOCUMENTS`].
    pub fn add(&mut self, label: Label, keys: &Keys) {
        assert!(self.labels.len() < MOST_DOCUMENTS, "a segment is full");
        self.labels.push(label);
        self.lengths.push(keys.len() as u32);
        let mut expected = 0;
        self.spellings.number(keys, |spelling, position| {
            match position == expected {
                true => self.occurrences.push(spelling),
                false => self.occurrences.extend([spelling | JUMPS, position]),
            }
            expected = position.wrapping_add(1);
            self.last_position = self.last_position.max(position);
            match self.uses.get_mut(spelling as usize) {
                Some(uses) => *uses += 1,
                None => self.uses.push(1),
            }
        });
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// Finishing takes about as much again.
    pub fn bytes(&self) -> usize {
        let numbers = self.occurrences.len() + self.uses.len() + self.lengths.len();
        self.spellings.bytes() + numbers * size_of::<u32>() + size_of_val(&self.labels[..])
    }

    pub fn finish(mut self, normalize: &Normalize<'_>) -> Segment {
        let (keys, filed) = file(&std::mem::take(&mut self.spellings).into_strings(), normalize);
        let shift = u32::BITS - self.last_position.leading_zeros();
        match (self.labels.len() as u64) << shift <= 1 << u32::BITS {
            true => self.inverted(&keys, &filed, shift, |packed| packed as u32),
            false => self.inverted(&keys, &filed, shift, |packed| packed),
        }
    }

    /// Each occurrence is sorted as one number: its position, and its document `shift` bits above. Most fit 32 bits.
    fn inverted<T>(self, keys: &Strings, filed: &[[u32; 2]], shift: u32, narrow: impl Fn(u64) -> T) -> Segment
    where
        T: Copy + Default + Into<u64>,
    {
        let Builder { occurrences, uses, labels, lengths, .. } = self;
        let mut next = vec![0u32; keys.len()];
        for (under, uses) in filed.iter().zip(uses) {
            under.iter().filter(|key| **key != NO_ALIAS).for_each(|key| next[*key as usize] += uses);
        }
        let total = next.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));

        let (mut sorted, mut occurrences) = (vec![T::default(); total as usize], occurrences.into_iter());
        for (document, length) in lengths.iter().enumerate() {
            let mut expected = 0u32;
            for _ in 0..*length {
                let spelling = occurrences.next().unwrap_or_default();
                let position = if spelling & JUMPS == 0 { expected } else { occurrences.next().unwrap_or_default() };
                expected = position.wrapping_add(1);
                let mut put = |key: u32| {
                    let slot = &mut next[key as usize];
                    sorted[*slot as usize] = narrow((document as u64) << shift | u64::from(position));
                    *slot += 1;
                };
                let [key, alias] = filed[(spelling & !JUMPS) as usize];
                put(key);
                if alias != NO_ALIAS {
                    put(alias);
                }
            }
        }
        drop(occurrences);

        let (mut writer, mut postings, mut start) = (SegmentWriter::new(labels, lengths), Postings::default(), 0);
        let document = |occurrence: &T| ((*occurrence).into() >> shift) as u16;
        for (key, end) in next.into_iter().enumerate() {
            let own = &sorted[std::mem::replace(&mut start, end as usize)..end as usize];
            postings.clear();
            postings.positions.extend(own.iter().map(|occurrence| ((*occurrence).into() & ((1 << shift) - 1)) as u32));
            for run in own.chunk_by(|a, b| document(a) == document(b)) {
                postings.push(document(&run[0]), run.len() as u32);
            }
            writer.push(keys.get(key), &postings);
        }
        writer.finish()
    }
}

/// The distinct keys in order, and for each spelling the numbers of its key and its alias.
fn file(spellings: &Strings, normalize: &Normalize<'_>) -> (Strings, Vec<[u32; 2]>) {
    let (mut forms, mut order) = (Strings::default(), Vec::with_capacity(2 * spellings.len()));
    let (mut key, mut alias) = (Vec::new(), Vec::new());
    for spelling in 0..spellings.len() {
        let written = spellings.get(spelling);
        key.clear();
        alias.clear();
        normalize(written[0], &written[1..], &mut key, &mut alias);
        order.push((head(&key), forms.push(&key)));
        let number = forms.push(&alias);
        order.extend((!alias.is_empty()).then(|| (head(&alias), number)));
    }
    let form = |number: u32| forms.get(number as usize);
    let compare = |a: &(u128, u32), b: &(u128, u32)| match a.0.cmp(&b.0) {
        Ordering::Equal if a.0 as u8 == HEAD_BYTES as u8 + 1 => form(a.1).cmp(form(b.1)),
        order => order,
    };
    order.sort_unstable_by(compare);
    let (mut keys, mut filed) = (Strings::default(), vec![[NO_ALIAS; 2]; spellings.len()]);
    for same in order.chunk_by(|a, b| compare(a, b).is_eq()) {
        let key = keys.push(form(same[0].1));
        same.iter().for_each(|(_, number)| filed[*number as usize / 2][*number as usize % 2] = key);
    }
    (keys, filed)
}

/// Sorts as the key does, unless it is long: its first bytes, and then its length up to one more than those.
fn head(key: &[u8]) -> u128 {
    let (mut bytes, len) = ([0; HEAD_BYTES + 1], key.len().min(HEAD_BYTES));
    bytes[..len].copy_from_slice(&key[..len]);
    bytes[HEAD_BYTES] = key.len().min(HEAD_BYTES + 1) as u8;
    u128::from_be_bytes(bytes)
}
