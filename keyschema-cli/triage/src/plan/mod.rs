//! Decides the tags of all families at once.
//!
//! Each candidate is tried by renaming keys and replaying the operations that use them. It is taken if it fixes failures
//! and separates no keys that share a slot today. A family gets one tag at most, so no two remedies conflict.

mod candidates;

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use keyschema_runtime::{__private::tag, slot};

pub use self::candidates::Tagging;
use self::candidates::{Texts, is_renamable};
use crate::{
    layout::{FamilyId, InstallationId, KeyId, Layout, Namespace, SampledOp},
    libraries::Setting,
    operation::Failure,
    shapes::Kind,
};

pub struct Plan<'a> {
    layout: &'a Layout<'a>,
    pub taggings: Vec<Tagging>,
    /// The index in `taggings`.
    pub tagging_of: IndexVec<FamilyId, Option<usize>>,
    /// By installation of a library.
    pub settings: IndexVec<InstallationId, Option<&'a Setting>>,
    /// By key, its slot under the plan.
    pub slots: IndexVec<KeyId, u16>,
    /// By family, the indexes in `Layout::ops` of the operations that use it.
    ops_of: IndexVec<FamilyId, Vec<usize>>,
    /// The texts of all families, as they are and as they will be.
    patterns: BTreeSet<Texts>,
}

