//! Lawrence Philips's Double Metaphone, with the same answers as PostgreSQL's.
//!
//! A word is read from the left. Each rule looks around one letter, and gives its usual sound, another that it may have,
//! and how many letters that accounts for. `0` is the sound of "th", and `X` that of "sh".

const LONGEST_CODE: usize = 4;

/// The usual code, and the alternative.
pub fn codes(text: &str) -> [String; 2] {
    let mut place = Place::new(text);
    let mut codes = [String::new(), String::new()];
    place.at = usize::from(place.starts("GN|KN|PN|WR|PS"));
    while place.at < text.len() && codes.iter().any(|code| code.len() < LONGEST_CODE) {
        let (usual, other, letters) = place.sound();
        for (code, sound) in codes.iter_mut().zip([usual, other]) {
            code.push_str(sound);
            code.truncate(LONGEST_CODE);
        }
        place.at += letters;
    }
    codes
}

type Sound = (&'static str, &'static str, usize);

struct Place<'a> {
    word: &'a [u8],
    at: usize,
    is_slavic_or_germanic: bool,
}

fn only(sound: &'static str, letters: usize) -> Sound {
    (sound, sound, letters)
}

impl Place<'_> {
    fn new(text: &str) -> Place<'_> {
        let word = text.as_bytes();
        let is_slavic_or_germanic = word.iter().any(|byte| b"WKwk".contains(byte))
            || word.windows(2).any(|pair| pair.eq_ignore_ascii_case(b"CZ"));
        Place { word, at: 0, is_slavic_or_germanic }
    }

    /// Spaces follow the word, and nothing comes before it.
    fn letter(&self, offset: isize) -> u8 {
        self.at.checked_add_signed(offset).map_or(0, |at| self.word.get(at).map_or(b' ', u8::to_ascii_uppercase))
    }

    /// Whether one of the choices, which `|` separates, starts this far from here.
    fn has(&self, offset: isize, choices: &str) -> bool {
        choices.split('|').any(|choice| choice.bytes().zip(offset..).all(|(wanted, at)| self.letter(at) == wanted))
    }

    fn starts(&self, choices: &str) -> bool {
        self.has(-(self.at as isize), choices)
    }

    fn is_vowel(&self, offset: isize) -> bool {
        b"AEIOUY".contains(&self.letter(offset))
    }

    /// The letters after this one.
    fn left(&self) -> usize {
        self.word.len() - self.at - 1
    }

    fn looks_germanic(&self) -> bool {
        self.starts("VAN |VON |SCH")
    }

    /// One letter, or two if the next is among `silent`.
    fn with(&self, silent: &str) -> usize {
        1 + usize::from(self.has(1, silent))
    }

    fn sound(&self) -> Sound {
        match self.letter(0) {
            _ if self.at == 0 && self.is_vowel(0) => only("A", 1),
            b'B' => only("P", self.with("B")),
            b'C' => self.c(),
            b'D' if self.has(1, "GI|GE|GY") => only("J", 3),
            b'D' if self.has(1, "G") => only("TK", 2),
            b'D' => only("T", self.with("T|D")),
            b'F' => only("F", self.with("F")),
            b'G' => self.g(),
            b'H' if (self.at == 0 || self.is_vowel(-1)) && self.is_vowel(1) => only("H", 2),
            b'J' => self.j(),
            b'K' => only("K", self.with("K")),
            b'L' if self.is_spanish_ll() => ("L", "", 2),
            b'L' => only("L", self.with("L")),
            b'M' if self.has(-1, "UMB") && (self.left() == 1 || self.has(2, "ER")) => only("M", 2),
            b'M' => only("M", self.with("M")),
            b'N' => only("N", self.with("N")),
            b'P' if self.has(1, "H") => only("F", 2),
            b'P' => only("P", self.with("P|B")),
            b'Q' => only("K", self.with("Q")),
            b'R' if self.left() == 0 && !self.is_slavic_or_germanic && self.has(-2, "IE") && !self.has(-4, "ME|MA") => {
                ("", "R", 1)
            }
            b'R' => only("R", self.with("R")),
            b'S' => self.s(),
            b'T' if self.has(1, "ION|IA|CH") => only("X", 3),
            b'T' if self.has(1, "H|TH") && (self.has(2, "OM|AM") || self.looks_germanic()) => only("T", 2),
            b'T' if self.has(1, "H|TH") => ("0", "T", 2),
            b'T' => only("T", self.with("T|D")),
            b'V' => only("F", self.with("V")),
            b'W' => self.w(),
            b'X' if self.at == 0 => only("S", 1),
            b'X' if self.left() == 0 && self.has(-2, "AU|OU") => only("", 1),
            b'X' => only("KS", self.with("C|X")),
            b'Z' if self.has(1, "H") => only("J", 2),
            b'Z' if self.has(1, "ZO|ZI|ZA") || (self.is_slavic_or_germanic && self.at > 0 && !self.has(-1, "T")) => {
                ("S", "TS", self.with("Z"))
            }
            b'Z' => only("S", self.with("Z")),
            // PostgreSQL takes these bytes of UTF-8 for the Ç and Ñ of Latin-1.
            0xc7 => only("S", 1),
            0xd1 => only("N", 1),
            _ => only("", 1),
        }
    }

    fn c(&self) -> Sound {
        let is_germanic_ach = self.at > 1
            && !self.is_vowel(-2)
            && self.has(-1, "ACH")
            && (!self.has(2, "I|E") || self.has(-2, "BACHER|MACHER"));
        match self.letter(1) {
            _ if is_germanic_ach || self.has(1, "HIA") => only("K", 2),
            _ if self.at == 0 && self.has(1, "AESAR") => only("S", 2),
            b'H' => self.ch(),
            b'Z' if !self.has(-2, "WICZ") => ("S", "X", 2),
            b'C' if self.has(2, "IA") => only("X", 3),
            b'C' if !(self.at == 1 && self.starts("M")) => match self.has(2, "I|E|H") && !self.has(2, "HU") {
                true if (self.at == 1 && self.starts("A")) || self.has(-1, "UCCEE|UCCES") => only("KS", 3),
                true => only("X", 3),
                false => only("K", 2),
            },
            b'I' if self.has(2, "O|E|A") => ("S", "X", 2),
            b'I' | b'E' | b'Y' => only("S", 2),
            b' ' if self.has(2, "C|Q|G") => only("K", 3),
            _ if self.has(1, "CE|CI") => only("K", 1),
            _ => only("K", self.with("C|K|G|Q")),
        }
    }

    fn ch(&self) -> Sound {
        let is_greek = self.at == 0 && self.has(2, "ARAC|ARIS|OR|YM|IA|EM") && !self.starts("CHORE");
        let is_hard = self.looks_germanic()
            || self.has(-2, "ORCHES|ARCHIT|ORCHID")
            || self.has(2, "T|S")
            || ((self.at == 0 || self.has(-1, "A|O|U|E")) && self.has(2, "L|R|N|M|B|H|F|V|W| "));
        match self.at {
            1.. if self.has(2, "AE") => ("K", "X", 2),
            _ if is_greek || is_hard || self.starts("MC") => only("K", 2),
            0 => only("X", 2),
            _ => ("X", "K", 2),
        }
    }

    fn g(&self) -> Sound {
        let is_western = !self.is_slavic_or_germanic;
        let may_be_soft = (self.at == 0 && self.has(1, "Y|ES|EP|EB|EL|EY|IB|IL|IN|IE|EI|ER"))
            || (self.has(1, "ER|Y") && !self.starts("DANGER|RANGER|MANGER") && !self.has(-1, "E|I|RGY|OGY"));
        match self.letter(1) {
            b'H' => self.gh(),
            b'N' if is_western && self.at == 1 && self.is_vowel(-1) => ("KN", "N", 2),
            b'N' if is_western && !self.has(2, "EY") => ("N", "KN", 2),
            b'N' => only("KN", 2),
            b'L' if is_western && self.has(2, "I") => ("KL", "L", 2),
            _ if may_be_soft => ("K", "J", 2),
            _ if !self.has(1, "E|I|Y") && !self.has(-1, "AGGI|OGGI") => only("K", self.with("G")),
            _ if self.looks_germanic() || self.has(1, "ET") => only("K", 2),
            _ if self.has(1, "IER ") => only("J", 2),
            _ => ("J", "K", 2),
        }
    }

    fn gh(&self) -> Sound {
        let sound = match self.at {
            0 if self.has(2, "I") => "J",
            _ if !self.is_vowel(-1) => "K",
            _ if self.has(-2, "B|H|D") || self.has(-3, "B|H|D") || self.has(-4, "B|H") => "",
            _ if self.has(-1, "U") && self.has(-3, "C|G|L|R|T") => "F",
            _ if self.has(-1, "I") => "",
            _ => "K",
        };
        only(sound, 2)
    }

    fn j(&self) -> Sound {
        let letters = self.with("J");
        match self.at {
            _ if self.starts("SAN ") || (self.at == 0 && self.has(0, "JOSE ")) => only("H", 1),
            _ if self.has(0, "JOSE") => ("J", "H", 1),
            0 => ("J", "A", letters),
            _ if self.is_vowel(-1) && !self.is_slavic_or_germanic && self.has(1, "A|O") => ("J", "H", letters),
            _ if self.left() == 0 => ("J", "", letters),
            _ if self.has(1, "L|T|K|S|N|M|B|Z") || self.has(-1, "S|K|L") => only("", letters),
            _ => only("J", letters),
        }
    }

    fn is_spanish_ll(&self) -> bool {
        let last = self.left() as isize;
        (last == 2 && self.has(-1, "ILLO|ILLA|ALLE"))
            || (self.has(-1, "ALLE") && (self.has(last - 1, "AS|OS") || self.has(last, "A|O")))
    }

    fn s(&self) -> Sound {
        match self.letter(1) {
            _ if self.has(-1, "ISL|YSL") => only("", 1),
            _ if self.at == 0 && self.has(1, "UGAR") => ("X", "S", 1),
            b'H' if self.has(2, "EIM|OEK|OLM|OLZ") => only("S", 2),
            b'H' => only("X", 2),
            b'I' if self.has(2, "O|A") => ("S", if self.is_slavic_or_germanic { "S" } else { "X" }, 3),
            b'M' | b'N' | b'L' | b'W' if self.at == 0 => ("S", "X", 1),
            b'Z' => ("S", "X", 2),
            b'C' if self.has(2, "HER|HEN") => ("X", "SK", 3),
            b'C' if self.has(2, "HOO|HUY|HED|HEM") => only("SK", 3),
            b'C' if self.has(2, "H") && self.at == 0 && !self.is_vowel(3) && !self.has(3, "W") => ("X", "S", 3),
            b'C' if self.has(2, "H") => only("X", 3),
            b'C' if self.has(2, "I|E|Y") => only("S", 3),
            b'C' => only("SK", 3),
            _ if self.left() == 0 && self.has(-2, "AI|OI") => ("", "S", 1),
            _ => only("S", self.with("S")),
        }
    }

    fn w(&self) -> Sound {
        match self.at {
            _ if self.has(1, "R") => only("R", 2),
            0 if self.has(1, "ICZ|ITZ") => ("ATS", "FFX", 4),
            0 if self.is_vowel(1) => ("A", "F", 1),
            0 if self.has(1, "H") => only("A", 1),
            _ if (self.left() == 0 && self.is_vowel(-1))
                || self.has(-1, "EWSKI|EWSKY|OWSKI|OWSKY")
                || self.starts("SCH") =>
            {
                ("", "F", 1)
            }
            _ if self.has(1, "ICZ|ITZ") => ("TS", "FX", 4),
            _ => only("", 1),
        }
    }
}
