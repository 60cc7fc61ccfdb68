//! Branches, loops, and the ways out of them.

use weir_types::{Error, Result, error};

use super::{Reader, SELECT};
use crate::ast::pl::{Kind, Loop, Over, Returns, Role, Source, Target, VariableType};

/// Each with its position.
type LoopVariables = Vec<(usize, Vec<String>)>;

impl Reader<'_> {
    pub(super) fn conditional(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.tokens.eat("elsif") || self.tokens.eat("elseif") {
            branches.push((self.expression_before("then")?, self.statements()?));
        }
        let otherwise = if self.tokens.eat("else") { self.statements()? } else { Vec::new() };
        self.tokens.expect_all(&["end", "if"]).map(|()| Kind::If { branches, otherwise })
    }

    pub(super) fn case(&mut self) -> Result<Kind> {
        let (mut subject, mut branches, outer) = (None, Vec::new(), self.scope);
        let name = format!("__Case__Variable_{}__", self.variables.len());
        if !self.tokens.at("when") {
            let value = self.expression(&["when"])?;
            subject = Some((self.add_variable(&name, VariableType::Any), value));
        }
        while self.tokens.eat("when") {
            let (start, text) = self.scan_text(&["then"], "expression")?;
            let mut condition = self.add_expression(start, text)?;
            if subject.is_some() {
                self.fragments.pop();
                let test = format!("\"{name}\" IN ({text})");
                condition = self.add_fragment(start, &test, &format!("{SELECT}{test}"), Role::Expression)?;
            }
            self.tokens.advance();
            branches.push((condition, self.statements()?));
        }
        let otherwise = self.tokens.eat("else").then(|| self.statements()).transpose()?;
        self.scope = outer;
        self.tokens.expect_all(&["end", "case"]).map(|()| Kind::Case { subject, branches, otherwise })
    }

    pub(super) fn any_loop(&mut self, label: String) -> Result<(&'static str, Kind)> {
        let (outer, endings) = (self.scope, self.endings);
        let label = self.add_name(label, None);
        let (name, over) = match self.tokens.peek(0) {
            "loop" => ("LOOP", Over::Forever),
            "while" => {
                ("WHILE", self.tokens.expect("while").and_then(|()| self.expression(&["loop"])).map(Over::While)?)
            }
            "foreach" => ("FOREACH over array", self.foreach()?),
            _ => self.for_loop()?,
        };
        self.tokens.expect("loop")?;
        self.enclosing.push((label, true));
        let statements = self.statements()?;
        self.enclosing.pop();
        self.tokens.expect_all(&["end", "loop"])?;
        self.end_label(label)?;
        self.scope = outer;
        Ok((name, Kind::Loop(Box::new(Loop { label, over, statements, may_commit: self.endings > endings }))))
    }

    pub(super) fn leave(&mut self, exits: bool, position: usize) -> Result<Kind> {
        let mut enclosing = self.enclosing.iter().rev();
        let label = if matches!(self.tokens.peek(0), "when" | ";") {
            let fault = match exits {
                true => "EXIT cannot be used outside a loop, unless it has a label",
                false => "CONTINUE cannot be used outside a loop",
            };
            enclosing.find(|(_, is_loop)| *is_loop).ok_or_else(|| error!(SYNTAX_ERROR, "{fault}").at(position))?.0
        } else {
            let crate::ast::Ident { name, position } = self.tokens.label()?;
            match enclosing.find(|(label, _)| self.names.0[*label].name == name) {
                Some((label, is_loop)) if exits || *is_loop => *label,
                // The function's name labels a block around its body.
                None if exits && name == self.heading.name => 0,
                Some(_) => {
                    return Err(error!(SYNTAX_ERROR, "block label \"{name}\" cannot be used in CONTINUE").at(position));
                }
                None => {
                    let message = format!("there is no label \"{name}\" attached to any block or loop");
                    return Err(error!(SYNTAX_ERROR, "{message} enclosing this statement").at(position));
                }
            }
        };
        let condition = self.tokens.eat("when").then(|| self.expression(&[";"])).transpose()?;
        Ok(Kind::Leave { exits, label, condition })
    }

    pub(super) fn any_return(&mut self, position: usize) -> Result<(&'static str, Kind)> {
        let (returns, has_outputs) = (self.heading.returns, self.heading.has_outputs);
        let is_variable = self.peek_name().is_some_and(|name| self.find(&[name]).is_some());
        let word = ["next", "query"].into_iter().find(|word| !is_variable && self.tokens.eat(word));
        if let Some(word) = word.filter(|_| returns != Returns::Set) {
            let word = word.to_uppercase();
            return Err(error!(DATATYPE_MISMATCH, "cannot use RETURN {word} in a non-SETOF function").at(position));
        }
        let (is_bare, at) = (self.tokens.at(";"), self.tokens.position());
        let refusal = |what: &str| error!(DATATYPE_MISMATCH, "RETURN {what}").at(at);
        let value = match (word, returns) {
            (Some("query"), _) => return Ok(("RETURN QUERY", Kind::ReturnQuery(self.source(&[";"])?))),
            (Some(_), _) if has_outputs && is_bare => return Ok(("RETURN NEXT", Kind::ReturnNext(None))),
            (Some(_), _) if has_outputs => {
                return Err(refusal("NEXT cannot have a parameter in function with OUT parameters"));
            }
            (Some(_), _) => return Ok(("RETURN NEXT", Kind::ReturnNext(Some(self.expression(&[";"])?)))),
            (None, Returns::Value) if !has_outputs => Some(self.expression(&[";"])?),
            _ if is_bare => None,
            (None, Returns::Set) => {
                let error = refusal("cannot have a parameter in function returning set");
                return Err(error.with_hint("Use RETURN NEXT or RETURN QUERY."));
            }
            (None, Returns::Procedure) => {
                return Err(error!(SYNTAX_ERROR, "RETURN cannot have a parameter in a procedure").at(at));
            }
            (None, Returns::Void) => return Err(refusal("cannot have a parameter in function returning void")),
            (None, Returns::Value) => return Err(refusal("cannot have a parameter in function with OUT parameters")),
        };
        Ok(("RETURN", Kind::Return(value)))
    }

    /// A query, or `EXECUTE` with its arguments.
    pub(super) fn source(&mut self, ends: &[&str]) -> Result<Source> {
        if !self.tokens.eat("execute") {
            return self.query(ends).map(Source::Written);
        }
        let text = self.expression(&[ends, &["using"]].concat())?;
        Ok(Source::Dynamic { text, arguments: self.using(ends)? })
    }

    fn foreach(&mut self) -> Result<Over> {
        self.tokens.advance();
        let variables = self.loop_variables()?;
        let unknown = "loop variable of FOREACH must be a known variable or list of variables";
        let targets = self.loop_targets(&variables, error!(SYNTAX_ERROR, "{unknown}"))?;
        let slice = self.tokens.after("slice", |tokens| tokens.integer())?.unwrap_or(0) as usize;
        self.tokens.expect_all(&["in", "array"])?;
        Ok(Over::Elements { targets, slice, array: self.expression(&["loop"])? })
    }

    fn for_loop(&mut self) -> Result<(&'static str, Over)> {
        self.tokens.expect("for")?;
        let variables = self.loop_variables()?;
        self.tokens.expect("in")?;
        let unknown = "loop variable of loop over rows must be a record variable or list of scalar variables";
        if self.tokens.at("execute") {
            let targets = self.loop_targets(&variables, error!(DATATYPE_MISMATCH, "{unknown}"))?;
            return Ok(("FOR over EXECUTE statement", Over::Rows { targets, source: self.source(&["loop"])? }));
        }
        let only = |kind: &str| match &variables[..] {
            [(_, parts)] => Ok(parts.join(".")),
            _ => Err(error!(SYNTAX_ERROR, "{kind} FOR loop must have only one target variable").at(variables[0].0)),
        };
        let named = self.peek_name().and_then(|name| self.find(&[name]));
        if let Some((cursor, _)) = named.filter(|(slot, _)| self.is_cursor(*slot) == Some(true)) {
            let position = self.tokens.advance().start;
            if self.variables[cursor].cursor.is_none() {
                return Err(error!(SYNTAX_ERROR, "cursor FOR loop must use a bound cursor variable").at(position));
            }
            let arguments = self.cursor_arguments(cursor)?;
            let record = self.add_variable(&only("cursor")?, self.built_in("record"));
            return Ok(("FOR over cursor", Over::Cursor { record, cursor, arguments }));
        }
        let at_reverse = self.tokens.position();
        let reverse = self.tokens.eat("reverse");
        let (start, text) = self.scan_text(&["loop", ".."], "statement")?;
        if self.tokens.eat("..") {
            let (from, to) = (self.add_expression(start, text)?, self.expression(&["loop", "by"])?);
            let step = self.tokens.eat("by").then(|| self.expression(&["loop"])).transpose()?;
            let slot = self.add_variable(&only("integer")?, self.built_in("int4"));
            return Ok(("FOR with integer loop variable", Over::Integers { slot, from, to, step, reverse }));
        }
        if reverse {
            return Err(error!(SYNTAX_ERROR, "cannot specify REVERSE in query FOR loop").at(at_reverse));
        }
        let source = Source::Written(self.add_fragment(start, text, text, Role::Statement)?);
        let targets = self.loop_targets(&variables, error!(SYNTAX_ERROR, "{unknown}"))?;
        Ok(("FOR over SELECT rows", Over::Rows { targets, source }))
    }

    fn loop_variables(&mut self) -> Result<LoopVariables> {
        let mut variables = Vec::new();
        while variables.is_empty() || self.tokens.eat(",") {
            variables.push((self.tokens.position(), self.dotted_name()?));
        }
        Ok(variables)
    }

    fn loop_targets(&self, variables: &LoopVariables, unknown: Error) -> Result<Vec<Target>> {
        if let [(position, parts)] = &variables[..]
            && parts.len() == 1
            && self.find(parts).is_none()
        {
            return Err(unknown.at(*position));
        }
        variables.iter().map(|(position, parts)| self.assignable(parts, *position)).collect()
    }
}
