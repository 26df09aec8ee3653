//! The masters of a deployment at one moment.
//!
//! SCAN misses a key that moves to a node which it has already passed, and its cursor means nothing after a restart
//! or a failover. So a scan is complete only if the snapshot after it equals the one before.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::{Address, Client, Fault, Purpose, info_value};

/// The nodes that may hold keys.
#[derive(Clone, PartialEq, Eq)]
pub struct Snapshot(Vec<Node>);

#[derive(Clone, PartialEq, Eq)]
struct Node {
    address: Address,
    run: Run,
    /// Its epoch and slots, as CLUSTER NODES gives them.
    slots: Vec<String>,
    /// How many keys are left in each slot that it is giving away.
    leaving: Vec<u64>,
}

/// Changes when a node restarts.
#[derive(Clone, PartialEq, Eq)]
enum Run {
    Id(String),
    /// It has no id to give, so any lost connection counts.
    Losses(u64),
}

impl Snapshot {
    pub fn take(client: &mut Client) -> Result<Self> {
        let deployment = client.deployment.clone();
        deployment.with_retries(|| {
            deployment.refresh();
            let (mut addresses, mut nodes) = (deployment.masters(), Vec::new());
            while let Some(address) = addresses.get(nodes.len()).cloned() {
                let id = client
                    .info(&address, "server")?
                    .and_then(|text| info_value(&text, "run_id").map(str::to_owned));
                // A report goes on over a new connection, as managed servers close idle ones and hide INFO.
                let is_strict = deployment.purpose == Purpose::Write;
                let lost = if is_strict { deployment.losses.load(Ordering::Relaxed) } else { 0 };
                let run = id.map_or(Run::Losses(lost), Run::Id);
                let mut node = Node { address, run, slots: Vec::new(), leaving: Vec::new() };
                if let Some(topology) = deployment.topology().filter(|_| !is_strict) {
                    // CLUSTER SLOTS needs fewer rights than CLUSTER NODES, but does not show a slot that is migrating.
                    let own = (0_u16..)
                        .zip(&topology.owners)
                        .filter(|&(_, &owner)| topology.masters[owner] == node.address);
                    node.slots = own.map(|(slot, _)| slot.to_string()).collect();
                } else if deployment.topology().is_some() {
                    for newcomer in node.read_slots(client)? {
                        addresses.extend((!addresses.contains(&newcomer)).then_some(newcomer));
                    }
                }
                nodes.push(node);
            }
            nodes.sort_by(|one, other| one.address.cmp(&other.address));
            Ok(Self(nodes))
        })
    }

    /// Waits until no key has changed its node for a moment.
    pub fn at_rest(client: &mut Client) -> Result<Self> {
        let (start, mut earlier) = (Instant::now(), Self::take(client)?);
        loop {
            std::thread::sleep(Duration::from_millis(300));
            let snapshot = Self::take(client)?;
            if snapshot == earlier {
                return Ok(snapshot);
            }
            ensure!(
                start.elapsed() < client.deployment.retry_limit(),
                "slots of {} keep moving, so keys could be missed; run it again when the cluster is at rest",
                client.deployment.seed.address
            );
            earlier = snapshot;
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.0.iter().map(|node| &node.address)
    }

    /// No node has come, gone or restarted.
    pub fn has_same_nodes(&self, other: &Self) -> bool {
        self.0
            .iter()
            .map(|node| (&node.address, &node.run))
            .eq(other.0.iter().map(|node| (&node.address, &node.run)))
    }

    pub fn shares_a_node_with(&self, other: &Self) -> bool {
        let are_one = |one: &Node, other: &Node| {
            one.address == other.address || (one.run == other.run && matches!(one.run, Run::Id(_)))
        };
        self.0.iter().any(|one| other.0.iter().any(|other| are_one(one, other)))
    }

    /// The values of INFO whose names start with one of `names`, on all nodes. `None` if a node has no such section.
    pub fn counters(
        &self,
        client: &mut Client,
        section: &str,
        names: &[&str],
    ) -> Result<Option<Vec<String>>> {
        let mut counters = Vec::new();
        for node in self.addresses() {
            let Some(text) = client.info(node, section)?.filter(|text| text.contains(':')) else {
                return Ok(None);
            };
            let lines = text.lines().filter(|line| names.iter().any(|name| line.starts_with(name)));
            counters.extend(lines.map(|line| format!("{node} {}", line.split(',').next().unwrap_or(line))));
        }
        counters.sort();
        Ok(Some(counters))
    }
}

impl Node {
    /// Gives the nodes that are getting their first slot from this one, since CLUSTER SLOTS leaves those out.
    fn read_slots(&mut self, client: &mut Client) -> Result<Vec<Address>> {
        let text: String = client.query_node(&self.address, ("CLUSTER", "NODES"))?;
        // An id, an address, flags, a master, two times, an epoch, a state, and slots.
        let lines = text.lines().map(|line| Vec::from_iter(line.split(' '))).filter(|line| line.len() >= 8);
        let own = lines
            .clone()
            .find(|line| line[2].contains("myself"))
            .context("CLUSTER NODES has an unknown form")?;
        if !own[2].contains("master") {
            return Err(client.give_up(&self.address, Fault::Other("it is no longer a master".to_owned())));
        }
        self.slots = own[6..].iter().map(|&word| word.to_owned()).collect();
        let mut newcomers = Vec::new();
        for (slot, taker) in
            own[8..].iter().filter_map(|slot| slot.trim_matches(['[', ']']).split_once("->-"))
        {
            self.leaving.push(client.query_node(&self.address, ("CLUSTER", "COUNTKEYSINSLOT", slot))?);
            let newcomer = lines.clone().find(|line| line[0] == taker && line.len() == 8);
            newcomers.extend(
                newcomer.and_then(|line| client.deployment.seed.node_named(line[1].split('@').next()?)),
            );
        }
        Ok(newcomers)
    }
}
