//! A starting schema for the keys of a capture: as they are, or with the plan's tags.

mod names;
mod waivers;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use keyschema_compiler::text::{count, show, toml_string};
use keyschema_runtime::__private::tag;
use toml_edit::{Array, Table, Value, value};

use self::names::Taken;
use super::{
    findings::Finding,
    layout::{Family, Layout, Source},
    plan::Plan,
    remedy::{Remedy, price},
};
use crate::shapes::Kind;

const AS_TODAY: &str =
    "# A draft by `keyschema triage --draft`. It describes the captured keys as they are today.\n";
const TAGGED: &str = "\
# A draft by `keyschema triage --draft --tagged`. It describes the captured keys with the plan's tags, which rename
# stored keys: see `keyschema diff`. The keys of libraries are as they were.
";
const CAVEAT: &str = "\
# Names and types are guesses. Missing are keys that the capture did not show, and those that are empty or
# binary from their first segment on: `keyschema audit` lists them.

";

struct Draft<'a> {
    layout: &'a Layout<'a>,
    plan: &'a Plan<'a>,
    is_tagged: bool,
    /// These two by their places in the layout.
    families: BTreeMap<usize, String>,
    fields: BTreeMap<usize, String>,
    taken: Taken,
}

pub fn draft(
    layout: &Layout<'_>,
    plan: &Plan<'_>,
    findings: &[Finding<'_>],
    is_tagged: bool,
) -> Result<String> {
    let mut places: Vec<_> =
        (0..layout.families.len()).filter(|&family| can_be_declared(&layout.families[family])).collect();
    places.sort_by_key(|&family| &layout.families[family].pattern.texts);
    let mut taken = Taken::default();
    let families = places
        .iter()
        .map(|&family| (family, taken.name(&names::family_name(&layout.families[family], layout))))
        .collect();
    let (field_table, fields) = names::fields(&places, layout, &mut Taken::default());
    let mut draft = Draft { layout, plan, is_tagged, families, fields, taken };

    let keys = places.iter().map(|family| (&draft.families[family], draft.declaration(*family))).collect();
    let mut groups = Table::new();
    groups.set_implicit(true);
    draft.add_colocated(&mut groups);
    draft.add_spread(findings, &mut groups);
    let mut settings = Table::from_iter([("format", 1)]);
    settings.decor_mut().set_prefix([if is_tagged { TAGGED } else { AS_TODAY }, CAVEAT].concat());
    waivers::with_waivers(
        Table::from_iter([("schema", settings), ("fields", field_table), ("keys", keys), ("groups", groups)])
            .into(),
    )
}

/// A pattern cannot be empty, and one that matches every key would hide all others from `audit`.
fn can_be_declared(family: &Family) -> bool {
    let pattern = &family.pattern;
    let has_text = pattern.texts.iter().any(|text| !text.is_empty())
        || pattern.fields.iter().any(|field| field.kind < Kind::Bytes);
    has_text
        && pattern.source != Source::Value
        && pattern.texts.iter().all(|text| str::from_utf8(text).is_ok())
}

impl Draft<'_> {
    fn pattern(&self, place: usize, is_tagged: bool) -> String {
        let family = &self.layout.families[place];
        let (texts, skipped) = if is_tagged {
            (self.plan.texts(place), self.plan.skipped_fields(place))
        } else {
            (&family.pattern.texts, 0)
        };
        family.spell(texts, skipped, |field| &self.fields[&family.ids[field]])
    }

    fn declaration(&self, family: usize) -> Value {
        let pattern = self.pattern(family, self.is_tagged);
        match self.layout.families[family].types.only() {
            Some(redis_type) => {
                Value::from_iter([("pattern", pattern.as_str()), ("type", redis_type.name())])
            }
            None => pattern.into(),
        }
    }

    /// The pattern text that decides the family's slot, unless a value can change that.
    fn hashed(&self, place: usize) -> Option<Vec<u8>> {
        let (family, pattern) = (&self.layout.families[place], self.pattern(place, self.is_tagged));
        let start = &pattern[..tag(pattern.as_bytes()).and(pattern.find('}')).unwrap_or(pattern.len())];
        let is_raw = |id: &&usize| self.layout.ids[**id].kind >= Kind::Bytes;
        let is_stable =
            !family.ids.iter().filter(is_raw).any(|id| start.contains(&format!("<{}>", self.fields[id])));
        is_stable.then(|| tag(pattern.as_bytes()).unwrap_or(pattern.as_bytes()).to_vec())
    }

    /// A group for each tag under which keys are used together.
    fn add_colocated(&mut self, groups: &mut Table) {
        let layout = self.layout;
        let hashed: BTreeMap<_, _> =
            self.families.keys().filter_map(|&family| Some((family, self.hashed(family)?))).collect();
        let mut by_tag = BTreeMap::<_, BTreeSet<_>>::new();
        for case in layout.cases.iter().filter(|case| case.is_about_slots()) {
            let mut first_with = BTreeMap::new();
            for (&place, key) in case.keys.iter().map(|place| (place, &layout.keys[*place])) {
                let is_moved = self.is_tagged && self.plan.choice_of[key.family].is_some();
                let Some(hashed) = hashed.get(&key.family) else { continue };
                if let Some(other) = first_with
                    .insert((if is_moved { self.plan.slots[place] } else { key.slot }, hashed), key.family)
                {
                    by_tag.entry(hashed).or_default().extend([other, key.family]);
                }
            }
        }
        for members in by_tag.into_values() {
            let Some(&first) = members.first() else { continue };
            // Two keys of one family with nothing outside the tag have met in a slot by chance.
            let is_hashed =
                |id| String::from_utf8_lossy(&hashed[&first]).contains(&format!("<{}>", self.fields[id]));
            if members.len() == 1 && layout.families[first].ids.iter().all(is_hashed) {
                continue;
            }
            let choice = self.plan.choice_of[first].filter(|_| self.is_tagged);
            let price = choice.and_then(|choice| price(&self.plan.choices[choice], layout, self.plan));
            let mut words = names::words(&hashed[&first]);
            words.dedup();
            let name = format!("{}_keys", words.join("_").trim_end_matches("_id"));
            self.add_group(
                groups,
                &name,
                &members,
                &price.map_or(String::new(), |price| format!("# {price}\n")),
                true,
            );
        }
    }

    /// A group for each finding that is left, with its way out in a comment.
    fn add_spread(&mut self, findings: &[Finding<'_>], groups: &mut Table) {
        let mut seen = BTreeSet::new();
        for finding in findings.iter().filter(|finding| finding.failure.is_about_slots()) {
            let members: BTreeSet<_> = finding
                .families
                .iter()
                .copied()
                .filter(|family| self.families.contains_key(family))
                .collect();
            let is_fixed = self.is_tagged && finding.owner.is_none() && finding.fixed == finding.count;
            let Some(&first) = members.first().filter(|_| !is_fixed && seen.insert(members.clone())) else {
                continue;
            };
            let remedy = Remedy::of(finding, self.layout, self.plan);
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
                format!("#   {} = {}\n", self.families[&family], toml_string(&self.pattern(family, true)))
            }));
            let words = names::words(subject.as_bytes());
            let name = if remedy.library.is_some() {
                words.join("_")
            } else {
                format!("{}_{}", self.families[&first], words.first().map_or("", String::as_str))
            };
            self.add_group(groups, &name, &members, &comment, false);
        }
    }

    fn add_group(
        &mut self,
        groups: &mut Table,
        name: &str,
        members: &BTreeSet<usize>,
        comment: &str,
        is_colocated: bool,
    ) {
        let keys: Array = members.iter().map(|member| &self.families[member]).collect();
        let mut group = Table::from_iter([("keys", value(keys))]);
        group.extend((!is_colocated).then(|| ("colocate", value(false))));
        group.decor_mut().set_prefix(format!("\n{comment}"));
        groups.insert(&self.taken.name(name), group.into());
    }
}
