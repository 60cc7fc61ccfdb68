//! Functions and operators of ranges and multiranges. Both are lists of spans, so one body serves each mix of them.

use weir_types::{Cut, Error, Ranges, Result, Span, Type, Value, error};

use crate::{Arguments, Call, Definition, scalar, table};

/// The functions that make a range or multirange of each type.
macro_rules! constructors {
    ($($name:literal of $subtype:literal),+) => {
        &[$(
            scalar(
                concat!($name, "range(lower ", $subtype, ", upper same, bounds text = '[)') -> range"),
                construct,
            )
            .sees_nulls()
            .about("The range between two bounds, of which a null is none. A square bracket includes its bound.")
            .example(concat!($name, "range(NULL, NULL, '[]')"), "(,)"),
            scalar(concat!($name, "multirange() -> ", $name, "multirange"), gather)
                .about("The empty multirange.")
                .example(concat!($name, "multirange()"), "{}"),
            scalar(concat!($name, "multirange(ranges ", $name, "range...) -> multirange"), gather)
                .sees_nulls()
                .about("The multirange that covers these ranges.")
                .example(concat!($name, "multirange('empty', '(,)')"), "{(,)}"),
        )+]
    };
}

pub const CONSTRUCTORS: &[Definition] = constructors!(
    "int4" of "int4", "int8" of "int8", "num" of "numeric", "ts" of "timestamp", "tstz" of "timestamptz",
    "date" of "date"
);

