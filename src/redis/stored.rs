//! Reads and writes strings as the type that their family's `value` names.

use alloc::{format, string::String, vec::Vec};
use core::{borrow::Borrow, time::Duration};

use keyschema_runtime::__private::{NOT_RUN, family_name};
use redis::{ErrorKind, Pipeline, RedisResult};

#[cfg(feature = "redis")]
use super::{AsyncBatchConnection, AsyncReadConnection, clients::reads::read_all};
use super::{
    Holds, PipelineConnection, RawKey,
    batch::{on_key, pipeline_of, sets, write},
    errors::unsent,
    link::{Link, Reply, block_on, converted},
};
use crate::{Key, StaticTtlFamily, StringFamily, ValueFamily, ValueOf, value::Converted};

type Encoded = Converted<Vec<u8>>;

/// The value at `key`, or `None` if there is none.
///
/// # Errors
/// The client's, or one that names the family if the key holds something else.
pub fn load<F: StringFamily + ValueFamily<T>, T>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    key: &Key<F>,
) -> RedisResult<Option<T>> {
    Ok(load_many::<F, T>(con, [key])?.pop().flatten())
}

/// [`load`] for keys in any slots, in their order. Not atomic.
///
/// # Errors
/// As for `load`, for any of the keys. The result is never short.
pub fn load_many<F: StringFamily + ValueFamily<T>, T>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    keys: impl IntoIterator<Item: Borrow<Key<F>>>,
) -> RedisResult<Vec<Option<T>>> {
    values::<F, T>(block_on(con.connection().link().each(&reads(keys))))
}

/// Sets `key` to `value`, with the family's `ttl` if that is a time.
///
/// # Errors
/// The client's, or one if the value cannot be written as JSON.
pub fn store<F: StringFamily + ValueFamily<T> + StaticTtlFamily, T, Way>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    key: &Key<F>,
    value: &(impl ValueOf<F, T, Way, Encoded> + ?Sized),
) -> RedisResult<()> {
    block_on(write(con.connection().link(), writes::<F, _>([(key, encoded(value))], F::TIME_TO_LIVE)?))
}

/// [`store`], with the key expiring after `ttl`. It is the one for a family whose `ttl` is "dynamic".
///
/// # Errors
/// As for `store`, or if `ttl` is zero.
pub fn store_ex<F: StringFamily + ValueFamily<T>, T, Way>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    key: &Key<F>,
    value: &(impl ValueOf<F, T, Way, Encoded> + ?Sized),
    ttl: Duration,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), writes::<F, _>([(key, encoded(value))], Some(ttl))?))
}

/// [`store`] for keys in any slots. Of two values for one key the later wins. Not atomic.
///
/// # Errors
/// As for `store`. Unless the error says [`NotRun`](crate::Outcome), some keys may have been set.
pub fn store_many<F: StringFamily + ValueFamily<T> + StaticTtlFamily, T, Way>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl Borrow<Key<F>>, impl ValueOf<F, T, Way, Encoded>)>,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), writes::<F, _>(all_encoded(pairs), F::TIME_TO_LIVE)?))
}

/// [`store_many`], with each key expiring after `ttl`.
///
/// # Errors
/// As for `store_many`, or if `ttl` is zero.
pub fn store_many_ex<F: StringFamily + ValueFamily<T>, T, Way>(
    con: &mut impl Holds<Connection: PipelineConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl Borrow<Key<F>>, impl ValueOf<F, T, Way, Encoded>)>,
    ttl: Duration,
) -> RedisResult<()> {
    block_on(write(con.connection().link(), writes::<F, _>(all_encoded(pairs), Some(ttl))?))
}

/// [`load`], on an async connection.
///
/// # Errors
/// As for `load`.
#[cfg(feature = "redis")]
pub async fn load_async<F: StringFamily + ValueFamily<T>, T>(
    con: &mut impl Holds<Connection: AsyncReadConnection<impl Sized>>,
    key: &Key<F>,
) -> RedisResult<Option<T>> {
    Ok(load_many_async::<F, T>(con, [key]).await?.pop().flatten())
}

/// [`load_many`], on an async connection.
///
/// # Errors
/// As for `load_many`.
#[cfg(feature = "redis")]
pub async fn load_many_async<F: StringFamily + ValueFamily<T>, T>(
    con: &mut impl Holds<Connection: AsyncReadConnection<impl Sized>>,
    keys: impl IntoIterator<Item: Borrow<Key<F>>>,
) -> RedisResult<Vec<Option<T>>> {
    let reads = reads(keys);
    values::<F, T>(read_all(con.connection().shared(), &reads).await?)
}

