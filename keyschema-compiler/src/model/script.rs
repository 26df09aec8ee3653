//! Declared scripts, and which of their inputs a caller gives.

use std::sync::Arc;

use super::{ArgType, DurationUnit, Family, FamilyId, FieldId, GroupId, Pattern, Returns, Schema, Waiver};
use crate::diagnostic::{At, Source};

#[derive(Debug)]
pub(crate) struct Script {
    pub name: At<String>,
    pub file: At<String>,
    /// `None` if it cannot be read, or the schema only has to describe keys.
    pub code: Option<Arc<Source>>,
    /// Its name in the library, if it is a Redis Function.
    pub function: Option<At<String>>,
    pub group: Option<GroupId>,
    pub keys: Vec<ScriptKey>,
    pub args: Vec<ScriptArg>,
    pub returns: Option<Returns>,
    pub doc: Option<String>,
    #[cfg_attr(not(any(feature = "lua", feature = "reports")), expect(dead_code))]
    pub waivers: Vec<Waiver>,
}

#[derive(Debug)]
pub(crate) struct ScriptKey {
    pub source: KeySource,
    pub alias: Option<String>,
    pub many: bool,
}

#[derive(Debug)]
pub(crate) enum KeySource {
    Family(FamilyId),
    /// The caller picks one of these families. All have the same unbound fields, and the key has an alias.
    OneOf(Vec<FamilyId>),
    /// A pattern that starts with the schema's prefix. The group value fixes all its fields.
    Pattern(Pattern),
}

impl ScriptKey {
    /// The families that this key may belong to.
    pub fn families(&self) -> &[FamilyId] {
        match &self.source {
            KeySource::Family(family) => std::slice::from_ref(family),
            KeySource::OneOf(families) => families,
            KeySource::Pattern(_) => &[],
        }
    }
}

#[derive(Debug)]
pub(crate) struct ScriptArg {
    pub name: String,
    pub value: ArgValue,
    pub many: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ArgValue {
    Field(FieldId),
    Plain(ArgType),
    Duration(DurationUnit),
    PrefixOf(FamilyId),
    /// As in [`KeySource::Pattern`].
    Pattern(Pattern),
}

impl Schema {
    /// A family in whose slot `script` runs. Without a group, a script has one key, of one family.
    pub(crate) fn home_of(&self, script: &Script) -> &Family {
        let of_group = script.group.into_iter().flat_map(|group| &self[group].members);
        let families = script.keys.iter().flat_map(ScriptKey::families).chain(of_group);
        families.map(|&id| &self[id]).next().expect("`lower` gives each script a group or a family")
    }

    /// The fields that a call of `script` takes from its group value or from the prefix.
    pub(crate) fn bound_for(&self, script: &Script) -> Vec<FieldId> {
        script.group.map_or_else(|| super::fields_of(&self.prefix), |group| self.bound_by(&self[group]))
    }

    /// The fields of a script's key that the caller passes, each with its parameter name: `user_id`, or
    /// `source_user_id` with `as = "source"`. A script argument of that name shares the parameter.
    pub(crate) fn unbound_in(&self, script: &Script, key: &ScriptKey) -> Vec<(FieldId, String)> {
        let bound = self.bound_for(script);
        let pattern = key.families().first().map_or(&[][..], |&family| &self[family].pattern);
        let unbound = super::fields_of(pattern).into_iter().filter(|id| !bound.contains(id));
        let qualifier = key.alias.as_ref().map(|alias| format!("{alias}_")).unwrap_or_default();
        unbound.map(|id| (id, format!("{qualifier}{}", self[id].name.value))).collect()
    }

    pub(crate) fn name_of<'a>(&'a self, key: &'a ScriptKey) -> &'a str {
        key.alias
            .as_deref()
            .unwrap_or_else(|| key.families().first().map_or("pattern", |&family| self[family].name()))
    }

    /// Whether the generated code fills in `arg` from the group value. A field under another
    /// `name` is a value of its own.
    pub(crate) fn is_supplied(&self, script: &Script, arg: &ScriptArg) -> bool {
        match arg.value {
            ArgValue::Field(id) => {
                !arg.many && arg.name == self[id].name.value && self.bound_for(script).contains(&id)
            }
            ArgValue::Plain(_) | ArgValue::Duration(_) => false,
            ArgValue::PrefixOf(_) | ArgValue::Pattern(_) => true,
        }
    }
}
