//! Whether code written against the old schema still compiles, and means the same.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Impact};
use crate::{
    analysis::mapping::Mapping,
    api::{
        self, Action, Function, MemberKind, PREFIX, Param, ParamType, Receiver, Scalar, Subject, ValueType,
        type_name,
    },
    model::{ArgValue, FieldId, Schema},
};

/// Types and their members, by path. Only a function has a signature.
type Items = BTreeMap<String, Option<Signature>>;

/// A function, as far as its callers depend on it.
struct Signature {
    takes_prefix: bool,
    params: Vec<Param>,
    can_fail: bool,
    /// For a script, its `returns`.
    reply: Option<String>,
    /// It gives another type than a script's call in the other languages.
    is_redis_function: bool,
    /// What a script's callers do not see: the function that is called, and the units of times.
    wiring: Vec<String>,
}

/// `kept` has the families that both schemas have under one name. The others are reported as a whole.
pub(super) fn changes(mapping: &Mapping<'_>, kept: &BTreeSet<&str>) -> Vec<Change> {
    let (old_items, new_items) = (items(mapping.old, kept), items(mapping.new, kept));
    let pairs = mapping.successors.iter().flatten().flat_map(|successor| &successor.fields);
    let callers = Callers { mapping, same_fields: pairs.map(|(&from, &to)| (from, to)).collect() };
    let has_owner =
        |items: &Items, path: &str| path.split_once("::").is_none_or(|(owner, _)| items.contains_key(owner));
    let mut changes = Vec::new();
    for (path, before) in old_items.iter().filter(|(path, _)| has_owner(&new_items, path)) {
        match (before, new_items.get(path)) {
            (_, None) => changes.push(Change::new(Impact::Code, path, "is gone")),
            (Some(before), Some(Some(after))) if !callers.still_work(before, after) => {
                let message =
                    format!("changes from `{}` to `{}`", before.spell(mapping.old), after.spell(mapping.new));
                changes.push(Change::new(Impact::Code, path, message));
            }
            (Some(before), Some(Some(after))) if before.wiring != after.wiring => {
                let message = format!(
                    "means something else: {} becomes {}",
                    before.wiring.join(", "),
                    after.wiring.join(", ")
                );
                changes.push(Change::new(Impact::Code, path, message));
            }
            _ => {}
        }
    }
    let added = new_items.keys().filter(|path| !old_items.contains_key(*path) && has_owner(&old_items, path));
    changes.extend(added.map(|path| Change::new(Impact::Harmless, path, "is added")));
    changes
}

fn items(schema: &Schema, kept: &BTreeSet<&str>) -> Items {
    let mut items = Items::new();
    for owner in api::types(schema) {
        let is_hot = match owner.subject {
            Subject::Family(family) if !kept.contains(family.name()) => continue,
            Subject::Family(family) => schema.is_hot(family),
            // A spread type has its group's key methods, so their changes are reported for the group.
            Subject::Spread(_) => continue,
            Subject::Prefix
            | Subject::Enum(_)
            | Subject::Group(_)
            | Subject::Choice(_)
            | Subject::Owner(_) => false,
        };
        for member in owner.members {
            let signature = match &member.kind {
                MemberKind::Variant(_) | MemberKind::Ttl(_) => None,
                MemberKind::Function(function) => match &function.action {
                    Action::Key { family, .. } if !kept.contains(family.name()) => continue,
                    Action::Parse { fields, .. } if is_hot => Some(Signature::of(schema, function, fields)),
                    // Whatever changes these signatures also changes `key` or `new`, and is reported there.
                    Action::Parse { .. }
                    | Action::ScanPattern(_)
                    | Action::ScanPatterns(_)
                    | Action::Slot(_) => None,
                    Action::Construct(_)
                    | Action::Place { .. }
                    | Action::Key { .. }
                    | Action::Owned { .. }
                    | Action::Script { .. } => Some(Signature::of(schema, function, &function.params)),
                },
            };
            items.insert(format!("{}::{}", owner.name.text, member.name.text), signature);
        }
        items.insert(owner.name.text, None);
    }
    items
}

