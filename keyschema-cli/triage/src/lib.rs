//! Finds what would fail on a cluster. It serves the `keyschema` command, and has no stable API.
//!
//! [`Captures`] reads MONITOR captures and logs: capture, operations, families, plan, report. [`audit`] looks at the
//! keys that a live server stores.
#![deny(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

pub mod audit;
mod monitor;
mod shapes;

// One pass over the input keeps what the rest needs, in bounded memory.
mod capture;
mod inventory;
mod lines;
mod logs;
mod no_cluster;
mod operation;
mod refusals;
mod samples;
mod traffic;
mod transactions;

// What was kept is sorted into families, and the plan is made and reported.
mod baseline;
mod clients;
mod draft;
mod findings;
mod layout;
mod libraries;
mod load;
mod plan;
mod remedy;
mod report;
mod source;

use std::{
    io::{self, BufRead},
    path::PathBuf,
    rc::Rc,
};

use anyhow::{Result, ensure};
use keyschema_compiler::analysis::matcher::Matcher;

pub use self::{
    baseline::Baseline, clients::Client, monitor::Monitor, report::Report, source::hand_written_keys,
};
use self::{
    clients::Effect,
    draft::draft,
    layout::Layout,
    libraries::Library,
    lines::Lines,
    load::Load,
    logs::Logs,
    operation::Failure,
    plan::Plan,
    refusals::Refusals,
    report::{Detail, Outcome, Row},
    traffic::Traffic,
};

/// The smallest cluster.
const DEFAULT_NODES: u16 = 3;
/// With fewer key accesses than this, shares of the traffic are too noisy to show.
const MIN_USES_FOR_LOAD: u64 = 50;

/// Which schema to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drafting {
    /// For the keys as they are.
    Unchanged,
    /// For the keys under the plan.
    Tagged,
}

/// What the caller wants to know.
#[derive(Default)]
pub struct Options {
    /// Also write a schema.
    pub drafting: Option<Drafting>,
    /// What could not be checked is a finding.
    pub is_strict: bool,
    /// With a schema, undeclared keys and wrong types are findings.
    pub checks_schema: bool,
    /// The folders of the user's code.
    pub sources: Vec<PathBuf>,
    /// The client that the code uses.
    pub client: Option<&'static Client>,
    /// Show the load on each master of a cluster of this size.
    pub nodes: Option<u16>,
    /// The name and text of further library files.
    pub libraries: Vec<(String, String)>,
    /// Accepted findings, which do not fail the run.
    pub baseline: Baseline,
}

/// What has been learnt from the captures and logs so far.
pub struct Captures<'a> {
    schema: &'a Matcher<'a>,
    options: Options,
    libraries: Vec<Rc<Library>>,
    lines: Lines,
    traffic: Traffic<'a>,
    logs: Logs,
    /// If a cluster was watched: its number of masters, and what they have refused.
    cluster: Option<(usize, Refusals)>,
}

/// The result of a triage.
pub struct Conclusion {
    /// If a draft was requested, its text has only the totals and the plan.
    pub report: Report,
    /// A schema for the captured keys, if one was requested.
    pub draft: Option<Result<String>>,
}

impl<'a> Captures<'a> {
    /// Keys are named by the families of `schema` where they fit one.
    ///
    /// # Errors
    /// If a library's file is not valid.
    pub fn new(schema: &'a Matcher<'a>, options: Options) -> Result<Self> {
        let mut traffic = Traffic::default();
        traffic.strict = Some(schema).filter(|schema| options.checks_schema && !schema.families().is_empty());
        traffic.transactions.are_refused = options.client.is_some_and(|client| client.refuses_multi);
        Ok(Self {
            schema,
            libraries: libraries::load(&options.libraries)?,
            options,
            lines: Lines::default(),
            traffic,
            logs: Logs::default(),
            cluster: None,
        })
    }

    /// Takes in one file, which the report calls `name`.
    ///
    /// # Errors
    /// If reading `input` fails.
    pub fn read(&mut self, name: &str, input: impl BufRead) -> io::Result<()> {
        self.lines.read(name, input, &mut self.traffic, &mut self.logs)
    }

    /// Takes in the MONITOR of one node, which may have had nothing to do.
    fn read_node(&mut self, input: impl BufRead) -> io::Result<()> {
        self.read("MONITOR", input).map(|()| self.lines.files_not_understood.clear())
    }

