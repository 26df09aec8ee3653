//! Takes in captures and logs, and concludes.

use std::io::{self, BufRead};

use anyhow::{Result, ensure};
use keyschema_compiler::analysis::matcher::Matcher;

use super::{
    baseline::Baseline,
    draft::draft,
    findings,
    layout::Layout,
    libraries::{self, Library},
    lines::Lines,
    load::Load,
    logs::Logs,
    operation::Failure,
    plan::Plan,
    report::{Detail, Outcome, Report, Row},
    traffic::Traffic,
};
use crate::output;

/// Which schema to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drafting {
    /// For the keys as they are.
    AsToday,
    /// For the keys under the plan.
    Tagged,
}

/// What the caller wants to know.
#[derive(Default)]
pub struct Options {
    pub(super) drafting: Option<Drafting>,
    pub(super) as_json: bool,
    pub(super) is_strict: bool,
    pub(super) nodes: Option<u16>,
    /// The name and text of further library files.
    pub(super) libraries: Vec<(String, String)>,
    pub(super) baseline: Baseline,
}

impl From<Option<Drafting>> for Options {
    fn from(drafting: Option<Drafting>) -> Self {
        Self { drafting, ..Self::default() }
    }
}

/// What has been learnt from the captures and logs so far.
pub struct Captures<'a> {
    schema: &'a Matcher<'a>,
    options: Options,
    libraries: Vec<Library>,
    lines: Lines,
    traffic: Traffic<'a>,
    logs: Logs,
}

/// What there is to tell about them.
pub struct Conclusion {
    /// Beside a draft, it has only the totals and the plan.
    pub report: String,
    /// A schema for their keys, if one was asked for.
    pub draft: Option<Result<String>>,
    pub(super) not_understood: Vec<String>,
    pub(super) has_findings: bool,
}

impl<'a> Captures<'a> {
    /// Keys are named by the families of `schema` where they fit one.
    ///
    /// # Errors
    /// If a library's file is not valid.
    pub fn new(schema: &'a Matcher<'a>, options: Options) -> Result<Self> {
        let mut traffic = Traffic::default();
        traffic.strict = Some(schema).filter(|schema| options.is_strict && !schema.families().is_empty());
        Ok(Self {
            schema,
            libraries: libraries::load(&options.libraries)?,
            options,
            lines: Lines::default(),
            traffic,
            logs: Logs::default(),
        })
    }

    /// Takes in one file, which the report calls `name`.
    ///
    /// # Errors
    /// Those of `input`.
    pub fn read(&mut self, name: &str, input: impl BufRead) -> io::Result<()> {
        self.lines.read(name, input, &mut self.traffic, &mut self.logs)
    }

    pub(super) fn has_keys(&self) -> bool {
        self.traffic.inventory.uses > 0 || self.traffic.counts.unchecked_commands > 0
    }

    /// Makes the plan, and writes the report.
    ///
    /// # Errors
    /// If the JSON cannot be written.
    pub fn conclude(self) -> Result<Conclusion> {
        let (Traffic { inventory, samples, counts, .. }, Options { drafting, baseline, nodes, .. }) =
            (&self.traffic, &self.options);
        let layout = Layout::new(inventory, samples, self.schema, &self.libraries);
        let plan = Plan::new(&layout);
        let [new, known] = [false, true].map(|is_known| {
            findings::ranked(&layout, &plan, |case| {
                case.failure.is_some() && baseline.has(case, &layout) == is_known
            })
        });
        let failed = layout.cases.iter().filter(|case| case.failure.is_some_and(Failure::fails_on_a_cluster));
        let failing = samples.ungrouped + failed.map(|case| case.weight).sum::<u64>();
        let [findings, known_findings] = [&new, &known]
            .map(|list| list.iter().map(|finding| Row::new(finding, &layout, &plan, failing)).collect());
        let (known_log_lines, log_lines) =
            self.logs.ranked().into_iter().partition(|row| baseline.has_log_row(&row.shape));
        let report = Report {
            lines: &self.lines,
            counts,
            failing_operations: failing,
            ungrouped_operations: samples.ungrouped,
            plan: Outcome::new(&layout, &plan, failing),
            load: Load::new(&layout, &plan, nodes.unwrap_or(3)),
            findings,
            log_lines,
            known_findings,
            known_log_lines,
            detail: Detail {
                findings: drafting.is_none(),
                each_node: nodes.is_some(),
                load: inventory.uses >= 50,
            },
        };

        let accepted =
            counts.unknown_commands.iter().filter(|(name, _)| baseline.unknown_commands.contains_key(*name));
        let unchecked = counts.unchecked_commands + counts.unchecked_transactions
            - accepted.map(|(_, times)| times).sum::<u64>();
        let has_findings = !(new.is_empty() && report.log_lines.is_empty())
            || samples.ungrouped > 0
            || (counts.sort_patterns > 0 && baseline.sort_patterns == 0)
            || (self.options.is_strict && unchecked > 0);
        let draft = drafting.map(|drafting| {
            ensure!(counts.commands > 0, "a draft needs a MONITOR capture, and the input has no command");
            draft(&layout, &plan, &new, drafting == Drafting::Tagged)
        });
        Ok(Conclusion {
            report: if self.options.as_json { output::json(&report)? } else { report.to_string() },
            draft,
            not_understood: self.lines.files_not_understood.clone(),
            has_findings,
        })
    }
}
