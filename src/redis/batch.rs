//! GET, SET and DEL for keys in any slots.

use alloc::{vec, vec::Vec};
use core::borrow::Borrow;

use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, ToRedisArgs, ToSingleRedisArg, Value};

use super::fan_out::{BatchConnection, converted, send};
use crate::by_slot;

/// The values of `keys` in their order, with `None` where MGET would give nil. Not atomic.
///
/// # Errors
/// If any node fails to answer, or a value is not a `T`. The result is never short.
pub fn get_many<T: FromRedisValue>(
    con: &mut impl BatchConnection,
    keys: impl IntoIterator<Item: AsRef<[u8]>>,
) -> RedisResult<Vec<Option<T>>> {
    converted(Batch::of_keys(GET, keys).run(con)?)
}

/// Sets each key to its value, without a TTL. Of two values for one key the later wins. Not atomic.
///
/// # Errors
/// If any node fails to answer. Some keys may have been set.
pub fn set_many(
    con: &mut impl BatchConnection,
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl ToSingleRedisArg)>,
) -> RedisResult<()> {
    Batch::of_pairs(SET, pairs).run(con).map(drop)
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
    Batch::of_keys(DELETE, keys).run(con).map(drop)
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
    converted(Batch::of_keys(GET, keys).run_async(con).await?)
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
    Batch::of_pairs(SET, pairs).run_async(con).await.map(drop)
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
    Batch::of_keys(DELETE, keys).run_async(con).await.map(drop)
}

/// The commands for one key and for several.
#[derive(Clone, Copy, PartialEq)]
struct Verb(&'static str, &'static str);

const GET: Verb = Verb("GET", "MGET");
const SET: Verb = Verb("SET", "MSET");
const DELETE: Verb = Verb("DEL", "DEL");

struct Entry<K, V> {
    /// In the caller's order.
    place: usize,
    key: K,
    value: Option<V>,
}

impl<K: AsRef<[u8]>, V> AsRef<[u8]> for Entry<K, V> {
    fn as_ref(&self) -> &[u8] {
        self.key.as_ref()
    }
}

struct Batch<K, V> {
    verb: Verb,
    entries: Vec<Entry<K, V>>,
}

/// Commands, and for each key in them its place in the caller's order.
struct Plan {
    verb: Verb,
    commands: Vec<Cmd>,
    places: Vec<usize>,
}

impl<K: AsRef<[u8]>> Batch<K, u8> {
    fn of_keys(verb: Verb, keys: impl IntoIterator<Item = K>) -> Self {
        Self {
            verb,
            entries: keys
                .into_iter()
                .enumerate()
                .map(|(place, key)| Entry { place, key, value: None })
                .collect(),
        }
    }
}

impl<K: AsRef<[u8]>, V: ToRedisArgs> Batch<K, V> {
    fn of_pairs(verb: Verb, pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        Self {
            verb,
            entries: pairs
                .into_iter()
                .enumerate()
                .map(|(place, (key, value))| Entry { place, key, value: Some(value) })
                .collect(),
        }
    }

    fn run(self, con: &mut impl BatchConnection) -> RedisResult<Vec<Value>> {
        let plan = self.per_slot(con.takes_multi_key_commands());
        plan.values(send(con, &plan.commands)?)
    }

    #[cfg(feature = "redis")]
    async fn run_async(self, con: &mut (impl redis::aio::ConnectionLike + Clone)) -> RedisResult<Vec<Value>> {
        use super::fan_out::{IN_FLIGHT, send_async};

        // The async cluster client splits an MGET faster than it takes one for each slot. Writes are
        // not left to it: with a node down, its split MSET has reported success.
        if self.verb == GET {
            let (whole, mut replies) = (self.plan(GET.1, self.entries.chunks(IN_FLIGHT)), Vec::new());
            for command in &whole.commands {
                match con.req_packed_command(command).await.and_then(Value::extract_error) {
                    // A plain connection to a cluster of one master splits nothing.
                    Err(error) if error.code() == Some("CROSSSLOT") => break,
                    reply => replies.push(reply?),
                }
            }
            if replies.len() == whole.commands.len() {
                return whole.values(replies);
            }
        }
        let plan = self.per_slot(true);
        plan.values(send_async(con, &plan.commands).await?)
    }

    /// A command for each slot if `may_join` allows it, and else one for each key.
    fn per_slot(&self, may_join: bool) -> Plan {
        let slots = by_slot(&self.entries);
        // A lone command needs no pipeline.
        let (name, keys) =
            if may_join || slots.len() == 1 { (self.verb.1, usize::MAX) } else { (self.verb.0, 1) };
        self.plan(name, slots.values().flat_map(|entries| entries.chunks(keys)))
    }

    fn plan<'e, E: Borrow<Entry<K, V>> + 'e>(
        &self,
        name: &str,
        lists: impl Iterator<Item = &'e [E]>,
    ) -> Plan {
        let mut plan =
            Plan { verb: self.verb, commands: Vec::new(), places: Vec::with_capacity(self.entries.len()) };
        for entries in lists {
            let mut command = Cmd::with_capacity(1 + entries.len(), 64 * entries.len());
            command.arg(name);
            for Entry { place, key, value } in entries.iter().map(E::borrow) {
                command.arg(key.as_ref()).arg(value);
                plan.places.push(*place);
            }
            plan.commands.push(command);
        }
        plan
    }
}

impl Plan {
    /// The values that were read, in the caller's order.
    fn values(&self, replies: Vec<Value>) -> RedisResult<Vec<Value>> {
        let mut found = Vec::with_capacity(self.places.len());
        for reply in replies {
            match reply {
                Value::Array(values) => found.extend(values),
                // Where GET fails, MGET gives nil.
                Value::ServerError(error) if error.code() == "WRONGTYPE" => found.push(Value::Nil),
                value => found.push(value.extract_error()?),
            }
        }
        if self.verb != GET {
            return Ok(Vec::new());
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
        Ok(ordered)
    }
}
