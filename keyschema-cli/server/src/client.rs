//! Sends many commands at once, each to the node that has its key.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use keyschema_runtime::slot;
use redis::{Cmd, FromRedisValue, ToRedisArgs, Value};

use super::{Address, Connection, Deployment, Fault, Info, decode};

/// A Redis key, which may be any bytes.
pub type Key = Vec<u8>;

/// A command's name and arguments.
pub type Words = Vec<Vec<u8>>;

/// Flattens a tuple such as `("GET", key)`, so that commands of different shapes fit in one list.
pub fn words(command: impl ToRedisArgs) -> Words {
    command.to_redis_args()
}

const MAX_REDIRECTIONS: usize = 5;
/// The timeout of one WAIT. It is short, because INFO decides whether the replicas have caught up.
const WAIT_MILLIS: u64 = 100;

/// A MOVED or ASK reply.
pub struct Redirection {
    /// The node to ask instead.
    pub node: Address,
    /// MOVED: the slot has a new owner. ASK holds for one command only.
    is_moved: bool,
}

/// One thread's connections to a deployment. It resends a command only after MOVED or ASK, when it has not run.
pub struct Client {
    /// The server or cluster that it talks to.
    pub deployment: Arc<Deployment>,
    connections: BTreeMap<Address, Connection>,
}

/// What goes to one node in one round trip.
#[derive(Default)]
struct NodeRequest {
    packed: Vec<u8>,
    /// For each reply, the index of its request, or `None` for the reply to ASKING.
    indexes: Vec<Option<usize>>,
}

impl NodeRequest {
    fn add(&mut self, index: Option<usize>, command: impl ToRedisArgs, buffer: &mut Cmd) {
        buffer.clear();
        buffer.arg(command).write_packed_command(&mut self.packed);
        self.indexes.push(index);
    }
}

impl Client {
    /// A client that connects to each node on first use.
    pub fn new(deployment: &Arc<Deployment>) -> Self {
        Self { deployment: Arc::clone(deployment), connections: BTreeMap::new() }
    }

    /// Pipelines `(key, command)` pairs, routed by key, and returns the replies in order. An error about one
    /// command, such as WRONGTYPE, is returned as its reply.
    pub fn ask<K: AsRef<[u8]>, C: ToRedisArgs>(
        &mut self,
        requests: impl IntoIterator<Item = (K, C)>,
    ) -> Result<Vec<Value>> {
        let requests = Vec::from_iter(requests);
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let (topology, masters) = (self.deployment.topology(), self.deployment.masters());
        let masters = topology.as_ref().map_or(&masters, |topology| &topology.masters);
        let (mut by_master, buffer) =
            (Vec::from_iter(masters.iter().map(|_| NodeRequest::default())), &mut Cmd::new());
        for (index, (key, command)) in requests.iter().enumerate() {
            let node =
                topology.as_ref().map_or(0, |topology| topology.owners[usize::from(slot(key.as_ref()))]);
            by_master[node].add(Some(index), command, buffer);
        }
        let mut node_requests: BTreeMap<_, _> = masters.iter().cloned().zip(by_master).collect();
        node_requests.retain(|_, node_request| !node_request.indexes.is_empty());
        let mut replies = vec![Value::Nil; requests.len()];
        for _ in 0..MAX_REDIRECTIONS {
            let (mut redirected, mut has_moved) = (BTreeMap::<_, NodeRequest>::new(), false);
            for index in self.exchange(&node_requests, &mut replies)? {
                let Some(Redirection { node, is_moved }) = self.redirection(&replies[index]) else {
                    continue;
                };
                let node_request = redirected.entry(node).or_default();
                if !is_moved {
                    node_request.add(None, "ASKING", buffer);
                }
                node_request.add(Some(index), &requests[index].1, buffer);
                has_moved |= is_moved;
            }
            if redirected.is_empty() {
                return Ok(replies);
            } else if has_moved {
                self.deployment.refresh();
            }
            node_requests = redirected;
        }
        Err(Fault::Other("the nodes disagree on who has a slot".to_owned()).into())
    }

    /// Like `ask`, but decodes the replies and fails on any error reply.
    pub fn query<T: FromRedisValue, K: AsRef<[u8]>, C: ToRedisArgs>(
        &mut self,
        requests: impl IntoIterator<Item = (K, C)>,
    ) -> Result<Vec<T>> {
        self.ask(requests)?.into_iter().map(|reply| self.decode(reply)).collect()
    }

    /// Like `query`, for one command.
    pub fn query_one<T: FromRedisValue>(&mut self, key: &[u8], command: impl ToRedisArgs) -> Result<T> {
        Ok(self.query([(key, command)])?.remove(0))
    }

    /// Converts a reply to `T`. An error names the deployment.
    pub fn decode<T: FromRedisValue>(&self, reply: Value) -> Result<T> {
        decode(reply).with_context(|| format!("cannot go on with {}", self.deployment.seed.address))
    }

    /// Pipelines `commands` to `node`, without following redirections.
    pub fn ask_node(&mut self, node: &Address, commands: &[impl ToRedisArgs]) -> Result<Vec<Value>> {
        let (mut node_request, mut replies) = (NodeRequest::default(), vec![Value::Nil; commands.len()]);
        for (index, command) in commands.iter().enumerate() {
            node_request.add(Some(index), command, &mut Cmd::new());
        }
        self.exchange(&[(node.clone(), node_request)].into(), &mut replies)?;
        Ok(replies)
    }

