//! Waives what the rules object to in a draft.

use anyhow::{Result, bail, ensure};
use keyschema_compiler::{Diagnostic, RuleId, Source};
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};

/// The schema, with whatever waivers it takes to describe the keys without a finding.
pub fn with_waivers(mut schema: DocumentMut) -> Result<String> {
    // A waiver can uncover another finding. Each turn adds one at least, so this ends.
    loop {
        let text = schema.to_string();
        let diagnostics = keyschema_compiler::check([Source::new("draft", text.as_str())]).diagnostics;
        let Some(first) = diagnostics.first() else { return Ok(text) };
        let mut has_changed = false;
        for diagnostic in &diagnostics {
            if diagnostic.rule.is_fixed() {
                ensure!(
                    !schema.contains_key("rules"),
                    "no valid draft could be made: {}",
                    diagnostic.message
                );
                let mut rules = Table::from_iter([(RuleId::KeyCollision.name(), "off")]);
                rules.decor_mut().set_prefix("\n# Too many of the shapes overlap to be searched.\n");
                schema["rules"] = rules.into();
                has_changed = true;
                break;
            }
            for family in &diagnostic.families {
                let place = match group_to_waive_on(&schema, diagnostic, family) {
                    Some(group) => &mut schema["groups"][&group],
                    None => &mut schema["keys"][family],
                };
                has_changed |= waive(place, diagnostic.rule);
            }
        }
        if !has_changed {
            bail!("no valid draft could be made: {}", first.message);
        }
    }
}

/// What is wrong with a tag is said once, on the group that shares it.
fn group_to_waive_on(schema: &DocumentMut, diagnostic: &Diagnostic, family: &str) -> Option<String> {
    use RuleId::*;
    let groups = schema["groups"]
        .as_table()
        .filter(|_| matches!(diagnostic.rule, ConstantTag | OversizedTag | ClockTag | LowCardinalityTag))?;
    let has_family = |group: &Item| {
        group["keys"].as_array().is_some_and(|keys| keys.iter().any(|key| key.as_str() == Some(family)))
    };
    groups
        .iter()
        .find(|(_, group)| group.get("colocate").is_none() && has_family(group))
        .map(|(name, _)| name.to_owned())
}

/// Tells whether the waiver is new.
fn waive(declaration: &mut Item, rule: RuleId) -> bool {
    if let Some(pattern) = declaration.as_value().filter(|written| written.is_str()) {
        *declaration = value(InlineTable::from_iter([("pattern", pattern.clone())]));
    }
    let mut dotted = InlineTable::new();
    dotted.set_dotted(true);
    let allow = declaration["allow"].or_insert(value(dotted));
    let is_new = std::mem::replace(&mut allow[rule.name()], value("as captured; to be reviewed")).is_none();
    allow.as_inline_table_mut().map(InlineTable::sort_values);
    is_new
}
