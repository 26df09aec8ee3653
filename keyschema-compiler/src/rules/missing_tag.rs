use super::{Level, Report, Rule, Schema, failed_proof, names_of, schema};

pub(super) static RULE: Rule = Rule {
    name: "missing-tag",
    default: Level::Error,
    fixed: true,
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

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    for strays in failed_proof::strays(schema, false) {
        let (names, group) = (names_of(&strays.families), &strays.group.name.value);
        let (has, it) = if strays.families.len() == 1 { ("has", "it") } else { ("have", "they") };
        let message = match strays.group.hot {
            true => format!("{names} {has} no hash tag, which every key of the `hot` group `{group}` needs"),
            false => format!(
                "{names} {has} no hash tag, so {it} can land in another slot than the rest of the group `{group}`"
            ),
        };
        strays.report(&RULE, message, report);
    }
}
