//! Moves stored keys to the names that a new schema gives them, in place or onto another server. It serves the
//! `keyschema` command, and has no stable API.
//!
//! `survey` makes the plan and finds reasons not to start. Then `copy`, `in_place` or `follow` runs. `verify` needs
//! no survey.
#![deny(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod copier;
mod copy;
mod event;
mod follow;
mod in_place;
mod job;
mod naming;
mod outcome;
mod problems;
mod report;
mod survey;
mod value;
mod verify;

use std::{
    num::NonZeroU64,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use anyhow::{Result, ensure};
use keyschema_compiler::analysis::mapping::Mapping;
use keyschema_server::{Client, Deployment, Purpose, Server, Snapshot};

use self::{copier::Route, follow::Claim, job::Job, naming::Naming};
pub use self::{
    event::{Event, Lag, Observer, Phase},
    report::{Mode, Plan, Report},
};

/// One run.
pub struct Migration<'a> {
    /// The new name of each key.
    pub mapping: Mapping<'a>,
    /// What to do.
    pub mode: Mode,
    /// The server, or any node of the cluster, that has the keys.
    pub source: Server,
    /// Where they go. Without it, they are renamed in place.
    pub target: Option<Server>,
    /// Overwrite a target key that holds a different value.
    pub may_replace: bool,
    /// Keys a second, over all nodes.
    pub rate: Option<NonZeroU64>,
    /// The plan also shows the load on a cluster of so many masters.
    pub projected_nodes: Option<u16>,
    /// Where `--follow` saves the state that lets a killed run be resumed.
    pub state_folder: Option<&'a Path>,
    /// The paths of the old and the new schema. They are part of what identifies a run to resume.
    pub schema_files: [Option<PathBuf>; 2],
    /// Set this to make `--follow` catch up and stop.
    pub should_finish: &'a AtomicBool,
    /// Gets the events.
    pub notify: Observer<'a>,
}

impl<'a> Migration<'a> {
    /// Does the work. An error means that it was refused or could not be finished.
    pub fn run(self) -> Result<Report<'a>> {
        let Self { mapping, mode, may_replace, rate, notify, .. } = self;
        refuse_if_any(mapping.hazards().iter().map(ToString::to_string).collect(), 0, notify)?;
        let job = Job {
            naming: Naming::new(mapping),
            route: route(self.source, self.target)?,
            may_replace,
            rate,
            notify,
        };
        tracing::debug!(?mode, in_place = job.route.is_in_place(), "starting");

        let (plan, outcome) = if mode == Mode::Verify {
            (None, job.verify()?)
        } else {
            let survey = job.survey(mode == Mode::Plan)?;
            let plan = Plan::new(&job, &survey, self.projected_nodes);
            refuse_if_any(survey.refusals, survey.omitted_refusals, notify)?;
            notify(Event::Planned(&plan));
            let outcome = match mode {
                Mode::Follow => {
                    let ends = [&job.route.source.seed, &job.route.target.seed]
                        .map(|seed| (seed.address.to_string(), seed.database));
                    job.follow(Claim::new(self.state_folder, (ends, self.schema_files)), self.should_finish)
                }
                Mode::Apply if job.route.is_in_place() => job.move_in_place(),
                Mode::Apply => job.copy(&survey.families),
                Mode::Plan | Mode::Verify => Ok(survey.outcome),
            };
            (Some(plan), outcome.inspect_err(|_| notify(Event::StoppedEarly))?)
        };
        Ok(Report {
            mode,
            plan,
            outcome,
            keys_in_other_databases: job.route.source.keys_in_other_databases(),
        })
    }
}

fn route(source: Server, target: Option<Server>) -> Result<Route> {
    let source = Deployment::open(source, Purpose::Write)?;
    let Some(target) = target else { return Ok(Route::new(source.clone(), source)) };
    let target = Deployment::open(target, Purpose::Write)?;
    let [source_nodes, target_nodes] = [&source, &target].map(|end| Snapshot::take(&mut Client::new(end)));
    ensure!(
        !source_nodes?.shares_a_node_with(&target_nodes?) || source.seed.database != target.seed.database,
        "--url and --to lead to the same keys; to rename them in place, leave out --to"
    );
    Ok(Route::new(source, target))
}

/// Reports each reason, and fails if there is any. `omitted` counts further reasons that were too many to keep.
fn refuse_if_any(mut reasons: Vec<String>, omitted: usize, notify: Observer<'_>) -> Result<()> {
    reasons.sort();
    reasons.dedup();
    if omitted > 0 {
        reasons.push(format!("and {omitted} more"));
    }
    for reason in &reasons {
        notify(Event::Refused(reason));
    }
    ensure!(reasons.is_empty(), "these keys cannot be moved safely, so nothing was written");
    Ok(())
}
