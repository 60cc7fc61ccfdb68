//! Calls of scalar functions, aggregates and set-returning functions.

use weir_functions::{Kind, Resolved};
use weir_parser::ast;
use weir_types::{Error, Result, Type, Value, error};

use super::order::direction;
use super::ordered_set::Aggregation;
use super::scope::{Clause, Level};
use super::{Binder, Operand};
use crate::{AggregateCall, ColumnSet, Expr, TableCall};

const MOST_ARGUMENTS: usize = 100;
/// How many earlier calls a new one is compared with, to compute it once. More than a select list can hold.
pub(super) const MOST_MATCHED: usize = 2000;

impl<'a> Binder<'a> {
    pub(super) fn call(&mut self, call: &'a ast::Call, position: usize) -> Result<Expr> {
        self.check_is_called(call)?;
        if let Some(over) = &call.over {
            if self.level().defines_window {
                return Err(super::window::window_not_allowed("window definitions").at(position));
            }
            return self.window_call(call, over, position);
        }
        match self.kind_of(call)? {
            _ if call.within_group => self.aggregate(call, position),
            None if call.name.name == "grouping" && !call.arguments.is_empty() => self.grouping_call(call, position),
            Some(Kind::Window) => {
                let operands = self.arguments(call)?;
                self.check_not_hypothetical(call).map_err(|error| error.at(position))?;
                self.resolve(call, &operands, position)?;
                Err(error!(WRONG_OBJECT_TYPE, "window function {} requires an OVER clause", call.name).at(position))
            }
            Some(Kind::Aggregate) => self.aggregate(call, position),
            Some(Kind::Table) => self.set_in_expression(call, position),
            _ => {
                let name = call.name.name.as_str();
                let takes_precision =
                    matches!(name, "current_time" | "current_timestamp" | "localtimestamp" | "localtime");
                let operands = self.pinning(takes_precision, |binder| binder.arguments(call))?;
                let resolved = match (self.resolve(call, &operands, position), &operands[..]) {
                    (Err(error), [only]) => return self.not_a_function(&call.name, only)?.ok_or(error),
                    (resolved, _) => resolved?,
                };
                match &operands[..] {
                    // Passing the literal would settle its type.
                    [only]
                        if name == "pg_typeof"
                            && let Some(ty) = self.declared_type(&call.arguments[0].value, only)? =>
                    {
                        Ok(ty)
                    }
                    [digits] if takes_precision && let Some(&Value::Int(digits)) = digits.expr.as_constant() => {
                        let time = self.scalar_call(resolved, operands)?;
                        let ty = Type::from_oid(time.ty().oid(), digits.clamp(0, 6) as i32).unwrap_or(time.ty());
                        self.cast(Operand::new(time, position), ty, position)
                    }
                    _ => {
                        let value = self.scalar_call(resolved, operands)?;
                        let ty = value.ty();
                        self.constrained_result(call, value, ty)
                    }
                }
            }
        }
    }

    pub(super) fn unary(&mut self, symbol: &str, operand: &'a ast::Expr, position: usize) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let resolved = self.env.functions.resolve_operator(symbol, None, operand.ty());
        self.scalar_call(resolved.map_err(|error| error.at(position))?, vec![operand])
    }

    pub(super) fn scalar_call(&mut self, resolved: Resolved, operands: Vec<Operand>) -> Result<Expr> {
        let arguments = self.passed(&resolved, operands)?;
        if let Some(routine) = self.chosen_routine(&resolved)
            && let Some(body) = self.inlined(&routine, &arguments, resolved.returns[0].1)?
        {
            return Ok(body);
        }
        let (function, arguments) = self.consulting(resolved.function, arguments)?;
        Ok(Expr::Call { function, arguments, ty: resolved.returns[0].1 })
    }

    /// `None` if there is no function of that name.
    pub(super) fn kind_of(&self, call: &ast::Call) -> Result<Option<Kind>> {
        let name = &call.name;
        self.check_database(name.database.as_ref(), name).map_err(|error| error.at(name.position))?;
        self.env.check_schema(name.schema.as_deref().filter(|_| self.uses.is_none()), name.position)?;
        if let Some(kind) = self.routine_kind(call) {
            return Ok(Some(kind));
        }
        match name.schema.as_deref().map(|schema| self.env.schema(schema)) {
            None | Some("pg_catalog") => Ok(self.env.functions.kind(&name.name)),
            Some("information_schema") if name.name.starts_with("_pg_") => Ok(self.env.functions.kind(&name.name)),
            Some(schema) if self.env.catalog.lends_function(schema, &name.name) => {
                Ok(self.env.functions.kind(&name.name))
            }
            Some(schema) if self.env.catalog.has_schema(schema) => {
                Err(error!(UNDEFINED_FUNCTION, "function {name} does not exist").at(name.position))
            }
            Some(schema) => Err(error!(INVALID_SCHEMA_NAME, "schema \"{schema}\" does not exist").at(name.position)),
        }
    }

