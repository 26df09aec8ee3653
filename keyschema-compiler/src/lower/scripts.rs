//! `[scripts]`: the declarations. The Lua itself is the business of `lua`.

use std::collections::BTreeSet;

use super::{Lowering, plain};
use crate::{
    model::{ArgValue, Atom, FamilyId, Script, ScriptArg, ScriptKey, fields_of},
    source::{At, Span},
    syntax::{self, Entry},
};

impl Lowering {
    pub(super) fn script(&mut self, entry: Entry<syntax::Script>) {
        let before = self.errors.count();
        if let Some(script) = self.checked_script(entry).filter(|_| self.errors.count() == before) {
            self.schema.scripts.push(script);
        }
    }

    fn checked_script(&mut self, Entry { name, value, damaged }: Entry<syntax::Script>) -> Option<Script> {
        self.check_name(&name);
        let written = value.filter(|_| !damaged)?;
        let waivers = self.waivers(written.allow);
        let file = self.require(written.file, &name, false, "file");
        let keys = self.require(written.keys, &name, false, "keys")?;
        let group = match &written.group {
            Some(group) => Some(self.groups.resolve(group, &mut self.errors)?),
            None => None,
        };
        let has_one_key =
            matches!(&keys.value[..], [key] if !key.value.many.as_ref().is_some_and(|many| many.value));
        if keys.value.is_empty() {
            self.errors
                .add(keys.span, "a script needs at least one key")
                .note("the first key decides which node runs it");
        } else if group.is_none() && !has_one_key {
            self.errors
                .add(name.span, format!("`{}` takes several keys, so it needs `group`", name.value))
                .help("name a co-located group that holds them all");
        } else if let Some(written) =
            written.group.filter(|_| group.is_some_and(|group| !self.schema[group].colocate))
        {
            self.errors.add(
                written.span,
                format!("`{}` has `colocate = false`, so no script can use its keys together", written.value),
            );
            return None;
        }

        let mut script = Script {
            name,
            file: file?,
            code: None,
            group,
            keys: Vec::new(),
            args: Vec::new(),
            doc: plain(written.doc),
            waivers: waivers?,
        };
        let last = keys.value.len().saturating_sub(1);
        let keys: Vec<_> =
            (0..).zip(keys.value).map(|(index, key)| self.script_key(&script, key, index == last)).collect();
        script.keys = keys.into_iter().collect::<Option<_>>()?;
        let args = plain(written.args).unwrap_or_default();
        let last = args.len().saturating_sub(1);
        let args: Vec<_> =
            (0..).zip(args).map(|(index, arg)| self.script_arg(&script, arg, index == last)).collect();
        script.args = args.into_iter().collect::<Option<_>>()?;
        self.refuse_name_clashes(&script);
        Some(script)
    }

