//! Runs a program over a sentence.
//!
//! It tries the preferred way first and goes back on failure, as a regular expression of Perl's does, but marks each
//! pair of a step and a token that it reaches. No loop stays at one token, so a pair that is reached again has already
//! failed, wherever the match began, and is not tried twice. All the matches in a sentence therefore cost at most
//! steps × tokens, even for `(_+)+ never`.

use super::Fact;
use super::compile::{Program, Step};
use super::sentence::Sentence;

/// Memory that one search leaves for the next.
#[derive(Default)]
pub struct Search {
    /// A row of bits for each token and for the end, with a bit for each step.
    reached: Vec<u64>,
    /// The ways that are still to try: a step, a token, and how long the trail was.
    waiting: Vec<[u32; 3]>,
    /// The steps that opened and closed parts on the way here, each with its token.
    trail: Vec<[u32; 2]>,
}

impl Search {
    /// From left to right, with no overlap.
    pub fn matches<'a>(&mut self, rule: &'a str, program: &'a Program, sentence: &Sentence) -> Vec<Fact<'a>> {
        let row = program.steps.len().div_ceil(64);
        self.reached.clear();
        self.reached.resize(row * (sentence.len() + 1), 0);
        let (mut facts, mut start) = (Vec::new(), 0);
        while start < sentence.len() {
            let Some(end) = self.end_of_match(program, sentence, start) else {
                start += 1;
                continue;
            };
            facts.push(Fact { rule, bytes: sentence.bytes(start..end), parts: self.parts(program, sentence) });
            // Only here can a later match meet marks that led to success.
            self.reached[end * row..][..row].fill(0);
            start = end;
        }
        facts
    }

    fn end_of_match(&mut self, program: &Program, sentence: &Sentence, start: usize) -> Option<usize> {
        let row = program.steps.len().div_ceil(64);
        self.waiting.clear();
        self.waiting.push([0, start as u32, 0]);
        while let Some(way) = self.waiting.pop() {
            let [mut step, mut at, trail] = way.map(|number| number as usize);
            self.trail.truncate(trail);
            loop {
                let Some(action) = program.steps.get(step) else { return Some(at) };
                let (marks, mark) = (&mut self.reached[at * row + step / 64], 1 << (step % 64));
                if *marks & mark != 0 {
                    break;
                }
                *marks |= mark;
                let mut wait =
                    |step: usize, at: usize| self.waiting.push([step, at, self.trail.len()].map(|it| it as u32));
                (step, at) = match action {
                    Step::Terms(terms) => {
                        let found = sentence.readings(at).iter().filter(|(_, term)| terms.binary_search(term).is_ok());
                        found.for_each(|&(end, _)| wait(step + 1, end));
                        break;
                    }
                    Step::Token(test) if sentence.passes(at, test) => (step + 1, at + 1),
                    Step::NotBefore(test) if !sentence.passes(at, test) => (step + 1, at),
                    Step::Start if at == 0 => (step + 1, at),
                    Step::End if at == sentence.len() => (step + 1, at),
                    Step::Token(_) | Step::NotBefore(_) | Step::Start | Step::End => break,
                    Step::Fork(first, second) => {
                        wait(*second, at);
                        (*first, at)
                    }
                    Step::Jump(to) => (*to, at),
                    Step::Open | Step::Close(_) => {
                        self.trail.push([step as u32, at as u32]);
                        (step + 1, at)
                    }
                };
            }
        }
        None
    }

    /// Of each part, the first time that it took a token.
    fn parts<'a>(&self, program: &'a Program, sentence: &Sentence) -> Vec<(&'a str, std::ops::Range<usize>)> {
        let (mut open, mut spans) = (Vec::new(), vec![None; program.parts.len()]);
        for &[step, at] in &self.trail {
            let Step::Close(part) = program.steps[step as usize] else {
                open.push(at as usize);
                continue;
            };
            if let Some(start) = open.pop().filter(|&start| start < at as usize) {
                spans[part].get_or_insert_with(|| sentence.bytes(start..at as usize));
            }
        }
        program.parts.iter().zip(spans).filter_map(|(name, span)| Some((name.as_str(), span?))).collect()
    }
}
