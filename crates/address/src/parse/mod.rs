//! Splits an address into its fields. For now it goes by commas alone: street, city, region and postal code, country.

/// The input's own words, as written, in the field that each belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    pub recipient: Option<String>,
    pub house_number: Option<String>,
    pub street: Option<String>,
    pub unit: Option<String>,
    pub po_box: Option<String>,
    pub district: Option<String>,
    pub city: Option<String>,
    pub region: Option<String>,
    pub postal_code: Option<String>,
    pub country: Option<String>,
}

/// `country` is an ISO alpha-2 code, a hint for an address that names none.
pub fn parse(text: &str, _country: Option<&str>) -> Parsed {
    let mut parsed = Parsed::default();
    let parts = text.split([',', '\n']).filter(|part| part.contains(char::is_alphanumeric));
    for (at, part) in parts.enumerate() {
        let is_last = parsed.postal_code.is_some();
        for word in part.split_whitespace() {
            let field = match (at, word.contains(|next: char| next.is_ascii_digit())) {
                (0, true) => &mut parsed.house_number,
                (0, false) => &mut parsed.street,
                (_, true) => &mut parsed.postal_code,
                _ if is_last => &mut parsed.country,
                _ if word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_uppercase()) => &mut parsed.region,
                _ => &mut parsed.city,
            };
            *field = Some(field.take().map_or_else(|| word.into(), |before| format!("{before} {word}")));
        }
    }
    parsed
}
