//! From flags and file names to the text of an `IMPORT`. The database checks the values.

use std::path::Path;

use anyhow::{Result, ensure};
use weir_parser::{parse_names, quote_identifier, quote_literal};

const COMPRESSED: [&str; 4] = ["gz", "zst", "zstd", "zip"];

#[derive(clap::Args)]
#[command(next_help_heading = "Options of IMPORT")]
pub struct Settings {
    /// Whether the table keeps its rows [default: append]
    #[arg(long, value_parser = ["append", "replace"])]
    mode: Option<String>,
    /// Whether a bad row ends the import, or goes to sys.rejects [default: fail]
    #[arg(long, value_parser = ["fail", "reject"])]
    on_error: Option<String>,
    /// The most bad rows that a file may have
    #[arg(long, value_name = "N")]
    max_rejects: Option<u64>,
    /// What to do with a column that the table lacks [default: fail]
    #[arg(long, value_parser = ["fail", "ignore"])]
    extra_columns: Option<String>,
    /// csv, json, parquet, xlsx, xml or fixed
    #[arg(long)]
    format: Option<String>,
    /// Such as utf-8, utf-16le or windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What stands between fields: a character, or tab
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,
    /// What stands around a field, or '' for nothing
    #[arg(long, value_name = "CHARACTER")]
    quote: Option<String>,
    /// What stands before a quote inside a field
    #[arg(long, value_name = "CHARACTER")]
    escape: Option<String>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "BOOLEAN")]
    header: Option<bool>,
    /// The lines above the header
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "CHARACTER")]
    decimal: Option<String>,
    /// A pattern of to_date, such as DD/MM/YYYY
    #[arg(long, value_name = "PATTERN")]
    date_format: Option<String>,
    /// What stands for a missing value
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    null: Option<String>,
    /// The types of columns, such as 'zip text, price numeric(8,2)'
    #[arg(long, value_name = "LIST")]
    types: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Where the rows are in JSON or XML
    #[arg(long, value_name = "PATH")]
    record: Option<String>,
    /// The characters of each column of fixed-width text, such as 8,30,10
    #[arg(long, value_name = "LIST")]
    widths: Option<String>,
    /// Round a value that has more digits than its column
    #[arg(long)]
    round: bool,
    /// The most that a compressed file may expand to
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<u64>,
}

impl Settings {
    /// Only the first file for a table may replace its rows.
    pub fn statement(&self, table: &str, name: &str, is_first: bool, progress: bool) -> String {
        let number = |number: Option<u64>| number.map(|number| number.to_string());
        let switch = |is_on: bool| is_on.then(|| "true".to_owned());
        let options = [
            ("name", Some(name.to_owned())),
            ("mode", self.mode.clone().filter(|_| is_first)),
            ("on_error", self.on_error.clone()),
            ("max_rejects", number(self.max_rejects)),
            ("extra_columns", self.extra_columns.clone()),
            ("format", self.format.clone()),
            ("encoding", self.encoding.clone()),
            ("delimiter", self.delimiter.clone()),
            ("quote", self.quote.clone()),
            ("escape", self.escape.clone()),
            ("header", self.header.map(|header| header.to_string())),
            ("skip", number(self.skip)),
            ("decimal", self.decimal.clone()),
            ("date_format", self.date_format.clone()),
            ("null", self.null.clone()),
            ("types", self.types.clone()),
            ("sheet", self.sheet.clone()),
            ("record", self.record.clone()),
            ("widths", self.widths.clone()),
            ("round", switch(self.round)),
            ("max_bytes", number(self.max_bytes)),
            ("progress", switch(progress)),
        ];
        let given =
            options.into_iter().filter_map(|(name, value)| Some(format!("{name} = {}", quote_literal(&value?))));
        format!("IMPORT INTO {table} FROM STDIN WITH ({})", Vec::from_iter(given).join(", "))
    }
}

/// A name as SQL writes it, such as `sales."Q1"`. Any other text is the name as it stands.
pub fn table(text: &str) -> String {
    match parse_names(text).as_deref() {
        Ok([name]) if name.database.is_none() => {
            let parts = name.schema.iter().chain([&name.name]).map(|part| quote_identifier(part));
            Vec::from_iter(parts).join(".")
        }
        _ => quote_identifier(text).into_owned(),
    }
}

/// `Open Orders.csv.gz` gives `open_orders`.
pub fn table_for(path: &Path) -> Result<String> {
    let is_packed = path.extension().is_some_and(|end| COMPRESSED.iter().any(|known| end.eq_ignore_ascii_case(known)));
    let unpacked = if is_packed { path.with_extension("") } else { path.to_owned() };
    let stem = unpacked.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|next: char| !next.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_");
    ensure!(!name.is_empty(), "the name of {path:?} makes none for a table; give one with --table");
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    Ok(quote_identifier(&format!("{lead}{name}")).into_owned())
}
