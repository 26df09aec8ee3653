//! Walks the keys of one node.

use keyschema_compiler::{RedisType, Ttl, analysis::matcher::Matcher};
use redis::Value;

use crate::server::{Connection, Fault, Pace, Server, decode, info};

/// A key as the server described it.
pub struct Observed {
    pub key: Vec<u8>,
    /// Its place among the matcher's families.
    pub family: Option<usize>,
    /// It was gone after SCAN named it.
    pub has_vanished: bool,
    /// `None` if the server does not tell.
    pub bytes: Option<u64>,
    /// Its type, if that is not the declared one.
    pub wrong_type: Option<String>,
    pub lacks_ttl: bool,
}

pub struct Master {
    pub server: Server,
    connection: Connection,
    /// Changes when the server restarts, after which a cursor means nothing.
    run_id: Option<String>,
    /// It has MEMORY USAGE, and the user may run that.
    tells_memory: bool,
}

impl Master {
    pub fn new(server: Server) -> anyhow::Result<Self> {
        let mut connection = server.connect()?;
        // Asked with a plain key, since a refusal may quote it.
        let probe = connection.query::<()>(redis::cmd("MEMORY").arg("USAGE").arg("keyschema-probe"));
        let tells_memory = !probe.is_err_and(|fault| matches!(fault.code(), Some("ERR" | "NOPERM")));
        Ok(Self { run_id: info(&mut connection, "server", "run_id"), server, connection, tells_memory })
    }

    /// Runs `request`, which only reads. If the server has closed the connection for being idle, it runs on a new one.
    pub fn ask<T>(&mut self, request: impl Fn(&mut Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        match request(&mut self.connection) {
            Err(Fault::Closed) => {
                self.connection = self.server.try_connect()?;
                if info(&mut self.connection, "server", "run_id") != self.run_id {
                    return Err(Fault::Other("it was restarted or replaced meanwhile".to_owned()));
                }
                request(&mut self.connection)
            }
            outcome => outcome,
        }
    }

    /// Hands batches of keys to `take`, until there are no more, `quota` is reached or `take` says no.
    pub fn scan(
        &mut self,
        matcher: &Matcher<'_>,
        quota: Option<u64>,
        pace: &Pace,
        mut take: impl FnMut(Vec<Observed>) -> bool,
    ) -> Result<(), Fault> {
        let (mut cursor, mut left) = (0, quota.unwrap_or(u64::MAX));
        while left > 0 {
            let scan = redis::cmd("SCAN").arg(cursor).arg("COUNT").arg(pace.batch_size().min(left)).take();
            let (next, mut keys): (u64, Vec<Vec<u8>>) = self.ask(|connection| connection.query(&scan))?;
            keys.truncate(left.try_into().unwrap_or(usize::MAX));
            (cursor, left) = (next, left - keys.len() as u64);
            pace.wait_for(keys.len());
            if !take(self.observe(matcher, keys)?) || cursor == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Asks only what the schema lets be checked.
    fn observe(&mut self, matcher: &Matcher<'_>, keys: Vec<Vec<u8>>) -> Result<Vec<Observed>, Fault> {
        let unknown = |key: Vec<u8>| Observed {
            family: matcher.family_of(&key),
            key,
            has_vanished: false,
            bytes: None,
            wrong_type: None,
            lacks_ttl: false,
        };
        let mut batch: Vec<_> = keys.into_iter().map(unknown).collect();
        let family = |key: &Observed| key.family.map(|place| matcher.families()[place]);

        let tells_memory = self.tells_memory;
        for (key, reply) in self.ask_each(&["MEMORY", "USAGE"], &mut batch, |_| tells_memory)? {
            key.bytes = decode(reply)?;
        }
        // Some servers give no size for a key that exists.
        let declared = |key: &Observed| family(key).and_then(|family| family.redis_type);
        for (key, reply) in
            self.ask_each(&["TYPE"], &mut batch, |key| key.bytes.is_none() || declared(key).is_some())?
        {
            let actual = decode::<Option<String>>(reply)?.filter(|actual| actual != "none");
            key.has_vanished = actual.is_none();
            key.wrong_type = actual
                .filter(|actual| declared(key).is_some() && RedisType::from_reply(actual) != declared(key))
                .map(|actual| RedisType::from_reply(&actual).map_or(actual, |known| known.name().to_owned()));
        }
        let expires = |key: &Observed| {
            family(key).is_some_and(|family| matches!(family.ttl, Some(Ttl::Fixed(_) | Ttl::Dynamic)))
        };
        for (key, reply) in self.ask_each(&["PTTL"], &mut batch, expires)? {
            key.lacks_ttl = decode::<Option<i64>>(reply)? == Some(-1);
        }
        Ok(batch)
    }

    /// Sends the command `name` for each key that is `wanted`, in one round trip.
    fn ask_each<'b>(
        &mut self,
        name: &[&str],
        batch: &'b mut [Observed],
        wanted: impl Fn(&Observed) -> bool,
    ) -> Result<Vec<(&'b mut Observed, Value)>, Fault> {
        let keys: Vec<_> = batch.iter_mut().filter(|key| wanted(key)).collect();
        let (mut request, mut command) = (Vec::new(), redis::Cmd::new());
        for key in &keys {
            command.clear();
            command.arg(name).arg(&key.key).write_packed_command(&mut request);
        }
        let replies = self.ask(|connection| {
            connection.send(&request)?;
            keys.iter().map(|_| connection.receive()).collect::<Result<Vec<_>, _>>()
        })?;
        // In a slot that is migrating, this is how a missing key answers.
        let plain = |reply| {
            if matches!(&reply, Value::ServerError(error) if error.code() == "ASK") {
                Value::Nil
            } else {
                reply
            }
        };
        Ok(keys.into_iter().zip(replies.into_iter().map(plain)).collect())
    }
}
