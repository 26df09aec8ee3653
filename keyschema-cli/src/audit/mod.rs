//! `keyschema audit`.

mod report;
mod scan;
mod tally;
mod top;

use std::{num::NonZeroU64, path::PathBuf, sync::mpsc};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use keyschema_compiler::analysis::matcher::Matcher;

use self::{scan::Master, tally::Tally};
use crate::{
    Verdict, input,
    output::{self, Format},
    projection,
    server::{self, Access, Pace},
};

/// Compares the keys on a live server or cluster with a schema. It only reads
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema audit --url redis://127.0.0.1:6379 --schema schemas/ --nodes 6
  KEYSCHEMA_PASSWORD=… keyschema audit --url rediss://auditor@cache.example:6380 --rate 5000")]
pub struct Audit {
    /// `redis://[USER[:PASSWORD]@]HOST[:PORT][/DB]`, or `rediss://` for TLS. The password may be in KEYSCHEMA_PASSWORD instead
    #[arg(long)]
    url: String,
    /// The schema file or folder. Without it, keys are only sorted by shape
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// Also show the load on a cluster of this many masters
    #[arg(long, value_name = "N", value_parser = projection::node_count())]
    nodes: Option<u16>,
    /// Exit with 1 if the fullest node has more than this many times the mean
    #[arg(long, value_name = "RATIO", value_parser = ratio)]
    max_skew: Option<f64>,
    /// Look at about this many keys, not at all
    #[arg(long, value_name = "KEYS")]
    sample: Option<NonZeroU64>,
    /// Look at no more than this many keys a second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU64>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    access: Access,
}

fn ratio(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|ratio| (1.0..f64::INFINITY).contains(ratio))
        .ok_or("it must be a number from 1 up, such as 1.5")
}

impl Audit {
    pub fn run(self) -> Result<Verdict> {
        let schemas = input::descriptions(&self.schema)?;
        let matcher = Matcher::new(&schemas, false);
        let seed = self.access.server(&self.url, "--url", "KEYSCHEMA_PASSWORD")?;
        self.access.require_tls_for(&[&seed])?;
        let topology = seed.topology(&mut seed.connect()?)?;
        ensure!(
            self.max_skew.is_none() || topology.is_some() || self.nodes.is_some(),
            "a standalone server has no skew: give --max-skew the size of the cluster, with --nodes"
        );
        let addresses =
            topology.as_ref().map_or_else(|| vec![seed.address.clone()], |topology| topology.masters.clone());
        let mut masters: Vec<_> =
            addresses.iter().map(|address| Master::new(seed.at(address.clone()))).collect::<Result<_>>()?;
        let size = |master: &mut Master| {
            master
                .ask(|connection| connection.query(&redis::cmd("DBSIZE")))
                .with_context(|| format!("cannot scan {}", master.server.address))
        };
        let sizes: Vec<u64> = masters.iter_mut().map(size).collect::<Result<_>>()?;
        let stored: u64 = sizes.iter().sum();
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
                    (u128::from(sample) * u128::from(sizes[node])).div_ceil(stored.into()) as u64
                });
                scope.spawn(move || {
                    let scanned =
                        master.scan(matcher, quota, pace, |batch| sender.send(Ok((node, batch))).is_ok());
                    if let Err(error) = scanned {
                        let _ = sender.send(Err(anyhow!("cannot scan {}: {error}", master.server.address)));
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
        ensure!(
            topology.is_none() || seed.topology(&mut seed.connect()?)? == topology,
            "slots moved during the scan, so its totals would be wrong; run it again when the cluster is at rest"
        );

        let elsewhere = |master: &mut Master| {
            server::keys_elsewhere(&mut master.server.try_connect().ok()?, seed.database)
        };
        let scope = report::Scope {
            has_schema: !schemas.is_empty(),
            is_cluster: topology.is_some(),
            is_sample: sample.is_some(),
            stored,
            elsewhere: masters.iter_mut().map(elsewhere).sum(),
            addresses: addresses.iter().map(ToString::to_string).collect(),
            projected: self.nodes,
            max_skew: self.max_skew,
        };
        let report = report::Report::new(tally, scope);
        match self.format {
            Format::Human => output::print(&report.to_string())?,
            Format::Json => output::print_json(&report)?,
        }
        Ok(Verdict::findings_if(report.has_findings()))
    }
}
