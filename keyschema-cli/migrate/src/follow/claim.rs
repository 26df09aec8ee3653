//! Remembers across a kill which keys at the target are copies.
//!
//! The copies that a killed `--follow` leaves go stale, and look like anyone's keys. This file says that all but the
//! names in it are that run's own, so that the same command may overwrite and delete them.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::counts::Counts;
use keyschema_server::Key;

/// After this long without a run, the target may well be in use.
const LIFETIME: Duration = Duration::from_secs(3600);

pub struct Claim {
    path: Option<PathBuf>,
    saved: Option<(Instant, Terms)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Terms {
    /// The claim is void once these have changed.
    foreign_write_counts: Vec<String>,
    foreign: Vec<Key>,
}

impl Claim {
    /// A claim that is kept in `folder`, if there is one. `run` is what makes two runs the same.
    pub fn new(folder: Option<&Path>, run: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        run.hash(&mut hasher);
        let name = format!("following-{:016x}.json", hasher.finish());
        Self { path: folder.map(|folder| folder.join(name)), saved: None }
    }

    /// The names that are not the earlier run's, if there was one, and nobody is seen to have written since.
    pub fn resume(&self, target: &Counts) -> Option<Vec<Key>> {
        let path = self.path.as_ref()?;
        let is_fresh = fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default() < LIFETIME;
        let terms: Terms = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (is_fresh && terms.foreign_write_counts == target.foreign_writes()).then_some(terms.foreign)
    }

    /// If that fails, the run goes on without a claim.
    pub fn renew<'k>(
        &mut self,
        target: &Counts,
        foreign: impl Iterator<Item = &'k Key> + Clone,
    ) -> Result<()> {
        let foreign_write_counts = target.foreign_writes();
        let is_current = |(at, saved): &(Instant, Terms)| {
            at.elapsed() < LIFETIME / 60
                && saved.foreign_write_counts == foreign_write_counts
                && saved.foreign.iter().eq(foreign.clone())
        };
        let Some(path) = self.path.as_ref().filter(|_| !self.saved.as_ref().is_some_and(is_current)) else {
            return Ok(());
        };
        let terms = Terms { foreign_write_counts, foreign: foreign.cloned().collect() };
        let save = || -> Result<()> {
            let folder = path.with_file_name("");
            fs::create_dir_all(&folder)?;
            let file = tempfile::NamedTempFile::new_in(folder)?;
            serde_json::to_writer(&file, &terms)?;
            Ok(file.persist(path)?.sync_all()?)
        };
        let saved = save().with_context(|| format!("cannot write {}", path.display()));
        self.saved = Some((Instant::now(), terms));
        saved.inspect_err(|_| self.release())
    }

    pub fn release(&mut self) {
        let _ = self.path.take().map(fs::remove_file);
    }
}
