//! Proves of a family that none of its keys can clash with another, so that a move need not ask that of each key.

use std::collections::BTreeSet;

use super::{Mapping, ValueChange, value_change};
use crate::{
    analysis::language::{self, Budget, Goal, Index},
    limits,
    model::fields_of,
};

impl Mapping<'_> {
    /// For each of [`Self::families`], whether each of its keys is the only one of [`Self::origins`] for its new name,
    /// and has no [`Self::chain`]. `false` also where that cannot be told.
    pub fn isolated_families(&self) -> Vec<bool> {
        let (mut index, mut entries) = (Index::new(), 0..);
        for schema in [self.old, self.new] {
            for (family, entry) in schema.families.iter().zip(&mut entries) {
                schema
                    .forms(family)
                    .iter()
                    .for_each(|pattern| schema.add_to_index(&mut index, pattern, entry));
            }
        }
        let budget = &mut Budget(limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * entries.start);
        let mut isolated = vec![false; self.old.families.len()];
        let Ok(pairs) = index.overlaps(budget) else { return isolated };

        for (entry, predecessors) in (self.old.families.len()..).zip(&self.predecessors) {
            let &[old_entry] = &predecessors[..] else { continue };
            let (old, Some(successor)) = (&self.old.families[old_entry], &self.successors[old_entry]) else {
                continue;
            };
            let overlaps_another = pairs.iter().any(|&(a, b)| {
                let involves_it = [a, b].iter().any(|side| [old_entry, entry].contains(side));
                involves_it && !(successor.has_same_text && (a, b) == (old_entry, entry))
            });
            let keeps_value = |from| {
                successor.fields.get(from).is_some_and(|&to| {
                    matches!(value_change((self.old, *from), (self.new, to)), ValueChange::None)
                })
            };
            let side = self.new.side(&successor.family.pattern, &[]);
            isolated[old_entry] = !(overlaps_another
                || self.old.is_hot(old)
                || self.new.is_hot(successor.family))
                && fields_of(&old.pattern).iter().all(keeps_value)
                && BTreeSet::from_iter(successor.fields.values()).len() == successor.fields.len()
                && matches!(
                    budget.share(|share| language::common_key([side.clone(), side], Goal::Ambiguous, share)),
                    Ok(None)
                );
        }
        isolated
    }
}
