//! The `one_of`, `pattern` and `prefix_of` entries of a script's `keys` and `args`.

use super::Lowering;
use crate::{
    diagnostic::At,
    model::{Atom, FamilyId, HashedPart, Pattern, Script, fields_of},
    text::{names, toml_string},
};

impl Lowering {
    pub(super) fn one_of(&mut self, script: &Script, written: &At<Vec<At<String>>>) -> Option<Vec<FamilyId>> {
        if script.group.is_none() {
            return self.refuse(
                written.span,
                "`one_of` picks among the keys of a group value, so the script needs `group`",
            );
        }
        if written.value.is_empty() {
            return self.refuse(written.span, "`one_of` is empty");
        }
        let families: Vec<_> = written.value.iter().map(|name| self.family_for(script, name)).collect();
        let families: Vec<_> = families.into_iter().collect::<Option<_>>()?;
        if let Some(duplicate) = (1..families.len()).find(|&at| families[..at].contains(&families[at])) {
            let name = &written.value[duplicate];
            return self.refuse(name.span, &format!("`{}` is listed twice", name.value));
        }
        let bound = self.schema.bound_for(script);
        let unbound_fields = |family: FamilyId| {
            let fields = fields_of(&self.schema[family].pattern).into_iter().filter(|id| !bound.contains(id));
            let mut fields: Vec<_> = fields.map(|id| self.schema[id].name.value.clone()).collect();
            fields.sort_unstable();
            if fields.is_empty() { "no field".to_owned() } else { names(fields) }
        };
        let Some(differing) =
            families.iter().position(|&family| unbound_fields(family) != unbound_fields(families[0]))
        else {
            return Some(families);
        };
        let [first, other] = [0, differing]
            .map(|at| format!("`{}` takes {}", written.value[at].value, unbound_fields(families[at])));
        // The bound fields are not known until the group's keys have a common tag.
        if !self.lacks_common_tag(script) {
            self.errors
                .add(
                    written.value[differing].span,
                    format!("the families of `one_of` must take the same fields, but {first} and {other}"),
                )
                .help("declare a second script with the same `file` for this family");
        }
        None
    }

    /// The schema's prefix and a `pattern`, which may use only fields that the group value fixes.
    pub(super) fn supplied_pattern(&mut self, script: &Script, written: &At<String>) -> Option<Pattern> {
        let own = self.pattern(written, self.schema.spell(&self.schema.prefix).len())?;
        let bound = self.schema.bound_for(script);
        let Some(free) = fields_of(&own).into_iter().find(|id| !bound.contains(id)) else {
            return Some([&self.schema.prefix[..], &own].concat());
        };
        if !self.lacks_common_tag(script) {
            let field = self.schema[free].name.value.clone();
            let help = match script.group {
                Some(_) => format!(
                    "pass it as an argument of its own, `{{ field = \"{field}\" }}`, and append that in the script"
                ),
                None => "give the script a `group` whose value fixes it".to_owned(),
            };
            self.errors
                .add(
                    written.span,
                    format!(
                        "a `pattern` may use only fields that the group value fixes, and `{field}` is not one"
                    ),
                )
                .help(help);
        }
        None
    }

    /// A `pattern` in KEYS, where the server hashes it like any key.
    pub(super) fn key_pattern(&mut self, script: &Script, written: &At<String>) -> Option<Pattern> {
        let Some(group) = script.group else {
            return self.refuse(
                written.span,
                "a `pattern` in `keys` must be in the slot of a group, so the script needs `group`",
            );
        };
        let pattern = self.supplied_pattern(script, written)?;
        let (part, hashed) = (HashedPart::of(&pattern), self.schema.hashed_by(&self.schema[group]));
        // A field that can hold a brace would open the tag early, and one that can be empty may leave no tag.
        let is_stable =
            fields_of(&pattern[..part.range.end]).iter().all(|&id| !self.schema[id].kind.may_hold_braces())
                && !(part.is_tag
                    && hashed
                        .iter()
                        .all(|atom| atom.field().is_some_and(|id| self.schema[id].kind.may_be_empty())));
        if (pattern[part.range] == *hashed && is_stable) || self.lacks_common_tag(script) {
            return Some(pattern);
        }
        let tag = toml_string(&format!("{{{}}}", self.schema.spell(hashed)));
        self.errors
            .add(written.span, "this `pattern` may be in another slot than the group's keys, so a cluster would refuse the call")
            .help(format!("make {tag} its first braces, with no `raw` field before them; or move it to `args`"));
        None
    }

    pub(super) fn prefix_of(&mut self, script: &Script, name: &At<String>) -> Option<FamilyId> {
        if script.group.is_none() {
            return self.refuse(
                name.span,
                "`prefix_of` takes its fields from a group value, so the script needs `group`",
            );
        }
        let id = self.family_for(script, name)?;
        let (family, bound) = (&self.schema[id], self.schema.bound_for(script));
        let (problem, help) = match family.pattern.split_last() {
            // `missing-tag` reports a lost tag.
            Some((Atom::Field(_), _)) if !family.is_tagged() && self.lacks_common_tag(script) => return None,
            Some((Atom::Field(_), earlier)) if family.is_tagged() => {
                match fields_of(earlier).into_iter().find(|field| !bound.contains(field)) {
                    None => return Some(id),
                    Some(_) if self.lacks_common_tag(script) => return None,
                    Some(field) => {
                        let field = &self.schema[field].name.value;
                        (
                            format!("the group does not bind `{field}`"),
                            format!("add `bind = [\"{field}\"]` to the group"),
                        )
                    }
                }
            }
            _ => (
                "its pattern does not end in a field after the tag's `}`".to_owned(),
                "pass the key in `keys` instead".to_owned(),
            ),
        };
        self.errors
            .add(name.span, format!("`{}` has no prefix to supply: {problem}", name.value))
            .also(self.schema.at(family.pattern_span), "the pattern")
            .help(help);
        None
    }
}
