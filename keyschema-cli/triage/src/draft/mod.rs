//! A starting schema for the keys of a capture: as they are, or with the plan's tags.

mod document;
mod names;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use keyschema_compiler::text::{count, show, toml_string};

use self::{
    document::{Document, Group, KeyDeclaration},
    names::Taken,
};
use super::{
    findings::Finding,
    layout::{Family, FamilyId, IdIndex, Layout, Source},
    plan::Plan,
    remedy::{Remedy, price},
};
use crate::shapes::{Kind, mask::is_separator};

const UNCHANGED: &str =
    "# A draft by `keyschema triage --draft`. It describes the captured keys as they are today.\n";
const TAGGED: &str = "\
# A draft by `keyschema triage --draft --tagged`. It describes the captured keys with the plan's tags, which rename
# stored keys: see `keyschema diff`. The keys of libraries are as they were.
";
const CAVEAT: &str = "\
# Names and types are guesses. Missing are keys that the capture did not show, and those that are empty, a
# mere name, or binary from their first segment on: `keyschema audit` lists them.

";

struct Draft<'a> {
    layout: &'a Layout<'a>,
    plan: &'a Plan<'a>,
    is_tagged: bool,
    family_names: BTreeMap<FamilyId, String>,
    field_names: BTreeMap<IdIndex, String>,
    taken: Taken,
}

