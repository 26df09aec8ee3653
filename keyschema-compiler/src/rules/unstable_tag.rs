use super::{Family, Level, MOST_LABELS, Report, Rule, Schema, by_cause, names_of, schema};
use crate::{
    model::Atom,
    proof::{self, Instability},
    text::toml_string,
};

pub(super) static RULE: Rule = Rule {
    name: "unstable-tag",
    default: Level::Error,
    fixed: true,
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

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    let references: Vec<_> =
        schema.groups.iter().map(|group| group.colocate.then(|| proof::reference(schema, group))).collect();
    // An untagged key that is not its group's tag has `missing-tag`, and a tag may mend both.
    let matters = |family: &Family| {
        let mut of_groups = family.groups.iter().filter_map(|id| references[id.0 as usize]);
        of_groups.any(|reference| family.hashing.tagged || family.hashed() == reference.hashed())
    };
    for (instability, families) in
        by_cause(&schema.families, |family| family.hashing.instability.filter(|_| matters(family)))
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
                &RULE,
                &families,
                format!("a value of `{}` can {effect} {}", name.value, names_of(&families)),
            )
            .also(schema.at(name.span), field_label)
            .examples(
                families
                    .iter()
                    .take(MOST_LABELS)
                    .find_map(|family| example(schema, family))
                    .into_iter()
                    .flatten(),
            );
        match instability {
            Instability::Braces(_) => diagnostic.help(format!(
                "write `{0} = \"str\"` to refuse such values, or `{0} = \"escaped\"` to encode them",
                name.value
            )),
            Instability::Empty(_) => {
                diagnostic.help(format!("remove `min_len = 0`, or write `{} = \"escaped\"`", name.value))
            }
        };
        if !first.hashed().contains(&Atom::Field(id))
            && let Some(pattern) = proof::retagged(schema, first, first.hashed())
        {
            diagnostic.help(format!(
                "or put the tag first: write the pattern of `{}` as {}",
                first.name(),
                toml_string(&pattern)
            ));
        }
    }
}

fn example(schema: &Schema, family: &Family) -> Option<[Vec<u8>; 2]> {
    let groups = family.groups.iter().map(|&id| &schema[id]).filter(|group| group.colocate);
    groups.take(MOST_LABELS).find_map(|group| {
        let bound = schema.bound_by(group);
        let others = schema.members(group).filter(|other| other.pattern != family.pattern).take(MOST_LABELS);
        others
            .chain([family])
            .find_map(|other| proof::counterexample(schema, [&family.pattern, &other.pattern], &bound))
    })
}
