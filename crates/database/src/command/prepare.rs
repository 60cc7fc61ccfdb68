//! `PREPARE`, `EXECUTE` and `DEALLOCATE`. They share their names with the extended protocol's statements.

use std::sync::Arc;

use weir_exec::Scalar;
use weir_parser::ast::{Execute, Expr, Ident, Prepare};
use weir_types::{Error, Result, Type, Value, error};

use crate::session::{Body, Prepared, Running, Session};
use crate::{Client, Tag};

pub fn prepare(session: &mut Session, prepare: &Prepare) -> Result<Tag> {
    let resolve = |ty: &weir_parser::ast::TypeName| match &*ty.name {
        "unknown" if !ty.array => Ok(weir_types::Type::Unknown),
        _ => session.resolve_type(ty),
    };
    let types = prepare.parameter_types.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    let types: Vec<_> = types.into_iter().map(|ty| if ty.underlying().is_some() { ty } else { ty.base() }).collect();
    let mut prepared = session.prepare_parsed(&prepare.statement.text, prepare.statement.node.clone(), &types)?;
    prepared.origin.command = Some(session.peer.activity.lock().query.as_str().into());
    session.add_statement(&prepare.name.name, prepared).map(|()| Tag::new("PREPARE"))
}

pub fn execute(session: &mut Session, execute: &Execute, client: &mut dyn Client) -> Result<Running> {
    session.hold_parameters(&session.statement(&execute.name.name)?.description.parameters)?;
    let (prepared, values) = resolve(session, execute)?;
    session.start_prepared(&prepared, values, client)
}

pub fn deallocate(session: &mut Session, name: Option<&Ident>) -> Result<Tag> {
    let Some(Ident { name, .. }) = name else {
        session.statements.retain(|name, _| name.is_empty());
        return Ok(Tag::new("DEALLOCATE ALL"));
    };
    session.statement(name)?;
    session.statements.remove(name);
    Ok(Tag::new("DEALLOCATE"))
}

/// The statement that `EXECUTE` names, and the values of its arguments.
pub fn resolve(session: &mut Session, execute: &Execute) -> Result<(Arc<Prepared>, Vec<Value>)> {
    let name = &execute.name.name;
    let prepared = session.statement(name)?;
    if !matches!(prepared.body, Body::Plan(_)) {
        return Err(Error::unsupported("EXECUTE of a statement other than SELECT, INSERT, UPDATE or DELETE"));
    }
    let (types, given) = (&prepared.description.parameters, execute.arguments.len());
    if !types.is_empty() && given != types.len() {
        return Err(error!(SYNTAX_ERROR, "wrong number of parameters for prepared statement \"{name}\"")
            .with_detail(format!("Expected {} parameters but got {given}.", types.len())));
    }
    let values = execute.arguments.iter().zip(types.iter()).enumerate();
    let values =
        values.map(|(index, (argument, ty))| evaluate(session, argument, index, *ty)).collect::<Result<_>>()?;
    Ok((prepared, values))
}

fn evaluate(session: &mut Session, argument: &Expr, index: usize, ty: Type) -> Result<Value> {
    let ty = session.context.catalog.current_type(ty);
    let planned = session.bind(&[], |environment| weir_plan::plan_argument(argument, index, ty, environment))?;
    let expr = session.permitted(planned)?;
    crate::stack::with(crate::stack::needed_by(&expr), || {
        let scalar = Scalar::calling(&expr)?;
        scalar.call(&mut vec![Value::Null; scalar.slots()], &[], session, weir_exec::Origin::default())
    })
}
