//! What a target key held at one moment, in a few bytes, and how to read that.

use anyhow::Result;
use keyschema_server::{Client, Deployment, Key, Script};
use redis::{FromRedisValue, ParsingError, Value};

use crate::watch::Watch;

/// A script that can call what `print.lua` gives.
macro_rules! with_print_of {
    ($body:expr) => {
        concat!("local print_of, add = (function()\n", include_str!("print.lua"), "end)()\n", $body)
    };
}
pub(super) use with_print_of;

const CODE: &str = with_print_of!("return print_of(KEYS[1], ARGV[1] == '1', unpack(ARGV, 2))");
static SCRIPT: Script = Script::new(CODE);

/// Times are read through TIME and a span such as PTTL, which do not tick together.
const TOLERANCE_MILLIS: i64 = 900;
/// Lua's numbers are exact up to here. Times are cut off at it, and digests wrap at half of it.
const LUA_LIMIT: i64 = 1 << 53;

/// How many of a key's elements one call of a script reads.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    None,
    /// As many as do not hold up the server.
    Some,
    All,
}

impl Extent {
    pub fn word(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Some => "some",
            Self::All => "all",
        }
    }
}

/// The default is that of a key that does not exist. Times are by the target's clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Print {
    /// It covers all but the `fading` fields.
    pub digest: u64,
    /// When the key expires, or 0.
    pub expires_at: i64,
    pub stream: StreamState,
    /// The hash's fields with a TTL, sorted.
    pub fading: Vec<Fading>,
}

/// When a field expires, and its digest.
type Fading = (i64, u64);

/// What a stream has beside its entries. Other types have the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamState {
    /// Of its length, ids and groups.
    pub digest: u64,
    /// Milliseconds that change when the time of a pending entry does. It is 0 if one has no idle time, since its time may
    /// then be in the future: RESTORE keeps it by the source's clock.
    pub claim_times: i64,
}

impl StreamState {
    pub fn exists(self) -> bool {
        self.digest != 0
    }

    pub fn explains(self, later: Self) -> bool {
        self.digest == later.digest
            && (self.claim_times == 0 || are_near(self.claim_times, later.claim_times))
    }
}

fn are_near(a: i64, b: i64) -> bool {
    (a - b).abs() <= TOLERANCE_MILLIS
}

fn add(a: u64, b: u64) -> u64 {
    (a + b) % (LUA_LIMIT / 2).cast_unsigned()
}

impl Print {
    pub fn exists(&self) -> bool {
        self.digest != 0 || !self.fading.is_empty()
    }

    pub fn expiring_at(self, time: Option<i64>) -> Self {
        Self { expires_at: time.unwrap_or(0).min(LUA_LIMIT), ..self }
    }

    /// The fields that may have expired by `now`, and the others.
    fn split_fading(&self, now: i64) -> (&[Fading], &[Fading]) {
        self.fading.split_at(self.fading.partition_point(|&(time, _)| time <= now + TOLERANCE_MILLIS))
    }

    /// Whether a field may have expired by `now`.
    pub fn has_faded(&self, now: i64) -> bool {
        !self.split_fading(now).0.is_empty()
    }

    /// Whether the key is gone by `now`, or about to be.
    fn is_expiring(&self, now: i64) -> bool {
        (1..=now + TOLERANCE_MILLIS).contains(&self.expires_at)
            || (self.digest == 0 && self.split_fading(now).1.is_empty())
    }

    /// Whether the key can have become `later` without a write.
    pub fn explains(&self, later: &Self, now: i64) -> bool {
        if !later.exists() {
            return self.is_expiring(now);
        }
        let [(imminent, lasting), (left, kept)] = [self, later].map(|print| print.split_fading(now));
        (self.digest, lasting) == (later.digest, kept)
            && self.stream.explains(later.stream)
            && are_near(self.expires_at, later.expires_at)
            && left.iter().all(|field| imminent.binary_search(field).is_ok())
    }

