use super::{Description, Family, Report, Rule, RuleId, by_tag, names_of, schema};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ClockTag,
    finds: "only `clock` fields in the tag",
    why: "A date has many values over a year, and one today. With only the date in the tag, every write goes to \
          one node, and tomorrow to another.",
    bad: schema(
        r#"[fields]
day = { type = "u32", clock = true }
page_id = "u64"

[keys]
views = { pattern = "views:{<day>}:<page_id>", per_tag = 20 }
visitors = { pattern = "visitors:{<day>}:<page_id>", per_tag = 20 }

[groups.traffic]
keys = ["views", "visitors"]
"#,
    ),
    good: schema(
        r#"[fields]
day = { type = "u32", clock = true }
page_id = "u64"

[keys]
views = { pattern = "views:<day>:{<page_id>}", per_tag = 30 }
visitors = { pattern = "visitors:<day>:{<page_id>}", per_tag = 30 }

[groups.traffic]
keys = ["views", "visitors"]
"#,
    ),
};

/// Whether this rule reports the tag of `family`. Prefix fields have one value in a running service, so they do
/// not spread the load.
pub(super) fn covers(schema: &Description, family: &Family) -> bool {
    let varying = schema.own_fields(family.hashed());
    let fields = if varying.is_empty() { crate::model::fields_of(family.hashed()) } else { varying };
    !fields.is_empty() && fields.iter().all(|&id| schema[id].clock) && schema.applies(RULE.id, family)
}

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for (tag, families) in
        by_tag(schema, RULE.id).into_iter().filter(|(_, families)| covers(schema, families[0]))
    {
        let message = format!(
            "the tag `{{{}}}` follows the clock, so one node takes every write to {}",
            schema.spell(tag),
            names_of(&families)
        );
        report
            .add_for(RULE.id, &families, message)
            .help("tag a field that has many values at any one time, or add one to the tag")
            .offer_waiver("the key or its group");
    }
}
