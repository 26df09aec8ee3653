//! Groups the failing operations by what they do and by their way out.

use std::collections::{BTreeMap, BTreeSet};

use keyschema_runtime::__private::tag;

use super::{
    layout::{Case, FamilyId, InstallationId, KeyId, Layout, Source},
    libraries::Approach,
    operation::{Failure, Role, Substitute},
    plan::Plan,
};
use crate::shapes::mask::is_separator;

/// More findings than this with one way out become one.
const MAX_ALIKE: usize = 8;

pub struct Finding<'a> {
    pub failure: Failure,
    pub commands: BTreeSet<&'static str>,
    pub families: BTreeSet<FamilyId>,
    /// The installation of the library whose operations these are.
    pub owner: Option<InstallationId>,
    /// Its operations use different parts of its families.
    pub is_mixed: bool,
    pub cases: Vec<&'a Case<'a>>,
    pub count: u64,
    /// By the plan alone.
    pub fixed: u64,
}

impl<'a> Finding<'a> {
    fn absorb(&mut self, other: Self) {
        self.is_mixed |= other.is_mixed || self.families != other.families || self.commands != other.commands;
        self.commands.extend(other.commands);
        self.families.extend(other.families);
        self.cases.extend(other.cases);
        (self.count, self.fixed) = (self.count + other.count, self.fixed + other.fixed);
    }

    /// Unrelated ids are equal now and then, so it takes half.
    pub fn is_mostly_fixed(&self) -> bool {
        2 * self.fixed >= self.count
    }

    /// An operation of the kind that most are.
    pub fn example(&self, plan: &Plan<'_>) -> &'a Case<'a> {
        self.cases.iter().find(|case| plan.fixes(case) == self.is_mostly_fixed()).unwrap_or(&self.cases[0])
    }

    /// The plan's tags that its families have.
    pub fn choices(&self, plan: &Plan<'_>) -> BTreeSet<usize> {
        self.families.iter().filter_map(|&family| plan.choice_of[family]).collect()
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
            None => drop(by_key.insert(key(&finding), finding)),
        }
    }
    by_key.into_values().collect()
}

/// The findings for those of the layout's operations that are `wanted`, the most frequent first.
pub fn ranked<'a>(
    layout: &'a Layout<'a>,
    plan: &Plan<'_>,
    wanted: impl Fn(&Case<'_>) -> bool,
) -> Vec<Finding<'a>> {
    let alone = layout.cases.iter().filter(|case| wanted(case)).filter_map(|case| {
        Some(Finding {
            failure: case.failure?,
            commands: case.operation.commands.iter().map(|command| command.name).collect(),
            families: case.keys.iter().map(|&key| layout.keys[key].family).collect(),
            owner: layout.owner_of(case).filter(|_| case.is_about_slots()),
            is_mixed: false,
            cases: vec![case],
            count: case.weight,
            fixed: if plan.fixes(case) { case.weight } else { 0 },
        })
    });
    let library =
        |finding: &Finding<'_>| finding.owner.map(|owner| &layout.installations[owner].library.name);
    let exact = merged(alone, |finding| {
        library(finding).ok_or_else(|| (finding.failure, finding.commands.clone(), finding.families.clone()))
    });

    let mut by_way_out = BTreeMap::<_, Vec<_>>::new();
    for finding in exact {
        let command = finding.commands.first().copied().filter(|_| finding.failure == Failure::Command);
        let way_out = match finding.is_mostly_fixed() {
            true => Ok(finding.choices(plan)),
            false => Err(change_of_code(finding.example(plan), layout, plan)),
        };
        by_way_out.entry((library(&finding), finding.failure, command, way_out)).or_default().push(finding);
    }
    let few = |alike: Vec<Finding<'a>>| {
        // Each of these needs a thought of its own, so the frequent ones stay apart.
        let stand_alone = if alike[0].cases[0].substitute().is_some() || alike[0].is_mostly_fixed() {
            0
        } else {
            3 * MAX_ALIKE
        };
        let mut alike = by_frequency(alike);
        let rest = alike.split_off(stand_alone.min(alike.len()));
        alike.into_iter().chain(if rest.len() > MAX_ALIKE { merged(rest, |_| ()) } else { rest })
    };
    by_frequency(by_way_out.into_values().flat_map(few).collect())
}

fn by_frequency(mut findings: Vec<Finding<'_>>) -> Vec<Finding<'_>> {
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.count), finding.failure));
    findings
}

/// The way out for an operation that the plan's tags do not fix.
pub fn change_of_code(case: &Case<'_>, layout: &Layout<'_>, plan: &Plan<'_>) -> Approach {
    let is_fixed_without = |is_left_out: &dyn Fn(KeyId) -> bool| {
        let slots: BTreeSet<_> =
            case.keys.iter().filter(|&&key| !is_left_out(key)).map(|&key| plan.slots[key]).collect();
        slots.len() <= 1
    };
    match (case.failure, case.substitute()) {
        (Some(Failure::OtherDatabase), _) => Approach::OneDatabase,
        (Some(Failure::NotInSchema | Failure::WrongType), _) => Approach::Schema,
        _ if case.operation.declares_no_key() => Approach::Declare,
        _ if is_fixed_without(&|key| layout.keys[key].bytes.is_empty()) => Approach::EmptyKey,
        _ if case.keys.iter().any(|&key| layout.family_of(key).pattern.source == Source::Value) => {
            Approach::MoveToArgv
        }
        _ if missing_prefix(case).is_some() => Approach::AddPrefix,
        (_, Some(Substitute::Batch)) => Approach::Batch,
        (_, Some(Substitute::Merge)) => Approach::Merge,
        _ => Approach::Split,
    }
}

/// The tagged start that a script's declared keys have, and that the keys which it builds lack.
pub fn missing_prefix<'a>(case: &Case<'a>) -> Option<&'a [u8]> {
    let declared = case.operation.keys().next().filter(|_| case.failure == Some(Failure::UndeclaredKey))?;
    let stray =
        case.operation.keys().find(|key| key.role == Role::Undeclared && key.slot != declared.slot)?;
    let first_segment = &stray.bytes[..=stray.bytes.iter().position(|&byte| is_separator(byte))?];
    let has_tag = |len: &usize| tag(&declared.bytes[..*len]).is_some();
    let len = (1..declared.bytes.len())
        .filter(has_tag)
        .find(|&len| declared.bytes[len..].starts_with(first_segment))?;
    Some(&declared.bytes[..len])
}
