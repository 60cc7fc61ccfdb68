//! `SHOW CREATE MODEL`.

use weir_parser::{quote_identifier, quote_literal};

use super::create::Script;
use super::qualified;
use crate::catalog::{Model, Recipe, Training};

impl Script<'_> {
    /// A model whose query can no longer run has only its columns, so that whatever uses it can still be made.
    pub(super) fn model(&mut self, model: &Model) {
        let query = model.examples(self.writer.catalog).and_then(|view| self.writer.view(&view).ok()?);
        let rest = match (&model.recipe, query) {
            (Recipe::Loaded(place), _) => format!(" FROM {}", quote_literal(place)),
            (Recipe::Trained(training), None) => training.declaration(),
            (Recipe::Trained(training), Some(query)) => {
                format!("{} AS\n{}", training.with_clause(), query.trim_end_matches(';'))
            }
        };
        self.object(model.id, "MODEL", &qualified(&model.schema, &model.name), &rest);
    }
}

impl Training {
    /// What follows the name of a model that has no query.
    pub fn declaration(&self) -> String {
        let columns = self.columns.iter().map(|(name, ty)| format!("{} {ty}", quote_identifier(name)));
        format!(" ({}){}", Vec::from_iter(columns).join(", "), self.with_clause())
    }

    fn with_clause(&self) -> String {
        let options = self.options.iter().map(|(name, value)| format!("{name} = {}", quote_literal(value)));
        format!(" WITH ({})", Vec::from_iter(options).join(", "))
    }
}
