//! What `optimistic!` gives.

use alloc::{string::ToString, vec::Vec};

use redis::{Cmd, ConnectionLike, ErrorKind, FromRedisValue, Pipeline, RedisError, RedisResult, Value};

use super::{
    Transaction,
    transaction::{OneSlot, conflict},
    values::refuse,
};
use crate::call::{
    optimistic::{DEFAULT_ATTEMPTS, DecisionError, Reads, Replies},
    queue::Queue,
};

/// Reads under a WATCH, and the transaction that depends on them, made by [`optimistic!`](super::optimistic).
///
/// WATCH belongs to a connection, so nothing else may use that meanwhile: an async one must come from a
/// pool, and not be a clone that other tasks share. A cluster connection sends the transaction again after
/// a lost connection or a timeout, and then without the WATCH, unless its client has `retries(0)`.
#[derive(Debug)]
#[must_use = "it runs only with `query` or `exec`"]
pub struct Optimistic<F> {
    /// WATCH, then the reads. As one pipeline they all go to the master.
    reads: Pipeline,
    flaw: Option<&'static str>,
    decide: F,
    attempts: u32,
}

impl Reads<Cmd> {
    #[doc(hidden)]
    pub fn then<F: FnMut(&mut Replies<Value>) -> Result<Queue<Cmd>, DecisionError>>(
        self,
        decide: F,
    ) -> Optimistic<F> {
        let (flaw, mut reads) = (self.flaw(), Pipeline::new());
        reads.add_command(self.watch.words).ignore();
        for command in self.commands {
            reads.add_command(command.words);
        }
        Optimistic { reads, flaw, decide, attempts: DEFAULT_ATTEMPTS }
    }
}

impl Replies<Value> {
    #[doc(hidden)]
    pub fn take<T: FromRedisValue>(&mut self) -> RedisResult<T> {
        Ok(T::from_redis_value(self.0.next().unwrap_or(Value::Nil))?)
    }
}

impl<F: FnMut(&mut Replies<Value>) -> Result<Queue<Cmd>, DecisionError>> Optimistic<F> {
    /// How often it is tried in all while others change the watched keys; 10 by default.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// Runs it, and converts the replies of the transaction that went through.
    ///
    /// # Errors
    /// The client's, a command's, that of a `?` inside, or one with the code `CONFLICT` if every attempt lost.
    pub fn query<T: FromRedisValue>(mut self, con: &mut dyn ConnectionLike) -> RedisResult<T> {
        refuse(self.flaw)?;
        for _ in 0..self.attempts {
            let decision = self.reads.query(&mut OneSlot(con)).and_then(|replies| self.decision(replies));
            let is_watch_ended = matches!(decision, Ok((_, true)));
            let outcome = decision.and_then(|(transaction, _)| transaction.query::<Option<T>>(con));
            if !is_watch_ended {
                // A WATCH that stayed would abort the connection's next transaction.
                let _ = redis::cmd("UNWATCH").exec(con);
            }
            if let Some(replies) = outcome? {
                return Ok(replies);
            }
        }
        Err(conflict())
    }

    /// Runs it, and drops the replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub fn exec(self, con: &mut dyn ConnectionLike) -> RedisResult<()> {
        self.query(con)
    }

    /// [`query`](Self::query), on an async connection that nothing else uses.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        mut self,
        con: &mut impl redis::aio::ConnectionLike,
    ) -> RedisResult<T> {
        refuse(self.flaw)?;
        for _ in 0..self.attempts {
            let decision = self.reads.query_async(con).await.and_then(|replies| self.decision(replies));
            let is_watch_ended = matches!(decision, Ok((_, true)));
            let outcome = match decision {
                Ok((transaction, _)) => transaction.query_async::<Option<Value>>(con).await,
                Err(error) => Err(error),
            };
            if !is_watch_ended {
                let _ = redis::cmd("UNWATCH").exec_async(con).await;
            }
            if let Some(replies) = outcome? {
                return Ok(T::from_redis_value(replies)?);
            }
        }
        Err(conflict())
    }

    /// [`exec`](Self::exec), on an async connection that nothing else uses.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    #[cfg(feature = "redis")]
    pub async fn exec_async(self, con: &mut impl redis::aio::ConnectionLike) -> RedisResult<()> {
        self.query_async(con).await
    }

    /// The transaction for `replies`, and whether it is sure to reach the master and so end the WATCH.
    fn decision(&mut self, replies: Vec<Value>) -> RedisResult<(Transaction, bool)> {
        let queue = (self.decide)(&mut Replies(replies.into_iter())).map_err(|error| {
            match error.downcast::<RedisError>() {
                Ok(error) => *error,
                Err(other) => (ErrorKind::Client, "keyschema", other.to_string()).into(),
            }
        })?;
        let writes =
            queue.flaw.is_none() && queue.commands.iter().any(|(command, _)| !command.syntax.is_read_only);
        Ok((queue.finish(), writes))
    }
}
