//! From the catalog to pieces. No match on a kind of object has an arm for the rest, so a new kind does not compile
//! until it is described here, or said to be no definition. `load::rank` must then admit its statements.

mod access;
mod relation;
mod text_search;
mod types;

use std::sync::Arc;

use weir_parser::{quote_identifier, quote_literal};
use weir_plan::{ObjectId, Policy, Routine, TableKind};
use weir_types::Result;

use super::files::{path_in, safe_name, setting_value};
use super::piece::{Change, Key, Kind, Model, Piece, Settings, Written};
use super::{secrets, usual_settings};
use crate::catalog::{self, Access, Catalog, Dataflow, Duty, Object, is_system_schema};
use crate::ddl::dependency::Item;
use crate::session::Session;
use crate::system::{Writer, creation, qualified};

/// Gathers the pieces of one object.
struct Describer<'a> {
    session: &'a Session,
    /// The catalog as it is. The session has the one to print from.
    catalog: &'a Catalog,
    writer: Writer<'a>,
    reveals: bool,
    pieces: Vec<Piece>,
}

/// The definitions in the session's catalog. With `reveals`, pieces that have secrets also have their values.
pub fn describe(session: &mut Session, reveals: bool) -> Result<Model> {
    session.with_settings(&usual_settings(), |session| {
        let catalog = session.context.catalog.clone();
        session.context.catalog = Arc::new(without_history(&catalog));
        let model = describe_all(session, &catalog, reveals);
        session.context.catalog = catalog;
        model
    })
}

pub fn schema_path(name: &str) -> String {
    format!("schemas/{}/schema.sql", safe_name(name))
}

fn describe_all(session: &Session, catalog: &Catalog, reveals: bool) -> Result<Model> {
    let mut describer =
        Describer { session, catalog, writer: Writer::portable(session, true), reveals, pieces: Vec::new() };
    let mut groups = Vec::new();
    for object in session.context.catalog.objects().into_iter().filter(|object| !object.is_temporary()) {
        session.context.interrupt.check()?;
        let path = describer.object(object)?;
        groups.extend(path.map(|path| (path, std::mem::take(&mut describer.pieces))));
    }
    describer.languages();
    groups.push((access::PRIVILEGES_FILE.to_owned(), describer.pieces));
    groups.retain(|(_, pieces)| !pieces.is_empty());
    let order = |(path, pieces): &(String, Vec<Piece>)| (path.clone(), pieces[0].key.kind, pieces[0].key.name.clone());
    groups.sort_by_cached_key(order);
    let placed = |(path, pieces): (String, Vec<Piece>)| {
        pieces.into_iter().map(move |piece| Piece { path: path.clone(), ..piece })
    };
    Ok(Model::new(groups.into_iter().flat_map(placed).collect()))
}

/// A copy that prints alike however its objects came to be: with lists in order of name, and with no state.
fn without_history(catalog: &Catalog) -> Catalog {
    let mut plain = catalog.clone();
    for object in catalog.objects() {
        let mut object = object.clone();
        match &mut object {
            Object::Dataflow(it) => {
                let it = Arc::make_mut(it);
                it.settings.clear();
                let name = |id: &ObjectId| catalog.object(*id).and_then(Object::schema_and_name);
                it.owned.iter_mut().for_each(|owned| owned.sort_by_key(name));
            }
            Object::Job(it) => {
                let it = Arc::make_mut(it);
                it.settings.clear();
                it.options.sort();
            }
            Object::Pipe(it) => {
                let it = Arc::make_mut(it);
                it.settings.clear();
                it.options.0.sort();
            }
            Object::Connection(it) => Arc::make_mut(it).options.sort_by(|a, b| a.0.cmp(&b.0)),
            Object::Access(Access::Policy(it)) => {
                let Policy { roles, .. } = Arc::make_mut(it);
                roles.sort_by_key(|role| catalog.role_name(*role));
            }
            Object::Function(it) if it.traits.settings.len() > 1 => Arc::make_mut(it).traits.settings.sort(),
            Object::Role(role) => _ = role.attributes.valid_until.take_if(|at| *at == weir_types::Timestamp::INFINITY),
            Object::Relation(it) if !is_system_schema(&it.table.schema) => {
                it.options.sort();
                let table = Arc::make_mut(&mut it.table);
                table.indexes.iter_mut().for_each(|index| index.traits.options.sort());
                if let TableKind::Materialized { populated, .. } = &mut table.kind {
                    *populated = true;
                }
            }
            _ => continue,
        }
        plain.apply(&catalog::Change::Put(object));
    }
    plain
}

