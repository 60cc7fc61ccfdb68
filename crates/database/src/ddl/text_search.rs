//! `CREATE` and `ALTER TEXT SEARCH CONFIGURATION` and `DICTIONARY`.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_parser::ast::{Ident, MappingChange, NamedKind, ObjectName, SearchAction, SearchOption, SearchStatement};
use weir_plan::{ObjectId, TableKind};
use weir_storage::LockMode;
use weir_tsearch::Kind;
use weir_types::{Error, Reg, Result, SqlState, error};

use super::dependency::{Item, describe};
use super::{federation, named, reindex};
use crate::Tag;
use crate::catalog::{Mappings, Object, SearchForm, SearchObject, Template, index_expressions, named_by};
use crate::session::Session;

/// PostgreSQL's templates that take their words from files.
const OF_FILES: [&str; 4] = ["synonym", "ispell", "thesaurus", "unaccent"];

pub fn run(session: &mut Session, SearchStatement { kind, name, action }: &SearchStatement) -> Result<Tag> {
    let command = match (action, kind) {
        (SearchAction::Create(_), NamedKind::SearchDictionary) => "CREATE TEXT SEARCH DICTIONARY",
        (SearchAction::Create(_), _) => "CREATE TEXT SEARCH CONFIGURATION",
        (_, NamedKind::SearchDictionary) => "ALTER TEXT SEARCH DICTIONARY",
        _ => "ALTER TEXT SEARCH CONFIGURATION",
    };
    session.check_writable(command)?;
    if let SearchAction::Create(options) = action {
        create(session, *kind, name, options)?;
    } else if let Some(Object::Search(old)) = named::lock_to_change(session, *kind, name, false)? {
        alter(session, old, action)?;
    }
    Ok(Tag::new(command))
}

/// The error for a command on one that is not a user's, if this is such a name.
pub(super) fn refusal(session: &Session, kind: NamedKind, name: &ObjectName) -> Option<Error> {
    let (reg, hint) = match kind {
        NamedKind::SearchConfiguration => (Reg::Config, "Make one of your own, with COPY."),
        NamedKind::SearchDictionary => (Reg::Dictionary, "Make one of your own, from its template."),
        _ => return None,
    };
    find(session, reg, name).ok()?;
    Some(Error::unsupported(format_args!("this command on the built-in {} \"{name}\"", kind.noun())).with_hint(hint))
}

fn create(session: &mut Session, kind: NamedKind, name: &ObjectName, options: &[SearchOption]) -> Result<()> {
    let schema = named::lasting_schema(session, kind, name)?;
    let form = match kind {
        NamedKind::SearchDictionary => dictionary(options)?,
        _ => SearchForm::Configuration(first_mappings(session, options)?),
    };
    let reg = if kind == NamedKind::SearchDictionary { Reg::Dictionary } else { Reg::Config };
    named::claim(session, kind, &schema, &name.name)?;
    if session.context.catalog.search_id(reg, &schema, &name.name).is_some() {
        // Scripts catch the code that PostgreSQL gives.
        return Err(Error::new(SqlState::UNIQUE_VIOLATION, &named::name_in_use(kind, &name.name).message));
    }
    let (id, name) = (session.new_id(), name.name.clone());
    session.put(Object::Search(Arc::new(SearchObject { id, schema, name, form })))
}

fn dictionary(options: &[SearchOption]) -> Result<SearchForm> {
    let named = options.iter().rfind(|(name, _)| name.name == "template");
    let named = value(named.ok_or_else(|| error!(INVALID_OBJECT_DEFINITION, "text search template is required"))?)?;
    let is_built_in = named.schema.as_ref().is_none_or(|schema| schema == "pg_catalog");
    let template = match &*named.name {
        "simple" if is_built_in => Template::Simple,
        "snowball" if is_built_in => Template::Snowball,
        name if OF_FILES.contains(&name) => {
            let error = Error::unsupported(format_args!("the text search template \"{name}\", which reads files,"));
            return Err(error.with_hint("The templates are simple and snowball.").at(named.position));
        }
        _ => return Err(error!(UNDEFINED_OBJECT, "text search template \"{named}\" does not exist")),
    };
    let own = options.iter().filter(|(name, _)| name.name != "template");
    let own = own.map(|option| Ok((option.0.name.clone(), value(option)?.to_string()))).collect::<Result<Vec<_>>>()?;
    template.dictionary(&own).map(|_| SearchForm::Dictionary(template, own))
}

fn first_mappings(session: &Session, options: &[SearchOption]) -> Result<Mappings> {
    let (mut parser, mut copied) = (None, None);
    for option in options {
        match &*option.0.name {
            "parser" => parser = Some(value(option)?),
            "copy" => copied = Some(value(option)?),
            name => return Err(error!(SYNTAX_ERROR, "text search configuration parameter \"{name}\" not recognized")),
        }
    }
    match (parser, copied) {
        (Some(_), Some(_)) => Err(error!(SYNTAX_ERROR, "cannot specify both PARSER and COPY options")),
        (_, Some(copied)) => {
            Ok(session.context.catalog.mappings(find(session, Reg::Config, copied)?).unwrap_or_default())
        }
        (Some(it), _) if it.name == "default" && it.schema.as_ref().is_none_or(|it| it == "pg_catalog") => {
            Ok(Mappings::default())
        }
        (Some(parser), _) => Err(error!(UNDEFINED_OBJECT, "text search parser \"{parser}\" does not exist")),
        (None, None) => Err(error!(INVALID_OBJECT_DEFINITION, "text search parser is required")),
    }
}

