//! A standalone server or a whole cluster, over a time in which its nodes may change.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};

use super::{Address, Connection, Fault, Server, topology::Topology};

pub struct Site {
    pub seed: Server,
    /// How many milliseconds its clock is ahead of ours.
    pub clock_lead: i64,
    /// It has PEXPIRETIME, which Redis 6 lacks.
    pub tells_expiry_time: bool,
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

fn clock_lead(connection: &mut Connection) -> i64 {
    let asked = now();
    let Ok((seconds, micros)) = connection.query::<(i64, i64)>(&redis::cmd("TIME")) else { return 0 };
    let (theirs, answered) = (seconds * 1000 + micros / 1000, now());
    // Clocks that nearly agree count as one, so that expiry times are copied exactly.
    if (asked - 100..answered + 100).contains(&theirs) { 0 } else { theirs - asked.midpoint(answered) }
}

impl Site {
    pub fn open(seed: Server) -> Result<Arc<Self>> {
        let connection = &mut seed.connect()?;
        let topology = Mutex::new(seed.topology(connection)?.map(Arc::new));
        let clock_lead = clock_lead(connection);
        let modules = connection.query::<String>(redis::cmd("INFO").arg("modules"));
        let lacks_modules = modules.is_ok_and(|section| section.trim() == "# Modules");
        let mut knows =
            |command| knows(connection, command).with_context(|| format!("cannot reach {}", seed.address));
        let (has_field_expiry, has_json) = (knows("HPEXPIRETIME")?, knows("JSON.SET")?);
        Ok(Arc::new(Self {
            clock_lead,
            tells_expiry_time: knows("PEXPIRETIME")?,
            has_field_expiry,
            has_memory_usage: knows("MEMORY")?,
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
        self.topology.lock().unwrap_or_else(PoisonError::into_inner).clone()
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
            *self.topology.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(fresh));
        }
    }

    pub(super) fn note_loss(&self) {
        self.losses.fetch_add(1, Ordering::Relaxed);
        self.refresh();
    }

    /// How long trouble may last: by default, twice what a cluster takes to replace a master.
    pub fn patience(&self) -> Duration {
        self.seed.timeout * 3
    }

    /// Does `work` again from its start after a fault that may pass. So it must be safe to repeat.
    pub fn patiently<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let mut first_fault = None;
        loop {
            match work() {
                Err(error)
                    if error.downcast_ref().is_some_and(Fault::may_pass)
                        && first_fault.get_or_insert_with(Instant::now).elapsed() < self.patience() =>
                {
                    std::thread::sleep(Duration::from_millis(100));
                }
                outcome => return outcome,
            }
        }
    }
}
