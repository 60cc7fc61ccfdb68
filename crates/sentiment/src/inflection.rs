//! The regular endings of English. Both directions give too many forms, since one that is no word does no harm.

/// The word, its plural or third person, and its participles.
pub(crate) fn forms(word: &str) -> Vec<String> {
    let (stem, last) = word.split_at(word.floor_char_boundary(word.len().saturating_sub(1)));
    let endings: &[&str] = match last {
        "e" => &["e", "es", "ed", "ing"],
        "y" => &["y", "ys", "yed", "ying", "ies", "ied"],
        "s" | "h" | "x" | "z" | "o" => return ["", "es", "ed", "ing"].map(|ending| [word, ending].concat()).into(),
        _ => {
            let doubled = ["ed", "ing"].map(|ending| [word, last, ending].concat());
            return ["", "s", "ed", "ing"].map(|ending| [word, ending].concat()).into_iter().chain(doubled).collect();
        }
    };
    endings.iter().map(|ending| [stem, ending].concat()).collect()
}

/// The words that this one may be made from.
pub(crate) fn bases(word: &str) -> impl Iterator<Item = String> {
    const ENDINGS: [(&str, &str); 14] = [
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ed", "e"),
        ("ed", ""),
        ("ied", "y"),
        ("ing", "e"),
        ("ing", ""),
        ("in", "ing"),
        ("ly", ""),
        ("ily", "y"),
        ("iest", "y"),
        ("ness", ""),
        ("iness", "y"),
    ];
    let base =
        move |(ending, instead)| Some([word.strip_suffix(ending).filter(|stem| stem.len() > 3)?, instead].concat());
    ENDINGS.into_iter().filter_map(base)
}
