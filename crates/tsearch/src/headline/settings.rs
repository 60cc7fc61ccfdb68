//! The options of `ts_headline`.

use weir_types::{Locale, Result, Type, Value, error};

use crate::options;

const NAMES: [&str; 8] =
    ["maxwords", "minwords", "shortword", "maxfragments", "startsel", "stopsel", "fragmentdelimiter", "highlightall"];

pub struct Settings {
    pub max_words: i64,
    pub min_words: i64,
    /// In bytes.
    pub short_word: i64,
    pub max_fragments: i64,
    pub start: String,
    pub stop: String,
    pub delimiter: String,
    pub highlights_all: bool,
}

impl Settings {
    pub fn read(list: &str) -> Result<Settings> {
        let mut settings = Settings {
            max_words: 35,
            min_words: 15,
            short_word: 3,
            max_fragments: 0,
            start: "<b>".to_owned(),
            stop: "</b>".to_owned(),
            delimiter: " ... ".to_owned(),
            highlights_all: false,
        };
        options::read(list)?.into_iter().try_for_each(|(name, value)| settings.set(&name, value))?;
        let texts =
            [("StartSel", &settings.start), ("StopSel", &settings.stop), ("FragmentDelimiter", &settings.delimiter)];
        if let Some((name, _)) = texts.iter().find(|(_, text)| text.len() > i16::MAX as usize) {
            return Err(error!(INVALID_PARAMETER_VALUE, "value for \"{name}\" is too long"));
        }
        let fault = match () {
            () if settings.highlights_all => return Ok(settings),
            () if settings.min_words >= settings.max_words => "MinWords should be less than MaxWords",
            () if settings.min_words <= 0 => "MinWords should be positive",
            () if settings.short_word < 0 => "ShortWord should be >= 0",
            () if settings.max_fragments < 0 => "MaxFragments should be >= 0",
            () => return Ok(settings),
        };
        Err(error!(INVALID_PARAMETER_VALUE, "{fault}"))
    }

    /// In cells. This keeps the search for covers linear.
    pub fn widest_cover(&self) -> usize {
        (self.max_words * 10).max(100).saturating_mul(self.max_fragments.max(1)) as usize
    }

    fn set(&mut self, name: &str, value: String) -> Result<()> {
        let number = || Value::parse(&value, Type::Int4, &Locale::default()).map(|it| it.as_int().unwrap_or(0));
        match &*name.to_ascii_lowercase() {
            "maxwords" => self.max_words = number()?,
            "minwords" => self.min_words = number()?,
            "shortword" => self.short_word = number()?,
            "maxfragments" => self.max_fragments = number()?,
            "startsel" => self.start = value,
            "stopsel" => self.stop = value,
            "fragmentdelimiter" => self.delimiter = value,
            "highlightall" => {
                self.highlights_all = matches!(&*value.to_ascii_lowercase(), "1" | "on" | "t" | "true" | "y" | "yes");
            }
            unknown => {
                let error = error!(INVALID_PARAMETER_VALUE, "unrecognized headline parameter: \"{name}\"");
                return Err(error.among(unknown, "parameters", &NAMES));
            }
        }
        Ok(())
    }
}
