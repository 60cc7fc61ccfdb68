//! E-mail addresses: taking one out of what surrounds it, and guessing what a mistyped one was meant to be.
//!
//! A wrong suggestion costs more than a missing one, since most domains that are one letter from another are real. So a
//! provider's name is corrected only if it is long and is no ordinary word, and any other domain only if its ending
//! does not exist.

use weir_spelling::edits_within;

/// In bytes, with the display name. A longer text is no address.
const LONGEST: usize = 1000;

/// Names that nobody else's is likely to resemble, each with its endings, the usual one first. `*` stands for those of
/// many countries.
const DISTINCT: &[(&str, &str)] = &[
    ("gmail", "com"),
    ("yahoo", "com *"),
    ("hotmail", "com *"),
    ("outlook", "com *"),
    ("icloud", "com"),
    ("googlemail", "com de co.uk"),
    ("comcast", "net com"),
    ("verizon", "net com"),
    ("sbcglobal", "net"),
    ("bellsouth", "net com"),
    ("earthlink", "net com"),
    ("optonline", "net com"),
    ("rocketmail", "com"),
    ("protonmail", "com ch"),
    ("fastmail", "com *"),
    ("btinternet", "com"),
    ("virginmedia", "com *"),
    ("ntlworld", "com ie"),
    ("blueyonder", "co.uk com"),
    ("t-online", "de *"),
    ("wanadoo", "fr *"),
    ("laposte", "net fr"),
    ("virgilio", "it"),
    ("yandex", "ru *"),
    ("rediffmail", "com"),
    ("bigpond", "com *"),
    ("optusnet", "com.au"),
    ("sympatico", "ca"),
];

/// Names that are short or are words. Only a doubled letter, or a swap in a longer one, counts as a slip.
const PLAIN: &[(&str, &str)] = &[
    ("aol", "com *"),
    ("msn", "com *"),
    ("live", "com *"),
    ("ymail", "com *"),
    ("gmx", "de net com *"),
    ("web", "de *"),
    ("att", "net com *"),
    ("cox", "net com *"),
    ("charter", "net com *"),
    ("orange", "fr *"),
    ("libero", "it *"),
    ("freenet", "de *"),
    ("proton", "me *"),
    ("seznam", "cz *"),
    ("naver", "com *"),
];

/// Real names that are a slip away from one above.
const NEIGHBOURS: &str = "mail email ymail cmail dmail imail kmail omail pmail qmail rmail smail tmail umail vmail wmail \
    xmail zmail amail jmail lmail gemail grail cloud acloud ecloud mcloud pcloud qcloud ucloud xcloud \
    wahoo kahoo earthling prontomail gotmail shotmail notmail dotmail hostmail comcash veriton pocketmail eastmail lastmail \
    online e-online a-online r-online";

/// Endings that do not exist, after the one that was meant.
const SLIPS: &[(&str, &str)] = &[
    (
        "com",
        "con cmo ocm vom xom dom fom cim cpm clm ckm c0m cok coj col cob comm coom ccom come comn conm comj comk coml \
        copm coim cvom cxom vcom xcom coma comc coms",
    ),
    ("net", "nte ent ner nrt nwt met ney neet nett nnet"),
    ("org", "ogr rog orh orf oeg otg prg irg 0rg orgg oorg orrg"),
    ("edu", "eud deu edi edy eduu"),
    ("gov", "gvo govv"),
    ("co.uk", "couk co.ul co.ik co.yk co.uj co.ukk"),
];

/// The address in a text, with its domain in lower case. `None` unless something stands on each side of an `@`.
pub fn tidy_email(text: &str) -> Option<String> {
    if text.trim().len() > LONGEST {
        return None;
    }
    let mut address = trim(text);
    // The name before the brackets may hold anything. With more after them, this is a list.
    if let Some((name, inner)) = address.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'))
        && !name.contains('>')
    {
        address = trim(inner);
    }
    for (open, close) in [('"', '"'), ('\'', '\''), ('(', ')'), ('[', ']')] {
        address = address.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).map_or(address, trim);
    }
    let link = address.split_at_checked(7).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto:"));
    let linked = link.map(|(_, rest)| unescape(rest.split('?').next().unwrap_or(rest)));
    let (local, domain) = linked.as_deref().map_or(address, trim).rsplit_once('@')?;
    (!local.is_empty() && !domain.is_empty()).then(|| format!("{local}@{}", domain.to_lowercase()))
}