    /// Takes in the cross-slot errors that a watched command has printed.
    ///
    /// # Errors
    /// If reading `input` fails.
    pub fn read_output(&mut self, input: impl BufRead) -> io::Result<()> {
        self.logs.needs_wording = self.cluster.iter().all(|(_, refused)| refused.cross_slot == 0);
        Lines::default().read("", input, &mut Traffic::default(), &mut self.logs)
    }

    /// Whether any command so far had a key, or may have had one.
    pub fn has_keys(&self) -> bool {
        self.traffic.inventory.uses > 0
            || self.traffic.counts.unchecked_commands > 0
            || !self.logs.is_empty()
            || self.cluster.iter().any(|(_, refused)| refused.total() > 0)
    }

    /// Makes the plan, and the report.
    ///
    /// # Errors
    /// If the user's code cannot be read.
    pub fn conclude(mut self) -> Result<Conclusion> {
        self.traffic.judge_listeners(self.cluster.as_ref().map(|&(masters, _)| masters));
        let (
            Traffic { inventory, samples, counts, .. },
            Options { drafting, baseline, nodes, client, sources, .. },
        ) = (&self.traffic, &self.options);
        let layout = Layout::new(inventory, samples, self.schema, &self.libraries, sources)?;
        tracing::debug!(keys = layout.keys.len(), families = layout.families.len(), "sorted the keys");
        let plan = Plan::new(&layout);
        tracing::debug!(tags = plan.taggings.len(), "made the plan");
        let [new, known] = [false, true].map(|is_known| {
            findings::ranked(&layout, &plan, |op| {
                op.failure.is_some() && baseline.has(op, &layout) == is_known
            })
        });
        let failed = layout.ops.iter().filter(|op| op.failure.is_some_and(Failure::fails_on_a_cluster));
        let failing = samples.ungrouped + failed.map(|op| op.weight).sum::<u64>();
        let [findings, known_findings] = [&new, &known].map(|list| {
            list.iter().map(|finding| Row::new(finding, &layout, &plan, failing, *client)).collect()
        });
        let (known_log_lines, log_lines) =
            self.logs.ranked().into_iter().partition(|row| baseline.has_log_row(&row.shape));
        let mut report =
            Report {
                has_findings: false,
                client: client.map(|client| &client.title[..]),
                ownership_assumed: sources.is_empty(),
                wrong_node_local_commands: Vec::from_iter(counts.node_local_commands.keys().copied().filter(
                    |name| client.is_some_and(|client| client.effect_of(name) == Effect::SilentlyWrong),
                )),
                refused: self.cluster.map(|(_, refused)| refused),
                lines: self.lines,
                counts: counts.clone(),
                failing_operations: failing,
                ungrouped_operations: samples.ungrouped,
                plan: Outcome::new(&layout, &plan, failing),
                load: Load::new(&layout, &plan, nodes.unwrap_or(DEFAULT_NODES)),
                findings,
                log_lines,
                known_findings,
                known_log_lines,
                detail: Detail {
                    findings: drafting.is_none(),
                    each_node: nodes.is_some(),
                    load: inventory.uses >= MIN_USES_FOR_LOAD,
                },
            };

        report
            .counts
            .node_local_commands
            .retain(|name, _| client.is_none_or(|client| client.effect_of(name) != Effect::Splits));
        let accepted =
            counts.unknown_commands.iter().filter(|(name, _)| baseline.unknown_commands.contains_key(*name));
        let unchecked = counts.unchecked_commands + counts.unchecked_transactions
            - accepted.map(|(_, times)| times).sum::<u64>();
        report.has_findings = !(new.is_empty() && report.log_lines.is_empty())
            || samples.ungrouped > 0
            || report.refused.iter().any(|refused| refused.total() > 0)
            || report
                .wrong_node_local_commands
                .iter()
                .any(|name| !baseline.node_local_commands.contains_key(*name))
            || report.refused.iter().any(|refused| self.options.is_strict && refused.redirected > 0)
            || (counts.sort_patterns > 0
                && report.refused.iter().all(|refused| refused.failed_sorts > 0)
                && baseline.sort_patterns == 0)
            || (self.options.is_strict && unchecked > 0);
        let draft = drafting.map(|drafting| {
            ensure!(counts.commands > 0, "a draft needs a MONITOR capture, and the input has no command");
            draft(&layout, &plan, &new, drafting == Drafting::Tagged)
        });
        Ok(Conclusion { report, draft })
    }
}
