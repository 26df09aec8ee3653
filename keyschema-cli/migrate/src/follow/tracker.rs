//! Collects the keys that change, through CLIENT TRACKING.

use std::{
    collections::HashSet,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use redis::Value;

use keyschema_server::{Closer, Connection, Deployment, Fault, Key, Snapshot, decode, lock};

/// With more changed keys than this, a full scan replaces the list, so that memory stays bounded.
const MAX_KEYS: usize = 200_000;
/// `take_changes` waits for the next PINGs, so this also paces the rounds of `--follow`.
const PING_INTERVAL: Duration = Duration::from_millis(10);

/// What has changed.
#[derive(Default)]
pub struct Changes {
    pub keys: HashSet<Key>,
    /// `keys` is incomplete, as after FLUSHALL or an overflow, so any key may have changed.
    pub has_gap: bool,
}

struct State {
    changes: Changes,
    /// For each node, a time before which all its changes have been received.
    synced_at: Vec<Instant>,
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
        let synced_at = snapshot.addresses().map(|_| Instant::now()).collect();
        let shared = Arc::new((
            Mutex::new(State { changes: Changes::default(), synced_at, is_lost: false }),
            Condvar::new(),
        ));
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
    pub fn take_changes(&self, moment: Instant) -> Option<Changes> {
        let is_behind =
            |state: &mut State| !state.is_lost && state.synced_at.iter().any(|&synced_at| synced_at < moment);
        let mut state =
            self.shared.1.wait_while(lock(&self.shared.0), is_behind).unwrap_or_else(PoisonError::into_inner);
        (!state.is_lost).then(|| std::mem::take(&mut state.changes))
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.closers.iter().for_each(Closer::close);
    }
}

/// Receives invalidations until the connection fails. A server sends them only after the replies of the same event
/// loop iteration, so it takes the reply to a second PING to know that all changes before the first have arrived.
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
                let changes = &mut lock(&shared.0).changes;
                changes.has_gap |= keys.is_none() || changes.keys.len() > MAX_KEYS;
                if changes.keys.len() <= MAX_KEYS {
                    changes.keys.extend(keys.into_iter().flatten());
                }
            }
        }
        lock(&shared.0).synced_at[index] = moment;
        shared.1.notify_all();
        std::thread::sleep(PING_INTERVAL);
    }
}
