use super::{Description, Report, Rule, RuleId, failed_proof, names_of, schema};

pub(super) static RULE: Rule = Rule {
    id: RuleId::MissingTag,
    finds: "a grouped key has no tag, and its whole text is not the group's tag",
    why: "Redis hashes the whole of a key that has no `{tag}`. Two such keys share a slot once in 16,384 times, \
          and a command that takes both fails with CROSSSLOT all the other times.",
    bad: schema(
        r#"[fields]
user_id = "u64"

[keys]
name = "user:<user_id>:name"
age = "user:<user_id>:age"

[groups.user]
keys = ["name", "age"]
"#,
    ),
    good: schema(
        r#"[fields]
user_id = "u64"

[keys]
name = "user:{<user_id>}:name"
age = "user:{<user_id>}:age"

[groups.user]
keys = ["name", "age"]
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for mismatch in failed_proof::mismatches(schema, false) {
        let (names, group) = (names_of(&mismatch.families), &mismatch.group.name.value);
        let (has, it) = if mismatch.families.len() == 1 { ("has", "it") } else { ("have", "they") };
        let message = match mismatch.group.hot {
            true => format!("{names} {has} no hash tag, which every key of the `hot` group `{group}` needs"),
            false => format!(
                "{names} {has} no hash tag, so {it} can land in another slot than the rest of the group `{group}`"
            ),
        };
        mismatch.report(RULE.id, message, report);
    }
}