    /// A call of a set-returning function. A column with no name of its own is called `name`.
    pub(super) fn table_call(&mut self, call: &'a ast::Call, name: &str, position: usize) -> Result<TableCall> {
        let operands = self.arguments(call)?;
        let resolved = self.resolve(call, &operands, position)?;
        let arguments = self.passed(&resolved, operands)?;
        let routine = self.chosen_routine(&resolved);
        let name = routine.as_ref().map(|it| &*it.outputs[0].0).filter(|own| !own.is_empty()).unwrap_or(name);
        let columns = resolved.returns.iter().map(|(own, ty)| self.fresh(own.unwrap_or(name), *ty)).collect();
        let (function, arguments) = self.consulting(resolved.function, arguments)?;
        Ok(TableCall { function, arguments, columns, source: None })
    }

    /// Binds a construct that may skip its parts, and so cannot hold a call that multiplies rows.
    pub(super) fn without_sets(
        &mut self,
        construct: &str,
        bind: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let expr = bind(self)?;
        let level = self.level();
        if !level.sets.is_empty()
            && let Some(position) = level.place_of(&expr.columns(), Level::is_set)
        {
            return Err(error!(FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in {construct}")
                .with_hint(MOVE_TO_FROM)
                .at(position));
        }
        Ok(expr)
    }

    pub(super) fn arguments(&mut self, call: &'a ast::Call) -> Result<Vec<Operand>> {
        if call.arguments.len() > MOST_ARGUMENTS {
            let error = error!(TOO_MANY_ARGUMENTS, "cannot pass more than {MOST_ARGUMENTS} arguments to a function");
            return Err(error.at(call.name.position));
        }
        self.check_is_called(call)?;
        let takes_sequence = matches!(call.name.name.as_str(), "nextval" | "currval" | "setval");
        let bind = |(at, argument): (usize, &'a ast::Argument)| {
            let is_first = argument.name.as_ref().map_or(at == 0, |name| name.name == "sequence");
            if let Some(name) = self.cursor_variable(call, &argument.value).transpose() {
                return name;
            }
            if let Some(consultation) = self.consultation_of(call, at) {
                return self.consulted_table(&argument.value, consultation);
            }
            if let Some(model) = self.model_argument(call, at)? {
                return Ok(model);
            }
            let value = dictionary_name(call, &argument.value);
            if takes_sequence && is_first { self.sequence(value) } else { self.expr(value) }
        };
        let mut operands: Vec<Operand> = call.arguments.iter().enumerate().map(bind).collect::<Result<_>>()?;
        // JDBC passes a parameter of type void in the place of each output of a function.
        if call.arguments.iter().all(|argument| argument.name.is_none()) {
            operands.retain(|operand| !matches!(operand.expr, Expr::Parameter(_, Type::Void)));
        }
        Ok(operands)
    }

    pub(super) fn resolve(&self, call: &ast::Call, operands: &[Operand], position: usize) -> Result<Resolved> {
        let names = call.arguments.iter().map(|argument| argument.name.as_ref().map(|name| name.name.as_str()));
        let types: Vec<_> = names.zip(operands.iter().map(Operand::ty)).collect();
        let name = &call.name.name;
        let routine = self.resolve_routine(call, operands).transpose();
        let resolved = routine
            .unwrap_or_else(|| match call.arguments.last() {
                Some(last) if last.variadic => self.env.functions.resolve_spread(name, &types),
                _ => self.env.functions.resolve(name, &types),
            })
            .map_err(|error| error.at(position))?;
        let message = match resolved.function.kind() {
            Kind::Aggregate if operands.is_empty() && !call.star => {
                format!("{name}(*) must be used to call a parameterless aggregate function")
            }
            Kind::Aggregate if super::ordered_set::is_ordered_set(name) => {
                format!("WITHIN GROUP is required for ordered-set aggregate {name}")
            }
            Kind::Aggregate | Kind::Window => return Ok(resolved),
            _ if call.star => format!("{name}(*) specified, but {name} is not an aggregate function"),
            _ if call.distinct => format!("DISTINCT specified, but {name} is not an aggregate function"),
            _ if !call.order_by.is_empty() => format!("ORDER BY specified, but {name} is not an aggregate function"),
            _ if call.filter.is_some() => format!("FILTER specified, but {name} is not an aggregate function"),
            _ => return self.with_model(call, operands, resolved),
        };
        Err(error!(WRONG_OBJECT_TYPE, "{message}").at(position))
    }

    /// The operands in the function's order and types.
    pub(super) fn passed(&mut self, resolved: &Resolved, operands: Vec<Operand>) -> Result<Vec<Expr>> {
        if let Some(routine) = self.chosen_routine(resolved) {
            return self.routine_arguments(&routine, resolved, operands);
        }
        let mut operands: Vec<_> = operands.into_iter().map(Some).collect();
        let pass = |(given, ty): &(usize, Type)| {
            let operand = operands[*given].take().ok_or_else(|| Error::internal("an argument is passed twice"))?;
            self.convert(operand, *ty)
        };
        let mut arguments = resolved.arguments.iter().map(pass).collect::<Result<Vec<_>>>()?;
        self.give_meanings(&resolved.function, &mut arguments);
        Ok(arguments)
    }

    pub(super) fn call_filter(&mut self, call: &'a ast::Call) -> Result<Option<Expr>> {
        let bind = |filter| self.in_clause(Clause::Filter, |binder| binder.condition(filter, "FILTER"));
        call.filter.as_ref().map(bind).transpose()
    }

    fn set_in_expression(&mut self, call: &'a ast::Call, position: usize) -> Result<Expr> {
        let clause = self.level().clause;
        if !matches!(clause, Clause::Select | Clause::GroupBy | Clause::InsertedRow) {
            let fault = match clause {
                Clause::FromFunction => "must appear at top level of FROM".to_owned(),
                _ => format!("are not allowed in {}", clause.name()),
            };
            return Err(error!(FEATURE_NOT_SUPPORTED, "set-returning functions {fault}").at(position));
        }
        // Calls that are written alike are one, so their literals must be seen.
        let bound = self.pinning(true, |binder| binder.table_call(call, &call.name.name, position))?;
        let sets = &mut self.level().sets;
        let is_same = |known: &&TableCall| known.function == bound.function && known.arguments == bound.arguments;
        let known = sets.iter().take(MOST_MATCHED).find(is_same).map(|known| known.columns.clone());
        let columns = known.unwrap_or_else(|| {
            let columns = bound.columns.clone();
            sets.push(bound);
            columns
        });
        self.level().calls.push((columns[0].id, position));
        match columns[..] {
            [only] => self.constrained_result(call, only.into(), only.ty),
            _ => super::record::record(columns.iter().map(|it| (self.found.ids.name(it.id).to_owned(), (*it).into()))),
        }
    }

    /// An aggregate belongs to the innermost query whose columns it reads, which need not be the one that it is in.
    fn aggregate(&mut self, call: &'a ast::Call, position: usize) -> Result<Expr> {
        let marks: Vec<usize> = self.levels.iter().map(|level| level.references.len()).collect();
        let Aggregation { call: bound, ty, direct, mut read, finish } = match call.within_group {
            true => self.ordered_set(call, position)?,
            false => self.aggregate_call(call, position)?,
        };
        let depth = self.levels.iter().rposition(|level| read.iter().any(|id| level.owns(*id)));
        let depth = depth.unwrap_or(self.levels.len() - 1);

        let is_lower = |id| self.levels[depth + 1..].iter().any(|level| level.owns(id));
        if direct.iter().flat_map(Expr::columns).any(is_lower) {
            let message = "outer-level aggregate cannot contain a lower-level variable in its direct arguments";
            return Err(error!(GROUPING_ERROR, "{message}").at(call.arguments[0].value.position));
        }
        let level = &mut self.levels[depth];
        read.extend(direct.iter().flat_map(Expr::columns));
        check_not_nested(level, &read)?;
        if !matches!(level.clause, Clause::Select | Clause::Having) {
            return Err(aggregate_not_allowed(level.clause).at(position));
        }
        let read: ColumnSet = direct.iter().flat_map(Expr::columns).collect();
        let in_call = level.references.split_off(marks[depth]);
        level.references.extend(in_call.into_iter().filter(|(id, _)| read.contains(id)));
        level.direct_arguments.extend(direct);
        let known = level.aggregates.iter().take(MOST_MATCHED).find(|(_, known)| is_same(known, &bound));
        let column = known.map(|(column, _)| *column).unwrap_or_else(|| {
            let column = self.fresh(&call.name.name, ty);
            self.levels[depth].aggregates.push((column, bound));
            column
        });
        self.levels[depth].calls.push((column.id, position));
        finish.map_or(Ok(column.into()), |finish| self.finished(*finish, column))
    }

    fn aggregate_call(&mut self, call: &'a ast::Call, position: usize) -> Result<Aggregation> {
        let (operands, keys) = self.pinning(call.distinct, |binder| -> Result<_> {
            let operands = binder.arguments(call)?;
            Ok((operands, call.order_by.iter().map(|key| binder.expr(&key.expr)).collect::<Result<Vec<_>>>()?))
        })?;
        let is_argument = |key: &&Operand| operands.iter().any(|operand| operand.expr.same_as(&key.expr));
        if let Some(key) = keys.iter().find(|key| call.distinct && !is_argument(key)) {
            let message = "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list";
            return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(key.position));
        }
        for (key, sorted) in
            keys.iter().map(|key| (key, true)).chain(operands.iter().filter(|_| call.distinct).map(|key| (key, false)))
        {
            super::order::check_key(key.ty(), sorted).map_err(|error| error.at(key.position))?;
        }
        let resolved = self.resolve(call, &operands, position)?;
        let arguments = self.passed(&resolved, operands)?;
        keys.iter().zip(&call.order_by).try_for_each(|(key, item)| self.check_using(item, key))?;
        let order_by = keys.into_iter().zip(&call.order_by).map(|(key, item)| Ok((self.known(key)?, direction(item))));
        let order_by = order_by.collect::<Result<_>>()?;
        let filter = self.call_filter(call)?;
        let bound = AggregateCall { function: resolved.function, arguments, distinct: call.distinct, filter, order_by };
        let parts = bound.arguments.iter().chain(&bound.filter).chain(bound.order_by.iter().map(|(key, _)| key));
        let read = parts.flat_map(Expr::columns).collect();
        Ok(Aggregation { call: bound, ty: resolved.returns[0].1, direct: Vec::new(), read, finish: None })
    }
}

