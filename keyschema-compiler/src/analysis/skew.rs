//! How unevenly chance deals tag values to nodes.

/// The cluster sizes for which estimates are given.
pub(crate) const NODE_COUNTS: [u32; 3] = [3, 10, 100];

/// For each of `NODE_COUNTS`: the median load of the busiest node over the mean load, when `values`
/// equally loaded tag values fall on the nodes at random.
pub(crate) fn busiest(values: u64) -> [f64; 3] {
    // Beyond this many values, the excess over the mean shrinks with their square root.
    const MAX_COUNTED: f64 = 1000.0;
    let values = values.max(1) as f64;
    let counted = values.min(MAX_COUNTED);
    NODE_COUNTS.map(|nodes| {
        let ratio = median_of_most(counted, nodes.into()) * f64::from(nodes) / counted;
        1.0 + (ratio - 1.0) * (counted / values).sqrt()
    })
}

/// The least `most` such that, half the time, no node has more values.
///
/// The nodes' counts are independent Poisson counts, given that they add up to `values`. So the
/// chance is that of each count staying within `most`, times the chance of that sum from counts so
/// cut off, over its chance without the cut. Both sums are taken as normal.
fn median_of_most(values: f64, nodes: f64) -> f64 {
    let mean = values / nodes;
    let (mut most, mut exactly) = (0.0, (-mean).exp());
    let (mut within, mut sum, mut squares) = (exactly, 0.0, 0.0);
    loop {
        most += 1.0;
        exactly *= mean / most;
        (within, sum, squares) = (within + exactly, sum + exactly * most, squares + exactly * most * most);
        let (cut_mean, cut_variance) =
            (nodes * sum / within, nodes * (squares / within - (sum / within).powi(2)));
        let likelihood =
            (values / cut_variance).sqrt() * (-(values - cut_mean).powi(2) / (2.0 * cut_variance)).exp();
        if most >= values || (most >= mean && within.powf(nodes) * likelihood >= 0.5) {
            return most;
        }
    }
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
            for (estimate, measured) in super::busiest(values).into_iter().zip(measured) {
                assert!(
                    (estimate / measured - 1.0).abs() < 0.015,
                    "{values} values: {estimate}, measured {measured}"
                );
            }
        }
    }
}
