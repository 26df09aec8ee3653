//! GET, SET and DEL for keys in any slots.
//!
//! No command has two keys of one slot. While a slot migrates, such a command gets TRYAGAIN for as long as
//! only one of the two has moved.

use alloc::{collections::BTreeMap, vec::Vec};
use core::time::Duration;

use redis::{Cmd, FromRedisValue, Pipeline, RedisResult, ToSingleRedisArg, Value};

#[cfg(feature = "redis")]
use super::{AsyncBatchConnection, AsyncReadConnection, clients::reads::read_all};
use super::{
    BatchKey, Holds, PipelineConnection, StringKey,
    link::{Link, Reply, all_written, block_on, converted},
};
use crate::call::time::TimeUnit;

/// The values of `keys` in their order, with `None` where MGET would give nil. Not atomic.
///
/// # Errors
/// If any node fails to answer, or a value is not a `T`. The result is never short.
pub fn get_many<T: FromRedisValue>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    keys: impl IntoIterator<Item: StringKey>,
) -> RedisResult<Vec<Option<T>>> {
    values(block_on(con.connection().link().each(&on_each("GET", keys, StringKey::bytes))))
}

/// Sets each key to its value, without a TTL. Of two values for one key the later wins. Not atomic.
///
/// For a family with a `value`, [`store_many`](super::store_many) checks the type and sets the `ttl`.
///
/// # Errors
/// If any node fails to answer. Unless the error says [`NotRun`](crate::Outcome), some keys may have been set.
pub fn set_many(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl StringKey, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), sets(pairs, None)))
}

/// [`set_many`], with each key expiring after `ttl`.
///
/// # Errors
/// As for `set_many`, or if `ttl` is zero.
pub fn set_many_ex(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl StringKey, impl ToSingleRedisArg)>,
    ttl: Duration,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), sets(pairs, Some(ttl))))
}

/// Deletes `keys`. Not atomic.
///
/// # Errors
/// As for [`set_many`].
pub fn delete_many(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    keys: impl IntoIterator<Item: BatchKey>,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), on_each("DEL", keys, BatchKey::bytes)))
}

/// [`get_many`], on an async connection.
///
/// # Errors
/// As for `get_many`.
#[cfg(feature = "redis")]
pub async fn get_many_async<T: FromRedisValue>(
    con: &mut impl Holds<Connection: AsyncReadConnection<impl Sized>>,
    keys: impl IntoIterator<Item: StringKey>,
) -> RedisResult<Vec<Option<T>>> {
    let reads = on_each("GET", keys, StringKey::bytes);
    values(read_all(con.connection().shared(), &reads).await?)
}

/// [`set_many`], on an async connection.
///
/// # Errors
/// As for `set_many`.
#[cfg(feature = "redis")]
pub async fn set_many_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl StringKey, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    write(con.connection().transacts(), sets(pairs, None)).await
}

/// [`set_many_ex`], on an async connection.
///
/// # Errors
/// As for `set_many_ex`.
#[cfg(feature = "redis")]
pub async fn set_many_ex_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl StringKey, impl ToSingleRedisArg)>,
    ttl: Duration,
) -> RedisResult<()> {
    write(con.connection().transacts(), sets(pairs, Some(ttl))).await
}

/// [`delete_many`], on an async connection.
///
/// # Errors
/// As for `delete_many`.
#[cfg(feature = "redis")]
pub async fn delete_many_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    keys: impl IntoIterator<Item: BatchKey>,
) -> RedisResult<()> {
    write(con.connection().transacts(), on_each("DEL", keys, BatchKey::bytes)).await
}

pub(super) async fn write(mut link: impl Link, commands: Pipeline) -> RedisResult<()> {
    all_written(link.each(&commands).await).map(drop)
}

pub(super) fn pipeline_of(commands: impl IntoIterator<Item = Cmd>) -> Pipeline {
    let commands = commands.into_iter();
    let mut pipeline = Pipeline::with_capacity(commands.size_hint().0);
    for command in commands {
        pipeline.add_command(command);
    }
    pipeline
}

pub(super) fn on_key(name: &str, key: &[u8]) -> Cmd {
    let mut command = Cmd::with_capacity(5, 32 + key.len());
    command.arg(name).arg(key);
    command
}

pub(super) fn on_each<K>(name: &str, keys: impl IntoIterator<Item = K>, bytes: fn(&K) -> &[u8]) -> Pipeline {
    pipeline_of(keys.into_iter().map(|key| on_key(name, bytes(&key))))
}

/// One SET for each key, with its last value, so that their order does not matter.
pub(super) fn sets(
    pairs: impl IntoIterator<Item = (impl StringKey, impl ToSingleRedisArg)>,
    ttl: Option<Duration>,
) -> Pipeline {
    let expiry = ttl.map(|ttl| ("PX", TimeUnit::Milliseconds.count(ttl)));
    let pairs: Vec<_> = pairs.into_iter().collect();
    let latest: BTreeMap<_, _> = pairs.iter().map(|(key, value)| (key.bytes(), value)).collect();
    pipeline_of(latest.into_iter().map(|(key, value)| {
        let mut command = on_key("SET", key);
        command.arg(value).arg(&expiry);
        command
    }))
}

/// Where GET fails for a key's type, MGET gives nil.
fn values<T: FromRedisValue>(replies: Vec<Reply>) -> RedisResult<Vec<Option<T>>> {
    let or_nil = |reply: Reply| {
        reply.or_else(|error| if error.code() == Some("WRONGTYPE") { Ok(Value::Nil) } else { Err(error) })
    };
    replies.into_iter().map(or_nil).map(converted).collect()
}