/// Those that are not the defaults.
fn unusual(settings: &[(String, String)]) -> Settings {
    let usual = usual_settings();
    let spelled = |(name, value): &(String, String)| setting_value(name, value);
    let is_usual =
        |setting: &(String, String)| usual.iter().any(|it| it.0 == setting.0 && spelled(it) == spelled(setting));
    let respelled = |(name, value): &(String, String)| match crate::settings::split_names(value, ',') {
        Some(names) if name == "search_path" => {
            let names = names.iter().filter(|name| !name.is_empty()).map(|name| quote_identifier(name));
            (name.clone(), Vec::from_iter(names).join(", "))
        }
        _ => (name.clone(), value.clone()),
    };
    settings.iter().filter(|setting| !is_usual(setting)).map(respelled).collect()
}

impl Describer<'_> {
    /// Gives the file of the pieces that it has added, if any.
    fn object(&mut self, object: &Object) -> Result<Option<String>> {
        let (id, (schema, own)) = (object.id(), object.schema_and_name().unwrap_or_default());
        if is_system_schema(schema) || matches!(object, Object::Schema(it) if is_system_schema(&it.name)) {
            return Ok(self.system_grants(object));
        }
        let (name, mut noun) = (qualified(schema, own), object.noun());
        match object {
            Object::Role(role) => return self.role(role).map(Some),
            Object::Schema(schema) => {
                let mut piece = self.whole(id, Kind::Schema, "schema", &quote_identifier(&schema.name))?;
                if schema.name == "public" {
                    piece.written = Written::As("CREATE SCHEMA IF NOT EXISTS public".to_owned());
                }
                self.add_owned(piece, id, "SCHEMA", &quote_identifier(&schema.name));
                return Ok(Some(schema_path(&schema.name)));
            }
            Object::Extension(_) => {
                let name = quote_identifier(own);
                let alter = format!("ALTER EXTENSION {name} SET SCHEMA {}", quote_identifier(schema));
                let piece = self.whole(id, Kind::Extension, noun, &name)?.changed_by(Change::Alter(alter));
                self.add_commented(piece, id, &format!("EXTENSION {name}"));
                return Ok(Some(format!("extensions/{}.sql", safe_name(own))));
            }
            Object::Relation(relation) => return self.relation(relation),
            Object::Type(defined) => noun = self.user_type(defined, &name)?,
            Object::Function(routine) => noun = self.routine(routine, &name)?,
            Object::Search(it) => self.search_object(object, it, &name)?,
            Object::Statistics(statistics) => {
                let piece = self.whole(id, Kind::Statistics, "statistics", &name)?;
                let key = piece.key.clone();
                self.add_owned(piece, id, "STATISTICS", &name);
                let set = |target: i32| format!("ALTER STATISTICS {name} SET STATISTICS {target}");
                statistics.target.into_iter().for_each(|target| self.property(&key, "target", set(target), set(-1)));
                noun = "statistics";
            }
            Object::Dataflow(_) => {
                let Some(dataflow) = self.catalog.dataflow(id) else { return Ok(None) };
                let change = Change::Flow(self.holdings(dataflow));
                let piece = self.whole(id, Kind::Dataflow, noun, &name)?.losing("its position and its windows");
                self.add_named(Piece { settings: unusual(&dataflow.settings), change, ..piece }, object);
            }
            Object::Job(_) => {
                let settings = self.catalog.job(id).map(|job| unusual(&job.settings)).unwrap_or_default();
                let piece = self.whole(id, Kind::Job, noun, &name)?.changed_by(Change::Replace);
                self.add_named(Piece { settings, ..piece }, object);
            }
            Object::Model(model) => {
                let piece = self.model(model, &name)?;
                self.add_named(piece, object);
            }
            Object::Secret(_) | Object::Connection(_) => {
                let kind = if let Object::Secret(_) = object { Kind::Secret } else { Kind::Connection };
                let mut piece = self.whole(id, kind, noun, &name)?.changed_by(Change::Replace);
                piece.revealed = self.reveals.then(|| secrets::revealed(self.session, object)).flatten();
                piece.loss = secrets::holds_one(self.session, object).then_some("a secret, which no file holds");
                self.add_named(piece, object);
            }
            Object::Pipe(pipe) => match pipe.duty {
                Duty::Source | Duty::Sink => {
                    let settings = self.catalog.pipe(id).map(|pipe| unusual(&pipe.settings)).unwrap_or_default();
                    let piece = self.whole(id, Kind::Pipe, noun, &name)?.changed_by(Change::Replace);
                    self.add_named(Piece { settings, ..piece.losing("its position") }, object);
                }
                Duty::View | Duty::Matcher | Duty::Remnant { .. } => return Ok(None),
            },
            Object::Access(Access::Defaults(defaults)) => return Ok(Some(self.default_grants(defaults))),
            // These come with what they are about.
            Object::Access(Access::Rights(_) | Access::Policy(_)) | Object::Comment(_) | Object::Expectation(_) => {
                return Ok(None);
            }
            // It is a credential of one server, which a file could only make anew.
            Object::Token(_) => return Ok(None),
            // A role's settings come with it. A database's name, owner, grants and settings are each server's own.
            Object::Defaults(_) | Object::Database(_) => return Ok(None),
        }
        Ok(Some(path_in(schema, noun, own)))
    }

    fn routine(&mut self, routine: &Routine, name: &str) -> Result<&'static str> {
        let noun = routine.class().noun();
        let inputs = Vec::from_iter(routine.input_patterns().map(|it| self.writer.pattern_text(it))).join(", ");
        let signature = format!("{name}({})", if inputs.is_empty() && noun == "aggregate" { "*" } else { &inputs });
        let piece = self.whole(routine.id, Kind::Routine, noun, &signature)?.changed_by(Change::Replace);
        let (key, word) = (piece.key.clone(), noun.to_uppercase());
        self.add_commented(piece, routine.id, &format!("{word} {signature}"));
        self.owner(&key, routine.id, &format!("{word} {signature}"));
        let word = if routine.is_procedure() { "PROCEDURE" } else { "FUNCTION" };
        self.grants(&key, routine.id, &format!("{word} {name}({inputs})"));
        Ok(noun)
    }

    /// One that learns from a table which uses it is declared first, since neither could be made before the other.
    fn model(&self, model: &catalog::Model, name: &str) -> Result<Piece> {
        let piece = self.whole(model.id, Kind::Model, "model", name)?.changed_by(Change::Replace);
        let Some(training) = model.training() else { return Ok(piece) };
        let piece = piece.losing("what it has learned");
        let examples = model.examples(self.catalog);
        let read = self.catalog.with_inputs(examples.iter().flat_map(catalog::inputs));
        if !self.catalog.dependant_objects(model.id).any(|user| read.contains(&user.id())) {
            return Ok(piece);
        }
        let bare = format!("CREATE MODEL {name}{}", training.declaration());
        let written = Written::As(format!("{bare};\n\n{}", piece.create.replacen("CREATE", "CREATE OR REPLACE", 1)));
        Ok(Piece { written, change: Change::Model { bare }, ..piece })
    }

    /// What a dataflow keeps something for, that a replacement without it would drop.
    fn holdings(&self, dataflow: &Dataflow) -> Vec<String> {
        let inputs = dataflow.inputs.iter().filter_map(|input| {
            let changes = self.catalog.change_stream(input.stream);
            let name = self.writer.name_of_relation(changes.map_or(input.stream, |it| it.source))?;
            let input = changes.map_or(name.clone(), |it| format!("{}({name})", it.kind.keyword()));
            Some(format!("its position in {input}"))
        });
        inputs.chain(dataflow.windows.iter().map(|window| format!("the rows of window {}", window.name))).collect()
    }

    /// The piece of an object that `DROP noun name` drops.
    fn whole(&self, id: ObjectId, kind: Kind, noun: &str, name: &str) -> Result<Piece> {
        let (key, drop) = (Key::new(kind, format!("{noun} {name}")), format!("DROP {} {name}", noun.to_uppercase()));
        Ok(Piece::new(key, creation(self.session, id)?, drop).at(id, Item::Whole))
    }

    fn add_named(&mut self, piece: Piece, object: &Object) {
        let name = object.schema_and_name().map(|(schema, name)| qualified(schema, name)).unwrap_or_default();
        self.add_owned(piece, object.id(), &object.noun().to_uppercase(), &name);
    }

    /// With its comment, owner and grants.
    fn add_owned(&mut self, piece: Piece, id: ObjectId, word: &str, name: &str) {
        let (key, subject) = (piece.key.clone(), format!("{word} {name}"));
        self.add_commented(piece, id, &subject);
        self.owner(&key, id, &subject);
        self.grants(&key, id, &subject);
    }

    fn add_commented(&mut self, piece: Piece, id: ObjectId, subject: &str) {
        let key = piece.key.clone();
        self.pieces.push(piece);
        self.comment(&key, (id, 0), subject);
    }

    /// The column counts from 1, and is 0 for the object itself.
    fn comment(&mut self, parent: &Key, (id, column): (ObjectId, usize), subject: &str) {
        let Some(text) = self.writer.comment(id, column, subject) else { return };
        let key = Key::new(Kind::Comment, format!("comment on {}", lowered(subject)));
        let [create, drop] = [&*quote_literal(text), "NULL"].map(|text| format!("COMMENT ON {subject} IS {text}"));
        self.pieces.push(Piece::new(key, create, drop).under(parent).changed_by(Change::Repeat));
    }

    fn property(&mut self, parent: &Key, name: &str, set: String, reset: String) {
        self.pieces.push(property(parent, name, set, reset));
    }
}

fn property(parent: &Key, name: &str, set: String, reset: String) -> Piece {
    let key = Key::new(Kind::Property, format!("{name} of {}", parent.name));
    Piece::new(key, set, reset).under(parent).changed_by(Change::Repeat)
}

/// With the keywords at its start in lower case.
fn lowered(subject: &str) -> String {
    let (words, name) = subject.split_at(subject.find(|it: char| !it.is_ascii_uppercase() && it != ' ').unwrap_or(0));
    words.to_lowercase() + name
}
