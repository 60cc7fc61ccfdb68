//! Between the names of objects and their ids, for `regclass` and its kin.

use weir_functions::Context;
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Routine};
use weir_types::{Error, Reg, Result, Type, error};

use super::context::SessionContext;
use crate::catalog::Object;
use crate::settings::split_names;
use crate::system::{self, COLLATIONS, OPERATORS, pattern_oid, pseudo_type_name, pseudo_type_named};
use crate::{ddl, stack};

/// One overload of a function.
struct Signature {
    oid: u32,
    inputs: Vec<u32>,
}

impl SessionContext {
    pub(super) fn id_of(&self, kind: Reg, text: &str) -> Result<u32> {
        match kind {
            Reg::Class => self.relation_oid(text),
            Reg::Type => self.type_id(text),
            Reg::Proc | Reg::Procedure => self.function_id(text, kind == Reg::Procedure),
            Reg::Oper | Reg::Operator => self.operator_id(text, kind == Reg::Operator),
            Reg::Collation => {
                let name = only_name(text.strip_prefix("pg_catalog.").unwrap_or(text))?;
                let missing = || error!(UNDEFINED_OBJECT, "collation \"{name}\" for encoding \"UTF8\" does not exist");
                COLLATIONS.iter().find(|(_, known)| *known == name).map(|(oid, _)| *oid).ok_or_else(missing)
            }
            Reg::Config | Reg::Dictionary => Ok(self.search_id(kind, &weir_parser::parse_object_name(text)?)?.0),
            Reg::Namespace => {
                let name = only_name(text)?;
                self.catalog.schema(&name).map(|id| id.0).ok_or_else(|| ddl::no_schema(&name))
            }
            Reg::Role => {
                let name = only_name(text)?;
                let missing = || error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist");
                self.catalog.role(&name).map(|role| role.id.0).ok_or_else(missing)
            }
        }
    }

    /// As SQL writes it, with its schema if the search path would not find it.
    pub fn name_of(&self, kind: Reg, oid: u32) -> Option<String> {
        match (kind, self.catalog.object(ObjectId(oid))) {
            (Reg::Class, _) => Some(qualified(self.class_name(oid)?, self.is_visible(kind, oid)?)),
            (Reg::Type, _) => self.type_name(oid),
            (Reg::Namespace, Some(Object::Schema(schema))) => Some(quote_identifier(&schema.name).into_owned()),
            (Reg::Role, Some(Object::Role(role))) => Some(quote_identifier(&role.name).into_owned()),
            (Reg::Proc | Reg::Procedure, _) => {
                let (name, inputs) = self.function(oid)?;
                let shown = qualified(name, self.is_visible(kind, oid)?);
                Some(if kind == Reg::Proc { shown } else { format!("{shown}({})", self.type_names(&inputs)) })
            }
            (Reg::Oper, _) => {
                let name = system::operator(oid)?.name;
                let is_alone = OPERATORS.iter().filter(|other| other.name == name).count() == 1;
                Some(if is_alone { name.to_owned() } else { format!("pg_catalog.{name}") })
            }
            (Reg::Operator, _) => {
                system::operator(oid).map(|it| format!("{}({})", it.name, self.type_names(&[it.left, it.right])))
            }
            (Reg::Config | Reg::Dictionary, _) => {
                self.catalog.search_name(kind, ObjectId(oid), &self.search_path(true))
            }
            (Reg::Collation, _) => Some(quote_identifier(COLLATIONS.iter().find(|it| it.0 == oid)?.1).into_owned()),
            _ => None,
        }
    }

