//! Sends commands for many slots at once. The `redis` crate routes each of them.

use alloc::vec::Vec;

use redis::{Cmd, Connection, ConnectionLike, RedisResult, Value, cluster::ClusterConnection};

/// A sync connection that can ask all nodes before it waits for any: `redis::Connection` and
/// `redis::cluster::ClusterConnection`. For a pooled one, pass `&mut *pooled`.
pub trait BatchConnection: sealed::Pipelines {}

impl BatchConnection for Connection {}
impl BatchConnection for ClusterConnection {}

pub(super) mod sealed {
    use super::{Cmd, RedisResult, Value, Vec};

    pub trait Pipelines: redis::ConnectionLike {
        /// The cluster pipeline refuses MGET and MSET by name, even within one slot.
        fn takes_multi_key_commands(&self) -> bool;

        /// The replies in order, with the servers' errors among them.
        fn pipelined(&mut self, commands: &[Cmd]) -> RedisResult<Vec<Value>>;
    }
}

impl sealed::Pipelines for Connection {
    fn takes_multi_key_commands(&self) -> bool {
        true
    }

    fn pipelined(&mut self, commands: &[Cmd]) -> RedisResult<Vec<Value>> {
        let mut pipeline = redis::Pipeline::with_capacity(commands.len());
        for command in commands {
            pipeline.add_command(command.clone());
        }
        pipeline.ignore_errors().query(self)
    }
}

impl sealed::Pipelines for ClusterConnection {
    fn takes_multi_key_commands(&self) -> bool {
        false
    }

    fn pipelined(&mut self, commands: &[Cmd]) -> RedisResult<Vec<Value>> {
        let mut pipeline = redis::cluster::ClusterPipeline::with_capacity(commands.len());
        for command in commands {
            pipeline.add_command(command.clone());
        }
        // This pipeline neither follows a moved slot nor reconnects, and drops all replies if one is
        // an error. Lone commands do better, and all of ours can safely be sent twice.
        pipeline.query(self).or_else(|_| commands.iter().map(|command| alone(self, command)).collect())
    }
}

fn alone(con: &mut impl ConnectionLike, command: &Cmd) -> RedisResult<Value> {
    con.req_command(command).or_else(|error| match error.clone().into_server_errors().as_deref() {
        Some([(_, reply)]) if reply.code() == "WRONGTYPE" => Ok(Value::ServerError(reply.clone())),
        _ => Err(error),
    })
}

/// The replies to `commands`, in order, with the servers' errors among them.
pub(super) fn send(con: &mut impl BatchConnection, commands: &[Cmd]) -> RedisResult<Vec<Value>> {
    match commands {
        [] => Ok(Vec::new()),
        [only] => Ok(alloc::vec![alone(con, only)?]),
        _ => con.pipelined(commands),
    }
}

/// A timeout runs from a command's start, so a huge batch must not start all at once.
#[cfg(feature = "redis")]
pub(super) const IN_FLIGHT: usize = 2048;

/// [`send`], on an async connection. Its clones share its sockets, so the commands are pipelined.
#[cfg(feature = "redis")]
pub(super) async fn send_async(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    commands: &[Cmd],
) -> RedisResult<Vec<Value>> {
    let mut replies = Vec::with_capacity(commands.len());
    let mut clones = alloc::vec![con.clone(); commands.len().min(IN_FLIGHT)];
    for chunk in commands.chunks(IN_FLIGHT) {
        let mut requests = Vec::with_capacity(chunk.len());
        for (con, command) in clones.iter_mut().zip(chunk) {
            requests.push(con.req_packed_command(command));
        }
        replies.extend(futures_util::future::try_join_all(requests).await?);
    }
    Ok(replies)
}

/// Converts each reply, or fails with the first error among them.
pub(super) fn converted<T: redis::FromRedisValue>(replies: Vec<Value>) -> RedisResult<Vec<T>> {
    replies.into_iter().map(|reply| Ok(T::from_redis_value(reply.extract_error()?)?)).collect()
}
