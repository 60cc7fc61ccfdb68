//! The attributes of composite types. Adding or dropping one rewrites the tables that use the type.

use weir_parser::ast::{Ident, TypeChange, TypeName};
use weir_plan::TableColumn;
use weir_types::{Error, Field, Form, Result, Type, Value, error};

use super::{reformed, uses};
use crate::catalog::{Comment, Object, UserType};
use crate::ddl::columns;
use crate::session::Session;

pub fn form(session: &mut Session, attributes: &[(Ident, TypeName)]) -> Result<Form> {
    let field = |(name, ty): &(Ident, TypeName)| Ok(Field { name: name.name.clone(), ty: session.share_type(ty)? });
    checked(attributes.iter().map(field).collect::<Result<_>>()?)
}

pub fn alter(session: &mut Session, old: &UserType, change: &TypeChange) -> Result<()> {
    let (Type::Record(_), Some(known)) = (old.ty, old.ty.fields()) else {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a composite type", old.label.name));
    };
    let owner = &old.label.name;
    let place = |Ident { name, position }: &Ident| {
        let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{owner}\" does not exist");
        known.iter().position(|field| field.name == *name).ok_or_else(|| missing().at(*position))
    };
    let unused = |name: &Ident| match place(name) {
        Ok(_) => Err(error!(DUPLICATE_COLUMN, "column \"{}\" of relation \"{owner}\" already exists", name.name)),
        Err(_) => Ok(name.name.clone()),
    };
    let (mut fields, mut sources) = (known.to_vec(), Vec::from_iter((0..known.len()).map(Some)));
    match change {
        TypeChange::AddAttribute(name, ty) => {
            fields.push(Field { name: unused(name)?, ty: session.share_type(ty)? });
            sources.push(None);
        }
        TypeChange::DropAttribute { name, if_exists } => match place(name) {
            Ok(at) => {
                (_, _) = (fields.remove(at), sources.remove(at));
                close_gap(session, old.id(), at as i32 + 1)?;
            }
            Err(missing) => return session.skip_or_fail(*if_exists, missing),
        },
        TypeChange::RenameAttribute { old, new } => fields[place(old)?].name = unused(new)?,
        TypeChange::RetypeAttribute(name, ty) => {
            fields[place(name)?].ty = session.share_type(ty)?;
            uses::check_no_column(session, old.id(), &format!("type \"{owner}\""), "it")?;
        }
        _ => return Err(Error::internal("the change is not one of a composite type")),
    }
    if fields.iter().any(|field| field.ty.mentions(old.label.oid)) {
        return Err(uses::own_member(owner));
    }
    let conversion = |value: &Value| Ok(uses::rearranged(value, &sources));
    let is_reshaped = fields.len() != known.len();
    uses::replace(session, reformed(old, checked(fields)?)?, is_reshaped.then_some(&conversion))?;
    uses::check_texts(session, old.id())
}

/// The comments on the attributes after a dropped one move up with them.
fn close_gap(session: &mut Session, ty: weir_plan::ObjectId, number: i32) -> Result<()> {
    session.delete_comments(ty, Some(number))?;
    let later = Vec::from_iter(session.context.catalog.comments(ty).filter(|it| it.column > number).cloned());
    later.into_iter().try_for_each(|it| session.put(Object::Comment(Comment { column: it.column - 1, ..it })))
}

/// The rules for a table's columns hold for attributes too.
fn checked(fields: Vec<Field>) -> Result<Form> {
    columns::check_count(fields.len())?;
    columns::checked(fields.iter().map(|field| TableColumn::new(&field.name, field.ty)).collect())?;
    Ok(Form::Row(Some(fields)))
}
