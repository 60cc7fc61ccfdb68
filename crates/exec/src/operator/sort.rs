//! `ORDER BY`. An index that has the order makes it needless.
//!
//! Under a `LIMIT` of n, the buffer is cut back to its best n rows whenever it holds twice that. The last of those then
//! turns most later rows away with one comparison. If the input is ranked by the first key, as a search is by its score, it is
//! read only through the ties of the nth row.

use std::sync::Arc;

use weir_plan::{Direction, Plan, SortKey};
use weir_types::{Result, Value};

use super::{Node, Operator};
use crate::access::Path;
use crate::compiler::{Compiler, Demand};
use crate::frame::Frame;
use crate::rows::Rows;
use crate::sorter;

/// Cutting a smaller buffer would cost more than it saves.
const SMALLEST_CUT: usize = 512;

struct Code {
    /// The keys, then the other columns that are read.
    slots: Vec<usize>,
    directions: Vec<Direction>,
    bound: Option<usize>,
    is_ranked: bool,
    input: Node,
}

struct Sort {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    rows: Rows,
    order: std::vec::IntoIter<usize>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, input: &Plan, keys: &[SortKey], demand: Demand<'_>) -> Result<Node> {
    if let Some(path) = Path::ordered(input, keys, demand.share) {
        compiler.outliner.hide();
        return compiler.plan(input, Demand::path(path));
    }
    let is_ranked = keys.first().is_some_and(|key| key.direction.descending && input.is_ranked_by(key.column));
    if is_ranked && keys.len() == 1 {
        compiler.outliner.hide();
        return compiler.plan(input, Demand { share: demand.share, limit: demand.limit, ..Demand::ALL });
    }
    let mut slots: Vec<usize> = keys.iter().map(|key| compiler.read(key.column)).collect();
    let others: Vec<usize> = compiler.live(input).into_iter().filter(|slot| !slots.contains(slot)).collect();
    slots.extend(others);
    if demand.bound.is_some() {
        compiler.outliner.rename(|| "Top-N Sort".to_owned());
    }
    let directions = keys.iter().map(|key| key.direction).collect();
    let input = compiler.plan(input, Demand { limit: demand.bound.filter(|_| is_ranked), ..Demand::ALL })?;
    let code = Code { slots, directions, bound: demand.bound, is_ranked, input };
    Ok(Node::new(code, |code, budget| Sort {
        input: code.input.instantiate(budget),
        rows: Rows::new(code.slots.len(), budget),
        order: Vec::new().into_iter(),
        code,
    }))
}

impl Operator for Sort {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let Code { slots, directions, bound, is_ranked, .. } = &*self.code;
        let bound = bound.and_then(|slot| frame.slots[slot].as_int()).map_or(usize::MAX, |bound| bound as usize);
        let full = bound.saturating_mul(2).max(SMALLEST_CUT);
        let mut worst: Option<Vec<Value>> = None;
        let mut last_rank = None;
        self.rows.clear();
        self.input.open(frame)?;
        while self.input.next(frame)? {
            if *is_ranked && self.rows.len() + 1 >= bound {
                let rank = &frame.slots[slots[0]];
                if last_rank.get_or_insert_with(|| rank.clone()) != rank {
                    break;
                }
            }
            let keys = slots.iter().map(|slot| &frame.slots[*slot]);
            if worst.as_ref().is_some_and(|worst| sorter::compare(keys, worst, directions).is_ge()) {
                continue;
            }
            self.rows.push(frame.values(slots))?;
            self.rows.charge(sorter::BYTES_PER_ROW)?;
            if self.rows.len() == full {
                let order = sorter::sort(&self.rows, directions, frame.context().interrupt())?;
                worst = Some(self.rows.get(order[bound.saturating_sub(1)]).to_vec());
                self.rows.keep(&order[..bound]);
            }
        }
        self.order = sorter::sort(&self.rows, directions, frame.context().interrupt())?.into_iter();
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(number) = self.order.next() else { return Ok(false) };
        frame.tick()?;
        frame.store(&self.code.slots, self.rows.get(number));
        Ok(true)
    }

    fn release(&mut self) -> bool {
        self.order = Vec::new().into_iter();
        self.rows.release() && self.input.release()
    }
}
