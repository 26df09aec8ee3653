//! Decides the tags of all families at once.
//!
//! Each candidate is tried by renaming keys and replaying the operations that use them. It is taken if it ends failures
//! and parts no keys that share a slot today. A family gets one tag at most, so no two remedies conflict.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};
use keyschema_runtime::{__private::tag, slot};
use petgraph::unionfind::UnionFind;

use super::{
    layout::{Case, Family, FamilyId, Id, IdIndex, InstallationId, KeyId, Layout, Source},
    libraries::Setting,
    operation::Substitute,
};
use crate::shapes::{Kind, mask::is_separator};

/// A family's literal texts, with the braces in.
type Texts = Vec<Vec<u8>>;

/// One tag for some families.
#[derive(Clone)]
pub struct Choice {
    /// The id that becomes the tag. `None` for a constant.
    pub id: Option<IdIndex>,
    pub families: BTreeMap<FamilyId, Texts>,
}

pub struct Plan<'a> {
    layout: &'a Layout<'a>,
    pub choices: Vec<Choice>,
    /// The index in `choices`.
    pub choice_of: IndexVec<FamilyId, Option<usize>>,
    /// By installation of a library.
    pub settings: IndexVec<InstallationId, Option<&'a Setting>>,
    /// By key, its slot under the plan.
    pub slots: IndexVec<KeyId, u16>,
    /// By family, the operations that use it.
    cases_of: IndexVec<FamilyId, Vec<usize>>,
    /// The texts of all families, as they are and as they will be.
    patterns: BTreeSet<Texts>,
}

/// What a candidate achieves. More is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Gain {
    fixed: u64,
    /// By how many slots the transactions shrink that still fail.
    narrowed: u64,
}

