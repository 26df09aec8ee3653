use std::collections::BTreeSet;

use super::{
    Family, Level, MOST_LABELS, Report, Rule, Schema, by_cause, failed_proof::Unsettled, names_of, schema,
};
use crate::{
    model::{Atom, fields_of},
    proof,
    text::toml_string,
};

pub(super) static RULE: Rule = Rule {
    name: "constant-tag",
    default: Level::Error,
    fixed: false,
    finds: "a tag without a field over a family that has one, or a tag that spells a field's name",
    why: "A constant tag ends CROSSSLOT by putting every key of the family in one slot, and so on one node, which \
          no reshard can relieve. A few fixed keys under one tag, such as `{rank}:7d` and `{rank}:30d`, are fine.",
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

/// Whether this rule already speaks about the tag of `family`, for its own fields.
pub(super) fn covers(schema: &Schema, family: &Family) -> bool {
    is_constant(family) && schema.applies(&RULE, family) && !schema.own_fields(&family.pattern).is_empty()
}

fn is_constant(family: &Family) -> bool {
    family.hashing.tagged && fields_of(family.hashed()).is_empty()
}

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    let unsettled = Unsettled::new(schema);
    let field_names: BTreeSet<_> = schema.fields.iter().map(|field| field.name.value.as_str()).collect();
    let constant =
        |family| (is_constant(family) && schema.applies(&RULE, family)).then(|| Family::hashed(family));
    for (tag, mut families) in by_cause(&schema.families, constant) {
        let text = schema.spell(tag);
        // As in a format string or a route: `{sku}`, `{$sku}`, `{:sku}`.
        let spelt = field_names.get(text.trim_start_matches(['$', ':']));
        families.retain(|family| spelt.is_some() || (covers(schema, family) && !unsettled.holds(family)));
        let Some(&first) = families.first() else { continue };
        let names = names_of(&families);
        let diagnostic = match spelt {
            Some(field) => report
                .add_for(&RULE, &families, format!("the tag of {names} is the word `{text}`, not the field; did you mean `{{<{field}>}}`?"))
                .label("braces are Redis's own; a field is written `<name>`"),
            None => report
                .add_for(&RULE, &families, format!("the constant tag `{{{text}}}` puts every key of {names} on one node"))
                .label("no field in the tag"),
        };
        let other_values: Vec<_> = schema
            .own_fields(&first.pattern)
            .into_iter()
            .filter_map(|id| Some((id, schema[id].plain_values(2).pop()?)))
            .collect();
        diagnostic.examples(BTreeSet::from([
            schema.example(&first.pattern),
            schema.fill(&first.pattern, &other_values),
        ]));
        for family in families.iter().take(MOST_LABELS) {
            let own = schema.spell(&family.pattern[schema.prefix.len()..]);
            let pattern = match spelt {
                Some(field) => Some(own.replacen(&format!("{{{text}}}"), &format!("{{<{field}>}}"), 1))
                    .filter(|new| *new != own),
                None => schema
                    .own_fields(&family.pattern)
                    .first()
                    .and_then(|&id| proof::retagged(schema, family, &[Atom::Field(id)])),
            };
            match pattern {
                Some(pattern) => diagnostic.help(format!(
                    "write the pattern of `{}` as {}",
                    family.name(),
                    toml_string(&pattern)
                )),
                None => {
                    diagnostic
                        .help("take the constant tag out of `prefix`, and tag each group by its own field");
                    break;
                }
            };
        }
        diagnostic.offer_waiver("the key or its group");
    }
}
