//! The files of the user's own code.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Context, Result, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};
use keyschema_server::lock;

use super::lexer::Syntax;

/// Folders of others' code, and of what a build has made, whether git ignores them or not.
const FOREIGN_FOLDERS: [&str; 12] = [
    ".git",
    ".venv",
    "venv",
    "site-packages",
    "node_modules",
    "bower_components",
    "vendor",
    "third_party",
    "Pods",
    "target",
    "dist",
    "__pycache__",
];
/// Nobody writes a bigger file by hand.
const MAX_BYTES: u64 = 2 << 20;

/// `vendor` and `target` are usual names for those too.
fn is_java_package(folder: &DirEntry) -> bool {
    let is_class = |path: &Path| path.extension().is_some_and(|own| own == "java" || own == "kt");
    let has_class =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().any(|file| is_class(&file.path()));
    folder.path().ancestors().take(folder.depth().min(2)).any(has_class)
}

/// The text of a file, which is UTF-8 unless it starts with the mark of UTF-16.
pub fn text_of(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// What `read` gives for each source file under `roots`, in the order of their paths.
pub fn read_all<T: Send>(
    roots: &[PathBuf],
    read: impl Fn(&Path, &[u8], Syntax) -> Option<T> + Sync,
) -> Result<Vec<T>> {
    let results = Mutex::new(Vec::new());
    let visit = |entry: DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let extension =
            if name.starts_with(".env") { "env" } else { name.rsplit_once('.').map_or("", |(_, last)| last) };
        let is_code = path.is_file() && !name.ends_with(".min.js") && !name.ends_with("-lock.json");
        let Some(syntax) = Syntax::of(extension).filter(|_| is_code) else { return Ok(None) };
        let text = text_of(path)?.into_bytes();
        anyhow::Ok((!text.contains(&0)).then(|| (path.to_owned(), read(path, &text, syntax))))
    };
    for root in roots {
        root.metadata().with_context(|| format!("cannot read {}", root.display()))?;
        let before = lock(&results).len();
        let mut walk = WalkBuilder::new(root);
        // What a folder above ignores is no guide to a folder that the user has named.
        walk.hidden(false).parents(false).require_git(false).git_global(false).max_filesize(Some(MAX_BYTES));
        walk.filter_entry(|entry| {
            entry.depth() == 0
                || !FOREIGN_FOLDERS.iter().any(|name| entry.file_name() == *name)
                || is_java_package(entry)
        });
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let result = entry.map_err(anyhow::Error::from).and_then(visit).transpose();
                lock(&results).extend(result);
                WalkState::Continue
            })
        });
        ensure!(lock(&results).len() > before, "{} has no source files", root.display());
    }
    let mut results = std::mem::take(&mut *lock(&results)).into_iter().collect::<Result<Vec<_>>>()?;
    results.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(results.into_iter().filter_map(|(_, result)| result).collect())
}
