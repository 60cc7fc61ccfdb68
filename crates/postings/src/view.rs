//! Finding and ranking the shown documents of some segments.
//!
//! BM25's statistics count the shown documents and no others. So an answer depends only on what those hold, and not on
//! the segments that they lie in, nor on what else lies there.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::bm25;
use crate::list::{Cursor, PADDING, Postings};
use crate::matcher::{Matcher, Pace, Scorer};
use crate::query::{Query, Term};
use crate::segment::{Segment, Shown};

/// Scores are passed over only if they fall short by more than rounding could explain.
const MARGIN: f64 = 1.0 - 1e-9;

#[derive(Clone, Default)]
pub struct View {
    pub parts: Vec<(Arc<Segment>, Arc<Shown>)>,
}

/// The better sorts first: by score, and then by id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub score: f64,
    pub id: u64,
}

/// The caller has asked for the work to stop.
#[derive(Debug)]
pub struct Stopped;

/// One term, looked up.
struct Resolved {
    weight: f64,
    /// For each part of the view.
    lists: Vec<Lists>,
}

struct Lists {
    keys: Vec<usize>,
    /// Their lists as one, if there are several.
    union: Vec<u8>,
}

type Terms<'a> = HashMap<&'a Term, Resolved>;

impl View {
    /// The same, with only the documents whose ids pass.
    pub fn narrowed(&self, passes: impl Fn(u64) -> bool) -> View {
        let narrow = |(segment, shown): &(Arc<Segment>, Arc<Shown>)| {
            let mut shown = Shown::clone(shown);
            let refused = segment.labels().iter().enumerate().filter(|(_, label)| !passes(label.id));
            refused.for_each(|(document, _)| shown.set(segment, document as u16, false));
            (segment.clone(), Arc::new(shown))
        };
        View { parts: self.parts.iter().map(narrow).collect() }
    }

    /// The ids of the documents that match, ascending.
    pub fn find(&self, query: &Query, should_stop: &dyn Fn() -> bool) -> Result<Vec<u64>, Stopped> {
        let mut ids = Vec::new();
        self.run(&query.unranked(), false, should_stop, |hit| {
            ids.push(hit.id);
            None
        })?;
        ids.sort_unstable();
        Ok(ids)
    }

