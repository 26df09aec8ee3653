//! `[scripts]`: the declarations. The Lua itself is left to `analysis`.

use std::collections::BTreeSet;

use super::{Lowering, without_span};
use crate::{
    diagnostic::{At, Span},
    model::{ArgValue, FamilyId, KeySource, Script, ScriptArg, ScriptKey},
    syntax::{self, Entry},
};

impl Lowering {
    pub(super) fn script(&mut self, entry: Entry<syntax::Script>) {
        let before = self.errors.count();
        if let Some(script) = self.checked_script(entry).filter(|_| self.errors.count() == before) {
            self.schema.scripts.push(script);
        }
    }

    fn checked_script(
        &mut self,
        Entry { name, value, has_errors, .. }: Entry<syntax::Script>,
    ) -> Option<Script> {
        self.check_name(&name);
        let written = value.filter(|_| !has_errors)?;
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
            function: written.function,
            group,
            keys: Vec::new(),
            args: Vec::new(),
            returns: written.returns.and_then(|returns| self.returns(returns)),
            doc: without_span(written.doc),
            waivers: waivers?,
        };
        let last = keys.value.len().saturating_sub(1);
        let keys: Vec<_> =
            (0..).zip(keys.value).map(|(index, key)| self.script_key(&script, key, index == last)).collect();
        script.keys = keys.into_iter().collect::<Option<_>>()?;
        let args = without_span(written.args).unwrap_or_default();
        let last = args.len().saturating_sub(1);
        let args: Vec<_> =
            (0..).zip(args).map(|(index, arg)| self.script_arg(&script, arg, index == last)).collect();
        script.args = args.into_iter().collect::<Option<_>>()?;
        self.refuse_repeated_keys(&script);
        Some(script)
    }

    fn script_key(
        &mut self,
        script: &Script,
        At { value: written, span }: At<syntax::ScriptKey>,
        is_last: bool,
    ) -> Option<ScriptKey> {
        for name in written.r#as.iter().chain(&written.name) {
            self.check_name(name);
        }
        let (alias, many) = (without_span(written.r#as), self.many(written.many, is_last, "key"));
        let name = match (written.key, written.one_of, written.pattern, without_span(written.name)) {
            (Some(name), None, None, None) => name,
            (None, Some(names), None, None) if alias.is_some() => {
                let key = ScriptKey { source: KeySource::OneOf(self.one_of(script, &names)?), alias, many };
                if many && self.schema.unbound_in(script, &key).is_empty() {
                    return self.refuse(
                        span,
                        "a group value has only one key of each of these, so it cannot be `many`",
                    );
                }
                return Some(key);
            }
            (None, Some(names), None, None) => {
                self.errors
                    .add(names.span, "`one_of` needs `as`, a name for the parameter that picks the family")
                    .help("add `as = \"source\"`");
                return None;
            }
            (None, None, Some(pattern), name) if !many => {
                let source = KeySource::Pattern(self.key_pattern(script, &pattern)?);
                return Some(ScriptKey { source, alias: name.or(alias), many });
            }
            _ => {
                return self.refuse(
                    span,
                    "a key is `{ key = … }`, `{ one_of = […], as = … }` or, never with `many`, `{ name = …, pattern = … }`",
                );
            }
        };
        let key = ScriptKey { source: KeySource::Family(self.family_for(script, &name)?), alias, many };
        if (key.many || key.alias.is_some())
            && self.schema.unbound_in(script, &key).is_empty()
            && !self.lacks_common_tag(script)
        {
            return self.refuse(
                span,
                &format!("a group value has only one `{}`, so it cannot be `many` or have `as`", name.value),
            );
        }
        Some(key)
    }

    /// Resolves a family whose keys `script` may be handed.
    pub(super) fn family_for(&mut self, script: &Script, name: &At<String>) -> Option<FamilyId> {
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
        let plain = match (written.r#type, written.duration) {
            (Some(_), Some(unit)) => {
                return self.refuse(unit.span, "`duration` stands in the place of `type`");
            }
            (plain, unit) => plain
                .map(|plain| ArgValue::Plain(plain.value))
                .or(unit.map(|unit| ArgValue::Duration(unit.value))),
        };
        let (name, value) = match (
            without_span(written.name),
            written.field,
            plain,
            written.prefix_of,
            written.pattern,
        ) {
            (name, Some(field), None, None, None) => {
                let id = self.fields.resolve(&field, &mut self.errors)?;
                (name.unwrap_or(field.value), ArgValue::Field(id))
            }
            (Some(name), None, Some(plain), None, None) => (name, plain),
            (name, None, None, Some(family), None) if !many => {
                let id = self.prefix_of(script, &family)?;
                (name.unwrap_or(family.value), ArgValue::PrefixOf(id))
            }
            (Some(name), None, None, None, Some(pattern)) if !many => {
                (name, ArgValue::Pattern(self.supplied_pattern(script, &pattern)?))
            }
            _ => {
                return self.refuse(
                    span,
                    "an argument is `{ field = … }`, `{ name = …, type = … }`, `{ name = …, duration = … }` or, never with `many`, `{ name = …, prefix_of = … }` or `{ name = …, pattern = … }`",
                );
            }
        };
        Some(ScriptArg { name, value, many })
    }

    pub(super) fn lacks_common_tag(&self, script: &Script) -> bool {
        script.group.is_some_and(|group| !self.schema.has_common_tag(&self.schema[group]))
    }

    fn many(&mut self, many: Option<At<bool>>, is_last: bool, noun: &str) -> bool {
        let Some(many) = many.filter(|many| many.value) else { return false };
        if !is_last {
            self.errors.add(many.span, format!("only the last {noun} can be `many`"));
        }
        true
    }

    fn refuse_repeated_keys(&mut self, script: &Script) {
        if self.lacks_common_tag(script) {
            return;
        }
        let mut uses = BTreeSet::new();
        let is_repeated = |key: &&ScriptKey| matches!(key.source, KeySource::Family(family) if !uses.insert((family, key.alias.clone(), key.many)));
        if let Some(duplicate) = script.keys.iter().find(is_repeated) {
            let family = self.schema[duplicate.families()[0]].name();
            self.errors
                .add(script.name.span, format!("`{}` lists the key `{family}` twice", script.name.value))
                .help(format!("name the second use: `{{ key = \"{family}\", as = \"other\" }}`"));
        }
    }

    pub(super) fn refuse<T>(&mut self, span: Span, message: &str) -> Option<T> {
        self.errors.add(span, message);
        None
    }
}