impl Signature {
    fn of(schema: &Schema, function: &Function<'_>, params: &[Param]) -> Self {
        let can_fail = params.iter().flat_map(Param::scalars).any(|scalar| scalar.is_checked(schema));
        let script = if let Action::Script { script, .. } = function.action { Some(script) } else { None };
        let returns = script.and_then(|script| script.returns.as_ref());
        Self {
            reply: returns.map(|returns| returns.describe(|part| super::value::spell(schema, part))),
            wiring: script
                .into_iter()
                .flat_map(|script| {
                    let units = script.args.iter().filter_map(|arg| match arg.value {
                        ArgValue::Duration(unit) => Some(format!("a time in {}", unit.name())),
                        _ => None,
                    });
                    script.function.iter().map(|name| format!("the function `{}`", name.value)).chain(units)
                })
                .collect(),
            is_redis_function: script.is_some_and(|script| script.function.is_some()),
            takes_prefix: matches!(function.receiver, Receiver::Prefix(_)),
            params: params.to_vec(),
            can_fail,
        }
    }

    fn spell(&self, schema: &Schema) -> String {
        let named = |name: &str, scalar| format!("{name}: {}", spell_type(schema, scalar));
        let params = self.params.iter().map(|Param { name, of }| match of {
            ParamType::One(scalar) => named(name, *scalar),
            ParamType::Choice(choice) => format!("{name}: {choice}"),
            ParamType::Many(parts) => match &parts[..] {
                [(_, only)] => format!("{name}: [{}]", spell_type(schema, *only)),
                _ => format!(
                    "{name}: [({})]",
                    parts.iter().map(|(name, scalar)| named(name, *scalar)).collect::<Vec<_>>().join(", ")
                ),
            },
        });
        let params: Vec<_> =
            self.takes_prefix.then(|| format!("prefix: &{PREFIX}")).into_iter().chain(params).collect();
        format!(
            "{}({}){}{}",
            if self.is_redis_function { "function " } else { "" },
            params.join(", "),
            if self.can_fail { " -> Result" } else { "" },
            self.reply.as_ref().map(|reply| format!(", returning {reply}")).unwrap_or_default(),
        )
    }
}

pub(super) fn spell_type(schema: &Schema, scalar: Scalar) -> String {
    match (scalar.newtype(schema), scalar.value_type(schema), scalar) {
        (Some(newtype), ..) => newtype.to_owned(),
        (None, ValueType::Enum(id), _) => type_name(&schema[id].name.value),
        (None, _, Scalar::Field(id)) => schema[id].declared.name().to_owned(),
        (None, _, Scalar::Duration(_)) => "Duration".to_owned(),
        (None, _, Scalar::Plain(plain)) => plain.name().to_owned(),
    }
}

struct Callers<'m, 'a> {
    mapping: &'m Mapping<'a>,
    /// Pairs of an old field and a new field that replaces it in some key.
    same_fields: BTreeSet<(FieldId, FieldId)>,
}

impl Callers<'_, '_> {
    /// Whether every call of `old` compiles with `new`, and each argument keeps its meaning.
    fn still_work(&self, old: &Signature, new: &Signature) -> bool {
        let (mut singles, mut lists) = ([Vec::new(), Vec::new()], Vec::new());
        for (before, after) in old.params.iter().zip(&new.params) {
            match (&before.of, &after.of) {
                (ParamType::One(from), ParamType::One(to)) => {
                    singles[0].push((before.name.clone(), *from));
                    singles[1].push((after.name.clone(), *to));
                }
                (ParamType::Many(from), ParamType::Many(to)) => lists.push((from, to)),
                (ParamType::Choice(from), ParamType::Choice(to)) if from == to => {}
                _ => return false,
            }
        }
        (old.takes_prefix, old.can_fail, old.params.len(), &old.reply, old.is_redis_function)
            == (new.takes_prefix, new.can_fail, new.params.len(), &new.reply, new.is_redis_function)
            && self.mean_the_same(&singles[0], &singles[1])
            && lists.into_iter().all(|(from, to)| self.mean_the_same(from, to))
    }

    /// Renaming a parameter is harmless; swapping two of the same type is not.
    fn mean_the_same(&self, old_params: &[(String, Scalar)], new_params: &[(String, Scalar)]) -> bool {
        let (old, new) = (self.mapping.old, self.mapping.new);
        let is_same = |((old_name, from), (name, to)): (&(String, Scalar), &(String, Scalar))| {
            let is_new_name = old_params.iter().all(|(other, _)| other != name);
            let is_same_value = match (*from, *to) {
                (Scalar::Field(from), Scalar::Field(to)) if old[from].name.value != new[to].name.value => {
                    // A field that is in no key can be identified only by its name.
                    let is_gone = new.fields.iter().all(|field| field.name.value != old[from].name.value);
                    self.same_fields.contains(&(from, to)) || (is_new_name && is_gone)
                }
                _ => old_name == name || is_new_name,
            };
            is_same_value && spell_type(old, *from) == spell_type(new, *to)
        };
        old_params.len() == new_params.len() && old_params.iter().zip(new_params).all(is_same)
    }
}