impl<'a> Plan<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let mut cases_of = index_vec![Vec::new(); layout.families.len()];
        for (number, case) in layout.cases.iter().enumerate().filter(|(_, case)| case.is_about_slots()) {
            let families: BTreeSet<_> = case.keys.iter().map(|&key| layout.keys[key].family).collect();
            families.into_iter().for_each(|family| cases_of[family].push(number));
        }
        let (choice_of, slots) =
            (index_vec![None; layout.families.len()], layout.keys.iter().map(|key| key.slot).collect());
        let patterns = layout.families.iter().map(|family| family.pattern.texts.clone()).collect();
        let mut plan = Self {
            layout,
            choices: Vec::new(),
            choice_of,
            settings: IndexVec::new(),
            slots,
            cases_of,
            patterns,
        };
        plan.settings = layout.installations.indices().map(|owner| plan.choose_setting(owner)).collect();

        let usable = layout.ids.iter_enumerated().filter(|(_, id)| makes_a_tag(id, layout));
        let by_ids: Vec<_> = usable.flat_map(|(index, id)| tags_by(index, id, layout)).collect();
        // Tags that end failures go first. Those that only narrow a transaction take the families that are left.
        plan.take_best(&by_ids, |gain| gain.fixed > 0);
        plan.take_best(&plan.constant_tags(), |gain| gain.fixed > 0);
        plan.take_best(&by_ids, |gain| gain > Gain::default());
        plan
    }

    /// Whether all keys of `case` are in one slot under the plan.
    pub fn fixes(&self, case: &Case<'_>) -> bool {
        case.is_about_slots() && !case.operation.declares_no_key() && self.slots_of(case) == 1
    }

    pub fn slots_of(&self, case: &Case<'_>) -> usize {
        let mut slots: Vec<_> = case.keys.iter().map(|&key| self.slots[key]).collect();
        slots.sort_unstable();
        slots.dedup();
        slots.len()
    }

    pub fn texts(&self, family: FamilyId) -> &Texts {
        self.choice_of[family].map_or(&self.layout.families[family].pattern.texts, |choice| {
            &self.choices[choice].families[&family]
        })
    }

    /// How many of the family's first fields go. A tagged key is written as text, so it loses Java's header.
    pub fn skipped_fields(&self, family: FamilyId) -> usize {
        usize::from(self.choice_of[family].is_some() && self.layout.families[family].is_serialized())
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

    /// The first of the library's settings that ends the most failures.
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
            Some((self.replay(&families, &slots_under(setting), |_| true)?.0.fixed, setting))
        };
        let tried: Vec<_> = installation.library.settings.iter().filter_map(fixed).collect();
        let (_, best) =
            tried.into_iter().rev().filter(|&(fixed, _)| fixed > 0).max_by_key(|&(fixed, _)| fixed)?;
        slots_under(best).into_iter().for_each(|(key, slot)| self.slots[key] = slot);
        Some(best)
    }

    fn take_best(&mut self, candidates: &[Choice], is_enough: impl Fn(Gain) -> bool) {
        let values = |choice: &Choice| choice.id.map(|id| self.layout.ids[id].values);
        let mut ranked: Vec<_> = candidates.iter().map(|candidate| (values(candidate), candidate)).collect();
        ranked.sort_by_cached_key(|&(values, candidate)| {
            std::cmp::Reverse((self.trimmed(candidate).map(|(gain, _)| gain), values))
        });
        for (_, candidate) in ranked {
            let Some((_, mut choice)) = self.trimmed(candidate).filter(|&(gain, _)| is_enough(gain)) else {
                continue;
            };
            self.slots_under(&choice).into_iter().for_each(|(key, slot)| self.slots[key] = slot);
            self.patterns.extend(choice.families.values().cloned());
            let earlier =
                self.choices.iter().position(|earlier| earlier.id.is_some() && earlier.id == choice.id);
            let index = earlier.unwrap_or(self.choices.len());
            choice.families.keys().for_each(|&family| self.choice_of[family] = Some(index));
            match earlier {
                Some(earlier) => self.choices[earlier].families.append(&mut choice.families),
                None => self.choices.push(choice),
            }
        }
    }

    /// `candidate` for just those families that have no tag yet and need it.
    fn trimmed(&mut self, candidate: &Choice) -> Option<(Gain, Choice)> {
        let mut choice = candidate.clone();
        // Two families that differ only in braces must not end up with the same keys.
        let mut taken = BTreeSet::new();
        choice.families.retain(|&family, texts| {
            let is_free = *texts == *self.texts(family)
                || (!self.patterns.contains(texts) && taken.insert(texts.clone()));
            self.choice_of[family].is_none() && is_free
        });
        let (_, needed) = self.try_choice(&choice)?;
        choice.families.retain(|family, _| needed.contains(family));
        Some((self.try_choice(&choice)?.0, choice))
    }

    fn try_choice(&mut self, choice: &Choice) -> Option<(Gain, BTreeSet<FamilyId>)> {
        // A batch is no reason to pile keys on a few nodes.
        let spreads = choice.id.is_some_and(|id| !self.layout.ids[id].is_coarse);
        let families: Vec<_> = choice.families.keys().copied().collect();
        self.replay(&families, &self.slots_under(choice), |case| spreads || case.substitute().is_none())
    }

    fn slots_under(&self, choice: &Choice) -> Vec<(KeyId, u16)> {
        let mut slots = Vec::new();
        for (&family, texts) in &choice.families {
            let family = &self.layout.families[family];
            slots.extend(family.keys.iter().map(|&key| {
                (key, slot(self.layout.keys[key].between(texts, family.is_serialized().into())))
            }));
        }
        slots
    }

    /// What moving keys of `families` to `slots` gains in the operations that count, and which families that takes.
    /// `None` if it parts keys that are together.
    fn replay(
        &mut self,
        families: &[FamilyId],
        slots: &[(KeyId, u16)],
        counts: impl Fn(&Case<'_>) -> bool,
    ) -> Option<(Gain, BTreeSet<FamilyId>)> {
        let layout = self.layout;
        let numbers: BTreeSet<_> = families.iter().flat_map(|&family| &self.cases_of[family]).collect();
        let cases: Vec<_> = numbers
            .into_iter()
            .map(|&number| &layout.cases[number])
            .map(|case| (case, self.slots_of(case)))
            .collect();
        let former: Vec<_> =
            slots.iter().map(|&(key, slot)| (key, std::mem::replace(&mut self.slots[key], slot))).collect();
        let (mut gain, mut needed, mut together, mut parts_keys) =
            (Gain::default(), BTreeSet::new(), BTreeSet::new(), false);
        for (case, before) in cases {
            let after = self.slots_of(case);
            let has_company = |&&key: &&KeyId| {
                case.keys.iter().any(|&other| other != key && self.slots[other] == self.slots[key])
            };
            let joined = || {
                case.keys
                    .iter()
                    .filter(has_company)
                    .map(|&key| layout.keys[key].family)
                    .collect::<BTreeSet<_>>()
            };
            if before == 1 {
                parts_keys |= after > 1 && !is_together_by_chance(case, layout);
                together.insert(joined());
            } else if after < before && counts(case) && (after == 1 || case.substitute().is_none()) {
                gain.fixed += if after == 1 { case.weight } else { 0 };
                gain.narrowed += case.weight * (before - after) as u64;
                needed.extend(joined());
            }
        }
        former.into_iter().for_each(|(key, slot)| self.slots[key] = slot);
        // What is together with a family that moves must move too.
        while let Some(company) =
            together.iter().find(|company| !company.is_disjoint(&needed) && !company.is_subset(&needed))
        {
            needed.extend(company);
        }
        (!parts_keys).then_some((gain, needed))
    }

    /// One candidate for each set of fixed keys that must change together.
    fn constant_tags(&self) -> Vec<Choice> {
        let layout = self.layout;
        let is_fixed = |family: &Family| {
            is_users(family) && family.pattern.fields.len() == usize::from(family.is_serialized())
        };
        let (mut sets, mut members) = (UnionFind::new(layout.families.len()), BTreeSet::<FamilyId>::new());
        for case in layout.cases.iter().filter(|case| {
            case.is_about_slots() && (case.failure.is_none() || case.substitute() != Some(Substitute::Batch))
        }) {
            let families = || case.keys.iter().map(|&key| layout.keys[key].family);
            if families().all(|family| is_fixed(&layout.families[family])) {
                members.extend(families());
                families()
                    .zip(families().skip(1))
                    .for_each(|(one, next)| _ = sets.union(one.index(), next.index()));
            }
        }
        let mut by_set = BTreeMap::<_, Vec<_>>::new();
        members
            .into_iter()
            .for_each(|family| by_set.entry(sets.find(family.index())).or_default().push(family));
        by_set.into_values().map(|families| constant_tag(&families, layout)).collect()
    }
}

