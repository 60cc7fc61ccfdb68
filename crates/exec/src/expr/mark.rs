//! How far a stream had got, as of the statement's snapshot.

use weir_functions::time_value;
use weir_plan::{Mark, ObjectId};
use weir_storage::{LockMode, Standing};
use weir_types::{Type, Value};

use super::Operand;
use crate::compiler::Compiler;

/// A watermark or a clock is null until the stream has had a row.
pub fn mark_value(mark: Mark, standing: Standing, ty: Type) -> Value {
    match mark {
        Mark::Watermark => standing.marks.watermark.map(|time| time_value(time, ty)).into(),
        Mark::Clock => standing.marks.clock.map(|time| time_value(time, ty)).into(),
        Mark::Offset => Value::Int(standing.last_offset as i64),
    }
}

impl Compiler<'_> {
    pub(super) fn mark(&mut self, mark: Mark, stream: ObjectId, ty: Type) -> Operand {
        self.needs.lock(stream, LockMode::AccessShare);
        Operand::computed(move |frame| {
            let (table, snapshot) = frame.table(stream)?;
            Ok(mark_value(mark, table.standing(snapshot, frame.context().locale().now), ty))
        })
    }
}
