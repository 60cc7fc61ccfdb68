//! An ordered set of entries: byte strings that end in a row id.
//!
//! It is a B-tree that always has three levels: a root, branches and leaves. The root grows without splitting, which
//! costs little, as it has one child for some 50,000 entries. Neighbours that have shrunk are joined, so memory follows
//! the number of entries down as well as up. A change touches one leaf, and seldom its neighbour and the two levels
//! above, so the latch around the tree is never held for long.

mod leaf;
mod level;
#[cfg(test)]
mod tests;

pub(super) use self::leaf::{Leaf, Unpacked, shared_len};
pub(super) use self::level::head;
use self::level::{Fence, Level, fence_bytes};

/// Small in tests, so that a few thousand entries split and join branches.
const BRANCH_LEAVES: usize = if cfg!(test) { 8 } else { 256 };

type Branch = Level<Leaf>;

/// No branch is empty. A leaf is empty only if it is alone in the tree. A branch's fence is that of its first leaf.
pub(super) struct Tree {
    root: Level<Branch>,
    bytes: usize,
}

impl Tree {
    /// `entries` ascend, with no repeats.
    pub fn of_sorted<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Tree {
        Tree::of_leaves(Leaf::pack_all(entries))
    }

    /// `leaves` ascend, and none is empty.
    pub fn of_leaves(leaves: Vec<Leaf>) -> Tree {
        let mut fences = vec![Fence::new()];
        fences.extend(leaves.windows(2).map(|pair| fence_between(&pair[0], &pair[1])));
        let mut left = fences.len();
        let mut tree = Tree { root: Level::with_capacity(left.div_ceil(BRANCH_LEAVES)), bytes: 0 };
        let mut leaves = fences.into_iter().zip(leaves.into_iter().chain([Leaf::default()]));
        while left > 0 {
            let mut branch = Branch::with_capacity(left.min(BRANCH_LEAVES));
            for (fence, leaf) in leaves.by_ref().take(BRANCH_LEAVES) {
                tree.bytes += fence_bytes(&fence) + leaf.heap_bytes();
                branch.insert(branch.len(), fence, leaf);
            }
            left -= branch.len();
            tree.add_branch(tree.root.len(), branch);
        }
        tree
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.root.heap_bytes()
    }

    /// Whether `bytes` sort after every entry. Keys that arrive in order so need no search.
    pub fn is_past_end(&self, bytes: &[u8]) -> bool {
        let last = self.root.children.last().and_then(|branch| branch.children.last());
        last.is_some_and(|leaf| leaf.len() > 0 && leaf.compare(leaf.len() - 1, bytes).is_lt())
    }

    pub fn insert(&mut self, entry: &[u8]) {
        let is_last = self.is_past_end(entry);
        let (upper, lower) = if is_last { self.last_place() } else { self.place(entry) };
        let branch = &mut self.root.children[upper];
        let leaf = &mut branch.children[lower];
        let Err(at) = (if is_last { Err(leaf.len()) } else { leaf.find(entry) }) else { return };
        self.bytes -= leaf.heap_bytes();
        if !leaf.is_full() {
            leaf.insert(at, entry);
            self.bytes += leaf.heap_bytes();
            return;
        }
        // Keys that arrive in order, rising or falling, leave full leaves behind them.
        let right = if is_last {
            leaf.shrink();
            Leaf::pack(&[entry])
        } else {
            leaf.insert(at, entry);
            leaf.split_off(if (upper, lower, at) == (0, 0, 0) { 1 } else { leaf.len() / 2 })
        };
        let fence = fence_between(leaf, &right);
        self.bytes += leaf.heap_bytes() + right.heap_bytes() + fence_bytes(&fence);
        self.bytes -= branch.heap_bytes();
        branch.insert(lower + 1, fence, right);
        let split = (branch.len() > BRANCH_LEAVES).then(|| branch.split_off(branch.len() / 2));
        self.bytes += branch.heap_bytes();
        if let Some(split) = split {
            self.add_branch(upper + 1, split);
        }
    }

