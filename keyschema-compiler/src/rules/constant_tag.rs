use std::collections::BTreeSet;

use super::{
    Description, Family, MAX_LABELS, Report, Rule, RuleId, by_cause, failed_proof::FailedProofs, names_of,
    schema,
};
use crate::{
    analysis::proof,
    model::{Atom, FieldId, Group, fields_of, first_braces},
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ConstantTag,
    finds: "a tag without a field over a family that has one, or a tag that spells a field's name",
    why: "A constant tag ends CROSSSLOT by putting every key of the family in one slot, and so on one node, which \
          no reshard can relieve. A few fixed keys under one tag, such as `{rank}:7d` and `{rank}:30d`, are fine. For a tag in \
          the prefix, one waiver on any key or group covers the whole schema, and `oversized-tag` and `unneeded-tag` too.",
    bad: schema(
        r#"[fields]
device = "u64"

[keys]
busy = "{devices}:<device>:busy"
seen = "{devices}:<device>:seen"

[groups.presence]
keys = ["busy", "seen"]
"#,
    ),
    good: schema(
        r#"[fields]
device = "u64"

[keys]
busy = "devices:{<device>}:busy"
seen = "devices:{<device>}:seen"

[groups.presence]
keys = ["busy", "seen"]
"#,
    ),
};

/// Whether this rule reports `family`: its tag is constant, and it has fields outside the prefix. Other rules
/// then skip it.
pub(super) fn covers(schema: &Description, family: &Family) -> bool {
    is_constant(family) && schema.applies(RULE.id, family) && !schema.own_fields(&family.pattern).is_empty()
}

/// Whether the prefix has a constant tag for which this rule is waived somewhere, or off. All keys share that
/// tag, so it is one decision, and no rule asks about it again.
pub(super) fn is_deliberate_in_prefix(schema: &Description) -> bool {
    is_in_prefix(schema) && schema.families.iter().any(|family| !schema.applies(RULE.id, family))
}

fn is_in_prefix(schema: &Description) -> bool {
    first_braces(&schema.prefix)
        .is_some_and(|tag| !tag.is_empty() && fields_of(&schema.prefix[tag]).is_empty())
}

fn is_constant(family: &Family) -> bool {
    family.is_tagged() && fields_of(family.hashed()).is_empty()
}

/// The co-located group that has only `family`, if that has one field. Tagging the field would make the group
/// trivial.
fn group_of_its_own<'a>(schema: &'a Description, family: &Family) -> Option<&'a Group> {
    let is_alone =
        |group: &&Group| matches!(group.members[..], [only] if schema[only].name() == family.name());
    (schema.own_fields(&family.pattern).len() == 1).then(|| schema.colocated_groups().find(is_alone))?
}

/// A field to tag: one that every family in the co-located groups of `family` has. The first member's field
/// order decides, so that all members get the same.
fn field_for_tag(schema: &Description, family: &Family) -> Option<FieldId> {
    let groups = family.groups.iter().map(|&id| &schema[id]).filter(|group| group.colocate);
    let partners = Vec::from_iter(groups.flat_map(|group| schema.members(group)));
    let is_shared = |id: &FieldId| partners.iter().all(|partner| partner.pattern.contains(&Atom::Field(*id)));
    schema.own_fields(&partners.first().unwrap_or(&family).pattern).into_iter().find(is_shared)
}

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    if is_deliberate_in_prefix(schema) {
        return;
    }
    let failed = FailedProofs::new(schema);
    let field_names: BTreeSet<_> = schema.fields.iter().map(|field| field.name.value.as_str()).collect();
    let constant =
        |family| (is_constant(family) && schema.applies(RULE.id, family)).then(|| Family::hashed(family));
    for (tag, mut families) in by_cause(&schema.families, constant) {
        let text = schema.spell(tag);
        // As in a format string or a route: `{sku}`, `{$sku}`, `{:sku}`.
        let named_field = field_names.get(text.trim_start_matches(['$', ':']));
        families.retain(|family| {
            named_field.is_some() || (covers(schema, family) && !failed.has_group_of(family))
        });
        let Some(&first) = families.first() else { continue };
        let names = names_of(&families);
        let diagnostic = match named_field {
            Some(field) => report
                .add_for(RULE.id, &families, format!("the tag of {names} is the word `{text}`, not the field; did you mean `{{<{field}>}}`?"))
                .label("braces are Redis's own; a field is written `<name>`"),
            None => report
                .add_for(RULE.id, &families, format!("the constant tag `{{{text}}}` puts every key of {names} on one node"))
                .label("no field in the tag"),
        };
        let other_values = schema.other_values(&schema.own_fields(&first.pattern));
        diagnostic.examples(BTreeSet::from([
            schema.example(&first.pattern),
            schema.fill(&first.pattern, &other_values),
        ]));
        for family in families.iter().take(MAX_LABELS) {
            if let (None, Some(group)) = (named_field, group_of_its_own(schema, family)) {
                let (name, group) = (family.name(), &group.name.value);
                diagnostic.help(format!(
                    "no other tag keeps the keys of `{name}` in one slot. If one command must take several, as BRPOP over queues does, keep the tag and waive this rule, with their number as `per_tag`; if not, take its braces out and add `colocate = false` to the group `{group}`"
                ));
                continue;
            }
            let shared_field = field_for_tag(schema, family);
            if named_field.is_none() && shared_field.is_none() {
                diagnostic.help(format!(
                    "no field of `{}` is in all the keys that must share its slot, so only a constant keeps them together. If they are used together, keep the tag and waive this rule; if not, take the braces out and add `colocate = false` to their group",
                    family.name()
                ));
                continue;
            }
            let own = schema.spell(&family.pattern[schema.prefix.len()..]);
            let pattern = match named_field {
                Some(field) => Some(own.replacen(&format!("{{{text}}}"), &format!("{{<{field}>}}"), 1))
                    .filter(|new| *new != own),
                None => shared_field.and_then(|id| proof::retagged(schema, family, &[Atom::Field(id)])),
            };
            match pattern {
                Some(pattern) => diagnostic.propose_pattern(schema, family, &pattern),
                None => {
                    diagnostic
                        .help("take the constant tag out of `prefix`, and tag each group by its own field");
                    break;
                }
            };
        }
        diagnostic.offer_waiver(if is_in_prefix(schema) {
            "any one key or group, which covers the prefix"
        } else {
            "the key or its group"
        });
    }
}
