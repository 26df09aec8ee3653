//! The shapes of keys, such as `user:<id>:name`.
//!
//! `mask` finds the ids in one key, and `learner` decides which further words are values. It needs all its keys at
//! once, so [`Shapes`] first sorts a stream of keys into a bounded number of buckets, of which samples are kept.

pub mod learner;
pub mod mask;

use foldhash::{HashMap, HashSet};

use learner::Before;
pub use mask::Kind;
use mask::{is_separator, mask_key};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeId(pub usize);

/// The memory for what is learnt, and again for the cache. With the first used up, what is new
/// has the shape `<bytes>`.
const MEMORY: usize = 6 << 20;
/// Roughly what an entry of a map takes besides its bytes.
const ENTRY: usize = 96;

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

    /// The same, and whether its ids are written as a schema's fields would write them.
    pub fn classify(&mut self, key: &[u8]) -> (ShapeId, bool) {
        let mut masked = std::mem::take(&mut self.scratch);
        masked.clear();
        let is_regular = mask_key(key, &mut masked);
        let id = self.cache.get(&masked[..]).copied().unwrap_or_else(|| {
            let (id, has_names) = self.generalise(&masked);
            // Names hardly ever come twice.
            if !has_names {
                if self.cache_memory > MEMORY {
                    (self.cache, self.cache_memory) = Default::default();
                }
                self.cache_memory += masked.len() + ENTRY;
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
            match self.widened(&shape, segment) {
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
            self.memory += 2 * (shape.len() + ENTRY);
            self.ids.insert(shape[..].into(), ShapeId(self.shapes.len()));
            self.shapes.push(shape.into());
            ShapeId(self.shapes.len() - 1)
        });
        (id, has_names)
    }

    /// Notes that `segment` follows `prefix`, and tells what it should give way to.
    fn widened(&mut self, prefix: &[u8], segment: &[u8]) -> Option<Kind> {
        let has_room = !self.is_full();
        if segment.is_empty() || segment == [Kind::Bytes as u8] {
            return None;
        }
        if has_room && !self.branches.contains_key(prefix) {
            self.memory += prefix.len() + 2 * ENTRY;
            self.branches.insert(prefix.into(), Branches::default());
        }
        let branches = self.branches.get_mut(prefix)?;
        if has_room && !branches.holds_names && !branches.segments.contains(segment) {
            self.memory += segment.len() + ENTRY;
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
