//! What `command!` gives, and the calls of declared scripts.

use alloc::{string::ToString, vec::Vec};

use fred::{
    error::{Error, ErrorKind},
    interfaces::ClientLike,
    types::{ClusterHash, CustomCommand, FromValue, Value, config::Options},
};

use super::values::Fred;
use crate::{
    SlotMismatch,
    call::{arguments::Arguments, syntax::Syntax},
};

/// A command whose keys share a slot, made by [`command!`](super::command).
#[derive(Clone, Debug)]
#[must_use = "a command runs only with `query` or `exec`"]
pub struct Command {
    syntax: &'static Syntax,
    words: Fred,
    slot: Option<u16>,
    flaw: Option<&'static str>,
}

impl Arguments<Fred> {
    #[doc(hidden)]
    pub fn finish(self) -> Command {
        Command { flaw: self.flaw(), syntax: self.syntax, slot: self.slot, words: self.words }
    }
}

impl Command {
    /// Runs the command and converts its reply. A write is not sent again after a lost connection, and
    /// does not wait for a new one.
    ///
    /// # Errors
    /// The client's or the command's. After a timeout or a lost connection, a write may or may not have run.
    pub async fn query<T: FromValue>(&self, client: &impl ClientLike) -> Result<T, Error> {
        refuse(self.flaw)?;
        let (command, arguments) = self.parts(self.syntax.may_block);
        if self.syntax.is_read_only {
            return client.custom(command, arguments).await;
        }
        // `max_attempts` would not do: a redirect uses up an attempt.
        client
            .with_options(&Options { fail_fast: true, ..Options::default() })
            .custom(command, arguments)
            .await
    }

    /// Runs the command and drops its reply.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub async fn exec(&self, client: &impl ClientLike) -> Result<(), Error> {
        self.query(client).await
    }

    pub(super) fn parts(&self, may_block: bool) -> (CustomCommand, Vec<Value>) {
        let route = self.slot.map_or(ClusterHash::Random, ClusterHash::Custom);
        let arguments = self.words.0.iter().skip(1).cloned().map(Value::Bytes).collect();
        (CustomCommand::new_static(self.syntax.name, route, may_block), arguments)
    }
}

#[cfg(feature = "lua")]
impl crate::ScriptCall {
    /// Runs the script by its digest, and sends its source if the server does not have it. It runs at
    /// most once.
    ///
    /// # Errors
    /// The client's, the script's, or one for a call whose only key is an empty `many`.
    pub async fn invoke_fred<T: FromValue>(&self, client: &impl ClientLike) -> Result<T, Error> {
        refuse(self.flaw())?;
        let reply: Result<Value, _> = match self.with_digest::<Fred>().finish().query(client).await {
            Err(error) if error.details().starts_with("NOSCRIPT") => {
                self.with_source::<Fred>().finish().query(client).await
            }
            reply => reply,
        };
        reply?.convert()
    }
}

/// The error for a call with `flaw`, if it has one.
pub(super) fn refuse(flaw: Option<&'static str>) -> Result<(), Error> {
    flaw.map_or(Ok(()), |flaw| Err(Error::new(ErrorKind::InvalidArgument, flaw)))
}

impl From<SlotMismatch> for Error {
    fn from(mismatch: SlotMismatch) -> Self {
        Self::new(ErrorKind::InvalidArgument, mismatch.to_string())
    }
}
