//! Finding the rows of one snapshot that are like a record.
//!
//! If nothing has changed between the roster and the snapshot, the engine's search is the answer. Otherwise it only
//! gives candidates, beside those from three other places, and each is looked up in the snapshot and compared:
//!
//! | rows that | are read from | into |
//! |---|---|---|
//! | were committed after the roster | the change stream | a side index that all readers share |
//! | the roster has in a later state | its recent keys | one of the transaction's own |
//! | the transaction has written | its list of writes | the same |
//!
//! A transaction that has defined the matcher, or whose snapshot is very old, builds a roster of its own.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_matching::Reasons;
use weir_plan::ObjectId;
use weir_storage::{Consumer, Isolation, Position, Snapshot, Table, WritesTold};
use weir_types::{Result, Value};

use super::roster::{Census, Roster, Rows};
use super::shelf::Shelf;
use super::side::{Adding, Side};
use super::subject::Subject;
use crate::session::Session;

/// What a transaction keeps for its searches, by matcher.
#[derive(Default)]
pub struct Unshared(HashMap<ObjectId, Own>);

#[derive(Default)]
struct Own {
    /// With the count of committed rows that the table had, which a `TRUNCATE` or its rollback changes.
    roster: Option<(Arc<Roster>, u64)>,
    side: Side,
    writes: WritesTold,
    /// The side index has the rows of a snapshot at the first position whose keys were recent up to the second.
    recent: (Position, Position),
}

pub struct Query<'a> {
    pub texts: &'a [Option<&'a str>],
    pub least: f64,
    pub limit: usize,
    /// Whether reasons are wanted, which take a second comparison.
    pub explains: bool,
}

pub struct Hit {
    pub key: Value,
    pub score: f32,
    pub reasons: Option<Reasons>,
}

/// The best first.
pub fn search(session: &mut Session, subject: &Subject, snapshot: &Snapshot, query: &Query) -> Result<Vec<Hit>> {
    if session.storage().isolation() == Isolation::Serializable {
        // Any new row might have been a match.
        drop(subject.rows.scan(snapshot));
    }
    let (roster, stream) = roster_for(session, subject, snapshot)?;
    let rows = roster.rows.read();
    // The roster may have moved on since it was chosen.
    if stream.is_some() && snapshot.position() < rows.recent_since {
        drop(rows);
        return search(session, subject, snapshot, query);
    }
    let probe = rows.index.probe(query.texts);
    let mut hits = rows.index.search(&probe, query.least);
    let is_unchanged = |stream: &Table| stream.last_commit() <= rows.through.min(snapshot.position());
    if stream.as_ref().is_some_and(is_unchanged) && !session.storage().wrote(subject.rows.id()) {
        hits.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| rows.keys.key(a.0).cmp(rows.keys.key(b.0))));
        let reasons = |row| query.explains.then(|| rows.index.reasons(&probe, row));
        let found = |(row, score)| Hit { key: rows.keys.key(row).clone(), score, reasons: reasons(row) };
        return Ok(hits.into_iter().take(query.limit).map(found).collect());
    }
    let mut keys = Vec::from_iter(hits.into_iter().map(|(row, _)| rows.keys.key(row).clone()));
    let adding =
        Adding { subject, model: &roster.learned.model, crew: session.shared.crew(&session.context.interrupt) };
    if let Some((stream, consumer)) = stream.filter(|it| it.last_commit() > rows.through).zip(roster.consumer.as_ref())
    {
        let waiting = &mut *rows.waiting.lock();
        // After an error, here and below, it starts again from nothing.
        read_waiting(waiting, (&stream, consumer), snapshot, &adding)
            .inspect_err(|_| *waiting = (rows.through, Side::default()))?;
        waiting.1.candidates(query.texts, &mut keys);
    }
    let mut own = session.matching().0.remove(&subject.relation.id).unwrap_or_default();
    own.catch_up(session, &rows, snapshot, &adding)?;
    own.side.candidates(query.texts, &mut keys);
    session.matching().0.insert(subject.relation.id, own);

    keys.sort_unstable();
    keys.dedup();
    let mut found = Vec::<Hit>::new();
    for key in keys {
        let Some(values) = subject.find(snapshot, &key)?.map(|record| subject.compared(&record)) else { continue };
        let reasons = match rows.keys.row(&key).filter(|row| rows.keys.digest(*row) == values.digest()) {
            Some(row) => rows.index.reasons(&probe, row),
            None => values.with_texts(|texts| rows.index.compare(&probe, texts)),
        };
        let hit = Hit { key, score: reasons.score, reasons: query.explains.then_some(reasons) };
        found.extend((f64::from(hit.score) >= query.least).then_some(hit));
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(query.limit);
    Ok(found)
}

