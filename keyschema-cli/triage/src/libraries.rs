//! Recognises the keys of libraries, which the user cannot rename. Each is a file in `libraries/`; docs/triage.md
//! has the format.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use keyschema_compiler::text::show;
use regex::bytes::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

/// The kinds of remedy for a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    EmptyKey,
    MoveToArgv,
    AddPrefix,
    OneDatabase,
    /// The client has no MULTI.
    Script,
    ListenEverywhere,
    DropFlag,
    Schema,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    /// Patterns of keys that show that the library is in use.
    signs: Vec<String>,
    /// How many different `signs` must match.
    least_signs: Option<usize>,
    /// Fields that may only have the values seen in `signs`.
    #[serde(default)]
    learnt: Vec<String>,
    /// Patterns of further keys of the library, which have no family name.
    #[serde(default)]
    owns: Vec<String>,
    remedy: Approach,
    advice: Option<String>,
    #[serde(default)]
    settings: Vec<Setting>,
    #[serde(default)]
    fields: BTreeMap<String, String>,
    #[serde(default)]
    keys: indexmap::IndexMap<String, String>,
}

/// An option of the library that changes its keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    /// The field that it puts in braces.
    tag: String,
    /// The prefix to use if the library has none yet.
    #[serde(default)]
    new_prefix: String,
    /// The commands whose keys it does not change.
    #[serde(default)]
    pub misses: Vec<String>,
    pub advice: String,
    pub price: String,
}

pub struct Library {
    /// For an unknown owner, the prefix of its keys.
    pub name: String,
    /// It comes from a file.
    pub is_known: bool,
    pub remedy: Approach,
    /// For failures that no setting fixes.
    pub advice: String,
    pub settings: Vec<Setting>,
    signs: Vec<Regex>,
    least_signs: usize,
    learnt: Vec<String>,
    fields: BTreeMap<String, String>,
    /// Each pattern with its family's name, and then those without one.
    patterns: Vec<(Option<String>, String)>,
}

const PREFIX: &str = "prefix";
/// The prefix without its colon.
const NAMESPACE: &str = "namespace";
/// The tag of an unknown owner's setting for the names that the user has chosen.
const CHOSEN_NAME: &str = "";
/// The field that takes any text.
pub const REST: &str = "rest";
const MAX_PREFIXES: usize = 100;

fn built_in() -> impl Iterator<Item = &'static str> {
    static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/libraries");
    FILES.files().filter_map(include_dir::File::contents_utf8)
}

/// The libraries in `more`, given as (file name, text), and then the built-in ones.
pub fn load(more: &[(String, String)]) -> Result<Vec<Rc<Library>>> {
    let own = more.iter().map(|(name, text)| {
        let library = Library::new(text).and_then(Library::with_valid_patterns);
        library.with_context(|| format!("{name} is not a valid library file"))
    });
    own.chain(built_in().map(Library::new)).collect()
}

impl Library {
    fn new(text: &str) -> Result<Rc<Self>> {
        let file: File = toml::from_str(text)?;
        ensure!(file.advice.is_some() || !file.settings.is_empty(), "it needs `advice` or `[[settings]]`");
        let signs: Vec<_> = file.signs.iter().map(|sign| expression(sign, &file.fields, None)).collect();
        let keys = file.keys.into_iter().map(|(name, pattern)| (Some(name), pattern));
        Ok(Rc::new(Self {
            name: file.name,
            is_known: true,
            remedy: file.remedy,
            advice: file.advice.unwrap_or_else(|| "no setting of the library ends these".to_owned()),
            settings: file.settings,
            signs: signs.iter().map(|sign| Regex::new(sign)).collect::<Result<_, _>>()?,
            least_signs: file.least_signs.unwrap_or(1),
            learnt: file.learnt,
            fields: file.fields,
            patterns: keys.chain(file.owns.into_iter().map(|pattern| (None, pattern))).collect(),
        }))
    }

    fn with_valid_patterns(self: Rc<Self>) -> Result<Rc<Self>> {
        self.installed(String::new(), HashSet::default())?;
        Ok(self)
    }

