//! Calls with `OVER`. Like an aggregate, each stands as a column until its query's operators are stacked.

use std::cmp::Reverse;
use std::mem::take;

use weir_functions::{Coercion, Kind, can_cast};
use weir_parser::ast::{self, FrameBound, FrameUnit, Over, WindowFrame};
use weir_types::{Error, Result, Type, error};

use super::call::{MOST_MATCHED, MOVE_TO_FROM};
use super::grouping::sets_under;
use super::order::direction;
use super::scope::{Clause, Level};
use super::{Binder, Operand};
use crate::{Column, Direction, Expr, Plan, SortKey, Window, WindowCall};

const ASCENDING: Direction = Direction { descending: false, nulls_first: false };

/// A call that has been met, with the keys of its window.
#[derive(PartialEq)]
pub(super) struct Windowed {
    pub column: Column,
    call: WindowCall,
    partition: Vec<Expr>,
    order: Vec<(Expr, Direction)>,
}

/// A window with what it inherits.
#[derive(Clone, Copy)]
struct Complete<'a> {
    partition_by: &'a [ast::Expr],
    order_by: &'a [ast::OrderItem],
    frame: Option<&'a WindowFrame<ast::Expr>>,
    position: usize,
}

type BoundWindow = (Vec<Expr>, Vec<(Expr, Direction)>, WindowFrame<Expr>);

impl<'a> Binder<'a> {
    /// Brings the windows of a `WINDOW` clause into reach.
    pub(super) fn name_windows(&mut self, windows: &'a [ast::NamedWindow]) -> Result<()> {
        self.reach(windows.len(), windows.first().map_or(0, |named| named.name.position))?;
        self.level().named_windows = windows;
        for (index, ast::NamedWindow { name, window }) in windows.iter().enumerate() {
            if windows[..index].iter().any(|earlier| earlier.name.name == name.name) {
                return Err(error!(WINDOWING_ERROR, "window \"{}\" is already defined", name.name).at(window.position));
            }
        }
        Ok(())
    }

    /// A window that no call uses must be sound all the same.
    pub(super) fn check_named_windows(&mut self) -> Result<()> {
        let windows = self.level().named_windows;
        for (index, named) in windows.iter().enumerate() {
            self.env.context.interrupt().check()?;
            let window = complete(&named.window, &windows[..index])?;
            self.in_clause(Clause::Select, |binder| binder.window(window))?;
        }
        Ok(())
    }

    pub(super) fn window_call(&mut self, call: &'a ast::Call, over: &'a Over, position: usize) -> Result<Expr> {
        let operands = self.arguments(call)?;
        check_form(call, self.kind_of(call)?, operands.len()).map_err(|error| error.at(position))?;
        self.check_not_hypothetical(call).map_err(|error| error.at(position))?;
        let resolved = self.resolve(call, &operands, position)?;
        if !matches!(resolved.function.kind(), Kind::Aggregate | Kind::Window) {
            let message =
                format!("OVER specified, but {} is not a window function nor an aggregate function", call.name);
            return Err(error!(WRONG_OBJECT_TYPE, "{message}").at(position));
        }
        let arguments = self.passed(&resolved, operands)?;
        let filter = self.call_filter(call)?;
        let (level, read) = (self.level(), arguments.iter().flat_map(Expr::columns).collect());
        if let Some(position) = level.place_of(&read, Level::is_window) {
            return Err(error!(WINDOWING_ERROR, "window function calls cannot be nested").at(position));
        }
        if let Some(position) = level.place_of(&read, Level::is_set) {
            let message = "window function calls cannot contain set-returning function calls";
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").with_hint(MOVE_TO_FROM).at(position));
        }
        if level.clause != Clause::Select {
            return Err(window_not_allowed(level.clause.name()).at(position));
        }
        let window = match over {
            Over::Named(name) => named(name, level.named_windows),
            Over::Window(window) => complete(window, level.named_windows),
        }?;
        let (partition, order, frame) = self.window(window)?;
        let (bound, ty) = (WindowCall { function: resolved.function, arguments, filter, frame }, resolved.returns[0].1);
        let is_same = |known: &&Windowed| (&known.call, &known.partition, &known.order) == (&bound, &partition, &order);
        let known = self.level().windows.iter().take(MOST_MATCHED).find(is_same).map(|known| known.column);
        let column = known.unwrap_or_else(|| {
            let column = self.fresh(&call.name.name, ty);
            self.level().windows.push(Windowed { column, call: bound, partition, order });
            column
        });
        self.level().calls.push((column.id, position));
        Ok(column.into())
    }

