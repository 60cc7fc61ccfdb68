//! Prints a call of `cluster_texts`.

use weir_parser::ast;
use weir_types::{Result, Type};

use super::Printer;
use super::from::query_source;
use super::names::{Kind, Source};
use super::query::Labels;
use super::scope::lost;
use super::text::{Text, text};

impl<'a> Printer<'_, 'a> {
    /// The arguments, and the call as a source of columns.
    pub(super) fn cluster_texts(&mut self, call: &'a ast::Call) -> Result<(Text, Source)> {
        let (written, first) = (self.then.cluster_call(call)?, self.level().reach.len());
        let (query, columns) = self.seeing_from(first, |printer| printer.query(written.query, Labels::SEEN))?;
        let mut arguments = vec![text!["TABLE (", query, ")"]];
        if let Some(k) = written.k {
            arguments.push(text!["k => ", self.expr_as(k, Type::Int4)?]);
        }
        let mut source = query_source(Some(&call.name.name), &written.columns(columns.first().ok_or_else(lost)?.1))?;
        source.kind = Kind::Function(Vec::new());
        Ok((Text::list(arguments), source))
    }
}
