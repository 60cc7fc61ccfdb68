//! From a Parquet schema to Weir's types.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result as Outcome;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type as Node, TypePtr};
use weir_types::{Digits, Error, Result, Type};

/// With a column's name after it, the key under which Weir's own files note a type that Parquet lacks.
pub(crate) const TYPE_KEY: &str = "weir.type.";

/// How a column, or a part of one, is read.
pub(super) enum Form {
    Scalar(Type),
    /// Twelve bytes: nanoseconds and a Julian day.
    Int96,
    /// Twelve bytes: months, days and milliseconds.
    Interval,
    List(Box<Form>),
    /// The entries' keys and values.
    Map(Box<[Form; 2]>),
    Struct(Vec<(String, Form)>),
}

impl Form {
    /// `leaves` are the file's columns of values, of which it takes its own.
    pub fn of(data_type: &DataType, leaves: &mut dyn Iterator<Item = &ColumnDescPtr>) -> Result<Form> {
        let mut of = |field: &FieldRef| Form::of(field.data_type(), leaves);
        match data_type {
            DataType::List(item) => return Ok(Form::List(Box::new(of(item)?))),
            DataType::Map(entry, _)
                if let DataType::Struct(pair) = entry.data_type()
                    && pair.len() == 2 =>
            {
                return Ok(Form::Map(Box::new([of(&pair[0])?, of(&pair[1])?])));
            }
            DataType::Struct(fields) => {
                let member = |field: &FieldRef| Ok((field.name().clone(), of(field)?));
                return fields.iter().map(member).collect::<Result<_>>().map(Form::Struct);
            }
            _ => {}
        }
        let unknown =
            || Error::unsupported(format_args!("the Parquet type {}", crate::clipped(&data_type.to_string())));
        let leaf = leaves.next().ok_or_else(unknown)?;
        let (logical, converted) = (leaf.logical_type_ref(), leaf.converted_type());
        Ok(Form::Scalar(match data_type {
            _ if leaf.physical_type() == Physical::INT96 => return Ok(Form::Int96),
            _ if converted == ConvertedType::INTERVAL => return Ok(Form::Interval),
            DataType::FixedSizeBinary(16) if logical == Some(&LogicalType::Uuid) => Type::Uuid,
            DataType::Utf8View if converted == ConvertedType::JSON => Type::Jsonb,
            DataType::BinaryView if converted == ConvertedType::ENUM => Type::Text,
            DataType::Null | DataType::Utf8View => Type::Text,
            DataType::BinaryView | DataType::FixedSizeBinary(_) => Type::Bytea,
            DataType::Boolean => Type::Bool,
            DataType::Int8 | DataType::UInt8 | DataType::Int16 => Type::Int2,
            DataType::UInt16 | DataType::Int32 => Type::Int4,
            DataType::UInt32 | DataType::Int64 => Type::Int8,
            DataType::UInt64 => Type::Numeric(Some(Digits { precision: 20, scale: 0 })),
            DataType::Float16 | DataType::Float32 => Type::Float4,
            DataType::Float64 => Type::Float8,
            DataType::Decimal128(precision, scale @ 0..) | DataType::Decimal256(precision, scale @ 0..) => {
                Type::Numeric(Some(Digits { precision: (*precision).into(), scale: (*scale).into() }))
            }
            DataType::Date32 | DataType::Date64 => Type::Date,
            DataType::Time32(_) | DataType::Time64(_) => Type::TIME,
            DataType::Timestamp(_, None) => Type::TIMESTAMP,
            DataType::Timestamp(_, Some(_)) => Type::TIMESTAMPTZ,
            DataType::Duration(_) => Type::INTERVAL,
            _ => return Err(unknown()),
        }))
    }

    /// Takes the type that Weir has noted for the column, if the column is still as Weir would have written that.
    pub fn restore(&mut self, ty: Type) {
        match (self, ty) {
            (Form::List(item), Type::Array(element)) => item.restore(*element),
            (Form::Scalar(own @ Type::Jsonb), Type::Json) => *own = ty,
            (Form::Scalar(own @ Type::Text), _) if is_restored(ty) => *own = ty,
            _ => {}
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Form::Scalar(ty) => *ty,
            Form::Int96 => Type::TIMESTAMP,
            Form::Interval => Type::INTERVAL,
            Form::List(item) if !item.is_nested() => item.ty().array(),
            _ => Type::Jsonb,
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Form::List(_) | Form::Map(_) | Form::Struct(_))
    }
}

/// Whether a type that is written as text means the same in any database.
pub(crate) fn is_restored(ty: Type) -> bool {
    use Type::*;
    matches!(ty, Numeric(_) | Varchar(_) | Char(_) | TimeTz(_) | Interval(_) | Json | JsonPath | Inet | Cidr | Money)
        || matches!(ty, Mac | Mac8 | Bit(_) | VarBit(_) | Range(_) | Multirange(_) | Packed(_))
}

/// Of the ways in which Arrow can hold the same values, the one that is asked of the library.
pub(super) fn preferred(data_type: &DataType) -> DataType {
    use DataType::*;
    let field = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(preferred(field.data_type())));
    match data_type {
        Utf8 | LargeUtf8 => Utf8View,
        Binary | LargeBinary => BinaryView,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Dictionary(_, values) => preferred(values),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(field(item))
        }
        Map(entry, is_sorted) => Map(field(entry), *is_sorted),
        Struct(fields) => Struct(fields.iter().map(field).collect()),
        other => other.clone(),
    }
}

/// The library would drop an interval's months, and an `INT96`'s nanoseconds or centuries. As plain bytes, which are
/// stored in the same way, they come whole.
pub(super) fn with_raw_times(schema: &SchemaDescriptor) -> Outcome<SchemaDescriptor> {
    with_leaves(schema, &mut |leaf| {
        let info = leaf.get_basic_info();
        let is_raw = leaf.get_physical_type() == Physical::INT96 || info.converted_type() == ConvertedType::INTERVAL;
        let raw = || Node::primitive_type_builder(leaf.name(), Physical::FIXED_LEN_BYTE_ARRAY).with_length(12);
        is_raw.then(|| raw().with_repetition(info.repetition()).build()).transpose()
    })
}

type Change<'a> = &'a mut dyn FnMut(&Node) -> Outcome<Option<Node>>;

/// `change` is given each leaf in turn, and may give another for it.
pub(crate) fn with_leaves(schema: &SchemaDescriptor, change: Change<'_>) -> Outcome<SchemaDescriptor> {
    changed(&schema.root_schema_ptr(), change).map(SchemaDescriptor::new)
}

fn changed(node: &TypePtr, change: Change<'_>) -> Outcome<TypePtr> {
    if node.is_primitive() {
        return Ok(change(node)?.map_or_else(|| node.clone(), Arc::new));
    }
    let fields = node.get_fields().iter().map(|field| changed(field, change)).collect::<Outcome<_>>()?;
    Ok(Arc::new(Node::GroupType { basic_info: node.get_basic_info().clone(), fields }))
}
