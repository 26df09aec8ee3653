//! Applies the fixes that diagnostics propose, except those that would make a schema worse.

use std::collections::{BTreeSet, HashSet};

use crate::{
    Diagnostic, Fix, Level, Risk, RuleId, Source,
    analysis::{
        Description,
        language::{self, Budget, Goal, Index},
        proof,
    },
    check, describe, limits,
    model::Family,
};

/// A fix can bring out a finding that the first one hid, so fixing takes rounds. Real schemas need a handful.
const MAX_ROUNDS: usize = 100;

/// Some schema files after their fixes.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// In the order in which they were given.
    pub sources: Vec<Source>,
    /// The diagnostics whose fixes were made, each as it was found just before.
    pub fixed: Vec<Diagnostic>,
    /// The diagnostics that remain.
    pub left: Vec<Diagnostic>,
}

/// Fixes `sources`: first misspelt names, then whatever adds no error, breaks no group's proof, and gives no
/// family the keys of another.
pub fn fix(sources: Vec<Source>, may_rename_keys: bool) -> Fixed {
    let start = Fixed { left: check(sources.clone()).diagnostics, sources, fixed: Vec::new() };
    // The rules cannot see a declaration with a misspelt name, so what they find afterwards is not new.
    let start =
        start.apply_all(|diagnostic| diagnostic.rule == RuleId::InvalidSchema && !diagnostic.renames_keys());
    let is_allowed = |diagnostic: &Diagnostic| may_rename_keys || !diagnostic.renames_keys();
    // One fix may need a second: a new tag, say, whose field could be empty. So all are first tried together.
    let together = start.clone().apply_all(is_allowed);
    if Health::of(&together).is_as_good_as(&Health::of(&start)) && !together.reuses_keys_of(&start) {
        together
    } else {
        start.apply_safe(is_allowed)
    }
}

impl Diagnostic {
    /// Whether one of its fixes gives stored keys other names.
    pub fn renames_keys(&self) -> bool {
        self.has_risk(Risk::RenamesKeys)
    }

    fn has_risk(&self, risk: Risk) -> bool {
        self.fixes.iter().any(|fix| fix.risk == risk)
    }
}

impl Fixed {
    /// Makes the fixes of all `wanted` diagnostics, round by round.
    fn apply_all(self, wanted: impl Fn(&Diagnostic) -> bool) -> Self {
        self.in_rounds(|current| {
            let mut candidates = Vec::from_iter(current.left.iter().filter(|diagnostic| wanted(diagnostic)));
            candidates.sort_by_key(|diagnostic| !diagnostic.renames_keys());
            let mut chosen = Vec::<&Diagnostic>::new();
            for diagnostic in candidates {
                // A rename may make it needless to narrow a field, so narrowing waits for a later round.
                let must_wait = diagnostic.has_risk(Risk::RefusesValues)
                    && chosen.iter().any(|other| other.renames_keys());
                if !must_wait && current.can_add(diagnostic, &chosen) {
                    chosen.push(diagnostic);
                }
            }
            Some(current.with_fixes_of(&chosen))
        })
    }

    /// Makes the fixes of `wanted` diagnostics one at a time, and leaves out each that does harm.
    fn apply_safe(self, wanted: impl Fn(&Diagnostic) -> bool) -> Self {
        self.clone().in_rounds(|current| {
            let health = Health::of(current);
            let candidates = current
                .left
                .iter()
                .filter(|diagnostic| wanted(diagnostic) && current.can_add(diagnostic, &[]));
            candidates
                .map(|diagnostic| current.with_fixes_of(&[diagnostic]))
                .find(|next| Health::of(next).is_as_good_as(&health) && !next.reuses_keys_of(&self))
        })
    }

    /// Whether a renamed family may now build a key that was another family's at the `start`. It would read that
    /// family's stored data.
    fn reuses_keys_of(&self, start: &Self) -> bool {
        let (old_schemas, new_schemas) = (Vec::from_iter(start.schemas()), Vec::from_iter(self.schemas()));
        let (old, mut renamed) = (families_of(&old_schemas), families_of(&new_schemas));
        let is_same = |(a_schema, a): InSchema<'_>, (b_schema, b): InSchema<'_>| {
            a.name() == b.name() && a_schema.file() == b_schema.file()
        };
        renamed.retain(|&new| old.iter().any(|&old| is_same(old, new) && old.1.pattern != new.1.pattern));

        let (all, mut index) = ([&old[..], &renamed].concat(), Index::new());
        for (entry, (schema, family)) in all.iter().enumerate() {
            schema.add_to_index(&mut index, &family.pattern, entry);
        }
        let budget = &mut Budget(limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * all.len());
        // A search that reaches its limit counts as a yes.
        let Ok(overlaps) = index.overlaps(budget) else { return !renamed.is_empty() };
        overlaps.into_iter().filter(|&(first, second)| first < old.len() && second >= old.len()).any(
            |(first, second)| {
                let (old, new) = (all[first], all[second]);
                let sides = [old, new].map(|(schema, family)| schema.side(&family.pattern, &[]));
                !is_same(old, new)
                    && old.1.is_channel() == new.1.is_channel()
                    && !matches!(
                        budget.share(|budget| language::common_key(sides, Goal::Common, budget)),
                        Ok(None)
                    )
            },
        )
    }

