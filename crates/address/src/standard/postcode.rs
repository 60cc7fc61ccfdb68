//! Postcodes in their country's form. The pattern says what is a postcode, and the examples say where its gaps go.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::street::bare;
use super::{has_zip_codes, is_among};
use crate::facts::{self, Country};

/// What is written before a postcode, beside the country's code: old codes of cars, and words for a postcode.
const PREFIXES: &str = "A B D E F H I L N P S FL SF CP CAP CEP PIN PLZ ZIP PINCODE";
const LONGEST: usize = 16;

/// `None` unless it is one of the country's postcodes, apart from case, gaps and a prefix.
pub fn standard(text: &str, country: &Country) -> Option<String> {
    let compact = compact(text);
    if compact.len() > LONGEST {
        return None;
    }
    let (letters, digits) = compact.split_at(compact.bytes().take_while(u8::is_ascii_alphabetic).count());
    let without_prefix =
        || (letters == country.code || is_among(PREFIXES, letters)).then(|| spaced(digits, country))?;
    let with_prefix = || [country.code, "CP"].into_iter().find_map(|it| spaced(&format!("{it}{compact}"), country));
    spaced(&compact, country).or_else(without_prefix).or_else(|| letters.is_empty().then(with_prefix)?)
}

/// The one postcode that comes of reading up to two of O and 0, or of I, L and 1, as the other.
pub fn with_lookalikes_mended(text: &str, country: &Country) -> Option<String> {
    let compact = compact(text);
    let mut found = examples(country).filter_map(|example| {
        let kinds = example.bytes().filter(u8::is_ascii_alphanumeric);
        let mend = |(given, kind): (char, u8)| match (given, kind.is_ascii_digit()) {
            ('O', true) => '0',
            ('I' | 'L', true) => '1',
            ('0', false) => 'O',
            ('1', false) => 'I',
            _ => given,
        };
        let mended: String = compact.chars().zip(kinds).map(mend).collect();
        let slips = mended.bytes().zip(compact.bytes()).filter(|(a, b)| a != b).count();
        (mended.len() == compact.len() && slips <= 2).then(|| spaced(&mended, country))?
    });
    let first = found.next()?;
    found.all(|other| other == first).then_some(first)
}

/// What it was, if it has been kept as a number and has lost the zeros at its start. That needs other evidence.
pub fn with_zeros_restored(text: &str, country: &Country) -> Option<String> {
    let digits = compact(text);
    let most = if has_zip_codes(country.code) { 2 } else { 1 };
    let is_number = digits.len() >= 3 && digits.bytes().all(|it| it.is_ascii_digit());
    (1..=most).filter(|_| is_number).find_map(|zeros| spaced(&format!("{}{digits}", &"00"[..zeros]), country))
}

/// The countries whose postcodes look as this does, if its letters or its hyphen set it apart from a plain number.
pub fn countries_with_form(text: &str) -> Vec<&'static Country> {
    static BY_SHAPE: LazyLock<HashMap<String, Vec<&Country>>> = LazyLock::new(|| {
        let mut by_shape = HashMap::<_, Vec<&Country>>::default();
        for country in facts::countries().iter().filter(|it| it.code == "US" || !has_zip_codes(it.code)) {
            for shape in examples(country).map(shape).filter(|shape| shape.contains(['A', '-'])) {
                let sharing = by_shape.entry(shape).or_default();
                sharing.extend((!sharing.contains(&country)).then_some(country));
            }
        }
        by_shape
    });
    let sharing = BY_SHAPE.get(&shape(text)).into_iter().flatten().copied();
    let mut found: Vec<_> = sharing.filter(|country| spaced(&compact(text), country).is_some()).collect();
    // Their patterns take in those of their islands.
    if found.len() > 1 {
        found.retain(|country| !matches!(country.code, "GB" | "SH"));
    }
    found
}

/// In capitals and ASCII digits, with no gaps.
pub fn compact(text: &str) -> String {
    let mut compact = bare(text);
    compact.make_ascii_uppercase();
    compact
}

fn spaced(compact: &str, country: &Country) -> Option<String> {
    let like = |example: &str| {
        let mut rest = compact.chars();
        let fill = |kind: char| if kind.is_ascii_alphanumeric() { rest.next() } else { Some(kind) };
        example.chars().map(fill).collect::<Option<String>>().filter(|_| rest.next().is_none())
    };
    let is_as_long = |example: &&str| example.bytes().filter(u8::is_ascii_alphanumeric).count() == compact.len();
    let forms = examples(country).filter(is_as_long).filter_map(like);
    forms.chain([compact.to_owned()]).find(|form| country.is_postcode(form))
}

/// Those of the country, after any that show a gap or a length which they lack.
fn examples(country: &Country) -> impl Iterator<Item = &'static str> + use<> {
    let more: &[&str] = match country.code {
        "SE" => &["114 55"],
        "GG" | "IM" | "JE" => &["AA1 1AA", "AA11 1AA"],
        "CR" => &["100-1000"],
        "PE" => &["LIMA 1"],
        "MT" => &["AAA 100"],
        code if has_zip_codes(code) => &["10000", "10000-1000"],
        _ => &[],
    };
    more.iter().copied().chain(country.example_postcodes())
}

fn shape(text: &str) -> String {
    let kind = |next: char| match next {
        '0'..='9' => Some('9'),
        '-' => Some('-'),
        _ => next.is_alphabetic().then_some('A'),
    };
    text.chars().filter_map(kind).collect()
}
