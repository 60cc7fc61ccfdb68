//! Testing sorted keys for their distance from one word.
//!
//! The table of distances has a row for each character of the key. The next key keeps the rows of the prefix that the
//! two share, and a row with no cell in reach rules out every key with its prefix. So the keys are walked as a trie.

pub(crate) struct Speller {
    word: Vec<char>,
    edits: u8,
    /// The characters that the table has rows for, after its first.
    path: Vec<char>,
    table: Vec<u8>,
}

impl Speller {
    pub fn new(word: &str, edits: u8) -> Speller {
        let word: Vec<char> = word.chars().collect();
        let table = (0..=word.len()).map(|distance| distance.min(u8::MAX.into()) as u8).collect();
        Speller { word, edits, path: Vec::new(), table }
    }

    /// Whether the key is near the word. The error is the length of a prefix with which no key is.
    pub fn test(&mut self, key: &[u8]) -> Result<bool, usize> {
        let Ok(key) = str::from_utf8(key) else { return Ok(false) };
        let (width, mut depth) = (self.word.len() + 1, 0);
        for (start, letter) in key.char_indices() {
            if self.path.get(depth) != Some(&letter) {
                self.path.truncate(depth);
                self.table.truncate((depth + 1) * width);
                self.add_row(letter);
            }
            depth += 1;
            if self.table[depth * width..][..width].iter().all(|distance| *distance > self.edits) {
                return Err(start + letter.len_utf8());
            }
        }
        Ok(self.table[(depth + 1) * width - 1] <= self.edits)
    }

    fn add_row(&mut self, letter: char) {
        let (width, before) = (self.word.len() + 1, self.path.last().copied());
        self.table.push(self.table[self.table.len() - width].saturating_add(1));
        for (column, wanted) in self.word.iter().enumerate() {
            let (table, cell) = (&self.table, self.table.len());
            let mut edited = table[cell - 1].min(table[cell - width]);
            if column > 0 && before == Some(*wanted) && self.word[column - 1] == letter {
                edited = edited.min(table[cell - 2 * width - 2]);
            }
            let replaced = table[cell - width - 1].saturating_add(u8::from(*wanted != letter));
            self.table.push(replaced.min(edited.saturating_add(1)));
        }
        self.path.push(letter);
    }
}
