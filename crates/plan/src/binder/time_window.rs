//! `TUMBLE`, `HOP`, `SESSION`, `KEEP`, `EMIT ON WINDOW CLOSE` and `FOR SYSTEM_TIME AS OF PROCTIME()`.
//!
//! `KEEP` is no more than a filter on each stream, such as `_offset > last offset - 100`.

use weir_functions::{Grid, session_gap};
use weir_parser::ast::{self, FromKind, WindowKind};
use weir_types::{Error, Result, Type, error};

use super::scope::{Clause, Field, Relation};
use super::{Binder, Operand, Tuning};
use crate::rewrite::fold_expr;
use crate::{Column, Comparison, Expr, JoinKind, Mark, Plan, Scan, TimeWindows};

pub(super) const WINDOW_COLUMNS: [&str; 2] = ["window_start", "window_end"];

impl<'a> Binder<'a> {
    pub(super) fn time_windows(
        &mut self,
        windows: &'a ast::TimeWindows,
        alias: Option<&str>,
    ) -> Result<(Plan, Relation)> {
        let (kind, keyword) = (windows.kind, windows.kind.keyword());
        let name = if let FromKind::Table { name, .. } = &windows.source.kind { &name.name } else { "" };
        if self.locks(alias.unwrap_or(name)).is_some() {
            return Err(Error::unsupported(format_args!("locking the rows of {keyword}")).at(windows.source.position));
        }
        let (mut plan, mut relation) = self.window_source(&windows.source, keyword)?;
        let mut computed = Vec::new();
        let time = self.window_time(&relation, &windows.time, keyword)?;
        let mut column_for = |binder: &mut Self, value: Expr| {
            value.as_column().unwrap_or_else(|| {
                computed.push((binder.found.ids.fresh_for(&value, "key"), value));
                computed[computed.len() - 1].0
            })
        };
        let time = column_for(self, time);
        let keys = windows.partition.iter().map(|name| self.window_field(&relation, name));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let partition = keys.into_iter().map(|key| column_for(self, key)).collect::<Vec<_>>();
        plan = plan.extend(computed);
        self.leave_out_late(&mut plan, time, &mut Vec::new())?;
        let arguments = self.window_arguments(windows, time.ty)?;
        let ty = if matches!(time.ty, Type::Timestamp(_)) { Type::TIMESTAMP } else { Type::TIMESTAMPTZ };
        let [start, end] = WINDOW_COLUMNS.map(|name| self.fresh(name, ty));
        // Those of windows beneath give way, so that one may be the time of these.
        relation.fields.retain(|field| !WINDOW_COLUMNS.contains(&field.name.as_str()));
        relation.fields.extend(WINDOW_COLUMNS.into_iter().zip([start, end]).map(|(name, it)| Field::new(name, it)));
        let windows = TimeWindows { input: plan, kind, time, partition, arguments, start, end, closed_by: None };
        Ok((Plan::TimeWindows(Box::new(windows)), Relation::new(relation.name.as_deref(), relation.fields)))
    }

    /// Limits each stream that `plan` reads.
    pub(super) fn keep(&mut self, plan: &mut Plan, keep: &ast::Keep) -> Result<()> {
        let limited = self.change_nodes(plan, &mut Vec::new(), &mut |binder, node| {
            let Plan::Scan(scan) = node else { return Ok(false) };
            let terms = binder.kept_rows(scan, keep).unwrap_or_default();
            let is_stream = !terms.is_empty();
            *node = node.take().filter(terms);
            Ok(is_stream)
        })?;
        if limited {
            return Ok(());
        }
        let hint = "KEEP limits the streams that its own query reads. A table or a live view is none.";
        Err(error!(WRONG_OBJECT_TYPE, "the query has no stream to KEEP").with_hint(hint).at(keep.position))
    }

    /// Makes each of the windows in `plan` wait for its watermark.
    pub(super) fn emit_on_close(&mut self, plan: &mut Plan, position: usize) -> Result<()> {
        let found = self.change_nodes(plan, &mut Vec::new(), &mut |binder, node| {
            let Plan::TimeWindows(windows) = node else { return Ok(false) };
            let Some(watermark) = binder.watermark(&windows.input, windows.time)? else {
                let (keyword, name) = (windows.kind.keyword(), binder.found.ids.name(windows.time.id));
                return Err(error!(
                    WINDOWING_ERROR,
                    "column \"{name}\" of {keyword} has no watermark to close its windows"
                )
                .with_hint("Use the column that the stream's WATERMARK FOR names, or its _time.")
                .at(position));
            };
            windows.closed_by = Some(watermark);
            Ok(true)
        })?;
        if found {
            return Ok(());
        }
        Err(error!(WINDOWING_ERROR, "EMIT ON WINDOW CLOSE needs TUMBLE, HOP or SESSION in its query").at(position))
    }

