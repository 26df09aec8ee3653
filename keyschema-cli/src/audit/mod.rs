//! `keyschema audit`.

mod report;
mod scan;
mod servers;
mod tally;
mod top;

use std::{
    num::{NonZeroU16, NonZeroU64},
    path::PathBuf,
    sync::mpsc,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use keyschema_compiler::matcher::Matcher;
pub use servers::hide_password;

use self::{scan::Pace, servers::Access, tally::Tally};
use crate::{
    Verdict, input,
    output::{self, Format},
};

/// Compares the keys on a live server or cluster with a schema. It only reads
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema audit --url redis://127.0.0.1:6379 --schema schemas/ --nodes 6
  KEYSCHEMA_PASSWORD=… keyschema audit --url rediss://auditor@cache.example:6380 --rate 5000")]
pub struct Audit {
    #[command(flatten)]
    access: Access,
    /// The schema file or folder. Without it, keys are only sorted by shape
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// Also show the load on a cluster of this many masters
    #[arg(long, value_name = "N")]
    nodes: Option<NonZeroU16>,
    /// Look at about this many keys, not at all
    #[arg(long, value_name = "KEYS")]
    sample: Option<NonZeroU64>,
    /// Look at no more than this many keys a second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU64>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Audit {
    pub fn run(self) -> Result<Verdict> {
        let projected = self.nodes.map(NonZeroU16::get);
        ensure!(
            projected.is_none_or(|nodes| nodes <= keyschema_runtime::__private::SLOTS),
            "--nodes cannot be more than the 16384 slots"
        );
        let schemas = input::descriptions(&self.schema)?;
        let matcher = Matcher::new(&schemas, false);
        let (topology, mut masters) = self.access.connect()?;
        let stored: u64 = masters.iter().map(|master| master.keys).sum();
        let sample = self.sample.map(NonZeroU64::get).filter(|&sample| sample < stored);
        let progress = output::progress(Some(sample.unwrap_or(stored)), "{human_pos} keys")?;

        let (pace, mut tally) = (Pace::new(self.rate), Tally::new(&matcher, masters.len()));
        std::thread::scope(|scope| {
            // Bounded, so that fast servers cannot fill memory.
            let (sender, batches) = mpsc::sync_channel(4);
            for (node, master) in masters.iter_mut().enumerate() {
                let (sender, matcher, pace) = (sender.clone(), &matcher, &pace);
                // Each node gives its share, so that the sample shows the real load.
                let quota = sample.map(|sample| {
                    (u128::from(sample) * u128::from(master.keys)).div_ceil(stored.into()) as u64
                });
                scope.spawn(move || {
                    let scanned = scan::scan(&mut master.connection, matcher, quota, pace, |batch| {
                        sender.send(Ok((node, batch))).is_ok()
                    });
                    if let Err(error) = scanned {
                        let _ = sender.send(Err(anyhow!("cannot scan {}: {error}", master.address)));
                    }
                });
            }
            drop(sender);
            batches.into_iter().try_for_each(|batch| {
                let (node, batch) = batch?;
                progress.inc(batch.len() as u64);
                batch.into_iter().for_each(|key| tally.add(node, key));
                anyhow::Ok(())
            })
        })?;
        drop(progress);
        let now =
            servers::topology(&mut masters[0].connection).context("cannot read the cluster's slots again")?;
        ensure!(
            now.map(|now| now.owners()) == topology.as_ref().map(servers::Topology::owners),
            "slots moved during the scan, so its totals would be wrong; run it again when the cluster is at rest"
        );

        let addresses = masters.iter().map(|master| master.address.clone()).collect();
        let scope = report::Scope {
            has_schema: !schemas.is_empty(),
            is_cluster: topology.is_some(),
            is_sample: sample.is_some(),
            stored,
            elsewhere: masters.iter_mut().map(servers::Master::keys_elsewhere).sum(),
            addresses,
            projected,
        };
        let report = report::Report::new(tally, scope);
        match self.format {
            Format::Human => output::print(&report.to_string())?,
            Format::Json => output::print_json(&report)?,
        }
        Ok(Verdict::findings_if(report.has_findings()))
    }
}
