//! Invents labelled addresses from the grammar in `styles.txt`, for what the labelled sets lack: most countries, units,
//! boxes and recipients outside the US, text with no spaces, and text that is no address.

use std::collections::BTreeMap;

use fastrand::Rng;
use weir_address::facts::{self, Country};
use weir_address::training::{Place, Tag};

use super::labelled::{Address, Row};
use super::places::{Name, is_latin};

/// Names of one kind, by country and by whether they are in Latin script.
type Pools<'a> = BTreeMap<(&'a str, bool, Pool), Vec<&'a str>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pool {
    Named(Place),
    Labelled(Tag),
}

struct Style {
    parent: &'static str,
    share: usize,
    is_latin: bool,
    countries: Vec<&'static Country>,
    /// Each alternative stands as often as its weight.
    rules: BTreeMap<&'static str, Vec<&'static str>>,
}

pub struct Inventor<'a> {
    styles: BTreeMap<&'static str, Style>,
    /// Each style's name, as often as its share.
    shares: Vec<&'static str>,
    pools: Pools<'a>,
}

/// One address as it is written.
struct Draft<'a> {
    inventor: &'a Inventor<'a>,
    random: &'a mut Rng,
    style: &'a Style,
    country: &'static Country,
    /// Each character, with its field.
    text: Vec<(char, Option<Tag>)>,
}

impl<'a> Inventor<'a> {
    /// Streets and recipients are also borrowed from these rows.
    pub fn new(names: &'a [Name], rows: &[&'a Row]) -> Self {
        let mut pools = Pools::new();
        let mut add = |country, pool, text| pools.entry((country, is_latin(text), pool)).or_default().push(text);
        for name in names.iter().filter(|name| name.is_usual) {
            add(&name.country, Pool::Named(name.place), &name.text);
        }
        for Row { address, .. } in rows {
            address.parts.iter().for_each(|part| add(&address.country, Pool::Labelled(part.field), &part.text));
        }
        let styles = read_styles(include_str!("styles.txt"));
        let shares = styles.iter().flat_map(|(name, style)| vec![*name; style.share]).collect();
        Self { styles, shares, pools }
    }

    pub fn address(&self, random: &mut Rng) -> Address {
        let style = &self.styles[pick(random, &self.shares)];
        let country = pick(random, &style.countries);
        let mut draft = Draft { inventor: self, random, style, country, text: Vec::new() };
        draft.expand("{address}", None);
        let (mut address, mut gap) = (Address { country: country.code.into(), parts: Vec::new() }, String::new());
        for run in draft.text.chunk_by(|a, b| a.1 == b.1) {
            let text: String = run.iter().map(|(letter, _)| letter).collect();
            match run[0].1 {
                Some(field) if text.contains(char::is_alphanumeric) => {
                    // A field that came out empty leaves two gaps in a row.
                    address.push(if gap.contains(',') { ", " } else { &gap }, field, text.trim());
                    gap.clear();
                }
                _ => gap.push_str(&text),
            }
        }
        address
    }

    /// A town of this country, in Latin script or not.
    pub fn town(&self, random: &mut Rng, country: &str, is_latin: bool) -> Option<&'a str> {
        let place = pick(random, &[Place::Village, Place::Town, Place::Town, Place::City]);
        [place, Place::Town, Place::Village]
            .iter()
            .find_map(|&it| self.draw(random, country, is_latin, Pool::Named(it)))
    }

    fn draw(&self, random: &mut Rng, country: &str, is_latin: bool, pool: Pool) -> Option<&'a str> {
        let country = facts::country(country)?.code;
        self.pools.get(&(country, is_latin, pool)).map(|names| pick(random, names))
    }
}

impl<'a> Draft<'a> {
    fn expand(&mut self, mut pattern: &str, field: Option<Tag>) {
        while let Some(next) = pattern.chars().next() {
            pattern = &pattern[next.len_utf8()..];
            match next {
                '{' => {
                    let (name, rest) = pattern.split_once('}').expect("a brace is closed");
                    self.symbol(name, field);
                    pattern = rest;
                }
                '[' => {
                    let (inner, rest) = pattern.split_once(']').expect("a bracket is closed");
                    if self.random.u8(..10) < inner.as_bytes()[0] - b'0' {
                        self.expand(&inner[1..], field);
                    }
                    pattern = rest;
                }
                '%' => self.text.push((self.random.u8(b'1'..=b'9').into(), field)),
                '^' => self.text.push((self.random.u8(b'0'..=b'9').into(), field)),
                '~' => self.text.push((self.random.u8(b'A'..=b'Z').into(), field)),
                _ => self.text.push((next, field)),
            }
        }
    }

    fn symbol(&mut self, name: &str, outer: Option<Tag>) {
        let field = outer.or(Tag::ALL.iter().find(|(_, of)| *of == name).map(|(field, _)| *field));
        let styles = &self.inventor.styles;
        let mut lineage = std::iter::successors(Some(self.style), |style| styles.get(style.parent));
        if let Some(alternatives) = lineage.find_map(|style| style.rules.get(name)) {
            let alternative = pick(self.random, alternatives);
            return self.expand(alternative, field);
        }
        let text = match name {
            "layout" => return self.expand(&layout(self.country), field),
            "town" => self.town(),
            "suburb" => self.town_of(&[Place::Village, Place::Town]),
            "metropolis" => self.town_of(&[Place::City]),
            "word" => self.word(),
            "ward" => self.town_of(&[Place::District]),
            "area" => self.area(Place::Region),
            "area_code" => self.area(Place::RegionCode),
            "minor_area" => self.area(Place::MinorRegion),
            "nation" => nation(self.random, self.country).into(),
            "postcode" => self.postcode(),
            "known_street" => match self.draw(Pool::Labelled(Tag::Street)) {
                Some(street) => street.into(),
                None => return self.symbol("new_street", field),
            },
            _ => panic!("styles.txt has no rule for {name}"),
        };
        self.text.extend(text.chars().map(|letter| (letter, field)));
    }

