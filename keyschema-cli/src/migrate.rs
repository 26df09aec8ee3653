//! `keyschema migrate`.

use std::{
    io::IsTerminal,
    num::NonZeroU64,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use indicatif::ProgressBar;
use keyschema_compiler::{
    analysis::mapping::{Mapping, Tenant},
    text::count,
};
use keyschema_migrate::{Check, Event, Lag, Migration, Mode, Options, Phase, Stage};
use keyschema_server::lock;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{
    ERROR_STATUS, Verdict,
    connecting::{Connecting, node_count},
    input,
    output::{self, Format, ScanBar},
};

/// Moves stored keys to the names that a new schema gives them, in place or onto another server
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema migrate old.toml new.toml --url redis://old:6379 --to redis://cluster:7000
  keyschema migrate old.toml new.toml --url redis://old:6379 --to redis://cluster:7000 --apply --follow
  keyschema migrate keys.toml keys.toml --url redis://cluster:7000 --spread storefront=42 --apply

Exit status: 0 all keys are in place, 1 some are not, 2 it refused to start or could not finish.")]
pub struct Migrate {
    /// The schema that the stored keys follow
    old: PathBuf,
    /// The schema that they are to follow
    new: PathBuf,
    /// The server or cluster that has the keys. Its password may be in KEYSCHEMA_PASSWORD
    #[arg(long)]
    url: String,
    /// Copy the keys to this server, and only read the source. Its password may be in KEYSCHEMA_TO_PASSWORD
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// Move or copy the keys. Without this, nothing is written
    #[arg(long)]
    apply: bool,
    /// Go on copying changes until SIGINT or SIGTERM, and then finish
    #[arg(long, requires_all = ["apply", "to"])]
    follow: bool,
    /// Compare the source with the target, and write nothing
    #[arg(long, requires = "to", conflicts_with_all = ["apply", "replace", "resume"])]
    verify: bool,
    /// Go on with this move's unfinished run, which may overwrite and delete at the target. Without --apply, show what
    #[arg(long)]
    resume: bool,
    /// Add to a target that is in use, and never delete there
    #[arg(long, requires = "to")]
    merge: bool,
    /// Like --merge, and overwrite a target key that holds a different value
    #[arg(long)]
    replace: bool,
    /// Go without these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check())]
    waive: Vec<Check>,
    /// The values of this family, or of the keys that match this pattern, may keep old names of keys
    #[arg(long, value_name = "PATTERN")]
    harmless: Vec<String>,
    /// The undeclared keys that match this pattern are to keep their names, although their siblings are renamed
    #[arg(long, value_name = "PATTERN")]
    leave: Vec<String>,
    /// Move each key that is a serialized Java string, as Spring writes by default, to its plain name
    #[arg(long)]
    plain_java_keys: bool,
    /// Finish only when the source has not been written for this long
    #[arg(long, value_name = "SECONDS", default_value = "3")]
    quiet_for: u16,
    /// Move only this tenant of a hot group, to keys without a hash tag, which spread over all nodes
    #[arg(long, value_name = "GROUP=VALUE", conflicts_with = "to")]
    spread: Vec<String>,
    /// Undo --spread: move only this tenant back to keys with a hash tag
    #[arg(long, value_name = "GROUP=VALUE", conflicts_with_all = ["to", "spread"])]
    gather: Vec<String>,
    /// Also show the load on a cluster of this many masters
    #[arg(long, value_name = "N", value_parser = node_count())]
    nodes: Option<u16>,
    /// Scan no more than this many keys a second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU64>,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// The format of the lag, which goes to standard error
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "human", requires = "follow")]
    progress: Format,
    #[command(flatten)]
    connecting: Connecting,
}

fn check() -> impl TypedValueParser<Value = Check> {
    PossibleValuesParser::new(Check::ALL.map(Check::name))
        .try_map(|name| Check::ALL.into_iter().find(|check| check.name() == name).ok_or("no such check"))
}

impl Migrate {
    pub fn run(self) -> Result<Verdict> {
        let (old, new) = (input::description(&self.old)?, input::description(&self.new)?);
        let tenants = self
            .spread
            .iter()
            .chain(&self.gather)
            .map(|text| Tenant::new(&old, text, self.gather.is_empty()));
        let mapping = Mapping::new(&old, &new)
            .only_for(tenants.collect::<Result<_, _>>().map_err(|cause| anyhow!(cause))?)
            .context("--spread and --gather take the same schema twice")?;
        let mode = match (self.verify, self.follow, self.apply) {
            (true, ..) => Mode::Verify,
            (_, true, _) => catch_signals().map(|()| Mode::Follow)?,
            (.., true) => Mode::Apply,
            _ => Mode::Plan,
        };
        let (source, target) = self.connecting.servers(&self.url, self.to.as_deref())?;
        let terminal = Terminal {
            format: self.format,
            progress: self.progress,
            scan: ScanBar::default(),
            following: Mutex::default(),
        };
        let migration = Migration {
            mapping,
            mode,
            source,
            target,
            options: Options {
                resumes: self.resume,
                merges: self.merge,
                may_replace: self.replace,
                waived: self.waive,
                harmless: self.harmless,
                left: self.leave,
                unwraps_java_keys: self.plain_java_keys,
                quiet_for: Duration::from_secs(self.quiet_for.into()),
                rate: self.rate,
                projected_nodes: self.nodes,
            },
            should_finish: &SHOULD_FINISH,
            notify: &|event| terminal.show(event),
        };
        let report = migration.run();
        *lock(&terminal.following) = None;
        let report = report?;
        output::print_report(&report, self.format)?;
        Ok(Verdict::findings_if(report.has_problems()))
    }
}

