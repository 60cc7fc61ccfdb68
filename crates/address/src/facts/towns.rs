//! Towns of 15,000 people or more, outside the US and the territories that have ZIP codes.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::{Point, items, key, point, rows};

#[derive(Clone, Copy)]
pub struct Town {
    pub country: &'static str,
    /// The name by which it was found.
    pub name: &'static str,
    /// False for one of the other names of a large city, which may be foreign, old or a nickname.
    pub is_main_name: bool,
    pub thousands: u32,
    pub centre: Point,
}

/// By the [`key`] of a name.
pub fn towns_named(key: &str) -> &'static [Town] {
    static BY_NAME: LazyLock<HashMap<String, Vec<Town>>> = LazyLock::new(load);
    BY_NAME.get(key).map_or(&[], Vec::as_slice)
}

fn load() -> HashMap<String, Vec<Town>> {
    let mut by_name = HashMap::<_, Vec<_>>::default();
    for [country, lat, lon, thousands, names] in rows(include_bytes!("../../facts/towns.tsv.gz")) {
        let (Some(centre), Ok(thousands)) = (point(lat, lon), thousands.parse()) else { continue };
        for (at, name) in items(names).enumerate() {
            let named = by_name.entry(key(name)).or_default();
            named.reserve_exact(1);
            named.push(Town { country, name, is_main_name: at == 0, thousands, centre });
        }
    }
    by_name
}
