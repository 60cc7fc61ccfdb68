//! Several segments as one. No document is read again: the lists of each key are put end to end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::list::{Cursor, Postings};
use crate::segment::{MOST_DOCUMENTS, Segment, SegmentWriter};

impl Segment {
    /// Each source comes with the documents to keep, ascending. They are numbered anew in that order.
    pub fn merged(sources: &[(&Segment, &[u16])]) -> Segment {
        let (mut labels, mut lengths, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for (segment, kept) in sources {
            let mut own = vec![None; segment.labels().len()];
            for document in kept.iter().copied().map(usize::from) {
                own[document] = Some(labels.len() as u16);
                labels.push(segment.labels()[document]);
                lengths.push(segment.lengths[document]);
            }
            numbers.push(own);
        }
        assert!(labels.len() <= MOST_DOCUMENTS, "the documents fit one segment");

        let entry = |source: usize, at: usize| {
            let keys = &sources[source].0.keys;
            (at < keys.len()).then(|| Reverse((keys.get(at), source, at)))
        };
        let mut heap: BinaryHeap<_> = (0..sources.len()).filter_map(|source| entry(source, 0)).collect();
        let (mut writer, mut postings) = (SegmentWriter::new(labels, lengths), Postings::default());
        while let Some(Reverse((key, source, at))) = heap.pop() {
            Cursor::new(sources[source].0.list(at)).each(|document, cursor| {
                if let Some(number) = numbers[source][usize::from(document)] {
                    postings.push(number, cursor.count());
                    postings.positions.extend(cursor.positions());
                }
            });
            heap.extend(entry(source, at + 1));
            if heap.peek().is_none_or(|Reverse((next, ..))| *next != key) && !postings.is_empty() {
                writer.push(key, &postings);
                postings.clear();
            }
        }
        writer.finish()
    }
}
