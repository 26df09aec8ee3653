//! `check --source` finds these. The schema only sets the level.

use super::{Rule, RuleExample, RuleId};

const SCHEMA: &str = r#"[fields]
trip_id = "u64"

[keys]
fare = "trip:<trip_id>:fare"
"#;

pub(super) static RULE: Rule = Rule {
    id: RuleId::HandWrittenKey,
    finds: "with `check --source DIR`: a string in your code that spells a declared key",
    why: "Nothing checks such a key, and it keeps its old form when the schema changes: the code then reads and writes \
          another key, in silence. The search reads the strings of any language, with what is joined to them, their \
          placeholders and the constants that they name. It leaves out comments, messages, generated files, what git ignores, \
          and folders such as `node_modules`. A plain word counts only where a client gets it or a key is named. A key that is built \
          over several statements is not found. A comment with `keyschema: allow` waives its line, or the next if it stands alone.",
    bad: RuleExample { toml: SCHEMA, lua: None, rust: Some("let key = format!(\"trip:{id}:fare\");\n") },
    good: RuleExample { toml: SCHEMA, lua: None, rust: Some("let key = keys::Fare::key(id);\n") },
};