    /// Joins two items. Only a live view tells an event's commit from now.
    pub(super) fn join_items(&self, left: Plan, kind: JoinKind, right: (Plan, &ast::FromItem), on: Vec<Expr>) -> Plan {
        let mut plan = left.join(kind, right.0, on);
        if let Plan::Join(join) = &mut plan {
            join.as_of_event = is_as_of_event(right.1) && self.found.tuning == Tuning::None;
        }
        plan
    }

    fn window_source(&mut self, source: &'a ast::FromItem, keyword: &str) -> Result<(Plan, Relation)> {
        let locks = self.level().locks.take();
        let bound = match &source.kind {
            FromKind::Table { name, .. } => self.named_relation(name, None, false),
            FromKind::Subquery { query, .. } => self.derived_table(query, None, false),
            other => self.change_relation(other, None)?.ok_or_else(|| {
                let error = Error::unsupported(format_args!("{keyword} over a function"));
                error.with_hint("Put the function in a subquery.").at(source.position)
            }),
        };
        self.level().locks = locks;
        bound
    }

    fn window_field(&mut self, relation: &Relation, name: &ast::Ident) -> Result<Expr> {
        let ast::Ident { name, position } = name;
        let mut found = relation.fields.iter().filter(|field| field.name == *name);
        match (found.next(), found.next()) {
            (Some(field), None) => {
                self.found.note_reference(field);
                Ok(field.expr.clone())
            }
            (None, _) => Err(error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist").at(*position)),
            _ => Err(error!(AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous").at(*position)),
        }
    }

    fn window_time(&mut self, relation: &Relation, name: &ast::Ident, keyword: &str) -> Result<Expr> {
        let time = self.window_field(relation, name)?;
        match time.ty() {
            Type::Timestamp(_) | Type::TimestampTz(_) => Ok(time),
            Type::Date => self.convert(Operand::new(time, name.position), Type::TIMESTAMP),
            ty => Err(error!(DATATYPE_MISMATCH, "time column \"{}\" of {keyword} has type {ty}", name.name)
                .with_hint("Use a column of type timestamptz, timestamp or date.")
                .at(name.position)),
        }
    }

    fn window_arguments(&mut self, windows: &'a ast::TimeWindows, time: Type) -> Result<Vec<Expr>> {
        let mut bind = |expr: &'a ast::Expr, ty| {
            let first = self.level().relations.len();
            let bind =
                |binder: &mut Self| binder.in_clause(Clause::FromFunction, |it| it.pinning(true, |it| it.expr(expr)));
            let value = self.seeing_from(first, bind)?;
            let mut value = self.require(value, ty, windows.kind.keyword())?;
            fold_expr(&mut value, self.env.context);
            Result::<Expr>::Ok(value)
        };
        let mut arguments = windows.spans.iter().map(|span| bind(span, Type::INTERVAL)).collect::<Result<Vec<_>>>()?;
        if windows.kind != WindowKind::Session {
            arguments = vec![arguments[0].clone(), arguments[arguments.len() - 1].clone()];
            arguments.push(windows.time_zone.as_ref().map_or(Ok(Expr::null(Type::Text)), |it| bind(it, Type::Text))?);
        }
        if let (Some(zone), Type::Timestamp(_)) = (&windows.time_zone, time) {
            let error = error!(DATATYPE_MISMATCH, "time_zone applies only to a column of type timestamptz");
            return Err(error.at(zone.position));
        }
        let checked = match arguments.iter().map(|it| it.as_constant().cloned()).collect::<Option<Vec<_>>>() {
            Some(values) if windows.kind == WindowKind::Session => session_gap(&values[0]).map(drop),
            Some(values) => Grid::new(&values).map(drop),
            None => Ok(()),
        };
        checked.map(|()| arguments).map_err(|error| error.at(windows.spans[0].position))
    }

    /// `None` unless the scan is of a stream.
    fn kept_rows(&self, scan: &Scan, keep: &ast::Keep) -> Option<Vec<Expr>> {
        let stream = Some(&scan.table).filter(|table| table.is_stream())?;
        let hidden = |name: &str| scan.column_at(stream.column_position(name)?);
        let after =
            |column: Column, last: Expr| Expr::compare(Comparison::Greater, column.into(), last.shifted(-keep.amount));
        Some(match self.env.catalog.event_time(stream.id).and_then(|at| scan.column_at(at)) {
            _ if !keep.is_timed => vec![after(hidden("_offset")?, Mark::Offset.of(stream.id, Type::Int8))],
            Some(time) => vec![Expr::from(hidden("_late")?).negated(), after(time, Mark::Clock.of(stream.id, time.ty))],
            None => vec![after(hidden("_time")?, Expr::now())],
        })
    }
}

/// Refuses `FOR SYSTEM_TIME` on an item that no event stands to the left of.
pub(super) fn check_not_as_of_event(item: &ast::FromItem) -> Result<()> {
    if !is_as_of_event(item) {
        return Ok(());
    }
    let error = Error::unsupported("FOR SYSTEM_TIME anywhere but on the right of an inner or left join");
    Err(error.at(item.position))
}

fn is_as_of_event(item: &ast::FromItem) -> bool {
    matches!(item.kind, FromKind::Table { as_of_event: true, .. })
}
