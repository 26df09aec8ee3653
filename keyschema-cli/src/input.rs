//! Finds and reads the schemas that a command is given.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use keyschema_compiler::{Description, Source};
use walkdir::{DirEntry, WalkDir};

use crate::output;

fn read(path: &Path) -> Result<Source> {
    let name = path.display().to_string();
    tracing::debug!(file = ?name, "reading");
    Source::read(path, &name).with_context(|| format!("cannot read {name}"))
}

/// The files among `paths`, and the schemas in the folders among them. Each is read once.
pub fn sources(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let (mut sources, mut seen) = (Vec::new(), BTreeSet::new());
    let mut add = |path: &Path, source| {
        if seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            sources.push(source);
        }
    };
    for path in paths {
        if !path.is_dir() {
            add(path, read(path)?);
            continue;
        }
        let is_skipped = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() > 0 && (name.starts_with('.') || name == "target" || name == "node_modules")
        };
        let mut found = false;
        for entry in
            WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_skipped(entry))
        {
            let file = entry?.into_path();
            if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
                && file.is_file()
            {
                let source = read(&file)?;
                if keyschema_compiler::may_be_schema(&source) {
                    add(&file, source);
                    found = true;
                }
            }
        }
        ensure!(found, "there is no schema in {}", path.display());
    }
    Ok(sources)
}

/// Reads a schema without enforcing the rules, since one that describes existing keys may break them.
fn described(source: Source) -> Result<Description> {
    let name = source.name().to_owned();
    keyschema_compiler::describe(source).or_else(|errors| {
        output::eprint_diagnostics(&errors);
        bail!("{name} is not a valid schema")
    })
}

pub fn description(path: &Path) -> Result<Description> {
    described(read(path)?)
}

pub fn descriptions(paths: &[PathBuf]) -> Result<Vec<Description>> {
    sources(paths)?.into_iter().map(described).collect()
}
