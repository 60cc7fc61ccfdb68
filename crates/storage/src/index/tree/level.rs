//! A list of children, each of which holds the entries from its fence up to the next one's.

use smallvec::SmallVec;

/// Most fences are a few bytes long, and so take no allocation.
pub(super) type Fence = SmallVec<[u8; 16]>;

pub(super) struct Level<T> {
    /// The first eight bytes of each fence, which decide most of a search within a few cache lines.
    heads: Vec<u64>,
    fences: Vec<Fence>,
    pub children: Vec<T>,
}

impl<T> Level<T> {
    pub const CHILD_BYTES: usize = size_of::<u64>() + size_of::<Fence>() + size_of::<T>();

    pub fn with_capacity(len: usize) -> Level<T> {
        Level { heads: Vec::with_capacity(len), fences: Vec::with_capacity(len), children: Vec::with_capacity(len) }
    }

    pub fn len(&self) -> usize {
        self.children.len()
    }

    /// Without what the fences and the children have allocated.
    pub fn heap_bytes(&self) -> usize {
        Self::CHILD_BYTES * self.children.capacity()
    }

    pub fn fence(&self, at: usize) -> &Fence {
        &self.fences[at]
    }

    /// The child where `bytes` belong. The first takes all that is below the second, whatever its own fence is.
    #[inline]
    pub fn find(&self, bytes: &[u8]) -> usize {
        let wanted = head(bytes);
        let end = self.heads.partition_point(|head| *head <= wanted);
        if end == 0 || self.heads[end - 1] < wanted {
            return end.saturating_sub(1);
        }
        let tied = self.heads[..end].partition_point(|head| *head < wanted);
        (tied + self.fences[tied..end].partition_point(|fence| &fence[..] <= bytes)).saturating_sub(1)
    }

    pub fn insert(&mut self, at: usize, fence: Fence, child: T) {
        if self.len() == self.children.capacity() {
            self.reserve(self.len() / 4 + 1);
        }
        self.heads.insert(at, head(&fence));
        self.fences.insert(at, fence);
        self.children.insert(at, child);
    }

    pub fn remove(&mut self, at: usize) -> (Fence, T) {
        self.heads.remove(at);
        let removed = (self.fences.remove(at), self.children.remove(at));
        if self.len() < self.children.capacity() / 2 {
            self.shrink();
        }
        removed
    }

    pub fn split_off(&mut self, at: usize) -> Level<T> {
        let (heads, fences) = (self.heads.split_off(at), self.fences.split_off(at));
        let right = Level { heads, fences, children: self.children.split_off(at) };
        self.shrink();
        right
    }

    pub fn append(&mut self, right: Level<T>) {
        self.reserve(right.len());
        self.heads.extend(right.heads);
        self.fences.extend(right.fences);
        self.children.extend(right.children);
    }

    fn reserve(&mut self, more: usize) {
        self.heads.reserve_exact(more);
        self.fences.reserve_exact(more);
        self.children.reserve_exact(more);
    }

    fn shrink(&mut self) {
        self.heads.shrink_to_fit();
        self.fences.shrink_to_fit();
        self.children.shrink_to_fit();
    }
}

/// The first eight bytes as a number, filled up with zeros. A lower head means a lower string.
#[inline]
pub(in crate::index) fn head(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(first) => u64::from_be_bytes(*first),
        None => bytes.iter().zip((0..8).rev()).fold(0, |head, (byte, place)| head | u64::from(*byte) << (8 * place)),
    }
}

pub(super) fn fence_bytes(fence: &Fence) -> usize {
    if fence.spilled() { fence.capacity() } else { 0 }
}
