//! The name of a street: as its country's post writes it, and as it is compared.

use weir_spelling::{edits_within, fold};

use super::street_types::{Word, commonwealth, direction, english, leading};
use super::{case, has_zip_codes, is_among};

/// The post of these countries wants the kind of street in full.
const SPELT_OUT: &str = "GB IE NZ GG IM JE GI ZA SG IN HK";
/// Those of Canada and Australia shorten the usual kinds, and not always as that of the US does.
const CANADIAN: &str = "Avenue=Ave Boulevard=Blvd Circle=Cir Court=Crt Crescent=Cres Drive=Dr Expressway=Expy \
                        Gardens=Gdns Heights=Hts Highway=Hwy Parkway=Pky Place=Pl Road=Rd Square=Sq Street=St Terrace=Terr";
const AUSTRALIAN: &str = "Avenue=Ave Boulevard=Blvd Circuit=Cct Close=Cl Court=Ct Crescent=Cres Drive=Dr Esplanade=Esp \
                          Highway=Hwy Parade=Pde Place=Pl Road=Rd Square=Sq Street=St Terrace=Tce";
/// The ending of German and Dutch names, in a [`Key`].
const STRASSE: &str = "strasse";
/// They are English kinds too, but are part of a name, which may be written as one word or as two.
const GERMAN_ENDINGS: [&str; 2] = ["str", "allee"];

/// `None` for a country that is not known, whose streets only get their capitals.
pub fn standard(street: &str, country: Option<&str>) -> String {
    let (street, Some(country)) = (case::proper(street), country) else { return case::proper(street) };
    let (first, rest) = street.split_once(' ').or_else(|| street.split_once('/')).unwrap_or((&street, ""));
    let is_french_canadian = || !rest.split(' ').any(|word| english(&bare(word)).is_some() || word.len() == 1);
    match leading(&bare(first), Some(country)) {
        Some(kind) if !rest.is_empty() && (country != "CA" || is_french_canadian()) => format!("{kind} {rest}"),
        _ if has_zip_codes(country) || matches!(country, "CA" | "AU") || is_among(SPELT_OUT, country) => {
            in_english(&street, country)
        }
        _ => match country {
            "DE" | "AT" => with_ending(street, &["str.", "str", "strasse"], "straße"),
            "CH" | "LI" => with_ending(street, &["str.", "str", "straße"], "strasse"),
            "NL" | "BE" => with_ending(street, &["str.", "str"], "straat"),
            _ => street,
        },
    }
}

/// Whether a word says that this is a street, as `Rd` and `Rua` do.
pub fn names_its_kind(street: &str) -> bool {
    let key = Key::of(street);
    !key.kind().is_empty()
        || key.name().ends_with(STRASSE)
        || ["highway", "route"].iter().any(|it| key.name().starts_with(it))
}

/// Whether it ends as an English name does.
pub fn is_english(street: &str) -> bool {
    street
        .rsplit(' ')
        .map(bare)
        .find(|word| direction(word).is_none())
        .is_some_and(|word| commonwealth(&word).is_some())
}

/// What the spellings of one street share, in any country: `name|kind|directions`.
#[derive(Clone, Copy)]
pub struct Key<T>(pub T);

impl Key<String> {
    pub fn of(street: &str) -> Key<String> {
        let folded = fold(street);
        let words: Vec<_> = folded.split(' ').collect();
        let (mut name, mut kind, mut directions) = (&words[..], "", ["", ""]);
        if let [rest @ .., last] = name
            && !matches!(rest, [] | ["avenue" | "ave" | "calle"])
            && let Some(found) = direction(last)
        {
            (name, directions[1]) = (rest, found.short);
        }
        if let [rest @ .., last] = name
            && !rest.is_empty()
            && !GERMAN_ENDINGS.contains(last)
            && let Some(found) = commonwealth(last)
        {
            (name, kind) = (rest, found.full);
        } else if let [first, rest @ ..] = name
            && !rest.is_empty()
            && let Some(found) = leading(first, None)
        {
            (name, kind) = (rest, if found == "Avenida" { "Avenue" } else { found });
        }
        if let [first, rest @ ..] = name
            && !rest.is_empty()
            && let Some(found) = direction(first)
        {
            (name, directions[0]) = (rest, found.short);
        }
        let mut key = String::with_capacity(folded.len() + 16);
        name.iter().for_each(|word| key.push_str(spelt_out(word)));
        key.make_ascii_lowercase();
        if let Some(stem) = key.strip_suffix("str").or_else(|| key.strip_suffix("straat")) {
            key.replace_range(stem.len().., STRASSE);
        }
        key.extend(["|", kind, "|", directions[0], directions[1]]);
        Key(key)
    }

    /// The key of what was meant, if the last word is a slip for a usual kind of street.
    pub fn with_kind_mended(street: &str) -> Option<Key<String>> {
        let (name, last) = street.rsplit_once(' ')?;
        let last = bare(last);
        let is_meant = |kind: &&str| edits_within(last.as_bytes(), kind.as_bytes(), 1) == Some(1);
        let kind = ["street", "avenue", "boulevard", "drive", "road", "court", "circle", "terrace", "parkway"]
            .into_iter()
            .find(is_meant)?;
        commonwealth(&last).is_none().then(|| Key::of(&format!("{name} {kind}")))
    }
}

