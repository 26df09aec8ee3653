//! Sorts any number of keys into a bounded number of shapes, such as `user:<id>:name`.

pub mod mask;

use foldhash::{HashMap, HashSet};
pub use mask::Kind;
use mask::{is_separator, mask_key};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeId(pub usize);

/// Past this many different segments in one place, they are taken for names rather than words.
/// The first place has more, since every family starts there.
const MAX_WORDS: usize = 100;
const MAX_FIRST_WORDS: usize = 500;
/// The memory for what is learnt, and again for the cache. With the first used up, what is new
/// has the shape `<bytes>`.
const MEMORY: usize = 6 << 20;
/// Roughly what an entry of a map takes besides its bytes.
const ENTRY: usize = 96;

/// The segments seen after one beginning.
#[derive(Default)]
struct Place {
    segments: HashSet<Box<[u8]>>,
    holds_names: bool,
}

#[derive(Default)]
pub struct Shapes {
    shapes: Vec<Box<[u8]>>,
    ids: HashMap<Box<[u8]>, ShapeId>,
    places: HashMap<Box<[u8]>, Place>,
    memory: usize,
    /// By masked key.
    cache: HashMap<Box<[u8]>, ShapeId>,
    cache_memory: usize,
    scratch: Vec<u8>,
}

impl Shapes {
    /// The shape of `key` as far as is known yet. See [`Self::settle`].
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

    /// For each shape given out so far, the one that it has turned out to be.
    pub fn settle(&mut self) -> Vec<ShapeId> {
        let mut settled: Vec<_> = (0..self.shapes.len()).map(ShapeId).collect();
        // Merging shapes can fill a place further on, so this takes a few rounds.
        loop {
            let next: Vec<_> =
                settled.iter().map(|id| self.generalise(&self.shapes[id.0].clone()).0).collect();
            if next == settled {
                return settled;
            }
            settled = next;
        }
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

    /// Notes that `segment` follows `beginning`, and tells what it should give way to.
    fn widened(&mut self, beginning: &[u8], segment: &[u8]) -> Option<Kind> {
        let has_room = !self.is_full();
        if segment.is_empty() || segment == [Kind::Bytes as u8] {
            return None;
        }
        if has_room && !self.places.contains_key(beginning) {
            self.memory += beginning.len() + 2 * ENTRY;
            self.places.insert(beginning.into(), Place::default());
        }
        let place = self.places.get_mut(beginning)?;
        if has_room && !place.holds_names && !place.segments.contains(segment) {
            self.memory += segment.len() + ENTRY;
            place.segments.insert(segment.into());
            let most = if beginning.is_empty() { MAX_FIRST_WORDS } else { MAX_WORDS };
            place.holds_names = place.segments.len() > most || segment == [Kind::Name as u8];
        }
        if place.holds_names {
            return Some(Kind::Name);
        }
        // By chance, a hash may be all digits and a token all hex.
        let &[marker] = segment else { return None };
        let narrow = Kind::of_marker(marker)?;
        [Kind::Token, Kind::Hash]
            .into_iter()
            .find(|&wide| wide > narrow && place.segments.contains(&[wide as u8][..]))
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

    fn settled(keys: impl Iterator<Item = String>) -> std::collections::BTreeSet<String> {
        let mut shapes = Shapes::default();
        let ids: Vec<_> = keys.map(|key| shapes.of(key.as_bytes())).collect();
        let settled = shapes.settle();
        ids.iter().map(|id| shapes.spell(settled[id.0])).collect()
    }

    #[test]
    fn names_and_chance_digits_do_not_make_shapes_of_their_own() {
        let mut rng = fastrand::Rng::with_seed(3);
        let keys = (0..3000).map(|turn| match turn % 3 {
            0 => format!("user:{}:inbox", (0..6).map(|_| rng.lowercase()).collect::<String>()),
            1 => format!("blob:{:08x}", rng.u32(..) | 0x100),
            _ => format!("order:{turn}:{}", ["items", "status"][turn % 2]),
        });
        let keys =
            keys.filter(|key| key.starts_with("user") || key.contains(|found: char| found.is_ascii_digit()));
        assert_eq!(
            Vec::from_iter(settled(keys)),
            ["blob:<hash>", "order:<id>:items", "order:<id>:status", "user:<name>:inbox"]
        );
    }

    #[test]
    fn memory_stays_bounded_when_nothing_repeats() {
        let (mut shapes, mut rng) = (Shapes::default(), fastrand::Rng::with_seed(4));
        for _ in 0..20_000 {
            let key: Vec<u8> = (0..60).flat_map(|_| [rng.lowercase() as u8, b':']).collect();
            shapes.of(&key);
        }
        assert!(shapes.is_full() && shapes.memory < MEMORY + (1 << 20));
        assert!(shapes.settle().len() < 5000);
    }
}
