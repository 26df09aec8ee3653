//! Tells the user's families from those of an unknown owner, and groups those by namespace.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::Result;
use petgraph::unionfind::UnionFind;
use serde::Serialize;

use super::{Family, FamilyId, KeyId, Layout, SampledOp, Source};
use crate::{
    libraries::Installation,
    shapes::{Kind, mask::JAVA_HEADER_LEN},
    source::Code,
};

/// How many keys of a family are looked for in the code.
const KEYS_PER_FAMILY: usize = 12;
const MAX_PREFIXES: usize = 100;

/// Whose keys an operation uses. Reports are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    /// The code or the schema has them.
    You,
    /// Without the code, keys of no known library are taken for the user's.
    Assumed,
    Library,
    Unknown,
}

/// Families whose keys start with one word, or are used together.
pub struct Namespace {
    /// What all their keys start with, without a separator after it. Empty if there is no such word.
    pub prefix: Vec<u8>,
    pub families: BTreeSet<FamilyId>,
}

/// `key` up to the end of its first word after `start`.
fn head(key: &[u8], start: usize) -> &[u8] {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let rest = key.get(start..).unwrap_or_default();
    let word = rest.iter().position(is_word).unwrap_or(0);
    &key[..key.len() - rest.len() + word + rest[word..].iter().take_while(|byte| is_word(byte)).count()]
}

