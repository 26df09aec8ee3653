//! What a run tells its caller while it works.

use std::time::Duration;

use keyschema_server::Progress;
use serde::Serialize;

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
    /// It goes on with an unfinished run.
    Resuming,
    /// A round of `--follow` has ended.
    Following(Lag),
    /// The run ends before the move is over, and may have written.
    StoppedEarly {
        /// The same command needs `--resume` to go on.
        needs_resume: bool,
    },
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

/// What `--follow` is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It scans all keys.
    CatchingUp,
    /// It carries each change.
    Following,
    /// It has been told to finish, and waits for the source to fall quiet.
    Finishing,
}

/// How far the target is behind the source.
#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// What the round did.
    pub stage: Stage,
    /// The age of the oldest change that the target may lack.
    pub behind: Duration,
    /// How long the source is known to have been unwritten.
    pub quiet: Duration,
    /// How many keys the last full scan has seen.
    pub scanned: u64,
    /// The number of writes so far. A key counts each time it is copied.
    pub written: u64,
}
