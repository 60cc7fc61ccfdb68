//! Reading PostgreSQL's regular expressions into tokens. A set of characters is spelt as the `regex` crate has it.

use regex::{Regex, RegexBuilder};
use weir_types::{Error, Result, error};

/// The greatest count in `{m,n}`.
const MAX_REPETITIONS: usize = 255;
const MAX_NESTING: usize = 100;
const MAX_PATTERN_BYTES: usize = 1 << 20;
/// Room for the largest class, `\w`, repeated that many times.
const MAX_COMPILED_BYTES: usize = 32 << 20;

/// The options that single letters set, in a function's `flags` or in `(?i)` at the start of a pattern.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags {
    pub ignore_case: bool,
    /// Whether every match is wanted, and not only the first.
    pub global: bool,
    /// Whether `.` and `[^x]` stop at a newline.
    within_line: bool,
    /// Whether `^` and `$` match at a newline.
    line_anchors: bool,
    /// Whether white space and comments are ignored.
    expanded: bool,
    literal: bool,
    dialect: Dialect,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Dialect {
    #[default]
    Advanced,
    /// POSIX's extended expressions, in which a backslash only makes the next character plain.
    Extended,
    /// POSIX's basic expressions, which write groups and bounds after a backslash.
    Basic,
}

impl Flags {
    pub fn with(mut self, letters: &str) -> Result<Flags> {
        for letter in letters.chars() {
            match letter {
                'g' => self.global = true,
                'i' | 'c' => self.ignore_case = letter == 'i',
                'x' | 't' => self.expanded = letter == 'x',
                'q' => self.literal = true,
                'n' | 'm' | 'p' | 'w' | 's' => {
                    (self.within_line, self.line_anchors) = ("nmp".contains(letter), "nmw".contains(letter));
                }
                // As a function's flag, PostgreSQL's `e` selects the basic syntax too.
                'b' | 'e' => (self.dialect, self.literal) = (Dialect::Basic, false),
                _ => return Err(error!(INVALID_PARAMETER_VALUE, "invalid regular expression option: \"{letter}\"")),
            }
        }
        Ok(self)
    }

    /// Compiles a translation. It is well formed, so what is left to fail are the limits on size and nesting.
    pub fn compile(self, translation: &str) -> Result<Regex> {
        RegexBuilder::new(translation)
            .case_insensitive(self.ignore_case)
            .dot_matches_new_line(!self.within_line)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map_err(|_| too_complex())
    }
}

pub enum Token {
    /// One character.
    Set(String),
    Assertion(Assertion),
    Reference(usize),
    Open(Group),
    Close,
    Or,
    /// An exact count has no preference of its own for the shortest or the longest match.
    Repeat {
        least: usize,
        most: Option<usize>,
        shortest: Option<bool>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Capture(usize),
    Plain,
    Look { behind: bool, wanted: bool },
}

#[derive(Clone, Copy)]
pub enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
    Boundary,
    NoBoundary,
}

impl Assertion {
    pub fn spelling(self) -> &'static str {
        [r"\A", r"\z", "(?m:^)", "(?m:$)", r"\b{start}", r"\b{end}", r"\b", r"\B"][self as usize]
    }
}

/// The tokens, with their parentheses balanced, and the flags as the pattern's own options leave them.
pub fn tokenize(pattern: &str, flags: Flags) -> Result<(Vec<Token>, Flags)> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(too_complex());
    }
    let mut translator = Translator { rest: pattern, flags, tokens: Vec::new(), open: Vec::new(), groups: 0 };
    translator.options()?;
    translator.pattern()?;
    Ok((translator.tokens, translator.flags))
}

struct Translator<'a> {
    rest: &'a str,
    flags: Flags,
    tokens: Vec<Token>,
    open: Vec<Group>,
    /// How many groups have been opened.
    groups: usize,
}