    fn schemas(&self) -> impl Iterator<Item = Description> {
        self.sources.iter().filter_map(|source| describe(source.clone()).ok())
    }

    fn in_rounds(mut self, round: impl Fn(&Self) -> Option<Self>) -> Self {
        let texts =
            |state: &Self| Vec::from_iter(state.sources.iter().map(|source| source.text().to_owned()));
        let (mut seen, max_rounds) = (HashSet::from([texts(&self)]), MAX_ROUNDS + self.left.len());
        // Stop at a state seen before: two groups may each retag a shared key, and would alternate for ever.
        while let Some(next) =
            round(&self).filter(|next| seen.len() <= max_rounds && seen.insert(texts(next)))
        {
            self = next;
        }
        self
    }

    /// Whether `diagnostic` has fixes that can be made together with those of `chosen`.
    fn can_add(&self, diagnostic: &Diagnostic, chosen: &[&Diagnostic]) -> bool {
        let can_be_made = |fix: &Fix| {
            let Some(source) = self.sources.iter().find(|source| source.name() == fix.location.file()) else {
                return false;
            };
            // A misspelt property may be there already under its right name.
            let stays_toml =
                || toml::de::DeTable::parse(&edited(source, &[chosen, &[diagnostic]].concat())).is_ok();
            !chosen.iter().flat_map(|other| &other.fixes).any(|other| fix.conflicts_with(other))
                && (fix.risk != Risk::Guess || stays_toml())
        };
        !diagnostic.fixes.is_empty() && diagnostic.fixes.iter().all(can_be_made)
    }

    fn with_fixes_of(&self, chosen: &[&Diagnostic]) -> Self {
        let sources =
            Vec::from_iter(self.sources.iter().map(|source| source.with_text(edited(source, chosen))));
        let fixed = self.fixed.iter().chain(chosen.iter().copied()).cloned().collect();
        Self { left: check(sources.clone()).diagnostics, sources, fixed }
    }
}

type InSchema<'a> = (&'a Description, &'a Family);

fn families_of(schemas: &[Description]) -> Vec<InSchema<'_>> {
    schemas.iter().flat_map(|schema| schema.families.iter().map(move |family| (schema, family))).collect()
}

fn edited(source: &Source, chosen: &[&Diagnostic]) -> String {
    let fixes = chosen.iter().flat_map(|diagnostic| &diagnostic.fixes);
    Fix::apply(fixes.filter(|fix| fix.location.file() == source.name()), source.text())
}

/// What a fix must not spoil.
struct Health {
    /// The file, rule and family of each error; or its message, if it is about no family.
    errors: BTreeSet<(String, RuleId, String)>,
    /// The file and name of each group whose keys are proven to share a slot.
    proven_groups: BTreeSet<(String, String)>,
}

impl Health {
    fn of(state: &Fixed) -> Self {
        let mut errors = BTreeSet::new();
        for error in state.left.iter().filter(|diagnostic| diagnostic.level == Level::Error) {
            let subjects = if error.families.is_empty() {
                std::slice::from_ref(&error.message)
            } else {
                &error.families
            };
            errors.extend(
                subjects
                    .iter()
                    .map(|subject| (error.location().file().to_owned(), error.rule, subject.clone())),
            );
        }
        let mut proven_groups = BTreeSet::new();
        for schema in state.schemas() {
            // `trivial-group` fixes a group of one family with `colocate = false`, which separates no keys.
            let proven = schema
                .colocated_groups()
                .filter(|group| group.members.len() > 1 && proof::is_proven(&schema, group));
            proven_groups.extend(proven.map(|group| (schema.file().to_owned(), group.name.value.clone())));
        }
        Self { errors, proven_groups }
    }

    fn is_as_good_as(&self, earlier: &Self) -> bool {
        self.errors.is_subset(&earlier.errors) && self.proven_groups.is_superset(&earlier.proven_groups)
    }
}