impl<T: AsRef<str>> Key<T> {
    pub fn name(&self) -> &str {
        self.0.as_ref().split('|').next().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.0.as_ref().split('|').nth(1).unwrap_or_default()
    }

    pub fn directions(&self) -> &str {
        self.0.as_ref().rsplit('|').next().unwrap_or_default()
    }

    /// The length of the part of the name that tells it from others.
    pub fn telling_length(&self) -> usize {
        self.name().trim_end_matches(STRASSE).len()
    }
}

/// The digits of such as `6th` and `sixth`.
pub(super) fn ordinal(word: &str) -> Option<&str> {
    const WORDS: [&str; 10] =
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
    match word.split_at(word.bytes().take_while(u8::is_ascii_digit).count()) {
        ("", _) => WORDS
            .iter()
            .position(|it| it.eq_ignore_ascii_case(word))
            .map(|at| ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"][at]),
        (digits, ending) => matches!(ending, "st" | "nd" | "rd" | "th").then_some(digits),
    }
}

fn spelt_out(word: &str) -> &str {
    match word {
        "st" | "sankt" => "saint",
        "ste" => "sainte",
        _ if GERMAN_ENDINGS.contains(&word) => word,
        _ => ordinal(word).or_else(|| english(word).map(|found| found.full)).unwrap_or(word),
    }
}

/// Only the last word for a kind of street is one, and a direction may be the name: `Court Street` gives `Court St`,
/// and `North Avenue` gives `North Ave`.
fn in_english(street: &str, country: &str) -> String {
    let words: Vec<_> = street.split(' ').collect();
    let bare: Vec<_> = words.iter().map(|word| bare(word)).collect();
    let is_spelt_out = is_among(SPELT_OUT, country);
    let kind_of = |word: &str| if has_zip_codes(country) { english(word) } else { commonwealth(word) };
    let (mut name, mut before, mut kind, mut after) = (0..words.len(), None, None, None);
    if let Some((found, count)) = direction_in(bare.iter().rev().take(words.len() - 1), true)
        && (words.len() - count > 1 || kind_of(&bare[0]).is_none())
    {
        (name.end, after) = (name.end - count, Some(found));
    }
    if name.len() > 1
        && let Some(found) = kind_of(&bare[name.end - 1])
    {
        (name.end, kind) = (name.end - 1, Some(found));
    }
    if let Some((found, count)) = direction_in(bare.iter().take(name.len() - 1), false).filter(|_| !is_spelt_out) {
        (name.start, before) = (count, Some(found));
    }
    let mut written = String::with_capacity(street.len());
    written.extend(before.into_iter().flat_map(|it| [it.short, " "]));
    for at in name.clone() {
        // A numbered road keeps its kind in full, as in County Road 12.
        let is_numbered = bare.get(at + 1).is_some_and(|next| next.bytes().all(|it| it.is_ascii_digit()));
        match kind_of(&bare[at]).filter(|it| is_numbered && matches!(it.full, "Highway" | "Road" | "Route")) {
            Some(road) => written.push_str(road.full),
            None => case::push_english(&mut written, words[at].strip_suffix('.').unwrap_or(words[at])),
        }
        written.extend((at + 1 < name.end).then_some(' '));
    }
    written.extend(kind.into_iter().flat_map(|it| [" ", written_kind(it, country)]));
    written.extend(after.into_iter().flat_map(|it| [" ", if is_spelt_out { it.full } else { it.short }]));
    written
}

fn written_kind(kind: Word, country: &str) -> &'static str {
    let listed = |list: &'static str| list.split(' ').find_map(|pair| pair.strip_prefix(kind.full)?.strip_prefix('='));
    match country {
        _ if has_zip_codes(country) => kind.short,
        _ if kind.full == "Center" => "Centre",
        "CA" => listed(CANADIAN).unwrap_or(kind.full),
        "AU" => listed(AUSTRALIAN).unwrap_or(kind.full),
        _ => kind.full,
    }
}

/// The direction that some words start with, and how many it takes: two for `North East`.
fn direction_in<'a>(words: impl Iterator<Item = &'a String>, are_reversed: bool) -> Option<(Word, usize)> {
    let mut found = words.map_while(|word| direction(word));
    let first = found.next()?;
    let pair = found.next().map(|second| if are_reversed { [second, first] } else { [first, second] });
    let joined = pair.and_then(|pair| direction(&pair.map(|it| it.short).concat().to_ascii_lowercase()));
    Some(joined.map_or((first, 1), |joined| (joined, 2)))
}

fn with_ending(mut street: String, endings: &[&str], full: &str) -> String {
    // The first letter is left as it is, since the ending may be a word of its own.
    let stem =
        endings.iter().find_map(|ending| street.strip_suffix(&ending[1..]).filter(|it| it.ends_with(['s', 'S'])));
    if let Some(stem) = stem.map(str::len) {
        street.replace_range(stem.., &full[1..]);
    }
    street
}

/// Folded, and in one piece.
pub(super) fn bare(word: &str) -> String {
    let mut bare = fold(word);
    bare.retain(|letter| letter != ' ');
    bare
}
