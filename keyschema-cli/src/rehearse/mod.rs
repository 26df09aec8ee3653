//! `keyschema rehearse`.

mod cluster;

use std::{ffi::OsString, path::PathBuf};

use anyhow::Result;
use clap::Args;
use keyschema_compiler::analysis::matcher::Matcher;
use keyschema_triage::{Captures, Options};

use self::cluster::Cluster;
use crate::{
    Verdict,
    gate::{self, Gate},
    output::{self, Format},
};

/// Runs your tests against a throwaway cluster, and reports what it refuses
#[derive(Args)]
#[command(after_help = "\
Example:
  keyschema rehearse --schema schemas -- ./gradlew test

The command finds the cluster in KEYSCHEMA_CLUSTER_URL, and its nodes as HOST:PORT,… in KEYSCHEMA_CLUSTER_NODES.")]
pub struct Rehearse {
    /// What to run, such as a test suite in cluster mode
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// The number of masters
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(1..=64))]
    nodes: u16,
    /// The server to start, in place of the redis-server or valkey-server on the PATH
    #[arg(long, value_name = "PROGRAM")]
    server: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

impl Rehearse {
    pub fn run(self) -> Result<Verdict> {
        let schemas = self.gate.schemas(&[])?;
        let matcher = Matcher::new(&schemas, true);
        let options = Options { nodes: Some(self.nodes), checks_schema: true, ..self.gate.options()? };
        let mut captures = Captures::new(&matcher, options)?;

        let cluster = Cluster::start(self.server.as_deref(), self.nodes)?;
        let addresses = Vec::from_iter(cluster.nodes.iter().map(|node| node.address.to_string()));
        let mut command = gate::command(&self.command);
        command.env("KEYSCHEMA_CLUSTER_URL", format!("redis://{}", addresses[0]));
        command.env("KEYSCHEMA_CLUSTER_NODES", addresses.join(","));
        let needs_stdout = self.gate.out.is_none() && self.gate.format == Format::Json;
        let status = gate::watch(&cluster.nodes[0], command, needs_stdout, &mut captures)?;
        drop(cluster);

        let report = captures.conclude()?.report;
        self.gate.write(&output::formatted(&report, self.gate.format)?)?;
        Ok(gate::child_failure(status).unwrap_or(Verdict::findings_if(report.has_findings())))
    }
}
