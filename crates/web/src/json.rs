//! Bodies of JSON. One is checked whole and then read as text, so its numbers keep their digits and it makes no tree.

use std::borrow::Cow;

use hyper::StatusCode;
use weir_types::json::{self, Kind, Raw};
use weir_types::{Budget, Error, Result, SqlState, error};

use crate::exchange::{Exchange, JSON, Text};
use crate::failure::{Failure, Outcome};

/// An object's members, each of a known name and given once. A null counts as not given.
pub(crate) struct Members<'a>(Vec<(&'static str, Raw<'a>)>);

/// Reads a body that is declared as JSON, which no form of another site can do, or else is empty.
pub(crate) fn read(exchange: &mut Exchange<'_>, budget: &Budget) -> Outcome<Text> {
    if !exchange.media_type().is_some_and(|ty| ty == JSON || ty.ends_with("+json")) && exchange.has_body() {
        let error =
            error!(FEATURE_NOT_SUPPORTED, "the body must be JSON").with_hint(format!("Send Content-Type: {JSON}."));
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    Ok(exchange.read_text(budget)?)
}

/// Checks the syntax and the nesting.
pub(crate) fn parse(text: &str) -> Result<Raw<'_>> {
    json::parse(text).map(|_| Raw::new(text)).map_err(|mut error| {
        if error.code == SqlState::INVALID_TEXT_REPRESENTATION {
            error.message = "the body is not valid JSON".to_owned();
        }
        without_quotes(error)
    })
}

impl<'a> Members<'a> {
    pub(crate) fn new(object: Raw<'a>, known: &[&'static str]) -> Result<Members<'a>> {
        if object.kind() != Kind::Object {
            return Err(wrong_kind("the body", "an object"));
        }
        let mut members: Vec<(&str, _)> = Vec::new();
        for (key, value) in object.members() {
            let key = key.unquoted()?;
            let name = known.iter().find(|name| **name == key).ok_or_else(|| unknown("member", &key, known))?;
            if members.iter().any(|(earlier, _)| earlier == name) {
                return Err(error!(INVALID_PARAMETER_VALUE, "\"{name}\" is given twice"));
            }
            members.push((name, value));
        }
        Ok(Members(members))
    }

    /// `wanted` words the kind, for the error.
    pub(crate) fn get(&self, name: &str, kind: Kind, wanted: &str) -> Result<Option<Raw<'a>>> {
        match self.0.iter().find(|(own, value)| *own == name && value.kind() != Kind::Null) {
            Some((_, value)) if value.kind() != kind => Err(wrong_kind(&json::quote(name), wanted)),
            found => Ok(found.map(|(_, value)| *value)),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Result<Option<Cow<'a, str>>> {
        self.get(name, Kind::String, "a string")?.map(Raw::unquoted).transpose().map_err(without_quotes)
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.get(name, Kind::Bool, "true or false")?.is_some_and(|value| value.text() == "true"))
    }

    pub(crate) fn count(&self, name: &str) -> Result<Option<u64>> {
        const WANTED: &str = "a whole number, 0 or more";
        let read = |value: Raw<'_>| value.text().parse::<f64>().ok().filter(|it| *it >= 0.0 && it.fract() == 0.0);
        let count = |value| read(value).map(|it| it as u64).ok_or_else(|| wrong_kind(&json::quote(name), WANTED));
        self.get(name, Kind::Number, WANTED)?.map(count).transpose()
    }
}

pub(crate) fn wrong_kind(what: &str, wanted: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{what} must be {wanted}")
}

/// For a name that is none of the `known`.
pub(crate) fn unknown(noun: &str, name: &str, known: &[&str]) -> Error {
    let name = &name[..name.floor_char_boundary(200)];
    let hint = match known.is_empty() {
        true => format!("There is no {noun} with a name."),
        false => format!("The {noun}s are {}.", known.join(", ")),
    };
    error!(INVALID_PARAMETER_VALUE, "unknown {noun} \"{name}\"").with_hint(hint).suggesting(name, known.iter().copied())
}

/// Leaves out what quotes the body, which may be long or hold a password.
fn without_quotes(mut error: Error) -> Error {
    error.context = None;
    error.detail.take_if(|detail| detail.starts_with("Token") || detail.contains("but found"));
    error
}
