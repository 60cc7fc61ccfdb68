//! Chooses the country that an address is in.
//!
//! Each country gets points for being named at an end of the text, for its best town and region, and for its language.
//! So `Atlanta, Georgia` is in the US and `Tbilisi, Georgia` is not. Only a country that is named can beat the hint.

use std::ops::Range;

use super::gazetteer::{Mention, Place};
use super::lexicon::{self, LEXICON};
use super::reading::Word;
use super::tokens::{Form, Joint, Tokens};
use crate::facts::{self, Country};

/// A name that is set apart outweighs the hint, which outweighs a code or a name that may be a street's.
const NAMED: u32 = 18;
const REGION_NAMED_AS_A_COUNTRY: u32 = 14;
const HINTED: u32 = 9;
const NAMED_IN_PASSING: u32 = 6;
const LANGUAGE: u32 = 4;

struct Claim {
    country: &'static Country,
    name: u32,
    town: u32,
    region: u32,
}

/// The country, and whether it is only a guess.
pub(super) fn choose(
    tokens: &Tokens<'_>,
    words: &[Word],
    mentions: &[Mention],
    hint: Option<&'static Country>,
) -> (Option<&'static Country>, bool) {
    let names = mentions.iter().filter(|mention| mention.place == Place::Country);
    let named: Vec<_> = names.map(|it| (it, naming(tokens, it, mentions))).filter(|(_, points)| *points > 0).collect();
    if hint.is_some() && named.iter().all(|(mention, _)| Some(mention.country) == hint) {
        return (hint, false);
    }
    let mut claims = Vec::with_capacity(mentions.len() + 2);
    for country in hint.into_iter().chain(hint.is_none().then(|| facts::country("US")).flatten()) {
        claim(&mut claims, country);
    }
    for (mention, points) in &named {
        let claim = claim(&mut claims, mention.country);
        claim.name = claim.name.max(*points);
    }
    for mention in mentions.iter().filter(|mention| mention.place != Place::Country) {
        // A place's name amid other words is more likely a street's.
        let ends_part = u32::from(ends_part(tokens, words, mention.tokens.end - 1));
        let is_named = || named.iter().any(|(name, points)| name.tokens == mention.tokens && *points == NAMED);
        let (town, region) = match mention.place {
            Place::Region if is_named() => (0, REGION_NAMED_AS_A_COUNTRY),
            Place::Region | Place::RegionCode => (0, 1 + 3 * ends_part),
            Place::MinorRegion => (0, 1),
            _ if words[mention.tokens.start].entry.is_listed() && mention.tokens.len() == 1 => continue,
            Place::City => (4 + 3 * ends_part, 0),
            Place::Town => (2 + 2 * ends_part, 0),
            _ => (1 + 2 * ends_part, 0),
        };
        let claim = claim(&mut claims, mention.country);
        (claim.town, claim.region) = (claim.town.max(town), claim.region.max(region));
    }
    let structural = lexicon::STREET | lexicon::UNIT | lexicon::BOX;
    let long_words = words.iter().zip(&tokens.all).filter(|(_, token)| token.length > 1);
    let spoken = long_words.fold(0, |all, (word, _)| all | LEXICON.languages(word.entry, structural));
    let rivals = claims.iter().filter(|claim| hint.is_none() || hint == Some(claim.country) || claim.name > 0);
    let scored = rivals.map(|Claim { country, name, town, region }| {
        let language = LANGUAGE * u32::from(LEXICON.spoken_in(country.code).1 & spoken != 0);
        let given = if hint == Some(country) { HINTED } else { language + u32::from(country.code == "US") };
        (name + town + region + given, *name, *country)
    });
    let best = scored.max_by_key(|(points, name, _)| (*points, *name)).filter(|(points, ..)| *points > 1);
    (best.map(|(.., country)| country), hint.is_none() && best.is_none_or(|(_, name, _)| name == 0))
}

/// Two letters at either end of the text that are a country's code.
pub(super) fn country_code(tokens: &Tokens<'_>, at: usize) -> Option<Mention> {
    let is_at_an_end = at == 0 || at + 2 >= tokens.all.len();
    let country = is_at_an_end.then(|| facts::country(tokens.written(at..at + 1)))??;
    Some(Mention { tokens: at..at + 1, place: Place::Country, country })
}

fn claim<'a>(claims: &'a mut Vec<Claim>, country: &'static Country) -> &'a mut Claim {
    let at = claims.iter().position(|claim| std::ptr::eq(claim.country, country)).unwrap_or(claims.len());
    claims.extend((at == claims.len()).then_some(Claim { country, name: 0, town: 0, region: 0 }));
    &mut claims[at]
}

/// The points for a country's name: none unless it is at an end of the text, but for a postcode, and is not part of a
/// longer name such as New Mexico.
fn naming(tokens: &Tokens<'_>, mention: &Mention, mentions: &[Mention]) -> u32 {
    let (Range { start, end }, all) = (mention.tokens.clone(), &tokens.all);
    let is_last = all.len() - end <= 2 && all[end..].iter().all(|token| token.form != Form::Letters);
    let is_eastern = all[0].form == Form::Ideograph;
    let is_first = start == 0 && (is_eastern || tokens.joint_after(end - 1) == Joint::Comma);
    let holds = |it: &Mention| it.tokens.start <= start && it.tokens.end >= end && it.tokens.len() > end - start;
    if !is_last && !is_first || mentions.iter().any(holds) {
        return 0;
    }
    let is_apart = start == 0 || all[start].joint != Joint::Space || all[start - 1].form != Form::Letters;
    let is_after_its_town = mentions.iter().any(|it| it.tokens.end == start && it.country == mention.country);
    let word = tokens.words(start..end);
    let is_code = word.len() <= 3 && !matches!(word, b"usa" | b"uk" | b"uae");
    if (is_apart || is_after_its_town) && !is_code && (is_last || is_eastern) { NAMED } else { NAMED_IN_PASSING }
}

/// Whether a comma, a number or a region's code follows.
fn ends_part(tokens: &Tokens<'_>, words: &[Word], at: usize) -> bool {
    let Some(next) = tokens.all.get(at + 1).filter(|next| next.joint != Joint::Comma) else { return true };
    (next.form != Form::Letters || next.length == 2) && LEXICON.roles(words[at + 1].entry, 1) & lexicon::STREET == 0
}
