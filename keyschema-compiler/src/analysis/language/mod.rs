//! The sets of keys that patterns can produce, and exact questions about them.
//!
//! Automata crates build a machine for each regular expression. Here byte-length bounds and
//! reserved words would have to be unrolled into those, in an unoptimised macro; so fields get
//! small automata of their own, and the searches keep count as they go.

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
