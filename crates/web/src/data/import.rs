//! `POST /v1/import/{table}`: the body is a file, for `IMPORT` or for a preview of it.
//!
//! The database keeps the body in a temporary file with no name, which so goes however the request ends.

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use serde_json::{Value as Json, json};
use weir_database::{Client, Connection, Format, Imported, Preview, Saved};
use weir_types::{Error, Result, error};

use super::{Parameters, invalid, parameter};
use crate::exchange::{Exchange, JSON, decode};
use crate::failure::{Failure, Outcome};
use crate::name::Name;
use crate::openapi::{self, object};

const PREVIEW: &str = "preview";
const USUAL_ROWS: usize = 100;
const MOST_ROWS: usize = 1000;
const LONGEST_NAME: usize = 255;

/// All but the first are `IMPORT`'s options.
const PARAMETERS: [(&str, &str); 22] = [
    (PREVIEW, "Loads nothing, and says how the file was read. A number says how many rows to show, up to 1000."),
    ("name", "The file's name, for messages. Its ending tells the format where the content does not."),
    ("mode", "append or replace"),
    ("on_error", "fail, or reject to move bad rows to sys.rejects"),
    ("max_rejects", "It fails if more rows are rejected"),
    ("extra_columns", "fail, or ignore for the columns that the table lacks"),
    ("format", "csv, json, parquet, xlsx, xml or fixed"),
    ("encoding", "Such as utf-8 or windows-1252"),
    ("delimiter", "One character, tab, or nothing for none"),
    ("quote", "One character, or nothing for none"),
    ("escape", "One character"),
    ("header", "true or false"),
    ("skip", "How many lines are above the header"),
    ("decimal", "A point or a comma"),
    ("date_format", "A pattern of to_date"),
    ("null", "The text that stands for null"),
    ("types", "As in: zip text, price numeric(9, 2)"),
    ("sheet", "A sheet's name or number"),
    ("record", "Where the rows are in JSON or XML"),
    ("widths", "Those of fixed-width columns, as in: 8, 30, 10"),
    ("round", "true if a value may be rounded to fit its column"),
    ("max_bytes", "The most that a compressed file may expand to"),
];

/// Hands the body to the database.
struct Upload<'a, 'b> {
    exchange: &'a mut Exchange<'b>,
    piece: Option<Bytes>,
}

pub(crate) fn post(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    let table = Name::parse(exchange.name())?;
    let (name, Parameters(mut options)) = (table.to_string(), Parameters::new(exchange, &PARAMETERS.map(|it| it.0))?);
    let preview = options.extract_if(.., |(name, _)| name == PREVIEW).next();
    let preview = preview.map(|(_, text)| preview_rows(&text)).transpose()?.flatten();
    if exchange.media_type().is_some_and(|ty| ty.starts_with("multipart/")) {
        let error =
            Error::unsupported("a multipart body").with_hint("Send the file itself, as curl's --data-binary does.");
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    add_from_headers(exchange, &mut options)?;
    let mut upload = Upload { exchange, piece: None };
    let answer = match preview {
        Some(rows) => previewed(&table, connection.preview_import(&name, (&options, rows), &mut upload)?),
        None => imported(connection.import(&name, &options, &mut upload)?),
    };
    exchange.respond(StatusCode::OK, JSON, answer.to_string());
    Ok(())
}

pub(crate) fn describe() -> Json {
    let (text, flag, count) = (json!({"type": "string"}), json!({"type": "boolean"}), json!({"type": "integer"}));
    let list = |items: &Json| json!({"type": "array", "items": items});
    let or_null = |schema: &Json| json!({"oneOf": [schema, {"type": "null"}]});
    let whole = |members: Json| {
        let names = Vec::from_iter(members.as_object().into_iter().flat_map(|it| it.keys().map(String::as_str)));
        object(members.clone(), &names)
    };
    let report = whole(json!({
        "table": text, "created": flag, "rows_read": count, "rows_loaded": count, "rows_rejected": count, "report": text,
    }));
    let file = whole(json!({
        "name": text, "format": text, "compression": or_null(&text), "encoding": or_null(&text),
        "delimiter": or_null(&text), "header": or_null(&flag), "sheets": or_null(&list(&text)), "sheet": or_null(&text),
        "findings": list(&text),
    }));
    let preview = whole(json!({
        "table": whole(json!({"name": text, "exists": flag})),
        "files": list(&file),
        "columns": list(&whole(json!({"name": text, "written": or_null(&text), "type": text, "target": or_null(&text)}))),
        "rows": list(&list(&or_null(&text))),
        "rows_read": count,
        "rows_bad": count,
        "bad_rows": list(&whole(json!({"place": text, "code": text, "message": text, "raw": text}))),
        "warnings": list(&text),
        "report": text,
        "error": or_null(&openapi::schema("Error")),
    }));
    json!({
        "operationId": "import",
        "summary": "Load a file into a table, which is created if it is missing",
        "parameters": PARAMETERS.map(|(name, about)| parameter("query", name, text.clone(), about)),
        "requestBody": {
            "required": true,
            "description": "The file, which may be compressed with gzip, zstd or zip",
            "content": {"application/octet-stream": {}},
        },
        "responses": {"200": {
            "description": "What was loaded, or else the preview",
            "content": {JSON: {"schema": {"oneOf": [report, preview]}}},
        }},
    })
}

/// Whether a request is for this route, with a `Content-Encoding` that `IMPORT` tells from the content and undoes.
pub(crate) fn unpacks(path: &str, coding: &str) -> bool {
    path.starts_with("/v1/import/") && ["gzip", "x-gzip", "zstd"].iter().any(|it| it.eq_ignore_ascii_case(coding))
}

/// `None` if no preview is wanted.
fn preview_rows(text: &str) -> Result<Option<usize>> {
    match text {
        "" | "true" => Ok(Some(USUAL_ROWS)),
        "false" => Ok(None),
        _ => (text.parse().ok().filter(|rows| *rows <= MOST_ROWS).map(Some))
            .ok_or_else(|| invalid(PREVIEW, &format!("Give no value, or a number of rows up to {MOST_ROWS}."))),
    }
}

/// Headers are often wrong, so the type only gives the name an ending, which counts where the content does not tell.
/// Likewise UTF-8 is what clients declare without looking, and is found out anyway.
fn add_from_headers(exchange: &Exchange<'_>, options: &mut Vec<(String, String)>) -> Result<()> {
    let given = options.extract_if(.., |(name, _)| name == "name").next().map(|(_, name)| name);
    let name = given.or_else(|| file_name(exchange.header(CONTENT_DISPOSITION)?)).filter(|name| !name.is_empty());
    let mut name = name.unwrap_or_else(|| "upload".to_owned());
    if name.len() > LONGEST_NAME || name.contains(char::is_control) {
        let message = format!("a file's name may have {LONGEST_NAME} bytes, and no control character");
        return Err(error!(INVALID_PARAMETER_VALUE, "{message}"));
    }
    if !name.contains('.') {
        name += ending(&exchange.media_type().unwrap_or_default());
    }
    options.push(("name".to_owned(), name));
    let charset = exchange.header(CONTENT_TYPE).and_then(|header| attribute(header, "charset"));
    let is_usual =
        |charset: &&str| ["utf-8", "utf8", "us-ascii", "binary"].iter().any(|it| it.eq_ignore_ascii_case(charset));
    if let Some(charset) = charset.filter(|it| !is_usual(it) && options.iter().all(|(name, _)| name != "encoding")) {
        options.push(("encoding".to_owned(), charset.to_owned()));
    }
    Ok(())
}

fn ending(media_type: &str) -> &'static str {
    match media_type.rsplit(['/', '+', '.']).next().unwrap_or_default().trim_start_matches("x-") {
        "csv" => ".csv",
        "tab-separated-values" => ".tsv",
        "json" => ".json",
        "ndjson" | "jsonl" | "jsonlines" => ".jsonl",
        "xml" => ".xml",
        "parquet" => ".parquet",
        _ => "",
    }
}

