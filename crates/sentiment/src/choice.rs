//! Which lexicon reads a text. Detection is unsure of a few words or of slang, so the words get a say too.

use weir_language::{Kind, Language, detect, english_word, lower, tokens};

use crate::lexicon::Lexicon;
use crate::unit::units;

/// In tokens: how much of a text is looked at.
const SAMPLE: usize = 200;
/// In words: a text that may be in another language than it seems.
const SHORT: usize = 5;

/// For a blank text, or a language that has none, the lexicon of emoji alone.
pub(crate) fn lexicon_for(text: &str) -> &'static Lexicon {
    let (detected, english) = (detect(text), Lexicon::english());
    let sample = Vec::from_iter(tokens(text, Some(Language::ENGLISH)).take(SAMPLE));
    let words = sample.iter().filter(|token| token.kind == Kind::Word);
    let words = Vec::from_iter(words.map(|token| lower(token.text, None)));
    if words.is_empty() {
        return if sample.is_empty() { Lexicon::signs() } else { english };
    }
    let is_short = words.len() <= SHORT;
    let foreign = detected.filter(|&language| language != Language::ENGLISH);
    if foreign.is_none() && !is_short {
        return english;
    }
    let count = |test: &dyn Fn(&str) -> bool| words.iter().filter(|word| test(word)).count();
    let stops = |language: Language| count(&|word| language.is_stop_word(word));
    let known = count(&|word| word.is_ascii() && (english_word(word).is_common() || english.has_word(word)));
    // Stop words tell best: every word of the German "die war so gut" is English too.
    let foreign_lead = foreign.map_or(0, |language| stops(language).saturating_sub(stops(Language::ENGLISH)));
    if known * 5 >= words.len() * 4 && foreign_lead == 0 {
        return english;
    }
    // How many of the words a lexicon accounts for, if it finds a value in any.
    let cover = |lexicon: &Lexicon| {
        let sample = Vec::from_iter(tokens(text, lexicon.language).take(SAMPLE));
        let is_stop = |word: &str| lexicon.language.is_some_and(|language| language.is_stop_word(word));
        lexicon.cover(&units(&sample, lexicon), is_stop)
    };
    let own = foreign.and_then(Lexicon::of);
    if let Some(own) = own.filter(|own| !is_short && foreign_lead > 1 || cover(own).is_some()) {
        return own;
    }
    // A word or two is often detected as a neighbouring language.
    if is_short {
        let covers = Lexicon::all().filter_map(|lexicon| Some((cover(lexicon)?, lexicon)));
        let best = covers.reduce(|best, next| if next.0 > best.0 { next } else { best });
        if let Some((_, lexicon)) = best.filter(|(share, _)| *share >= 0.5) {
            return lexicon;
        }
    }
    // In doubt it is English, so that slang and misspellings get a score.
    let is_surely_foreign = foreign_lead > 1 || count(&|word| !word.is_ascii()) * 4 >= words.len();
    let may_be_english = known * 2 >= words.len() && foreign_lead == 0;
    match own {
        _ if may_be_english => english,
        Some(own) if foreign_lead > 0 || is_surely_foreign => own,
        None if is_surely_foreign || (foreign.is_some() && !is_short && known * 5 < words.len()) => Lexicon::signs(),
        _ => english,
    }
}
