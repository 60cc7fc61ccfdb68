//! Reads a full-text index, best rows first. A row is fetched only if one of its columns is read.

use std::sync::Arc;

use weir_plan::ObjectId;
use weir_search::Analyzer;
use weir_storage::{IndexId, LockMode, Ranking, RowId, Searcher};
use weir_types::{Result, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::Operand;
use crate::frame::Frame;

struct Code {
    table: ObjectId,
    index: IndexId,
    analyzer: Analyzer,
    /// The query and whether it is fuzzy, each with the slot that gets its value.
    arguments: [(Operand, usize); 2],
    permitted: Option<Operand>,
    /// Positions in the table, with their slots.
    loads: Vec<(usize, usize)>,
    score: usize,
    /// See [`Demand::limit`].
    limit: Option<usize>,
}

struct Search {
    code: Arc<Code>,
    /// Kept for all the queries of a run.
    searcher: Option<Searcher>,
    ranking: Option<Ranking>,
    arguments: [Value; 2],
}

pub(super) fn compile(compiler: &mut Compiler<'_>, search: weir_plan::Search<'_>, demand: &Demand<'_>) -> Result<Node> {
    compiler.needs.lock(search.table, LockMode::AccessShare);
    let read = search.columns.iter().enumerate().filter(|(_, column)| compiler.is_read(**column));
    let loads = read.map(|(position, column)| (position, column.id.0 as usize)).collect();
    let [query, fuzzy] = search.echoes.map(|column| compiler.slot(column));
    let code = Code {
        table: search.table,
        index: IndexId(search.index.0),
        analyzer: Analyzer::named(search.language)?,
        arguments: [(compiler.operand(search.query)?, query), (compiler.operand(search.fuzzy)?, fuzzy)],
        permitted: search.permitted.map(|rows| compiler.operand(rows)).transpose()?,
        loads,
        score: compiler.slot(search.score),
        limit: demand.limit,
    };
    compiler.outliner.name_search(&search, demand.limit.is_some());
    Ok(Node::new(code, |code, _| Search { code, searcher: None, ranking: None, arguments: Default::default() }))
}

impl Code {
    fn searcher(&self, frame: &mut Frame<'_>) -> Result<Searcher> {
        let permitted = self.permitted.as_ref().map(|rows| rows.value(frame)).transpose()?;
        let (table, snapshot) = frame.table(self.table)?;
        table.wait(snapshot, frame.context().interrupt())?;
        let whole = table.searcher(snapshot, self.index)?;
        let Some(permitted) = permitted else { return Ok(whole) };
        let ids = permitted.as_array().unwrap_or_default().iter().filter_map(Value::as_int);
        Ok(whole.within(ids.map(|id| RowId(id as u64))))
    }
}

impl Operator for Search {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.ranking = None;
        for ((operand, _), value) in self.code.arguments.iter().zip(&mut self.arguments) {
            *value = operand.value(frame)?;
        }
        let (Some(text), Some(is_fuzzy)) = (self.arguments[0].as_str(), self.arguments[1].as_bool()) else {
            return Ok(());
        };
        let query = Arc::new(self.code.analyzer.query(text, is_fuzzy)?);
        let searcher = self.searcher.take().map_or_else(|| self.code.searcher(frame), Ok)?;
        // One more shows whether the last row has ties.
        let expected = self.code.limit.and_then(|slot| frame.slots[slot].as_int()).map(|rows| rows as usize + 1);
        self.ranking = Some(self.searcher.insert(searcher).rank(query, expected));
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let (Some(searcher), Some(ranking)) = (&self.searcher, &mut self.ranking) else { return Ok(false) };
        while let Some((row, score)) = ranking.advance(frame.context().interrupt())? {
            frame.tick()?;
            if !self.code.loads.is_empty() {
                let Some(record) = searcher.fetch(row) else { continue };
                self.code.loads.iter().for_each(|(position, slot)| frame.slots[*slot] = record.get(*position));
            }
            frame.slots[self.code.score] = Value::Float8(score);
            let slots = self.code.arguments.iter().map(|(_, slot)| *slot);
            slots.zip(&self.arguments).for_each(|(slot, value)| frame.slots[slot].clone_from(value));
            return Ok(true);
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        (self.searcher, self.ranking, self.arguments) = Default::default();
        true
    }
}
