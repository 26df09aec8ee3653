mod remedy;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Description, Diagnostic, Family, Level, MAX_LABELS, Report, Rule, RuleId, schema, search_budget,
};
use crate::{
    analysis::language::{self, Budget, Exhausted, Goal, Index, Side, Witness},
    model::{Atom, Pattern, fields_of},
    text::{self, show},
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::KeyCollision,
    finds: "two families can produce the same key under one prefix",
    why: "When an id can spell another family's key, one value overwrites that key or gets WRONGTYPE from it. The \
          check is exact over what the constructors accept, so `chars`, `not` or a narrower type settles it. Files \
          that name one `keyspace` are checked against each other by `keyschema check`. Channels and stored keys \
          never collide. A waiver can name the families it is for: \
          `allow.key-collision = { with = [\"meta\"], reason = \"…\" }`.",
    bad: schema(
        r#"[fields]
job_id = "str"

[keys]
meta = "jobs:meta"
job = "jobs:<job_id>"
"#,
    ),
    good: schema(
        r#"[fields]
job_id = { type = "str", not = ["meta"] }

[keys]
meta = "jobs:meta"
job = "jobs:<job_id>"
"#,
    ),
};

/// The most families that a suggested waiver lists in its `with`.
const MAX_NAMES_IN_WAIVER: usize = 32;

/// A family's pattern, or its spread pattern.
struct FamilyPattern<'a> {
    schema: &'a Description,
    family: &'a Family,
    pattern: Pattern,
}

impl FamilyPattern<'_> {
    fn without_prefix(&self) -> &[Atom] {
        &self.pattern[self.schema.prefix.len()..]
    }

    fn title(&self) -> String {
        let spread = if self.pattern == self.family.pattern { "" } else { " (spread)" };
        format!("{}{spread}", self.family.name())
    }

    fn waives(&self, other: &Self) -> bool {
        self.schema.waivers_of(self.family, RULE.id).any(|waiver| {
            waiver.with.is_empty() || waiver.with.iter().any(|name| name.value == other.family.name())
        })
    }

    /// Both forms for a search. An equal prefix is left out, since it has one value for both.
    fn sides(&self, other: &Self) -> [Side; 2] {
        let is_shared = have_same_prefix(self.schema, other.schema);
        [self, other].map(|form| match is_shared {
            true => form.schema.side(form.without_prefix(), &fields_of(&form.schema.prefix)),
            false => form.schema.side(&form.pattern, &[]),
        })
    }
}

fn have_same_prefix(left: &Description, right: &Description) -> bool {
    let is_same = |pair: (&Atom, &Atom)| match pair {
        (&Atom::Field(a), &Atom::Field(b)) => {
            left[a].name.value == right[b].name.value && left[a].kind == right[b].kind
        }
        (a, b) => a == b,
    };
    std::ptr::eq(left, right)
        || (left.prefix.len() == right.prefix.len() && left.prefix.iter().zip(&right.prefix).all(is_same))
}

pub(super) fn check(files: &[&Description], diagnostics: &mut Vec<Diagnostic>) {
    let mut forms = Vec::new();
    for &schema in files {
        for family in &schema.families {
            // A family that waives every collision need not be searched.
            if schema.waivers_of(family, RULE.id).all(|waiver| !waiver.with.is_empty()) {
                forms.extend(schema.forms(family).into_iter().map(|pattern| FamilyPattern {
                    schema,
                    family,
                    pattern,
                }));
            }
        }
    }
    if files.iter().all(|schema| schema.level(RULE.id) == Level::Off) {
        return;
    }
    let mut budget = search_budget(forms.len());
    let (collisions, is_complete) = search(&forms, &mut budget);
    let mut remedy_budget = search_budget(0);
    for (&reported, others) in &collisions {
        let others: Vec<_> = others.iter().map(|(other, outcome)| (&forms[*other], outcome)).collect();
        report(&forms[reported], &others, &mut remedy_budget, diagnostics);
    }
    if !is_complete {
        Report { schema: files[0], diagnostics }
            .add(RuleId::InvalidSchema, Default::default(), "the search for colliding keys reached its limit, so some pairs are unchecked")
            .note("that takes thousands of patterns that overlap, mostly through `raw` fields or a wide `chars`")
            .help("start the patterns with distinct text, or write `key-collision = \"off\"` under `[rules]`");
    }
}

type Outcome = Result<Witness, Exhausted>;

