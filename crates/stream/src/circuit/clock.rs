//! The time, and how far each stream has got. They are read once for each step, into slots of the frame, and only from
//! what is committed. So they are the same whenever that step is taken.

use weir_exec::{Scalar, mark_value};
use weir_functions::{Context, FixedContext};
use weir_plan::{Column, Expr};
use weir_storage::{Step, TableId, ViewNeeds};
use weir_types::{Locale, Result, Timestamp};

use super::{Compiler, Flow, Formula, Run};

#[derive(Default)]
pub struct Clock {
    /// Each `now()` or mark, and the column that stands for it.
    readings: Vec<(Expr, Column)>,
    /// Those that are not marks, each with its slot.
    times: Vec<(Scalar, usize)>,
}

impl Clock {
    pub fn needs(&self) -> ViewNeeds {
        let marks = self.readings.len() > self.times.len();
        ViewNeeds { ticks: !self.times.is_empty(), marks, ..ViewNeeds::default() }
    }

    pub fn read(&self, run: &mut Run, step: &Step<'_>, now: Timestamp) -> Result<()> {
        for (expr, column) in &self.readings {
            let Some((mark, stream)) = expr.as_mark() else { continue };
            run.slots[column.id.0 as usize] = mark_value(mark, step.standing(TableId(stream.0)), column.ty);
        }
        for (time, slot) in &self.times {
            let locale = Locale { now, ..run.context.locale().clone() };
            let context = FixedContext::new(locale, run.context.interrupt().clone());
            run.slots[*slot] = time.eval(&mut run.slots, &[], &context)?;
        }
        Ok(())
    }
}

impl Compiler {
    /// Compiles an expression that reads no row, but may read the time and the marks of streams.
    pub fn gauge(&mut self, expr: &Expr) -> Result<Formula> {
        let mut expr = expr.clone();
        self.replace_readings(&mut expr)?;
        self.formula(&expr, Flow::default())
    }

    fn replace_readings(&mut self, expr: &mut Expr) -> Result<()> {
        if !expr.is_now() && expr.as_mark().is_none() {
            let mut children = Vec::new();
            expr.for_each_child_mut(&mut |child| children.push(child));
            return children.into_iter().try_for_each(|child| self.replace_readings(child));
        }
        let known = self.clock.readings.iter().find(|(known, _)| known == expr).map(|(_, column)| *column);
        let column = known.unwrap_or_else(|| self.fresh(expr.ty()));
        let reading = std::mem::replace(expr, column.into());
        if known.is_none() {
            if reading.is_now() {
                self.clock.times.push((Scalar::compile(&reading)?, column.id.0 as usize));
            }
            self.clock.readings.push((reading, column));
        }
        Ok(())
    }
}
