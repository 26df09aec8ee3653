//! Finds the renames that would break the data: names that values refer to, and namespaces that would be split.

mod samples;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use anyhow::Result;
use keyschema_compiler::{analysis::mapping::Namespace, text::show};
use keyschema_server::{Client, lock};
use wildmatch::WildMatch;

use crate::{
    Options,
    naming::{Naming, java},
    value::Move,
};

/// Of each kind of key, the first ones are all read, and then one in so many.
const FULL_SAMPLE: u64 = 500;
const THEN_ONE_IN: u64 = 200;
/// Further shapes of undeclared keys count as one kind, and further refusals are dropped, so that memory stays bounded.
const MAX_SHAPES: usize = 2000;
const MAX_REFUSALS: usize = 30;
/// A longer segment of a key is taken for an id.
const MAX_WORD_LEN: usize = 20;

/// A family, or a shape of undeclared keys.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Family(usize),
    Shape(String),
}

pub struct Renames<'a> {
    is_needed: bool,
    namespaces: Vec<Namespace<'a>>,
    harmless: Vec<WildMatch>,
    left: Vec<WildMatch>,
    seen: Mutex<HashMap<Kind, u64>>,
    /// By the option that would lift it, so that many keys of one kind make one refusal.
    refusals: Mutex<BTreeMap<String, String>>,
}

/// `key` with a `*` for each segment that looks like an id.
fn shape(key: &[u8]) -> String {
    let is_word = |segment: &[u8]| segment.len() <= MAX_WORD_LEN && !segment.iter().any(u8::is_ascii_digit);
    let segments = key.split(|&byte| byte == b':');
    Vec::from_iter(segments.map(|segment| if is_word(segment) { show(segment) } else { "*".to_owned() }))
        .join(":")
}

fn matches_any(patterns: &[WildMatch], text: impl FnOnce() -> String) -> bool {
    !patterns.is_empty() && {
        let text = text();
        patterns.iter().any(|pattern| pattern.matches(&text))
    }
}

/// An option with its value, for a POSIX shell.
fn option(name: &str, value: &str) -> String {
    format!("--{name} '{}'", value.replace('\'', "?"))
}

impl<'a> Renames<'a> {
    pub fn new(naming: &Naming<'a>, options: &Options) -> Self {
        let patterns = |texts: &[String]| texts.iter().map(|text| WildMatch::new(text)).collect();
        Self {
            is_needed: naming.mapping.renames_any() || options.unwraps_java_keys,
            namespaces: naming.mapping.namespaces(),
            harmless: patterns(&options.harmless),
            left: patterns(&options.left),
            seen: Mutex::default(),
            refusals: Mutex::default(),
        }
    }

    /// The reasons to refuse that `inspect` has found.
    pub fn refusals(&self) -> Vec<String> {
        lock(&self.refusals).values().cloned().collect()
    }

    fn refuse(&self, option: String, reason: impl FnOnce(&str) -> String) {
        let refusals = &mut lock(&self.refusals);
        if refusals.len() < MAX_REFUSALS {
            refusals.entry(option).or_insert_with_key(|option| reason(option));
        }
    }

    pub fn inspect(&self, naming: &Naming<'_>, source: &mut Client, moves: &[Move]) -> Result<()> {
        if !self.is_needed {
            return Ok(());
        }
        for mv in moves.iter().filter(|mv| mv.family.is_none()) {
            self.check_undeclared(naming, mv);
        }
        let family_of = |mv: &Move| mv.family.map(|family| naming.mapping.families()[family].name());
        let mut sample = self.sample(moves);
        sample.retain(|mv| {
            !matches_any(&self.harmless, || show(&mv.source_key))
                && !family_of(mv).is_some_and(|name| matches_any(&self.harmless, || name.to_owned()))
        });
        for (mv, name) in samples::old_names_in(naming, source, &sample)? {
            let kind = family_of(mv).map_or_else(|| shape(&mv.source_key), str::to_owned);
            self.refuse(option("harmless", &kind), |option| {
                let remedy = if mv.holds_keys {
                    "It is only a part of an element, which cannot be renamed"
                } else {
                    "If its elements are whole names, declare its family with `value = { key = \"FAMILY\" }`, and they are renamed too"
                };
                format!(
                    "the value of `{}` has the name `{}`, which would dangle once that key is renamed. {remedy}. If nothing looks that name up, give {option}",
                    show(&mv.source_key),
                    show(&name)
                )
            });
        }
        Ok(())
    }

    fn sample<'m>(&self, moves: &'m [Move]) -> Vec<&'m Move> {
        let seen = &mut lock(&self.seen);
        let is_due = |mv: &&Move| {
            let mut kind = mv.family.map_or_else(|| Kind::Shape(shape(&mv.source_key)), Kind::Family);
            if mv.family.is_none() && seen.len() >= MAX_SHAPES && !seen.contains_key(&kind) {
                kind = Kind::Shape(String::new());
            }
            let count = seen.entry(kind).or_default();
            *count += 1;
            *count <= FULL_SAMPLE || count.is_multiple_of(THEN_ONE_IN)
        };
        moves.iter().filter(is_due).collect()
    }

    fn check_undeclared(&self, naming: &Naming<'_>, Move { source_key, target_key, .. }: &Move) {
        let text = java::unwrapped(source_key);
        let name = text.as_ref().unwrap_or(source_key);
        if naming.mapping.is_new_key(target_key) || matches_any(&self.left, || show(name)) {
            return;
        }
        if text.is_some() && source_key == target_key && naming.renamed(name.clone()) != *name {
            self.refuse(String::new(), |_| {
                format!(
                    "`{}` is the Java serialization of `{}`, a name that changes. If the new code writes its keys as plain strings, give --plain-java-keys; to keep it as it is, give {}",
                    show(source_key),
                    show(name),
                    option("leave", &shape(name))
                )
            });
        } else if let Some(namespace) = self.namespaces.iter().find(|namespace| namespace.contains(name)) {
            self.refuse(option("leave", &shape(name)), |option| {
                let [before, after] = namespace.example.each_ref().map(show);
                format!(
                    "the namespace `{}` would be split: `{before}` becomes `{after}`, while the undeclared `{}` keeps its name. Declare it in both schemas; or, if it is to keep its name, give {option}",
                    namespace.pattern,
                    show(name)
                )
            });
        }
    }
}
