//! Decides whether an earlier report already has a finding for an operation.
//!
//! Keys are matched against that report's shapes, since different captures may yield different shapes for one key.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_compiler::text::show;
use regex::Regex;
use serde::Deserialize;

use super::{
    layout::{Layout, SampledOp},
    operation::Failure,
};
use crate::shapes::Kind;

/// The findings of an earlier report, which are accepted.
#[derive(Default, Deserialize)]
pub struct Baseline {
    findings: Vec<Known>,
    #[serde(default)]
    known_findings: Vec<Known>,
    #[serde(default)]
    log_lines: Vec<LogRow>,
    #[serde(default)]
    known_log_lines: Vec<LogRow>,
    #[serde(default)]
    pub(crate) sort_patterns: u64,
    #[serde(default)]
    pub(crate) unknown_commands: BTreeMap<String, u64>,
    #[serde(default)]
    pub(crate) node_local_commands: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct Known {
    kind: Failure,
    commands: BTreeSet<String>,
    shapes: Vec<Shape>,
    #[serde(default)]
    mixed: bool,
    remedy: Remedy,
}

#[derive(Deserialize)]
struct Remedy {
    library: Option<String>,
    namespace: Option<String>,
}

#[derive(Deserialize)]
struct LogRow {
    shape: String,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Shape(String, Regex);

impl TryFrom<String> for Shape {
    type Error = regex::Error;

    fn try_from(shape: String) -> Result<Self, regex::Error> {
        let mut pieces = shape.split('<');
        let mut expression = regex::escape(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (field, text) = piece.split_once('>').unwrap_or(("", piece));
            expression += match Kind::named(field) {
                _ if field.is_empty() => "<?",
                Some(Kind::Id) => "[0-9]+",
                Some(Kind::Ip | Kind::Bytes | Kind::JavaHeader) => ".+",
                _ => "[^:{}]+",
            };
            expression += &regex::escape(text);
        }
        Ok(Self(shape, Regex::new(&format!("^{expression}$"))?))
    }
}

impl Baseline {
    /// Reads an earlier JSON report.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
    }

    pub(crate) fn has(&self, op: &SampledOp<'_>, layout: &Layout<'_>) -> bool {
        let mut known = self.findings.iter().chain(&self.known_findings);
        if let Some(owner) = layout.owner_of(op).filter(|_| op.is_about_slots())
            && known.clone().any(|known| {
                known.remedy.library.as_ref().or(known.remedy.namespace.as_ref())
                    == Some(&layout.installations[owner].library.name)
            })
        {
            return true;
        }
        let commands: BTreeSet<_> =
            op.operation.commands.iter().map(|command| command.name.to_owned()).collect();
        known.any(|known| {
            if Some(known.kind) != op.failure
                || !(known.commands == commands || (known.mixed && known.commands.is_superset(&commands)))
            {
                return false;
            }
            let keys: Vec<_> = op
                .keys
                .iter()
                .map(|&key| (layout.family_of(key).title(), show(layout.keys[key].bytes)))
                .collect();
            let fits = |Shape(title, regex): &Shape, (family, key): &(String, String)| {
                title == family || regex.is_match(key)
            };
            keys.iter().all(|key| known.shapes.iter().any(|shape| fits(shape, key)))
                && (known.mixed || known.shapes.iter().all(|shape| keys.iter().any(|key| fits(shape, key))))
        })
    }

    pub(crate) fn has_log_row(&self, shape: &str) -> bool {
        self.log_lines.iter().chain(&self.known_log_lines).any(|row| row.shape == shape)
    }
}
