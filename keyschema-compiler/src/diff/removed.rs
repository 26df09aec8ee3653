//! Whether other families still build the keys of one that is removed.

use super::{Change, Impact};
use crate::{
    analysis::{
        Description,
        language::{self, Budget, Exhausted, Goal, Index},
    },
    limits,
    model::{Atom, Family, Pattern, fields_of},
    text::names,
};

pub(super) struct Removals<'a> {
    old: &'a Description,
    new: &'a Description,
    /// Computed when the first removed family needs them.
    overlaps: Option<Result<Vec<Overlap<'a>>, Exhausted>>,
    budget: Budget,
}

/// A pattern of a new family that may share keys with the old family called `old_name`.
struct Overlap<'a> {
    old_name: &'a str,
    family: &'a Family,
    pattern: Pattern,
}

impl<'a> Removals<'a> {
    pub fn new(old: &'a Description, new: &'a Description) -> Self {
        let steps =
            limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * (old.families.len() + new.families.len());
        Self { old, new, overlaps: None, budget: Budget(steps) }
    }

    pub fn change(&mut self, family: &Family) -> Change {
        let old = self.old;
        let example = || old.example(&family.pattern);
        match self.coverage(family) {
            Ok(Coverage::By(others)) => {
                let verb = if others.len() == 1 { "builds" } else { "build" };
                Change::new(
                    Impact::Code,
                    family.name(),
                    format!("is removed, but {} {verb} all its keys", names(others)),
                )
            }
            Ok(Coverage::None) => Change::stranding(
                family,
                "is removed; if it has a new name, say so there with `was`",
                example(),
                None,
            ),
            Ok(Coverage::Lacks(key)) => Change::stranding(
                family,
                "is removed, and other families build only some of its keys",
                key,
                None,
            ),
            Err(Exhausted) => Change::stranding(
                family,
                "is removed, and it cannot be told whether others build all its keys",
                example(),
                None,
            ),
        }
    }

    fn coverage(&mut self, family: &Family) -> Result<Coverage<'a>, Exhausted> {
        let (old, new) = (self.old, self.new);
        let overlaps = self
            .overlaps
            .get_or_insert_with(|| overlaps(old, new, &mut self.budget))
            .as_ref()
            .map_err(|_| Exhausted)?;
        let first = overlaps.partition_point(|overlap| overlap.old_name < family.name());
        let candidates = overlaps[first..]
            .iter()
            .take_while(|overlap| overlap.old_name == family.name())
            .filter(|overlap| can_replace(family, overlap));
        let mut covering = Vec::new();
        for form in old.forms(family) {
            let (keys, mut sides) = (old.side(&form, &[]), Vec::new());
            for Overlap { family: other, pattern, .. } in candidates.clone() {
                let side = new.side(pattern, &[]);
                if self
                    .budget
                    .share(|budget| language::common_key([keys.clone(), side.clone()], Goal::Common, budget))?
                    .is_some()
                {
                    sides.push(side);
                    if !covering.contains(&other.name()) {
                        covering.push(other.name());
                    }
                }
            }
            if covering.is_empty() {
                return Ok(Coverage::None);
            }
            match self.budget.share(|budget| language::key_outside(&keys, &sides, budget))? {
                // The search lets a repeated field differ from itself, so its key may be none of the family's.
                Some(_) if repeats_a_field(&form) => return Err(Exhausted),
                Some(key) => return Ok(Coverage::Lacks(key)),
                None => {}
            }
        }
        Ok(Coverage::By(covering))
    }
}

enum Coverage<'a> {
    /// These new families together build all keys of the removed one.
    By(Vec<&'a str>),
    /// New families build some of the keys, but not this one.
    Lacks(Vec<u8>),
    None,
}

/// Sorted by the old family's name.
fn overlaps<'a>(
    old: &'a Description,
    new: &'a Description,
    budget: &mut Budget,
) -> Result<Vec<Overlap<'a>>, Exhausted> {
    let (mut index, mut forms) = (Index::new(), Vec::new());
    for schema in [old, new] {
        for family in &schema.families {
            for pattern in schema.forms(family) {
                schema.add_to_index(&mut index, &pattern, forms.len());
                forms.push((family, pattern));
            }
        }
    }
    let first_new: usize = old.families.iter().map(|family| old.forms(family).len()).sum();
    let mut overlaps = Vec::new();
    for (earlier, later) in index.overlaps(budget)? {
        if earlier < first_new && later >= first_new {
            let ((old_family, _), (family, pattern)) = (&forms[earlier], &forms[later]);
            overlaps.push(Overlap { old_name: old_family.name(), family, pattern: pattern.clone() });
        }
    }
    overlaps.sort_by_key(|overlap| overlap.old_name);
    Ok(overlaps)
}

/// Whether the new family can use each key of `old` that its pattern matches.
fn can_replace(old: &Family, overlap: &Overlap<'_>) -> bool {
    let types_differ = old.redis_type.zip(overlap.family.redis_type).is_some_and(|(old, new)| old != new);
    !types_differ && old.is_channel() == overlap.family.is_channel() && !repeats_a_field(&overlap.pattern)
}

fn repeats_a_field(pattern: &[Atom]) -> bool {
    pattern.iter().filter_map(|atom| atom.field()).count() > fields_of(pattern).len()
}
