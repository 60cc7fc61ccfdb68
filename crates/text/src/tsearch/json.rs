//! The texts within a document, which may be JSON.

use weir_types::json::{Jsonb, Kind, Node, Raw, descend, write_string};
use weir_types::{Result, Value, error};

const NAMES: [&str; 4] = ["string", "numeric", "boolean", "key"];

/// Which parts of a JSON value are read, in the order of [`NAMES`].
#[derive(Clone, Copy)]
pub struct Parts([bool; 4]);

type Each<'a, T> = &'a mut dyn FnMut(&str) -> Result<T>;

impl Parts {
    pub const STRINGS: Parts = Parts([true, false, false, false]);

    pub fn read(filter: Node) -> Result<Parts> {
        let names = match filter.kind() {
            Kind::Object => {
                return Err(error!(INVALID_PARAMETER_VALUE, "wrong flag type, only arrays and scalars are allowed"));
            }
            Kind::Array => filter.elements().collect(),
            _ => vec![filter],
        };
        let mut parts = [false; 4];
        for name in names {
            let fault =
                match name.as_str().map(|name| (name, NAMES.iter().position(|it| it.eq_ignore_ascii_case(name)))) {
                    Some((name, place)) if place.is_some() || name.eq_ignore_ascii_case("all") => {
                        parts[place.map_or(0..4, |place| place..place + 1)].fill(true);
                        continue;
                    }
                    Some((name, _)) => format!("wrong flag in flag array: \"{name}\""),
                    None => "flag array element is not a string".to_owned(),
                };
            return Err(error!(INVALID_PARAMETER_VALUE, "{fault}")
                .with_hint(r#"Possible values are: "string", "numeric", "boolean", "key", and "all"."#));
        }
        Ok(Parts(parts))
    }

    fn has(self, kind: Kind) -> bool {
        [Kind::String, Kind::Number, Kind::Bool].iter().zip(self.0).any(|(known, is_read)| *known == kind && is_read)
    }

    fn has_keys(self) -> bool {
        self.0[3]
    }
}

/// A document that is no JSON is one text.
pub fn for_each_text(document: &Value, parts: Parts, each: Each<()>) -> Result<()> {
    match document {
        Value::Json(text) => walk_raw(Raw::new(text), parts, each),
        Value::Jsonb(document) => walk(document.root(), parts, each),
        _ => each(document.as_str().unwrap_or_default()),
    }
}

/// Likewise. A `json` loses the blanks between its tokens.
pub fn map_strings(document: &Value, map: Each<String>) -> Result<Value> {
    match document {
        Value::Json(text) => {
            let mut mapped = Vec::new();
            map_raw(Raw::new(text), map, &mut mapped)?;
            Ok(Value::Json(String::from_utf8_lossy(&mapped).into()))
        }
        Value::Jsonb(document) => mapped(document.root(), map).map(Value::from),
        _ => map(document.as_str().unwrap_or_default()).map(Value::from),
    }
}

fn walk(node: Node, parts: Parts, each: Each<()>) -> Result<()> {
    descend(|| match node.kind() {
        Kind::Array => node.elements().try_for_each(|element| walk(element, parts, each)),
        Kind::Object => node.members().try_for_each(|(key, value)| {
            parts.has_keys().then(|| each(key)).transpose()?;
            walk(value, parts, each)
        }),
        kind if !parts.has(kind) => Ok(()),
        _ if let Some(text) = node.as_str() => each(text),
        _ => each(&node.to_string()),
    })
}

fn walk_raw(raw: Raw, parts: Parts, each: Each<()>) -> Result<()> {
    descend(|| match raw.kind() {
        Kind::Array => raw.elements().try_for_each(|element| walk_raw(element, parts, each)),
        Kind::Object => raw.members().try_for_each(|(key, value)| {
            parts.has_keys().then(|| each(&key.unquoted()?)).transpose()?;
            walk_raw(value, parts, each)
        }),
        kind if !parts.has(kind) => Ok(()),
        _ => each(&raw.unquoted()?),
    })
}

fn mapped(node: Node, map: Each<String>) -> Result<Jsonb> {
    if node.kind().is_scalar() {
        return node.as_str().map_or_else(|| Ok(node.to_jsonb()), |text| Ok(Jsonb::string(&map(text)?)));
    }
    let children = node.children().map(|child| descend(|| mapped(child, map))).collect::<Result<Vec<_>>>()?;
    match node.kind() {
        Kind::Array => Jsonb::array(children.iter().map(Jsonb::root)),
        _ => Jsonb::object(node.members().zip(&children).map(|((key, _), child)| (key, child.root()))),
    }
}

fn map_raw(raw: Raw, map: Each<String>, out: &mut Vec<u8>) -> Result<()> {
    let (brackets, children): (_, Vec<_>) = match raw.kind() {
        Kind::Array => (b"[]", raw.elements().map(|element| (None, element)).collect()),
        Kind::Object => (b"{}", raw.members().map(|(key, value)| (Some(key), value)).collect()),
        Kind::String => return map(&raw.unquoted()?).map(|text| write_string(&text, out)),
        _ => {
            out.extend_from_slice(raw.text().as_bytes());
            return Ok(());
        }
    };
    out.push(brackets[0]);
    for (index, (key, child)) in children.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        if let Some(key) = key {
            write_string(&key.unquoted()?, out);
            out.push(b':');
        }
        descend(|| map_raw(child, map, out))?;
    }
    out.push(brackets[1]);
    Ok(())
}
