//! `keyschema docs`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use keyschema_compiler::emit::docs::Reference;

use crate::{Verdict, generated, input, output};

/// Writes the key reference of schemas
#[derive(Args)]
#[command(
    after_help = "Examples:\n  keyschema docs schemas/ --format html --out keys.html\n  keyschema docs schemas/shop.toml --out KEYS.md --check"
)]
pub struct Docs {
    /// Schema files or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// `json` is the checked schema as data [default: by the extension of --out, or else markdown]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write nothing, and exit with 1 if the file is out of date
    #[arg(long, requires = "out")]
    check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Markdown,
    Html,
    Json,
}

impl Docs {
    pub fn run(self) -> Result<Verdict> {
        let outcome = keyschema_compiler::check(input::sources(&self.paths)?);
        output::eprint_diagnostics(&outcome.diagnostics);
        let Some(schemas) = outcome.schemas() else {
            output::eprint("no docs were made, because a schema has errors\n");
            return Ok(Verdict::Findings);
        };
        let reference = Reference::new(schemas);
        let extension = self.out.as_ref().and_then(|out| out.extension()?.to_str()).unwrap_or_default();
        let text = match self
            .format
            .or_else(|| Format::from_str(extension, true).ok())
            .unwrap_or(Format::Markdown)
        {
            Format::Markdown => reference.markdown(),
            Format::Html => reference.html(),
            Format::Json => output::json(&reference)?,
        };
        generated::deliver(&text, self.out.as_deref(), self.check, &outcome)
    }
}
