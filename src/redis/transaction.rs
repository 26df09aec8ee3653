//! What `atomic!` gives.

use alloc::vec::Vec;

use redis::{Cmd, FromRedisValue, Pipeline, RedisResult, Value};

#[cfg(feature = "redis")]
use super::AsyncBatchConnection;
use super::{
    BatchConnection, Holds,
    batch::pipeline_of,
    errors::{conflict, refuse, unexpected_reply},
    link::{Reply, Transacts, block_on, converted},
};
use crate::call::queue::Queue;

/// A MULTI/EXEC block whose keys share a slot, made by [`atomic!`](super::atomic).
///
/// It cannot be extended, since a further key could be in any slot. It gives the replies of the commands without
/// `.ignore()`, as a tuple or list.
#[derive(Clone, Debug)]
#[must_use = "a transaction runs only with `query` or `exec`"]
pub struct Transaction {
    pub(super) commands: Pipeline,
    pub(super) ignored: Vec<bool>,
    /// Why it must not be sent.
    pub(super) flaw: Option<&'static str>,
}

impl Queue<Cmd> {
    #[doc(hidden)]
    pub fn finish(self) -> Transaction {
        let ignored = self.commands.iter().map(|&(_, ignored)| ignored).collect();
        let mut commands = pipeline_of(self.commands.into_iter().map(|(command, _)| command.words));
        commands.atomic();
        Transaction { commands, ignored, flaw: self.flaw }
    }
}

impl Transaction {
    /// Runs the transaction and converts its replies.
    ///
    /// # Errors
    /// The client's or a command's, or one with the code `CONFLICT` if a watched key has changed. A command that
    /// fails does not undo the others. If one lacks a value or all its keys, nothing is sent.
    pub fn query<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: BatchConnection<impl Sized>>,
    ) -> RedisResult<T> {
        converted(block_on(self.run(con.connection().transacts())))
    }

    /// Runs the transaction and drops its replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub fn exec(&self, con: &mut impl Holds<Connection: BatchConnection<impl Sized>>) -> RedisResult<()> {
        self.query(con)
    }

    /// [`query`](Self::query), on an async connection.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        &self,
        con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    ) -> RedisResult<T> {
        converted(self.run(con.connection().transacts()).await)
    }

    /// [`exec`](Self::exec), on an async connection.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    #[cfg(feature = "redis")]
    pub async fn exec_async(
        &self,
        con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    ) -> RedisResult<()> {
        self.query_async(con).await
    }

    async fn run(&self, mut link: impl Transacts) -> Reply {
        refuse(self.flaw)?;
        if self.commands.is_empty() {
            return Ok(Value::Array(Vec::new()));
        }
        self.wanted(link.transaction(&self.commands).await?)
    }

    /// The replies that are not ignored, out of the reply to EXEC.
    pub(super) fn wanted(&self, exec: Value) -> Reply {
        match exec.extract_error()? {
            Value::Nil => Err(conflict()),
            Value::Array(replies) if replies.len() == self.ignored.len() => {
                let wanted = replies.into_iter().zip(&self.ignored).filter(|(_, ignored)| !**ignored);
                Ok(Value::Array(wanted.map(|(reply, _)| reply).collect()))
            }
            _ => Err(unexpected_reply()),
        }
    }
}
