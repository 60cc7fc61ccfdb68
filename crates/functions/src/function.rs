//! One overload of a function or operator, and the three ways to run it.

use std::cell::Cell;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use weir_types::{Budget, Error, Reservation, Result, Type, Value};

use crate::arguments::check_size;
use crate::{Accumulator, Context, Parameter, Pattern};

#[derive(Clone)]
pub struct Function {
    /// A name such as `round`, or an operator's symbol.
    pub name: &'static str,
    pub parameters: Vec<Parameter>,
    /// One unnamed entry, but for the named columns of a table function and the fields of a record.
    pub returns: Vec<(Option<&'static str>, Pattern)>,
    /// Whether a null argument gives null, or no rows, without the body being run. Aggregates see their nulls.
    pub strict: bool,
    pub volatility: Volatility,
    pub description: &'static str,
    pub example: Example,
    pub body: Body,
    /// Its parameters that name a table to read.
    pub consults: &'static [crate::Consultation],
    /// Set if its parameter `model` names one.
    pub(crate) model_use: Option<crate::ModelUse>,
    /// The one that this call names with a plain string.
    pub model: Option<Arc<dyn crate::Model>>,
    /// A bit for each parameter that this call leaves to its default, and [`SPREAD`].
    pub(crate) omitted: u32,
}

/// Marks a call with `VARIADIC`, whose last argument is an array of arguments.
const SPREAD: u32 = 1 << 31;

/// A shared [`Function`]. Two are equal if they are the same overload, called with the same parameters.
#[derive(Clone)]
pub struct FunctionRef(Arc<Function>);

/// What a result depends on, beside the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Volatility {
    Immutable,
    /// Only on the time zone.
    Zoned,
    /// On what stays the same throughout a statement.
    Stable,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    Aggregate,
    Table,
    Window,
}

/// `SELECT` followed by `sql` gives one value, whose text in UTC is `result`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    pub sql: &'static str,
    pub result: &'static str,
}

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(ScalarBody),
    /// A scalar function whose result is a record with the fields in `returns`.
    Record(RecordBody),
    Aggregate {
        plain: AggregateBody,
        retractable: Option<AggregateBody>,
    },
    Table(TableBody),
    Relational(crate::relational::RelationalBody),
    Routine(crate::RoutineCall),
    Window(crate::Analytic),
}

pub type ScalarBody = fn(&[Value], &Call) -> Result<Value>;
/// Gives a value for each field.
pub type RecordBody = fn(&[Value], &Call) -> Result<Vec<Value>>;
/// Makes the state of an empty group, given the type of the first argument.
pub type AggregateBody = fn(Type) -> Box<dyn Accumulator>;
pub type TableBody = fn(&[Value], &Call) -> Result<Box<dyn RowSource>>;

/// What a body is told beside the values of its arguments.
pub struct Call<'a> {
    pub context: &'a dyn Context,
    /// The types of the arguments that were given.
    pub types: &'a [Type],
    /// The type of the result, or of its first column.
    pub ty: Type,
    pub(crate) function: &'a Function,
    memory: Cell<Option<Box<Reservation>>>,
}

/// The rows of a table function, made as they are asked for. The caller checks for interrupts.
pub trait RowSource: Send {
    /// Fills `row`, which has a slot for each column, or returns false at the end.
    fn next(&mut self, row: &mut [Value]) -> Result<bool>;
}

impl Function {
    /// Runs a scalar function on arguments of the types, and in the order, that resolution chose.
    #[inline]
    pub fn call(&self, arguments: &[Value], types: &[Type], ty: Type, context: &dyn Context) -> Result<Value> {
        let Body::Scalar(body) = self.body else { return self.call_record(arguments, types, ty, context) };
        if self.strict && arguments.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        let call = Call { context, types, ty, function: self, memory: Cell::new(None) };
        match self.omitted {
            0 => body(arguments, &call),
            SPREAD => self.call_spread(body, arguments, call),
            _ => body(&self.with_defaults(arguments), &call),
        }
    }

