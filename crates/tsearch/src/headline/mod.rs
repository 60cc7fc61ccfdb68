//! `ts_headline`: the parts of a text that show why it matches a query, with the query's words marked.
//!
//! The text is a row of [`Cell`]s. A **cover** is the shortest run from some marked cell that matches the query. One
//! excerpt is the best cover, grown or cut to size; several are the pieces of covers with the most marked words.

mod excerpt;
mod fragments;
mod settings;

use std::ops::Range;

use hashbrown::HashMap;
use weir_types::Result;
use weir_types::search::{LAST_POSITION, Node, Operator, TsQuery};

use self::settings::Settings;
use crate::matching::{Window, holds};
use crate::{Configuration, Kind, Work};

pub struct Headliner<'a> {
    configuration: &'a Configuration,
    query: &'a TsQuery<'a>,
    settings: Settings,
    /// The query's nodes, by their lexeme and whether that is a prefix.
    terms: HashMap<(&'a [u8], bool), Vec<usize>>,
    /// Distinct and ascending.
    prefix_lengths: Vec<usize>,
}

/// A token. One that several terms match has a cell for each, and PostgreSQL counts those as words.
#[derive(Clone, Copy)]
struct Cell<'t> {
    token: &'t str,
    kind: Kind,
    is_marked: bool,
    is_repeat: bool,
    is_shown: bool,
}

struct Row<'a> {
    cells: Vec<Cell<'a>>,
    /// The numbers of those that are marked.
    marked: Vec<u32>,
    occurrences: Vec<Vec<(u32, u16)>>,
    query: &'a TsQuery<'a>,
    settings: &'a Settings,
}

/// What a run of cells holds.
#[derive(Clone, Copy, Default)]
struct Tally {
    words: i64,
    hits: i64,
}

impl<'a> Headliner<'a> {
    pub fn new(configuration: &'a Configuration, query: &'a TsQuery, options: &str) -> Result<Headliner<'a>> {
        let mut terms: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, node) in query.nodes().iter().enumerate() {
            if let Node::Term(term) = node {
                terms.entry((term.lexeme.as_bytes(), term.is_prefix)).or_default().push(index);
            }
        }
        let mut prefix_lengths = Vec::from_iter(terms.keys().filter(|key| key.1).map(|key| key.0.len()));
        prefix_lengths.sort_unstable();
        prefix_lengths.dedup();
        Ok(Headliner { configuration, query, settings: Settings::read(options)?, terms, prefix_lengths })
    }

    pub fn headline(&self, text: &str, work: &mut Work) -> Result<String> {
        let mut row = self.row(text, work)?;
        let opening = 0..row.fill(0..row.cells.len(), self.settings.min_words).0;
        let excerpt = match self.settings.max_fragments {
            0 if self.settings.highlights_all => 0..row.cells.len(),
            0 => excerpt::best(&row, work)?.unwrap_or(opening),
            _ if fragments::show_best(&mut row, work)? => 0..0,
            _ => opening,
        };
        row.show(excerpt);
        row.write(work)
    }

    fn row<'t>(&'t self, text: &'t str, work: &mut Work) -> Result<Row<'t>> {
        let (query, settings, occurrences) = (self.query, &self.settings, vec![Vec::new(); self.query.nodes().len()]);
        let (mut row, mut place) = (Row { cells: Vec::new(), marked: Vec::new(), occurrences, query, settings }, 0);
        self.configuration.read(text, work, |word, work| {
            place = (place + u16::from(word.counts)).min(LAST_POSITION);
            let first = row.cells.len();
            let cell = Cell { token: word.token, kind: word.kind, is_marked: false, is_repeat: false, is_shown: false };
            for index in word.lexeme.iter().flat_map(|lexeme| self.nodes_matching(lexeme.as_bytes())) {
                row.occurrences[index].push((row.cells.len() as u32, place));
                row.marked.push(row.cells.len() as u32);
                row.cells.push(Cell { is_marked: true, is_repeat: row.cells.len() > first, ..cell });
            }
            row.cells.extend((row.cells.len() == first).then_some(cell));
            work.hold((row.cells.len() - first) * 2 * size_of::<Cell>())
        })?;
        Ok(row)
    }

    /// From right to left.
    fn nodes_matching(&self, lexeme: &[u8]) -> Vec<usize> {
        let prefixes = self.prefix_lengths.iter().map_while(|length| Some((lexeme.get(..*length)?, true)));
        let lists = prefixes.chain([(lexeme, false)]).filter_map(|key| self.terms.get(&key));
        let mut nodes = Vec::from_iter(lists.flatten().copied());
        nodes.sort_unstable_by(|a, b| b.cmp(a));
        nodes
    }
}

