//! The types that users define: records, enums and domains.
//!
//! A [`Type`] points to an immutable description, which is interned by its contents and lives as long as the process.
//! So a type is `Copy`, and says all about itself with no catalog at hand. Altering a type makes a new description,
//! which only the transaction that made it sees until it commits; and two databases never confuse their types.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Named, Result, Type, Value, error};

/// What all descriptions together may take. None is ever freed.
const MOST_BYTES: usize = 256 << 20;
/// How deep records, arrays and domains may lie within each other. Each level doubles the quotes in a value's text.
pub(crate) const MOST_DEPTH: usize = 24;
/// How many types one may be built from, counting each as often as it occurs.
const MOST_PARTS: usize = 100_000;
/// Set in the object id of an array of a defined type. The rest is its element's id.
pub const ARRAY_OID_BIT: u32 = 1 << 30;

/// A type's place in the catalog. The row type of a table has the table's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeLabel {
    pub oid: u32,
    pub schema: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// `None` for the record of unknown shape.
    Row(Option<Vec<Field>>),
    /// In order, each label with the rank that its values compare by. Adding a label leaves the other ranks alone.
    Enum(Vec<(u32, String)>),
    /// The catalog has its constraints and its default.
    Domain(Type),
}

/// Two are equal only if they are the same one.
#[derive(Debug)]
pub struct Description {
    /// `None` for an anonymous record.
    pub label: Option<TypeLabel>,
    pub form: Form,
    depth: usize,
    parts: usize,
}

pub(crate) static ANY_RECORD: Description = Description { label: None, form: Form::Row(None), depth: 1, parts: 1 };

thread_local!(static UNCHARGED: Cell<usize> = const { Cell::new(0) });

type Contents = (Option<TypeLabel>, Form);

impl Type {
    /// An anonymous record.
    pub fn row(fields: Vec<Field>) -> Result<Type> {
        Type::define(None, Form::Row(Some(fields)))
    }

    pub fn define(label: Option<TypeLabel>, form: Form) -> Result<Type> {
        static INTERNED: LazyLock<Mutex<HashMap<Contents, &Description>>> = LazyLock::new(Mutex::default);
        static BYTES: AtomicUsize = AtomicUsize::new(0);
        let size = |ty: Type| {
            ty.innermost_description()
                .map_or((0, 1), |inner| (inner.depth + usize::from(matches!(ty, Type::Array(_))), inner.parts))
        };
        let (depth, parts) = form
            .types()
            .map(size)
            .fold((1, 1), |(depth, parts), inner| (usize::max(depth, inner.0 + 1), parts + inner.1));
        if depth > MOST_DEPTH || parts > MOST_PARTS {
            return Err(error!(STATEMENT_TOO_COMPLEX, "type is nested too deeply"));
        }
        let key = (label, form);
        let mut interned = INTERNED.lock();
        let description = match interned.get(&key) {
            Some(known) => *known,
            None => {
                if BYTES.load(Relaxed) > MOST_BYTES {
                    let error = error!(PROGRAM_LIMIT_EXCEEDED, "too many different types have been described");
                    return Err(error.with_hint("Restart the server."));
                }
                let bytes = 2 * (size_of::<Description>() + key.1.heap_size());
                BYTES.fetch_add(bytes, Relaxed);
                UNCHARGED.set(UNCHARGED.get() + bytes);
                let (label, form) = key.clone();
                *interned.entry(key).or_insert(Box::leak(Box::new(Description { label, form, depth, parts })))
            }
        };
        Ok(match description.form {
            Form::Row(_) => Type::Record(description),
            Form::Enum(_) => Type::Enum(description),
            Form::Domain(_) => Type::Domain(description),
        })
    }

    /// What the descriptions take that this thread has made since the last call, for the caller to charge for good.
    pub fn take_described_bytes() -> usize {
        UNCHARGED.take()
    }

