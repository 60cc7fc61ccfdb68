//! Users' text search configurations and dictionaries.
//!
//! The extension `unaccent` stands for its own dictionary, which so has its id and its schema, and goes when it does.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_parser::ast::NamedKind;
use weir_parser::quote_identifier;
use weir_plan::ObjectId;
use weir_tsearch::{Configuration, Dictionary, Kind, Mapped};
use weir_types::search::{built_in_id, built_in_name};
use weir_types::{Meaning, Reg, Result};

use super::{Catalog, Object};

pub const UNACCENT: &str = "unaccent";

#[derive(Clone)]
pub struct SearchObject {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub form: SearchForm,
}

/// For each kind of token in turn, the ids of its dictionaries.
pub type Mappings = Box<[Vec<u32>; Kind::COUNT]>;

/// This is also its stored form.
#[derive(Clone, Serialize, Deserialize)]
pub enum SearchForm {
    Configuration(Mappings),
    Dictionary(Template, Vec<(String, String)>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Template {
    Simple,
    Snowball,
}

impl Template {
    pub fn name(self) -> &'static str {
        if self == Template::Simple { "simple" } else { "snowball" }
    }

    pub fn dictionary(self, options: &[(String, String)]) -> Result<Dictionary> {
        if self == Template::Simple { Dictionary::simple(options) } else { Dictionary::snowball(options) }
    }
}

impl SearchObject {
    pub fn kind(&self) -> NamedKind {
        match self.form {
            SearchForm::Configuration(_) => NamedKind::SearchConfiguration,
            SearchForm::Dictionary(..) => NamedKind::SearchDictionary,
        }
    }

    /// The dictionaries that it maps to, unless they are built in.
    pub fn references(&self) -> Vec<ObjectId> {
        let SearchForm::Configuration(mappings) = &self.form else { return Vec::new() };
        let own = mappings.iter().flatten().filter(|oid| built_in_name(Reg::Dictionary, **oid).is_none());
        own.map(|oid| ObjectId(*oid)).collect()
    }
}

impl Catalog {
    /// In order of id.
    pub fn search_objects(&self, kind: Reg) -> impl Iterator<Item = &SearchObject> {
        let kind = if kind == Reg::Config { NamedKind::SearchConfiguration } else { NamedKind::SearchDictionary };
        self.listed_of(kind).filter_map(|object| if let Object::Search(it) = object { Some(&**it) } else { None })
    }

    /// It may be built in.
    pub fn search_id(&self, kind: Reg, schema: &str, name: &str) -> Option<ObjectId> {
        let built_in = built_in_id(kind, name).filter(|_| schema == "pg_catalog").map(ObjectId);
        built_in.or_else(|| self.search_names(kind).find(|it| it.1 == (schema, name)).map(|(id, _)| id))
    }

    /// Its schema and its name. It may be built in.
    pub fn search_place(&self, kind: Reg, id: ObjectId) -> Option<(&str, String)> {
        let own = || self.search_names(kind).find(|it| it.0 == id).map(|(_, (schema, name))| (schema, name.to_owned()));
        built_in_name(kind, id.0).map(|name| ("pg_catalog", name)).or_else(own)
    }

    /// Whether it is the first that the search path finds by its name.
    pub fn is_search_visible(&self, kind: Reg, id: ObjectId, path: &[String]) -> Option<bool> {
        let (_, name) = self.search_place(kind, id)?;
        Some(path.iter().find_map(|schema| self.search_id(kind, schema, &name)) == Some(id))
    }

    /// As SQL writes it, with its schema if the search path would not find it.
    pub fn search_name(&self, kind: Reg, id: ObjectId, path: &[String]) -> Option<String> {
        let (schema, name) = self.search_place(kind, id)?;
        let [schema, name] = [schema, &name].map(quote_identifier);
        Some(if self.is_search_visible(kind, id, path)? { name.into_owned() } else { format!("{schema}.{name}") })
    }

    /// It may be built in.
    pub fn mappings(&self, id: ObjectId) -> Option<Mappings> {
        if let Some(SearchForm::Configuration(mappings)) = self.search_form(id) {
            return Some(mappings.clone());
        }
        let built_in = Configuration::built_in(id.0)?;
        let mut mappings = Mappings::default();
        Kind::all().for_each(|kind| mappings[kind.index()].extend(built_in.dictionaries(kind).iter().map(|it| it.oid)));
        Some(mappings)
    }

    /// A `Configuration` or a `Dictionary`, unless it is built in.
    pub fn search_meaning(&self, kind: Reg, id: ObjectId) -> Option<Meaning> {
        if kind != Reg::Config {
            return Some(Arc::new(self.own_dictionary(id)?));
        }
        let SearchForm::Configuration(mappings) = self.search_form(id)? else { return None };
        let mut configuration = Configuration::default();
        for kind in Kind::all() {
            for &oid in &mappings[kind.index()] {
                let dictionary = self.own_dictionary(ObjectId(oid)).or_else(|| Dictionary::built_in(oid))?;
                configuration.map(kind, Mapped { oid, dictionary });
            }
        }
        Some(Arc::new(configuration))
    }

    fn own_dictionary(&self, id: ObjectId) -> Option<Dictionary> {
        match (self.object(id)?, self.search_form(id)) {
            (Object::Extension(it), _) if it.name == UNACCENT => {
                Some(Dictionary::filter(weir_functions::without_accents))
            }
            (_, Some(SearchForm::Dictionary(template, options))) => template.dictionary(options).ok(),
            _ => None,
        }
    }

    fn search_form(&self, id: ObjectId) -> Option<&SearchForm> {
        if let Object::Search(it) = self.object(id)? { Some(&it.form) } else { None }
    }

    /// Those that are not built in, each with its schema and its name.
    pub fn search_names(&self, kind: Reg) -> impl Iterator<Item = (ObjectId, (&str, &str))> {
        let unaccent = self.extension(UNACCENT).filter(|_| kind == Reg::Dictionary);
        let own = self.search_objects(kind).map(|it| (it.id, (&*it.schema, &*it.name)));
        unaccent.map(|it| (it.id, (&*it.schema, UNACCENT))).into_iter().chain(own)
    }
}
