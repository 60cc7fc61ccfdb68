//! Breaks each aggregate into folds that it can share with others, and an expression over their results.

use futures::StreamExt;
use weir_plan::{AggregateCall, Column, ColumnId, Expr, Plan};
use weir_types::{Numeric, Result, Type, Value};

use super::{Demand, Lowering, Relation};
use crate::aggregate::{Aggregation, Fold, Grouper, Input};
use crate::batch::Batch;
use crate::error::internal;
use crate::kernel::{Compiler, Origin, RowFunction, Vector, cast, unless_zero};
use crate::operator::{self, Selection};
use crate::run::Step;
use crate::shape::{Shape, Span};

/// The inputs of an aggregation, as they are found.
struct Inputs<'p, 'c> {
    compiler: Compiler<'c>,
    inputs: Vec<Input>,
    /// What each input was compiled from: its arguments, its filter and whether it is `DISTINCT`. One that takes a form of
    /// [`Origin::Mixed`] says which.
    sources: Vec<(Source<'p>, Option<usize>)>,
    most_rows: i64,
}

type Source<'p> = (&'p [Expr], Option<&'p Expr>, bool);

/// An input, and one of its folds.
type Slot = (usize, usize);

/// How an aggregate's result comes from folds, each of which an `S` names.
pub enum Recipe<S> {
    Plain(S),
    /// A value, and the count that makes it null if it is zero.
    Unless(S, S),
    Mean(S, S),
    /// A sum, the scale that it should have, and the count. It is divided by that if a mean is wanted.
    Rescaled {
        sum: S,
        scale: S,
        count: S,
        is_mean: bool,
    },
}

impl Lowering<'_> {
    pub(super) fn aggregate(
        &self,
        input: &Plan,
        groups: &[(Column, Expr)],
        aggregates: &[(Column, AggregateCall)],
        demand: Demand,
        step: Step,
    ) -> Result<Relation> {
        let arguments = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
        let demand = demand.beneath(groups).reading(groups.iter().map(|(_, key)| key).chain(arguments));
        let (mut relation, rows) = (self.lower(input, demand.clone())?, demand.rows_of(input));
        if aggregates.iter().any(|(_, call)| rounds_as_it_goes(call)) {
            let ids = relation.among(&demand.columns);
            relation = self.keep(relation, &ids)?.gathered(self.run);
        }
        let Some(argument) = distinct_argument(aggregates) else {
            return self.fold(relation, groups, aggregates, rows, step);
        };
        // Grouping by the argument first is quicker than a set for each group, and can spill even if there is only one.
        let value = Column { id: aggregates[0].0.id, ty: argument.ty() };
        let pairs = self.fold(relation, &[groups, &[(value, argument.clone())]].concat(), &[], rows, step.clone())?;
        let over_pairs =
            |call: &AggregateCall| AggregateCall { distinct: false, arguments: vec![value.into()], ..call.clone() };
        let aggregates = Vec::from_iter(aggregates.iter().map(|(column, call)| (*column, over_pairs(call))));
        self.fold(pairs, &Vec::from_iter(groups.iter().map(|(key, _)| (*key, (*key).into()))), &aggregates, rows, step)
    }

    /// The relation has about so many `rows`.
    fn fold(
        &self,
        relation: Relation,
        groups: &[(Column, Expr)],
        aggregates: &[(Column, AggregateCall)],
        rows: f64,
        step: Step,
    ) -> Result<Relation> {
        let mut compiler = self.compiler(&relation);
        let keys = compiler.vectors(groups.iter().map(|(_, key)| key))?;
        let mut inputs = Inputs { compiler, inputs: Vec::new(), sources: Vec::new(), most_rows: relation.most_rows };
        let recipes =
            aggregates.iter().map(|(column, call)| inputs.add(call, column.ty)).collect::<Result<Vec<_>>>()?;

        let selection = Selection { predicates: relation.pending, read: inputs.compiler.read() };
        let partitions = self.partitions_for(if groups.is_empty() { 1.0 } else { rows });
        let rows = rows.min(relation.most_rows as f64) / operator::partitions(&relation.node) as f64;
        let aggregation = Aggregation::new(selection, keys, inputs.inputs, rows, step);
        let shapes = aggregation.shapes();
        let column = |position: usize| Vector::column(position, shapes[position]);
        let result = |(input, fold): Slot| {
            let before: usize = aggregation.inputs[..input].iter().map(|input| input.folds.len()).sum();
            column(groups.len() + before + fold)
        };
        let results = recipes.iter().zip(aggregates).map(|(recipe, (column, _))| recipe.follow(column.ty, &result));
        let outputs: Vec<Vector> = (0..groups.len()).map(column).chain(results).collect();

        let ids: Vec<ColumnId> = groups.iter().map(|it| it.0.id).chain(aggregates.iter().map(|it| it.0.id)).collect();
        let most_rows = if groups.is_empty() { 1 } else { relation.most_rows };
        let folded = Relation::new(aggregation.over(relation.node, partitions), shapes, most_rows);
        Ok(folded.map(Vec::new(), outputs, self.run).named(&ids))
    }