    pub fn description(self) -> Option<&'static Description> {
        if let Type::Record(it) | Type::Enum(it) | Type::Domain(it) = self { Some(it) } else { None }
    }

    /// That of a defined type, but not of its array.
    pub fn label(self) -> Option<&'static TypeLabel> {
        self.description()?.label.as_ref()
    }

    /// That of a defined type, or of the one that this is an array of.
    pub fn named_label(self) -> Option<&'static TypeLabel> {
        self.innermost_description()?.label.as_ref()
    }

    /// Whether the defined type with this id is this one, or a part of it.
    pub fn mentions(self, oid: u32) -> bool {
        self.contains(&|ty| ty.label().is_some_and(|label| label.oid == oid))
    }

    /// The fields of a record whose shape is known.
    pub fn fields(self) -> Option<&'static [Field]> {
        if let Form::Row(fields) = &self.plain().description()?.form { fields.as_deref() } else { None }
    }

    /// The ranks and labels of an enum. Other types have none.
    pub fn enum_labels(self) -> &'static [(u32, String)] {
        if let Some(Description { form: Form::Enum(labels), .. }) = self.description() { labels } else { &[] }
    }

    /// What a domain is declared over, which may be another domain.
    pub fn underlying(self) -> Option<Type> {
        if let Form::Domain(inner) = self.description()?.form { Some(inner) } else { None }
    }

    /// The type that holds a domain's values. Any other type is its own.
    #[inline]
    pub fn plain(mut self) -> Type {
        while let Type::Domain(Description { form: Form::Domain(inner), .. }) = self {
            self = *inner;
        }
        self
    }

    pub fn is_record(self) -> bool {
        matches!(self.plain(), Type::Record(_))
    }

    pub fn holds_domain(self) -> bool {
        self.contains(&|ty| matches!(ty, Type::Domain(_)))
    }

    /// Whether `test` holds of this type or of one that it is built from.
    pub fn contains(self, test: &impl Fn(Type) -> bool) -> bool {
        test(self)
            || match self {
                Type::Array(element) => element.contains(test),
                _ => self.description().is_some_and(|it| it.form.types().any(|inner| inner.contains(test))),
            }
    }

    /// This type, with `new` in place of each earlier description of the same defined type.
    pub fn replacing(self, new: Type) -> Result<Type> {
        let is_old = |ty: Type| ty.label().is_some() && ty.oid() == new.oid();
        if is_old(self) {
            return Ok(new);
        }
        match (self, self.description()) {
            _ if !self.contains(&is_old) => Ok(self),
            (Type::Array(element), _) => Ok(element.replacing(new)?.array()),
            (_, Some(Description { label, form: Form::Domain(inner), .. })) => {
                Type::define(label.clone(), Form::Domain(inner.replacing(new)?))
            }
            (_, Some(Description { label, form: Form::Row(Some(fields)), .. })) => {
                let field = |field: &Field| Ok(Field { name: field.name.clone(), ty: field.ty.replacing(new)? });
                Type::define(label.clone(), Form::Row(Some(fields.iter().map(field).collect::<Result<_>>()?)))
            }
            _ => Ok(self),
        }
    }

    /// A built-in type whose columns have the same form. Storage records this, and so needs no catalog to recover.
    pub fn physical(self) -> Type {
        match self.plain() {
            plain if plain.innermost_description().is_some() => Type::RECORD,
            plain => plain,
        }
    }

    pub(crate) fn enum_value(self, text: &str) -> Result<Value> {
        match self.enum_labels().iter().find(|(_, label)| label == text) {
            Some((rank, _)) => Ok(Named::new(*rank, text).into()),
            None => Err(error!(INVALID_TEXT_REPRESENTATION, "invalid input value for enum {self}: \"{text}\"")),
        }
    }

    fn innermost_description(self) -> Option<&'static Description> {
        if let Type::Array(element) = self { element.description() } else { self.description() }
    }
}

impl Form {
    /// The types that it is directly built from.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        let (fields, inner) = match self {
            Form::Row(Some(fields)) => (&fields[..], None),
            Form::Domain(inner) => (&[][..], Some(*inner)),
            _ => (&[][..], None),
        };
        fields.iter().map(|field| field.ty).chain(inner)
    }

    fn heap_size(&self) -> usize {
        match self {
            Form::Row(fields) => fields.iter().flatten().map(|field| size_of::<Field>() + field.name.len()).sum(),
            Form::Enum(labels) => labels.iter().map(|label| size_of_val(label) + label.1.len()).sum(),
            Form::Domain(_) => 0,
        }
    }
}

impl PartialEq for Description {
    fn eq(&self, other: &Description) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Description {}

impl Hash for Description {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