pub const FUNCTIONS: &[Definition] = &[
    scalar("@>(whole anyrange|anymultirange, part range|multirange|subtype) -> bool", |a, _| holds(a, 0, 1))
        .about("Whether the first holds all of the second.")
        .example("int4range(1, 5) @> 3", "t"),
    scalar("<@(part anyrange|anymultirange, whole range|multirange) -> bool", |a, _| holds(a, 1, 0))
        .about("Whether the second holds all of the first.")
        .example("int4range(2, 4) <@ int4range(1, 5)", "t"),
    scalar("<@(value int4|int8|numeric|timestamp|timestamptz|date, whole range|multirange) -> bool", |a, _| {
        holds(a, 1, 0)
    })
    .about("Whether a value is in a range.")
    .example("5 <@ int4range(1, 5)", "f"),
    scalar("&&(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        Ok(common(a.ranges(0)?.spans(), a.ranges(1)?.spans()).next().is_some().into())
    })
    .about("Whether the two have a value in common.")
    .example("int4range(1, 5) && int4range(4, 9)", "t"),
    scalar("<<(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        placed(a, |a, b| a.upper <= b.lower)
    })
    .about("Whether all of the first is before all of the second.")
    .example("int4range(1, 5) << int4range(5, 9)", "t"),
    scalar(">>(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        placed(a, |a, b| a.lower >= b.upper)
    })
    .about("Whether all of the first is after all of the second.")
    .example("int4range(5, 9) >> int4range(1, 6)", "f"),
    scalar("&<(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        placed(a, |a, b| a.upper <= b.upper)
    })
    .about("Whether the first ends no later than the second.")
    .example("int4range(1, 9) &< int4range(5, 9)", "t"),
    scalar("&>(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        placed(a, |a, b| a.lower >= b.lower)
    })
    .about("Whether the first starts no earlier than the second.")
    .example("int4range(1, 9) &> int4range(5, 9)", "f"),
    scalar("-|-(left anyrange|anymultirange, right range|multirange) -> bool", |a, _| {
        placed(a, |a, b| a.upper == b.lower || b.upper == a.lower)
    })
    .about("Whether one ends where the other starts.")
    .example("int4range(1, 5) -|- int4range(5, 9)", "t"),
    scalar("+(left anyrange|anymultirange, right same) -> first", |a, _| {
        shaped([a.ranges(0)?.spans(), a.ranges(1)?.spans()].concat(), a.ranges(0)?, "union")
    })
    .about("What is in either. Two ranges must leave no gap.")
    .example("int4range(1, 5) + int4range(4, 9)", "[1,9)"),
    scalar("*(left anyrange|anymultirange, right same) -> first", |a, _| intersection(a.ranges(0)?, a.ranges(1)?))
        .about("What is in both.")
        .example("int4range(1, 5) * int4range(4, 9)", "[4,5)"),
    scalar("-(left anyrange|anymultirange, right same) -> first", |a, _| {
        shaped(common(a.ranges(0)?.spans(), &gaps(a.ranges(1)?)).collect(), a.ranges(0)?, "difference")
    })
    .about("What is in the first and not in the second. A range must not be cut in two.")
    .example("int4range(1, 5) - int4range(4, 9)", "[1,4)"),
    scalar("lower(range anyrange|anymultirange) -> subtype", |a, _| bound(a, |span| &span.lower))
        .about("The lower bound; null if there is none.")
        .example("lower(numrange(1.5, 2))", "1.5"),
    scalar("upper(range anyrange|anymultirange) -> subtype", |a, _| bound(a, |span| &span.upper))
        .about("The upper bound; null if there is none.")
        .example("upper(int4range(1, 5, '[]'))", "6"),
    scalar("isempty(range anyrange|anymultirange) -> bool", |a, _| Ok(a.ranges(0)?.spans().is_empty().into()))
        .about("Whether it holds nothing.")
        .example("isempty(int4range(1, 1))", "t"),
    scalar("lower_inc(range anyrange|anymultirange) -> bool", |a, _| is(a, Span::includes_lower))
        .about("Whether the lower bound is included.")
        .example("lower_inc(numrange(1, 2))", "t"),
    scalar("upper_inc(range anyrange|anymultirange) -> bool", |a, _| is(a, Span::includes_upper))
        .about("Whether the upper bound is included.")
        .example("upper_inc(numrange(1, 2))", "f"),
    scalar("lower_inf(range anyrange|anymultirange) -> bool", |a, _| is(a, |span| span.lower == Cut::Start))
        .about("Whether it has no lower bound.")
        .example("lower_inf(numrange(NULL, 2))", "t"),
    scalar("upper_inf(range anyrange|anymultirange) -> bool", |a, _| is(a, |span| span.upper == Cut::End))
        .about("Whether it has no upper bound.")
        .example("upper_inf(numrange(NULL, 2))", "f"),
    scalar("range_merge(left anyrange, right same) -> range", merge)
        .about("The smallest range that holds both.")
        .example("range_merge(int4range(1, 2), int4range(8, 9))", "[1,9)"),
    scalar("range_merge(ranges anymultirange) -> range", merge)
        .about("The smallest range that holds a multirange.")
        .example("range_merge('{[1,2),[8,9)}'::int4multirange)", "[1,9)"),
    scalar("multirange(range anyrange) -> multirange", gather)
        .about("A range as a multirange.")
        .example("multirange(int4range(1, 5))", "{[1,5)}"),
    table("unnest(ranges anymultirange) -> range", |a, _| {
        Ok(Box::new(Vec::from(a.ranges(0)?.spans()).into_iter().map(|span| Ok(Value::from(Ranges::one(Some(span)))))))
    })
    .about("A row for each range of a multirange.")
    .example("count(*) FROM unnest('{[1,2),[8,9)}'::int4multirange)", "2"),
];

pub fn intersection(left: &Ranges, right: &Ranges) -> Result<Value> {
    shaped(common(left.spans(), right.spans()).collect(), left, "intersection")
}

