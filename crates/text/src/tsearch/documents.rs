//! The functions that read a document: `to_tsvector` and `ts_headline`.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_tsearch::{Document, Headliner};
use weir_types::{Named, Reg, Result, Value};

use super::json::{self, Parts};
use super::{configured, default_config, working};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_tsvector(config regconfig, document text|json|jsonb) -> tsvector", to_tsvector)
        .about("The lexemes of a text, or of the strings in a JSON value, with their positions.")
        .example("to_tsvector('english', 'The ships were sailing')", "'sail':4 'ship':2"),
    scalar("to_tsvector(document text|json|jsonb) -> tsvector", to_tsvector)
        .stable()
        .about("The same, by the default configuration.")
        .example("to_tsvector('The ships were sailing')", "'sail':4 'ship':2"),
    scalar("json_to_tsvector(config regconfig, document json, filter jsonb) -> tsvector", to_tsvector)
        .about("The lexemes of the parts that a filter lists: string, numeric, boolean, key or all.")
        .example(r#"json_to_tsvector('english', '{"ships": 7}', '"all"')"#, "'7':3 'ship':1"),
    scalar("json_to_tsvector(document json, filter jsonb) -> tsvector", to_tsvector)
        .stable()
        .about("The same, by the default configuration.")
        .example(r#"json_to_tsvector('{"ships": 7}', '["key"]')"#, "'ship':1"),
    scalar("jsonb_to_tsvector(config regconfig, document jsonb, filter jsonb) -> tsvector", to_tsvector)
        .about("The lexemes of the parts that a filter lists: string, numeric, boolean, key or all.")
        .example(r#"jsonb_to_tsvector('english', '{"ships": 7}', '"all"')"#, "'7':3 'ship':1"),
    scalar("jsonb_to_tsvector(document jsonb, filter jsonb) -> tsvector", to_tsvector)
        .stable()
        .about("The same, by the default configuration.")
        .example(r#"jsonb_to_tsvector('{"ships": 7}', '["numeric"]')"#, "'7':1"),
    scalar("ts_headline(config regconfig, document text, query tsquery, options text = '') -> text", headline)
        .about("An excerpt of a text, with the words of a query marked.")
        .example("ts_headline('english', 'Two ships sailed', 'ship'::tsquery)", "Two <b>ships</b> sailed"),
    scalar("ts_headline(config regconfig, document json, query tsquery, options text = '') -> json", headline)
        .about("The same for each string in a JSON value.")
        .example(r#"ts_headline('english', '["ships"]'::json, 'ship')"#, r#"["<b>ships</b>"]"#),
    scalar("ts_headline(config regconfig, document jsonb, query tsquery, options text = '') -> jsonb", headline)
        .about("The same for each string in a JSON value.")
        .example(r#"ts_headline('english', '["ships"]'::jsonb, 'ship')"#, r#"["<b>ships</b>"]"#),
    scalar("ts_headline(document text|json|jsonb, query tsquery, options text = '') -> first", headline)
        .stable()
        .about("The same, by the default configuration.")
        .example("ts_headline('Two ships', 'ship'::tsquery, 'StartSel=[, StopSel=]')", "Two [ships]"),
    scalar("get_current_ts_config() -> regconfig", |_, call| {
        let oid = default_config(call.context)?.number();
        Ok(Named::new(oid, call.context.object_name(Reg::Config, oid).unwrap_or_default()).into())
    })
    .stable()
    .about("The default configuration of text search.")
    .example("get_current_ts_config()", "english"),
];

pub(super) fn to_tsvector(a: &[Value], call: &Call) -> Result<Value> {
    let (configuration, a) = configured(a, call)?;
    let parts = a.get(1).and_then(Value::as_jsonb).map_or(Ok(Parts::STRINGS), |filter| Parts::read(filter.root()))?;
    working(call.context, |work| {
        let mut document = Document::new(&configuration);
        json::for_each_text(a.value(0)?, parts, &mut |text| document.add_apart(text, work))?;
        document.finish()
    })
}

fn headline(a: &[Value], call: &Call) -> Result<Value> {
    let (configuration, a) = configured(a, call)?;
    let query = a.ts_query(1)?;
    let headliner = Headliner::new(&configuration, &query, a.text(2)?)?;
    working(call.context, |work| json::map_strings(a.value(0)?, &mut |text| headliner.headline(text, work)))
}
