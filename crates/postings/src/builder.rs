//! From documents to a segment.
//!
//! Adding a document only numbers its keys as they are written, at one look-up each. Normalizing, which for text means
//! folding and stemming, is left to the end and done once for each distinct spelling. A counting sort then turns the
//! occurrences from the order of documents into the order of keys.

use hashbrown::HashMap;

use crate::keys::{Keys, Written};
use crate::list::Postings;
use crate::segment::{Label, MOST_DOCUMENTS, Segment, SegmentWriter, Strings};

/// Is given a key's kind and bytes. It writes the key under which that is filed, and may write an *alias*: a second key
/// to file it under.
pub type Normalize<'a> = dyn Fn(u8, &[u8], &mut Vec<u8>, &mut Vec<u8>) + 'a;

const NO_ALIAS: u32 = u32::MAX;

#[derive(Default)]
pub struct Builder {
    short: HashMap<Written, u32>,
    long: HashMap<Box<[u8]>, u32>,
    /// By number, each after its kind.
    spellings: Strings,
    /// The number of a spelling, and a position.
    occurrences: Vec<(u32, u32)>,
    labels: Vec<Label>,
    lengths: Vec<u32>,
}

impl Builder {
    /// There must be room: see [`MOST_DOCUMENTS`].
    pub fn add(&mut self, label: Label, keys: &Keys) {
        assert!(self.labels.len() < MOST_DOCUMENTS, "a segment is full");
        self.labels.push(label);
        self.lengths.push(keys.len() as u32);
        let Builder { short, long, spellings, .. } = self;
        self.occurrences.extend(keys.items.iter().map(|(written, position)| {
            let number = match keys.long(*written) {
                None => *short.entry(*written).or_insert_with(|| spellings.push_with(|out| written.spell(out))),
                Some(bytes) => *long.entry_ref(bytes).or_insert_with(|| spellings.push(bytes)),
            };
            (number, *position)
        }));
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// Those of all its documents together.
    pub fn keys(&self) -> usize {
        self.occurrences.len()
    }

    /// Finishing takes about as much again.
    pub fn bytes(&self) -> usize {
        let tables = self.short.allocation_size() + self.long.allocation_size() + 2 * self.spellings.bytes();
        tables + size_of_val(&self.occurrences[..]) + size_of_val(&self.labels[..]) + size_of_val(&self.lengths[..])
    }

    pub fn finish(self, normalize: &Normalize<'_>) -> Segment {
        let Builder { short, long, spellings, occurrences, labels, lengths } = self;
        drop((short, long));
        let (keys, filed) = file(&spellings, normalize);
        let mut uses = vec![0u32; filed.len()];
        occurrences.iter().for_each(|(spelling, _)| uses[*spelling as usize] += 1);
        let mut next = vec![0u32; keys.len()];
        for (under, uses) in filed.iter().zip(uses) {
            under.iter().filter(|key| **key != NO_ALIAS).for_each(|key| next[*key as usize] += uses);
        }
        let total = next.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));

        let (mut sorted, mut rest) = (vec![0u64; total as usize], &occurrences[..]);
        for (document, length) in lengths.iter().enumerate() {
            let mut put = |key: u32, position: u32| {
                let slot = &mut next[key as usize];
                sorted[*slot as usize] = (document as u64) << 32 | u64::from(position);
                *slot += 1;
            };
            for (spelling, position) in rest.split_off(..*length as usize).unwrap_or_default() {
                let [key, alias] = filed[*spelling as usize];
                put(key, *position);
                if alias != NO_ALIAS {
                    put(alias, *position);
                }
            }
        }
        drop(occurrences);

        let (mut writer, mut postings, mut start) = (SegmentWriter::new(labels, lengths), Postings::default(), 0);
        for (key, end) in next.into_iter().enumerate() {
            let own = &sorted[std::mem::replace(&mut start, end as usize)..end as usize];
            postings.clear();
            postings.positions.extend(own.iter().map(|occurrence| *occurrence as u32));
            for run in own.chunk_by(|a, b| a >> 32 == b >> 32) {
                postings.push((run[0] >> 32) as u16, run.len() as u32);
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
    order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| form(a.1).cmp(form(b.1))));
    let (mut keys, mut filed) = (Strings::default(), vec![[NO_ALIAS; 2]; spellings.len()]);
    for same in order.chunk_by(|a, b| a.0 == b.0 && form(a.1) == form(b.1)) {
        let key = keys.push(form(same[0].1));
        same.iter().for_each(|(_, number)| filed[*number as usize / 2][*number as usize % 2] = key);
    }
    (keys, filed)
}

/// Sorts as the key's first bytes do.
fn head(key: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or_default()))
}
