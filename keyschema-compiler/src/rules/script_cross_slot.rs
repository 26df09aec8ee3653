//! The check for this rule is in `rules::scripts`.

use super::{Rule, RuleId, script};

pub(super) static RULE: Rule = Rule {
    id: RuleId::ScriptCrossSlot,
    finds: "a script is shown to use a key outside its group's slot, or a `KEYS` index that it is not given",
    why: "A plain EVAL may touch a key in another slot as long as the same node has it, so such a script passes \
          its tests and fails on the day of a reshard, with its earlier writes kept.",
    bad: script(
        SCHEMA,
        r#"redis.call("DECR", KEYS[1])
redis.call("INCR", "sold:total")
"#,
    ),
    good: script(
        SCHEMA,
        r#"redis.call("DECR", KEYS[1])
redis.call("INCR", KEYS[2])
"#,
    ),
};

const SCHEMA: &str = r#"[fields]
sku = "str"

[keys]
stock = "sale:{<sku>}:stock"
sold = "sale:{<sku>}:sold"

[groups.sale]
keys = ["stock", "sold"]

[scripts.sell]
file = "script.lua"
group = "sale"
keys = ["stock", "sold"]
"#;
