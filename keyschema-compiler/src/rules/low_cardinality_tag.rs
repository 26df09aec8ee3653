use super::{Description, Report, Rule, RuleId, by_tag, clock_tag, names_of, schema};
use crate::{analysis::skew, model::fields_of, text::count};

pub(super) static RULE: Rule = Rule {
    id: RuleId::LowCardinalityTag,
    finds: "a tag of fields with under 1,000 values, over a family with other fields",
    why: "A tag with few values uses few slots, and chance deals those unevenly: with 16 values on 10 nodes, the \
          busiest node can expect 2.5 times the mean load. Nothing fails until that node is full. The number of \
          values comes from `cardinality`, from an enum's `values`, or from the types `u8` and `i8`.",
    bad: schema(
        r#"[fields]
region = { type = "enum", values = ["eu", "us"] }
user_id = "u64"

[keys]
cart = "cart:{<region>}:<user_id>"
coupons = "coupons:{<region>}:<user_id>"

[groups.checkout]
keys = ["cart", "coupons"]
allow.oversized-tag = "not the point of this example"
"#,
    ),
    good: schema(
        r#"[fields]
region = { type = "enum", values = ["eu", "us"] }
user_id = "u64"

[keys]
cart = "cart:<region>:{<user_id>}"
coupons = "coupons:<region>:{<user_id>}"

[groups.checkout]
keys = ["cart", "coupons"]
bind = ["region"]
"#,
    ),
};

const ENOUGH_VALUES: u64 = 1000;

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    for (tag, mut families) in by_tag(schema, RULE.id) {
        let fields = fields_of(tag);
        let Some(values) =
            schema.cardinality(&fields).filter(|&values| !fields.is_empty() && values < ENOUGH_VALUES)
        else {
            continue;
        };
        families.retain(|family| {
            schema.own_fields(&family.pattern).iter().any(|id| !fields.contains(id))
                && !clock_tag::covers(schema, family)
        });
        if families.is_empty() {
            continue;
        }
        let [on_3_nodes, on_10_nodes, on_100_nodes] = skew::busiest(values);
        let message = format!(
            "the tag `{{{}}}` has only {}, so {} will load the nodes unevenly",
            schema.spell(tag),
            count(values, "value"),
            names_of(&families)
        );
        report
            .add_for(RULE.id, &families, message)
            .note(format!("expect the busiest node to carry {on_3_nodes:.2} times the mean load on 3 nodes, {on_10_nodes:.2} times on 10, and {on_100_nodes:.1} times on 100"))
            .help("tag a field with many values, or add one to the tag")
            .offer_waiver("the key or its group");
    }
}
