//! A standalone server or a whole cluster: its capabilities, its current topology, and retries.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};

use super::{Address, Connection, Fault, Info, Server, endpoint::no_touch, lock, topology::Topology};

/// Clocks this close count as equal, so that expiry times are copied exactly.
const CLOCK_TOLERANCE_MILLIS: i64 = 100;
const RETRY_DELAY: Duration = Duration::from_millis(100);

/// What a run does, which decides how strictly it watches the nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It only reports, so it asks for few rights and soon gives up on a node.
    Report,
    /// It moves data, so it must notice every restart and migration, and waits for a failover.
    Write,
}

/// A standalone server or a cluster, with what its servers can do. Commands are probed up front: the error for an
/// unknown command quotes its arguments, and cannot be parsed if those are binary.
pub struct Deployment {
    pub(crate) purpose: Purpose,
    /// The node in the user's URL.
    pub seed: Server,
    /// How many milliseconds its clock is ahead of ours.
    pub clock_offset: i64,
    /// It has PEXPIRETIME, which Redis 6 lacks.
    pub has_pexpiretime: bool,
    /// It has TTLs on hash fields.
    pub has_field_expiry: bool,
    /// It has JSON.SET.
    pub has_json: bool,
    /// It has Redis Functions.
    pub has_functions: bool,
    /// It has MEMORY USAGE, and the user may run it.
    pub has_memory_usage: bool,
    /// It has DUMP.
    pub has_dump: bool,
    /// It has RESTORE.
    pub has_restore: bool,
    /// It has XCFGSET or XNACK, so its streams can hold more than entries and groups.
    pub has_xcfgset_or_xnack: bool,
    /// It is older than hash-field TTLs and has no modules, so any target can hold its values.
    pub lacks_modules_and_field_expiry: bool,
    /// Its version and modules. Two servers that agree in these read each other's DUMPs.
    pub build: Option<Vec<String>>,
    /// The command for a script that reads a watched key. Kvrocks takes any EVAL for a write, and elsewhere EVAL_RO
    /// would need another right.
    pub eval_under_watch: &'static str,
    topology: Mutex<Option<Arc<Topology>>>,
    /// How often a client has closed its connections after a fault.
    pub(super) lost_connections: AtomicU64,
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// Whether the server has `command`. It is sent without arguments: arity is checked before ACLs, so this needs no
/// rights and runs nothing.
fn has_command(connection: &mut Connection, command: &str) -> Result<bool, Fault> {
    match connection.query::<()>(&redis::cmd(command)) {
        Err(Fault::Refused(_, cause)) => Ok(!cause.to_lowercase().contains("unknown command")),
        outcome => outcome.map(|()| true),
    }
}

fn clock_offset(connection: &mut Connection) -> i64 {
    let asked = now();
    let Ok((seconds, micros)) = connection.query::<(i64, i64)>(&redis::cmd("TIME")) else { return 0 };
    let (server_time, answered) = (seconds * 1000 + micros / 1000, now());

    if (asked - CLOCK_TOLERANCE_MILLIS..answered + CLOCK_TOLERANCE_MILLIS).contains(&server_time) {
        0
    } else {
        server_time - asked.midpoint(answered)
    }
}

impl Deployment {
    /// Connects to `seed`, and reads its topology and capabilities.
    pub fn open(mut seed: Server, purpose: Purpose) -> Result<Arc<Self>> {
        let connection = &mut seed.connect()?;
        let topology = Mutex::new(seed.topology(connection)?.map(Arc::new));
        let clock_offset = clock_offset(connection);
        let modules = connection.query::<String>(redis::cmd("INFO").arg("modules")).ok();
        let lacks_modules = modules.as_ref().is_some_and(|section| section.trim() == "# Modules");
        let server = connection.query::<Info>(redis::cmd("INFO").arg("server")).ok();
        let is_kvrocks = server.as_ref().is_some_and(|server| server.get("kvrocks_version").is_some());
        let build = server.zip(modules);
        let build =
            build.filter(|(server, _)| server.get("redis_version").is_some()).map(|(server, modules)| {
                let versions =
                    server.fields().filter(|(name, _)| name.ends_with("_version") && *name != "gcc_version");
                let modules = modules.lines().filter(|line| line.starts_with("module:"));
                let mut build =
                    Vec::from_iter(versions.map(|(_, value)| value).chain(modules).map(str::to_owned));
                build.sort();
                build
            });
        seed.keeps_lru_order = purpose == Purpose::Write && connection.query::<()>(&no_touch()).is_ok();
        // An ACL that denies only the probe key ("to access") may still allow MEMORY USAGE on other keys.
        let has_memory_usage =
            match connection.query::<()>(redis::cmd("MEMORY").arg(("USAGE", "keyschema-probe"))) {
                Err(Fault::Refused(code, cause)) => {
                    code != "ERR" && (code != "NOPERM" || cause.contains("to access"))
                }
                _ => true,
            };
        let mut has_command = |command| {
            has_command(connection, command).with_context(|| format!("cannot reach {}", seed.address))
        };
        let (has_field_expiry, has_json) = (has_command("HPEXPIRETIME")?, has_command("JSON.SET")?);
        Ok(Arc::new(Self {
            purpose,
            clock_offset,
            has_pexpiretime: has_command("PEXPIRETIME")?,
            has_field_expiry,
            has_memory_usage,
            has_dump: has_command("DUMP")?,
            has_restore: has_command("RESTORE")?,
            has_json,
            has_functions: has_command("FCALL")?,
            build,
            eval_under_watch: if is_kvrocks { "EVAL_RO" } else { "EVAL" },
            lacks_modules_and_field_expiry: lacks_modules && !has_field_expiry && !has_json,
            has_xcfgset_or_xnack: has_command("XCFGSET")? || has_command("XNACK")?,
            topology,
            lost_connections: AtomicU64::new(0),
            seed,
        }))
    }

