//! What `atomic!` gives.

use alloc::{string::ToString, vec::Vec};
use core::cell::Cell;

use redis::{Cmd, ConnectionLike, FromRedisValue, Pipeline, RedisError, RedisResult, Value};

use super::values::refuse;
use crate::call::{optimistic::CONFLICT, queue::Queue};

/// A MULTI/EXEC block whose keys share a slot, made by [`atomic!`](super::atomic).
///
/// It cannot be extended, since a further key could be in any slot. It runs on every connection of
/// the `redis` crate, and gives the replies of the commands without `.ignore()`, as a tuple or list.
///
/// A cluster connection sends it again after a lost connection or a timeout, so it can run more than once.
/// Make it safe to repeat, or build the client with `retries(0)`.
#[derive(Clone, Debug)]
#[must_use = "a transaction runs only with `query` or `exec`"]
pub struct Transaction {
    pipeline: Pipeline,
    /// Why it must not be sent.
    flaw: Option<&'static str>,
    /// Its slot, if it starts with a read and writes later.
    seems_read_only: Option<u16>,
    ignored: Vec<bool>,
}

impl Queue<Cmd> {
    #[doc(hidden)]
    pub fn finish(self) -> Transaction {
        let mut commands = self.commands.iter().map(|(command, _)| command);
        let first_read = commands.next().filter(|first| first.syntax.is_read_only);
        let seems_read_only = first_read
            .filter(|_| commands.any(|later| !later.syntax.is_read_only))
            .and_then(|first| first.slot);
        let ignored = self.commands.iter().map(|&(_, ignored)| ignored).collect();
        let pipeline = atomic(self.commands.into_iter().map(|(command, ignored)| (command.words, ignored)));
        Transaction { pipeline, flaw: self.flaw, seems_read_only, ignored }
    }
}

fn atomic(commands: impl Iterator<Item = (Cmd, bool)>) -> Pipeline {
    let mut pipeline = Pipeline::new();
    pipeline.atomic();
    for (command, ignored) in commands {
        pipeline.add_command(command);
        if ignored {
            pipeline.ignore();
        }
    }
    pipeline
}

impl Transaction {
    /// Runs the transaction and converts its replies. After a WATCH whose key has changed, there is no
    /// reply, which an `Option` shows.
    ///
    /// # Errors
    /// The client's or a command's. If a command lacks a value or all its keys, nothing is sent.
    pub fn query<T: FromRedisValue>(&self, con: &mut dyn ConnectionLike) -> RedisResult<T> {
        refuse(self.flaw)?;
        if self.pipeline.is_empty() {
            return no_replies();
        }
        // The sync cluster client picks a node by the first command alone, and for a read that may be a replica.
        let to_master = self.seems_read_only.filter(|_| !con.supports_pipelining()).map(on_master_of);
        match to_master.filter(|command| is_permitted(command, con)) {
            None => self.pipeline.query(&mut OneSlot(con)),
            Some(first) => {
                let commands = self.pipeline.cmd_iter().cloned().zip(self.ignored.iter().copied());
                let result = atomic([(first, true)].into_iter().chain(commands)).query(&mut OneSlot(con));
                result.inspect_err(|_| MAY_COUNT_KEYS.set(None))
            }
        }
    }

    /// Runs the transaction and drops its replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query), and one with the code `CONFLICT` if a watched key has changed.
    pub fn exec(&self, con: &mut dyn ConnectionLike) -> RedisResult<()> {
        self.query::<Option<()>>(con)?.ok_or_else(conflict)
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
        refuse(self.flaw)?;
        if self.pipeline.is_empty() { no_replies() } else { self.pipeline.query_async(con).await }
    }

    /// [`exec`](Self::exec), on an async connection.
    ///
    /// # Errors
    /// As for `exec`.
    #[cfg(feature = "redis")]
    pub async fn exec_async(&self, con: &mut impl redis::aio::ConnectionLike) -> RedisResult<()> {
        self.query_async::<Option<()>>(con).await?.ok_or_else(conflict)
    }
}

fn no_replies<T: FromRedisValue>() -> RedisResult<T> {
    Ok(T::from_redis_value(Value::Array(Vec::new()))?)
}

pub(super) fn conflict() -> RedisError {
    redis::make_extension_error("CONFLICT".to_string(), Some(CONFLICT.to_string()))
}

/// A command that changes nothing, and that a cluster client sends to the master of `slot`.
pub(super) fn on_master_of(slot: u16) -> Cmd {
    redis::cmd("CLUSTER").arg("COUNTKEYSINSLOT").arg(slot).take()
}

std::thread_local! {
    /// What the last cluster said to `on_master_of`. Any failed transaction has it asked again.
    static MAY_COUNT_KEYS: Cell<Option<bool>> = const { Cell::new(None) };
}

/// It is asked beforehand, since a refusal inside MULTI would abort the transaction and end its WATCH.
fn is_permitted(command: &Cmd, con: &mut dyn ConnectionLike) -> bool {
    let is_permitted = MAY_COUNT_KEYS.get().or_else(|| match command.exec(con) {
        Ok(()) => Some(true),
        Err(error) => error.code().map(|_| false),
    });
    MAY_COUNT_KEYS.set(is_permitted);
    is_permitted == Some(true)
}

/// The sync cluster connection says that it takes no pipelines, because it sends one whole to the
/// node of its first key. For keys in one slot that is just right.
pub(super) struct OneSlot<'a>(pub &'a mut dyn ConnectionLike);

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
