//! PL/pgSQL: blocks, names, and the SQL within.
//!
//! As in PostgreSQL, a piece of SQL runs to the first word that can end it, such as `THEN`, and is then parsed alone.

mod control;
mod declaration;
mod raise;
mod statement;

use weir_types::{Error, Result, SqlState, error};

use super::{MAX_DEPTH, Parser};
use crate::ast::pl::{
    Block, Body, Conflict, Fragment, Handler, Heading, Label, Name, Names, Role, Slot, Sql, Statement, Target,
    Variable, VariableType,
};
use crate::lexer::{Kind, Token, error_near};

/// What stands before an expression to make a statement of it.
const SELECT: &str = "SELECT ";

/// Positions in an error are those in `text`.
pub fn parse_plpgsql(text: &str, heading: &Heading<'_>) -> Result<Body> {
    let mut reader = Reader {
        text,
        heading,
        tokens: Parser::new(text),
        variables: Vec::new(),
        names: Names(vec![Name { previous: None, name: heading.name.to_owned(), slot: None }]),
        scope: 0,
        fragments: Vec::new(),
        shadowing: Vec::new(),
        enclosing: Vec::new(),
        counted: (0, 1),
        depth: 0,
        deepest: 0,
        endings: 0,
    };
    for (number, name) in (1..).zip(heading.parameters) {
        let numbered = format!("${number}");
        let slot = reader.add_variable(if name.is_empty() { &numbered } else { name }, VariableType::Given);
        reader.add_name(numbered, Some(slot));
    }
    heading.given.iter().for_each(|name| _ = reader.add_variable(name, VariableType::Given));
    let (conflict, prints_strict_params) = reader.options()?;
    let label = reader.label()?;
    let block = reader.block(label)?;
    reader.tokens.eat(";");
    if !reader.tokens.at_end() {
        return Err(reader.tokens.unexpected());
    }
    let Reader { variables, names, fragments, shadowing, deepest, .. } = reader;
    Ok(Body { block, variables, names, fragments, conflict, prints_strict_params, shadowing, depth: deepest })
}

struct Reader<'a> {
    text: &'a str,
    heading: &'a Heading<'a>,
    tokens: Parser<'a>,
    variables: Vec<Variable>,
    names: Names,
    scope: usize,
    fragments: Vec<Fragment>,
    shadowing: Vec<crate::ast::Ident>,
    /// The blocks and loops around the statement at hand. True is a loop.
    enclosing: Vec<(Label, bool)>,
    /// A position, and its line.
    counted: (usize, u32),
    depth: usize,
    deepest: usize,
    /// Counts the statements that could end the transaction.
    endings: usize,
}

impl<'a> Reader<'a> {
    fn options(&mut self) -> Result<(Option<Conflict>, Option<bool>)> {
        let (mut conflict, mut prints) = (None, None);
        while self.tokens.eat("#") {
            if self.tokens.eat("print_strict_params") {
                prints = Some(self.tokens.either("on", "off")?);
                continue;
            }
            self.tokens.refuse(&[(&["option", "dump"], "#option dump")])?;
            self.tokens.expect("variable_conflict")?;
            conflict = Some(match self.tokens.eat("error") {
                true => Conflict::Error,
                false if self.tokens.either("use_variable", "use_column")? => Conflict::UseVariable,
                false => Conflict::UseColumn,
            });
        }
        Ok((conflict, prints))
    }

    /// Empty if none is written.
    fn label(&mut self) -> Result<String> {
        let Some(label) = self.tokens.after("<<", Parser::label)? else { return Ok(String::new()) };
        self.tokens.expect(">>").map(|()| label.name)
    }

    fn block(&mut self, label: String) -> Result<Block> {
        let outer = self.scope;
        let label = self.add_name(label, None);
        let declared = self.declarations()?;
        let line = self.line();
        self.tokens.expect("begin")?;
        self.enclosing.push((label, false));
        let statements = self.statements()?;
        let (caught, mut handlers) = (self.variables.len(), Vec::new());
        if self.tokens.eat("exception") {
            for name in ["sqlstate", "sqlerrm"] {
                let slot = self.add_variable(name, self.built_in("text"));
                self.variables[slot].is_constant = true;
            }
            while handlers.is_empty() || self.tokens.at("when") {
                handlers.push(self.handler()?);
            }
        }
        self.enclosing.pop();
        self.tokens.expect("end")?;
        self.end_label(label)?;
        self.scope = outer;
        Ok(Block { label, line, declared, statements, handlers, caught })
    }

