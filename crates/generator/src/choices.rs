//! The random choices behind a statement, kept as a tree so that the statement can be shrunk.
//!
//! The grammar is a pure function of its choices, and 0 is always the simplest. So any edit of the tree still gives a
//! well-typed statement whose answer is determined, and the shrinker needs to know no SQL.

use fastrand::Rng;

/// What one part of a statement drew, and the parts inside it.
#[derive(Clone, Default, PartialEq)]
pub struct Choices {
    /// Parts with one label can stand in for each other.
    label: &'static str,
    draws: Vec<usize>,
    parts: Vec<Choices>,
}

/// Draws choices, either new ones or those of an earlier tree.
pub struct Dice {
    rng: Option<Rng>,
    /// For each open part: what is to be replayed, and what has been drawn.
    open: Vec<(Choices, Choices)>,
}

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        Dice { rng: Some(Rng::with_seed(seed)), open: vec![Default::default()] }
    }

    /// Whatever `choices` lacks is 0.
    pub fn replaying(choices: Choices) -> Dice {
        Dice { rng: None, open: vec![(choices, Choices::default())] }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.draw(bound, |rng| rng.usize(..bound))
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.draw(2, |rng| usize::from(rng.usize(..100) < percent)) == 1
    }

    /// A place in `weights`. The first is the simplest, and is taken in place of one whose weight is 0.
    pub fn weighted(&mut self, weights: &[usize]) -> usize {
        let place = self.draw(weights.len(), |rng| {
            let (drawn, mut sum) = (rng.usize(..weights.iter().sum::<usize>()), 0);
            let passes = |weight: &usize| {
                sum += weight;
                sum > drawn
            };
            weights.iter().position(passes).unwrap_or(0)
        });
        if weights[place] == 0 { 0 } else { place }
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn enter(&mut self, label: &'static str) {
        let (given, drawn) = self.innermost();
        let part = given.parts.get_mut(drawn.parts.len()).map(std::mem::take).unwrap_or_default();
        self.open.push((part, Choices { label, ..Choices::default() }));
    }

    pub fn leave(&mut self) {
        let (_, part) = self.open.pop().expect("a part was entered");
        self.innermost().1.parts.push(part);
    }

    pub fn into_choices(mut self) -> Choices {
        self.open.swap_remove(0).1
    }

    fn draw(&mut self, bound: usize, new: impl FnOnce(&mut Rng) -> usize) -> usize {
        let new = self.rng.as_mut().map(new);
        let (given, drawn) = self.innermost();
        let value = new.unwrap_or_else(|| given.draws.get(drawn.draws.len()).map_or(0, |value| value % bound));
        drawn.draws.push(value);
        value
    }

    fn innermost(&mut self) -> &mut (Choices, Choices) {
        self.open.last_mut().expect("the root stays open")
    }
}

impl Choices {
    /// The trees that one simplification of the part at this place gives, boldest first. Places count parts from the
    /// root, parents first, and `None` is past the last.
    pub fn simplified(&self, place: usize) -> Option<Vec<Choices>> {
        let part = *self.all_parts().get(place)?;
        let inner = part.all_parts().into_iter().skip(1).filter(|inner| inner.label == part.label);
        let mut simpler: Vec<Choices> = [Choices::default()].into_iter().chain(inner.take(6).cloned()).collect();
        for at in (0..part.draws.len()).filter(|at| part.draws[*at] > 0) {
            simpler.push(part.edited(|part| part.draws[at] = 0));
        }
        if part.label == "list" {
            simpler.extend((0..part.parts.len()).filter(|_| part.draws[0] > 0).map(|at| {
                part.edited(|list| {
                    list.draws[0] -= 1;
                    list.parts.remove(at);
                })
            }));
        }
        Some(
            simpler.into_iter().map(|part| self.edited(|root| root.replace(&mut { place }, &mut Some(part)))).collect(),
        )
    }

    /// The same but for its literals, each of which may be another.
    pub fn with_other_literals(mut self, dice: &mut Dice) -> Choices {
        if let ("literal", [_is_null, value]) = (self.label, &mut self.draws[..]) {
            *value += dice.below(3);
        }
        self.parts = self.parts.into_iter().map(|part| part.with_other_literals(dice)).collect();
        self
    }

    fn all_parts(&self) -> Vec<&Choices> {
        [self].into_iter().chain(self.parts.iter().flat_map(Choices::all_parts)).collect()
    }

    fn edited(&self, edit: impl FnOnce(&mut Choices)) -> Choices {
        let mut copy = self.clone();
        edit(&mut copy);
        copy
    }

    fn replace(&mut self, place: &mut usize, replacement: &mut Option<Choices>) {
        match place.checked_sub(1) {
            None => replacement.take().into_iter().for_each(|part| *self = part),
            Some(later) => {
                *place = later;
                self.parts.iter_mut().for_each(|part| part.replace(place, replacement));
            }
        }
    }
}
