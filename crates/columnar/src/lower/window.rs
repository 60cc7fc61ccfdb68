//! Window functions. Each call becomes native steps and an expression over their results, if its function, its frame and
//! the shapes of its arguments allow that.

use weir_exec::WindowKernel;
use weir_functions::Analytic;
use weir_plan::{Column, Expr, FrameBound, FrameExclusion, FrameUnit, Plan, WindowCall};
use weir_types::{Result, Type, Value};

use super::aggregate::{Recipe, sum_shape};
use super::relation::place;
use super::{Demand, Lowering, Relation};
use crate::kernel::{Compiler, Vector, key};
use crate::run::Step;
use crate::shape::{Shape, Span};
use crate::window::{Bound, Frame, General, Native, Window};

/// The columns that the operator reads, and the steps that it takes, as they are found.
struct Steps<'c> {
    compiler: Compiler<'c>,
    inputs: Vec<Vector>,
    native: Vec<(Native, Shape)>,
    most_rows: i64,
}

impl Lowering<'_> {
    pub(super) fn window(&self, window: &weir_plan::Window, demand: &Demand, step: Step) -> Result<Relation> {
        let order = Vec::from_iter(window.order.iter().map(|key| key.column));
        let read = demand.columns.iter().copied().chain(window.partition.iter().chain(&order).map(|key| key.id));
        let exprs = window.calls.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
        let whole = leading_keys(&window.input, &window.partition);
        let relation = self.lower(&window.input, Demand { whole, ..Demand::columns(read) }.reading(exprs))?;

        let (mut compiler, mut ids) = (self.compiler(&relation), relation.among(&demand.columns));
        let inputs = ids.iter().map(|id| compiler.column(*id)).collect::<Result<_>>()?;
        let mut steps = Steps { compiler, inputs, native: Vec::new(), most_rows: relation.most_rows };
        let (passed, partition, peers) = (ids.len(), steps.keys(&window.partition)?, steps.keys(&order)?);
        let (mut recipes, mut others) = (Vec::new(), Vec::new());
        for (column, call) in &window.calls {
            let constant = |offset: &Expr, _| Result::<_>::Ok(Expr::constant(self.value(offset)?, offset.ty()));
            let call = WindowCall { frame: call.frame.map(constant)?, ..call.clone() };
            match steps.native(&call, column.ty)? {
                Some(recipe) => recipes.push((column, recipe)),
                None => others.push((*column, call)),
            }
        }
        let general = (!others.is_empty()).then(|| self.general(window, &others, &mut steps)).transpose()?;

        let Steps { compiler, inputs, native, most_rows } = steps;
        let relation = relation.map(compiler.read(), inputs, self.run);
        let relation = if whole > 0 { relation } else { relation.gathered(self.run) };
        let first_general = passed + native.len();
        let window = Window { shapes: relation.shapes, passed, partition, order: peers, native, general, step };
        let shapes = window.output_shapes();
        let column = |position: usize| Vector::column(position, shapes[position]);
        let results = recipes.iter().map(|(own, recipe)| recipe.follow(own.ty, &|at| column(passed + at)));
        let outputs = (0..passed).map(column).chain(results).chain((first_general..shapes.len()).map(column)).collect();
        ids.extend(recipes.iter().map(|(column, _)| column.id).chain(others.iter().map(|(column, _)| column.id)));
        Ok(Relation::new(window.over(relation.node), shapes, most_rows).map(Vec::new(), outputs, self.run).named(&ids))
    }

    fn general(
        &self,
        window: &weir_plan::Window,
        calls: &[(Column, WindowCall)],
        steps: &mut Steps,
    ) -> Result<General> {
        let order = window.order.iter().map(|key| steps.input(&key.column.into()));
        let (mut inputs, mut placed) = (order.collect::<Result<Vec<_>>>()?, Vec::new());
        for (column, call) in calls {
            inputs.push(steps.input(call.filter.as_ref().unwrap_or(&Expr::constant(true.into(), Type::Bool)))?);
            placed.push((column.ty, call, inputs.len()..inputs.len() + call.arguments.len()));
            call.arguments.iter().try_for_each(|argument| steps.input(argument).map(|at| inputs.push(at)))?;
        }
        let directions = Vec::from_iter(window.order.iter().map(|key| key.direction));
        let kernel = WindowKernel::new(&directions, &placed, self.inputs.context)?;
        Ok(General { kernel, inputs, results: calls.iter().map(|(column, _)| Shape::of(column.ty.base())).collect() })
    }
}

