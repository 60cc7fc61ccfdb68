//! Groups in the graph that joins each text to its nearest neighbours.
//!
//! The **affinity** of two groups is the weight of the edges between them, over what it would be if all edges fell by
//! chance. Starting from single texts, the two groups with the most affinity are merged, again and again (Bonald and
//! others, 2018). A merge raises the graph's modularity just when their affinity is over 1, which says where to stop.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::host::{Host, Stopped};
use crate::vectors::Vector;

/// A text looks for its neighbours among this many holders of its features, the rarest first, so the cost is linear.
const MOST_VISITS: usize = 20_000;
const MOST_NEIGHBOURS: usize = 30;
const MOST_PASSES: usize = 10;
/// With its places in the maps and the heap.
const EDGE_BYTES: usize = 160;

pub(crate) struct Graph {
    /// For each text, its neighbours and how close they are. Each edge is there from both its ends.
    edges: Vec<BTreeMap<u32, f32>>,
    degrees: Vec<f32>,
}

impl Graph {
    pub fn of_neighbours(vectors: &[Vector], features: usize, host: &dyn Host) -> Result<Graph, Stopped> {
        let neighbours = (vectors.len().isqrt() + 1).min(MOST_NEIGHBOURS);
        let entries: usize = vectors.iter().map(|vector| size_of_val(&vector[..])).sum();
        host.hold(2 * entries + features * size_of::<Vector>() + vectors.len() * neighbours * EDGE_BYTES)?;
        let mut holders = vec![Vector::new(); features];
        for (row, vector) in (0..).zip(vectors) {
            vector.iter().for_each(|&(place, weight)| holders[place as usize].push((row, weight)));
        }
        let (mut edges, mut sums) = (vec![BTreeMap::new(); vectors.len()], vec![0.0f32; vectors.len()]);
        for (row, vector) in vectors.iter().enumerate() {
            host.check()?;
            let mut lists = Vec::from_iter(vector.iter().map(|&(place, weight)| (&holders[place as usize], weight)));
            lists.sort_by_key(|(list, _)| list.len());
            let mut visits = 0;
            for (list, weight) in lists {
                list.iter().for_each(|&(other, its)| sums[other as usize] += weight * its);
                visits += list.len();
                if visits > MOST_VISITS {
                    break;
                }
            }
            sums[row] = 0.0;
            for (other, closeness) in take_greatest(&mut sums, neighbours) {
                *edges[row].entry(other).or_default() += closeness;
                *edges[other as usize].entry(row as u32).or_default() += closeness;
            }
        }
        Ok(Graph { degrees: edges.iter().map(|edges| edges.values().sum()).collect(), edges })
    }

    /// Names each text's group by one of its members. Groups that no edge joins stay apart, even if more than `wanted`.
    pub fn groups(&self, wanted: Option<usize>, host: &dyn Host) -> Result<Vec<u32>, Stopped> {
        let (mut edges, mut degrees) = (self.edges.clone(), self.degrees.clone());
        let total: f32 = degrees.iter().sum();
        // The bits of positive floats sort as the floats do.
        let entry = |one: u32, other: u32, weight: f32, degrees: &[f32]| {
            let affinity = weight * total / (degrees[one as usize] * degrees[other as usize]);
            (affinity.to_bits(), Reverse((one.min(other), one.max(other))))
        };
        let mut heap = BinaryHeap::new();
        for (one, edges) in (0..).zip(&edges) {
            heap.extend(edges.range(one..).map(|(&other, &weight)| entry(one, other, weight, &degrees)));
        }
        let mut groups = Vec::from_iter(0..edges.len() as u32);
        let mut count = edges.iter().filter(|edges| !edges.is_empty()).count();
        while let Some(top @ (affinity, Reverse((kept, gone)))) = heap.pop() {
            let Some(&weight) = edges[kept as usize].get(&gone) else { continue };
            // A merge only lowers the affinities that it does not enter anew, so they are corrected as they come up.
            let current = entry(kept, gone, weight, &degrees);
            if current < top {
                heap.push(current);
                continue;
            }
            if wanted.map_or(f32::from_bits(affinity) <= 1.0, |wanted| count <= wanted) {
                break;
            }
            host.check()?;
            (groups[gone as usize], count) = (kept, count - 1);
            degrees[kept as usize] += degrees[gone as usize];
            for (other, weight) in std::mem::take(&mut edges[gone as usize]) {
                edges[other as usize].remove(&gone);
                if other != kept {
                    let weight = weight + edges[kept as usize].get(&other).unwrap_or(&0.0);
                    edges[kept as usize].insert(other, weight);
                    edges[other as usize].insert(kept, weight);
                    heap.push(entry(kept, other, weight, &degrees));
                }
            }
        }
        (0..groups.len()).for_each(|row| groups[row] = groups[groups[row] as usize]);
        self.settle(&mut groups, host)?;
        Ok(groups)
    }

    /// A merge is never undone, so single texts now move to where the modularity gains most. No group is emptied.
    fn settle(&self, groups: &mut [u32], host: &dyn Host) -> Result<(), Stopped> {
        let total: f32 = self.degrees.iter().sum();
        let (mut sizes, mut degrees) = (vec![0; groups.len()], vec![0.0; groups.len()]);
        for (&group, degree) in groups.iter().zip(&self.degrees) {
            sizes[group as usize] += 1;
            degrees[group as usize] += degree;
        }
        for _ in 0..MOST_PASSES {
            host.check()?;
            let mut has_moved = false;
            for (row, (edges, degree)) in self.edges.iter().zip(&self.degrees).enumerate() {
                let old = groups[row] as usize;
                if sizes[old] == 1 {
                    continue;
                }
                degrees[old] -= degree;
                let mut ties = BTreeMap::from([(old, 0.0)]);
                edges
                    .iter()
                    .for_each(|(&other, weight)| *ties.entry(groups[other as usize] as usize).or_default() += weight);
                let gain = |group: usize| ties[&group] - degree * degrees[group] / total;
                let new = ties.keys().fold(old, |best, &next| if gain(next) > gain(best) { next } else { best });
                degrees[new] += degree;
                sizes[old] -= 1;
                sizes[new] += 1;
                groups[row] = new as u32;
                has_moved |= new != old;
            }
            if !has_moved {
                break;
            }
        }
        Ok(())
    }
}

/// The places and values of the greatest that are over zero. All are zero afterwards.
fn take_greatest(sums: &mut [f32], count: usize) -> Vec<(u32, f32)> {
    let (mut greatest, mut floor) = (Vec::<(u32, f32)>::new(), 0.0);
    for (place, &sum) in sums.iter().enumerate() {
        if sum > floor {
            greatest.insert(greatest.partition_point(|&(_, its)| its >= sum), (place as u32, sum));
            greatest.truncate(count);
            floor = greatest.get(count - 1).map_or(0.0, |&(_, least)| least);
        }
    }
    sums.fill(0.0);
    greatest
}
