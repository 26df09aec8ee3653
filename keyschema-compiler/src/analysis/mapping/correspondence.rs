//! Pairs each family and field of the old schema with its counterpart in the new schema.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    analysis::{
        Description,
        language::{self, Budget, Goal},
    },
    diagnostic::At,
    limits,
    model::{Atom, Family, FieldId, Pattern, fields_of},
};

/// The new family that replaces an old one.
pub(crate) struct Successor<'a> {
    pub family: &'a Family,
    /// Maps old fields to new fields. A dropped field has no entry.
    pub fields: BTreeMap<FieldId, FieldId>,
    /// New fields that replace literal text of the old pattern, with that text: `v1` for `v1:<id>` becoming
    /// `<version>:<id>`.
    pub literals: BTreeMap<FieldId, Vec<u8>>,
    /// Whether the two patterns are equal once `literals` are filled in.
    pub has_same_text: bool,
}

/// The family names, or the field names, of both schemas.
struct Names<'a> {
    old: BTreeSet<&'a str>,
    new: BTreeSet<&'a str>,
    /// `(old name, new name)` for each rename declared with `was`.
    renamed: BTreeSet<(&'a str, &'a str)>,
}

/// A declaration's name and its `was`.
type NameAndWas<'a> = (&'a At<String>, &'a Vec<At<String>>);

impl<'a> Names<'a> {
    fn new(old_names: Vec<NameAndWas<'a>>, new_names: Vec<NameAndWas<'a>>) -> Self {
        let names =
            |all: &[NameAndWas<'a>]| all.iter().map(|(name, _)| name.value.as_str()).collect::<BTreeSet<_>>();
        let renames = |all: &[NameAndWas<'a>]| -> BTreeSet<_> {
            all.iter()
                .flat_map(|(name, was)| was.iter().map(|former| (former.value.as_str(), name.value.as_str())))
                .collect()
        };
        // A `was` that is already in the old schema describes an earlier rename.
        let (old, earlier, mut renamed) = (names(&old_names), renames(&old_names), renames(&new_names));
        renamed.retain(|pair| old.contains(pair.0) && !earlier.contains(pair));
        Self { old, new: names(&new_names), renamed }
    }

    /// The new names that list `old` in their `was`.
    fn renames_of(&self, old: &'a str) -> impl Iterator<Item = &'a str> {
        self.renamed.range((old, "")..).take_while(move |(from, _)| *from == old).map(|&(_, to)| to)
    }

    /// Whether `name` means the same in both schemas, and has not swapped its meaning with another.
    fn is_kept(&self, name: &'a str) -> bool {
        self.renames_of(name).next().is_none() || self.renamed.iter().all(|&(_, to)| to != name)
    }

    /// Whether `old` may have become `new` without a `was`: each name is in one schema only, and no declared
    /// rename involves either.
    fn may_be_renamed(&self, old: &'a str, new: &str) -> bool {
        !self.new.contains(old)
            && !self.old.contains(new)
            && self.renames_of(old).next().is_none()
            && self.renamed.iter().all(|&(_, to)| to != new)
    }
}

struct Pairing<'a> {
    old: &'a Description,
    new: &'a Description,
    fields: Names<'a>,
}

pub(super) fn successors<'a>(old: &'a Description, new: &'a Description) -> Vec<Option<Successor<'a>>> {
    let families =
        |schema: &'a Description| schema.families.iter().map(|family| (&family.name, &family.was)).collect();
    let fields =
        |schema: &'a Description| schema.fields.iter().map(|field| (&field.name, &field.was)).collect();
    let (names, pairing) = (
        Names::new(families(old), families(new)),
        Pairing { old, new, fields: Names::new(fields(old), fields(new)) },
    );

    let by_name: BTreeMap<_, _> = new.families.iter().map(|family| (family.name(), family)).collect();
    let declared = |family: &'a Family| {
        by_name.get(names.renames_of(family.name()).next().unwrap_or(family.name())).copied()
    };
    let taken: BTreeSet<_> = old.families.iter().filter_map(declared).map(Family::name).collect();
    let mut added = BTreeMap::<_, Vec<_>>::new();
    for family in new.families.iter().filter(|family| !taken.contains(family.name())) {
        added.entry(literal_text(family)).or_default().push(family);
    }
    let successor = |family: &'a Family| match declared(family) {
        Some(successor) => Some(pairing.successor(family, successor)),
        // A family that is gone was renamed if a new one has the same text and fields.
        None => {
            let candidates = added.get_mut(&literal_text(family))?;
            let index = candidates.iter().position(|candidate| pairing.are_alike(family, candidate))?;
            Some(pairing.successor(family, candidates.remove(index)))
        }
    };
    old.families.iter().map(successor).collect()
}

