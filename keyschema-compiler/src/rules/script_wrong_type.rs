//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptWrongType,
    finds: "a command in a script on a key whose declared type does not suit it",
    why: "The server answers WRONGTYPE once the key exists, and keeps the writes that the script made before. Keys in \
          KEYS are checked, and those made of a `prefix_of` argument and one value.",
    bad: script(
        SCHEMA,
        r#"return redis.call("HINCRBY", KEYS[1], "total", 1)
"#,
    ),
    good: script(
        SCHEMA,
        r#"return redis.call("INCRBY", KEYS[1], 1)
"#,
    ),
};

const SCHEMA: &str = r#"[fields]
page_id = "u64"

[keys]
views = { pattern = "views:<page_id>", type = "string" }

[scripts.count]
file = "script.lua"
keys = ["views"]
"#;
