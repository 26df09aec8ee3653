//! Describes the remedy for a finding.

use std::collections::BTreeSet;

use keyschema_compiler::text::{count, show};
use serde::Serialize;

use super::{
    clients::{Client, Effect},
    findings::{Finding, change_of_code, missing_prefix},
    layout::{InstallationId, Layout, SampledOp, Source},
    libraries::Approach,
    load::busiest_share,
    operation::Failure,
    plan::{Plan, Tagging},
};

/// A tag with fewer values than this loads ten nodes unevenly.
const ENOUGH_VALUES: usize = 100;
/// A slot with this share of the traffic is worth a warning, however many values its tag has.
const BUSY_SLOT_SHARE: f64 = 0.1;

#[derive(Serialize)]
pub struct Remedy {
    pub kind: Approach,
    pub advice: String,
    /// The patterns of its families under the plan, if the plan tags them.
    pub patterns: Vec<String>,
    pub library: Option<String>,
    /// For keys of an unknown owner, their common prefix, which may be empty.
    pub namespace: Option<String>,
    pub price: Option<String>,
}

impl Remedy {
    pub fn of(finding: &Finding<'_>, layout: &Layout<'_>, plan: &Plan<'_>, client: Option<&Client>) -> Self {
        if let Some(owner) = finding.owner {
            return Self::of_library(owner, finding, layout, plan);
        }
        let unfixed = finding.ops.iter().find(|op| !plan.fixes(op));
        let change = unfixed.map(|op| (change_of_code(op, layout, plan), op));
        let change = change.map(|(kind, op)| (kind, advice_for(kind, op, layout, plan, client)));
        let taggings: Vec<_> =
            finding.taggings(plan).into_iter().map(|tagging| &plan.taggings[tagging]).collect();
        let (kind, mut advice) = match change {
            Some(change) if !finding.is_mostly_fixed() => change,
            _ => {
                let is_constant = taggings.iter().all(|tagging| tagging.id.is_none());
                let (kind, tag) = match is_constant {
                    true => (Approach::ConstantTag, "these are a few fixed keys: give them one constant tag"),
                    false => (Approach::Tag, "these keys share an id: make it their tag"),
                };
                let declare =
                    if finding.failure == Failure::UndeclaredKey { ", and pass them in KEYS" } else { "" };
                let others =
                    change.map_or(String::new(), |(_, words)| format!("; where the ids differ, {words}"));
                (kind, format!("{tag}{declare}{others}"))
            }
        };
        if finding.families.iter().any(|&family| layout.families[family].is_serialized()) {
            advice += ". The keys are Java-serialized, which is Spring's default: set the RedisTemplate's key serializer to StringRedisSerializer, which renames all its keys";
        }
        let example = finding.example(plan);
        let is_narrowed = kind == Approach::Split && plan.slots_of(example) < example.keys.len();
        let uses_tags =
            finding.is_mostly_fixed() || is_narrowed || matches!(kind, Approach::Script | Approach::Declare);
        let tagged =
            finding.families.iter().filter(|&&family| uses_tags && plan.tagging_of[family].is_some());
        let prices: Vec<_> = taggings
            .iter()
            .filter(|_| uses_tags)
            .filter_map(|tagging| price(tagging, layout, plan))
            .collect();
        Self {
            kind,
            advice,
            patterns: tagged
                .map(|&family| layout.families[family].shape(plan.texts(family), plan.skipped_fields(family)))
                .collect(),
            library: None,
            namespace: None,
            price: (!prices.is_empty()).then(|| prices.join(" ")),
        }
    }

    fn of_library(
        owner: InstallationId,
        finding: &Finding<'_>,
        layout: &Layout<'_>,
        plan: &Plan<'_>,
    ) -> Self {
        let library = &layout.installations[owner].library;
        let setting = finding
            .families
            .iter()
            .find_map(|&family| plan.settings[layout.families[family].pattern.owner?]);
        let remedy = match (setting, finding.count - finding.fixed) {
            (None, _) if layout.installations[owner].is_tagged() => {
                format!("its prefix has a tag already, but {}", library.advice)
            }
            (None, _) => library.advice.clone(),
            (Some(setting), 0) => setting.advice.clone(),
            (Some(setting), left) => {
                format!("{}. That leaves {}: {}", setting.advice, count(left, "operation"), library.advice)
            }
        };
        let families =
            layout.families.indices().filter(|&family| layout.families[family].pattern.owner == Some(owner));
        let share = percent(busiest_share(families, layout, plan));
        let whose = if library.is_known {
            format!("these keys belong to {}", library.name)
        } else {
            "your code does not spell these keys".to_owned()
        };
        Self {
            kind: if library.is_known || setting.is_some() { library.remedy } else { Approach::Split },
            advice: show(format!(
                "{whose}, so do not rename them; {remedy}{}",
                if library.is_known {
                    ""
                } else {
                    ". If they are your own after all, declare them for --schema"
                }
            )),
            patterns: Vec::new(),
            library: library.is_known.then(|| show(&library.name)),
            namespace: (!library.is_known).then(|| show(&library.name)),
            price: setting.map(|setting| {
                show(format!("{} Its busiest slot gets {share} of the traffic.", setting.price))
            }),
        }
    }
}

