//! `CREATE AGGREGATE`.

use weir_types::Result;

use super::Parser;
use crate::ast::{AggregateOption, CreateAggregate, FunctionParameter, Ident, Statement};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn create_aggregate(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let name = self.function_name()?;
        // The old form has its one parameter among the options, as `basetype`.
        let parameters = if self.peek(2) == "=" { Vec::new() } else { self.aggregate_parameters()? };
        let options = self.parenthesized_list(Self::aggregate_option)?;
        Ok(Statement::CreateAggregate(Box::new(CreateAggregate { name, or_replace, parameters, options })))
    }

    pub(super) fn aggregate_parameters(&mut self) -> Result<Vec<FunctionParameter>> {
        const ORDERED: &[(&[&str], &str)] = &[(&["order"], "a user-defined ordered-set aggregate")];
        if self.eat_all(&["(", "*", ")"]) {
            return Ok(Vec::new());
        }
        self.parenthesized_list(|parser| {
            parser.refuse(ORDERED)?;
            let parameter = parser.function_parameter()?;
            parser.refuse(ORDERED).map(|()| parameter)
        })
    }

    fn aggregate_option(&mut self) -> Result<(Ident, AggregateOption)> {
        let mut name = self.label()?;
        if matches!(&*name.name, "sfunc1" | "stype1" | "initcond1") {
            name.name.pop();
        }
        let value = match &*name.name {
            _ if !self.eat("=") => AggregateOption::Text("true".to_owned()),
            _ if self.kind(0) == Kind::String => AggregateOption::Text(self.take_text()),
            word if word.ends_with("type") => AggregateOption::Type(self.declared_type()?),
            word if word.ends_with("func") => AggregateOption::Function(self.function_name()?),
            "sortop" => AggregateOption::Text(self.operator()?),
            _ => AggregateOption::Text(self.plain_value()?),
        };
        Ok((name, value))
    }
}