/// [`store`], on an async connection.
///
/// # Errors
/// As for `store`.
#[cfg(feature = "redis")]
pub async fn store_async<F: StringFamily + ValueFamily<T> + StaticTtlFamily, T, Way>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    key: &Key<F>,
    value: &(impl ValueOf<F, T, Way, Encoded> + ?Sized),
) -> RedisResult<()> {
    let commands = writes::<F, _>([(key, encoded(value))], F::TIME_TO_LIVE)?;
    write(con.connection().transacts(), commands).await
}

/// [`store_ex`], on an async connection.
///
/// # Errors
/// As for `store_ex`.
#[cfg(feature = "redis")]
pub async fn store_ex_async<F: StringFamily + ValueFamily<T>, T, Way>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    key: &Key<F>,
    value: &(impl ValueOf<F, T, Way, Encoded> + ?Sized),
    ttl: Duration,
) -> RedisResult<()> {
    let commands = writes::<F, _>([(key, encoded(value))], Some(ttl))?;
    write(con.connection().transacts(), commands).await
}

/// [`store_many`], on an async connection.
///
/// # Errors
/// As for `store_many`.
#[cfg(feature = "redis")]
pub async fn store_many_async<F: StringFamily + ValueFamily<T> + StaticTtlFamily, T, Way>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl Borrow<Key<F>>, impl ValueOf<F, T, Way, Encoded>)>,
) -> RedisResult<()> {
    let commands = writes::<F, _>(all_encoded(pairs), F::TIME_TO_LIVE)?;
    write(con.connection().transacts(), commands).await
}

/// [`store_many_ex`], on an async connection.
///
/// # Errors
/// As for `store_many_ex`.
#[cfg(feature = "redis")]
pub async fn store_many_ex_async<F: StringFamily + ValueFamily<T>, T, Way>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl Borrow<Key<F>>, impl ValueOf<F, T, Way, Encoded>)>,
    ttl: Duration,
) -> RedisResult<()> {
    let commands = writes::<F, _>(all_encoded(pairs), Some(ttl))?;
    write(con.connection().transacts(), commands).await
}

fn reads<F>(keys: impl IntoIterator<Item: Borrow<Key<F>>>) -> Pipeline {
    pipeline_of(keys.into_iter().map(|key| on_key("GET", key.borrow().as_bytes())))
}

fn values<F: ValueFamily<T>, T>(replies: Vec<Reply>) -> RedisResult<Vec<Option<T>>> {
    let unfit = |cause: String| {
        let detail = format!("what a key of `{}` holds is {cause}{NOT_RUN}", family_name::<F>());
        redis::RedisError::from((ErrorKind::UnexpectedReturnType, "keyschema", detail))
    };
    let value = |reply: Reply| match converted::<Option<Vec<u8>>>(reply) {
        Err(error) if error.code() == Some("WRONGTYPE") => Err(unfit("not a string".into())),
        stored => stored?.map(|stored| F::from_stored(&stored).map_err(unfit)).transpose(),
    };
    replies.into_iter().map(value).collect()
}

fn encoded<F, T, Way>(value: &(impl ValueOf<F, T, Way, Encoded> + ?Sized)) -> Encoded {
    let mut encoded = Ok(Vec::new());
    value.write(&mut encoded);
    encoded
}

fn all_encoded<F, T, Way, K: Borrow<Key<F>>>(
    pairs: impl IntoIterator<Item = (K, impl ValueOf<F, T, Way, Encoded>)>,
) -> Vec<(K, Encoded)> {
    pairs.into_iter().map(|(key, value)| (key, encoded(&value))).collect()
}

/// The SETs, if every value could be written.
fn writes<F, K: Borrow<Key<F>>>(
    pairs: impl AsRef<[(K, Encoded)]>,
    ttl: Option<Duration>,
) -> RedisResult<Pipeline> {
    let mut fit = Vec::new();
    for (key, value) in pairs.as_ref() {
        let unfit = |cause| unsent(&format!("a value for `{}` is {cause}", family_name::<F>()));
        fit.push((RawKey(key.borrow()), value.as_ref().map_err(unfit)?));
    }
    Ok(sets(fit, ttl))
}
