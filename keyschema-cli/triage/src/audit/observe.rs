//! Fetches the size of each key of a SCAN page, and its type and TTL where the schema declares them.

use anyhow::Result;
use keyschema_compiler::{RedisType, Ttl, analysis::matcher::Matcher};
use keyschema_server::{Client, Key};
use redis::FromRedisValue;

/// A key as the server described it.
pub struct Observed {
    pub key: Vec<u8>,
    /// Its index among the matcher's families.
    pub family: Option<usize>,
    /// It was gone after SCAN named it.
    pub has_vanished: bool,
    /// `None` if the server does not tell.
    pub bytes: Option<u64>,
    /// Its type, if that is not the declared one.
    pub wrong_type: Option<String>,
    pub lacks_ttl: bool,
}

pub fn observe(client: &mut Client, matcher: &Matcher<'_>, keys: Vec<Key>) -> Result<Vec<Observed>> {
    let sizes = client.memory_usage(&Vec::from_iter(keys.iter().map(Vec::as_slice)))?;
    let measured = |(key, bytes): (Key, _)| Observed {
        family: matcher.family_of(&key),
        key,
        has_vanished: false,
        bytes,
        wrong_type: None,
        lacks_ttl: false,
    };
    let mut page = Vec::from_iter(keys.into_iter().zip(sizes).map(measured));
    let family = |key: &Observed| key.family.map(|index| matcher.families()[index]);
    let declared = |key: &Observed| family(key).and_then(|family| family.redis_type);

    // Some servers give no size for a key that exists.
    for (key, actual) in
        ask::<String>(client, "TYPE", &mut page, |key| key.bytes.is_none() || declared(key).is_some())?
    {
        let known = RedisType::from_reply(&actual);
        key.has_vanished = actual == "none";
        if !key.has_vanished && declared(key).is_some_and(|declared| known != Some(declared)) {
            key.wrong_type = Some(known.map_or(actual, |known| known.name().to_owned()));
        }
    }
    let expires = |key: &Observed| {
        family(key).is_some_and(|family| matches!(family.ttl, Some(Ttl::Fixed(_) | Ttl::Dynamic)))
    };
    for (key, ttl) in ask::<i64>(client, "PTTL", &mut page, expires)? {
        key.lacks_ttl = ttl == -1;
    }
    Ok(page)
}

/// Sends `command` for each key that is `wanted`, in one round trip.
fn ask<'p, T: FromRedisValue>(
    client: &mut Client,
    command: &str,
    page: &'p mut [Observed],
    wanted: impl Fn(&Observed) -> bool,
) -> Result<Vec<(&'p mut Observed, T)>> {
    let keys = Vec::from_iter(page.iter_mut().filter(|observed| wanted(observed)));
    let replies = client.query(keys.iter().map(|observed| (&observed.key, (command, &observed.key))))?;
    Ok(keys.into_iter().zip(replies).collect())
}
