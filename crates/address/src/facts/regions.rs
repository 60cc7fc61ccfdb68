//! The regions of each country, by name, by code and by the start of a postcode.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex::RegexSet;

use super::{Country, items, key, rows};

pub struct Region {
    pub country: &'static str,
    /// What follows the hyphen in its ISO 3166-2 code. The few regions that have none have their postal names here.
    pub code: &'static str,
    /// The code of the region that it is part of, or nothing.
    pub parent: &'static str,
    /// As the country's post writes it. Empty if the post does not route by this region.
    pub written: &'static str,
    /// The same in Latin script, if that differs.
    pub in_latin: &'static str,
    prefixes: &'static str,
    names: &'static str,
}

pub(super) struct Regions {
    all: &'static [Region],
    by_name: HashMap<String, Vec<&'static Region>>,
    prefixes: OnceLock<(Vec<&'static Region>, RegexSet)>,
}

impl Region {
    /// Its official name first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        items(self.names)
    }

    /// Whether it is known how its postcodes start.
    pub fn has_prefixes(&self) -> bool {
        !self.prefixes.is_empty()
    }
}

impl PartialEq for Region {
    fn eq(&self, other: &Region) -> bool {
        (self.country, self.code) == (other.country, other.code)
    }
}

impl Country {
    pub fn regions(&self) -> &'static [Region] {
        self.indexed().all
    }

    /// Those with this [`key`] of a name or of a code.
    pub fn regions_named(&self, key: &str) -> &[&'static Region] {
        self.indexed().by_name.get(key).map_or(&[], Vec::as_slice)
    }

    /// Each [`key`] of a name or a code, with its regions, in no order.
    pub fn region_keys(&self) -> impl Iterator<Item = (&str, &[&'static Region])> {
        self.indexed().by_name.iter().map(|(key, regions)| (key.as_str(), regions.as_slice()))
    }

    /// Those whose postcodes may start as this one does.
    pub fn regions_of_postcode(&self, postcode: &str) -> impl Iterator<Item = &'static Region> + use<'_> {
        let (regions, patterns) = self.indexed().prefixes.get_or_init(|| {
            let regions: Vec<_> = self.regions().iter().filter(|region| region.has_prefixes()).collect();
            let patterns = RegexSet::new(regions.iter().map(|region| format!("(?-u)^(?:{})", region.prefixes)));
            (regions, patterns.expect("built-in patterns are valid"))
        });
        patterns.matches(postcode).into_iter().map(|at| regions[at])
    }

    fn indexed(&self) -> &Regions {
        static ALL: LazyLock<Vec<Region>> = LazyLock::new(|| {
            let region = |[country, code, parent, written, in_latin, prefixes, names]: [_; 7]| Region {
                country,
                code,
                parent,
                written,
                in_latin,
                prefixes,
                names,
            };
            rows(include_bytes!("../../facts/regions.tsv.gz")).map(region).collect()
        });
        self.regions.get_or_init(|| {
            let start = ALL.partition_point(|region| region.country < self.code);
            let all = &ALL[start..ALL.partition_point(|region| region.country <= self.code)];
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for region in all {
                for name in region.names().chain([region.code, region.written, region.in_latin]) {
                    let named = by_name.entry(key(name)).or_default();
                    named.extend((!named.contains(&region)).then_some(region));
                }
            }
            by_name.remove("");
            Regions { all, by_name, prefixes: OnceLock::new() }
        })
    }
}
