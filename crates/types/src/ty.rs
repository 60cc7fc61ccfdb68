//! SQL types, with their modifiers, names and PostgreSQL object ids.

use std::fmt;

use parking_lot::Mutex;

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
    Interval,
    Oid,
    Void,
    /// Built by [`Type::array`], which interns the element type so that `Type` stays `Copy`.
    Array(&'static Type),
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
    Boolean,
    DateTime,
    Number,
    Pseudo,
    String,
    Timespan,
    Unknown,
    User,
}

/// A type with no modifier: its object id, that of its array, `pg_type` name, SQL name and size on the wire.
struct Entry(Type, u32, u32, &'static str, &'static str, i16);

static ENTRIES: [Entry; 20] = [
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
    Entry(Type::Interval, 1186, 1187, "interval", "interval", 16),
    Entry(Type::Oid, 26, 1028, "oid", "oid", 4),
    Entry(Type::Void, 2278, 0, "void", "void", 4),
];

/// PostgreSQL adds the size of a length word to the modifiers of variable-length types.
const HEADER: i32 = 4;

impl Type {
    pub const NUMERIC: Type = Type::Numeric(None);
    pub const VARCHAR: Type = Type::Varchar(None);
    pub const CHAR: Type = Type::Char(None);
    pub const TIME: Type = Type::Time(None);
    pub const TIMESTAMP: Type = Type::Timestamp(None);
    pub const TIMESTAMPTZ: Type = Type::TimestampTz(None);

    /// Every type that is not an array, without modifiers.
    pub fn all() -> impl Iterator<Item = Type> {
        ENTRIES.iter().map(|entry| entry.0)
    }

    /// The type of arrays of `self`. As in PostgreSQL, an array of arrays is the same type.
    pub fn array(self) -> Type {
        static MODIFIED: Mutex<Vec<&'static Type>> = Mutex::new(Vec::new());
        if let Type::Array(_) = self {
            return self;
        }
        if self == self.base() {
            return Type::Array(&self.entry().0);
        }
        let mut modified = MODIFIED.lock();
        Type::Array(modified.iter().copied().find(|known| **known == self).unwrap_or_else(|| {
            let element = Box::leak(Box::new(self));
            modified.push(element);
            element
        }))
    }

    pub fn element(self) -> Option<Type> {
        match self {
            Type::Array(element) => Some(*element),
            _ => None,
        }
    }

    /// The type without its modifier.
    pub fn base(self) -> Type {
        match self {
            Type::Numeric(_) => Type::NUMERIC,
            Type::Varchar(_) => Type::VARCHAR,
            Type::Char(_) => Type::CHAR,
            Type::Time(_) => Type::TIME,
            Type::Timestamp(_) => Type::TIMESTAMP,
            Type::TimestampTz(_) => Type::TIMESTAMPTZ,
            Type::Array(element) => element.base().array(),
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
            Type::Date | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_) => Category::DateTime,
            Type::Interval => Category::Timespan,
            Type::Bytea => Category::User,
            Type::Void => Category::Pseudo,
            Type::Array(_) => Category::Array,
        }
    }

    /// Whether the type wins ties within its category.
    pub fn is_preferred(self) -> bool {
        matches!(self, Type::Bool | Type::Float8 | Type::Oid | Type::Text | Type::TimestampTz(_) | Type::Interval)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int2 | Type::Int4 | Type::Int8)
    }

    pub fn oid(self) -> u32 {
        if self.element().is_some() { self.entry().2 } else { self.entry().1 }
    }

    /// The type that [`Type::oid`] and [`Type::modifier`] describe. This pair is also a type's stored form.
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
            Type::Time(_) => Type::Time(u8::try_from(modifier).ok()),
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
            Type::Time(Some(digits)) | Type::Timestamp(Some(digits)) | Type::TimestampTz(Some(digits)) => digits.into(),
            Type::Array(element) => element.modifier(),
            _ => -1,
        }
    }

    /// PostgreSQL's `typlen`: negative for a variable length.
    pub fn wire_size(self) -> i16 {
        if self.element().is_some() { -1 } else { self.entry().5 }
    }

    /// The name in `pg_type`, such as `int4`. An array gives its element's.
    pub fn catalog_name(self) -> &'static str {
        self.entry().3
    }

    pub fn from_catalog_name(name: &str) -> Option<Type> {
        ENTRIES.iter().find(|entry| entry.3 == name).map(|entry| entry.0)
    }

    fn entry(self) -> &'static Entry {
        let kind = std::mem::discriminant(&self.element().unwrap_or(self));
        ENTRIES.iter().find(|entry| std::mem::discriminant(&entry.0) == kind).unwrap_or(&ENTRIES[0])
    }
}

/// The type as SQL spells it, with its modifier.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Numeric(Some(digits)) => write!(f, "numeric({},{})", digits.precision, digits.scale),
            Type::Varchar(Some(length)) | Type::Char(Some(length)) => write!(f, "{}({length})", self.entry().4),
            Type::Time(Some(digits)) => write!(f, "time({digits}) without time zone"),
            Type::Timestamp(Some(digits)) => write!(f, "timestamp({digits}) without time zone"),
            Type::TimestampTz(Some(digits)) => write!(f, "timestamp({digits}) with time zone"),
            Type::Array(element) => write!(f, "{element}[]"),
            _ => f.write_str(self.entry().4),
        }
    }
}
