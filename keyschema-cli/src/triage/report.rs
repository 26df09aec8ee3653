//! What triage tells.

use std::fmt::{self, Display};

use keyschema_compiler::text::{count, show};
use serde::Serialize;

use super::{
    findings::{Failure, Finding, Findings},
    lines::Lines,
    logs::LogShape,
    remedy::Remedy,
    traffic::Counts,
};

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    pub lines: Lines,
    #[serde(flatten)]
    pub counts: &'a Counts,
    /// Commands, transactions and scripts.
    pub failing_operations: u64,
    /// Those of them that are in no finding, since there were too many kinds.
    pub ungrouped_operations: u64,
    pub findings: Vec<Row<'a>>,
    pub log_lines: Vec<LogShape>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    kind: Failure,
    commands: &'a [&'static str],
    shapes: Vec<String>,
    count: u64,
    /// Of the failing operations.
    share: f64,
    script: Option<String>,
    example: Vec<Key>,
    remedy: Remedy<'a>,
}

#[derive(Serialize)]
struct Key {
    key: String,
    slot: u16,
}

impl<'a> Row<'a> {
    pub fn new(finding: &'a Finding, findings: &Findings<'_>, failing: u64) -> Self {
        let remedy = Remedy::of(finding, findings);
        Self {
            kind: finding.failure,
            commands: &finding.commands,
            shapes: finding.classes.iter().map(|&class| findings.title(class)).collect(),
            count: finding.count,
            share: finding.count as f64 / failing as f64,
            script: (!finding.script.is_empty()).then(|| show(&finding.script)),
            example: remedy.example.iter().map(|key| Key { key: show(&key.bytes), slot: key.slot }).collect(),
            remedy,
        }
    }
}

impl Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (commands, script) = (
            self.commands.join(", "),
            self.script.as_ref().map(|name| format!(" {name}")).unwrap_or_default(),
        );
        let title = match self.kind {
            Failure::Command => commands,
            Failure::Transaction => format!("MULTI with {commands}"),
            Failure::ScriptKeys => format!("{commands}{script}, by its declared keys"),
            Failure::UndeclaredKey => format!("{commands}{script}, by a key that it does not declare"),
        };
        writeln!(f, "{title}: {}, {:.1}% of the failures", count(self.count, "time"), 100.0 * self.share)?;
        writeln!(f, "    keys     {}", self.shapes.join("  "))?;
        for (index, Key { key, slot }) in self.example.iter().enumerate() {
            let key = if key.is_empty() { "\"\"" } else { key };
            writeln!(f, "    {:<9}{key} (slot {slot})", if index == 0 { "example" } else { "" })?;
        }
        writeln!(f, "    remedy   {}", self.remedy.advice)?;
        self.remedy.patterns.iter().try_for_each(|pattern| writeln!(f, "             {pattern}"))
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (rank, row) in (1..).zip(&self.findings) {
            writeln!(f, "{rank}. {row}")?;
        }
        if !self.log_lines.is_empty() {
            writeln!(f, "Log lines with CROSSSLOT")?;
            self.log_lines.iter().try_for_each(|line| {
                writeln!(f, "{:>9} {:>5.1}%  {}", line.count, 100.0 * line.share, line.shape)
            })?;
            writeln!(f)?;
        }
        write!(f, "Read {}", count(self.lines.lines, "line"))?;
        if self.counts.commands > 0 || self.log_lines.is_empty() {
            write!(
                f,
                " with {}: {} would fail on a cluster by their keys",
                count(self.counts.commands, "command"),
                count(self.failing_operations, "operation")
            )?;
        }
        writeln!(f, ".")?;
        let places = format!(
            "could not be read, or tell of no command and no CROSSSLOT; the first at {}",
            show(self.lines.unreadable_at.join(", "))
        );
        for (number, noun, remark) in [
            (
                self.ungrouped_operations,
                "failing operation",
                "are not listed, since there were too many kinds",
            ),
            (
                self.counts.sort_patterns,
                "SORT command",
                "had a BY or GET pattern, which a cluster refuses unless it has the key's tag (Redis 7: always)",
            ),
            (
                self.counts.commands_in_other_databases,
                "command",
                "ran outside database 0, the only one of a Redis Cluster",
            ),
            (
                self.counts.unchecked_commands,
                "command",
                "could not be checked, since keyschema does not know them or their options",
            ),
            (self.lines.unreadable_lines, "line", &places),
        ] {
            if number > 0 {
                writeln!(f, "{} {remark}.", count(number, noun))?;
            }
        }
        Ok(())
    }
}
