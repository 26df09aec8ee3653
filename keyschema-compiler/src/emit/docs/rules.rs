//! What `keyschema explain` prints, and the rules page.

use crate::rules::{Rule, RuleExample};

/// Why `rule` exists, with a bad and a good schema, in Markdown.
pub fn explanation(rule: &Rule) -> String {
    // What the two examples have in common is shown once.
    let blocks = |example: &RuleExample, with_schema: bool| {
        let schema = with_schema.then(|| format!("```toml\n{}```\n", example.toml));
        let script = example.lua.map(|lua| format!("```lua\n-- script.lua\n{lua}```\n"));
        let call = example.rust.map(|rust| format!("```rust\n{rust}```\n"));
        schema.into_iter().chain(script).chain(call).collect::<Vec<_>>().join("\n")
    };
    format!(
        "## {}\n\nLevel: {}. Finds: {}.\n\n{}\n\nBad:\n\n{}\nGood:\n\n{}",
        rule.id.name(),
        rule.level_in_words(),
        rule.finds,
        rule.why,
        blocks(&rule.bad, true),
        blocks(&rule.good, rule.good.toml != rule.bad.toml),
    )
}

/// Every rule, as one Markdown page.
pub fn rules_page() -> String {
    let rows: String = Rule::all()
        .map(|rule| {
            format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id.name(), rule.level_in_words(), rule.finds)
        })
        .collect();
    let explanations: Vec<_> = Rule::all().map(explanation).collect();
    format!(
        "# Rules\n\nMade by `keyschema explain --all`; edit the rule's file, not this one.\n\n\
         `[rules] clock-tag = \"error\"` sets a rule's level to `error`, `warning` or `off`. A key, group or script \
         waives a rule with a reason, which the key docs show: `allow.constant-tag = \"read as one batch\"`. A waiver \
         on a group covers its keys and scripts. Fixed rules take neither.\n\n\
         | Rule | Level | Finds |\n|---|---|---|\n{rows}\n{}",
        explanations.join("\n")
    )
}

impl Rule {
    /// "warning", or "error, fixed".
    pub fn level_in_words(&self) -> String {
        format!("{}{}", self.id.default_level().name(), if self.id.is_fixed() { ", fixed" } else { "" })
    }
}
