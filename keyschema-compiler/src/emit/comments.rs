//! What the doc comments of generated items say, in any language.

use crate::{
    analysis::Description,
    api::{Action, Function, Receiver, Subject, type_name},
    model::{Atom, Family, Script, fields_of},
    text::{code_span, names},
};

pub(super) struct Comments<'a> {
    pub schema: &'a Description,
    /// Makes the user's own text safe for the markup of the comments.
    pub prose: fn(&str) -> String,
}

impl Comments<'_> {
    pub fn of_type(&self, subject: Subject<'_>) -> String {
        let pattern = |atoms| code_span(self.schema.spell(atoms));
        match subject {
            Subject::Prefix => format!(
                "The values in the prefix {}, which every constructor takes first.",
                pattern(&self.schema.prefix)
            ),
            Subject::Enum(field) => {
                self.after_doc(&field.doc, format!("The values of the field `{}`.", field.name.value))
            }
            Subject::Family(family) => {
                let mut doc = self.facts(family, &family.pattern);
                for field in fields_of(&family.pattern).into_iter().map(|id| &self.schema[id]) {
                    doc.extend(
                        field
                            .doc
                            .as_ref()
                            .map(|doc| format!("\n\n`{}`: {}", field.name.value, (self.prose)(doc))),
                    );
                }
                doc
            }
            Subject::Group(group) => self.after_doc(
                &group.doc,
                format!(
                    "Keys that share a slot, because each is hashed by {}.",
                    pattern(self.schema.hashed_by(group))
                ),
            ),
            Subject::Choice(script) => {
                format!("The families that the script `{}` can be called with.", script.name.value)
            }
            Subject::Owner(field) => format!("The keys that belong to one `{}`.", field.name.value),
            Subject::Spread(group) => {
                format!(
                    "The keys of a hot tenant of `{}`. They have no tag, and so share no slot.",
                    type_name(&group.name.value)
                )
            }
        }
    }

    pub fn of_function(&self, function: &Function<'_>) -> String {
        match &function.action {
            Action::Construct(_) => "Checks and encodes the values that its keys share, once.".into(),
            Action::Place { .. } => "The keys of a tenant: in one slot, or spread if it is hot. Turning a tenant hot renames its keys.".into(),
            Action::Key { family, pattern, .. } if matches!(function.receiver, Receiver::Value(_)) => self.facts(family, pattern),
            Action::Key { pattern, .. } => format!("The key {}.", code_span(self.schema.spell(pattern))),
            Action::Parse { .. } => "The values in `key`, in the pattern's order, if it is a key of this family.".into(),
            Action::ScanPattern(_) => "A pattern for `SCAN … MATCH` that matches every key of the family. It may match others too; `parse` tells.".into(),
            Action::ScanPatterns(_) => "Patterns for `SCAN … MATCH` that match the keys of this value, one for each family.".into(),
            Action::Owned { owner, .. } => format!(
                "All keys that hold this value, to scan or delete. Their families are {}.",
                names(self.schema.owned_by(*owner).map(Family::name))
            ),
            Action::Slot(_) => "The slot of all these keys.".into(),
            Action::Script { script, .. } => self.script_doc(script),
        }
    }

    /// A family's doc, pattern, example key, type, value, TTL and owner.
    fn facts(&self, family: &Family, pattern: &[Atom]) -> String {
        let example = self.schema.example(pattern);
        let mut facts = format!(
            "{}, as in {} (slot {}).",
            code_span(self.schema.spell(pattern)),
            code_span(&example),
            keyschema_runtime::slot(&example)
        );
        facts.extend(family.redis_type.map(|redis_type| format!(" Type: {}.", redis_type.name())));
        facts.extend(
            family.value.as_ref().map(|value| format!(" Value: {}.", code_span(self.schema.describe(value)))),
        );
        facts.extend(family.ttl.as_ref().map(|ttl| format!(" TTL: {ttl}.")));
        facts.extend(family.owner.as_ref().map(|owner| format!(" Owner: {}.", (self.prose)(owner))));
        self.after_doc(&family.doc, facts)
    }

    fn script_doc(&self, script: &Script) -> String {
        let listed = |names: Vec<&str>| {
            if names.is_empty() { "none".to_owned() } else { format!("`{}`", names.join("`, `")) }
        };
        let code = script.function.as_ref().map(|name| format!("function {} of", code_span(&name.value)));
        let mut facts = format!(
            "A call of the {} {}. KEYS: {}. ARGV: {}.",
            code.as_deref().unwrap_or("script"),
            code_span(&script.file.value),
            listed(script.keys.iter().map(|key| self.schema.name_of(key)).collect()),
            listed(script.args.iter().map(|arg| arg.name.as_str()).collect()),
        );
        let returns =
            script.returns.as_ref().map(|returns| returns.describe(|part| self.schema.describe(part)));
        facts.extend(returns.map(|returns| format!(" Returns: {}.", code_span(returns))));
        self.after_doc(&script.doc, facts)
    }

    /// `facts` after the user's own text, if there is any.
    fn after_doc(&self, written: &Option<String>, facts: String) -> String {
        written.as_ref().map(|doc| (self.prose)(doc) + "\n\n").unwrap_or_default() + &facts
    }
}