    /// Whether an object is the first that the search path finds by its name. For
    /// [`Reg::Procedure`], by its name and its inputs.
    pub fn is_visible(&self, kind: Reg, oid: u32) -> Option<bool> {
        let is_first = |schema: &str, has: &dyn Fn(&str) -> bool| {
            Some(self.search_path(true).iter().find(|searched| has(searched)).is_some_and(|first| first == schema))
        };
        match kind {
            Reg::Class => {
                let (schema, name) = self.class_name(oid)?;
                is_first(schema, &|schema| self.class_in(schema, name).is_some())
            }
            Reg::Config | Reg::Dictionary => {
                self.catalog.is_search_visible(kind, ObjectId(oid), &self.search_path(true))
            }
            Reg::Type => {
                let (schema, name) = match self.catalog.type_by_oid(oid) {
                    Some(ty) => (ty.named_label().map_or("pg_catalog", |label| &*label.schema), ty.catalog_name()),
                    None => ("pg_catalog", pseudo_type_name(oid)?),
                };
                is_first(schema, &|schema| self.has_type(schema, name))
            }
            _ => {
                let ((schema, name), inputs) = self.function(oid)?;
                let is_rival = |other: &Signature| kind == Reg::Proc || other.inputs == inputs;
                let is_alone = kind == Reg::Procedure || self.overloads(schema, name).len() == 1;
                Some(is_alone && is_first(schema, &|schema| self.overloads(schema, name).iter().any(is_rival))?)
            }
        }
    }

    /// The oid of a relation, an index or a composite type.
    pub(super) fn class_in(&self, schema: &str, name: &str) -> Option<u32> {
        let Some(holder) = self.catalog.holder(schema, name) else {
            let composite = self.catalog.user_type_named(schema, name).filter(|it| matches!(it.ty, Type::Record(_)));
            return composite.map(|defined| defined.label.oid);
        };
        Some(holder.table.indexes.iter().find(|index| index.name == name).map_or(holder.table.id, |index| index.id).0)
    }

    fn class_name(&self, oid: u32) -> Option<(&str, &str)> {
        match self.catalog.object(ObjectId(oid)) {
            Some(Object::Type(defined)) if !matches!(defined.ty, Type::Record(_)) => None,
            Some(object @ (Object::Relation(_) | Object::Type(_))) => object.schema_and_name(),
            _ => self.catalog.index(ObjectId(oid)).map(|(table, index)| (&*table.schema, &*index.name)),
        }
    }

    fn has_type(&self, schema: &str, name: &str) -> bool {
        (schema == "pg_catalog" && (Type::from_catalog_name(name).is_some() || pseudo_type_named(name).is_some()))
            || self.catalog.user_type_named(schema, name).is_some()
            || self.catalog.holder(schema, name).is_some_and(|it| it.table.name == name && it.sequence.is_none())
    }

    fn type_id(&self, text: &str) -> Result<u32> {
        let bare =
            text.trim().strip_prefix("pg_catalog.").unwrap_or(text.trim()).trim_matches('"').to_ascii_lowercase();
        if let Some(oid) = pseudo_type_named(&bare).or((bare == "unknown").then(|| Type::Unknown.oid())) {
            return Ok(oid);
        }
        let defined = |schema: &str, name: &str| self.catalog.type_named(self.schema(schema), name);
        let found = stack::deep(|| weir_parser::parse_type_name(text))
            .and_then(|name| weir_plan::resolve_type_among(&name, &self.search_path(true), &defined));
        found.map(Type::oid).map_err(|mut error| {
            error.position = None;
            error
        })
    }

    fn type_name(&self, oid: u32) -> Option<String> {
        let Some(ty) = self.catalog.type_by_oid(oid) else {
            return Some(quote_identifier(pseudo_type_name(oid)?).into_owned());
        };
        let Some(label) = ty.named_label() else { return Some(ty.to_string()) };
        let name = qualified((&label.schema, &label.name), self.is_visible(Reg::Type, oid)?);
        Some(if matches!(ty, Type::Array(_)) { name + "[]" } else { name })
    }

    fn type_names(&self, oids: &[u32]) -> String {
        Vec::from_iter(oids.iter().map(|oid| self.type_name(*oid).unwrap_or_else(|| "NONE".to_owned()))).join(",")
    }

