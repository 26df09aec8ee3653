//! Reads, compares and rebuilds the values of keys, a bounded piece at a time.

mod compare;
mod members;
mod pages;
mod rebuild;
mod stream;

use anyhow::Result;
use keyschema_compiler::RedisType;
use redis::Value;

pub use self::{
    compare::{Comparison, Depth, compare, have_same_contents},
    members::rename_in_place,
    pages::read_starts,
    rebuild::{Rebuild, obstacles},
};
use keyschema_server::{Client, Key, now};

/// A key of more bytes than this is handled in pieces, since DUMP and RESTORE hold up a server's other clients.
pub const PIECE_BYTES: u64 = 1 << 20;
/// About how many bytes of values one round trip carries.
const BATCH_BYTES: u64 = 2 << 20;
/// A whole page of SCAN fits into one round trip, if no key is larger than this.
const TINY_BYTES: u64 = 2 << 10;
/// The size of one element of a collection, if the server has no MEMORY USAGE.
const ASSUMED_ELEMENT_BYTES: u64 = 1 << 10;

/// A key at the source, and its name at the target.
#[derive(Clone)]
pub struct Move {
    pub source_key: Key,
    pub target_key: Key,
    /// The index of its old family.
    pub family: Option<usize>,
    /// Its elements are names of keys, which are renamed too.
    pub holds_keys: bool,
}

/// The type of a stored key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Known(RedisType),
    /// As TYPE calls it.
    Other(String),
}

impl Kind {
    /// The command that counts its elements, if it can be read in pieces.
    fn length_command(&self) -> Option<&'static str> {
        let Self::Known(known) = self else { return None };
        Some(match known {
            RedisType::String => "STRLEN",
            RedisType::Hash => "HLEN",
            RedisType::List => "LLEN",
            RedisType::Set => "SCARD",
            RedisType::Zset => "ZCARD",
            RedisType::Stream => "XLEN",
            _ => return None,
        })
    }

    /// Whether commands that the target has can build it, without RESTORE.
    pub fn can_be_rebuilt(&self, target: &Client) -> bool {
        self.length_command().is_some()
            || (*self == Self::Known(RedisType::Json) && target.deployment.has_json)
    }

    pub fn noun(&self) -> &str {
        match self {
            Self::Known(known) => known.noun(),
            Self::Other(name) => name,
        }
    }
}

/// `None` for a key that does not exist.
pub fn kinds(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Option<Kind>>> {
    let names: Vec<String> = client.query(keys.iter().map(|key| (key, ("TYPE", key))))?;
    let kind = |name: String| RedisType::from_reply(&name).map_or(Kind::Other(name), Kind::Known);
    Ok(names.into_iter().map(|name| (name != "none").then(|| kind(name))).collect())
}

/// When a key or a field expires, in milliseconds by our clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Never,
    At(i64),
}

impl Expiry {
    const TOLERANCE_MILLIS: i64 = 1000;

    /// Parses a reply to PTTL or PEXPIRETIME, adding `origin` to get our clock's time. `None` if the key or field
    /// does not exist.
    fn from_reply(reply: i64, origin: i64) -> Option<Self> {
        match reply {
            -1 => Some(Self::Never),
            ..0 => None,
            _ => Some(Self::At(reply.saturating_add(origin))),
        }
    }

    /// The Unix time in milliseconds by the server's clock, or `None` without expiry.
    pub fn time_for(self, client: &Client) -> Option<i64> {
        if let Self::At(time) = self {
            Some(time.saturating_add(client.deployment.clock_offset).max(1))
        } else {
            None
        }
    }

    /// A key that is about to expire on one server may already have expired on the other.
    pub fn is_imminent(self) -> bool {
        matches!(self, Self::At(time) if time <= now() + Self::TOLERANCE_MILLIS)
    }

    fn is_near(self, other: Self) -> bool {
        matches!((self, other), (Self::At(mv), Self::At(other)) if (mv - other).abs() <= Self::TOLERANCE_MILLIS)
            || self == other
    }
}

/// The command that tells when a key expires, and the origin of its reply.
fn expiry_command(client: &Client) -> (&'static str, i64) {
    if client.deployment.has_pexpiretime {
        ("PEXPIRETIME", -client.deployment.clock_offset)
    } else {
        ("PTTL", now())
    }
}

