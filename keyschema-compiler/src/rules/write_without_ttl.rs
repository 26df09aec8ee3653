//! The macros do this check, at each call. The schema only sets its level, which `emit` writes into each family's type.

use super::{Rule, RuleExample, RuleId};

const SCHEMA: &str = r#"[fields]
token = "u64"

[keys]
session = { pattern = "session:<token>", type = "string", ttl = "24h" }
"#;

pub(super) static RULE: Rule = Rule {
    id: RuleId::WriteWithoutTtl,
    finds: "a call that replaces a value and leaves it without the family's `ttl`",
    why: "SET, MSET, GETSET, SETNX and commands such as ZUNIONSTORE write their key anew, without a TTL, so it stays \
          for ever. So does a RENAME or COPY from a family without one. `command!` and its kin report that at the call, if the family's `ttl` is a time or \"dynamic\". \
          Use `store`, give SET \"EX\" or \"KEEPTTL\", or follow the write with an EXPIRE of the same key in the same \
          `atomic!`, on every path. The compiler shows the warning as the use of a deprecated method.",
    bad: RuleExample { toml: SCHEMA, lua: None, rust: Some("command!(SET(key, user))\n") },
    good: RuleExample {
        toml: SCHEMA,
        lua: None,
        rust: Some("command!(SET(key, user, \"EX\", keys::Session::TTL))\n"),
    },
};
