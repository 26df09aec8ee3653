//! What `triage` and `rehearse` share: the options of the report, and watching a command.

use std::{
    ffi::OsString,
    fs,
    io::{self, BufReader, Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, builder::PossibleValuesParser};
use keyschema_compiler::Description;
use keyschema_server::{Server, lock};
use keyschema_triage::{Baseline, Captures, Client, Monitor, Options};

use crate::{
    Verdict, input,
    output::{self, Format},
};

/// A daemon that the command has started may keep its output open for ever.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Gate {
    /// Name keys by the families of this schema file or folder
    #[arg(long, value_name = "PATH")]
    pub schema: Vec<PathBuf>,
    /// Your code: it tells your keys from libraries', and gives each finding its lines
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// Say what this client does with each failing call on a cluster
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Client::names()))]
    client: Option<String>,
    /// Count what could not be checked as a finding; with --schema, undeclared keys and wrong types too
    #[arg(long)]
    strict: bool,
    /// Count only findings that are not in this earlier JSON report
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Also recognise the keys of the library that this TOML file describes
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    pub format: Format,
}

impl Gate {
    /// Reads the schemas, and refuses an `--out` that is one of them, of `captures`, or another input.
    pub fn schemas(&self, captures: &[PathBuf]) -> Result<Vec<Description>> {
        let schemas = input::descriptions(&self.schema)?;
        if let Some(out) = &self.out {
            let inputs = captures.iter().chain(&self.library).chain(&self.baseline).map(AsRef::as_ref);
            output::refuse_to_overwrite(
                out,
                inputs.chain(schemas.iter().map(|schema| Path::new(schema.file()))),
            )?;
        }
        Ok(schemas)
    }

    pub fn options(&self) -> Result<Options> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            fs::read_to_string(path).with_context(|| format!("cannot read {name}")).map(|text| (name, text))
        };
        let baseline = |path| {
            let (name, text) = read(path)?;
            Baseline::parse(&text)
                .with_context(|| format!("{name} is not a report of `keyschema triage --format json`"))
        };
        // Now, and not after a test suite has run.
        for path in &self.source {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Options {
            is_strict: self.strict,
            checks_schema: self.strict,
            libraries: self.library.iter().map(read).collect::<Result<_>>()?,
            baseline: self.baseline.as_ref().map(baseline).transpose()?.unwrap_or_default(),
            sources: self.source.clone(),
            client: self.client.as_deref().and_then(Client::named),
            ..Options::default()
        })
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.out.as_ref().map_or_else(|| output::print(text), |out| output::write_file(out, text))
    }
}

pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Runs `command` while `server` is watched, and gives its exit status. With `needs_stdout`, the child's output goes to
/// standard error, so that it stays out of a report for a program.
pub fn watch(
    server: &Server,
    mut command: Command,
    needs_stdout: bool,
    captures: &mut Captures<'_>,
) -> Result<u8> {
    let monitor = Monitor::start(server, captures)?;
    // Otherwise the command would outlive this process.
    let should_stop = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&should_stop))?;
    if monitor.is_cluster() {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
    } else if needs_stdout {
        command.stdout(io::stderr());
    }
    let mut child =
        command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let stdout: Box<dyn Write + Send> =
        if needs_stdout { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    let outputs = [
        child.stdout.take().map(|pipe| Tee::start(pipe, stdout)),
        child.stderr.take().map(|pipe| Tee::start(pipe, io::stderr())),
    ];
    let (status, deadline) =
        (monitor.watch(child, &should_stop, captures)?, Instant::now() + LAST_OUTPUT_WAIT);
    // A cluster client refuses some calls itself, and then only its error tells of them.
    for output in outputs.into_iter().flatten() {
        let Tee { copy, ended } = output?;
        let _ = ended.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let copy = &mut *lock(&copy);
        copy.rewind().and_then(|()| captures.read_output(BufReader::new(copy)))?;
    }
    ensure!(
        status != 0 || captures.has_keys(),
        "the command used no key on {}; is that the server that it talks to?",
        server.address
    );
    Ok(status)
}

/// Passes a child's output on, and keeps a copy.
struct Tee {
    copy: Arc<Mutex<fs::File>>,
    ended: mpsc::Receiver<()>,
}

impl Tee {
    fn start(
        mut pipe: impl Read + Send + 'static,
        mut shown: impl Write + Send + 'static,
    ) -> io::Result<Self> {
        let (copy, (end, ended)) = (Arc::new(Mutex::new(tempfile::tempfile()?)), mpsc::channel());
        let file = Arc::clone(&copy);
        std::thread::spawn(move || {
            let (_end, mut buffer) = (end, [0; 8192]);
            while let Ok(len @ 1..) = pipe.read(&mut buffer) {
                // The child must not be held up because nobody reads on.
                let _ =
                    (shown.write_all(&buffer[..len]), shown.flush(), lock(&file).write_all(&buffer[..len]));
            }
        });
        Ok(Self { copy, ended })
    }
}

/// The verdict if the command has failed.
pub fn child_failure(status: u8) -> Option<Verdict> {
    (status != 0).then(|| {
        output::eprint(&format!("error: the command failed with status {status}\n"));
        Verdict::ChildFailed(status)
    })
}
