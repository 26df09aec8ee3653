//! What a run tells its caller while it works.

use std::time::Duration;

use keyschema_server::Progress;

use crate::Plan;

/// Gets each event, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);

/// Something that a user may want to see before the report.
pub enum Event<'a> {
    /// Progress of a pass over all keys.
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
    /// `--follow` resumes a run that was killed.
    Resuming,
    /// The state file could not be saved, so this run cannot be resumed if it is killed.
    CannotBeResumed(&'a anyhow::Error),
    /// A round of `--follow` has ended.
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
    /// How many keys the current full scan has seen, if one is under way.
    pub keys_swept: Option<u64>,
    /// A full scan was under way during this round.
    pub was_sweeping: bool,
    /// The number of writes so far. A key counts each time it is copied.
    pub written: u64,
    /// How many keys at the target someone else has written.
    pub foreign: usize,
}
