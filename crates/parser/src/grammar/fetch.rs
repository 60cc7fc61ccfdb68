//! Cursors, subscriptions, and the statements of notification.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{Declare, Fetch, Motion, Offset, Query, Sourced, Statement, Subscribe};
use crate::lexer::Kind;

enum Source {
    Query(Box<Query>),
    Subscription(Subscribe),
}

impl Parser<'_> {
    pub(super) fn declare(&mut self) -> Result<Statement> {
        let Sourced { node: (name, (scroll, binary), hold, source), text } = self.sourced(|parser| {
            parser.advance();
            let (name, options) = (parser.name()?, parser.cursor_options()?);
            let hold = parser.eat_phrase("with", &["hold"])?;
            if !hold {
                parser.eat_phrase("without", &["hold"])?;
            }
            parser.expect("for")?;
            let source = match parser.at("subscribe") {
                true => Source::Subscription(parser.subscribe()?),
                false => Source::Query(Box::new(parser.query()?)),
            };
            Ok((name, options, hold, source))
        })?;
        Ok(match source {
            Source::Query(query) => {
                Statement::Declare(Box::new(Declare { name, scroll, binary, hold, query: *query, text }))
            }
            Source::Subscription(query) => {
                Statement::DeclareSubscription(Box::new(Declare { name, scroll, binary, hold, query, text }))
            }
        })
    }

    pub(super) fn subscribe(&mut self) -> Result<Subscribe> {
        self.advance();
        let relation = self.object_name()?;
        let after = self.after("after", Self::stream_offset)?;
        Ok(Subscribe { relation, after, options: self.with_options()? })
    }

    pub(super) fn fetch(&mut self) -> Result<Statement> {
        let shows_rows = self.either("fetch", "move")?;
        // A direction's word that stands last is the cursor's name.
        let is_last = self.kind(1) == Kind::End || matches!(self.peek(1), ";" | "with");
        let motion = if is_last { Motion::Over(1) } else { self.motion()? };
        let _ = self.eat("from") || self.eat("in");
        Ok(Statement::Fetch(Fetch { cursor: self.name()?, motion, shows_rows, options: self.with_options()? }))
    }

    pub(super) fn close(&mut self) -> Result<Statement> {
        self.advance();
        Ok(Statement::Close(if self.eat("all") { None } else { Some(self.name()?) }))
    }

    pub(super) fn notification(&mut self) -> Result<Statement> {
        if self.eat("listen") {
            return self.name().map(Statement::Listen);
        }
        if self.eat("unlisten") {
            return Ok(Statement::Unlisten(if self.eat("*") { None } else { Some(self.name()?) }));
        }
        self.expect("notify")?;
        Ok(Statement::Notify { channel: self.name()?, payload: self.after(",", Self::string)?.unwrap_or_default() })
    }

    /// The options up to `CURSOR`: whether it scrolls, and whether it is binary. Every cursor is insensitive.
    fn cursor_options(&mut self) -> Result<(Option<bool>, bool)> {
        let (mut scroll, mut binary) = (None, false);
        while !self.eat("cursor") {
            if self.eat("binary") {
                binary = true;
                continue;
            }
            if self.eat("insensitive") || self.eat("asensitive") {
                continue;
            }
            let scrolls = !self.eat("no");
            self.expect("scroll")?;
            if scroll.replace(scrolls) == Some(!scrolls) {
                return Err(error!(INVALID_CURSOR_DEFINITION, "cannot specify both SCROLL and NO SCROLL"));
            }
        }
        Ok((scroll, binary))
    }

    fn motion(&mut self) -> Result<Motion> {
        let motion = match self.peek(0) {
            "next" => Motion::Over(1),
            "prior" => Motion::Over(-1),
            "first" => Motion::Absolute(1),
            "last" => Motion::Absolute(-1),
            "absolute" => return self.expect("absolute").and_then(|()| self.row_count()).map(Motion::Absolute),
            "relative" => return self.expect("relative").and_then(|()| self.row_count()).map(Motion::Relative),
            _ => {
                let sign = if !self.eat("forward") && self.eat("backward") { -1 } else { 1 };
                let count = if self.kind(0) == Kind::Number || matches!(self.peek(0), "+" | "-") {
                    self.row_count()?
                } else if self.eat("all") {
                    i64::MAX
                } else {
                    1
                };
                return Ok(Motion::Over(sign * count));
            }
        };
        self.advance();
        Ok(motion)
    }

    fn stream_offset(&mut self) -> Result<(Offset, usize)> {
        let offset = match self.kind(0) {
            Kind::Number => self.token(0).text.parse().ok().map(Offset::Number),
            Kind::Parameter => self.token(0).text.parse().ok().map(Offset::Parameter),
            _ => None,
        };
        let offset = offset.ok_or_else(|| self.unexpected().with_hint("AFTER takes the _offset of a stream's row."))?;
        Ok((offset, self.advance().start))
    }

    fn row_count(&mut self) -> Result<i64> {
        let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
        Ok(sign * i64::from(self.integer()?))
    }
}
