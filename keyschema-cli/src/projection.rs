//! The slots of a cluster that does not exist yet.

use std::ops::RangeInclusive;

use keyschema_runtime::__private::SLOTS;

/// The parser for a number of masters.
pub fn node_count() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=i64::from(SLOTS))
}

/// Each master's slots, as `redis-cli --cluster create` deals them.
pub fn even_ranges(nodes: u16) -> Vec<RangeInclusive<u16>> {
    let start =
        |node: u16| ((u32::from(node) * u32::from(SLOTS) + u32::from(nodes) / 2) / u32::from(nodes)) as u16;
    (0..nodes).map(|node| start(node)..=start(node + 1) - 1).collect()
}
