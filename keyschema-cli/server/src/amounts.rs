//! Counts of keys and their memory, and how reports show them.

use std::{
    fmt::{Formatter, Result},
    ops::RangeInclusive,
};

use indicatif::{HumanBytes, HumanCount};
use keyschema_runtime::__private::SLOTS;
use serde::Serialize;

/// A number of keys and the memory that they use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Amount {
    /// The number of keys.
    pub keys: u64,
    /// Their memory, or 0 if the server does not report it.
    pub bytes: u64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        (self.keys, self.bytes) = (self.keys + other.keys, self.bytes + other.bytes);
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        let mut sum = Self::default();
        for amount in amounts {
            sum += amount;
        }
        sum
    }
}

/// A labelled amount, such as one node's.
#[derive(Serialize)]
pub struct Named<Name> {
    /// The label.
    pub name: Name,
    /// The keys and memory under that label.
    #[serde(flatten)]
    pub amount: Amount,
}

/// Each master's slots, as `redis-cli --cluster create` assigns them.
pub fn even_ranges(nodes: u16) -> Vec<RangeInclusive<u16>> {
    let start =
        |node: u16| ((u32::from(node) * u32::from(SLOTS) + u32::from(nodes) / 2) / u32::from(nodes)) as u16;
    (0..nodes).map(|node| start(node)..=start(node + 1) - 1).collect()
}

/// The load on each master of an evenly split cluster of `nodes` masters, given the amount in each slot.
pub fn projected(slots: &[Amount], nodes: Option<u16>) -> Vec<Named<String>> {
    let node = |range: RangeInclusive<u16>| {
        let (first, last) = range.into_inner();
        Named {
            name: format!("slots {first}-{last}"),
            amount: slots[first.into()..=last.into()].iter().copied().sum(),
        }
    };
    nodes.into_iter().flat_map(even_ranges).map(node).collect()
}

/// The fullest node's size divided by the mean: by memory, or by keys if the server reports no memory.
pub fn skew(nodes: impl Iterator<Item = Amount> + Clone) -> f64 {
    let has_memory = nodes.clone().any(|node| node.bytes > 0);
    let sizes = nodes.map(move |node| if has_memory { node.bytes } else { node.keys });
    (sizes.clone().max().unwrap_or(0) as f64 * sizes.clone().count() as f64 / sizes.sum::<u64>() as f64)
        .max(1.0)
}

/// Limits text reports only; JSON has all rows.
const MAX_ROWS: usize = 50;
const BAR_WIDTH: u64 = 30;

/// Writes a titled table, or nothing if there are no rows.
pub fn section(
    f: &mut Formatter<'_>,
    title: &str,
    rows: impl ExactSizeIterator<Item = (Amount, String)>,
) -> Result {
    let total = rows.len();
    if total == 0 {
        return Ok(());
    }
    writeln!(f, "{title}")?;
    for (amount, text) in rows.take(MAX_ROWS) {
        writeln!(f, "{}  {text}", columns(amount))?;
    }
    if total > MAX_ROWS {
        writeln!(f, "  and {} more, which --format json lists", total - MAX_ROWS)?;
    }
    writeln!(f)
}

fn columns(amount: Amount) -> String {
    format!(
        "{:>12} {:<4} {:>11}",
        HumanCount(amount.keys).to_string(),
        if amount.keys == 1 { "key" } else { "keys" },
        if amount.bytes == 0 { "-".to_owned() } else { bytes(amount.bytes) }
    )
}

/// Writes a bar chart of the load on each node, or nothing if all are empty.
pub fn chart(f: &mut Formatter<'_>, title: &str, nodes: &[Named<String>]) -> Result {
    let has_memory = nodes.iter().any(|node| node.amount.bytes > 0);
    let size = |node: &Named<String>| if has_memory { node.amount.bytes } else { node.amount.keys };
    let Some(most) = nodes.iter().map(size).max().filter(|&most| most > 0) else { return Ok(()) };
    let (skew, measure) =
        (skew(nodes.iter().map(|node| node.amount)), if has_memory { "memory" } else { "keys" });
    writeln!(f, "{title}: the fullest has {skew:.2} times the mean {measure}")?;
    for node in nodes {
        let bar = "█".repeat((size(node) * BAR_WIDTH).div_ceil(most) as usize);
        writeln!(f, "{}  {bar:<width$}  {}", columns(node.amount), node.name, width = BAR_WIDTH as usize)?;
    }
    writeln!(f)
}

/// A size as reports show it.
pub fn bytes(size: u64) -> String {
    HumanBytes(size).to_string()
}
