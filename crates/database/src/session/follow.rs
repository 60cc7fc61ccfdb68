//! A subscription for a client that is not SQL's. It hears where commits end, and of each stretch of waiting.

use std::time::Duration;

use weir_parser::ast::{Ident, NamedOption, ObjectName, Offset, OptionValue, Subscribe};
use weir_types::{Error, Result};

use super::Session;
use crate::{Formats, ResultColumn, Row};

/// The longest that it waits before it looks at the catalog and tells the follower.
const PATIENCE: Duration = Duration::from_millis(500);

/// Where a subscription starts.
#[derive(Clone, Copy, Default)]
pub struct Outset {
    pub skips_contents: bool,
    /// As `AFTER` in `SUBSCRIBE`.
    pub after: Option<i64>,
    /// The last offset that the client has from an earlier subscription. For a stream it overrides the others.
    pub resumed: Option<i64>,
}

/// An error returned from any method ends the subscription.
pub trait Follower {
    /// `kind` is `table`, `stream`, `live view` or `matcher`.
    fn start(&mut self, kind: &'static str, columns: &[ResultColumn]) -> Result<()>;

    /// Only a stream's row has an offset.
    fn change(&mut self, diff: i64, offset: Option<i64>, row: Row<'_>) -> Result<()>;

    /// The changes since the last call are those of one commit. The first call ends the contents, even if there are
    /// none. For a stream, `offset` is the one to resume after.
    fn commit(&mut self, position: u64, offset: Option<i64>) -> Result<()>;

    /// There is nothing more for now, so all should be passed on. It comes again at least every half second.
    fn caught_up(&mut self) -> Result<()>;
}

impl Session {
    /// It ends only with an error.
    pub fn follow(&mut self, name: ObjectName, outset: Outset, follower: &mut dyn Follower) -> Result<()> {
        let is_stream = self.find_holder(&name)?.is_some_and(|relation| relation.table.is_stream());
        let resumed = outset.resumed.filter(|_| is_stream);
        let after = resumed.or(outset.after).map(|offset| (Offset::Number(offset), 0));
        let options = Vec::from_iter((outset.skips_contents && resumed.is_none()).then(|| NamedOption {
            name: Ident { name: "snapshot".to_owned(), position: 0 },
            value: Some(OptionValue::Text("false".to_owned())),
        }));
        let mut subscriber = self.subscribe_for_good(&Subscribe { relation: name, after, options }, &[])?;
        let (table, columns) = (subscriber.relation.table.clone(), subscriber.columns.clone());
        let columns = &columns[2..];
        follower.start(table.noun(), columns)?;
        let mut offset = table.is_stream().then_some(subscriber.subscription.last_offset);
        let mut open = Some(subscriber.subscription.start);
        loop {
            self.context.interrupt.check()?;
            // Before the peek, which may find that the subscription has ended too.
            if let Some(ended) = open.take_if(|open| subscriber.subscription.has_ended(*open)) {
                follower.commit(ended.0, offset)?;
            }
            // A commit comes into the buffer whole, so it has ended once nothing follows.
            let next = subscriber.peek(self)?;
            if let Some(ended) = std::mem::replace(&mut open, next).filter(|open| Some(*open) != next) {
                follower.commit(ended.0, offset)?;
            }
            if next.is_none() {
                follower.caught_up()?;
                subscriber.subscription.sleep(&self.context.interrupt, Some(PATIENCE))?;
                continue;
            }
            let [position, diff, values @ ..] = subscriber.pop()? else {
                return Err(Error::internal("a short change"));
            };
            offset = offset.and(position.as_int());
            let row = Row { values, columns, formats: &Formats::TEXT, locale: &self.context.locale };
            follower.change(diff.as_int().unwrap_or_default(), offset, row)?;
        }
    }
}
