//! Judging transactions that append unique numbers to lists and read whole lists, by the method of Kingsbury and
//! Alvaro's Elle.
//!
//! A list records the order of its own writes. So the final lists, and what each transaction read, give the
//! dependencies between those that committed. With the final list `[1, 2]`:
//!
//! ```text
//! the writer of 1 -> the writer of 2      a flow: 2 was written over 1
//! the writer of 1 -> whoever read [1]     a flow
//! whoever read [1] -> the writer of 2     a miss: the reader did not see 2
//! ```
//!
//! One client's transactions also flow from each to the next. A cycle means that no serial order explains the history,
//! and its misses say which isolation levels allow that.

use std::collections::{BTreeMap, HashMap};

use crate::cycles;

#[derive(Default)]
pub struct History {
    /// Each client's in the order that it made them.
    pub attempts: Vec<Attempt>,
    /// Every list, once all attempts are over.
    pub last: BTreeMap<u32, Vec<u64>>,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub client: u64,
    pub steps: Vec<Step>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub enum Step {
    Append(u32, u64),
    Read(u32, Vec<u64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Committed,
    RolledBack,
    /// The disk went away during the commit. Its appends may count or not, and its reads do not.
    InDoubt,
}

#[derive(Debug)]
pub struct Anomaly {
    pub kind: AnomalyKind,
    pub evidence: String,
}

/// Gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnomalyKind {
    /// An append is lost, doubled, or kept without the rest of its transaction; or a read shows what never committed.
    Corruption,
    /// A cycle of flows, which no level allows.
    CircularFlow,
    /// A cycle with no two misses in a row, which only `READ COMMITTED` allows.
    ReadSkew,
    /// Any other cycle, which only `SERIALIZABLE` forbids.
    WriteSkew,
}

/// By attempt, those that must come after it.
struct Dependencies {
    flows: Vec<Vec<usize>>,
    misses: Vec<Vec<usize>>,
}

impl History {
    /// One anomaly of the gravest kind that it has.
    pub fn anomaly(&self) -> Option<Anomaly> {
        let Dependencies { flows, misses } = match self.dependencies() {
            Ok(dependencies) => dependencies,
            Err(evidence) => return Some(Anomaly { kind: AnomalyKind::Corruption, evidence }),
        };
        let count = flows.len();
        // Node `count + n` is attempt `n` reached by a miss, from which only flows go on.
        let with_misses = |shift: usize| {
            let onward = flows.iter().zip(&misses);
            onward.map(move |(flows, misses)| flows.iter().copied().chain(misses.iter().map(|to| to + shift)).collect())
        };
        let graphs = [
            (AnomalyKind::CircularFlow, flows.clone()),
            (AnomalyKind::ReadSkew, with_misses(count).chain(flows.clone()).collect()),
            (AnomalyKind::WriteSkew, with_misses(0).collect()),
        ];
        graphs.into_iter().find_map(|(kind, edges)| {
            let cycle = cycles::find(&edges)?;
            Some(Anomaly {
                kind,
                evidence: cycle.iter().map(|node| format!("{:?}\n", self.attempts[node % count])).collect(),
            })
        })
    }

    fn dependencies(&self) -> Result<Dependencies, String> {
        let writers = self.writers()?;
        let (mut flows, mut misses) = (vec![Vec::new(); self.attempts.len()], vec![Vec::new(); self.attempts.len()]);
        let mut flow = |from: usize, to: usize| flows[from].extend((from != to).then_some(to));
        for pair in self.last.values().flat_map(|list| list.windows(2)) {
            flow(writers[&pair[0]], writers[&pair[1]]);
        }
        let mut latest = HashMap::new();
        for (me, attempt) in self.attempts.iter().enumerate().filter(|(_, it)| it.outcome == Outcome::Committed) {
            latest.insert(attempt.client, me).into_iter().for_each(|before| flow(before, me));
            for (at, step) in attempt.steps.iter().enumerate() {
                let Step::Read(key, seen) = step else { continue };
                let unseen = self.list(*key).strip_prefix(&seen[..]);
                let unseen = unseen.ok_or_else(|| format!("{attempt:?} read what list {key} does not start with"))?;
                if !seen.ends_with(&appends(&attempt.steps[..at], *key)) {
                    return Err(format!("{attempt:?} did not see its own appends to list {key}"));
                }
                let (last, next) = (seen.last().map(|it| writers[it]), unseen.first().map(|it| writers[it]));
                if last == next && last.is_some_and(|writer| writer != me) {
                    return Err(format!("{attempt:?} saw only some of another's appends to list {key}"));
                }
                last.into_iter().for_each(|writer| flow(writer, me));
                misses[me].extend(next.filter(|writer| *writer != me));
            }
        }
        Ok(Dependencies { flows, misses })
    }

    /// Who appended each number of the final lists, having checked that those hold just what they should.
    fn writers(&self) -> Result<HashMap<u64, usize>, String> {
        let mut kept = HashMap::new();
        for (key, list) in &self.last {
            if let Some(number) = list.iter().find(|number| kept.insert(**number, *key).is_some()) {
                return Err(format!("{number} is there twice"));
            }
        }
        let mut writers = HashMap::new();
        for (me, attempt) in self.attempts.iter().enumerate() {
            let (mut made, mut found) = (0, 0);
            for step in &attempt.steps {
                let Step::Append(key, number) = step else { continue };
                made += 1;
                found += usize::from(kept.remove(number) == Some(*key));
                writers.insert(*number, me);
            }
            let is_right = match attempt.outcome {
                Outcome::Committed => found == made,
                Outcome::RolledBack => found == 0,
                Outcome::InDoubt => found == 0 || found == made,
            };
            if !is_right {
                return Err(format!("{found} appends of {attempt:?} are there"));
            }
        }
        kept.keys().next().map_or(Ok(writers), |number| Err(format!("nobody committed {number}")))
    }

    fn list(&self, key: u32) -> &[u64] {
        self.last.get(&key).map_or(&[], Vec::as_slice)
    }
}

fn appends(steps: &[Step], list: u32) -> Vec<u64> {
    let appended = |step: &Step| match step {
        Step::Append(key, number) if *key == list => Some(*number),
        _ => None,
    };
    steps.iter().filter_map(appended).collect()
}
