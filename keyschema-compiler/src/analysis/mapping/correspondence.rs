//! Which new family takes the place of each old one, and which new field that of each old field.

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

pub(crate) struct Successor<'a> {
    pub family: &'a Family,
    /// For each field of the old pattern that has one, its counterpart in the new pattern.
    pub fields: BTreeMap<FieldId, FieldId>,
    /// New fields that stand where the old pattern has literal text, with that text.
    pub literals: BTreeMap<FieldId, Vec<u8>>,
    /// With those values, both patterns have the same text around the same fields.
    pub has_same_text: bool,
}

/// The names in one table of the two schemas.
struct Names<'a> {
    old: BTreeSet<&'a str>,
    new: BTreeSet<&'a str>,
    /// Pairs of an old name and the new name whose `was` has it.
    renamed: BTreeSet<(&'a str, &'a str)>,
}

/// A declaration's name and its `was`.
type Named<'a> = (&'a At<String>, &'a Vec<At<String>>);

impl<'a> Names<'a> {
    fn new(olds: Vec<Named<'a>>, news: Vec<Named<'a>>) -> Self {
        let names =
            |all: &[Named<'a>]| all.iter().map(|(name, _)| name.value.as_str()).collect::<BTreeSet<_>>();
        let renames = |all: &[Named<'a>]| -> BTreeSet<_> {
            all.iter()
                .flat_map(|(name, was)| was.iter().map(|former| (former.value.as_str(), name.value.as_str())))
                .collect()
        };
        // A `was` that the old schema has too tells of an earlier change.
        let (old, earlier, mut renamed) = (names(&olds), renames(&olds), renames(&news));
        renamed.retain(|pair| old.contains(pair.0) && !earlier.contains(pair));
        Self { old, new: names(&news), renamed }
    }

    /// The new names whose `was` has `old`.
    fn renames_of(&self, old: &'a str) -> impl Iterator<Item = &'a str> {
        self.renamed.range((old, "")..).take_while(move |(from, _)| *from == old).map(|&(_, to)| to)
    }

    /// Whether `name` means the same in both schemas, and has not swapped its meaning with another.
    fn is_kept(&self, name: &'a str) -> bool {
        self.renames_of(name).next().is_none() || self.renamed.iter().all(|&(_, to)| to != name)
    }

    /// Whether nothing is said of either name, and each is in one schema only.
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
            let place = candidates.iter().position(|candidate| pairing.are_alike(family, candidate))?;
            Some(pairing.successor(family, candidates.remove(place)))
        }
    };
    old.families.iter().map(successor).collect()
}

/// A pattern without the names of its fields.
fn literal_text(family: &Family) -> Vec<Option<u8>> {
    family.pattern.iter().map(|atom| if let Atom::Byte(byte) = atom { Some(*byte) } else { None }).collect()
}

impl<'a> Pairing<'a> {
    /// Whether each field has its counterpart, which is of the same kind if only its place tells.
    fn are_alike(&self, before: &Family, after: &Family) -> bool {
        let (pairs, news) = (self.field_pairs(before, after), fields_of(&after.pattern));
        let fits = |(&from, &to): (&FieldId, &FieldId)| {
            self.declared_field(from, &news).is_some() || self.old[from].kind == self.new[to].kind
        };
        pairs.len() == fields_of(&before.pattern).len() && pairs.iter().all(fits)
    }

    /// The one of `news` that is the field `from`, by its `was` or else by its name.
    fn declared_field(&self, from: FieldId, news: &[FieldId]) -> Option<FieldId> {
        let name = self.old[from].name.value.as_str();
        let mut names = self.fields.renames_of(name).chain(self.fields.is_kept(name).then_some(name));
        names.find_map(|name| news.iter().copied().find(|&to| self.new[to].name.value == name))
    }

    fn field_pairs(&self, before: &Family, after: &Family) -> BTreeMap<FieldId, FieldId> {
        let (olds, news) = (fields_of(&before.pattern), fields_of(&after.pattern));
        let counterpart = |(place, &from): (usize, &FieldId)| {
            let is_renamed = |to: &FieldId| {
                olds.len() == news.len()
                    && self.fields.may_be_renamed(&self.old[from].name.value, &self.new[*to].name.value)
            };
            Some((from, self.declared_field(from, &news).or(news.get(place).copied().filter(is_renamed))?))
        };
        olds.iter().enumerate().filter_map(counterpart).collect()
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

    /// Values for the fields that only `after` has, with which it is the pattern of `before`.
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
