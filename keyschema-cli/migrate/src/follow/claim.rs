//! Remembers across a kill which keys at the target are copies.
//!
//! The copies that a killed `--follow` leaves go stale, and look like keys that another client wrote. A claim is a
//! file that lists the other clients' keys, so that the same command, run again, may overwrite and delete the rest.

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

/// An older claim is ignored, since an application may have started to use the target.
const LIFETIME: Duration = Duration::from_secs(3600);
/// An unchanged claim is saved again this often, since its age is read from the file's modification time.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(60);

pub struct Claim {
    path: Option<PathBuf>,
    saved: Option<(Instant, ClaimFile)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ClaimFile {
    /// The claim is void once these have changed.
    foreign_write_counts: Vec<String>,
    /// The target keys that another client has written.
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

    /// The foreign keys saved by an earlier run. `None` if there is no fresh claim, or if the target's command
    /// counts show that another client has written since.
    pub fn resume(&self, target: &Counts) -> Option<Vec<Key>> {
        let path = self.path.as_ref()?;
        let is_fresh = fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default() < LIFETIME;
        let contents: ClaimFile = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (is_fresh && contents.foreign_write_counts == target.foreign_writes()).then_some(contents.foreign)
    }

    /// Saves the claim if it has changed or is due. After an error, the run goes on without a claim.
    pub fn renew<'k>(
        &mut self,
        target: &Counts,
        foreign: impl Iterator<Item = &'k Key> + Clone,
    ) -> Result<()> {
        let foreign_write_counts = target.foreign_writes();
        let is_current = |(at, saved): &(Instant, ClaimFile)| {
            at.elapsed() < RENEWAL_INTERVAL
                && saved.foreign_write_counts == foreign_write_counts
                && saved.foreign.iter().eq(foreign.clone())
        };
        let Some(path) = self.path.as_ref().filter(|_| !self.saved.as_ref().is_some_and(is_current)) else {
            return Ok(());
        };
        let contents = ClaimFile { foreign_write_counts, foreign: foreign.cloned().collect() };
        let save = || -> Result<()> {
            let folder = path.with_file_name("");
            fs::create_dir_all(&folder)?;
            let file = tempfile::NamedTempFile::new_in(folder)?;
            serde_json::to_writer(&file, &contents)?;
            Ok(file.persist(path)?.sync_all()?)
        };
        let saved = save().with_context(|| format!("cannot write {}", path.display()));
        self.saved = Some((Instant::now(), contents));
        saved.inspect_err(|_| self.release())
    }

    pub fn release(&mut self) {
        let _ = self.path.take().map(fs::remove_file);
    }
}
