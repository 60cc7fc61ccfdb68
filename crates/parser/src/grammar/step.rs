//! The statement of a step, in a dataflow or a job.
//!
//! No semicolon ends it, and a comma may go on with its list of values or tables. So its end is found first, from the
//! tokens alone, and it is then parsed as a text that ends there.

use weir_types::{Error, Result, SqlState};

use super::Parser;
use crate::ast::{Sourced, Statement};

impl<'a> Parser<'a> {
    /// Where the statement ends: with the list that it is in, or at the first tokens outside any brackets that `ends`.
    pub(super) fn step_end(&self, ends: impl Fn(&Parser<'a>) -> bool) -> usize {
        let (mut ahead, mut depth) = (self.up_to(usize::MAX), 0usize);
        while !ahead.is_past_tokens() {
            match (ahead.peek(0), depth) {
                (";", _) | (")", 0) => break,
                ("(" | "[", _) => depth += 1,
                (")" | "]", _) => depth = depth.saturating_sub(1),
                (_, 0) if ends(&ahead) => break,
                _ => {}
            }
            ahead.advance();
        }
        ahead.position()
    }

    /// Whether a comma is next, and `starts` finds that another part of the dataflow or job follows it.
    pub(super) fn at_comma_before(&self, starts: impl Fn(&Parser<'a>) -> bool) -> bool {
        self.at(",") && matches!(self.peek(1), "step" | "stream" | "window") && starts(&self.onward(self.token(0).end))
    }

    /// Takes all up to `end`, which `read` must find to be one statement. `parts` is what commas separate.
    pub(super) fn statement_up_to(
        &mut self,
        end: usize,
        parts: &str,
        read: impl FnOnce(&mut Parser<'a>) -> Result<Statement>,
    ) -> Result<Sourced<Statement>> {
        if self.position() == end {
            return Err(self.unexpected());
        }
        let mut inner = self.part_up_to(end);
        let statement = inner.sourced(read);
        while self.position() < end {
            self.advance();
        }
        let is_cut_short = |error: &Error| error.code == SqlState::SYNTAX_ERROR && error.position == Some(end);
        let statement = statement.map_err(|error| if is_cut_short(&error) { self.unexpected() } else { error })?;
        inner.refuse_into()?;
        if !inner.at_end() {
            return Err(inner.unexpected().with_hint(format!("A comma must follow each {parts} but the last.")));
        }
        Ok(statement)
    }
}