    fn function_id(&self, text: &str, with_inputs: bool) -> Result<u32> {
        let (name, inputs) = self.name_and_inputs(text, with_inputs)?;
        let parts = split_names(name, '.').unwrap_or_default();
        let (schemas, name) = match &parts[..] {
            [name] => (self.search_path(true), name),
            [schema, name] => (vec![self.schema(schema).to_owned()], name),
            _ => return Err(invalid_name()),
        };
        let mut found: Vec<_> = schemas.iter().flat_map(|schema| self.overloads(schema, name)).collect();
        found.retain(|overload| inputs.as_ref().is_none_or(|inputs| overload.inputs == *inputs));
        match &found[..] {
            [] => Err(error!(UNDEFINED_FUNCTION, "function \"{text}\" does not exist")),
            [first, rest @ ..] if rest.iter().all(|hidden| hidden.inputs == first.inputs) => Ok(first.oid),
            _ => Err(error!(AMBIGUOUS_FUNCTION, "more than one function named \"{text}\"")),
        }
    }

    fn operator_id(&self, text: &str, with_inputs: bool) -> Result<u32> {
        let (name, inputs) = self.name_and_inputs(text, with_inputs)?;
        let name = name.trim().strip_prefix("pg_catalog.").unwrap_or(name.trim());
        let named = OPERATORS.iter().filter(|operator| operator.name == name);
        let mut found = named.filter(|it| inputs.as_ref().is_none_or(|inputs| *inputs == [it.left, it.right]));
        match (found.next(), found.next()) {
            (None, _) => Err(error!(UNDEFINED_FUNCTION, "operator does not exist: {text}")),
            (_, Some(_)) if !with_inputs => Err(error!(AMBIGUOUS_FUNCTION, "more than one operator named {text}")),
            (Some(first), _) => Ok(first.oid),
        }
    }

    /// `NONE`, the left operand of a prefix operator, has the oid 0.
    fn name_and_inputs<'t>(&self, text: &'t str, with_inputs: bool) -> Result<(&'t str, Option<Vec<u32>>)> {
        let malformed = |side| error!(INVALID_TEXT_REPRESENTATION, "expected a {side} parenthesis");
        if !with_inputs {
            return Ok((text, None));
        }
        let (name, list) = text.split_once('(').ok_or_else(|| malformed("left"))?;
        let list = list.trim_end().strip_suffix(')').ok_or_else(|| malformed("right"))?;
        let mut depth = 0;
        let ends_type = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let names = list.split(ends_type).filter(|_| !list.trim().is_empty());
        let oids = names.map(|name| if name.trim().eq_ignore_ascii_case("none") { Ok(0) } else { self.type_id(name) });
        Ok((name, Some(oids.collect::<Result<_>>()?)))
    }

    /// Its schema and name, and the types of its inputs.
    fn function(&self, oid: u32) -> Option<((&str, &str), Vec<u32>)> {
        match self.catalog.routine(ObjectId(oid)) {
            Some(routine) => Some(((&routine.schema, &routine.name), inputs(routine))),
            None => system::built_in(oid).map(|function| ((function.schema, &*function.name), function.inputs.clone())),
        }
    }

    fn overloads(&self, schema: &str, name: &str) -> Vec<Signature> {
        let built_in = system::built_ins_named(name).filter(|function| function.schema == schema);
        let built_in = built_in.map(|function| Signature { oid: function.oid, inputs: function.inputs.clone() });
        let defined = self.catalog.routines(schema, name).into_iter();
        built_in.chain(defined.map(|routine| Signature { oid: routine.id.0, inputs: inputs(&routine) })).collect()
    }
}

fn inputs(routine: &Routine) -> Vec<u32> {
    routine.input_patterns().map(pattern_oid).collect()
}

fn qualified((schema, name): (&str, &str), is_visible: bool) -> String {
    let name = quote_identifier(name);
    if is_visible { name.into_owned() } else { format!("{}.{name}", quote_identifier(schema)) }
}

fn only_name(text: &str) -> Result<String> {
    split_names(text, '.').filter(|parts| parts.len() == 1).and_then(|mut parts| parts.pop()).ok_or_else(invalid_name)
}

fn invalid_name() -> Error {
    error!(INVALID_NAME, "invalid name syntax")
}
