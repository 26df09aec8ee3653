//! Groups the failing operations by what they do and by their remedy.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_runtime::__private::tag;

use super::{
    layout::{FamilyId, InstallationId, KeyId, Layout, SampledOp, Source},
    libraries::Approach,
    operation::{Failure, Role, Substitute},
    plan::Plan,
};
use crate::shapes::mask::is_separator;

/// More findings than this with the same remedy are merged into one.
const MAX_ALIKE: usize = 8;
/// Findings that each need their own change of code: this many of the most frequent are never merged.
const MAX_UNMERGED: usize = 24;

/// What the operations of one finding have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey<'a> {
    Library(&'a str),
    Application(Failure, BTreeSet<&'static str>, BTreeSet<FamilyId>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RemedyKey {
    /// Indexes into `Plan::taggings`.
    Tags(BTreeSet<usize>),
    CodeChange(Approach),
}

pub struct Finding<'a> {
    pub failure: Failure,
    pub commands: BTreeSet<&'static str>,
    pub families: BTreeSet<FamilyId>,
    /// The installation of the library whose operations these are.
    pub owner: Option<InstallationId>,
    /// It was merged from findings with different commands or families.
    pub is_mixed: bool,
    pub ops: Vec<&'a SampledOp<'a>>,
    pub count: u64,
    /// How many of `count` the plan fixes with no change of code.
    pub fixed: u64,
}

impl<'a> Finding<'a> {
    fn absorb(&mut self, other: Self) {
        self.is_mixed |= other.is_mixed || self.families != other.families || self.commands != other.commands;
        self.commands.extend(other.commands);
        self.families.extend(other.families);
        self.ops.extend(other.ops);
        (self.count, self.fixed) = (self.count + other.count, self.fixed + other.fixed);
    }

    /// Requires half, since unrelated ids are sometimes equal and so fix a few operations by chance.
    pub fn is_mostly_fixed(&self) -> bool {
        2 * self.fixed >= self.count
    }

    /// An operation that the plan fixes if it fixes most, and otherwise one that it does not.
    pub fn example(&self, plan: &Plan<'_>) -> &'a SampledOp<'a> {
        self.ops.iter().find(|op| plan.fixes(op) == self.is_mostly_fixed()).unwrap_or(&self.ops[0])
    }

    /// The indexes into `Plan::taggings` for its families.
    pub fn taggings(&self, plan: &Plan<'_>) -> BTreeSet<usize> {
        self.families.iter().filter_map(|&family| plan.tagging_of[family]).collect()
    }
}

fn merged<'a, K: Ord>(
    findings: impl IntoIterator<Item = Finding<'a>>,
    key: impl Fn(&Finding<'a>) -> K,
) -> Vec<Finding<'a>> {
    let mut by_key = BTreeMap::<K, Finding<'a>>::new();
    for finding in findings {
        match by_key.get_mut(&key(&finding)) {
            Some(known) => known.absorb(finding),
            None => {
                by_key.insert(key(&finding), finding);
            }
        }
    }
    by_key.into_values().collect()
}