fn value((name, value): &SearchOption) -> Result<&ObjectName> {
    value.as_ref().ok_or_else(|| error!(SYNTAX_ERROR, "{} requires a parameter", name.name))
}

fn find(session: &Session, kind: Reg, name: &ObjectName) -> Result<ObjectId> {
    session.context.search_id(kind, name)
}

fn alter(session: &mut Session, old: Arc<SearchObject>, action: &SearchAction) -> Result<()> {
    let mut new = SearchObject::clone(&old);
    match (action, &mut new.form) {
        (SearchAction::Change(change), _) => {
            return federation::alter(session, old.kind(), Object::Search(old), change);
        }
        (SearchAction::Options(changes), SearchForm::Dictionary(template, options)) => {
            for (name, value) in changes {
                options.retain(|(known, _)| *known != name.name);
                options.extend(value.as_ref().map(|value| (name.name.clone(), value.to_string())));
            }
            template.dictionary(options)?;
        }
        (SearchAction::Mapping(kinds, change), SearchForm::Configuration(mappings)) => {
            remap(session, mappings, kinds, change)?;
        }
        _ => return Err(Error::internal("the object has no such change")),
    }
    session.put(Object::Search(Arc::new(new)))?;
    follow_change(session, old.id)
}

fn remap(session: &mut Session, mappings: &mut Mappings, named: &[Ident], change: &MappingChange) -> Result<()> {
    let kinds = named.iter().map(token_kind).collect::<Result<BTreeSet<_>>>()?;
    let id = |name: &ObjectName| find(session, Reg::Dictionary, name).map(|id| id.0);
    match change {
        MappingChange::Add(names) | MappingChange::Set(names) => {
            let ids = names.iter().map(id).collect::<Result<Vec<_>>>()?;
            for kind in kinds {
                let old = std::mem::replace(&mut mappings[kind.index()], ids.clone());
                if !old.is_empty() && matches!(change, MappingChange::Add(_)) {
                    return Err(error!(UNIQUE_VIOLATION, "mapping for token type \"{}\" already exists", kind.alias())
                        .with_hint("Use ALTER MAPPING."));
                }
            }
        }
        MappingChange::Replace { old, new } => {
            let (old, new) = (id(old)?, id(new)?);
            for kind in Kind::all().filter(|kind| kinds.is_empty() || kinds.contains(kind)) {
                mappings[kind.index()].iter_mut().filter(|id| **id == old).for_each(|id| *id = new);
            }
        }
        MappingChange::Drop { if_exists } => {
            for kind in kinds.into_iter().filter(|kind| std::mem::take(&mut mappings[kind.index()]).is_empty()) {
                let missing = error!(UNDEFINED_OBJECT, "mapping for token type \"{}\" does not exist", kind.alias());
                session.skip_or_fail(*if_exists, missing)?;
            }
        }
    }
    Ok(())
}

fn token_kind(Ident { name, .. }: &Ident) -> Result<Kind> {
    Kind::all().find(|kind| kind.alias() == name).ok_or_else(|| {
        error!(INVALID_PARAMETER_VALUE, "token type \"{name}\" does not exist")
            .suggesting(name, Kind::all().map(Kind::alias))
    })
}

/// The indexes that rest on its meaning are built again. A live view's rows cannot be, so one forbids the change.
fn follow_change(session: &mut Session, changed: ObjectId) -> Result<()> {
    let (mut affected, mut waiting, mut tables) = (BTreeSet::from([changed]), vec![changed], BTreeSet::new());
    while let Some(id) = waiting.pop() {
        for other in Vec::from_iter(session.context.catalog.dependant_objects(id).map(Object::id)) {
            let leads_on = match session.lock_object(other, LockMode::AccessExclusive)? {
                Some(Object::Relation(it)) if matches!(it.table.kind, TableKind::LiveView(_)) => {
                    let [what, view] = [changed, other].map(|id| describe(session, id, Item::Whole));
                    return Err(error!(
                        DEPENDENT_OBJECTS_STILL_EXIST,
                        "cannot alter {} because {} uses it", what?, view?
                    )
                    .with_hint("Drop the live view first, or make it use a changed copy."));
                }
                Some(Object::Relation(it)) => tables.insert(other) && matches!(it.table.kind, TableKind::View { .. }),
                found => matches!(found, Some(Object::Search(_) | Object::Function(_))),
            };
            waiting.extend((leads_on && affected.insert(other)).then_some(other));
        }
    }
    for id in tables {
        let table = session.locked(id)?.table.clone();
        let is_stale =
            |index: &&weir_plan::Index| index_expressions(index).flat_map(named_by).any(|it| affected.contains(&it));
        table
            .indexes
            .iter()
            .filter(is_stale)
            .try_for_each(|index| reindex::rebuild(session, &table, Some(&index.name)))?;
    }
    Ok(())
}
