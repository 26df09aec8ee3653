//! Looks up a key: its family and field values or, if it is undeclared, the most similar families.
//!
//! The HTML reference repeats this logic in `lookup.js`, with data from `emit/docs/lookup_data.rs`. A test
//! checks that both give the same answers.

mod near;
mod pasted;

use std::{cmp::Reverse, collections::BTreeSet};

pub use near::Near;

use super::{
    Description,
    held::{Held, Returned},
    matcher::{Form, Matcher},
};
use crate::{
    model::{Family, RedisType, Script, ScriptKey},
    text::show,
};

/// Looks up keys in the families of one or more schemas.
pub struct Lookup<'a> {
    pub(crate) matcher: Matcher<'a>,
}

/// What a schema says about all keys of one pattern.
#[derive(Default, serde::Serialize)]
#[allow(missing_docs)]
pub struct Facts<'a> {
    pub family: Option<&'a str>,
    pub file: Option<&'a str>,
    pub pattern: Option<String>,
    /// Whether this is the spread pattern (without braces) that hot tenants use.
    pub spread: bool,
    /// The pattern has no literal text.
    #[serde(skip)]
    pub is_catch_all: bool,
    pub groups: Vec<&'a str>,
    #[serde(rename = "type")]
    pub type_name: Option<&'a str>,
    pub value: Option<Held<'a>>,
    pub ttl: Option<String>,
    /// The scripts and functions that take such a key.
    pub scripts: Vec<ScriptFacts<'a>>,
    pub owner: Option<&'a str>,
    pub doc: Option<&'a str>,
}

/// A script or function that takes a key.
#[derive(serde::Serialize)]
pub struct ScriptFacts<'a> {
    name: &'a str,
    function: Option<&'a str>,
    returns: Option<Returned<'a>>,
}

impl ScriptFacts<'_> {
    fn describe(&self) -> String {
        let returns = self.returns.as_ref().map(|returns| format!(", returns {}", returns.words));
        let noun = if self.function.is_some() { "function" } else { "script" };
        format!("{} ({noun}{})", self.name, returns.unwrap_or_default())
    }
}

/// The result of looking up one key.
pub struct Answer<'a> {
    /// The key, with any surrounding quotes removed.
    pub key: Vec<u8>,
    /// Empty for an undeclared key.
    pub facts: Facts<'a>,
    /// Field names and decoded values, in the pattern's order.
    pub fields: Vec<(&'a str, String)>,
    /// Other families that can also produce the key, the most specific first.
    pub also: Vec<&'a str>,
    /// Similar families, the nearest first. Empty for a declared key.
    pub nearest: Vec<Near<'a>>,
}

impl<'a> Lookup<'a> {
    /// Builds a lookup over the keys and channels of `schemas`.
    pub fn new(schemas: impl IntoIterator<Item = &'a Description>) -> Self {
        Self { matcher: Matcher::new(schemas, true) }
    }

    /// `text` is a key as someone pasted it, bare or in quotes; or a line of MONITOR, which has any number of keys.
    pub fn answers(&self, text: &[u8]) -> Vec<Answer<'a>> {
        pasted::keys(text).iter().map(|spellings| self.answer(spellings)).collect()
    }

    fn answer(&self, spellings: &[Vec<u8>]) -> Answer<'a> {
        let text_len = |key: &[u8]| self.matcher.matches(key).next().map(|(form, _)| form.text_len());
        let key = spellings.iter().min_by_key(|key| Reverse(text_len(key))).unwrap_or(&spellings[0]);
        let mut matches = self.matcher.matches(key);
        let Some((form, values)) = matches.next() else {
            return Answer {
                key: key.clone(),
                facts: Facts::default(),
                fields: Vec::new(),
                also: Vec::new(),
                nearest: self.nearest(key),
            };
        };
        let fields = form.fields.iter().zip(values.into_iter().flatten()).map(|(&id, value)| {
            let field = &form.schema[id];
            (
                field.name.value.as_str(),
                if str::from_utf8(value).is_ok() { field.kind.decode(value) } else { show(value) },
            )
        });
        let mut seen = BTreeSet::from([form.family]);
        let others = matches.map(|(other, _)| other.family).filter(|&other| seen.insert(other));
        let also = others.map(|other| self.matcher.families()[other].name()).collect();
        Answer {
            key: key.clone(),
            facts: self.facts(form),
            fields: fields.collect(),
            also,
            nearest: Vec::new(),
        }
    }

    pub(crate) fn family(&self, form: &Form<'a>) -> &'a Family {
        self.matcher.families()[form.family]
    }

    pub(crate) fn pattern(&self, form: &Form<'a>) -> String {
        let family = self.family(form);
        form.schema.spell(&if form.is_spread { family.spread_pattern() } else { family.pattern.clone() })
    }

    pub(crate) fn facts(&self, form: &Form<'a>) -> Facts<'a> {
        let (schema, family) = (form.schema, self.family(form));
        let takes_key = |script: &&Script| {
            let mut families = script.keys.iter().flat_map(ScriptKey::families);
            !form.is_spread && families.any(|&id| std::ptr::eq(&schema[id], family))
        };
        let scripts = schema.scripts.iter().filter(takes_key).map(|script| ScriptFacts {
            name: &script.name.value,
            function: script.function.as_ref().map(|name| name.value.as_str()),
            returns: script.returns.as_ref().map(|returns| Returned::new(schema, returns)),
        });
        Facts {
            scripts: scripts.collect(),
            family: Some(family.name()),
            file: Some(schema.file()),
            pattern: Some(self.pattern(form)),
            spread: form.is_spread,
            is_catch_all: form.text_len() == 0,
            groups: family.groups.iter().map(|&id| schema[id].name.value.as_str()).collect(),
            type_name: family.redis_type.map(RedisType::name),
            value: family.value.as_ref().map(|value| Held::new(schema, value)),
            ttl: family.ttl.as_ref().map(ToString::to_string),
            owner: family.owner.as_deref(),
            doc: family.doc.as_deref(),
        }
    }
}

impl Facts<'_> {
    /// `(label, text)` rows for display. The family's name and file are left out.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let rows = [
            ("pattern", self.pattern.clone()),
            (
                "note",
                self.is_catch_all.then(|| "the pattern has no fixed text, so this is a guess".to_owned()),
            ),
            ("placement", self.spread.then(|| "a hot tenant's, spread over all slots".to_owned())),
            ("groups", (!self.groups.is_empty()).then(|| self.groups.join(", "))),
            ("type", self.type_name.map(str::to_owned)),
            ("value", self.value.as_ref().map(Held::to_string)),
            ("TTL", self.ttl.clone()),
            (
                "used by",
                self.scripts.iter().map(ScriptFacts::describe).reduce(|all, next| all + "; " + &next),
            ),
            ("owner", self.owner.map(str::to_owned)),
            ("doc", self.doc.map(|doc| Vec::from_iter(doc.split_whitespace()).join(" "))),
        ];
        rows.into_iter().filter_map(|(label, text)| Some((label, show(text?)))).collect()
    }
}
