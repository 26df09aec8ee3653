//! Whether the keys that a family has stored can still be reached.

use std::collections::BTreeMap;

use super::{Change, Impact};
use crate::{
    analysis::mapping::{Gap, Mapping, Successor, ValueChange, value_change},
    model::{Atom, Family, FieldId, RedisType, Ttl, fields_of},
};

pub(super) struct Comparison<'m, 'a> {
    mapping: &'m Mapping<'a>,
    /// By old and new field, since many families share a field and the search is slow.
    value_changes: BTreeMap<(FieldId, FieldId), ValueChange>,
}

impl<'m, 'a> Comparison<'m, 'a> {
    pub fn new(mapping: &'m Mapping<'a>) -> Self {
        Self { mapping, value_changes: BTreeMap::new() }
    }

    pub fn family(&mut self, before: &Family, successor: &Successor<'a>) -> Vec<Change> {
        let (old, new, after) = (self.mapping.old, self.mapping.new, successor.family);
        let mut changes = match successor.has_same_text {
            true => successor
                .fields
                .iter()
                .filter_map(|(&from, &to)| self.field(before, successor, from, to))
                .collect(),
            false => vec![self.pattern_change(before, successor)],
        };
        let name = before.name();
        let type_name = |redis_type: Option<RedisType>| redis_type.map_or("unchecked", RedisType::name);
        let retyped = format!(
            "its type changes from {} to {}",
            type_name(before.redis_type),
            type_name(after.redis_type)
        );
        match (before.redis_type, after.redis_type) {
            (old, new) if old == new => {}
            (Some(_), Some(_)) => changes.push(Change::stranding(
                before,
                retyped + ", so commands on old keys get WRONGTYPE",
                old.example(&before.pattern),
                None,
            )),
            (None, _) => changes.push(Change::new(
                Impact::Code,
                name,
                retyped + ", so commands for other types stop compiling",
            )),
            (_, None) => changes.push(Change::new(Impact::Harmless, name, retyped)),
        }
        changes.extend(super::value::change(self.mapping, before, after));
        if old.is_hot(before) && !new.is_hot(after) {
            let (spread, tagged) = (old.example(&before.spread_pattern()), old.example(&before.pattern));
            changes.push(Change::stranding(
                before,
                "is no longer `hot`, so the keys of spread tenants are out of reach",
                spread,
                Some(tagged),
            ));
        }
        if before.ttl != after.ttl {
            let [old, new] = [before, after]
                .map(|family| family.ttl.as_ref().map_or("unstated".to_owned(), Ttl::to_string));
            let message = format!("its TTL changes from {old} to {new}");
            changes.push(match (&after.ttl, &before.value, before.redis_type) {
                (Some(Ttl::Dynamic), Some(_), Some(RedisType::String)) => {
                    Change::new(Impact::Code, name, message + ", so `store` must become `store_ex`")
                }
                _ => Change::new(Impact::Harmless, name, message),
            });
        }
        for (property, differs) in [
            ("owner", before.owner != after.owner),
            ("doc", before.doc != after.doc),
            ("per_tag", before.per_tag != after.per_tag),
        ] {
            if differs {
                changes.push(Change::new(Impact::Harmless, name, format!("its `{property}` changes")));
            }
        }
        changes
    }

    /// An old key with `values`, or else the examples, and the new key for the same values.
    fn keys(
        &self,
        before: &Family,
        successor: &Successor<'a>,
        values: &[(FieldId, Vec<u8>)],
    ) -> (Vec<u8>, Result<Vec<u8>, Gap<'a>>) {
        let old = self.mapping.old;
        let value_of = |id| (id, old.fill(&[Atom::Field(id)], values));
        let all: Vec<_> = fields_of(&before.pattern).into_iter().map(value_of).collect();
        (old.fill(&before.pattern, &all), self.mapping.new_key(successor, false, &all))
    }

    fn pattern_change(&self, before: &Family, successor: &Successor<'a>) -> Change {
        let (old, new, fields) = (self.mapping.old, self.mapping.new, fields_of(&before.pattern));
        let mut message = format!(
            "its pattern changes from `{}` to `{}`",
            old.spell(&before.pattern),
            new.spell(&successor.family.pattern)
        );
        // Equal examples would hide that two fields have swapped places.
        let distinct: Vec<_> = (1..)
            .zip(&fields)
            .filter_map(|(nth, &id)| Some((id, old.plain_values(id, nth.min(8)).pop()?)))
            .collect();
        let (old_key, new_key) = match self.keys(before, successor, &[]) {
            (old_key, Ok(new_key)) if old_key == new_key => self.keys(before, successor, &distinct),
            keys => keys,
        };
        let dropped = fields.iter().find(|id| !successor.fields.contains_key(id));
        if let (Err(Gap::NewField(added)), Some(&dropped)) = (&new_key, dropped) {
            message += &format!(
                "; if `{added}` has the values of `{0}`, give it `was = \"{0}\"`",
                old[dropped].name.value
            );
        }
        // An old key has no value for an added field, so make one up, unless the example keys are equal. Avoid
        // the field's example value: old fields may have the same, and the slot would seem not to move.
        let pattern = &successor.family.pattern;
        let mut added = fields_of(pattern);
        added.retain(|id| !successor.fields.values().any(|kept| kept == id));
        let new_key = new_key.ok().or_else(|| {
            (new.example(pattern) != old_key).then(|| new.fill(pattern, &new.other_values(&added)))
        });
        Change::stranding(before, message, old_key, new_key)
    }

    fn field(
        &mut self,
        before: &Family,
        successor: &Successor<'a>,
        from: FieldId,
        to: FieldId,
    ) -> Option<Change> {
        let (old, new) = (self.mapping.old, self.mapping.new);
        let field = &old[from].name.value;
        Some(
            match self
                .value_changes
                .entry((from, to))
                .or_insert_with(|| value_change((old, from), (new, to)))
                .clone()
            {
                ValueChange::None => return None,
                ValueChange::Widened => Change::new(
                    Impact::Harmless,
                    before.name(),
                    format!("`{field}` takes all its old values, and writes them as before"),
                ),
                ValueChange::Unknown => Change::stranding(
                    before,
                    format!("cannot tell whether `{field}` still takes all its old values"),
                    old.example(&before.pattern),
                    None,
                ),
                ValueChange::Lost(value) => {
                    let text = old[from].kind.decode(&value);
                    let (old_key, new_key) = self.keys(before, successor, &[(from, value)]);
                    let message = match new_key {
                        Err(Gap::Value(refusing_field)) if refusing_field == new[to].name.value => {
                            format!("`{field}` is narrowed, and no longer takes \"{text}\"")
                        }
                        _ => format!("`{field}` writes the value \"{text}\" in another way"),
                    };
                    Change::stranding(before, message, old_key, new_key.ok())
                }
            },
        )
    }
}
