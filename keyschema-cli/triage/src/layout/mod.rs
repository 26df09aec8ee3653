//! Sorts the sampled keys of a capture into families, which come from a schema, from a library, or are learnt.

mod ids;
mod owners;

use std::{collections::BTreeSet, hash::BuildHasher, ops::Range, path::PathBuf, rc::Rc};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use keyschema_compiler::{analysis::matcher::Matcher, text::show};
use keyschema_runtime::slot;

pub use self::{
    ids::{Id, values},
    owners::{Namespace, Owner},
};
use super::{
    inventory::{Inventory, Types},
    libraries::{Claim, Installation, Library, REST},
    operation::{Failure, Operation, Role, Substitute},
    samples::Samples,
    source::{Code, StringId},
    traffic::looks_like_a_value,
};
pub use crate::inventory::KeyId;
use crate::shapes::{
    Kind,
    learner::{self, UsedTogether},
};

index_vec::define_index_type! {
    /// An index into `Layout::families`.
    pub struct FamilyId = u32;
}

index_vec::define_index_type! {
    /// An index into `Layout::ids`. An id, such as the user id, may occur in several families.
    pub struct IdIndex = u32;
}

index_vec::define_index_type! {
    /// An index into `Layout::installations`.
    pub struct InstallationId = u32;
}

pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub slot: u16,
    pub family: FamilyId,
    /// The byte range of each of the family's fields.
    pub values: Vec<Range<usize>>,
    /// How many of the sampled uses are of this key.
    pub uses: u32,
}

impl<'a> Key<'a> {
    pub fn value(&self, field: usize) -> &'a [u8] {
        &self.bytes[self.values[field].clone()]
    }

    /// This key with other literal texts around its values.
    pub fn between(&self, texts: &[Vec<u8>], skipped_fields: usize) -> Vec<u8> {
        let mut key = Vec::with_capacity(self.bytes.len() + 2);
        for (field, text) in texts.iter().enumerate().skip(skipped_fields) {
            key.extend_from_slice(text);
            key.extend_from_slice(self.values.get(field).map_or(&[], |range| &self.bytes[range.clone()]));
        }
        key
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub kind: Kind,
    /// From a schema or a library.
    pub name: Option<String>,
    /// Its schema says that it follows the clock, or may hold braces.
    pub makes_poor_tag: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Learnt,
    /// With the family's name.
    Schema(String),
    Library(String),
    /// An argument passed in a script's KEYS: it looks like a value, and is never used as a key.
    Value,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// The literal texts around the fields: one more than there are fields.
    pub texts: Vec<Vec<u8>>,
    pub fields: Vec<Field>,
    pub source: Source,
    /// The installation of the library that owns its keys.
    pub owner: Option<InstallationId>,
}

pub struct Family {
    pub pattern: Pattern,
    pub keys: Vec<KeyId>,
    pub types: Types,
    /// The id in each field.
    pub ids: Vec<IdIndex>,
    /// Where the user's code spells it.
    pub strings: BTreeSet<StringId>,
}

impl Family {
    /// Its pattern with other literal texts, and with `name` for each field.
    pub fn spell<'n>(
        &self,
        texts: &[Vec<u8>],
        skipped_fields: usize,
        name: impl Fn(usize) -> &'n str,
    ) -> String {
        let piece = |(field, text): (usize, &Vec<u8>)| {
            let text = String::from_utf8_lossy(text).replace('<', "<<");
            if field < self.pattern.fields.len() { format!("{text}<{}>", name(field)) } else { text }
        };
        texts.iter().enumerate().skip(skipped_fields).map(piece).collect()
    }

    /// For the report, which calls a learnt field by its kind.
    pub fn shape(&self, texts: &[Vec<u8>], skipped_fields: usize) -> String {
        let fields = &self.pattern.fields;
        show(self.spell(texts, skipped_fields, |field| {
            fields[field].name.as_deref().unwrap_or(fields[field].kind.name())
        }))
    }

    pub fn title(&self) -> String {
        match &self.pattern.source {
            Source::Schema(name) => name.clone(),
            _ if self.pattern.texts == [b""] => "\"\"".to_owned(),
            _ => self.shape(&self.pattern.texts, 0),
        }
    }

    pub fn is_serialized(&self) -> bool {
        self.pattern.fields.first().is_some_and(|field| field.kind == Kind::JavaHeader)
    }
}

