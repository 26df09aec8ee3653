//! What a target key held at one moment, in a few bytes.

use redis::{FromRedisValue, ParsingError, Value};

/// Times are read through PTTL and TIME, which do not tick together.
const TOLERANCE_MILLIS: i64 = 900;

/// The reply of `print.lua`. The default is that of a key that does not exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Print {
    pub digest: u64,
    /// When the key expires by the target's clock, or 0.
    pub expires_at: i64,
    /// When its first field expires, or 0.
    pub fades_at: i64,
    /// A digest of the fields that never expire, where fields can.
    pub lasting: u64,
    pub is_stream: bool,
    /// The key is so big that the digest covers only its type and length.
    pub is_shallow: bool,
}

impl Print {
    /// No key has this print.
    pub const NO_MATCH: Self =
        Self { digest: 1, expires_at: 0, fades_at: 0, lasting: 0, is_stream: false, is_shallow: false };

    pub fn exists(self) -> bool {
        self.digest != 0
    }

    pub fn matches(self, other: Self) -> bool {
        self.digest == other.digest && (self.expires_at - other.expires_at).abs() <= TOLERANCE_MILLIS
    }

    pub fn is_expiring(self, now: i64) -> bool {
        (1..=now + TOLERANCE_MILLIS).contains(&self.expires_at)
    }

    /// Whether the key can have become `later` without a write.
    pub fn explains(self, later: Self, now: i64) -> bool {
        self.matches(later)
            || (!later.exists() && self.is_expiring(now))
            || ((1..=now + TOLERANCE_MILLIS).contains(&self.fades_at) && self.lasting == later.lasting)
    }
}

impl FromRedisValue for Print {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (digest, expires_at, fades_at, lasting, kind, is_shallow): (String, _, _, _, String, _) =
            FromRedisValue::from_redis_value(value)?;
        let digest = u64::from_str_radix(&digest, 16).map_err(|_| "not a digest")?;
        Ok(Self { digest, expires_at, fades_at, lasting, is_stream: kind == "stream", is_shallow })
    }
}
