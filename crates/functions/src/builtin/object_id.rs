//! `regclass` and its kin: object ids that are read and printed as names. Also the names of types.

use weir_types::{Error, Named, Reg, Result, SqlState, Type, Value};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_regclass(name text) -> regclass", if_exists)
        .stable()
        .about("The relation, index or sequence with this name, or null.")
        .example("to_regclass('pg_catalog.pg_class')", "pg_class"),
    scalar("to_regtype(name text) -> regtype", if_exists)
        .stable()
        .about("The type with this name, or null.")
        .example("to_regtype('int4')", "integer"),
    scalar("to_regproc(name text) -> regproc", if_exists)
        .stable()
        .about("The only function with this name, or null.")
        .example("to_regproc('pg_sleep')", "pg_sleep"),
    scalar("to_regprocedure(name text) -> regprocedure", if_exists)
        .stable()
        .about("The function with this name and these argument types, or null.")
        .example("to_regprocedure('abs(int4)')", "abs(integer)"),
    scalar("to_regnamespace(name text) -> regnamespace", if_exists)
        .stable()
        .about("The schema with this name, or null.")
        .example("to_regnamespace('public')::oid", "2200"),
    scalar("to_regrole(name text) -> regrole", if_exists)
        .stable()
        .about("The role with this name, or null.")
        .example("to_regrole(current_user)::oid", "10"),
    scalar("to_regoper(name text) -> regoper", if_exists)
        .stable()
        .about("The only operator with this symbol, or null.")
        .example("to_regoper('+') IS NULL", "t"),
    scalar("to_regoperator(name text) -> regoperator", if_exists)
        .stable()
        .about("The operator with this symbol and these operand types, or null.")
        .example("to_regoperator('=(int4, int4)')", "=(integer,integer)"),
    scalar("to_regcollation(name text) -> regcollation", if_exists)
        .stable()
        .about("The collation with this name, or null.")
        .example("to_regcollation('ucs_basic')", "ucs_basic"),
    scalar("name_subscript(name name, index int4) -> char", name_subscript)
        .about("The byte of a name at a place from 0, which is what name[index] gives.")
        .example("name_subscript('_int4', 0)", "_"),
    scalar("pg_typeof(value any) -> regtype", |_, call| Ok(call.types.first().map(|ty| type_id(ty.base())).into()))
        .sees_nulls()
        .about("The type of a value.")
        .example("pg_typeof(1 + 0.5)", "numeric"),
    scalar("format_type(type oid, modifier int4) -> text", format_type)
        .sees_nulls()
        .stable()
        .about("The SQL name of the type with this object id and modifier.")
        .example("format_type(1043, 24)", "character varying(20)"),
];

/// A type as a `regtype`.
pub fn type_id(ty: Type) -> Value {
    Named::new(ty.oid(), ty.to_string()).into()
}

/// The cast to an object identifier type, or to an array of one, from a name or a number.
pub fn identify(a: &[Value], call: &Call) -> Result<Value> {
    let one = |value: &Value| {
        let Type::Reg(kind) = call.ty.element().unwrap_or(call.ty) else {
            return Err(Error::internal("the type identifies no objects"));
        };
        let oid = match value {
            Value::Int(int) if call.types.first() == Some(&Type::Int8) => Type::Oid.check_int(*int)? as u32,
            Value::Int(int) => *int as u32,
            Value::Named(named) => named.number(),
            _ => match value.as_str() {
                None => return Ok(Value::Null),
                Some("-") => 0,
                Some(name) => name.parse().or_else(|_| call.context.object_id(kind, name))?,
            },
        };
        Ok(named(kind, oid, call))
    };
    match a.value(0)? {
        Value::Array(array) => array.try_map(one).map(Value::Array),
        value => one(value),
    }
}

fn named(kind: Reg, oid: u32, call: &Call) -> Value {
    call.context.object_name(kind, oid).map_or_else(|| Named::bare(oid), |name| Named::new(oid, name)).into()
}

fn if_exists(a: &[Value], call: &Call) -> Result<Value> {
    use SqlState as S;
    const ABSENT: [SqlState; 5] =
        [S::UNDEFINED_TABLE, S::UNDEFINED_OBJECT, S::UNDEFINED_FUNCTION, S::AMBIGUOUS_FUNCTION, S::INVALID_SCHEMA_NAME];
    let Type::Reg(kind) = call.ty else { return Err(Error::internal("the type identifies no objects")) };
    match call.context.object_id(kind, a.text(0)?) {
        Err(error) if ABSENT.contains(&error.code) => Ok(Value::Null),
        found => Ok(named(kind, found?, call)),
    }
}

fn name_subscript(a: &[Value], _: &Call) -> Result<Value> {
    let (name, size) = (a.text(0)?.as_bytes(), Type::Name.wire_size() as usize);
    let place = usize::try_from(a.int(1)?).ok().filter(|place| *place < size);
    Ok(place.map(|place| Value::letter(name.get(place).copied().unwrap_or(0))).into())
}

fn format_type(a: &[Value], call: &Call) -> Result<Value> {
    let Some(oid) = a.value(0)?.as_int() else { return Ok(Value::Null) };
    let modifier = a.value(1)?.as_int();
    Ok(match Type::from_oid(oid as u32, modifier.unwrap_or(-1) as i32) {
        // Plain `character` would mean a length of one.
        Some(Type::Bit(None)) if modifier.is_some() => "\"bit\"".into(),
        Some(Type::Char(None)) if modifier.is_some() => "bpchar".into(),
        Some(Type::Array(Type::Char(None))) if modifier.is_some() => "bpchar[]".into(),
        Some(ty) => ty.to_string().into(),
        None if oid == 0 => "-".into(),
        None => call.context.object_name(Reg::Type, oid as u32).unwrap_or_else(|| "???".to_owned()).into(),
    })
}
