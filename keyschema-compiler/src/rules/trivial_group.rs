use super::{Description, Report, Rule, RuleId, schema};
use crate::{
    diagnostic::Risk,
    model::{RedisType, fields_of},
    text::toml_string,
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::TrivialGroup,
    finds: "a group of one family whose fields are all hashed",
    why: "A group proves that the keys of one group value share a slot. With one key for each value there is \
          nothing to prove, and a batch over many values still crosses slots. No tag mends that, short of one that \
          puts them all on one node. Read such batches with `get_many`. Only a command that must take \
          several, such as BRPOP over a few queues, is worth a constant tag and a waiver of `constant-tag`.",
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

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for group in schema.colocated_groups().filter(|_| schema.complete) {
        let &[only] = group.members.as_slice() else { continue };
        let (family, bound) = (&schema[only], schema.bound_by(group));
        let fields = fields_of(&family.pattern);
        if !schema.applies(RULE.id, family) || !fields.iter().all(|id| bound.contains(id)) {
            continue;
        }
        let others = schema.other_values(&schema.own_fields(&family.pattern));
        let keys = [schema.example(&family.pattern), schema.fill(&family.pattern, &others)];
        let slots_differ = keyschema_runtime::slot(&keys[0]) != keyschema_runtime::slot(&keys[1]);
        let diagnostic = report
            .add(
                RULE.id,
                group.name.span,
                format!(
                    "each value of the group `{}` has one key, so a batch of `{}` still crosses slots",
                    group.name.value,
                    family.name()
                ),
            )
            .also(schema.at(family.pattern_span), "the group value fixes all of this")
            .examples(keys.into_iter().filter(|_| slots_differ))
            .propose(
                "add `colocate = false` to the group, and read batches with `keyschema::redis::get_many`",
                group.declaration.set(&schema.source, "colocate", "false", Risk::None),
            );
        let has_blocking_reads =
            matches!(family.redis_type, Some(RedisType::List | RedisType::Zset | RedisType::Stream));
        if slots_differ && has_blocking_reads && !schema.spell(&schema.prefix).contains('{') {
            let untagged = schema.spell(&family.pattern[schema.prefix.len()..]).replace(['{', '}'], "");
            diagnostic.help(format!(
                "if one command must take several of them, as BRPOP over queues does, they need one node: write the pattern as {}, give the key their number as `per_tag`, and add `allow.constant-tag = \"the reason\"` to the group",
                toml_string(&format!("{{{}}}:{untagged}", group.name.value))
            ));
        }
        diagnostic.offer_waiver("the group");
    }
}