/// With the change stream that it follows, if it is the shared one.
pub fn roster_for(
    session: &mut Session,
    subject: &Subject,
    snapshot: &Snapshot,
) -> Result<(Arc<Roster>, Option<Table>)> {
    let (post, stream) = (session.shared.pipes.get(subject.keeper.id), session.shared.store.table(subject.changes()));
    if let Some((post, stream)) = post.as_ref().zip(stream).filter(|(post, _)| is_shared(session, subject, &post.shelf))
    {
        // Beyond that, a side index would be larger than a new roster, and its model made for other rows.
        let is_near = |roster: &Roster| {
            let rows = roster.rows.read();
            stream.last_offset().saturating_sub(rows.offset) <= rows.keys.len() as u64
        };
        let roster = post.shelf.obtain(session, subject, is_near, |_| Ok(()))?;
        if snapshot.position() >= roster.rows.read().recent_since {
            return Ok((roster, Some(stream)));
        }
    }
    let (id, count, has_written) = (subject.relation.id, subject.rows.rows(), session.has_written());
    let is_current = |(roster, known): &&(Arc<Roster>, u64)| {
        let (through, position) = (roster.rows.read().through, snapshot.position());
        let is_unchanged = through == position || subject.rows.last_commit() <= through.min(position);
        roster.serves(subject) && is_unchanged && (*known == count || !has_written)
    };
    if let Some((roster, _)) = session.matching().0.get(&id).and_then(|own| own.roster.as_ref().filter(is_current)) {
        return Ok((roster.clone(), None));
    }
    session.matching().0.remove(&id);
    let learned = post.and_then(|post| post.shelf.like(subject)).map(|like| like.learned.clone());
    let census = Census::of(session, subject, &subject.rows, snapshot)?;
    let roster = Arc::new(census.into_roster(session, subject, learned)?);
    session.matching().0.insert(id, Own { roster: Some((roster.clone(), count)), ..Own::default() });
    Ok((roster, None))
}

/// Whether the committed definition compares the same columns. Its options may have changed since the statement began.
fn is_shared(session: &Session, subject: &Subject, shelf: &Shelf) -> bool {
    shelf.get().is_some_and(|roster| roster.serves(subject))
        || session.context.home.catalog.load().relation(subject.relation.id).and_then(|it| it.table.matcher())
            == Some(subject.matcher())
}

fn read_waiting(
    (through, side): &mut (Position, Side),
    (stream, consumer): (&Table, &Consumer),
    snapshot: &Snapshot,
    adding: &Adding,
) -> Result<()> {
    // `_diff` and `_op` follow the table's columns.
    let diff = stream.definition().columns.len() - 2;
    while *through < snapshot.position().min(stream.last_commit()) {
        let batches = consumer.read(stream, snapshot, *through)?;
        let mut written = batches.rows.iter().filter(|record| record.get(diff).as_int() == Some(1));
        written.try_for_each(|record| side.add(record, adding))?;
        *through = batches.through;
    }
    Ok(())
}

impl Own {
    fn catch_up(&mut self, session: &mut Session, rows: &Rows, snapshot: &Snapshot, adding: &Adding) -> Result<()> {
        let position = snapshot.position();
        let known = if self.recent.0 == position { self.recent.1.max(position) } else { position };
        for (_, key) in rows.recent.range(rows.recent.partition_point(|(changed, _)| *changed <= known)..) {
            adding.subject.find(snapshot, key)?.iter().try_for_each(|record| self.side.add(record, adding))?;
        }
        // A step that is under way may add more keys at its position.
        self.recent = (position, rows.through);
        session.storage().own_rows(&adding.subject.rows, &mut self.writes, |record| self.side.add(record, adding))
    }
}
