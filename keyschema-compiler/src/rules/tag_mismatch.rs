use super::{Description, Report, Rule, RuleId, failed_proof, names_of, schema};

pub(super) static RULE: Rule = Rule {
    id: RuleId::TagMismatch,
    finds: "grouped keys have different tags",
    why: "Keys share a slot only if the bytes between their first braces are equal. A tag on the part that \
          differs, or with other text around the field, parts them as surely as no tag.",
    bad: schema(
        r#"[fields]
order_id = "u64"

[keys]
items = "order:{<order_id>}:items"
status = "{order:<order_id>}:status"

[groups.order]
keys = ["items", "status"]
"#,
    ),
    good: schema(
        r#"[fields]
order_id = "u64"

[keys]
items = "order:{<order_id>}:items"
status = "order:{<order_id>}:status"

[groups.order]
keys = ["items", "status"]
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for mismatch in failed_proof::mismatches(schema, true) {
        let has = if mismatch.families.len() == 1 { "has" } else { "have" };
        let message = format!(
            "{} {has} a different hash tag from `{}`, in the same group `{}`",
            names_of(&mismatch.families),
            mismatch.reference.name(),
            mismatch.group.name.value
        );
        mismatch.report(RULE.id, message, report);
    }
}