    /// Like `ask_node`, but for one command, and decodes the reply.
    pub fn query_node<T: FromRedisValue>(&mut self, node: &Address, command: impl ToRedisArgs) -> Result<T> {
        decode(self.ask_node(node, &[command])?.remove(0))
            .with_context(|| format!("cannot go on with {node}"))
    }

    /// A section of INFO, or `None` if the server refuses the command.
    pub fn info(&mut self, node: &Address, section: &str) -> Result<Option<Info>> {
        Ok(decode(self.ask_node(node, &[("INFO", section)])?.remove(0)).ok())
    }

    /// The bytes that each key takes, or `None` where the server does not say.
    pub fn memory_usage(&mut self, keys: &[&[u8]]) -> Result<Vec<Option<u64>>> {
        if !self.deployment.has_memory_usage {
            return Ok(vec![None; keys.len()]);
        }
        let replies = self.ask(keys.iter().map(|key| (key, ("MEMORY", "USAGE", key))))?;
        Ok(replies.into_iter().map(|reply| decode(reply).ok()).collect())
    }

    /// Waits until the replicas have all that was written so far, so that a failover cannot lose it.
    pub fn await_replicas(&mut self) -> Result<()> {
        let mut nodes = self.deployment.masters();
        nodes.extend(self.connections.keys().cloned());
        nodes.sort();
        nodes.dedup();
        for node in nodes {
            let (start, mut written) = (Instant::now(), None);
            while let Some(state) = self.info(&node, "replication")? {
                let written = *written.get_or_insert(state.number("master_repl_offset"));
                let replicas = state.online_replicas();
                let problem = match replicas.iter().find(|(_, offset)| *offset < written) {
                    _ if self.deployment.topology().is_some() && state.is_replica() => {
                        "is no longer a master".to_owned()
                    }
                    None => break,
                    Some((replica, _)) if start.elapsed() > self.deployment.seed.timeout => {
                        format!("has the replica {replica}, which does not keep up; mend or detach that")
                    }
                    Some(_) => {
                        // WAIT makes the replicas report, but only if this connection has written.
                        self.ask_node(&node, &[("WAIT", replicas.len(), WAIT_MILLIS)])?;
                        std::thread::sleep(Duration::from_millis(1));
                        continue;
                    }
                };
                return Err(self.give_up(&node, Fault::Other(format!("it {problem}"))));
            }
        }
        Ok(())
    }

    /// The redirection in `reply`, if it is a MOVED or ASK error.
    pub fn redirection(&self, reply: &Value) -> Option<Redirection> {
        let Value::ServerError(error) = reply else { return None };
        let (_, node) =
            error.details().filter(|_| matches!(error.code(), "MOVED" | "ASK"))?.split_once(' ')?;
        Some(Redirection { node: self.deployment.seed.node_named(node)?, is_moved: error.code() == "MOVED" })
    }

    /// Sends to all nodes before reading from any, so that they work in parallel. Returns the indexes of the
    /// `replies` that it has filled, sorted.
    fn exchange(
        &mut self,
        node_requests: &BTreeMap<Address, NodeRequest>,
        replies: &mut [Value],
    ) -> Result<Vec<usize>> {
        for (node, node_request) in node_requests {
            if let Err(fault) = self.connection(node) {
                self.abandon(node, &fault);
                return Err(anyhow::Error::new(fault).context(format!("cannot reach {node}")));
            }
            let sent = self.connection(node).and_then(|connection| connection.send(&node_request.packed));
            sent.map_err(|fault| self.give_up(node, fault))?;
        }
        let mut filled = Vec::new();
        for (node, node_request) in node_requests {
            let received = self.connection(node).and_then(|connection| {
                node_request.indexes.iter().try_for_each(|&index| {
                    let reply = connection.receive()?;
                    if matches!(&reply, Value::ServerError(error) if matches!(error.code(), "BUSY" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "OOM")) {
                        return decode(reply);
                    }
                    if let Some(index) = index {
                        replies[index] = reply;
                        filled.push(index);
                    }
                    Ok(())
                })
            });
            received.map_err(|fault| self.give_up(node, fault))?;
        }
        filled.sort_unstable();
        Ok(filled)
    }

    fn connection(&mut self, node: &Address) -> Result<&mut Connection, Fault> {
        Ok(match self.connections.entry(node.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.deployment.seed.at(node.clone()).try_connect()?),
        })
    }

    /// Closes all connections, since other nodes may still owe replies.
    fn abandon(&mut self, node: &Address, fault: &Fault) {
        tracing::debug!(%node, %fault, "closing the connections");
        self.connections.clear();
        self.deployment.record_lost_connection();
    }

    /// Closes all connections, and turns `fault` into an error that names `node`.
    pub(super) fn give_up(&mut self, node: &Address, fault: Fault) -> anyhow::Error {
        self.abandon(node, &fault);
        anyhow::Error::new(fault).context(format!("cannot go on with {node}"))
    }
}
