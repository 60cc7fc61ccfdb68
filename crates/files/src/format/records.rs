//! What JSON and XML share: rows whose values carry their columns' names, and may lack any of them.

use hashbrown::HashMap;
use weir_types::Result;

use crate::grid::{Cell, Draft, Label, Origin};

/// A short row may still have a cell in every column, so a piece is bounded by its rows as well as by its bytes.
pub(super) const PIECE_ROWS: usize = 2048;
/// So many of the things that are left out are named.
const MOST_NAMED: usize = 8;

#[derive(Default)]
pub(super) struct Records {
    pub draft: Draft,
    places: HashMap<String, usize>,
    /// Most rows have their names in the same order.
    likely: usize,
}

/// The names of what a file has outside its records.
#[derive(Default)]
pub(super) struct LeftOut {
    names: Vec<String>,
    has_more: bool,
}

impl Records {
    pub fn column(&mut self, name: &str) -> Result<usize> {
        let place = match self.draft.columns.get(self.likely) {
            Some((Label::Named(known), _)) if known == name => self.likely,
            _ if let Some(place) = self.places.get(name) => *place,
            _ => {
                let place = self.draft.add_column(Label::Named(name.to_owned()))?;
                self.places.insert(name.to_owned(), place);
                place
            }
        };
        self.likely = if place + 1 == self.draft.columns.len() { 0 } else { place + 1 };
        Ok(place)
    }
}

impl LeftOut {
    pub fn add(&mut self, name: &str) {
        if self.has_more {
            return;
        }
        let name = crate::clipped(name);
        if !self.names.contains(&name) {
            self.has_more = self.names.len() == MOST_NAMED;
            self.names.extend((!self.has_more).then_some(name));
        }
    }

    pub fn list(&self) -> Option<String> {
        let more = if self.has_more { " and more" } else { "" };
        (!self.names.is_empty()).then(|| format!("{}{more}", self.names.join(", ")))
    }

    pub fn remark(&self) -> Option<String> {
        self.list().map(|names| format!("what is outside the records left out ({names})"))
    }
}

/// About the memory of a grid, and of the columns that are made of it.
pub(super) fn weight(text: usize, rows: usize, columns: usize) -> usize {
    2 * text + rows * (size_of::<Origin>() + 2 * columns * size_of::<Cell>())
}
