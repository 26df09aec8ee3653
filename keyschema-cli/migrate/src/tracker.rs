//! Collects the keys that change, through CLIENT TRACKING.

use std::{
    collections::HashMap,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use keyschema_server::{Client, Closer, Connection, Fault, Key, Server, Snapshot, decode, lock};
use redis::Value;

/// With more changed keys than this, a full scan replaces the list, so that memory stays bounded.
const MAX_KEYS: usize = 200_000;
/// `take_changes` waits for the next PINGs, so this also paces the rounds of `--follow`.
const PING_INTERVAL: Duration = Duration::from_millis(20);

/// What has changed.
#[derive(Default)]
pub struct Changes {
    /// With how often each was reported.
    pub keys: HashMap<Key, usize>,
    /// `keys` is incomplete, after an overflow or a lost connection.
    pub has_gap: bool,
    /// A database was flushed.
    pub has_flush: bool,
}

impl Changes {
    /// Each report's key.
    pub fn each(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.iter().flat_map(|(key, &reports)| std::iter::repeat_n(&key[..], reports))
    }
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

fn subscribe(node: &Server) -> Result<Connection, Fault> {
    let over_resp2 = || {
        let mut connection = node.try_connect()?;
        let id: i64 = connection.query(redis::cmd("CLIENT").arg("ID"))?;
        connection.query::<()>(redis::cmd("CLIENT").arg(("TRACKING", "ON", "REDIRECT", id, "BCAST")))?;
        connection.query::<()>(redis::cmd("SUBSCRIBE").arg("__redis__:invalidate")).map(|()| connection)
    };
    match over_resp2() {
        Err(Fault::Refused(..)) => {
            let mut connection = node.try_connect()?;
            connection.query::<()>(redis::cmd("HELLO").arg(3))?;
            connection.query::<()>(redis::cmd("CLIENT").arg(("TRACKING", "ON", "BCAST"))).map(|()| connection)
        }
        connection => connection,
    }
}

impl Tracker {
    /// Tracks every master.
    pub fn start(client: &mut Client) -> Result<Self> {
        let deployment = client.deployment.clone();
        deployment.with_retries(|| {
            let snapshot = Snapshot::take(client)?;
            let synced_at = snapshot.addresses().map(|_| Instant::now()).collect();
            let state = State { changes: Changes::default(), synced_at, is_lost: false };
            let shared = Arc::new((Mutex::new(state), Condvar::new()));
            let mut tracker = Self { snapshot: snapshot.clone(), shared, closers: Vec::new() };
            for (index, node) in snapshot.addresses().enumerate() {
                let connection = subscribe(&deployment.seed.at(node.clone()))
                    .with_context(|| format!("cannot follow {node} with CLIENT TRACKING"))?;
                tracker.closers.push(connection.closer()?);
                let shared = Arc::clone(&tracker.shared);
                std::thread::spawn(move || {
                    let _ = listen(connection, index, &shared);
                    lock(&shared.0).is_lost = true;
                    shared.1.notify_all();
                });
            }
            Ok(tracker)
        })
    }

    /// Like `start`, but `None` if a server refuses tracking.
    pub fn if_allowed(client: &mut Client) -> Result<Option<Self>> {
        match Self::start(client) {
            Err(error) if matches!(error.downcast_ref(), Some(Fault::Refused(..))) => Ok(None),
            tracker => tracker.map(Some),
        }
    }

    /// Takes the changes that have arrived, after waiting for all that were made before `moment`.
    pub fn take_changes(&self, moment: Option<Instant>) -> Changes {
        let is_behind = |state: &mut State| {
            !state.is_lost && state.synced_at.iter().any(|&synced_at| Some(synced_at) < moment)
        };
        let mut state =
            self.shared.1.wait_while(lock(&self.shared.0), is_behind).unwrap_or_else(PoisonError::into_inner);
        state.changes.has_gap |= state.is_lost;
        std::mem::take(&mut state.changes)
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
                let keys = match decode(connection.receive()?)? {
                    Value::Push { mut data, .. } => data.pop(),
                    Value::Array(mut message) if message.len() == 3 => message.pop(),
                    _ => break,
                };
                let keys: Option<Vec<Key>> = decode(keys.unwrap_or_default())?;
                let changes = &mut lock(&shared.0).changes;
                changes.has_flush |= keys.is_none();
                changes.has_gap |= changes.keys.len() > MAX_KEYS;
                if changes.keys.len() <= MAX_KEYS {
                    keys.into_iter().flatten().for_each(|key| *changes.keys.entry(key).or_default() += 1);
                }
            }
        }
        lock(&shared.0).synced_at[index] = moment;
        shared.1.notify_all();
        std::thread::sleep(PING_INTERVAL);
    }
}
