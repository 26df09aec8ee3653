//! The slots that take the most CPU, where the server counts that.

use std::{cmp::Reverse, collections::HashMap};

use keyschema_server::{Address, Client, decode};
use redis::Value;
use serde::Serialize;

const TOP: usize = 10;

#[derive(Serialize)]
pub struct BusySlot {
    pub slot: u16,
    /// Since the server's start, or since the slot has come to it.
    pub cpu_micros: u64,
    /// Its tag, or the whole key, tells whose slot it is.
    pub example: Option<String>,
}

/// Empty unless every master has CLUSTER SLOT-STATS, with `cluster-slot-stats-enabled`.
pub fn busiest(client: &mut Client, masters: &[Address]) -> Vec<BusySlot> {
    let of_node = |node| {
        let rows: Vec<Value> =
            client.query_node(node, ("CLUSTER", "SLOT-STATS", "ORDERBY", "cpu-usec", "LIMIT", TOP)).ok()?;
        let slot = |row| {
            let (slot, figures): (u16, HashMap<String, u64>) = decode(row).ok()?;
            let keys: Vec<Vec<u8>> =
                client.query_node(node, ("CLUSTER", "GETKEYSINSLOT", slot, 1)).unwrap_or_default();
            Some(BusySlot {
                slot,
                cpu_micros: *figures.get("cpu-usec")?,
                example: keys.first().map(keyschema_compiler::text::show),
            })
        };
        rows.into_iter().map(slot).collect::<Option<Vec<_>>>()
    };
    let nodes: Option<Vec<_>> = masters.iter().map(of_node).collect();
    let mut slots = Vec::from_iter(nodes.into_iter().flatten().flatten().filter(|slot| slot.cpu_micros > 0));
    slots.sort_by_key(|slot| Reverse(slot.cpu_micros));
    slots.truncate(TOP);
    slots
}
