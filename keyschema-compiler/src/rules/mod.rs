//! The rules, one a file: a reason, a bad and a good schema, and the check.
//!
//! They read a model and change nothing. Only here does a schema become [`Checked`].

mod ambiguous_key;
mod clock_tag;
mod constant_tag;
mod failed_proof;
mod fixes;
mod hand_written_key;
mod invalid_schema;
mod key_collision;
mod low_cardinality_tag;
mod malformed_tag;
mod missing_tag;
mod missing_ttl;
mod oversized_tag;
mod script_cross_slot;
mod script_missing_argument;
mod script_node_local;
mod script_undeclared_key;
mod script_unproven_key;
mod script_unsupported;
mod script_wrong_type;
mod scripts;
mod tag_mismatch;
mod trivial_group;
mod unneeded_tag;
mod unstable_tag;
mod write_without_ttl;

use std::{collections::BTreeMap, ops::Deref};

pub(crate) use invalid_schema::fields_without_values;

use crate::{
    analysis::{Description, language::Budget},
    diagnostic::{Diagnostic, Level, RuleId, Span},
    limits,
    model::{Atom, Family},
    text,
};

/// A schema without an error: its groups are proven, and so are its scripts unless it waives that.
#[derive(Debug)]
pub struct Checked(Description);

impl Deref for Checked {
    type Target = Description;

    fn deref(&self) -> &Description {
        &self.0
    }
}

/// Why a rule exists.
#[derive(Debug)]
pub struct Rule {
    /// Its name and level.
    pub id: RuleId,
    /// What it finds, in a line.
    pub finds: &'static str,
    /// Why that matters, in Markdown.
    pub why: &'static str,
    /// A schema that breaks this rule alone.
    pub bad: RuleExample,
    /// The same schema, corrected.
    pub good: RuleExample,
}

/// A small schema that illustrates a rule.
#[derive(Debug)]
pub struct RuleExample {
    /// The schema's text.
    pub toml: &'static str,
    /// The text of `script.lua`, if the schema names it.
    pub lua: Option<&'static str>,
    /// A call with a `key` of the schema, if that is what the rule is about.
    pub rust: Option<&'static str>,
}

const fn schema(toml: &'static str) -> RuleExample {
    RuleExample { toml, lua: None, rust: None }
}

const fn script(toml: &'static str, lua: &'static str) -> RuleExample {
    RuleExample { toml, lua: Some(lua), rust: None }
}

impl Rule {
    /// The rule `id`.
    pub fn of(id: RuleId) -> &'static Self {
        match id {
            RuleId::InvalidSchema => &invalid_schema::RULE,
            RuleId::MissingTag => &missing_tag::RULE,
            RuleId::TagMismatch => &tag_mismatch::RULE,
            RuleId::UnstableTag => &unstable_tag::RULE,
            RuleId::MalformedTag => &malformed_tag::RULE,
            RuleId::ConstantTag => &constant_tag::RULE,
            RuleId::LowCardinalityTag => &low_cardinality_tag::RULE,
            RuleId::ClockTag => &clock_tag::RULE,
            RuleId::UnneededTag => &unneeded_tag::RULE,
            RuleId::OversizedTag => &oversized_tag::RULE,
            RuleId::TrivialGroup => &trivial_group::RULE,
            RuleId::KeyCollision => &key_collision::RULE,
            RuleId::AmbiguousKey => &ambiguous_key::RULE,
            RuleId::MissingTtl => &missing_ttl::RULE,
            RuleId::WriteWithoutTtl => &write_without_ttl::RULE,
            RuleId::HandWrittenKey => &hand_written_key::RULE,
            RuleId::ScriptCrossSlot => &script_cross_slot::RULE,
            RuleId::ScriptUnprovenKey => &script_unproven_key::RULE,
            RuleId::ScriptWrongType => &script_wrong_type::RULE,
            RuleId::ScriptMissingArgument => &script_missing_argument::RULE,
            RuleId::ScriptNodeLocal => &script_node_local::RULE,
            RuleId::ScriptUndeclaredKey => &script_undeclared_key::RULE,
            RuleId::ScriptUnsupported => &script_unsupported::RULE,
        }
    }

    /// Every rule, in the order of the docs.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        RuleId::ALL.iter().map(|&id| Self::of(id))
    }
}

