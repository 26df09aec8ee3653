//! The senders on the `redis` crate's own connections.

mod cluster;
mod plain;
#[cfg(feature = "redis")]
pub mod reads;
mod repeats;

#[cfg(feature = "redis")]
pub use plain::Pooled;
pub use repeats::SyncRepeats;
