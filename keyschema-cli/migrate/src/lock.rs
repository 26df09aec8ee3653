//! The key at the target that says which move is under way there.
//!
//! It outlives a killed run, so that only that same move can be resumed. A run that is alive renews a time in it.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, mpsc},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use keyschema_server::{Client, Deployment, lock, now};
use redis::ToRedisArgs;
use serde::{Deserialize, Serialize};

use crate::surprise::Surprise;

pub const LOCK_KEY: &str = "keyschema:migrate";

const BEAT_INTERVAL: Duration = Duration::from_millis(250);
/// A run writes only this long after it has last renewed the lock.
const LEASE: Duration = Duration::from_secs(1);
/// A run whose last beat is older than this is taken for dead.
const SILENCE_MILLIS: i64 = 2500;

/// Which move a run belongs to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// A digest for each way in which keys are renamed.
    pub renames: BTreeSet<String>,
    /// The source as the user has named it, or `None` in place.
    pub source: Option<String>,
    pub database: i64,
    /// The addresses and ids of the source's nodes. A restart changes the ids, and a tunnel the addresses.
    pub marks: BTreeSet<String>,
    /// The target is in use, so its keys are not all this move's.
    pub is_merge: bool,
}

impl Identity {
    /// `later` may rename more, since a run can stop and ask for further declarations.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        self.renames.is_subset(&later.renames)
            && (self.database, self.source.is_some()) == (later.database, later.source.is_some())
            && (self.source.is_none() || !self.marks.is_disjoint(&later.marks))
    }
}

/// A lock as it is found.
pub struct Holder {
    pub identity: Identity,
    pub run: String,
    pub is_alive: bool,
    /// The journal of a move in place.
    pub moving: String,
}

pub struct Lock {
    run: String,
    target: Arc<Deployment>,
    /// With the time of the last renewal, while this run holds the lock.
    state: Mutex<(Client, Option<Instant>)>,
}

impl Lock {
    /// A lock that is not held yet.
    pub fn new(target: &Arc<Deployment>) -> Self {
        let run = format!("{:016x}", RandomState::new().hash_one((now(), std::process::id())));
        Self { run, target: Arc::clone(target), state: Mutex::new((Client::new(target), None)) }
    }

    /// The lock at either end. It may take a few seconds to tell whether its run is alive.
    pub fn holder(deployment: &Arc<Deployment>) -> Result<Option<Holder>> {
        let (client, start, mut first_beat) = (&mut Client::new(deployment), now(), None);
        loop {
            let mut fields: HashMap<String, String> =
                deployment.with_retries(|| client.query_one(LOCK_KEY.as_bytes(), ("HGETALL", LOCK_KEY)))?;
            if fields.is_empty() {
                return Ok(None);
            }
            let mut field = |name| fields.remove(name).unwrap_or_default();
            let beat: i64 = field("beat").parse().unwrap_or(0);
            let is_alive = beat != 0 && beat != *first_beat.get_or_insert(beat);
            if is_alive || now() - (beat - deployment.clock_offset).min(start) > SILENCE_MILLIS {
                let identity = serde_json::from_str(&field("move")).ok().with_context(|| {
                    format!(
                        "`{LOCK_KEY}` at {} is not a lock of this version; delete it if no move is under way",
                        deployment.seed.address
                    )
                })?;
                return Ok(Some(Holder { identity, run: field("run"), is_alive, moving: field("moving") }));
            }
            std::thread::sleep(BEAT_INTERVAL / 5);
        }
    }

    /// Takes the lock from `earlier`, and renews it while `work` runs. Afterwards it stays, unless `work` has released it.
    pub fn hold<T>(
        &self,
        identity: &Identity,
        earlier: Option<&Holder>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.acquire(identity, earlier)?;
        let (end, ended) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(BEAT_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // If this fails, the lease runs out, and `confirm` reports why.
                    let _ = self.renew(&[] as &[&str]);
                }
            });
            let _end = end;
            work()
        });
        // The next run then need not wait to see that this one is over.
        if let (client, Some(_)) = &mut *lock(&self.state) {
            let _ = swap(client, &self.run, ("beat", 0));
        }
        result
    }

    fn acquire(&self, identity: &Identity, earlier: Option<&Holder>) -> Result<()> {
        let (client, renewed_at) = &mut *lock(&self.state);
        let (deployment, identity) = (&self.target, serde_json::to_string(identity)?);
        deployment.with_retries(|| {
            let fields = ("run", &self.run, "move", &identity, "beat", deployment.now());
            *renewed_at = Some(Instant::now());
            // The second is for an attempt whose reply was lost.
            let is_ours = swap(client, earlier.map_or("", |holder| &holder.run), fields)?
                || swap(client, &self.run, fields)?;
            ensure!(
                is_ours,
                "another run has just taken the lock at {}, so nothing was written",
                deployment.seed.address
            );
            client.await_replicas()
        })
    }

    /// Whether `holder` is this run.
    pub fn is(&self, holder: &Holder) -> bool {
        holder.run == self.run
    }

    /// Fails unless this run may write now.
    pub fn confirm(&self) -> Result<()> {
        let is_fresh = lock(&self.state).1.is_some_and(|renewed_at| renewed_at.elapsed() < LEASE);
        if is_fresh { Ok(()) } else { self.target.with_retries(|| self.renew(&[] as &[&str])) }
    }

    /// Renews the lock, and sets these further fields in it.
    pub fn renew(&self, fields: impl ToRedisArgs) -> Result<()> {
        let (client, renewed_at) = &mut *lock(&self.state);
        let (start, beat) = (Instant::now(), client.deployment.now());
        let is_ours = swap(client, &self.run, ("beat", beat, fields))?;
        *renewed_at = is_ours.then_some(start);
        ensure!(is_ours, Surprise::LockLost);
        Ok(())
    }

    /// Deletes the lock: the move is over.
    pub fn release(&self) -> Result<()> {
        self.target.with_retries(|| self.renew(&[] as &[&str]))?;
        let (client, renewed_at) = &mut *lock(&self.state);
        *renewed_at = None;
        self.target
            .with_retries(|| swap(client, &self.run, &[] as &[&str]).and_then(|_| client.await_replicas()))
    }
}

fn swap(client: &mut Client, run: &str, fields: impl ToRedisArgs) -> Result<bool> {
    client.query_one(LOCK_KEY.as_bytes(), ("EVAL", include_str!("lock.lua"), 1, LOCK_KEY, run, fields))
}
