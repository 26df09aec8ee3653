//! `check --fix`.

use std::collections::HashSet;

use anyhow::{Context, Result};
use keyschema_compiler::{Diagnostic, Fix, Risk, Source, check, text::show};

use crate::output;

/// A fix can bring out a finding that the first one hid.
const MOST_ROUNDS: usize = 100;

pub struct Fixing {
    /// Each as it was found, before its own fix and after earlier ones.
    pub fixed: Vec<Diagnostic>,
    pub left: Vec<Diagnostic>,
}

pub fn renames_keys(diagnostic: &Diagnostic) -> bool {
    diagnostic.fixes.iter().any(|fix| fix.risk == Risk::RenamesKeys)
}

/// Makes fixes until none is left, and then saves the files that have changed.
pub fn fix(sources: &[Source], may_rename: bool) -> Result<Fixing> {
    let mut texts = Vec::from_iter(sources.iter().map(|source| source.text().to_owned()));
    let (mut fixed, mut earlier_texts) = (Vec::new(), HashSet::new());
    let left = loop {
        let found =
            check(sources.iter().zip(&texts).map(|(source, text)| source.with_text(text))).diagnostics;
        let mut chosen = Vec::<&Diagnostic>::new();
        for diagnostic in
            found.iter().filter(|found| !found.fixes.is_empty() && (may_rename || !renames_keys(found)))
        {
            let can_be_made = |fix: &Fix| {
                sources.iter().any(|source| source.name() == fix.location.file())
                    && !chosen.iter().flat_map(|other| &other.fixes).any(|other| fix.conflicts_with(other))
            };
            // A misspelt property may be there already under its right name.
            let keeps_it_toml = |guess: &Fix| {
                let fixes = chosen
                    .iter()
                    .chain([&diagnostic])
                    .flat_map(|found| &found.fixes)
                    .filter(|fix| fix.location.file() == guess.location.file());
                let text =
                    sources.iter().zip(&texts).find(|(source, _)| source.name() == guess.location.file());
                text.is_some_and(|(_, text)| Fix::apply(fixes, text).parse::<toml::Table>().is_ok())
            };
            if diagnostic
                .fixes
                .iter()
                .all(|fix| can_be_made(fix) && (fix.risk != Risk::Guess || keeps_it_toml(fix)))
            {
                chosen.push(diagnostic);
            }
        }
        let next = Vec::from_iter(sources.iter().zip(&texts).map(|(source, text)| {
            Fix::apply(
                chosen
                    .iter()
                    .flat_map(|found| &found.fixes)
                    .filter(|fix| fix.location.file() == source.name()),
                text,
            )
        }));
        earlier_texts.insert(texts.clone());
        // Two groups may each want a key to have their tag.
        if earlier_texts.contains(&next) || earlier_texts.len() > MOST_ROUNDS {
            break found;
        }
        fixed.extend(chosen.into_iter().cloned());
        texts = next;
    };
    let changed =
        sources.iter().zip(&texts).filter(|(source, text)| source.text() != *text).map(|(source, text)| {
            let path = source.path().filter(|path| {
                path.metadata().is_ok_and(|file| file.is_file() && !file.permissions().readonly())
            });
            Ok((
                path.with_context(|| {
                    format!("{} is read-only or no plain file, so nothing was fixed", source.name())
                })?,
                text.as_str(),
            ))
        });
    output::replace_files(&changed.collect::<Result<Vec<_>>>()?)?;
    Ok(Fixing { fixed, left })
}

/// A line for each edit.
pub fn in_words(fixed: &[Diagnostic]) -> String {
    let (mut text, mut told) = (String::new(), HashSet::new());
    for (diagnostic, fix) in
        fixed.iter().flat_map(|diagnostic| diagnostic.fixes.iter().map(move |fix| (diagnostic, fix)))
    {
        let (place, new) = (&fix.location, show(fix.replacement.trim_start_matches(',').trim()));
        let edit = if place.text().is_empty() {
            format!("added {new}")
        } else {
            format!("{} is now {new}", show(place.text()))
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
            show(place.file()),
            place.line()
        );
        if told.insert(line.clone()) {
            text += &line;
        }
    }
    text
}
