//! Reading the options of a statement: `WITH (name = value, ...)` and its like.

use weir_parser::ast::{NamedOption, OptionValue};
use weir_types::{Error, Result, SqlState, error, parse_bool};

/// Options whose names are all known and all different.
pub struct OptionList<'a>(&'a [NamedOption]);

impl<'a> OptionList<'a> {
    /// The options of an object.
    pub fn parameters(options: &'a [NamedOption], known: &[&str]) -> Result<OptionList<'a>> {
        OptionList::check(options, known, "parameter", SqlState::INVALID_PARAMETER_VALUE)
    }

    /// The options of a command such as `EXPLAIN`.
    pub fn of_command(command: &str, options: &'a [NamedOption], known: &[&str]) -> Result<OptionList<'a>> {
        OptionList::check(options, known, &format!("{command} option"), SqlState::SYNTAX_ERROR)
    }

    /// An option with no value reads as `true`.
    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        let Some(option) = self.0.iter().find(|option| option.name.name == name) else { return Ok(None) };
        match &option.value {
            None => Ok(Some("true")),
            Some(OptionValue::Text(text)) => Ok(Some(text)),
            Some(_) => Err(error!(SYNTAX_ERROR, "{name} requires a single value").at(option.name.position)),
        }
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let read = |text| parse_bool(text).ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a Boolean value"));
        self.text(name)?.map(read).transpose()
    }

    /// Whether an option that takes one of two words has the `other`. `invalid` makes the error for any third, from the
    /// option's name, its value and a hint.
    pub fn choose(
        &self,
        name: &str,
        [default, other]: [&str; 2],
        invalid: impl Fn(&str, &str, &str) -> Error,
    ) -> Result<bool> {
        match self.text(name)? {
            Some(text) if text.eq_ignore_ascii_case(other) => Ok(true),
            Some(text) if !text.eq_ignore_ascii_case(default) => {
                Err(invalid(name, text, &format!("Give '{default}' or '{other}'.")))
            }
            _ => Ok(false),
        }
    }

    fn check(options: &'a [NamedOption], known: &[&str], noun: &str, code: SqlState) -> Result<OptionList<'a>> {
        for (index, option) in options.iter().enumerate() {
            let name = &option.name.name;
            if !known.contains(&name.as_str()) {
                let error = Error::new(code, format!("unrecognized {noun} \"{name}\"")).at(option.name.position);
                return Err(match known.is_empty() {
                    true => error.with_hint("This statement takes no options."),
                    false => error.among(name, "options", known),
                });
            }
            if options[..index].iter().any(|earlier| earlier.name.name == *name) {
                let error = Error::new(code, format!("{noun} \"{name}\" specified more than once"));
                return Err(error.at(option.name.position));
            }
        }
        Ok(OptionList(options))
    }
}
