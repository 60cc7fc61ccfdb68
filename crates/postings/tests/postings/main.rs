//! Segments and queries, against a model that reads every document.

use std::sync::Arc;

use fastrand::Rng;
use weir_postings::{Builder, Hit, KeySet, Keys, Label, MOST_DOCUMENTS, Query, Segment, Shown, Term, View};

type Document = Vec<String>;

const NEVER: &dyn Fn() -> bool = &|| false;

/// Few are common and most are rare. Some are too long to lie inline.
fn word(rng: &mut Rng) -> String {
    let rank = 400f64.powf(rng.f64()) as u32;
    if rank % 7 == 3 {
        format!("a-rather-long-word-{rank}")
    } else {
        format!("{}{rank}", "é".repeat(rank as usize % 8))
    }
}

fn segment(first_id: usize, documents: &[Document]) -> Segment {
    let (mut builder, mut keys) = (Builder::default(), Keys::default());
    for (at, document) in documents.iter().enumerate() {
        keys.clear();
        document.iter().zip(0..).for_each(|(word, position)| keys.push(word.as_bytes(), position));
        builder.add(Label { id: (first_id + at) as u64, version: 0 }, &keys);
    }
    builder.finish(&|_, written, key, _| key.extend(written))
}

fn showing(segment: Segment, is_shown: impl Fn(u64) -> bool) -> (Arc<Segment>, Arc<Shown>) {
    let mut shown = Shown::none(&segment);
    (0..).zip(segment.labels()).for_each(|(at, label): (u32, _)| shown.set(&segment, at as u16, is_shown(label.id)));
    (Arc::new(segment), Arc::new(shown))
}

fn term(rng: &mut Rng) -> Term {
    let key = |rng: &mut Rng| match rng.u8(..12) {
        0 => KeySet::Prefix(word(rng).into_bytes()),
        1 => KeySet::Near { head: Vec::new(), word: word(rng), edits: 1 },
        _ => KeySet::Exact(word(rng).into_bytes()),
    };
    Term { keys: (0..1 + rng.u8(..5) / 4).map(|_| key(rng)).collect(), is_guess: rng.u8(..8) == 0 }
}

fn query(rng: &mut Rng, depth: u8) -> Query {
    let parts = |rng: &mut Rng| (0..rng.u8(..4)).map(|_| query(rng, depth - 1)).collect();
    match rng.u8(..if depth == 0 { 4 } else { 12 }) {
        0..3 => Query::Term(term(rng)),
        3 => Query::Phrase((0..rng.u8(1..4)).map(|_| term(rng)).collect()),
        4..7 => Query::All(parts(rng)),
        7..11 => Query::Any(parts(rng)),
        _ => Query::Not(Box::new(query(rng, depth - 1))),
    }
}

/// The score of each document, by the textbook's formula.
fn scores(query: &Query, documents: &[&Document]) -> Vec<Option<f64>> {
    let each = |query: &Query| scores(query, documents);
    let join = |parts: &[Query], start: Option<f64>, add: fn(Option<f64>, Option<f64>) -> Option<f64>| {
        let add = |sums: Vec<_>, part| sums.into_iter().zip(each(part)).map(|(a, b)| add(a, b)).collect();
        parts.iter().fold(vec![start; documents.len()], add)
    };
    match query {
        Query::Term(term) => {
            let mut known = std::collections::HashMap::new();
            let mut count = |document: &Document| {
                let mut has = |word: &String| *known.entry(word.clone()).or_insert_with(|| term.has(word.as_bytes()));
                let times = |word: &String| document.iter().filter(|other| *other == word).count();
                document.iter().filter(|word| has(word)).map(times).max()
            };
            let counts: Vec<_> = documents.iter().map(|document| count(document)).collect();
            let (all, holders) = (documents.len() as f64, counts.iter().flatten().count() as f64);
            let idf = (1.0 + (all - holders + 0.5) / (holders + 0.5)).ln() * if term.is_guess { 0.5 } else { 1.0 };
            let mean = documents.iter().map(|document| document.len()).sum::<usize>() as f64 / all;
            let score = |tf: f64, length: f64| idf * tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * length / mean));
            counts.iter().zip(documents).map(|(tf, it)| tf.map(|tf| score(tf as f64, it.len() as f64))).collect()
        }
        Query::Phrase(terms) => {
            let is_phrase = |words: &[String]| terms.iter().zip(words).all(|(term, word)| term.has(word.as_bytes()));
            let sums = each(&Query::All(terms.iter().cloned().map(Query::Term).collect()));
            let kept = |(sum, it): (Option<f64>, &&Document)| sum.filter(|_| it.windows(terms.len()).any(is_phrase));
            sums.into_iter().zip(documents).map(kept).collect()
        }
        Query::All(parts) => join(parts, Some(0.0), |a, b| Some(a? + b?)),
        Query::Any(parts) => join(parts, None, |a, b| a.zip(b).map(|(a, b)| a + b).or(a).or(b)),
        Query::Not(inner) => each(inner).into_iter().map(|score| score.is_none().then_some(0.0)).collect(),
    }
}

