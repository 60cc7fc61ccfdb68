//! Privileges, and the text of an `aclitem`: `ann=r*w/bob` says that bob has granted ann `SELECT`, with the option to
//! grant it too, and `UPDATE`. With no name before the `=`, the grant is to everyone.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::{Result, error};

/// A set of privileges. Its bits are PostgreSQL's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privileges(u16);

/// An `aclitem`, with its roles by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AclItem {
    /// Empty for everyone.
    pub grantee: String,
    pub grantor: String,
    pub privileges: Privileges,
    pub options: Privileges,
}

/// In the order of the bits, each one's letter and word.
const SPELLINGS: [(char, &str); 14] = [
    ('a', "INSERT"),
    ('r', "SELECT"),
    ('w', "UPDATE"),
    ('d', "DELETE"),
    ('D', "TRUNCATE"),
    ('x', "REFERENCES"),
    ('t', "TRIGGER"),
    ('X', "EXECUTE"),
    ('U', "USAGE"),
    ('C', "CREATE"),
    ('T', "TEMPORARY"),
    ('c', "CONNECT"),
    ('s', "SET"),
    ('A', "ALTER SYSTEM"),
];

impl Privileges {
    pub const NONE: Privileges = Privileges(0);
    pub const INSERT: Privileges = Privileges(1);
    pub const SELECT: Privileges = Privileges(1 << 1);
    pub const UPDATE: Privileges = Privileges(1 << 2);
    pub const DELETE: Privileges = Privileges(1 << 3);
    pub const TRUNCATE: Privileges = Privileges(1 << 4);
    pub const REFERENCES: Privileges = Privileges(1 << 5);
    pub const TRIGGER: Privileges = Privileges(1 << 6);
    pub const EXECUTE: Privileges = Privileges(1 << 7);
    pub const USAGE: Privileges = Privileges(1 << 8);
    pub const CREATE: Privileges = Privileges(1 << 9);
    pub const TEMPORARY: Privileges = Privileges(1 << 10);
    pub const CONNECT: Privileges = Privileges(1 << 11);
    pub const ALL: Privileges = Privileges((1 << SPELLINGS.len()) - 1);

    /// All that there are for each kind of object.
    pub const OF_TABLE: Privileges = Privileges((1 << 7) - 1);
    pub const OF_COLUMN: Privileges = Privileges(Self::INSERT.0 | Self::SELECT.0 | Self::UPDATE.0 | Self::REFERENCES.0);
    pub const OF_SEQUENCE: Privileges = Privileges(Self::SELECT.0 | Self::UPDATE.0 | Self::USAGE.0);
    pub const OF_SCHEMA: Privileges = Privileges(Self::USAGE.0 | Self::CREATE.0);
    pub const OF_PARAMETER: Privileges = Privileges(3 << 12);
    pub const OF_DATABASE: Privileges = Privileges(Self::CREATE.0 | Self::TEMPORARY.0 | Self::CONNECT.0);

    /// The privilege that SQL calls by this word, in any case. `RULE` is accepted, and means none.
    pub fn named(word: &str) -> Option<Privileges> {
        match word.to_ascii_uppercase().as_str() {
            "TEMP" => Some(Privileges::TEMPORARY),
            "RULE" => Some(Privileges::NONE),
            word => SPELLINGS.iter().position(|(_, known)| *known == word).map(|bit| Privileges(1 << bit)),
        }
    }

    pub fn from_bits(bits: u16) -> Privileges {
        Privileges(bits) & Privileges::ALL
    }

    pub fn bits(self) -> u16 {
        self.0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, other: Privileges) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn intersects(self, other: Privileges) -> bool {
        self.0 & other.0 != 0
    }

    /// Each member, with its word.
    pub fn each(self) -> impl Iterator<Item = (Privileges, &'static str)> {
        let all = SPELLINGS.iter().enumerate().map(|(bit, (_, word))| (Privileges(1 << bit), *word));
        all.filter(move |(one, _)| self.contains(*one))
    }
}

impl BitOr for Privileges {
    type Output = Privileges;

    fn bitor(self, other: Privileges) -> Privileges {
        Privileges(self.0 | other.0)
    }
}

impl BitOrAssign for Privileges {
    fn bitor_assign(&mut self, other: Privileges) {
        self.0 |= other.0;
    }
}

impl BitAnd for Privileges {
    type Output = Privileges;

    fn bitand(self, other: Privileges) -> Privileges {
        Privileges(self.0 & other.0)
    }
}

impl Sub for Privileges {
    type Output = Privileges;

    fn sub(self, other: Privileges) -> Privileges {
        Privileges(self.0 & !other.0)
    }
}

impl AclItem {
    pub fn parse(text: &str) -> Result<AclItem> {
        let invalid = |message: &str| error!(INVALID_TEXT_REPRESENTATION, "{message}");
        let (mut grantee, mut rest) = take_name(text);
        if !rest.starts_with('=') {
            if !matches!(&*grantee, "group" | "user") {
                return Err(invalid(&format!("unrecognized key word: \"{grantee}\""))
                    .with_hint("ACL key word must be \"group\" or \"user\"."));
            }
            (grantee, rest) = take_name(rest);
        }
        let rest = rest.strip_prefix('=').ok_or_else(|| invalid("missing \"=\" sign"))?;
        let (letters, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic() && c != '*').unwrap_or(rest.len()));
        let [mut privileges, mut options, mut last] = [Privileges::NONE; 3];
        for letter in letters.chars() {
            match SPELLINGS.iter().position(|(known, _)| *known == letter) {
                Some(bit) => last = Privileges(1 << bit),
                None if letter == '*' => options |= last,
                None => {
                    let known: String = SPELLINGS.iter().map(|(letter, _)| letter).collect();
                    return Err(invalid(&format!("invalid mode character: must be one of \"{known}\"")));
                }
            }
            privileges |= last;
        }
        let (grantor, rest) = take_name(rest.strip_prefix('/').ok_or_else(|| invalid("missing \"/\" sign"))?);
        match (grantor.is_empty(), rest.is_empty()) {
            (true, _) => Err(invalid("a name must follow the \"/\" sign")),
            (_, false) => Err(invalid("extra garbage at the end of the ACL specification")),
            _ => Ok(AclItem { grantee, grantor, privileges, options }),
        }
    }
}

impl fmt::Display for AclItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |name: &str| match name.chars().all(is_plain) {
            true => name.to_owned(),
            false => format!("\"{}\"", name.replace('"', "\"\"")),
        };
        write!(f, "{}=", quoted(&self.grantee))?;
        for (one, _) in self.privileges.each() {
            let (letter, _) = SPELLINGS[one.0.trailing_zeros() as usize];
            write!(f, "{letter}{}", if self.options.contains(one) { "*" } else { "" })?;
        }
        write!(f, "/{}", quoted(&self.grantor))
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// A name, perhaps in quotes, and what follows it, without the blanks around it.
fn take_name(text: &str) -> (String, &str) {
    let (mut name, mut rest, mut is_quoted) = (String::new(), text.trim_start(), false);
    while let Some(next) = rest.chars().next().filter(|next| is_quoted || *next == '"' || is_plain(*next)) {
        rest = &rest[next.len_utf8()..];
        match rest.strip_prefix('"') {
            _ if next != '"' => name.push(next),
            Some(after) if is_quoted => {
                name.push('"');
                rest = after;
            }
            _ => is_quoted = !is_quoted,
        }
    }
    (name, rest.trim_start())
}
