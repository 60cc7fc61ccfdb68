//! `CREATE`, `ALTER` and `DROP` of functions and procedures; `CALL` and `DO`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    AlterFunction, CreateFunction, DeclaredType, DeclaredVolatility, Do, DropFunctions, FunctionBody, FunctionChange,
    FunctionParameter, FunctionSetting, FunctionTraits, GrantedKind, Ident, ObjectName, ParameterMode, RoutineClass,
    Signature, Statement,
};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn create_function(&mut self, or_replace: bool) -> Result<Statement> {
        let is_procedure = self.either("procedure", "function")?;
        let (name, mut parameters) = (self.function_name()?, self.function_parameters()?);
        let (mut returns, mut returns_set) = (None, false);
        if !is_procedure && self.eat_all(&["returns", "table"]) {
            if parameters.iter().any(|parameter| parameter.mode.is_output()) {
                return Err(error!(SYNTAX_ERROR, "OUT and INOUT arguments aren't allowed in TABLE functions"));
            }
            returns_set = true;
            parameters.extend(self.parenthesized_list(|parser| {
                let (name, ty) = (Some(parser.label()?), parser.declared_type()?);
                Ok(FunctionParameter { name, ty, mode: ParameterMode::Table, default: None })
            })?);
        } else if !is_procedure && self.peek(1) != "null" && self.eat("returns") {
            (returns_set, returns) = (self.eat("setof"), Some(self.declared_type()?));
        }
        let (mut traits, mut language, mut body) = (FunctionTraits::default(), None, None);
        loop {
            let position = self.position();
            let is_repeated = if self.eat("language") {
                language.replace(self.language()?).is_some()
            } else if self.eat("as") {
                body.replace(self.quoted_body()?).is_some()
            } else if self.function_trait(&mut traits)? {
                false
            } else {
                break;
            };
            if is_repeated {
                return Err(redundant(position));
            }
        }
        let is_return = self.at("return");
        let (body, is_atomic) = match (body, self.atomic_body()?) {
            (Some(body), None) => (body, false),
            (None, Some(text)) => (FunctionBody { text, position: None }, true),
            (None, None) if !self.at_statement_end() => return Err(self.unexpected()),
            (None, None) => return Err(error!(INVALID_FUNCTION_DEFINITION, "no function body specified")),
            _ => return Err(error!(INVALID_FUNCTION_DEFINITION, "duplicate function body specified")),
        };
        Ok(Statement::CreateFunction(Box::new(CreateFunction {
            name,
            or_replace,
            is_procedure,
            parameters,
            returns,
            returns_set,
            language,
            traits,
            body,
            is_atomic,
            is_return,
        })))
    }

    pub(super) fn call_statement(&mut self) -> Result<Statement> {
        self.advance();
        let name = self.function_name()?;
        if !self.at("(") {
            return Err(self.unexpected());
        }
        self.nested(|parser| parser.call(name)).map(Statement::Call)
    }

    pub(super) fn do_statement(&mut self) -> Result<Statement> {
        self.advance();
        let (mut language, mut body) = (None, None);
        while (language.is_none() && body.is_none()) || !self.at_statement_end() {
            let position = self.position();
            let is_repeated = match self.eat("language") {
                true => language.replace(self.language()?).is_some(),
                false => body.replace(self.quoted_body()?).is_some(),
            };
            if is_repeated {
                return Err(redundant(position));
            }
        }
        let body = body.ok_or_else(|| error!(SYNTAX_ERROR, "no inline code specified"))?;
        Ok(Statement::Do(Box::new(Do { language, body })))
    }

    /// Takes the word for a kind of routine, if one follows.
    pub(super) fn routine_class(&mut self) -> Option<RoutineClass> {
        use RoutineClass::{Aggregate, Function, Procedure, Routine};
        [Function, Procedure, Aggregate, Routine].into_iter().find(|class| self.eat(class.noun()))
    }

    pub(super) fn drop_functions(&mut self, class: RoutineClass) -> Result<Statement> {
        let (if_exists, functions) = (self.if_exists(), self.list(|parser| parser.signature_of(class))?);
        Ok(Statement::DropFunctions(DropFunctions { functions, if_exists, cascade: self.cascade() }))
    }

    pub(super) fn alter_function(&mut self, class: RoutineClass) -> Result<Statement> {
        let function = self.signature_of(class)?;
        if let Some(role) = self.new_owner()? {
            let kind = match class {
                RoutineClass::Function | RoutineClass::Aggregate => GrantedKind::Functions,
                RoutineClass::Procedure => GrantedKind::Procedures,
                RoutineClass::Routine => GrantedKind::Routines,
            };
            let owned = crate::ast::Owned::Routine(kind, function);
            return Ok(crate::ast::AccessStatement::SetOwner(owned, role).into());
        }
        self.refuse_extension_dependency()?;
        let change = if self.eat_phrase("rename", &["to"])? {
            FunctionChange::Name(self.name()?)
        } else if self.eat_all(&["set", "schema"]) {
            FunctionChange::Schema(self.name()?)
        } else {
            let mut traits = FunctionTraits::default();
            if class == RoutineClass::Aggregate || !self.function_trait(&mut traits)? {
                return Err(self.unexpected());
            }
            while self.function_trait(&mut traits)? {}
            self.eat("restrict");
            FunctionChange::Traits(traits)
        };
        Ok(Statement::AlterFunction(Box::new(AlterFunction { function, change })))
    }

    pub(super) fn signature(&mut self) -> Result<Signature> {
        self.signature_of(RoutineClass::Routine)
    }

    pub(super) fn signature_of(&mut self, class: RoutineClass) -> Result<Signature> {
        let name = self.function_name()?;
        let parameters = match class {
            RoutineClass::Aggregate => Some(self.aggregate_parameters()?),
            _ => self.at("(").then(|| self.function_parameters()).transpose()?,
        };
        let types = |all: Vec<FunctionParameter>| all.into_iter().filter(|it| it.mode.is_input()).map(|it| it.ty);
        Ok(Signature { name, inputs: parameters.map(|all| types(all).collect()), class })
    }

    pub(super) fn function_name(&mut self) -> Result<ObjectName> {
        let first = if self.at_unreserved_word() { self.label()? } else { self.name()? };
        self.object_name_from(first)
    }

    fn language(&mut self) -> Result<Ident> {
        Ok(Ident { position: self.position(), name: self.plain_value()? })
    }

    fn quoted_body(&mut self) -> Result<FunctionBody> {
        let (start, string) = (self.position(), self.sourced(Self::string)?);
        // The two quotes are alike.
        let quote = string.text.len().saturating_sub(string.node.len()) / 2;
        let is_plain = string.text.get(quote..).is_some_and(|rest| rest.starts_with(&string.node));
        Ok(FunctionBody { text: string.node, position: is_plain.then_some(start + quote) })
    }

    fn function_parameters(&mut self) -> Result<Vec<FunctionParameter>> {
        if self.eat_all(&["(", ")"]) { Ok(Vec::new()) } else { self.parenthesized_list(Self::function_parameter) }
    }

    pub(super) fn function_parameter(&mut self) -> Result<FunctionParameter> {
        let mode = self.parameter_mode();
        // The words of a type such as `time with time zone` cannot name a parameter.
        let is_named = self.at_unreserved_word()
            && self.class(0) != Some(KeywordClass::ColumnName)
            && !self.at_all(&["double", "precision"])
            && self.class(1).is_some()
            && !matches!(self.peek(1), "default" | "array" | "order");
        let name = is_named.then(|| self.label()).transpose()?;
        let mode = mode.or_else(|| self.parameter_mode()).unwrap_or(ParameterMode::In);
        let ty = self.declared_type()?;
        let default = (self.eat("default") || self.eat("=")).then(|| self.sourced(Self::expr)).transpose()?;
        Ok(FunctionParameter { name, ty, mode, default })
    }

    pub(super) fn declared_type(&mut self) -> Result<DeclaredType> {
        let ty = self.sourced(Self::type_name)?;
        let position = ty.node.position;
        if ty.node.schema.is_none() || !self.eat_phrase("%", &["type"])? {
            return Ok(DeclaredType::Named(ty.node));
        }
        let ObjectName { database, schema, name, .. } =
            Parser::new(&ty.text).object_name().map_err(|_| self.unexpected())?;
        let table = super::name::qualified(database.into_iter().chain(schema).collect(), position)?;
        Ok(DeclaredType::Column(table, Ident { name, position }))
    }

    fn parameter_mode(&mut self) -> Option<ParameterMode> {
        if self.eat("inout") || self.eat_all(&["in", "out"]) {
            return Some(ParameterMode::InOut);
        }
        let modes = [("in", ParameterMode::In), ("out", ParameterMode::Out), ("variadic", ParameterMode::Variadic)];
        modes.into_iter().find(|(word, _)| self.eat(word)).map(|(_, mode)| mode)
    }

    /// Tells whether there is one.
    fn function_trait(&mut self, traits: &mut FunctionTraits) -> Result<bool> {
        use DeclaredVolatility::{Immutable, Stable, Volatile};
        self.refuse(&[
            (&["window"], "a user-defined window function"),
            (&["support"], "a function's SUPPORT"),
            (&["transform"], "a function's TRANSFORM"),
        ])?;
        let position = self.position();
        if matches!(self.peek(0), "set" | "reset") {
            return self.function_setting().map(|setting| traits.settings.push(setting)).map(|()| true);
        }
        if self.eat("security") || self.eat_phrase("external", &["security"])? {
            let is_repeated = traits.security_definer.replace(self.either("definer", "invoker")?).is_some();
            return if is_repeated { Err(redundant(position)) } else { Ok(true) };
        }
        let mut volatilities = [("immutable", Immutable), ("stable", Stable), ("volatile", Volatile)].into_iter();
        let is_repeated = if let Some((_, volatility)) = volatilities.find(|(word, _)| self.eat(word)) {
            traits.volatility.replace(volatility).is_some()
        } else if self.eat("strict") || self.eat_phrase("returns", &["null", "on", "null", "input"])? {
            traits.strict.replace(true).is_some()
        } else if self.eat_phrase("called", &["on", "null", "input"])? {
            traits.strict.replace(false).is_some()
        } else if self.eat("cost") {
            traits.cost.replace(self.estimate("COST")?).is_some()
        } else if self.eat("rows") {
            traits.rows.replace(self.estimate("ROWS")?).is_some()
        } else if self.eat("parallel") {
            let safety = self.name()?.name;
            if !matches!(&*safety, "safe" | "restricted" | "unsafe") {
                return Err(error!(SYNTAX_ERROR, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE"));
            }
            std::mem::replace(&mut traits.parallel, safety.chars().next()).is_some()
        } else if self.eat("leakproof") {
            traits.leakproof.replace(true).is_some()
        } else if self.eat_all(&["not", "leakproof"]) {
            traits.leakproof.replace(false).is_some()
        } else {
            return Ok(false);
        };
        traits.of_function.get_or_insert(position);
        if is_repeated { Err(redundant(position)) } else { Ok(true) }
    }

    fn estimate(&mut self, what: &str) -> Result<f32> {
        let is_negative = self.eat("-");
        if self.kind(0) != Kind::Number {
            return Err(self.unexpected());
        }
        let number = self.take_text().parse().ok().filter(|number: &f32| !is_negative && number.is_normal());
        number.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "{what} must be positive"))
    }

    fn function_setting(&mut self) -> Result<FunctionSetting> {
        if self.at("reset") {
            return self.shown_setting().map(FunctionSetting::Reset);
        }
        if matches!(self.peek(2), "from" | ".") {
            let name = self.expect("set").and_then(|()| self.name()).and_then(|first| self.dotted(first))?;
            if self.eat_phrase("from", &["current"])? {
                return Ok(FunctionSetting::FromCurrent(name));
            }
            self.either("to", "=")?;
            let values = if self.eat("default") { Vec::new() } else { self.list(Self::plain_value)? };
            return Ok(FunctionSetting::Set(crate::ast::Set { name, values, local: false }));
        }
        let refusal = self.unsupported("this form of SET in a function's definition");
        if let Statement::Set(set) = self.set()? { Ok(FunctionSetting::Set(set)) } else { Err(refusal) }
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
