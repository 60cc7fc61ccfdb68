//! The first rows of an order. Each partition cuts what it holds back to that many, again and again. The first key of
//! the last of them then turns most later rows away, and does so in the scan beneath if it is a stored integer.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Scalar};
use arrow::compute::kernels::cmp;
use futures::TryStreamExt;
use weir_types::{Reservation, Result};

use super::{BYTES_PER_ROW, Sort};
use crate::batch::Batch;
use crate::error::internal;
use crate::kernel::{Sieve, true_rows};
use crate::lanes;
use crate::operator::{self, Node, Rows};

/// Cutting fewer would cost more than it saves.
const FEWEST_CUT: usize = 1024;

struct Top {
    sort: Sort,
    rows: usize,
    sieve: Option<Arc<Sieve>>,
}

impl Sort {
    pub fn first(self, input: Node, rows: usize, sieve: Option<Arc<Sieve>>) -> Node {
        let (shapes, top) = (self.shapes.clone(), Arc::new(Top { sort: self, rows, sieve }));
        operator::node("Top", &shapes, 1, vec![input], move |inputs, _| {
            let (top, input) = (top.clone(), inputs[0].clone());
            operator::eventually(async move {
                let held = operator::each_partition(&input, &top.sort.step.run, |rows| top.clone().read(rows)).await?;
                let best = top.cut(&Vec::from_iter(held.iter().flat_map(|(batches, _)| batches.clone())))?;
                Ok(best.into_iter().flat_map(Batch::split).inspect(move |_| _ = &held))
            })
        })
    }
}

impl Top {
    async fn read(self: Arc<Self>, mut input: Rows) -> Result<(Vec<Batch>, Reservation)> {
        let (mut held, mut memory, mut worst) = (Vec::new(), self.sort.step.budget.reservation(), None);
        let (bytes, mut rows) = (|batch: &Batch| 2 * batch.size() + batch.rows * BYTES_PER_ROW, 0);
        while let Some(mut batch) = input.try_next().await? {
            if let Some(worst) = &worst {
                batch = self.rivals(&batch, worst)?;
            }
            memory.grow(bytes(&batch))?;
            rows += batch.rows;
            held.extend((batch.rows > 0).then(|| batch.compacted()));
            if rows >= FEWEST_CUT.max(2 * self.rows)
                && let Some(best) = self.cut(&held)?
            {
                worst = self.worst(&best)?;
                memory.resize(bytes(&best));
                (rows, held) = (best.rows, vec![best]);
            }
        }
        Ok((held, memory))
    }

    fn cut(&self, batches: &[Batch]) -> Result<Option<Batch>> {
        let Some(all) = Batch::concatenate(batches)? else { return Ok(None) };
        let mut order = self.sort.order(&all)?;
        order.truncate(self.rows);
        Ok(Some(all.take(order)?.compacted()))
    }

    /// The first key of the last row, unless that is a null which every other key would beat. It also tells the sieve.
    fn worst(&self, best: &Batch) -> Result<Option<ArrayRef>> {
        let (position, direction) = self.sort.keys[0];
        let worst = best.columns[position].slice(best.rows - 1, 1);
        if let Some(sieve) = self.sieve.as_ref().filter(|_| worst.is_valid(0)) {
            let limit = lanes::read::<i64>(&worst)?[0];
            if direction.descending { sieve.narrow(limit, i64::MAX) } else { sieve.narrow(i64::MIN, limit) }
        }
        Ok((worst.is_valid(0) || direction.nulls_first).then_some(worst))
    }

    /// The rows whose first key does not come after `worst`.
    fn rivals(&self, batch: &Batch, worst: &ArrayRef) -> Result<Batch> {
        let (position, direction) = self.sort.keys[0];
        let (keys, compare) = (&batch.columns[position], if direction.descending { cmp::gt_eq } else { cmp::lt_eq });
        let mut rivals = true_rows(&compare(keys, &Scalar::new(worst)).map_err(internal)?);
        if let Some(valid) = lanes::valid(keys).filter(|_| direction.nulls_first) {
            rivals = &rivals | &!valid;
        }
        batch.take(rivals.set_indices_u32().collect())
    }
}
