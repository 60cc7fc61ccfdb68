//! `detect_language` and `tokens`, and the `language` argument of every function here.

use weir_functions::{Arguments, Call, Definition, RowSource, scalar, table};
use weir_language::{Language, detect, lower, parts_of_speech, sentences};
use weir_types::{Result, Value, error};

pub const FUNCTIONS: &[Definition] = &[
    scalar("detect_language(text text) -> text", |a, _| Ok(detect(a.text(0)?).map(Language::code).into()))
        .about("The ISO 639-1 code of the language that a text is in, or null if it is in none that is known.")
        .example("detect_language('Wo ist mein Paket?')", "de"),
    table(
        "tokens(text text, language text = NULL) -> position int4, token text, stem text, part_of_speech text, \
         sentence int4",
        tokens,
    )
    .sees_nulls()
    .about("The words and signs of a text, each with its stem, its part of speech and the number of its sentence.")
    .example("(SELECT string_agg(stem, ' ') FROM tokens('The batteries stopped'))", "the batteri stop"),
];

/// How many characters of an unknown name an error repeats.
const LONGEST_SHOWN: usize = 80;

/// The language that an argument names. Null and `auto` name none, and leave it to be detected.
pub fn language_argument(value: &Value) -> Result<Option<Language>> {
    let Some(name) = value.as_str().filter(|name| !name.eq_ignore_ascii_case("auto")) else { return Ok(None) };
    let unknown = || {
        let name: String = name.chars().take(LONGEST_SHOWN).collect();
        let error = error!(INVALID_PARAMETER_VALUE, "language \"{name}\" is not known")
            .with_hint("Give an ISO 639-1 code such as \"de\" or a name such as \"german\", or null to detect it.");
        error.suggesting(&name.to_lowercase(), Language::all().map(Language::name))
    };
    Language::named(name).map(Some).ok_or_else(unknown)
}

fn tokens(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let (text, language) = (a.value(0)?.clone(), language_argument(a.value(1)?)?);
    let language = language.or_else(|| detect(text.as_str()?));
    Ok(Box::new(Tokens { text, language, read: 0, position: 0, sentence: 0, waiting: Vec::new().into_iter() }))
}

/// Analyses a sentence at a time, so that it holds little however long the text is.
struct Tokens {
    text: Value,
    language: Option<Language>,
    /// Where the latest sentence ends, in bytes.
    read: usize,
    position: i32,
    sentence: i32,
    /// The rest of that sentence: each token, stem and part of speech.
    waiting: std::vec::IntoIter<[Value; 3]>,
}

impl RowSource for Tokens {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        if self.waiting.len() == 0 {
            self.read_sentence();
        }
        let Some([token, stem, part]) = self.waiting.next() else { return Ok(false) };
        self.position += 1;
        row.swap_with_slice(&mut [self.position.into(), token, stem, part, self.sentence.into()]);
        Ok(true)
    }
}

impl Tokens {
    fn read_sentence(&mut self) {
        let (rest, language) = (&self.text.as_str().unwrap_or_default()[self.read..], self.language);
        let Some(sentence) = sentences(rest, language).next() else { return };
        let rows = sentence.iter().zip(parts_of_speech(&sentence, language)).map(|(token, part)| {
            let lowered = lower(token.text, language);
            let stem = match language {
                Some(language) if token.kind == weir_language::Kind::Word => language.stem(&lowered),
                _ => lowered.as_ref().into(),
            };
            [token.text.into(), stem.as_ref().into(), part.map(|part| part.name()).into()]
        });
        self.waiting = rows.collect::<Vec<_>>().into_iter();
        self.read += sentence.last().map_or(0, |token| token.end());
        self.sentence += 1;
    }
}
