//! Countries: their codes, names, layouts and postcode formats.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::regions::Regions;
use super::{items, rows};

pub struct Country {
    /// ISO 3166-1 alpha-2.
    pub code: &'static str,
    pub alpha3: &'static str,
    /// In English.
    pub name: &'static str,
    /// `%N` and `%O` stand for the recipient, `%A` for the street's lines, `%D` for the district, `%C` for the city,
    /// `%S` for the region, `%Z` for the postcode, `%X` for a sorting code and `%n` for the end of a line.
    pub layout: &'static str,
    /// The same, for an address in Latin script.
    pub latin_layout: &'static str,
    /// Of the letters in a layout, those that an address must have.
    pub required: &'static str,
    pattern: &'static str,
    examples: &'static str,
    names: &'static str,
    compiled: OnceLock<Regex>,
    pub(super) regions: OnceLock<Regions>,
}

/// In the order of their codes.
pub fn countries() -> &'static [Country] {
    static ALL: LazyLock<Vec<Country>> =
        LazyLock::new(|| rows(include_bytes!("../../facts/countries.tsv.gz")).map(Country::new).collect());
    &ALL
}

/// By its alpha-2 code, in either case.
pub fn country(code: &str) -> Option<&'static Country> {
    let code = <[u8; 2]>::try_from(code.as_bytes()).ok()?.map(|letter| letter.to_ascii_uppercase());
    countries().binary_search_by_key(&&code[..], |it| it.code.as_bytes()).ok().map(|at| &countries()[at])
}

impl Country {
    /// English first, then in its own languages and other major ones.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        items(self.names)
    }

    pub fn has_postcodes(&self) -> bool {
        !self.pattern.is_empty()
    }

    pub fn example_postcodes(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        items(self.examples)
    }

    /// Whether this text, in upper case, has the format of the country's postcodes.
    pub fn is_postcode(&self, text: &str) -> bool {
        let compile = || Regex::new(&format!("(?-u)^(?:{})$", self.pattern)).expect("a built-in pattern is valid");
        self.has_postcodes() && self.compiled.get_or_init(compile).is_match(text)
    }

    fn new([code, alpha3, layout, latin, required, pattern, examples, names]: [&'static str; 8]) -> Country {
        let (name, latin_layout) = (items(names).next().unwrap_or(code), if latin.is_empty() { layout } else { latin });
        let (compiled, regions) = (OnceLock::new(), OnceLock::new());
        Country { code, alpha3, name, layout, latin_layout, required, pattern, examples, names, compiled, regions }
    }
}

impl PartialEq for Country {
    fn eq(&self, other: &Country) -> bool {
        self.code == other.code
    }
}
