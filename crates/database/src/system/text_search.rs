//! The catalogs of text search, and its functions that take a connection.

use weir_functions::{Body, Context, Definition, Registry, RoutineCall, scalar, table};
use weir_parser::{quote_identifier, quote_literal};
use weir_plan::ObjectId;
use weir_storage::Row;
use weir_tsearch::{Kind, PARSER};
use weir_types::search::{SIMPLE_CONFIG, SIMPLE_DICTIONARY, language_ids};
use weir_types::{Error, Reg, Result, Value};

use super::builtin::support_function;
use super::functions::{connection, is_among, oid};
use super::{View, qualified, row};
use crate::catalog::{Catalog, PG_CATALOG, SUPERUSER, SearchForm, SearchObject, Template, UNACCENT};
use crate::session::{Session, TS_REWRITE, TS_STAT};

pub const DICTIONARIES: u32 = 3600;
pub const PARSERS: u32 = 3601;
pub const CONFIGURATIONS: u32 = 3602;
pub const TEMPLATES: u32 = 3764;

const SIMPLE: u32 = 3727;
const SNOWBALL: u32 = 13150;

/// Those of the parser and the templates, by the two parts of their names. SQL cannot call them.
pub const SUPPORT: [(&str, &[&str]); 4] = [
    ("prsd_", &["start", "nexttoken", "end", "headline", "lextype"]),
    ("dsimple_", &["init", "lexize"]),
    ("dsnowball_", &["init", "lexize"]),
    ("unaccent_", &["init", "lexize"]),
];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: CONFIGURATIONS, name: "pg_ts_config", rows: configurations,
        columns: "oid oid, cfgname name, cfgnamespace oid, cfgowner oid, cfgparser oid",
    },
    View {
        id: 3603, name: "pg_ts_config_map", rows: mappings,
        columns: "mapcfg oid, maptokentype int4, mapseqno int4, mapdict oid",
    },
    View {
        id: DICTIONARIES, name: "pg_ts_dict", rows: dictionaries,
        columns: "oid oid, dictname name, dictnamespace oid, dictowner oid, dicttemplate oid, dictinitoption text",
    },
    View {
        id: PARSERS, name: "pg_ts_parser", rows: parsers,
        columns: "oid oid, prsname name, prsnamespace oid, prsstart regproc, prstoken regproc, prsend regproc, \
            prsheadline regproc, prslextype regproc",
    },
    View {
        id: TEMPLATES, name: "pg_ts_template", rows: templates,
        columns: "oid oid, tmplname name, tmplnamespace oid, tmplinit regproc, tmpllexize regproc",
    },
];

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_ts_config_is_visible(config oid) -> bool", |a, call| {
        Ok(connection(call)?.is_visible(Reg::Config, oid(a)?).into())
    })
    .stable()
    .about("Whether the search path finds a text search configuration by its name alone.")
    .example("pg_ts_config_is_visible('english'::regconfig)", "t"),
    scalar("pg_ts_dict_is_visible(dictionary oid) -> bool", |a, call| {
        Ok(connection(call)?.is_visible(Reg::Dictionary, oid(a)?).into())
    })
    .stable()
    .about("Likewise for a dictionary.")
    .example("pg_ts_dict_is_visible('simple'::regdictionary)", "t"),
    scalar("pg_ts_parser_is_visible(parser oid) -> bool", |a, _| is_among(a, [PARSER].into_iter()))
        .stable()
        .about("True of the one text search parser.")
        .example("pg_ts_parser_is_visible(3722)", "t"),
    scalar("pg_ts_template_is_visible(template oid) -> bool", |a, call| {
        let (context, oid) = (connection(call)?, oid(a)?);
        match context.catalog.extension(UNACCENT).filter(|extension| extension.id.0 == oid) {
            Some(extension) => Ok(context.search_path(true).contains(&extension.schema).into()),
            None => is_among(a, [SIMPLE, SNOWBALL].into_iter()),
        }
    })
    .stable()
    .about("Whether the search path finds a text search template by its name alone.")
    .example("pg_ts_template_is_visible(3727)", "t"),
];

