//! Maps a key of one schema to the key that the next schema builds for the same values.

mod correspondence;
mod hazards;
mod origins;
mod tenant;
mod values;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use correspondence::Successor;
pub use hazards::Hazard;
pub use tenant::Tenant;
pub(crate) use values::{ValueChange, value_change};

use super::{Description, matcher::Matcher};
use crate::model::{Family, FieldId, fields_of};

/// How the families and fields of two schemas correspond: by name, by `was`, or else by a plain rename.
pub struct Mapping<'a> {
    pub(crate) old: &'a Description,
    pub(crate) new: &'a Description,
    /// For each old family, in their order.
    pub(crate) successors: Vec<Option<Successor<'a>>>,
    /// For each new family, the places of the old ones that it succeeds.
    predecessors: Vec<Vec<usize>>,
    old_keys: Matcher<'a>,
    new_keys: Matcher<'a>,
    /// If there are any, only their keys change.
    tenants: Vec<Tenant>,
}

/// What becomes of a key.
#[derive(Debug, PartialEq, Eq)]
pub enum Mapped<'a> {
    /// Its name in the new schema, which may be the one that it has.
    To(Vec<u8>),
    /// No old family has it.
    Undeclared,
    /// The old schema reads it in several ways, which do not end under one name. These families do.
    Ambiguous(Vec<&'a str>),
    /// The new schema builds no key for its values.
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

impl<'a> Mapping<'a> {
    /// From `old` to `new`.
    pub fn new(old: &'a Description, new: &'a Description) -> Self {
        let successors = correspondence::successors(old, new);
        let places: BTreeMap<_, _> = new.families.iter().map(Family::name).zip(0..).collect();
        let mut predecessors = vec![Vec::new(); new.families.len()];
        for (place, successor) in successors.iter().enumerate() {
            if let Some(successor) = successor {
                predecessors[places[successor.family.name()]].push(place);
            }
        }
        let [old_keys, new_keys] = [old, new].map(|schema| Matcher::new([schema], true));
        Self { old, new, successors, predecessors, old_keys, new_keys, tenants: Vec::new() }
    }

    /// Gives the keys of `tenants` their other placement, and leaves all other keys as they are.
    /// `None` if there are any, and the two schemas are not the same.
    pub fn only_for(self, tenants: Vec<Tenant>) -> Option<Self> {
        (tenants.is_empty() || self.old.source.text() == self.new.source.text())
            .then_some(Self { tenants, ..self })
    }

    /// The old schema's families.
    pub fn families(&self) -> &[&'a Family] {
        self.old_keys.families()
    }

    /// What becomes of the stored key `key`.
    pub fn map(&self, key: &[u8]) -> Mapped<'a> {
        self.trace(key).1
    }

    /// The same, after the place of its family in [`Self::families`].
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
                // Another family has taken over the keys of one that is gone.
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

    /// The key that `successor` builds for the values that stand in an old key as `values`.
    pub(crate) fn new_key(
        &self,
        successor: &Successor<'a>,
        is_spread: bool,
        values: &[(FieldId, impl AsRef<[u8]>)],
    ) -> Result<Vec<u8>, Gap<'a>> {
        let family: &Family = successor.family;
        let carried = fields_of(&family.pattern).into_iter().map(|to| {
            let name = self.new[to].name.value.as_str();
            let source = values.iter().find(|(from, _)| successor.fields.get(from) == Some(&to));
            let value = match source {
                Some((from, value)) => {
                    values::carry(&self.old[*from], &self.new[to], value.as_ref()).ok_or(Gap::Value(name))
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
        Ok(self.new.fill(pattern, &carried.collect::<Result<Vec<_>, _>>()?))
    }
}
