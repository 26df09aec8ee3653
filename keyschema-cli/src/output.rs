//! Where results go.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::{Context, Result};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use keyschema_compiler::{Diagnostic, Style};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Json,
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&json(value)?)
}

pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `diagnostics` as they should look on `stream`.
pub fn rendered(diagnostics: &[Diagnostic], stream: &impl anstream::stream::RawStream) -> String {
    let style = if anstream::AutoStream::choice(stream) == anstream::ColorChoice::Never {
        Style::Plain
    } else {
        Style::Coloured
    };
    diagnostics.iter().map(|diagnostic| diagnostic.render(style) + "\n\n").collect()
}

pub fn eprint_diagnostics(diagnostics: &[Diagnostic]) {
    eprint(&rendered(diagnostics, &io::stderr()));
}

/// Replaces the file at `path` whole or not at all.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        // Through a link, so that the link stays one.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let existing = fs::metadata(&target).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(path, text);
        }
        let folder = std::path::absolute(&target)?.with_file_name("");
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        file.as_file().sync_all()?;
        Ok(file.persist(target).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A bar on standard error, if that is a terminal. `counts` is a template for how far it has come.
pub fn progress(total: Option<u64>, counts: &str) -> Result<ProgressBar> {
    let bar = match total {
        _ if !io::stderr().is_terminal() => ProgressBar::hidden(),
        Some(total) => ProgressBar::new(total)
            .with_style(ProgressStyle::with_template(&format!("{{bar:30}} {{percent}}%  {counts}"))?),
        None => ProgressBar::no_length()
            .with_style(ProgressStyle::with_template(&format!("{{spinner}} {counts}"))?),
    };
    Ok(bar.with_finish(ProgressFinish::AndClear))
}
