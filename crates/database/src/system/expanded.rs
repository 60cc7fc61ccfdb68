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
    table("violations(expectation text) -> record", expanded)
        .stable()
        .about("The stored rows that break an expectation now.")
        .example("count(*) FROM violations('has_id')", "0"),
];

fn expanded(_: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    Err(error!(FEATURE_NOT_SUPPORTED, "this function must appear at top level of FROM"))
}
