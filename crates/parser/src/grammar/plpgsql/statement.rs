//! The choice of a statement; assignments, SQL, and cursors.

use weir_types::{Result, error};

use super::{Reader, SELECT, moved, unknown_variable};
use crate::ast::pl::{Into, Kind, Motion, Role, Slot, Source, Sql, Statement, VariableType};
use crate::ast::{self, Step};
use crate::grammar::Parser;
use crate::lexer;

#[rustfmt::skip]
const KEYWORDS: [&str; 15] = [
    "assert", "case", "close", "commit", "continue", "execute", "exit", "fetch", "get", "if", "move", "open", "raise",
    "return", "rollback",
];

impl Reader<'_> {
    /// `None` for `NULL`.
    pub(super) fn statement(&mut self) -> Result<Option<Statement>> {
        if self.tokens.eat_all(&["null", ";"]) {
            return Ok(None);
        }
        let (label, mut line) = (self.label()?, self.line());
        let (name, kind) = match self.tokens.peek(0) {
            "declare" | "begin" => {
                let block = self.block(label)?;
                line = block.line;
                ("statement block", Kind::Block(Box::new(block)))
            }
            "loop" | "while" | "for" | "foreach" => self.any_loop(label)?,
            _ if !label.is_empty() || self.peek_name().is_none() => return Err(self.tokens.unexpected()),
            _ if self.at_assignment() => ("assignment", self.assignment()?),
            "perform" => ("PERFORM", self.perform()?),
            word @ ("call" | "do") => {
                self.endings += 1;
                (if word == "call" { "CALL" } else { "DO" }, Kind::Call(self.query(&[";"])?))
            }
            word if KEYWORDS.contains(&word) => self.keyword_statement()?,
            _ => ("SQL statement", self.sql_statement()?),
        };
        self.tokens.expect(";").map(|()| Some(Statement { line, name, kind }))
    }

    pub(super) fn at_assignment(&self) -> bool {
        matches!(self.tokens.peek(1), ":=" | "=" | "[" | ".")
    }

    /// The arguments of `EXECUTE`, if any follow.
    pub(super) fn using(&mut self, ends: &[&str]) -> Result<Vec<Sql>> {
        let mut arguments = Vec::new();
        while self.tokens.eat(if arguments.is_empty() { "using" } else { "," }) {
            arguments.push(self.expression(&[ends, &[","]].concat())?);
        }
        Ok(arguments)
    }

    /// `None` if only the catalog can tell.
    pub(super) fn is_cursor(&self, slot: Slot) -> Option<bool> {
        let VariableType::Named(name) = &self.variables[slot].ty else { return None };
        Some(name.name == "refcursor" && !name.array)
    }

    /// The values that follow a bound cursor's name, each with the slot that it goes to.
    pub(super) fn cursor_arguments(&mut self, cursor: Slot) -> Result<Vec<(Slot, Sql)>> {
        let name = self.variables[cursor].name.clone();
        let parameters = self.variables[cursor].cursor.as_ref().map(|it| it.parameters.clone()).unwrap_or_default();
        if self.tokens.at("(") == parameters.is_empty() {
            let fault = if parameters.is_empty() { "no arguments" } else { "arguments" };
            return Err(error!(SYNTAX_ERROR, "cursor \"{name}\" has {fault}").at(self.tokens.position()));
        }
        let mut arguments: Vec<(Slot, Sql)> = Vec::new();
        for mut slot in parameters.iter().copied() {
            if self.tokens.at(")") {
                return Err(
                    error!(SYNTAX_ERROR, "not enough arguments for cursor \"{name}\"").at(self.tokens.position())
                );
            }
            self.tokens.advance();
            let position = self.tokens.position();
            if self.tokens.peek(1) == ":=" {
                let given = self.tokens.label()?.name;
                let missing =
                    || error!(SYNTAX_ERROR, "cursor \"{name}\" has no argument named \"{given}\"").at(position);
                slot = *parameters.iter().find(|slot| self.variables[**slot].name == given).ok_or_else(missing)?;
                self.tokens.advance();
            }
            if arguments.iter().any(|(known, _)| *known == slot) {
                let message = format!("value for parameter \"{}\" of cursor \"{name}\"", self.variables[slot].name);
                return Err(error!(SYNTAX_ERROR, "{message} specified more than once").at(position));
            }
            arguments.push((slot, self.expression(&[")", ","])?));
        }
        if !parameters.is_empty() && !self.tokens.eat(")") {
            return Err(error!(SYNTAX_ERROR, "too many arguments for cursor \"{name}\"").at(self.tokens.position()));
        }
        Ok(arguments)
    }

    fn keyword_statement(&mut self) -> Result<(&'static str, Kind)> {
        let word = self.tokens.advance();
        Ok(match &*word.text {
            "if" => ("IF", self.conditional()?),
            "case" => ("CASE", self.case()?),
            "exit" => ("EXIT", self.leave(true, word.start)?),
            "continue" => ("CONTINUE", self.leave(false, word.start)?),
            "return" => self.any_return(word.start)?,
            "raise" => ("RAISE", self.raise()?),
            "assert" => ("ASSERT", self.assertion()?),
            "get" => self.diagnostics(word.start)?,
            "execute" => ("EXECUTE", self.execute()?),
            "open" => ("OPEN", self.open()?),
            "fetch" => ("FETCH", self.fetch(true, word.start)?),
            "move" => ("MOVE", self.fetch(false, word.start)?),
            "close" => ("CLOSE", Kind::Close(self.cursor()?)),
            word => {
                self.endings += 1;
                let is_chained = self.tokens.eat("and");
                let chain = is_chained && !self.tokens.eat("no");
                is_chained.then(|| self.tokens.expect("chain")).transpose()?;
                let commits = word == "commit";
                (if commits { "COMMIT" } else { "ROLLBACK" }, Kind::End { commits, chain })
            }
        })
    }

    fn assignment(&mut self) -> Result<Kind> {
        let (start, text) = self.scan_text(&[";"], "statement")?;
        // The target is read at the positions that it has in the fragment, where blanks then take its place.
        let padded = format!("{:1$}{text}", "", SELECT.len());
        let mut target = Parser::new(&padded);
        let first = target.advance();
        let mut parts = vec![format!("{}{}", if first.kind == lexer::Kind::Parameter { "$" } else { "" }, first.text)];
        let steps: Result<Vec<Step>> = target.nested(|it| std::iter::from_fn(|| it.step().transpose()).collect());
        let mut steps = steps.map_err(|error| moved(error, start, SELECT.len()))?;
        parts.extend(
            steps.iter().map_while(|step| if let Step::Field(it) = step { Some(it.name.clone()) } else { None }),
        );
        let (slot, used) = self.find(&parts).ok_or_else(|| unknown_variable(&parts, start))?;
        self.check_assignable(slot, start)?;
        target.either(":=", "=").map_err(|error| moved(error, start, SELECT.len()))?;
        if target.at_end() {
            return Err(moved(target.unexpected(), start, SELECT.len()));
        }
        let sql = format!("{SELECT:0$}{1}", target.consumed(), &padded[target.consumed()..]);
        self.add_fragment(start, text, &sql, Role::Assignment(slot, steps.split_off(used - 1))).map(Kind::Assign)
    }

    fn perform(&mut self) -> Result<Kind> {
        let (start, text) = self.scan_text(&[";"], "statement")?;
        let sql = format!("SELECT{}", &text["perform".len()..]);
        self.add_fragment(start + 1, &sql, &sql, Role::Statement).map(Kind::Perform)
    }

    /// `INTO` may stand anywhere in it.
    fn sql_statement(&mut self) -> Result<Kind> {
        let (start, mut text, mut into) = (self.tokens.position(), String::new(), None);
        // A function that is being created may have statements for its body.
        let (creates, mut is_routine) = (self.tokens.at("create"), false);
        let (mut follows_verb, mut brackets, mut blocks) = (false, 0, 0);
        while !self.tokens.at(";") || brackets > 0 || blocks > 0 {
            match self.tokens.peek(0) {
                _ if self.tokens.kind(0) == lexer::Kind::Invalid => return Err(self.tokens.unexpected()),
                _ if self.tokens.at_end() => return Err(self.near("unexpected end of function definition")),
                "into" if !follows_verb => {
                    text.push_str(&self.text[start + text.len()..self.tokens.position()]);
                    self.read_into(&mut into)?;
                    text.push_str(&" ".repeat(self.tokens.position() - start - text.len()));
                    continue;
                }
                "(" => brackets += 1,
                ")" => brackets -= 1,
                "function" | "procedure" => is_routine = creates,
                "begin" | "case" if is_routine && brackets == 0 => blocks += 1,
                "end" if is_routine && brackets == 0 => blocks -= 1,
                _ => {}
            }
            follows_verb = matches!(self.tokens.peek(0), "insert" | "merge")
                || (self.tokens.position() == start && matches!(self.tokens.peek(0), "import" | "sync"));
            self.tokens.advance();
        }
        text.push_str(self.text.get(start + text.len()..self.tokens.consumed()).unwrap_or_default());
        let sql = self.add_fragment(start, text.trim_end(), text.trim_end(), Role::Statement)?;
        Ok(Kind::Run { source: Source::Written(sql), into })
    }

    fn read_into(&mut self, into: &mut Option<Into>) -> Result<()> {
        if into.is_some() {
            return Err(self.near("INTO specified more than once"));
        }
        self.tokens.advance();
        *into = Some(Into { strict: self.tokens.eat("strict"), targets: self.targets()? });
        Ok(())
    }

    fn execute(&mut self) -> Result<Kind> {
        let (text, mut into) = (self.expression(&[";", "into", "using"])?, None);
        let mut arguments = self.using(&[";", "into"])?;
        if self.tokens.at("into") {
            self.read_into(&mut into)?;
        }
        if arguments.is_empty() {
            arguments = self.using(&[";", "into"])?;
        }
        Ok(Kind::Run { source: Source::Dynamic { text, arguments }, into })
    }

    fn cursor(&mut self) -> Result<Slot> {
        let (position, parts) = (self.tokens.position(), self.dotted_name()?);
        let target = self.variable(&parts, position)?;
        if target.field.is_some() || self.tokens.at("[") {
            return Err(error!(DATATYPE_MISMATCH, "cursor variable must be a simple variable").at(position));
        }
        if self.is_cursor(target.slot) == Some(false) {
            let name = &self.variables[target.slot].name;
            return Err(
                error!(DATATYPE_MISMATCH, "variable \"{name}\" must be of type cursor or refcursor").at(position)
            );
        }
        Ok(target.slot)
    }

    fn open(&mut self) -> Result<Kind> {
        let cursor = self.cursor()?;
        if let Some((scroll, query)) = self.variables[cursor].cursor.as_ref().map(|it| (it.scroll, it.query)) {
            let arguments = self.cursor_arguments(cursor)?;
            return Ok(Kind::Open { cursor, arguments, scroll, source: Source::Written(query) });
        }
        let scroll = self.scrolling()?;
        if !self.tokens.eat("for") {
            return Err(self.near("syntax error, expected \"FOR\""));
        }
        Ok(Kind::Open { cursor, arguments: Vec::new(), scroll, source: self.source(&[";"])? })
    }

    fn fetch(&mut self, has_targets: bool, position: usize) -> Result<Kind> {
        let (motion, is_single) = self.motion()?;
        let cursor = self.cursor()?;
        if !has_targets {
            return Ok(Kind::Fetch { cursor, motion, targets: Vec::new() });
        }
        self.tokens.expect("into")?;
        let targets = self.targets()?;
        if !is_single {
            return Err(error!(FEATURE_NOT_SUPPORTED, "FETCH statement cannot return multiple rows").at(position));
        }
        Ok(Kind::Fetch { cursor, motion, targets })
    }

    /// Also says whether it gives one row at most.
    fn motion(&mut self) -> Result<(Motion, bool)> {
        use ast::Motion::{Absolute, Over};
        const ENDS: &[&str] = &["from", "in"];
        let is_cursor = self.peek_name().is_some_and(|name| self.find(&[name]).is_some());
        if (is_cursor && matches!(self.tokens.peek(1), "into" | ";" | ".")) || self.tokens.eat("from") {
            return Ok((Motion::Fixed(Over(1)), true));
        }
        let fixed = [("next", Over(1)), ("prior", Over(-1)), ("first", Absolute(1)), ("last", Absolute(-1))];
        let motion = if let Some((_, motion)) = fixed.into_iter().find(|(word, _)| self.tokens.eat(word)) {
            (Motion::Fixed(motion), true)
        } else if self.tokens.eat("absolute") {
            (Motion::Absolute(self.expression(ENDS)?), true)
        } else if self.tokens.eat("relative") {
            (Motion::Relative(self.expression(ENDS)?), true)
        } else {
            let sign = if !self.tokens.eat("forward") && self.tokens.eat("backward") { -1 } else { 1 };
            match self.tokens.eat("all") {
                true => (Motion::Fixed(Over(sign * i64::MAX)), false),
                false if ENDS.contains(&self.tokens.peek(0)) => (Motion::Fixed(Over(sign)), true),
                false if sign == 1 => (Motion::Forward(self.expression(ENDS)?), false),
                false => (Motion::Backward(self.expression(ENDS)?), false),
            }
        };
        if !ENDS.iter().any(|word| self.tokens.eat(word)) {
            return Err(self.near("expected FROM or IN"));
        }
        Ok(motion)
    }
}
