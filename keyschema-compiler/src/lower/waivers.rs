//! `[rules]` and `allow`.

use super::Lowering;
use crate::{
    diagnostic::{At, Level, RuleId},
    model::Waiver,
    syntax::{self, Entry, Named},
};

impl Lowering {
    pub(super) fn levels(&mut self, entries: Vec<Entry<Level>>) {
        for entry in entries {
            if let Some(rule) = self.adjustable_rule(&entry.name, "set to another level") {
                // An invalid level is already reported. Turn the rule off, since its default might add unwanted
                // findings.
                self.schema.levels.insert(rule, entry.value.unwrap_or(Level::Off));
            }
        }
    }

    /// `None` if a waiver is invalid. Its owner is then left out, or it would be reported for the rule it meant
    /// to waive.
    pub(super) fn waivers(&mut self, allow: Option<At<Named<syntax::Waiver>>>) -> Option<Vec<Waiver>> {
        let waivers: Vec<_> = Named::entries(allow).into_iter().map(|entry| self.waiver(entry)).collect();
        waivers.into_iter().collect()
    }

    fn waiver(&mut self, Entry { name, value, has_errors, .. }: Entry<syntax::Waiver>) -> Option<Waiver> {
        let rule = self.adjustable_rule(&name, "waived")?;
        let written = value?;
        let reason = self.require(written.reason, &name, has_errors, "reason")?;
        if reason.value.trim().is_empty() {
            self.errors
                .add(reason.span, "a waiver needs a reason")
                .note("the key docs show it to whoever wonders later");
        }
        if let Some(with) = &written.with {
            if rule != RuleId::KeyCollision {
                self.errors.add(with.span, "only a waiver of `key-collision` can have `with`");
            } else if with.value.is_empty() {
                self.errors
                    .add(with.span, "`with` is empty")
                    .help("name the families, or leave `with` out to waive all collisions");
            }
        }
        Some(Waiver {
            rule,
            reason: reason.value,
            with: super::without_span(written.with).unwrap_or_default(),
        })
    }

    fn adjustable_rule(&mut self, name: &At<String>, action: &str) -> Option<RuleId> {
        let Some(rule) = RuleId::from_name(&name.value) else {
            let known: Vec<_> =
                RuleId::ALL.iter().filter(|rule| !rule.is_fixed()).map(|rule| rule.name()).collect();
            self.errors
                .add(name.span, format!("there is no rule `{}`", name.value))
                .suggest(&name.value, &known);
            return None;
        };
        if rule.is_fixed() {
            self.errors
                .add(name.span, format!("`{}` cannot be {action}", rule.name()))
                .note("the promise that what compiles never gets CROSSSLOT rests on it")
                .help("for keys that are meant to stay apart, give their group `colocate = false`");
            return None;
        }
        Some(rule)
    }

    /// Checks the names in `with`. In a keyspace they may belong to a file that is not at hand.
    pub(super) fn check_waiver_targets(&mut self) {
        if self.schema.keyspace.is_some() {
            return;
        }
        let of_families = self.schema.families.iter().flat_map(|family| &family.waivers);
        let waivers = of_families.chain(self.schema.groups.iter().flat_map(|group| &group.waivers));
        for name in waivers.flat_map(|waiver| &waiver.with) {
            self.families.resolve(name, &mut self.errors);
        }
    }
}
