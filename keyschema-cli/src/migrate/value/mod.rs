//! Reads, compares and rebuilds the values of keys, a bounded piece at a time.

mod compare;
mod pages;
mod rebuild;
mod stream;

use anyhow::Result;
use keyschema_compiler::RedisType;
use redis::Value;

pub use self::{
    compare::{Depth, Likeness, compare, have_same_contents},
    rebuild::{Rebuild, obstacles},
};
use crate::server::{Client, Key, decode, now};

/// A key of more bytes than this is handled in pieces, since DUMP and RESTORE hold up a server's other clients.
const PIECE_BYTES: u64 = 1 << 20;
/// How much of whole values one round trip carries.
const BATCH_BYTES: u64 = 2 << 20;
/// A whole page of SCAN fits into one round trip, if no key is larger than this.
const TINY_BYTES: u64 = 2 << 10;

/// A key at the source, and its name at the target.
#[derive(Clone)]
pub struct Move {
    pub key: Key,
    pub name: Key,
}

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
        self.length_command().is_some() || (*self == Self::Known(RedisType::Json) && target.site.has_json)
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
    const TOLERANCE: i64 = 1000;

    /// From a reply that is counted from `origin`. `None` for what does not exist.
    fn from_reply(reply: i64, origin: i64) -> Option<Self> {
        match reply {
            -1 => Some(Self::Never),
            ..0 => None,
            _ => Some(Self::At(reply.saturating_add(origin))),
        }
    }

    /// By the clock of the client's site.
    pub fn time_for(self, client: &Client) -> Option<i64> {
        if let Self::At(time) = self {
            Some(time.saturating_add(client.site.clock_lead).max(1))
        } else {
            None
        }
    }

    /// What is about to expire may already have, on the other side.
    fn is_imminent(self) -> bool {
        matches!(self, Self::At(time) if time <= now() + Self::TOLERANCE)
    }

    fn is_near(self, other: Self) -> bool {
        matches!((self, other), (Self::At(one), Self::At(other)) if (one - other).abs() <= Self::TOLERANCE)
            || self == other
    }
}

/// `None` for a key that does not exist.
pub fn expiries(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Option<Expiry>>> {
    let (command, origin) = if client.site.tells_expiry_time {
        ("PEXPIRETIME", -client.site.clock_lead)
    } else {
        ("PTTL", now())
    };
    let replies: Vec<i64> = client.query(keys.iter().map(|key| (key, (command, key))))?;
    Ok(replies.into_iter().map(|reply| Expiry::from_reply(reply, origin)).collect())
}

/// Those of `keys` that exist, and are not about to expire.
pub fn lasting(client: &mut Client, mut keys: Vec<Key>) -> Result<Vec<Key>> {
    let mut expiries = expiries(client, &Vec::from_iter(keys.iter().map(Vec::as_slice)))?.into_iter();
    keys.retain(|_| expiries.next().flatten().is_some_and(|expiry| !expiry.is_imminent()));
    Ok(keys)
}

/// `None` where the server does not tell.
pub fn memory(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Option<u64>>> {
    if !client.site.has_memory_usage {
        return Ok(vec![None; keys.len()]);
    }
    let replies = client.ask(keys.iter().map(|key| (key, ("MEMORY", "USAGE", key))))?;
    Ok(replies.into_iter().map(|reply| decode(reply).ok()).collect())
}

/// What DUMP gives for a key.
#[derive(Clone)]
pub enum Dump {
    Of(Vec<u8>),
    Gone,
    /// The server has no DUMP, or none for this type.
    Declined,
}

pub fn dumps(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Dump>> {
    if !client.site.has_dump {
        return Ok(vec![Dump::Declined; keys.len()]);
    }
    let replies = client.ask(keys.iter().map(|key| (key, ("DUMP", key))))?;
    let dump = |reply| match reply {
        _ if is_declined(&reply) => Ok(Dump::Declined),
        _ => Ok(client.decode::<Option<_>>(reply)?.map_or(Dump::Gone, Dump::Of)),
    };
    replies.into_iter().map(dump).collect()
}

/// How DUMP and RESTORE answer for a type or a format that the server does not know.
pub fn is_declined(reply: &Value) -> bool {
    matches!(reply, Value::ServerError(error) if error.code() == "ERR")
}

/// Places in a list of keys, sorted by how they can be handled.
#[derive(Default)]
pub struct Lots {
    /// Each of these fits into one round trip.
    pub batches: Vec<Vec<usize>>,
    pub big: Vec<Big>,
}

/// A key that must be handled in pieces.
pub struct Big {
    pub place: usize,
    /// How many of its elements make a piece.
    pub page_size: u64,
}

pub fn lots(client: &mut Client, keys: &[&[u8]]) -> Result<Lots> {
    lots_within(client, keys, vec![None; keys.len()])
}

/// Like `lots`, but it does not measure a key that `sizes` says is tiny.
pub fn lots_within(client: &mut Client, keys: &[&[u8]], mut sizes: Vec<Option<u64>>) -> Result<Lots> {
    let unknown =
        Vec::from_iter((0..keys.len()).filter(|&place| sizes[place].is_none_or(|bytes| bytes > TINY_BYTES)));
    let measured = memory(client, &Vec::from_iter(unknown.iter().map(|&place| keys[place])))?;
    unknown.into_iter().zip(measured).for_each(|(place, bytes)| sizes[place] = bytes);
    let doubtful =
        Vec::from_iter((0..keys.len()).filter(|&place| sizes[place].is_none_or(|bytes| bytes > PIECE_BYTES)));
    let kinds = kinds(client, &Vec::from_iter(doubtful.iter().map(|&place| keys[place])))?;
    let counted =
        doubtful.into_iter().zip(kinds).filter_map(|(place, kind)| Some((place, kind?.length_command()?)));
    let counted = Vec::from_iter(counted);
    let lengths: Vec<u64> =
        client.query(counted.iter().map(|&(place, command)| (keys[place], (command, keys[place]))))?;

    let mut lots = Lots::default();
    for ((place, command), length) in counted.into_iter().zip(lengths) {
        // Where the server tells no size, an element counts as a kilobyte.
        let bytes = *sizes[place].get_or_insert(if command == "STRLEN" { length } else { length << 10 });
        if bytes > PIECE_BYTES {
            lots.big
                .push(Big { place, page_size: (length * PIECE_BYTES / bytes).clamp(1, pages::MAX_ELEMENTS) });
        }
    }
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for place in (0..keys.len()).filter(|&place| lots.big.iter().all(|big| big.place != place)) {
        batch.push(place);
        bytes += sizes[place].unwrap_or(0);
        if bytes >= BATCH_BYTES {
            lots.batches.push(std::mem::take(&mut batch));
            bytes = 0;
        }
    }
    lots.batches.extend((!batch.is_empty()).then_some(batch));
    Ok(lots)
}

/// The keys of `moves` at these places.
pub fn keys_at(moves: &[Move], places: impl IntoIterator<Item = usize>) -> Vec<&[u8]> {
    places.into_iter().map(|place| &moves[place].key[..]).collect()
}

/// Their names at the target.
pub fn names_at(moves: &[Move], places: impl IntoIterator<Item = usize>) -> Vec<&[u8]> {
    places.into_iter().map(|place| &moves[place].name[..]).collect()
}
