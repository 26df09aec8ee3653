//! `keyschema docs`.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use keyschema_compiler::{docs::Reference, text::show};

use crate::{Verdict, input, output};

/// Writes the key reference of schemas
#[derive(Args)]
#[command(
    after_help = "Examples:\n  keyschema docs schemas/ --format html --out keys.html\n  keyschema docs schemas/shop.toml --out KEYS.md --check"
)]
pub struct Docs {
    /// Schema files or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// `json` is the checked model [default: by the extension of --out, or else markdown]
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
        let checked = keyschema_compiler::check(input::sources(&self.paths)?);
        output::eprint_diagnostics(&checked.diagnostics);
        let Some(schemas) = checked.schemas() else {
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
        match &self.out {
            None => output::print(&text)?,
            Some(out) if self.check => return compare(out, &text),
            Some(out) => {
                let real = out.canonicalize().ok();
                let is_input = real.is_some()
                    && schemas.iter().any(|schema| Path::new(schema.file()).canonicalize().ok() == real);
                ensure!(!is_input, "{} is a schema; the docs would overwrite it", out.display());
                output::write_file(out, &text)?;
            }
        }
        Ok(Verdict::Fine)
    }
}

fn compare(path: &Path, fresh: &str) -> Result<Verdict> {
    let problem = match std::fs::read(path) {
        // A checkout on Windows may have changed the line ends.
        Ok(saved) if String::from_utf8_lossy(&saved).lines().eq(fresh.lines()) => return Ok(Verdict::Fine),
        Ok(_) => "is out of date",
        Err(error) if error.kind() == ErrorKind::NotFound => "does not exist",
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    output::eprint(&format!(
        "{} {problem}: run the same command without --check\n",
        show(path.display().to_string())
    ));
    Ok(Verdict::Findings)
}
