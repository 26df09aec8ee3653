use super::{Description, Family, Report, Rule, RuleId, schema, search_budget};
use crate::{
    analysis::language::{self, Exhausted, Goal, Witness},
    model::{Atom, FieldId, FieldKind, fields_of},
    text::show,
};

pub(super) static RULE: Rule = Rule {
    id: RuleId::AmbiguousKey,
    finds: "two sets of values give one key within a family",
    why: "If the text between two fields can also stand inside them, different values give the same key: one \
          customer reads another's data, and `parse` cannot tell whose it is.",
    bad: schema(
        r#"[fields]
team = "str"
member = "str"

[keys]
role = "role:<team>_<member>"
"#,
    ),
    good: schema(
        r#"[fields]
team = "str"
member = "str"

[keys]
role = "role:<team>:<member>"
"#,
    ),
};

pub(super) fn check(schema: &Description, report: &mut Report<'_>) {
    let shared = fields_of(&schema.prefix);
    let mut budget = search_budget(schema.families.len());
    for family in schema.families.iter().filter(|family| schema.applies(RULE.id, family)) {
        let forms = schema.forms(family);
        let mut unclear = forms
            .iter()
            .filter(|form| !is_plainly_unambiguous(schema, &form[schema.prefix.len()..], &shared));
        let outcome = unclear.find_map(|form| {
            let side = schema.side(&form[schema.prefix.len()..], &shared);
            Some((
                form,
                budget
                    .share(|budget| language::common_key([side.clone(), side], Goal::Ambiguous, budget))
                    .transpose()?,
            ))
        });
        match outcome {
            None => {}
            Some((form, Ok(witness))) => report_ambiguity(family, form, &witness, report),
            Some((_, Err(Exhausted))) => {
                report
                    .add_for(
                        RULE.id,
                        &[family],
                        format!("cannot tell whether two sets of values give one key of `{}`", family.name()),
                    )
                    .note("the search reached its limit")
                    .help(format!(
                        "put text between the fields that they cannot hold, such as {:?}",
                        schema.separator
                    ))
                    .offer_waiver("the key");
                if budget.0 == 0 {
                    return;
                }
            }
        }
    }
}

/// A quick proof for ordinary patterns: read from both ends, every field but one has a clear end.
fn is_plainly_unambiguous(schema: &Description, atoms: &[Atom], shared: &[FieldId]) -> bool {
    let mut known = shared.to_vec();
    let mut read = |atoms: &[Atom]| {
        let is_clear = |&(at, atom): &(usize, &Atom)| {
            let Some(id) = atom.field().filter(|id| !known.contains(id)) else { return true };
            let ends = match atoms.get(at + 1) {
                _ if schema[id].kind == FieldKind::Uuid => true,
                Some(&Atom::Byte(next)) => !schema.alphabet(id).contains(next),
                next => next.is_none(),
            };
            if ends {
                known.push(id);
            }
            ends
        };
        atoms.iter().enumerate().take_while(is_clear).count()
    };
    let rest: Vec<_> = atoms[read(atoms)..].iter().rev().copied().collect();
    read(&rest);
    // The length of the key then fixes that of the one field left, however often it is repeated.
    fields_of(&rest).iter().filter(|id| !known.contains(id)).count() <= 1
}

fn report_ambiguity(family: &Family, form: &[Atom], witness: &Witness, report: &mut Report<'_>) {
    let schema = report.schema;
    let key = schema.fill(form, &witness[0]);
    let spread = if *form == family.pattern { "" } else { ", once its tenant is hot" };
    let diagnostic = report.add_for(
        RULE.id,
        &[family],
        format!("two sets of values give the key `{}` of `{}`{spread}", show(&key), family.name()),
    );
    for values in witness {
        let mut assignments: Vec<_> = values
            .iter()
            .map(|(id, value)| format!("{} = \"{}\"", schema[*id].name.value, show(value)))
            .collect();
        assignments.dedup();
        diagnostic.note(format!("it is the key for {}", assignments.join(", ")));
    }
    let differing = witness[0].iter().zip(&witness[1]).find(|(first, second)| first != second);
    let field = differing.map_or("", |((id, _), _)| &schema[*id].name.value);
    diagnostic
        .examples([key])
        .help(format!("follow `<{field}>` with text that it cannot hold; a `str` refuses {:?} unless its `chars` allow it", schema.separator))
        .offer_waiver("the key");
}
