//! Between the names of objects and their ids, for `regclass` and its kin.

use std::sync::LazyLock;

use weir_functions::{Context, Pattern, Registry};
use weir_parser::quote_identifier;
use weir_plan::ObjectId;
use weir_types::{Error, Reg, Result, Type, error};

use super::context::SessionContext;
use crate::catalog::Object;
use crate::settings::split_names;
use crate::{ddl, stack};

/// The built-in functions are numbered from here in order of name, below the ids of users' objects.
const FIRST_FUNCTION: u32 = 100;

/// One overload of a function.
struct Signature {
    oid: u32,
    schema: String,
    name: String,
    inputs: Vec<Pattern>,
}

impl SessionContext {
    pub(super) fn id_of(&self, kind: Reg, text: &str) -> Result<u32> {
        match kind {
            Reg::Class => self.relation_oid(text),
            Reg::Type => self.parse_type(text).map(Type::oid),
            Reg::Proc | Reg::Procedure => self.function_id(text, kind == Reg::Procedure),
            Reg::Oper | Reg::Operator | Reg::Collation => Err(Error::unsupported("looking this kind of name up")),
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

    pub(super) fn name_of(&self, kind: Reg, oid: u32) -> Option<String> {
        let object = self.catalog.object(ObjectId(oid));
        match (kind, object) {
            (Reg::Class, _) => {
                let (schema, name) = self.class_name(oid)?;
                Some(self.shortest(schema, name, |schema| self.catalog.holder(schema, name).is_some()))
            }
            (Reg::Type, _) => self.catalog.type_by_oid(oid).map(|ty| self.type_name(ty)),
            (Reg::Namespace, Some(Object::Schema(schema))) => Some(quote_identifier(&schema.name).into_owned()),
            (Reg::Role, Some(Object::Role(role))) => Some(quote_identifier(&role.name).into_owned()),
            (Reg::Proc | Reg::Procedure, _) => self.function_name(oid, kind == Reg::Procedure),
            _ => None,
        }
    }

    fn class_name(&self, oid: u32) -> Option<(&str, &str)> {
        if let Some(relation) = self.catalog.relation(ObjectId(oid)) {
            return Some((&relation.table.schema, &relation.table.name));
        }
        self.catalog.relations().into_iter().find_map(|relation| {
            let index = relation.table.indexes.iter().find(|index| index.id.0 == oid)?;
            Some((&*relation.table.schema, &*index.name))
        })
    }

    fn parse_type(&self, text: &str) -> Result<Type> {
        let defined = |schema: &str, name: &str| self.catalog.type_named(schema, name);
        let found = stack::deep(|| weir_parser::parse_type_name(text))
            .and_then(|name| weir_plan::resolve_type_among(&name, &self.search_path(true), &defined));
        found.map_err(|mut error| {
            error.position = None;
            error
        })
    }

    fn type_name(&self, ty: Type) -> String {
        let Some(label) = ty.named_label() else { return ty.to_string() };
        let name =
            self.shortest(&label.schema, &label.name, |schema| self.catalog.type_named(schema, &label.name).is_some());
        if matches!(ty, Type::Array(_)) { name + "[]" } else { name }
    }

    /// Without the schema, if that is the first on the search path that `has` such a name.
    fn shortest(&self, schema: &str, name: &str, has: impl Fn(&str) -> bool) -> String {
        let name = quote_identifier(name);
        match self.search_path(true).into_iter().find(|searched| has(searched)) {
            Some(first) if first == schema => name.into_owned(),
            _ => format!("{}.{name}", quote_identifier(schema)),
        }
    }

    fn function_id(&self, text: &str, with_inputs: bool) -> Result<u32> {
        let (name, inputs) = match text.trim_end().strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            _ if !with_inputs => (text, None),
            Some((name, list)) => (name, Some(self.parse_inputs(list)?)),
            None => return Err(error!(INVALID_TEXT_REPRESENTATION, "expected a list of types in parentheses")),
        };
        let parts = split_names(name, '.').unwrap_or_default();
        let (schemas, name) = match &parts[..] {
            [name] => (self.search_path(true), name),
            [schema, name] => (vec![schema.clone()], name),
            _ => return Err(invalid_name()),
        };
        let mut found = self.signatures(|_, known| known == name);
        found.retain(|it| schemas.contains(&it.schema) && inputs.as_ref().is_none_or(|inputs| it.inputs == *inputs));
        found.sort_by_key(|it| schemas.iter().position(|schema| *schema == it.schema));
        match &found[..] {
            [] => Err(error!(UNDEFINED_FUNCTION, "function \"{text}\" does not exist")),
            [_, _, ..] if !with_inputs => Err(error!(AMBIGUOUS_FUNCTION, "more than one function named \"{text}\"")),
            [first, ..] => Ok(first.oid),
        }
    }

    fn parse_inputs(&self, list: &str) -> Result<Vec<Pattern>> {
        let mut depth = 0;
        let ends_type = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let names = list.split(ends_type).filter(|_| !list.trim().is_empty());
        names.map(|name| self.parse_type(name).map(|ty| Pattern::Exact(ty.base()))).collect()
    }

    fn function_name(&self, oid: u32, with_inputs: bool) -> Option<String> {
        let Signature { schema, name, inputs, .. } = self.signatures(|known, _| known == oid).pop()?;
        let namesakes = self.signatures(|_, known| known == name);
        let is_enough = with_inputs || namesakes.iter().filter(|other| other.schema == schema).count() == 1;
        let shown = self.shortest(&schema, &name, |schema| is_enough && namesakes.iter().any(|it| it.schema == schema));
        let inputs = inputs.iter().map(Pattern::to_string).collect::<Vec<_>>().join(",");
        Some(if with_inputs { format!("{shown}({inputs})") } else { shown })
    }

    fn signatures(&self, wanted: impl Fn(u32, &str) -> bool) -> Vec<Signature> {
        static BUILT_IN: LazyLock<Registry> = LazyLock::new(Registry::builtin);
        let mut all = Vec::new();
        for (oid, function) in (FIRST_FUNCTION..).zip(BUILT_IN.iter()).filter(|(oid, it)| wanted(*oid, it.name)) {
            let inputs = function.parameters.iter().map(|parameter| parameter.pattern).collect();
            all.push(Signature { oid, schema: "pg_catalog".to_owned(), name: function.name.to_owned(), inputs });
        }
        for object in self.catalog.objects() {
            if let Object::Function(it) = object
                && wanted(it.id.0, &it.name)
            {
                let (schema, name) = (it.schema.clone(), it.name.clone());
                all.push(Signature { oid: it.id.0, schema, name, inputs: it.input_patterns().collect() });
            }
        }
        all
    }
}

fn only_name(text: &str) -> Result<String> {
    split_names(text, '.').filter(|parts| parts.len() == 1).and_then(|mut parts| parts.pop()).ok_or_else(invalid_name)
}

fn invalid_name() -> Error {
    error!(INVALID_NAME, "invalid name syntax")
}
