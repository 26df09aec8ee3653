use super::{Description, Report, Rule, RuleId, schema};

pub(super) static RULE: Rule = Rule {
    id: RuleId::MissingTtl,
    finds: "a family without `ttl`",
    why: "Keys that nobody meant to keep are how a Redis fills up. With this rule on, each family says how long it \
          lives, even if that is \"none\" or \"dynamic\". Channels are exempt.",
    bad: schema(
        r#"[rules]
missing-ttl = "warning"

[fields]
token = "uuid"

[keys]
session = "session:<token>"
"#,
    ),
    good: schema(
        r#"[rules]
missing-ttl = "warning"

[fields]
token = "uuid"

[keys]
session = { pattern = "session:<token>", ttl = "12h" }
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for family in &schema.families {
        if schema.complete && family.ttl.is_none() && !family.is_channel() && schema.applies(RULE.id, family)
        {
            report
                .add(
                    RULE.id,
                    family.name.span,
                    format!("`{}` does not say how long its keys live", family.name()),
                )
                .help("add `ttl = \"10m\"`; or \"none\" if they stay, or \"dynamic\" if the writer decides");
        }
    }
}
