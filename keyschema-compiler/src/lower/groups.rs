//! `[groups]`.

use std::collections::BTreeSet;

use super::{Lowering, without_span};
use crate::{
    diagnostic::At,
    model::{Atom, FamilyId, FieldId, Group, GroupId},
    syntax::{self, Entry},
};

impl Lowering {
    pub(super) fn group(&mut self, entry: Entry<syntax::Group>) {
        let name = entry.name.value.clone();
        let id = GroupId(self.schema.groups.len() as u32);
        let id = self.checked_group(entry).map(|group| {
            for member in &group.members {
                self.schema.families[member.0 as usize].groups.push(id);
            }
            self.schema.groups.push(group);
            id
        });
        self.groups.declared.insert(name, id);
    }

    fn checked_group(
        &mut self,
        Entry { name, value, has_errors, declaration }: Entry<syntax::Group>,
    ) -> Option<Group> {
        self.check_name(&name);
        let written = value?;
        let waivers = self.waivers(written.allow);
        let colocate = without_span(written.colocate).unwrap_or(true);
        let spans = [
            ("hot", written.hot.as_ref().map(|at| at.span)),
            ("bind", written.bind.as_ref().map(|at| at.span)),
        ];
        for (property, span) in spans {
            if let Some(span) = span.filter(|_| !colocate) {
                self.errors.add(
                    span,
                    format!(
                        "a group with `colocate = false` has no group value, so it cannot have `{property}`"
                    ),
                );
            }
        }
        let keys = self.require(written.keys, &name, has_errors, "keys")?;
        if keys.value.is_empty() {
            self.errors.add(keys.span, format!("the group `{}` has no keys", name.value));
        }
        let hot = written.hot.is_some() && colocate;
        let mut seen = BTreeSet::new();
        let members: Vec<_> = keys.value.iter().filter_map(|key| self.member(key, hot, &mut seen)).collect();
        let all_resolved = members.len() == keys.value.len();
        let mut bind = Vec::new();
        for field in without_span(written.bind).unwrap_or_default() {
            let id = self.fields.resolve(&field, &mut self.errors);
            if let Some(id) = id
                && (!all_resolved || self.check_bind(&field, id, &members, &bind))
            {
                bind.push(id);
            }
        }
        // Keep the group even if some members are unknown: the rest can still fail the slot proof, and get that
        // error now.
        (!has_errors && !members.is_empty()).then_some(Group {
            name,
            members,
            doc: without_span(written.doc),
            colocate,
            hot,
            bind,
            declaration,
            waivers: waivers?,
        })
    }

    fn member(&mut self, key: &At<String>, hot: bool, seen: &mut BTreeSet<FamilyId>) -> Option<FamilyId> {
        let id = self.families.resolve(key, &mut self.errors)?;
        if !seen.insert(id) {
            self.errors.add(key.span, format!("`{}` is listed twice", key.value));
            return None;
        }
        let family = &self.schema[id];
        if let Some(&other) = family.groups.first().filter(|_| hot || self.schema.is_hot(family)) {
            self.errors
                .add(key.span, format!("`{}` is in a `hot` group, so it cannot be in another", key.value))
                .also(self.schema.at(self.schema[other].name.span), "it is also in this group")
                .note("the other group would go on using the tagged key after its tenant turned hot");
            return None;
        }
        if hot && family.is_tagged() && family.hashed_part.range.start <= self.schema.prefix.len() {
            self.errors
                .add(
                    key.span,
                    format!(
                        "the tag of `{}` opens in the prefix, so a `hot` group cannot drop it",
                        key.value
                    ),
                )
                .help("move the tag from `prefix` into the patterns");
        }
        Some(id)
    }

    fn check_bind(
        &mut self,
        written: &At<String>,
        id: FieldId,
        members: &[FamilyId],
        earlier: &[FieldId],
    ) -> bool {
        let is_in = |atoms: &[Atom]| atoms.contains(&Atom::Field(id));
        let families = || members.iter().map(|&member| &self.schema[member]);
        let problem = if earlier.contains(&id) {
            "is listed twice"
        } else if !families().any(|family| is_in(&family.pattern)) {
            "is in none of the group's keys"
        } else if is_in(&self.schema.prefix)
            || families().all(|family| family.is_tagged() && is_in(family.hashed()))
        {
            "is bound already: it is in the prefix or the tag"
        } else {
            return true;
        };
        self.errors.add(written.span, format!("`{}` {problem}", written.value));
        false
    }
}
