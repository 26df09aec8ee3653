//! The operations of a capture, in bounded memory. Each kind is counted exactly. All of its operations are kept
//! until the memory limit is reached, and after that a uniform sample.

use foldhash::HashMap;

use super::operation::{Failure, Operation};
use crate::shapes::ShapeId;

const MEMORY: usize = 28 << 20;
/// Batches (such as MGET) over more shapes than this count as one kind, so that each mix of shapes is not a new one.
const MAX_SHAPES_OF_A_BATCH: usize = 2;

/// What the operations of one kind have in common. The lists are sorted, and have each item once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Signature {
    failure: Option<Failure>,
    commands: Vec<&'static str>,
    shapes: Vec<ShapeId>,
}

struct Kind {
    failure: Option<Failure>,
    count: u64,
    kept: Vec<Operation>,
}

/// An operation that was kept.
pub struct Sample<'a> {
    /// `None` for several keys in one slot, which a plan must keep together.
    pub failure: Option<Failure>,
    pub operation: &'a Operation,
    /// How many of the capture's operations it stands for.
    pub weight: u64,
}

pub struct Samples {
    kinds: Vec<Kind>,
    by_signature: HashMap<Signature, usize>,
    /// Failing operations of kinds that did not fit in memory.
    pub ungrouped: u64,
    max_per_kind: usize,
    memory: usize,
    /// The memory for the first operation of each kind, which thinning cannot free.
    min_memory: usize,
    rng: fastrand::Rng,
    /// The current operation's signature: a buffer that is reused.
    signature: Signature,
}

impl Default for Samples {
    fn default() -> Self {
        let (kinds, by_signature, signature, ungrouped, memory, min_memory) = Default::default();
        let rng = fastrand::Rng::with_seed(2);
        Self { kinds, by_signature, ungrouped, max_per_kind: usize::MAX, memory, min_memory, rng, signature }
    }
}

impl Samples {
    pub fn record(&mut self, failure: Option<Failure>, operation: &Operation) {
        if failure.is_none() && operation.keys().len() < 2 {
            return;
        }
        let Signature { commands, shapes, .. } = &mut self.signature;
        commands.clear();
        commands.extend(operation.commands.iter().map(|command| command.name));
        commands.sort_unstable();
        shapes.clear();
        shapes.extend(operation.keys().map(|key| key.shape));
        shapes.sort_unstable();
        shapes.dedup();
        if shapes.len() > MAX_SHAPES_OF_A_BATCH && operation.substitute(failure).is_some() {
            shapes.clear();
        }
        self.signature.failure = failure;

        // Passing operations get a lower limit, so that they cannot crowd out failing ones.
        let limit = if failure.is_some() { MEMORY / 2 } else { MEMORY / 4 };
        let index = match self.by_signature.get(&self.signature) {
            Some(&index) => index,
            None if self.min_memory > limit => return self.ungrouped += u64::from(failure.is_some()),
            None => {
                self.min_memory += operation.size();
                self.kinds.push(Kind { failure, count: 0, kept: Vec::new() });
                self.by_signature.insert(self.signature.clone(), self.kinds.len() - 1);
                self.kinds.len() - 1
            }
        };
        let kind = &mut self.kinds[index];
        kind.count += 1;
        if kind.kept.len() < self.max_per_kind {
            kind.kept.push(operation.clone());
            self.memory += operation.size();
        } else if let Some(replaced) = kind.kept.get_mut(self.rng.u64(..kind.count) as usize) {
            self.memory = self.memory + operation.size() - replaced.size();
            *replaced = operation.clone();
        }
        while self.memory > MEMORY && self.max_per_kind > 1 {
            self.thin_out();
        }
    }

    fn thin_out(&mut self) {
        self.max_per_kind = self.kinds.iter().map(|kind| kind.kept.len() * 3 / 4).fold(1, usize::max);
        for kind in self.kinds.iter_mut().filter(|kind| kind.kept.len() > self.max_per_kind) {
            self.rng.shuffle(&mut kind.kept);
            self.memory -= kind.kept.drain(self.max_per_kind..).map(|dropped| dropped.size()).sum::<usize>();
            kind.kept.shrink_to_fit();
        }
    }

    /// The weights of a kind add up to its count.
    pub fn all(&self) -> impl Iterator<Item = Sample<'_>> {
        self.kinds.iter().flat_map(|kind| {
            let kept = kind.kept.len() as u64;
            (0..).zip(&kind.kept).map(move |(index, operation)| Sample {
                failure: kind.failure,
                operation,
                weight: kind.count / kept + u64::from(index < kind.count % kept),
            })
        })
    }
}