    fn draw(&mut self, pool: Pool) -> Option<&'a str> {
        self.inventor.draw(self.random, self.country.code, self.style.is_latin, pool)
    }

    /// A place of one of these kinds, or any town if the country has none.
    fn town_of(&mut self, places: &[Place]) -> String {
        let place = pick(self.random, places);
        self.draw(Pool::Named(place)).map_or_else(|| self.town(), Into::into)
    }

    fn area(&mut self, place: Place) -> String {
        let mut places = [place, Place::Region, Place::MinorRegion].into_iter();
        places.find_map(|place| self.draw(Pool::Named(place))).unwrap_or_default().into()
    }

    /// Some are made up, since the gazetteer lacks many villages and all misspellings.
    fn town(&mut self) -> String {
        let town = self.real_town();
        if self.random.u8(..100) < 15 { self.spliced(town) } else { town.into() }
    }

    fn real_town(&mut self) -> &'a str {
        let (inventor, is_latin) = (self.inventor, self.style.is_latin);
        let countries = [self.country, self.style.countries[0]];
        countries.iter().find_map(|it| inventor.town(self.random, it.code, is_latin)).unwrap_or(self.country.name)
    }

    /// A word that sounds like the country's names.
    fn word(&mut self) -> String {
        let town = self.real_town();
        let town = if self.random.u8(..100) < 70 { self.spliced(town) } else { town.into() };
        let words = town.split(|next: char| next.is_whitespace() || "-()/,".contains(next));
        let word = words.max_by_key(|word| word.chars().count()).unwrap_or_default();
        let is_wide = word.starts_with(|next| ('\u{3040}'..='\u{d7af}').contains(&next));
        word.chars().take(if is_wide { 2 } else { usize::MAX }).collect()
    }

    fn spliced(&mut self, town: &str) -> String {
        let other = self.real_town();
        let half = |name: &str| name.chars().count().div_ceil(2);
        town.chars().take(half(town)).chain(other.chars().skip(half(other).min(other.chars().count() - 1))).collect()
    }

    /// One of the country's examples, with as many characters changed as its format allows.
    fn postcode(&mut self) -> String {
        let examples: Vec<_> = self.country.example_postcodes().collect();
        let mut code = if examples.is_empty() { Vec::new() } else { pick(self.random, &examples).as_bytes().to_vec() };
        for at in 0..code.len() {
            let old = code[at];
            code[at] = match old {
                b'0'..=b'9' => self.random.u8(b'0'..=b'9'),
                b'A'..=b'Z' => self.random.u8(b'A'..=b'Z'),
                _ => old,
            };
            if !self.country.is_postcode(&String::from_utf8_lossy(&code)) {
                code[at] = old;
            }
        }
        if self.random.u8(..10) == 0 {
            code.retain(u8::is_ascii_alphanumeric);
        }
        String::from_utf8_lossy(&code).into()
    }
}

/// One of a country's names, mostly the English one or the first of its own.
pub fn nation(random: &mut Rng, country: &Country) -> &'static str {
    let names: Vec<_> = country.names().collect();
    match random.u8(..20) {
        0 => country.alpha3,
        1..=3 => country.code,
        4..=6 => pick(random, &names),
        7..=12 => pick(random, &names[..names.len().min(4)]),
        _ => country.name,
    }
}

/// The same on every platform, which a draw of a `usize` is not.
pub fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.u32(..items.len() as u32) as usize]
}

/// The lines of a country's layout that name places, as a pattern.
fn layout(country: &Country) -> String {
    let fields = country.latin_layout.split('%').skip(1).map(|piece| match piece.as_bytes()[0] {
        b'n' => ",",
        b'D' => " [4{district}]",
        b'C' => " {city}",
        b'S' => " [6{region}]",
        b'Z' => " [9{postal_code}]",
        _ => "",
    });
    fields.collect()
}

fn read_styles(text: &'static str) -> BTreeMap<&'static str, Style> {
    let (mut styles, mut style, mut rule) = (BTreeMap::new(), "", "");
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix("== ") {
            let [name, parent, share, script, codes @ ..] = &header.split(' ').collect::<Vec<_>>()[..] else {
                panic!("not a style's header: {line}");
            };
            let listed = codes.iter().filter_map(|code| facts::country(code));
            let countries = listed.chain(facts::countries().iter().filter(|_| codes.contains(&"*"))).collect();
            let (share, is_latin) = (share.parse().expect("a share is a number"), *script == "latin");
            style = name;
            styles.insert(style, Style { parent, share, is_latin, countries, rules: BTreeMap::new() });
            continue;
        }
        let alternatives;
        (rule, alternatives) = line.split_once(" = ").unwrap_or((rule, line));
        let listed = styles.get_mut(style).expect("a rule is in a style").rules.entry(rule).or_default();
        for alternative in alternatives.split('|').map(str::trim).filter(|it| !it.is_empty()) {
            let weighted = alternative.split_once("* ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
            let (weight, alternative) = weighted.unwrap_or((1, alternative));
            listed.extend(std::iter::repeat_n(alternative, weight));
        }
    }
    styles
}
