//! The order of a run's steps.

use std::sync::{Mutex, atomic::AtomicBool};

use anyhow::{Result, bail, ensure};
use keyschema_server::{Deployment, Fault, Purpose};

use crate::{
    Event, Migration, Mode, Observer, Plan, Report,
    admission::{Admission, Start},
    checks::Replicas,
    copier::Route,
    echoes::Echoes,
    guard::Guard,
    job::Job,
    lock::Lock,
    naming::Naming,
    outcome::Outcome,
    problems::Problem,
    renames::Renames,
    surprise::Surprise,
    survey::Survey,
    verify::Extent,
};

impl<'a> Migration<'a> {
    /// Does the work. An error means that it was refused or could not be finished.
    pub fn run(self) -> Result<Report<'a>> {
        let Self { mapping, mode, options, notify, .. } = self;
        let naming = Naming::new(mapping, options.unwraps_java_keys);
        refuse_if_any(naming.hazards(), notify)?;
        let source = Deployment::open(self.source, Purpose::Write)?;
        let target =
            self.target.map_or(Ok(source.clone()), |target| Deployment::open(target, Purpose::Write))?;
        let route = Route::new(source, target)?;
        let job = Job {
            renames: Renames::new(&naming, &options),
            lock: Lock::new(&route.target),
            guard: Mutex::new(Guard::new(&route, &options.waived)?),
            echoes: Echoes::default(),
            naming,
            route,
            options,
            notify,
        };
        tracing::debug!(?mode, in_place = job.route.is_in_place(), "starting");

        let mut refusals = job.check_ends(mode)?;
        if mode == Mode::Verify {
            refuse_if_any(refusals, notify)?;
            let mut outcome =
                job.verify(if job.options.merges { Extent::SourceKeys } else { Extent::Whole })?;
            job.compare_functions(&mut outcome.problems)?;
            return Ok(Report::new(&job, mode, None, outcome));
        }
        let mut admission = job.admit()?;
        refusals.extend(admission.refusal.take());
        refusals.extend(job.check_functions(admission.policy.may_overwrite())?);
        // A plan is worth its time even if the move cannot start yet.
        if mode != Mode::Plan {
            refuse_if_any(std::mem::take(&mut refusals), notify)?;
        }

        let survey = job.survey()?;
        let plan = Plan::new(&job, &survey);
        refusals.extend(job.check_memory(&survey, admission.start));
        refusals.extend(survey.refusals());
        refusals.extend(job.renames.refusals());
        if mode == Mode::Plan || refusals.is_empty() {
            notify(Event::Planned(&plan));
        }
        refuse_if_any(refusals, notify)?;

        let outcome = if mode == Mode::Plan {
            job.preview(survey, admission)?
        } else {
            let work = || {
                job.refuse_own_lock_at_source()?;
                job.work(mode, &survey, &admission, self.should_finish)
                    .map_err(|error| job.name_demotion(error))
                    .inspect_err(|error| {
                        if !error.is::<Surprise>() {
                            notify(Event::StoppedEarly { needs_resume: !admission.policy.is_merge });
                        }
                    })
            };
            job.lock.hold(&admission.identity, admission.earlier.as_ref(), work)?
        };
        Ok(Report::new(&job, mode, Some(plan), outcome))
    }
}

impl Job<'_> {
    /// A write may meet a failover before the guard has seen it.
    fn name_demotion(&self, error: anyhow::Error) -> anyhow::Error {
        let target = &self.route.target;
        let is_standalone = !self.route.is_in_place() && target.topology().is_none();
        if is_standalone && error.downcast_ref().is_some_and(Fault::is_read_only) {
            return Surprise::TargetDemoted(target.seed.address.clone()).into();
        }
        error
    }

    /// What a run would find in its way at the target.
    fn preview(&self, survey: Survey, Admission { start, policy, found, .. }: Admission) -> Result<Outcome> {
        let mut outcome = match start {
            Start::Fresh => return Ok(survey.outcome),
            Start::IfEqual => return Ok(found),
            Start::Resume | Start::Merge => {
                self.verify(if policy.is_merge { Extent::SourceKeys } else { Extent::Whole })?
            }
        };
        let in_the_way = if policy.may_overwrite() { Problem::ToOverwrite } else { Problem::Taken };
        outcome.problems.split_off(&[Problem::Missing]);
        outcome.problems.relabel(&[Problem::Different, Problem::Uncompared], in_the_way);
        outcome.problems.relabel(&[Problem::Extra], Problem::ToDelete);
        Ok(outcome)
    }

    /// All that writes. The lock is released if the move is over.
    fn work(
        &self,
        mode: Mode,
        survey: &Survey,
        admission: &Admission,
        should_finish: &AtomicBool,
    ) -> Result<Outcome> {
        let (policy, replicas) = (admission.policy, Replicas::of(&self.guard().target));
        if policy.resumes {
            (self.notify)(Event::Resuming);
        }
        self.load_functions(policy.may_overwrite())?;
        let mut outcome = match mode {
            Mode::Follow => self.follow(admission.start, policy, should_finish)?,
            _ if self.route.is_in_place() => self.move_in_place(admission.earlier.as_ref())?,
            _ => self.copy(&survey.families, admission)?,
        };

        self.load_functions(policy.may_overwrite())?;
        self.compare_functions(&mut outcome.problems)?;
        replicas.await_all(self)?;
        if !self.route.is_in_place()
            && let Some(refusal) = self.other_databases()
        {
            bail!(refusal);
        }
        // No later run could mend a key that has no new name, and a merge has nothing to resume.
        let is_for_good = |problem| matches!(problem, Problem::Ambiguous | Problem::Inexpressible);
        if policy.is_merge || outcome.problems.iter().all(|(problem, _)| is_for_good(problem)) {
            self.lock.release()?;
        } else {
            (self.notify)(Event::StoppedEarly { needs_resume: true });
        }
        Ok(outcome)
    }
}

/// Reports each reason, and fails if there is any.
fn refuse_if_any(reasons: Vec<String>, notify: Observer<'_>) -> Result<()> {
    for reason in &reasons {
        notify(Event::Refused(reason));
    }
    ensure!(reasons.is_empty(), "these keys cannot be moved safely, so nothing was written");
    Ok(())
}
