//! `WATERMARK FOR`, and `ADVANCE WATERMARK`. Storage keeps the watermark itself.

use std::time::Duration;

use weir_exec::Scalar;
use weir_parser::ast::{Expr, ExprKind, Literal, NamedOption, Watermark};
use weir_parser::quote_identifier;
use weir_plan::{Table, TableColumn};
use weir_storage::{EventTime, LockMode, TableId};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::options::StreamOptions;
use crate::session::Session;

/// Checks a watermark against a stream's columns. `options` are those of its `WITH` clause, if it has one.
pub fn event_time(
    session: &mut Session,
    watermark: &Watermark,
    columns: &[TableColumn],
    options: &[NamedOption],
) -> Result<EventTime> {
    let StreamOptions { max_ahead, idle_timeout, .. } = StreamOptions::new(options, &session.context.locale)?;
    let (name, position) = (&watermark.column.name, watermark.column.position);
    let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" named in WATERMARK does not exist").at(position);
    let column = columns.iter().position(|column| column.name == *name && !column.dropped).ok_or_else(missing)?;
    if columns[column].hidden {
        let error = Error::unsupported(format_args!("a watermark on hidden column \"{name}\""));
        return Err(error.with_hint("Declare a column with DEFAULT now(), and use that.").at(position));
    }
    let ty = columns[column].ty;
    if !matches!(ty.plain(), Type::Timestamp(_) | Type::TimestampTz(_)) {
        return Err(error!(DATATYPE_MISMATCH, "watermark column \"{name}\" has type {ty}")
            .with_hint("Use a column of type timestamptz or timestamp.")
            .at(position));
    }
    Ok(EventTime { column, delay: delay(session, watermark)?, max_ahead, idle_timeout })
}

/// East of Greenwich, the local time would count as too far ahead, and the watermark would never move.
pub fn warn_of_zone(session: &mut Session, stream: weir_plan::ObjectId, event_time: EventTime) -> Result<()> {
    let (column, locale) = (&session.locked(stream)?.table.columns[event_time.column], &session.context.locale);
    let is_ahead = i64::from(locale.zone.offset_at(locale.now)) >= event_time.max_ahead.as_secs().max(1) as i64;
    if is_ahead && matches!(column.ty.plain(), Type::Timestamp(_)) {
        let message = format!("local times in column \"{}\" will not move the watermark", column.name);
        let warning = error!(WARNING, "{message}")
            .with_detail(
                "A timestamp without time zone counts as UTC, so they would be more than max_ahead in the future.",
            )
            .with_hint("Use timestamptz, or raise max_ahead.");
        session.report(crate::Severity::Warning, warning);
    }
    Ok(())
}

/// It takes effect at the commit, and stops neither producers nor readers.
pub fn advance(session: &mut Session, stream: &Table, to: &Expr) -> Result<()> {
    let id = TableId(stream.id.0);
    let stored = session.storage().table(id, LockMode::RowExclusive)?;
    let Some(event_time) = stored.event_time() else {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "stream \"{}\" has no watermark", stream.name)
            .with_hint("CREATE OR REPLACE STREAM can give it one."));
    };
    let is_zoned = matches!(stream.columns[event_time.column].ty.plain(), Type::TimestampTz(_));
    let time = constant(session, to, if is_zoned { Type::TIMESTAMPTZ } else { Type::TIMESTAMP })?.as_timestamp();
    let time = time.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "a watermark cannot be null").at(to.position))?;
    if session.shared.store.marks_now(&stored).watermark > Some(time) {
        let notice = format!("the watermark of stream \"{}\" is past that time already", stream.name);
        session.notice(SqlState::SUCCESSFUL_COMPLETION, notice);
    }
    session.storage().advance_watermark(id, time)
}

fn delay(session: &mut Session, Watermark { column, expr }: &Watermark) -> Result<Duration> {
    let is_column = |expr: &Expr| matches!(&expr.kind, ExprKind::Column(parts) if *parts == [column.name.as_str()]);
    let is_interval = |expr: &Expr| {
        matches!(&expr.kind, ExprKind::Cast { operand, ty }
            if ty.name == "interval" && !ty.array && matches!(operand.kind, ExprKind::Literal(Literal::String(_))))
    };
    let written = match &expr.kind {
        _ if is_column(expr) => return Ok(Duration::ZERO),
        ExprKind::Binary { operator, left, right } if operator == "-" && is_column(left) && is_interval(right) => right,
        _ => {
            let name = quote_identifier(&column.name);
            return Err(Error::unsupported("this expression as a watermark")
                .with_hint(format!("Write {name} or {name} - INTERVAL '5 seconds'. The column may be a generated one."))
                .at(expr.position));
        }
    };
    let interval = constant(session, written, Type::INTERVAL)?.as_interval().filter(|interval| interval.months == 0);
    let micros = interval.and_then(|interval| i64::try_from(interval.span()).ok()?.try_into().ok());
    micros.map(Duration::from_micros).ok_or_else(|| {
        error!(INVALID_PARAMETER_VALUE, "invalid delay for a watermark")
            .with_hint("Give an interval of zero or more, without months or years.")
            .at(written.position)
    })
}

fn constant(session: &mut Session, expr: &Expr, ty: Type) -> Result<Value> {
    let planned = session.bind(&[], |environment| weir_plan::plan_watermark(expr, ty, environment))?;
    let scalar = Scalar::calling(&session.permitted(planned)?)?;
    scalar.eval(&mut vec![Value::Null; scalar.slots()], &[], &session.context)
}
