//! The usual way to write each field. Nothing here changes what a field means, or knows whether a place exists.

pub mod case;
pub mod layout;
pub mod postcode;
pub mod street;
mod street_types;
pub mod unit;

/// Whether the US Postal Service delivers there.
pub fn has_zip_codes(country: &str) -> bool {
    matches!(country, "US" | "AS" | "FM" | "GU" | "MH" | "MP" | "PR" | "PW" | "VI")
}

/// Whether a space-separated list has this item.
pub fn is_among(list: &str, item: &str) -> bool {
    list.split(' ').any(|listed| listed == item)
}
