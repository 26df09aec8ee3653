//! Hears which keys change, through CLIENT TRACKING.

use std::{
    collections::HashSet,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use redis::Value;

use keyschema_server::lock;
use keyschema_server::{Closer, Connection, Deployment, Fault, Key, Snapshot, decode};

/// Past this, a pass over all keys takes their place, so that memory stays bounded.
const MAX_KEYS: usize = 200_000;

/// What has changed.
#[derive(Default)]
pub struct Changes {
    pub keys: HashSet<Key>,
    /// Any key may have, as in a flush.
    pub has_gap: bool,
}

struct State {
    news: Changes,
    /// For each node, a moment before which all its changes are in `news`.
    heard: Vec<Instant>,
    is_lost: bool,
}

type Shared = Arc<(Mutex<State>, Condvar)>;

pub struct Tracker {
    pub snapshot: Snapshot,
    shared: Shared,
    closers: Vec<Closer>,
}

impl Tracker {
    pub fn start(deployment: &Deployment, snapshot: Snapshot) -> Result<Self> {
        let heard = snapshot.addresses().map(|_| Instant::now()).collect();
        let shared =
            Arc::new((Mutex::new(State { news: Changes::default(), heard, is_lost: false }), Condvar::new()));
        let mut tracker = Self { snapshot: snapshot.clone(), shared, closers: Vec::new() };
        for (index, node) in snapshot.addresses().enumerate() {
            let subscribe = || {
                let mut connection = deployment.seed.at(node.clone()).try_connect()?;
                let id: i64 = connection.query(redis::cmd("CLIENT").arg("ID"))?;
                connection
                    .query::<()>(redis::cmd("CLIENT").arg(("TRACKING", "ON", "REDIRECT", id, "BCAST")))?;
                connection.query::<()>(redis::cmd("SUBSCRIBE").arg("__redis__:invalidate"))?;
                Ok::<_, Fault>(connection)
            };
            let connection =
                subscribe().with_context(|| format!("cannot follow {node} with CLIENT TRACKING"))?;
            tracker.closers.push(connection.closer()?);
            let shared = Arc::clone(&tracker.shared);
            std::thread::spawn(move || {
                let _ = listen(connection, index, &shared);
                lock(&shared.0).is_lost = true;
                shared.1.notify_all();
            });
        }
        Ok(tracker)
    }

    /// Takes the changes, among them all that were made before `moment`. `None` if a connection is lost.
    pub fn news(&self, moment: Instant) -> Option<Changes> {
        let is_behind = |state: &mut State| !state.is_lost && state.heard.iter().any(|&heard| heard < moment);
        let mut state =
            self.shared.1.wait_while(lock(&self.shared.0), is_behind).unwrap_or_else(PoisonError::into_inner);
        (!state.is_lost).then(|| std::mem::take(&mut state.news))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.closers.iter().for_each(Closer::close);
    }
}

/// A server names the changed keys only after it has answered the commands of the same moment. So it takes the answer
/// to a second PING to know that all before the first has been heard.
fn listen(mut connection: Connection, index: usize, shared: &Shared) -> Result<(), Fault> {
    let ping = redis::cmd("PING").get_packed_command();
    loop {
        let moment = Instant::now();
        for _ in 0..2 {
            connection.send(&ping)?;
            loop {
                let keys = match &mut decode::<Vec<Value>>(connection.receive()?)?[..] {
                    [_, _, keys] => decode::<Option<Vec<Key>>>(std::mem::replace(keys, Value::Nil))?,
                    _ => break,
                };
                let news = &mut lock(&shared.0).news;
                news.has_gap |= keys.is_none() || news.keys.len() > MAX_KEYS;
                if news.keys.len() <= MAX_KEYS {
                    news.keys.extend(keys.into_iter().flatten());
                }
            }
        }
        lock(&shared.0).heard[index] = moment;
        shared.1.notify_all();
        std::thread::sleep(Duration::from_millis(10));
    }
}
