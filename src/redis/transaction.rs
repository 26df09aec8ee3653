//! What `atomic!` gives.

use alloc::vec::Vec;

use redis::{ConnectionLike, ErrorKind, FromRedisValue, Pipeline, RedisResult, Value};

use super::arguments::{Arguments, SHIFTED};

/// A MULTI/EXEC block whose keys share a slot, made by [`atomic!`](super::atomic).
///
/// It cannot be extended, since a further key could be in any slot. It runs on every connection of
/// the `redis` crate, and gives the replies of the commands without `.ignore()`, as a tuple or list.
#[derive(Clone, Debug)]
#[must_use = "a transaction runs only with `query` or `exec`"]
pub struct Transaction {
    pipeline: Pipeline,
    /// Why it must not be sent.
    flaw: Option<&'static str>,
}

impl Transaction {
    /// Runs the transaction and converts its replies.
    ///
    /// # Errors
    /// The client's or a command's. If a `for` left a command without keys, nothing is sent.
    pub fn query<T: FromRedisValue>(&self, con: &mut dyn ConnectionLike) -> RedisResult<T> {
        self.pipeline()?.query(&mut OneSlot(con))
    }

    /// Runs the transaction and drops its replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub fn exec(&self, con: &mut dyn ConnectionLike) -> RedisResult<()> {
        self.query(con)
    }

    /// [`query`](Self::query), on an async connection.
    ///
    /// # Errors
    /// As for `query`.
    #[cfg(feature = "redis")]
    pub async fn query_async<T: FromRedisValue>(
        &self,
        con: &mut impl redis::aio::ConnectionLike,
    ) -> RedisResult<T> {
        self.pipeline()?.query_async(con).await
    }

    /// [`exec`](Self::exec), on an async connection.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    #[cfg(feature = "redis")]
    pub async fn exec_async(&self, con: &mut impl redis::aio::ConnectionLike) -> RedisResult<()> {
        self.query_async(con).await
    }

    fn pipeline(&self) -> RedisResult<&Pipeline> {
        self.flaw.map_or(Ok(&self.pipeline), |flaw| Err((ErrorKind::Client, flaw).into()))
    }
}

/// The sync cluster connection says that it takes no pipelines, because it sends one whole to the
/// node of its first key. For keys in one slot that is just right.
struct OneSlot<'a>(&'a mut dyn ConnectionLike);

impl ConnectionLike for OneSlot<'_> {
    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        self.0.req_packed_command(command)
    }

    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        offset: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        self.0.req_packed_commands(commands, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.0.get_db()
    }

    fn check_connection(&mut self) -> bool {
        self.0.check_connection()
    }

    fn is_open(&self) -> bool {
        self.0.is_open()
    }
}

#[doc(hidden)]
#[derive(Debug)]
pub struct TransactionBuilder(Transaction);

impl Default for TransactionBuilder {
    fn default() -> Self {
        let mut pipeline = Pipeline::new();
        pipeline.atomic();
        Self(Transaction { pipeline, flaw: None })
    }
}

impl TransactionBuilder {
    pub fn push(&mut self, command: Arguments, ignored: bool) {
        // A cluster client would route a command without keys by one of its values.
        let keyless =
            (command.keys == 0).then_some("an empty `for` left a command of the transaction without keys");
        self.0.flaw = self.0.flaw.or(command.is_shifted.then_some(SHIFTED)).or(keyless);
        self.0.pipeline.add_command(command.finish());
        if ignored {
            self.0.pipeline.ignore();
        }
    }

    pub fn finish(self) -> Transaction {
        self.0
    }
}