    pub(super) fn distinct_on(&self, input: &Plan, keys: &[Column], demand: Demand, step: Step) -> Result<Relation> {
        let demand = Demand::columns(demand.columns.into_iter().chain(keys.iter().map(|key| key.id)));
        let relation = self.lower(input, demand.clone())?;
        let ids = relation.among(&demand.columns);
        let relation = self.keep(relation, &ids)?.gathered(self.run);
        let positions: Vec<usize> = keys.iter().map(|key| relation.positions[&key.id]).collect();
        let shapes: Vec<Shape> = positions.iter().map(|position| relation.shapes[*position]).collect();
        let (run, rows) = (self.run.clone(), input.estimated_rows().min(relation.most_rows as f64));
        let node = operator::node("DistinctOn", &relation.shapes, 1, vec![relation.node], move |inputs, _| {
            let (mut grouper, mut memory) = (Grouper::new(&shapes, rows), step.budget.reservation());
            let (input, positions, run) = (operator::rows(&inputs[0], 0, &run), positions.clone(), run.clone());
            let firsts = move |batch: Result<Batch>| {
                let batch = batch?;
                let columns = positions.iter().map(|position| batch.columns[*position].clone()).collect();
                let firsts = grouper.firsts(&Batch { columns, rows: batch.rows }, &batch, &run)?;
                memory.fit(grouper.size()).map(|()| firsts)
            };
            input.map(firsts).boxed()
        });
        Ok(Relation { node, ..relation })
    }
}

impl<'p> Inputs<'p, '_> {
    fn add(&mut self, call: &'p AggregateCall, ty: Type) -> Result<Recipe<Slot>> {
        let source = (call.arguments.as_slice(), call.filter.as_ref(), call.distinct);
        let input = self.input(source)?;
        let shape = self.inputs[input].arguments.first().map(|argument| argument.shape);
        let name = call.function.name;
        if matches!(name, "sum" | "avg")
            && let Some(recipe) = self.rescaled(input, source, name == "avg")
        {
            return Ok(recipe);
        }
        let native = match (name, shape) {
            ("count", _) => return self.count(input, source).map(Recipe::Plain),
            ("sum" | "avg", _) if ty == Type::Float8 => Some((Fold::FloatSum, Shape::of(ty))),
            ("sum" | "avg", Some(shape)) => sum_shape(shape, self.most_rows).map(|shape| (Fold::Sum, shape)),
            ("min", Some(shape)) => extreme_shape(shape).map(|shape| (Fold::Least, shape)),
            ("max", Some(shape)) => extreme_shape(shape).map(|shape| (Fold::Greatest, shape)),
            _ => None,
        };
        let Some((fold, shape)) = native else {
            let fold = Fold::Function(call.function.clone(), call.arguments.iter().map(Expr::ty).collect());
            return Ok(Recipe::Plain(self.fold(input, fold, Shape::of(ty.base()))));
        };
        let (value, count) = (self.fold(input, fold, shape), self.count(input, source)?);
        Ok(if name == "avg" { Recipe::Mean(value, count) } else { Recipe::Unless(value, count) })
    }

    /// A sum has the greatest scale among its terms.
    fn rescaled(&mut self, input: usize, source: Source<'p>, is_mean: bool) -> Option<Recipe<Slot>> {
        let Input { filter, arguments, distinct: false, .. } = &self.inputs[input] else { return None };
        let (Origin::Mixed(forms), filter) = (arguments.first()?.origin.clone(), filter.clone()) else { return None };
        let shapes = [sum_shape(forms[0].shape, self.most_rows)?, extreme_shape(forms[1].shape)?];
        let [numbers, scales] = [0, 1].map(|form| {
            self.sources.iter().position(|known| *known == (source, Some(form))).unwrap_or_else(|| {
                let arguments = vec![self.compiler.when_hot(forms[form].clone())];
                self.inputs.push(Input { filter: filter.clone(), arguments, distinct: false, folds: Vec::new() });
                self.sources.push((source, Some(form)));
                self.inputs.len() - 1
            })
        });
        let (sum, scale) = (self.fold(numbers, Fold::Sum, shapes[0]), self.fold(scales, Fold::Greatest, shapes[1]));
        Some(Recipe::Rescaled { sum, scale, count: self.fold(numbers, Fold::Count, self.count_shape()), is_mean })
    }

    fn count_shape(&self) -> Shape {
        Shape::bigint(Span::new(0, self.most_rows.into()), false)
    }

    fn input(&mut self, source: Source<'p>) -> Result<usize> {
        if let Some(known) = self.sources.iter().position(|known| *known == (source, None)) {
            return Ok(known);
        }
        let (arguments, filter, distinct) = source;
        let filter = filter.map(|filter| self.compiler.vector(filter)).transpose()?;
        self.inputs.push(Input { filter, arguments: self.compiler.vectors(arguments)?, distinct, folds: Vec::new() });
        self.sources.push((source, None));
        Ok(self.inputs.len() - 1)
    }

    fn fold(&mut self, input: usize, fold: Fold, shape: Shape) -> Slot {
        let folds = &mut self.inputs[input].folds;
        let position = folds.iter().position(|(known, _)| *known == fold).unwrap_or_else(|| {
            folds.push((fold, shape));
            folds.len() - 1
        });
        (input, position)
    }

    /// Values that are never null are as many as their rows, so all such inputs share one count.
    fn count(&mut self, input: usize, (_, filter, distinct): Source<'p>) -> Result<Slot> {
        let as_rows = !distinct && self.inputs[input].arguments.iter().all(|argument| !argument.shape.nullable);
        let input = if as_rows { self.input((&[], filter, false))? } else { input };
        Ok(self.fold(input, Fold::Count, self.count_shape()))
    }
}

