//! Constants that name a text search configuration or dictionary.
//!
//! Such a name is looked up now, so that a call with it is immutable, and stored text depends on its object. Where a
//! built-in function takes it, it is also given its meaning: an index and a live view have no catalog to ask.

use weir_functions::{Function, Pattern};
use weir_parser::ast::ObjectName;
use weir_types::search::{built_in_id, built_in_name};
use weir_types::{Named, Reg, Result, Type, Value, error};

use super::Binder;
use crate::{Expr, ObjectId, Used};

impl Binder<'_> {
    pub(super) fn search_constant(&mut self, kind: Reg, text: &str) -> Result<Expr> {
        let (catalog, path) = (self.env.catalog, self.env.search_path);
        let oid = match text.parse() {
            Ok(oid) if catalog.search_meaning(kind, ObjectId(oid)).is_some() => {
                self.found.note_use(ObjectId(oid), "", text);
                oid
            }
            Ok(oid) => oid,
            Err(_) if text == "-" => 0,
            Err(_) => self.search_id(kind, &weir_parser::parse_object_name(text)?)?,
        };
        let name = built_in_name(kind, oid).or_else(|| catalog.search_name(kind, ObjectId(oid), path));
        let named = name.map_or_else(|| Named::bare(oid), |name| Named::new(oid, name));
        Ok(Expr::constant(named.into(), Type::Reg(kind)))
    }

    /// It is never in a value that may be stored, where it would go stale.
    pub(super) fn give_meanings(&self, function: &Function, arguments: &mut [Expr]) {
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            if let Pattern::Exact(Type::Reg(kind @ (Reg::Config | Reg::Dictionary))) = parameter.pattern {
                self.give_meaning(kind, argument);
            }
        }
    }

    fn give_meaning(&self, kind: Reg, expr: &mut Expr) {
        match expr {
            Expr::Case { branches, otherwise, .. } => {
                let results = branches.iter_mut().map(|(_, result)| result).chain([&mut **otherwise]);
                results.for_each(|result| self.give_meaning(kind, result));
            }
            Expr::Coalesce(choices, _) => choices.iter_mut().for_each(|choice| self.give_meaning(kind, choice)),
            _ => {
                let Some(Value::Named(named)) = expr.as_constant() else { return };
                let meaning = self.env.catalog.search_meaning(kind, ObjectId(named.number()));
                *expr =
                    Expr::constant(Named::with_meaning(named.number(), named.name(), meaning).into(), Type::Reg(kind));
            }
        }
    }

    /// In stored text, a name keeps the meaning that it had at first.
    fn search_id(&mut self, kind: Reg, written: &ObjectName) -> Result<u32> {
        let (catalog, ObjectName { schema, name, .. }) = (self.env.catalog, written);
        let is_meant = |used: &&Used| {
            used.name == *name
                && schema.as_ref().is_none_or(|schema| *schema == used.schema)
                && catalog.search_meaning(kind, used.id).is_some()
        };
        let earlier = self.uses.into_iter().flatten().find(is_meant).map(|used| (used.id, &*used.schema));
        let within = |schema: &str| match schema {
            "pg_catalog" => built_in_id(kind, name).map(ObjectId),
            _ => catalog.search_object(kind, schema, name),
        };
        self.env.check_schema(schema.as_deref().filter(|it| *it != "pg_catalog" && self.uses.is_none()), 0)?;
        let listed = schema.as_ref().map_or(self.env.search_path, std::slice::from_ref).iter().map(String::as_str);
        let first = (schema.is_none() && self.uses.is_some()).then_some("pg_catalog");
        let last = schema.is_none().then_some("pg_catalog");
        let mut schemas = first.into_iter().chain(listed).chain(last);
        let found = earlier.or_else(|| schemas.find_map(|schema| Some((within(schema)?, schema))));
        let (id, schema) = found.ok_or_else(|| match schema {
            Some(schema) if !catalog.has_schema(schema) => {
                error!(INVALID_SCHEMA_NAME, "schema \"{schema}\" does not exist")
            }
            _ => weir_types::search::missing(kind, &written.to_string()),
        })?;
        if schema != "pg_catalog" {
            self.found.note_use(id, schema, name);
        }
        Ok(id.0)
    }
}
