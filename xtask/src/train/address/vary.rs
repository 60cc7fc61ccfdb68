//! Changes a labelled address in the ways that people do, and keeps its labels right.

use fastrand::Rng;
use weir_address::facts;
use weir_address::training::Tag;

use super::invent::{Inventor, nation, pick};
use super::labelled::{Address, Part};
use super::places::is_latin;

/// What often follows an address, and is no part of it.
const CONTACTS: [&str; 7] = [
    "(202) 555-0143",
    "Tel: +44 20 7946 0958",
    "Phone 202-555-0188 Fax 202-555-0189",
    "Tel. 030 23125123",
    "info@example.com",
    "Email: info@example.com",
    "www.example.com",
];

/// The same address in another town, so that a layout is not learnt with only the towns that the rows have.
pub fn move_away(address: &mut Address, inventor: &Inventor<'_>, random: &mut Rng) {
    for part in address.parts.iter_mut().filter(|part| part.field == Tag::City) {
        if let Some(town) = inventor.town(random, &address.country, is_latin(&part.text)) {
            part.text = town.into();
        }
    }
}

/// Leaves out fields, changes commas, names the country and misspells, each by chance. Returns the hint to give.
pub fn vary(address: &mut Address, random: &mut Rng) -> Option<&'static str> {
    let country = facts::country(&address.country)?;
    let is_local = |field| matches!(field, Tag::Recipient | Tag::HouseNumber | Tag::Street | Tag::Unit | Tag::PoBox);
    match random.u8(..100) {
        0..6 => leave_out(address, |field| !is_local(field)),
        6..10 => leave_out(address, is_local),
        10..13 => leave_out(address, |field| field == Tag::HouseNumber || field == Tag::Unit),
        13..15 => leave_out(address, |field| field == Tag::City),
        15..20 => leave_out(address, |field| field == Tag::PostalCode),
        _ => {}
    }
    let has = |address: &Address, field| address.parts.iter().any(|part| part.field == field);
    let mut is_named = false;
    let is_spaced = address.parts.iter().all(|part| !part.gap.is_empty() || part.field == address.parts[0].field);
    if has(address, Tag::City) && is_spaced && random.u8(..100) < 20 {
        leave_out(address, |field| field == Tag::Country);
        let name = nation(random, country);
        address.push(", ", Tag::Country, name);
        is_named = name.len() > 3;
    }
    if has(address, Tag::City) && is_spaced && random.u8(..100) < 2 {
        address.push(", ", Tag::Other, pick(random, &CONTACTS));
    }
    let commas = random.u8(..100);
    for at in 1..address.parts.len() {
        let is_in_street = [at - 1, at].iter().any(|&at| address.parts[at].field == Tag::HouseNumber);
        let part = &mut address.parts[at];
        match commas {
            _ if part.gap.is_empty() => {}
            0..22 => part.gap = " ".into(),
            22..28 if random.bool() => part.gap = " ".into(),
            28..36 if !is_in_street || random.u8(..4) == 0 => part.gap = ", ".into(),
            36..38 if part.gap.contains(',') => part.gap = " - ".into(),
            _ => {}
        }
    }
    if random.u8(..100) < 10 && !address.parts.is_empty() {
        let at = random.u32(..address.parts.len() as u32) as usize;
        misspell(&mut address.parts[at], random);
    }
    match random.u8(..100) {
        0..25 => None,
        25..45 if is_named => Some(pick(random, &facts::countries().iter().map(|it| it.code).collect::<Vec<_>>())),
        _ => Some(country.code),
    }
}

/// Unless nothing would be left. A comma before a part that goes passes to the next.
fn leave_out(address: &mut Address, is_unwanted: impl Fn(Tag) -> bool) {
    if address.parts.iter().all(|part| is_unwanted(part.field)) {
        return;
    }
    let mut has_comma = false;
    for part in std::mem::take(&mut address.parts) {
        has_comma |= part.gap.contains(',');
        if !is_unwanted(part.field) {
            address.push(if std::mem::take(&mut has_comma) { ", " } else { &part.gap }, part.field, &part.text);
        }
    }
}

/// Drops a letter from within a word, or a digit from the end of a postcode.
fn misspell(Part { field, text, .. }: &mut Part, random: &mut Rng) {
    if *field == Tag::PostalCode && text.len() > 3 {
        text.pop();
        text.truncate(text.trim_end().len());
    }
    let inner = text.as_bytes().windows(5).zip(2..).filter(|(near, _)| near.iter().all(u8::is_ascii_alphabetic));
    let places: Vec<usize> = inner.map(|(_, at)| at).collect();
    if !places.is_empty() {
        text.remove(pick(random, &places));
    }
}
