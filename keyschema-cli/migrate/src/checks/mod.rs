//! What must hold of the two servers before the first write, and again before a move counts as finished.

mod functions;
mod memory;
mod replicas;

use anyhow::{Result, bail};
use keyschema_compiler::text::count;
use keyschema_server::Address;

pub use self::replicas::Replicas;
use crate::{
    Mode,
    guard::Guard,
    job::Job,
    lock::{LOCK_KEY, Lock},
};

/// A check that the user can waive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// The source and the target are different data. Only the lack of evidence can be waived.
    Identity,
    /// The source has all its master's writes.
    Source,
    /// The target's replicas are online.
    Replicas,
    /// The data fits the target.
    Memory,
    /// No keys stay behind in other databases.
    Databases,
    /// The target gets the source's Functions.
    Functions,
    /// The source does not lose many keys at once.
    MassDeletion,
}

impl Check {
    /// In the order of the manual.
    pub const ALL: [Self; 7] = [
        Self::Identity,
        Self::Source,
        Self::Replicas,
        Self::Memory,
        Self::Databases,
        Self::Functions,
        Self::MassDeletion,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Source => "source",
            Self::Replicas => "replicas",
            Self::Memory => "memory",
            Self::Databases => "databases",
            Self::Functions => "functions",
            Self::MassDeletion => "mass-deletion",
        }
    }
}

impl Job<'_> {
    /// The reasons not to start that need no look at the keys. It fails if the two ends are the same data.
    pub fn check_ends(&self, mode: Mode) -> Result<Vec<String>> {
        let mut refusals = Vec::from_iter(self.other_databases().filter(|_| !self.route.is_in_place()));
        let guard = &self.guard();
        let at_target: &[Check] = match mode {
            _ if self.route.is_in_place() => &[Check::Replicas],
            Mode::Verify => &[Check::Identity, Check::Replicas],
            _ => &[Check::Identity, Check::Replicas, Check::Memory],
        };
        refusals
            .extend(guard.target.silent_node().and_then(|node| self.lacks_right(node, "INFO", at_target)));
        if self.route.target.topology().is_none()
            && mode != Mode::Verify
            && let Some((node, _)) = guard.target.known().find(|(_, node)| node.info.is_replica())
        {
            bail!("{node} is a replica, so it cannot be written; name its master");
        }
        refusals.extend(Replicas::default().fault(self)?);
        if self.route.is_in_place() {
            return Ok(refusals);
        }

        self.check_identity(guard)?;
        let at_source = &[Check::Identity, Check::Source, Check::Databases];
        refusals
            .extend(guard.source.silent_node().and_then(|node| self.lacks_right(node, "INFO", at_source)));
        if !self.waives(Check::Source) {
            refusals.extend(guard.source.known().find(|(_, node)| node.is_cut_off()).map(|(node, _)| {
                format!("the source {node} is a replica whose link to its master is down, so it may lack writes. Name the master, or give --waive source to take what this one has")
            }));
            refusals.extend(Lock::holder(&self.route.source)?.filter(|holder| holder.identity.source.is_none() || !holder.is_alive).map(|_| {
                format!("the source has the lock `{LOCK_KEY}` of a move that has not finished, so it may lack keys. Finish that move, or give --waive source")
            }));
        }
        Ok(refusals)
    }

    /// The refusal for those of `checks` that are not waived, if there are any.
    fn lacks_right(&self, node: &Address, command: &str, checks: &[Check]) -> Option<String> {
        let names =
            Vec::from_iter(checks.iter().filter(|&&check| !self.waives(check)).map(|check| check.name()));
        (!names.is_empty()).then(|| {
            format!(
                "{node} refuses {command}, so these checks cannot be made: {}. Allow that command, or give --waive {}",
                names.join(", "),
                names.join(",")
            )
        })
    }

    fn check_identity(&self, guard: &Guard) -> Result<()> {
        let share =
            |name| guard.source.values(name).any(|id| guard.target.values(name).any(|other| id == other));
        if self.route.source.seed.database != self.route.target.seed.database {
            Ok(())
        } else if self.route.is_one_server {
            bail!("--url and --to lead to the same keys; to rename them in place, leave out --to")
        } else if share("master_replid") {
            bail!(
                "--url and --to lead to the same data, since one replicates the other; to rename keys in place, name the master in --url and leave out --to"
            )
        } else {
            Ok(())
        }
    }

    /// The refusal for keys that would stay behind.
    pub fn other_databases(&self) -> Option<String> {
        let mut others = self.guard().source.other_databases();
        if self.route.is_one_server {
            others.remove(&self.route.target.seed.database);
        }
        let list = Vec::from_iter(
            others.iter().map(|(database, &keys)| format!("{} in database {database}", count(keys, "key"))),
        );
        (!list.is_empty() && !self.waives(Check::Databases)).then(|| {
            format!(
                "the source also has {}, which would stay behind. Give --waive databases to leave them; a further move, with /NUMBER in --url, --merge and the same --waive, can add each",
                list.join(" and ")
            )
        })
    }
}
