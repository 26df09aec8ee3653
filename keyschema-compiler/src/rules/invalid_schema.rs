//! `syntax` and `lower` find these.

use super::{Level, Rule, schema};

pub(crate) static RULE: Rule = Rule {
    name: "invalid-schema",
    default: Level::Error,
    fixed: true,
    finds: "bad TOML, pattern, name, reference or type; a limit passed",
    why: "A misspelt property that is silently ignored changes keys in production. So whatever keyschema does \
          not know is an error, and so is a name that would not compile as Rust.",
    bad: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<userid>"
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
