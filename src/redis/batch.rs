//! GET, SET and DEL for keys in any slots.
//!
//! No command has two keys of one slot. While a slot migrates, such a command gets TRYAGAIN for as long as
//! only one of the two has moved.

use alloc::{collections::BTreeMap, vec::Vec};
use core::time::Duration;

use redis::{FromRedisValue, RedisResult, ToSingleRedisArg, Value};

use super::{
    BatchConnection,
    fan_out::{Purpose, Reply, Request, converted},
};
#[cfg(feature = "redis")]
use super::{
    connections::{AsyncBatchConnection, Holds},
    fan_out::{IN_FLIGHT, send_async},
};
use crate::call::time::{Time, TimeUnit};

/// The values of `keys` in their order, with `None` where MGET would give nil. Not atomic.
///
/// # Errors
/// If any node fails to answer, or a value is not a `T`. The result is never short.
pub fn get_many<T: FromRedisValue>(
    con: &mut impl BatchConnection,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<Vec<Option<T>>> {
    values(con.send(&on_each("GET", keys), Purpose::ReadAll)?)
}

/// Sets each key to its value, without a TTL. Of two values for one key the later wins. Not atomic.
///
/// # Errors
/// If any node fails to answer. Some keys may have been set.
pub fn set_many(
    con: &mut impl BatchConnection,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    done(con.send(&sets(pairs, None), Purpose::WriteAll)?)
}

/// [`set_many`], with each key expiring after `ttl`.
///
/// # Errors
/// As for `set_many`, or if `ttl` is zero.
pub fn set_many_ex(
    con: &mut impl BatchConnection,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
    ttl: Duration,
) -> RedisResult<()> {
    done(con.send(&sets(pairs, Some(ttl)), Purpose::WriteAll)?)
}

/// Deletes `keys`. Not atomic.
///
/// It gives no count, which would be wrong whenever the client repeats a DEL.
///
/// # Errors
/// If any node fails to answer. Some keys may have been deleted.
pub fn delete_many(
    con: &mut impl BatchConnection,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<()> {
    done(con.send(&on_each("DEL", keys), Purpose::WriteAll)?)
}

/// [`get_many`], on an async connection.
///
/// # Errors
/// As for `get_many`.
#[cfg(feature = "redis")]
pub async fn get_many_async<T: FromRedisValue>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<Vec<Option<T>>> {
    let (con, keys) = (con.connection().shared(), keys.into_iter().collect::<Vec<_>>());
    // The cluster client splits an MGET by slot faster than it takes a command for each key.
    let (requests, places) = mgets(&keys);
    let replies = send_async(con, &requests).await.and_then(converted::<Vec<Value>>);
    let found = match replies {
        // A plain connection to a cluster of one master splits nothing.
        Err(error) if error.code() == Some("CROSSSLOT") => {
            let requests = on_each("GET", &keys);
            return values(send_async(con, &requests).await?);
        }
        replies => replies?,
    };
    let mut placed: Vec<_> = places.into_iter().zip(found.into_iter().flatten()).collect();
    if placed.len() != keys.len() {
        return Err((
            redis::ErrorKind::UnexpectedReturnType,
            "the servers gave another number of values than of keys",
        )
            .into());
    }
    placed.sort_unstable_by_key(|&(place, _)| place);
    values(placed.into_iter().map(|(_, value)| Ok(value)).collect())
}

/// [`set_many`], on an async connection.
///
/// # Errors
/// As for `set_many`.
#[cfg(feature = "redis")]
pub async fn set_many_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    let requests = sets(pairs, None);
    done(send_async(con.connection().shared(), &requests).await?)
}

/// [`set_many_ex`], on an async connection.
///
/// # Errors
/// As for `set_many_ex`.
#[cfg(feature = "redis")]
pub async fn set_many_ex_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
    ttl: Duration,
) -> RedisResult<()> {
    let requests = sets(pairs, Some(ttl));
    done(send_async(con.connection().shared(), &requests).await?)
}

/// [`delete_many`], on an async connection.
///
/// # Errors
/// As for `delete_many`.
#[cfg(feature = "redis")]
pub async fn delete_many_async(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<()> {
    let requests = on_each("DEL", keys);
    done(send_async(con.connection().shared(), &requests).await?)
}

pub(super) fn on_each(name: &str, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<Request> {
    keys.into_iter().map(|key| Request::new(name, key.as_ref())).collect()
}

/// One SET for each key, with its last value: a redirect can change the order of commands.
fn sets(
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
    ttl: Option<Duration>,
) -> Vec<Request> {
    let expiry = ttl.map(|ttl| ("PX", Time(&ttl).keyschema_in(TimeUnit::Milliseconds)));
    let pairs: Vec<_> = pairs.into_iter().collect();
    let latest: BTreeMap<_, _> = pairs.iter().map(|(key, value)| (key.as_ref(), value)).collect();
    let set = |(key, value)| {
        let mut request = Request::new("SET", key);
        request.command.arg(value).arg(&expiry);
        request
    };
    latest.into_iter().map(set).collect()
}

/// MGETs in which no two keys share a slot, and for each key in them its place in `keys`.
#[cfg(feature = "redis")]
fn mgets(keys: &[impl AsRef<[u8]>]) -> (Vec<Request>, Vec<usize>) {
    let (mut seen, mut rounds) = (BTreeMap::<u16, usize>::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (place, key) in keys.iter().enumerate() {
        rounds
            .entry(*seen.entry(crate::slot(key)).and_modify(|count| *count += 1).or_default())
            .or_default()
            .push(place);
    }
    let mget = |places: &[usize]| {
        let mut request = Request::new("MGET", keys[places[0]].as_ref());
        for &place in &places[1..] {
            request.command.arg(keys[place].as_ref());
        }
        request
    };
    (
        rounds.values().flat_map(|places| places.chunks(IN_FLIGHT)).map(mget).collect(),
        rounds.values().flatten().copied().collect(),
    )
}

/// Where GET fails for a key's type, MGET gives nil.
fn values<T: FromRedisValue>(replies: Vec<Reply>) -> RedisResult<Vec<Option<T>>> {
    let or_nil = |reply: Reply| {
        reply.or_else(|error| if error.code() == Some("WRONGTYPE") { Ok(Value::Nil) } else { Err(error) })
    };
    converted(replies.into_iter().map(or_nil).collect())
}

fn done(replies: Vec<Reply>) -> RedisResult<()> {
    replies.into_iter().try_for_each(|reply| reply.map(drop))
}