/// The connection runs these, so their bodies are never called.
const QUERYING: [(ObjectId, Definition); 2] = [
    (
        TS_STAT,
        table("ts_stat(query text, weights text = '') -> word text, ndoc int4, nentry int4", |_, _| Err(misplaced()))
            .volatile()
            .about("Each lexeme in the documents that a query gives, with the numbers of documents and of positions.")
            .example("nentry FROM ts_stat($$SELECT 'ship:1,5'::tsvector$$)", "2"),
    ),
    (
        TS_REWRITE,
        scalar("ts_rewrite(query tsquery, rules text) -> tsquery", |_, _| Err(misplaced()))
            .volatile()
            .about("A query rewritten by each target and substitute that a SELECT gives.")
            .example("ts_rewrite('ship', $$SELECT 'ship'::tsquery, 'boat'::tsquery$$)", "'boat'"),
    ),
];

pub fn register(registry: &mut Registry) -> Result<()> {
    for (id, definition) in QUERYING {
        for mut function in definition.functions()? {
            function.body =
                Body::Routine(RoutineCall { id: id.0, kind: function.kind(), volatility: function.volatility });
            registry.register(function);
        }
    }
    Ok(())
}

/// What is built in, each with its catalog's id and name, and its comment.
pub fn comments() -> impl Iterator<Item = (u32, u32, &'static str, String)> {
    const LOWERS: &str = "simple dictionary: just lower case and check for stopword";
    let fixed = [
        (PARSER, PARSERS, "pg_ts_parser", "default word parser"),
        (SIMPLE, TEMPLATES, "pg_ts_template", LOWERS),
        (SNOWBALL, TEMPLATES, "pg_ts_template", "snowball stemmer"),
        (SIMPLE_CONFIG, CONFIGURATIONS, "pg_ts_config", "simple configuration"),
        (SIMPLE_DICTIONARY, DICTIONARIES, "pg_ts_dict", LOWERS),
    ];
    let languages = language_ids().flat_map(|(name, configuration, dictionary)| {
        [
            (configuration, CONFIGURATIONS, "pg_ts_config", format!("configuration for {name} language")),
            (dictionary, DICTIONARIES, "pg_ts_dict", format!("snowball stemmer for {name} language")),
        ]
    });
    fixed.into_iter().map(|(oid, class, catalog, text)| (oid, class, catalog, text.to_owned())).chain(languages)
}

/// What follows its name in `CREATE`.
pub fn definition(object: &SearchObject) -> String {
    match &object.form {
        SearchForm::Configuration(_) => " (PARSER = pg_catalog.\"default\")".to_owned(),
        SearchForm::Dictionary(template, options) => {
            let mut sorted = options.clone();
            sorted.sort();
            let rest = option_text(&sorted).map(|text| format!(", {text}")).unwrap_or_default();
            format!(" (TEMPLATE = pg_catalog.{}{rest})", template.name())
        }
    }
}

/// For each kind of token that a configuration maps, its name and the statement that does so.
pub fn mapping_statements(catalog: &Catalog, object: &SearchObject) -> Vec<(&'static str, String)> {
    let (mappings, name) = (catalog.mappings(object.id).unwrap_or_default(), qualified(&object.schema, &object.name));
    let statement = |kind: Kind| {
        let names = Some(&mappings[kind.index()])
            .filter(|ids| !ids.is_empty())?
            .iter()
            .filter_map(|oid| catalog.search_name(Reg::Dictionary, ObjectId(*oid), &[]));
        let (alias, names) = (quote_identifier(kind.alias()), Vec::from_iter(names).join(", "));
        Some((kind.alias(), format!("ALTER TEXT SEARCH CONFIGURATION {name} ADD MAPPING FOR {alias} WITH {names}")))
    };
    Kind::all().filter_map(statement).collect()
}

