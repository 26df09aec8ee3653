//! The data of a triage report. `text.rs` formats it for a terminal.

mod text;

use std::collections::BTreeSet;

use keyschema_compiler::text::show;
use serde::Serialize;

use super::{
    clients::{Client, Effect},
    findings::Finding,
    layout::{FamilyId, Layout, Owner},
    lines::Lines,
    load::Load,
    logs::LogRow,
    operation::Failure,
    plan::Plan,
    refusals::Refusals,
    remedy::{Remedy, percent, price},
    source::Place,
    traffic::Counts,
};

/// The findings and the plan. It displays as text, and serializes as the JSON format.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub(crate) lines: Lines,
    #[serde(flatten)]
    pub(crate) counts: Counts,
    /// Commands, transactions and scripts.
    pub(crate) failing_operations: u64,
    /// Those of them that are in no finding, since there were too many kinds.
    pub(crate) ungrouped_operations: u64,
    pub(crate) client: Option<&'static str>,
    /// There was no code to tell whose keys they are.
    pub(crate) ownership_assumed: bool,
    /// Those with which the client sees one node, and gives no error.
    pub(crate) wrong_node_local_commands: Vec<&'static str>,
    /// If a cluster was watched.
    pub(crate) refused: Option<Refusals>,
    pub(crate) plan: Outcome,
    pub(crate) load: Load,
    pub(crate) findings: Vec<Row>,
    pub(crate) log_lines: Vec<LogRow>,
    /// This and `known_log_lines` hold the findings that the baseline accepts.
    pub(crate) known_findings: Vec<Row>,
    pub(crate) known_log_lines: Vec<LogRow>,
    #[serde(skip)]
    pub(crate) detail: Detail,
    #[serde(skip)]
    pub(crate) has_findings: bool,
}

impl Report {
    /// Whether something would fail that the baseline does not accept.
    pub fn has_findings(&self) -> bool {
        self.has_findings
    }

    /// The inputs that had neither a MONITOR line nor a cross-slot error.
    pub fn files_not_understood(&self) -> &[String] {
        &self.lines.files_not_understood
    }
}

/// How much the text shows.
#[derive(Clone, Copy)]
pub struct Detail {
    pub findings: bool,
    pub each_node: bool,
    /// There are enough uses of keys for shares to mean something.
    pub load: bool,
}

/// What the replay of the capture under the plan gave.
#[derive(Serialize)]
pub struct Outcome {
    fixed_operations: u64,
    /// Of those, the ones that a library's setting fixes.
    fixed_by_settings: u64,
    remaining_operations: u64,
    /// Only a sample of the operations, or of their keys, was replayed.
    estimated: bool,
    tags: Vec<Tag>,
    prefix_tags: Vec<PrefixTag>,
}

/// One tag on a whole prefix, which the plan does not take although it would fix more.
#[derive(Serialize)]
struct PrefixTag {
    prefix: String,
    more_fixed_operations: u64,
    price: String,
}

#[derive(Serialize)]
struct Tag {
    renames: Vec<Rename>,
    price: Option<String>,
}

#[derive(Serialize)]
struct Rename {
    before: String,
    after: String,
}

impl Outcome {
    pub fn new(layout: &Layout<'_>, plan: &Plan<'_>, failing: u64) -> Self {
        let failed = || layout.ops.iter().filter(|op| op.failure.is_some_and(Failure::is_about_slots));
        let fixed = || failed().filter(|op| plan.fixes(op));
        let fixed_operations = fixed().map(|op| op.weight).sum();
        let rename = |&id: &FamilyId| {
            let family = &layout.families[id];
            Rename {
                before: family.shape(&family.pattern.texts, 0),
                after: family.shape(plan.texts(id), plan.skipped_fields(id)),
            }
        };
        let tags = plan.taggings.iter().map(|tagging| Tag {
            renames: tagging.families.keys().filter(|&&family| plan.renames(family)).map(rename).collect(),
            price: price(tagging, layout, plan),
        });
        Self {
            fixed_operations,
            fixed_by_settings: fixed().filter(|op| layout.owner_of(op).is_some()).map(|op| op.weight).sum(),
            remaining_operations: failing - fixed_operations,
            estimated: failed().any(|op| op.weight > 1 || op.operation.is_truncated),
            tags: tags.collect(),
            prefix_tags: Vec::from_iter(plan.better_prefixes().into_iter().map(
                |(prefix, more_fixed_operations, share)| PrefixTag {
                    prefix: show(prefix),
                    more_fixed_operations,
                    price: format!(
                        "All these keys then live on one node, with {} of the traffic.",
                        percent(share)
                    ),
                },
            )),
        }
    }
}