impl<'a> Layout<'a> {
    /// Notes where the code spells each family, and gives each namespace that it does not spell an owner.
    pub(super) fn find_owners(&mut self, roots: &[PathBuf]) -> Result<()> {
        let samples = |family: &Family| {
            let sample = |&key: &KeyId| {
                let (key, start) =
                    (&self.keys[key], if family.is_serialized() { JAVA_HEADER_LEN } else { 0 });
                let mut text = key.bytes.to_vec();
                // A value such as an IPv6 address is one segment.
                for range in &key.values {
                    text[range.clone()]
                        .iter_mut()
                        .filter(|byte| **byte == b':')
                        .for_each(|byte| *byte = b'_');
                }
                text.split_off(start)
            };
            Vec::from_iter(
                family.keys.iter().step_by(family.keys.len().div_ceil(KEYS_PER_FAMILY)).map(sample),
            )
        };
        let samples = Vec::from_iter(self.families.iter().map(samples));
        let (code, mut own_prefixes) =
            (Code::read(roots, samples.iter().flatten().map(Vec::as_slice))?, BTreeSet::new());
        // The second time, a prefix that one family has shown explains others.
        for _ in 0..2 {
            for (family, keys) in
                self.families.iter_mut().zip(&samples).filter(|(family, _)| family.strings.is_empty())
            {
                let spellings: Option<Vec<_>> =
                    keys.iter().map(|key| code.spelling_of(key, &own_prefixes)).collect();
                for spelt in spellings.into_iter().flatten() {
                    family.strings.extend(spelt.strings);
                    own_prefixes.extend((own_prefixes.len() < MAX_PREFIXES).then_some(spelt.prefix));
                }
            }
        }
        let own = self.own_families();
        for &id in &own {
            let pattern = &mut self.families[id].pattern;
            pattern.owner = None;
            own_prefixes.extend(
                pattern.texts[0]
                    .split_inclusive(|&byte| byte == b':')
                    .next()
                    .filter(|first| first.ends_with(b":"))
                    .map(<[u8]>::to_vec),
            );
        }

        for Namespace { prefix, families } in self.namespaces(|id| !own.contains(&id), &own_prefixes) {
            let is_inside = |op: &&SampledOp<'_>| {
                op.failure.is_some() && op.keys.iter().all(|&key| families.contains(&self.keys[key].family))
            };
            let segments = |key: &'a [u8]| {
                key.get(prefix.len()..).unwrap_or_default().split(|byte| b":./|".contains(byte))
            };
            let mut names = BTreeSet::new();
            for op in self.ops.iter().filter(is_inside).filter(|op| !op.keys.is_empty()) {
                let is_in_all = |word: &&[u8]| {
                    op.keys.iter().all(|&key| segments(self.keys[key].bytes).any(|own| own == *word))
                };
                names.extend(segments(self.keys[op.keys[0]].bytes).filter(is_in_all));
            }
            // Only a name that the user has chosen can get braces.
            let names =
                names.into_iter().filter(|name| Kind::of_whole(name).is_none() && code.has_string(name));
            let owner = self
                .installations
                .push(Installation::of_unknown(&prefix, names.map(<[u8]>::to_vec).collect()));
            families.into_iter().for_each(|family| self.families[family].pattern.owner = Some(owner));
        }
        self.code = Some(code);
        Ok(())
    }

    /// The learnt families that the code spells, but for those that it only looks at: a key that is used together with
    /// its unspelt siblings is their owner's.
    fn own_families(&self) -> BTreeSet<FamilyId> {
        // A cache or a lock takes its names from the user's code, and has no setting that would rename them.
        let may_be_own = |family: &Family| {
            family.pattern.source == Source::Learnt
                && family
                    .pattern
                    .owner
                    .is_none_or(|owner| !self.installations[owner].library.settings.is_empty())
        };
        let spelt = self
            .families
            .iter_enumerated()
            .filter(|(_, family)| !family.strings.is_empty() && may_be_own(family));
        let spelt = BTreeSet::from_iter(spelt.map(|(id, _)| id));
        let mut own = spelt.clone();
        for op in &self.ops {
            let is_others = |&&key: &&KeyId| {
                !spelt.contains(&self.keys[key].family)
                    && matches!(self.family_of(key).pattern.source, Source::Learnt | Source::Library(_))
            };
            let heads = BTreeSet::from_iter(
                op.keys.iter().filter(is_others).map(|&key| head(self.keys[key].bytes, 0)),
            );
            for key in
                op.keys.iter().map(|&key| &self.keys[key]).filter(|key| heads.contains(head(key.bytes, 0)))
            {
                own.remove(&key.family);
            }
        }
        own
    }

    /// The namespaces of the learnt families that are `wanted`. What the user's own keys start with names none.
    pub fn namespaces(
        &self,
        wanted: impl Fn(FamilyId) -> bool,
        own_prefixes: &BTreeSet<Vec<u8>>,
    ) -> Vec<Namespace> {
        let head_of = |family: &Family| {
            let text = &family.pattern.texts[0];
            let own = own_prefixes
                .iter()
                .filter(|prefix| text.starts_with(prefix))
                .map(|prefix| prefix.len())
                .max();
            head(text, own.unwrap_or(0)).to_vec()
        };
        let is_candidate = |family: &Family| {
            family.pattern.source == Source::Learnt
                && family.pattern.owner.is_none()
                && family.pattern.texts != [b""]
        };
        let heads = BTreeMap::from_iter(
            self.families
                .iter_enumerated()
                .filter(|&(id, family)| is_candidate(family) && wanted(id))
                .map(|(id, family)| (id, head_of(family))),
        );
        let (mut sets, mut first_with) = (UnionFind::new(self.families.len()), BTreeMap::new());
        for (id, head) in &heads {
            sets.union(id.index(), first_with.entry(head).or_insert(id).index());
        }
        for op in &self.ops {
            let families = Vec::from_iter(
                op.keys.iter().map(|&key| self.keys[key].family).filter(|family| heads.contains_key(family)),
            );
            families.windows(2).for_each(|pair| _ = sets.union(pair[0].index(), pair[1].index()));
        }
        let mut by_set = BTreeMap::<_, BTreeSet<_>>::new();
        for &id in heads.keys() {
            by_set.entry(sets.find(id.index())).or_default().insert(id);
        }
        let namespace = |families: BTreeSet<FamilyId>| {
            let own_heads = BTreeSet::from_iter(families.iter().map(|family| &heads[family]));
            let is_whole = |head: &&&Vec<u8>| {
                own_heads.len() == 1 && head.last().is_some_and(|byte| !b"{:".contains(byte))
            };
            let head = own_heads.first().filter(is_whole).map_or(&[][..], |head| head);
            // A prefix such as `my_jobs` goes on to the first separator, if all keys agree in that.
            let segment = |family: &FamilyId| {
                let text = &self.families[*family].pattern.texts[0];
                &text[..head.len()
                    + text[head.len()..].iter().take_while(|byte| !b":./|".contains(byte)).count()]
            };
            let segments = BTreeSet::from_iter(families.iter().map(segment));
            let prefix = segments.first().filter(|only| {
                segments.len() == 1 && !head.is_empty() && only.last().is_some_and(u8::is_ascii_alphanumeric)
            });
            Namespace { prefix: prefix.map_or(head, |prefix| prefix).to_vec(), families }
        };
        by_set.into_values().map(namespace).collect()
    }

    pub fn owner_kind(&self, op: &SampledOp<'_>) -> Owner {
        let is_declared = |&key| matches!(self.family_of(key).pattern.source, Source::Schema(_));
        match self.owner_of(op).filter(|_| op.is_about_slots()) {
            Some(owner) if self.installations[owner].library.is_known => Owner::Library,
            Some(_) => Owner::Unknown,
            None if self.code.is_some() || (!op.keys.is_empty() && op.keys.iter().all(is_declared)) => {
                Owner::You
            }
            None => Owner::Assumed,
        }
    }
}