impl<'a> Plan<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let mut ops_of = index_vec![Vec::new(); layout.families.len()];
        for (number, op) in layout.ops.iter().enumerate().filter(|(_, op)| op.is_about_slots()) {
            let families: BTreeSet<_> = op.keys.iter().map(|&key| layout.keys[key].family).collect();
            for family in families {
                ops_of[family].push(number);
            }
        }
        let (tagging_of, slots) =
            (index_vec![None; layout.families.len()], layout.keys.iter().map(|key| key.slot).collect());
        let patterns = layout.families.iter().map(|family| family.pattern.texts.clone()).collect();
        let mut plan = Self {
            layout,
            taggings: Vec::new(),
            tagging_of,
            settings: IndexVec::new(),
            slots,
            ops_of,
            patterns,
        };
        plan.settings = layout.installations.indices().map(|owner| plan.choose_setting(owner)).collect();

        plan.take_best(&candidates::by_ids(layout));
        plan.take_best(&candidates::by_constants(layout));
        for (_, family) in layout
            .families
            .iter_enumerated()
            .filter(|&(id, _)| plan.skipped_fields(id) > 0)
            .collect::<Vec<_>>()
        {
            for &key in &family.keys {
                plan.slots[key] = slot(plan.key(key));
            }
        }
        plan
    }

    /// Whether `op` works under the plan, with no change of code.
    pub fn fixes(&self, op: &SampledOp<'_>) -> bool {
        let setting = self.layout.owner_of(op).and_then(|owner| self.settings[owner]);
        let is_missed =
            |name: &str| setting.is_some_and(|setting| setting.misses.iter().any(|missed| missed == name));
        op.is_about_slots()
            && op.failure != Some(Failure::AnyTransaction)
            && !op.operation.declares_no_key()
            && !op.operation.commands.iter().any(|command| is_missed(command.name))
            && self.slots_of(op) == 1
    }

    pub fn slots_of(&self, op: &SampledOp<'_>) -> usize {
        let mut slots: Vec<_> = op.keys.iter().map(|&key| self.slots[key]).collect();
        slots.sort_unstable();
        slots.dedup();
        slots.len()
    }

    pub fn texts(&self, family: FamilyId) -> &Texts {
        self.tagging_of[family].map_or(&self.layout.families[family].pattern.texts, |tagging| {
            &self.taggings[tagging].families[&family]
        })
    }

    /// How many leading fields are dropped: 1 for Java's serialization header, since a tagged key is plain text. The
    /// serializer that must change for that writes the user's other keys too.
    pub fn skipped_fields(&self, family: FamilyId) -> usize {
        let families = &self.layout.families;
        let mut tagged = self.taggings.iter().flat_map(|tagging| tagging.families.keys());
        usize::from(
            families[family].is_serialized()
                && is_renamable(&families[family])
                && tagged.any(|&other| families[other].is_serialized()),
        )
    }

    pub fn renames(&self, family: FamilyId) -> bool {
        *self.texts(family) != self.layout.families[family].pattern.texts
    }

    /// The name of a key under the plan.
    pub fn key(&self, id: KeyId) -> Vec<u8> {
        let key = &self.layout.keys[id];
        match self.layout.families[key.family]
            .pattern
            .owner
            .and_then(|owner| Some((owner, self.settings[owner]?)))
        {
            Some((owner, setting)) => self.layout.installations[owner].key_under(setting, key.bytes),
            None => key.between(self.texts(key.family), self.skipped_fields(key.family)),
        }
    }

    /// The first of the library's settings that fixes the most failures. Updates `slots` to match.
    fn choose_setting(&mut self, owner: InstallationId) -> Option<&'a Setting> {
        let (layout, installation) = (self.layout, &self.layout.installations[owner]);
        let families: Vec<_> = layout
            .families
            .indices()
            .filter(|&family| layout.families[family].pattern.owner == Some(owner))
            .collect();
        let slots_under = |setting: &Setting| -> Vec<_> {
            let keys = families.iter().flat_map(|&family| &layout.families[family].keys);
            keys.map(|&key| (key, slot(installation.key_under(setting, layout.keys[key].bytes)))).collect()
        };
        let fixed = |setting: &'a Setting| {
            let is_changed = |op: &SampledOp<'_>| {
                !op.operation.declares_no_key()
                    && !op
                        .operation
                        .commands
                        .iter()
                        .any(|command| setting.misses.iter().any(|missed| missed == command.name))
            };
            Some((self.replay(&families, &slots_under(setting), is_changed)?.0, setting))
        };
        let tried: Vec<_> = installation.library.settings.iter().filter_map(fixed).collect();
        // What a library that we do not know still gets wrong, nobody can mend.
        let failing = layout
            .ops
            .iter()
            .filter(|op| op.failure.is_some() && op.is_about_slots() && layout.owner_of(op) == Some(owner));
        let least =
            if installation.library.is_known { 1 } else { failing.map(|op| op.weight).sum::<u64>().max(1) };
        let (_, best) =
            tried.into_iter().rev().filter(|&(fixed, _)| fixed >= least).max_by_key(|&(fixed, _)| fixed)?;
        for (key, slot) in slots_under(best) {
            self.slots[key] = slot;
        }
        Some(best)
    }

    fn take_best(&mut self, candidates: &[Tagging]) {
        let values = |tagging: &Tagging| tagging.id.map(|id| self.layout.ids[id].values);
        let mut ranked: Vec<_> = candidates.iter().map(|candidate| (values(candidate), candidate)).collect();
        ranked.sort_by_cached_key(|&(values, candidate)| {
            std::cmp::Reverse((self.trimmed(candidate).map(|(gain, _)| gain), values))
        });
        for (_, candidate) in ranked {
            let Some((_, mut tagging)) = self.trimmed(candidate).filter(|&(fixed, _)| fixed > 0) else {
                continue;
            };
            for (key, slot) in self.slots_under(&tagging) {
                self.slots[key] = slot;
            }
            self.patterns.extend(tagging.families.values().cloned());
            let earlier =
                self.taggings.iter().position(|earlier| earlier.id.is_some() && earlier.id == tagging.id);
            let index = earlier.unwrap_or(self.taggings.len());
            for &family in tagging.families.keys() {
                self.tagging_of[family] = Some(index);
            }
            match earlier {
                Some(earlier) => self.taggings[earlier].families.append(&mut tagging.families),
                None => self.taggings.push(tagging),
            }
        }
    }

    /// `candidate` for just those families that have no tag yet and need it.
    fn trimmed(&mut self, candidate: &Tagging) -> Option<(u64, Tagging)> {
        let mut tagging = candidate.clone();
        // Two families that differ only in braces must not end up with the same keys.
        let mut taken = BTreeSet::new();
        tagging.families.retain(|&family, texts| {
            let is_free = *texts == *self.texts(family)
                || (!self.patterns.contains(texts) && taken.insert(texts.clone()));
            self.tagging_of[family].is_none() && is_free
        });
        let (_, needed) = self.try_tagging(&tagging)?;
        // Without the code, keys under a word such as a queue's name may be a library's, which has all or none of them tagged.
        let is_word =
            tagging.id.is_none_or(|id| self.layout.ids[id].kind == Kind::Name) && self.layout.code.is_none();
        let up_to_tag =
            |texts: &Texts| texts.join(&0).split_inclusive(|&byte| byte == b'}').next().map(<[u8]>::to_vec);
        let namespaces =
            BTreeSet::from_iter(needed.iter().filter_map(|family| up_to_tag(tagging.families.get(family)?)));
        tagging.families.retain(|family, texts| {
            needed.contains(family)
                || (is_word && up_to_tag(texts).is_some_and(|start| namespaces.contains(&start)))
        });
        Some((self.try_tagging(&tagging)?.0, tagging))
    }

    fn try_tagging(&mut self, tagging: &Tagging) -> Option<(u64, BTreeSet<FamilyId>)> {
        // A batch can be split instead, so it does not justify a tag that puts the keys on a few nodes.
        let spreads = tagging.id.is_some_and(|id| !self.layout.ids[id].is_coarse);
        let families: Vec<_> = tagging.families.keys().copied().collect();
        self.replay(&families, &self.slots_under(tagging), |op| spreads || op.substitute().is_none())
    }

    fn slots_under(&self, tagging: &Tagging) -> Vec<(KeyId, u16)> {
        let mut slots = Vec::new();
        for (&family, texts) in &tagging.families {
            let family = &self.layout.families[family];
            slots.extend(family.keys.iter().map(|&key| {
                (key, slot(self.layout.keys[key].between(texts, family.is_serialized().into())))
            }));
        }
        slots
    }

    /// How many of the operations that `counts` accepts are fixed by moving keys of `families` to `slots`, and the
    /// families that must move for it. `None` if it separates keys that share a slot.
    fn replay(
        &mut self,
        families: &[FamilyId],
        slots: &[(KeyId, u16)],
        counts: impl Fn(&SampledOp<'_>) -> bool,
    ) -> Option<(u64, BTreeSet<FamilyId>)> {
        let layout = self.layout;
        let numbers: BTreeSet<_> = families.iter().flat_map(|&family| &self.ops_of[family]).collect();
        let ops: Vec<_> = numbers
            .into_iter()
            .map(|&number| &layout.ops[number])
            .map(|op| (op, self.slots_of(op)))
            .collect();
        let former: Vec<_> =
            slots.iter().map(|&(key, slot)| (key, std::mem::replace(&mut self.slots[key], slot))).collect();
        let (mut gain, mut needed, mut together, mut separates_keys) =
            (0, BTreeSet::new(), BTreeSet::new(), false);
        for (op, before) in ops {
            let after = self.slots_of(op);
            let shares_slot = |&&key: &&KeyId| {
                op.keys.iter().any(|&other| other != key && self.slots[other] == self.slots[key])
            };
            let joined = || {
                op.keys
                    .iter()
                    .filter(shares_slot)
                    .map(|&key| layout.keys[key].family)
                    .collect::<BTreeSet<_>>()
            };
            if before <= 1 {
                separates_keys |= after > 1 && !is_together_by_chance(op, layout);
                together.insert(joined());
            } else if after == 1 && counts(op) {
                gain += op.weight;
                needed.extend(joined());
            }
        }
        for (key, slot) in former {
            self.slots[key] = slot;
        }
        // A family that shares a slot with one that moves must move too.
        while let Some(colocated) =
            together.iter().find(|colocated| !colocated.is_disjoint(&needed) && !colocated.is_subset(&needed))
        {
            needed.extend(colocated);
        }
        (!separates_keys).then_some((gain, needed))
    }

    /// For each namespace in which one tag on the whole prefix fixes more than the plan: that prefix, and by how many
    /// operations. A batch does not count, since it can be split.
    pub fn better_prefixes(&self) -> Vec<(Vec<u8>, u64, f64)> {
        let layout = self.layout;
        let offer = |Namespace { prefix, families }: Namespace| {
            let is_inside =
                |op: &&SampledOp<'_>| op.keys.iter().all(|&key| families.contains(&layout.keys[key].family));
            let numbers = BTreeSet::from_iter(families.iter().flat_map(|&family| &self.ops_of[family]));
            let ops = Vec::from_iter(numbers.into_iter().map(|&number| &layout.ops[number]));
            let is_left = |op: &&SampledOp<'_>| {
                op.failure.is_some_and(|failure| failure != Failure::AnyTransaction)
                    && !self.fixes(op)
                    && op.substitute().is_none()
                    && !op.operation.declares_no_key()
            };
            let more: u64 = ops.iter().copied().filter(is_inside).filter(is_left).map(|op| op.weight).sum();
            let parts_keys = ops.iter().any(|op| !is_inside(op) && self.slots_of(op) == 1);
            let uses: u32 = families
                .iter()
                .flat_map(|&family| &layout.families[family].keys)
                .map(|&key| layout.keys[key].uses)
                .sum();
            let share = f64::from(uses) / f64::from(layout.sampled_uses.max(1));
            (more > 0 && !parts_keys && !prefix.is_empty() && !prefix.contains(&b'{') && families.len() > 1)
                .then_some((prefix, more, share))
        };
        let namespaces =
            if layout.code.is_none() { layout.namespaces(|_| true, &BTreeSet::new()) } else { Vec::new() };
        namespaces.into_iter().filter_map(offer).collect()
    }
}

fn is_together_by_chance(op: &SampledOp<'_>, layout: &Layout<'_>) -> bool {
    let hashed = |key: &KeyId| tag(layout.keys[*key].bytes).unwrap_or(layout.keys[*key].bytes);
    op.failure.is_none() && op.keys.iter().any(|key| hashed(key) != hashed(&op.keys[0]))
}
