//! How the benchmarks sum up their samples.

/// NaN without samples, as when a filter skips a benchmark.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
}
