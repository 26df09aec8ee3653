//! How a cluster's masters would share the traffic, today and under the plan.

use std::collections::BTreeMap;

use keyschema_compiler::text::show;
use keyschema_runtime::{__private::tag, slot};
use serde::Serialize;

use super::{
    layout::{FamilyId, Key, Layout, Source},
    plan::Plan,
};
use keyschema_server::amounts::even_ranges;

const TOP: usize = 10;

/// Shares are of all uses of keys.
#[derive(Serialize)]
pub struct Load {
    pub nodes: Vec<Node>,
    /// The busiest node's traffic divided by the mean.
    pub skew_today: f64,
    pub skew_planned: f64,
    /// Under the plan.
    pub busiest_tags: Vec<BusyTag>,
    /// Those that have no tag under the plan.
    pub busiest_keys: Vec<BusyKey>,
}

#[derive(Serialize)]
pub struct Node {
    pub name: String,
    pub share_today: f64,
    pub share_planned: f64,
}

#[derive(Serialize)]
pub struct BusyTag {
    pub tag: String,
    pub slot: u16,
    pub share: f64,
}

#[derive(Serialize)]
pub struct BusyKey {
    pub key: String,
    pub slot: u16,
    pub share: f64,
}

impl Load {
    pub fn new(layout: &Layout<'_>, plan: &Plan<'_>, nodes: u16) -> Self {
        let ranges = even_ranges(nodes);
        let (mut uses, mut tags) = (vec![[0, 0]; ranges.len()], BTreeMap::<_, u32>::new());
        let mut untagged = Vec::new();
        for (id, key) in layout.keys.iter_enumerated().filter(|(_, key)| key.uses > 0) {
            for (when, slot) in [key.slot, plan.slots[id]].into_iter().enumerate() {
                uses[ranges.partition_point(|range| *range.end() < slot)][when] += key.uses;
            }
            match tag(&plan.key(id)) {
                Some(tag) => *tags.entry(tag.to_vec()).or_default() += key.uses,
                None => untagged.push(key),
            }
        }
        let skew = |when: usize| {
            share(uses.iter().map(|node| node[when]).max().unwrap_or(0), layout) * f64::from(nodes)
        };
        let mut tags: Vec<_> = tags.into_iter().collect();
        tags.sort_by_key(|&(_, uses)| std::cmp::Reverse(uses));
        untagged.retain(|key| key.uses > 1 && layout.families[key.family].pattern.source != Source::Value);
        untagged.sort_by_key(|key| std::cmp::Reverse(key.uses));
        let busy =
            |key: &&Key<'_>| BusyKey { key: show(key.bytes), slot: key.slot, share: share(key.uses, layout) };
        let node = |(range, &[today, planned]): (std::ops::RangeInclusive<u16>, &[u32; 2])| Node {
            name: format!("slots {}-{}", range.start(), range.end()),
            share_today: share(today, layout),
            share_planned: share(planned, layout),
        };
        Self {
            skew_today: skew(0),
            skew_planned: skew(1),
            nodes: ranges.into_iter().zip(&uses).map(node).collect(),
            busiest_keys: untagged.iter().take(TOP).map(busy).collect(),
            busiest_tags: tags
                .into_iter()
                .take(TOP)
                .map(|(tag, uses)| BusyTag { slot: slot(&tag), tag: show(tag), share: share(uses, layout) })
                .collect(),
        }
    }
}

fn share(uses: u32, layout: &Layout<'_>) -> f64 {
    f64::from(uses) / f64::from(layout.sampled_uses.max(1))
}

/// The share of the traffic that the busiest slot of these families has under the plan.
pub fn busiest_share(families: impl Iterator<Item = FamilyId>, layout: &Layout<'_>, plan: &Plan<'_>) -> f64 {
    let mut by_slot = BTreeMap::<_, u32>::new();
    for &key in families.flat_map(|family| &layout.families[family].keys) {
        *by_slot.entry(plan.slots[key]).or_default() += layout.keys[key].uses;
    }
    share(by_slot.into_values().max().unwrap_or(0), layout)
}