static SHOULD_FINISH: AtomicBool = AtomicBool::new(false);

/// How soon a signal is acted on.
const SIGNAL_POLL: Duration = Duration::from_millis(5);

/// From now on a first signal finishes the job, and a second abandons it. SIGHUP is left alone: a closed terminal says
/// nothing about the writers.
fn catch_signals() -> Result<()> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_signalled))?;
    }
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(SIGNAL_POLL);
            if !is_signalled.swap(false, Ordering::Relaxed) {
                continue;
            } else if SHOULD_FINISH.swap(true, Ordering::Relaxed) {
                output::eprint(
                    "abandoned: the target may lack changes. To go on, add --resume to this command\n",
                );
                std::process::exit(ERROR_STATUS.into());
            }
            output::eprint("finishing once the source is quiet; a second signal abandons the job\n");
        }
    });
    Ok(())
}

/// How often the lag is written to a log, and as JSON, unless the stage changes.
const LOG_EVERY: Duration = Duration::from_secs(2);
const JSON_EVERY: Duration = Duration::from_millis(250);

/// Shows a run's events.
struct Terminal {
    format: Format,
    progress: Format,
    scan: ScanBar,
    following: Mutex<Option<LagLine>>,
}

/// The last line about the lag.
struct LagLine {
    bar: ProgressBar,
    shown: Instant,
    stage: Stage,
}

impl Terminal {
    fn show(&self, event: Event<'_>) {
        let line = match event {
            Event::Scan(phase, progress) => return self.scan.show(title(phase), progress),
            Event::Following(lag) => return self.show_lag(lag),
            // If standard output is broken, printing the report says so.
            Event::Planned(plan) if self.format == Format::Human => {
                let _ = output::print(&plan.to_string());
                return;
            }
            Event::Planned(_) => return,
            Event::Refused(reason) => format!("refused: {reason}"),
            Event::Rescanning => "nodes or slots changed meanwhile, so all keys are looked at again".into(),
            Event::Verifying { because } => format!("{because}, so the copy is compared with the source"),
            Event::Resuming => {
                "going on from an earlier run, whose copies at the target are brought up to date".into()
            }
            Event::StoppedEarly { needs_resume: true } => {
                "the move is not finished, and its lock stays. To go on, add --resume to this command".into()
            }
            Event::StoppedEarly { needs_resume: false } => {
                "stopped before the end. Nothing is lost, and the same command goes on from here".into()
            }
        };
        output::eprint(&(line + "\n"));
    }

    fn show_lag(&self, Lag { stage, behind, quiet, scanned, written }: Lag) {
        let [lag, quiet] = [behind, quiet].map(|time| time.as_millis() as f64 / 1000.0);
        let (line, interval) = if self.progress == Format::Json {
            let line = serde_json::json!({"stage": stage, "lag": lag, "quiet": quiet, "scanned": scanned, "written": written});
            (line.to_string(), JSON_EVERY)
        } else {
            let state = match stage {
                Stage::CatchingUp => format!("catching up, {} seen", count(scanned, "key")),
                Stage::Following => "following".to_owned(),
                Stage::Finishing => "finishing".to_owned(),
            };
            (
                format!("{state}: lag {lag:.2} s, quiet for {quiet:.0} s, {} written", count(written, "key")),
                LOG_EVERY,
            )
        };
        let new_line = || LagLine { bar: output::progress(None, "{msg}"), shown: Instant::now(), stage };
        let mut last = lock(&self.following);
        if self.progress == Format::Human && std::io::stderr().is_terminal() {
            last.get_or_insert_with(new_line).bar.set_message(line);
        } else if last.as_ref().is_none_or(|last| last.stage != stage || last.shown.elapsed() >= interval) {
            output::eprint(&(line + "\n"));
            *last = Some(new_line());
        }
    }
}

fn title(phase: Phase) -> &'static str {
    match phase {
        Phase::Planning => "planning",
        Phase::Copying => "copying",
        Phase::Moving => "moving",
        Phase::Comparing => "comparing",
        Phase::FindingExtras => "looking for extra keys among",
    }
}
