//! Reads the labelled addresses. Only the training files are opened.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use quick_xml::events::Event;
use weir_address::Parsed;
use weir_address::training::Tag;

/// DataMade's labels, by their starts.
const US_LABELS: [(&str, Tag); 11] = [
    ("Recipient", Tag::Recipient),
    ("AddressNumber", Tag::HouseNumber),
    ("StreetName", Tag::Street),
    ("Occupancy", Tag::Unit),
    ("Subaddress", Tag::Unit),
    ("USPSBoxType", Tag::PoBox),
    ("USPSBoxID", Tag::PoBox),
    ("PlaceName", Tag::City),
    ("StateName", Tag::Region),
    ("Zip", Tag::PostalCode),
    ("CountryName", Tag::Country),
];
/// The labels of libpostal. Where two parts have the same words, the one that is listed first is taken to be first.
const WORLD_LABELS: [(&str, Tag); 11] = [
    ("road", Tag::Street),
    ("house_number", Tag::HouseNumber),
    ("po_box", Tag::PoBox),
    ("level", Tag::Unit),
    ("unit", Tag::Unit),
    ("suburb", Tag::District),
    ("city", Tag::City),
    ("city_district", Tag::District),
    ("state", Tag::Region),
    ("postcode", Tag::PostalCode),
    ("country", Tag::Country),
];
/// Labels whose field is a matter of opinion. Rows that have them are learnt from, but not scored.
const LOOSE_LABELS: [(&str, Tag); 12] = [
    ("BuildingName", Tag::Recipient),
    ("LandmarkName", Tag::Recipient),
    ("USPSBoxGroup", Tag::PoBox),
    ("IntersectionSeparator", Tag::Street),
    ("CornerOf", Tag::Street),
    ("suffix", Tag::Street),
    ("NotAddress", Tag::Other),
    ("house", Tag::Recipient),
    ("staircase", Tag::Unit),
    ("state_district", Tag::County),
    ("category", Tag::Other),
    ("near", Tag::Other),
];

/// An address as its fields in order.
#[derive(Clone, Default)]
pub struct Address {
    pub country: String,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    /// The spaces and signs before it.
    pub gap: String,
    pub field: Tag,
    pub text: String,
}

pub struct Row {
    pub text: String,
    /// It has no parts if the labelled words cannot be found in the text.
    pub address: Address,
    /// Each field's sorted words, if the row has one right answer.
    pub wanted: Option<Vec<Vec<String>>>,
}

impl Address {
    /// Its text, and the bytes that each field covers.
    pub fn written(&self) -> (String, Vec<(Tag, Range<usize>)>) {
        let (mut text, mut fields) = (String::new(), Vec::new());
        for part in &self.parts {
            text.push_str(if text.is_empty() { "" } else { &part.gap });
            fields.push((part.field, text.len()..text.len() + part.text.len()));
            text.push_str(&part.text);
        }
        (text, fields)
    }

    /// Adds text to the last part if that has this field, and otherwise starts another.
    pub fn push(&mut self, gap: &str, field: Tag, text: &str) {
        match self.parts.last_mut() {
            Some(last) if last.field == field => last.text.extend([gap, text]),
            _ => self.parts.push(Part { gap: gap.into(), field, text: text.into() }),
        }
    }
}

impl Row {
    pub fn is_right(&self, parsed: Parsed) -> bool {
        Some(parsed.into_fields().map(|field| words(&field.unwrap_or_default())).to_vec()) == self.wanted
    }

    fn new(text: String, country: &str, parts: &[(Tag, String)], is_scored: bool) -> Self {
        let of = |wanted: Option<Tag>| {
            let parts = parts.iter().filter(|(field, _)| wanted.is_none_or(|wanted| wanted == *field));
            words(&parts.map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(" "))
        };
        let wanted = Tag::ALL[..10].iter().map(|(field, _)| of(Some(*field))).collect();
        let wanted = (is_scored && of(None) == words(&text)).then_some(wanted);
        let mut address = Address { country: country.to_uppercase(), parts: Vec::new() };
        let mut found = Vec::new();
        if find(&text, 0, &parts.iter().collect::<Vec<_>>(), &mut found) {
            let mut end = 0;
            for (field, bytes) in found {
                // A full stop belongs to what it ends, and a number sign to what it starts.
                let gap = &text[end..bytes.start];
                let start = gap.find(['#', '〒', '№']).map_or(bytes.start, |at| end + at);
                let stop = bytes.end + usize::from(text[bytes.end..].starts_with('.'));
                address.push(&text[end..start], field, &text[start..stop]);
                end = stop;
            }
        }
        Self { text, address, wanted }
    }
}