    /// Starts a table function.
    pub fn rows(
        &self,
        arguments: &[Value],
        types: &[Type],
        ty: Type,
        context: &dyn Context,
    ) -> Result<Box<dyn RowSource>> {
        if let Some((call, routines)) = self.routine().zip(context.routines()) {
            return routines.rows(call, arguments, (types, ty));
        }
        let Body::Table(body) = self.body else { return Err(self.misused()) };
        if self.strict && arguments.iter().any(Value::is_null) {
            return Ok(Box::new(std::iter::empty()));
        }
        body(&self.with_defaults(arguments), &Call { context, types, ty, function: self, memory: Cell::new(None) })
    }

    /// The state of an aggregate over an empty group. It takes positive weights only.
    pub fn accumulator(&self, types: &[Type]) -> Result<Box<dyn Accumulator>> {
        if let Some(function) = self.analytic().filter(|function| function.is_hypothetical()) {
            return Ok(Box::new(crate::analytic::Hypothetical::new(function)));
        }
        let Body::Aggregate { plain, .. } = self.body else { return Err(self.misused()) };
        Ok(plain(types.first().copied().unwrap_or(Type::Void)))
    }

    /// The same, for any aggregate: also for one that is not immutable, which needs the context.
    pub fn accumulator_in(&self, types: &[Type], context: &dyn Context) -> Result<Box<dyn Accumulator>> {
        if let Some((call, routines)) = self.routine().zip(context.routines()) {
            return routines.clone().accumulator(call, types);
        }
        let mut accumulator = self.accumulator(types)?;
        if self.volatility != Volatility::Immutable {
            accumulator.begin(types, context.locale());
        }
        Ok(accumulator)
    }

    /// Like [`Function::accumulator`], but rows can be taken out again, and their order never shows in the result.
    /// `None` if the aggregate has no such form.
    pub fn retractable(&self, types: &[Type]) -> Option<Box<dyn Accumulator>> {
        let Body::Aggregate { retractable, .. } = self.body else { return None };
        Some(retractable?(types.first().copied().unwrap_or(Type::Void)))
    }