fn is_users(family: &Family) -> bool {
    family.pattern.owner.is_none() && family.pattern.source != Source::Value && family.pattern.texts != [b""]
}

fn is_together_by_chance(case: &Case<'_>, layout: &Layout<'_>) -> bool {
    let hashed = |key: &KeyId| tag(layout.keys[*key].bytes).unwrap_or(layout.keys[*key].bytes);
    case.failure.is_none() && case.keys.iter().any(|key| hashed(key) != hashed(&case.keys[0]))
}

fn makes_a_tag(id: &Id, layout: &Layout<'_>) -> bool {
    let is_poor =
        id.fields.iter().any(|&(family, field)| layout.families[family].pattern.fields[field].makes_poor_tag);
    id.is_shared && !id.is_constant && !id.follows_clock && !is_poor && id.kind < Kind::Bytes
}

fn without_braces(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !b"{}".contains(byte)).collect()
}

/// The ways to tag by `id`: as some family does already, with the rest of its segment, or by itself.
fn tags_by(index: IdIndex, id: &Id, layout: &Layout<'_>) -> Vec<Choice> {
    let around = |is_bound: fn(u8) -> bool| {
        id.fields.iter().map(move |&(family, field)| {
            let texts = &layout.families[family].pattern.texts;
            (
                texts[field].rsplit(|&byte| is_bound(byte)).next().unwrap_or_default(),
                texts[field + 1].split(|&byte| is_bound(byte)).next().unwrap_or_default(),
            )
        })
    };
    let has_tag = id
        .fields
        .iter()
        .map(|&(family, field)| &layout.families[family].pattern.texts[field..])
        .map(|texts| texts[0].contains(&b'{') && texts[1].contains(&b'}'));
    let present = around(|byte| b"{}".contains(&byte))
        .zip(has_tag)
        .filter_map(|(margins, has_tag)| has_tag.then_some(margins));
    let segments: BTreeSet<_> = around(is_separator).collect();
    let mut margins: Vec<_> = present.collect::<BTreeSet<_>>().into_iter().take(4).collect();
    margins.extend(segments.first().filter(|_| segments.len() == 1));
    margins.push((b"", b""));
    margins.dedup();

    let tagged = |(before, after): (&[u8], &[u8]), family: &Family, field: usize| {
        let mut texts: Texts = family.pattern.texts.iter().map(|text| without_braces(text)).collect();
        texts[field] = [texts[field].strip_suffix(before)?, b"{", before].concat();
        texts[field + 1] = [after, b"}", texts[field + 1].strip_prefix(after)?].concat();
        // A binary value before the tag could hold a brace.
        let is_stable = family.ids[..field].iter().all(|&earlier| layout.ids[earlier].kind != Kind::Bytes);
        (is_users(family) && is_stable).then_some(texts)
    };
    let choice = |margins| {
        let families = id
            .fields
            .iter()
            .filter_map(|&(family, field)| Some((family, tagged(margins, &layout.families[family], field)?)));
        Choice { id: Some(index), families: families.collect() }
    };
    margins.into_iter().map(choice).collect()
}

/// A tag that one of the fixed keys has, or else their first word.
fn constant_tag(families: &[FamilyId], layout: &Layout<'_>) -> Choice {
    let text = |family: FamilyId| layout.families[family].pattern.texts.last().map_or(&[][..], Vec::as_slice);
    let first_word = || text(families[0]).split(|&byte| is_separator(byte)).find(|word| !word.is_empty());
    let word = families.iter().find_map(|&family| tag(text(family))).or_else(first_word).unwrap_or(b"shared");
    let tagged = |&family: &FamilyId| {
        let (mut texts, bare) = (layout.families[family].pattern.texts.clone(), without_braces(text(family)));
        if tag(text(family)) != Some(word) {
            let rest = bare.strip_prefix(word).map_or_else(|| [b":", &bare[..]].concat(), <[u8]>::to_vec);
            texts.splice(texts.len() - 1.., [[b"{", word, b"}", &rest].concat()]);
        }
        (family, texts)
    };
    Choice { id: None, families: families.iter().map(tagged).collect() }
}
