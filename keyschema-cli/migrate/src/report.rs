//! The plan and the final report of `migrate`, as text and JSON.

use std::fmt::{Display, Formatter, Result};

use keyschema_compiler::text::{count, show};
use serde::Serialize;

use super::{
    job::Job,
    outcome::Outcome,
    problems::{Problem, Problems},
    survey::{FamilyTotals, Survey},
};
use keyschema_server::amounts::{Amount, Named, chart, projected, section};

/// How many keys the text report lists per problem. JSON lists more.
const MAX_NAMED: usize = 50;

/// What a run is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Look at every key, and write nothing.
    Plan,
    /// Copy or rename every key once.
    Apply,
    /// Copy every key, and then each change, until told to finish.
    Follow,
    /// Compare the target with the source.
    Verify,
}

/// The stored keys by family, their new names, and the resulting load on each node.
#[derive(Serialize)]
pub struct Plan<'a> {
    in_place: bool,
    #[serde(flatten)]
    amount: Amount,
    renamed: u64,
    families: Vec<Row<'a>>,
    undeclared: Row<'a>,
    nodes: Vec<Named<String>>,
    projected_nodes: Vec<Named<String>>,
    keeps_lru_order: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(flatten)]
    amount: Amount,
    renamed: u64,
    before: Option<String>,
    after: Option<String>,
}

/// How a run has ended.
#[derive(Serialize)]
pub struct Report<'a> {
    mode: Mode,
    plan: Option<Plan<'a>>,
    #[serde(flatten)]
    outcome: Outcome,
    /// What `--resume` or `--replace` would do to the target's keys.
    preview: Problems,
    #[serde(skip)]
    is_merge: bool,
    keys_in_other_databases: Option<u64>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(job: &Job<'_>, mode: Mode, plan: Option<Plan<'a>>, mut outcome: Outcome) -> Self {
        Self {
            mode,
            plan,
            preview: outcome.problems.split_off(&[Problem::ToOverwrite, Problem::ToDelete]),
            outcome,
            is_merge: job.options.merges || job.options.may_replace,
            keys_in_other_databases: job.route.source.keys_in_other_databases(),
        }
    }

    /// Whether some keys are not as they should be.
    pub fn has_problems(&self) -> bool {
        !self.outcome.problems.is_empty()
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn new(job: &Job<'a>, survey: &Survey) -> Self {
        let row = |name, totals: &FamilyTotals| Row {
            name,
            amount: totals.amount,
            renamed: totals.renamed,
            before: totals.example.as_ref().map(|example| show(&example.source_key)),
            after: totals.example.as_ref().map(|example| show(&example.target_key)),
        };
        let families = job
            .naming
            .mapping
            .families()
            .iter()
            .zip(&survey.families)
            .filter(|(_, totals)| totals.amount.keys > 0);
        let mut families = Vec::from_iter(families.map(|(family, totals)| row(Some(family.name()), totals)));
        families.sort_by_key(|row| std::cmp::Reverse((row.renamed > 0, row.amount)));
        let load =
            survey.load(&job.route.target).into_iter().filter(|_| job.route.target.topology().is_some());
        let nodes = load.map(|(node, amount)| Named { name: show(node.to_string()), amount }).collect();
        Self {
            in_place: job.route.is_in_place(),
            amount: survey.slots.iter().copied().sum(),
            renamed: families.iter().map(|row| row.renamed).sum(),
            families,
            undeclared: row(None, &survey.undeclared),
            nodes,
            projected_nodes: projected(&survey.slots, job.options.projected_nodes),
            keeps_lru_order: job.route.source.seed.keeps_lru_order,
        }
    }
}

impl Row<'_> {
    fn line(&self) -> Option<(Amount, String)> {
        let (before, after) = self.before.as_ref().zip(self.after.as_ref())?;
        let example = match self.renamed {
            0 => format!("same names, as in {before}"),
            all if all == self.amount.keys => format!("{before} -> {after}"),
            some => format!("{} renamed, as in {before} -> {after}", count(some, "key")),
        };
        Some((self.amount, self.name.map(|name| format!("{name}: ")).unwrap_or_default() + &example))
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        section(f, "Families", Vec::from_iter(self.families.iter().filter_map(Row::line)).into_iter())?;
        section(f, "Undeclared keys", self.undeclared.line().into_iter())?;
        chart(f, "Load afterwards", &self.nodes)?;
        chart(
            f,
            &format!("Load afterwards on {}", count(self.projected_nodes.len() as u64, "node")),
            &self.projected_nodes,
        )?;
        let (all, renamed) = (count(self.amount.keys, "key"), count(self.renamed, "key"));
        if !self.keeps_lru_order {
            writeln!(
                f,
                "The source refuses CLIENT NO-TOUCH, so each key that is read counts as used, for LRU and LFU."
            )?;
        }
        if self.in_place {
            writeln!(f, "Plan: rename {renamed} in place, out of {all}.")
        } else {
            writeln!(f, "Plan: copy {all}, and rename {renamed} on the way.")
        }
    }
}

/// The plan is not part of this, since it is shown before the work starts.
impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Outcome { written, equal, problems } = &self.outcome;
        for (problem, cases) in self.preview.iter().chain(problems.iter()) {
            writeln!(f, "\n{}: {}", problem.heading(), count(cases.count(), "key"))?;
            for (key, detail) in cases.named.iter().take(MAX_NAMED) {
                writeln!(f, "  {}", format!("{}  {detail}", show(key)).trim_end())?;
            }
            if let Some(more @ 1..) = cases.count().checked_sub(MAX_NAMED as u64) {
                writeln!(f, "  and {more} more, of which --format json names the first")?;
            }
        }
        if !problems.is_empty() || !self.preview.is_empty() {
            writeln!(f)?;
        }
        if let Some(keys @ 1..) = self.keys_in_other_databases {
            writeln!(
                f,
                "Not looked at: {} in other databases. A Redis Cluster has only database 0.",
                count(keys, "key")
            )?;
        }
        let (written, equal) = (count(*written, "key"), count(*equal, "key"));
        let verdict = if problems.is_empty() { "All keys are in place." } else { "Some keys have problems." };
        match self.mode {
            Mode::Plan => writeln!(f, "Already there: {equal}. Nothing was written; --apply does it."),
            Mode::Apply => writeln!(f, "Written: {written}. Already there: {equal}. {verdict}"),
            Mode::Follow if problems.is_empty() && !self.is_merge => {
                writeln!(f, "Written: {written}. The target equals the source.")
            }
            Mode::Follow => writeln!(f, "Written: {written}. {verdict}"),
            Mode::Verify => writeln!(f, "Equal: {equal}. {verdict}"),
        }
    }
}
