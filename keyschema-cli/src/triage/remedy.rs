//! What to do about a finding.

use std::collections::BTreeSet;

use keyschema_compiler::{matcher::Variable, text::show};
use serde::Serialize;

use super::findings::{Failure, Finding, Findings, Sample, SampleKey};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approach {
    /// The keys share an id, which can be their tag.
    Tag,
    /// The keys are a few fixed ones.
    ConstantTag,
    Batch,
    Merge,
    Split,
    Declare,
}

#[derive(Serialize)]
pub struct Remedy<'f> {
    pub kind: Approach,
    pub advice: String,
    /// For a tag: the patterns that have it.
    pub patterns: Vec<String>,
    #[serde(skip)]
    pub example: &'f Sample,
    /// For a tag: which variable of each of the example's keys is the shared id.
    #[serde(skip)]
    pub shared: Vec<usize>,
}

impl<'f> Remedy<'f> {
    pub fn of(finding: &'f Finding, findings: &Findings<'_>) -> Self {
        let sharing: Vec<_> = finding
            .samples
            .iter()
            .filter_map(|sample| Some((sample, shared_id(sample, finding, findings)?)))
            .collect();
        let (apart, advice) = for_keys_apart(finding);
        let plain = |kind, advice: &str, example| Self {
            kind,
            advice: advice.to_owned(),
            patterns: Vec::new(),
            example,
            shared: Vec::new(),
        };
        let first = &finding.samples[0];
        let declare = if finding.failure == Failure::UndeclaredKey { ", and pass them in KEYS" } else { "" };

        if first.iter().all(|key| key.slot == first[0].slot) {
            return plain(
                Approach::Declare,
                "pass the keys in KEYS: a script that declares none runs on any node",
                first,
            );
        }
        // Unrelated ids are equal now and then, so it takes half of the samples.
        if let Some((example, shared)) =
            sharing.first().filter(|_| sharing.len() * 2 >= finding.samples.len())
        {
            let others = if sharing.len() < finding.samples.len() {
                format!("; where the ids differ, {advice}")
            } else {
                String::new()
            };
            let mut patterns = Vec::new();
            for (key, &id) in example.iter().zip(shared) {
                let pattern = tagged(key, id, findings);
                patterns.extend((!patterns.contains(&pattern)).then_some(pattern));
            }
            let advice = format!("these keys share an id: make it their tag{declare}{others}");
            return Self { kind: Approach::Tag, advice, patterns, example, shared: shared.clone() };
        }
        let is_fixed = finding.samples.iter().flatten().all(|key| findings.variables(key).is_empty());
        if is_fixed && apart == Approach::Split {
            return plain(
                Approach::ConstantTag,
                &format!("these are a few fixed keys: give them one constant tag, such as {{jobs}}{declare}"),
                first,
            );
        }
        let example = finding
            .samples
            .iter()
            .find(|sample| shared_id(sample, finding, findings).is_none())
            .unwrap_or(first);
        plain(apart, &format!("these keys share no id that would make a good tag: {advice}"), example)
    }
}

fn for_keys_apart(finding: &Finding) -> (Approach, &'static str) {
    match (finding.failure, finding.commands.first().copied().unwrap_or_default()) {
        (Failure::Command, "MGET") => (Approach::Batch, "read them with get_many"),
        (Failure::Command, "MSET") => (Approach::Batch, "write them with set_many, which is not atomic"),
        (Failure::Command, "DEL" | "UNLINK") => (Approach::Batch, "delete them with delete_many"),
        (Failure::Command, "EXISTS" | "TOUCH" | "SSUBSCRIBE" | "SUNSUBSCRIBE") => {
            (Approach::Batch, "send a command for each slot, with by_slot")
        }
        (Failure::Command, name)
            if ["SUNION", "SINTER", "SDIFF"].iter().any(|stem| name.starts_with(stem)) =>
        {
            (Approach::Merge, "merge them on the client, with SetMerge")
        }
        (Failure::Command, name)
            if ["ZUNION", "ZINTER", "ZDIFF"].iter().any(|stem| name.starts_with(stem)) =>
        {
            (Approach::Merge, "merge them on the client, with SortedSetMerge")
        }
        _ => (
            Approach::Split,
            "split the operation by slot; if it must be atomic, give the keys a common owner to be tagged by",
        ),
    }
}

/// For each key, which of its variables has a value that all of them have, and that would spread
/// the keys of `finding` as a tag.
fn shared_id(sample: &Sample, finding: &Finding, findings: &Findings<'_>) -> Option<Vec<usize>> {
    let place_of = |id: &[u8], key: &SampleKey| {
        findings.variables(key).iter().position(|variable| key.bytes[variable.range.clone()] == *id)
    };
    // The same in all of many different operations, it is a constant that only looks like an id.
    let is_constant = |id: &[u8]| {
        let firsts: BTreeSet<_> = finding
            .samples
            .iter()
            .map(|other| &other[0])
            .take(32)
            .map(|key| (&key.bytes, place_of(id, key)))
            .collect();
        firsts.len() >= 4 && firsts.iter().all(|(_, place)| place.is_some())
    };
    let candidates = findings.variables(&sample[0]).into_iter().filter(|variable| !variable.makes_poor_tag);
    candidates.map(|variable| &sample[0].bytes[variable.range]).find_map(|id| {
        sample.iter().map(|key| place_of(id, key)).collect::<Option<_>>().filter(|_| !is_constant(id))
    })
}

/// The pattern of `key`, with its variable number `id` as the only tag.
fn tagged(key: &SampleKey, id: usize, findings: &Findings<'_>) -> String {
    let text = |bytes: &[u8]| show(bytes).replace(['{', '}'], "").replace('<', "<<");
    let (mut pattern, mut copied) = (String::new(), 0);
    for (number, Variable { range, name, .. }) in findings.variables(key).into_iter().enumerate() {
        pattern += &text(&key.bytes[copied..range.start]);
        pattern += &if number == id { format!("{{<{name}>}}") } else { format!("<{name}>") };
        copied = range.end;
    }
    pattern + &text(&key.bytes[copied..])
}
