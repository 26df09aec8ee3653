//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptUnprovenKey,
    finds: "a script uses a key whose slot cannot be told",
    why: "A key that is read from data, or built in a way that keyschema does not follow, may be in any slot. Store \
          ids rather than key names, and put a declared prefix before them. A script for which this rule is waived \
          or lowered is outside the promise.",
    bad: script(
        SCHEMA,
        r#"local task_key = redis.call("RPOP", KEYS[1])
return task_key and redis.call("GET", task_key)
"#,
    ),
    good: script(
        SCHEMA,
        r#"local id = redis.call("RPOP", KEYS[1])
return id and redis.call("GET", ARGV[1] .. id)
"#,
    ),
};

const SCHEMA: &str = r#"[fields]
queue = "str"
task_id = "u64"

[keys]
pending = "q:{<queue>}:pending"
task = { pattern = "q:{<queue>}:task:<task_id>", per_tag = 50 }

[groups.work]
keys = ["pending", "task"]

[scripts.take]
file = "script.lua"
group = "work"
keys = ["pending"]
args = [{ name = "tasks", prefix_of = "task" }]
"#;
