//! The shapes of keys, such as `user:<id>:name`.
//!
//! `mask` finds the ids in one key, and `learner` decides which further words are values. It needs all its keys at
//! once, so [`Shapes`] first sorts a stream of keys into a bounded number of buckets, of which samples are kept.

pub mod learner;
pub mod mask;
mod thresholds;

use foldhash::{HashMap, HashSet};

pub use mask::Kind;
use mask::{is_separator, mask_key};
use thresholds::Before;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeId(pub usize);

/// The limit in bytes for the shapes, and separately for the cache. Once the shapes reach it, every new shape
/// becomes `<bytes>`.
const MEMORY: usize = 6 << 20;
/// Roughly what an entry of a map takes besides its bytes.
const ENTRY_OVERHEAD: usize = 96;

/// The segments seen after one prefix.
#[derive(Default)]
struct Branches {
    segments: HashSet<Box<[u8]>>,
    holds_names: bool,
}

#[derive(Default)]
pub struct Shapes {
    shapes: Vec<Box<[u8]>>,
    ids: HashMap<Box<[u8]>, ShapeId>,
    branches: HashMap<Box<[u8]>, Branches>,
    memory: usize,
    /// By masked key.
    cache: HashMap<Box<[u8]>, ShapeId>,
    cache_memory: usize,
    scratch: Vec<u8>,
}

impl Shapes {
    /// The bucket of `key`.
    pub fn of(&mut self, key: &[u8]) -> ShapeId {
        self.classify(key).0
    }

    /// The bucket of `key`, and whether its ids are canonical (see [`mask::is_canonical`]).
    pub fn classify(&mut self, key: &[u8]) -> (ShapeId, bool) {
        let mut masked = std::mem::take(&mut self.scratch);
        masked.clear();
        let is_regular = mask_key(key, &mut masked);
        let id = self.cache.get(&masked[..]).copied().unwrap_or_else(|| {
            let (id, has_names) = self.generalise(&masked);
            // Keys with a `<name>` rarely repeat, so they would only fill the cache.
            if !has_names {
                if self.cache_memory > MEMORY {
                    (self.cache, self.cache_memory) = Default::default();
                }
                self.cache_memory += masked.len() + ENTRY_OVERHEAD;
                self.cache.insert(masked[..].into(), id);
            }
            id
        });
        self.scratch = masked;
        (id, is_regular)
    }

    /// Whether memory ran out, so that `<bytes>` stands for shapes that were not told apart.
    fn is_full(&self) -> bool {
        self.memory > MEMORY
    }

    pub fn spell(&self, id: ShapeId) -> String {
        mask::spell(&self.shapes[id.0])
    }

    fn generalise(&mut self, masked: &[u8]) -> (ShapeId, bool) {
        let (mut shape, mut has_names) = (Vec::with_capacity(masked.len()), false);
        for (segment, separator) in segments(masked) {
            match self.record_segment(&shape, segment) {
                Some(kind) => {
                    shape.push(kind as u8);
                    has_names |= kind == Kind::Name;
                }
                None => shape.extend_from_slice(segment),
            }
            shape.extend(separator);
        }
        if self.is_full() && !self.ids.contains_key(&shape[..]) {
            shape = vec![Kind::Bytes as u8];
        }
        let id = self.ids.get(&shape[..]).copied().unwrap_or_else(|| {
            self.memory += 2 * (shape.len() + ENTRY_OVERHEAD);
            self.ids.insert(shape[..].into(), ShapeId(self.shapes.len()));
            self.shapes.push(shape.into());
            ShapeId(self.shapes.len() - 1)
        });
        (id, has_names)
    }

    /// Records that `segment` follows `prefix`. Returns the kind of variable that replaces it, if any.
    fn record_segment(&mut self, prefix: &[u8], segment: &[u8]) -> Option<Kind> {
        let has_memory = !self.is_full();
        if segment.is_empty() || segment == [Kind::Bytes as u8] {
            return None;
        }
        if has_memory && !self.branches.contains_key(prefix) {
            self.memory += prefix.len() + 2 * ENTRY_OVERHEAD;
            self.branches.insert(prefix.into(), Branches::default());
        }
        let branches = self.branches.get_mut(prefix)?;
        if has_memory && !branches.holds_names && !branches.segments.contains(segment) {
            self.memory += segment.len() + ENTRY_OVERHEAD;
            branches.segments.insert(segment.into());
            let before = if prefix.is_empty() { Before::Nothing } else { Before::Word };
            branches.holds_names = branches.segments.len() > before.thresholds().always;
        }
        branches.holds_names.then_some(Kind::Name)
    }
}

/// Each segment, with the separator after it.
fn segments(text: &[u8]) -> impl Iterator<Item = (&[u8], Option<u8>)> {
    let mut end = 0;
    text.split(|&byte| is_separator(byte)).map(move |segment| {
        end += segment.len() + 1;
        (segment, text.get(end - 1).copied())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_stays_bounded_when_nothing_repeats() {
        let (mut shapes, mut rng) = (Shapes::default(), fastrand::Rng::with_seed(4));
        for _ in 0..20_000 {
            let key: Vec<u8> = (0..60).flat_map(|_| [rng.lowercase() as u8, b':']).collect();
            shapes.of(&key);
        }
        assert!(shapes.is_full() && shapes.memory < MEMORY + (1 << 20));
        assert!(shapes.shapes.len() < 5000);
    }
}
