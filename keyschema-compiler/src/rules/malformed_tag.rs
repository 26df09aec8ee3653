use super::{
    Description, Family, MAX_LABELS, Report, Rule, RuleId, by_cause, failed_proof::FailedProofs, names_of,
    schema,
};
use crate::{
    analysis::proof,
    model::{Atom, first_braces},
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::MalformedTag,
    finds: "`{}`, `{{`, an unclosed `{`, a second tag that Redis ignores",
    why: "Redis hashes what stands between the first `{` and the next `}`, and the whole key if that is empty or \
          never closed. Braces in any other arrangement do something else than they seem to. They need no \
          escaping in a pattern.",
    bad: schema(
        r#"[fields]
cart_id = "u64"

[keys]
items = "cart:{{<cart_id>}}:items"
total = "cart:{{<cart_id>}}:total"

[groups.cart]
keys = ["items", "total"]
"#,
    ),
    good: schema(
        r#"[fields]
cart_id = "u64"

[keys]
items = "cart:{<cart_id>}:items"
total = "cart:{<cart_id>}:total"

[groups.cart]
keys = ["items", "total"]
"#,
    ),
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    Empty,
    Nested,
    Unclosed,
    Second,
}

fn flaw(family: &Family) -> Option<Flaw> {
    match first_braces(&family.pattern) {
        None => family.pattern.contains(&Atom::OPEN).then_some(Flaw::Unclosed),
        Some(tag) if tag.is_empty() => Some(Flaw::Empty),
        Some(tag) if family.pattern[tag.clone()].contains(&Atom::OPEN) => Some(Flaw::Nested),
        Some(tag) => first_braces(&family.pattern[tag.end..]).map(|_| Flaw::Second),
    }
}

pub(super) fn has_second_tag(family: &Family) -> bool {
    flaw(family) == Some(Flaw::Second)
}

pub(super) fn is_malformed(family: &Family) -> bool {
    flaw(family).is_some()
}

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    let failed = FailedProofs::new(schema);
    let flawed = by_cause(&schema.families, |family| {
        // Where a second tag breaks a proof, `tag-mismatch` says so.
        let flaw = flaw(family).filter(|&flaw| {
            schema.applies(RULE.id, family) && !(flaw == Flaw::Second && failed.has_group_of(family))
        })?;
        let opens_in_prefix = schema.prefix.contains(&Atom::OPEN);
        let end = first_braces(&family.pattern).map_or(family.pattern.len(), |tag| tag.end);
        let start = family.pattern.iter().position(|&atom| atom == Atom::OPEN)?;
        Some((flaw, if opens_in_prefix { &[][..] } else { &family.pattern[start..end] }))
    });
    for ((flaw, _), families) in flawed {
        let (names, first) = (names_of(&families), families[0]);
        let hashed = schema.spell(first.hashed());
        let (message, label) = match flaw {
            Flaw::Empty => (
                format!("the tag of {names} is empty"),
                "Redis ignores `{}`, and hashes the whole key".to_owned(),
            ),
            Flaw::Unclosed => {
                (format!("the `{{` of {names} is never closed"), "Redis hashes the whole key".to_owned())
            }
            Flaw::Nested => (
                format!("the tag of {names} holds another `{{`"),
                format!("Redis hashes `{hashed}`, brace included"),
            ),
            Flaw::Second => {
                (format!("Redis ignores the second tag of {names}"), format!("only `{hashed}` is hashed"))
            }
        };
        let diagnostic = report
            .add_for(RULE.id, &families, message)
            .label(label)
            .examples([schema.example(&first.pattern)]);
        let fixed_pattern = |family: &&Family| proof::retagged(schema, family, &intended_tag(family, flaw)?);
        if fixed_pattern(&first).is_some() {
            for (family, pattern) in
                families.iter().take(MAX_LABELS).filter_map(|family| Some((family, fixed_pattern(family)?)))
            {
                diagnostic.propose_pattern(schema, family, &pattern);
            }
        } else {
            diagnostic.help("keep one pair of braces, around the part that decides the slot, or none");
        }
        diagnostic.offer_waiver("the key");
    }
}

fn intended_tag(family: &Family, flaw: Flaw) -> Option<Vec<Atom>> {
    let has_field = family.hashed().iter().any(|atom| atom.field().is_some());
    if family.is_tagged() && (has_field || flaw == Flaw::Nested) {
        let tag: Vec<_> = family.hashed().iter().copied().filter(|&atom| atom != Atom::OPEN).collect();
        return (!tag.is_empty()).then_some(tag);
    }
    let from_brace = family.pattern.iter().skip_while(|&&atom| atom != Atom::OPEN);
    from_brace.chain(&family.pattern).find(|atom| atom.field().is_some()).map(|&field| vec![field])
}
