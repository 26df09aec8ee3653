//! Events that stop a run at once, and what the user can do after each.

use std::fmt;

use keyschema_compiler::text::{count, show};
use keyschema_server::{Address, Key};

use crate::lock::LOCK_KEY;

#[derive(Debug)]
pub enum Surprise {
    ForeignWrite(Key),
    NoLongerEmpty(Key),
    TargetFlushed,
    TargetEvicts(Address),
    TargetDemoted(Address),
    LockLost,
    SourceFlushed,
    SourceRestarted(Address),
    SourceDemoted(Address),
    SourceCutOff(Address),
    MassDeletion {
        lost: u64,
        of: u64,
    },
    /// A key that the plan would have refused, with the reason.
    Refused(String),
}

impl fmt::Display for Surprise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let restore = &format!(
            "The target still has its copy. If the source holds the right data, add --resume to this command. If the copy is the better data, use it as it is, after `DEL {LOCK_KEY}` there"
        );
        let (what, next): (String, &str) = match self {
            Self::ForeignWrite(key) => (
                format!("another client has written or deleted `{}` at the target", show(key)),
                "Stop that client. To see what going on would overwrite and delete, give --resume without --apply; then give both",
            ),
            Self::NoLongerEmpty(key) => (
                format!("another client has written `{}` at the target while the plan was made", show(key)),
                "Start into an empty target, or give --merge to add to this one",
            ),
            Self::TargetFlushed => (
                "another client has flushed or swapped a database of the target".to_owned(),
                "Stop that client, and add --resume to this command",
            ),
            Self::TargetEvicts(node) => (
                format!("the target {node} is full, and has evicted keys"),
                "Give it more memory, and add --resume to this command",
            ),
            Self::TargetDemoted(node) => (
                format!("the target {node} has become a replica"),
                "Name its master in --to, and add --resume",
            ),
            Self::LockLost => (
                format!(
                    "the lock `{LOCK_KEY}` is no longer this run's: another run has taken over, or it was deleted, as by a flush or a restart"
                ),
                "Run this command without --apply, which says what the target holds now",
            ),
            Self::SourceFlushed => ("a database of the source was flushed or swapped".to_owned(), restore),
            Self::SourceRestarted(node) => {
                (format!("the source {node} has restarted, or another server answers there"), restore)
            }
            Self::SourceDemoted(node) => (
                format!("the source {node} has become a replica, so writes go elsewhere"),
                "When it has caught up with its master, add --resume to this command",
            ),
            Self::SourceCutOff(node) => (
                format!("the source {node} is a replica that has lost its master, so it lacks later writes"),
                "When its link is up again, add --resume to this command",
            ),
            Self::MassDeletion { lost, of } => (
                format!("the source has lost {lost} of {} within a minute", count(*of, "key")),
                &format!("{restore}. If such deletions are usual, also give --waive mass-deletion"),
            ),
            Self::Refused(reason) => (reason.clone(), "Then add --resume to this command"),
        };
        write!(f, "stopped: {what}. Nothing more was written. {next}")
    }
}

impl std::error::Error for Surprise {}
