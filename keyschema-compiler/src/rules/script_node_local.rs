//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptNodeLocal,
    finds: "KEYS, SCAN, RANDOMKEY, DBSIZE or a flush in a script",
    why: "On a cluster these see only the node that runs the script, and give a part of the answer without an error. \
          Keep an index of the keys in their slot, or scan each master from the client.",
    bad: script(
        SCHEMA,
        r#"return #redis.call("KEYS", "views:*")
"#,
    ),
    good: script(
        SCHEMA,
        r#"return redis.call("EXISTS", KEYS[1])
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
