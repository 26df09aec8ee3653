//! The keys of a capture, in bounded memory: some of each shape, and a uniform sample of their uses.

use foldhash::HashMap;
use index_vec::IndexVec;
use keyschema_compiler::RedisType;

use super::operation::MAX_KEY_BYTES;
use crate::shapes::{ShapeId, Shapes, learner, mask};

index_vec::define_index_type! {
    /// An index into the sampled keys.
    pub struct KeyId = u32;
}

/// A bit set of the Redis types that every command so far allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u32);

impl Types {
    pub const ANY: Self = Self(u32::MAX);

    fn of(types: &[RedisType]) -> Self {
        Self(types.iter().fold(0, |bits, &each| bits | 1 << each as u32))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn only(self) -> Option<RedisType> {
        RedisType::ALL.iter().copied().find(|&each| Self::of(&[each]) == self)
    }
}

const MAX_KEYS_PER_SHAPE: usize = 1000;
/// The limit in bytes for the kept keys.
const MEMORY: usize = 12 << 20;
/// Applies once half of `MEMORY` is used, so that shapes that appear late still get some keys.
const MAX_KEYS_PER_SHAPE_LOW_MEMORY: usize = 4;
/// An estimate of the bytes that a kept key costs besides its text.
const KEY_OVERHEAD: usize = 250;
const SAMPLED_USES: usize = 30_000;
/// The start of a key is usually enough for its tag and its shape.
const MAX_SAMPLED_KEY_BYTES: usize = 256;

pub struct Inventory {
    shapes: Shapes,
    /// By shape.
    evidence: Vec<Evidence>,
    pub keys: HashMap<Box<[u8]>, ShapeId>,
    /// Some keys may not be among `keys`.
    pub is_sample: bool,
    memory: usize,
    /// How often a command has named a key.
    pub uses: u64,
    /// A reservoir sample of those uses.
    pub sampled_uses: Vec<Box<[u8]>>,
    rng: fastrand::Rng,
}

#[derive(Clone, Copy)]
struct Evidence {
    types: Types,
    keys: usize,
    has_irregular_key: bool,
}

impl Default for Inventory {
    fn default() -> Self {
        let (shapes, evidence, keys, sampled_uses) = Default::default();
        Self {
            shapes,
            evidence,
            keys,
            is_sample: false,
            memory: 0,
            uses: 0,
            sampled_uses,
            rng: fastrand::Rng::with_seed(1),
        }
    }
}

impl Inventory {
    pub fn shape_of(&mut self, key: &[u8]) -> ShapeId {
        self.shapes.of(key)
    }

    /// Records a command that needs `key` to have one of `types`.
    pub fn note_use(&mut self, key: &[u8], types: &[RedisType]) -> ShapeId {
        let (shape, is_regular) = self.shapes.classify(key);
        let key = &key[..key.len().min(MAX_KEY_BYTES)];
        if self.evidence.len() <= shape.0 {
            self.evidence
                .resize(shape.0 + 1, Evidence { types: Types::ANY, keys: 0, has_irregular_key: false });
        }
        let evidence = &mut self.evidence[shape.0];
        evidence.types = evidence.types.and(Types::of(types));
        // One id such as `007` decides its field's type, however late it comes.
        let is_first_irregular = !is_regular && !evidence.has_irregular_key;
        evidence.has_irregular_key |= !is_regular;
        let max_keys =
            if self.memory < MEMORY / 2 { MAX_KEYS_PER_SHAPE } else { MAX_KEYS_PER_SHAPE_LOW_MEMORY };
        self.is_sample |= evidence.keys >= max_keys || self.memory >= MEMORY;
        if (evidence.keys < max_keys || is_first_irregular)
            && self.memory < MEMORY
            && !self.keys.contains_key(key)
        {
            self.keys.insert(key.into(), shape);
            evidence.keys += 1;
            self.memory += 2 * key.len() + KEY_OVERHEAD;
        }

        self.uses += 1;
        let start = || key[..key.len().min(MAX_SAMPLED_KEY_BYTES)].into();
        if self.sampled_uses.len() < SAMPLED_USES {
            self.sampled_uses.push(start());
        } else if let Some(replaced) = self.sampled_uses.get_mut(self.rng.u64(..self.uses) as usize) {
            *replaced = start();
        }
        shape
    }

    /// The shape of each bucket's keys, once the learner has seen all that were kept.
    pub fn learn_shapes(&self) -> impl Fn(ShapeId) -> String {
        let mut kept = Vec::from_iter(&self.keys);
        kept.sort_unstable();
        let keys = IndexVec::from_iter(kept.iter().map(|&(key, _)| (&**key, Types::ANY)));
        let mut learnt = HashMap::<ShapeId, Option<String>>::default();
        for ((key, &bucket), variables) in kept.into_iter().zip(learner::variables(&keys, [].into_iter())) {
            let mut masked = key.to_vec();
            for (range, kind) in variables.into_iter().rev() {
                masked.splice(range, [kind as u8]);
            }
            let shape = mask::spell(&masked);
            // If a bucket's keys get different shapes, it falls back to the bucket's own shape.
            let agreed = learnt.entry(bucket).or_insert_with(|| Some(shape.clone()));
            if *agreed != Some(shape) {
                *agreed = None;
            }
        }
        move |bucket| learnt.get(&bucket).cloned().flatten().unwrap_or_else(|| self.shapes.spell(bucket))
    }

    pub fn types_of(&self, shape: ShapeId) -> Types {
        self.evidence.get(shape.0).map_or(Types::ANY, |evidence| evidence.types)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_chance_digits_do_not_make_shapes_of_their_own() {
        let (mut rng, mut inventory) = (fastrand::Rng::with_seed(3), Inventory::default());
        let keys = (0..3000).map(|turn| match turn % 3 {
            0 => format!("user:{}:inbox", (0..6).map(|_| rng.lowercase()).collect::<String>()),
            1 => format!("blob:{:08x}", rng.u32(..) | 0x100),
            _ => format!("order:{turn}:{}", ["items", "status"][turn % 2]),
        });
        let keys =
            keys.filter(|key| key.starts_with("user") || key.contains(|found: char| found.is_ascii_digit()));
        let buckets = Vec::from_iter(keys.map(|key| inventory.note_use(key.as_bytes(), RedisType::ALL)));
        let shapes = std::collections::BTreeSet::from_iter(buckets.into_iter().map(inventory.learn_shapes()));
        assert_eq!(
            Vec::from_iter(shapes),
            ["blob:<hash>", "order:<id>:items", "order:<id>:status", "user:<name>:inbox"]
        );
    }
}
