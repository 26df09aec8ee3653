use std::collections::BTreeSet;

use super::{Level, Report, Rule, Schema, by_tag, constant_tag, malformed_tag, names_of, schema};
use crate::text::toml_string;

pub(super) static RULE: Rule = Rule {
    name: "unneeded-tag",
    default: Level::Warning,
    fixed: false,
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

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    if !schema.complete {
        return;
    }
    // A script may derive further keys from its one tagged key.
    let in_scripts: BTreeSet<_> =
        schema.scripts.iter().flat_map(|script| &script.keys).map(|key| schema[key.family].name()).collect();
    for (tag, mut families) in by_tag(schema, &RULE) {
        families.retain(|family| {
            let is_reported = constant_tag::covers(schema, family)
                || (malformed_tag::is_malformed(family) && schema.applies(&malformed_tag::RULE, family));
            !family.groups.iter().any(|&id| schema[id].colocate)
                && !in_scripts.contains(family.name())
                && !is_reported
        });
        let Some(&first) = families.first() else { continue };
        let diagnostic = report.add_for(
            &RULE,
            &families,
            format!(
                "no co-located group needs the tag `{{{}}}` of {}",
                schema.spell(tag),
                names_of(&families)
            ),
        );
        diagnostic.help("if a key is used together with others, list them in a group");
        if first.hashing.range.start > schema.prefix.len() {
            let untagged = schema.spell(&first.spread_pattern()[schema.prefix.len()..]);
            diagnostic.help(format!(
                "if it holds no data yet, write the pattern of `{}` as {}",
                first.name(),
                toml_string(&untagged)
            ));
        }
        diagnostic.offer_waiver("the key");
    }
}