/// The findings for those of the layout's operations that are `wanted`, the most frequent first.
pub fn ranked<'a>(
    layout: &'a Layout<'a>,
    plan: &Plan<'_>,
    wanted: impl Fn(&SampledOp<'_>) -> bool,
) -> Vec<Finding<'a>> {
    let alone = layout.ops.iter().filter(|op| wanted(op)).filter_map(|op| {
        Some(Finding {
            failure: op.failure?,
            commands: op.operation.commands.iter().map(|command| command.name).collect(),
            families: op.keys.iter().map(|&key| layout.keys[key].family).collect(),
            owner: layout.owner_of(op).filter(|_| op.is_about_slots()),
            is_mixed: false,
            ops: vec![op],
            count: op.weight,
            fixed: if plan.fixes(op) { op.weight } else { 0 },
        })
    });
    let library =
        |finding: &Finding<'_>| finding.owner.map(|owner| &layout.installations[owner].library.name);
    let exact = merged(alone, |finding| match library(finding) {
        Some(name) => GroupKey::Library(name),
        None => GroupKey::Application(finding.failure, finding.commands.clone(), finding.families.clone()),
    });

    let mut by_remedy = BTreeMap::<_, Vec<_>>::new();
    for finding in exact {
        let command = finding.commands.first().copied().filter(|_| finding.failure == Failure::Command);
        let remedy = match finding.is_mostly_fixed() {
            true => RemedyKey::Tags(finding.taggings(plan)),
            false => RemedyKey::CodeChange(change_of_code(finding.example(plan), layout, plan)),
        };
        by_remedy.entry((library(&finding), finding.failure, command, remedy)).or_default().push(finding);
    }
    let merge_excess = |alike: Vec<Finding<'a>>| {
        let unmerged = if alike[0].ops[0].substitute().is_some() || alike[0].is_mostly_fixed() {
            0
        } else {
            MAX_UNMERGED
        };
        let mut alike = by_frequency(alike);
        let rest = alike.split_off(unmerged.min(alike.len()));
        alike.into_iter().chain(if rest.len() > MAX_ALIKE { merged(rest, |_| ()) } else { rest })
    };
    by_frequency(by_remedy.into_values().flat_map(merge_excess).collect())
}

fn by_frequency(mut findings: Vec<Finding<'_>>) -> Vec<Finding<'_>> {
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.count), finding.failure));
    findings
}

/// The remedy for an operation that the plan's tags do not fix.
pub fn change_of_code(op: &SampledOp<'_>, layout: &Layout<'_>, plan: &Plan<'_>) -> Approach {
    let is_fixed_without = |is_left_out: &dyn Fn(KeyId) -> bool| {
        let slots: BTreeSet<_> =
            op.keys.iter().filter(|&&key| !is_left_out(key)).map(|&key| plan.slots[key]).collect();
        slots.len() <= 1
    };
    match (op.failure, op.substitute()) {
        (Some(Failure::OtherDatabase), _) => Approach::OneDatabase,
        (Some(Failure::Notifications), _) => Approach::ListenEverywhere,
        (Some(Failure::NoCluster), _) => Approach::DropFlag,
        (Some(Failure::AnyTransaction), _) if plan.slots_of(op) <= 1 => Approach::Script,
        (Some(Failure::NotInSchema | Failure::WrongType), _) => Approach::Schema,
        _ if op.operation.declares_no_key() => Approach::Declare,
        _ if is_fixed_without(&|key| layout.keys[key].bytes.is_empty()) => Approach::EmptyKey,
        _ if op.keys.iter().any(|&key| layout.family_of(key).pattern.source == Source::Value) => {
            Approach::MoveToArgv
        }
        _ if missing_prefix(op).is_some() => Approach::AddPrefix,
        (_, Some(Substitute::Batch)) => Approach::Batch,
        (_, Some(Substitute::Merge)) => Approach::Merge,
        _ => Approach::Split,
    }
}

/// The prefix with a hash tag, like `{app}:`, that a script's declared keys have and the keys that it builds lack.
pub fn missing_prefix<'a>(op: &SampledOp<'a>) -> Option<&'a [u8]> {
    let declared = op.operation.keys().next().filter(|_| op.failure == Some(Failure::UndeclaredKey))?;
    let undeclared =
        op.operation.keys().find(|key| key.role == Role::Undeclared && key.slot != declared.slot)?;
    let first_segment = &undeclared.bytes[..=undeclared.bytes.iter().position(|&byte| is_separator(byte))?];
    let has_tag = |len: &usize| tag(&declared.bytes[..*len]).is_some();
    let len = (1..declared.bytes.len())
        .filter(has_tag)
        .find(|&len| declared.bytes[len..].starts_with(first_segment))?;
    Some(&declared.bytes[..len])
}