/// What a tag costs, if that is worth saying.
pub fn price(tagging: &Tagging, layout: &Layout<'_>, plan: &Plan<'_>) -> Option<String> {
    let busiest = busiest_share(tagging.families.keys().copied(), layout, plan);
    let share = percent(busiest);
    match tagging.id.map(|id| layout.ids[id].values) {
        None => Some(format!("A constant tag keeps these keys on one node, with {share} of the traffic.")),
        Some(values) if values < ENOUGH_VALUES || busiest >= BUSY_SLOT_SHARE => {
            let only = match () {
                () if layout.is_sample => "at least ",
                () if values < ENOUGH_VALUES => "only ",
                () => "",
            };
            let values = count(values as u64, "value");
            Some(format!(
                "The capture has {only}{values} of this tag. Each lives on one node, and the busiest gets {share} of the traffic."
            ))
        }
        Some(_) => None,
    }
}

pub fn percent(share: f64) -> String {
    if share < 0.01 { "under 1%".to_owned() } else { format!("{:.0}%", 100.0 * share) }
}

fn advice_for(
    kind: Approach,
    op: &SampledOp<'_>,
    layout: &Layout<'_>,
    plan: &Plan<'_>,
    client: Option<&Client>,
) -> String {
    let advice = op.operation.commands.first().and_then(|command| command.across_slots());
    let helper = advice.map_or("run_many", |advice| advice.helper);
    let splits = client.filter(|client| {
        op.failure.and_then(|failure| client.effect(failure, op.operation)) == Some(Effect::Splits)
    });
    let script = client.map_or(String::new(), |client| format!(", with {}", client.script));
    match (kind, client) {
        (Approach::Batch | Approach::Merge | Approach::Split, Some(client)) if splits.is_some() => {
            return format!(
                "{} splits this call by itself. That will do unless it must be atomic; then give the keys a common owner to be tagged by",
                client.title
            );
        }
        (Approach::Batch, Some(client)) => return client.batch.clone(),
        (Approach::Merge, Some(_)) => {
            return "read each set by itself and combine them in the application".to_owned();
        }
        (Approach::Split, Some(client)) if op.failure == Some(Failure::AnyTransaction) => {
            return format!(
                "{} has no MULTI on a cluster, and these keys share no id that would make a good tag: run one script for each slot{script}",
                client.title
            );
        }
        _ => {}
    }
    match kind {
        Approach::Script => format!("{} has no MULTI on a cluster, whatever the tags: run these commands as one script that has their keys in KEYS{script}", client.map_or("", |client| &client.title)),
        Approach::ListenEverywhere => "each node tells only of its own keys: subscribe on every master, and again after a failover. Or poll a sorted set of deadlines".to_owned(),
        Approach::DropFlag => "a cluster refuses every call of it: take the flag `no-cluster` off, once its keys are in KEYS and in one slot".to_owned(),
        Approach::Batch => {
            let loss = if advice.is_some_and(|advice| advice.loses_atomicity) { ", and is not atomic" } else { "" };
            format!("send one command for each key or slot, in a pipeline. Many cluster clients have a call that does so{loss}; in Rust it is {helper}")
        }
        Approach::Merge => format!("read each set by itself and combine them in the application; in Rust, {helper} does that"),
        Approach::Declare => "pass the keys in KEYS: a script that declares none runs on any node".to_owned(),
        Approach::EmptyKey => "the empty key is the fault, since it is in slot 0: leave it out, or pass a key with the others' tag in its place".to_owned(),
        Approach::MoveToArgv => {
            let values = op.keys.iter().filter(|&&key| layout.family_of(key).pattern.source == Source::Value);
            let positions: Vec<_> = values.filter_map(|key| op.keys.iter().position(|other| other == key)).map(|at| format!("KEYS[{}]", at + 1)).collect();
            format!("nothing uses {} as a key: move such values to ARGV, and lower the number of keys", positions.join(" or "))
        }
        Approach::AddPrefix => format!(
            "the client puts its prefix `{}` before KEYS but not before ARGV, from which the script builds keys: add the prefix to that argument",
            show(missing_prefix(op).unwrap_or_default())
        ),
        Approach::OneDatabase => "a Redis Cluster has database 0 only: give the keys of each other database a prefix, and keep them all in 0".to_owned(),
        Approach::Schema if op.failure == Some(Failure::WrongType) => "the command does not suit the family's `type`: correct one of them".to_owned(),
        Approach::Schema => "declare a family for these keys, or build them from the schema".to_owned(),
        Approach::Split | Approach::Tag | Approach::ConstantTag => {
            let tagged: BTreeSet<_> = op.keys.iter().filter_map(|&key| plan.tagging_of[layout.keys[key].family]).collect();
            match op.failure {
                Some(Failure::Watch) => "a WATCH on another node guards nothing: watch a key in the transaction's slot, or give both one owner to be tagged by".to_owned(),
                _ if !tagged.is_empty() && plan.slots_of(op) < op.keys.len() => format!(
                    "with the plan's tags, these keys are still in {} slots: run one operation for each, so that a repeat after a crash between them is safe",
                    plan.slots_of(op)
                ),
                _ => "these keys share no id that would make a good tag: run one operation for each slot. If it must be atomic, give the keys a common owner to be tagged by".to_owned(),
            }
        }
    }
}
