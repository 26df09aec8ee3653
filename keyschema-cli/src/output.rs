//! Where results go.

use std::{
    fmt::Display,
    fs,
    io::{self, IsTerminal, Write},
    path::Path,
    sync::Mutex,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use keyschema_compiler::{Diagnostic, Style};
use keyschema_server::Progress;
use same_file::Handle;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Json,
}

/// Ignores a broken pipe, as when the output goes to `head`.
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

/// Fails if `out` is one of `inputs` under any name. `-` is standard input.
pub fn refuse_to_overwrite<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    // Opening a pipe to compare it would wait for its other end.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok())?;
    let Some(target) = open(out) else { return Ok(()) };
    for input in inputs {
        let input = if input.as_os_str() == "-" { Handle::stdin().ok() } else { open(input) };
        ensure!(
            input.as_ref() != Some(&target),
            "{} is an input, which --out would overwrite; name another file",
            out.display()
        );
    }
    Ok(())
}

/// Replaces the file at `path` whole or not at all.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, text).with_context(|| format!("cannot write {}", path.display()));
    }
    replace_files(&[(path, text)])
}

/// No file is replaced until the new text of each is on disk.
pub fn replace_files(files: &[(&Path, &str)]) -> Result<()> {
    let stage = |path: &Path, text: &str| -> io::Result<_> {
        // Resolve symlinks, so that the file is replaced and not the link.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = std::path::absolute(&target)?.with_file_name("");
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        fs::metadata(&target)
            .map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        file.as_file().sync_all()?;
        Ok((file, target))
    };
    let cause = |path: &Path| format!("cannot write {}", path.display());
    let staged: Vec<_> = files
        .iter()
        .map(|&(path, text)| stage(path, text).with_context(|| cause(path)))
        .collect::<Result<_>>()?;
    staged
        .into_iter()
        .try_for_each(|(file, target)| file.persist(&target).map(drop).with_context(|| cause(&target)))
}

/// Prints `report` in the form that the user has chosen.
pub fn print_report(report: &(impl Display + Serialize), format: Format) -> Result<()> {
    print(&formatted(report, format)?)
}

pub fn formatted(report: &(impl Display + Serialize), format: Format) -> Result<String> {
    match format {
        Format::Human => Ok(report.to_string()),
        Format::Json => json(report),
    }
}

/// A bar on standard error, if that is a terminal. `counts` is a template for how far it has come.
pub fn progress(total: Option<u64>, counts: &str) -> ProgressBar {
    let (bar, start) = match total {
        _ if !io::stderr().is_terminal() => return ProgressBar::hidden(),
        Some(total) => (ProgressBar::new(total), "{bar:30} {percent}% "),
        None => (ProgressBar::no_length(), "{spinner}"),
    };
    let style =
        ProgressStyle::with_template(&format!("{start} {counts}")).expect("the templates are constants");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Shows one scan after another, each with a bar of its own.
#[derive(Default)]
pub struct ScanBar(Mutex<Option<ProgressBar>>);

impl ScanBar {
    pub fn show(&self, title: &str, event: Progress) {
        let mut bar = keyschema_server::lock(&self.0);
        match event {
            Progress::Started(total) => *bar = Some(progress(total, &format!("{title} {{human_pos}} keys"))),
            Progress::Advanced(keys) => {
                if let Some(bar) = &*bar {
                    bar.inc(keys);
                }
            }
            Progress::Ended => *bar = None,
        }
    }
}
