//! Capitals and spaces. Text in one case says nothing of how it is spelt, and any other is taken at its word.

/// With one space between words, and no stray sign at either end.
pub fn tidy(text: &str) -> String {
    let is_gap = |next: char| next.is_whitespace() || next.is_control();
    let text = text.trim_matches(|next: char| is_gap(next) || matches!(next, ',' | ';' | ':' | '-' | '|'));
    let mut tidied = String::with_capacity(text.len());
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        if !tidied.is_empty() {
            tidied.push(' ');
        }
        tidied.push_str(word);
    }
    tidied
}

/// Whether it is the full-width form of an ASCII character.
pub fn is_wide(sign: char) -> bool {
    matches!(sign, '\u{3000}' | '\u{ff01}'..='\u{ff5e}')
}

/// With ASCII in place of each full-width character.
pub fn narrow(text: &str) -> String {
    let narrow = |sign| match sign {
        '\u{3000}' => ' ',
        _ if is_wide(sign) => char::from((u32::from(sign) - 0xfee0) as u8),
        _ => sign,
    };
    text.chars().map(narrow).collect()
}

pub fn is_mixed(text: &str) -> bool {
    text.contains(char::is_lowercase) && text.contains(|next: char| next.is_uppercase())
}

/// A name with capitals where they are usual: `RUE DE L'ÉGLISE` gives `Rue de l'Église`.
pub fn proper(text: &str) -> String {
    let is_kept = is_mixed(&text.replace('ß', ""));
    let mut name = String::with_capacity(text.len());
    for (at, word) in text.split(' ').enumerate() {
        if at > 0 {
            name.push(' ');
        }
        let is_shouted =
            || !word.contains(char::is_lowercase) && word.chars().filter(|it| it.is_uppercase()).count() > 3;
        if is_kept && !is_shouted() { name.push_str(word) } else { push_proper(&mut name, word, at == 0) }
    }
    name
}

/// For English, where a word in lower case is a slip unless it is a particle.
pub fn push_english(name: &mut String, word: &str) {
    if word.contains(char::is_uppercase) { name.push_str(word) } else { push_proper(name, word, name.is_empty()) }
}

fn push_proper(name: &mut String, word: &str, is_first: bool) {
    // The capitals of other scripts, such as Georgian, do not start names.
    if word.contains(|next| next > '\u{58f}' && !('\u{1e00}'..='\u{2019}').contains(&next)) {
        return name.push_str(word);
    }
    let lower = word.replace('İ', "i").to_lowercase();
    for (at, part) in lower.split_inclusive(['-', '.', '/', '(', '\'', '’']).enumerate() {
        let bare = part.trim_end_matches(|next: char| !next.is_alphanumeric());
        let is_elided = part.ends_with(['\'', '’']) && matches!(bare, "d" | "l" | "dell" | "dall");
        let is_ending = name.ends_with(['\'', '’']) && bare.len() == 1;
        if is_ending || is_ordinal(bare) || ((is_elided || is_particle(bare)) && !(is_first && at == 0)) {
            name.push_str(part);
        } else if is_initials(bare) || (bare.contains(|next: char| next.is_ascii_digit()) && bare.len() <= 5) {
            name.push_str(&part.to_uppercase());
        } else if let Some(rest) = part.strip_prefix("mc").filter(|rest| rest.len() > 2) {
            name.push_str("Mc");
            push_capitalised(name, rest);
        } else if at == 0 && word.starts_with('İ') {
            name.push('İ');
            name.push_str(&part[1..]);
        } else {
            push_capitalised(name, part);
        }
    }
}

fn push_capitalised(name: &mut String, lower: &str) {
    let mut letters = lower.chars();
    name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
    name.push_str(letters.as_str());
}

fn is_ordinal(word: &str) -> bool {
    let ending = word.trim_start_matches(|next: char| next.is_ascii_digit());
    ending.len() < word.len() && matches!(ending, "st" | "nd" | "rd" | "th" | "er" | "re" | "ème" | "e")
}

/// Such as JFK, US and XXIII.
fn is_initials(word: &str) -> bool {
    let is_roman = word.len() > 1 && word.bytes().all(|it| b"ivx".contains(&it)) && !matches!(word, "vi" | "xi");
    let has_no_vowel = word.len() <= 3 && word.bytes().all(|it| it.is_ascii_lowercase() && !b"aeiouy".contains(&it));
    let is_shortened =
        matches!(word, "st" | "dr" | "mt" | "ft" | "pt" | "jr" | "rd" | "str" | "pl" | "bd" | "jl" | "mc");
    is_roman || word == "us" || (has_no_vowel && !is_shortened)
}

fn is_particle(word: &str) -> bool {
    const PARTICLES: &str = "aan am an and auf aux bei da das de degli dei del della delle dem den der des di do dos du \
                             en et im in la las le les los of op sous sur the upon van von y zum zur";
    // Words for a street or a town that their languages write in lower case.
    const KINDS: &str =
        "iela mnt tee tänav út utca tér ulica ku shi cho улица ул переулок проспект проезд шоссе вулиця";
    (word.len() <= 5 && super::is_among(PARTICLES, word)) || super::is_among(KINDS, word)
}
