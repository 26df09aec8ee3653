use super::{
    Family, Level, Report, Rule, Schema, by_cause, constant_tag, failed_proof::Unsettled, names_of, schema,
};
use crate::model::{Atom, FieldId};

pub(super) static RULE: Rule = Rule {
    name: "oversized-tag",
    default: Level::Warning,
    fixed: false,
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

impl Schema {
    /// The most keys that `family` has under one tag value, if the schema tells.
    pub(crate) fn keys_per_tag(&self, family: &Family) -> Option<u64> {
        family.per_tag.or_else(|| self.cardinality(&free_fields(self, family)))
    }
}

fn free_fields(schema: &Schema, family: &Family) -> Vec<FieldId> {
    schema
        .own_fields(&family.pattern)
        .into_iter()
        .filter(|&id| !family.hashed().contains(&Atom::Field(id)))
        .collect()
}

pub(super) fn check(schema: &Schema, report: &mut Report<'_>) {
    if !schema.complete {
        return;
    }
    let unsettled = Unsettled::new(schema);
    let counts = |family: &Family| {
        let is_exempt = family.is_channel()
            || schema.is_hot(family)
            || unsettled.holds(family)
            || constant_tag::covers(schema, family);
        schema.applies(&RULE, family) && !is_exempt
    };
    for (tag, mut families) in by_cause(&schema.families, |family| counts(family).then(|| family.hashed())) {
        if !families.iter().any(|family| family.hashing.tagged) {
            continue;
        }
        let tag = schema.spell(tag);
        let unbounded: Vec<_> =
            families.iter().copied().filter(|family| schema.keys_per_tag(family).is_none()).collect();
        let total =
            families.iter().filter_map(|family| schema.keys_per_tag(family)).fold(0, u64::saturating_add);
        let diagnostic = if let Some(&first) = unbounded.first() {
            let free =
                free_fields(schema, first).into_iter().filter(|&id| schema[id].cardinality().is_none());
            report
                .add_for(
                    &RULE,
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
            report.add_for(&RULE, &families, message).label(format!("{largest} of them"))
        } else {
            continue;
        };
        diagnostic
            .help("put a further field in the tag, or give the group `hot = \"spread\"` for its biggest tenants")
            .offer_waiver("the key or its group");
    }
}
