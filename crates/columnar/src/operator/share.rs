//! The work of a scan, in a share for each partition.
//!
//! A partition takes its own from the front, so its rows are in order. One that is done goes on with another's from the
//! back, and leaves the batches there for their owner.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::channel::oneshot;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weir_types::{Reservation, Result};

use super::{Rows, paced};
use crate::batch::Batch;
use crate::error::internal;
use crate::run::Run;

/// How much may be read ahead for one partition.
const AHEAD_BYTES: usize = 16 << 20;

pub struct Shares<W, F> {
    shares: Vec<Mutex<Share<W>>>,
    read: F,
    run: Arc<Run>,
}

struct Share<W> {
    left: VecDeque<W>,
    /// What others have taken, the last of the share first.
    taken: Vec<oneshot::Receiver<Result<Batch>>>,
    memory: Reservation,
    /// Until then its work may not be wanted, or not be possible yet.
    has_begun: bool,
}

impl<W: Send + 'static, F: Fn(W) -> Result<Batch> + Send + Sync + 'static> Shares<W, F> {
    pub fn new(shares: Vec<Vec<W>>, run: &Arc<Run>, read: F) -> Arc<Self> {
        let share = |work: Vec<W>| {
            Mutex::new(Share {
                left: work.into(),
                taken: Vec::new(),
                memory: run.budget.reservation(),
                has_begun: false,
            })
        };
        Arc::new(Shares { shares: shares.into_iter().map(share).collect(), read, run: run.clone() })
    }

    pub fn rows(self: Arc<Self>, partition: usize) -> Rows {
        stream::try_unfold(self, move |all| async move { Ok(all.next(partition).await?.map(|batch| (batch, all))) })
            .boxed()
    }

    async fn next(self: &Arc<Self>, partition: usize) -> Result<Option<Batch>> {
        let next = {
            let mut share = self.shares[partition].lock();
            share.has_begun = true;
            share.left.pop_front().ok_or_else(|| share.taken.pop())
        };
        match next {
            Ok(work) => (self.read)(work).map(Some),
            Err(Some(taken)) => taken.await.map_err(internal)?.map(Some),
            Err(None) => {
                self.shares[partition].lock().memory.resize(0);
                self.start_helping().map(|()| None)
            }
        }
    }

    fn start_helping(self: &Arc<Self>) -> Result<()> {
        if self.neediest().is_some() {
            let all = self.clone();
            let turns = stream::iter(std::iter::from_fn(move || all.help().map(|()| Ok(Batch::default()))));
            self.run.pool.spawn(paced(turns.boxed(), &self.run).try_for_each(async |_| Ok(())))?.forget();
        }
        Ok(())
    }

    fn neediest(&self) -> Option<&Mutex<Share<W>>> {
        let budget = &self.run.budget;
        let need = |share: &Mutex<Share<W>>| {
            let share = share.lock();
            if share.has_begun && share.memory.bytes() < AHEAD_BYTES { share.left.len() } else { 0 }
        };
        let neediest = self.shares.iter().map(|share| (need(share), share)).max_by_key(|(need, _)| *need);
        neediest.filter(|(need, _)| *need > 1 && budget.used() < budget.limit() / 2).map(|(_, share)| share)
    }

    fn help(&self) -> Option<()> {
        let (share, (sender, receiver)) = (self.neediest()?, oneshot::channel());
        let work = {
            let mut share = share.lock();
            share.left.pop_back().inspect(|_| share.taken.push(receiver))?
        };
        let batch = (self.read)(work);
        let mut share = share.lock();
        let bytes = share.memory.bytes() + batch.as_ref().map_or(0, Batch::size);
        share.memory.resize(bytes);
        sender.send(batch).ok()
    }
}
