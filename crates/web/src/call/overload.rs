//! Which function of a name a request means, and the statement that calls it.
//!
//! The names of the arguments rule out most overloads. Of the rest, the one whose types suit the JSON best is taken.
//! Its types are then declared for the statement's parameters, so the binder comes to the same choice.

use std::borrow::Cow;
use std::fmt::Write;

use weir_database::{Input, Returns, Signature};
use weir_parser::{quote_identifier, quote_literal};
use weir_types::json::{Kind, Raw};
use weir_types::{Category, Error, Result, SqlState, Type, error};

use crate::json;
use crate::name::Name;
use crate::values::natural_type;

/// As in PostgreSQL.
const MOST_ARGUMENTS: usize = 100;

/// Either all have names, or none.
pub(super) struct Arguments<'a>(Vec<(Option<Cow<'a, str>>, Raw<'a>)>);

pub(super) struct Call<'a> {
    pub(super) sql: String,
    pub(super) types: Vec<Type>,
    /// With each parameter, the name of its input.
    pub(super) values: Vec<(&'a str, Raw<'a>)>,
    pub(super) returns: Returns,
}

/// An overload that takes the arguments, with the input that each goes to.
struct Fit<'a> {
    signature: &'a Signature,
    inputs: Vec<&'a Input>,
    types: Vec<Option<Type>>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(body: Raw<'a>) -> Result<Arguments<'a>> {
        if !matches!(body.kind(), Kind::Object | Kind::Array) {
            return Err(json::wrong_kind("the body", "an object of arguments by name, or an array of them in order"));
        }
        let named = body.members().map(|(key, value)| Ok((Some(key.unquoted()?), value)));
        let all = named.chain(body.elements().map(|value| Ok((None, value))));
        let all: Vec<_> = all.take(MOST_ARGUMENTS + 1).collect::<Result<_>>()?;
        if all.len() > MOST_ARGUMENTS {
            return Err(error!(TOO_MANY_ARGUMENTS, "cannot pass more than {MOST_ARGUMENTS} arguments to a function"));
        }
        let is_repeated = |at: &usize| all[..*at].iter().any(|(earlier, _)| *earlier == all[*at].0);
        match (0..all.len()).find(is_repeated).and_then(|at| all[at].0.as_ref()) {
            Some(name) => Err(error!(INVALID_PARAMETER_VALUE, "argument \"{name}\" is given twice")),
            None => Ok(Arguments(all)),
        }
    }

    /// `signatures` are in the order in which one hides another.
    pub(super) fn call(&self, name: &Name, signatures: &'a [Signature]) -> Result<Call<'a>> {
        let fits = Vec::from_iter(signatures.iter().filter_map(|signature| self.fit(signature)));
        let best = match &fits[..] {
            [only] => only,
            _ => fits.iter().min_by_key(|fit| self.cost(fit)).ok_or_else(|| self.misfit(name, signatures))?,
        };
        if fits.iter().any(|fit| fit.types != best.types && self.cost(fit) == self.cost(best)) {
            let error = error!(AMBIGUOUS_FUNCTION, "these arguments suit several functions {name} equally");
            return Err(error.with_detail(listing(name, signatures)).with_hint("Call it by /v1/sql, with casts."));
        }
        self.write(name, best)
    }

    fn fit(&self, signature: &'a Signature) -> Option<Fit<'a>> {
        let taking = || signature.inputs.iter().filter(|input| !input.is_placeholder);
        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        for (index, (name, _)) in self.0.iter().enumerate() {
            let input = match name {
                Some(name) => taking().find(|input| input.name == *name && !name.is_empty())?,
                None => taking().nth(index).or_else(|| taking().next_back().filter(|last| last.is_variadic))?,
            };
            types.push(if input.is_variadic && name.is_none() { input.ty.and_then(Type::element) } else { input.ty });
            inputs.push(input);
        }
        let is_covered = |input: &Input| input.has_default || inputs.iter().any(|given| std::ptr::eq(*given, input));
        taking().all(is_covered).then_some(Fit { signature, inputs, types })
    }

    fn cost(&self, fit: &Fit<'_>) -> u32 {
        self.0.iter().zip(&fit.types).map(|((_, json), ty)| ty.map_or(8, |ty| cost(*json, ty))).sum()
    }

    fn write(&self, name: &Name, fit: &Fit<'a>) -> Result<Call<'a>> {
        let returns = fit.signature.returns;
        let verb = match returns {
            Returns::Value => "SELECT",
            Returns::Values | Returns::Rows => "SELECT * FROM",
            Returns::Outputs => "CALL",
        };
        let mut call = Call { sql: String::with_capacity(128), types: Vec::new(), values: Vec::new(), returns };
        let _ = match fit.signature.schema.as_ref().filter(|_| name.schema.is_none()) {
            Some(schema) => write!(call.sql, "{verb} {}.{name}(", quote_identifier(schema)),
            None => write!(call.sql, "{verb} {name}("),
        };
        // Inputs go by position until one is left out, since a placeholder may have no name.
        let (mut by_name, mut separator) = (false, "");
        for input in &fit.signature.inputs {
            let given = self.0.iter().zip(&fit.inputs).zip(&fit.types);
            let mut given = given.filter(|((_, to), _)| std::ptr::eq(**to, input)).peekable();
            let mut begin = |sql: &mut String, by_name: bool, spreads: bool| {
                sql.extend([std::mem::replace(&mut separator, ", "), if spreads { "VARIADIC " } else { "" }]);
                if by_name {
                    sql.extend([&quote_identifier(&input.name), " => "]);
                }
            };
            if input.is_placeholder {
                begin(&mut call.sql, by_name, false);
                call.sql.push_str("NULL");
            } else if given.peek().is_none() {
                by_name = true;
            }
            for (((key, json), _), ty) in given {
                begin(&mut call.sql, by_name, input.is_variadic && key.is_some());
                if input.is_literal && json.kind() == Kind::Null {
                    call.sql.push_str("NULL");
                } else if input.is_literal {
                    call.sql.push_str(&quote_literal(&json.unquoted()?));
                } else {
                    let own = || if json.kind() == Kind::String { Type::Text } else { natural_type(*json) };
                    call.types.push(ty.unwrap_or_else(own));
                    call.values.push((&input.name, *json));
                    let _ = write!(call.sql, "${}", call.types.len());
                }
            }
        }
        call.sql.push(')');
        Ok(call)
    }

    fn misfit(&self, name: &Name, signatures: &[Signature]) -> Error {
        let inputs = || signatures.iter().flat_map(|it| &it.inputs).filter(|input| !input.is_placeholder);
        let mut known = Vec::from_iter(inputs().map(|input| input.name.as_str()).filter(|name| !name.is_empty()));
        known.sort_unstable();
        known.dedup();
        let given = Vec::from_iter(self.0.iter().filter_map(|(name, _)| name.as_deref()));
        let is_missing = |input: &&Input| !input.has_default && !given.contains(&input.name.as_str());
        let missing = inputs().find(is_missing).filter(|_| signatures.len() == 1 && given.len() == self.0.len());
        let mut error = match (given.iter().find(|name| !known.contains(name)), missing) {
            (Some(unknown), _) => json::unknown("argument", unknown, &known),
            (None, Some(input)) if !input.name.is_empty() => {
                error!(UNDEFINED_FUNCTION, "argument \"{}\" is missing", input.name)
            }
            _ => error!(UNDEFINED_FUNCTION, "function {name} does not take these arguments"),
        };
        if inputs().any(|input| input.name.is_empty()) {
            error.hint = Some("Arguments that have no names go in an array, in order.".to_owned());
        }
        error.code = SqlState::UNDEFINED_FUNCTION;
        error.with_detail(listing(name, signatures))
    }
}

/// How badly a type suits some JSON. As in SQL, a string is best taken as text, and a number loses nothing.
fn cost(json: Raw<'_>, ty: Type) -> u32 {
    const NUMBERS: [Type; 6] = [Type::Int4, Type::Int8, Type::NUMERIC, Type::Float8, Type::Float4, Type::Int2];
    let (own, is_json) = (natural_type(json), matches!(ty, Type::Json | Type::Jsonb));
    let rank = |ty| NUMBERS.iter().position(|number| *number == ty).map(|rank| rank as u32);
    match json.kind() {
        Kind::Null => u32::from(ty != Type::Text),
        Kind::String if ty == Type::Text => 0,
        Kind::String if ty.category() == Category::String => 1,
        Kind::String if is_json || ty.element().is_some() || ty.is_record() => 12,
        Kind::String => 10 - u32::from(ty.is_preferred()),
        Kind::Object if ty.is_record() => 0,
        Kind::Array if let Some(element) = ty.element() => json.elements().next().map_or(0, |it| cost(it, element)),
        _ if ty == own => u32::from(is_json),
        _ if is_json => 9 + u32::from(ty == Type::Json),
        Kind::Number if let Some(steps) = rank(ty).zip(rank(own)).and_then(|(to, from)| to.checked_sub(from)) => steps,
        _ if ty.category() == Category::String => 20,
        _ => 1000,
    }
}

fn listing(name: &Name, signatures: &[Signature]) -> String {
    let input = |input: &Input| {
        let ty = input.ty.map_or_else(|| "any".to_owned(), |ty| ty.to_string());
        format!("{} {ty}{}", input.name, if input.has_default { " optional" } else { "" }).trim().to_owned()
    };
    let inputs =
        |it: &Signature| Vec::from_iter(it.inputs.iter().filter(|it| !it.is_placeholder).map(input)).join(", ");
    format!(
        "There is {}.",
        Vec::from_iter(signatures.iter().map(|it| format!("{name}({})", inputs(it)))).join(", and ")
    )
}
