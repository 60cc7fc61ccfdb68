//! `CREATE`, `ALTER` and `DROP STATISTICS`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{ExprKind, Ident, NamedOption, OptionValue, Statement, StatisticsChange, StatisticsStatement};

impl Parser<'_> {
    pub(super) fn statistics_statement(&mut self) -> Result<Statement> {
        let verb = self.take_text();
        self.advance();
        let statement = match verb.as_str() {
            "create" => {
                let (if_not_exists, name) = (self.if_not_exists()?, self.object_name()?);
                let kinds = self.optional_list(Self::name)?;
                self.expect("on")?;
                let columns = self.list(Self::statistics_column)?;
                self.expect("from")?;
                let table = self.relation()?;
                if !self.at_statement_end() {
                    return Err(error!(
                        FEATURE_NOT_SUPPORTED,
                        "only a single relation is allowed in CREATE STATISTICS"
                    ));
                }
                StatisticsStatement::Create { name, if_not_exists, kinds, columns, table }
            }
            "alter" => {
                let (if_exists, name) = (self.if_exists(), self.object_name()?);
                StatisticsStatement::Alter { name, if_exists, change: self.statistics_change()? }
            }
            _ => {
                let (if_exists, names) = (self.if_exists(), self.list(Self::object_name)?);
                // Nothing depends on them.
                self.cascade();
                StatisticsStatement::Drop { names, if_exists }
            }
        };
        Ok(Statement::Statistics(Box::new(statement)))
    }

    fn statistics_column(&mut self) -> Result<Ident> {
        let expr = self.key_expr()?;
        match &expr.kind {
            ExprKind::Column(parts) if parts.len() == 1 => {
                Ok(Ident { name: parts[0].clone(), position: expr.position })
            }
            _ => Err(Error::unsupported("CREATE STATISTICS on an expression").at(expr.position)),
        }
    }

    fn statistics_change(&mut self) -> Result<StatisticsChange> {
        if self.eat_phrase("rename", &["to"])? {
            return self.name().map(StatisticsChange::Rename);
        }
        if self.eat_phrase("owner", &["to"])? {
            return self.role_name().map(StatisticsChange::Owner);
        }
        self.expect("set")?;
        if self.eat("schema") {
            return self.name().map(StatisticsChange::Schema);
        }
        if !self.at("statistics") {
            return Err(self.unexpected());
        }
        let (name, value) = (self.label()?, Some(OptionValue::Text(self.plain_value()?)));
        Ok(StatisticsChange::Target(NamedOption { name, value }))
    }
}
