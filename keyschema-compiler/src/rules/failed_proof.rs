//! What `missing-tag` and `tag-mismatch` have in common: keys that differ from their group.

use std::collections::BTreeSet;

use super::{MAX_LABELS, Report, malformed_tag};
use crate::{
    analysis::{Description, proof},
    diagnostic::{Diagnostic, RuleId},
    model::{Atom, Family, Group},
};

/// Which groups fail their proof.
pub(super) struct FailedProofs(Vec<bool>);

impl FailedProofs {
    pub fn new(schema: &Description) -> Self {
        Self(schema.groups.iter().map(|group| group.colocate && !proof::is_proven(schema, group)).collect())
    }

    pub fn has_group_of(&self, family: &Family) -> bool {
        family.groups.iter().any(|id| self.0[id.0 as usize])
    }
}

/// Families of one group whose hashed part differs from that of `reference`.
pub(super) struct Mismatch<'a> {
    pub group: &'a Group,
    pub reference: &'a Family,
    pub families: Vec<&'a Family>,
}

/// The mismatches among tagged families, or among untagged ones. A family that differs from several groups in
/// the same way is reported once.
pub(super) fn mismatches(schema: &Description, tagged: bool) -> Vec<Mismatch<'_>> {
    let mut named = BTreeSet::new();
    let of_group = |group| {
        let reference = proof::reference(schema, group);
        let differs = |family: &Family| family.hashed() != reference.hashed();
        // If no family has a tag, the reference is no better than the others, and all are reported.
        let needs_tag = group.hot || (!reference.is_tagged() && schema.members(group).any(differs));
        let families: Vec<_> = schema
            .members(group)
            .filter(|family| family.is_tagged() == tagged && (differs(family) || (needs_tag && !tagged)))
            .filter(|family| named.insert((family.name(), reference.hashed())))
            .collect();
        (!families.is_empty()).then_some(Mismatch { group, reference, families })
    };
    schema.colocated_groups().filter_map(of_group).collect()
}

impl Mismatch<'_> {
    pub fn report(&self, rule: RuleId, message: String, report: &mut Report<'_>) {
        let (schema, first) = (report.schema, self.families[0]);
        let diagnostic = report.add(rule, first.pattern_span, message).label(describe(schema, first));
        let shows_reference = self.reference.is_tagged().then_some(&self.reference);
        for family in self.families.iter().take(MAX_LABELS).skip(1).chain(shows_reference) {
            diagnostic.also(schema.at(family.pattern_span), describe(schema, family));
        }
        diagnostic.also(schema.at(self.group.name.span), "these keys must share a slot");

        let pairs = self
            .families
            .iter()
            .take(MAX_LABELS)
            .map(|family| [self.reference.pattern.as_slice(), &family.pattern]);
        let bound: Vec<_> = crate::model::fields_of(&[&schema.prefix, self.reference.hashed()].concat());
        let mut differing = pairs.filter(|[reference, pattern]| reference != pattern);
        diagnostic.examples(
            differing.find_map(|pair| proof::counterexample(schema, pair, &bound)).into_iter().flatten(),
        );
        if let Some(family) = self.families.iter().find(|family| malformed_tag::has_second_tag(family)) {
            diagnostic.note(format!(
                "Redis hashes only the first `{{…}}` of `{}`, and ignores the second",
                family.name()
            ));
        }
        self.advise(schema, diagnostic);
    }

    fn advise(&self, schema: &Description, diagnostic: &mut Diagnostic) {
        let tag = proof::suggested_tag(schema, self.group, self.reference);
        let is_tagged = self.families[0].is_tagged();
        // Families that match the reference must change too, if the suggested tag is a different one.
        let like_reference = schema
            .members(self.group)
            .filter(|family| family.hashed() == self.reference.hashed() && family.is_tagged());
        let like_reference = like_reference.filter(|family| family.hashed() != tag);
        let changing = self.families.iter().copied().filter(|family| !is_tagged || family.hashed() != tag);
        for family in like_reference.chain(changing).take(MAX_LABELS) {
            let mut others = family.groups.iter().map(|&id| &schema[id]);
            if let Some(other) = others
                .find(|other| other.colocate && other.members.len() > 1 && proof::is_proven(schema, other))
            {
                diagnostic.note(format!(
                    "the group `{}` needs `{}` as it is, and a key has only one slot",
                    other.name.value,
                    family.name()
                ));
            } else if let Some(pattern) = proof::retagged(schema, family, &tag) {
                match tag.iter().find(|atom| atom.field().is_some() && !family.pattern.contains(atom)) {
                    None => diagnostic.propose_pattern(schema, family, &pattern),
                    // Stored keys have no value for the new field, so this takes a decision, and is no fix.
                    Some(new) => {
                        diagnostic.help(super::fixes::pattern_in_words(family, &pattern)).note(format!(
                            "that splits `{}` into a key for each `{}`",
                            family.name(),
                            schema.spell(&[*new])
                        ))
                    }
                };
            } else if schema.prefix.contains(&Atom::OPEN) {
                diagnostic.help("take the `{` out of `prefix`: it is the first brace of every key");
                break;
            }
        }
        diagnostic.help(format!(
            "if these keys are meant to stay apart, add `colocate = false` to the group `{}`",
            self.group.name.value
        ));
    }
}

fn describe(schema: &Description, family: &Family) -> String {
    match family.is_tagged() {
        true => format!("hashed by `{}`", schema.spell(family.hashed())),
        false if schema.prefix.is_empty() => "no tag, so the whole key is hashed".to_owned(),
        false => {
            format!("no tag, so the whole key is hashed, with the prefix `{}`", schema.spell(&schema.prefix))
        }
    }
}
