//! The masters of a deployment at one moment.
//!
//! SCAN misses a key that moves to a node which it has already passed, and its cursor means nothing after a restart
//! or a failover. So a scan is complete only if the snapshot after it equals the one before.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::{Address, Client, Fault, Purpose};

/// How long nothing may change for a deployment to count as at rest.
const SETTLE_TIME: Duration = Duration::from_millis(300);

// Indexes in a line of CLUSTER NODES.
const FLAGS_FIELD: usize = 2;
const EPOCH_FIELD: usize = 6;
const FIRST_SLOT_FIELD: usize = 8;

/// The nodes that may hold keys.
#[derive(Clone, PartialEq, Eq)]
pub struct Snapshot(Vec<Node>);

#[derive(Clone, PartialEq, Eq)]
struct Node {
    address: Address,
    run_id: RunId,
    /// Its epoch and slots, as CLUSTER NODES gives them.
    slots: Vec<String>,
    /// How many keys are left in each slot that is migrating away from this node.
    migrating_keys: Vec<u64>,
}

/// Changes when a node restarts.
#[derive(Clone, PartialEq, Eq)]
enum RunId {
    Reported(String),
    /// INFO gives no `run_id`, so any lost connection counts as a restart.
    LostConnections(u64),
}

impl Snapshot {
    /// Reads the current masters, with their run ids and slots.
    pub fn take(client: &mut Client) -> Result<Self> {
        let deployment = client.deployment.clone();
        deployment.with_retries(|| {
            deployment.refresh();
            let (mut addresses, mut nodes) = (deployment.masters(), Vec::new());
            while let Some(address) = addresses.get(nodes.len()).cloned() {
                let id =
                    client.info(&address, "server")?.and_then(|info| info.get("run_id").map(str::to_owned));
                // A report goes on over a new connection, as managed servers close idle ones and hide INFO.
                let is_strict = deployment.purpose == Purpose::Write;
                let lost = if is_strict { deployment.lost_connections.load(Ordering::Relaxed) } else { 0 };
                let run_id = id.map_or(RunId::LostConnections(lost), RunId::Reported);
                let mut node = Node { address, run_id, slots: Vec::new(), migrating_keys: Vec::new() };
                if let Some(topology) = deployment.topology().filter(|_| !is_strict) {
                    // CLUSTER SLOTS needs fewer rights than CLUSTER NODES, but does not show a slot that is migrating.
                    let own = (0_u16..)
                        .zip(&topology.owners)
                        .filter(|&(_, &owner)| topology.masters[owner] == node.address);
                    node.slots = own.map(|(slot, _)| slot.to_string()).collect();
                } else if deployment.topology().is_some() {
                    for importer in node.read_slots(client)? {
                        if !addresses.contains(&importer) {
                            addresses.push(importer);
                        }
                    }
                }
                nodes.push(node);
            }
            nodes.sort_by(|a, b| a.address.cmp(&b.address));
            Ok(Self(nodes))
        })
    }

    /// Waits until two snapshots in a row are equal, which means that no keys are moving between nodes.
    pub fn at_rest(client: &mut Client) -> Result<Self> {
        let (start, mut earlier) = (Instant::now(), Self::take(client)?);
        loop {
            std::thread::sleep(SETTLE_TIME);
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

    /// The nodes' addresses, sorted.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.0.iter().map(|node| &node.address)
    }

    /// No node has come, gone or restarted.
    pub fn has_same_nodes(&self, other: &Self) -> bool {
        self.0
            .iter()
            .map(|node| (&node.address, &node.run_id))
            .eq(other.0.iter().map(|node| (&node.address, &node.run_id)))
    }

    /// Whether the two have a node in common, by address or by run id.
    pub fn shares_a_node_with(&self, other: &Self) -> bool {
        let is_same_node = |a: &Node, b: &Node| {
            a.address == b.address || (a.run_id == b.run_id && matches!(a.run_id, RunId::Reported(_)))
        };
        self.0.iter().any(|a| other.0.iter().any(|b| is_same_node(a, b)))
    }
}

impl Node {
    /// Fills in the slots from CLUSTER NODES. Returns the nodes that are importing their first slot from this one,
    /// since CLUSTER SLOTS leaves those out.
    fn read_slots(&mut self, client: &mut Client) -> Result<Vec<Address>> {
        let text: String = client.query_node(&self.address, ("CLUSTER", "NODES"))?;
        // Fields: id, address, flags, master, ping-sent, pong-recv, epoch, link state, and then the slots.
        let lines = text
            .lines()
            .map(|line| Vec::from_iter(line.split(' ')))
            .filter(|line| line.len() >= FIRST_SLOT_FIELD);
        let own = lines
            .clone()
            .find(|line| line[FLAGS_FIELD].contains("myself"))
            .context("CLUSTER NODES has an unknown form")?;
        if !own[FLAGS_FIELD].contains("master") {
            return Err(client.give_up(&self.address, Fault::Other("it is no longer a master".to_owned())));
        }
        self.slots = own[EPOCH_FIELD..].iter().map(|&word| word.to_owned()).collect();
        let mut importers = Vec::new();
        for (slot, importer_id) in
            own[FIRST_SLOT_FIELD..].iter().filter_map(|slot| slot.trim_matches(['[', ']']).split_once("->-"))
        {
            self.migrating_keys.push(client.query_node(&self.address, ("CLUSTER", "COUNTKEYSINSLOT", slot))?);
            let importer =
                lines.clone().find(|line| line[0] == importer_id && line.len() == FIRST_SLOT_FIELD);
            importers.extend(
                importer.and_then(|line| client.deployment.seed.node_named(line[1].split('@').next()?)),
            );
        }
        Ok(importers)
    }
}
