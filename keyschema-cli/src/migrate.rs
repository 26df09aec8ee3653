//! `keyschema migrate`.

use std::{
    io::IsTerminal,
    num::NonZeroU64,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use indicatif::ProgressBar;
use keyschema_compiler::{
    analysis::mapping::{Mapping, Tenant},
    text::count,
};
use keyschema_migrate::{Event, Lag, Migration, Mode, Phase};
use keyschema_server::lock;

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
    #[arg(long, requires = "to", conflicts_with_all = ["apply", "replace"])]
    verify: bool,
    /// Overwrite a target key that already holds a different value
    #[arg(long)]
    replace: bool,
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
    #[command(flatten)]
    connecting: Connecting,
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
        let terminal =
            Terminal { format: self.format, scan: ScanBar::default(), following: Mutex::default() };
        let state_folder = dirs::cache_dir().map(|folder| folder.join("keyschema"));
        let migration = Migration {
            mapping,
            mode,
            source,
            target,
            may_replace: self.replace,
            rate: self.rate,
            projected_nodes: self.nodes,
            state_folder: state_folder.as_deref(),
            schema_files: [&self.old, &self.new].map(|path| path.canonicalize().ok()),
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

/// From now on a first signal finishes the job, and a second abandons it.
fn catch_signals() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        if SHOULD_FINISH.swap(true, Ordering::Relaxed) {
            output::eprint("abandoned: the target may lack changes; the same command goes on from here\n");
            std::process::exit(ERROR_STATUS.into());
        }
        output::eprint("finishing; a second signal abandons the job\n");
    })?)
}

/// How often the lag is written to a log, unless the state changes.
const LOG_EVERY: Duration = Duration::from_secs(2);

/// Shows a run's events.
struct Terminal {
    format: Format,
    scan: ScanBar,
    following: Mutex<Option<LagLine>>,
}

/// The last line about the lag.
struct LagLine {
    bar: ProgressBar,
    shown: Instant,
    was_sweeping: bool,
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
            Event::CannotBeResumed(error) => {
                format!("warning: {error:#}; if this run is killed, empty the target before the next")
            }
            Event::StoppedEarly => {
                "stopped before the end. Nothing is lost, and the same command goes on from here".into()
            }
        };
        output::eprint(&(line + "\n"));
    }

    fn show_lag(&self, Lag { behind, keys_swept, was_sweeping, written, foreign }: Lag) {
        let state = keys_swept
            .map_or("following".to_owned(), |seen| format!("catching up, {} seen", count(seen, "key")));
        let line = format!(
            "{state}: lag {:.2} s, {} written, {foreign} not the source's",
            behind.as_secs_f64(),
            count(written, "key")
        );
        let new_line =
            || LagLine { bar: output::progress(None, "{msg}"), shown: Instant::now(), was_sweeping };
        let mut last = lock(&self.following);
        if std::io::stderr().is_terminal() {
            last.get_or_insert_with(new_line).bar.set_message(line);
        } else if last
            .as_ref()
            .is_none_or(|last| last.was_sweeping != was_sweeping || last.shown.elapsed() >= LOG_EVERY)
        {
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