pub fn draft(
    layout: &Layout<'_>,
    plan: &Plan<'_>,
    findings: &[Finding<'_>],
    is_tagged: bool,
) -> Result<String> {
    let mut families =
        Vec::from_iter(layout.families.indices().filter(|&family| can_be_declared(&layout.families[family])));
    families.sort_by_key(|&family| &layout.families[family].pattern.texts);
    let mut taken = Taken::default();
    let name =
        |&family: &FamilyId| (family, taken.name(&names::family_name(&layout.families[family], layout)));
    let family_names = families.iter().map(name).collect();
    let (fields, field_names) = names::fields(&families, layout, &mut Taken::default());
    let mut draft = Draft { layout, plan, is_tagged, family_names, field_names, taken };

    let declaration = |&family: &FamilyId| {
        let (pattern, redis_type) = (draft.pattern(family, is_tagged), layout.families[family].types.only());
        (draft.family_names[&family].clone(), KeyDeclaration { pattern, redis_type })
    };
    let (keys, mut groups) = (families.iter().map(declaration).collect(), Vec::new());
    draft.add_colocated(&mut groups);
    draft.add_spread(findings, &mut groups);
    let header = [if is_tagged { TAGGED } else { UNCHANGED }, CAVEAT].concat();
    Document { header, fields, keys, groups, waivers: BTreeMap::new(), skips_collisions: false }
        .into_valid_toml()
}

/// A piece of a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Byte(u8),
    /// With its name, which several ids may share.
    Field(&'a str),
}

/// A pattern cannot be empty, and one that matches any word would hide other keys from `audit`.
fn can_be_declared(family: &Family) -> bool {
    let pattern = &family.pattern;
    let has_text = pattern.texts.iter().flatten().any(|&byte| !is_separator(byte))
        || pattern.fields.iter().any(|field| field.kind < Kind::Name);
    has_text
        && pattern.source != Source::Value
        && pattern.texts.iter().all(|text| str::from_utf8(text).is_ok())
}

impl Draft<'_> {
    /// The family's literal texts, and how many of its first fields are left out.
    fn texts(&self, family: FamilyId, is_tagged: bool) -> (&[Vec<u8>], usize) {
        if is_tagged {
            (self.plan.texts(family), self.plan.skipped_fields(family))
        } else {
            (&self.layout.families[family].pattern.texts, 0)
        }
    }

    fn pattern(&self, id: FamilyId, is_tagged: bool) -> String {
        let (family, (texts, skipped)) = (&self.layout.families[id], self.texts(id, is_tagged));
        family.spell(texts, skipped, |field| &self.field_names[&family.ids[field]])
    }

    /// The part of the family's pattern that decides its slot. `None` if a value with a brace could change that.
    fn hashed(&self, id: FamilyId) -> Option<Vec<Part<'_>>> {
        let (ids, (texts, skipped)) = (&self.layout.families[id].ids, self.texts(id, self.is_tagged));
        let (mut parts, mut first_raw) = (Vec::new(), None);
        for (field, text) in texts.iter().enumerate().skip(skipped) {
            parts.extend(text.iter().copied().map(Part::Byte));
            if let Some(id) = ids.get(field) {
                first_raw = first_raw.or((self.layout.ids[*id].kind >= Kind::Bytes).then_some(parts.len()));
                parts.push(Part::Field(&self.field_names[id]));
            }
        }
        let find = |brace, from: usize| {
            parts[from..].iter().position(|&part| part == Part::Byte(brace)).map(|at| from + at)
        };
        let tag =
            find(b'{', 0).and_then(|open| Some(open + 1..find(b'}', open)?)).filter(|tag| !tag.is_empty());
        let hashed = tag.unwrap_or(0..parts.len());
        first_raw.is_none_or(|raw| raw >= hashed.end).then(|| parts[hashed].to_vec())
    }

    /// A group for each tag under which keys are used together.
    fn add_colocated(&mut self, groups: &mut Vec<Group>) {
        let layout = self.layout;
        let hashed: BTreeMap<_, _> =
            self.family_names.keys().filter_map(|&family| Some((family, self.hashed(family)?))).collect();
        let mut by_tag = BTreeMap::<_, BTreeSet<_>>::new();
        for op in layout.ops.iter().filter(|op| op.is_about_slots()) {
            let mut first_with = BTreeMap::new();
            for (&id, key) in op.keys.iter().map(|id| (id, &layout.keys[*id])) {
                let is_moved = self.is_tagged && self.plan.tagging_of[key.family].is_some();
                let Some(hashed) = hashed.get(&key.family) else { continue };
                if let Some(other) = first_with
                    .insert((if is_moved { self.plan.slots[id] } else { key.slot }, hashed), key.family)
                {
                    by_tag.entry(hashed).or_default().extend([other, key.family]);
                }
            }
        }
        let mut found = Vec::new();
        for (tag, members) in by_tag {
            let Some(&first) = members.first() else { continue };
            // Two keys of one family with nothing outside the tag have met in a slot by chance.
            let is_in_tag = |id| tag.contains(&Part::Field(&self.field_names[id]));
            if members.len() == 1 && layout.families[first].ids.iter().all(is_in_tag) {
                continue;
            }
            let tagging = self.plan.tagging_of[first].filter(|_| self.is_tagged);
            let price = tagging.and_then(|tagging| price(&self.plan.taggings[tagging], layout, self.plan));
            found.push((
                group_name(tag),
                members,
                price.map_or(String::new(), |price| format!("# {price}\n")),
            ));
        }
        for (name, members, comment) in found {
            groups.push(self.group(&name, &members, comment, true));
        }
    }

    /// A `colocate = false` group for each remaining finding, with its remedy in a comment.
    fn add_spread(&mut self, findings: &[Finding<'_>], groups: &mut Vec<Group>) {
        let mut seen = BTreeSet::new();
        for finding in findings.iter().filter(|finding| finding.failure.is_about_slots()) {
            let members: BTreeSet<_> = finding
                .families
                .iter()
                .copied()
                .filter(|family| self.family_names.contains_key(family))
                .collect();
            let is_fixed = self.is_tagged && finding.owner.is_none() && finding.fixed == finding.count;
            let Some(&first) = members.first().filter(|_| !is_fixed && seen.insert(members.clone())) else {
                continue;
            };
            let remedy = Remedy::of(finding, self.layout, self.plan, None);
            let subject = remedy
                .library
                .clone()
                .unwrap_or_else(|| Vec::from_iter(finding.commands.iter().copied()).join(", "));
            let mut comment =
                format!("# {subject} failed {}: {}.\n", count(finding.count, "time"), show(&remedy.advice));
            comment.extend(remedy.price.iter().map(|price| format!("# {price}\n")));
            let renamed: Vec<_> = members
                .iter()
                .filter(|&&family| {
                    !self.is_tagged && !remedy.patterns.is_empty() && self.plan.renames(family)
                })
                .collect();
            if !renamed.is_empty() {
                comment += "# `--draft --tagged` has these patterns:\n";
            }
            comment.extend(renamed.into_iter().map(|&family| {
                format!("#   {} = {}\n", self.family_names[&family], toml_string(&self.pattern(family, true)))
            }));
            let words = names::words(subject.as_bytes());
            let name = if remedy.library.is_some() {
                words.join("_")
            } else {
                format!("{}_{}", self.family_names[&first], words.first().map_or("", String::as_str))
            };
            groups.push(self.group(&name, &members, comment, false));
        }
    }

    fn group(
        &mut self,
        name: &str,
        members: &BTreeSet<FamilyId>,
        comment: String,
        is_colocated: bool,
    ) -> Group {
        let keys = members.iter().map(|member| self.family_names[member].clone()).collect();
        Group { name: self.taken.name(name), comment, keys, is_colocated }
    }
}

/// Such as `user_keys` for the tag `<user_id>`.
fn group_name(tag: &[Part<'_>]) -> String {
    let spell = |part: &Part<'_>| match part {
        Part::Byte(byte) => vec![*byte],
        Part::Field(name) => format!(" {name} ").into_bytes(),
    };
    let mut words = names::words(&Vec::from_iter(tag.iter().flat_map(spell)));
    words.dedup();
    format!("{}_keys", words.join("_").trim_end_matches("_id"))
}
