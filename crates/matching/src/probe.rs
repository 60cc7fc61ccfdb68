//! One record, made ready to be compared with many.

use std::ops::Range;

use crate::records::{Values, unpack};
use crate::store::{CROWD, RecordId, Store};
use crate::terms::{self, Form, Term};

/// A record to look for. It is good for the index that made it, until that changes.
#[derive(Clone, Default)]
pub struct Probe {
    pub(crate) record: Vec<u8>,
    /// The stored record that it is, if it stands for one.
    pub(crate) id: Option<RecordId>,
    /// For each field, how many records hold its value, this one included.
    pub(crate) counts: Vec<u32>,
    /// For each field, whether a crowd of rows holds its value.
    pub(crate) crowded: Vec<bool>,
    /// The counts of each word, and which of those are each field's.
    word_counts: Vec<u32>,
    words: Vec<Range<usize>>,
    pub(crate) clues: Vec<Clue>,
}

/// A term that other records hold too.
#[derive(Clone, Copy)]
pub(crate) struct Clue {
    pub term: Term,
    pub field: usize,
    pub form: Form,
    pub count: u32,
}

impl Probe {
    pub(crate) fn load(&mut self, store: &Store, id: RecordId) {
        self.record.clear();
        self.record.extend_from_slice(store.record(id));
        self.id = Some(id);
        self.count(store);
    }

    pub(crate) fn outside(store: &Store, record: Vec<u8>) -> Probe {
        let mut probe = Probe { record, ..Probe::default() };
        probe.count(store);
        probe
    }

    pub(crate) fn values(&self) -> Values<'_> {
        unpack(&self.record)
    }

    pub(crate) fn word_counts(&self, field: usize) -> &[u32] {
        &self.word_counts[self.words[field].clone()]
    }

    fn count(&mut self, store: &Store) {
        let Probe { record, id, counts, crowded, word_counts, words, clues } = self;
        counts.clear();
        counts.resize(store.fields.len(), 0);
        crowded.clear();
        crowded.resize(store.fields.len(), false);
        words.clear();
        words.resize(store.fields.len(), 0..0);
        word_counts.clear();
        clues.clear();
        terms::each(&store.fields, &unpack(record), |field, form, term| {
            clues.push(Clue { term, field, form, count: 0 })
        });
        // In a loop of their own, so that the processor waits for several at once.
        for clue in clues.iter_mut() {
            let (count, copies) = store.holders(clue.term).map_or((0, 0), |holders| (holders.count, holders.copies));
            clue.count = count + u32::from(id.is_none());
            crowded[clue.field] |= clue.form == Form::Value && (count + copies) as usize > CROWD;
        }
        for &Clue { field, form, count, .. } in clues.iter() {
            match form {
                Form::Value => (counts[field], words[field]) = (count, word_counts.len()..word_counts.len()),
                Form::Word => {
                    word_counts.push(count);
                    words[field].end += 1;
                }
                _ => {}
            }
        }
        clues.retain(|clue| clue.count > 1 && clue.form != Form::Domain);
    }
}