/// What an escape, or a member of a bracket expression, stands for.
enum Atom {
    Character(char),
    Class(&'static str),
    Other(Token),
}

impl Atom {
    fn token(self) -> Token {
        match self {
            Atom::Character(c) => Token::Set(escaped(c)),
            Atom::Class(class) => Token::Set(class.to_owned()),
            Atom::Other(token) => token,
        }
    }
}

impl Translator<'_> {
    fn options(&mut self) -> Result<()> {
        self.flags.literal = self.flags.literal || self.eat("***=");
        if self.flags.literal {
            return Ok(());
        }
        if self.eat("***:") {
            self.flags.dialect = Dialect::Advanced;
        }
        let options = self.rest.strip_prefix("(?").filter(|_| self.is_advanced());
        if let Some(rest) = options.filter(|rest| rest.starts_with(char::is_alphabetic)) {
            let (letters, rest) = rest.split_once(')').ok_or_else(|| invalid("invalid embedded option"))?;
            self.flags = self.flags.with(letters).map_err(|_| invalid("invalid embedded option"))?;
            if letters.rfind('e') > letters.rfind('b') {
                self.flags.dialect = Dialect::Extended;
            }
            self.rest = rest;
        }
        Ok(())
    }

    fn pattern(&mut self) -> Result<()> {
        let mut repeatable = false;
        while let Some(c) = self.next() {
            let lines = self.flags.line_anchors;
            let mut closes_constraint = false;
            let token = match c {
                _ if self.flags.literal => Atom::Character(c).token(),
                _ if self.skips(c) => continue,
                _ if self.flags.dialect == Dialect::Basic
                    && let Some(token) = self.basic(c, repeatable)? =>
                {
                    token
                }
                '\\' if !self.is_advanced() => Atom::Character(self.next().ok_or_else(bad_escape)?).token(),
                ')' if !self.is_advanced() && self.open.is_empty() => Atom::Character(c).token(),
                '(' => self.group()?,
                ')' => {
                    let group = self.open.pop().ok_or_else(|| invalid("parentheses () not balanced"))?;
                    closes_constraint = matches!(group, Group::Look { .. });
                    Token::Close
                }
                '*' | '+' | '?' => self.quantifier(c, repeatable)?,
                '{' if self.rest.starts_with(|c: char| c.is_ascii_digit()) => self.quantifier(c, repeatable)?,
                '|' => Token::Or,
                '^' => Token::Assertion(if lines { Assertion::LineStart } else { Assertion::Start }),
                '$' => Token::Assertion(if lines { Assertion::LineEnd } else { Assertion::End }),
                '.' => Token::Set(".".to_owned()),
                '[' if self.eat("[:<:]]") => Token::Assertion(Assertion::WordStart),
                '[' if self.eat("[:>:]]") => Token::Assertion(Assertion::WordEnd),
                '[' => self.brackets()?,
                '\\' => self.escape()?.token(),
                _ => Atom::Character(c).token(),
            };
            repeatable = matches!(token, Token::Set(_) | Token::Reference(_) | Token::Close) && !closes_constraint;
            self.tokens.push(token);
        }
        if self.open.is_empty() { Ok(()) } else { Err(invalid("parentheses () not balanced")) }
    }

    /// What starts with `c` in a basic expression, unless it is as in an extended one.
    fn basic(&mut self, c: char, repeatable: bool) -> Result<Option<Token>> {
        let is_first = matches!(self.tokens.last(), None | Some(Token::Open(_)));
        Ok(Some(match c {
            '\\' if self.eat("(") => self.group()?,
            '\\' if self.eat(")") => {
                self.open.pop().map(|_| Token::Close).ok_or_else(|| invalid("parentheses () not balanced"))?
            }
            '\\' if self.eat("{") => self.quantifier('{', repeatable)?,
            '\\' if self.eat("<") => Token::Assertion(Assertion::WordStart),
            '\\' if self.eat(">") => Token::Assertion(Assertion::WordEnd),
            '\\' if self.rest.starts_with(|c| matches!(c, '1'..='9')) => self.reference()?.token(),
            '*' if repeatable => return Ok(None),
            '^' if is_first => return Ok(None),
            '$' if self.rest.is_empty() || self.rest.starts_with("\\)") => return Ok(None),
            '*' | '^' | '$' | '(' | ')' | '{' | '|' | '+' | '?' => Atom::Character(c).token(),
            _ => return Ok(None),
        }))
    }

    fn is_advanced(&self) -> bool {
        self.flags.dialect == Dialect::Advanced
    }

    /// Whether `c` is a blank that is ignored, or starts a comment, which is then dropped.
    fn skips(&mut self, c: char) -> bool {
        let end = match c {
            '#' if self.flags.expanded => '\n',
            '(' if self.is_advanced() && self.eat("?#") => ')',
            _ => return self.flags.expanded && c.is_whitespace(),
        };
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        true
    }

