//! How unevenly chance deals tag values to nodes.

use std::collections::BTreeMap;

/// The cluster sizes for which estimates are given.
pub(crate) const NODE_COUNTS: [usize; 3] = [3, 10, 100];

/// Estimates, each worked out once.
#[derive(Default)]
pub(crate) struct Loads(BTreeMap<u64, [f64; 3]>);

impl Loads {
    /// For each of `NODE_COUNTS`: the median load of the busiest node over the mean load, when
    /// `values` equally loaded tag values fall on the nodes at random.
    pub fn busiest(&mut self, values: u64) -> [f64; 3] {
        // Beyond this many values, the excess over the mean shrinks with their square root.
        const MOST_SIMULATED: u64 = 1000;
        let simulated = values.clamp(1, MOST_SIMULATED);
        let ratios =
            *self.0.entry(simulated).or_insert_with(|| NODE_COUNTS.map(|nodes| simulate(simulated, nodes)));
        ratios.map(|ratio| 1.0 + (ratio - 1.0) * (simulated as f64 / values.max(1) as f64).sqrt())
    }
}

fn simulate(values: u64, nodes: usize) -> f64 {
    // Few values give coarse steps, and then the median needs more trials to settle.
    let trials = (200_000 / values).min(4000) | 1;
    // A fixed linear congruential sequence keeps messages the same from build to build.
    let mut state = 1_u64;
    let mut busiest: Vec<u32> = (0..trials)
        .map(|_| {
            let mut loads = vec![0; nodes];
            for _ in 0..values {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                loads[(((state >> 32) * nodes as u64) >> 32) as usize] += 1;
            }
            loads.into_iter().max().unwrap_or(0)
        })
        .collect();
    busiest.sort_unstable();
    f64::from(busiest[busiest.len() / 2]) * nodes as f64 / values as f64
}

#[cfg(test)]
mod tests {
    /// The table holds medians of 1,000 trials with real slots.
    #[test]
    fn estimates_agree_with_measured_skew() {
        for (values, measured) in [
            (1, [3.0, 10.0, 100.0]),
            (16, [1.31, 2.5, 12.5]),
            (100, [1.14, 1.5, 4.0]),
            (1000, [1.04, 1.15, 1.9]),
            (100_000, [1.004, 1.015, 1.08]),
        ] {
            for (estimate, measured) in super::Loads::default().busiest(values).into_iter().zip(measured) {
                assert!(
                    (estimate / measured - 1.0).abs() < 0.015,
                    "{values} values: {estimate}, measured {measured}"
                );
            }
        }
    }
}