    /// Adds a `Window` for each distinct list of keys, over a sort unless the rows have that order already.
    pub(super) fn add_windows(&mut self, plan: Plan, position: usize) -> Result<Plan> {
        let calls = take(&mut self.level().windows);
        if calls.is_empty() {
            return Ok(plan);
        }
        let (mut keys, mut windows) = (Vec::<(Column, Expr)>::new(), Vec::<Window>::new());
        let available = plan.output_ids();
        for Windowed { column, call, partition, order } in calls {
            self.env.context.interrupt().check()?;
            let mut key = |expr: Expr| match keys.iter().find(|(_, known)| known.same_as(&expr)) {
                Some((column, _)) => *column,
                None => {
                    let own = expr.as_column().filter(|column| available.contains(&column.id));
                    keys.push((own.unwrap_or_else(|| self.found.ids.fresh_for(&expr, "key")), expr));
                    keys[keys.len() - 1].0
                }
            };
            let order: Vec<_> =
                order.into_iter().map(|(expr, direction)| SortKey { column: key(expr), direction }).collect();
            let partition: Vec<_> = partition.into_iter().map(key).collect();
            match windows.iter_mut().find(|known| known.partition == partition && known.order == order) {
                Some(known) => known.calls.push((column, call)),
                None => windows.push(Window { input: Plan::unit(), partition, order, calls: vec![(column, call)] }),
            }
            self.reach(2 * windows.len(), position)?;
        }
        // A longer order goes before its prefixes, which then need no sort.
        let place =
            |key: &SortKey| (keys.iter().position(|(column, _)| *column == key.column), key.direction.descending);
        windows.sort_by_cached_key(|window| Reverse(sort_keys(window).iter().map(place).collect::<Vec<_>>()));
        let (columns, exprs): (Vec<_>, Vec<_>) =
            keys.into_iter().filter(|(key, _)| !available.contains(&key.id)).unzip();
        let (before, after) = sets_under(&exprs, take(&mut self.level().sets));
        self.level().sets = after;
        let mut plan = self.expand_sets(plan, before).extend(columns.into_iter().zip(exprs).collect());
        let mut sorted = Vec::new();
        for window in windows {
            let keys = sort_keys(&window);
            if !sorted.starts_with(&keys) {
                sorted.clone_from(&keys);
                plan = Plan::Sort { input: Box::new(plan), keys };
            }
            plan = Plan::Window(Box::new(Window { input: plan, ..window }));
        }
        Ok(plan)
    }

    /// Literals stay, so that two windows that are written alike are found to be one.
    fn window(&mut self, window: Complete<'a>) -> Result<BoundWindow> {
        self.pinning(true, |binder| {
            let order = window.order_by.iter().map(|item| {
                let key = Operand::new(binder.window_key(&item.expr)?, item.expr.position);
                binder.check_using(item, &key).map(|()| (key.expr, direction(item)))
            });
            let order = order.collect::<Result<Vec<_>>>()?;
            let partition = window.partition_by.iter().map(|key| binder.window_key(key)).collect::<Result<_>>()?;
            let Some(frame) = window.frame else { return Ok((partition, order, WindowFrame::default())) };
            let has_offset = [&frame.start, &frame.end]
                .into_iter()
                .any(|bound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_)));
            let fault = match frame.unit {
                FrameUnit::Groups if order.is_empty() => "GROUPS mode requires an ORDER BY clause",
                FrameUnit::Range if has_offset && order.len() != 1 => {
                    "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"
                }
                unit => {
                    let key = order.first().map_or(Type::Void, |(key, _)| key.ty().base());
                    let frame = frame.map(|offset, _| binder.frame_offset(offset, unit, key))?;
                    return Ok((partition, order, frame));
                }
            };
            Err(error!(WINDOWING_ERROR, "{fault}").at(window.position))
        })
    }

    fn window_key(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        // Refused before it is bound, since it may name the very window that is being bound.
        let mut key = self.in_window_definition(|binder| binder.expr(expr))?;
        self.make_key(&mut key, true)?;
        Ok(key.expr)
    }

    fn in_window_definition<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        self.level().defines_window = true;
        let bound = bind(self);
        self.level().defines_window = false;
        bound
    }

    fn frame_offset(&mut self, expr: &'a ast::Expr, unit: FrameUnit, key: Type) -> Result<Expr> {
        let offset = self.in_window_definition(|binder| binder.in_clause(Clause::Frame(unit), |it| it.expr(expr)))?;
        let keyword = format!("{unit:?}").to_uppercase();
        let offset = match unit {
            FrameUnit::Range => {
                let ty = range_offset_type(key, &offset).map_err(|error| error.at(offset.position))?;
                self.convert(offset, ty)?
            }
            FrameUnit::Rows | FrameUnit::Groups => self.require(offset, Type::Int8, &keyword)?,
        };
        let level = self.level();
        if offset.columns().into_iter().any(|id| level.owns(id)) {
            let error = error!(INVALID_COLUMN_REFERENCE, "argument of {keyword} must not contain variables");
            return Err(error.at(expr.position));
        }
        Ok(offset)
    }
}

