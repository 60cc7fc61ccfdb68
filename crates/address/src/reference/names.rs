//! Numbers the names of one kind, by their keys, and keeps the best spelling of each.

use std::sync::Arc;

use foldhash::HashMap;

use crate::standard::case;

pub type Name = u32;
/// For a row that has none.
pub const NO_NAME: Name = 0;

/// What the allocator and a count of references add to a string.
pub(super) const STRING_BYTES: usize = 24;

#[derive(Default)]
pub struct Names {
    by_key: HashMap<Arc<str>, Name>,
    /// The key and the spelling of each, from 1.
    all: Vec<(Arc<str>, Box<str>)>,
    text_bytes: usize,
}

impl Names {
    pub fn find(&self, key: &str) -> Option<Name> {
        self.by_key.get(key).copied()
    }

    pub fn key(&self, name: Name) -> &str {
        self.get(name).map_or("", |(key, _)| key)
    }

    pub fn spelling(&self, name: Name) -> Option<&str> {
        self.get(name).map(|(_, spelling)| &**spelling)
    }

    pub(super) fn add(&mut self, key: &str, spelling: &str) -> Name {
        if key.is_empty() {
            return NO_NAME;
        }
        let Some(name) = self.find(key) else {
            self.text_bytes += key.len() + spelling.len() + 2 * STRING_BYTES;
            let key = Arc::<str>::from(key);
            self.all.push((key.clone(), spelling.into()));
            self.by_key.insert(key, self.all.len() as Name);
            return self.all.len() as Name;
        };
        // Capitals and accents that someone has taken the trouble to write are likely to be right.
        let (known, rank) = (&mut self.all[name as usize - 1].1, |text: &str| (!case::is_mixed(text), text.is_ascii()));
        if (rank(spelling), spelling) < (rank(known), known) {
            *known = spelling.into();
        }
        name
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.text_bytes
            + self.by_key.capacity() * size_of::<(Arc<str>, Name, Name)>()
            + self.all.capacity() * size_of::<(Arc<str>, Box<str>)>()
    }

    fn get(&self, name: Name) -> Option<&(Arc<str>, Box<str>)> {
        self.all.get((name as usize).checked_sub(1)?)
    }
}
