//! Which master has which slots.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use keyschema_runtime::__private::SLOTS;
use redis::{FromRedisValue, Value};

use super::{Address, Connection, Fault, Info, Server};

/// The masters of a cluster. Each slot has one.
#[derive(Clone, PartialEq, Eq)]
pub struct Topology {
    /// In the order of their first slots.
    pub masters: Vec<Address>,
    /// For each slot, the index of its master in `masters`.
    pub owners: Vec<usize>,
}

impl Server {
    /// Reads CLUSTER SLOTS. `None` for a standalone server, or a proxy that acts as one.
    pub fn topology(&self, connection: &mut Connection) -> Result<Option<Topology>> {
        let context = || format!("cannot tell whether {} is a cluster", self.address);
        let ranges: Vec<Vec<Value>> = match connection.query(redis::cmd("CLUSTER").arg("SLOTS")) {
            Err(refusal @ Fault::Refused(..)) if refusal.code() != Some("NOAUTH") => {
                let is_cluster_disabled = refusal.to_string().contains("cluster support disabled");
                ensure!(
                    is_cluster_disabled || !is_cluster_node(connection).with_context(context)?,
                    "{} is part of a cluster, but does not name the other nodes: to CLUSTER SLOTS {refusal}",
                    self.address
                );
                return Ok(None);
            }
            ranges => ranges.with_context(|| format!("cannot reach {}", self.address))?,
        };
        let ranges: Option<BTreeMap<_, _>> = ranges.iter().map(|range| self.range(range)).collect();
        let (mut masters, mut owners) = (Vec::new(), Vec::new());
        for (first, (last, master)) in ranges.context("the reply to CLUSTER SLOTS has an unknown form")? {
            let index = masters.iter().position(|known| *known == master).unwrap_or(masters.len());
            if index == masters.len() {
                masters.push(master);
            }
            owners.extend((first..=last).map(|_| index));
        }
        ensure!(
            owners.len() == usize::from(SLOTS),
            "only {} of the cluster's {SLOTS} slots have a master, so some keys cannot be reached",
            owners.len()
        );
        Ok(Some(Topology { masters, owners }))
    }

    /// Parses an entry of CLUSTER SLOTS into `(first slot, (last slot, master))`.
    fn range(&self, range: &[Value]) -> Option<(u16, (u16, Address))> {
        let [first, last, Value::Array(master), ..] = range else { return None };
        let number = |value| u16::from_redis_value_ref(value).ok();
        let endpoint = Option::<String>::from_redis_value_ref(master.first()?).ok()?;
        let metadata = master
            .get(3)
            .and_then(|metadata| BTreeMap::<String, String>::from_redis_value_ref(metadata).ok());
        let host = match endpoint.as_deref() {
            // The node has no host name to announce.
            Some("?") => metadata.and_then(|mut metadata| metadata.remove("ip")),
            _ => endpoint,
        };
        Some((number(first)?, (number(last)?, self.node(&host.unwrap_or_default(), number(master.get(1)?)?))))
    }

    /// An empty or unknown (`?`) host stands for the host in the URL.
    fn node(&self, host: &str, port: u16) -> Address {
        Address::Tcp(if matches!(host, "" | "?") { &self.seed_host } else { host }.to_owned(), port)
    }

    /// Parses `HOST:PORT` as given in MOVED, ASK or CLUSTER NODES.
    pub(super) fn node_named(&self, text: &str) -> Option<Address> {
        let (host, port) = text.rsplit_once(':')?;
        Some(self.node(host, port.parse().ok()?))
    }
}

/// A master with half of the slots owns all 32 probe keys only once in four billion times.
const PROBE_KEYS: u32 = 32;

/// For a server that refuses CLUSTER SLOTS. The wording of refusals varies, so this reads INFO, or else probes for
/// a MOVED reply.
fn is_cluster_node(connection: &mut Connection) -> Result<bool, Fault> {
    let section = connection.query::<Info>(redis::cmd("INFO").arg("cluster")).unwrap_or_default();
    if let Some(enabled) = section.get("cluster_enabled") {
        return Ok(enabled == "1");
    }
    for probe in 0..PROBE_KEYS {
        match connection.query::<()>(redis::cmd("TYPE").arg(format!("keyschema-probe-{probe}"))) {
            Err(fault) if fault.code() == Some("MOVED") => return Ok(true),
            outcome => outcome?,
        }
    }
    Ok(false)
}
