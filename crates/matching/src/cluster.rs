//! From pairs to clusters.
//!
//! Joining all that is connected lets one vague row, such as `J. Smith`, merge John and Jane. So pairs are taken from the
//! surest down, and two clusters merge only if their rows match on the whole.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::model::weight_of;
use crate::store::RecordId;
use crate::{Host, Index, Pair, Probe, Row, Stopped};

/// The records of a cluster that speak for it.
const WITNESSES: usize = 4;

/// In bits: no one pair counts for more, either way.
const LOUDEST: f32 = 12.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub row: Row,
    /// The lowest row of its cluster.
    pub cluster: Row,
    /// That of its best pair in the cluster, or 1 if it is alone or there by a decision.
    pub score: f32,
}

/// A person's word on two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub left: Row,
    pub right: Row,
    pub same: bool,
}

/// Sets of positions in a list of rows.
struct Forest {
    parents: Vec<u32>,
    sizes: Vec<u32>,
    /// By root, for sets of several.
    witnesses: HashMap<u32, SmallVec<[RecordId; WITNESSES]>>,
    /// By root: the positions that must stay out of its set.
    barred: HashMap<u32, Vec<u32>>,
}

impl Index {
    /// A member for each of the rows, in their order. Pairs and decisions on other rows are left out.
    ///
    /// Decisions come in the order in which they were made. They win over any score, and a later one over an earlier.
    pub fn cluster(
        &self,
        rows: &[Row],
        pairs: &[Pair],
        decisions: &[Decision],
        threshold: f64,
        host: &dyn Host,
    ) -> Result<Vec<Member>, Stopped> {
        let is_all = rows.iter().enumerate().all(|(at, row)| at == *row as usize);
        let positions = HashMap::<Row, u32>::from_iter(rows.iter().copied().zip(0..).take_while(|_| !is_all));
        let position = |row: Row| {
            if is_all { Some(row).filter(|_| (row as usize) < rows.len()) } else { positions.get(&row).copied() }
        };
        let both = |left, right| position(left).zip(position(right));
        let record = |at: u32| self.store.record_of(rows[at as usize]);
        let (mut forest, mut scores) = (Forest::new(rows.len()), vec![None; rows.len()]);
        for decision in decisions.iter().rev() {
            let Some((left, right)) = both(decision.left, decision.right) else { continue };
            let (a, b) = (forest.root(left), forest.root(right));
            if a != b && !decision.same {
                forest.barred.entry(a).or_default().push(right);
                forest.barred.entry(b).or_default().push(left);
            } else if a != b && !forest.is_barred(a, b) {
                forest.merge(a, b, record);
                (scores[left as usize], scores[right as usize]) = (Some(1.0), Some(1.0));
            }
        }

        let least = weight_of(threshold);
        let mut pairs = Vec::from_iter(pairs.iter().filter(|pair| pair.weight >= least));
        pairs.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then((a.left, a.right).cmp(&(b.left, b.right))));
        let sure = sure_rows(rows.len(), pairs.iter().filter_map(|pair| both(pair.left, pair.right)));
        let (mut probe, mut refused, mut outcasts) = (Probe::default(), HashMap::default(), HashMap::default());
        for (done, pair) in pairs.into_iter().enumerate() {
            if done % 1024 == 0 {
                host.check()?;
            }
            let Some((mut left, right)) = both(pair.left, pair.right) else { continue };
            // Copies are paired only with the first. Those that are kept from it may still join each other.
            if forest.is_barred(forest.root(left), forest.root(right)) && record(left) == record(right) {
                left = *outcasts.entry(record(left)).or_insert(right);
            }
            if left == right {
                continue;
            }
            let (a, b) = (forest.root(left), forest.root(right));
            if sure[left as usize] && decisions.is_empty() {
                forest.join(a, b);
            } else if a != b {
                let (roots, size) = ((a.min(b), a.max(b)), forest.sizes[a as usize] + forest.sizes[b as usize]);
                if refused.get(&roots) == Some(&size) {
                    continue;
                }
                let known = record(left).zip(record(right)).map(|(left, right)| (left, right, pair.weight));
                let sides = [forest.witnesses(a, record), forest.witnesses(b, record)];
                if forest.is_barred(a, b) || self.mean_weight(&sides, known, &mut probe) < least.min(0.0) {
                    refused.insert(roots, size);
                    continue;
                }
                forest.merge(a, b, record);
            }
            [left, right].into_iter().for_each(|at| _ = scores[at as usize].get_or_insert(pair.score));
        }

