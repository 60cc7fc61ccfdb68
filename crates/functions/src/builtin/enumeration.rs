//! Functions of enums. They take their labels from the type of their argument, which may be null.

use weir_types::{Named, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("enum_first(value anyenum) -> anyenum", |_, call| present(labels(call).next(), call))
        .sees_nulls()
        .stable()
        .about("The first label of the value's type.")
        .example("enum_first(NULL::mood)", "sad"),
    scalar("enum_last(value anyenum) -> anyenum", |_, call| present(labels(call).next_back(), call))
        .sees_nulls()
        .stable()
        .about("The last label of the value's type.")
        .example("enum_last(NULL::mood)", "glad"),
    scalar("enum_range(value anyenum) -> anyarray", |_, call| Ok(Value::Array(labels(call).collect())))
        .sees_nulls()
        .stable()
        .about("All labels of the value's type, in order.")
        .example("enum_range(NULL::mood)", "{sad,fine,glad}"),
    scalar("enum_range(first anyenum, last anyenum) -> anyarray", |a, call| {
        let (first, last) = (a.value(0)?, a.value(1)?);
        Ok(Value::Array(labels(call).filter(|label| (first.is_null() || label >= first) && label <= last).collect()))
    })
    .sees_nulls()
    .stable()
    .about("The labels from one to another. A null leaves that end open.")
    .example("enum_range('fine'::mood, NULL)", "{fine,glad}"),
];

fn labels(call: &Call) -> impl DoubleEndedIterator<Item = Value> {
    let labels = call.types.first().map_or(&[][..], |ty| ty.enum_labels());
    labels.iter().map(|(rank, label)| Named::new(*rank, label.as_str()).into())
}

fn present(label: Option<Value>, call: &Call) -> Result<Value> {
    label.ok_or_else(|| error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "enum {} contains no values", call.ty))
}