/// The collisions, by the index of the form that they are reported on; and whether all pairs were searched.
fn search(
    forms: &[FamilyPattern<'_>],
    budget: &mut Budget,
) -> (BTreeMap<usize, Vec<(usize, Outcome)>>, bool) {
    let skips_prefix = forms.iter().all(|form| have_same_prefix(form.schema, forms[0].schema));
    let (mut stored, mut channels) = (Index::new(), Index::new());
    for (entry, form) in forms.iter().enumerate() {
        let index = if form.family.is_channel() { &mut channels } else { &mut stored };
        form.schema.add_to_index(
            index,
            if skips_prefix { form.without_prefix() } else { &form.pattern },
            entry,
        );
    }
    let mut collisions = BTreeMap::<_, Vec<_>>::new();
    let (Ok(stored), Ok(channels)) = (stored.overlaps(budget), channels.overlaps(budget)) else {
        return (collisions, false);
    };
    // Equal patterns all collide with each other. Report each once, not every pair.
    let mut duplicates = BTreeSet::new();
    for (earlier, later) in stored.into_iter().chain(channels) {
        let fields = |entry: usize| fields_of(forms[entry].without_prefix()).len();
        let is_on = |entry: usize| forms[entry].schema.level(RULE.id) != Level::Off;
        let is_duplicate = std::ptr::eq(forms[earlier].schema, forms[later].schema)
            && forms[earlier].pattern == forms[later].pattern;
        // Report on the pattern with more fields, which is the more general: `jobs:<id>` rather than
        // `jobs:meta`.
        let blames_earlier = (is_on(earlier), fields(earlier)) > (is_on(later), fields(later));
        let (reported, other) = if blames_earlier { (earlier, later) } else { (later, earlier) };
        if !is_on(reported)
            || forms[reported].waives(&forms[other])
            || forms[other].waives(&forms[reported])
            || (is_duplicate && !duplicates.insert(later))
        {
            continue;
        }
        let sides = forms[reported].sides(&forms[other]);
        let outcome = budget.share(|budget| language::common_key(sides, Goal::Common, budget));
        if budget.0 == 0 {
            return (collisions, false);
        }
        if let Some(outcome) = outcome.transpose() {
            collisions.entry(reported).or_default().push((other, outcome));
        }
    }
    (collisions, true)
}

fn report(
    reported: &FamilyPattern<'_>,
    others: &[(&FamilyPattern<'_>, &Outcome)],
    budget: &mut Budget,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let proven: Vec<_> =
        others.iter().filter_map(|&(other, outcome)| Some((other, outcome.as_ref().ok()?))).collect();
    let undecided: Vec<_> =
        others.iter().filter(|(_, outcome)| outcome.is_err()).map(|&(other, _)| other).collect();
    let mut report = Report { schema: reported.schema, diagnostics };
    let waiver = |others: &mut dyn Iterator<Item = &FamilyPattern<'_>>| {
        let with: Vec<_> =
            others.take(MAX_NAMES_IN_WAIVER).map(|other| format!("\"{}\"", other.family.name())).collect();
        format!(
            "add `allow.key-collision = {{ with = [{}], reason = \"…\" }}` to `{}`",
            with.join(", "),
            reported.family.name()
        )
    };

    if !proven.is_empty() {
        let titles = text::names(proven.iter().map(|(other, _)| other.title()));
        let diagnostic = report.add_for(
            RULE.id,
            &[reported.family],
            format!("`{}` can produce the same key as {titles}", reported.title()),
        );
        for (other, witness) in proven.iter().take(MAX_LABELS) {
            let key = reported.schema.fill(&reported.pattern, &witness[0]);
            diagnostic
                .also(other.schema.at(other.family.pattern_span), format!("both give `{}`", show(&key)))
                .examples([key]);
        }
        let (advice, fix) = remedy::remedy(reported, &proven, budget);
        diagnostic.propose(advice, fix).help(format!(
            "if such values never occur, {}",
            waiver(&mut proven.iter().map(|&(other, _)| other))
        ));
    }
    if !undecided.is_empty() {
        let titles = text::names(undecided.iter().map(|other| other.title()));
        let diagnostic = report.add_for(
            RULE.id,
            &[reported.family],
            format!("cannot tell whether `{}` can produce the same key as {titles}", reported.title()),
        );
        for other in undecided.iter().take(MAX_LABELS) {
            diagnostic.also(other.schema.at(other.family.pattern_span), "");
        }
        diagnostic
            .note("the search reached its limit, which repeated fields can cause")
            .help("give each pattern some text of its own")
            .help(format!(
                "if you know that they never give the same key, {}",
                waiver(&mut undecided.iter().copied())
            ));
    }
}
