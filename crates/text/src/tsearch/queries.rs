//! Making queries, and matching them.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_tsearch::Rewriter;
use weir_tsearch::queries::{self, Syntax};
use weir_types::search::Operator;
use weir_types::{Result, Value, error};

use super::documents::to_tsvector;
use super::{configured, working};

const BY_DEFAULT: &str = "The same, by the default configuration.";

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_tsquery(config regconfig, query text) -> tsquery", |a, call| read(Syntax::Operators, a, call))
        .about("A query with operators, whose words become lexemes.")
        .example("to_tsquery('english', 'ships & !sailing')", "'ship' & !'sail'"),
    scalar("to_tsquery(query text) -> tsquery", |a, call| read(Syntax::Operators, a, call))
        .stable()
        .about(BY_DEFAULT)
        .example("to_tsquery('ships | boats')", "'ship' | 'boat'"),
    scalar("plainto_tsquery(config regconfig, query text) -> tsquery", |a, call| read(Syntax::Plain, a, call))
        .about("The query for all the words of a text.")
        .example("plainto_tsquery('english', 'ships of war')", "'ship' & 'war'"),
    scalar("plainto_tsquery(query text) -> tsquery", |a, call| read(Syntax::Plain, a, call))
        .stable()
        .about(BY_DEFAULT)
        .example("plainto_tsquery('ships of war')", "'ship' & 'war'"),
    scalar("phraseto_tsquery(config regconfig, query text) -> tsquery", |a, call| read(Syntax::Phrase, a, call))
        .about("The query for the words of a text, in their places.")
        .example("phraseto_tsquery('english', 'ships of war')", "'ship' <2> 'war'"),
    scalar("phraseto_tsquery(query text) -> tsquery", |a, call| read(Syntax::Phrase, a, call))
        .stable()
        .about(BY_DEFAULT)
        .example("phraseto_tsquery('ships of war')", "'ship' <2> 'war'"),
    scalar("websearch_to_tsquery(config regconfig, query text) -> tsquery", |a, call| read(Syntax::Web, a, call))
        .about("The query that a search box means: words, quoted phrases, or, and a minus to exclude.")
        .example("websearch_to_tsquery('english', 'ships or boats -war')", "'ship' | 'boat' & !'war'"),
    scalar("websearch_to_tsquery(query text) -> tsquery", |a, call| read(Syntax::Web, a, call))
        .stable()
        .about(BY_DEFAULT)
        .example("websearch_to_tsquery('\"tall ships\"')", "'tall' <-> 'ship'"),
    scalar("@@(vector tsvector, query tsquery) -> bool", matches)
        .about("Whether a document matches a query.")
        .example("'tall:1 ship:2'::tsvector @@ 'tall <-> ship'", "t"),
    scalar("@@(query tsquery, vector tsvector) -> bool", matches_reversed)
        .about("Whether a document matches a query.")
        .example("'ship'::tsquery @@ 'boat'::tsvector", "f"),
    scalar("@@@(vector tsvector, query tsquery) -> bool", matches)
        .about("An old spelling of @@.")
        .example("'ship'::tsvector @@@ 'ship'", "t"),
    scalar("@@@(query tsquery, vector tsvector) -> bool", matches_reversed)
        .about("An old spelling of @@.")
        .example("'ship'::tsquery @@@ 'ship'", "t"),
    scalar("@@(document text, query tsquery) -> bool", |a, call| {
        matches(&[to_tsvector(&a[..1], call)?, a.value(1)?.clone()], call)
    })
    .stable()
    .about("Whether a text matches a query, by the default configuration.")
    .example("'tall ships' @@ 'ship'::tsquery", "t"),
    scalar("@@(document text, words text) -> bool", |a, call| {
        matches(&[to_tsvector(&a[..1], call)?, read(Syntax::Plain, &a[1..], call)?], call)
    })
    .stable()
    .about("Whether a text has all the words of another, by the default configuration.")
    .example("'tall ships' @@ 'a ship'", "t"),
    scalar("&&(left tsquery, right tsquery) -> tsquery", |a, _| combine(a, Operator::And))
        .about("The query for both.")
        .example("'a | b'::tsquery && 'c'", "( 'a' | 'b' ) & 'c'"),
    scalar("||(left tsquery, right tsquery) -> tsquery", |a, _| combine(a, Operator::Or))
        .about("The query for either.")
        .example("'a'::tsquery || 'b'", "'a' | 'b'"),
    scalar("!!(query tsquery) -> tsquery", |a, _| combine(a, Operator::Not))
        .about("The opposite query.")
        .example("!! 'a'::tsquery", "!'a'"),
    scalar("<->(left tsquery, right tsquery) -> tsquery", |a, _| combine(a, Operator::Phrase(1)))
        .about("The query for one just before the other.")
        .example("'a'::tsquery <-> 'b'", "'a' <-> 'b'"),
    scalar("tsquery_phrase(left tsquery, right tsquery, distance int4 = 1) -> tsquery", |a, _| {
        combine(&a[..2], Operator::phrase(a.int(2)?)?)
    })
    .about("The query for one so many words before the other.")
    .example("tsquery_phrase('a', 'b', 3)", "'a' <3> 'b'"),
    scalar("@>(left tsquery, right tsquery) -> bool", |a, _| {
        Ok(queries::contains(&a.ts_query(0)?, &a.ts_query(1)?).into())
    })
    .about("Whether the first has every lexeme of the second.")
    .example("'a & b'::tsquery @> '!a'", "t"),
    scalar("<@(left tsquery, right tsquery) -> bool", |a, _| {
        Ok(queries::contains(&a.ts_query(1)?, &a.ts_query(0)?).into())
    })
    .about("Whether the second has every lexeme of the first.")
    .example("'a & b'::tsquery <@ 'a'", "f"),
    scalar("numnode(query tsquery) -> int4", |a, _| Ok((a.ts_query(0)?.nodes().len() as i64).into()))
        .about("The number of lexemes and operators in a query.")
        .example("numnode('a & !b')", "4"),
    scalar("querytree(query tsquery) -> text", |a, _| {
        Ok(queries::positive_part(&a.ts_query(0)?)?.map_or("T".into(), |part| part.to_string().into()))
    })
    .about("A query without its negations, or T if that leaves nothing.")
    .example("querytree('a & !b')", "'a'"),
    scalar("ts_rewrite(query tsquery, target tsquery, substitute tsquery) -> tsquery", rewrite)
        .about("A query with one part in the place of another.")
        .example("ts_rewrite('ship', 'ship'::tsquery, 'ship | boat')", "'ship' | 'boat'"),
];

