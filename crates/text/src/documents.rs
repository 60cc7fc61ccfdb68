//! `document_text`. `read_documents` is one of the readers of files, which the binder expands.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_types::{Budget, Crew, Result, Value};

pub const FUNCTIONS: &[Definition] = &[scalar("document_text(document bytea) -> text", document_text)
    .about("The text of a PDF, Word, RTF, OpenDocument, HTML, XML or plain document, whose kind its content tells.")
    .example("document_text('<p>The <b>in</b>voice &amp; more</p>')", "The invoice & more")];

fn document_text(a: &[Value], call: &Call) -> Result<Value> {
    let budget = call.context.budget().cloned().unwrap_or_else(Budget::unlimited);
    let crew = Crew { threads: None, budget, interrupt: call.context.interrupt().clone() };
    weir_document::text(a.bytes(0)?, None, &crew).map(Value::from)
}
