//! `keyschema triage`.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use keyschema_compiler::analysis::matcher::Matcher;
use keyschema_triage::{Baseline, Captures, Conclusion, Drafting, Monitor, Options};

use crate::{
    Verdict,
    connecting::{Connecting, node_count},
    input,
    output::{self, Format},
};

/// Big enough that system calls take no time beside parsing.
const READ_BUFFER_BYTES: usize = 1 << 18;

/// Finds the traffic that would fail on a cluster, and plans the hash tags that fix it
#[derive(Args)]
#[command(after_help = "\
Examples:
  timeout 60 redis-cli MONITOR > capture.txt
  keyschema triage capture.txt
  keyschema triage capture.txt --draft > keys.toml
  keyschema triage --url redis://127.0.0.1:6379 --baseline known.json -- npm test")]
pub struct Triage {
    /// MONITOR captures of a standalone server, or logs with cross-slot errors; `-` is standard input
    #[arg(required_unless_present_any = ["url", "command"], conflicts_with = "url", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Watch this server while COMMAND runs. The password may be in KEYSCHEMA_PASSWORD instead
    #[arg(long, requires = "command")]
    url: Option<String>,
    /// What to run, such as a test suite
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Name keys by the families of this schema file or folder
    #[arg(long, value_name = "PATH")]
    schema: Vec<PathBuf>,
    /// Count what could not be checked as a finding; with --schema, undeclared keys and wrong types too
    #[arg(long, conflicts_with = "draft")]
    strict: bool,
    /// Count only findings that are not in this earlier JSON report
    #[arg(long, value_name = "FILE", conflicts_with = "draft")]
    baseline: Option<PathBuf>,
    /// Show the traffic that each of this many masters would get, and the busiest tags
    #[arg(long, value_name = "N", value_parser = node_count())]
    nodes: Option<u16>,
    /// Also recognise the keys of the library that this TOML file describes
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// Print a starting schema for the captured keys, not the report
    #[arg(long, conflicts_with_all = ["schema", "format"])]
    draft: bool,
    /// With --draft: add the planned hash tags to the keys
    #[arg(long, requires = "draft")]
    tagged: bool,
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    connecting: Connecting,
}

impl Triage {
    pub fn run(mut self) -> Result<Verdict> {
        // Without a server, `--` only ends the options.
        if self.url.is_none() {
            self.files.extend(self.command.drain(..).map(PathBuf::from));
        }
        let schemas = input::descriptions(&self.schema)?;
        if let Some(out) = &self.out {
            let inputs = self.files.iter().chain(&self.library).chain(&self.baseline).map(AsRef::as_ref);
            output::refuse_to_overwrite(
                out,
                inputs.chain(schemas.iter().map(|schema| Path::new(schema.file()))),
            )?;
        }
        let matcher = Matcher::new(&schemas, true);
        let mut captures = Captures::new(&matcher, self.options()?)?;
        let status = match &self.url {
            Some(url) => self.watch(url, &mut captures)?,
            None => self.read(&mut captures).map(|()| 0)?,
        };
        let Conclusion { report, draft } = captures.conclude();
        let (not_understood, has_findings) = (report.files_not_understood().to_vec(), report.has_findings());
        let report = output::formatted(&report, self.format)?;
        let text = match draft {
            Some(draft) => {
                output::eprint(&report);
                draft
            }
            None => Ok(report),
        };
        // Write no draft if some input was not understood: it would look complete.
        if not_understood.is_empty() || !self.draft {
            let text = text?;
            self.out.as_ref().map_or_else(|| output::print(&text), |out| output::write_file(out, &text))?;
        }
        if status != 0 {
            output::eprint(&format!("error: the command failed with status {status}\n"));
            return Ok(Verdict::ChildFailed(status));
        }
        ensure!(
            not_understood.is_empty(),
            "nothing was understood of {}: there is no line of `redis-cli MONITOR` and no cross-slot error. It must be plain text, not UTF-16 or compressed",
            not_understood.join(", ")
        );
        Ok(Verdict::findings_if(!self.draft && has_findings))
    }

    fn options(&self) -> Result<Options> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            fs::read_to_string(path).with_context(|| format!("cannot read {name}")).map(|text| (name, text))
        };
        let baseline = |path| {
            let (name, text) = read(path)?;
            Baseline::parse(&text)
                .with_context(|| format!("{name} is not a report of `keyschema triage --format json`"))
        };
        Ok(Options {
            drafting: self.draft.then_some(if self.tagged { Drafting::Tagged } else { Drafting::Unchanged }),
            is_strict: self.strict,
            nodes: self.nodes,
            libraries: self.library.iter().map(read).collect::<Result<_>>()?,
            baseline: self.baseline.as_ref().map(baseline).transpose()?.unwrap_or_default(),
        })
    }

    /// Gives the command's exit status.
    fn watch(&self, url: &str, captures: &mut Captures<'_>) -> Result<u8> {
        let (server, _) = self.connecting.servers(url, None)?;
        // The child's output must not get into a report that is meant for a program.
        let needs_stdout = self.out.is_none() && (self.draft || self.format == Format::Json);
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdout(if needs_stdout {
            io::stderr().into()
        } else {
            Stdio::inherit()
        });
        let mut monitor = Monitor::start(&server, &mut command)?;
        let outcome = captures.read("MONITOR", BufReader::new(&mut monitor));
        let status = monitor.finish()?;
        outcome.with_context(|| format!("cannot watch {}", server.address))?;
        ensure!(
            status != 0 || captures.has_keys(),
            "the command used no key on {}; is that the server that it talks to?",
            server.address
        );
        Ok(status)
    }

    fn read(&self, captures: &mut Captures<'_>) -> Result<()> {
        let size =
            |path: &PathBuf| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
        let progress =
            output::progress(self.files.iter().map(size).sum(), "{decimal_bytes} at {decimal_bytes_per_sec}");
        for path in &self.files {
            let name = path.display().to_string();
            let open = || -> io::Result<Box<dyn Read>> {
                Ok(if name == "-" { Box::new(io::stdin().lock()) } else { Box::new(File::open(path)?) })
            };
            let shown = if name == "-" { "standard input" } else { &name };
            open()
                .and_then(|input| {
                    captures
                        .read(shown, BufReader::with_capacity(READ_BUFFER_BYTES, progress.wrap_read(input)))
                })
                .with_context(|| format!("cannot read {shown}"))?;
        }
        Ok(())
    }
}
