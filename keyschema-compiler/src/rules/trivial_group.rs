use super::{Level, Report, Rule, Schema, schema};
use crate::model::fields_of;

pub(super) static RULE: Rule = Rule {
    name: "trivial-group",
    default: Level::Warning,
    fixed: false,
    finds: "a group of one family whose fields are all hashed",
    why: "A group proves that the keys of one group value share a slot. With one key for each value there is \
          nothing to prove, and a batch over many values still crosses slots. No tag mends that, short of one that \
          puts them all on one node. Read such batches with `get_many`.",
    bad: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<user_id>"

[groups.profiles]
keys = ["profile"]
"#,
    ),
    good: schema(
        r#"[fields]
user_id = "u64"

[keys]
profile = "profile:<user_id>"

[groups.profiles]
keys = ["profile"]
colocate = false
"#,
    ),
};

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    for group in schema.colocated_groups().filter(|_| schema.complete) {
        let &[only] = group.members.as_slice() else { continue };
        let (family, bound) = (&schema[only], schema.bound_by(group));
        let fields = fields_of(&family.pattern);
        if !schema.applies(&RULE, family) || !fields.iter().all(|id| bound.contains(id)) {
            continue;
        }
        let others: Vec<_> = schema
            .own_fields(&family.pattern)
            .into_iter()
            .filter_map(|id| Some((id, schema[id].plain_values(2).pop()?)))
            .collect();
        let keys = [schema.example(&family.pattern), schema.fill(&family.pattern, &others)];
        let apart = keyschema_runtime::slot(&keys[0]) != keyschema_runtime::slot(&keys[1]);
        report
            .add(
                &RULE,
                group.name.span,
                format!(
                    "each value of the group `{}` has one key, so a batch of `{}` still crosses slots",
                    group.name.value,
                    family.name()
                ),
            )
            .also(schema.at(family.pattern_span), "the group value fixes all of this")
            .examples(keys.into_iter().filter(|_| apart))
            .help("add `colocate = false` to the group, and read batches with `keyschema::redis::get_many`")
            .offer_waiver("the group");
    }
}