fn construct(a: &[Value], call: &Call) -> Result<Value> {
    let subtype = call.ty.subtype().ok_or_else(|| Error::internal("the type is no range"))?;
    let null = || error!(DATA_EXCEPTION, "range constructor flags argument must not be null");
    let [open @ (b'[' | b'('), close @ (b']' | b')')] = *a.value(2)?.as_str().ok_or_else(null)?.as_bytes() else {
        return Err(error!(SYNTAX_ERROR, "invalid range bound flags")
            .with_hint("Valid values are \"[]\", \"[)\", \"(]\", and \"()\"."));
    };
    let span = Span::new((a.value(0)?.clone(), open == b'['), (a.value(1)?.clone(), close == b']'), subtype)?;
    Ok(Ranges::one(span).into())
}

fn gather(a: &[Value], call: &Call) -> Result<Value> {
    match a {
        [Value::Null] if matches!(call.types, [Type::Range(_)]) => Ok(Value::Null),
        _ if a.iter().any(Value::is_null) => {
            Err(error!(NULL_VALUE_NOT_ALLOWED, "multirange values cannot contain null members"))
        }
        _ => Ok(covering(a).into()),
    }
}

fn covering(a: &[Value]) -> Ranges {
    Ranges::many(a.iter().filter_map(Value::as_ranges).flat_map(Ranges::spans).cloned().collect())
}

fn merge(a: &[Value], _: &Call) -> Result<Value> {
    Ok(Ranges::one(covering(a).hull()).into())
}

fn holds(a: &[Value], whole: usize, part: usize) -> Result<Value> {
    let spans = a.ranges(whole)?.spans();
    let covers = |lower: &Cut, upper: &Cut| {
        spans.get(spans.partition_point(|span| span.upper < *upper)).is_some_and(|span| span.lower <= *lower)
    };
    Ok(Value::Bool(match a.value(part)? {
        Value::Ranges(part) => part.spans().iter().all(|span| covers(&span.lower, &span.upper)),
        value => covers(&Cut::At(value.clone(), false), &Cut::At(value.clone(), true)),
    }))
}

/// Tests where the two start and end. What is empty is nowhere.
fn placed(a: &[Value], test: fn(&Span, &Span) -> bool) -> Result<Value> {
    Ok(a.ranges(0)?.hull().zip(a.ranges(1)?.hull()).is_some_and(|(left, right)| test(&left, &right)).into())
}

fn is(a: &[Value], test: fn(&Span) -> bool) -> Result<Value> {
    Ok(a.ranges(0)?.hull().as_ref().is_some_and(test).into())
}

fn bound(a: &[Value], side: fn(&Span) -> &Cut) -> Result<Value> {
    Ok(a.ranges(0)?.hull().as_ref().and_then(|span| side(span).value()).cloned().into())
}

/// Walks the two lists together, dropping at each step the span that ends first.
fn common<'a>(mut left: &'a [Span], mut right: &'a [Span]) -> impl Iterator<Item = Span> {
    let pairs = std::iter::from_fn(move || {
        let (first, second) = (left.first()?, right.first()?);
        (if first.upper < second.upper { &mut left } else { &mut right }).split_off_first();
        let lower = if first.lower >= second.lower { first } else { second }.lower.clone();
        Some(Span::between(lower, first.upper.clone().min(second.upper.clone())))
    });
    pairs.flatten()
}

/// All that is not in these ranges.
fn gaps(ranges: &Ranges) -> Vec<Span> {
    let lowers = [Cut::Start].into_iter().chain(ranges.spans().iter().map(|span| span.upper.clone()));
    let uppers = ranges.spans().iter().map(|span| span.lower.clone()).chain([Cut::End]);
    lowers.zip(uppers).filter_map(|(lower, upper)| Span::between(lower, upper)).collect()
}

/// The result of an operation, as a range or a multirange like its operand.
fn shaped(spans: Vec<Span>, operand: &Ranges, operation: &str) -> Result<Value> {
    match Ranges::many(spans) {
        all if operand.is_multirange() => Ok(all.into()),
        all if all.spans().len() <= 1 => Ok(Ranges::one(all.hull()).into()),
        _ => Err(error!(DATA_EXCEPTION, "result of range {operation} would not be contiguous")),
    }
}
