//! The function that calls a script.

use super::{
    Action, Function, InputText, Member, MemberKind, Name, Param, ParamType, Scalar, ScriptInput, Segment,
    Subject, Type, build::Scope, names::choice_name, type_name,
};
use crate::{
    analysis::Description,
    model::{ArgValue, Atom, FamilyId, KeySource, Schema, Script, ScriptArg, ScriptKey},
};

/// A type for each `one_of` of `script`.
pub(super) fn choices<'a>(schema: &'a Schema, script: &'a Script) -> impl Iterator<Item = Type<'a>> {
    let variant = |&id: &FamilyId| Member {
        name: Name::from(&schema[id].name, type_name),
        kind: MemberKind::Variant(schema[id].name()),
    };
    script.keys.iter().filter(|key| matches!(key.source, KeySource::OneOf(_))).map(move |key| Type {
        name: Name::from(&script.name, |name| choice_name(name, schema.name_of(key))),
        subject: Subject::Choice(script),
        held: Vec::new(),
        members: key.families().iter().map(variant).collect(),
    })
}

impl<'a> Scope<'a> {
    /// The function that calls `script`. Its parameters are the key fields that the receiver does not hold, then
    /// the arguments that generated code cannot supply.
    pub(super) fn script(&self, script: &'a Script) -> Member<'a> {
        let mut params = Vec::new();
        let keys = script.keys.iter().map(|key| self.script_key(script, key, &mut params)).collect();
        let args = script.args.iter().map(|arg| self.script_arg(script, arg, &mut params)).collect();
        let function =
            Function { receiver: self.receiver, params, action: Action::Script { script, keys, args } };
        Member { name: Name::from(&script.name, str::to_owned), kind: MemberKind::Function(function) }
    }

    fn script_key(&self, script: &Script, key: &ScriptKey, params: &mut Vec<Param>) -> ScriptInput {
        let unbound = self.schema.unbound_in(script, key);
        let name_of = |id| {
            unbound.iter().find(|(field, _)| *field == id).map(|(_, name)| name.clone()).unwrap_or_default()
        };
        let of_family = |id: FamilyId| self.template_with(&self.schema[id].pattern, name_of);
        let mut name = self.schema.name_of(key).to_owned();
        let text = match &key.source {
            KeySource::Family(id) => InputText::Fixed(of_family(*id)),
            KeySource::Pattern(atoms) => InputText::Fixed(self.template(atoms)),
            KeySource::OneOf(families) => {
                params.push(Param {
                    name: name.clone(),
                    of: ParamType::Choice(choice_name(&script.name.value, &name)),
                });
                name += "_keys";
                let keys = families.iter().map(|&id| (type_name(self.schema[id].name()), of_family(id)));
                InputText::Chosen(params.len() - 1, keys.collect())
            }
        };
        let parts = unbound.into_iter().map(|(id, name)| (name, Scalar::Field(id))).collect();
        ScriptInput { for_each: add_params(params, parts, key.many.then_some(&name)), text }
    }

    fn script_arg(&self, script: &Script, arg: &ScriptArg, params: &mut Vec<Param>) -> ScriptInput {
        let supplied = |atoms| ScriptInput { for_each: None, text: InputText::Fixed(self.template(atoms)) };
        let scalar = match arg.value {
            ArgValue::PrefixOf(family) => return supplied(self.schema[family].up_to_last_field()),
            ArgValue::Pattern(ref atoms) => return supplied(atoms),
            ArgValue::Field(id) if self.schema.is_supplied(script, arg) => {
                return supplied(&[Atom::Field(id)]);
            }
            ArgValue::Field(id) => Scalar::Field(id),
            ArgValue::Plain(plain) => Scalar::Plain(plain),
            ArgValue::Duration(unit) => Scalar::Duration(unit),
        };
        let for_each = add_params(params, vec![(arg.name.clone(), scalar)], arg.many.then_some(&arg.name));
        ScriptInput { for_each, text: InputText::Fixed(vec![Segment::Given(arg.name.clone())]) }
    }
}

/// Adds a parameter for each of `parts`. With `list`, adds one list parameter of that name instead, and returns
/// its index.
fn add_params(params: &mut Vec<Param>, parts: Vec<(String, Scalar)>, list: Option<&str>) -> Option<usize> {
    if let Some(name) = list {
        params.push(Param { name: name.to_owned(), of: ParamType::Many(parts) });
        return Some(params.len() - 1);
    }
    for (name, scalar) in parts {
        let param = Param { name, of: ParamType::One(scalar) };
        // A field that is named twice is one value.
        if !(matches!(scalar, Scalar::Field(_)) && params.contains(&param)) {
            params.push(param);
        }
    }
    None
}

/// What is sent to a server to run a script.
#[derive(Default)]
pub(crate) struct Code {
    /// The script for EVAL, or the library for FUNCTION LOAD.
    pub source: String,
    /// The SHA-1 of the script, or of the library before it is renamed.
    pub digest: String,
    /// The name for FCALL, if it is a function.
    pub function: Option<String>,
    /// The first key must be sent again as the last argument, for the check against a client's own prefix.
    pub is_guarded: bool,
}

impl Code {
    /// `may_get_prefix` is for a client that can put a prefix before KEYS. A library is guarded for all, so that it has
    /// one name.
    #[cfg(feature = "lua")]
    pub fn of(schema: &Description, script: &Script, may_get_prefix: bool) -> Self {
        use super::prefix_guard;

        /// So many digits of the digest end the names of a library and its functions.
        const VERSION_LEN: usize = 16;
        let digest_of = |text: &str| sha1_smol::Sha1::from(text).digest().to_string();
        let file = script.code.as_ref().map_or("", |code| code.text());
        let Some(name) = &script.function else {
            let is_guarded = may_get_prefix && prefix_guard::is_needed(schema, script, file);
            let source = if is_guarded { prefix_guard::in_script(file) } else { file.to_owned() };
            return Self { digest: digest_of(&source), source, function: None, is_guarded };
        };
        let digest = digest_of(&prefix_guard::in_library(file));
        let version = format!("_{}", &digest[..VERSION_LEN]);
        let source = prefix_guard::in_library(&crate::analysis::lua::with_version(file, &version));
        Self { source, digest, function: Some(name.value.clone() + &version), is_guarded: true }
    }

    /// Without the feature `lua`, no checked schema has a script.
    #[cfg(not(feature = "lua"))]
    pub fn of(_: &Description, _: &Script, _: bool) -> Self {
        Self::default()
    }
}
