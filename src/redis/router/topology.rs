//! Which node has which slot, and how that is learnt.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use redis::{Client, ConnectionAddr, FromRedisValue, RedisError, RedisResult, Value};

use super::{
    Router,
    node::{Node, Sockets, lock},
};
use crate::redis::errors::{not_run, unsent};

const SLOTS: usize = 16384;

/// During a failover every call asks for the slots. The cluster is asked only this often.
const REFRESH_EVERY: Duration = Duration::from_millis(100);

pub(super) struct Topology<S> {
    pub is_cluster: bool,
    /// Masters and replicas, as the cluster last listed them. A standalone server is the only one.
    pub nodes: Vec<Arc<Node<S>>>,
    /// By the first slot of each range: its last slot, and its master.
    ranges: BTreeMap<u16, (u16, Arc<Node<S>>)>,
    /// What MOVED has said since.
    moved: BTreeMap<u16, Arc<Node<S>>>,
    refreshed: Option<Instant>,
    /// Counts the refreshes, so that each asks another node.
    turn: usize,
}

impl<S> Default for Topology<S> {
    fn default() -> Self {
        let (ranges, moved) = (BTreeMap::new(), BTreeMap::new());
        Self { is_cluster: false, nodes: Vec::new(), ranges, moved, refreshed: None, turn: 0 }
    }
}

impl<S> Topology<S> {
    /// The master of `slot`. Where that is not known, any node will redirect.
    pub fn owner(&self, slot: Option<u16>) -> &Arc<Node<S>> {
        if !self.is_cluster {
            return &self.nodes[0];
        }
        let in_range = |slot| self.ranges.range(..=slot).next_back().map(|(_, (_, master))| master);
        let known = slot.and_then(|slot| self.moved.get(&slot).or_else(|| in_range(slot)));
        // A command without keys goes to a master, and after a failure to another one.
        let any_master =
            || self.ranges.values().nth(self.turn % self.ranges.len().max(1)).map(|(_, master)| master);
        known.or_else(any_master).unwrap_or_else(|| &self.nodes[self.turn % self.nodes.len()])
    }

    /// Each master once, if together they have all slots.
    fn masters(&self) -> RedisResult<Vec<Arc<Node<S>>>> {
        if self.ranges.iter().map(|(first, (last, _))| usize::from(last - first) + 1).sum::<usize>() != SLOTS
        {
            return Err(unsent(
                "the command is for all masters, but CLUSTER SLOTS does not name one for every slot",
            ));
        }
        let is_master =
            |node: &&Arc<Node<S>>| self.ranges.values().any(|(_, master)| Arc::ptr_eq(master, node));
        Ok(self.nodes.iter().filter(is_master).cloned().collect())
    }
}

impl<S: Sockets> Router<S> {
    /// Learns from the first seed that answers whether it is part of a cluster.
    pub(super) async fn discover(&self) -> RedisResult<()> {
        let mut failure = unsent("there is no address to connect to");
        for seed in &self.seeds {
            match self.discover_from(seed).await {
                Ok(()) => return Ok(()),
                Err(error) => failure = not_run(error),
            }
        }
        Err(failure)
    }