/// Adds the findings of every rule to `diagnostics`, which holds those of the earlier stages. Gives the
/// schemas back only if none of all these is an error.
pub(crate) fn check(schemas: Vec<Description>, diagnostics: &mut Vec<Diagnostic>) -> Option<Vec<Checked>> {
    for schema in &schemas {
        check_file(schema, diagnostics);
    }
    check_keyspaces(&schemas, diagnostics);
    let has_errors = diagnostics.iter().any(|found| found.level == Level::Error);
    (!has_errors).then(|| schemas.into_iter().map(Checked).collect())
}

fn check_file(schema: &Description, diagnostics: &mut Vec<Diagnostic>) {
    let mut report = Report { schema, diagnostics };
    for check in [
        missing_tag::check,
        tag_mismatch::check,
        unstable_tag::check,
        malformed_tag::check,
        constant_tag::check,
        low_cardinality_tag::check,
        clock_tag::check,
        unneeded_tag::check,
        oversized_tag::check,
        trivial_group::check,
        ambiguous_key::check,
        missing_ttl::check,
        scripts::check,
    ] {
        check(schema, &mut report);
    }
}

fn check_keyspaces(schemas: &[Description], diagnostics: &mut Vec<Diagnostic>) {
    let (mut keyspaces, mut standalone) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for schema in schemas {
        match &schema.keyspace {
            Some(name) => keyspaces.entry(name).or_default().push(schema),
            None => standalone.push(vec![schema]),
        }
    }
    for files in keyspaces.values().chain(&standalone) {
        key_collision::check(files, diagnostics);
    }
}

/// Where the rules put their findings about one schema.
struct Report<'a> {
    schema: &'a Description,
    diagnostics: &'a mut Vec<Diagnostic>,
}

/// The most locations that one diagnostic points at.
const MAX_LABELS: usize = 6;

impl Report<'_> {
    fn add(&mut self, rule: RuleId, span: Span, message: impl AsRef<str>) -> &mut Diagnostic {
        self.push(Diagnostic::new(rule, self.schema.at(span), message))
    }

    fn push(&mut self, diagnostic: Diagnostic) -> &mut Diagnostic {
        let index = self.diagnostics.len();
        self.diagnostics.push(Diagnostic { level: self.schema.level(diagnostic.rule), ..diagnostic });
        &mut self.diagnostics[index]
    }

    /// One finding for all of `families`, which must not be empty.
    fn add_for(&mut self, rule: RuleId, families: &[&Family], message: impl AsRef<str>) -> &mut Diagnostic {
        let schema = self.schema;
        let diagnostic = self.add(rule, families[0].pattern_span, message);
        diagnostic.families = families.iter().map(|family| family.name().to_owned()).collect();
        for family in families.iter().take(MAX_LABELS).skip(1) {
            diagnostic.also(schema.at(family.pattern_span), "");
        }
        diagnostic
    }
}

/// Groups `families` by `cause`, leaving out those for which it is `None`.
fn by_cause<'a, Cause: Ord>(
    families: impl IntoIterator<Item = &'a Family>,
    cause: impl Fn(&'a Family) -> Option<Cause>,
) -> BTreeMap<Cause, Vec<&'a Family>> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for family in families {
        if let Some(cause) = cause(family) {
            lists.entry(cause).or_default().push(family);
        }
    }
    lists
}

/// The tagged families to which `rule` applies, by tag. Those in a group that fails its proof are
/// left out, since their tags are about to change.
fn by_tag(schema: &Description, rule: RuleId) -> BTreeMap<&[Atom], Vec<&Family>> {
    let failed = failed_proof::FailedProofs::new(schema);
    by_cause(&schema.families, |family| {
        (family.is_tagged() && schema.applies(rule, family) && !failed.has_group_of(family))
            .then(|| family.hashed())
    })
}

fn names_of(families: &[&Family]) -> String {
    text::names(families.iter().map(|family| family.name()))
}

/// The steps that the searches over `families` may take together.
fn search_budget(families: usize) -> Budget {
    Budget(limits::STEPS_PER_KEYSPACE + limits::STEPS_PER_FAMILY * families)
}
