//! Watches both ends while keys are copied: it stops the run at a surprise, and knows when the source was last written.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use keyschema_server::Client;

use crate::{
    Check,
    copier::Route,
    surprise::Surprise,
    vitals::{Node, Vitals},
};

/// How often the ends are read while nothing else asks for it.
const INTERVAL: Duration = Duration::from_millis(100);
/// A mass deletion takes a fifth of the keys, and at least a hundred, within a minute.
const MASS_DELETION: Loss = Loss { within: Duration::from_secs(60), one_in: 5, at_least: 100 };
/// A loss at this pace becomes a mass deletion if it goes on.
const STEEP_LOSS: Loss = Loss { within: Duration::from_secs(1), one_in: 100, at_least: 10 };
/// By default, a master that has no writes to send pings its replicas this often.
const REPLICA_PING_INTERVAL: Duration = Duration::from_secs(10);

struct Loss {
    within: Duration,
    one_in: u64,
    at_least: u64,
}

/// The source's number of keys at one time.
struct Size {
    at: Instant,
    keys: u64,
    /// How many keys had expired since the run began.
    expired: u64,
}

pub struct Guard {
    waived: Vec<Check>,
    clients: [Client; 2],
    pub source: Vitals,
    pub target: Vitals,
    sizes: VecDeque<Size>,
    expired: u64,
    pub started_at: Instant,
    read_at: Instant,
    /// No database of the source was written between this time and `heard_at`.
    pub unwritten_since: Instant,
    /// The source had all writes of before this time. For a replica, that is when it last heard from its master.
    pub heard_at: Instant,
    pub has_evicted: bool,
}

fn has_flushed(before: &Node, now: &Node) -> bool {
    let [before, now] = [before, now].map(|node| node.calls_of(&["flushall", "flushdb", "swapdb"]));
    before.is_some() && now > before
}

impl Guard {
    pub fn new(route: &Route, waived: &[Check]) -> Result<Self> {
        let mut clients = [&route.source, &route.target].map(Client::new);
        let (source, target) = (Vitals::read(&mut clients[0])?, Vitals::read(&mut clients[1])?);
        let now = Instant::now();
        Ok(Self {
            waived: waived.to_vec(),
            clients,
            sizes: [Size { at: now, keys: source.watched_keys(), expired: 0 }].into(),
            expired: 0,
            source,
            target,
            started_at: now,
            read_at: now,
            unwritten_since: now,
            heard_at: now,
            has_evicted: false,
        })
    }

    fn waives(&self, check: Check) -> bool {
        self.waived.contains(&check)
    }

    pub fn check_if_due(&mut self) -> Result<()> {
        if self.read_at.elapsed() >= INTERVAL { self.check() } else { Ok(()) }
    }

    /// Reads both ends again, and fails on a surprise.
    pub fn check(&mut self) -> Result<()> {
        let start = Instant::now();
        self.check_source(start)?;
        // A cluster's keys may only have gone to a master that is not known yet.
        if self.loss(&MASS_DELETION).is_some() {
            self.sizes.pop_back();
            self.clients[0].deployment.refresh();
            self.check_source(start)?;
        }
        if let Some((lost, of)) = self.loss(&MASS_DELETION) {
            bail!(Surprise::MassDeletion { lost, of });
        }

        let target = Vitals::read(&mut self.clients[1])?;
        for (address, before, now) in target.since(&self.target) {
            self.has_evicted |= now.info.number("evicted_keys") > before.info.number("evicted_keys");
            if has_flushed(before, now) {
                bail!(Surprise::TargetFlushed);
            } else if now.info.is_replica() && self.clients[1].deployment.topology().is_none() {
                bail!(Surprise::TargetDemoted(address.clone()));
            } else if self.has_evicted && !self.waives(Check::Memory) {
                bail!(Surprise::TargetEvicts(address.clone()));
            }
        }
        (self.target, self.read_at) = (target, start);
        Ok(())
    }

    fn check_source(&mut self, start: Instant) -> Result<()> {
        let (source, mut heard_at) = (Vitals::read(&mut self.clients[0])?, start);
        // When a cluster's master is demoted, its successor is found and followed.
        let watches_replication =
            self.clients[0].deployment.topology().is_none() && !self.waives(Check::Source);
        for (address, before, now) in source.since(&self.source) {
            let has_changed = |name| now.info.get(name) != before.info.get(name);
            if has_changed("run_id") {
                bail!(Surprise::SourceRestarted(address.clone()));
            } else if has_flushed(before, now) {
                bail!(Surprise::SourceFlushed);
            } else if watches_replication && before.info.is_replica() {
                if now.is_cut_off() || has_changed("master_replid") {
                    bail!(Surprise::SourceCutOff(address.clone()));
                }
                heard_at = if has_changed("master_repl_offset") { self.read_at } else { self.heard_at };
            } else if watches_replication && now.info.is_replica() {
                bail!(Surprise::SourceDemoted(address.clone()));
            }
            // A hash goes with its last field.
            let expiries = ["expired_keys", "expired_subkeys", "expired_fields"];
            let [before, now]: [u64; 2] =
                [before, now].map(|node| expiries.iter().filter_map(|name| node.info.number(name)).sum());
            self.expired += now.saturating_sub(before);
        }
        if source.writes().is_none() || source.writes() != self.source.writes() {
            self.unwritten_since = Instant::now();
        }
        while self.sizes.len() > 1 && self.sizes[0].at.elapsed() > MASS_DELETION.within {
            self.sizes.pop_front();
        }
        self.sizes.push_back(Size { at: start, keys: source.watched_keys(), expired: self.expired });
        (self.source, self.heard_at) = (source, heard_at);
        Ok(())
    }

    /// How many keys of how many have gone other than by expiry, if that is as much as `limit`.
    fn loss(&self, limit: &Loss) -> Option<(u64, u64)> {
        let now = self.sizes.back().filter(|_| !self.waives(Check::MassDeletion))?;
        let recent = self.sizes.iter().rev().take_while(|size| now.at - size.at <= limit.within);
        let losses =
            recent.map(|size| ((size.keys + size.expired).saturating_sub(now.keys + now.expired), size.keys));
        losses.max().filter(|&(lost, of)| lost >= limit.at_least && lost * limit.one_in >= of)
    }

    /// Whether a mass deletion may have begun, so that deletions should wait.
    pub fn is_losing_keys(&mut self) -> Result<bool> {
        self.check().map(|()| self.loss(&STEEP_LOSS).is_some())
    }

    /// Whether `unwritten_since` moves only with writes to the source's own database. A replica also counts expiries.
    pub fn counts_only_source_writes(&self) -> bool {
        self.source.writes().is_some() && self.source.other_databases().is_empty() && !self.is_replica()
    }

    fn is_replica(&self) -> bool {
        self.source.known().any(|(_, node)| node.info.is_replica())
    }

    /// How much longer than the time for quiet to wait for a source to fall quiet.
    pub fn patience(&self) -> Duration {
        let ping = if self.is_replica() { REPLICA_PING_INTERVAL } else { Duration::ZERO };
        self.clients[0].deployment.seed.timeout + ping
    }
}