    async fn discover_from(&self, seed: &Arc<Node<S>>) -> RedisResult<()> {
        lock(&self.topology).nodes = alloc::vec![seed.clone()];
        let is_refusal = |error: &RedisError| {
            matches!(error.kind(), redis::ErrorKind::Server(_) | redis::ErrorKind::Extension)
                && error.code() != Some("NOAUTH")
        };
        seed.ask(&redis::cmd("PING"))
            .await
            .or_else(|error| if is_refusal(&error) { Ok(Value::Nil) } else { Err(error) })?;
        match self.read_slots(seed).await {
            // A user who may not ask for the slots can still follow redirects.
            Err(error) if is_refusal(&error) => {
                let hello = seed.ask(&redis::cmd("HELLO")).await.unwrap_or(Value::Nil);
                let is = |value: &Value, word: &str| {
                    String::from_redis_value_ref(value).is_ok_and(|text| text == word)
                };
                let mut facts = hello.as_map_iter().into_iter().flatten();
                lock(&self.topology).is_cluster =
                    facts.any(|(name, value)| is(name, "mode") && is(value, "cluster"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Asks `informed` for the slots, or else some node other than `failed`. If it gives no answer, the next
    /// refresh asks another.
    pub(super) async fn refresh(&self, informed: Option<&Arc<Node<S>>>, failed: Option<&Arc<Node<S>>>) {
        let asked = {
            let mut topology = lock(&self.topology);
            let is_recent = topology.refreshed.is_some_and(|refreshed| refreshed.elapsed() < REFRESH_EVERY);
            if is_recent || !topology.is_cluster {
                return;
            }
            (topology.refreshed, topology.turn) = (Some(Instant::now()), topology.turn + 1);
            // A seed's name may lead to a new node when all the known ones are gone.
            let others = topology.nodes.iter().chain(&self.seeds);
            let others: Vec<_> =
                others.filter(|node| failed.is_none_or(|failed| !Arc::ptr_eq(node, failed))).collect();
            informed.or(others.get(topology.turn % others.len().max(1)).copied()).or(failed).cloned()
        };
        if let Some(asked) = asked {
            let _ = self.read_slots(&asked).await;
        }
    }

    /// The masters as the cluster lists them now. No redirect would tell of one that has been added.
    pub(super) async fn current_masters(&self) -> RedisResult<Vec<Arc<Node<S>>>> {
        let (known, mut listed) = (lock(&self.topology).nodes.clone(), Ok(()));
        for node in &known {
            listed = self.read_slots(node).await;
            if listed.is_ok() {
                break;
            }
        }
        listed.map_err(not_run)?;
        lock(&self.topology).masters()
    }

    async fn read_slots(&self, asked: &Node<S>) -> RedisResult<()> {
        let listed =
            Vec::<Vec<Value>>::from_redis_value(asked.ask(redis::cmd("CLUSTER").arg("SLOTS")).await?)?;
        let (mut topology, mut nodes, mut ranges) = (lock(&self.topology), Vec::new(), BTreeMap::new());
        for range in &listed {
            let [first, last, members @ ..] = &range[..] else { continue };
            let (first, last) = (u16::from_redis_value_ref(first)?, u16::from_redis_value_ref(last)?);
            for (place, member) in members.iter().enumerate() {
                let Some([host, port, ..]) = member.as_sequence() else { continue };
                let host = Option::<String>::from_redis_value_ref(host)?.unwrap_or_default();
                let known = nodes.iter().chain(&topology.nodes);
                let node = self.node_at(asked, &host, u16::from_redis_value_ref(port)?, known)?;
                if place == 0 && first <= last {
                    ranges.insert(first, (last, node.clone()));
                }
                if !nodes.iter().any(|listed| Arc::ptr_eq(listed, &node)) {
                    nodes.push(node);
                }
            }
        }
        topology.is_cluster = true;
        // A node that has just been reset or is joining lists nothing.
        if !nodes.is_empty() {
            (topology.nodes, topology.ranges, topology.moved) = (nodes, ranges, BTreeMap::new());
        }
        Ok(())
    }

    /// The node that `error` of `from` redirects to, if it is MOVED or ASK. A MOVED is remembered.
    pub(super) fn redirect(&self, from: &Node<S>, error: &RedisError) -> Option<Arc<Node<S>>> {
        let (address, slot) = error.redirect_node()?;
        let (host, port) = address.rsplit_once(':')?;
        let mut topology = lock(&self.topology);
        let node = self
            .node_at(from, host.trim_matches(['[', ']']), port.parse().ok()?, topology.nodes.iter())
            .ok()?;
        if !topology.nodes.iter().any(|known| Arc::ptr_eq(known, &node)) {
            topology.nodes.push(node.clone());
        }
        // A standalone server's name may have come to lead to a cluster.
        topology.is_cluster = true;
        if error.code() == Some("MOVED") {
            topology.moved.insert(slot, node.clone());
        }
        Some(node)
    }

    /// The node that `from` calls `host` and `port`: one of `known`, or a new one with the settings of `from`.
    fn node_at<'n>(
        &self,
        from: &Node<S>,
        host: &str,
        port: u16,
        mut known: impl Iterator<Item = &'n Arc<Node<S>>>,
    ) -> RedisResult<Arc<Node<S>>> {
        let (info, mut address) = (from.client.get_connection_info(), from.address().clone());
        match &mut address {
            ConnectionAddr::Tcp(own_host, own_port)
            | ConnectionAddr::TcpTls { host: own_host, port: own_port, .. } => {
                // A node that does not know by which name it is reached gives none, or `?`.
                if !matches!(host, "" | "?") {
                    *own_host = host.into();
                }
                *own_port = port;
            }
            _ => address = ConnectionAddr::Tcp(if host.is_empty() { "localhost" } else { host }.into(), port),
        }
        match known.find(|node| *node.address() == address) {
            Some(node) => Ok(node.clone()),
            None => Ok(Arc::new(Node::new(Client::open(info.clone().set_addr(address))?, self.timeouts))),
        }
    }
}

impl<S> Node<S> {
    pub(super) fn address(&self) -> &ConnectionAddr {
        self.client.get_connection_info().addr()
    }
}
