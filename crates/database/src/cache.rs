//! The plan cache that all connections share.
//!
//! A statement sent as text is keyed by its fingerprint: its tokens, with each literal replaced by its class. The
//! binder turns the literals that it can into parameters. The others are pinned: they must have the same text for the
//! plan to be used. So `SELECT a FROM t WHERE id = 7 ORDER BY 1` serves every `id`, but not `ORDER BY 2`. A prepared
//! statement is keyed by its text and the types given for its parameters.
//!
//! An entry also has to match its database's catalog, the settings that shape plans, and the live views that the
//! transaction reads through their queries. A hit reads one shard under a shared lock and never runs the parser.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::{DefaultHashBuilder, HashMap};
use parking_lot::RwLock;
use weir_parser::LiteralToken;
use weir_plan::{LiftedLiteral, Statement};
use weir_types::{Budget, Locale, Reservation, Result, Type, Value};

use crate::session::{Compiled, Conditions, Stamp};

const SHARDS: usize = 16;
/// The cache's size, unless that is more than this share of the memory budget.
const MOST_BYTES: usize = 32 << 20;
const BUDGET_SHARE: usize = 32;
/// What a plan costs however small it is, with the operators that wait for its next run. It caps the cache at 4,096.
const ENTRY_BYTES: usize = 8 << 10;
/// A longer statement is nearly always a list of values that will not come again.
const LONGEST_TEXT: usize = 16 << 10;
/// Plans for one key that differ in their pinned literals or conditions. The oldest makes room.
const VARIANTS: usize = 16;

pub struct PlanCache {
    shard_bytes: usize,
    hasher: DefaultHashBuilder,
    shards: [RwLock<Shard>; SHARDS],
}

/// What a statement is looked up by. A connection reuses one, for its buffers.
#[derive(Default)]
pub struct Key {
    /// Empty for a statement that is not to be cached.
    bytes: Vec<u8>,
    tokens: Vec<LiteralToken>,
}

/// What became of each literal token of a statement, by its index.
#[derive(Default)]
pub struct Literals {
    lifted: Vec<(usize, LiftedLiteral)>,
    pinned: Vec<(usize, String)>,
    /// What none of the lifted ones may be, since the statement might then repeat a live view's query.
    avoided: BTreeSet<String>,
}

struct Shard {
    buckets: HashMap<u64, Vec<Entry>>,
    memory: Reservation,
}

struct Entry {
    key: Box<[u8]>,
    text: Box<str>,
    plan: Arc<Compiled>,
    /// The plan's hits when room was last made.
    hits_before: u64,
}

impl PlanCache {
    pub fn new(budget: &Budget) -> PlanCache {
        let shard = |_| RwLock::new(Shard { buckets: HashMap::new(), memory: budget.reservation() });
        let shard_bytes = (MOST_BYTES.min(budget.limit() / BUDGET_SHARE) / SHARDS).max(Budget::STEP);
        PlanCache { shard_bytes, hasher: DefaultHashBuilder::default(), shards: std::array::from_fn(shard) }
    }

    pub fn get(&self, key: &Key, conditions: Conditions<'_>) -> Option<Arc<Compiled>> {
        let (hash, shard) = self.locate(key)?;
        let shard = shard.read();
        let entry = shard.buckets.get(&hash)?.iter().find(|entry| {
            *entry.key == *key.bytes && entry.plan.holds_for(conditions) && entry.plan.literals.match_tokens(key)
        })?;
        entry.plan.hits.fetch_add(1, Relaxed);
        Some(entry.plan.clone())
    }

    pub fn insert(&self, key: &Key, text: &str, plan: Arc<Compiled>) {
        let Some((hash, shard)) = self.locate(key) else { return };
        let (stamp, entry) = (plan.stamp, Entry { key: key.bytes[..].into(), text: text.into(), plan, hits_before: 0 });
        if entry.bytes() > self.shard_bytes {
            return;
        }
        let mut shard = shard.write();
        if shard.memory.bytes() + entry.bytes() > self.shard_bytes {
            shard.make_room(stamp, (self.shard_bytes / 4 * 3).min(self.shard_bytes - entry.bytes()));
        }
        let Shard { buckets, memory } = &mut *shard;
        let bucket = buckets.entry(hash).or_default();
        let others = memory.bytes() - bucket.iter().map(Entry::bytes).sum::<usize>();
        bucket.retain(|old| !old.plan.is_obsolete(stamp));
        bucket.truncate(VARIANTS - 1);
        bucket.insert(0, entry);
        memory.resize(others + bucket.iter().map(Entry::bytes).sum::<usize>());
    }

