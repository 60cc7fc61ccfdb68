//! The name of a function or a relation in a URL. It is read by SQL's rules, and never reaches SQL unquoted.

use std::fmt;

use weir_parser::quote_identifier;
use weir_types::{Result, error};

/// It prints as SQL.
pub(crate) struct Name {
    pub(crate) schema: Option<String>,
    pub(crate) name: String,
}

impl Name {
    /// Reads `name` or `schema.name`. Each part is folded to lower case, unless it is in double quotes.
    pub(crate) fn parse(text: &str) -> Result<Name> {
        let read = || match part(text)? {
            (name, "") => Some(Name { schema: None, name }),
            (schema, rest) => {
                let (name, _) = part(rest.strip_prefix('.')?).filter(|(_, rest)| rest.is_empty())?;
                Some(Name { schema: Some(schema), name })
            }
        };
        read().ok_or_else(|| {
            error!(INVALID_NAME, "invalid name: {text}")
                .with_hint("Write name or schema.name, with double quotes around a part that has capitals or a dot.")
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{}.", quote_identifier(schema)))?;
        f.write_str(&quote_identifier(&self.name))
    }
}

/// The first part, and what follows it.
fn part(text: &str) -> Option<(String, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_at(text.find(['.', '"']).unwrap_or(text.len()));
        return (!bare.is_empty()).then(|| (bare.to_ascii_lowercase(), rest));
    };
    let mut name = String::new();
    loop {
        let (inner, after) = rest.split_once('"')?;
        name.push_str(inner);
        let Some(more) = after.strip_prefix('"') else { return (!name.is_empty()).then_some((name, after)) };
        name.push('"');
        rest = more;
    }
}
