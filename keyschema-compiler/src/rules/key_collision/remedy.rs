//! Finds a `not` or `chars` that ends a collision. Each candidate is checked by a search before it is offered.

use std::borrow::Cow;

use super::FamilyPattern;
use crate::{
    analysis::language::{self, Budget, Goal, Witness},
    diagnostic::{Fix, Risk},
    model::{Atom, FieldId, FieldKind, StrField},
    text::toml_string,
};

// Indexes into a `Witness`, which has the field values of both patterns.
const REPORTED: usize = 0;
const OTHER: usize = 1;

/// A `str` field with one property changed.
struct Change {
    property: &'static str,
    /// In TOML.
    value: String,
    field: StrField,
}

/// The help text, and the fix if there is one. `reported` is the pattern that the error points at; `collisions` has
/// each other pattern, with the field values that give both the same key.
pub(super) fn remedy(
    reported: &FamilyPattern<'_>,
    collisions: &[(&FamilyPattern<'_>, &Witness)],
    budget: &mut Budget,
) -> (String, Option<Fix>) {
    let from_either_side =
        [(reported, REPORTED), (collisions[0].0, OTHER)].into_iter().find_map(|(form, side)| {
            // The last fields first, since it is usually they that match the end of another pattern.
            form.schema.own_fields(&form.pattern).into_iter().rev().find_map(|id| {
                let FieldKind::Str(field) = &form.schema[id].kind else { return None };
                let values = collisions
                    .iter()
                    .filter(|(other, _)| side == REPORTED || std::ptr::eq(other.schema, form.schema));
                let values = values
                    .filter_map(|(_, witness)| witness[side].iter().find(|(field_id, _)| *field_id == id));
                let values: Vec<_> =
                    values.filter_map(|(_, value)| String::from_utf8(value.clone()).ok()).collect();
                let mut changes = [with_reserved_words(field, &values)]
                    .into_iter()
                    .chain(without_character(form, field, &values));
                let Change { property, value, .. } = changes.find(|change| {
                    ends_all_collisions(reported, collisions, (form, id), &change.field, budget)
                })?;
                Some((
                    format!("give the field `{}` `{property} = {value}`", form.schema[id].name.value),
                    form.schema[id].declaration.set(
                        &form.schema.source,
                        property,
                        &value,
                        Risk::RefusesValues,
                    ),
                ))
            })
        });
    from_either_side.unwrap_or_else(|| {
        ("give each pattern some text of its own, where the other cannot have it".to_owned(), None)
    })
}

/// Whether, with the field `id` changed, the search finds no key that `reported` shares with another pattern.
fn ends_all_collisions(
    reported: &FamilyPattern<'_>,
    collisions: &[(&FamilyPattern<'_>, &Witness)],
    (owner, id): (&FamilyPattern<'_>, FieldId),
    changed: &StrField,
    budget: &mut Budget,
) -> bool {
    let kind = FieldKind::Str(changed.clone());
    let has_values = language::another_value(&language::Nfa::of(&kind), &[]).is_some();
    has_values
        && collisions.iter().all(|(other, _)| {
            let mut sides = reported.sides(other);
            for (side, _) in sides
                .iter_mut()
                .zip([reported, other])
                .filter(|(_, form)| std::ptr::eq(form.schema, owner.schema))
            {
                side.replace(id, &kind);
            }
            matches!(budget.share(|budget| language::common_key(sides, Goal::Common, budget)), Ok(None))
        })
}

fn with_reserved_words(field: &StrField, values: &[String]) -> Change {
    let mut changed = field.clone();
    for value in values {
        if !changed.reserved.iter().any(|word| word == value) {
            changed.reserved.push(Cow::Owned(value.clone()));
        }
    }
    let words: Vec<_> = changed.reserved.iter().map(|word| toml_string(word)).collect();
    Change { property: "not", value: format!("[{}]", words.join(", ")), field: changed }
}

/// One candidate for each punctuation mark in the colliding `values`: the field with that mark forbidden.
fn without_character(form: &FamilyPattern<'_>, field: &StrField, values: &[String]) -> Vec<Change> {
    let mut marks: Vec<u8> = values.concat().into_bytes();
    marks.retain(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    marks.sort_by_key(|&mark| (!form.pattern.contains(&Atom::Byte(mark)), mark));
    marks.dedup();
    let change = |mark: u8| {
        let mut changed = field.clone();
        changed.chars.ascii &= !(1 << mark);
        Change { property: "chars", value: toml_string(&changed.chars.spell()), field: changed }
    };
    marks.into_iter().map(change).collect()
}