    /// The plans that hold for this version of the catalog, each with the text that it was made from.
    pub fn list(&self, stamp: Stamp) -> Vec<(String, Arc<Compiled>)> {
        let mut plans = Vec::new();
        for shard in &self.shards {
            let shard = shard.read();
            let current = shard.buckets.values().flatten().filter(|entry| !entry.plan.is_obsolete(stamp));
            plans.extend(current.map(|entry| (entry.text.to_string(), entry.plan.clone())));
        }
        plans
    }

    fn locate(&self, key: &Key) -> Option<(u64, &RwLock<Shard>)> {
        let hash = key.is_cacheable().then(|| self.hasher.hash_one(&key.bytes))?;
        Some((hash, &self.shards[hash as usize % SHARDS]))
    }
}

impl Key {
    /// Keys a statement that starts at `offset` in the text that was parsed.
    pub fn set_fingerprint(&mut self, text: &str, offset: usize) {
        self.bytes.clear();
        self.tokens.clear();
        if text.len() > LONGEST_TEXT || weir_parser::fingerprint(text, &mut self.bytes, &mut self.tokens).is_err() {
            return self.bytes.clear();
        }
        self.bytes.push(b'F');
        self.tokens.iter_mut().for_each(|token| token.position += offset);
    }

    pub fn set_prepared(&mut self, text: &str, types: &[Type]) {
        self.bytes.clear();
        self.tokens.clear();
        if text.len() + 8 * types.len() > LONGEST_TEXT {
            return;
        }
        self.bytes.extend(text.as_bytes());
        for ty in types {
            self.bytes.extend(ty.oid().to_le_bytes());
            self.bytes.extend(ty.modifier().to_le_bytes());
        }
        self.bytes.extend(text.len().to_le_bytes());
        self.bytes.push(b'P');
    }

    pub fn is_cacheable(&self) -> bool {
        !self.bytes.is_empty()
    }
}

impl Literals {
    /// `None` if a lifted literal is not one of the statement's tokens.
    pub fn new(statement: &Statement, key: &Key) -> Option<Literals> {
        let mut pinned: Vec<_> = key.tokens.iter().map(Some).collect();
        let mut place = |literal: &LiftedLiteral| {
            let index = key.tokens.binary_search_by_key(&literal.position, |token| token.position).ok()?;
            pinned[index] = None;
            Some((index, *literal))
        };
        let lifted = statement.literals.iter().map(&mut place).collect::<Option<_>>()?;
        let pinned = pinned.iter().enumerate().filter_map(|(index, token)| Some((index, (*token)?.text.clone())));
        Some(Literals { lifted, pinned: pinned.collect(), avoided: statement.view_literals.clone() })
    }

    /// The plan's parameters, for a statement with the fingerprint that the plan was made for.
    pub fn values(&self, key: &Key, locale: &Locale) -> Result<Vec<Value>> {
        let value = |(index, literal): &(usize, LiftedLiteral)| {
            let token = &key.tokens[*index];
            literal.value(&token.text, locale).map_err(|error| error.at(token.position))
        };
        self.lifted.iter().map(value).collect()
    }

    fn match_tokens(&self, key: &Key) -> bool {
        self.pinned.iter().all(|(index, text)| key.tokens.get(*index).is_some_and(|token| token.text == *text))
            && (self.avoided.is_empty()
                || !self.lifted.iter().any(|(index, _)| self.avoided.contains(&key.tokens[*index].text)))
    }
}

impl Shard {
    /// Keeps the plans that have been used since the last time, as far as they fit in `kept_bytes`.
    fn make_room(&mut self, stamp: Stamp, kept_bytes: usize) {
        let mut bytes = 0;
        self.buckets.retain(|_, bucket| {
            bucket.retain_mut(|entry| {
                let hits = entry.plan.hits.load(Relaxed);
                let used = std::mem::replace(&mut entry.hits_before, hits) < hits;
                let keep = used && !entry.plan.is_obsolete(stamp) && bytes + entry.bytes() <= kept_bytes;
                bytes += if keep { entry.bytes() } else { 0 };
                keep
            });
            !bucket.is_empty()
        });
        self.memory.resize(bytes);
    }
}

impl Entry {
    fn bytes(&self) -> usize {
        (self.key.len() + self.text.len() + self.plan.bytes).max(ENTRY_BYTES)
    }
}
