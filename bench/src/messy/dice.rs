//! Seeded chance, and the slips of those who type records in.

use super::words::{self, Term};

/// SplitMix64. Neighbouring seeds give unrelated sequences, so a thing's number can seed all that is known of it.
pub struct Dice(u64);

const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
const SOUNDS: [(&str, &str); 10] = [
    ("ph", "f"),
    ("ck", "k"),
    ("ie", "ei"),
    ("ee", "ea"),
    ("son", "sen"),
    ("ll", "l"),
    ("tt", "t"),
    ("ey", "y"),
    ("z", "s"),
    ("i", "y"),
];

impl Dice {
    /// The same topic and number always give the same throws.
    pub fn of(topic: &str, number: usize) -> Dice {
        Dice(topic.bytes().fold(number as u64, |seed, byte| Dice(seed ^ u64::from(byte) << 48).throw()))
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.throw() % end as u64) as usize
    }

    /// Both ends may come up.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high - low + 1)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// A rank below `end`, with a chance in proportion to 1 / (rank + `flatness`), as names and cities have.
    pub fn skewed(&mut self, end: usize, flatness: usize) -> usize {
        let (share, flatness) = ((self.throw() >> 11) as f64 / (1_u64 << 53) as f64, flatness as f64);
        ((flatness * ((end as f64 / flatness + 1.0).powf(share) - 1.0)) as usize).min(end - 1)
    }

    /// The index of one of the weights, with a chance in proportion to it.
    pub fn weighted(&mut self, weights: &[usize]) -> usize {
        let (throw, mut sum) = (self.below(weights.iter().sum()), 0);
        let reached = |weight: &&usize| {
            sum += **weight;
            sum <= throw
        };
        weights.iter().take_while(reached).count()
    }

    pub fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }

    /// An entry of a list in `words.txt`. The early ones come up more often.
    pub fn term(&mut self, list: &str) -> Term {
        let terms = words::list(list);
        terms[self.skewed(terms.len(), 6)].clone()
    }

    /// The usual form, or with this chance in a hundred any other.
    pub fn form(&mut self, term: &Term, chance: usize) -> String {
        let forms = Vec::from_iter(term.forms());
        let is_other = forms.len() > 1 && self.percent(chance);
        (if is_other { self.pick(&forms[1..]) } else { forms[0] }).to_owned()
    }

    pub fn digits(&mut self, count: usize) -> String {
        String::from_iter((0..count).map(|_| char::from(b'0' + self.below(10) as u8)))
    }

    pub fn capitals(&mut self, count: usize) -> String {
        String::from_iter((0..count).map(|_| char::from(b'A' + self.below(26) as u8)))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// With this chance in a hundred, nothing.
    pub fn lose(&mut self, text: String, chance: usize) -> String {
        if self.percent(chance) { String::new() } else { text }
    }

    /// With this chance in a hundred, the text with a slip in it, and a fifth of those times with more.
    pub fn mistype(&mut self, text: String, chance: usize) -> String {
        let mut letters = Vec::from_iter(text.chars());
        if letters.len() < 3 || !self.percent(chance) {
            return text;
        }
        let (heard, written) = self.pick(&SOUNDS);
        if text.contains(heard) {
            return text.replacen(heard, written, 1);
        }
        // The first letter is seldom the wrong one.
        let first = usize::from(!self.percent(25));
        let at = self.between(first, letters.len() - 2);
        match self.below(5) {
            0 => drop(letters.remove(at)),
            1 => letters.swap(at, at + 1),
            2 => letters.insert(at, letters[at]),
            3 => letters[at + 1] = self.key_beside(letters[at + 1]),
            _ => letters[at] = self.key_beside(letters[at]),
        }
        self.mistype(String::from_iter(letters), 20)
    }

    /// With this chance in a hundred, the text with a wrong digit, or with two the wrong way round.
    pub fn miscount(&mut self, text: String, chance: usize) -> String {
        let mut letters = Vec::from_iter(text.chars());
        let digits = Vec::from_iter((0..letters.len()).filter(|at| letters[*at].is_ascii_digit()));
        if digits.len() < 2 || !self.percent(chance) {
            return text;
        }
        let at = self.between(1, digits.len() - 1);
        if self.percent(35) {
            letters.swap(digits[at - 1], digits[at]);
        } else {
            letters[digits[at]] = self.key_beside('0');
        }
        String::from_iter(letters)
    }

    fn key_beside(&mut self, key: char) -> char {
        if key.is_ascii_digit() {
            return char::from(b'0' + self.below(10) as u8);
        }
        let found = KEYBOARD.iter().find_map(|row| Some((row.as_bytes(), row.find(key.to_ascii_lowercase())?)));
        let Some((row, at)) = found else { return key };
        let is_left = at + 1 == row.len() || at > 0 && self.percent(50);
        let beside = char::from(row[if is_left { at - 1 } else { at + 1 }]);
        if key.is_uppercase() { beside.to_ascii_uppercase() } else { beside }
    }

    fn throw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