pub(super) const MOVE_TO_FROM: &str = "You might be able to move the set-returning function into a LATERAL FROM item.";

/// `unaccent` takes its dictionary's name as text, and needs no extension. So a cast to `regdictionary` is passed over.
pub(super) fn dictionary_name<'e>(call: &ast::Call, argument: &'e ast::Expr) -> &'e ast::Expr {
    match &argument.kind {
        ast::ExprKind::Cast { operand, ty } if ty.name == "regdictionary" && call.name.name == "unaccent" => operand,
        _ => argument,
    }
}

/// `read` are the columns that an aggregate of this level reads.
pub(super) fn check_not_nested(level: &Level<'_>, read: &ColumnSet) -> Result<()> {
    if let Some(position) = level.place_of(read, Level::is_aggregate) {
        return Err(error!(GROUPING_ERROR, "aggregate function calls cannot be nested").at(position));
    }
    if let Some(position) = level.place_of(read, Level::is_window) {
        let message = "aggregate function calls cannot contain window function calls";
        return Err(error!(GROUPING_ERROR, "{message}").at(position));
    }
    if let Some(position) = level.place_of(read, Level::is_set) {
        let message = "aggregate function calls cannot contain set-returning function calls";
        return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").with_hint(MOVE_TO_FROM).at(position));
    }
    Ok(())
}

pub(super) fn aggregate_not_allowed(clause: Clause) -> Error {
    error!(GROUPING_ERROR, "aggregate functions are not allowed in {}", clause.name())
}

fn is_same(first: &AggregateCall, second: &AggregateCall) -> bool {
    let same_lists = |a: &[Expr], b: &[Expr]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_as(b));
    (&first.function, first.distinct, &first.order_by) == (&second.function, second.distinct, &second.order_by)
        && same_lists(&first.arguments, &second.arguments)
        && same_lists(first.filter.as_slice(), second.filter.as_slice())
}