    fn group(&mut self) -> Result<Token> {
        let group = match ["?=", "?!", "?<=", "?<!"].into_iter().find(|start| self.is_advanced() && self.eat(start)) {
            Some(start) => Group::Look { behind: start.contains('<'), wanted: start.ends_with('=') },
            None if (self.is_advanced() && self.eat("?:")) || self.looks() => Group::Plain,
            None => {
                self.groups += 1;
                Group::Capture(self.groups)
            }
        };
        self.open.push(group);
        if self.open.len() > MAX_NESTING { Err(too_complex()) } else { Ok(Token::Open(group)) }
    }

    /// Inside lookaround, parentheses capture nothing and there are no back references.
    fn looks(&self) -> bool {
        self.open.iter().any(|group| matches!(group, Group::Look { .. }))
    }

    fn quantifier(&mut self, first: char, repeatable: bool) -> Result<Token> {
        if !repeatable {
            return Err(invalid("quantifier operand invalid"));
        }
        let (least, most, exact) = match first {
            '*' => (0, None, false),
            '+' => (1, None, false),
            '?' => (0, Some(1), false),
            _ => {
                let end = if self.flags.dialect == Dialect::Basic { "\\}" } else { "}" };
                let (bounds, rest) = self.rest.split_once(end).ok_or_else(|| invalid("braces {} not balanced"))?;
                self.rest = rest;
                let (least, most) = bounds.split_once(',').unwrap_or((bounds, bounds));
                match (least.parse(), if most.is_empty() { Ok(MAX_REPETITIONS) } else { most.parse() }) {
                    (Ok(least), Ok(limit)) if least <= limit && limit <= MAX_REPETITIONS && !bounds.contains('+') => {
                        (least, (!most.is_empty()).then_some(limit), !bounds.contains(','))
                    }
                    _ => return Err(invalid("invalid repetition count(s)")),
                }
            }
        };
        Ok(Token::Repeat { least, most, shortest: Some(self.is_advanced() && self.eat("?")).filter(|_| !exact) })
    }

    fn brackets(&mut self) -> Result<Token> {
        let mut set = String::from(match self.eat("^") {
            true if self.flags.within_line => r"[^\n",
            true => "[^",
            false => "[",
        });
        loop {
            let first = self.member()?;
            let last = if !self.rest.starts_with("-]") && self.eat("-") { Some(self.member()?) } else { None };
            match (first, last) {
                (Atom::Character(low), Some(Atom::Character(high))) if low <= high => {
                    set.extend([&escaped(low), "-", &escaped(high)]);
                }
                (Atom::Character(c), None) => set.push_str(&escaped(c)),
                (Atom::Class(class), None) => set.push_str(class),
                _ => return Err(invalid("invalid character range")),
            }
            if self.rest.starts_with('-') && !self.rest.starts_with("-]") {
                return Err(invalid("invalid character range"));
            }
            if self.eat("]") {
                return Ok(Token::Set(set + "]"));
            }
        }
    }

    fn member(&mut self) -> Result<Atom> {
        let unbalanced = || invalid("brackets [] not balanced");
        match self.next().ok_or_else(unbalanced)? {
            '[' if self.eat(":") => {
                let (name, rest) = self.rest.split_once(":]").ok_or_else(unbalanced)?;
                self.rest = rest;
                class(name).map(Atom::Class).ok_or_else(|| invalid("invalid character class"))
            }
            '[' if self.rest.starts_with(['.', '=']) => {
                let end = if self.rest.starts_with('.') { ".]" } else { "=]" };
                let (name, rest) = self.rest[1..].split_once(end).ok_or_else(unbalanced)?;
                self.rest = rest;
                let element = name.parse().ok().or_else(|| named_character(name));
                element.map(Atom::Character).ok_or_else(|| invalid("invalid collating element"))
            }
            '\\' if self.is_advanced() => {
                Some(self.escape()?).filter(|atom| !matches!(atom, Atom::Other(_))).ok_or_else(bad_escape)
            }
            c => Ok(Atom::Character(c)),
        }
    }