fn file_name(disposition: &str) -> Option<String> {
    let encoded = attribute(disposition, "filename*").and_then(|text| decode(text.splitn(3, '\'').nth(2)?).ok());
    encoded.or_else(|| attribute(disposition, "filename").map(str::to_owned))
}

/// The value in a header such as `text/csv; charset="latin1"`.
fn attribute<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut is_quoted = false;
    let parts = header.split(|next| {
        is_quoted ^= next == '"';
        next == ';' && !is_quoted
    });
    let found = parts.filter_map(|part| part.split_once('=')).find(|(own, _)| own.trim().eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.trim().trim_matches('"'))
}

fn imported(Imported { table, is_new, read, loaded, rejected, report }: Imported) -> Json {
    json!({
        "table": table, "created": is_new,
        "rows_read": read, "rows_loaded": loaded, "rows_rejected": rejected, "report": report,
    })
}

fn previewed(table: &Name, preview: Preview) -> Json {
    let columns = preview.columns.iter();
    let columns = columns.map(|it| json!({"name": it.name, "written": it.written, "type": it.ty, "target": it.target}));
    let bad_rows = preview.bad_rows.iter();
    let bad_rows = bad_rows.map(
        |it| json!({"place": it.place, "code": it.reason.code.as_str(), "message": it.reason.message, "raw": it.raw}),
    );
    let error = preview.error.and_then(|error| serde_json::from_slice::<Json>(&Failure::from(error).to_json()).ok());
    json!({
        "table": {"name": table.to_string(), "exists": preview.table_exists},
        "files": Vec::from_iter(preview.files.iter().map(file)),
        "columns": Vec::from_iter(columns),
        "rows": preview.rows,
        "rows_read": preview.read,
        "rows_bad": preview.bad,
        "bad_rows": Vec::from_iter(bad_rows),
        "warnings": preview.remarks,
        "report": preview.report,
        "error": error,
    })
}

fn file(Saved { name, format, compression, encoding, delimiter, has_header, sheets, findings }: &Saved) -> Json {
    json!({
        "name": name,
        "format": format.name(),
        "compression": (!compression.is_empty()).then(|| compression.join(", ")),
        "encoding": encoding,
        "delimiter": delimiter,
        "header": has_header,
        "sheets": sheets.as_ref().map(|(names, _)| names),
        "sheet": sheets.as_ref().and_then(|(names, read)| names.get(*read)),
        "findings": findings,
    })
}

/// An import sends nothing but asks for the data.
impl Client for Upload<'_, '_> {
    fn copy_in_start(&mut self, _: Format, _: usize) -> Result<()> {
        Ok(())
    }

    fn copy_in_data(&mut self) -> Result<Option<&[u8]>> {
        self.piece = self.exchange.read()?;
        Ok(self.piece.as_deref())
    }
}