/// DataMade's XML files, in which each token is an element named by its label.
pub fn in_the_us(data: &Path) -> Result<Vec<Row>> {
    let folder = data.join("usaddress/train");
    let files = fs::read_dir(&folder).with_context(|| format!("could not read {}", folder.display()))?;
    let mut paths = files.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut rows = Vec::new();
    for path in paths {
        let xml = fs::read_to_string(&path)?;
        let mut reader = quick_xml::Reader::from_str(&xml);
        let (mut parts, mut is_scored) = (Vec::new(), true);
        loop {
            match reader.read_event()? {
                Event::Start(tag) if !["AddressCollection", "AddressString"].contains(&tag.name().as_ref()) => {
                    let label = tag.name().as_ref().to_owned();
                    let field =
                        |labels: &[(&str, Tag)]| labels.iter().find(|it| label.starts_with(it.0)).map(|it| it.1);
                    is_scored &= field(&US_LABELS).is_some();
                    let field =
                        field(&US_LABELS).or(field(&LOOSE_LABELS)).with_context(|| format!("a new label: {label}"));
                    parts
                        .push((field?, quick_xml::escape::unescape(&reader.read_text(tag.name())?)?.trim().to_owned()));
                }
                Event::End(_) if !parts.is_empty() => {
                    let text = parts.iter().map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(" ");
                    parts.retain(|(_, part)| part.contains(char::is_alphanumeric));
                    rows.push(Row::new(
                        text,
                        "US",
                        &std::mem::take(&mut parts),
                        std::mem::replace(&mut is_scored, true),
                    ));
                }
                Event::Eof => break,
                _ => {}
            }
        }
    }
    Ok(rows)
}

/// Senzing's table, which has the text and a column for each label.
pub fn in_the_world(data: &Path) -> Result<Vec<Row>> {
    let path = data.join("world-addresses/train.csv");
    let mut reader = csv::Reader::from_path(&path).with_context(|| format!("could not read {}", path.display()))?;
    let (header, mut rows) = (reader.headers()?.clone(), Vec::new());
    for record in reader.records() {
        let record = record?;
        let cell = |name: &str| header.iter().position(|it| it == name).map_or("", |at| &record[at]);
        let parts = |labels: &[(&str, Tag)]| -> Vec<(Tag, String)> {
            let cells = labels.iter().map(|(label, field)| (*field, cell(label).to_owned()));
            cells.filter(|(_, part)| part.contains(char::is_alphanumeric)).collect()
        };
        let loose = parts(&LOOSE_LABELS);
        let (is_scored, mut all) = (loose.is_empty(), parts(&WORLD_LABELS));
        let after_city = all.iter().position(|(field, _)| *field > Tag::City).unwrap_or(all.len());
        all.splice(after_city..after_city, loose);
        rows.push(Row::new(cell("full_address").into(), cell("country_code"), &all, is_scored));
    }
    Ok(rows)
}

/// English sentences, as examples of what is no address: some of the questions in PolyAI's Banking77.
pub fn sentences(data: &Path) -> Result<Vec<Address>> {
    let path = data.join("classify-banking77/train.csv");
    let reader = csv::Reader::from_path(&path).with_context(|| format!("could not read {}", path.display()))?;
    let sentence = |record: csv::Result<csv::StringRecord>| {
        let mut sentence = Address { country: "US".into(), parts: Vec::new() };
        sentence.push("", Tag::Other, &record?[0]);
        Ok(sentence)
    };
    reader.into_records().step_by(8).map(sentence).collect()
}

/// Covers the rest of the text with parts, each at most once, heeding only letters and digits.
fn find(text: &str, from: usize, parts: &[&(Tag, String)], found: &mut Vec<(Tag, Range<usize>)>) -> bool {
    let Some(start) = text[from..].find(char::is_alphanumeric).map(|gap| from + gap) else { return true };
    let plain = |letter: char| letter.to_lowercase().next().map(|letter| if letter == 'ς' { 'σ' } else { letter });
    for (at, (field, part)) in parts.iter().enumerate() {
        let mut letters = text[start..].char_indices().filter(|(_, letter)| letter.is_alphanumeric());
        let end = part.chars().filter(|letter| letter.is_alphanumeric()).try_fold(start, |_, wanted| {
            let (offset, letter) = letters.next().filter(|(_, letter)| plain(*letter) == plain(wanted))?;
            Some(start + offset + letter.len_utf8())
        });
        if let Some(end) = end.filter(|&end| !text[end..].starts_with(char::is_alphanumeric)) {
            found.push((*field, start..end));
            if find(text, end, &[&parts[..at], &parts[at + 1..]].concat(), found) {
                return true;
            }
            found.pop();
        }
    }
    false
}

/// Without case, punctuation or order.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|next: char| !next.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<String> = words.map(str::to_lowercase).collect();
    words.sort();
    words
}