/// A sampled operation, with its keys as indexes into `Layout::keys`.
pub struct SampledOp<'a> {
    pub failure: Option<Failure>,
    pub operation: &'a Operation,
    /// How many of the capture's operations it stands for.
    pub weight: u64,
    pub keys: Vec<KeyId>,
}

impl SampledOp<'_> {
    pub fn substitute(&self) -> Option<Substitute> {
        self.operation.substitute(self.failure)
    }

    pub fn is_about_slots(&self) -> bool {
        self.failure.is_none_or(Failure::is_about_slots)
    }
}

pub struct Layout<'a> {
    pub keys: IndexVec<KeyId, Key<'a>>,
    pub families: IndexVec<FamilyId, Family>,
    pub ops: Vec<SampledOp<'a>>,
    pub ids: IndexVec<IdIndex, Id>,
    pub installations: IndexVec<InstallationId, Installation>,
    pub sampled_uses: u32,
    /// The capture has more keys than `keys`.
    pub is_sample: bool,
    /// With `--source`.
    pub code: Option<Code>,
}

impl<'a> Layout<'a> {
    pub fn new(
        inventory: &'a Inventory,
        samples: &'a Samples,
        schema: &Matcher<'_>,
        libraries: &[Rc<Library>],
        sources: &[PathBuf],
    ) -> Result<Self> {
        let (mut known, mut keys) = (HashMap::<&[u8], KeyId>::default(), IndexVec::new());
        let mut id_of =
            |bytes: &'a [u8], types| *known.entry(bytes).or_insert_with(|| keys.push((bytes, types)));
        let (mut used, mut arguments) = (HashSet::default(), HashSet::default());
        let ops: Vec<_> = (samples.all())
            .map(|sample| {
                let keys: Vec<_> = sample
                    .operation
                    .keys()
                    .map(|key| id_of(key.bytes, inventory.types_of(key.shape)))
                    .collect();
                for (&id, key) in
                    keys.iter().zip(sample.operation.keys()).filter(|(_, key)| key.role != Role::OnlyDeclared)
                {
                    if key.role == Role::Argument {
                        arguments.insert(id)
                    } else {
                        used.insert(id)
                    };
                }
                SampledOp {
                    failure: sample.failure,
                    operation: sample.operation,
                    weight: sample.weight,
                    keys,
                }
            })
            .collect();
        arguments.retain(|key| !used.contains(key));
        // In order, so that the same capture gives the same result.
        let mut listed: Vec<_> = inventory.keys.iter().collect();
        listed.sort_unstable();
        used.extend(listed.into_iter().map(|(key, &shape)| id_of(key, inventory.types_of(shape))));
        let uses: Vec<_> = inventory.sampled_uses.iter().map(|key| id_of(key, Types::ANY)).collect();
        used.extend(&uses);
        drop(known);

        let installations = libraries
            .iter()
            .flat_map(|library| library.installations(keys.iter().map(|&(key, _)| key)))
            .collect();
        let mut layout = Self {
            keys: IndexVec::with_capacity(keys.len()),
            families: IndexVec::new(),
            ops,
            ids: IndexVec::new(),
            installations,
            sampled_uses: uses.len() as u32,
            is_sample: inventory.is_sample,
            code: None,
        };
        layout.sort_keys(&keys, schema, |key| {
            // A use as a key outside the sample would have told its type.
            (arguments.contains(&key) && keys[key].1.only().is_none())
                || (!used.contains(&key) && looks_like_a_value(keys[key].0))
        });
        for key in uses {
            layout.keys[key].uses += 1;
        }
        if !sources.is_empty() {
            layout.find_owners(sources)?;
        }
        // A library has a client of its own.
        for index in 0..layout.ops.len() {
            let op = &layout.ops[index];
            if op.failure == Some(Failure::AnyTransaction) && layout.owner_of(op).is_some() {
                layout.ops[index].failure = op.operation.crosses_slots.then_some(Failure::Transaction);
            }
        }
        layout.ids = ids::unify(&mut layout.families, &layout.keys, &layout.ops);
        Ok(layout)
    }

