//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptUnsupported,
    finds: "a command, function or flag in a script that a server or a cluster refuses",
    why: "A server loads such a script, and fails it when the line is reached, with its earlier writes kept. That is \
          only a warning, since the line may never run. It finds commands that no script may run, such as WATCH or \
          EVAL; SELECT, MOVE and others that need a second database; writes under the flag `no-writes`; `print` and the \
          functions of a later Lua; and the global `server`, which only Valkey has. The flag `no-cluster` makes a cluster refuse every call.",
    bad: script(
        SCHEMA,
        r#"print("counting")
return redis.call("INCR", KEYS[1])
"#,
    ),
    good: script(
        SCHEMA,
        r#"redis.log(redis.LOG_DEBUG, "counting")
return redis.call("INCR", KEYS[1])
"#,
    ),
};

const SCHEMA: &str = r#"[fields]
page_id = "u64"

[keys]
views = "views:<page_id>"

[scripts.count]
file = "script.lua"
keys = ["views"]
"#;
