//! Searches the user's code for the strings that spell keys, and for the calls that use them.

mod calls;
mod files;
mod hand_written;
mod lexer;
mod literal;
mod matching;

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use keyschema_compiler::text::show;
use regex::bytes::Regex;
use serde::Serialize;

pub use self::{hand_written::hand_written_keys, matching::without_braces};
use self::{
    lexer::{Spelling, Syntax, line_around},
    literal::{Part, push_text},
    matching::{Template, words},
};
use crate::operation::Failure;

/// A call and its keys are within so many lines of each other.
const NEARBY_LINES: usize = 6;
/// These bound what one key, one name and one line add to the memory and the report.
const MAX_KEY_BYTES: usize = 256;
const MAX_VALUES_OF_A_NAME: usize = 4;
const MAX_LINE_BYTES: usize = 120;
/// A constant may be built from another.
const MAX_CONSTANT_DEPTH: usize = 2;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test compiles every pattern")
}

static REDIS: LazyLock<Regex> = LazyLock::new(|| regex("(?i-u)redis|jedis|lettuce|valkey"));
static PREFIX: LazyLock<Regex> = LazyLock::new(|| regex("(?i-u)prefix|namespace"));
static KEY: LazyLock<Regex> = LazyLock::new(|| regex("(?i-u)key"));
/// The name that the text before an expression gives to it: a variable's, a setting's or a function's.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?-u)(?:(\w+)["']?\s*(?::[ \w&'\[\]]+)?(?::=|=>|=|:)|(\w+)\s*=?\s*\([^()]*\)[^;()]*?(?:return|=>|=|\{))\s*(?:[\w.!]+\()?$"#,
    )
});

/// A line of the user's code.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub text: String,
}

/// A string that may be a part of a key.
struct Found {
    parts: Vec<Part>,
    path: PathBuf,
    span: Range<usize>,
    place: Place,
    /// The variable or function that it is the value of.
    name: Vec<u8>,
    /// Its line speaks of a prefix.
    is_prefix: bool,
    /// Its file speaks of Redis, or its line of a key.
    is_about_redis: bool,
}

struct Call {
    command: &'static str,
    place: Place,
    nearby: Vec<u8>,
}

index_vec::define_index_type! {
    /// A string of the code.
    pub struct StringId = u32;
}

pub struct Code {
    strings: index_vec::IndexVec<StringId, Found>,
    /// By their first word.
    templates: HashMap<Vec<u8>, Vec<(Template, StringId)>>,
    prefixes: HashSet<Template>,
    calls: Vec<Call>,
}

/// How the code spells a key.
#[derive(Default)]
pub struct Spelt {
    /// Those that spell out the most of it.
    pub strings: BTreeSet<StringId>,
    /// The configured prefix before them.
    pub prefix: Vec<u8>,
}

impl Found {
    /// `prefix: "app:"` may be the setting of a library, or of the client.
    fn is_setting(&self) -> bool {
        self.is_prefix && self.parts.len() == 1 && self.name.iter().any(u8::is_ascii_lowercase)
    }

    /// `CART = "cart:"` gets an id where it is used.
    fn is_start(&self) -> bool {
        let ends_open = |text: &[u8]| text.ends_with(b":") || (self.is_about_redis && text.ends_with(b"_"));
        matches!(self.parts.last(), Some(Part::Text(text)) if ends_open(text))
    }
}

/// Gives the place of each position in a file, which is quick if they come in order.
fn places(path: &Path, text: &[u8]) -> impl FnMut(usize) -> Place {
    let mut counted = (0, 1);
    move |at| {
        counted = if at < counted.0 { (0, 1) } else { counted };
        counted = (at, counted.1 + memchr::memchr_iter(b'\n', &text[counted.0..at]).count());
        let line = text[line_around(text, at)].trim_ascii();
        let text = show(String::from_utf8_lossy(&line[..line.len().min(MAX_LINE_BYTES)]).as_bytes());
        Place { file: show(path.to_string_lossy().as_bytes()), line: counted.1, text }
    }
}

/// Tells by its words whether a string is worth keeping.
type Filter<'f> = &'f dyn Fn(&mut dyn Iterator<Item = &[u8]>) -> bool;

