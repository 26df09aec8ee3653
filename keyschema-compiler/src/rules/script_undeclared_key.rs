//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptUndeclaredKey,
    finds: "a key of a script that is in the slot but not in KEYS",
    why: "It never gets CROSSSLOT, but a server checks only KEYS before a script starts. While the slot migrates, the \
          script fails at such a key and keeps its earlier writes. Dragonfly refuses such keys always. Queues cannot do \
          without them, so the rule is off unless you turn it on.",
    bad: script(
        SCHEMA,
        r#"return redis.call("MGET", KEYS[1], KEYS[1] .. ":likes")
"#,
    ),
    good: script(
        WITH_KEY,
        r#"return redis.call("MGET", KEYS[1], KEYS[2])
"#,
    ),
};

const SCHEMA: &str = r#"[rules]
script-undeclared-key = "error"

[fields]
page_id = "u64"

[keys]
views = "views:{<page_id>}"
likes = "views:{<page_id>}:likes"

[groups.page]
keys = ["views", "likes"]

[scripts.count]
file = "script.lua"
group = "page"
keys = ["views"]
"#;

const WITH_KEY: &str = r#"[rules]
script-undeclared-key = "error"

[fields]
page_id = "u64"

[keys]
views = "views:{<page_id>}"
likes = "views:{<page_id>}:likes"

[groups.page]
keys = ["views", "likes"]

[scripts.count]
file = "script.lua"
group = "page"
keys = ["views", "likes"]
"#;