    /// One installation for each prefix under which `keys` match the library's signs.
    pub fn installations<'k>(self: &Rc<Self>, keys: impl Iterator<Item = &'k [u8]>) -> Vec<Installation> {
        let mut seen = HashMap::<_, HashSet<usize>>::default();
        for key in keys {
            let Some((sign, found)) =
                self.signs.iter().enumerate().find_map(|(sign, regex)| {
                    Some((sign, regex.is_match(key).then(|| regex.captures(key))??))
                })
            else {
                continue;
            };
            let value = |field: &str| found.name(field).map(|value| value.as_bytes().to_vec());
            let learnt: Vec<_> = self
                .learnt
                .iter()
                .filter_map(|field| {
                    Some((field.clone(), self.learnt_value(field, key, found.name(field)?.range())))
                })
                .collect();
            // A sign without a prefix field has the text before its first field as one.
            let first_field = found.iter().skip(1).flatten().next().map_or(0, |field| field.start());
            let uses_prefix = self.patterns.iter().any(|(_, pattern)| pattern.starts_with("<prefix>"));
            let prefix =
                value(PREFIX).unwrap_or_else(|| key[..if uses_prefix { first_field } else { 0 }].to_vec());
            seen.entry((prefix, learnt)).or_default().insert(sign);
        }
        let mut by_prefix = BTreeMap::<_, HashSet<_>>::new();
        for ((prefix, learnt), _) in seen.into_iter().filter(|(_, signs)| signs.len() >= self.least_signs) {
            by_prefix.entry(prefix).or_default().extend(learnt);
        }
        let installed = |(prefix, learnt)| self.installed(String::from_utf8(prefix).ok()?, learnt).ok();
        // A longer prefix comes first, since the shorter would take its keys too.
        by_prefix.into_iter().rev().take(MAX_PREFIXES).filter_map(installed).collect()
    }

    /// With a setting on, the library writes its field in braces, so a key without them is another's.
    fn learnt_value(&self, field: &str, key: &[u8], range: Range<usize>) -> Vec<u8> {
        let is_tagged =
            self.settings.iter().any(|setting| setting.tag == field) && key[..range.start].ends_with(b"{");
        key[range.start - usize::from(is_tagged)..range.end].to_vec()
    }

    fn installed(
        self: &Rc<Self>,
        prefix: String,
        learnt: HashSet<(String, Vec<u8>)>,
    ) -> Result<Installation> {
        let expressions: Vec<_> = self
            .patterns
            .iter()
            .map(|(_, pattern)| expression(pattern, &self.fields, Some(&prefix)))
            .collect();
        let patterns = expressions.iter().map(|pattern| Regex::new(pattern)).collect::<Result<_, _>>()?;
        Ok(Installation {
            library: Rc::clone(self),
            any_pattern: RegexSet::new(&expressions)?,
            patterns,
            prefix,
            learnt,
        })
    }
}

/// `pattern` as a regular expression. A field may stand in braces, and `<field=…>` gives its expression in place.
fn expression(pattern: &str, fields: &BTreeMap<String, String>, prefix: Option<&str>) -> String {
    let mut pieces = pattern.split('<');
    let mut expression = format!("(?s-u)^{}", regex::escape(pieces.next().unwrap_or_default()));
    for (field, text) in pieces.map(|piece| piece.split_once('>').unwrap_or((piece, ""))) {
        expression += &match (field.split_once('='), field, prefix) {
            (Some(("", own)), ..) => format!("(?:{own})"),
            (_, NAMESPACE, Some(prefix)) => format!("(?u:{})", regex::escape(prefix.trim_end_matches(':'))),
            (Some((field, own)), ..) => format!("(?<{field}>{own})"),
            (_, PREFIX, Some(prefix)) => format!("(?<{field}>(?u:{}))", regex::escape(prefix)),
            (_, PREFIX, None) => format!(r"(?<{field}>|.*?[:}}])"),
            (_, REST, _) => format!("(?<{field}>.+)"),
            _ => format!(r"\{{?(?<{field}>{})\}}?", fields.get(field).map_or("[^:{}]+", String::as_str)),
        };
        expression += &regex::escape(text);
    }
    expression + "$"
}

/// A library under one prefix.
pub struct Installation {
    pub library: Rc<Library>,
    prefix: String,
    /// The (field, value) pairs seen in keys that matched a sign.
    learnt: HashSet<(String, Vec<u8>)>,
    patterns: Vec<Regex>,
    any_pattern: RegexSet,
}

/// A key's match with one of a library's patterns.
pub struct Claim<'a> {
    /// `None` if the library has no family for it.
    pub family: Option<&'a str>,
    pub fields: Vec<(&'a str, Range<usize>)>,
}

