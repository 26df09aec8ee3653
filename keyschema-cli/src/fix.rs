//! `check --fix`.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result};
use keyschema_compiler::{
    Diagnostic, Risk, Source,
    fixing::{self, Fixed},
    text::show,
};

use crate::output;

/// Makes the fixes, and saves the files that have changed.
pub fn fix(sources: Vec<Source>, may_rename_keys: bool) -> Result<Fixed> {
    let result = fixing::fix(sources.clone(), may_rename_keys);
    let mut changed = Vec::new();
    for (_, source) in
        sources.iter().zip(&result.sources).filter(|(before, after)| before.text() != after.text())
    {
        let is_writable =
            |path: &&Path| path.metadata().is_ok_and(|file| file.is_file() && !file.permissions().readonly());
        let path = source.path().filter(is_writable);
        let path = path.with_context(|| {
            format!("{} is read-only or no plain file, so nothing was fixed", source.name())
        })?;
        changed.push((path, source.text()));
    }
    output::replace_files(&changed)?;
    Ok(result)
}

/// A line for each edit.
pub fn in_words(fixed: &[Diagnostic]) -> String {
    let (mut text, mut printed) = (String::new(), HashSet::new());
    for (diagnostic, fix) in
        fixed.iter().flat_map(|diagnostic| diagnostic.fixes.iter().map(move |fix| (diagnostic, fix)))
    {
        let (location, new) = (&fix.location, show(fix.replacement.trim_start_matches(',').trim()));
        let edit = if location.text().is_empty() {
            format!("added {new}")
        } else {
            format!("{} is now {new}", show(location.text()))
        };
        let risk = match fix.risk {
            Risk::None => "",
            Risk::Guess => " (a guess at what was meant)",
            Risk::RefusesValues => {
                " (the field now refuses some values; `keyschema audit` shows whether stored keys have them)"
            }
            Risk::RenamesKeys => " (this renames keys; `keyschema migrate` moves the stored ones)",
        };
        let line = format!(
            "fixed [{}] {}:{}: {edit}{risk}\n",
            diagnostic.rule.name(),
            show(location.file()),
            location.line()
        );
        if printed.insert(line.clone()) {
            text += &line;
        }
    }
    text
}