#[derive(Serialize)]
pub struct Row {
    kind: Failure,
    owner: Owner,
    /// What the user's client does.
    effect: Option<Effect>,
    commands: Vec<&'static str>,
    shapes: Vec<String>,
    mixed: bool,
    count: u64,
    /// `count` and `fixed` come from a sample.
    estimated: bool,
    fixed: u64,
    /// Of the failing operations.
    share: f64,
    script: Option<String>,
    example: Vec<Key>,
    /// The calls that may be the failing ones, and the lines that spell its keys.
    calls: Vec<Place>,
    spellings: Vec<Place>,
    remedy: Remedy,
}

#[derive(Serialize)]
struct Key {
    key: String,
    slot: u16,
}

const MAX_EXAMPLE_KEYS: usize = 16;
const MAX_PLACES: usize = 100;

impl Row {
    pub fn new(
        finding: &Finding<'_>,
        layout: &Layout<'_>,
        plan: &Plan<'_>,
        failing: u64,
        client: Option<&Client>,
    ) -> Self {
        let op = finding.example(plan);
        // The example shows the first key of each family, the last key, and the first key in another slot.
        let keys: Vec<_> = op.keys.iter().map(|&key| &layout.keys[key]).collect();
        let crossing = keys.iter().position(|key| key.slot != keys[0].slot);
        let is_shown = |&at: &usize| {
            Some(at) == crossing
                || at + 1 == keys.len()
                || (at < MAX_EXAMPLE_KEYS && keys[..at].iter().all(|key| key.family != keys[at].family))
        };
        let strings = Vec::from_iter(finding.families.iter().map(|&family| &layout.families[family].strings));
        let (mut calls, mut spellings) = (BTreeSet::new(), BTreeSet::new());
        if let Some(code) = &layout.code {
            calls.extend(code.calls(finding.failure, &finding.commands, &strings));
            spellings.extend(
                strings
                    .iter()
                    .copied()
                    .flatten()
                    .map(|&id| code.place(id))
                    .filter(|place| !calls.contains(place)),
            );
        }
        let [calls, spellings] =
            [calls, spellings].map(|places| places.into_iter().take(MAX_PLACES).cloned().collect());
        Self {
            kind: finding.failure,
            owner: layout.owner_kind(op),
            effect: client
                .filter(|_| finding.owner.is_none())
                .and_then(|client| client.effect(finding.failure, op.operation)),
            estimated: finding.ops.iter().any(|op| op.weight > 1),
            calls,
            spellings,
            commands: finding.commands.iter().copied().collect(),
            shapes: finding.families.iter().map(|&family| layout.families[family].title()).collect(),
            mixed: finding.is_mixed,
            count: finding.count,
            fixed: finding.fixed,
            share: if finding.failure.fails_on_a_cluster() {
                finding.count as f64 / failing as f64
            } else {
                0.0
            },
            script: (!op.operation.script.is_empty()).then(|| show(&op.operation.script)),
            example: (0..keys.len())
                .filter(is_shown)
                .map(|at| Key { key: show(keys[at].bytes), slot: keys[at].slot })
                .collect(),
            remedy: Remedy::of(finding, layout, plan, client),
        }
    }
}
