//! Whether the values that a family has stored can still be read as its `value`.

use super::{Change, Impact, api::spell_type};
use crate::{
    analysis::mapping::Mapping,
    api::{Scalar, ValueType},
    model::{Content, Family, FieldKind, Schema},
};

pub(super) fn change(mapping: &Mapping<'_>, before: &Family, after: &Family) -> Option<Change> {
    let (old, new, name) = (mapping.old, mapping.new, before.name());
    let (from, to) = match (&before.value, &after.value) {
        (None, None) => return None,
        (None, Some(to)) => {
            let message =
                format!("gets the value `{}`, so calls with other types stop compiling", spell(new, to));
            return Some(Change::new(Impact::Code, name, message));
        }
        (Some(_), None) => {
            return Some(Change::new(Impact::Code, name, "loses its `value`, which `load` and `store` need"));
        }
        (Some(from), Some(to)) => (from, to),
    };
    let (was, is) = (spell(old, from), spell(new, to));
    let message = if was == is {
        format!("its value `{is}` changes")
    } else {
        format!("its value changes from `{was}` to `{is}`")
    };
    match can_read(mapping, from, to) {
        true => (was != is).then(|| Change::new(Impact::Code, name, message)),
        false => {
            let message = message + ", so stored values may not be read";
            Some(Change::stranding(before, message, old.example(&before.pattern), None))
        }
    }
}

/// The type that Rust code sees, which a field's name does not change.
pub(super) fn spell(schema: &Schema, content: &Content) -> String {
    Scalar::of(content).map_or_else(|| schema.describe(content), |scalar| spell_type(schema, scalar))
}

/// Whether every value that was stored as `from` is one of `to`.
fn can_read(mapping: &Mapping<'_>, from: &Content, to: &Content) -> bool {
    let (old, new) = (mapping.old, mapping.new);
    let [was, is] = [(old, from), (new, to)]
        .map(|(schema, content)| Scalar::of(content).map(|scalar| scalar.value_type(schema)));
    let bits = |name: &str| name[1..].parse::<u32>().unwrap_or_default() - u32::from(name.starts_with('i'));
    match (from, to, was, is) {
        (.., Some(ValueType::Bytes)) => true,
        (.., was, Some(ValueType::Text)) => was != Some(ValueType::Bytes),
        (.., Some(ValueType::Integer(was)), Some(ValueType::Integer(is))) => {
            bits(was) <= bits(is) && (was.starts_with('u') || is.starts_with('i'))
        }
        (.., Some(ValueType::Bool), Some(ValueType::Integer(_) | ValueType::Float)) => true,
        (.., Some(ValueType::Integer(was)), Some(ValueType::Float)) => bits(was) <= f64::MANTISSA_DIGITS,
        (.., Some(ValueType::Enum(was)), Some(ValueType::Enum(is))) => {
            match (&old[was].kind, &new[is].kind) {
                (FieldKind::Enum { values: were }, FieldKind::Enum { values: are }) => {
                    were.iter().all(|value| are.contains(value))
                }
                _ => false,
            }
        }
        // The shape of a Rust type cannot be seen from here, so one that has only moved counts as the same.
        (Content::Json(was), Content::Json(is), ..) => was.rsplit("::").next() == is.rsplit("::").next(),
        (Content::Key(were), Content::Key(are), ..) => were.iter().all(|id| {
            let successor =
                mapping.successors[id.0 as usize].as_ref().filter(|successor| successor.has_same_text);
            successor.is_some_and(|successor| are.iter().any(|&id| new[id].name() == successor.family.name()))
        }),
        _ => was.is_some() && was == is,
    }
}
