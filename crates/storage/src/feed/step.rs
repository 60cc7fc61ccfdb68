//! One step of a follower: what its commits have brought, and the writes to the view that follow from them.

use std::sync::Arc;

use arrow_array::ArrayRef;
use weir_types::{Error, Interrupt, Purpose, Result, Timestamp};

use super::follower::{Kind, Span};
use super::sharing::base_from;
use super::{Changes, Delivery, Follower, Saving, Taken};
use crate::capture::{self, RowChange};
use crate::rows::{Base, Charge, Rows, Stamp, Version, Write, Writer};
use crate::timeline::Sight;
use crate::{Part, Position, Record, Row, RowId, Standing, Table, TableId};

/// One or more commits. Readers see none of what is written here until [`Step::finish`].
pub struct Step<'a> {
    follower: &'a mut Follower,
    span: Span,
    stamp: Stamp,
    writes: Vec<Write>,
    net_rows: i64,
    saved: Option<Saving>,
    /// What its writes have changed, if the view has a change stream.
    captured: Option<Vec<RowChange>>,
}

impl<'a> Step<'a> {
    pub(super) fn new(follower: &'a mut Follower, span: Span) -> Step<'a> {
        let stamp = Stamp { writer: Writer::of_step(span.last), command: 0 };
        let is_captured = |view: &Table| match span.kind {
            Kind::First(_) => view.captures().are_inherited(),
            Kind::Commits(_) => !view.captures().is_empty(),
            Kind::Save => false,
        };
        let captured = follower.view.as_ref().is_some_and(is_captured).then(Vec::new);
        Step { follower, span, stamp, writes: Vec::new(), net_rows: 0, saved: None, captured }
    }

    /// Its last commit.
    pub fn position(&self) -> Position {
        self.span.last
    }

    /// The time of its last commit.
    pub fn time(&self) -> Timestamp {
        self.span.time
    }

    /// Where a stream stands after its last commit.
    pub fn standing(&self, stream: TableId) -> Standing {
        self.follower.shared.table(stream).map(|it| it.standings().lock().at(self.span.last)).unwrap_or_default()
    }

    /// A view's first step gives all the rows of its inputs as insertions.
    pub fn is_first(&self) -> bool {
        matches!(self.span.kind, Kind::First(_))
    }

    /// The net change to a table or view, or the rows added to a stream in the order of their offsets. Nothing is read
    /// until it is asked for. It is good only until the step finishes.
    pub fn changes(&self, input: TableId) -> Changes {
        let Span { before, last, kind, .. } = &self.span;
        let changes = match kind {
            Kind::First(contents) => {
                contents.iter().find(|rows| rows.shape.id == input).map(|rows| Changes::whole(rows, *last))
            }
            _ => self.deliveries(input).map(|deliveries| Changes::between(*before, *last, deliveries)),
        };
        changes.unwrap_or_default()
    }

    /// The rows added to a stream, in order, if they have all come in bulk loads.
    pub fn loads(&self, stream: TableId) -> Option<Vec<Part>> {
        let deliveries = self.deliveries(stream)?;
        let part = |delivery: &Delivery, write: &Write| {
            let Write::Load(group) = write else { return None };
            let part = delivery.rows.with_group(*group, |group| group.part(Sight::at(delivery.position)));
            part.filter(|part| part.unpatched().is_some())
        };
        deliveries.iter().flat_map(|delivery| delivery.writes.iter().map(move |write| part(delivery, write))).collect()
    }

    /// What reading an input view raises at this step's position.
    pub fn error(&self, input: TableId) -> Option<Error> {
        self.follower.feed.input_error(input, self.span.last)
    }

    /// Whether anybody takes [`Step::update`] to mean that a row has changed, and not just that its slot is used again.
    pub fn is_watched(&self) -> bool {
        !self.is_first() && self.follower.feed.is_watched()
    }

    /// Whether a checkpoint waits for [`Step::save`]. Such a step has no changes.
    pub fn must_save(&self) -> bool {
        matches!(self.span.kind, Kind::Save)
    }

    pub fn save(&mut self, state: Vec<u8>) {
        self.saved = Some(Saving { state, groups: Vec::new() });
    }

    /// Likewise, and has the view's rows saved as a table's are, so that a restart finds each under its id.
    pub fn save_with_rows(&mut self, state: Vec<u8>) -> Result<()> {
        let groups = self.view()?.stored().groups();
        let groups = groups.iter().map(|group| (group.clone(), group.part(Sight::at(self.span.last)))).collect();
        self.saved = Some(Saving { state, groups });
        Ok(())
    }

    pub fn insert(&mut self, row: Row) -> Result<RowId> {
        let id = self.write(None, Some(row))?;
        self.net_rows += 1;
        Ok(id)
    }

    /// Adds at most [`GROUP_ROWS`](crate::GROUP_ROWS) rows, given as an array for each column. Their ids follow one
    /// another from the one that it gives.
    pub fn load(&mut self, count: usize, arrays: Vec<ArrayRef>) -> Result<RowId> {
        self.load_base(Base::of_arrays(&self.writable()?.shape, count, arrays)?)
    }

    /// Likewise, with a row for each of the rows `kept` of one of [`Step::loads`].
    pub fn load_from(&mut self, load: &Part, kept: &[u32], columns: &[Taken]) -> Result<RowId> {
        let load = load.unpatched().ok_or_else(|| Error::internal("the rows are not those of a load"))?;
        self.load_base(base_from(&self.writable()?.shape, load, kept, columns)?)
    }

    fn load_base(&mut self, base: Base) -> Result<RowId> {
        let (rows, count) = (self.writable()?, base.len());
        let base = Arc::new(base.loaded_by(self.stamp.clone(), 0));
        // The columns have been charged by force, so asking for nothing more tells whether they fit.
        rows.shape.budget.check(0, Purpose::View)?;
        let _upkeep = rows.upkeep.lock();
        let (group, indexes, mut current) = (rows.load(None, base.clone()).number, rows.indexes(), None);
        self.writes.push(Write::Load(group));
        self.net_rows += count as i64;
        for inverted in indexes.iter().filter_map(|index| index.inverted()) {
            inverted.add_base(&rows, (group, &base), Some(&self.stamp.writer), &Interrupt::default())?;
        }
        if self.captured.is_some() || !indexes.is_empty() {
            for row in 0..count {
                let record = Record::move_within(&mut current, group, &base, row);
                self.captured.iter_mut().for_each(|changes| changes.push((None, Some(record.row()))));
                indexes.iter().try_for_each(|index| index.add(&rows, record, None, 0).map(drop))?;
            }
        }
        Ok(RowId::new(group, 0))
    }

    pub fn update(&mut self, id: RowId, row: Row) -> Result<()> {
        self.write(Some(id), Some(row)).map(drop)
    }

    pub fn delete(&mut self, id: RowId) -> Result<()> {
        self.write(Some(id), None)?;
        self.net_rows -= 1;
        Ok(())
    }

    /// Deletes a row from an earlier second. As with a stream's retention, that is no change to the view's followers.
    pub fn expire(&mut self, id: RowId) -> Result<()> {
        let captured = self.captured.take();
        self.write(Some(id), None)?;
        self.writes.pop();
        self.captured = captured;
        self.view().map(|view| view.stored().count_commit(-1, 1))
    }

    /// Lets readers at the step go on. They and later ones get `error`, if there is one.
    pub fn finish(self, error: Option<Error>) {
        let (is_news, view) = (self.is_first() || !self.writes.is_empty(), self.follower.view.as_ref());
        if let Some(view) = view.filter(|_| !self.writes.is_empty()) {
            view.stored().count_commit(self.net_rows, self.writes.len());
            view.audience().pass_on(|| Delivery::of_writes(self.span.last, view.stored(), &self.writes));
        }
        if let Some((view, changes)) = view.zip(self.captured).filter(|_| is_news) {
            capture::submit(&self.follower.shared, view, self.span.last, changes);
        }
        self.follower.feed.advance(&self.span, error, self.saved);
        self.follower.is_in_step = false;
    }

    fn deliveries(&self, input: TableId) -> Option<&[Delivery]> {
        let Kind::Commits(taken) = &self.span.kind else { return None };
        Some(&taken[self.follower.feed.inputs().position(|id| id == input)?])
    }

    fn view(&self) -> Result<&Table> {
        self.follower.view.as_ref().ok_or_else(|| Error::internal("a tap has no rows of its own"))
    }

    fn writable(&self) -> Result<Arc<Rows>> {
        if self.must_save() {
            return Err(Error::internal("this step cannot write"));
        }
        Ok(self.view()?.stored().clone())
    }

    fn write(&mut self, id: Option<RowId>, row: Option<Row>) -> Result<RowId> {
        let rows = &self.writable()?;
        row.iter().try_for_each(|row| rows.shape.check_width(row.len()))?;
        let (version, timeline) = (Version::new(self.stamp.clone(), row.clone()), &self.follower.shared.timeline);
        // A follower takes no table lock, so this is what keeps it from the build of an index.
        let _upkeep = rows.upkeep.lock();
        let (id, previous) = match id {
            Some(id) => (id, Some(rows.replace(id, version, Charge::Refusable(Purpose::View), timeline)?)),
            None => (rows.insert(version, Charge::Refusable(Purpose::View), timeline)?, None),
        };
        self.writes.push(Write::version(id));
        self.captured.iter_mut().for_each(|changes| changes.push((previous.as_ref().map(Record::row), row.clone())));
        let (writer, previous) = (&self.stamp.writer, previous.as_ref());
        match row.map(|row| Record::of_row(id, row)) {
            Some(record) => rows.indexes().iter().try_for_each(|index| match index.inverted() {
                Some(inverted) => inverted.add(&record, previous, writer),
                None => index.add(rows, &record, previous, 0).map(drop),
            })?,
            None => rows.note_deletion(id.0..id.0 + 1, writer),
        }
        Ok(id)
    }
}
