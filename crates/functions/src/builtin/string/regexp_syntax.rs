//! Translates PostgreSQL's regular expressions for the `regex` crate, which matches in linear time.
//!
//! That rules out back references and lookaround, which are refused. And where alternatives match at the same place,
//! the first wins, while in PostgreSQL the longest does: `a|ab` finds `a` in `ab`.

use regex::{Regex, RegexBuilder};
use weir_types::{Error, Result, error};

/// The greatest count in `{m,n}`.
const MAX_REPETITIONS: u32 = 255;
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
                'b' | 'e' => return Err(Error::unsupported(format!("the regular expression option \"{letter}\""))),
                _ => return Err(error!(INVALID_PARAMETER_VALUE, "invalid regular expression option: \"{letter}\"")),
            }
        }
        Ok(self)
    }
}

pub fn compile(pattern: &str, flags: Flags) -> Result<Regex> {
    let mut translator = Translator { rest: pattern, flags, out: String::new() };
    translator.options()?;
    translator.pattern()?;
    let Translator { flags, out, .. } = translator;
    RegexBuilder::new(&out)
        .case_insensitive(flags.ignore_case)
        .dot_matches_new_line(!flags.within_line)
        .multi_line(flags.line_anchors)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        // The translation is well formed, so what is left are the limits on size and nesting.
        .map_err(|_| invalid("regular expression is too complex"))
}

struct Translator<'a> {
    rest: &'a str,
    flags: Flags,
    out: String,
}

/// What an escape, or a member of a bracket expression, stands for.
enum Atom {
    Character(char),
    Class(&'static str),
    Assertion(&'static str),
}

impl Translator<'_> {
    fn options(&mut self) -> Result<()> {
        self.flags.literal = self.flags.literal || self.eat("***=");
        if self.flags.literal {
            return Ok(());
        }
        self.eat("***:");
        if let Some(rest) = self.rest.strip_prefix("(?").filter(|rest| rest.starts_with(char::is_alphabetic)) {
            let (letters, rest) = rest.split_once(')').ok_or_else(|| invalid("invalid embedded option"))?;
            self.flags = self.flags.with(letters).map_err(|_| invalid("invalid embedded option"))?;
            self.rest = rest;
        }
        Ok(())
    }

    fn pattern(&mut self) -> Result<()> {
        let (mut depth, mut repeatable) = (0usize, false);
        while let Some(c) = self.next() {
            repeatable = match c {
                _ if self.flags.literal => self.write(Atom::Character(c)),
                _ if self.flags.expanded && c.is_whitespace() => repeatable,
                '#' if self.flags.expanded => self.skip_past('\n', repeatable),
                '(' if self.eat("?#") => self.skip_past(')', repeatable),
                '(' => {
                    if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
                        return Err(Error::unsupported("lookahead or lookbehind in a regular expression"));
                    }
                    depth += 1;
                    let opening = if self.eat("?:") { "(?:" } else { "(" };
                    self.write(Atom::Assertion(opening))
                }
                ')' => {
                    depth = depth.checked_sub(1).ok_or_else(|| invalid("parentheses () not balanced"))?;
                    self.write(Atom::Class(")"))
                }
                '*' | '+' | '?' => self.quantifier(c, repeatable)?,
                '{' if self.rest.starts_with(|c: char| c.is_ascii_digit()) => self.quantifier(c, repeatable)?,
                '|' | '^' | '$' | '.' => {
                    self.out.push(c);
                    c == '.'
                }
                '[' if self.eat("[:<:]]") => self.write(Atom::Assertion(r"\b{start}")),
                '[' if self.eat("[:>:]]") => self.write(Atom::Assertion(r"\b{end}")),
                '[' => self.brackets()?,
                '\\' => {
                    let atom = self.escape()?;
                    self.write(atom)
                }
                _ => self.write(Atom::Character(c)),
            };
        }
        if depth == 0 { Ok(()) } else { Err(invalid("parentheses () not balanced")) }
    }

    fn quantifier(&mut self, first: char, repeatable: bool) -> Result<bool> {
        if !repeatable {
            return Err(invalid("quantifier operand invalid"));
        }
        self.out.push(first);
        if first == '{' {
            let (bounds, rest) = self.rest.split_once('}').ok_or_else(|| invalid("braces {} not balanced"))?;
            let (least, most) = bounds.split_once(',').unwrap_or((bounds, bounds));
            let most = if most.is_empty() { Ok(MAX_REPETITIONS) } else { most.parse() };
            match (least.parse::<u32>(), most) {
                (Ok(least), Ok(most)) if least <= most && most <= MAX_REPETITIONS && !bounds.contains('+') => {}
                _ => return Err(invalid("invalid repetition count(s)")),
            }
            self.out.extend([bounds, "}"]);
            self.rest = rest;
        }
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(false)
    }

    fn brackets(&mut self) -> Result<bool> {
        let opening = match self.eat("^") {
            true if self.flags.within_line => r"[^\n",
            true => "[^",
            false => "[",
        };
        self.out.push_str(opening);
        loop {
            let first = self.member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                match (first, self.member()?) {
                    (Atom::Character(low), Atom::Character(high)) if low <= high => {
                        self.write(Atom::Character(low));
                        self.out.push('-');
                        self.write(Atom::Character(high));
                    }
                    _ => return Err(invalid("invalid character range")),
                }
            } else {
                self.write(first);
            }
            if self.eat("]") {
                return Ok(self.write(Atom::Class("]")));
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
                Err(Error::unsupported("a collating element in a regular expression"))
            }
            '\\' => Some(self.escape()?).filter(|atom| !matches!(atom, Atom::Assertion(_))).ok_or_else(bad_escape),
            c => Ok(Atom::Character(c)),
        }
    }

    fn escape(&mut self) -> Result<Atom> {
        Ok(match self.next().ok_or_else(bad_escape)? {
            'd' => Atom::Class("[0-9]"),
            'D' => Atom::Class("[^0-9]"),
            's' => Atom::Class(r"\s"),
            'S' => Atom::Class(r"\S"),
            'w' => Atom::Class(r"\w"),
            'W' => Atom::Class(r"\W"),
            'A' => Atom::Assertion(r"\A"),
            'Z' => Atom::Assertion(r"\z"),
            'm' => Atom::Assertion(r"\b{start}"),
            'M' => Atom::Assertion(r"\b{end}"),
            'y' => Atom::Assertion(r"\b"),
            'Y' => Atom::Assertion(r"\B"),
            '1'..='9' => return Err(Error::unsupported("a back reference in a regular expression")),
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

    /// Tells whether a quantifier may follow.
    fn write(&mut self, atom: Atom) -> bool {
        match atom {
            Atom::Character(c) => self.out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
            Atom::Class(text) | Atom::Assertion(text) => self.out.push_str(text),
        }
        !matches!(atom, Atom::Assertion(_))
    }

    /// Drops a comment, which leaves `repeatable` as it is.
    fn skip_past(&mut self, end: char, repeatable: bool) -> bool {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        repeatable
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

fn bad_escape() -> Error {
    invalid("invalid escape \\ sequence")
}

fn invalid(reason: &str) -> Error {
    error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: {reason}")
}
