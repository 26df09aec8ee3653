//! `keyschema triage`.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufReader, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use keyschema_compiler::analysis::matcher::Matcher;
use keyschema_triage::{Captures, Conclusion, Drafting, Options};

use crate::{
    Verdict,
    connecting::{Connecting, node_count},
    gate::{self, Gate},
    output::{self, Format},
};

/// Big enough that system calls take no time beside parsing.
const READ_BUFFER_BYTES: usize = 1 << 18;

/// Finds the traffic that would fail on a cluster, and plans the hash tags that fix it
#[derive(Args)]
#[command(after_help = "\
Examples:
  timeout 60 redis-cli MONITOR > capture.txt
  keyschema triage capture.txt --source src --client ioredis
  keyschema triage capture.txt --draft > keys.toml
  keyschema triage --url redis://127.0.0.1:6379 --baseline known.json -- npm test")]
pub struct Triage {
    /// MONITOR captures of a standalone server, or logs with cross-slot errors; `-` is standard input
    #[arg(required_unless_present_any = ["url", "command"], conflicts_with = "url", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Watch this server or cluster while COMMAND runs. The password may be in KEYSCHEMA_PASSWORD instead
    #[arg(long, requires = "command")]
    url: Option<String>,
    /// What to run, such as a test suite
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Show the traffic that each of this many masters would get, and the busiest tags
    #[arg(long, value_name = "N", value_parser = node_count())]
    nodes: Option<u16>,
    /// Print a starting schema for the captured keys, not the report
    #[arg(long, conflicts_with_all = ["schema", "format", "strict", "baseline"])]
    draft: bool,
    /// With --draft: add the planned hash tags to the keys
    #[arg(long, requires = "draft")]
    tagged: bool,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    connecting: Connecting,
}

impl Triage {
    pub fn run(mut self) -> Result<Verdict> {
        // Without a server, `--` only ends the options.
        if self.url.is_none() {
            self.files.extend(self.command.drain(..).map(PathBuf::from));
        }
        let schemas = self.gate.schemas(&self.files)?;
        let matcher = Matcher::new(&schemas, true);
        let drafting = self.draft.then_some(if self.tagged { Drafting::Tagged } else { Drafting::Unchanged });
        let mut captures =
            Captures::new(&matcher, Options { drafting, nodes: self.nodes, ..self.gate.options()? })?;
        let status = match &self.url {
            Some(url) => {
                let (server, _) = self.connecting.servers(url, None)?;
                let needs_stdout =
                    self.gate.out.is_none() && (self.draft || self.gate.format == Format::Json);
                gate::watch(&server, gate::command(&self.command), needs_stdout, &mut captures)?
            }
            None => self.read(&mut captures).map(|()| 0)?,
        };
        let Conclusion { report, draft } = captures.conclude()?;
        let (not_understood, has_findings) = (report.files_not_understood().to_vec(), report.has_findings());
        let report = output::formatted(&report, self.gate.format)?;
        let text = match draft {
            Some(draft) => {
                output::eprint(&report);
                draft
            }
            None => Ok(report),
        };
        // Write no draft if some input was not understood: it would look complete.
        if not_understood.is_empty() || !self.draft {
            self.gate.write(&text?)?;
        }
        if let Some(failure) = gate::child_failure(status) {
            return Ok(failure);
        }
        ensure!(
            not_understood.is_empty(),
            "nothing was understood of {}: there is no line of `redis-cli MONITOR` and no cross-slot error. It must be text, or gzip under a name that ends in .gz",
            not_understood.join(", ")
        );
        Ok(Verdict::findings_if(!self.draft && has_findings))
    }

    fn read(&self, captures: &mut Captures<'_>) -> Result<()> {
        let size =
            |path: &PathBuf| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
        let progress =
            output::progress(self.files.iter().map(size).sum(), "{decimal_bytes} at {decimal_bytes_per_sec}");
        for path in &self.files {
            let name = path.display().to_string();
            let open = || -> io::Result<Box<dyn Read>> {
                Ok(match &name[..] {
                    "-" => Box::new(progress.wrap_read(io::stdin().lock())),
                    _ if name.ends_with(".gz") => {
                        Box::new(MultiGzDecoder::new(progress.wrap_read(File::open(path)?)))
                    }
                    _ => Box::new(progress.wrap_read(File::open(path)?)),
                })
            };
            let shown = if name == "-" { "standard input" } else { &name };
            let read = |input| {
                let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
                captures.read(shown, BufReader::with_capacity(READ_BUFFER_BYTES, text))
            };
            open().and_then(read).with_context(|| format!("cannot read {shown}"))?;
        }
        Ok(())
    }
}
