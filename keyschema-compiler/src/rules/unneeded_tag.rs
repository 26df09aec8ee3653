use std::collections::BTreeSet;

use super::{
    Description, Report, Rule, RuleId, by_tag, constant_tag, fixes, malformed_tag, names_of, schema,
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::UnneededTag,
    finds: "a tagged key in no co-located group",
    why: "A tag that no group needs only makes the spread worse. Or else the key is used together with others, \
          and nothing checks that it keeps their slot.",
    bad: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:{<user_id>}"
"#,
    ),
    good: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<user_id>"
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    if !schema.complete || constant_tag::is_deliberate_in_prefix(schema) {
        return;
    }
    // A script may derive further keys from its one tagged key.
    let in_scripts: BTreeSet<_> = schema
        .scripts
        .iter()
        .flat_map(|script| &script.keys)
        .flat_map(|key| key.families())
        .map(|&id| schema[id].name())
        .collect();
    for (tag, mut families) in by_tag(schema, RULE.id) {
        families.retain(|family| {
            let is_reported = constant_tag::covers(schema, family)
                || (malformed_tag::is_malformed(family) && schema.applies(malformed_tag::RULE.id, family));
            !family.groups.iter().any(|&id| schema[id].colocate)
                && !in_scripts.contains(family.name())
                && !is_reported
        });
        let Some(&first) = families.first() else { continue };
        let diagnostic = report.add_for(
            RULE.id,
            &families,
            format!(
                "no co-located group needs the tag `{{{}}}` of {}",
                schema.spell(tag),
                names_of(&families)
            ),
        );
        diagnostic.help("if a key is used together with others, list them in a group");
        if first.hashed_part.range.start > schema.prefix.len() {
            let untagged = schema.spell(&first.spread_pattern()[schema.prefix.len()..]);
            diagnostic.propose(
                format!("if it holds no data yet, {}", fixes::pattern_in_words(first, &untagged)),
                fixes::new_pattern(schema, first, &untagged),
            );
        }
        diagnostic.offer_waiver("the key");
    }
}