impl Steps<'_> {
    fn input(&mut self, expr: &Expr) -> Result<usize> {
        Ok(place(&mut self.inputs, self.compiler.vector(expr)?))
    }

    fn keys(&mut self, columns: &[Column]) -> Result<Vec<usize>> {
        columns.iter().map(|column| Ok(place(&mut self.inputs, key(self.compiler.column(column.id)?)))).collect()
    }

    fn native(&mut self, call: &WindowCall, ty: Type) -> Result<Option<Recipe<usize>>> {
        let Some(frame) = frame(call).filter(|_| call.filter.is_none()) else { return Ok(None) };
        let offset = match &call.arguments[..] {
            [] | [_] => Some(1),
            [_, offset] => offset.as_constant().and_then(Value::as_int),
            _ => None,
        };
        let Some(offset) = offset else { return Ok(None) };
        let argument = call.arguments.first().map(|argument| self.input(argument)).transpose()?;
        let shape = argument.map(|at| Shape { nullable: true, ..self.inputs[at].shape });
        let is_narrow = |shape: Shape| shape.span.is_some() && !shape.is_wide();
        let count = Shape::bigint(Span::new(0, self.most_rows.into()), false);
        let (native, shape) = match (call.function.analytic(), call.function.name, argument.zip(shape)) {
            (Some(Analytic::RowNumber), ..) => (Native::RowNumber, count),
            (Some(Analytic::Rank), ..) => (Native::Rank, count),
            (Some(Analytic::DenseRank), ..) => (Native::DenseRank, count),
            (Some(Analytic::Lag), _, Some((at, shape))) => (Native::First(at, [Bound::Rows(-offset); 2]), shape),
            (Some(Analytic::Lead), _, Some((at, shape))) => (Native::First(at, [Bound::Rows(offset); 2]), shape),
            (Some(Analytic::FirstValue), _, Some((at, shape))) => (Native::First(at, frame), shape),
            (Some(Analytic::LastValue), _, Some((at, shape))) => (Native::Last(at, frame), shape),
            (None, "count", _) => (Native::Count(argument, frame), count),
            (None, "min", Some((at, shape))) if is_narrow(shape) => (Native::Least(at, frame), shape),
            (None, "max", Some((at, shape))) if is_narrow(shape) => (Native::Greatest(at, frame), shape),
            (None, name @ ("sum" | "avg"), Some((at, term))) if ty != Type::Float8 => {
                let Some(shape) = sum_shape(term, self.most_rows) else { return Ok(None) };
                let (sum, count) =
                    (self.step(Native::Sum(at, frame), shape), self.step(Native::Count(argument, frame), count));
                return Ok(Some(if name == "avg" { Recipe::Mean(sum, count) } else { Recipe::Unless(sum, count) }));
            }
            _ => return Ok(None),
        };
        Ok(Some(Recipe::Plain(self.step(native, shape))))
    }

    fn step(&mut self, native: Native, shape: Shape) -> usize {
        self.native.iter().position(|(known, _)| *known == native).unwrap_or_else(|| {
            self.native.push((native, shape));
            self.native.len() - 1
        })
    }
}

/// `None` for one that excludes rows, has offsets in values or in groups, or has an offset that is an error.
fn frame(call: &WindowCall) -> Option<Frame> {
    let is_rows = call.frame.unit == FrameUnit::Rows;
    let rows = |offset: &Expr| offset.as_constant()?.as_int().filter(|rows| is_rows && *rows >= 0);
    let bound = |bound: &FrameBound<Expr>| match bound {
        FrameBound::Unbounded => Some(Bound::Partition),
        FrameBound::CurrentRow => Some(if is_rows { Bound::Rows(0) } else { Bound::Peers }),
        FrameBound::Preceding(offset) => Some(Bound::Rows(-rows(offset)?)),
        FrameBound::Following(offset) => Some(Bound::Rows(rows(offset)?)),
    };
    (call.frame.exclusion == FrameExclusion::NoOthers).then_some([bound(&call.frame.start)?, bound(&call.frame.end)?])
}

/// If `input` is a sort, how many of its first keys are among those of the partition.
fn leading_keys(input: &Plan, partition: &[Column]) -> usize {
    let Plan::Sort { keys, .. } = input else { return 0 };
    keys.iter().take_while(|key| partition.iter().any(|own| own.id == key.column.id)).count()
}
