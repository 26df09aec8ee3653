//! A draft as plain data, and its TOML.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use keyschema_compiler::{Diagnostic, RedisType, RuleId, Source};
use toml_edit::{Array, DocumentMut, InlineTable, Table, Value, value};

pub struct Document {
    /// The comment at the top.
    pub header: String,
    pub fields: Table,
    pub keys: indexmap::IndexMap<String, KeyDeclaration>,
    pub groups: Vec<Group>,
    /// The names of the rules that are waived, by the name of a key or group.
    pub waivers: BTreeMap<String, BTreeSet<&'static str>>,
    /// The keys overlap in more ways than `key-collision` can search.
    pub skips_collisions: bool,
}

pub struct KeyDeclaration {
    pub pattern: String,
    pub redis_type: Option<RedisType>,
}

pub struct Group {
    pub name: String,
    pub comment: String,
    pub keys: Vec<String>,
    pub is_colocated: bool,
}

impl Document {
    /// Its text, with the waivers that it takes to pass `check`. Only the rules know which those are.
    pub fn into_valid_toml(mut self) -> Result<String> {
        // A waiver can uncover another finding. Each round adds one at least, so this ends.
        loop {
            let text = self.to_toml();
            let diagnostics = keyschema_compiler::check([Source::new("draft", text.as_str())]).diagnostics;
            let Some(first) = diagnostics.first() else { return Ok(text) };
            let mut has_changed = false;
            for diagnostic in &diagnostics {
                if diagnostic.rule.is_fixed() {
                    has_changed = !std::mem::replace(&mut self.skips_collisions, true);
                    break;
                }
                has_changed |= self.waive(diagnostic);
            }
            ensure!(has_changed, "no valid draft could be made: {}", first.message);
        }
    }

    /// Returns whether a waiver was added. A finding about a tag is waived once, on the group that shares the tag.
    fn waive(&mut self, diagnostic: &Diagnostic) -> bool {
        use RuleId::{ClockTag, ConstantTag, LowCardinalityTag, OversizedTag};
        let is_about_tag =
            matches!(diagnostic.rule, ConstantTag | OversizedTag | ClockTag | LowCardinalityTag);
        let mut is_new = false;
        for family in &diagnostic.families {
            let group = self
                .groups
                .iter()
                .find(|group| is_about_tag && group.is_colocated && group.keys.contains(family));
            is_new |= self
                .waivers
                .entry(group.map_or(family, |group| &group.name).clone())
                .or_default()
                .insert(diagnostic.rule.name());
        }
        is_new
    }

    fn to_toml(&self) -> String {
        let mut settings = Table::from_iter([("format", 1)]);
        settings.decor_mut().set_prefix(&self.header);
        let mut keys = Table::new();
        for (name, KeyDeclaration { pattern, redis_type }) in &self.keys {
            let mut declaration = InlineTable::from_iter([("pattern", pattern)]);
            declaration.extend(redis_type.map(|redis_type| ("type", redis_type.name())));
            declaration.extend(self.allow(name));
            keys.insert(name, if declaration.len() == 1 { value(pattern) } else { value(declaration) });
        }
        let mut groups = Table::new();
        groups.set_implicit(true);
        for Group { name, comment, keys, is_colocated } in &self.groups {
            let mut group = Table::from_iter([("keys", value(Array::from_iter(keys)))]);
            if !is_colocated {
                group.insert("colocate", value(false));
            }
            group.extend(self.allow(name));
            group.decor_mut().set_prefix(format!("\n{comment}"));
            groups.insert(name, group.into());
        }
        let mut document = Table::from_iter([
            ("schema", settings),
            ("fields", self.fields.clone()),
            ("keys", keys),
            ("groups", groups),
        ]);
        if self.skips_collisions {
            let mut rules = Table::from_iter([(RuleId::KeyCollision.name(), "off")]);
            rules.decor_mut().set_prefix("\n# Too many of the shapes overlap to be searched.\n");
            document.insert("rules", rules.into());
        }
        DocumentMut::from(document).to_string()
    }

    /// The `allow` property of the key or group `name`, if it has waivers.
    fn allow(&self, name: &str) -> Option<(&'static str, Value)> {
        let mut rules = InlineTable::from_iter(
            self.waivers.get(name)?.iter().map(|&rule| (rule, "as captured; to be reviewed")),
        );
        rules.set_dotted(true);
        Some(("allow", rules.into()))
    }
}
