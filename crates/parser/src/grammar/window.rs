//! Windows and their frames.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{Expr, FrameBound, FrameExclusion, FrameUnit, NamedWindow, Over, Window, WindowFrame};

impl Parser<'_> {
    pub(super) fn over(&mut self) -> Result<Option<Box<Over>>> {
        self.after("over", |parser| {
            let over = if parser.at("(") { Over::Window(parser.window()?) } else { Over::Named(parser.name()?) };
            Ok(Box::new(over))
        })
    }

    pub(super) fn named_windows(&mut self) -> Result<Vec<NamedWindow>> {
        let named = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect("as")?;
            Ok(NamedWindow { name, window: parser.window()? })
        };
        Ok(self.after("window", |parser| parser.list(named))?.unwrap_or_default())
    }

    fn window(&mut self) -> Result<Window> {
        let position = self.position();
        self.expect("(")?;
        let has_base = self.is_name(0) && !matches!(self.peek(0), "partition" | "rows" | "range" | "groups");
        let base = has_base.then(|| self.name()).transpose()?;
        let partition_by = if self.eat_phrase("partition", &["by"])? { self.list(Self::expr)? } else { Vec::new() };
        let (order_by, has_between, frame) = (self.order_by()?, self.peek(1) == "between", self.frame()?);
        self.expect(")")?;
        Ok(Window { base, partition_by, order_by, frame, has_between, position })
    }

    fn frame(&mut self) -> Result<Option<WindowFrame<Expr>>> {
        use FrameBound::{CurrentRow, Following, Preceding};
        let units = [("rows", FrameUnit::Rows), ("range", FrameUnit::Range), ("groups", FrameUnit::Groups)];
        let Some((_, unit)) = units.into_iter().find(|(word, _)| self.eat(word)) else { return Ok(None) };
        let has_end = self.eat("between");
        let mut position = self.position();
        let (start, mut end) = (self.frame_bound("start", "following")?, CurrentRow);
        if has_end {
            self.expect("and")?;
            position = self.position();
            end = self.frame_bound("end", "preceding")?;
        }
        let fault = match (&start, &end) {
            (Following(_), _) if !has_end => "following row cannot end with current row",
            (CurrentRow, Preceding(_)) => "current row cannot have preceding rows",
            (Following(_), Preceding(_) | CurrentRow) => "following row cannot have preceding rows",
            _ => return Ok(Some(WindowFrame { unit, start, end, exclusion: self.frame_exclusion()? })),
        };
        Err(error!(WINDOWING_ERROR, "frame starting from {fault}").at(position))
    }

    /// `barred` is the direction in which this `side` of a frame cannot be unbounded.
    fn frame_bound(&mut self, side: &str, barred: &str) -> Result<FrameBound<Expr>> {
        if self.at_all(&["unbounded", barred]) {
            let error = error!(WINDOWING_ERROR, "frame {side} cannot be UNBOUNDED {}", barred.to_uppercase());
            return Err(error.at(self.position()));
        }
        if self.eat_all(&["unbounded", "preceding"]) || self.eat_all(&["unbounded", "following"]) {
            return Ok(FrameBound::Unbounded);
        }
        if self.eat_all(&["current", "row"]) {
            return Ok(FrameBound::CurrentRow);
        }
        let offset = self.expr()?;
        let precedes = self.either("preceding", "following")?;
        Ok(if precedes { FrameBound::Preceding(offset) } else { FrameBound::Following(offset) })
    }

    fn frame_exclusion(&mut self) -> Result<FrameExclusion> {
        if !self.eat("exclude") || self.eat_phrase("no", &["others"])? {
            return Ok(FrameExclusion::NoOthers);
        }
        if self.eat_phrase("current", &["row"])? {
            return Ok(FrameExclusion::CurrentRow);
        }
        Ok(if self.either("group", "ties")? { FrameExclusion::Group } else { FrameExclusion::Ties })
    }
}
