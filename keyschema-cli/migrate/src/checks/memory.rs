//! Whether the keys fit the target without an eviction.

use keyschema_server::amounts::{Amount, bytes};

use crate::{Check, admission::Start, job::Job, survey::Survey};

/// What MEMORY USAGE leaves out: a key's share of the tables of keys and of expiry times.
const BYTES_PER_KEY: u64 = 32;
/// MEMORY USAGE estimates a collection from a few elements, and clients' buffers need room too.
const MARGIN_PERCENT: u64 = 10;

impl Job<'_> {
    /// A refusal for each master that is too small.
    pub fn check_memory(&self, survey: &Survey, start: Start) -> Vec<String> {
        let (guard, mut refusals) = (self.guard(), Vec::new());
        if self.route.is_in_place() || start == Start::IfEqual || self.waives(Check::Memory) {
            return refusals;
        }
        let datasets = guard.source.each(|node| node.info.number("used_memory_dataset"));
        let average = datasets.map(|bytes| bytes.iter().sum::<u64>() / guard.source.keys.max(1));
        for (address, Amount { keys, bytes: measured }) in survey.load(&self.route.target) {
            let Some(Some(node)) = guard.target.nodes.get(&address) else { continue };
            let figure = |name| node.info.number(name).filter(|&number| number > 0);
            let Some((limit, name)) =
                ["maxmemory", "total_system_memory"].into_iter().find_map(|name| Some((figure(name)?, name)))
            else {
                continue;
            };
            let size = if self.route.source.has_memory_usage {
                Some(measured)
            } else {
                average.map(|each| each * keys)
            };
            let Some(size) = size else {
                return Vec::from_iter(self.lacks_right(
                    &self.route.source.seed.address,
                    "MEMORY USAGE",
                    &[Check::Memory],
                ));
            };
            let needed = (size + keys * BYTES_PER_KEY) * (100 + MARGIN_PERCENT) / 100;
            let replaced = figure("used_memory_dataset").filter(|_| start == Start::Resume).unwrap_or(0);
            let free = (limit + replaced).saturating_sub(figure("used_memory").unwrap_or(0));
            if keys > 0 && needed > free {
                refusals.push(format!(
                    "{address} would get about {}, but has {} free under its {name} of {}. Give it more memory, or --waive memory",
                    bytes(needed),
                    bytes(free),
                    bytes(limit)
                ));
            }
        }
        refusals
    }
}