    /// Which window function this is, if it is one.
    pub fn analytic(&self) -> Option<crate::Analytic> {
        if let Body::Window(function) = self.body { Some(function) } else { None }
    }

    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Scalar(_) | Body::Record(_) => Kind::Scalar,
            Body::Aggregate { .. } => Kind::Aggregate,
            Body::Window(_) => Kind::Window,
            Body::Table(_) | Body::Relational(_) => Kind::Table,
            Body::Routine(call) => call.kind,
        }
    }

    /// Whether it is a built-in scalar function that returns a record with named fields.
    pub fn returns_record(&self) -> bool {
        matches!(self.body, Body::Record(_))
            || (self.is_consulting() && self.kind() == Kind::Scalar && self.returns.len() > 1)
    }

    pub fn is_operator(&self) -> bool {
        !self.name.starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    /// As in `round(value numeric, digits integer = 0) -> numeric`.
    pub fn signature(&self) -> String {
        let parameters: Vec<String> = self.parameters.iter().map(Parameter::to_string).collect();
        let column = |(name, pattern): &(Option<&str>, Pattern)| match name {
            Some(name) => format!("{name} {pattern}"),
            None => pattern.to_string(),
        };
        let columns = self.returns.iter().map(column).collect::<Vec<_>>().join(", ");
        let returns = match self.kind() {
            Kind::Table => format!("table({columns})"),
            _ if self.returns_record() => format!("record({columns})"),
            _ => columns,
        };
        format!("{}({}) -> {returns}", self.name, parameters.join(", "))
    }

    fn call_record(&self, arguments: &[Value], types: &[Type], ty: Type, context: &dyn Context) -> Result<Value> {
        let Body::Record(body) = self.body else { return Err(self.misused()) };
        let arguments = self.with_defaults(arguments);
        if arguments.first().is_some_and(Value::is_null) {
            return Ok(Value::Null);
        }
        let compute = |arguments: &[Value]| {
            let fields = body(arguments, &Call { context, types, ty, function: self, memory: Cell::new(None) })?;
            if fields.len() == self.returns.len() { Ok(Value::Record(fields.into())) } else { Err(self.misused()) }
        };
        match self.volatility {
            Volatility::Immutable => crate::recent::record(self.name, arguments, compute),
            _ => compute(&arguments),
        }
    }

    #[cold]
    fn call_spread(&self, body: ScalarBody, arguments: &[Value], call: Call) -> Result<Value> {
        let (Some((array, fixed)), Some((ty, types))) = (arguments.split_last(), call.types.split_last()) else {
            return Err(self.misused());
        };
        // A null array gives null, but `format` takes it for an empty one.
        let Some(rest) = array.as_array().or((self.name == "format").then_some(&[])) else { return Ok(Value::Null) };
        let mut types = types.to_vec();
        types.resize(fixed.len() + rest.len(), ty.element().unwrap_or(*ty));
        body(&[fixed, rest].concat(), &Call { types: &types, ..call })
    }

    fn with_defaults(&self, arguments: &[Value]) -> Vec<Value> {
        let mut given = arguments.iter().cloned();
        let mut all = Vec::with_capacity(self.parameters.len());
        for (index, parameter) in self.parameters.iter().enumerate() {
            all.extend(if self.omits(index) { parameter.default.clone() } else { given.next() });
        }
        all.extend(given);
        all
    }

    #[cold]
    fn misused(&self) -> Error {
        Error::internal(format!("{} is called as the wrong kind of function", self.name))
    }
}

impl Call<'_> {
    /// Makes room for a result of `bytes` in all, before it is allocated and until the call returns. Every body whose
    /// result may be many times the size of its arguments asks.
    #[inline]
    pub(crate) fn reserve(&self, bytes: usize) -> Result<usize> {
        if bytes < Budget::STEP {
            return Ok(bytes);
        }
        check_size(bytes)?;
        if let Some(budget) = self.context.budget() {
            let mut memory = self.memory.take().unwrap_or_else(|| Box::new(budget.reservation()));
            memory.fit(bytes)?;
            self.memory.set(Some(memory));
        }
        Ok(bytes)
    }
}

impl FunctionRef {
    /// This overload as called with `VARIADIC` before its last argument, if it can be.
    pub fn spreading(&self, arguments: usize) -> Option<FunctionRef> {
        let is_variadic = self.parameters.last().is_some_and(|last| last.variadic) && self.kind() == Kind::Scalar;
        (is_variadic && self.parameters.len() == arguments).then(|| self.omitting(SPREAD))
    }

    pub(crate) fn omitting(&self, omitted: u32) -> FunctionRef {
        if omitted == 0 { self.clone() } else { Function { omitted, ..Function::clone(self) }.into() }
    }
}

impl From<Function> for FunctionRef {
    fn from(function: Function) -> FunctionRef {
        FunctionRef(Arc::new(function))
    }
}

impl Deref for FunctionRef {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.0
    }
}

impl PartialEq for FunctionRef {
    fn eq(&self, other: &FunctionRef) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.name == other.name
                && self.routine() == other.routine()
                && self.omitted == other.omitted
                && self.model_edition() == other.model_edition()
                && self.parameters == other.parameters)
    }
}

impl fmt::Debug for FunctionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An iterator is a table of one column.
impl<I: Iterator<Item = Result<Value>> + Send> RowSource for I {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(value) = Iterator::next(self).transpose()? else { return Ok(false) };
        if let Some(slot) = row.first_mut() {
            *slot = value;
        }
        Ok(true)
    }
}
