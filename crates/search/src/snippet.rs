//! The passage of a text that has the most of a query's words and phrases, with those marked.
//!
//! One pass slides a window over the matches, and ends early once a window has them all. A second writes that window.

use std::collections::VecDeque;
use std::ops::Range;

use hashbrown::HashMap;
use weir_language::Word;
use weir_postings::{Query, Term};
use weir_types::{Interrupt, Result};

use crate::Analyzer;
use crate::piece::each_piece;

/// Only so many distinct words of a query are marked.
const MOST_TERMS: usize = u64::BITS as usize;
/// In characters. A longer word, or a longer stretch between two, is cut.
const LONGEST_RUN: usize = 100;
/// In distinct words.
const MOST_REMEMBERED: usize = 1 << 16;
const ELLIPSIS: char = '…';

pub struct Style<'a> {
    /// At least one.
    pub words: usize,
    pub before: &'a str,
    pub after: &'a str,
    /// Whether the text is escaped for HTML.
    pub escapes: bool,
}

/// Is shown the pieces of a text in order, and tells which words and phrases end at each.
struct Matcher<'q, 't> {
    kind: u8,
    terms: Vec<&'q Term>,
    /// The words and phrases, each as places in `terms`.
    sought: Vec<Vec<usize>>,
    /// For a spelling, a bit for each term that has it.
    known: HashMap<&'t str, u64>,
    /// Likewise for the last pieces, the newest first.
    recent: VecDeque<u64>,
    longest: usize,
}

impl Analyzer {
    pub fn snippet(self, text: &str, query: &Query, style: &Style<'_>, interrupt: &Interrupt) -> Result<String> {
        let (terms, sought, known, recent) = Default::default();
        let mut matcher = Matcher { kind: self.kind_of(text), terms, sought, known, recent, longest: 1 };
        matcher.seek(query);
        let window = best_window(text, &mut matcher, style.words, interrupt)?;

        // A phrase that starts before the window, or ends after it, is marked too.
        let read = window.start.saturating_sub(matcher.longest)..window.end + matcher.longest;
        let (mut pieces, mut joins, mut position) = (Vec::new(), Vec::new(), 0);
        matcher.recent.clear();
        each_piece(text, |piece| {
            if position >= read.start {
                pieces.push((piece, false));
                joins.push(false);
                let longest = matcher.step(piece).map(|(_, len)| len).max().unwrap_or(0);
                pieces.iter_mut().rev().take(longest).for_each(|(_, is_marked)| *is_marked = true);
                joins.iter_mut().rev().take(longest.saturating_sub(1)).for_each(|joins| *joins = true);
            }
            position += 1;
            position < read.end
        });

        let shown = window.start - read.start..pieces.len().min(window.end - read.start);
        let (mut out, mut done) = (String::new(), 0);
        if window.start > 0 {
            out.push(ELLIPSIS);
            done = pieces[shown.start].0.start;
        }
        let mut is_open = false;
        for ((piece, is_marked), joins) in pieces[shown.clone()].iter().zip(&joins[shown.clone()]) {
            if is_open && !(*joins || (*is_marked && piece.start == done)) {
                out.push_str(style.after);
                is_open = false;
            }
            write(&text[done..piece.start], style, &mut out);
            if *is_marked && !is_open {
                out.push_str(style.before);
                is_open = true;
            }
            write(piece.text, style, &mut out);
            done = piece.end();
        }
        out.push_str(if is_open { style.after } else { "" });
        match shown.end < pieces.len() {
            true => out.push(ELLIPSIS),
            false => write(text[done..].trim_end(), style, &mut out),
        }
        Ok(out)
    }
}

impl<'q, 't> Matcher<'q, 't> {
    fn seek(&mut self, query: &'q Query) {
        let terms = match query {
            Query::Term(term) => std::slice::from_ref(term),
            Query::Phrase(terms) => terms,
            Query::All(parts) | Query::Any(parts) => return parts.iter().for_each(|part| self.seek(part)),
            Query::Not(_) => return,
        };
        let place = |term: &'q Term| {
            self.terms.iter().position(|known| *known == term).or_else(|| {
                (self.terms.len() < MOST_TERMS).then(|| self.terms.push(term))?;
                Some(self.terms.len() - 1)
            })
        };
        if let Some(places) = terms.iter().map(place).collect::<Option<Vec<_>>>()
            && !self.sought.contains(&places)
        {
            self.longest = self.longest.max(places.len());
            self.sought.push(places);
        }
    }

    /// Each match is a place in `sought`, and its length.
    fn step(&mut self, piece: Word<'t>) -> impl Iterator<Item = (usize, usize)> {
        if self.known.len() == MOST_REMEMBERED {
            self.known.clear();
        }
        let bits = *self.known.entry(piece.text).or_insert_with(|| {
            let (mut key, mut alias) = Default::default();
            Analyzer::normalize(self.kind, piece.text.as_bytes(), &mut key, &mut alias);
            self.terms.iter().rev().fold(0, |bits, term| bits << 1 | u64::from(term.has(&key) || term.has(&alias)))
        });
        self.recent.truncate(self.longest - 1);
        self.recent.push_front(bits);
        let recent = &self.recent;
        let ends_here = move |places: &[usize]| {
            places.len() <= recent.len() && places.iter().rev().zip(recent).all(|(place, bits)| bits >> place & 1 == 1)
        };
        let sought = self.sought.iter().enumerate().take_while(move |_| bits != 0);
        sought.filter(move |(_, places)| ends_here(places)).map(|(at, places)| (at, places.len()))
    }
}

/// The positions of `words` pieces, around the first stretch that has the most of what is sought.
fn best_window<'t>(
    text: &'t str,
    matcher: &mut Matcher<'_, 't>,
    words: usize,
    interrupt: &Interrupt,
) -> Result<Range<usize>> {
    let (mut matches, mut counts) = (VecDeque::new(), vec![0usize; matcher.sought.len()]);
    let (mut distinct, mut most, mut best, mut seen) = (0, 0, 0..0, 0);
    each_piece(text, |piece| {
        seen += 1;
        if most == counts.len() {
            return seen < best.end + words;
        }
        for (sought, len) in matcher.step(piece) {
            matches.push_back((seen - len.min(words), sought));
            distinct += usize::from(counts[sought] == 0);
            counts[sought] += 1;
        }
        while let Some((_, sought)) = matches.pop_front_if(|(start, _)| *start + words < seen) {
            counts[sought] -= 1;
            distinct -= usize::from(counts[sought] == 0);
        }
        if distinct > most {
            let start = matches.iter().map(|(start, _)| *start).min().unwrap_or(seen);
            (most, best) = (distinct, start.max(seen.saturating_sub(words))..seen);
        }
        seen % 256 != 0 || interrupt.check().is_ok()
    });
    interrupt.check()?;
    let start = best.start.saturating_sub((words - best.len()) / 2).min(seen.saturating_sub(words));
    Ok(start..start + words)
}

/// Each stretch of spaces and control characters becomes one space.
fn write(text: &str, style: &Style<'_>, out: &mut String) {
    let mut written = 0;
    for letter in text.chars() {
        match letter {
            _ if letter.is_whitespace() || letter.is_control() => {
                if out.is_empty() || out.ends_with(' ') {
                    continue;
                }
                out.push(' ');
            }
            _ if written >= LONGEST_RUN => return out.push(ELLIPSIS),
            '&' if style.escapes => out.push_str("&amp;"),
            '<' if style.escapes => out.push_str("&lt;"),
            '>' if style.escapes => out.push_str("&gt;"),
            _ => out.push(letter),
        }
        written += 1;
    }
}