/// What an address from [`tidy_email`] was probably meant to be, if that is something else.
pub fn suggest_email(address: &str) -> Option<String> {
    let (local, domain) = address.rsplit_once('@').filter(|(_, domain)| !domain.starts_with('['))?;
    let labels = domain.split(['.', ',', ';', '\u{3002}']).map(str::trim).filter(|label| !label.is_empty());
    let mut domain = Vec::from_iter(labels).join(".");
    for (meant, slips) in SLIPS {
        let rest = |slip| domain.strip_suffix(slip).filter(|rest| rest.ends_with('.'));
        if let Some(rest) = slips.split_whitespace().find_map(rest) {
            domain = format!("{rest}{meant}");
        }
    }
    let meant = format!("{}@{}", local.trim_end_matches(['@', ' ']), provider(&domain).unwrap_or(domain));
    (meant != address).then_some(meant)
}

fn trim(text: &str) -> &str {
    let is_mark = |sign| matches!(sign, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}');
    text.trim_matches(|sign: char| sign.is_whitespace() || is_mark(sign))
}

/// Undoes the `%40` of a link.
fn unescape(link: &str) -> String {
    let mut pieces = link.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escape =
            piece.split_at_checked(2).and_then(|(code, rest)| Some((u8::from_str_radix(code, 16).ok()?, rest)));
        let (byte, rest) = escape.filter(|(byte, _)| *byte >= b' ').unwrap_or((b'%', piece));
        bytes.extend([byte].into_iter().chain(rest.bytes()));
    }
    String::from_utf8(bytes).unwrap_or_else(|_| link.to_owned())
}

/// The well-known domain that this one is, or was meant to be.
fn provider(domain: &str) -> Option<String> {
    let all = || DISTINCT.iter().chain(PLAIN);
    let Some((name, ending)) = domain.split_once('.') else {
        return all().find_map(|(known, endings)| {
            let rest = domain.strip_prefix(known)?;
            endings.split(' ').find(|it| rest.is_empty() || *it == rest).map(|ending| format!("{known}.{ending}"))
        });
    };
    if let Some((_, endings)) = all().find(|(known, _)| *known == name) {
        let is_distinct = DISTINCT.iter().any(|(known, _)| *known == name);
        return Some(format!("{name}.{}", meant_ending(ending, endings, is_distinct)?));
    }
    let distinct = DISTINCT.iter().filter(|(known, _)| is_slip(name, known));
    let plain = PLAIN.iter().filter(|(known, _)| is_stutter(name, known) || (known.len() > 4 && is_swap(name, known)));
    let (known, endings) = distinct.chain(plain).next().filter(|_| !NEIGHBOURS.split(' ').any(|real| real == name))?;
    // With the name in doubt, the ending must be one of the provider's own.
    let is_national = ["yahoo", "hotmail", "outlook"].contains(known) && is_country(ending);
    let is_own = is_national || endings.split(' ').any(|own| own == ending || (own, ending) == ("com", "co"));
    is_own.then(|| format!("{known}.{}", meant_ending(ending, endings, true).unwrap_or(ending)))
}

/// `None` if the ending is right, or is too far from any that is.
fn meant_ending(ending: &str, endings: &'static str, is_distinct: bool) -> Option<&'static str> {
    let own = || endings.split(' ').filter(|own| *own != "*");
    if own().any(|own| own == ending) {
        return None;
    }
    let is_near = |own: &&str| {
        let is_cut =
            own.len() > 2 && (own.starts_with(ending) || edits_within(ending.as_bytes(), own.as_bytes(), 1).is_some());
        let is_repeated = ending.split_once('.').is_some_and(|(first, second)| first == *own && second == *own);
        is_repeated || (is_cut && (is_distinct || ending.len() < own.len()))
    };
    // A provider with one domain has no other in any country.
    own().find(is_near).or((!endings.contains(' ') && is_country(ending)).then_some(endings))
}

fn is_country(ending: &str) -> bool {
    let last = ending.strip_prefix("co.").or(ending.strip_prefix("com.")).unwrap_or(ending);
    last.len() == 2
}

fn is_slip(typed: &str, known: &str) -> bool {
    let has_letters_of = |one: &str, other: &str| other.bytes().all(|letter| one.as_bytes().contains(&letter));
    match edits_within(typed.as_bytes(), known.as_bytes(), 2) {
        Some(2) => {
            (has_letters_of(typed, known) && has_letters_of(known, typed)) || typed.replace("male", "mail") == known
        }
        edits => edits.is_some(),
    }
}

fn is_stutter(typed: &str, known: &str) -> bool {
    let (typed, known) = (typed.as_bytes(), known.as_bytes());
    (1..typed.len()).any(|at| typed[at - 1] == typed[at] && typed[..at].iter().chain(&typed[at + 1..]).eq(known))
}

fn is_swap(typed: &str, known: &str) -> bool {
    let differences = typed.bytes().zip(known.bytes()).filter(|(typed, known)| typed != known).count();
    typed.len() == known.len() && differences == 2 && edits_within(typed.as_bytes(), known.as_bytes(), 1).is_some()
}
