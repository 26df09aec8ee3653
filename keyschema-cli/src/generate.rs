//! `keyschema generate`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use keyschema_compiler::emit::languages::{Ids, Language};

use crate::{Verdict, generated, input, output};

/// Writes a schema's key constructors in Java, Go, TypeScript or Python
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema generate keys.toml --lang java --package com.example.shop --out src/main/java/com/example/shop/Keys.java
  keyschema generate keys.toml --lang python --out shop/keys.py --check")]
pub struct Generate {
    /// The schema file
    schema: PathBuf,
    /// The language to write
    #[arg(long, value_enum)]
    lang: Lang,
    /// The package, in Java or Go [default: none in Java, `keys` in Go]
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Give each field a type of its own, so that an order's id does not compile as a user's
    #[arg(long)]
    typed_ids: bool,
    /// Write to this file, not to standard output. In Java, it names the class
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write nothing, and exit with 1 if the file is out of date
    #[arg(long, requires = "out")]
    check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lang {
    Java,
    Go,
    #[value(name = "typescript")]
    TypeScript,
    Python,
}

impl Generate {
    pub fn run(self) -> Result<Verdict> {
        let package = self.package.as_deref();
        ensure!(
            package.is_none() || matches!(self.lang, Lang::Java | Lang::Go),
            "--package is for Java and Go; in this language, --out names the module"
        );
        // A device such as /dev/stdout has no class in its name.
        let source_file =
            self.out.as_ref().filter(|out| out.extension().is_some_and(|extension| extension == "java"));
        let language = match self.lang {
            Lang::Java => Language::Java {
                package,
                class: source_file
                    .and_then(|out| out.file_stem())
                    .map_or(Some("Keys"), |stem| stem.to_str())
                    .context("--out must be named after a class")?,
            },
            Lang::Go => Language::Go { package: package.unwrap_or("keys") },
            Lang::TypeScript => Language::TypeScript,
            Lang::Python => Language::Python,
        };
        if let Some(name) = language.invalid_name() {
            match package == Some(name) {
                true => bail!("--package: `{name}` is not a valid package name in this language"),
                false => bail!(
                    "--out names the class, and `{name}` is not a valid class name or is one that the code uses"
                ),
            }
        }
        ensure!(
            !self.schema.is_dir(),
            "{} is a folder; each schema gives a file of its own",
            self.schema.display()
        );
        let outcome = keyschema_compiler::check(input::sources(std::slice::from_ref(&self.schema))?);
        output::eprint_diagnostics(&outcome.diagnostics);
        let Some([schema]) = outcome.schemas() else {
            output::eprint("no code was made, because the schema has errors\n");
            return Ok(Verdict::Findings);
        };
        let ids = if self.typed_ids { Ids::Typed } else { Ids::Plain };
        generated::deliver(&language.generate(schema, ids), self.out.as_deref(), self.check, &outcome)
    }
}
