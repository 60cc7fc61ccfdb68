//! `TUMBLE` and `HOP`, which keep nothing: they give each row once for each of its windows.

use weir_functions::{Grid, time_value};
use weir_plan::{ColumnSet, TimeWindows, WindowKind};
use weir_types::{Reservation, Result, Timestamp, Type, Value};

use super::{Emit, Operator, sessions};
use crate::circuit::{Compiler, Floor, Gate, Inputs, Node, Run, note, refusal};
use crate::stored::{Reader, Writer};

struct Hops {
    input: Box<dyn Operator>,
    time: usize,
    bounds: [usize; 2],
    ty: Type,
    is_of_events: bool,
    grid: Grid,
    /// Those of the times in `span`.
    windows: Vec<[Timestamp; 2]>,
    span: std::ops::Range<Timestamp>,
}

pub fn time_windows(compiler: &mut Compiler, windows: &TimeWindows, needed: ColumnSet) -> Result<Node> {
    let input = windowed_rows(compiler, windows, needed.clone())?;
    if windows.kind == WindowKind::Session {
        return sessions::of_rows(compiler, windows, input, &needed);
    }
    let (grid, never) = (Grid::new(&constants(windows)?)?, Timestamp::default());
    let (time, ty, is_of_events) = (windows.time.id.0 as usize, windows.start.ty, input.flow.events);
    let (bounds, span) = (define_bounds(compiler, windows), never..never);
    let Node { operator: input, flow, mut floors, .. } = input;
    let of_time = floors.get(&windows.time.id).filter(|floor| floor.is_firm()).map(|floor| floor.expr.clone());
    // Rows that are held back come out below the floors that they went in above.
    floors.retain(|_, _| windows.closed_by.is_none());
    for column in [windows.start, windows.end] {
        floors.extend(of_time.clone().and_then(|it| windows.floor(column, it)).map(|it| (column.id, Floor::firm(it))));
    }
    let gate = windows.closed_by.as_ref().map(|watermark| Gate {
        end: bounds[1],
        is_final: of_time.is_some(),
        closed_by: of_time.unwrap_or_else(|| watermark.clone()),
        bounds: [windows.start.id, windows.end.id].into(),
    });
    let hops = Hops { input, time, bounds, ty, is_of_events, grid, windows: Vec::new(), span };
    Ok(Node { floors, gate, ..Node::new(hops, flow) })
}

pub fn windowed_rows(compiler: &mut Compiler, windows: &TimeWindows, mut needed: ColumnSet) -> Result<Node> {
    needed.extend(windows.partition.iter().chain([&windows.time]).map(|column| column.id));
    compiler.plan(&windows.input, needed)
}

pub fn constants(windows: &TimeWindows) -> Result<Vec<Value>> {
    let values = windows.arguments.iter().map(|argument| argument.as_constant().cloned()).collect::<Option<_>>();
    values.ok_or_else(|| refusal(format_args!("{} with an argument that is not constant", windows.kind.keyword())))
}

/// Gives the slots of the start and the end.
pub fn define_bounds(compiler: &mut Compiler, windows: &TimeWindows) -> [usize; 2] {
    [(windows.start, "start"), (windows.end, "end")].map(|(column, name)| compiler.define(column, name.to_owned()))
}

impl Operator for Hops {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        self.input.step(run, inputs, &mut |run, weight| {
            let Some(time) = run.slots[self.time].as_timestamp().filter(|time| time.is_finite()) else { return Ok(()) };
            if !self.span.contains(&time) {
                self.span = time..time;
                match self.grid.windows(time, &mut self.windows) {
                    Ok(until) => self.span.end = until,
                    Err(error) => return note(error, self.is_of_events.then_some(&[self.time]), run, weight),
                }
            }
            for [start, end] in &self.windows {
                run.tick()?;
                run.slots[self.bounds[0]] = time_value(*start, self.ty);
                run.slots[self.bounds[1]] = time_value(*end, self.ty);
                emit(run, weight)?;
            }
            Ok(())
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)
    }
}
