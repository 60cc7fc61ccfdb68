//! A view that gives a row for each of a stream's. It shares the columns that it only copies with the stream's bulk
//! loads, and goes through a load's rows only for the columns that it computes.

use std::cell::Cell;

use weir_plan::{ColumnId, ObjectId, Plan, Scan};
use weir_storage::{FEWEST_LOADED, HIDDEN_COLUMNS, Part, Step, TableId, Taken};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Result, Type, Value};

use super::settled::Settled;
use super::{Compiler, Inputs, Run, Visit, node_needs_state};
use crate::operator::Operator;

pub struct Copying {
    stream: TableId,
    /// For each of the view's columns. `None` if it is computed.
    copied: Vec<Option<Taken>>,
    computed: Vec<(usize, Type)>,
    operator: Box<dyn Operator>,
}

/// One load, and how many of its rows have been visited.
struct Load<'a>(&'a Part, Cell<u32>);

impl Copying {
    /// `columns` are the view's. `None` if the plan is of another kind.
    pub fn compile(compiler: &mut Compiler, plan: &Plan, columns: &[(ColumnId, Type)]) -> Result<Option<Copying>> {
        let mut origins = Vec::from_iter(columns.iter().map(|(id, _)| *id));
        let Some(scan) = trace(plan, &mut origins).filter(|_| !compiler.looks_up) else { return Ok(None) };
        let declared = scan.table.columns.len() - HIDDEN_COLUMNS.len();
        let copied = Vec::from_iter(origins.iter().map(|id| {
            let (at, _) = scan.columns.iter().find(|(_, column)| column.id == *id)?;
            Some(at.checked_sub(declared).map_or(Taken::Declared(*at), Taken::Hidden))
        }));
        let computed = || columns.iter().zip(&copied).filter(|(_, copied)| copied.is_none()).map(|(column, _)| column);
        let operator = compiler.plan(plan, computed().map(|(id, _)| *id).collect())?.operator;
        let computed = computed().map(|(id, ty)| (id.0 as usize, *ty)).collect();
        Ok(Some(Copying { stream: TableId(scan.table.id.0), copied, computed, operator }))
    }

    /// False, with nothing done, unless the step brings bulk loads alone.
    pub fn step(&mut self, run: &mut Run, step: &mut Step<'_>, settled: &mut Settled) -> Result<bool> {
        let loads = step.loads(self.stream).filter(|loads| loads.iter().all(|load| load.rows() >= FEWEST_LOADED));
        let Some(loads) = loads else { return Ok(false) };
        loads.iter().try_for_each(|load| self.load(load, run, step, settled)).map(|()| true)
    }

    fn load(&mut self, part: &Part, run: &mut Run, step: &mut Step<'_>, settled: &mut Settled) -> Result<()> {
        let mut builders = Vec::from_iter(self.computed.iter().map(|(_, ty)| ColumnBuilder::new(*ty, part.rows())));
        let (load, mut kept, mut memory) = (Load(part, Cell::new(0)), Vec::new(), run.budget.reservation());
        if self.computed.is_empty() {
            kept.extend(0..part.rows() as u32);
        } else {
            self.operator.step(run, &load, &mut |run, _| {
                kept.push(load.1.get() - 1);
                builders.iter_mut().zip(&self.computed).try_for_each(|(builder, (slot, _))| {
                    memory.grow(size_of::<Value>() + run.slots[*slot].heap_size())?;
                    builder.push(&run.slots[*slot]);
                    Ok(())
                })
            })?;
        }
        if kept.is_empty() {
            return Ok(());
        }
        let mut arrays = builders.iter_mut().map(|builder| Taken::Computed(builder.finish()));
        let columns = Vec::from_iter(self.copied.iter().filter_map(|copied| copied.clone().or_else(|| arrays.next())));
        settled.adopt(step.load_from(part, &kept, &columns)?, kept.len() as u64, step.time(), &mut run.memory)
    }
}

/// Follows each column down to the one that it is a copy of. Gives the scan, if that is of all of a stream's rows and only
/// projections lie above it.
fn trace<'p>(plan: &'p Plan, ids: &mut [ColumnId]) -> Option<&'p Scan> {
    match plan {
        Plan::Scan(scan) if scan.table.is_stream() && scan.filter.is_empty() => Some(scan),
        Plan::Project { input, columns } if !node_needs_state(plan) => {
            for id in &mut *ids {
                let source = columns.iter().find(|(column, _)| column.id == *id).and_then(|(_, it)| it.as_column());
                *id = source.map_or(*id, |source| source.id);
            }
            trace(input, ids)
        }
        _ => None,
    }
}

impl Inputs for Load<'_> {
    fn is_first(&self) -> bool {
        false
    }

    fn for_each_change(&self, _: ObjectId, visit: Visit<'_>) -> Result<()> {
        let mut scan = self.0.scan();
        while let Some(record) = scan.advance()? {
            self.1.set(self.1.get() + 1);
            visit(None, Some(record))?;
        }
        Ok(())
    }
}
