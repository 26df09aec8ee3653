//! Decides whether a run may start at a target, from the lock and the keys that are there.

use anyhow::{Result, bail};
use keyschema_compiler::text::count;
use keyschema_server::{Client, Key, RateLimit, Scan, Snapshot};

use crate::{
    Check,
    guard::Guard,
    job::Job,
    lock::{Holder, Identity, LOCK_KEY, Lock},
    outcome::Outcome,
    surprise::Surprise,
    verify::{Difference, Extent},
};

/// A resumed run would delete nearly all of the copy if the source had fewer than one in so many of its keys.
const SMALLEST_SHARE: u64 = 10;

/// Whose lock is at the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locked {
    No,
    ByLiveRun,
    ByThisMove,
    ByOtherMove,
}

/// What a run may take the target's keys for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// There are none.
    Fresh,
    /// They are an earlier run's copies.
    Resume,
    /// They are another's.
    Merge,
    /// Nothing is known of them, so the run goes on only if they equal the source's.
    IfEqual,
}

/// `None` if the lock keeps the run out.
pub fn start(locked: Locked, is_empty: bool, resumes: bool, is_merge: bool) -> Option<Start> {
    match locked {
        Locked::ByLiveRun => None,
        _ if is_empty => Some(Start::Fresh),
        Locked::ByOtherMove => None,
        Locked::ByThisMove if resumes => Some(Start::Resume),
        _ if is_merge => Some(Start::Merge),
        _ => Some(Start::IfEqual),
    }
}

/// What a run may do to keys that it has not written itself.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Others use the target, so their keys are no surprise, and nothing is deleted.
    pub is_merge: bool,
    pub may_replace: bool,
    /// The keys at the target are an earlier run's copies.
    pub resumes: bool,
}

impl Policy {
    pub fn new(start: Start, is_merge: bool, may_replace: bool) -> Self {
        Self { is_merge, may_replace, resumes: start == Start::Resume && !is_merge }
    }

    pub fn may_overwrite(self) -> bool {
        self.may_replace || self.resumes
    }
}

pub struct Admission {
    pub start: Start,
    pub policy: Policy,
    pub identity: Identity,
    /// The lock that the run takes over.
    pub earlier: Option<Holder>,
    /// With `Start::IfEqual`, the comparison that has found all equal.
    pub found: Outcome,
    /// Why the run may not start.
    pub refusal: Option<String>,
}

fn describe(identity: &Identity) -> String {
    match &identity.source {
        Some(source) => format!("a move from {source}, database {}", identity.database),
        None => "a move in place".to_owned(),
    }
}

impl Job<'_> {
    pub fn admit(&self) -> Result<Admission> {
        let guard = &self.guard();
        let (mut identity, earlier) = (self.identity(guard), Lock::holder(&self.route.target)?);
        let locked = match &earlier {
            None => Locked::No,
            Some(holder) if holder.is_alive => Locked::ByLiveRun,
            Some(holder) if holder.identity.is_continued_by(&identity) => Locked::ByThisMove,
            Some(_) => Locked::ByOtherMove,
        };
        // A move that began in a target in use must never take that target's keys for its own.
        identity.is_merge |=
            locked == Locked::ByThisMove && earlier.iter().any(|holder| holder.identity.is_merge);
        let start =
            start(locked, self.first_target_key()?.is_none(), self.options.resumes, identity.is_merge);

        let (target, mut found) = (&self.route.target.seed.address, Outcome::default());
        let refusal = match (start, &earlier) {
            (None, Some(holder)) if holder.is_alive => Some(format!(
                "another run is at work on {target}: {}. Wait for its end, or stop it",
                describe(&holder.identity)
            )),
            (None, Some(holder)) => Some(format!(
                "{target} has the lock of another move, which has not finished: {}{}. Finish that with its own command and --resume. To give it up, run `DEL {LOCK_KEY}` there",
                describe(&holder.identity),
                if holder.identity.renames.is_subset(&identity.renames) {
                    ""
                } else {
                    ", with other schemas"
                }
            )),
            (Some(Start::IfEqual), _) => match self.verify(Extent::UntilDifference) {
                Ok(outcome) => {
                    found = outcome;
                    None
                }
                Err(error) => {
                    let difference: Difference = error.downcast()?;
                    let next = if locked == Locked::ByThisMove {
                        "An earlier run of this move has not finished. To see what going on would overwrite and delete, give --resume without --apply; then give both"
                    } else {
                        "No run of this move is unfinished there, so a service may be using it. Start into an empty target, or give --merge to add to this one"
                    };
                    Some(format!("{target} is not empty, and differs from the source: {difference}. {next}"))
                }
            },
            (Some(Start::Resume), _)
                if !identity.is_merge
                    && guard.source.keys * SMALLEST_SHARE < guard.target.keys.saturating_sub(1)
                    && !self.waives(Check::MassDeletion) =>
            {
                Some(format!(
                    "the source has only {}, so going on would delete most of the {} at {target}. If that is meant, give --waive mass-deletion",
                    count(guard.source.keys, "key"),
                    guard.target.keys - 1
                ))
            }
            _ => None,
        };
        let start = start.unwrap_or(Start::Fresh);
        let policy = Policy::new(start, identity.is_merge, self.options.may_replace);
        Ok(Admission { start, policy, identity, earlier, found, refusal })
    }

    fn identity(&self, guard: &Guard) -> Identity {
        let (source, seed) = (&guard.source, &self.route.source.seed);
        let ids = source.values("run_id").chain(source.values("master_replid")).map(str::to_owned);
        Identity {
            renames: self.naming.digests(),
            source: (!self.route.is_in_place()).then(|| seed.address.to_string()),
            database: seed.database,
            marks: source.nodes.keys().map(ToString::to_string).chain(ids).collect(),
            is_merge: self.options.merges || self.options.may_replace || self.route.is_in_place(),
        }
    }

    /// SCAN decides, since DBSIZE counts keys that have expired.
    fn first_target_key(&self) -> Result<Option<Key>> {
        let client = &mut Client::new(&self.route.target);
        self.until_complete(|| {
            let mut scan = Scan::new(Snapshot::take(client)?);
            while let Some(page) = scan.next(client, &RateLimit::new(None))? {
                if let Some(key) = page.keys.into_iter().find(|key| key != LOCK_KEY.as_bytes()) {
                    return Ok(Some(Some(key)));
                }
            }
            Ok(scan.was_complete(client)?.then_some(None))
        })
    }

    /// Fails if a target that was empty has got keys during the plan. Call it once the target is tracked.
    pub fn refuse_late_keys(&self, start: Start, policy: Policy) -> Result<()> {
        if start == Start::Fresh
            && !policy.is_merge
            && let Some(key) = self.first_target_key()?
        {
            self.lock.release()?;
            bail!(Surprise::NoLongerEmpty(key));
        }
        Ok(())
    }

    /// Fails if this run's lock shows at the source too. That needs no right to INFO.
    pub fn refuse_own_lock_at_source(&self) -> Result<()> {
        if !self.route.is_in_place()
            && Lock::holder(&self.route.source)?.is_some_and(|holder| self.lock.is(&holder))
        {
            self.lock.release()?;
            bail!("--url and --to lead to the same keys, or the source replicates the target");
        }
        Ok(())
    }
}
