//! `keyschema triage`.

mod capture;
mod draft;
mod findings;
mod lines;
mod logs;
mod operation;
mod remedy;
mod report;
mod traffic;

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use keyschema_compiler::matcher::Matcher;

use self::{
    draft::Inventory,
    findings::Findings,
    lines::Lines,
    logs::Logs,
    report::{Report, Row},
    traffic::Traffic,
};
use crate::{
    Verdict, input,
    output::{self, Format},
};

/// Lists the traffic that would fail on a cluster, from MONITOR captures or error logs
#[derive(Args)]
#[command(after_help = "\
Examples:
  timeout 60 redis-cli MONITOR > capture.txt
  keyschema triage capture.txt
  keyschema triage capture.txt --draft > keys.toml")]
pub struct Triage {
    /// Captures of a standalone server, or logs with CROSSSLOT errors; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Name keys by the families of this schema file or folder
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// Print a starting schema for the captured keys, not the report
    #[arg(long, conflicts_with_all = ["schema", "format"])]
    draft: bool,
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Triage {
    pub fn run(self) -> Result<Verdict> {
        let schemas = input::descriptions(&self.schema)?;
        let mut traffic =
            Traffic::new(Findings::new(Matcher::new(&schemas, true), self.draft.then(Inventory::default)));
        let mut logs = Logs::default();
        let lines = self.read(&mut traffic, &mut logs)?;

        let Traffic { mut findings, counts, .. } = traffic;
        let ranked = findings.ranked();
        let failing = findings.ungrouped + ranked.iter().map(|finding| finding.count).sum::<u64>();
        let rows = ranked
            .iter()
            .filter(|_| !self.draft)
            .map(|finding| Row::new(finding, &findings, failing))
            .collect();
        let report = Report {
            lines,
            counts: &counts,
            failing_operations: failing,
            ungrouped_operations: findings.ungrouped,
            findings: rows,
            log_lines: logs.ranked(),
        };
        let is_understood = counts.commands > 0
            || failing > 0
            || !report.log_lines.is_empty()
            || report.lines.unreadable_lines == 0;

        let text = match self.format {
            _ if self.draft => {
                output::eprint(&report.to_string());
                ensure!(counts.commands > 0, "a draft needs a MONITOR capture, and the input has no command");
                draft::draft(&findings, &ranked)?
            }
            Format::Human => report.to_string(),
            Format::Json => output::json(&report)?,
        };
        self.out.as_ref().map_or_else(|| output::print(&text), |out| output::write_file(out, &text))?;
        ensure!(
            is_understood,
            "the input has no line of `redis-cli MONITOR` and none with CROSSSLOT; it must be plain text, not UTF-16 or compressed"
        );
        Ok(Verdict::findings_if(
            !self.draft && (failing > 0 || counts.sort_patterns > 0 || !report.log_lines.is_empty()),
        ))
    }

    fn read(&self, traffic: &mut Traffic<'_>, logs: &mut Logs) -> Result<Lines> {
        let size =
            |path: &PathBuf| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
        let progress = output::progress(
            self.files.iter().map(size).sum(),
            "{decimal_bytes} at {decimal_bytes_per_sec}",
        )?;
        let mut lines = Lines::default();
        for path in &self.files {
            let name = path.display().to_string();
            let open = || -> io::Result<Box<dyn Read>> {
                Ok(if name == "-" { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
            };
            open()
                .and_then(|input| {
                    lines.read(
                        &name,
                        BufReader::with_capacity(1 << 18, progress.wrap_read(input)),
                        traffic,
                        logs,
                    )
                })
                .with_context(|| format!("cannot read {name}"))?;
        }
        Ok(lines)
    }
}