    pub fn remove(&mut self, entry: &[u8]) {
        let (mut upper, mut lower) = self.place(entry);
        let leaf = &mut self.root.children[upper].children[lower];
        let Ok(at) = leaf.find(entry) else { return };
        self.bytes -= leaf.heap_bytes();
        leaf.remove(at);
        self.bytes += leaf.heap_bytes();

        // Branches go first, so that a leaf which is alone in its branch gets a neighbour.
        let is_small = |a: &Branch, b: &Branch| a.len().min(b.len()) == 1 || a.len() + b.len() <= BRANCH_LEAVES / 2;
        if let Some(left) = joinable(&self.root.children, upper, is_small) {
            lower += if left < upper { self.root.children[left].len() } else { 0 };
            upper = left;
            self.join_branches(left);
        }
        let branch = &mut self.root.children[upper];
        let Some(left) = joinable(&branch.children, lower, Leaf::can_join) else { return };
        self.bytes -= branch.heap_bytes() + branch.children[left].heap_bytes();
        let (fence, right) = branch.remove(left + 1);
        self.bytes -= fence_bytes(&fence) + right.heap_bytes();
        branch.children[left].join(&right);
        self.bytes += branch.heap_bytes() + branch.children[left].heap_bytes();
    }

    /// Visits the entries from `start` on, until `visit` returns false.
    pub fn ascend(&self, start: &[u8], mut visit: impl FnMut(&[u8]) -> bool) {
        let (upper, lower) = self.place(start);
        let leaves = &self.root.children[upper].children;
        if leaves[lower].visit(leaves[lower].lower_bound(start)..leaves[lower].len(), &mut visit) {
            let later = self.root.children[upper + 1..].iter().flat_map(|branch| &branch.children);
            leaves[lower + 1..].iter().chain(later).all(|leaf| leaf.visit(0..leaf.len(), &mut visit));
        }
    }

    /// Visits the entries below `end`, or all, from the greatest down, until `visit` returns false.
    pub fn descend(&self, end: Option<&[u8]>, mut visit: impl FnMut(&[u8]) -> bool) {
        let (upper, lower) = end.map_or_else(|| self.last_place(), |end| self.place(end));
        let leaves = &self.root.children[upper].children;
        let below = end.map_or(leaves[lower].len(), |end| leaves[lower].lower_bound(end));
        if leaves[lower].visit((0..below).rev(), &mut visit) {
            let earlier = self.root.children[..upper].iter().flat_map(|branch| &branch.children);
            earlier.chain(&leaves[..lower]).rev().all(|leaf| leaf.visit((0..leaf.len()).rev(), &mut visit));
        }
    }

    /// The branch, and the leaf in it, where `bytes` belong.
    #[inline]
    fn place(&self, bytes: &[u8]) -> (usize, usize) {
        let upper = self.root.find(bytes);
        (upper, self.root.children[upper].find(bytes))
    }

    fn last_place(&self) -> (usize, usize) {
        let upper = self.root.len() - 1;
        (upper, self.root.children[upper].len() - 1)
    }

    fn add_branch(&mut self, at: usize, branch: Branch) {
        let fence = branch.fence(0).clone();
        self.bytes += fence_bytes(&fence) + branch.heap_bytes();
        self.root.insert(at, fence, branch);
    }

    fn join_branches(&mut self, left: usize) {
        let (fence, right) = self.root.remove(left + 1);
        let left = &mut self.root.children[left];
        self.bytes -= fence_bytes(&fence) + right.heap_bytes() + left.heap_bytes();
        left.append(right);
        self.bytes += left.heap_bytes();
    }
}

/// The shortest string that is above all of `left` and not above any of `right`.
fn fence_between(left: &Leaf, right: &Leaf) -> Fence {
    let (below, above) = (left.entry(left.len() - 1), right.entry(0));
    Fence::from_slice(&above[..=shared_len(&below, &above)])
}

/// The first of two neighbours that `can_join`, one of which is at `at`.
fn joinable<T>(children: &[T], at: usize, can_join: impl Fn(&T, &T) -> bool) -> Option<usize> {
    let mut lefts = at.saturating_sub(1)..(at + 1).min(children.len() - 1);
    lefts.find(|left| can_join(&children[*left], &children[left + 1]))
}
