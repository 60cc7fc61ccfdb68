//! The templates with which `to_char` writes a time, and `to_date` and `to_timestamp` read one.

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
pub const ROMAN_MONTHS: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];

#[derive(Clone, Copy)]
pub enum Token {
    Field(Pattern),
    /// A character that is no part of a pattern, and whether it stood in double quotes.
    Plain(char, bool),
}

/// A field with its modifiers.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub field: Field,
    /// As the template spells it, which gives the case of a name.
    pub spelling: &'static str,
    /// Unless `FM` or `TM` comes before it.
    pub padded: bool,
    /// `TH` or `th` after it.
    pub ordinal: Option<&'static str>,
}

/// A number in a variant is a count of digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Hour12,
    Hour24,
    Minute,
    Second,
    Fraction(usize),
    SecondOfDay,
    Meridiem,
    Era,
    Year(usize),
    YearWithComma,
    IsoYear(usize),
    Century,
    Quarter,
    Month,
    MonthName,
    MonthAbbreviation,
    RomanMonth,
    WeekOfMonth,
    WeekOfYear,
    IsoWeek,
    Day,
    DayOfYear,
    IsoDayOfYear,
    DayOfWeek,
    IsoDayOfWeek,
    DayName,
    DayAbbreviation,
    Julian,
    ZoneName,
    ZoneHour,
    ZoneMinute,
    Offset,
    /// `FX`: the input follows the template character by character.
    Exact,
}

/// A spelling comes before the shorter ones that start it.
const SPELLINGS: &[(&[&str], Field)] = &[
    (&["YYYY", "yyyy"], Field::Year(4)),
    (&["Y,YYY", "y,yyy"], Field::YearWithComma),
    (&["YYY", "yyy"], Field::Year(3)),
    (&["YY", "yy"], Field::Year(2)),
    (&["Y", "y"], Field::Year(1)),
    (&["MM", "mm"], Field::Month),
    (&["MI", "mi"], Field::Minute),
    (&["DDD", "ddd"], Field::DayOfYear),
    (&["DD", "dd"], Field::Day),
    (&["HH24", "hh24"], Field::Hour24),
    (&["HH12", "hh12", "HH", "hh"], Field::Hour12),
    (&["SSSSS", "sssss", "SSSS", "ssss"], Field::SecondOfDay),
    (&["SS", "ss"], Field::Second),
    (&["MS", "ms", "FF3", "ff3"], Field::Fraction(3)),
    (&["US", "us", "FF6", "ff6"], Field::Fraction(6)),
    (&["FF1", "ff1"], Field::Fraction(1)),
    (&["FF2", "ff2"], Field::Fraction(2)),
    (&["FF4", "ff4"], Field::Fraction(4)),
    (&["FF5", "ff5"], Field::Fraction(5)),
    (&["AM", "am", "PM", "pm", "A.M.", "a.m.", "P.M.", "p.m."], Field::Meridiem),
    (&["AD", "ad", "BC", "bc", "A.D.", "a.d.", "B.C.", "b.c."], Field::Era),
    (&["MONTH", "Month", "month"], Field::MonthName),
    (&["MON", "Mon", "mon"], Field::MonthAbbreviation),
    (&["DAY", "Day", "day"], Field::DayName),
    (&["DY", "Dy", "dy"], Field::DayAbbreviation),
    (&["D", "d"], Field::DayOfWeek),
    (&["IDDD", "iddd"], Field::IsoDayOfYear),
    (&["ID", "id"], Field::IsoDayOfWeek),
    (&["IW", "iw"], Field::IsoWeek),
    (&["IYYY", "iyyy"], Field::IsoYear(4)),
    (&["IYY", "iyy"], Field::IsoYear(3)),
    (&["IY", "iy"], Field::IsoYear(2)),
    (&["I", "i"], Field::IsoYear(1)),
    (&["CC", "cc"], Field::Century),
    (&["Q", "q"], Field::Quarter),
    (&["RM", "rm"], Field::RomanMonth),
    (&["WW", "ww"], Field::WeekOfYear),
    (&["W", "w"], Field::WeekOfMonth),
    (&["J", "j"], Field::Julian),
    (&["TZH", "tzh"], Field::ZoneHour),
    (&["TZM", "tzm"], Field::ZoneMinute),
    (&["TZ", "tz"], Field::ZoneName),
    (&["OF", "of"], Field::Offset),
    (&["FX", "fx"], Field::Exact),
];

/// The tokens of a template, found as they are asked for.
pub fn tokens(mut rest: &str) -> impl Iterator<Item = Token> {
    let mut quoted = false;
    std::iter::from_fn(move || {
        loop {
            if !quoted {
                let padded = eat(&mut rest, &["FM", "fm", "TM", "tm"]).is_none();
                if let Some((spelling, field)) = field_at(rest) {
                    rest = &rest[spelling.len()..];
                    let ordinal = eat(&mut rest, &["TH", "th", "SP"]).filter(|suffix| *suffix != "SP");
                    return Some(Token::Field(Pattern { field, spelling, padded, ordinal }));
                }
            }
            let mut characters = rest.chars();
            let plain = match characters.next()? {
                '"' => None,
                '\\' if quoted || characters.as_str().starts_with('"') => characters.next().or(Some('\\')),
                plain => Some(plain),
            };
            rest = characters.as_str();
            match plain {
                Some(plain) => return Some(Token::Plain(plain, quoted)),
                None => quoted = !quoted,
            }
        }
    })
}

fn field_at(rest: &str) -> Option<(&'static str, Field)> {
    rest.bytes().next().filter(u8::is_ascii_alphabetic)?;
    let spelled = |(spellings, field): &(&'static [&'static str], Field)| {
        spellings.iter().find(|spelling| rest.starts_with(**spelling)).map(|spelling| (*spelling, *field))
    };
    SPELLINGS.iter().find_map(spelled)
}

fn eat(rest: &mut &str, choices: &[&'static str]) -> Option<&'static str> {
    let found = choices.iter().find(|choice| rest.starts_with(**choice))?;
    *rest = &rest[found.len()..];
    Some(found)
}
