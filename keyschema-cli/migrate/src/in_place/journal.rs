//! The new names that are being written, kept in the lock. After a kill they tell a key's copy from a second key that
//! happens to equal it.

use std::{collections::BTreeSet, sync::Mutex};

use anyhow::Result;
use keyschema_server::lock;

use crate::{copier::Copier, lock::Holder, naming::digest, value::Move};

/// Digests of keys, so that the lock stays small.
pub struct Journal(Mutex<BTreeSet<String>>);

impl Journal {
    pub fn new(earlier: Option<&Holder>) -> Self {
        Self(Mutex::new(
            earlier.iter().flat_map(|holder| holder.moving.split_whitespace()).map(str::to_owned).collect(),
        ))
    }

    pub fn has(&self, target_key: &[u8]) -> bool {
        lock(&self.0).contains(&digest(target_key))
    }

    /// Enters the target keys that do not exist yet.
    pub fn open(&self, copier: &mut Copier<'_>, moves: &[Move]) -> Result<()> {
        let exists: Vec<bool> =
            copier.target.query(moves.iter().map(|mv| (&mv.target_key, ("EXISTS", &mv.target_key))))?;
        let absent = moves.iter().zip(exists).filter(|(_, exists)| !exists);
        lock(&self.0).extend(absent.map(|(mv, _)| digest(&mv.target_key)));
        self.save(copier)
    }

    /// Takes the target keys out, once no failover can bring their old names back.
    pub fn close(&self, copier: &mut Copier<'_>, moves: &[Move]) -> Result<()> {
        copier.source.await_replicas()?;
        for mv in moves {
            lock(&self.0).remove(&digest(&mv.target_key));
        }
        self.save(copier)
    }

    fn save(&self, copier: &Copier<'_>) -> Result<()> {
        copier.job.lock.renew(("moving", Vec::from_iter(lock(&self.0).iter().map(String::as_str)).join(" ")))
    }
}