fn read(syntax: Syntax, a: &[Value], call: &Call) -> Result<Value> {
    let (configuration, a) = configured(a, call)?;
    let text = a.text(0)?;
    let query = working(call.context, |work| queries::read(text, syntax, &configuration, work))?;
    if matches!(&query, Value::Packed(packed) if packed.bytes().is_empty()) {
        let fault = match text.trim().is_empty() {
            true => format!("doesn't contain lexemes: \"{text}\""),
            false => "contains only stop words or doesn't contain lexemes, ignored".to_owned(),
        };
        call.context.notice(error!(SUCCESSFUL_COMPLETION, "text-search query {fault}"));
    }
    Ok(query)
}

fn matches(a: &[Value], call: &Call) -> Result<Value> {
    working(call.context, |work| weir_tsearch::matches(a.ts_vector(0)?, &a.ts_query(1)?, work)).map(Value::from)
}

fn matches_reversed(a: &[Value], call: &Call) -> Result<Value> {
    working(call.context, |work| weir_tsearch::matches(a.ts_vector(1)?, &a.ts_query(0)?, work)).map(Value::from)
}

fn combine(a: &[Value], operator: Operator) -> Result<Value> {
    queries::combine(&(0..a.len()).map(|at| a.ts_query(at)).collect::<Result<Vec<_>>>()?, operator)
}

fn rewrite(a: &[Value], call: &Call) -> Result<Value> {
    let mut rewriter = Rewriter::new(&a.ts_query(0)?);
    working(call.context, |work| rewriter.apply(&a.ts_query(1)?, &a.ts_query(2)?, work))?;
    rewriter.finish()
}
