//! Gathers lines into blocks, which the engine's threads parse side by side, and gives them back in order.

use std::sync::Arc;

use weir_storage::{GROUP_ROWS, Loadable, group_bytes};
use weir_types::{Budget, Pipeline, Result};

use super::block::{Block, Chunk, Recipe};
use super::lines::{Lines, Span};
use crate::Host;
use crate::inserter::{CELL_BYTES, FEW_ROWS};

/// Large enough to be worth a list of its own, and small enough for the allocator to hand out again and again.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// A block, and its columns unless it has to be taken a row at a time.
pub(super) type Parsed = (Block, Option<Vec<Loadable>>);

pub(super) struct Bulk {
    recipe: Arc<Recipe>,
    budget: Budget,
    block: Block,
    /// Those that are still in the buffer of [`Lines`].
    lines: Vec<Span>,
    pub under_way: Pipeline<Parsed>,
}

impl Bulk {
    pub fn new(recipe: Recipe, budget: &Budget) -> Bulk {
        let (recipe, budget, block) = (Arc::new(recipe), budget.clone(), empty(budget));
        Bulk { recipe, budget, block, lines: Vec::new(), under_way: Pipeline::default() }
    }

    /// Takes the line that `lines` has just given. Says whether that has filled a block.
    #[inline]
    pub fn add(&mut self, line: Span, lines: &mut Lines) -> Result<bool> {
        let end = line.range().end;
        self.lines.push(line);
        let is_last = self.block.rows + self.lines.len() == GROUP_ROWS;
        // What follows the line has to be copied, so it is worth waiting for that to be little.
        let least = if lines.buffered() > CHUNK_BYTES / 16 { 4 * CHUNK_BYTES } else { CHUNK_BYTES };
        if !is_last && end < least {
            return Ok(false);
        }
        self.end_chunk(lines)?;
        Ok(is_last || self.block.memory.bytes() > group_bytes(&self.budget))
    }

    /// Ends the block at hand.
    pub fn end_block(&mut self, lines: &mut Lines, more: bool, host: &dyn Host) -> Result<()> {
        self.end_chunk(lines)?;
        let (block, recipe) = (std::mem::replace(&mut self.block, empty(&self.budget)), self.recipe.clone());
        self.under_way.push(block.memory.bytes(), more, &host.crew(), move || {
            let columns = (block.rows > FEW_ROWS).then(|| block.parse(&recipe)).flatten();
            (block, columns)
        });
        Ok(())
    }

    fn end_chunk(&mut self, lines: &mut Lines) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let (bytes, count) = (lines.take_passed(), self.lines.len());
        let cells = count * (size_of::<Span>() + self.recipe.columns.len() * CELL_BYTES);
        self.block.memory.grow(bytes.capacity() + cells)?;
        let lines = std::mem::replace(&mut self.lines, Vec::with_capacity(count + count / 8));
        self.block.rows += count;
        self.block.chunks.push(Chunk { bytes: bytes.into(), lines });
        Ok(())
    }
}

fn empty(budget: &Budget) -> Block {
    Block { chunks: Vec::new(), rows: 0, memory: budget.reservation() }
}