    /// The best `count` of the hits that come `after` one, in order.
    pub fn best(
        &self,
        query: &Query,
        after: Option<Hit>,
        count: usize,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<Vec<Hit>, Stopped> {
        let (mut first, mut heap) = (Vec::new(), BinaryHeap::new());
        self.run(query, true, should_stop, |hit| {
            match heap.peek_mut() {
                _ if after.is_some_and(|after| hit <= after) => {}
                Some(mut worst) if hit < *worst => *worst = hit,
                Some(_) => {}
                None => first.push(hit),
            }
            if first.len() >= count.max(1) {
                heap = std::mem::take(&mut first).into();
            }
            heap.peek().map(|worst| worst.score)
        })?;
        first.extend(heap);
        first.sort_unstable();
        first.truncate(count);
        Ok(first)
    }

    /// `offer` may give the score below which it wants no more hits.
    fn run(
        &self,
        query: &Query,
        is_ranked: bool,
        should_stop: &dyn Fn() -> bool,
        mut offer: impl FnMut(Hit) -> Option<f64>,
    ) -> Result<(), Stopped> {
        let documents = self.parts.iter().map(|(_, shown)| shown.documents).sum();
        let mean_length = bm25::mean_length(self.parts.iter().map(|(_, shown)| shown.length).sum(), documents);
        let (mut terms, mut pace) = (Terms::new(), Pace::new(should_stop));
        query.each_term(&mut |term| {
            terms.entry(term).or_insert_with(|| self.resolve(term, is_ranked.then_some(documents), &mut pace));
        });
        let mut scorer = Scorer { lengths: &[], mean_length, drift: 1.0, pace, scratch: Default::default() };
        let mut needed = None;
        for (part, (segment, shown)) in self.parts.iter().enumerate().filter(|(_, part)| part.1.documents > 0) {
            let Some(mut root) = matcher(query, &terms, part, segment) else { continue };
            (scorer.lengths, scorer.drift) = (&segment.lengths, bm25::drift(segment.mean_length, mean_length));
            let (is_approximate, end, mut next) = (root.is_approximate(), segment.labels().len() as u32, 0);
            while next < end && scorer.pace.step(1) {
                let (bound, last) = root.open(next, scorer.drift);
                let last = last.min(end - 1);
                if bound.is_none_or(|bound| needed.is_some_and(|needed| bound < needed)) {
                    next = last + 1;
                    continue;
                }
                root.focus(needed.unwrap_or(0.0));
                next = root.seek(next, last);
                while next <= last && scorer.pace.step(1) {
                    let is_enough = |score: &f64| needed.is_none_or(|needed| *score >= needed);
                    if shown.has(next as u16)
                        && (!is_approximate || root.score(false, &mut scorer).as_ref().is_some_and(is_enough))
                        && let Some(score) = root.score(true, &mut scorer).filter(is_enough)
                    {
                        needed = offer(Hit { score, id: segment.labels()[next as usize].id }).map(|it| it * MARGIN);
                    }
                    next = if next < last { root.seek(next + 1, last) } else { last + 1 };
                }
            }
        }
        if scorer.pace.is_stopped { Err(Stopped) } else { Ok(()) }
    }

    /// The weight is left out unless the number of `documents` is given.
    fn resolve(&self, term: &Term, documents: Option<usize>, pace: &mut Pace<'_>) -> Resolved {
        let mut holders = 0;
        let resolve = |(segment, shown): &(Arc<Segment>, Arc<Shown>)| {
            let keys = if shown.documents > 0 && pace.step(64) { term.among(&segment.keys) } else { Vec::new() };
            let lists = Lists { union: if keys.len() > 1 { union(segment, &keys) } else { Vec::new() }, keys };
            if let Some(cursor) = lists.whole(segment).filter(|_| documents.is_some()).map(Cursor::new) {
                let is_whole = shown.documents == segment.labels().len();
                holders += cursor.len() - if is_whole { 0 } else { cursor.count_among(&shown.hidden) };
            }
            lists
        };
        let lists = self.parts.iter().map(resolve).collect();
        let weight = documents.map_or(0.0, |documents| bm25::weight(holders, documents));
        Resolved { weight: if term.is_guess { weight / 2.0 } else { weight }, lists }
    }
}

impl Lists {
    fn whole<'a>(&'a self, segment: &'a Segment) -> Option<&'a [u8]> {
        match self.keys[..] {
            [] => None,
            [key] => Some(segment.list(key)),
            _ => Some(&self.union),
        }
    }
}

impl Eq for Hit {}

impl Ord for Hit {
    #[inline]
    fn cmp(&self, other: &Hit) -> Ordering {
        other.score.total_cmp(&self.score).then(self.id.cmp(&other.id))
    }
}

impl PartialOrd for Hit {
    #[inline]
    fn partial_cmp(&self, other: &Hit) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `None` if nothing in the segment can match.
fn matcher<'a>(query: &Query, terms: &'a Terms<'_>, part: usize, segment: &'a Segment) -> Option<Matcher<'a>> {
    let of_query = |query: &Query| matcher(query, terms, part, segment);
    let of_term = |term: &Term| {
        let Resolved { weight, lists } = terms.get(term)?;
        Some(Matcher::term(lists[part].whole(segment)?, *weight))
    };
    Some(match query {
        Query::Term(term) => of_term(term)?,
        Query::Phrase(words) => {
            let parts = words.iter().map(of_term).collect::<Option<_>>()?;
            let keys = words.iter().filter_map(|word| terms.get(word)).map(|word| &word.lists[part].keys);
            let cursors = keys.map(|keys| keys.iter().map(|key| Cursor::new(segment.list(*key))).collect());
            Matcher::all(parts, cursors.collect())
        }
        Query::All(parts) => Matcher::all(parts.iter().map(of_query).collect::<Option<_>>()?, Vec::new()),
        Query::Any(parts) => {
            let mut parts: Vec<_> = parts.iter().filter_map(of_query).collect();
            if parts.len() > 1 { Matcher::any(parts) } else { parts.pop()? }
        }
        Query::Not(inner) => of_query(inner).map_or_else(|| Matcher::all(Vec::new(), Vec::new()), Matcher::not),
    })
}

/// A list with no positions, of the documents that have any of `keys`.
fn union(segment: &Segment, keys: &[usize]) -> Vec<u8> {
    let mut counts = vec![0; segment.labels().len()];
    for key in keys {
        Cursor::new(segment.list(*key)).each(|document, cursor| {
            let count = &mut counts[usize::from(document)];
            *count = cursor.count().max(*count);
        });
    }
    let (mut postings, mut list) = (Postings::default(), Vec::new());
    let held = counts.into_iter().enumerate().filter(|(_, count)| *count > 0);
    held.for_each(|(document, count)| postings.push(document as u16, count));
    postings.encode(&segment.lengths, segment.mean_length, &mut list);
    list.extend(PADDING);
    list
}
