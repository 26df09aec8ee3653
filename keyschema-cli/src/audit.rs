//! `keyschema audit`.

use std::{num::NonZeroU64, path::PathBuf};

use anyhow::Result;
use clap::Args;
use keyschema_compiler::analysis::matcher::Matcher;
use keyschema_triage::audit;

use crate::{
    Verdict,
    connecting::{Connecting, node_count},
    input,
    output::{self, Format, ScanBar},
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
    /// The schema file or folder. Without it, keys are only grouped by pattern, such as `user:<id>`
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// Also show the load on a cluster of this many masters
    #[arg(long, value_name = "N", value_parser = node_count())]
    nodes: Option<u16>,
    /// Exit with 1 if the fullest node has more than this many times the mean
    #[arg(long, value_name = "RATIO", value_parser = ratio)]
    max_skew: Option<f64>,
    /// Scan only a sample of about this many keys
    #[arg(long, value_name = "KEYS")]
    sample: Option<NonZeroU64>,
    /// Look at no more than this many keys a second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU64>,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    connecting: Connecting,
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
        let (matcher, bar) = (Matcher::new(&schemas, false), ScanBar::default());
        let options = audit::Options {
            has_schema: !schemas.is_empty(),
            projected_nodes: self.nodes,
            max_skew: self.max_skew,
            sample: self.sample,
            rate: self.rate,
        };
        let (server, _) = self.connecting.servers(&self.url, None)?;
        let report = audit::run(server, &matcher, &options, &|progress| bar.show("", progress))?;
        output::print_report(&report, self.format)?;
        Ok(Verdict::findings_if(report.has_findings()))
    }
}
