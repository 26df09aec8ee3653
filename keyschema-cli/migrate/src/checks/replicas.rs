//! Whether a failover at the target would keep what has been written.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use keyschema_server::{Address, Client};

use crate::{Check, job::Job, vitals::Vitals};

/// How many replicas each master had online at the start. A standalone server forgets a replica that is cut off.
#[derive(Default)]
pub struct Replicas(BTreeMap<Address, usize>);

/// How many replicas CLUSTER NODES lists for the node that has answered.
fn listed_replicas(nodes: &str) -> usize {
    // Fields: id, address, flags, master, and more.
    let lines = nodes.lines().map(|line| Vec::from_iter(line.split(' '))).filter(|line| line.len() > 3);
    let own = lines.clone().find(|line| line[2].contains("myself")).map(|line| line[0]);
    lines.filter(|line| Some(line[3]) == own).count()
}

impl Replicas {
    pub fn of(target: &Vitals) -> Self {
        Self(
            target
                .known()
                .map(|(address, node)| (address.clone(), node.info.online_replicas().len()))
                .collect(),
        )
    }

    /// Describes a master with a replica that is not online.
    pub fn fault(&self, job: &Job<'_>) -> Result<Option<String>> {
        if job.waives(Check::Replicas) {
            return Ok(None);
        }
        let (target, client) = (&job.route.target, &mut Client::new(&job.route.target));
        target.with_retries(|| {
            target.refresh();
            for (address, node) in Vitals::read(client)?.known().filter(|(_, node)| !node.info.is_replica()) {
                let expected = match target.topology() {
                    Some(_) => listed_replicas(&client.query_node::<String>(address, ("CLUSTER", "NODES"))?),
                    // A master keeps a backlog for an hour after its last replica has gone.
                    None => (node.info.number("repl_backlog_active").unwrap_or(0) as usize)
                        .max(self.0.get(address).copied().unwrap_or(0)),
                };
                let expected = expected.max(node.info.number("connected_slaves").unwrap_or(0) as usize);
                let online = node.info.online_replicas().len();
                if online < expected {
                    return Ok(Some(format!(
                        "{address} has {online} of {expected} replicas online, so a failover could lose keys. Bring the replica back, or give --waive replicas"
                    )));
                }
            }
            Ok(None)
        })
    }

    /// Waits until all replicas are online, and have all that was written.
    pub fn await_all(&self, job: &Job<'_>) -> Result<()> {
        let (start, target) = (Instant::now(), &job.route.target);
        while let Some(fault) = self.fault(job)? {
            if start.elapsed() > target.seed.timeout {
                bail!(fault);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        target.with_retries(|| Client::new(target).await_replicas())
    }
}