    /// What `write.lua` needs to tell the same as [`Self::explains`].
    pub(super) fn condition(&self, now: i64) -> String {
        let (imminent, lasting) = self.split_fading(now);
        let sum = lasting.iter().fold(self.digest, |sum, &(_, digest)| add(sum, digest));
        let (StreamState { digest, claim_times }, horizon) = (self.stream, now + TOLERANCE_MILLIS);
        let start = format!("{} {digest} {claim_times} {horizon} {sum}", self.expires_at);
        imminent.iter().fold(start, |text, (_, digest)| text + " " + &digest.to_string())
    }

    /// The prints of `keys`.
    pub fn read(client: &mut Client, keys: &[Key]) -> Result<Vec<Self>> {
        let exists: Vec<bool> = client.query(keys.iter().map(|key| (key, ("EXISTS", key))))?;
        let stored = Vec::from_iter((0..keys.len()).filter(|&index| exists[index]));
        let parts = Part::read(client, stored.iter().map(|&index| &keys[index]), Extent::Some)?;
        let mut prints = vec![Self::default(); keys.len()];
        for (index, part) in stored.into_iter().zip(parts) {
            prints[index] = match part.cursor {
                Some(_) => Self::read_in_parts(client, &keys[index])?.0,
                None => part.print,
            };
        }
        Ok(prints)
    }

    pub fn read_one(client: &mut Client, key: &[u8]) -> Result<Self> {
        Ok(Self::read(client, &[key.to_vec()])?.remove(0))
    }

    /// Only [`Self::stream`] for each of `keys`, which reads no entries.
    pub fn read_streams(client: &mut Client, keys: &[Key]) -> Result<Vec<StreamState>> {
        Ok(Part::read(client, keys.iter(), Extent::None)?.iter().map(|part| part.print.stream).collect())
    }

    /// Reads a key of any size without holding up the server. The watch knows whether it has changed since the start.
    pub(super) fn read_in_parts(client: &mut Client, key: &[u8]) -> Result<(Self, Watch)> {
        let watch = Watch::start(client, key)?;
        let Deployment { has_field_expiry, eval_under_watch, .. } = *client.deployment;
        let mut whole = Part { cursor: Some("0".to_owned()), ..Part::default() };
        while let Some(cursor) = &whole.cursor {
            // Only the node that has given a cursor understands it.
            let call =
                (eval_under_watch, CODE, 1, key, has_field_expiry, Extent::Some.word(), &whole.kind, cursor);
            let part: Part = watch.query(client, call)?;
            if part.kind == whole.kind {
                whole.print.digest = add(whole.print.digest, part.print.digest);
                whole.print.fading.extend(part.print.fading);
                whole.cursor = part.cursor;
            } else {
                whole = part;
            }
        }
        // HSCAN can repeat a field of a hash that shrinks.
        whole.print.fading.sort_unstable();
        whole.print.fading.dedup();
        Ok((whole.print, watch))
    }
}

/// A reply of `print_of`.
#[derive(Default)]
pub(super) struct Part {
    pub print: Print,
    kind: String,
    /// Where the elements start that `print` does not cover.
    cursor: Option<String>,
}

impl Part {
    fn read<'k>(
        client: &mut Client,
        keys: impl Iterator<Item = &'k Key>,
        extent: Extent,
    ) -> Result<Vec<Self>> {
        let calls = Vec::from_iter(
            keys.map(|key| (key, (1, key, client.deployment.has_field_expiry, extent.word()))),
        );
        SCRIPT.ask(client, &calls)?.into_iter().map(|reply| client.decode(reply)).collect()
    }
}

impl FromRedisValue for Part {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (digest, expires_at, stream, mut fading, kind, cursor): (_, _, _, Vec<_>, _, _) =
            FromRedisValue::from_redis_value(value)?;
        let (stream_digest, claim_times) = stream;
        let stream = StreamState { digest: stream_digest, claim_times };
        fading.sort_unstable();
        Ok(Self { print: Print { digest, expires_at, stream, fading }, kind, cursor })
    }
}
