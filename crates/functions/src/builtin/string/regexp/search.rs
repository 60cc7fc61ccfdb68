//! Matching by PostgreSQL's rules: first the whole match, as long or as short as the pattern prefers, and then its
//! division among the parts, each in turn as long or as short as it prefers.
//!
//! To divide `abcd` between `(a|ab)` and `(c|bcd)(d*)`, run the first forwards, to find that it can end after `a` or
//! `ab`, and the rest backwards from the end, to find where it can start. The longest that suits both is `ab`. Only a
//! back reference can then make a part fail, and so only back references take more than polynomial time.

use std::cell::Cell;
use std::ops::Range;

use weir_types::json::descend;
use weir_types::{Interrupt, Result};

use super::automaton::{Automaton, Label, Part, Shape, States};
use super::syntax::Assertion;

type Groups = Vec<Option<Range<usize>>>;

pub struct Search<'a> {
    automaton: &'a Automaton,
    string: &'a str,
    interrupt: &'a Interrupt,
    groups: Groups,
    work: Cell<usize>,
}

/// A set of byte offsets, as a bit for each distance from where a run began.
struct Places {
    origin: usize,
    backwards: bool,
    bits: Vec<u64>,
}

impl<'a> Search<'a> {
    pub fn new(automaton: &'a Automaton, string: &'a str, interrupt: &'a Interrupt) -> Search<'a> {
        Search { automaton, string, interrupt, groups: vec![None; automaton.groups + 1], work: Cell::new(0) }
    }

    /// The match that starts at `start`.
    pub fn at(mut self, start: usize) -> Result<Option<Groups>> {
        self.interrupt.check()?;
        let whole = &self.automaton.whole;
        let first_will_do = whole.shortest == Some(true) && !whole.refers;
        let ends = self.run(&whole.states, *whole.states.end(), start, self.string.len(), false, first_will_do)?;
        for end in ends.preferred_by(whole) {
            if self.divide(whole, start, end)? {
                self.groups[0] = Some(start..end);
                return Ok(Some(self.groups));
            }
        }
        Ok(None)
    }

    /// Sets the groups of a part that the automaton has matched from `from` to `to`, or finds that it does not match.
    fn divide(&mut self, part: &Part, from: usize, to: usize) -> Result<bool> {
        self.spend(1 + part.groups.len())?;
        self.groups[part.groups.clone()].fill(None);
        descend(|| match &part.shape {
            Shape::Plain => Ok(true),
            Shape::Capture(number, inner) => {
                self.groups[*number] = Some(from..to);
                self.divide(inner, from, to)
            }
            Shape::Reference(number) => {
                self.spend(to - from)?;
                Ok(self.groups[*number].clone().is_some_and(|group| self.same(group, from..to)))
            }
            Shape::Sequence(parts) => self.sequence(parts, from, to),
            Shape::Choice(branches) => {
                for branch in branches {
                    let fits = branches.len() == 1 || self.ends(branch, from, to)?.holds(to);
                    if fits && self.divide(branch, from, to)? {
                        return Ok(true);
                    }
                    self.groups[branch.groups.clone()].fill(None);
                }
                Ok(false)
            }
            Shape::Repeat { copies, least } => self.repeat(part, copies, *least, from, to),
        })
    }

    fn sequence(&mut self, parts: &[Part], from: usize, to: usize) -> Result<bool> {
        let [first, second, ..] = parts else {
            return parts.first().map_or(Ok(true), |only| self.divide(only, from, to));
        };
        let rest = *second.states.start()..=*parts[parts.len() - 1].states.end();
        let starts = self.run(&rest, *rest.start(), to, from, true, false)?;
        for middle in self.ends(first, from, to)?.preferred_by(first).filter(|middle| starts.holds(*middle)) {
            if self.divide(first, from, middle)? && descend(|| self.sequence(&parts[1..], middle, to))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A repetition is empty only if there would be too few without it, or if nothing at all is left for a longest one.
    fn repeat(&mut self, whole: &Part, copies: &[Part], least: usize, from: usize, to: usize) -> Result<bool> {
        let copy = |count: usize| count.min(copies.len() - 1);
        if from == to {
            let first = &copies[0];
            let tried = (least > 0 || first.shortest != Some(true)) && self.ends(first, to, to)?.holds(to);
            if tried && self.divide(first, to, to)? {
                return Ok(true);
            }
            self.groups[whole.groups.clone()].fill(None);
            return Ok(least == 0);
        }
        let resumes = copies.iter().map(|copy| self.run(&whole.states, copy.states.end() + 1, to, from, true, false));
        let resumes = resumes.collect::<Result<Vec<_>>>()?;
        // Where each repetition so far ends. Going back to one, only the ends after the `rejected` one are left to try.
        let (mut ends, mut rejected, mut count) = (Vec::new(), None, 0);
        loop {
            let (part, start) = (&copies[copy(count)], ends.last().copied().unwrap_or(from));
            let mut candidates = self.ends(part, start, to)?.preferred_by(part);
            if let Some(rejected) = rejected {
                candidates.find(|end| *end == rejected);
            }
            let mut chosen = None;
            for end in candidates.filter(|end| resumes[copy(count)].holds(*end) && (*end > start || count < least)) {
                if self.divide(part, start, end)? {
                    chosen = Some(end);
                    break;
                }
            }
            match chosen {
                Some(end) if end == to && count + 1 >= least => return Ok(true),
                Some(end) => {
                    if !whole.refers {
                        ends.clear();
                    }
                    ends.push(end);
                    (rejected, count) = (None, count + 1);
                }
                None if ends.is_empty() || !whole.refers => return Ok(false),
                None => (rejected, count) = (ends.pop(), count - 1),
            }
        }
    }

    fn ends(&self, part: &Part, from: usize, limit: usize) -> Result<Places> {
        self.run(&part.states, *part.states.end(), from, limit, false, false)
    }

    /// Runs `states` from one end, at `origin`, as far as `limit`. Gives the places at which `goal` is reached.
    fn run(
        &self,
        states: &States,
        goal: usize,
        origin: usize,
        limit: usize,
        backwards: bool,
        first_will_do: bool,
    ) -> Result<Places> {
        let (low, high) = (*states.start(), *states.end());
        let mut places = Places { origin, backwards, bits: Vec::new() };
        // The place at which each state was last entered.
        let mut entered = vec![usize::MAX; high - low + 1];
        let (mut pending, mut moved, mut at) = (vec![if backwards { high } else { low }], Vec::new(), origin);
        self.spend(entered.len() / 16)?;
        loop {
            let ahead = if backwards {
                self.string[limit..at].chars().next_back()
            } else {
                self.string[at..limit].chars().next()
            };
            while let Some(state) = pending.pop() {
                if !states.contains(&state) || std::mem::replace(&mut entered[state - low], at) == at {
                    continue;
                }
                self.spend(1)?;
                if state == goal {
                    places.add(at);
                    if first_will_do {
                        return Ok(places);
                    }
                }
                for (next, label) in &self.automaton.edges[state][usize::from(backwards)] {
                    match label {
                        Label::Set(set) => {
                            moved.extend(ahead.filter(|c| self.automaton.sets[*set].holds(*c)).map(|_| *next))
                        }
                        _ => pending.extend(self.passes(label, at)?.then_some(*next)),
                    }
                }
            }
            let Some(step) = ahead.filter(|_| !moved.is_empty()).map(char::len_utf8) else { return Ok(places) };
            at = if backwards { at - step } else { at + step };
            std::mem::swap(&mut pending, &mut moved);
        }
    }

    fn passes(&self, label: &Label, at: usize) -> Result<bool> {
        match label {
            Label::Assertion(assertion) => Ok(self.holds(*assertion, at)),
            Label::Look { states, behind, wanted } => {
                let (goal, limit) = if *behind { (*states.start(), 0) } else { (*states.end(), self.string.len()) };
                let reached = descend(|| self.run(states, goal, at, limit, *behind, true))?;
                Ok(reached.bits.is_empty() != *wanted)
            }
            Label::Empty | Label::Set(_) => Ok(true),
        }
    }

    fn holds(&self, assertion: Assertion, at: usize) -> bool {
        let (before, after) = (self.string[..at].chars().next_back(), self.string[at..].chars().next());
        let [follows_word, starts_word] = [before, after].map(|c| c.is_some_and(|c| c.is_alphanumeric() || c == '_'));
        match assertion {
            Assertion::Start => before.is_none(),
            Assertion::End => after.is_none(),
            Assertion::LineStart => before.is_none_or(|c| c == '\n'),
            Assertion::LineEnd => after.is_none_or(|c| c == '\n'),
            Assertion::WordStart => !follows_word && starts_word,
            Assertion::WordEnd => follows_word && !starts_word,
            Assertion::Boundary => follows_word != starts_word,
            Assertion::NoBoundary => follows_word == starts_word,
        }
    }

    fn same(&self, first: Range<usize>, second: Range<usize>) -> bool {
        let (first, second) = (&self.string[first], &self.string[second]);
        let lower = |text: &'a str| text.chars().flat_map(char::to_lowercase);
        first == second || (self.automaton.flags.ignore_case && lower(first).eq(lower(second)))
    }

    fn spend(&self, work: usize) -> Result<()> {
        self.work.set(self.work.get() + work);
        if self.work.get() < 4096 {
            return Ok(());
        }
        self.work.set(0);
        self.interrupt.check()
    }
}

impl Places {
    fn add(&mut self, place: usize) {
        let distance = place.abs_diff(self.origin);
        self.bits.resize(distance / 64 + 1, 0);
        self.bits[distance / 64] |= 1 << (distance % 64);
    }

    fn holds(&self, place: usize) -> bool {
        let distance = if self.backwards { self.origin.checked_sub(place) } else { place.checked_sub(self.origin) };
        distance
            .is_some_and(|distance| self.bits.get(distance / 64).is_some_and(|word| word >> (distance % 64) & 1 == 1))
    }

    /// The ends of a part, in the order in which it would have them.
    fn preferred_by(self, part: &Part) -> impl Iterator<Item = usize> + use<> {
        let (origin, count, shortest) = (self.origin, self.bits.len() * 64, part.shortest == Some(true));
        (0..count)
            .map(move |step| origin + if shortest { step } else { count - 1 - step })
            .filter(move |end| self.holds(*end))
    }
}
