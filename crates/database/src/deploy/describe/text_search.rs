//! The pieces of text search configurations and dictionaries.

use weir_parser::{quote_identifier, quote_literal};
use weir_types::Result;

use super::Describer;
use crate::catalog::{Object, SearchForm, SearchObject, Template};
use crate::ddl::dependency::Item;
use crate::deploy::piece::{Change, Key, Kind, Piece};
use crate::system::text_search::mapping_statements;

impl Describer<'_> {
    pub(super) fn search_object(&mut self, object: &Object, it: &SearchObject, name: &str) -> Result<()> {
        let (kind, change) = match &it.form {
            SearchForm::Configuration(_) => (Kind::SearchConfiguration, Change::Recreate),
            SearchForm::Dictionary(template, options) => {
                // An option with no value is removed.
                let all =
                    ["stopwords", if *template == Template::Simple { "accept" } else { "language" }].map(|option| {
                        let given = options.iter().find(|(known, _)| known == option);
                        given.map_or(option.to_owned(), |(_, value)| format!("{option} = {}", quote_literal(value)))
                    });
                (
                    Kind::SearchDictionary,
                    Change::Alter(format!("ALTER TEXT SEARCH DICTIONARY {name} ({})", all.join(", "))),
                )
            }
        };
        let piece = self.whole(it.id, kind, object.noun(), name)?.changed_by(change);
        let parent = piece.key.clone();
        self.add_named(piece, object);
        for (token, create) in mapping_statements(self.catalog, it) {
            let drop = format!("ALTER TEXT SEARCH CONFIGURATION {name} DROP MAPPING FOR {}", quote_identifier(token));
            let change = Change::Alter(format!("{drop};\n{create}"));
            let piece =
                Piece::new(Key::new(Kind::Mapping, format!("mapping for {token} of {}", parent.name)), create, drop);
            self.pieces.push(piece.under(&parent).at(it.id, Item::Whole).changed_by(change));
        }
        Ok(())
    }
}