    /// Milliseconds since 1970, by its clock.
    pub fn now(&self) -> i64 {
        now() + self.clock_offset
    }

    /// The topology as last read. `None` for a standalone server.
    pub fn topology(&self) -> Option<Arc<Topology>> {
        lock(&self.topology).clone()
    }

    /// The cluster's masters, or the standalone server.
    pub fn masters(&self) -> Vec<Address> {
        self.topology().map_or_else(|| vec![self.seed.address.clone()], |topology| topology.masters.clone())
    }

    /// Reads the topology again, from the first node that answers.
    pub fn refresh(&self) {
        let Some(known) = self.topology() else { return };
        let mut nodes =
            known.masters.iter().chain([&self.seed.address]).map(|node| self.seed.at(node.clone()));
        if let Some(fresh) = nodes.find_map(|node| node.topology(&mut node.try_connect().ok()?).ok()?) {
            *lock(&self.topology) = Some(Arc::new(fresh));
        }
    }

    pub(super) fn record_lost_connection(&self) {
        self.lost_connections.fetch_add(1, Ordering::Relaxed);
        self.refresh();
    }

    /// The number of keys in databases other than the URL's. `None` if a node does not answer INFO.
    pub fn keys_in_other_databases(&self) -> Option<u64> {
        let on_node = |node| -> Option<u64> {
            let info: Info =
                self.seed.at(node).try_connect().ok()?.query(redis::cmd("INFO").arg("keyspace")).ok()?;
            Some(
                info.databases()
                    .filter(|&(database, _)| database != self.seed.database)
                    .map(|(_, keys)| keys)
                    .sum(),
            )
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

    /// Runs `work` again from its start after a transient fault, so `work` must be safe to repeat.
    pub fn with_retries<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        // Only a cluster can name the new master.
        let may_pass =
            |fault: &Fault| fault.is_transient() && (!fault.is_read_only() || self.topology().is_some());
        let mut first_fault = None;
        loop {
            match work() {
                Err(error)
                    if error.downcast_ref().is_some_and(may_pass)
                        && first_fault.get_or_insert_with(Instant::now).elapsed() < self.retry_limit() =>
                {
                    tracing::debug!("trying again: {error:#}");
                    std::thread::sleep(RETRY_DELAY);
                }
                outcome => return outcome,
            }
        }
    }
}
