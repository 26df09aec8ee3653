//! Walks the keys of one node.

use std::{
    num::NonZeroU64,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use keyschema_compiler::{Ttl, matcher::Matcher};
use redis::{Connection, FromRedisValue, RedisResult, Value};

/// A key as the server described it.
pub struct Observed {
    pub key: Vec<u8>,
    /// Its place among the matcher's families.
    pub family: Option<usize>,
    /// `None` if it vanished after SCAN named it.
    pub bytes: Option<u64>,
    /// Its type, if that is not the declared one.
    pub wrong_type: Option<String>,
    pub lacks_ttl: bool,
}

/// Keeps all nodes together under the rate limit.
pub struct Pace {
    rate: Option<NonZeroU64>,
    start: Instant,
    granted: AtomicU64,
}

impl Pace {
    pub fn new(rate: Option<NonZeroU64>) -> Self {
        Self { rate, start: Instant::now(), granted: AtomicU64::new(0) }
    }

    /// Small enough not to hold up a server's other clients, nor to come in bursts.
    fn batch_size(&self) -> u64 {
        self.rate.map_or(1000, |rate| (rate.get() / 10).clamp(1, 1000))
    }

    fn wait_for(&self, keys: usize) {
        if let Some(rate) = self.rate {
            let granted = self.granted.fetch_add(keys as u64, Ordering::Relaxed) + keys as u64;
            std::thread::sleep(
                Duration::from_secs_f64(granted as f64 / rate.get() as f64)
                    .saturating_sub(self.start.elapsed()),
            );
        }
    }
}

/// Hands batches of keys to `take`, until there are no more, `quota` is reached or `take` says no.
pub fn scan(
    connection: &mut Connection,
    matcher: &Matcher<'_>,
    quota: Option<u64>,
    pace: &Pace,
    mut take: impl FnMut(Vec<Observed>) -> bool,
) -> RedisResult<()> {
    let (mut cursor, mut left) = (0, quota.unwrap_or(u64::MAX));
    while left > 0 {
        let (next, mut keys): (u64, Vec<Vec<u8>>) =
            redis::cmd("SCAN").arg(cursor).arg("COUNT").arg(pace.batch_size().min(left)).query(connection)?;
        keys.truncate(left.try_into().unwrap_or(usize::MAX));
        (cursor, left) = (next, left - keys.len() as u64);
        pace.wait_for(keys.len());
        if !take(observe(connection, matcher, keys)?) || cursor == 0 {
            break;
        }
    }
    Ok(())
}

/// Asks only what the schema lets be checked, all in one round trip.
fn observe(
    connection: &mut Connection,
    matcher: &Matcher<'_>,
    keys: Vec<Vec<u8>>,
) -> RedisResult<Vec<Observed>> {
    let expectations = |family: Option<usize>| {
        let family = family.map(|place| matcher.families()[place]);
        (
            family.and_then(|family| family.redis_type),
            family.is_some_and(|family| matches!(family.ttl, Some(Ttl::Fixed(_) | Ttl::Dynamic))),
        )
    };
    let families: Vec<_> = keys.iter().map(|key| matcher.family_of(key)).collect();
    let (mut request, mut command) = (Vec::new(), redis::Cmd::new());
    for (key, &family) in keys.iter().zip(&families) {
        let (declared_type, expires) = expectations(family);
        for (name, is_wanted) in
            [(&["MEMORY", "USAGE"][..], true), (&["TYPE"], declared_type.is_some()), (&["PTTL"], expires)]
        {
            if is_wanted {
                command.clear();
                command.arg(name).arg(key).write_packed_command(&mut request);
            }
        }
    }
    if !request.is_empty() {
        connection.send_packed_command(&request)?;
    }

    let mut reply = || match connection.recv_response()? {
        // In a slot that is migrating, this is how a missing key answers.
        Value::ServerError(error) if error.code() == "ASK" => Ok(Value::Nil),
        value => value.extract_error(),
    };
    let observe = |(key, family)| {
        let (declared_type, expires) = expectations(family);
        let bytes = Option::<u64>::from_redis_value(reply()?)?;
        let actual =
            if declared_type.is_some() { Option::<String>::from_redis_value(reply()?)? } else { None };
        let lacks_ttl = expires && reply()? == Value::Int(-1);
        let wrong_type = actual.filter(|actual| {
            actual != "none" && Some(actual.as_str()) != declared_type.map(|declared| declared.name())
        });
        Ok(Observed { key, family, bytes, wrong_type, lacks_ttl })
    };
    keys.into_iter().zip(families).map(observe).collect()
}
