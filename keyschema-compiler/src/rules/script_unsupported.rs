//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleExample, RuleId};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptUnsupported,
    finds: "`print`, a function of a later Lua, or the flag `no-cluster` in a script",
    why: "A server loads such a script, and fails it when the line is reached, with its earlier writes kept. That is \
          only a warning, since the line may never run. The flag `no-cluster` makes a cluster refuse every call.",
    bad: RuleExample {
        toml: SCHEMA,
        lua: Some(
            r#"print("counting")
return redis.call("INCR", KEYS[1])
"#,
        ),
    },
    good: RuleExample {
        toml: SCHEMA,
        lua: Some(
            r#"redis.log(redis.LOG_DEBUG, "counting")
return redis.call("INCR", KEYS[1])
"#,
        ),
    },
};

const SCHEMA: &str = r#"[fields]
page_id = "u64"

[keys]
views = "views:<page_id>"

[scripts.count]
file = "script.lua"
keys = ["views"]
"#;
