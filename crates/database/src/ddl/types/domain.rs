//! The defaults and constraints of domains.

use std::collections::BTreeSet;

use weir_exec::Scalar;
use weir_parser::ast::{CheckConstraint, Ident, TypeChange, TypeName};
use weir_plan::{Check, Domain, TableColumn};
use weir_types::{Error, Form, Result, Type, TypeLabel, Value, error};

use super::uses;
use crate::catalog::UserType;
use crate::ddl::columns;
use crate::session::Session;

pub fn create(session: &mut Session, label: TypeLabel, over: &TypeName, changes: &[TypeChange]) -> Result<UserType> {
    let inner = session.share_type(over)?;
    if columns::is_pseudo(inner) {
        return Err(error!(DATATYPE_MISMATCH, "\"{}\" is not a valid base type for a domain", over.name));
    }
    let mut domain = Domain::default();
    changes.iter().try_for_each(|change| edit(session, &label.name, inner, &mut domain, change))?;
    UserType::new(label, Form::Domain(inner), Some(domain))
}

pub fn alter(session: &mut Session, old: &UserType, change: &TypeChange) -> Result<()> {
    let (Some(inner), Some(before)) = (old.ty.underlying(), old.domain.as_deref()) else {
        return Err(error!(WRONG_OBJECT_TYPE, "{} is not a domain", old.ty));
    };
    let mut domain = before.clone();
    edit(session, &old.label.name, inner, &mut domain, change)?;
    let rules = |domain: &Domain| (domain.not_null, BTreeSet::from_iter(domain.checks.iter().map(|check| check.id)));
    if rules(&domain) != rules(before) {
        uses::check_no_live_view_names(session, old)?;
    }
    if domain.not_null && !before.not_null {
        uses::test_values(session, old.id(), &|value, _, _| Ok(!value.is_null()), &|table, column| {
            error!(NOT_NULL_VIOLATION, "column \"{column}\" of table \"{table}\" contains null values")
        })?;
    }
    let was_valid = |check: &Check| before.checks.iter().any(|known| known.id == check.id && known.validated);
    for check in domain.checks.iter().filter(|check| check.validated && !was_valid(check)) {
        let planned = session.bind(&[], |environment| weir_plan::plan_domain_check(&check.expr, inner, environment))?;
        let test = Scalar::calling(&session.permitted(planned)?)?;
        let passes = |value: &Value, table, session: &mut Session| {
            let mut slots = vec![value.clone(); test.slots().max(1)];
            Ok(session.compute_for_rewrite(table, &test, &mut slots)?.as_bool() != Some(false))
        };
        uses::test_values(session, old.id(), &passes, &|table, column| {
            let place = format!("column \"{column}\" of table \"{table}\"");
            error!(CHECK_VIOLATION, "{place} contains values that violate the new constraint")
        })?;
    }
    uses::replace(session, UserType { domain: Some(domain.into()), ..old.clone() }, None)
}

fn edit(session: &mut Session, name: &str, inner: Type, domain: &mut Domain, change: &TypeChange) -> Result<()> {
    let place = |domain: &Domain, Ident { name: wanted, .. }: &Ident| {
        let missing = || error!(UNDEFINED_OBJECT, "constraint \"{wanted}\" of domain \"{name}\" does not exist");
        domain.checks.iter().position(|check| check.name == *wanted).ok_or_else(missing)
    };
    let unused = |domain: &Domain, wanted: &Ident| match place(domain, wanted) {
        Ok(_) => Err(error!(DUPLICATE_OBJECT, "constraint \"{}\" for domain \"{name}\" already exists", wanted.name)),
        Err(_) => Ok(wanted.name.clone()),
    };
    match change {
        TypeChange::SetNotNull(not_null) => domain.not_null = *not_null,
        TypeChange::SetDefault(default) => {
            let mut column = TableColumn::new(name, inner);
            default.iter().try_for_each(|default| columns::set_default(session, &mut column, default))?;
            domain.default = column.default;
        }
        TypeChange::AddCheck(CheckConstraint { name: given, expr, not_valid, .. }) => {
            let name = given.as_ref().map_or_else(|| Ok(invented_name(domain, name)), |given| unused(domain, given))?;
            let expr =
                columns::define(session, |environment| weir_plan::define_domain_check(expr, inner, environment))?;
            domain.checks.push(Check { id: session.new_id(), name, expr, validated: !not_valid });
        }
        TypeChange::DropCheck { name, if_exists } => match place(domain, name) {
            Ok(at) => session.delete_comments(domain.checks.remove(at).id, None)?,
            Err(missing) => session.skip_or_fail(*if_exists, missing)?,
        },
        TypeChange::RenameCheck { old, new } => {
            let (at, new) = (place(domain, old)?, unused(domain, new)?);
            domain.checks[at].name = new;
        }
        TypeChange::ValidateCheck(name) => {
            let at = place(domain, name)?;
            domain.checks[at].validated = true;
        }
        _ => return Err(Error::internal("the change is not one of a domain")),
    }
    domain.checks.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(())
}

fn invented_name(domain: &Domain, owner: &str) -> String {
    let mut name = format!("{owner}_check");
    for number in 1.. {
        if domain.checks.iter().all(|check| check.name != name) {
            break;
        }
        name = format!("{owner}_check{number}");
    }
    name
}
