//! What a server says, decoded.

use weir_database::Status;
use weir_types::{Error, Result, Type, error, utf8};

use crate::fields::Fields;

pub enum Reply<'a> {
    /// Each column's name and type. A type that Weir does not have counts as text.
    Columns(Vec<(&'a str, Type)>),
    Row(Vec<Option<&'a str>>),
    Complete(&'a str),
    Notice(Diagnostic),
    Error(Diagnostic),
    /// The server waits for [`Remote::copy_data`](super::Remote::copy_data) and `copy_end`.
    CopyIn,
    CopyOut,
    CopyData(&'a [u8]),
    /// The last reply to a query.
    Ready(Status),
}

/// An error or a notice, from either end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: String,
    pub code: String,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub context: Option<String>,
    /// The number of characters of the SQL text that come before the place.
    pub position: Option<usize>,
}

impl<'a> Reply<'a> {
    pub(super) fn decode(kind: u8, body: &'a [u8]) -> Result<Reply<'a>> {
        let mut fields = Fields(body);
        Ok(match kind {
            b'T' => Reply::Columns((0..fields.count()?).map(|_| column(&mut fields)).collect::<Result<_>>()?),
            b'D' => Reply::Row((0..fields.count()?).map(|_| cell(&mut fields)).collect::<Result<_>>()?),
            b'C' => Reply::Complete(fields.string()?),
            b'N' => Reply::Notice(Diagnostic::decode(body)?),
            b'E' => Reply::Error(Diagnostic::decode(body)?),
            b'G' => Reply::CopyIn,
            b'H' => Reply::CopyOut,
            b'd' => Reply::CopyData(body),
            b'Z' => Reply::Ready(match fields.byte()? {
                b'I' => Status::Idle,
                b'T' => Status::InTransaction,
                _ => Status::Failed,
            }),
            _ => return Err(error!(PROTOCOL_VIOLATION, "unexpected message type {kind} from the server")),
        })
    }
}

impl Diagnostic {
    /// `sql` is the text that the error's position points into.
    pub fn new(severity: &str, error: &Error, sql: &str) -> Diagnostic {
        Diagnostic {
            severity: severity.to_owned(),
            code: error.code.as_str().to_owned(),
            message: error.message.clone(),
            detail: error.detail.clone(),
            hint: error.hint.clone(),
            context: error.context.clone(),
            position: crate::replies::characters_before(error, sql),
        }
    }

    /// Whether the connection has ended with it.
    pub fn is_fatal(&self) -> bool {
        matches!(self.severity.as_str(), "FATAL" | "PANIC")
    }

    pub(super) fn decode(body: &[u8]) -> Result<Diagnostic> {
        let (mut fields, mut diagnostic) = (Fields(body), Diagnostic::default());
        while let name @ 1.. = fields.byte()? {
            let text = fields.string()?.to_owned();
            match name {
                b'S' | b'V' => diagnostic.severity = text,
                b'C' => diagnostic.code = text,
                b'M' => diagnostic.message = text,
                b'D' => diagnostic.detail = Some(text),
                b'H' => diagnostic.hint = Some(text),
                b'W' => diagnostic.context = Some(text),
                b'P' => diagnostic.position = text.parse::<usize>().ok().and_then(|place| place.checked_sub(1)),
                _ => {}
            }
        }
        Ok(diagnostic)
    }
}

fn column<'a>(fields: &mut Fields<'a>) -> Result<(&'a str, Type)> {
    let (name, _table, _number) = (fields.string()?, fields.oid()?, fields.int16()?);
    let (oid, _size, _modifier, _format) = (fields.oid()?, fields.int16()?, fields.int32()?, fields.int16()?);
    Ok((name, Type::from_oid(oid, -1).unwrap_or(Type::Text)))
}

fn cell<'a>(fields: &mut Fields<'a>) -> Result<Option<&'a str>> {
    fields.nullable()?.map(utf8).transpose()
}
