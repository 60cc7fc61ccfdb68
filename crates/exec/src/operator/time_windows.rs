//! `TUMBLE` and `HOP`, which give each row once for each window that holds it, and `SESSION`, which first sorts its rows.

use std::sync::Arc;

use weir_functions::{Grid, session_end, session_gap, time_value};
use weir_plan::{Direction, TimeWindows, WindowKind};
use weir_types::{Result, Timestamp, Type, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;
use crate::rows::Rows;
use crate::sorter;

struct Code {
    arguments: Vec<Operand>,
    closed_by: Option<Operand>,
    /// The keys of the partition, the time, and then the other columns that are read.
    slots: Vec<usize>,
    keys: usize,
    bounds: [usize; 2],
    ty: Type,
    input: Node,
}

struct Hops {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    grid: Option<Grid>,
    last_end: Timestamp,
    /// Those of the times in `span`.
    windows: Vec<[Timestamp; 2]>,
    span: std::ops::Range<Timestamp>,
    next: usize,
}

struct Sessions {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    rows: Rows,
    /// Each row's number, and its session.
    output: std::vec::IntoIter<(usize, [Timestamp; 2])>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, windows: &TimeWindows) -> Result<Node> {
    let mut slots = compiler.read_all(&[&windows.partition[..], &[windows.time]].concat());
    let others = Vec::from_iter(compiler.live(&windows.input).into_iter().filter(|slot| !slots.contains(slot)));
    slots.extend(others);
    let code = Code {
        arguments: compiler.operands(&windows.arguments)?,
        closed_by: windows.closed_by.as_ref().map(|it| compiler.operand(it)).transpose()?,
        slots,
        keys: windows.partition.len(),
        bounds: [windows.start, windows.end].map(|column| compiler.slot(column)),
        ty: windows.start.ty,
        input: compiler.plan(&windows.input, Demand::ALL)?,
    };
    if windows.kind == WindowKind::Session {
        return Ok(Node::new(code, |code, budget| {
            let (input, rows) = (code.input.instantiate(budget), Rows::new(code.slots.len(), budget));
            Sessions { input, rows, output: Vec::new().into_iter(), code }
        }));
    }
    Ok(Node::new(code, |code, budget| {
        let (input, never) = (code.input.instantiate(budget), Timestamp::default());
        Hops { input, grid: None, last_end: never, windows: Vec::new(), span: never..never, next: 0, code }
    }))
}

impl Code {
    /// The arguments, and the last end of a window that shows.
    fn begin(&self, frame: &mut Frame<'_>) -> Result<(Vec<Value>, Timestamp)> {
        let mut arguments = Vec::new();
        evaluate(&self.arguments, frame, &mut arguments)?;
        let Some(closed_by) = &self.closed_by else { return Ok((arguments, Timestamp::INFINITY)) };
        Ok((arguments, closed_by.value(frame)?.as_timestamp().unwrap_or(Timestamp::NEG_INFINITY)))
    }

    /// `None` if the row is in no window.
    fn time(&self, frame: &Frame<'_>) -> Option<Timestamp> {
        frame.slots[self.slots[self.keys]].as_timestamp().filter(|time| time.is_finite())
    }

    fn show(&self, window: [Timestamp; 2], frame: &mut Frame<'_>) -> Result<bool> {
        self.bounds.iter().zip(window).for_each(|(slot, time)| frame.slots[*slot] = time_value(time, self.ty));
        frame.tick().map(|()| true)
    }
}

impl Operator for Hops {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let (arguments, last_end) = self.code.begin(frame)?;
        (self.grid, self.last_end) = (Some(Grid::new(&arguments)?), last_end);
        (self.span.end, self.next) = (self.span.start, self.windows.len());
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        loop {
            if let Some(window) = self.windows.get(self.next).filter(|[_, end]| *end <= self.last_end) {
                self.next += 1;
                return self.code.show(*window, frame);
            }
            if !self.input.next(frame)? {
                return Ok(false);
            }
            let Some((time, grid)) = self.code.time(frame).zip(self.grid.as_ref()) else { continue };
            if !self.span.contains(&time) {
                self.span = time..grid.windows(time, &mut self.windows)?;
            }
            self.next = 0;
        }
    }
}

impl Operator for Sessions {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let (arguments, last_end) = self.code.begin(frame)?;
        let (gap, keys) = (session_gap(&arguments[0])?, self.code.keys);
        self.rows.clear();
        self.input.open(frame)?;
        while self.input.next(frame)? {
            if self.code.time(frame).is_some() {
                self.rows.push(frame.values(&self.code.slots))?;
                self.rows.charge(sorter::BYTES_PER_ROW + size_of::<(usize, [Timestamp; 2])>())?;
            }
        }
        let ascending = vec![Direction { descending: false, nulls_first: false }; keys + 1];
        let order = sorter::sort(&self.rows, &ascending, frame.context().interrupt())?;
        let time = |number: usize| self.rows.get(number)[keys].as_timestamp().unwrap_or_default();
        let goes_on = |earlier: &usize, later: &usize| {
            self.rows.get(*earlier)[..keys] == self.rows.get(*later)[..keys]
                && time(*later).0.abs_diff(time(*earlier).0) < gap.unsigned_abs()
        };
        let mut output = Vec::with_capacity(order.len());
        for session in order.chunk_by(goes_on) {
            let window = [time(session[0]), session_end(time(session[session.len() - 1]), gap)?];
            output.extend(session.iter().filter(|_| window[1] <= last_end).map(|number| (*number, window)));
        }
        self.output = output.into_iter();
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some((number, window)) = self.output.next() else { return Ok(false) };
        frame.store(&self.code.slots, self.rows.get(number));
        self.code.show(window, frame)
    }
}
