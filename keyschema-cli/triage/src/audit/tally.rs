//! Adds up what the scan sees.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use keyschema_compiler::{RedisType, analysis::matcher::Matcher, text::show};
use keyschema_runtime::{
    __private::{SLOTS, tag},
    slot,
};
use serde::Serialize;

use super::{observe::Observed, top::Top};
use crate::{inventory::Inventory, shapes::ShapeId};
use keyschema_server::Address;
use keyschema_server::amounts::Amount;

/// The number and size of some keys, with the first as an example.
#[derive(Clone, Default, Serialize)]
pub struct KeyTotal {
    #[serde(flatten)]
    pub amount: Amount,
    pub example: String,
}

impl KeyTotal {
    fn add(&mut self, key: &[u8], amount: Amount) {
        if self.amount.keys == 0 {
            self.example = show(shortened(key));
        }
        self.amount += amount;
    }
}

const MAX_SHOWN_BYTES: usize = 200;

fn shortened(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(MAX_SHOWN_BYTES)]
}

/// A tag's slot and its text, cut short.
pub type Tag = (u16, Box<[u8]>);

pub struct Tally<'a> {
    pub matcher: &'a Matcher<'a>,
    pub vanished: u64,
    /// Keys whose size the server did not tell.
    pub unmeasured: u64,
    pub nodes: IndexMap<Address, Amount>,
    pub slots: Vec<Amount>,
    /// This and the next two are keyed by the family's index in the matcher.
    pub families: Vec<Amount>,
    pub wrong_types: BTreeMap<(usize, String), KeyTotal>,
    pub missing_ttls: BTreeMap<usize, KeyTotal>,
    pub undeclared_keys: Inventory,
    pub undeclared: BTreeMap<ShapeId, KeyTotal>,
    pub tags: Top<Tag>,
    pub tags_by_memory: Top<Tag>,
    /// Only for families that state `per_tag`.
    pub tags_by_family: Top<(usize, Tag)>,
}

impl<'a> Tally<'a> {
    pub fn new(matcher: &'a Matcher<'a>, masters: &[Address]) -> Self {
        Self {
            matcher,
            vanished: 0,
            unmeasured: 0,
            nodes: masters.iter().map(|node| (node.clone(), Amount::default())).collect(),
            slots: vec![Amount::default(); SLOTS.into()],
            families: vec![Amount::default(); matcher.families().len()],
            wrong_types: BTreeMap::new(),
            missing_ttls: BTreeMap::new(),
            undeclared_keys: Inventory::default(),
            undeclared: BTreeMap::new(),
            tags: Top::by(|amount| amount.keys),
            tags_by_memory: Top::by(|amount| amount.bytes),
            tags_by_family: Top::by(|amount| amount.keys),
        }
    }

    pub fn add_page(&mut self, node: Address, keys: Vec<Observed>) {
        let entry = self.nodes.entry(node);
        let node = entry.index();
        entry.or_default();
        for key in keys {
            self.add(node, key);
        }
    }

    fn add(
        &mut self,
        node: usize,
        Observed { key, family, has_vanished, bytes, wrong_type, lacks_ttl }: Observed,
    ) {
        if has_vanished {
            return self.vanished += 1;
        }
        self.unmeasured += u64::from(bytes.is_none());
        let (amount, slot) = (Amount { keys: 1, bytes: bytes.unwrap_or(0) }, slot(&key));
        self.nodes[node] += amount;
        self.slots[usize::from(slot)] += amount;
        if let Some(tag) = tag(&key).map(shortened) {
            self.tags.add((slot, tag.into()), amount);
            self.tags_by_memory.add((slot, tag.into()), amount);
            if let Some(family) = family.filter(|&family| self.matcher.families()[family].per_tag.is_some()) {
                self.tags_by_family.add((family, (slot, tag.into())), amount);
            }
        }
        let Some(family) = family else {
            return self
                .undeclared
                .entry(self.undeclared_keys.note_use(&key, RedisType::ALL))
                .or_default()
                .add(&key, amount);
        };
        self.families[family] += amount;
        if let Some(actual) = wrong_type {
            self.wrong_types.entry((family, actual)).or_default().add(&key, amount);
        }
        if lacks_ttl {
            self.missing_ttls.entry(family).or_default().add(&key, amount);
        }
    }
}
