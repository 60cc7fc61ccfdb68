//! The names of several hundred thousand places, as hashes: enough to say that some words name a town in Peru, and no
//! more. About one in a thousand other names seems to be a place somewhere, which the model learns to live with.
//!
//! | part | form |
//! |---|---|
//! | header | `WGAZ`, the version (`u8`), the count of countries (`u8`) and each one's two letters |
//! | each of 65,536 buckets | the count of its places (`u8`) |
//! | each place, by bucket | its country (`u8`), then 13 more bits of the hash and 3 for the kind (`u16`, little-endian) |

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use weir_tagger::Feature;

use super::tokens::{Form, Joint, Tokens};
use crate::facts::{self, Country};

const HEADER: &[u8] = b"WGAZ\x01";
const BUCKETS: usize = 1 << 16;
/// The longest name that is looked for, in tokens. It is twice that in ideographs.
const LONGEST: usize = 5;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Village,
    Town,
    City,
    /// A part of a city, or a county.
    District,
    /// A region that addresses seldom name.
    MinorRegion,
    Region,
    RegionCode,
    Country,
}

impl Place {
    pub const ALL: [Self; 8] = {
        use Place::*;
        [Village, Town, City, District, MinorRegion, Region, RegionCode, Country]
    };
}

pub struct Gazetteer {
    bytes: Cow<'static, [u8]>,
    countries: Vec<Option<&'static Country>>,
    /// Where each bucket starts in `bytes`, and where the last ends.
    starts: Vec<u32>,
}

/// Some tokens that name a place.
pub(super) struct Mention {
    pub tokens: Range<usize>,
    pub place: Place,
    pub country: &'static Country,
}

impl Gazetteer {
    /// The stored form of these names, each with its country's code.
    pub fn write<'a>(places: impl Iterator<Item = (&'a str, Place, &'a str)>) -> Vec<u8> {
        let (countries, mut entries) = (facts::countries(), BTreeSet::new());
        for (name, place, code) in places {
            let tokens = Tokens::new(name);
            let Some(country) = countries.iter().position(|it| it.code == code) else { continue };
            if !tokens.all.is_empty() {
                let (bucket, check) = locate(&tokens, 0..tokens.all.len(), &mut Vec::new());
                entries.insert((bucket, check, country as u8, place));
            }
        }
        let (mut counts, mut stored) = (vec![0u8; BUCKETS], Vec::new());
        let mut entries = entries.into_iter().peekable();
        while let Some((bucket, check, country, place)) = entries.next() {
            // Of a country's towns with one name, the largest is enough.
            let has_larger =
                entries.peek().is_some_and(|it| (it.0, it.1, it.2) == (bucket, check, country) && it.3 <= Place::City);
            if !has_larger && counts[bucket] < u8::MAX {
                counts[bucket] += 1;
                stored.push(country);
                stored.extend((check << 3 | place as u16).to_le_bytes());
            }
        }
        let codes = countries.iter().flat_map(|country| country.code.bytes());
        HEADER.iter().copied().chain([countries.len() as u8]).chain(codes).chain(counts).chain(stored).collect()
    }

    /// Nothing, if the bytes are damaged or of another version.
    pub fn read(bytes: Cow<'static, [u8]>) -> Option<Self> {
        let (count, rest) = bytes.strip_prefix(HEADER)?.split_first()?;
        let (codes, rest) = rest.split_at_checked(usize::from(*count) * 2)?;
        let countries = codes.chunks(2).map(|code| facts::country(str::from_utf8(code).ok()?)).collect();
        let (counts, places) = rest.split_at_checked(BUCKETS)?;
        let mut starts = vec![(bytes.len() - places.len()) as u32];
        for (bucket, &count) in counts.iter().enumerate() {
            starts.push(starts[bucket] + 3 * u32::from(count));
        }
        (starts[BUCKETS] as usize == bytes.len()).then_some(Self { bytes, countries, starts })
    }

    /// Every place that some tokens in a row name, by first token and then by length.
    pub(super) fn mentions(&self, tokens: &Tokens<'_>) -> Vec<Mention> {
        let (mut found, mut key) = (Vec::with_capacity(32), Vec::with_capacity(64));
        for (start, first) in tokens.all.iter().enumerate() {
            let longest = if first.form == Form::Ideograph { LONGEST * 2 } else { LONGEST };
            for (last, token) in tokens.all.iter().enumerate().skip(start).take(longest) {
                if !matches!(token.form, Form::Letters | Form::Ideograph) || last > start && token.joint == Joint::Comma
                {
                    break;
                }
                let (bucket, check) = locate(tokens, start..last + 1, &mut key);
                let entries = &self.bytes[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
                for &[country, low, high] in entries.as_chunks().0 {
                    let place = Place::ALL[usize::from(low & 7)];
                    let is_abbreviated = place == Place::RegionCode && tokens.words(start..last + 1).len() > key.len();
                    if u16::from_le_bytes([low, high]) >> 3 == check && !is_abbreviated {
                        let country = self.countries.get(usize::from(country)).copied().flatten();
                        found.extend(country.map(|country| Mention { tokens: start..last + 1, place, country }));
                    }
                }
            }
        }
        found
    }
}

/// A name's bucket, and the bits that tell it from the others there. `St. Louis` is `SAINTLOUIS`.
fn locate(tokens: &Tokens<'_>, name: Range<usize>, key: &mut Vec<u8>) -> (usize, u16) {
    key.clear();
    for token in &tokens.all[name] {
        key.extend_from_slice(match tokens.word(token) {
            b"saint" | b"sankt" => b"st",
            b"sainte" => b"ste",
            b"fort" => b"ft",
            b"mount" => b"mt",
            b"north" => b"n",
            b"south" => b"s",
            b"east" => b"e",
            b"west" => b"w",
            b"heights" | b"hgts" => b"hts",
            b"springs" => b"spgs",
            b"beach" => b"bch",
            b"township" => b"twp",
            b"village" => b"vlg",
            b"valley" => b"vly",
            word => word,
        });
    }
    let hash = Feature::named("place").bytes(key).number(0).bits();
    ((hash >> 48) as usize, (hash >> 35) as u16 & 0x1fff)
}