fn misplaced() -> Error {
    Error::unsupported("this function outside a connection")
}

fn option_text(options: &[(String, String)]) -> Option<String> {
    let each = options.iter().map(|(name, value)| format!("{} = {}", quote_identifier(name), quote_literal(value)));
    Some(Vec::from_iter(each).join(", ")).filter(|text| !text.is_empty())
}

/// The ids of all of a kind, those that are built in first.
fn all(catalog: &Catalog, kind: Reg) -> impl Iterator<Item = ObjectId> {
    let pairs = [("", SIMPLE_CONFIG, SIMPLE_DICTIONARY)].into_iter().chain(language_ids());
    let built_in =
        pairs.map(move |(_, config, dictionary)| ObjectId(if kind == Reg::Config { config } else { dictionary }));
    built_in.chain(catalog.search_names(kind).map(|(id, _)| id))
}

/// The columns that both catalogs start with, and then `rest`.
fn listed(catalog: &Catalog, kind: Reg, rest: impl Fn(ObjectId, &str) -> Vec<Value>) -> Vec<Row> {
    let rows = all(catalog, kind).filter_map(|id| {
        let (schema, name) = catalog.search_place(kind, id)?;
        let owner = catalog.object(id).map_or(SUPERUSER, |_| catalog.owner(id));
        let first = [id.0.into(), Value::from(&*name), catalog.schema(schema)?.0.into(), owner.0.into()];
        Some(first.into_iter().chain(rest(id, &name)).collect())
    });
    rows.collect()
}

fn configurations(session: &mut Session) -> Result<Vec<Row>> {
    Ok(listed(&session.context.catalog, Reg::Config, |_, _| vec![PARSER.into()]))
}

fn dictionaries(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    Ok(listed(catalog, Reg::Dictionary, |id, name| {
        let own = catalog.search_objects(Reg::Dictionary).find(|it| it.id == id).map(|it| &it.form);
        let (template, options) = match (own, name.strip_suffix("_stem")) {
            (Some(SearchForm::Dictionary(Template::Simple, options)), _) => (SIMPLE, option_text(options)),
            (Some(SearchForm::Dictionary(Template::Snowball, options)), _) => (SNOWBALL, option_text(options)),
            (_, Some(it)) if weir_tsearch::has_stop_words(it) => {
                (SNOWBALL, Some(format!("language = '{it}', stopwords = '{it}'")))
            }
            (_, Some(language)) => (SNOWBALL, Some(format!("language = '{language}'"))),
            _ if name == UNACCENT => (id.0, Some("rules = 'unaccent'".to_owned())),
            _ => (SIMPLE, None),
        };
        vec![template.into(), options.into()]
    }))
}

fn mappings(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for id in all(catalog, Reg::Config) {
        for (kind, dictionaries) in Kind::all().zip(*catalog.mappings(id).unwrap_or_default()) {
            rows.extend(
                dictionaries.into_iter().zip(1..).map(|(oid, place): (_, i32)| row![id.0, kind as i32, place, oid]),
            );
        }
    }
    Ok(rows)
}

fn with_support((oid, name, schema): (u32, &str, ObjectId), (stem, jobs): (&str, &[&str])) -> Row {
    [oid.into(), name.into(), schema.0.into()]
        .into_iter()
        .chain(jobs.iter().map(|job| support_function(stem, job)))
        .collect()
}

fn parsers(_: &mut Session) -> Result<Vec<Row>> {
    Ok(vec![with_support((PARSER, "default", PG_CATALOG), SUPPORT[0])])
}

fn templates(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let unaccent = catalog.extension(UNACCENT).and_then(|it| Some((it.id.0, UNACCENT, catalog.schema(&it.schema)?)));
    let all = [(SIMPLE, "simple", PG_CATALOG), (SNOWBALL, "snowball", PG_CATALOG)].into_iter().chain(unaccent);
    Ok(all.zip(&SUPPORT[1..]).map(|(template, support)| with_support(template, *support)).collect())
}
