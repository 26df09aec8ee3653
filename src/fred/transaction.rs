//! What `atomic!` gives.

use alloc::vec::Vec;

use fred::{
    error::{Error, ErrorKind},
    interfaces::{ClientLike, TransactionInterface},
    types::{FromValue, Value, config::Options},
};

use super::{Command, command::refuse, values::Fred};
use crate::call::{optimistic::CONFLICT, queue::Queue};

/// A MULTI/EXEC block whose keys share a slot, made by [`atomic!`](super::atomic).
///
/// It gives the replies of the commands without `.ignore()`, as a tuple or list. After a lost connection
/// `fred` sends a transaction once more, which no setting stops, so it can run twice. For a write that
/// must not, use a script.
#[derive(Clone, Debug)]
#[must_use = "a transaction runs only with `query` or `exec`"]
pub struct Transaction {
    /// Each with whether its reply is ignored.
    commands: Vec<(Command, bool)>,
    flaw: Option<&'static str>,
}

impl Queue<Fred> {
    #[doc(hidden)]
    pub fn finish(self) -> Transaction {
        let commands = self.commands.into_iter().map(|(command, ignored)| (command.finish(), ignored));
        Transaction { commands: commands.collect(), flaw: self.flaw }
    }
}

impl Transaction {
    /// Runs the transaction and converts its replies.
    ///
    /// # Errors
    /// The client's or a command's, or one of the kind `Canceled` if a watched key has changed. If a command
    /// lacks a value or all its keys, nothing is sent.
    pub async fn query<T: FromValue>(&self, client: &impl TransactionInterface) -> Result<T, Error> {
        self.replies(client).await?.ok_or_else(conflict)?.convert()
    }

    /// Runs the transaction and drops its replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub async fn exec(&self, client: &impl TransactionInterface) -> Result<(), Error> {
        self.query(client).await
    }

    /// `None` if a watched key has changed.
    pub(super) async fn replies(&self, client: &impl TransactionInterface) -> Result<Option<Value>, Error> {
        refuse(self.flaw)?;
        if self.commands.is_empty() {
            return Ok(Some(Value::Array(Vec::new())));
        }
        let transaction = client.multi();
        let fewest_attempts =
            transaction.with_options(&Options { max_attempts: Some(1), ..Options::default() });
        for (command, _) in &self.commands {
            // Inside MULTI no command blocks.
            let (command, arguments) = command.parts(false);
            fewest_attempts.custom::<(), _>(command, arguments).await?;
        }
        let Value::Array(replies) = transaction.exec(true).await? else { return Ok(None) };
        let wanted = replies.into_iter().zip(&self.commands).filter(|(_, (_, ignored))| !ignored);
        Ok(Some(Value::Array(wanted.map(|(reply, _)| reply).collect())))
    }
}

pub(super) fn conflict() -> Error {
    Error::new(ErrorKind::Canceled, CONFLICT)
}
