//! SQL types, with their modifiers, names and PostgreSQL object ids.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::defined::ANY_RECORD;
use crate::{ARRAY_OID_BIT, Description, Internal, Packing, Reg, Subtype};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A quoted literal, `NULL` or parameter whose type the binder has yet to settle. No plan holds it.
    Unknown,
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric(Option<Digits>),
    Text,
    Varchar(Option<u32>),
    Char(Option<u32>),
    Name,
    Bytea,
    Date,
    /// The modifier of the time types is the number of fractional digits of a second.
    Time(Option<u8>),
    Timestamp(Option<u8>),
    TimestampTz(Option<u8>),
    TimeTz(Option<u8>),
    Interval(Option<crate::IntervalShape>),
    Uuid,
    Json,
    Jsonb,
    JsonPath,
    Inet,
    Cidr,
    Mac,
    Mac8,
    Bit(Option<u32>),
    VarBit(Option<u32>),
    Money,
    Range(Subtype),
    Multirange(Subtype),
    Oid,
    Void,
    /// Built by [`Type::array`], which interns the element type so that `Type` stays `Copy`.
    Array(&'static Type),
    /// `"char"`: one byte.
    Letter,
    Int2Vector,
    OidVector,
    Reg(Reg),
    Internal(Internal),
    Packed(Packing),
    /// These three are built by [`Type::define`].
    Record(&'static Description),
    Enum(&'static Description),
    /// Only ever declared, for a column, a field or an element. An expression has its [`Type::plain`] type.
    Domain(&'static Description),
}

/// The modifier of `numeric(precision, scale)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digits {
    pub precision: u16,
    pub scale: i16,
}

/// PostgreSQL's type categories, which steer the choice of an overload or a common type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Array,
    BitString,
    Boolean,
    Composite,
    DateTime,
    Enum,
    Internal,
    Network,
    Number,
    Pseudo,
    Range,
    String,
    Timespan,
    Unknown,
    User,
}

/// A type with no modifier: its object id, that of its array, `pg_type` name, SQL name and size on the wire.
struct Entry(Type, u32, u32, &'static str, &'static str, i16);

static ENTRIES: &[Entry] = &[
    Entry(Type::Unknown, 705, 0, "unknown", "unknown", -2),
    Entry(Type::Bool, 16, 1000, "bool", "boolean", 1),
    Entry(Type::Int2, 21, 1005, "int2", "smallint", 2),
    Entry(Type::Int4, 23, 1007, "int4", "integer", 4),
    Entry(Type::Int8, 20, 1016, "int8", "bigint", 8),
    Entry(Type::Float4, 700, 1021, "float4", "real", 4),
    Entry(Type::Float8, 701, 1022, "float8", "double precision", 8),
    Entry(Type::NUMERIC, 1700, 1231, "numeric", "numeric", -1),
    Entry(Type::Text, 25, 1009, "text", "text", -1),
    Entry(Type::VARCHAR, 1043, 1015, "varchar", "character varying", -1),
    Entry(Type::CHAR, 1042, 1014, "bpchar", "character", -1),
    Entry(Type::Name, 19, 1003, "name", "name", 64),
    Entry(Type::Bytea, 17, 1001, "bytea", "bytea", -1),
    Entry(Type::Date, 1082, 1182, "date", "date", 4),
    Entry(Type::TIME, 1083, 1183, "time", "time without time zone", 8),
    Entry(Type::TIMESTAMP, 1114, 1115, "timestamp", "timestamp without time zone", 8),
    Entry(Type::TIMESTAMPTZ, 1184, 1185, "timestamptz", "timestamp with time zone", 8),
    Entry(Type::INTERVAL, 1186, 1187, "interval", "interval", 16),
    Entry(Type::TIMETZ, 1266, 1270, "timetz", "time with time zone", 12),
    Entry(Type::Uuid, 2950, 2951, "uuid", "uuid", 16),
    Entry(Type::Json, 114, 199, "json", "json", -1),
    Entry(Type::Jsonb, 3802, 3807, "jsonb", "jsonb", -1),
    Entry(Type::JsonPath, 4072, 4073, "jsonpath", "jsonpath", -1),
    Entry(Type::Inet, 869, 1041, "inet", "inet", -1),
    Entry(Type::Cidr, 650, 651, "cidr", "cidr", -1),
    Entry(Type::Mac, 829, 1040, "macaddr", "macaddr", 6),
    Entry(Type::Mac8, 774, 775, "macaddr8", "macaddr8", 8),
    Entry(Type::Bit(None), 1560, 1561, "bit", "bit", -1),
    Entry(Type::VarBit(None), 1562, 1563, "varbit", "bit varying", -1),
    Entry(Type::Money, 790, 791, "money", "money", 8),
    Entry(Type::Range(Subtype::Int4), 3904, 3905, "int4range", "int4range", -1),
    Entry(Type::Range(Subtype::Int8), 3926, 3927, "int8range", "int8range", -1),
    Entry(Type::Range(Subtype::Numeric), 3906, 3907, "numrange", "numrange", -1),
    Entry(Type::Range(Subtype::Timestamp), 3908, 3909, "tsrange", "tsrange", -1),
    Entry(Type::Range(Subtype::TimestampTz), 3910, 3911, "tstzrange", "tstzrange", -1),
    Entry(Type::Range(Subtype::Date), 3912, 3913, "daterange", "daterange", -1),
    Entry(Type::Multirange(Subtype::Int4), 4451, 6150, "int4multirange", "int4multirange", -1),
    Entry(Type::Multirange(Subtype::Int8), 4536, 6157, "int8multirange", "int8multirange", -1),
    Entry(Type::Multirange(Subtype::Numeric), 4532, 6151, "nummultirange", "nummultirange", -1),
    Entry(Type::Multirange(Subtype::Timestamp), 4533, 6152, "tsmultirange", "tsmultirange", -1),
    Entry(Type::Multirange(Subtype::TimestampTz), 4534, 6153, "tstzmultirange", "tstzmultirange", -1),
    Entry(Type::Multirange(Subtype::Date), 4535, 6155, "datemultirange", "datemultirange", -1),
    Entry(Type::Oid, 26, 1028, "oid", "oid", 4),
    Entry(Type::Void, 2278, 0, "void", "void", 4),
    Entry(Type::Letter, 18, 1002, "char", "\"char\"", 1),
    Entry(Type::Int2Vector, 22, 1006, "int2vector", "int2vector", -1),
    Entry(Type::OidVector, 30, 1013, "oidvector", "oidvector", -1),
    Entry(Type::Reg(Reg::Class), 2205, 2210, "regclass", "regclass", 4),
    Entry(Type::Reg(Reg::Type), 2206, 2211, "regtype", "regtype", 4),
    Entry(Type::Reg(Reg::Proc), 24, 1008, "regproc", "regproc", 4),
    Entry(Type::Reg(Reg::Procedure), 2202, 2207, "regprocedure", "regprocedure", 4),
    Entry(Type::Reg(Reg::Namespace), 4089, 4090, "regnamespace", "regnamespace", 4),
    Entry(Type::Reg(Reg::Role), 4096, 4097, "regrole", "regrole", 4),
    Entry(Type::Reg(Reg::Oper), 2203, 2208, "regoper", "regoper", 4),
    Entry(Type::Reg(Reg::Operator), 2204, 2209, "regoperator", "regoperator", 4),
    Entry(Type::Reg(Reg::Collation), 4191, 4192, "regcollation", "regcollation", 4),
    Entry(Type::Reg(Reg::Config), 3734, 3735, "regconfig", "regconfig", 4),
    Entry(Type::Reg(Reg::Dictionary), 3769, 3770, "regdictionary", "regdictionary", 4),
    Entry(Type::TSVECTOR, 3614, 3643, "tsvector", "tsvector", -1),
    Entry(Type::TSQUERY, 3615, 3645, "tsquery", "tsquery", -1),
    Entry(Type::NODE_TREE, 194, 0, "pg_node_tree", "pg_node_tree", -1),
    Entry(Type::ACL_ITEM, 1033, 1034, "aclitem", "aclitem", 12),
    Entry(Type::TID, 27, 1010, "tid", "tid", 6),
    Entry(Type::REFCURSOR, 1790, 2201, "refcursor", "refcursor", -1),
    Entry(Type::TRIGGER, 2279, 0, "trigger", "trigger", 4),
    Entry(Type::XID, 28, 1011, "xid", "xid", 4),
    Entry(Type::Internal(Internal::Cid), 29, 1012, "cid", "cid", 4),
    Entry(Type::Internal(Internal::Lsn), 3220, 3221, "pg_lsn", "pg_lsn", 8),
    Entry(Type::Internal(Internal::NDistinct), 3361, 0, "pg_ndistinct", "pg_ndistinct", -1),
    Entry(Type::Internal(Internal::Dependencies), 3402, 0, "pg_dependencies", "pg_dependencies", -1),
    Entry(Type::Internal(Internal::CommonValues), 5017, 0, "pg_mcv_list", "pg_mcv_list", -1),
    Entry(Type::RECORD, 2249, 2287, "record", "record", -1),
];

/// PostgreSQL adds the size of a length word to the modifiers of variable-length types.
const HEADER: i32 = 4;

impl Type {
    pub const NUMERIC: Type = Type::Numeric(None);
    /// A record whose shape is unknown.
    pub const RECORD: Type = Type::Record(&ANY_RECORD);
    pub const NODE_TREE: Type = Type::Internal(Internal::NodeTree);
    pub const ACL_ITEM: Type = Type::Internal(Internal::AclItem);
    pub const TID: Type = Type::Internal(Internal::Tid);
    pub const REFCURSOR: Type = Type::Internal(Internal::Cursor);
    pub const TRIGGER: Type = Type::Internal(Internal::Trigger);
    pub const XID: Type = Type::Internal(Internal::Xid);
    pub const TSVECTOR: Type = Type::Packed(Packing::TsVector);
    pub const TSQUERY: Type = Type::Packed(Packing::TsQuery);
    pub const VARCHAR: Type = Type::Varchar(None);
    pub const CHAR: Type = Type::Char(None);
    pub const TIME: Type = Type::Time(None);
    pub const INTERVAL: Type = Type::Interval(None);
    pub const TIMETZ: Type = Type::TimeTz(None);
    pub const TIMESTAMP: Type = Type::Timestamp(None);
    pub const TIMESTAMPTZ: Type = Type::TimestampTz(None);

    /// Every built-in type that is not an array, without modifiers.
    pub fn all() -> impl Iterator<Item = Type> {
        ENTRIES.iter().map(|entry| entry.0)
    }

    /// The type of arrays of `self`. As in PostgreSQL, an array of arrays is the same type.
    pub fn array(self) -> Type {
        static ELEMENTS: LazyLock<Mutex<HashSet<&'static Type>>> = LazyLock::new(Mutex::default);
        if let Type::Array(_) = self {
            return self;
        }
        if self.entry().0 == self {
            return Type::Array(&self.entry().0);
        }
        let mut elements = ELEMENTS.lock();
        let element = elements.get(&self).copied().unwrap_or_else(|| Box::leak(Box::new(self)));
        elements.insert(element);
        Type::Array(element)
    }

    /// The type of the values that an array holds.
    pub fn element(self) -> Option<Type> {
        self.declared_element().map(Type::plain)
    }

    /// As [`Type::element`], but it may be a domain.
    pub fn declared_element(self) -> Option<Type> {
        match self.plain() {
            Type::Array(element) => Some(*element),
            Type::Int2Vector => Some(Type::Int2),
            Type::OidVector => Some(Type::Oid),
            _ => None,
        }
    }

    /// The type without its modifier and its domain.
    pub fn base(self) -> Type {
        match self {
            Type::Numeric(_) => Type::NUMERIC,
            Type::Varchar(_) => Type::VARCHAR,
            Type::Char(_) => Type::CHAR,
            Type::Bit(_) => Type::Bit(None),
            Type::VarBit(_) => Type::VarBit(None),
            Type::Time(_) => Type::TIME,
            Type::TimeTz(_) => Type::TIMETZ,
            Type::Interval(_) => Type::INTERVAL,
            Type::Timestamp(_) => Type::TIMESTAMP,
            Type::TimestampTz(_) => Type::TIMESTAMPTZ,
            Type::Array(Type::Domain(_)) => self,
            Type::Array(element) => element.base().array(),
            Type::Domain(_) => self.plain().base(),
            other => other,
        }
    }

    pub fn category(self) -> Category {
        match self {
            Type::Unknown => Category::Unknown,
            Type::Bool => Category::Boolean,
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_) | Type::Oid => {
                Category::Number
            }
            Type::Text | Type::Varchar(_) | Type::Char(_) | Type::Name => Category::String,
            Type::Date | Type::Time(_) | Type::TimeTz(_) | Type::Timestamp(_) | Type::TimestampTz(_) => {
                Category::DateTime
            }
            Type::Interval(_) => Category::Timespan,
            Type::Inet | Type::Cidr => Category::Network,
            Type::Mac | Type::Mac8 | Type::Packed(_) => Category::User,
            Type::Bit(_) | Type::VarBit(_) => Category::BitString,
            Type::Money => Category::Number,
            Type::Range(_) | Type::Multirange(_) => Category::Range,
            Type::Bytea | Type::Uuid | Type::Json | Type::Jsonb | Type::JsonPath => Category::User,
            Type::Void | Type::Internal(Internal::Trigger) => Category::Pseudo,
            Type::Internal(Internal::Cursor) => Category::User,
            Type::Array(_) | Type::Int2Vector | Type::OidVector => Category::Array,
            Type::Internal(Internal::Xid | Internal::Cid | Internal::Lsn | Internal::Tid | Internal::AclItem) => {
                Category::User
            }
            Type::Letter | Type::Internal(_) => Category::Internal,
            Type::Reg(_) => Category::Number,
            Type::Record(_) => Category::Composite,
            Type::Enum(_) => Category::Enum,
            Type::Domain(_) => self.plain().category(),
        }
    }

    /// Whether the type wins ties within its category.
    pub fn is_preferred(self) -> bool {
        matches!(self, Type::Bool | Type::Float8 | Type::Oid | Type::Text | Type::TimestampTz(_) | Type::Interval(_))
            || matches!(self, Type::Inet | Type::VarBit(_))
    }

    /// Whether values can be compared, and so sorted, grouped and indexed.
    pub fn is_comparable(self) -> bool {
        !self.contains(&|ty| matches!(ty, Type::Json | Type::JsonPath))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int2 | Type::Int4 | Type::Int8)
    }

    pub fn oid(self) -> u32 {
        match self {
            Type::Array(element) => element.label().map_or_else(|| self.entry().2, |it| it.oid | ARRAY_OID_BIT),
            _ => self.label().map_or_else(|| self.entry().1, |label| label.oid),
        }
    }

    /// The built-in type that [`Type::oid`] and [`Type::modifier`] describe. This pair is also its stored form.
    pub fn from_oid(oid: u32, modifier: i32) -> Option<Type> {
        let entry = ENTRIES.iter().find(|entry| oid != 0 && (entry.1 == oid || entry.2 == oid))?;
        let inner = modifier.saturating_sub(HEADER);
        let ty = match entry.0 {
            ty if modifier < 0 => ty,
            Type::Numeric(_) => Type::Numeric(Some(Digits {
                precision: (inner >> 16) as u16,
                scale: (((inner & 0x7ff) ^ 0x400) - 0x400) as i16,
            })),
            Type::Varchar(_) => Type::Varchar(u32::try_from(inner).ok()),
            Type::Char(_) => Type::Char(u32::try_from(inner).ok()),
            Type::Bit(_) => Type::Bit(Some(modifier as u32)),
            Type::VarBit(_) => Type::VarBit(Some(modifier as u32)),
            Type::Time(_) => Type::Time(u8::try_from(modifier).ok()),
            Type::Interval(_) => Type::Interval(crate::IntervalShape::from_modifier(modifier)),
            Type::TimeTz(_) => Type::TimeTz(u8::try_from(modifier).ok()),
            Type::Timestamp(_) => Type::Timestamp(u8::try_from(modifier).ok()),
            Type::TimestampTz(_) => Type::TimestampTz(u8::try_from(modifier).ok()),
            ty => ty,
        };
        Some(if entry.1 == oid { ty } else { ty.array() })
    }

    /// PostgreSQL's `typmod`: -1 for none.
    pub fn modifier(self) -> i32 {
        match self {
            Type::Numeric(Some(digits)) => {
                (i32::from(digits.precision) << 16 | i32::from(digits.scale) & 0x7ff) + HEADER
            }
            Type::Varchar(Some(length)) | Type::Char(Some(length)) => length as i32 + HEADER,
            Type::Time(Some(digits))
            | Type::TimeTz(Some(digits))
            | Type::Timestamp(Some(digits))
            | Type::TimestampTz(Some(digits)) => digits.into(),
            Type::Interval(Some(shape)) => shape.modifier(),
            Type::Bit(Some(length)) | Type::VarBit(Some(length)) => length as i32,
            Type::Array(element) => element.modifier(),
            _ => -1,
        }
    }

    /// PostgreSQL's `typlen`: negative for a variable length.
    pub fn wire_size(self) -> i16 {
        match self.plain() {
            Type::Array(_) => -1,
            Type::Enum(_) => 4,
            plain => plain.entry().5,
        }
    }

    /// The name in `pg_type`, such as `int4`. An array gives its element's.
    pub fn catalog_name(self) -> &'static str {
        let named = if let Type::Array(element) = self { *element } else { self };
        named.label().map_or_else(|| self.entry().3, |label| &label.name)
    }

    pub fn from_catalog_name(name: &str) -> Option<Type> {
        ENTRIES.iter().find(|entry| entry.3 == name).map(|entry| entry.0)
    }

    fn entry(self) -> &'static Entry {
        let ty = if let Type::Array(element) = self { *element } else { self };
        let is_same = |entry: &&Entry| match ty {
            Type::Reg(_) | Type::Internal(_) | Type::Packed(_) | Type::Range(_) | Type::Multirange(_) => entry.0 == ty,
            _ => std::mem::discriminant(&entry.0) == std::mem::discriminant(&ty),
        };
        ENTRIES.iter().find(is_same).unwrap_or(&ENTRIES[0])
    }
}