/// A pattern without the names of its fields.
fn literal_text(family: &Family) -> Vec<Option<u8>> {
    family.pattern.iter().map(|atom| if let Atom::Byte(byte) = atom { Some(*byte) } else { None }).collect()
}

impl<'a> Pairing<'a> {
    /// Whether every old field has a counterpart. Fields paired only by position must also be of the same
    /// kind.
    fn are_alike(&self, before: &Family, after: &Family) -> bool {
        let (pairs, new_fields) = (self.field_pairs(before, after), fields_of(&after.pattern));
        let fits = |(&from, &to): (&FieldId, &FieldId)| {
            self.declared_field(from, &new_fields).is_some() || self.old[from].kind == self.new[to].kind
        };
        pairs.len() == fields_of(&before.pattern).len() && pairs.iter().all(fits)
    }

    /// The counterpart of the old field `from` among `new_fields`, found by `was` or else by name.
    fn declared_field(&self, from: FieldId, new_fields: &[FieldId]) -> Option<FieldId> {
        let name = self.old[from].name.value.as_str();
        let mut names = self.fields.renames_of(name).chain(self.fields.is_kept(name).then_some(name));
        names.find_map(|name| new_fields.iter().copied().find(|&to| self.new[to].name.value == name))
    }

    fn field_pairs(&self, before: &Family, after: &Family) -> BTreeMap<FieldId, FieldId> {
        let (old_fields, new_fields) = (fields_of(&before.pattern), fields_of(&after.pattern));
        let counterpart = |(index, &from): (usize, &FieldId)| {
            let is_renamed = |to: &FieldId| {
                old_fields.len() == new_fields.len()
                    && self.fields.may_be_renamed(&self.old[from].name.value, &self.new[*to].name.value)
            };
            Some((
                from,
                self.declared_field(from, &new_fields)
                    .or(new_fields.get(index).copied().filter(is_renamed))?,
            ))
        };
        old_fields.iter().enumerate().filter_map(counterpart).collect()
    }

    fn successor(&self, before: &Family, family: &'a Family) -> Successor<'a> {
        let fields = self.field_pairs(before, family);
        let literals = self.literals(before, family, &fields);
        Successor {
            family,
            fields,
            has_same_text: literals.is_some(),
            literals: literals.unwrap_or_default(),
        }
    }

    /// Values for the fields that only `after` has, chosen so that its pattern equals that of `before`.
    /// `None` if none are found.
    fn literals(
        &self,
        before: &Family,
        after: &Family,
        fields: &BTreeMap<FieldId, FieldId>,
    ) -> Option<BTreeMap<FieldId, Vec<u8>>> {
        let mut translated = Pattern::new();
        for atom in &before.pattern {
            match atom.field().map(|from| (from, fields.get(&from))) {
                None => translated.push(*atom),
                Some((_, Some(&to))) => translated.push(Atom::Field(to)),
                Some((from, None)) => translated.extend(self.old[from].only_value()?.bytes().map(Atom::Byte)),
            }
        }
        if translated == after.pattern {
            return Some(BTreeMap::new());
        }
        let kept: Vec<_> = fields.values().copied().collect();
        let sides = [&translated, &after.pattern].map(|pattern| self.new.side(pattern, &kept));
        let [_, mut values] =
            language::common_key(sides, Goal::Common, &mut Budget(limits::STEPS_PER_SEARCH)).ok()??;
        values.retain(|(id, _)| !kept.contains(id));
        let spell_out = |atom: &Atom| match atom.field() {
            Some(id) if !kept.contains(&id) => {
                self.new.fill(&[*atom], &values).into_iter().map(Atom::Byte).collect()
            }
            _ => vec![*atom],
        };
        after.pattern.iter().flat_map(spell_out).eq(translated).then(|| values.into_iter().collect())
    }
}
