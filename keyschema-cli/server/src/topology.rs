//! Which master has which slots.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use keyschema_runtime::__private::SLOTS;
use redis::{FromRedisValue, Value};

use super::{Address, Connection, Fault, Server, info_value};

/// The masters of a cluster. Each slot has one.
#[derive(Clone, PartialEq, Eq)]
pub struct Topology {
    /// In the order of their first slots.
    pub masters: Vec<Address>,
    /// By slot, a index in `masters`.
    pub owners: Vec<usize>,
}

impl Server {
    /// `None` for a standalone server, or a proxy that acts as one.
    pub fn topology(&self, connection: &mut Connection) -> Result<Option<Topology>> {
        let doubt = || format!("cannot tell whether {} is a cluster", self.address);
        let ranges: Vec<Vec<Value>> = match connection.query(redis::cmd("CLUSTER").arg("SLOTS")) {
            Err(refusal @ Fault::Refused(..)) if refusal.code() != Some("NOAUTH") => {
                let says_so = refusal.to_string().contains("cluster support disabled");
                ensure!(
                    says_so || !is_cluster_node(connection).with_context(doubt)?,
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
            masters.extend((index == masters.len()).then_some(master));
            owners.extend((first..=last).map(|_| index));
        }
        ensure!(
            owners.len() == usize::from(SLOTS),
            "only {} of the cluster's {SLOTS} slots have a master, so some keys cannot be reached",
            owners.len()
        );
        Ok(Some(Topology { masters, owners }))
    }

    fn range(&self, range: &[Value]) -> Option<(u16, (u16, Address))> {
        let [first, last, Value::Array(master), ..] = range else { return None };
        let number = |value| u16::from_redis_value_ref(value).ok();
        let endpoint = Option::<String>::from_redis_value_ref(master.first()?).ok()?;
        let more = master.get(3).and_then(|more| BTreeMap::<String, String>::from_redis_value_ref(more).ok());
        let host = match endpoint.as_deref() {
            // The node has no host name to announce.
            Some("?") => more.and_then(|mut more| more.remove("ip")),
            _ => endpoint,
        };
        Some((number(first)?, (number(last)?, self.node(&host.unwrap_or_default(), number(master.get(1)?)?))))
    }

    /// No host means the one that was asked.
    fn node(&self, host: &str, port: u16) -> Address {
        Address::Tcp(if matches!(host, "" | "?") { &self.seed_host } else { host }.to_owned(), port)
    }

    /// The node that another one calls `HOST:PORT`.
    pub(super) fn node_named(&self, text: &str) -> Option<Address> {
        let (host, port) = text.rsplit_once(':')?;
        Some(self.node(host, port.parse().ok()?))
    }
}

/// Even a master with half of the slots has all of so many keys only once in four billion times.
const PROBE_KEYS: u32 = 32;

/// Servers refuse CLUSTER in many words, so this goes by what a node does: it sends keys of other slots elsewhere.
fn is_cluster_node(connection: &mut Connection) -> Result<bool, Fault> {
    let section = connection.query::<String>(redis::cmd("INFO").arg("cluster")).unwrap_or_default();
    if let Some(enabled) = info_value(&section, "cluster_enabled") {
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