#[test]
fn answers_are_the_models_however_documents_lie_in_segments() {
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        // Later documents are longer, so that no segment has the mean length of the whole.
        let document = |at: usize| (0..rng.usize(..4 + at / 100)).map(|_| word(rng)).collect();
        let documents: Vec<Document> = (0..2500).map(document).collect();
        let is_shown = |id: u64| seed % 2 == 0 || (id % 5 != 1 && !(700..900).contains(&id));
        let pieces = [0..1500, 1500..1501, 1501..2500].map(|range| segment(range.start, &documents[range]));
        let kept = pieces.each_ref().map(|piece| {
            Vec::from_iter((0..piece.labels().len() as u16).filter(|at| is_shown(piece.labels()[*at as usize].id)))
        });
        let merged = Segment::merged(&[2, 0, 1].map(|at| (&pieces[at], &kept[at][..])));
        let merged = View { parts: vec![showing(merged, |_| true)] };
        let split = View { parts: pieces.into_iter().map(|piece| showing(piece, is_shown)).collect() };
        let ids: Vec<u64> = (0..2500).filter(|id| is_shown(*id)).collect();
        let shown: Vec<_> = ids.iter().map(|id| &documents[*id as usize]).collect();
        for _ in 0..150 {
            let query = query(rng, 3);
            let wanted: Vec<_> =
                ids.iter().zip(scores(&query, &shown)).filter_map(|(id, it)| Some((*id, it?))).collect();
            let all = split.best(&query, None, usize::MAX, NEVER).unwrap();
            let mut by_id = all.clone();
            by_id.sort_by_key(|hit| hit.id);
            let is_same = |(hit, (id, score)): (&Hit, &(u64, f64))| hit.id == *id && (hit.score - score).abs() < 1e-9;
            assert!(all.len() == wanted.len() && by_id.iter().zip(&wanted).all(is_same), "seed {seed}: {query:?}");
            for view in [&split, &merged] {
                assert!(view.find(&query, NEVER).unwrap().into_iter().eq(wanted.iter().map(|it| it.0)), "{query:?}");
                let (skipped, count) = (rng.usize(..3) * 5, rng.usize(1..20));
                let after = all[..skipped.min(all.len())].last().copied();
                let page: Vec<_> = all.iter().copied().skip(skipped).take(count).collect();
                assert_eq!(view.best(&query, after, count, NEVER).unwrap(), page, "seed {seed}: {query:?}");
            }
        }
    }
}

#[test]
fn near_keys_are_those_within_the_edits() {
    let words = ["", "ab", "abc", "abcd", "acb", "b", "bac", "cab", "xbc", "xyz", "äbc"];
    let documents = words.map(|word| vec![word.to_owned()]);
    let view = View { parts: vec![showing(segment(0, &documents), |_| true)] };
    let near = |edits| {
        let term = Term::of(vec![KeySet::Near { head: Vec::new(), word: "abc".into(), edits }]);
        Vec::from_iter(view.find(&Query::Term(term), NEVER).unwrap().into_iter().map(|id| words[id as usize]))
    };
    assert_eq!(near(0), ["abc"]);
    assert_eq!(near(1), ["ab", "abc", "abcd", "acb", "bac", "xbc", "äbc"]);
    assert_eq!(near(2), ["ab", "abc", "abcd", "acb", "b", "bac", "cab", "xbc", "äbc"]);
}

#[test]
fn a_full_segment_holds_extreme_positions_and_aliases() {
    let (mut builder, mut keys) = (Builder::default(), Keys::default());
    for id in 0..MOST_DOCUMENTS as u64 {
        keys.clear();
        keys.push(b"Every", u32::MAX - 1);
        (id % 65_535 == 0).then(|| keys.push_as(1, b"ends", u32::MAX));
        builder.add(Label { id, version: 0 }, &keys);
    }
    let segment = builder.finish(&|kind, written, key, alias| {
        key.extend(written.to_ascii_lowercase());
        alias.extend(b"alias".iter().filter(|_| kind == 1));
    });
    let view = View { parts: vec![showing(segment, |_| true)] };
    let phrase = Query::Phrase([&b"every"[..], b"ends"].map(|key| Term::of(vec![KeySet::Exact(key.into())])).into());
    assert_eq!(view.find(&Query::key(b"every"), NEVER).unwrap().len(), MOST_DOCUMENTS);
    assert_eq!(view.find(&phrase, NEVER).unwrap(), [0, 65_535]);
    assert_eq!(view.find(&Query::key(b"alias"), NEVER).unwrap(), [0, 65_535]);
    assert!(view.find(&Query::key(b"every"), &|| true).is_err());
}

#[test]
fn keys_that_differ_only_in_length_or_in_zeros_stay_apart() {
    let words = (0..20).flat_map(|len| ["\0".repeat(len), "a".repeat(len) + "\0", "a".repeat(len + 1)]);
    let mut words = Vec::from_iter(words);
    words.sort();
    words.dedup();
    let documents = Vec::from_iter(words.iter().map(|word| vec![word.clone()]));
    let view = View { parts: vec![showing(segment(0, &documents), |_| true)] };
    for (word, id) in words.iter().zip(0..) {
        assert_eq!(view.find(&Query::key(word.as_bytes()), NEVER).unwrap(), [id], "{word:?}");
    }
}

#[test]
fn deep_queries_take_no_exponential_time() {
    let rng = &mut Rng::with_seed(1);
    let documents: Vec<Document> = (0..300).map(|_| (0..30).map(|_| word(rng)).collect()).collect();
    let view = View { parts: vec![showing(segment(0, &documents), |_| true)] };
    let (a, b) = (Query::key("é1".as_bytes()), Query::key("éé2".as_bytes()));
    let deep = (0..100).fold(a.clone(), |inner, _| Query::All(vec![Query::Any(vec![inner, a.clone()]), b.clone()]));
    let found = view.best(&deep, None, usize::MAX, NEVER).unwrap().len();
    assert_eq!(found, view.find(&Query::All(vec![a, b]), NEVER).unwrap().len());
    assert!(found > 0);
}
