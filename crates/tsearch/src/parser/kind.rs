//! The kinds of token.

/// The numbers are PostgreSQL's, and are stored in configurations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    AsciiWord = 1,
    Word,
    NumWord,
    Email,
    Url,
    Host,
    Scientific,
    Version,
    NumPart,
    Part,
    AsciiPart,
    Blank,
    Tag,
    Protocol,
    NumCompound,
    AsciiCompound,
    Compound,
    UrlPath,
    File,
    Decimal,
    Signed,
    Unsigned,
    Entity,
}

const KINDS: [(Kind, &str, &str); Kind::COUNT] = [
    (Kind::AsciiWord, "asciiword", "Word, all ASCII"),
    (Kind::Word, "word", "Word, all letters"),
    (Kind::NumWord, "numword", "Word, letters and digits"),
    (Kind::Email, "email", "Email address"),
    (Kind::Url, "url", "URL"),
    (Kind::Host, "host", "Host"),
    (Kind::Scientific, "sfloat", "Scientific notation"),
    (Kind::Version, "version", "Version number"),
    (Kind::NumPart, "hword_numpart", "Hyphenated word part, letters and digits"),
    (Kind::Part, "hword_part", "Hyphenated word part, all letters"),
    (Kind::AsciiPart, "hword_asciipart", "Hyphenated word part, all ASCII"),
    (Kind::Blank, "blank", "Space symbols"),
    (Kind::Tag, "tag", "XML tag"),
    (Kind::Protocol, "protocol", "Protocol head"),
    (Kind::NumCompound, "numhword", "Hyphenated word, letters and digits"),
    (Kind::AsciiCompound, "asciihword", "Hyphenated word, all ASCII"),
    (Kind::Compound, "hword", "Hyphenated word, all letters"),
    (Kind::UrlPath, "url_path", "URL path"),
    (Kind::File, "file", "File or path name"),
    (Kind::Decimal, "float", "Decimal notation"),
    (Kind::Signed, "int", "Signed integer"),
    (Kind::Unsigned, "uint", "Unsigned integer"),
    (Kind::Entity, "entity", "XML entity"),
];

impl Kind {
    pub const COUNT: usize = 23;

    pub fn all() -> impl Iterator<Item = Kind> {
        KINDS.iter().map(|(kind, ..)| *kind)
    }

    pub fn alias(self) -> &'static str {
        KINDS[self.index()].1
    }

    pub fn description(self) -> &'static str {
        KINDS[self.index()].2
    }

    /// Its place among all.
    pub fn index(self) -> usize {
        self as usize - 1
    }

    /// Whether the tokens after it go over the same text again, in parts.
    pub(crate) fn has_parts(self) -> bool {
        matches!(self, Kind::Url | Kind::AsciiCompound | Kind::Compound | Kind::NumCompound)
    }
}
