//! Compares the keys on a live server or cluster with a schema, and measures how they spread.

mod observe;
mod report;
mod slot_stats;
mod tally;
mod top;

use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};
use keyschema_compiler::analysis::matcher::Matcher;
use keyschema_server::{Client, Deployment, Page, ParallelScan, Progress, Purpose, Server};

pub use self::report::Report;
use self::{observe::observe, tally::Tally};

/// What to look at, and what counts as a finding.
pub struct Options {
    /// Without a schema, undeclared keys are not findings.
    pub has_schema: bool,
    /// Also report the load on a cluster of this many masters.
    pub projected_nodes: Option<u16>,
    /// It is a finding if the fullest node has more than this many times the mean.
    pub max_skew: Option<f64>,
    /// Scan only about this many keys.
    pub sample: Option<NonZeroU64>,
    /// Keys a second, over all nodes.
    pub rate: Option<NonZeroU64>,
}

/// Scans `server`, or the cluster that it is part of. It only reads.
pub fn run<'a>(
    server: Server,
    matcher: &'a Matcher<'a>,
    options: &Options,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report<'a>> {
    let deployment = &Deployment::open(server, Purpose::Report)?;
    let (is_cluster, masters) = (deployment.topology().is_some(), deployment.masters());
    ensure!(
        options.max_skew.is_none() || is_cluster || options.projected_nodes.is_some(),
        "a standalone server has no skew: give --max-skew the size of the cluster, with --nodes"
    );
    let client = &mut Client::new(deployment);
    let stored = masters.iter().map(|node| client.query_node::<u64>(node, "DBSIZE")).sum::<Result<u64>>()?;
    let sample = options.sample.map(NonZeroU64::get).filter(|&sample| sample < stored);

    let mut tally = Tally::new(matcher, &masters);
    // One more than the masters, so that all of them work while a page is added up.
    let scan =
        ParallelScan { deployment, workers: masters.len() + 1, rate: options.rate, sample, on_progress };
    let is_complete = scan.run(
        || Client::new(deployment),
        |client, Page { node, keys }| Ok((node.clone(), observe(client, matcher, keys.clone())?)),
        |(node, keys)| tally.add_page(node, keys),
    );
    ensure!(
        is_complete.with_context(|| format!("cannot scan {}", deployment.seed.address))?,
        "slots moved or a node was restarted during the scan, so its totals would be wrong; run it again when the servers are at rest"
    );
    let scope = report::Scope {
        is_cluster,
        is_sample: sample.is_some(),
        stored,
        elsewhere: deployment.keys_in_other_databases(),
        busiest_slots: if is_cluster { slot_stats::busiest(client, &masters) } else { Vec::new() },
    };
    Ok(Report::new(tally, scope, options))
}
