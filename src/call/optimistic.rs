//! What `optimistic!` builds: reads under a WATCH, and a closure that makes a transaction of their replies.

use alloc::{boxed::Box, vec::Vec};
use core::error::Error;

use super::{
    arguments::{Arguments, Words},
    queue::Queue,
    types::commands,
};
use crate::Key;

pub(crate) const DEFAULT_ATTEMPTS: u32 = 10;
pub(crate) const CONFLICT: &str = "a watched key was changed by someone else, so the transaction did not run";

/// What a `?` inside the macro gives, or the conversion of a reply.
pub type DecisionError = Box<dyn Error + Send + Sync>;

#[derive(Debug)]
pub struct Reads<W> {
    pub(crate) watch: Arguments<W>,
    pub(crate) commands: Vec<Arguments<W>>,
}

impl<W: Words> Default for Reads<W> {
    fn default() -> Self {
        Self { watch: Arguments::new(commands::WATCH), commands: Vec::new() }
    }
}

impl<W: Words> Reads<W> {
    pub fn watch<'k, F>(&mut self, key: &'k Key<F>) -> &'k Key<F> {
        self.watch.key_bytes(key.as_bytes());
        key
    }

    pub fn push(&mut self, command: Arguments<W>) {
        self.commands.push(command);
    }

    /// Why they must not be sent.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let keyless = self.commands.iter().any(|command| command.slot.is_none());
        self.commands
            .iter()
            .find_map(Arguments::flaw)
            .or(keyless.then_some("an empty `for` left a read without keys"))
    }
}

/// The replies to the reads, in a client's own type.
#[derive(Debug)]
pub struct Replies<Value>(pub(crate) alloc::vec::IntoIter<Value>);

/// Ends the closure of an `optimistic!`.
pub fn decided<W>(queue: Queue<W>) -> Result<Queue<W>, DecisionError> {
    Ok(queue)
}
