//! The sets of keys that patterns can produce, and exact questions about them.
//!
//! An automata crate would have to unroll length bounds and reserved words into states, and would do so
//! inside an unoptimised proc macro. So each field gets a small hand-built automaton, and the searches track
//! lengths and reserved words themselves.

mod byte_set;
#[cfg(feature = "reports")]
mod inclusion;
mod index;
mod nfa;
mod search;
mod walk;

pub(crate) use byte_set::ByteSet;
#[cfg(feature = "reports")]
pub(crate) use inclusion::{key_outside, value_outside};
pub(crate) use index::Index;
pub(crate) use nfa::Nfa;
pub(crate) use search::{Budget, Exhausted, Goal, Side, Witness, another_value, common_key};

/// How many cheap operations, such as intersecting two byte sets, count as one step of a [`Budget`].
const OPERATIONS_PER_STEP: usize = 64;