    fn handler(&mut self) -> Result<Handler> {
        self.tokens.expect("when")?;
        let mut conditions = Vec::new();
        while conditions.is_empty() || self.tokens.eat("or") {
            if self.tokens.eat("others") {
                conditions.push(None);
            } else {
                conditions.extend(self.condition()?.0.into_iter().map(Some));
            }
        }
        self.tokens.expect("then")?;
        Ok(Handler { conditions, statements: self.statements()? })
    }

    /// The codes, one or more, that a name or `SQLSTATE 'code'` stands for, and what is written.
    fn condition(&mut self) -> Result<(Vec<SqlState>, String)> {
        if self.tokens.eat("sqlstate") {
            let invalid = self.near("invalid SQLSTATE code");
            let code = self.tokens.string()?;
            return Ok((vec![SqlState::from_code(&code).ok_or(invalid)?], code));
        }
        let name = self.tokens.label()?.name;
        match Vec::from_iter(SqlState::named(&name)) {
            codes if codes.is_empty() => Err(error!(UNDEFINED_OBJECT, "unrecognized exception condition \"{name}\"")),
            codes => Ok((codes, name)),
        }
    }

    fn end_label(&mut self, label: Label) -> Result<()> {
        if self.tokens.class(0).is_none() {
            return Ok(());
        }
        let (end, start) = (self.tokens.label()?, &self.names.0[label].name);
        let fault = match start {
            _ if *start == end.name => return Ok(()),
            _ if start.is_empty() => "specified for unlabeled block".to_owned(),
            _ => format!("differs from block's label \"{start}\""),
        };
        Err(error!(SYNTAX_ERROR, "end label \"{}\" {fault}", end.name).at(end.position))
    }

