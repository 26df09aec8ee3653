//! Moves stored keys to the names that a new schema gives them, in place or onto another server. It serves the
//! `keyschema` command, and has no stable API.
//!
//! `checks`, `admission` and `survey` make the plan and find reasons not to start. Then `copy`, `in_place` or `follow`
//! runs, under the `lock` and watched by the `guard`. `verify` needs no survey.
#![deny(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod admission;
mod checks;
mod copier;
mod copy;
mod echoes;
mod event;
mod follow;
mod guard;
mod in_place;
mod job;
mod lock;
mod naming;
mod outcome;
mod problems;
mod renames;
mod report;
mod run;
mod surprise;
mod survey;
mod tracker;
mod value;
mod verify;
mod vitals;
mod watch;
mod write;

use std::{num::NonZeroU64, sync::atomic::AtomicBool, time::Duration};

use keyschema_compiler::analysis::mapping::Mapping;
use keyschema_server::Server;

pub use self::{
    checks::Check,
    event::{Event, Lag, Observer, Phase, Stage},
    report::{Mode, Plan, Report},
};

/// One run.
pub struct Migration<'a> {
    /// The new name of each key.
    pub mapping: Mapping<'a>,
    /// What to do.
    pub mode: Mode,
    /// The server, or any node of the cluster, that has the keys.
    pub source: Server,
    /// Where they go. Without it, they are renamed in place.
    pub target: Option<Server>,
    /// How to do it.
    pub options: Options,
    /// Set this to make `--follow` catch up and stop.
    pub should_finish: &'a AtomicBool,
    /// Gets the events.
    pub notify: Observer<'a>,
}

/// The user's choices for a run.
pub struct Options {
    /// Go on with this move's unfinished run, whose copies may be overwritten and deleted.
    pub resumes: bool,
    /// Add to a target that is in use.
    pub merges: bool,
    /// Overwrite a target key that holds a different value.
    pub may_replace: bool,
    /// The checks that are not made.
    pub waived: Vec<Check>,
    /// Names of families, and patterns of keys, whose values may keep the old names of keys.
    pub harmless: Vec<String>,
    /// Patterns of undeclared keys that may keep their names beside renamed ones.
    pub left: Vec<String>,
    /// A key that is a serialized Java string moves to that string's name.
    pub unwraps_java_keys: bool,
    /// How long the source must be unwritten before a move counts as finished.
    pub quiet_for: Duration,
    /// Keys a second, over all nodes.
    pub rate: Option<NonZeroU64>,
    /// The plan also shows the load on a cluster of so many masters.
    pub projected_nodes: Option<u16>,
}
