//! Where commands take a length of time, and in which unit.

use super::Command;

/// How a length of time is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Whole seconds.
    Seconds,
    /// Whole milliseconds.
    Milliseconds,
    /// Seconds with a fraction, as the timeout of a blocking command.
    Fraction,
}

impl Command {
    /// The unit of the argument at `position` if that is a length of time. `previous` is the argument
    /// before it if that is known, and `is_last` says that none follows.
    pub fn time_at(&self, position: usize, previous: Option<&str>, is_last: bool) -> Option<TimeUnit> {
        let keyword = self
            .needs
            .keywords
            .iter()
            .find(|(word, _)| previous.is_some_and(|text| text.eq_ignore_ascii_case(word)));
        Some(match (self.name, position, keyword.map(|&(word, _)| word)) {
            ("EXPIRE" | "SETEX" | "HEXPIRE", 2, _) | (_, _, Some("EX")) => TimeUnit::Seconds,
            ("PEXPIRE" | "PSETEX" | "HPEXPIRE" | "RESTORE", 2, _)
            | ("XCLAIM" | "XAUTOCLAIM", 4, _)
            | (_, _, Some("PX" | "BLOCK" | "RETENTION" | "IDLE" | "CLAIM")) => TimeUnit::Milliseconds,
            ("BLMPOP" | "BZMPOP", 1, _) => TimeUnit::Fraction,
            ("BLPOP" | "BRPOP" | "BZPOPMIN" | "BZPOPMAX" | "BLMOVE" | "BRPOPLPUSH", ..) if is_last => {
                TimeUnit::Fraction
            }
            _ => return None,
        })
    }

    /// Whether the server may keep the caller waiting for its reply.
    pub fn may_block(&self) -> bool {
        self.time_at(1, None, true) == Some(TimeUnit::Fraction)
            || self.needs.keywords.iter().any(|&(word, _)| word == "BLOCK")
    }
}
