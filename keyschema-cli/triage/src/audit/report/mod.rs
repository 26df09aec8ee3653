//! The data of an audit report. `text.rs` formats it for a terminal.

mod text;

use std::{cmp::Reverse, collections::BTreeMap};

use keyschema_compiler::{RedisType, Ttl, text::show};
use serde::Serialize;

use super::{
    Options,
    slot_stats::BusySlot,
    tally::{KeyTotal, Tag, Tally},
    top::Top,
};
use keyschema_server::amounts::{Amount, Named, projected, skew};

/// How long the lists of the biggest things are.
const TOP: usize = 10;

/// What was audited.
pub struct Scope {
    pub is_cluster: bool,
    pub is_sample: bool,
    pub stored: u64,
    /// The number of keys in other databases.
    pub elsewhere: Option<u64>,
    pub busiest_slots: Vec<BusySlot>,
}

/// What the scan has found. It displays as text, and serializes as the JSON format.
#[derive(Serialize)]
pub struct Report<'a> {
    has_schema: bool,
    cluster: bool,
    sampled: bool,
    stored_keys: u64,
    keys_in_other_databases: Option<u64>,
    #[serde(flatten)]
    scanned: Amount,
    vanished_keys: u64,
    unmeasured_keys: u64,
    /// The fullest node over the mean: of the projected nodes if there are any.
    skew: f64,
    max_skew: Option<f64>,
    families: Vec<Named<&'a str>>,
    undeclared: Vec<Undeclared>,
    wrong_types: Vec<WrongType<'a>>,
    missing_ttls: Vec<MissingTtl<'a>>,
    biggest_tags: Vec<BigTag>,
    biggest_tags_by_memory: Vec<BigTag>,
    over_per_tag: Vec<OverPerTag<'a>>,
    /// How many keys the counts in `biggest_tags` and `over_per_tag` may lack.
    tag_count_error: u64,
    biggest_slots: Vec<BigSlot>,
    busiest_slots: Vec<BusySlot>,
    nodes: Vec<Named<String>>,
    projected_nodes: Vec<Named<String>>,
}

#[derive(Serialize)]
struct Undeclared {
    shape: String,
    #[serde(flatten)]
    total: KeyTotal,
}

#[derive(Serialize)]
struct WrongType<'a> {
    family: &'a str,
    declared: &'static str,
    actual: String,
    #[serde(flatten)]
    total: KeyTotal,
}

#[derive(Serialize)]
struct MissingTtl<'a> {
    family: &'a str,
    declared: String,
    #[serde(flatten)]
    total: KeyTotal,
}

#[derive(Serialize)]
struct BigTag {
    tag: String,
    slot: u16,
    #[serde(flatten)]
    amount: Amount,
}

#[derive(Serialize)]
struct OverPerTag<'a> {
    family: &'a str,
    per_tag: u64,
    #[serde(flatten)]
    tag: BigTag,
}

#[derive(Serialize)]
struct BigSlot {
    slot: u16,
    #[serde(flatten)]
    amount: Amount,
}

impl<'a> Report<'a> {
    pub(super) fn new(tally: Tally<'a>, scope: Scope, options: &Options) -> Self {
        let declared = tally.matcher.families();
        let mut families: Vec<_> = declared
            .iter()
            .zip(tally.families)
            .map(|(family, amount)| Named { name: family.name(), amount })
            .collect();
        families.sort_by_key(|family| Reverse(family.amount.bytes));

        let (shape_of, mut by_shape) = (tally.undeclared_keys.learn_shapes(), BTreeMap::new());
        for (shape, total) in tally.undeclared {
            by_shape
                .entry(shape_of(shape))
                .and_modify(|known: &mut KeyTotal| known.amount += total.amount)
                .or_insert(total);
        }
        let mut undeclared: Vec<_> =
            by_shape.into_iter().map(|(shape, total)| Undeclared { shape, total }).collect();
        undeclared.sort_by_key(|each| Reverse(each.total.amount));

        let wrong_types = tally.wrong_types.into_iter().map(|((family, actual), total)| {
            let family = declared[family];
            WrongType {
                family: family.name(),
                declared: family.redis_type.map_or("", RedisType::name),
                actual: show(actual),
                total,
            }
        });
        let missing_ttls = tally.missing_ttls.into_iter().map(|(family, total)| {
            let family = declared[family];
            MissingTtl {
                family: family.name(),
                declared: family.ttl.as_ref().map(Ttl::to_string).unwrap_or_default(),
                total,
            }
        });

        let tag_count_error = tally.tags.error.max(tally.tags_by_family.error);
        let big_tag = |(slot, tag): Tag, amount| BigTag { tag: show(tag), slot, amount };
        let biggest =
            |tags: Top<Tag>| tags.ranked().into_iter().take(TOP).map(|(tag, amount)| big_tag(tag, amount));
        let over_per_tag = tally.tags_by_family.ranked().into_iter().filter_map(|((family, tag), amount)| {
            let per_tag = declared[family].per_tag.filter(|&per_tag| amount.keys > per_tag)?;
            Some(OverPerTag { family: declared[family].name(), per_tag, tag: big_tag(tag, amount) })
        });
        let mut biggest_slots: Vec<_> = (0..)
            .zip(&tally.slots)
            .filter(|(_, amount)| amount.keys > 0)
            .map(|(slot, &amount)| BigSlot { slot, amount })
            .collect();
        biggest_slots.sort_by_key(|slot| Reverse(slot.amount));
        biggest_slots.truncate(TOP);

        let projected_nodes = projected(&tally.slots, options.projected_nodes);
        Self {
            busiest_slots: scope.busiest_slots,
            has_schema: options.has_schema,
            cluster: scope.is_cluster,
            sampled: scope.is_sample,
            stored_keys: scope.stored,
            keys_in_other_databases: scope.elsewhere,
            scanned: tally.nodes.values().copied().sum(),
            vanished_keys: tally.vanished,
            unmeasured_keys: tally.unmeasured,
            skew: match options.projected_nodes {
                Some(_) => skew(projected_nodes.iter().map(|node| node.amount)),
                None => skew(tally.nodes.values().copied()),
            },
            max_skew: options.max_skew,
            families,
            undeclared,
            wrong_types: wrong_types.collect(),
            missing_ttls: missing_ttls.collect(),
            biggest_tags: biggest(tally.tags).collect(),
            biggest_tags_by_memory: biggest(tally.tags_by_memory)
                .filter(|tag| tag.amount.bytes > 0)
                .collect(),
            over_per_tag: over_per_tag.take(TOP).collect(),
            tag_count_error,
            biggest_slots,
            projected_nodes,
            nodes: tally
                .nodes
                .into_iter()
                .map(|(name, amount)| Named { name: show(name.to_string()), amount })
                .collect(),
        }
    }

    /// Whether keys depart from the schema, or the skew is over its limit.
    pub fn has_findings(&self) -> bool {
        self.max_skew.is_some_and(|most| self.skew > most)
            || self.has_schema
                && !(self.undeclared.is_empty()
                    && self.wrong_types.is_empty()
                    && self.missing_ttls.is_empty())
    }
}
