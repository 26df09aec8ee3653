//! What a change to a field does to its values.

use crate::{
    analysis::{Description, language},
    model::{Field, FieldId, FieldKind},
    text::pascal_case,
};

#[derive(Clone)]
pub(crate) enum ValueChange {
    None,
    /// Every old value is still accepted, with the same encoding.
    Widened,
    /// An old encoded value that is now refused or encoded differently.
    Lost(Vec<u8>),
    /// The search reached its limit.
    Unknown,
}

/// Converts a value from the encoding of `old` to that of `new`. `None` if `new` refuses it.
pub(super) fn reencode(old: &Field, new: &Field, encoded: &[u8]) -> Option<Vec<u8>> {
    if old.kind == new.kind && old.value_names.is_empty() {
        return Some(encoded.to_vec());
    }
    // Calling code refers to an enum value by its name, so match by name even if the stored text has changed.
    if let (FieldKind::Enum { values }, FieldKind::Enum { values: new_values }) = (&old.kind, &new.kind)
        && let Some(index) = values.iter().position(|value| value.as_bytes() == encoded)
        && let name = pascal_case(&old.value_names[index].value)
        && let Some(new_index) = new.value_names.iter().position(|other| pascal_case(&other.value) == name)
    {
        return Some(new_values[new_index].as_bytes().to_vec());
    }
    match str::from_utf8(encoded) {
        Ok(_) => new.kind.encode(&old.kind.decode(encoded)),
        Err(_) => new.kind.format().accepts(encoded).then(|| encoded.to_vec()),
    }
}

pub(crate) fn value_change(
    (old, from): (&Description, FieldId),
    (new, to): (&Description, FieldId),
) -> ValueChange {
    let (before, after) = (&old[from], &new[to]);
    let names = |field: &Field| field.value_names.iter().map(|name| name.value.clone()).collect::<Vec<_>>();
    if before.kind == after.kind && names(before) == names(after) {
        return ValueChange::None;
    }
    // The bytes of an old value may still be valid, and stand for another value now.
    let probes: Vec<Vec<u8>> = match &before.kind {
        FieldKind::Enum { values } => values.iter().map(|value| value.as_bytes().to_vec()).collect(),
        kind => {
            let characters = (b'!'..=b'~').map(|byte| char::from(byte).to_string());
            characters.chain([String::new()]).filter_map(|text| kind.encode(&text)).collect()
        }
    };
    let is_rewritten =
        |probe: &Vec<u8>| reencode(before, after, probe).is_some_and(|written| written != *probe);
    match (probes.into_iter().find(is_rewritten), language::value_outside(old.nfa(from), new.nfa(to))) {
        (Some(value), _) | (None, Ok(Some(value))) => ValueChange::Lost(value),
        (None, Ok(None)) if before.kind == after.kind => ValueChange::None,
        (None, Ok(None)) => ValueChange::Widened,
        (None, Err(_)) => ValueChange::Unknown,
    }
}