impl Windowed {
    /// Those that read the query's rows.
    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.partition.iter_mut().chain(self.order.iter_mut().map(|(key, _)| key));
        self.call.arguments.iter_mut().chain(&mut self.call.filter).chain(keys)
    }
}

pub(super) fn window_not_allowed(place: &str) -> Error {
    error!(WINDOWING_ERROR, "window functions are not allowed in {place}")
}

/// Refuses the parts of an aggregate's call that do not go with `OVER`.
fn check_form(call: &ast::Call, kind: Option<Kind>, arguments: usize) -> Result<()> {
    let name = &call.name;
    let fault = match kind {
        Some(Kind::Window) if call.within_group && arguments == 0 => {
            return Err(error!(WRONG_OBJECT_TYPE, "window function {name} cannot have WITHIN GROUP"));
        }
        Some(Kind::Aggregate | Kind::Window) if call.within_group => {
            format!("OVER is not supported for ordered-set aggregate {name}")
        }
        Some(Kind::Aggregate | Kind::Window) if call.distinct => {
            "DISTINCT is not implemented for window functions".into()
        }
        Some(Kind::Aggregate | Kind::Window) if !call.order_by.is_empty() => {
            "aggregate ORDER BY is not implemented for window functions".into()
        }
        Some(Kind::Window) if call.filter.is_some() => {
            "FILTER is not implemented for non-aggregate window functions".into()
        }
        _ => return Ok(()),
    };
    Err(error!(FEATURE_NOT_SUPPORTED, "{fault}"))
}

/// A window may build only on those before it.
fn named<'a>(name: &ast::Ident, windows: &'a [ast::NamedWindow]) -> Result<Complete<'a>> {
    match windows.iter().rposition(|known| known.name.name == name.name) {
        Some(index) => complete(&windows[index].window, &windows[..index]),
        None => Err(error!(UNDEFINED_OBJECT, "window \"{}\" does not exist", name.name).at(name.position)),
    }
}

fn complete<'a>(window: &'a ast::Window, windows: &'a [ast::NamedWindow]) -> Result<Complete<'a>> {
    let ast::Window { base, partition_by, order_by, frame, position, .. } = window;
    let own = Complete { partition_by, order_by, frame: frame.as_ref(), position: *position };
    let Some(base) = base else { return Ok(own) };
    let (name, base) = (&base.name, named(base, windows)?);
    let error = if !partition_by.is_empty() {
        error!(WINDOWING_ERROR, "cannot override PARTITION BY clause of window \"{name}\"")
    } else if !order_by.is_empty() && !base.order_by.is_empty() {
        error!(WINDOWING_ERROR, "cannot override ORDER BY clause of window \"{name}\"")
    } else if base.frame.is_some() {
        let error = error!(WINDOWING_ERROR, "cannot copy window \"{name}\" because it has a frame clause");
        let is_bare = order_by.is_empty() && frame.is_none();
        if is_bare { error.with_hint("Omit the parentheses in this OVER clause.") } else { error }
    } else {
        let order_by = if order_by.is_empty() { base.order_by } else { order_by };
        return Ok(Complete { partition_by: base.partition_by, order_by, ..own });
    };
    Err(error.at(*position))
}

/// The type of a distance between two values of type `key`.
fn range_offset_type(key: Type, offset: &Operand) -> Result<Type> {
    let unsupported = format!("RANGE with offset PRECEDING/FOLLOWING is not supported for column type {key}");
    let ty = match key {
        Type::Int2 | Type::Int4 | Type::Int8 => Type::Int8,
        Type::Float4 | Type::Float8 => Type::Float8,
        Type::Numeric(_) => Type::NUMERIC,
        Type::Date
        | Type::Time(_)
        | Type::TimeTz(_)
        | Type::Timestamp(_)
        | Type::TimestampTz(_)
        | Type::Interval(_) => Type::INTERVAL,
        _ => return Err(error!(FEATURE_NOT_SUPPORTED, "{unsupported}")),
    };
    if offset.ty() != Type::Unknown && !can_cast(offset.ty(), ty, Coercion::Implicit) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "{unsupported} and offset type {}", offset.ty().base())
            .with_hint("Cast the offset value to an appropriate type."));
    }
    Ok(ty)
}

/// A key of the partition takes the direction that it has in the order, if it is there too.
fn sort_keys(window: &Window) -> Vec<SortKey> {
    let ordered = |column: &Column| window.order.iter().find(|key| key.column == *column).copied();
    let partition =
        window.partition.iter().map(|key| ordered(key).unwrap_or(SortKey { column: *key, direction: ASCENDING }));
    let mut keys: Vec<SortKey> = Vec::new();
    for key in partition.chain(window.order.iter().copied()) {
        if keys.iter().all(|known| known.column != key.column) {
            keys.push(key);
        }
    }
    keys
}
