//! `CREATE` and `ALTER MODEL`.

use weir_types::Result;

use super::Parser;
use crate::ast::{CreateModel, ModelSource, ModelStatement, Statement};

impl Parser<'_> {
    pub(super) fn create_model(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.unless_replacing(or_replace)?, self.object_name()?);
        let columns = self.optional_list(|parser| Ok((parser.name()?, parser.type_name()?)))?;
        let mut options = self.with_options()?;
        let source = match () {
            () if !columns.is_empty() => ModelSource::Columns(columns),
            () if self.eat("as") => ModelSource::Query(Box::new(self.sourced(Self::query)?)),
            () if self.eat("from") => {
                let (position, place) = (self.position(), self.string()?);
                options.extend(self.with_options()?);
                ModelSource::Files { place, position }
            }
            () => return Err(self.unexpected().with_hint("Write AS and a query, or FROM and where the model is.")),
        };
        let create = CreateModel { name, or_replace, if_not_exists, options, source };
        Ok(Statement::Model(ModelStatement::Create(Box::new(create)).into()))
    }

    pub(super) fn alter_model(&mut self) -> Result<Statement> {
        self.skip(2);
        let (if_exists, name) = (self.if_exists(), self.object_name()?);
        let statement = match (self.peek(0), self.peek(1)) {
            ("retrain", _) => self.expect("retrain").map(|()| ModelStatement::Retrain { name, if_exists })?,
            ("rename" | "owner", _) | ("set", "schema") => {
                ModelStatement::Alter { name, if_exists, change: self.named_change()? }
            }
            _ => return Err(self.unexpected().with_hint("Write RETRAIN, RENAME TO, OWNER TO or SET SCHEMA.")),
        };
        Ok(Statement::Model(statement.into()))
    }
}
