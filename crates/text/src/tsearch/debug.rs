//! The functions that show what the parser and the dictionaries make of a text.

use weir_functions::{Arguments, Call, Definition, RowSource, scalar, table};
use weir_tsearch::{Dictionary, Kind, Mapped, PARSER, Parser, Verdict};
use weir_types::{Named, Reg, Result, Value, error};

use super::{configured, defined, rows};

pub const FUNCTIONS: &[Definition] = &[
    table(
        "ts_debug(config regconfig, document text) -> alias text, description text, token text, \
            dictionaries regdictionary[], dictionary regdictionary, lexemes text[]",
        debug,
    )
    .stable()
    .about("Each token of a text, with its kind, its dictionaries, and what the first that knows it makes of it.")
    .example("lexemes FROM ts_debug('english', 'Ships')", "{ship}"),
    table(
        "ts_debug(document text) -> alias text, description text, token text, dictionaries regdictionary[], \
            dictionary regdictionary, lexemes text[]",
        debug,
    )
    .stable()
    .about("The same, by the default configuration.")
    .example("alias FROM ts_debug('1.2.3')", "version"),
    scalar("ts_lexize(dictionary regdictionary, token text) -> text[]", lexize)
        .about("What a dictionary makes of a token: a lexeme, none for a stop word, or null if it does not know it.")
        .example("ts_lexize('english_stem', 'Ships')", "{ship}"),
    table("ts_parse(parser_name text, txt text) -> tokid int4, token text", parse)
        .stable()
        .about("Each token of a text, with the number of its kind. The only parser is default.")
        .example("tokid FROM ts_parse('default', 'ship')", "1"),
    table("ts_parse(parser_oid oid, txt text) -> tokid int4, token text", parse)
        .about("The same, given the parser's object id.")
        .example("tokid FROM ts_parse(3722, '7')", "22"),
    table("ts_token_type(parser_name text) -> tokid int4, alias text, description text", token_types)
        .stable()
        .about("The kinds of token that a parser gives.")
        .example("count(*) FROM ts_token_type('default')", "23"),
    table("ts_token_type(parser_oid oid) -> tokid int4, alias text, description text", token_types)
        .about("The same, given the parser's object id.")
        .example("count(*) FROM ts_token_type(3722)", "23"),
];

fn lexemes(dictionary: &Dictionary, token: &str) -> Option<Vec<Value>> {
    match dictionary.judge(token) {
        Verdict::Unknown => None,
        Verdict::Stop => Some(Vec::new()),
        Verdict::Respelled(spelling) => Some(vec![spelling.into()]),
        Verdict::Lexeme(lexeme) => Some(vec![Value::from(&*lexeme)]),
    }
}

fn lexize(a: &[Value], call: &Call) -> Result<Value> {
    let name = a.named(0)?;
    let own = || defined::<Dictionary>(Reg::Dictionary, name, call.context).map(|dictionary| *dictionary);
    Ok(lexemes(&Dictionary::built_in(name.number()).map_or_else(own, Ok)?, a.text(1)?).into())
}

fn debug(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (configuration, a) = configured(a, call)?;
    let name = |it: &Mapped| {
        Value::from(Named::new(it.oid, call.context.object_name(Reg::Dictionary, it.oid).unwrap_or_default()))
    };
    let names =
        Vec::from_iter(Kind::all().map(|kind| Vec::from_iter(configuration.dictionaries(kind).iter().map(name))));
    let row = |(kind, token): (Kind, &str)| {
        let (names, dictionaries) = (&names[kind.index()], configuration.dictionaries(kind));
        let mut verdicts = names.iter().zip(dictionaries);
        let (first, lexemes) =
            verdicts.find_map(|(name, it)| Some((name.clone(), lexemes(&it.dictionary, token)?))).unzip();
        [
            kind.alias().into(),
            kind.description().into(),
            token.into(),
            names.clone().into(),
            first.into(),
            lexemes.into(),
        ]
    };
    rows(Parser::new(a.text(0)?).map(row), call)
}

fn check_parser(name: &Value) -> Result<()> {
    let written = name.to_string().trim().to_ascii_lowercase().replace('"', "");
    match name.as_int() {
        Some(oid) if oid == i64::from(PARSER) => Ok(()),
        None if written.strip_prefix("pg_catalog.").unwrap_or(&written) == "default" => Ok(()),
        _ => Err(error!(UNDEFINED_OBJECT, "text search parser \"{name}\" does not exist")),
    }
}

fn parse(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    check_parser(a.value(0)?)?;
    rows(Parser::new(a.text(1)?).map(|(kind, token)| [(kind as i32).into(), token.into()]), call)
}

fn token_types(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    check_parser(a.value(0)?)?;
    rows(Kind::all().map(|kind| [(kind as i32).into(), kind.alias().into(), kind.description().into()]), call)
}
