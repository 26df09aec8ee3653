//! Groups failing operations by command and key shape, in bounded memory.

use std::collections::BTreeMap;

use foldhash::HashMap;
use keyschema_compiler::{
    RedisType,
    matcher::{Matcher, Variable},
};
use serde::Serialize;

use super::{draft::Inventory, operation::Operation};
use crate::shapes::{Kind, ShapeId, Shapes};

/// Why an operation would fail on a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    Command,
    Transaction,
    /// A script's declared keys cross slots.
    ScriptKeys,
    /// A script touches a key outside the slot of those that it declares.
    UndeclaredKey,
}

/// What a key is an instance of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// By its place among the matcher's families.
    Family(usize),
    Shape(ShapeId),
}

pub struct SampleKey {
    pub bytes: Vec<u8>,
    pub slot: u16,
    pub class: Class,
}

/// Some keys of one failing operation.
pub type Sample = Vec<SampleKey>;

pub struct Finding {
    pub failure: Failure,
    pub commands: Vec<&'static str>,
    /// Sorted, each once.
    pub classes: Vec<Class>,
    pub count: u64,
    /// The digest or function name of the first script.
    pub script: Vec<u8>,
    pub samples: Vec<Sample>,
}

/// With half of this used, a finding keeps one sample; with all, new kinds are only counted.
const MEMORY: usize = 24 << 20;
const MOST_SAMPLE_KEYS: usize = 16;

pub struct Findings<'a> {
    pub matcher: Matcher<'a>,
    pub shapes: Shapes,
    /// Every shape seen, if a draft is wanted.
    pub inventory: Option<Inventory>,
    /// Failing operations that no finding had room for.
    pub ungrouped: u64,
    found: Vec<Finding>,
    by_signature: HashMap<Box<[usize]>, usize>,
    memory: usize,
    signature: Vec<usize>,
    classes: Vec<Class>,
}

impl<'a> Findings<'a> {
    pub fn new(matcher: Matcher<'a>, inventory: Option<Inventory>) -> Self {
        let (shapes, by_signature) = Default::default();
        Self {
            matcher,
            shapes,
            inventory,
            ungrouped: 0,
            found: Vec::new(),
            by_signature,
            memory: 0,
            signature: Vec::new(),
            classes: Vec::new(),
        }
    }

    pub fn takes_inventory(&self) -> bool {
        self.inventory.is_some()
    }

    pub fn note_key(&mut self, key: &[u8], types: &[RedisType]) {
        if let Some(inventory) = &mut self.inventory {
            inventory.note(self.shapes.of(key), key, types);
        }
    }

    pub fn record(&mut self, failure: Failure, operation: &Operation, script: &[u8]) {
        self.classes.clear();
        for (key, _) in operation.keys() {
            self.classes.push(
                self.matcher.family_of(key).map_or_else(|| Class::Shape(self.shapes.of(key)), Class::Family),
            );
        }
        // The failure, the commands and the classes, as distinct numbers in any order. A command's
        // address is never so small or so large as the others.
        self.signature.clear();
        self.signature.extend(operation.commands.iter().map(|&command| std::ptr::from_ref(command) as usize));
        self.signature.extend(self.classes.iter().map(|class| match class {
            Class::Family(place) => usize::MAX - 2 * place,
            Class::Shape(id) => usize::MAX - 2 * id.0 - 1,
        }));
        self.signature.push(failure as usize);
        self.signature.sort_unstable();
        self.signature.dedup();

        let index = match self.by_signature.get(&self.signature[..]) {
            Some(&index) => index,
            None if self.memory > MEMORY => return self.ungrouped += 1,
            None => {
                let commands = sorted(operation.commands.iter().map(|command| command.name));
                self.memory += 256 + 32 * self.signature.len();
                self.found.push(Finding {
                    failure,
                    commands,
                    classes: sorted(self.classes.iter().copied()),
                    count: 0,
                    script: script.to_vec(),
                    samples: Vec::new(),
                });
                self.by_signature.insert(self.signature[..].into(), self.found.len() - 1);
                self.found.len() - 1
            }
        };
        let finding = &mut self.found[index];
        finding.count += 1;
        if finding.count == 1
            || ((finding.count <= 8 || finding.count.is_power_of_two()) && self.memory < MEMORY / 2)
        {
            let sample = sample(operation, &self.classes);
            self.memory += sample.iter().map(|key| 80 + key.bytes.len()).sum::<usize>();
            finding.samples.push(sample);
        }
    }

    /// The findings under their final shapes, the most frequent first.
    pub fn ranked(&mut self) -> Vec<Finding> {
        let settled = self.shapes.settle();
        if let Some(inventory) = &mut self.inventory {
            inventory.settle(&settled);
        }
        let settle =
            |class| if let Class::Shape(ShapeId(id)) = class { Class::Shape(settled[id]) } else { class };
        let mut merged = BTreeMap::<_, Finding>::new();
        for mut finding in std::mem::take(&mut self.found) {
            finding.classes = sorted(finding.classes.into_iter().map(settle));
            finding.samples.iter_mut().flatten().for_each(|key| key.class = settle(key.class));
            let signature = (finding.failure, finding.commands.clone(), finding.classes.clone());
            match merged.get_mut(&signature) {
                Some(known) => {
                    known.count += finding.count;
                    known.samples.append(&mut finding.samples);
                }
                None => drop(merged.insert(signature, finding)),
            }
        }
        let mut ranked: Vec<_> = merged.into_values().collect();
        ranked.sort_by_key(|finding| std::cmp::Reverse(finding.count));
        ranked
    }

    pub fn title(&self, class: Class) -> String {
        match class {
            Class::Family(place) => self.matcher.families()[place].name().to_owned(),
            Class::Shape(id) => self.shapes.spell(id),
        }
    }

    /// Where the variable parts of a key stand, and what each is called.
    pub fn variables(&self, key: &SampleKey) -> Vec<Variable<'a>> {
        match key.class {
            Class::Family(_) => self.matcher.fields_in(&key.bytes),
            Class::Shape(id) => self
                .shapes
                .variables(id, &key.bytes)
                .into_iter()
                .map(|(range, kind)| Variable {
                    range,
                    name: kind.name(),
                    makes_poor_tag: matches!(kind, Kind::Date | Kind::Bytes),
                })
                .collect(),
        }
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The first key, the last, one in another slot, and one of each class.
fn sample(operation: &Operation, classes: &[Class]) -> Sample {
    let mut sample = Sample::new();
    for (place, ((bytes, slot), &class)) in operation.keys().zip(classes).enumerate() {
        let is_telling = Some(place) == operation.crossing || place + 1 == classes.len();
        let is_new = sample.len() < MOST_SAMPLE_KEYS && sample.iter().all(|key| key.class != class);
        if (is_telling || is_new)
            && sample.iter().all(|key| (key.bytes.as_slice(), key.slot) != (bytes, slot))
        {
            sample.push(SampleKey { bytes: bytes.to_vec(), slot, class });
        }
    }
    sample
}
