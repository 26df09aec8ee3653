//! What a run tells its caller while it works.

use std::time::Duration;

use keyschema_server::Progress;

use crate::Plan;

/// Gets each event, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);

/// Something that a user may want to see before the report.
pub enum Event<'a> {
    /// A pass over all keys has come further.
    Scan(Phase, Progress),
    /// A reason not to start. After the last one, the run ends in an error.
    Refused(&'a str),
    /// All keys have been looked at, and nothing has been written yet.
    Planned(&'a Plan<'a>),
    /// Nodes or slots have changed during a pass, so it starts again.
    Rescanning,
    /// The copy is done, and is now compared with the source.
    Verifying {
        /// Why it could differ.
        because: &'a str,
    },
    /// Following goes on from a run that was killed.
    Resuming,
    /// The file for that could not be saved.
    CannotBeResumed(&'a anyhow::Error),
    /// A round of following has ended.
    Following(Lag),
    /// The run ends in an error after it may have written.
    StoppedEarly,
}

/// What a pass over all keys is for.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// The survey before any write.
    Planning,
    /// To another server.
    Copying,
    /// Renaming in place.
    Moving,
    /// Looking for each source key at the target.
    Comparing,
    /// Looking for target keys that the source lacks.
    FindingExtras,
}

/// How far the target is behind the source.
#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// The age of the oldest change that the target may lack.
    pub behind: Duration,
    /// How many keys a pass over all of them has seen, if one is under way.
    pub keys_swept: Option<u64>,
    /// Such a pass was under way when the round began.
    pub was_sweeping: bool,
    /// How often a key has been written so far.
    pub written: u64,
    /// How many keys at the target someone else has written.
    pub foreign: usize,
}
