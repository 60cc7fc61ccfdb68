//! The ranges of an index that a scan reads: one, or one for each value of a list, in the index's order.

use std::ops::Bound;

use smallvec::SmallVec;
use weir_storage::{IndexId, KeyRange};
use weir_types::{Result, Value};

use super::condition::{Choices, End, value_of};
use crate::access::{Edge, Path, Span, WIDEST_RANGE};
use crate::compiler::Compiler;
use crate::frame::Frame;

pub(super) struct Seek {
    pub index: IndexId,
    prefix: Vec<Choices>,
    lower: End,
    upper: End,
    reverse: bool,
    /// Whether the values of the list come greatest first.
    list_descends: bool,
    unless_most_of: Option<Span>,
    /// Set if all that narrows it is a pattern, which may turn out to start with a wildcard.
    rests_on_pattern: bool,
}

/// The values of a [`Seek`] for one pass.
pub(super) struct Keys {
    prefix: SmallVec<[Value; 2]>,
    lower: Bound<Value>,
    upper: Bound<Value>,
    /// The place of the list in the prefix, and its values that are still to come, last first.
    list: Option<(usize, Vec<Value>)>,
    is_done: bool,
}

impl Seek {
    pub fn compile(compiler: &mut Compiler<'_>, path: &Path<'_>) -> Result<Seek> {
        let list = path.prefix.iter().zip(&path.index.keys).find(|(wanted, _)| !wanted.is_single());
        let is_open = |edge: Edge<'_>| edge.is_pattern && edge.value.as_constant().is_none();
        Ok(Seek {
            index: IndexId(path.index.id.0),
            prefix: path.prefix.iter().map(|wanted| Choices::compile(compiler, wanted)).collect::<Result<_>>()?,
            lower: End::compile(compiler, path.lower)?,
            upper: End::compile(compiler, path.upper)?,
            reverse: path.reverse,
            list_descends: list.is_some_and(|(_, key)| key.direction.descending != path.reverse),
            unless_most_of: path.unless_most_of,
            rests_on_pattern: !path.is_ordered && path.prefix.is_empty() && path.upper.is_some_and(is_open),
        })
    }

    pub fn may_decline(&self) -> bool {
        self.unless_most_of.is_some() || self.rests_on_pattern
    }

    /// Sets `keys`. False means that it is quicker to read the whole table.
    pub fn start(&self, keys: &mut Keys, frame: &mut Frame<'_>) -> bool {
        if self.evaluate(keys, frame).is_err() {
            *keys = Keys::default();
        }
        let is_wide = |span: Span| span.share(value_of(&keys.lower), value_of(&keys.upper)) > WIDEST_RANGE;
        let is_open = self.rests_on_pattern && keys.upper == Bound::Unbounded;
        keys.is_done || !(is_open || self.unless_most_of.is_some_and(is_wide))
    }

    fn evaluate(&self, keys: &mut Keys, frame: &mut Frame<'_>) -> Result<()> {
        keys.prefix.clear();
        (keys.lower, keys.upper, keys.list) = (self.lower.value(frame)?, self.upper.value(frame)?, None);
        keys.is_done = [&keys.lower, &keys.upper].into_iter().filter_map(value_of).any(Value::is_null);
        for choices in &self.prefix {
            let mut value = Value::Null;
            match choices {
                Choices::Null => {}
                Choices::One(operand) => {
                    value = operand.value(frame)?;
                    keys.is_done |= value.is_null();
                }
                Choices::List(_) | Choices::Elements(_) => {
                    let mut values = choices.values(frame)?;
                    if !self.list_descends {
                        values.reverse();
                    }
                    keys.list = Some((keys.prefix.len(), values));
                }
            }
            keys.prefix.push(value);
        }
        Ok(())
    }
}

impl Keys {
    pub fn next_range(&mut self, seek: &Seek) -> Option<KeyRange<'_>> {
        match &mut self.list {
            _ if self.is_done => return None,
            Some((place, values)) => self.prefix[*place] = values.pop()?,
            None => self.is_done = true,
        }
        let (lower, upper) = (self.lower.as_ref(), self.upper.as_ref());
        Some(KeyRange { prefix: &self.prefix, lower, upper, reverse: seek.reverse })
    }
}

/// The whole index.
impl Default for Keys {
    fn default() -> Keys {
        Keys { prefix: SmallVec::new(), lower: Bound::Unbounded, upper: Bound::Unbounded, list: None, is_done: false }
    }
}