/// The type as SQL spells it, with its modifier.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Numeric(Some(digits)) => write!(f, "numeric({},{})", digits.precision, digits.scale),
            Type::Varchar(Some(length))
            | Type::Char(Some(length))
            | Type::Bit(Some(length))
            | Type::VarBit(Some(length)) => write!(f, "{}({length})", self.entry().4),
            Type::Time(Some(digits)) => write!(f, "time({digits}) without time zone"),
            Type::Interval(Some(shape)) => write!(f, "interval{shape}"),
            Type::TimeTz(Some(digits)) => write!(f, "time({digits}) with time zone"),
            Type::Timestamp(Some(digits)) => write!(f, "timestamp({digits}) without time zone"),
            Type::TimestampTz(Some(digits)) => write!(f, "timestamp({digits}) with time zone"),
            Type::Array(element) => write!(f, "{element}[]"),
            _ if let Some(label) = self.label() => {
                let is_bare = |name: &str| name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
                let quoted = |name: &str| match is_bare(name) {
                    true => name.to_owned(),
                    false => format!("\"{}\"", name.replace('"', "\"\"")),
                };
                match label.schema == "public" || label.schema.starts_with("pg_") {
                    true => f.write_str(&quoted(&label.name)),
                    false => write!(f, "{}.{}", quoted(&label.schema), quoted(&label.name)),
                }
            }
            _ => f.write_str(self.entry().4),
        }
    }
}