        let roots = Vec::from_iter((0..rows.len() as u32).map(|at| forest.root(at) as usize));
        let mut lowest = vec![Row::MAX; rows.len()];
        rows.iter().zip(&roots).for_each(|(row, root)| lowest[*root] = lowest[*root].min(*row));
        let member = |at: usize| Member { row: rows[at], cluster: lowest[roots[at]], score: scores[at].unwrap_or(1.0) };
        Ok((0..rows.len()).map(member).collect())
    }

    /// Over the pairs of one witness from each side, of which one may be known.
    fn mean_weight(
        &self,
        sides: &[SmallVec<[RecordId; WITNESSES]>; 2],
        known: Option<(RecordId, RecordId, f32)>,
        probe: &mut Probe,
    ) -> f32 {
        let Some((left, right, weight)) = known else { return f32::MIN };
        if left == right {
            return weight;
        }
        let [few, many] =
            if sides[0].len() <= sides[1].len() { [&sides[0], &sides[1]] } else { [&sides[1], &sides[0]] };
        let (mut sum, mut count) = (weight.min(LOUDEST), 1.0);
        for &own in few {
            for &other in many.iter().filter(|&&other| ![(left, right), (right, left)].contains(&(own, other))) {
                if probe.id != Some(own) {
                    probe.load(&self.store, own);
                }
                sum += self.testimony(probe, other).clamp(-LOUDEST, LOUDEST);
                count += 1.0;
            }
        }
        sum / count
    }
}

/// Whether each position is in a group whose members are all paired with each other, and with no others. Most are, and
/// need no more comparing.
fn sure_rows(count: usize, pairs: impl Iterator<Item = (u32, u32)>) -> Vec<bool> {
    let mut pairs = Vec::from_iter(pairs.map(|(left, right)| (left.min(right), left.max(right))));
    pairs.sort_unstable();
    pairs.dedup();
    let (mut groups, mut edges) = (Forest::new(count), vec![0; count]);
    for &(left, right) in &pairs {
        groups.join(groups.root(left), groups.root(right));
    }
    pairs.iter().for_each(|(left, _)| edges[groups.root(*left) as usize] += 1);
    let is_whole = |root: usize| {
        let size = u64::from(groups.sizes[root]);
        edges[root] == size * (size - 1) / 2
    };
    (0..count as u32).map(|at| is_whole(groups.root(at) as usize)).collect()
}

impl Forest {
    fn new(count: usize) -> Forest {
        let (parents, sizes) = (Vec::from_iter(0..count as u32), vec![1; count]);
        Forest { parents, sizes, witnesses: HashMap::default(), barred: HashMap::default() }
    }

    /// The smaller set always goes under the larger, so no path is long.
    fn root(&self, mut at: u32) -> u32 {
        while self.parents[at as usize] != at {
            at = self.parents[at as usize];
        }
        at
    }

    fn is_barred(&self, a: u32, b: u32) -> bool {
        let (Some(from_a), Some(from_b)) = (self.barred.get(&a), self.barred.get(&b)) else { return false };
        let (barred, root) = if from_a.len() <= from_b.len() { (from_a, b) } else { (from_b, a) };
        barred.iter().any(|at| self.root(*at) == root)
    }

    fn witnesses(&self, root: u32, record: impl Fn(u32) -> Option<RecordId>) -> SmallVec<[RecordId; WITNESSES]> {
        self.witnesses.get(&root).cloned().unwrap_or_else(|| record(root).into_iter().collect())
    }

    /// Gives the root that stays, and the other.
    fn join(&mut self, a: u32, b: u32) -> (u32, u32) {
        let (large, small) = if self.sizes[a as usize] >= self.sizes[b as usize] { (a, b) } else { (b, a) };
        if a != b {
            self.parents[small as usize] = large;
            self.sizes[large as usize] += self.sizes[small as usize];
        }
        (large, small)
    }

    /// Likewise with all that is known of the two sets.
    fn merge(&mut self, a: u32, b: u32, record: impl Fn(u32) -> Option<RecordId> + Copy) {
        let (large, small) = self.join(a, b);
        let mut witnesses = self.witnesses(large, record);
        witnesses.extend(self.witnesses(small, record));
        // The lowest hashes are an even sample, whatever the order of merging.
        witnesses.sort_unstable_by_key(|id| id.wrapping_mul(0x9e37_79b9));
        witnesses.dedup();
        witnesses.truncate(WITNESSES);
        witnesses.shrink_to_fit();
        self.witnesses.remove(&small);
        self.witnesses.insert(large, witnesses);
        if let Some(barred) = self.barred.remove(&small) {
            self.barred.entry(large).or_default().extend(barred);
        }
    }
}
