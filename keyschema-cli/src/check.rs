//! `keyschema check`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use keyschema_compiler::{
    Diagnostic, Level,
    text::{count, show},
};
use serde_json::json;

use crate::{Verdict, fix, input, output};

/// Runs every rule on schema files, or on the schemas in folders
#[derive(Args)]
#[command(after_help = "Example:\n  keyschema check schemas/ --source src --deny-warnings")]
pub struct Check {
    /// Schema files or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also find the keys that are written by hand in this folder of code
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// `github` gives annotations for GitHub Actions
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Apply the fixes that rename no key, and report what is left
    #[arg(long)]
    fix: bool,
    /// Also apply the fixes that rename keys
    #[arg(long, requires = "fix")]
    rename_keys: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Github,
}

impl Check {
    pub fn run(self) -> Result<Verdict> {
        let sources = input::sources(&self.paths)?;
        let files = count(sources.len() as u64, "schema");
        let (fixed, mut outcome) = if self.fix {
            (
                fix::fix(sources, self.rename_keys)?.fixed,
                keyschema_compiler::check(input::sources(&self.paths)?),
            )
        } else {
            (Vec::new(), keyschema_compiler::check(sources))
        };
        let mut diagnostics = std::mem::take(&mut outcome.diagnostics);
        if let Some(schemas) = outcome.schemas().filter(|_| !self.source.is_empty()) {
            diagnostics.extend(keyschema_triage::hand_written_keys(
                schemas,
                &outcome.script_paths,
                &self.source,
            )?);
        }
        let errors = diagnostics.iter().filter(|found| found.level == Level::Error).count() as u64;
        let warnings = diagnostics.len() as u64 - errors;
        match self.format {
            Format::Json if self.fix => {
                output::print_json(&json!({"diagnostics": diagnostics, "fixed": fixed}))?
            }
            Format::Json => output::print_json(&json!({"diagnostics": diagnostics}))?,
            Format::Github => {
                output::eprint(&fix::in_words(&fixed));
                output::print(&diagnostics.iter().map(annotation).collect::<String>())?;
            }
            Format::Human => {
                let summary = match diagnostics.iter().min_by_key(|found| found.level) {
                    None => format!("{files} checked: no findings\n"),
                    Some(first) => format!(
                        "{files} checked: {}, {}. For the reason behind a rule: keyschema explain {}\n",
                        count(errors, "error"),
                        count(warnings, "warning"),
                        first.rule.name()
                    ),
                };
                let is_held_back =
                    self.fix && !self.rename_keys && diagnostics.iter().any(Diagnostic::renames_keys);
                let hint = if is_held_back {
                    "Fixes that would rename keys were not made; --rename-keys makes them.\n"
                } else {
                    ""
                };
                output::print(
                    &(fix::in_words(&fixed)
                        + &output::rendered(&diagnostics, &std::io::stdout())
                        + &summary
                        + hint),
                )?;
            }
        }
        Ok(Verdict::findings_if(errors > 0 || (self.deny_warnings && warnings > 0)))
    }
}

/// A workflow command of GitHub Actions.
fn annotation(diagnostic: &Diagnostic) -> String {
    let location = diagnostic.location();
    let file = show(location.file()).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
    let examples = diagnostic.examples.iter().map(|key| format!("example: {key}"));
    let notes = diagnostic.notes.iter().map(|note| format!("note: {note}"));
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let lines = [diagnostic.message.clone()].into_iter().chain(examples).chain(notes).chain(help);
    let message = lines.map(|line| line.replace('%', "%25")).collect::<Vec<_>>().join("%0A");
    format!(
        "::{} file={file},line={},col={},title={}::{message}\n",
        diagnostic.level.name(),
        location.line(),
        location.column(),
        diagnostic.rule.name()
    )
}
