//! The stored form of types. A user's type is spelled out wherever it is used, so each object is read on its own.

use serde::{Deserialize, Serialize};
use weir_plan::Domain;
use weir_types::{Field, Form, Type, TypeLabel};

use super::constraint::{StoredCheck, StoredExpression};
use super::each;
use crate::catalog::UserType;

/// The types within each other are listed flat, each after its parts, which it refers to by their places.
#[derive(Serialize, Deserialize)]
pub struct StoredType(Vec<Part>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    BuiltIn(u32, i32),
    Array(usize),
    Row(Option<Label>, Vec<(String, usize)>),
    Enum(Option<Label>, Vec<(u32, String)>),
    Domain(Option<Label>, usize),
}

/// The oid, the schema and the name.
type Label = (u32, String, String);

#[derive(Serialize, Deserialize)]
pub struct StoredUserType {
    ty: StoredType,
    not_null: bool,
    default: Option<StoredExpression>,
    checks: Vec<StoredCheck>,
}

impl From<Type> for StoredType {
    fn from(ty: Type) -> StoredType {
        let mut stored = StoredType(Vec::new());
        stored.push(ty);
        stored
    }
}

impl StoredType {
    /// `None` if a built-in type is unknown.
    pub fn load(self) -> Option<Type> {
        let mut types: Vec<Type> = Vec::new();
        for part in self.0 {
            let define = |label: Option<Label>, form| {
                Type::define(label.map(|(oid, schema, name)| TypeLabel { oid, schema, name }), form).ok()
            };
            let ty = match part {
                Part::BuiltIn(oid, modifier) => Type::from_oid(oid, modifier)?,
                Part::Array(element) => types.get(element)?.array(),
                Part::Row(label, fields) => {
                    let fields = fields.into_iter().map(|(name, at)| Some(Field { name, ty: *types.get(at)? }));
                    define(label, Form::Row(Some(fields.collect::<Option<_>>()?)))?
                }
                Part::Enum(label, labels) => define(label, Form::Enum(labels))?,
                Part::Domain(label, inner) => define(label, Form::Domain(*types.get(inner)?))?,
            };
            types.push(ty);
        }
        types.pop()
    }

    /// Gives the type's place.
    fn push(&mut self, ty: Type) -> usize {
        let label = ty.label().map(|label| (label.oid, label.schema.clone(), label.name.clone()));
        let part = match (ty, ty.description().map(|description| &description.form)) {
            (Type::Array(element), _) => Part::Array(self.push(*element)),
            (_, Some(Form::Row(Some(fields)))) => {
                Part::Row(label, fields.iter().map(|field| (field.name.clone(), self.push(field.ty))).collect())
            }
            (_, Some(Form::Enum(labels))) => Part::Enum(label, labels.clone()),
            (_, Some(Form::Domain(inner))) => Part::Domain(label, self.push(*inner)),
            _ => Part::BuiltIn(ty.oid(), ty.modifier()),
        };
        self.0.push(part);
        self.0.len() - 1
    }
}

impl From<UserType> for StoredUserType {
    fn from(UserType { ty, domain, .. }: UserType) -> StoredUserType {
        let Domain { not_null, default, checks } = domain.as_deref().cloned().unwrap_or_default();
        StoredUserType { ty: ty.into(), not_null, default: default.map(Into::into), checks: each(checks) }
    }
}

impl StoredUserType {
    pub fn load(self) -> Option<UserType> {
        let ty = self.ty.load()?;
        let domain =
            Domain { not_null: self.not_null, default: self.default.map(Into::into), checks: each(self.checks) };
        Some(UserType { label: ty.label()?.clone(), ty, domain: ty.underlying().map(|_| domain.into()) })
    }
}