fn strings_in(path: &Path, text: &[u8], syntax: Syntax, keeps: Filter<'_>) -> Vec<Found> {
    let (mut strings, mut place, mut speaks_of_redis) = (Vec::new(), places(path, text), None);
    lexer::spellings(text, syntax, &mut |Spelling { parts, span }| {
        let texts =
            parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&text[..]) } else { None });
        let has_substance = texts.clone().any(|text| words(text).next().is_some() || text.contains(&b':'));
        if has_substance && keeps(&mut texts.flat_map(words)) {
            let before = &text[span.start.saturating_sub(MAX_LINE_BYTES)..span.start];
            let name = NAME
                .captures(before)
                .and_then(|found| found.get(1).or(found.get(2)))
                .map_or(Vec::new(), |name| name.as_bytes().to_vec());
            let line = &before[line_around(before, before.len()).start..];
            let is_about_redis =
                *speaks_of_redis.get_or_insert_with(|| REDIS.is_match(text)) || KEY.is_match(line);
            let (path, place, is_prefix) = (path.to_owned(), place(span.start), PREFIX.is_match(line));
            strings.push(Found { parts, path, span, place, name, is_prefix, is_about_redis });
        }
    });
    strings
}

fn calls_in(path: &Path, text: &[u8]) -> Vec<Call> {
    let mut place = places(path, text);
    let call = |(command, at): (&'static str, usize)| {
        let start = memchr::memrchr_iter(b'\n', &text[..at]).nth(NEARBY_LINES).unwrap_or(0);
        let end =
            memchr::memchr_iter(b'\n', &text[at..]).nth(NEARBY_LINES).map_or(text.len(), |end| at + end);
        let reach = NEARBY_LINES * MAX_LINE_BYTES;
        Call {
            command,
            place: place(at),
            nearby: text[start.max(at.saturating_sub(reach))..end.min(at + reach)].to_vec(),
        }
    };
    calls::calls(text).map(call).collect()
}

/// For each string, its parts as they are and with the values of the constants that they name.
fn with_constants(strings: &[Found]) -> impl Iterator<Item = Vec<Vec<Part>>> {
    let mut by_name = HashMap::<&[u8], Vec<&Found>>::default();
    for found in strings.iter().filter(|found| !found.name.is_empty()) {
        by_name.entry(&found.name).or_default().push(found);
    }
    strings.iter().map(move |found| variants(found, &by_name, MAX_CONSTANT_DEPTH))
}

