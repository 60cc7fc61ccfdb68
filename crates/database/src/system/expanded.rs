//! The functions whose columns follow from their arguments. The binder expands their calls, so they are here only to be
//! listed.

use weir_functions::{Call, Definition, RowSource, table};
use weir_types::{Result, Value, error};

pub const FUNCTIONS: &[Definition] = &[
    table("read_csv(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The rows of files whose fields are set apart by a character. The options of IMPORT may follow by name.")
        .example("n FROM read_csv('one.csv')", "1"),
    table("read_json(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The records of JSON files. The options of IMPORT may follow by name.")
        .example("n FROM read_json('one.json')", "1"),
    table("read_parquet(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The rows of Parquet files. The options of IMPORT may follow by name.")
        .example("n FROM read_parquet('one.parquet')", "1"),
    table("read_xlsx(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The rows of a sheet in workbooks. The options of IMPORT may follow by name.")
        .example("n FROM read_xlsx('one.xlsx')", "1"),
    table("read_xml(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The records of XML files. The options of IMPORT may follow by name.")
        .example("n FROM read_xml('one.xml')", "1"),
    table("read_fixed(path text, types text = NULL) -> record", expanded)
        .stable()
        .about("The rows of files whose columns have fixed widths. The options of IMPORT may follow by name.")
        .example("n FROM read_fixed('one.fixed')", "1"),
    table("read_documents(glob text, on_error text = 'fail') -> record", expanded)
        .stable()
        .about("The path and the text of each PDF, Word, HTML, XML or plain document that a pattern matches.")
        .example("text FROM read_documents('one.xml')", "1"),
    table("violations(expectation text) -> record", expanded)
        .stable()
        .about("The stored rows that break an expectation now.")
        .example("count(*) FROM violations('has_id')", "0"),
    table(
        "search(index text, query text, fuzzy bool = false, words int4 = 30, before text = '<b>', \
        after text = '</b>', escape bool = true) -> record",
        expanded,
    )
    .stable()
    .about("The rows that a full-text index finds, best first, with their score and a snippet.")
    .example("snippet FROM search('name_words', 'ada')", "<b>Ada</b> Lovelace"),
    table("find_matches(matcher text, record jsonb, threshold float8 = 0.01, limit int8 = NULL) -> record", expanded)
        .stable()
        .about("The rows of a matcher's table that are like a record, best first: key, cluster, score and reasons.")
        .example("key FROM find_matches('same_person', '{\"name\": \"Ada Lovelace\"}')", "1"),
    table("doubtful_matches(matcher text, margin float8 = 5, limit int8 = NULL) -> record", expanded)
        .stable()
        .about("The undecided pairs whose scores are near a matcher's threshold, the nearest first.")
        .example("count(*) FROM doubtful_matches('same_person')", "0"),
    table("golden_records(matcher text, prefer text = NULL) -> record", expanded)
        .about("One merged row for each cluster of a matcher, with the columns of its table.")
        .example("name FROM golden_records('same_person', prefer => 'id')", "Ada Lovelace"),
];

fn expanded(_: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    Err(error!(FEATURE_NOT_SUPPORTED, "this function must appear at top level of FROM"))
}
