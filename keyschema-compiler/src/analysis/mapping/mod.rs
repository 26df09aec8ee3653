//! Maps a key of one schema to the key that the next schema builds for the same values.

mod correspondence;
mod hazards;
mod isolation;
mod namespaces;
mod origins;
mod tenant;
mod values;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use correspondence::Successor;
pub use hazards::Hazard;
pub use namespaces::Namespace;
pub use tenant::Tenant;
pub(crate) use values::{ValueChange, value_change};

use super::{Description, matcher::Matcher};
use crate::model::{Content, Family, FieldId, fields_of};

/// How the families and fields of two schemas correspond: by name, by `was`, or else by a plain rename.
pub struct Mapping<'a> {
    pub(crate) old: &'a Description,
    pub(crate) new: &'a Description,
    /// Indexed by old family. `None` if the family was removed.
    pub(crate) successors: Vec<Option<Successor<'a>>>,
    /// For each new family, the indexes of the old families that it replaces.
    predecessors: Vec<Vec<usize>>,
    old_keys: Matcher<'a>,
    new_keys: Matcher<'a>,
    /// If not empty, only these tenants' keys are renamed.
    tenants: Vec<Tenant>,
}

/// What becomes of a key.
#[derive(Debug, PartialEq, Eq)]
pub enum Mapped<'a> {
    /// The key's name in the new schema, which may be unchanged.
    To(Vec<u8>),
    /// The key matches no old family.
    Undeclared,
    /// The key can be parsed in several ways that map to different results. Lists the matching families.
    Ambiguous(Vec<&'a str>),
    /// The new schema cannot build a key from this key's values.
    Stranded(Gap<'a>),
}

/// Why the new schema builds no key for some values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap<'a> {
    /// This old family has no successor.
    Family(&'a str),
    /// This new field is in no old key, so it has no value.
    NewField(&'a str),
    /// This new field refuses the value.
    Value(&'a str),
}

fn has_key_value(family: &Family) -> bool {
    matches!(family.value, Some(Content::Key(_)))
}

impl<'a> Mapping<'a> {
    /// Pairs the families and fields of `old` with those of `new`.
    pub fn new(old: &'a Description, new: &'a Description) -> Self {
        let successors = correspondence::successors(old, new);
        let new_indexes: BTreeMap<_, _> = new.families.iter().map(Family::name).zip(0..).collect();
        let mut predecessors = vec![Vec::new(); new.families.len()];
        for (old_index, successor) in successors.iter().enumerate() {
            if let Some(successor) = successor {
                predecessors[new_indexes[successor.family.name()]].push(old_index);
            }
        }
        let [old_keys, new_keys] = [old, new].map(|schema| Matcher::new([schema], true));
        Self { old, new, successors, predecessors, old_keys, new_keys, tenants: Vec::new() }
    }

    /// Restricts the mapping to moving the keys of `tenants` between their tagged and spread patterns. `None`
    /// if `tenants` is not empty and the two schemas differ.
    pub fn only_for(self, tenants: Vec<Tenant>) -> Option<Self> {
        (tenants.is_empty() || self.old.source.text() == self.new.source.text())
            .then_some(Self { tenants, ..self })
    }

    /// The old schema's families.
    pub fn families(&self) -> &[&'a Family] {
        self.old_keys.families()
    }

    /// Whether the new schema has a family for `key`.
    pub fn is_new_key(&self, key: &[u8]) -> bool {
        self.new_keys.family_of(key).is_some()
    }

    /// Whether either schema has a `value` that is the name of a key.
    pub fn has_key_values(&self) -> bool {
        self.old.families.iter().chain(&self.new.families).any(has_key_value)
    }

    /// Whether either schema says that a key holds names of keys. `family` is its old one, and `name` its new name.
    pub fn holds_keys(&self, family: Option<usize>, name: &[u8]) -> bool {
        family.is_some_and(|family| has_key_value(&self.old.families[family]))
            || self.new_keys.family_of(name).is_some_and(|family| has_key_value(&self.new.families[family]))
    }

    /// Whether some key may get another name.
    pub fn renames_any(&self) -> bool {
        let changes = |(family, successor): (&Family, &Option<Successor<'a>>)| {
            successor.as_ref().is_some_and(|successor| {
                !successor.has_same_text
                    || (self.old.is_hot(family) && !self.new.is_hot(successor.family))
                    || successor.fields.iter().any(|(&from, &to)| {
                        matches!(
                            value_change((self.old, from), (self.new, to)),
                            ValueChange::Lost(_) | ValueChange::Unknown
                        )
                    })
            })
        };
        !self.tenants.is_empty() || self.old.families.iter().zip(&self.successors).any(changes)
    }

    /// A line for each family or tenant that is renamed, whatever the files' comments and order.
    pub fn signature(&self) -> BTreeSet<String> {
        let rename = |family: &Family| {
            let key = self.old.example(&family.pattern);
            let mapped = self.map(&key);
            (mapped != Mapped::To(key)).then(|| format!("{} {mapped:?}", self.old.spell(&family.pattern)))
        };
        self.old
            .families
            .iter()
            .filter_map(rename)
            .chain(self.tenants.iter().map(Tenant::signature))
            .collect()
    }

    /// What becomes of the stored key `key`.
    pub fn map(&self, key: &[u8]) -> Mapped<'a> {
        self.trace(key).1
    }

    /// Like [`Self::map`], but also returns the index of the key's family in [`Self::families`].
    pub fn trace(&self, key: &[u8]) -> (Option<usize>, Mapped<'a>) {
        let readings = self.old_keys.stored_readings(key);
        let mut outcomes = readings.iter().map(|reading| {
            let is_spread = match self.tenants.iter().find(|tenant| tenant.owns(reading)) {
                Some(tenant) => tenant.is_spread,
                None if self.tenants.is_empty() => reading.is_spread,
                None => return Ok(key.to_vec()),
            };
            match &self.successors[reading.family] {
                Some(successor) => self.new_key(successor, is_spread, &reading.values),
                // The family was removed, but the key matches another family of the new schema.
                None if !self.new_keys.stored_readings(key).is_empty() => Ok(key.to_vec()),
                None => Err(Gap::Family(self.old.families[reading.family].name())),
            }
        });
        let mapped = match outcomes.next() {
            None => Mapped::Undeclared,
            Some(first) if outcomes.all(|other| other == first) => {
                first.map_or_else(Mapped::Stranded, Mapped::To)
            }
            Some(_) => {
                let families: BTreeSet<_> =
                    readings.iter().map(|reading| self.old.families[reading.family].name()).collect();
                Mapped::Ambiguous(families.into_iter().collect())
            }
        };
        (readings.first().map(|reading| reading.family), mapped)
    }

    /// The key that `successor` builds from `values`, the encoded field values of an old key.
    pub(crate) fn new_key(
        &self,
        successor: &Successor<'a>,
        is_spread: bool,
        values: &[(FieldId, impl AsRef<[u8]>)],
    ) -> Result<Vec<u8>, Gap<'a>> {
        let family: &Family = successor.family;
        let new_values = fields_of(&family.pattern).into_iter().map(|to| {
            let name = self.new[to].name.value.as_str();
            let source = values.iter().find(|(from, _)| successor.fields.get(from) == Some(&to));
            let value = match source {
                Some((from, value)) => {
                    values::reencode(&self.old[*from], &self.new[to], value.as_ref()).ok_or(Gap::Value(name))
                }
                None => self.new[to]
                    .only_value()
                    .map(Vec::from)
                    .or_else(|| successor.literals.get(&to).cloned())
                    .ok_or(Gap::NewField(name)),
            };
            Ok((to, value?))
        });
        let pattern =
            if is_spread && self.new.is_hot(family) { &family.spread_pattern() } else { &family.pattern };
        Ok(self.new.fill(pattern, &new_values.collect::<Result<Vec<_>, _>>()?))
    }
}
