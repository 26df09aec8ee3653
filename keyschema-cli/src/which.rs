//! `keyschema which`.

use std::{ffi::OsString, io::BufRead, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indexmap::IndexMap;
use keyschema_compiler::{
    ExampleKey,
    analysis::lookup::{Answer, Facts, Lookup, Near},
    text::show,
};
use keyschema_runtime::slot;
use serde::Serialize;

use crate::{
    Verdict, input,
    output::{self, Format},
};

/// Tells which family a key belongs to, with its values, owner and slot
#[derive(Args)]
#[command(after_help = "\
Examples:
  keyschema which schemas/ 'order:{20240002}:status'
  redis-cli --scan | keyschema which schemas/")]
pub struct Which {
    /// A schema file or folder
    path: PathBuf,
    /// Keys, bare or in quotes, or lines of MONITOR. With none, or with `-`, they are read from standard input, one per line
    #[arg(value_name = "KEY")]
    keys: Vec<OsString>,
    /// The output format
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    key: ExampleKey,
    #[serde(flatten)]
    facts: Facts<'a>,
    fields: IndexMap<&'a str, String>,
    also: Vec<&'a str>,
    nearest: Vec<Near<'a>>,
}

impl Which {
    pub fn run(self) -> Result<Verdict> {
        let schemas = input::descriptions(&[self.path])?;
        let lookup = Lookup::new(&schemas);
        let (mut entries, mut answered, mut has_undeclared) = (Vec::new(), 0, false);
        let mut tell = |text: &[u8]| -> Result<()> {
            for answer in lookup.answers(text) {
                has_undeclared |= answer.facts.family.is_none();
                answered += 1;
                if self.format == Format::Human {
                    let gap = if answered > 1 { "\n" } else { "" };
                    output::print(&format!("{gap}{}", in_words(&answer, schemas.len() > 1)))?;
                } else {
                    let Answer { key, facts, fields, also, nearest } = answer;
                    let fields = fields.into_iter().collect();
                    entries.push(Entry { key: ExampleKey(key), facts, fields, also, nearest });
                }
            }
            Ok(())
        };
        for key in if self.keys.is_empty() { vec!["-".into()] } else { self.keys } {
            if key != "-" {
                tell(key.as_encoded_bytes())?;
                continue;
            }
            for line in std::io::stdin().lock().split(b'\n') {
                let line = line.context("cannot read standard input")?;
                let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
                match line.strip_suffix(b"\r").unwrap_or(line) {
                    [] => {}
                    line => tell(line)?,
                }
            }
        }
        ensure!(answered > 0, "the input has no keys");
        if self.format == Format::Json {
            output::print_json(&IndexMap::from([("keys", entries)]))?;
        }
        Ok(Verdict::findings_if(has_undeclared))
    }
}

fn in_words(answer: &Answer<'_>, names_the_file: bool) -> String {
    let Answer { key, facts, .. } = answer;
    let mut rows = vec![("family", facts.family.unwrap_or("none: it is undeclared").to_owned())];
    rows.extend(facts.file.filter(|_| names_the_file).map(|file| ("schema", show(file))));
    rows.extend(answer.fields.iter().map(|(name, value)| ("field", format!("{name} = {}", show(value)))));
    rows.push(("slot", slot(key).to_string()));
    rows.extend(facts.rows());
    rows.extend(answer.also.iter().map(|&family| ("also fits", family.to_owned())));
    rows.extend(answer.nearest.iter().map(|near| {
        let position = if near.at == 0 {
            "at the start".to_owned()
        } else {
            format!("after `{}`", show(&key[..near.at]))
        };
        ("near", format!("{}, {}: {position} it needs {}", near.family, show(&near.pattern), near.expected))
    }));
    let lines = rows.into_iter().map(|(label, text)| format!("  {label:<9}  {text}\n"));
    format!("{}\n{}", show(key), lines.collect::<String>())
}
