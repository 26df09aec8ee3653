//! Analyses of a schema: which keys it can produce, whether they share a slot, and which keys commands and
//! scripts use. This layer computes facts; `rules` turns them into diagnostics.

#[cfg(feature = "commands")]
pub mod commands;
mod description;
#[cfg(feature = "reports")]
pub mod held;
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
