//! The rules, one a file: name, reason, a bad and a good schema, and the check.

mod ambiguous_key;
mod clock_tag;
mod constant_tag;
mod failed_proof;
pub(crate) mod invalid_schema;
pub(crate) mod key_collision;
mod low_cardinality_tag;
mod malformed_tag;
mod missing_tag;
mod missing_ttl;
mod oversized_tag;
mod script_cross_slot;
mod script_unproven_key;
mod scripts;
mod tag_mismatch;
mod trivial_group;
mod unneeded_tag;
mod unstable_tag;

use std::collections::BTreeMap;

use crate::{Diagnostic, Family, Level, Schema, language::Budget, limits, model::Atom, source::Span, text};

/// A kind of mistake that keyschema finds.
#[derive(Debug)]
pub struct Rule {
    /// As in `[rules]` and `allow`.
    pub name: &'static str,
    /// Its level where a schema sets none.
    pub default: Level,
    /// It takes no other level and no waiver.
    pub fixed: bool,
    /// What it finds, in a line.
    pub finds: &'static str,
    /// Why that matters, in Markdown.
    pub why: &'static str,
    /// A schema that breaks this rule alone.
    pub bad: RuleExample,
    /// The same schema, mended.
    pub good: RuleExample,
}

/// A small schema that illustrates a rule.
#[derive(Debug)]
pub struct RuleExample {
    /// The schema's text.
    pub toml: &'static str,
    /// The text of `script.lua`, if the schema names it.
    pub lua: Option<&'static str>,
}

const fn schema(toml: &'static str) -> RuleExample {
    RuleExample { toml, lua: None }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Rule {
    /// The rule called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        RULES.iter().copied().find(|rule| rule.name == name)
    }
}

/// Every rule, in the order of the docs.
pub static RULES: &[&Rule] = &[
    &invalid_schema::RULE,
    &missing_tag::RULE,
    &tag_mismatch::RULE,
    &unstable_tag::RULE,
    &malformed_tag::RULE,
    &constant_tag::RULE,
    &low_cardinality_tag::RULE,
    &clock_tag::RULE,
    &unneeded_tag::RULE,
    &oversized_tag::RULE,
    &trivial_group::RULE,
    &key_collision::RULE,
    &ambiguous_key::RULE,
    &missing_ttl::RULE,
    &script_cross_slot::RULE,
    &script_unproven_key::RULE,
];

pub(crate) fn check_file(schema: &mut Schema, diagnostics: &mut Vec<Diagnostic>) {
    scripts::read(schema, diagnostics);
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

pub(crate) fn check_keyspaces(schemas: &[Schema], diagnostics: &mut Vec<Diagnostic>) {
    let mut keyspaces = BTreeMap::<_, Vec<&Schema>>::new();
    for (index, schema) in schemas.iter().enumerate() {
        keyspaces.entry(schema.keyspace.as_deref().ok_or(index)).or_default().push(schema);
    }
    for files in keyspaces.values() {
        key_collision::check(files, diagnostics);
    }
}

/// Where the rules put their findings about one schema.
struct Report<'a> {
    schema: &'a Schema,
    diagnostics: &'a mut Vec<Diagnostic>,
}

/// How many places one diagnostic points at.
const MOST_LABELS: usize = 6;

impl Report<'_> {
    fn add(&mut self, rule: &'static Rule, span: Span, message: impl AsRef<str>) -> &mut Diagnostic {
        self.push(Diagnostic::new(rule, self.schema.at(span), message))
    }

    fn push(&mut self, diagnostic: Diagnostic) -> &mut Diagnostic {
        let index = self.diagnostics.len();
        self.diagnostics.push(Diagnostic { level: self.schema.level(diagnostic.rule), ..diagnostic });
        &mut self.diagnostics[index]
    }

    /// One finding for all of `families`, which must not be empty.
    fn add_for(
        &mut self,
        rule: &'static Rule,
        families: &[&Family],
        message: impl AsRef<str>,
    ) -> &mut Diagnostic {
        let schema = self.schema;
        let diagnostic = self.add(rule, families[0].pattern_span, message);
        diagnostic.subjects = families.iter().map(|family| schema.at(family.name.span)).collect();
        for family in families.iter().take(MOST_LABELS).skip(1) {
            diagnostic.also(schema.at(family.pattern_span), "");
        }
        diagnostic
    }
}

/// `families` sorted into lists by `cause`, without those that have none.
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
fn by_tag<'a>(schema: &'a Schema, rule: &Rule) -> BTreeMap<&'a [Atom], Vec<&'a Family>> {
    let unsettled = failed_proof::Unsettled::new(schema);
    by_cause(&schema.families, |family| {
        (family.hashing.tagged && schema.applies(rule, family) && !unsettled.holds(family))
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
