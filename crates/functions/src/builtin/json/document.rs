//! One way to read a `json` value, which is scanned, and a `jsonb` value, which is searched.

use std::borrow::Cow;

use weir_types::json::{Kind, Node, Raw};
use weir_types::{Error, Result, Value};

use crate::Call;

#[derive(Clone, Copy)]
pub enum Document<'a> {
    Text(Raw<'a>),
    Binary(Node<'a>),
}

type Members<'a> = Box<dyn Iterator<Item = Result<(Cow<'a, str>, Document<'a>)>> + 'a>;

impl<'a> Document<'a> {
    /// The argument at `index`.
    pub fn at(arguments: &'a [Value], index: usize) -> Result<Document<'a>> {
        match arguments.get(index) {
            Some(Value::Json(text)) => Ok(Document::Text(Raw::new(text))),
            Some(Value::Jsonb(document)) => Ok(Document::Binary(document.root())),
            _ => Err(Error::internal(format!("argument {} of a function is not JSON", index + 1))),
        }
    }

    /// Fails if any of its strings has an escape that no `text` can hold.
    pub fn decodable(self) -> Result<Document<'a>> {
        if let Document::Text(raw) = self {
            raw.check_escapes()?;
        }
        Ok(self)
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Document::Binary(_))
    }

    /// What the names of its functions start with.
    pub fn type_name(self) -> &'static str {
        if self.is_binary() { "jsonb" } else { "json" }
    }

    pub fn kind(self) -> Kind {
        match self {
            Document::Text(raw) => raw.kind(),
            Document::Binary(node) => node.kind(),
        }
    }

    /// The kind, as an error words it.
    pub fn noun(self) -> &'static str {
        match self.kind() {
            Kind::Array => "an array",
            Kind::Object => "an object",
            _ => "a scalar",
        }
    }

    /// The number of an array's elements.
    pub fn length(self) -> usize {
        match self {
            Document::Text(raw) => raw.elements().count(),
            Document::Binary(node) => node.elements().len(),
        }
    }

    pub fn elements(self) -> Box<dyn Iterator<Item = Document<'a>> + 'a> {
        match self {
            Document::Text(raw) => Box::new(raw.elements().map(Document::Text)),
            Document::Binary(node) => Box::new(node.elements().map(Document::Binary)),
        }
    }

    /// A negative index counts from the end.
    pub fn element(self, index: i64) -> Option<Document<'a>> {
        let index = usize::try_from(if index < 0 { index + self.length() as i64 } else { index }).ok()?;
        match self {
            Document::Text(raw) => raw.elements().nth(index).map(Document::Text),
            Document::Binary(node) => node.element(index).map(Document::Binary),
        }
    }

    pub fn members(self) -> Members<'a> {
        match self {
            Document::Text(raw) => {
                Box::new(raw.members().map(|(key, value)| Ok((key.unquoted()?, Document::Text(value)))))
            }
            Document::Binary(node) => {
                Box::new(node.members().map(|(key, value)| Ok((key.into(), Document::Binary(value)))))
            }
        }
    }

    /// Of several with this key, the last.
    pub fn member(self, key: &str) -> Result<Option<Document<'a>>> {
        if let Document::Binary(node) = self {
            return Ok(node.member(key).map(Document::Binary));
        }
        self.members()
            .try_fold(None, |found, member| member.map(|(known, value)| if known == key { Some(value) } else { found }))
    }

    pub fn to_value(self) -> Value {
        match self {
            Document::Text(raw) => Value::Json(raw.text().into()),
            Document::Binary(node) => node.to_jsonb().into(),
        }
    }

    /// A string without its quotes, or else the value's JSON text.
    pub fn unquoted(self, call: &Call) -> Result<Cow<'a, str>> {
        match self {
            Document::Text(raw) => raw.unquoted(),
            Document::Binary(node) => match node.as_str() {
                Some(text) => Ok(text.into()),
                None => call.reserve(node.text_bound(false)).map(|_| node.to_string().into()),
            },
        }
    }

    /// As SQL's text if `as_text`, and then JSON's null is SQL's.
    pub fn result(self, as_text: bool, call: &Call) -> Result<Value> {
        Ok(match self.kind() {
            _ if !as_text => self.to_value(),
            Kind::Null => Value::Null,
            _ => (*self.unquoted(call)?).into(),
        })
    }
}

/// A step of a path of `text`, as the index of an element.
pub fn index_of(step: &str) -> Option<i64> {
    step.trim_ascii_start().parse::<i32>().ok().map(i64::from)
}
