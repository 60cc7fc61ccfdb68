//! `CREATE`, `ALTER` and `DROP FUNCTION`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    AlterFunction, CreateFunction, DeclaredVolatility, DropFunctions, FunctionChange, FunctionParameter,
    FunctionTraits, Ident, ObjectName, Signature, Statement,
};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn create_function(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (name, mut parameters) = (self.function_name()?, self.function_parameters()?);
        let (mut returns, mut returns_set) = (None, false);
        if self.eat_all(&["returns", "table"]) {
            if parameters.iter().any(|parameter| parameter.is_output) {
                return Err(error!(SYNTAX_ERROR, "OUT and INOUT arguments aren't allowed in TABLE functions"));
            }
            returns_set = true;
            parameters.extend(self.parenthesized_list(|parser| {
                let (name, ty) = (Some(parser.label()?), parser.type_name()?);
                Ok(FunctionParameter { name, ty, is_input: false, is_output: true, is_variadic: false, default: None })
            })?);
        } else if self.peek(1) != "null" && self.eat("returns") {
            (returns_set, returns) = (self.eat("setof"), Some(self.type_name()?));
        }
        let (mut traits, mut language, mut body) = (FunctionTraits::default(), None, None);
        loop {
            let position = self.position();
            let is_repeated = if self.eat("language") {
                let position = self.position();
                language.replace(Ident { name: self.plain_value()?, position }).is_some()
            } else if self.eat("as") {
                body.replace(self.string()?).is_some()
            } else if self.function_trait(&mut traits)? {
                false
            } else {
                break;
            };
            if is_repeated {
                return Err(redundant(position));
            }
        }
        let (body, is_atomic) = match (body, self.atomic_body()?) {
            (Some(body), None) => (body, false),
            (None, Some(body)) => (body, true),
            (None, None) if !self.at_statement_end() => return Err(self.unexpected()),
            (None, None) => return Err(error!(INVALID_FUNCTION_DEFINITION, "no function body specified")),
            _ => return Err(error!(INVALID_FUNCTION_DEFINITION, "duplicate function body specified")),
        };
        let function =
            CreateFunction { name, or_replace, parameters, returns, returns_set, language, traits, body, is_atomic };
        Ok(Statement::CreateFunction(Box::new(function)))
    }

    pub(super) fn drop_functions(&mut self) -> Result<Statement> {
        self.advance();
        let (if_exists, functions) = (self.if_exists(), self.list(Self::signature)?);
        Ok(Statement::DropFunctions(DropFunctions { functions, if_exists, cascade: self.cascade() }))
    }

    pub(super) fn alter_function(&mut self) -> Result<Statement> {
        let kind = self.granted_routine().ok_or_else(|| self.unexpected())?;
        let function = self.signature()?;
        if let Some(role) = self.new_owner()? {
            return Ok(crate::ast::AccessStatement::SetOwner(crate::ast::Owned::Routine(kind, function), role).into());
        }
        let change = if self.eat_phrase("rename", &["to"])? {
            FunctionChange::Name(self.name()?)
        } else if self.eat_all(&["set", "schema"]) {
            FunctionChange::Schema(self.name()?)
        } else {
            let mut traits = FunctionTraits::default();
            if !self.function_trait(&mut traits)? {
                return Err(self.unexpected());
            }
            while self.function_trait(&mut traits)? {}
            FunctionChange::Traits(traits)
        };
        Ok(Statement::AlterFunction(Box::new(AlterFunction { function, change })))
    }

    pub(super) fn signature(&mut self) -> Result<Signature> {
        let name = self.function_name()?;
        let parameters = self.at("(").then(|| self.function_parameters()).transpose()?;
        let types = |all: Vec<FunctionParameter>| all.into_iter().filter(|it| it.is_input).map(|it| it.ty).collect();
        Ok(Signature { name, inputs: parameters.map(types) })
    }

    fn function_name(&mut self) -> Result<ObjectName> {
        let first = if self.at_unreserved_word() { self.label()? } else { self.name()? };
        self.object_name_from(first)
    }

    fn function_parameters(&mut self) -> Result<Vec<FunctionParameter>> {
        if self.eat_all(&["(", ")"]) { Ok(Vec::new()) } else { self.parenthesized_list(Self::function_parameter) }
    }

    fn function_parameter(&mut self) -> Result<FunctionParameter> {
        let mode = self.parameter_mode();
        // The words of a type such as `time with time zone` cannot name a parameter.
        let is_named = self.at_unreserved_word()
            && self.class(0) != Some(KeywordClass::ColumnName)
            && !self.at_all(&["double", "precision"])
            && self.class(1).is_some()
            && !matches!(self.peek(1), "default" | "array");
        let name = is_named.then(|| self.label()).transpose()?;
        let (is_input, is_output, is_variadic) = mode.or_else(|| self.parameter_mode()).unwrap_or((true, false, false));
        let ty = self.type_name()?;
        self.refuse(&[(&["%"], "%TYPE")])?;
        let default = (self.eat("default") || self.eat("=")).then(|| self.sourced(Self::expr)).transpose()?;
        Ok(FunctionParameter { name, ty, is_input, is_output, is_variadic, default })
    }

    /// Whether it is an input, an output, and variadic.
    fn parameter_mode(&mut self) -> Option<(bool, bool, bool)> {
        if self.eat("inout") || self.eat_all(&["in", "out"]) {
            return Some((true, true, false));
        }
        let modes = [("in", (true, false, false)), ("out", (false, true, false)), ("variadic", (true, false, true))];
        modes.into_iter().find(|(word, _)| self.eat(word)).map(|(_, mode)| mode)
    }

    /// Tells whether there is one. Costs and parallel safety guide a planner that Weir does not have.
    fn function_trait(&mut self, traits: &mut FunctionTraits) -> Result<bool> {
        use DeclaredVolatility::{Immutable, Stable, Volatile};
        self.refuse(&[
            (&["security", "definer"], "SECURITY DEFINER"),
            (&["set"], "SET in a function's definition"),
            (&["window"], "a user-defined window function"),
            (&["support"], "a function's SUPPORT"),
            (&["transform"], "a function's TRANSFORM"),
        ])?;
        let position = self.position();
        let mut volatilities = [("immutable", Immutable), ("stable", Stable), ("volatile", Volatile)].into_iter();
        let is_repeated = if let Some((_, volatility)) = volatilities.find(|(word, _)| self.eat(word)) {
            traits.volatility.replace(volatility).is_some()
        } else if self.eat("strict") || self.eat_phrase("returns", &["null", "on", "null", "input"])? {
            traits.strict.replace(true).is_some()
        } else if self.eat_phrase("called", &["on", "null", "input"])? {
            traits.strict.replace(false).is_some()
        } else if self.eat("cost") || self.eat("rows") {
            if self.kind(0) != Kind::Number {
                return Err(self.unexpected());
            }
            self.advance();
            false
        } else if self.eat("parallel") {
            if !matches!(&*self.name()?.name, "safe" | "restricted" | "unsafe") {
                return Err(error!(SYNTAX_ERROR, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE"));
            }
            false
        } else {
            let phrases: [&[&str]; 3] = [&["security", "invoker"], &["leakproof"], &["not", "leakproof"]];
            return Ok(phrases.into_iter().any(|phrase| self.eat_all(phrase)));
        };
        if is_repeated { Err(redundant(position)) } else { Ok(true) }
    }

    fn atomic_body(&mut self) -> Result<Option<String>> {
        if self.at("return") {
            return self.body_statement().map(Some);
        }
        if !self.eat_phrase("begin", &["atomic"])? {
            return Ok(None);
        }
        let mut statements = Vec::new();
        while !self.eat("end") {
            if !self.at(";") {
                statements.push(self.body_statement()?);
            }
            self.expect(";")?;
        }
        Ok(Some(statements.join(";\n")))
    }

    fn body_statement(&mut self) -> Result<String> {
        if self.eat("return") {
            return Ok(format!("SELECT {}", self.sourced(Self::expr)?.text));
        }
        Ok(self.sourced(Self::data_statement)?.text)
    }
}

fn redundant(position: usize) -> Error {
    error!(SYNTAX_ERROR, "conflicting or redundant options").at(position)
}
