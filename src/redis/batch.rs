//! GET, SET and DEL for keys in any slots.

use alloc::{vec, vec::Vec};

use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, ToSingleRedisArg, Value};

#[cfg(feature = "redis")]
use super::fan_out::send_async;
use super::fan_out::{BatchConnection, converted, send};
use crate::by_slot;

/// The values of `keys` in their order, with `None` where MGET would give nil. Not atomic.
///
/// # Errors
/// If any node fails to answer, or a value is not a `T`. The result is never short.
pub fn get_many<T: FromRedisValue, C: BatchConnection>(
    con: &mut C,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<Vec<Option<T>>> {
    let batch = Batch::new(
        ["GET", "MGET"],
        keys.into_iter().map(|key| (key, ())),
        C::TAKES_MULTI_KEY_COMMANDS,
        |_, ()| {},
    );
    batch.values(send(con, &batch.commands)?)
}

/// Sets each key to its value, without a TTL. Of two values for one key the later wins. Not atomic.
///
/// # Errors
/// If any node fails to answer. Some keys may have been set.
pub fn set_many<C: BatchConnection>(
    con: &mut C,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    let batch = Batch::new(["SET", "MSET"], pairs, C::TAKES_MULTI_KEY_COMMANDS, |command, value| {
        value.write_redis_args(command)
    });
    converted::<()>(send(con, &batch.commands)?).map(drop)
}

/// Deletes `keys`. Not atomic.
///
/// It gives no count, which would be wrong whenever a moved slot makes it repeat a DEL.
///
/// # Errors
/// If any node fails to answer. Some keys may have been deleted.
pub fn delete_many(
    con: &mut impl BatchConnection,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<()> {
    let batch = Batch::new(["DEL", "DEL"], keys.into_iter().map(|key| (key, ())), true, |_, ()| {});
    converted::<()>(send(con, &batch.commands)?).map(drop)
}

/// [`get_many`], on an async connection.
///
/// # Errors
/// As for `get_many`.
#[cfg(feature = "redis")]
pub async fn get_many_async<T: FromRedisValue>(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<Vec<Option<T>>> {
    let batch = Batch::new(["GET", "MGET"], keys.into_iter().map(|key| (key, ())), true, |_, ()| {});
    batch.values(send_async(con, &batch.commands).await?)
}

/// [`set_many`], on an async connection.
///
/// # Errors
/// As for `set_many`.
#[cfg(feature = "redis")]
pub async fn set_many_async(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    let batch = Batch::new(["SET", "MSET"], pairs, true, |command, value| value.write_redis_args(command));
    converted::<()>(send_async(con, &batch.commands).await?).map(drop)
}

/// [`delete_many`], on an async connection.
///
/// # Errors
/// As for `delete_many`.
#[cfg(feature = "redis")]
pub async fn delete_many_async(
    con: &mut (impl redis::aio::ConnectionLike + Clone),
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<()> {
    let batch = Batch::new(["DEL", "DEL"], keys.into_iter().map(|key| (key, ())), true, |_, ()| {});
    converted::<()>(send_async(con, &batch.commands).await?).map(drop)
}

/// Commands that each keep to one slot.
struct Batch {
    commands: Vec<Cmd>,
    /// For each key in the order of the commands, its place in the caller's order.
    places: Vec<usize>,
}

struct Entry<K, V> {
    place: usize,
    key: K,
    value: V,
}

impl<K: AsRef<[u8]>, V> AsRef<[u8]> for Entry<K, V> {
    fn as_ref(&self) -> &[u8] {
        self.key.as_ref()
    }
}

impl Batch {
    /// Uses the command `several` for the keys of a slot if `may_join` allows it, and else `one`.
    fn new<K: AsRef<[u8]>, V>(
        [one, several]: [&str; 2],
        pairs: impl IntoIterator<Item = (K, V)>,
        may_join: bool,
        write_value: impl Fn(&mut Cmd, &V),
    ) -> Self {
        let slots =
            by_slot(pairs.into_iter().enumerate().map(|(place, (key, value))| Entry { place, key, value }));
        // A lone command needs no pipeline.
        let per_command = if may_join || slots.len() == 1 { usize::MAX } else { 1 };
        let mut batch = Self { commands: Vec::with_capacity(slots.len()), places: Vec::new() };
        for entries in slots.values().flat_map(|entries| entries.chunks(per_command)) {
            let mut command = Cmd::with_capacity(1 + entries.len(), 64 * entries.len());
            command.arg(if per_command == 1 { one } else { several });
            for entry in entries {
                write_value(command.arg(entry.as_ref()), &entry.value);
                batch.places.push(entry.place);
            }
            batch.commands.push(command);
        }
        batch
    }

    fn values<T: FromRedisValue>(&self, replies: Vec<Value>) -> RedisResult<Vec<Option<T>>> {
        let mut found = Vec::with_capacity(self.places.len());
        for reply in replies {
            match reply {
                Value::Array(values) => found.extend(values),
                // Where GET fails, MGET gives nil.
                Value::ServerError(error) if error.code() == "WRONGTYPE" => found.push(Value::Nil),
                value => found.push(value.extract_error()?),
            }
        }
        if found.len() != self.places.len() {
            return Err((
                ErrorKind::UnexpectedReturnType,
                "the servers gave another number of values than of keys",
            )
                .into());
        }
        let mut ordered = vec![Value::Nil; found.len()];
        for (&place, value) in self.places.iter().zip(found) {
            ordered[place] = value;
        }
        converted(ordered)
    }
}
