//! What `optimistic!` gives.

use alloc::{string::ToString, vec::Vec};

use fred::{
    clients::Client,
    error::{Error, ErrorKind},
    interfaces::ClientLike,
    types::{FromValue, Value},
};

use super::{Command, command::refuse, transaction::conflict, values::Fred};
use crate::call::{
    arguments::Arguments,
    optimistic::{DEFAULT_ATTEMPTS, DecisionError, Reads, Replies},
    queue::Queue,
};

/// Reads under a WATCH, and the transaction that depends on them, made by [`optimistic!`](super::optimistic).
///
/// WATCH belongs to a connection, so nothing else may use the client meanwhile: take one from an
/// `ExclusivePool`. After a lost connection `fred` sends the transaction once more, without the WATCH.
#[derive(Debug)]
#[must_use = "it runs only with `query` or `exec`"]
pub struct Optimistic<F> {
    watch: Command,
    reads: Vec<Command>,
    flaw: Option<&'static str>,
    decide: F,
    attempts: u32,
}

impl Reads<Fred> {
    #[doc(hidden)]
    pub fn then<F: FnMut(&mut Replies<Value>) -> Result<Queue<Fred>, DecisionError>>(
        self,
        decide: F,
    ) -> Optimistic<F> {
        let (flaw, reads) = (self.flaw(), self.commands.into_iter().map(Arguments::<Fred>::finish).collect());
        Optimistic { watch: self.watch.finish(), reads, flaw, decide, attempts: DEFAULT_ATTEMPTS }
    }
}

impl Replies<Value> {
    #[doc(hidden)]
    pub fn take<T: FromValue>(&mut self) -> Result<T, Error> {
        self.0.next().unwrap_or(Value::Null).convert()
    }
}

impl<F: FnMut(&mut Replies<Value>) -> Result<Queue<Fred>, DecisionError>> Optimistic<F> {
    /// How often it is tried in all while others change the watched keys; 10 by default.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// Runs it, and converts the replies of the transaction that went through.
    ///
    /// # Errors
    /// The client's, a command's, that of a `?` inside, or one of the kind `Canceled` if every attempt lost.
    pub async fn query<T: FromValue>(mut self, client: &Client) -> Result<T, Error> {
        refuse(self.flaw)?;
        for _ in 0..self.attempts {
            let outcome = self.attempt(client).await;
            // Unless EXEC was reached, the WATCH would stay and abort the connection's next transaction.
            let (mut unwatch, _) = self.watch.parts(false);
            unwatch.cmd = "UNWATCH".into();
            let _ = client.custom::<(), Value>(unwatch, Vec::new()).await;
            if let Some(replies) = outcome? {
                return replies.convert();
            }
        }
        Err(conflict())
    }

    /// Runs it, and drops the replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub async fn exec(self, client: &Client) -> Result<(), Error> {
        self.query(client).await
    }

    async fn attempt(&mut self, client: &Client) -> Result<Option<Value>, Error> {
        self.watch.exec(client).await?;
        let mut replies = Vec::new();
        for read in &self.reads {
            replies.push(read.query(client).await?);
        }
        let queue = (self.decide)(&mut Replies(replies.into_iter())).map_err(|error| {
            match error.downcast::<Error>() {
                Ok(error) => *error,
                Err(other) => Error::new(ErrorKind::InvalidArgument, other.to_string()),
            }
        })?;
        queue.finish().replies(client).await
    }
}
