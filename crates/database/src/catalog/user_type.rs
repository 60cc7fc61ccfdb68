//! Enums, composite types and domains, and the row types of relations.

use std::sync::Arc;

use weir_plan::{Domain, ObjectId, StoredExpr};
use weir_types::{ARRAY_OID_BIT, Form, Result, Type, TypeLabel};

use super::{Catalog, Object, type_object};

/// Every column, field and signature that uses the type holds its description too, and is changed along with it.
#[derive(Clone)]
pub struct UserType {
    pub label: TypeLabel,
    pub ty: Type,
    pub domain: Option<Arc<Domain>>,
}

impl UserType {
    pub fn new(label: TypeLabel, form: Form, domain: Option<Domain>) -> Result<UserType> {
        Ok(UserType { ty: Type::define(Some(label.clone()), form)?, label, domain: domain.map(Arc::new) })
    }

    pub fn id(&self) -> ObjectId {
        ObjectId(self.label.oid)
    }

    pub fn form(&self) -> Form {
        self.ty.description().map_or(Form::Row(None), |description| description.form.clone())
    }

    /// Its default and its checks.
    pub fn expressions(&self) -> impl Iterator<Item = &StoredExpr> {
        self.domain.iter().flat_map(|domain| domain.default.iter().chain(domain.checks.iter().map(|check| &check.expr)))
    }

    pub(super) fn references(&self) -> Vec<ObjectId> {
        let named = self.expressions().flat_map(|expr| {
            expr.uses.iter().map(|used| used.id).chain(expr.sequences.iter().map(|(_, sequence)| *sequence))
        });
        self.form().types().filter_map(type_object).chain(named).filter(|id| *id != self.id()).collect()
    }
}

impl From<UserType> for Object {
    fn from(ty: UserType) -> Object {
        Object::Type(ty)
    }
}

impl Catalog {
    pub fn user_type(&self, id: ObjectId) -> Option<&UserType> {
        if let Object::Type(ty) = self.objects.get(&id)? { Some(ty) } else { None }
    }

    pub fn user_type_named(&self, schema: &str, name: &str) -> Option<&UserType> {
        self.user_type(*self.types.get(&(schema.to_owned(), name.to_owned()))?)
    }

    /// In order of id.
    pub fn user_types(&self) -> Vec<&UserType> {
        let mut types: Vec<_> = self.types.values().filter_map(|id| self.user_type(*id)).collect();
        types.sort_unstable_by_key(|ty| ty.id());
        types
    }

    /// A user's type or the row type of a relation.
    pub fn type_named(&self, schema: &str, name: &str) -> Option<Type> {
        let table = || self.holder(schema, name).map(|relation| &relation.table).filter(|table| table.name == name);
        self.type_by_oid(self.user_type_named(schema, name).map(UserType::id).or_else(|| Some(table()?.id))?.0)
    }

    /// Any type, built in or not.
    pub fn type_by_oid(&self, oid: u32) -> Option<Type> {
        let ty = match self.objects.get(&ObjectId(oid & !ARRAY_OID_BIT)) {
            Some(Object::Type(defined)) => defined.ty,
            Some(Object::Relation(relation)) if relation.sequence.is_none() => relation.table.row_type().ok()?,
            _ => return Type::from_oid(oid, -1),
        };
        Some(if oid & ARRAY_OID_BIT == 0 { ty } else { ty.array() })
    }

    /// The type as it is now described, if it is a user's and still exists.
    pub fn current_type(&self, ty: Type) -> Type {
        ty.named_label().and_then(|_| self.type_by_oid(ty.oid())).unwrap_or(ty)
    }
}
