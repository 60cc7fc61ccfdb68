//! Joins the small batches that a selective step gives, so that those above do not pay for each.

use futures::{StreamExt, stream};

use super::Rows;
use crate::batch::Batch;
use crate::run::BATCH_ROWS;

/// A larger one is not worth copying.
const SMALL_ROWS: usize = BATCH_ROWS / 8;
/// It waits for no more than so many, empty ones too, since a `LIMIT` may want only the first row.
const MOST_AWAITED: usize = 16;

pub fn coalesced(input: Rows) -> Rows {
    let rounds = stream::unfold(Some(input), async |input| {
        let (mut input, mut small, mut rows, mut last) = (input?, Vec::new(), 0, None);
        for _ in 0..MOST_AWAITED {
            match input.next().await {
                Some(Ok(batch)) if batch.rows < SMALL_ROWS => {
                    rows += batch.rows;
                    small.extend((batch.rows > 0).then_some(batch));
                }
                other => last = Some(other),
            }
            if last.is_some() || rows >= BATCH_ROWS / 2 {
                break;
            }
        }
        let small = if small.len() > 1 { small.into_iter().map(Batch::compacted).collect() } else { small };
        // An empty one lets the task take turns, and see that it has been stopped.
        let joined = Batch::concatenate(&small).map(Option::unwrap_or_default);
        let input = (!matches!(last, Some(None))).then_some(input);
        Some((stream::iter(std::iter::once(joined).chain(last.flatten())), input))
    });
    rounds.flatten().boxed()
}
