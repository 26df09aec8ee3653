use super::{Description, Family, MAX_LABELS, Report, Rule, RuleId, by_cause, fixes, names_of, schema};
use crate::{
    analysis::proof::{self, Instability},
    diagnostic::Risk,
    model::Atom,
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::UnstableTag,
    finds: "a field value can move or empty a grouped key's hashed part",
    why: "Redis ignores an empty tag and ends a tag at the first `}`. So an id that is empty or holds a brace \
          defeats a pattern that looks right, for that one id, in production. `str` refuses such values and \
          `escaped` encodes them.",
    bad: schema(
        r#"[fields]
job = "raw"

[keys]
mark = "checkpoint:{<job>}:mark"
version = "checkpoint:{<job>}:version"

[groups.checkpoint]
keys = ["mark", "version"]
"#,
    ),
    good: schema(
        r#"[fields]
job = "escaped"

[keys]
mark = "checkpoint:{<job>}:mark"
version = "checkpoint:{<job>}:version"

[groups.checkpoint]
keys = ["mark", "version"]
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    let references: Vec<_> =
        schema.groups.iter().map(|group| group.colocate.then(|| proof::reference(schema, group))).collect();
    // Skip an untagged key that `missing-tag` reports: adding the tag may fix both.
    let matters = |family: &Family| {
        let mut of_groups = family.groups.iter().filter_map(|id| references[id.0 as usize]);
        of_groups.any(|reference| family.is_tagged() || family.hashed() == reference.hashed())
    };
    for (instability, families) in
        by_cause(&schema.families, |family| Instability::of(schema, family).filter(|_| matters(family)))
    {
        let (Instability::Braces(id) | Instability::Empty(id)) = instability;
        let (name, first) = (&schema[id].name, families[0]);
        let (effect, field_label) = match instability {
            Instability::Braces(_) => {
                ("change which part is hashed in", "a `raw` value can be empty or hold braces")
            }
            Instability::Empty(_) => {
                ("leave an empty tag, which Redis ignores, in", "`min_len = 0` allows the empty value")
            }
        };
        let diagnostic = report
            .add_for(
                RULE.id,
                &families,
                format!("a value of `{}` can {effect} {}", name.value, names_of(&families)),
            )
            .also(schema.at(name.span), field_label)
            .examples(
                families
                    .iter()
                    .take(MAX_LABELS)
                    .find_map(|family| example(schema, family))
                    .into_iter()
                    .flatten(),
            );
        let set = |property, value| {
            schema[id].declaration.set(&schema.source, property, value, Risk::RefusesValues)
        };
        match instability {
            Instability::Braces(_) => diagnostic.propose(
                format!(
                    "write `{0} = \"str\"` to refuse such values, or `{0} = \"escaped\"` to encode them",
                    name.value
                ),
                set("type", "\"str\""),
            ),
            Instability::Empty(_) => diagnostic.propose(
                format!("remove `min_len = 0`, or write `{} = \"escaped\"`", name.value),
                set("min_len", "1"),
            ),
        };
        if !first.hashed().contains(&Atom::Field(id))
            && let Some(pattern) = proof::retagged(schema, first, first.hashed())
        {
            diagnostic.help(format!("or put the tag first: {}", fixes::pattern_in_words(first, &pattern)));
        }
    }
}

fn example(schema: &Description, family: &Family) -> Option<[Vec<u8>; 2]> {
    let groups = family.groups.iter().map(|&id| &schema[id]).filter(|group| group.colocate);
    groups.take(MAX_LABELS).find_map(|group| {
        let bound = schema.bound_by(group);
        let others = schema.members(group).filter(|other| other.pattern != family.pattern).take(MAX_LABELS);
        others
            .chain([family])
            .find_map(|other| proof::counterexample(schema, [&family.pattern, &other.pattern], &bound))
    })
}
