//! Declared scripts, and the Rust parameters that follow from them.

use std::sync::Arc;

use super::{FamilyId, FieldId, GroupId, Schema, Waiver};
use crate::{Source, source::At, syntax::ArgType};

#[derive(Debug)]
pub(crate) struct Script {
    pub name: At<String>,
    pub file: At<String>,
    /// Read when the schema is checked.
    pub code: Option<Arc<Source>>,
    pub group: Option<GroupId>,
    pub keys: Vec<ScriptKey>,
    pub args: Vec<ScriptArg>,
    pub doc: Option<String>,
    #[cfg_attr(not(any(feature = "lua", feature = "reports")), expect(dead_code))]
    pub waivers: Vec<Waiver>,
}

#[derive(Debug)]
pub(crate) struct ScriptKey {
    pub family: FamilyId,
    pub alias: Option<String>,
    pub many: bool,
}

#[derive(Debug)]
pub(crate) struct ScriptArg {
    pub name: String,
    pub value: ArgValue,
    pub many: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgValue {
    Field(FieldId),
    Plain(ArgType),
    PrefixOf(FamilyId),
}

/// A parameter of a generated function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    pub name: String,
    pub of: ParamType,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ParamType {
    Field(FieldId),
    Plain(ArgType),
    /// Any number of values, or of tuples if there are several types.
    Many(Vec<ParamType>),
}

impl Schema {
    /// A parameter for each of `fields` that is not `bound`.
    pub(crate) fn params_for(&self, fields: &[FieldId], bound: &[FieldId]) -> Vec<Param> {
        let taken = fields.iter().filter(|id| !bound.contains(id));
        taken.map(|&id| Param { name: self[id].name.value.clone(), of: ParamType::Field(id) }).collect()
    }

    /// Whether a function with such a parameter can fail.
    pub(crate) fn is_checked(&self, of: &ParamType) -> bool {
        match of {
            ParamType::Field(id) => matches!(self[*id].kind, super::FieldKind::Str(_)),
            ParamType::Plain(_) => false,
            ParamType::Many(types) => types.iter().any(|of| self.is_checked(of)),
        }
    }

    /// The fields that a script's method does not take, because its receiver has them.
    pub(crate) fn bound_for(&self, script: &Script) -> Vec<FieldId> {
        script.group.map_or_else(|| super::fields_of(&self.prefix), |group| self.bound_by(&self[group]))
    }

    /// The fields of a script's key that the caller gives, each with the name of its parameter.
    pub(crate) fn unbound_in(&self, script: &Script, key: &ScriptKey) -> Vec<(FieldId, String)> {
        let bound = self.bound_for(script);
        let unbound =
            super::fields_of(&self[key.family].pattern).into_iter().filter(|id| !bound.contains(id));
        let qualifier = key.alias.as_ref().map(|alias| format!("{alias}_")).unwrap_or_default();
        unbound.map(|id| (id, format!("{qualifier}{}", self[id].name.value))).collect()
    }

    /// The keys' unbound fields, then the arguments that the generated code cannot supply. A field
    /// that is named twice is one parameter.
    pub(crate) fn params_of(&self, script: &Script) -> Vec<Param> {
        let mut params = Vec::new();
        let mut add = |name: String, of: ParamType| {
            let param = Param { name, of };
            if !(matches!(param.of, ParamType::Field(_)) && params.contains(&param)) {
                params.push(param);
            }
        };
        for key in &script.keys {
            let unbound = self.unbound_in(script, key);
            if key.many {
                let types = unbound.iter().map(|&(id, _)| ParamType::Field(id)).collect();
                add(self.name_of(key).to_owned(), ParamType::Many(types));
            } else {
                unbound.into_iter().for_each(|(id, name)| add(name, ParamType::Field(id)));
            }
        }
        for arg in script.args.iter().filter(|arg| !self.is_supplied(script, arg)) {
            let of = match arg.value {
                ArgValue::Field(id) => ParamType::Field(id),
                ArgValue::Plain(plain) => ParamType::Plain(plain),
                ArgValue::PrefixOf(_) => continue,
            };
            add(arg.name.clone(), if arg.many { ParamType::Many(vec![of]) } else { of });
        }
        params
    }

    pub(crate) fn name_of<'a>(&'a self, key: &'a ScriptKey) -> &'a str {
        key.alias.as_deref().unwrap_or(self[key.family].name())
    }

    /// Whether the generated code fills in `arg` from the group value. A field under another
    /// `name` is a value of its own.
    pub(crate) fn is_supplied(&self, script: &Script, arg: &ScriptArg) -> bool {
        match arg.value {
            ArgValue::Field(id) => {
                !arg.many && arg.name == self[id].name.value && self.bound_for(script).contains(&id)
            }
            ArgValue::Plain(_) => false,
            ArgValue::PrefixOf(_) => true,
        }
    }
}
