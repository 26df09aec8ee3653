//! The operations of a capture, in bounded memory. Each kind is counted exactly. All of its operations are kept
//! while there is room, and after that an even sample.

use foldhash::HashMap;

use super::operation::{Failure, Operation};
use crate::shapes::ShapeId;

const MEMORY: usize = 28 << 20;
/// A batch over more shapes than this is of one kind, whichever they are.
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
    /// `None` for several keys in one slot, which a plan must not part.
    pub failure: Option<Failure>,
    pub operation: &'a Operation,
    /// How many of the capture's operations it stands for.
    pub weight: u64,
}

pub struct Samples {
    kinds: Vec<Kind>,
    by_signature: HashMap<Signature, usize>,
    /// Failing operations of kinds for which there was no room.
    pub ungrouped: u64,
    most_of_a_kind: usize,
    memory: usize,
    /// Of the first operation of each kind, which is never given up.
    least_memory: usize,
    rng: fastrand::Rng,
    /// Of the operation at hand. It keeps its room from one to the next.
    signature: Signature,
}

impl Default for Samples {
    fn default() -> Self {
        let (kinds, by_signature, signature, ungrouped, memory, least_memory) = Default::default();
        let rng = fastrand::Rng::with_seed(2);
        Self {
            kinds,
            by_signature,
            ungrouped,
            most_of_a_kind: usize::MAX,
            memory,
            least_memory,
            rng,
            signature,
        }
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

        // Operations that pass cannot take the room of those that fail.
        let room = if failure.is_some() { MEMORY / 2 } else { MEMORY / 4 };
        let index = match self.by_signature.get(&self.signature) {
            Some(&index) => index,
            None if self.least_memory > room => return self.ungrouped += u64::from(failure.is_some()),
            None => {
                self.least_memory += operation.size();
                self.kinds.push(Kind { failure, count: 0, kept: Vec::new() });
                self.by_signature.insert(self.signature.clone(), self.kinds.len() - 1);
                self.kinds.len() - 1
            }
        };
        let kind = &mut self.kinds[index];
        kind.count += 1;
        if kind.kept.len() < self.most_of_a_kind {
            kind.kept.push(operation.clone());
            self.memory += operation.size();
        } else if let Some(replaced) = kind.kept.get_mut(self.rng.u64(..kind.count) as usize) {
            self.memory = self.memory + operation.size() - replaced.size();
            *replaced = operation.clone();
        }
        while self.memory > MEMORY && self.most_of_a_kind > 1 {
            self.thin_out();
        }
    }

    fn thin_out(&mut self) {
        self.most_of_a_kind = self.kinds.iter().map(|kind| kind.kept.len() * 3 / 4).fold(1, usize::max);
        for kind in self.kinds.iter_mut().filter(|kind| kind.kept.len() > self.most_of_a_kind) {
            self.rng.shuffle(&mut kind.kept);
            self.memory -=
                kind.kept.drain(self.most_of_a_kind..).map(|dropped| dropped.size()).sum::<usize>();
            kind.kept.shrink_to_fit();
        }
    }

    /// The weights of a kind add up to its count.
    pub fn all(&self) -> impl Iterator<Item = Sample<'_>> {
        self.kinds.iter().flat_map(|kind| {
            let kept = kind.kept.len() as u64;
            (0..).zip(&kind.kept).map(move |(place, operation)| Sample {
                failure: kind.failure,
                operation,
                weight: kind.count / kept + u64::from(place < kind.count % kept),
            })
        })
    }
}