/// `None` for a key that does not exist.
pub fn expiries(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Option<Expiry>>> {
    let (command, origin) = expiry_command(client);
    let replies: Vec<i64> = client.query(keys.iter().map(|key| (key, (command, key))))?;
    Ok(replies.into_iter().map(|reply| Expiry::from_reply(reply, origin)).collect())
}

/// Those of `keys` that exist, and are not about to expire.
pub fn live_keys(client: &mut Client, mut keys: Vec<Key>) -> Result<Vec<Key>> {
    let mut expiries = expiries(client, &Vec::from_iter(keys.iter().map(Vec::as_slice)))?.into_iter();
    keys.retain(|_| expiries.next().flatten().is_some_and(|expiry| !expiry.is_imminent()));
    Ok(keys)
}

/// What DUMP gives for a key, and when that expires.
#[derive(Clone)]
pub enum Dump {
    Of(Vec<u8>, Expiry),
    Gone,
    /// The server has no DUMP, or none for this type.
    Declined,
}

pub fn dumps(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Dump>> {
    if !client.deployment.has_dump {
        return Ok(vec![Dump::Declined; keys.len()]);
    }
    // Both commands for one key in a row, so that the server finds it in the processor's cache the second time.
    let (expiry, origin) = expiry_command(client);
    let commands = keys.iter().flat_map(|key| ["DUMP", expiry].map(|command| (key, (command, key))));
    let mut replies = client.ask(commands)?.into_iter();
    let dump = |(dump, expiry)| {
        if is_declined(&dump) {
            return Ok(Dump::Declined);
        }
        Ok(match (client.decode(dump)?, Expiry::from_reply(client.decode(expiry)?, origin)) {
            (Some(dump), Some(expiry)) => Dump::Of(dump, expiry),
            _ => Dump::Gone,
        })
    };
    std::iter::from_fn(|| replies.next().zip(replies.next())).map(dump).collect()
}

/// How DUMP and RESTORE answer for a type or a format that the server does not know.
pub fn is_declined(reply: &Value) -> bool {
    matches!(reply, Value::ServerError(error) if error.code() == "ERR")
}

/// Indexes into a list of keys, grouped by the size of their values.
#[derive(Default)]
pub struct SizeBatches {
    /// Each of these fits into one round trip.
    pub batches: Vec<Vec<usize>>,
    pub big: Vec<Big>,
}

/// A key that must be handled in pieces.
pub struct Big {
    pub index: usize,
    /// How many of its elements make a piece.
    pub page_size: u64,
}

pub fn batch_by_size(client: &mut Client, keys: &[&[u8]]) -> Result<SizeBatches> {
    batch_by_known_size(client, keys, vec![None; keys.len()])
}

/// Like `batch_by_size`, but it does not measure a key that `sizes` says is tiny.
pub fn batch_by_known_size(
    client: &mut Client,
    keys: &[&[u8]],
    mut sizes: Vec<Option<u64>>,
) -> Result<SizeBatches> {
    let unknown =
        Vec::from_iter((0..keys.len()).filter(|&index| sizes[index].is_none_or(|bytes| bytes > TINY_BYTES)));
    let measured = client.memory_usage(&Vec::from_iter(unknown.iter().map(|&index| keys[index])))?;
    for (index, bytes) in unknown.into_iter().zip(measured) {
        sizes[index] = bytes;
    }
    let maybe_big =
        Vec::from_iter((0..keys.len()).filter(|&index| sizes[index].is_none_or(|bytes| bytes > PIECE_BYTES)));
    let kinds = kinds(client, &Vec::from_iter(maybe_big.iter().map(|&index| keys[index])))?;
    let counted =
        maybe_big.into_iter().zip(kinds).filter_map(|(index, kind)| Some((index, kind?.length_command()?)));
    let counted = Vec::from_iter(counted);
    let lengths: Vec<u64> =
        client.query(counted.iter().map(|&(index, command)| (keys[index], (command, keys[index]))))?;

    let mut sized = SizeBatches::default();
    for ((index, command), length) in counted.into_iter().zip(lengths) {
        let bytes = *sizes[index].get_or_insert(if command == "STRLEN" {
            length
        } else {
            length * ASSUMED_ELEMENT_BYTES
        });
        if bytes > PIECE_BYTES {
            sized
                .big
                .push(Big { index, page_size: (length * PIECE_BYTES / bytes).clamp(1, pages::MAX_ELEMENTS) });
        }
    }
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for index in (0..keys.len()).filter(|&index| sized.big.iter().all(|big| big.index != index)) {
        batch.push(index);
        bytes += sizes[index].unwrap_or(0);
        if bytes >= BATCH_BYTES {
            sized.batches.push(std::mem::take(&mut batch));
            bytes = 0;
        }
    }
    if !batch.is_empty() {
        sized.batches.push(batch);
    }
    Ok(sized)
}

/// The source keys of `moves` at these indexes.
pub fn source_keys_at(moves: &[Move], indexes: impl IntoIterator<Item = usize>) -> Vec<&[u8]> {
    indexes.into_iter().map(|index| &moves[index].source_key[..]).collect()
}

/// The target keys of `moves` at these indexes.
pub fn target_keys_at(moves: &[Move], indexes: impl IntoIterator<Item = usize>) -> Vec<&[u8]> {
    indexes.into_iter().map(|index| &moves[index].target_key[..]).collect()
}