impl Row<'_> {
    /// Gives `each` the first and the last cell of every cover.
    fn covers(&self, work: &mut Work, mut each: impl FnMut(usize, usize, &mut Work) -> Result<()>) -> Result<()> {
        let window = |first, last| Window { occurrences: &self.occurrences, first, last };
        let has = |test: fn(Operator) -> bool| {
            self.query.nodes().iter().any(|it| matches!(it, Node::Operator(it) if test(*it)))
        };
        // Whether more words never spoil a match. In a phrase, they may make an `|` wider.
        let is_monotone = !(has(|it| it == Operator::Not)
            || (has(|it| it == Operator::Or) && has(|it| matches!(it, Operator::Phrase(_)))));
        for (number, first) in self.marked.iter().map(|cell| *cell as usize).enumerate() {
            let farthest = first.saturating_add(self.settings.widest_cover() - 1);
            work.step(self.query.nodes().len())?;
            let widest = window(first, farthest);
            let may_match = if is_monotone { holds(self.query, &widest, work)? } else { widest.may_match(self.query) };
            if !may_match {
                continue;
            }
            for last in self.marked[number..].iter().map(|cell| *cell as usize).take_while(|last| *last <= farthest) {
                if holds(self.query, &window(first, last), work)? {
                    each(first, last, work)?;
                    break;
                }
            }
        }
        Ok(())
    }

    /// A short word, a number or what is no word makes a poor end for an excerpt, unless it is marked.
    fn is_poor_end(&self, at: usize) -> bool {
        use Kind::{Decimal, Entity, Protocol, Scientific, Signed, Unsigned, Version};
        self.cells.get(at).is_some_and(|cell| {
            let is_odd = matches!(cell.kind, Scientific | Version | Decimal | Signed | Unsigned | Protocol | Entity);
            !cell.is_hit() && (!cell.is_word() || is_odd || cell.token.len() as i64 <= self.settings.short_word)
        })
    }

    /// Takes these cells until they hold so many words, and gives the number of the next.
    fn fill(&self, cells: Range<usize>, words: i64) -> (usize, Tally) {
        let (mut next, mut tally) = (cells.start, Tally::default());
        while next < cells.end && tally.words < words {
            tally.add(&self.cells[next], 1);
            next += 1;
        }
        (next, tally)
    }

    fn show(&mut self, cells: Range<usize>) {
        self.cells.get_mut(cells).into_iter().flatten().for_each(|cell| cell.is_shown = !cell.is_repeat);
    }

    fn write(&self, work: &mut Work) -> Result<String> {
        let Settings { start, stop, delimiter, highlights_all, .. } = self.settings;
        let [start, stop, delimiter] = [start, stop, delimiter].map(String::as_str);
        let (mut text, mut is_within, mut has_begun) = (String::new(), false, false);
        for cell in self.cells.iter().filter(|cell| !cell.is_repeat) {
            let gap = if has_begun && !is_within { delimiter } else { "" };
            (is_within, has_begun) = (cell.is_shown, has_begun || cell.is_shown);
            let pieces = match cell.kind {
                _ if !cell.is_shown => continue,
                Kind::Tag if !highlights_all => [gap, "", " ", ""],
                kind if kind.has_parts() => [gap, "", "", ""],
                _ if cell.is_marked => [gap, start, cell.token, stop],
                _ => [gap, "", cell.token, ""],
            };
            work.hold(pieces.iter().map(|piece| 2 * piece.len()).sum())?;
            text.extend(pieces);
        }
        Ok(text)
    }
}

impl Cell<'_> {
    fn is_word(&self) -> bool {
        !matches!(self.kind, Kind::Blank | Kind::Tag) && !self.kind.has_parts()
    }

    fn is_hit(&self) -> bool {
        self.is_marked && !self.is_repeat
    }
}

impl Tally {
    /// Counts a cell in or, with -1, out.
    fn add(&mut self, cell: &Cell, sign: i64) {
        self.words += sign * i64::from(cell.is_word());
        self.hits += sign * i64::from(cell.is_hit());
    }
}
