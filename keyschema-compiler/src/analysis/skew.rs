//! Estimates how unevenly hash tag values spread over the nodes of a cluster.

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
        let ratio = median_max_count(counted, nodes.into()) * f64::from(nodes) / counted;
        1.0 + (ratio - 1.0) * (counted / values).sqrt()
    })
}

/// The median number of values on the busiest node: the smallest `max_count` that no node exceeds with a
/// probability of at least 0.5.
///
/// The per-node counts are independent Poisson variables, conditioned on their sum being `values`. So that
/// probability is P(every count <= `max_count`) * P(sum = `values` | counts truncated at `max_count`) / P(sum
/// = `values`). Both sums are approximated as normal.
fn median_max_count(values: f64, nodes: f64) -> f64 {
    let mean = values / nodes;
    let (mut max_count, mut pmf) = (0.0, (-mean).exp());
    let (mut cdf, mut sum, mut squares) = (pmf, 0.0, 0.0);
    loop {
        max_count += 1.0;
        pmf *= mean / max_count;
        (cdf, sum, squares) = (cdf + pmf, sum + pmf * max_count, squares + pmf * max_count * max_count);
        let (truncated_mean, truncated_variance) =
            (nodes * sum / cdf, nodes * (squares / cdf - (sum / cdf).powi(2)));
        let likelihood = (values / truncated_variance).sqrt()
            * (-(values - truncated_mean).powi(2) / (2.0 * truncated_variance)).exp();
        if max_count >= values || (max_count >= mean && cdf.powf(nodes) * likelihood >= 0.5) {
            return max_count;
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
