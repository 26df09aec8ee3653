use super::{
    Description, Family, Report, Rule, RuleId, by_cause, constant_tag, failed_proof::FailedProofs, names_of,
    schema,
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::OversizedTag,
    finds: "more than 64 keys under one tag value, or an unbounded family that states no `per_tag`",
    why: "All keys under one tag value live on one node and move together. A family that can grow without bound \
          under a tag lets the biggest tenant fill a node. State the bound with `per_tag`, narrow the tag, or make \
          the group `hot`. `[schema] max_keys_per_tag` sets the limit.",
    bad: schema(
        r#"[fields]
shop_id = "u64"
sku = "str"

[keys]
price = "shop:{<shop_id>}:<sku>:price"
stock = "shop:{<shop_id>}:<sku>:stock"

[groups.item]
keys = ["price", "stock"]
"#,
    ),
    good: schema(
        r#"[fields]
shop_id = "u64"
sku = "str"

[keys]
price = "shop:{<shop_id>:<sku>}:price"
stock = "shop:{<shop_id>:<sku>}:stock"

[groups.item]
keys = ["price", "stock"]
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    if !schema.complete || constant_tag::is_deliberate_in_prefix(schema) {
        return;
    }
    let failed = FailedProofs::new(schema);
    let counts = |family: &Family| {
        let is_exempt = family.is_channel()
            || schema.is_hot(family)
            || failed.has_group_of(family)
            || constant_tag::covers(schema, family);
        schema.applies(RULE.id, family) && !is_exempt
    };
    for (tag, mut families) in by_cause(&schema.families, |family| counts(family).then(|| family.hashed())) {
        if !families.iter().any(|family| family.is_tagged()) {
            continue;
        }
        let tag = schema.spell(tag);
        let unbounded: Vec<_> =
            families.iter().copied().filter(|family| schema.keys_per_tag(family).is_none()).collect();
        let total =
            families.iter().filter_map(|family| schema.keys_per_tag(family)).fold(0, u64::saturating_add);
        let diagnostic = if let Some(&first) = unbounded.first() {
            let free =
                schema.fields_outside_tag(first).into_iter().filter(|&id| schema[id].cardinality().is_none());
            report
                .add_for(
                    RULE.id,
                    &unbounded,
                    format!("{} can grow without bound under one value of `{{{tag}}}`", names_of(&unbounded)),
                )
                .label(format!(
                    "a key for each {}",
                    crate::text::names(free.map(|id| &schema[id].name.value))
                ))
                .help("if there is a bound, state it on the key, as in `per_tag = 50`")
        } else if total > schema.max_keys_per_tag {
            families.sort_by_key(|family| std::cmp::Reverse(schema.keys_per_tag(family)));
            let message = format!(
                "one value of `{{{tag}}}` can have {total} keys, more than the {} of `max_keys_per_tag`",
                schema.max_keys_per_tag
            );
            let largest = schema.keys_per_tag(families[0]).unwrap_or(1);
            report.add_for(RULE.id, &families, message).label(format!("{largest} of them"))
        } else {
            continue;
        };
        diagnostic
            .help("put a further field in the tag, or give the group `hot = \"spread\"` for its biggest tenants")
            .offer_waiver("the key or its group");
    }
}
