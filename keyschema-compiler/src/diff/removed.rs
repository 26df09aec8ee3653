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
    /// Made at the first removal.
    neighbours: Option<Result<Vec<Neighbour<'a>>, Exhausted>>,
    budget: Budget,
}

/// A pattern of a new family that may share keys with the old family called `of`.
struct Neighbour<'a> {
    of: &'a str,
    family: &'a Family,
    pattern: Pattern,
}

impl<'a> Removals<'a> {
    pub fn new(old: &'a Description, new: &'a Description) -> Self {
        let steps =
            limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * (old.families.len() + new.families.len());
        Self { old, new, neighbours: None, budget: Budget(steps) }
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
        let neighbours = self
            .neighbours
            .get_or_insert_with(|| neighbours(old, new, &mut self.budget))
            .as_ref()
            .map_err(|_| Exhausted)?;
        let first = neighbours.partition_point(|neighbour| neighbour.of < family.name());
        let candidates = neighbours[first..]
            .iter()
            .take_while(|neighbour| neighbour.of == family.name())
            .filter(|neighbour| can_stand_in(family, neighbour));
        let mut covering = Vec::new();
        for form in old.forms(family) {
            let (keys, mut sides) = (old.side(&form, &[]), Vec::new());
            for Neighbour { family: other, pattern, .. } in candidates.clone() {
                let side = new.side(pattern, &[]);
                if self
                    .budget
                    .share(|budget| language::common_key([keys.clone(), side.clone()], Goal::Common, budget))?
                    .is_some()
                {
                    sides.push(side);
                    covering.extend(Some(other.name()).filter(|name| !covering.contains(name)));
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
    /// These new families together build all of its keys.
    By(Vec<&'a str>),
    /// They build some, but not this one.
    Lacks(Vec<u8>),
    None,
}

/// Sorted by the old family's name.
fn neighbours<'a>(
    old: &'a Description,
    new: &'a Description,
    budget: &mut Budget,
) -> Result<Vec<Neighbour<'a>>, Exhausted> {
    let (mut index, mut forms) = (Index::new(), Vec::new());
    for (schema, is_new) in [(old, false), (new, true)] {
        for family in &schema.families {
            for pattern in schema.forms(family) {
                schema.add_to_index(&mut index, &pattern, forms.len());
                forms.push((is_new, family, pattern));
            }
        }
    }
    let across = index.overlaps(budget)?.into_iter().filter(|&(one, other)| !forms[one].0 && forms[other].0);
    let mut neighbours: Vec<_> = across
        .map(|(one, other)| Neighbour {
            of: forms[one].1.name(),
            family: forms[other].1,
            pattern: forms[other].2.clone(),
        })
        .collect();
    neighbours.sort_by_key(|neighbour| neighbour.of);
    Ok(neighbours)
}

/// Whether a key of `old` is usable through the neighbour, wherever its pattern matches one.
fn can_stand_in(old: &Family, neighbour: &Neighbour<'_>) -> bool {
    let types_differ = old.redis_type.zip(neighbour.family.redis_type).is_some_and(|(old, new)| old != new);
    !types_differ && old.is_channel() == neighbour.family.is_channel() && !repeats_a_field(&neighbour.pattern)
}

fn repeats_a_field(pattern: &[Atom]) -> bool {
    pattern.iter().filter_map(|atom| atom.field()).count() > fields_of(pattern).len()
}