impl<S: Copy> Recipe<S> {
    pub fn follow(&self, ty: Type, result: &dyn Fn(S) -> Vector) -> Vector {
        match *self {
            Recipe::Plain(slot) => result(slot),
            Recipe::Unless(value, count) => {
                let value = unless_zero(result(value), result(count));
                let is_decimal = matches!(value.shape.ty, Type::Numeric(_));
                if is_decimal && ty.is_integer() { cast(value, Type::NUMERIC, ty, false, false) } else { value }
            }
            Recipe::Mean(sum, count) => {
                let mean = RowFunction::new(vec![result(sum), result(count)], |values, _| match values {
                    [Value::Numeric(sum), Value::Int(count @ 1..)] => Ok(sum.div(&(*count).into())?.into()),
                    // A mean is never minus zero for want of a first term.
                    [Value::Float8(sum), Value::Int(count @ 1..)] => Ok(((sum + 0.0) / *count as f64).into()),
                    _ => Ok(Value::Null),
                });
                mean.each_row(Shape::of(ty.base()), false)
            }
            Recipe::Rescaled { sum, scale, count, is_mean } => {
                let total = RowFunction::new(vec![result(sum), result(scale), result(count)], move |values, _| {
                    let [Value::Numeric(sum), Value::Int(scale), Value::Int(count @ 1..)] = values else {
                        return Ok(Value::Null);
                    };
                    let mantissa =
                        sum.to_scaled(*scale as u16).ok_or_else(|| internal("a sum has outgrown its bounds"))?;
                    let sum = Numeric::new(mantissa, *scale as u16);
                    Ok(if is_mean { sum.div(&(*count).into())? } else { sum }.into())
                });
                total.each_row(Shape::of(ty.base()), false)
            }
        }
    }
}

pub fn sum_shape(term: Shape, most_rows: i64) -> Option<Shape> {
    Shape::decimal(term.scale(), term.span?.times(Span::new(0, most_rows.into()))?, false)
}

/// The one argument of aggregates that all take its distinct values, and all of them.
fn distinct_argument(aggregates: &[(Column, AggregateCall)]) -> Option<&Expr> {
    let [argument] = &aggregates.first()?.1.arguments[..] else { return None };
    let takes_it =
        |call: &AggregateCall| call.distinct && call.filter.is_none() && call.arguments == [argument.clone()];
    aggregates.iter().all(|(_, call)| takes_it(call)).then_some(argument)
}

fn extreme_shape(value: Shape) -> Option<Shape> {
    let span = value.span?;
    Some(if value.ty == Type::Int2 { Shape::bigint(span, false) } else { Shape { nullable: false, ..value } })
}

/// Whether the result would change with how the rows were split among threads.
fn rounds_as_it_goes(call: &AggregateCall) -> bool {
    !matches!(call.function.name, "count" | "min" | "max")
        && call.arguments.iter().any(|argument| matches!(argument.ty(), Type::Float4 | Type::Float8))
}