impl Installation {
    /// The keys under `prefix` that nobody is known to own. `names` are the words in them that the user has chosen.
    pub fn of_unknown(prefix: &[u8], names: Vec<Vec<u8>>) -> Self {
        const OTHERWISE: &str = "keep it on a standalone server";
        let setting = |tag: &str, advice: String, price: &str| Setting {
            tag: tag.to_owned(),
            new_prefix: String::new(),
            misses: Vec::new(),
            advice: format!("{advice}. If it has no such setting, {OTHERWISE}"),
            price: format!(
                "{price} It needs a cluster client, or the address of that node. What it has stored stays under the old names."
            ),
        };
        let (prefix, mut settings) = (String::from_utf8_lossy(prefix).into_owned(), Vec::new());
        if let Some(name) = names.first().map(show) {
            let advice = format!(
                "where you give their library a name such as `{name}`, put it in braces: `{{{name}}}`"
            );
            settings.push(setting(CHOSEN_NAME, advice, "All keys of one name live on one node."));
        }
        if !prefix.is_empty() {
            let advice = format!("set their library's prefix `{prefix}` to `{{{prefix}}}`");
            settings.push(setting(PREFIX, advice, "All its keys live on one node."));
        }
        let advice = if prefix.is_empty() {
            format!(
                "they have no common prefix. If their library can put one before all its keys, make that a hash tag, which puts them on one node; otherwise {OTHERWISE}"
            )
        } else {
            format!(
                "no tag on their prefix or on a name ends all of these, so their library cannot run on a cluster: {OTHERWISE}"
            )
        };
        let (signs, learnt, fields, patterns) = Default::default();
        let library = Library {
            name: prefix.clone(),
            is_known: false,
            remedy: Approach::ConstantTag,
            advice,
            settings,
            signs,
            least_signs: 0,
            learnt,
            fields,
            patterns,
        };
        let learnt = names.into_iter().map(|name| (CHOSEN_NAME.to_owned(), name)).collect();
        Self {
            library: Rc::new(library),
            prefix,
            learnt,
            patterns: Vec::new(),
            any_pattern: RegexSet::empty(),
        }
    }

    /// Whether its prefix has a hash tag already.
    pub fn is_tagged(&self) -> bool {
        self.prefix.contains('{')
    }

    pub fn claim(&self, key: &[u8]) -> Option<Claim<'_>> {
        self.any_pattern.matches(key).into_iter().find_map(|index| {
            let (regex, found) = (&self.patterns[index], self.patterns[index].captures(key)?);
            let names = regex.capture_names().flatten().filter(|&name| name != PREFIX);
            let fields: Vec<_> = names.filter_map(|name| Some((name, found.name(name)?.range()))).collect();
            let is_known = |(name, range): &(&str, Range<usize>)| {
                !self.library.learnt.iter().any(|learnt| learnt == name)
                    || self
                        .learnt
                        .contains(&(name.to_string(), self.library.learnt_value(name, key, range.clone())))
            };
            fields
                .iter()
                .all(is_known)
                .then(|| Claim { family: self.library.patterns[index].0.as_deref(), fields })
        })
    }

    /// The key that the library builds instead of `key` under `setting`.
    pub fn key_under(&self, setting: &Setting, key: &[u8]) -> Vec<u8> {
        let namespace = self.prefix.trim_end_matches(':');
        let tagged = match setting.tag.as_str() {
            PREFIX if self.prefix.is_empty() => return [setting.new_prefix.as_bytes(), key].concat(),
            PREFIX => {
                (key.starts_with(namespace.as_bytes()) && !self.is_tagged()).then_some(0..namespace.len())
            }
            _ if key.contains(&b'{') => None,
            CHOSEN_NAME => {
                let mut end = namespace.len();
                let segments = key.get(end..).unwrap_or_default().split(|byte| b":./|".contains(byte));
                let mut ranges =
                    segments.map(|segment| (end..end + segment.len(), end += segment.len() + 1).0);
                ranges.find(|range| {
                    self.learnt.contains(&(CHOSEN_NAME.to_owned(), key[range.clone()].to_vec()))
                })
            }
            tag => self
                .claim(key)
                .and_then(|claim| claim.fields.into_iter().find(|(name, _)| *name == tag))
                .map(|(_, range)| range),
        };
        match tagged {
            Some(Range { start, end }) => [&key[..start], b"{", &key[start..end], b"}", &key[end..]].concat(),
            None => key.to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_files_are_valid() {
        let valid: Result<Vec<_>> =
            built_in().map(|text| Library::new(text)?.with_valid_patterns()).collect();
        assert!(valid.unwrap().len() >= 14);
    }
}