    fn sort_keys(
        &mut self,
        keys: &IndexVec<KeyId, (&'a [u8], Types)>,
        schema: &Matcher<'_>,
        is_value: impl Fn(KeyId) -> bool,
    ) {
        let claim = |key| {
            self.installations
                .iter_enumerated()
                .find_map(|(owner, library)| Some((owner, library.claim(key)?)))
        };
        // A key that a schema or a library explains must not sway what is learnt of the others.
        let is_explained = |key| {
            schema.family_of(key).is_some() || claim(key).is_some_and(|(_, claim)| claim.family.is_some())
        };
        let unexplained =
            keys.iter().map(|&(key, types)| (if is_explained(key) { &[][..] } else { key }, types)).collect();
        let together = self.ops.iter().map(|op| {
            let names: Vec<_> = op.operation.commands.iter().map(|command| command.name).collect();
            let code_hash = foldhash::quality::FixedState::default().hash_one((names, &op.operation.script));
            UsedTogether { keys: &op.keys, code_hash, is_batch: op.substitute().is_some() }
        });
        let learnt = learner::variables(&unexplained, together);
        drop(unexplained);

        let mut known = HashMap::default();
        for ((key, &(bytes, types)), learnt) in keys.iter_enumerated().zip(learnt) {
            let named = |name: &str, makes_poor_tag| Field {
                kind: Kind::Name,
                name: Some(name.to_owned()),
                makes_poor_tag,
            };
            let (owner, claim) = claim(bytes).unzip();
            let (source, fields): (_, Vec<_>) = match (schema.family_of(bytes), claim) {
                (Some(family), _) => (
                    Source::Schema(schema.families()[family].name().to_owned()),
                    schema
                        .fields_in(bytes)
                        .into_iter()
                        .map(|field| (field.range, named(field.name, field.makes_poor_tag)))
                        .collect(),
                ),
                (_, Some(Claim { family: Some(family), fields })) => (
                    Source::Library(family.to_owned()),
                    fields.into_iter().map(|(name, range)| (range, named(name, false))).collect(),
                ),
                (_, claim) => {
                    let known = claim.map_or(Vec::new(), |claim| claim.fields);
                    let field = |(range, kind): learner::Variable| {
                        let name = known
                            .iter()
                            .find(|(name, at)| *at == range && *name != REST)
                            .map(|(name, _)| name.to_string());
                        (range, Field { kind, name, makes_poor_tag: false })
                    };
                    (
                        if is_value(key) { Source::Value } else { Source::Learnt },
                        learnt.into_iter().map(field).collect(),
                    )
                }
            };
            let (values, fields): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
            let (starts, ends) = (
                [0].into_iter().chain(values.iter().map(|value| value.end)),
                values.iter().map(|value| value.start).chain([bytes.len()]),
            );
            let texts = starts.zip(ends).map(|(start, end)| bytes[start..end].to_vec()).collect();
            let family = *known.entry(Pattern { texts, fields, source, owner }).or_insert_with_key(
                |pattern: &Pattern| {
                    self.families.push(Family {
                        pattern: pattern.clone(),
                        keys: Vec::new(),
                        types,
                        ids: Vec::new(),
                        strings: BTreeSet::new(),
                    })
                },
            );
            self.families[family].keys.push(key);
            self.families[family].types = self.families[family].types.and(types);
            self.keys.push(Key { bytes, slot: slot(bytes), family, values, uses: 0 });
        }
    }

    pub fn family_of(&self, key: KeyId) -> &Family {
        &self.families[self.keys[key].family]
    }

    /// The installation of the first key, if one library owns all keys of `op`. Empty keys and values are ignored.
    pub fn owner_of(&self, op: &SampledOp<'_>) -> Option<InstallationId> {
        let mut owners = op
            .keys
            .iter()
            .filter(|&&key| {
                !self.keys[key].bytes.is_empty() && self.family_of(key).pattern.source != Source::Value
            })
            .map(|&key| self.family_of(key).pattern.owner);
        let first = owners.next()??;
        let is_same = |other: InstallationId| {
            Rc::ptr_eq(&self.installations[other].library, &self.installations[first].library)
        };
        owners.all(|owner| owner.is_some_and(is_same)).then_some(first)
    }
}