    fn escape(&mut self) -> Result<Atom> {
        if self.rest.starts_with(|c| matches!(c, '1'..='9')) {
            return self.reference();
        }
        Ok(match self.next().ok_or_else(bad_escape)? {
            'd' => Atom::Class("[0-9]"),
            'D' => Atom::Class("[^0-9]"),
            's' => Atom::Class(r"\s"),
            'S' => Atom::Class(r"\S"),
            'w' => Atom::Class(r"\w"),
            'W' => Atom::Class(r"\W"),
            'A' => Atom::Other(Token::Assertion(Assertion::Start)),
            'Z' => Atom::Other(Token::Assertion(Assertion::End)),
            'm' => Atom::Other(Token::Assertion(Assertion::WordStart)),
            'M' => Atom::Other(Token::Assertion(Assertion::WordEnd)),
            'y' => Atom::Other(Token::Assertion(Assertion::Boundary)),
            'Y' => Atom::Other(Token::Assertion(Assertion::NoBoundary)),
            letter => Atom::Character(match letter {
                'a' => '\x07',
                'b' => '\x08',
                'B' => '\\',
                'e' => '\x1b',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                'c' => char::from(self.next().ok_or_else(bad_escape)? as u8 & 0x1f),
                '0' => self.code(8, 0, 2)?,
                'x' => self.code(16, 1, 8)?,
                'u' => self.code(16, 4, 4)?,
                'U' => self.code(16, 8, 8)?,
                _ if letter.is_ascii_alphanumeric() => return Err(bad_escape()),
                _ => letter,
            }),
        })
    }

    /// A code point of `least` to `most` digits.
    fn code(&mut self, radix: u32, least: usize, most: usize) -> Result<char> {
        let digits = self.rest.chars().take(most).map_while(|digit| digit.to_digit(radix));
        let (count, code) = digits.fold((0, 0), |(count, code), digit| (count + 1, code * radix + digit));
        self.rest = &self.rest[count..];
        char::from_u32(code).filter(|_| count >= least).ok_or_else(bad_escape)
    }

    /// Several digits that number no group are a character's code, in octal.
    fn reference(&mut self) -> Result<Atom> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let number = digits.parse().unwrap_or(usize::MAX);
        if digits.len() > 1 && number > self.groups {
            return self.code(8, 1, if digits.starts_with(['1', '2', '3']) { 3 } else { 2 }).map(Atom::Character);
        }
        if number > self.groups || self.open.contains(&Group::Capture(number)) || self.looks() {
            return Err(invalid("invalid backreference number"));
        }
        self.rest = rest;
        Ok(Atom::Other(Token::Reference(number)))
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}

fn class(name: &str) -> Option<&'static str> {
    Some(match name {
        "alpha" => r"\p{Alphabetic}",
        "alnum" => r"\p{Alphabetic}[0-9]",
        "upper" => r"\p{Uppercase}",
        "lower" => r"\p{Lowercase}",
        "digit" => "[0-9]",
        "xdigit" => "[0-9A-Fa-f]",
        "space" => r"\s",
        "blank" => r"[ \t]",
        "punct" => r"\pP\pS",
        "cntrl" => r"\p{Cc}",
        "print" => r"\P{Cc}",
        "graph" => r"[^\p{Cc}\s]",
        "word" => r"\w",
        "ascii" => "[:ascii:]",
        _ => return None,
    })
}

/// POSIX's names, as in `[[.hyphen.]]`: each run of them after its first character.
fn named_character(name: &str) -> Option<char> {
    const RUNS: [(u8, &str); 4] = [
        (
            0,
            "NUL SOH STX ETX EOT ENQ ACK BEL|alert BS|backspace HT|tab LF|newline VT|vertical-tab FF|form-feed \
            CR|carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS|IS4 GS|IS3 RS|IS2 US|IS1 space \
            exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
            left-parenthesis right-parenthesis asterisk plus-sign comma hyphen|hyphen-minus period|full-stop \
            slash|solidus zero one two three four five six seven eight nine colon semicolon less-than-sign \
            equals-sign greater-than-sign question-mark commercial-at",
        ),
        (
            b'[',
            "left-square-bracket backslash|reverse-solidus right-square-bracket circumflex|circumflex-accent \
            underscore|low-line grave-accent",
        ),
        (b'{', "left-brace|left-curly-bracket vertical-line right-brace|right-curly-bracket tilde"),
        (0x7f, "DEL"),
    ];
    let mut all = RUNS.into_iter().flat_map(|(first, names)| names.split(' ').zip(first..));
    all.find(|(names, _)| names.split('|').any(|known| known == name)).map(|(_, code)| code.into())
}

fn escaped(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

pub fn too_complex() -> Error {
    invalid("regular expression is too complex")
}

fn bad_escape() -> Error {
    invalid("invalid escape \\ sequence")
}

fn invalid(reason: &str) -> Error {
    error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: {reason}")
}
