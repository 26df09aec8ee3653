//! `keyschema diff`.

use std::{fmt::Write, path::PathBuf};

use anyhow::Result;
use clap::Args;
use keyschema_compiler::diff::{Change, Impact, diff};
use serde_json::json;

use crate::{
    Verdict, input,
    output::{self, Format},
};

/// Tells what a schema change does to stored keys and to calling code, and exits with 1 if it breaks either
#[derive(Args)]
#[command(
    after_help = "Example:\n  keyschema diff <(git show origin/main:schemas/shop.toml) schemas/shop.toml"
)]
pub struct Diff {
    /// The schema as it is in production
    old: PathBuf,
    /// The schema after the change
    new: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Diff {
    pub fn run(self) -> Result<Verdict> {
        let changes = diff(&input::description(&self.old)?, &input::description(&self.new)?);
        match self.format {
            Format::Human => output::print(&report(&changes)?)?,
            Format::Json => output::print_json(&json!({"changes": changes}))?,
        }
        Ok(Verdict::findings_if(changes.iter().any(|change| change.impact != Impact::Harmless)))
    }
}

fn report(changes: &[Change]) -> Result<String> {
    let mut text = String::new();
    for section in changes.chunk_by(|one, next| one.impact == next.impact) {
        text.push_str(match section[0].impact {
            Impact::Data => "Strands stored data\n",
            Impact::Code => "Breaks calling code\n",
            Impact::Harmless => "Harmless\n",
        });
        for change in section {
            writeln!(text, "  {}: {}", change.subject, change.message)?;
            if let Some(before) = &change.before {
                writeln!(text, "      before: {before}")?;
            }
            if let Some(after) = &change.after {
                writeln!(
                    text,
                    "      after:  {after}: {}",
                    if change.slot_moves == Some(true) { "the slot moves" } else { "the slot stays" }
                )?;
            }
            if let Some(lifetime) = &change.old_keys_live {
                writeln!(text, "      old keys live {lifetime}")?;
            }
        }
        text.push('\n');
    }
    let count = |impact| changes.iter().filter(|change| change.impact == impact).count();
    match changes {
        [] => text.push_str("no change to keys or generated code\n"),
        _ => writeln!(
            text,
            "changes that strand data: {}, that break code: {}, harmless: {}",
            count(Impact::Data),
            count(Impact::Code),
            count(Impact::Harmless)
        )?,
    }
    Ok(text)
}
