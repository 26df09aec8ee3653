//! A standalone server or a whole cluster, over a time in which its nodes may change.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};

use super::{Address, Connection, Fault, Server, lock, topology::Topology};

/// How much certainty a run needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It only reports, so it asks for few rights and soon gives up on a node.
    Report,
    /// It moves data, so it must notice every restart and migration, and waits for a failover.
    Write,
}

/// A standalone server or a cluster, with what its servers can do.
pub struct Deployment {
    pub(crate) purpose: Purpose,
    pub seed: Server,
    /// How many milliseconds its clock is ahead of ours.
    pub clock_offset: i64,
    /// It has PEXPIRETIME, which Redis 6 lacks.
    pub has_pexpiretime: bool,
    pub has_field_expiry: bool,
    pub has_json: bool,
    // A server that lacks a command quotes its arguments, and a reply that quotes bytes cannot be parsed.
    pub has_memory_usage: bool,
    pub has_dump: bool,
    pub has_restore: bool,
    /// Its streams can hold more than entries and groups.
    pub has_stream_extras: bool,
    /// It is older than hash-field TTLs and has no modules, so any target can hold its values.
    pub has_only_classic_values: bool,
    topology: Mutex<Option<Arc<Topology>>>,
    /// How often a connection was given up.
    pub(super) losses: AtomicU64,
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// A server counts arguments before it checks rights, so this needs none, and runs nothing.
fn knows(connection: &mut Connection, command: &str) -> Result<bool, Fault> {
    match connection.query::<()>(&redis::cmd(command)) {
        Err(Fault::Refused(_, cause)) => Ok(!cause.to_lowercase().contains("unknown command")),
        outcome => outcome.map(|()| true),
    }
}

fn clock_offset(connection: &mut Connection) -> i64 {
    let asked = now();
    let Ok((seconds, micros)) = connection.query::<(i64, i64)>(&redis::cmd("TIME")) else { return 0 };
    let (theirs, answered) = (seconds * 1000 + micros / 1000, now());
    // Clocks that nearly agree count as one, so that expiry times are copied exactly.
    if (asked - 100..answered + 100).contains(&theirs) { 0 } else { theirs - asked.midpoint(answered) }
}

impl Deployment {
    pub fn open(seed: Server, purpose: Purpose) -> Result<Arc<Self>> {
        let connection = &mut seed.connect()?;
        let topology = Mutex::new(seed.topology(connection)?.map(Arc::new));
        let clock_offset = clock_offset(connection);
        let modules = connection.query::<String>(redis::cmd("INFO").arg("modules"));
        let lacks_modules = modules.is_ok_and(|section| section.trim() == "# Modules");
        // A refusal for this key's name says nothing about other keys.
        let has_memory_usage =
            match connection.query::<()>(redis::cmd("MEMORY").arg(("USAGE", "keyschema-probe"))) {
                Err(Fault::Refused(code, cause)) => {
                    code != "ERR" && (code != "NOPERM" || cause.contains("to access"))
                }
                _ => true,
            };
        let mut knows =
            |command| knows(connection, command).with_context(|| format!("cannot reach {}", seed.address));
        let (has_field_expiry, has_json) = (knows("HPEXPIRETIME")?, knows("JSON.SET")?);
        Ok(Arc::new(Self {
            purpose,
            clock_offset,
            has_pexpiretime: knows("PEXPIRETIME")?,
            has_field_expiry,
            has_memory_usage,
            has_dump: knows("DUMP")?,
            has_restore: knows("RESTORE")?,
            has_json,
            has_only_classic_values: lacks_modules && !has_field_expiry && !has_json,
            has_stream_extras: knows("XCFGSET")? || knows("XNACK")?,
            topology,
            losses: AtomicU64::new(0),
            seed,
        }))
    }

    /// As it was last seen. `None` for a standalone server.
    pub fn topology(&self) -> Option<Arc<Topology>> {
        lock(&self.topology).clone()
    }

    pub fn masters(&self) -> Vec<Address> {
        self.topology().map_or_else(|| vec![self.seed.address.clone()], |topology| topology.masters.clone())
    }

    /// Asks the first node that answers who has which slots now.
    pub(super) fn refresh(&self) {
        let Some(known) = self.topology() else { return };
        let mut nodes =
            known.masters.iter().chain([&self.seed.address]).map(|node| self.seed.at(node.clone()));
        if let Some(fresh) = nodes.find_map(|node| node.topology(&mut node.try_connect().ok()?).ok()?) {
            *lock(&self.topology) = Some(Arc::new(fresh));
        }
    }

    pub(super) fn note_loss(&self) {
        self.losses.fetch_add(1, Ordering::Relaxed);
        self.refresh();
    }

    /// The keys in the databases other than the URL's, if the user may ask.
    pub fn keys_in_other_databases(&self) -> Option<u64> {
        let own = format!("db{}", self.seed.database);
        let on_node = |node| -> Option<u64> {
            let text: String =
                self.seed.at(node).try_connect().ok()?.query(redis::cmd("INFO").arg("keyspace")).ok()?;
            let others = text
                .lines()
                .filter_map(|line| line.split_once(":keys="))
                .filter(|(database, _)| *database != own);
            others.map(|(_, rest)| rest.split(',').next()?.parse::<u64>().ok()).sum()
        };
        self.masters().into_iter().map(on_node).sum()
    }

    /// How long transient faults may last.
    pub fn retry_limit(&self) -> Duration {
        match self.purpose {
            // Enough to open a connection again that the server has closed.
            Purpose::Report => Duration::from_secs(1),
            // By default, twice what a cluster takes to replace a master.
            Purpose::Write => self.seed.timeout * 3,
        }
    }

    /// Does `work` again from its start after a fault that may pass. So it must be safe to repeat.
    pub fn with_retries<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let mut first_fault = None;
        loop {
            match work() {
                Err(error)
                    if error.downcast_ref().is_some_and(Fault::is_transient)
                        && first_fault.get_or_insert_with(Instant::now).elapsed() < self.retry_limit() =>
                {
                    tracing::debug!("trying again: {error:#}");
                    std::thread::sleep(Duration::from_millis(100));
                }
                outcome => return outcome,
            }
        }
    }
}
