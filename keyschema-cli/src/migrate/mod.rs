//! `keyschema migrate`.

mod carrier;
mod copy;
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
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use keyschema_compiler::analysis::mapping::{Mapping, Tenant};

use self::{
    carrier::Route,
    job::Job,
    naming::Naming,
    report::{Mode, Plan, Report},
};
use crate::{
    Verdict, input,
    output::{self, Format},
    projection,
    server::{Access, Census, Client, Site},
};

/// Moves stored keys to the names that a new schema gives them, in place or onto another server
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema migrate old.toml new.toml --url redis://old:6379 --to redis://cluster:7000
  keyschema migrate old.toml new.toml --url redis://old:6379 --to redis://cluster:7000 --apply --follow
  keyschema migrate keys.toml keys.toml --url redis://cluster:7000 --spread storefront=42 --apply

Exit status: 0 all is there, 1 some keys are not, 2 it refused to start or could not finish.")]
pub struct Migrate {
    /// The schema that the stored keys follow
    old: PathBuf,
    /// The schema that they are to follow
    new: PathBuf,
    /// The server or cluster that has the keys. Its password may be in KEYSCHEMA_PASSWORD
    #[arg(long)]
    url: String,
    /// Copy the keys there, and only read the source. Its password may be in KEYSCHEMA_TO_PASSWORD
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// Do it. Without this, nothing is written
    #[arg(long)]
    apply: bool,
    /// Go on copying changes until SIGINT or SIGTERM, and then finish
    #[arg(long, requires_all = ["apply", "to"])]
    follow: bool,
    /// Compare the source with the target, and write nothing
    #[arg(long, requires = "to", conflicts_with_all = ["apply", "replace"])]
    verify: bool,
    /// Overwrite a new name that holds another value
    #[arg(long)]
    replace: bool,
    /// Move only this tenant of a hot group, to the names without braces
    #[arg(long, value_name = "GROUP=VALUE", conflicts_with = "to")]
    spread: Vec<String>,
    /// Move only this tenant, back to the names with braces
    #[arg(long, value_name = "GROUP=VALUE", conflicts_with_all = ["to", "spread"])]
    gather: Vec<String>,
    /// Also show the load on a cluster of this many masters
    #[arg(long, value_name = "N", value_parser = projection::node_count())]
    nodes: Option<u16>,
    /// Scan no more than this many keys a second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU64>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    access: Access,
}

/// A thread that panics ends the run when it is joined, so its lock needs no care.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn refuse_if_any(mut reasons: Vec<String>, unnamed: usize) -> Result<()> {
    reasons.sort();
    reasons.dedup();
    reasons.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
    reasons.iter().for_each(|reason| output::eprint(&format!("refused: {reason}\n")));
    ensure!(reasons.is_empty(), "these keys cannot be moved safely, so nothing was written");
    Ok(())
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
        refuse_if_any(mapping.hazards().iter().map(ToString::to_string).collect(), 0)?;
        let mode = match (self.verify, self.follow, self.apply) {
            (true, ..) => Mode::Verify,
            (_, true, _) => follow::catch_signals().map(|()| Mode::Follow)?,
            (.., true) => Mode::Apply,
            _ => Mode::Plan,
        };
        let job = Job {
            naming: Naming::new(mapping),
            route: self.route()?,
            may_replace: self.replace,
            rate: self.rate,
        };

        let (plan, outcome) = if mode == Mode::Verify {
            (None, job.verify()?)
        } else {
            let survey = job.survey(mode == Mode::Plan)?;
            let plan = Plan::new(&job, &survey, self.nodes);
            refuse_if_any(survey.refusals, survey.unnamed_refusals)?;
            if self.format == Format::Human {
                output::print(&plan.to_string())?;
            }
            let outcome = match mode {
                Mode::Follow => job.follow(self.claim(&job.route)),
                Mode::Apply if job.route.is_in_place() => job.move_in_place(),
                Mode::Apply => job.copy(&survey.families),
                Mode::Plan | Mode::Verify => Ok(survey.outcome),
            };
            let advice = |_: &_| {
                output::eprint(
                    "stopped before the end. Nothing is lost, and the same command goes on from here\n",
                )
            };
            (Some(plan), outcome.inspect_err(advice)?)
        };
        let keys_in_other_databases = report::keys_in_other_databases(&job.route.source);
        let report = Report { mode, plan, outcome, keys_in_other_databases };
        match self.format {
            Format::Human => output::print(&report.to_string())?,
            Format::Json => output::print_json(&report)?,
        }
        Ok(Verdict::findings_if(!report.outcome.problems.is_empty()))
    }

    fn route(&self) -> Result<Route> {
        let source = self.access.server(&self.url, "--url", "KEYSCHEMA_PASSWORD")?;
        let target = self
            .to
            .as_ref()
            .map(|url| self.access.server(url, "--to", "KEYSCHEMA_TO_PASSWORD"))
            .transpose()?;
        self.access.require_tls_for(&Vec::from_iter([&source].into_iter().chain(&target)))?;
        let source = Site::open(source)?;
        let Some(target) = target.map(Site::open).transpose()? else {
            return Ok(Route::new(source.clone(), source));
        };
        let [ours, theirs] = [&source, &target].map(|site| Census::take(&mut Client::new(site)));
        if ours?.shares_a_node_with(&theirs?) && source.seed.database == target.seed.database {
            bail!("--url and --to lead to the same keys; to rename them in place, leave out --to");
        }
        Ok(Route::new(source, target))
    }

    fn claim(&self, route: &Route) -> follow::Claim {
        let ends =
            [&route.source, &route.target].map(|site| (site.seed.address.to_string(), site.seed.database));
        follow::Claim::new((ends, [&self.old, &self.new].map(|path| path.canonicalize().ok())))
    }
}
