//! Connections to a Redis server or cluster, and a scanner of its keys. It serves the `keyschema` command, and has no
//! stable API.
#![deny(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

pub mod amounts;
mod client;
mod connection;
mod deployment;
mod endpoint;
mod info;
mod rate_limit;
mod scan;
mod script;
mod snapshot;
mod topology;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::{
    client::{Client, Key, Redirection, Words, words},
    connection::{Address, Closer, Connection, Fault, decode},
    deployment::{Deployment, Purpose, now},
    endpoint::{Access, Server, Url},
    info::Info,
    rate_limit::RateLimit,
    scan::{Page, ParallelScan, Progress, Scan},
    script::Script,
    snapshot::Snapshot,
};

/// Ignores poisoning: a thread that panics ends the run when it is joined.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
