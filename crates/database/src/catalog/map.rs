//! A hash map whose copies share storage, so that a change to the catalog does not copy all of it.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use hashbrown::HashMap;

/// With 100,000 objects, a change copies some 800 entries.
const SHARDS: usize = 128;

#[derive(Clone)]
pub struct SharedMap<K, V>(Vec<Arc<HashMap<K, V>>>);

impl<K: Clone + Eq + Hash, V: Clone> SharedMap<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0[shard(key)].get(key)
    }

    /// The part of the map that holds `key`, unshared.
    fn part_mut(&mut self, key: &K) -> &mut HashMap<K, V> {
        Arc::make_mut(&mut self.0[shard(key)])
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.part_mut(&key).insert(key, value);
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.part_mut(key).remove(key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().flat_map(|shard| shard.values())
    }
}

impl<K: Clone + Eq + Hash, V: Copy + Ord> SharedMap<K, BTreeSet<V>> {
    pub fn members(&self, key: &K) -> impl Iterator<Item = V> + use<'_, K, V> {
        self.get(key).into_iter().flatten().copied()
    }

    pub fn join(&mut self, key: K, member: V) {
        self.part_mut(&key).entry(key).or_default().insert(member);
    }

    pub fn leave(&mut self, key: &K, member: V) {
        let part = self.part_mut(key);
        if part.get_mut(key).is_some_and(|members| members.remove(&member) && members.is_empty()) {
            part.remove(key);
        }
    }
}

impl<K, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        SharedMap(std::iter::repeat_n(Arc::default(), SHARDS).collect())
    }
}

fn shard(key: &impl Hash) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize % SHARDS
}