impl Code {
    /// Reads what may bear on `keys` from the files under `roots`.
    pub fn read<'k>(roots: &[PathBuf], keys: impl Iterator<Item = &'k [u8]>) -> Result<Self> {
        let vocabulary: HashSet<_> = keys.flat_map(words).collect();
        let files = files::read_all(roots, |path, text, syntax| {
            let has_only_known_words = |mut words: &mut dyn Iterator<Item = &[u8]>| {
                (&mut words).all(|word| vocabulary.contains(word))
            };
            Some((strings_in(path, text, syntax, &has_only_known_words), calls_in(path, text)))
        })?;
        let (strings, calls): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let strings = index_vec::IndexVec::<StringId, _>::from_iter(strings.into_iter().flatten());

        let (mut templates, mut prefixes) = (HashMap::<_, Vec<_>>::default(), HashSet::default());
        for ((id, found), variants) in strings.iter_enumerated().zip(with_constants(&strings.raw)) {
            for template in variants.iter().filter_map(|parts| Template::new(parts)) {
                prefixes.extend(found.is_prefix.then(|| template.clone()));
                let template = match () {
                    () if found.is_setting() => continue,
                    () if found.is_start() => template.continued(),
                    () if template.is_bare_word() && !found.is_about_redis => continue,
                    () => template,
                };
                let word = template.words().next().unwrap_or_default().to_vec();
                templates.entry(word).or_default().push((template, id));
            }
        }
        Ok(Self { strings, templates, prefixes, calls: calls.into_iter().flatten().collect() })
    }

    /// `None` if the code does not spell `key`. `known_prefixes` have been found before other keys that it spells.
    pub fn spelling_of(&self, key: &[u8], known_prefixes: &BTreeSet<Vec<u8>>) -> Option<Spelt> {
        let key = without_braces(&key[..key.len().min(MAX_KEY_BYTES)]);
        let known = known_prefixes.iter().filter(|prefix| key.starts_with(prefix)).map(Vec::len);
        let prefixes =
            Vec::from_iter(self.prefixes.iter().filter_map(|prefix| prefix.as_prefix_of(&key)).chain(known));
        let candidates = Vec::from_iter(
            BTreeSet::from_iter(words(&key))
                .into_iter()
                .filter_map(|word| self.templates.get(word))
                .flatten(),
        );
        let stems = candidates.iter().filter(|(template, _)| template.is_stem());
        let stems = Vec::from_iter(BTreeSet::from_iter(
            stems.filter_map(|(template, _)| template.as_prefix_of(&key)),
        ));
        let mut best: Option<(usize, Spelt)> = None;
        for (template, id) in candidates {
            let Some(start) = template.find_in(&key, &prefixes, &stems) else { continue };
            best.take_if(|(len, _)| *len < template.len());
            // What has an id in it is no prefix of other keys.
            let prefix = if stems.contains(&start) { Vec::new() } else { key[..start].to_vec() };
            let (len, spelt) = best.get_or_insert((template.len(), Spelt { prefix, ..Spelt::default() }));
            spelt.strings.extend((*len == template.len()).then_some(*id));
        }
        best.map(|(_, spelt)| spelt)
    }

    /// Whether `word` is a string of the code, as the name that it gives to a queue is.
    pub fn has_string(&self, word: &[u8]) -> bool {
        self.strings.iter().any(|found| matches!(&found.parts[..], [Part::Text(text)] if text == word))
    }

    pub fn place(&self, id: StringId) -> &Place {
        &self.strings[id].place
    }

    /// The calls that can cause `failure`, and are near the most of `families`, each given by its strings.
    pub fn calls(
        &self,
        failure: Failure,
        commands: &BTreeSet<&str>,
        families: &[&BTreeSet<StringId>],
    ) -> Vec<&Place> {
        let is_near = |call: &Call, id: &StringId| {
            let Found { place, name, .. } = &self.strings[*id];
            let is_name = |word: &[u8]| word == name;
            // A name such as `key` means something else in each function.
            let is_shared = name.len() > "keys".len() || name.iter().any(u8::is_ascii_uppercase);
            (place.file == call.place.file && place.line.abs_diff(call.place.line) <= NEARBY_LINES)
                || (is_shared
                    && call.nearby.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').any(is_name))
        };
        let is_on_its_line = |call: &Call, id: &StringId| self.strings[*id].place == call.place;
        let score = |call: &Call| {
            let near = families.iter().filter(|strings| strings.iter().any(|id| is_near(call, id))).count();
            // A call that spells its own keys does not use those of the lines around it.
            let has_other_keys =
                self.strings.iter().any(|found| found.place == call.place && found.parts.len() > 1)
                    && !families.iter().copied().flatten().any(|id| is_on_its_line(call, id));
            if has_other_keys && call.command != "MULTI" { 0 } else { near }
        };
        let calls = self
            .calls
            .iter()
            .filter(|call| calls::can_cause(call.command, failure, |name| commands.contains(name)));
        let scored = Vec::from_iter(calls.map(|call| (score(call), &call.place)));
        let most = scored.iter().map(|(score, _)| *score).max().unwrap_or(0).max(1);
        scored.into_iter().filter(|(score, _)| *score == most).map(|(_, place)| place).collect()
    }
}

/// The parts of `found` as they are, and with the values of the constants that they name.
fn variants(found: &Found, by_name: &HashMap<&[u8], Vec<&Found>>, depth: usize) -> Vec<Vec<Part>> {
    let mut all = vec![Vec::new()];
    for part in &found.parts {
        let mut choices = vec![vec![part.clone()]];
        if let (Part::Value(name), 1.., true) = (part, depth, all.len() <= MAX_VALUES_OF_A_NAME) {
            let is_global = name.first().is_some_and(u8::is_ascii_uppercase);
            let values = by_name
                .get(&name[..])
                .into_iter()
                .flatten()
                .filter(|value| is_global || value.place.file == found.place.file);
            // A constant with one value is always that.
            if name.iter().all(|byte| !byte.is_ascii_lowercase()) && values.clone().take(2).count() == 1 {
                choices.clear();
            }
            choices.extend(
                values.take(MAX_VALUES_OF_A_NAME).flat_map(|value| variants(value, by_name, depth - 1)),
            );
        }
        let joined = |start: &Vec<Part>, choice: &Vec<Part>| {
            let mut parts = start.clone();
            for part in choice {
                match part {
                    Part::Text(text) => push_text(&mut parts, text),
                    value => parts.push(value.clone()),
                }
            }
            parts
        };
        all = all.iter().flat_map(|start| choices.iter().map(|choice| joined(start, choice))).collect();
    }
    all
}