    fn script_key(
        &mut self,
        script: &Script,
        At { value: written, span }: At<syntax::ScriptKey>,
        is_last: bool,
    ) -> Option<ScriptKey> {
        let Some(name) = written.key else {
            return self.refuse(span, "this key needs `key`, the name of a family");
        };
        let family = self.family_for(script, &name)?;
        if let Some(alias) = &written.r#as {
            self.check_name(alias);
        }
        let key =
            ScriptKey { family, alias: plain(written.r#as), many: self.many(written.many, is_last, "key") };
        if (key.many || key.alias.is_some())
            && self.schema.unbound_in(script, &key).is_empty()
            && !self.is_unproven(script)
        {
            return self.refuse(
                span,
                &format!("a group value has only one `{}`, so it cannot be `many` or have `as`", name.value),
            );
        }
        Some(key)
    }

    /// Resolves a family whose keys `script` may be handed.
    fn family_for(&mut self, script: &Script, name: &At<String>) -> Option<FamilyId> {
        let id = self.families.resolve(name, &mut self.errors)?;
        let family = &self.schema[id];
        match script.group {
            Some(group) if !family.groups.contains(&group) => {
                let group = &self.schema[group].name;
                self.errors
                    .add(name.span, format!("`{}` is not in the group `{}`", name.value, group.value))
                    .also(self.schema.at(group.span), "add it to this group's `keys`");
                None
            }
            None if self.schema.is_hot(family) => self.refuse(
                name.span,
                &format!("`{}` is in a `hot` group, so the script needs `group`", name.value),
            ),
            _ => Some(id),
        }
    }

    fn script_arg(
        &mut self,
        script: &Script,
        At { value: written, span }: At<syntax::ScriptArg>,
        is_last: bool,
    ) -> Option<ScriptArg> {
        if let Some(name) = &written.name {
            self.check_name(name);
        }
        let many = self.many(written.many, is_last, "argument");
        let (name, value) = match (plain(written.name), written.field, written.r#type, written.prefix_of) {
            (name, Some(field), None, None) => {
                let id = self.fields.resolve(&field, &mut self.errors)?;
                (name.unwrap_or(field.value), ArgValue::Field(id))
            }
            (Some(name), None, Some(plain), None) => (name, ArgValue::Plain(plain.value)),
            (name, None, None, Some(family)) if !many => {
                let id = self.prefix_of(script, &family)?;
                (name.unwrap_or(family.value), ArgValue::PrefixOf(id))
            }
            _ => {
                return self.refuse(
                    span,
                    "an argument is `{ field = … }`, `{ name = …, type = … }` or, never with `many`, `{ name = …, prefix_of = … }`",
                );
            }
        };
        Some(ScriptArg { name, value, many })
    }

    fn prefix_of(&mut self, script: &Script, name: &At<String>) -> Option<FamilyId> {
        if script.group.is_none() {
            return self.refuse(
                name.span,
                "`prefix_of` takes its fields from a group value, so the script needs `group`",
            );
        }
        let id = self.family_for(script, name)?;
        let (family, bound) = (&self.schema[id], self.schema.bound_for(script));
        let (problem, help) = match family.pattern.split_last() {
            // A lost tag is the proof's to report.
            Some((Atom::Field(_), _)) if !family.hashing.tagged && self.is_unproven(script) => return None,
            Some((Atom::Field(_), earlier)) if family.hashing.tagged => {
                match fields_of(earlier).into_iter().find(|field| !bound.contains(field)) {
                    None => return Some(id),
                    Some(_) if self.is_unproven(script) => return None,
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

    fn is_unproven(&self, script: &Script) -> bool {
        script.group.is_some_and(|group| !crate::proof::is_proven(&self.schema, &self.schema[group]))
    }

    fn many(&mut self, many: Option<At<bool>>, is_last: bool, noun: &str) -> bool {
        let Some(many) = many.filter(|many| many.value) else { return false };
        if !is_last {
            self.errors.add(many.span, format!("only the last {noun} can be `many`"));
        }
        true
    }

    fn refuse_name_clashes(&mut self, script: &Script) {
        if self.is_unproven(script) {
            return;
        }
        let mut uses = BTreeSet::new();
        if let Some(twice) = script.keys.iter().find(|key| !uses.insert((key.family, &key.alias, key.many))) {
            let family = self.schema[twice.family].name();
            self.errors
                .add(script.name.span, format!("`{}` lists the key `{family}` twice", script.name.value))
                .help(format!("name the second use: `{{ key = \"{family}\", as = \"other\" }}`"));
        }
        let mut names = BTreeSet::new();
        if let Some(twice) =
            self.schema.params_of(script).into_iter().find(|param| !names.insert(param.name.clone()))
        {
            self.errors
                .add(
                    script.name.span,
                    format!("`{}` would have two parameters named `{}`", script.name.value, twice.name),
                )
                .help("give an argument another `name`, or a key an `as`");
        }
    }

    fn refuse<T>(&mut self, span: Span, message: &str) -> Option<T> {
        self.errors.add(span, message);
        None
    }
}
