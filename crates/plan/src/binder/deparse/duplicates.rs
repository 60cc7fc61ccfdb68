//! Prints a call of `duplicates` or `link`. Each key is spelled out, since a dump adds primary keys after views.

use weir_parser::{ast, quote_identifier, quote_literal};
use weir_types::{Field, Result};

use super::Printer;
use super::from::query_source;
use super::names::{Kind, Source};
use super::query::Labels;
use super::scope::lost;
use super::text::{Text, text};
use crate::binder::duplicates::{OPTIONS, key_type};

impl<'a> Printer<'_, 'a> {
    /// The arguments, and the call as a source of columns.
    pub(super) fn duplicates(&mut self, call: &'a ast::Call) -> Result<(Text, Source)> {
        let written = self.then.match_call(call)?;
        let (mut arguments, mut keys, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for side in &written.sides {
            let first = self.level().reach.len();
            let (query, columns) = self.seeing_from(first, |printer| printer.query(side.query, Labels::SEEN))?;
            let names = Vec::from_iter(columns.iter().map(|(name, _)| name.as_str()));
            let key = self.then.named_key(side, &names)?.ok_or_else(lost)?;
            let spelled = Vec::from_iter(key.iter().map(|at| quote_identifier(names[*at]))).join(", ");
            arguments.push(text!["TABLE (", query, ")"]);
            keys.push(text![side.key_parameter, " => ", quote_literal(&spelled)]);
            types.push(key_type(key.iter().map(|at| Field { name: names[*at].into(), ty: columns[*at].1 }).collect())?);
        }
        arguments.extend(keys);
        for ((name, ty), value) in OPTIONS.into_iter().zip(written.options) {
            if let Some(value) = value {
                arguments.push(text![name, " => ", self.expr_as(value, ty)?]);
            }
        }
        let mut source = query_source(Some(&call.name.name), &written.columns(&types))?;
        source.kind = Kind::Function(Vec::new());
        Ok((Text::list(arguments), source))
    }
}
