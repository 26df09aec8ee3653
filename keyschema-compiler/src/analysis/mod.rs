//! What follows from a model: which keys it can make, whether they share a slot, and which keys
//! commands and scripts use. It gives facts; `rules` judges them and finds the words.

#[cfg(feature = "commands")]
pub mod commands;
mod description;
pub(crate) mod language;
#[cfg(feature = "reports")]
pub mod lookup;
#[cfg(feature = "lua")]
pub(crate) mod lua;
#[cfg(feature = "reports")]
pub mod mapping;
#[cfg(feature = "reports")]
pub mod matcher;
pub(crate) mod proof;
pub(crate) mod skew;

pub use description::Description;
