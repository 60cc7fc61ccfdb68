//! The changes of a table, stream or live view, as weighted rows.

use std::sync::Arc;

use weir_plan::{ColumnSet, Expr, FIRST_POSITION, Table, TableKind};
use weir_storage::{HIDDEN_COLUMNS, Projection, Record, Source};
use weir_types::{Reservation, Result};

use super::{Emit, Operator, filter};
use crate::circuit::{Compiler, Floor, Floors, Flow, Inputs, Node, Run, refusal, with_columns};
use crate::stored::{Reader, Writer};

struct Scan {
    table: Arc<Table>,
    /// Each column that is needed, with its slot.
    columns: Vec<(Source, usize)>,
}

pub fn scan(compiler: &mut Compiler, scan: &weir_plan::Scan, needed: ColumnSet) -> Result<Node> {
    let table = scan.table.clone();
    if scan.events {
        return Err(refusal("a monitoring select"));
    }
    if scan.row_id.is_some() {
        return Err(refusal("ctid or TABLESAMPLE"));
    }
    if table.kind == TableKind::System || table.schema == "sys" {
        return Err(refusal(format_args!("system view {}.{}", table.schema, table.name)));
    }
    let needed = with_columns(needed, &scan.filter);
    let columns = scan.columns.iter().filter(|(_, column)| needed.contains(&column.id));
    // Saved state names a column by its first position.
    let origin = |at: usize| match table.columns[at].hint(FIRST_POSITION) {
        Some(first) => format!("{}.{first}", table.id.0),
        None => format!("{}.{at}", table.id.0),
    };
    let first_hidden = if table.is_stream() { table.columns.len() - HIDDEN_COLUMNS.len() } else { usize::MAX };
    let source = |at: usize| at.checked_sub(first_hidden).map_or(Source::Declared(at), Source::Hidden);
    let columns = columns.map(|(at, column)| (source(*at), compiler.define(*column, origin(*at)))).collect();
    compiler.lay_out("scan", &[table.id.0.to_string()]);
    let promise = compiler.promises.get(&table.id).cloned();
    compiler.streams += usize::from(promise.is_some());
    let mut floors = Floors::new();
    for (at, floor) in promise.iter().flat_map(|promise| &promise.floors) {
        let Some(column) = scan.column_at(*at).filter(|column| needed.contains(&column.id)) else { continue };
        let late = if table.is_stream() { table.column_position("_late") } else { table.lateness_of(*at) };
        let is_timely =
            late.and_then(|at| scan.column_at(at)).is_some_and(|it| scan.filter.contains(&Expr::from(it).negated()));
        floors.insert(column.id, Floor { is_firm: floor.is_firm || is_timely, ..floor.clone() });
    }
    let flow = promise.map_or(Flow { events: false, retracts: true }, |promise| promise.flow);
    let visible = scan.columns.iter().map(|(_, column)| column.id).filter(|id| needed.contains(id)).collect();
    filter(compiler, Node { columns: visible, floors, ..Node::new(Scan { table, columns }, flow) }, &scan.filter)
}

impl Scan {
    fn differ(&self, old: &Record, new: &Record) -> bool {
        self.columns.iter().any(|(source, _)| !source.get(old).identical(&source.get(new)))
    }
}

impl Operator for Scan {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let stream = self.table.is_stream().then_some(&self.table);
        let mut projection = Projection::new(&self.columns);
        let mut send = |run: &mut Run, record: &Record, weight| {
            projection.read(record, &mut run.slots);
            emit(run, weight)?;
            if !run.faults.has_suspects() {
                return Ok(());
            }
            run.faults.blame(stream.map(|stream| (stream, record)), &mut run.memory)
        };
        // Suspects that an earlier operator has left are not this input's doing.
        run.faults.blame(None, &mut run.memory)?;
        inputs.for_each_change(self.table.id, &mut |old, new| {
            run.tick()?;
            run.change += 1;
            match (old, new) {
                (Some(old), Some(new)) if self.differ(old, new) => send(run, old, -1).and_then(|()| send(run, new, 1)),
                (Some(old), None) => send(run, old, -1),
                (None, Some(new)) => send(run, new, 1),
                _ => Ok(()),
            }
        })
    }

    fn save(&self, _: &mut Writer) {}

    fn restore(&mut self, _: &mut Reader<'_>, _: &mut Reservation) -> Result<()> {
        Ok(())
    }
}
