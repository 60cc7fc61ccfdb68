//! `TUMBLE` and `HOP`, which keep nothing: they give each row once for each of its windows.
//!
//! A **pane** is a span of time that lies in the same windows. Beneath an aggregate that reads only plain columns, a
//! step's equal rows of one pane are counted first, and each window then gets one row with that weight.

use weir_functions::{Grid, time_value};
use weir_plan::{ColumnSet, TimeWindows, WindowKind};
use weir_types::{Reservation, Result, Timestamp, Type, Value};

use super::{Emit, Operator, sessions};
use crate::circuit::{Compiler, Floor, Gate, Inputs, Node, Run, note, refusal};
use crate::rows::{RowMap, Weight, assign, sum};
use crate::stored::{Reader, Writer};

/// So many counted rows stay in the cache.
const MOST_COUNTED: usize = 16_384;

struct Hops {
    input: Box<dyn Operator>,
    windows: Windows,
    /// The slots that are read above, besides the bounds, if equal rows are to be counted.
    counted: Option<Vec<usize>>,
}

struct Windows {
    time: usize,
    bounds: [usize; 2],
    ty: Type,
    is_of_events: bool,
    grid: Grid,
    /// Those of the times in `span`.
    found: Vec<[Timestamp; 2]>,
    span: std::ops::Range<Timestamp>,
}

/// By their values and then the two bounds that tell their pane, with a time in that pane.
type Counts = RowMap<(Timestamp, Weight), true>;

pub fn time_windows(compiler: &mut Compiler, windows: &TimeWindows, needed: ColumnSet) -> Result<Node> {
    hops(compiler, windows, needed, false)
}

/// For an operator that raises no error over a row, and so need not know which of the stream's it was.
pub fn counted_windows(compiler: &mut Compiler, windows: &TimeWindows, needed: ColumnSet) -> Result<Node> {
    compiler.count_operators(1)?;
    let columns = &(&windows.input.output_ids() | &ColumnSet::from([windows.start.id, windows.end.id])) & &needed;
    let counts = windows.kind == WindowKind::Hop && !needed.contains(&windows.time.id);
    Ok(Node { columns, ..hops(compiler, windows, needed, counts)? })
}

fn hops(compiler: &mut Compiler, windows: &TimeWindows, needed: ColumnSet, counts: bool) -> Result<Node> {
    let input = windowed_rows(compiler, windows, needed.clone())?;
    if windows.kind == WindowKind::Session {
        return sessions::of_rows(compiler, windows, input, &needed);
    }
    let (grid, never) = (Grid::new(&constants(windows)?)?, Timestamp::default());
    let (time, ty, is_of_events) = (windows.time.id.0 as usize, windows.start.ty, input.flow.events);
    let (bounds, span) = (define_bounds(compiler, windows), never..never);
    let counted = counts.then(|| Vec::from_iter((&input.columns & &needed).iter().map(|id| id.0 as usize)));
    let Node { operator: input, flow, mut floors, .. } = input;
    let of_time = floors.get(&windows.time.id).filter(|floor| floor.is_firm).map(|floor| floor.expr.clone());
    // Rows that are held back come out below the floors that they went in above.
    floors.retain(|_, _| windows.closed_by.is_none());
    for column in [windows.start, windows.end] {
        let basis = windows.floor(column, windows.time.into());
        let floor = of_time.clone().and_then(|it| windows.floor(column, it));
        floors.extend(floor.map(|floor| (column.id, Floor { basis, ..Floor::firm(floor) })));
    }
    let gate = windows.closed_by.as_ref().map(|watermark| Gate {
        end: bounds[1],
        is_final: of_time.is_some(),
        closed_by: of_time.unwrap_or_else(|| watermark.clone()),
        bounds: [windows.start.id, windows.end.id].into(),
    });
    let hops =
        Hops { input, windows: Windows { time, bounds, ty, is_of_events, grid, found: Vec::new(), span }, counted };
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
        let windows = &mut self.windows;
        let Some(slots) = &self.counted else {
            return self.input.step(run, inputs, &mut |run, weight| match windows.read(run, weight)? {
                Some(_) => windows.emit(run, weight, emit),
                None => Ok(()),
            });
        };
        let (mut counts, mut row) = (Counts::default(), vec![Value::Null; slots.len() + 2]);
        self.input.step(run, inputs, &mut |run, weight| {
            let Some(time) = windows.read(run, weight)? else { return Ok(()) };
            let (Some([_, end]), Some([start, _])) = (windows.found.first(), windows.found.last()) else {
                return Ok(());
            };
            row.iter_mut().zip(slots).for_each(|(value, slot)| assign(value, &run.slots[*slot]));
            assign(&mut row[slots.len()], &Value::Int(start.0));
            assign(&mut row[slots.len() + 1], &Value::Int(end.0));
            let place = counts.place(&row, &mut run.memory, || (time, 0))?;
            let (_, (_, total)) = counts.entry(place);
            *total = sum(*total, weight)?;
            if counts.len() < MOST_COUNTED { Ok(()) } else { windows.emit_counts(&mut counts, slots, run, emit) }
        })?;
        windows.emit_counts(&mut counts, slots, run, emit)
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)
    }
}

impl Windows {
    /// Finds those of the row in the frame, and gives its time. `None` if it has none, or raises an error.
    #[inline]
    fn read(&mut self, run: &mut Run, weight: Weight) -> Result<Option<Timestamp>> {
        let Some(time) = run.slots[self.time].as_timestamp().filter(|time| time.is_finite()) else { return Ok(None) };
        match self.move_to(time) {
            Ok(()) => Ok(Some(time)),
            Err(error) => note(error, self.is_of_events.then_some(&[self.time]), run, weight).map(|()| None),
        }
    }

    #[inline]
    fn move_to(&mut self, time: Timestamp) -> Result<()> {
        if !self.span.contains(&time) {
            self.span = time..time;
            self.span.end = self.grid.windows(time, &mut self.found)?;
        }
        Ok(())
    }

    #[inline]
    fn emit(&self, run: &mut Run, weight: Weight, emit: Emit<'_>) -> Result<()> {
        for [start, end] in &self.found {
            run.tick()?;
            assign(&mut run.slots[self.bounds[0]], &time_value(*start, self.ty));
            assign(&mut run.slots[self.bounds[1]], &time_value(*end, self.ty));
            emit(run, weight)?;
        }
        Ok(())
    }

    /// The input may still be at a row, so the frame is put back as it was.
    fn emit_counts(&mut self, counts: &mut Counts, slots: &[usize], run: &mut Run, emit: Emit<'_>) -> Result<()> {
        let mut frame = Vec::new();
        run.load(slots, &mut frame);
        for (row, (time, weight)) in std::mem::take(counts).into_entries(&mut run.memory) {
            if weight != 0 {
                self.move_to(time)?;
                run.store(slots, &row);
                self.emit(run, weight, emit)?;
            }
        }
        run.store(slots, &frame);
        Ok(())
    }
}