    /// Up to the word that ends them.
    fn statements(&mut self) -> Result<Vec<Statement>> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth > MAX_DEPTH {
            return Err(error!(STATEMENT_TOO_COMPLEX, "statement is nested too deeply").at(self.tokens.position()));
        }
        let mut statements = Vec::new();
        while self.at_assignment()
            || !matches!(self.tokens.peek(0), "end" | "else" | "elsif" | "elseif" | "when" | "exception")
        {
            statements.extend(self.statement()?);
        }
        self.depth -= 1;
        Ok(statements)
    }

    fn add_name(&mut self, name: String, slot: Option<Slot>) -> usize {
        self.names.0.push(Name { previous: Some(self.scope), name, slot });
        self.scope = self.names.0.len() - 1;
        self.scope
    }

    fn add_variable(&mut self, name: &str, ty: VariableType) -> Slot {
        let (slot, line, position) = (self.variables.len(), self.line(), self.tokens.position());
        let (is_constant, not_null, default, cursor) = Default::default();
        self.variables.push(Variable { name: name.into(), ty, is_constant, not_null, default, cursor, line, position });
        self.add_name(name.into(), Some(slot));
        slot
    }

    fn built_in(&self, name: &str) -> VariableType {
        let (schema, position) = (Some("pg_catalog".to_owned()), self.tokens.position());
        let modifiers = Vec::new();
        VariableType::Named(crate::ast::TypeName { schema, name: name.into(), modifiers, array: false, position })
    }

    /// That of the next token.
    fn line(&mut self) -> u32 {
        let (from, to) = (self.counted.0, self.tokens.position().max(self.counted.0));
        self.counted = (to, self.counted.1 + self.text[from..to].matches('\n').count() as u32);
        self.counted.1
    }

    /// The next token as a part of a variable's name.
    fn peek_name(&self) -> Option<String> {
        let token = self.tokens.token(0);
        match token.kind {
            Kind::Word | Kind::QuotedName => Some(token.text.to_string()),
            Kind::Parameter => Some(format!("${}", token.text)),
            _ => None,
        }
    }

    fn dotted_name(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.peek_name().ok_or_else(|| self.tokens.unexpected())?];
        self.tokens.advance();
        while self.tokens.eat(".") {
            parts.push(self.tokens.label()?.name);
        }
        Ok(parts)
    }

    /// Which variables have fields is not known until their types are, so a label is tried first.
    fn find(&self, parts: &[String]) -> Option<(Slot, usize)> {
        self.names.find(self.scope, parts, |_| false).or_else(|| self.names.find(self.scope, parts, |_| true))
    }

    /// A variable or a field of one.
    fn variable(&self, parts: &[String], position: usize) -> Result<Target> {
        match self.find(parts) {
            Some((slot, used)) if parts.len() <= used + 1 => Ok(Target { slot, field: parts.get(used).cloned() }),
            _ => Err(unknown_variable(parts, position)),
        }
    }

    fn check_assignable(&self, slot: Slot, position: usize) -> Result<()> {
        let Variable { name, is_constant, .. } = &self.variables[slot];
        match is_constant {
            true => Err(error!(ERROR_IN_ASSIGNMENT, "variable \"{name}\" is declared CONSTANT").at(position)),
            false => Ok(()),
        }
    }

    fn assignable(&self, parts: &[String], position: usize) -> Result<Target> {
        let target = self.variable(parts, position)?;
        self.check_assignable(target.slot, position).map(|()| target)
    }

    fn target(&mut self) -> Result<Target> {
        let (position, parts) = (self.tokens.position(), self.dotted_name()?);
        self.assignable(&parts, position)
    }

    fn targets(&mut self) -> Result<Vec<Target>> {
        let mut targets = vec![self.target()?];
        while self.tokens.eat(",") {
            targets.push(self.target()?);
        }
        Ok(targets)
    }

    /// Takes the tokens, one or more, before the first of `ends` that stands outside all brackets. `what` they are
    /// is for the errors.
    fn scan(&mut self, ends: &[&str], what: &str) -> Result<Vec<Token<'a>>> {
        let (mut taken, mut depth) = (Vec::new(), 0_usize);
        while depth > 0 || !ends.contains(&self.tokens.peek(0)) {
            let is_last = self.tokens.at_statement_end();
            match self.tokens.peek(0) {
                _ if self.tokens.kind(0) == Kind::Invalid => return Err(self.tokens.unexpected()),
                "(" | "[" => depth += 1,
                ")" | "]" if depth > 0 => depth -= 1,
                ")" | "]" => return Err(self.near("mismatched parentheses")),
                _ if is_last && depth > 0 => return Err(self.near("mismatched parentheses")),
                _ if is_last => {
                    let wanted = ends[0].to_uppercase();
                    let error = error!(SYNTAX_ERROR, "missing \"{wanted}\" at end of SQL {what}");
                    return Err(error.at(self.tokens.position()));
                }
                _ => {}
            }
            taken.push(self.tokens.advance());
        }
        match (taken.is_empty(), what) {
            (true, "statement") => Err(self.near("missing SQL statement")),
            (true, _) => Err(self.near(&format!("missing {what}"))),
            (false, _) => Ok(taken),
        }
    }

    /// Where the tokens up to one of `ends` start, and their text.
    fn scan_text(&mut self, ends: &[&str], what: &str) -> Result<(usize, &'a str)> {
        let start = self.tokens.position();
        self.scan(ends, what).map(|_| (start, &self.text[start..self.tokens.consumed()]))
    }

    fn expression(&mut self, ends: &[&str]) -> Result<Sql> {
        let (start, text) = self.scan_text(ends, "expression")?;
        self.add_expression(start, text)
    }

    /// Takes the word that ends it too.
    fn expression_before(&mut self, end: &str) -> Result<Sql> {
        let sql = self.expression(&[end])?;
        self.tokens.expect(end).map(|()| sql)
    }

    fn add_expression(&mut self, start: usize, text: &str) -> Result<Sql> {
        self.add_fragment(start, text, &format!("{SELECT}{text}"), Role::Expression)
    }

    fn query(&mut self, ends: &[&str]) -> Result<Sql> {
        let (start, text) = self.scan_text(ends, "statement")?;
        self.add_fragment(start, text, text, Role::Statement)
    }

    /// `sql` is what is parsed for `text`, and ends as that does.
    fn add_fragment(&mut self, start: usize, text: &str, sql: &str, role: Role) -> Result<Sql> {
        let shift = sql.len() - text.len();
        let parsed = super::statements(sql, false).map_err(|error| moved(error, start, shift))?;
        let statement = parsed.into_iter().next().ok_or_else(|| self.near("missing SQL statement"))?.statement;
        if role != Role::Statement && !matches!(statement, crate::ast::Statement::Query(_)) {
            return Err(error_near("syntax error", "INTO", start));
        }
        self.fragments.push(Fragment { text: text.to_owned(), role, statement, shift, scope: self.scope });
        Ok(self.fragments.len() - 1)
    }

    /// An error at the next token.
    fn near(&self, message: &str) -> Error {
        let token = self.tokens.token(0);
        error_near(message, &self.text[token.start..token.end], token.start)
    }
}

/// Places an error in a piece of the body in the whole of it.
fn moved(mut error: Error, start: usize, shift: usize) -> Error {
    error.position = error.position.map(|position| start + position.saturating_sub(shift));
    error
}

fn unknown_variable(parts: &[String], position: usize) -> Error {
    error!(SYNTAX_ERROR, "\"{}\" is not a known variable", parts.join(".")).at(position)
}
