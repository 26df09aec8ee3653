//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptMissingArgument,
    finds: "an `ARGV` index that the script is not given, used without a guard",
    why: "The generated call sends exactly the declared `args`, so any other index is nil, and a command that is given \
          nil fails the script. An index behind a guard, as in `if ARGV[2] then` or `ARGV[2] or 60`, is fine.",
    bad: script(
        SCHEMA,
        r#"return redis.call("INCRBY", KEYS[1], ARGV[2])
"#,
    ),
    good: script(
        SCHEMA,
        r#"return redis.call("INCRBY", KEYS[1], ARGV[1])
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
args = [{ name = "amount", type = "u32" }]
"#;
