//! Suggests a corrected pattern for a family whose hash tag is wrong.

use crate::model::{Atom, Family, Group, HashedPart, Pattern, Schema};

/// The tag that would best serve a group whose proof failed.
pub(crate) fn suggested_tag(schema: &Schema, group: &Group, reference: &Family) -> Pattern {
    let existing = reference.is_tagged().then(|| reference.hashed().to_vec());
    if let Some(tag) = existing.clone().filter(|tag| tag.iter().any(|atom| atom.field().is_some())) {
        return tag;
    }
    let fields = schema.members(group).flat_map(|family| schema.own_fields(&family.pattern)).map(Atom::Field);
    let first = fields.clone().next();
    let in_all = |field: &Atom| schema.members(group).all(|family| family.pattern.contains(field));
    let shared = schema.own_fields(&reference.pattern).into_iter().map(Atom::Field).find(in_all);
    match (shared, existing, first) {
        (Some(field), ..) | (None, None, Some(field)) => vec![field],
        (None, Some(tag), _) => tag,
        (None, None, None) => group.name.value.bytes().map(Atom::Byte).collect(),
    }
}

/// The pattern of `family`, rewritten to have the hash tag `tag` and without the schema's prefix. `None` if
/// no rewrite makes Redis hash `tag`, as when the prefix has a tag of its own.
pub(crate) fn retagged(schema: &Schema, family: &Family, tag: &[Atom]) -> Option<String> {
    let mut unprefixed = family.pattern[schema.prefix.len()..].to_vec();
    // `{a}{b}` without its braces would run together.
    while let Some(at) = unprefixed.windows(2).position(|pair| pair == [Atom::CLOSE, Atom::OPEN]) {
        unprefixed.splice(at..at + 2, separator(schema));
    }
    unprefixed.retain(|atom| ![Atom::OPEN, Atom::CLOSE].contains(atom));
    let braced = [&[Atom::OPEN], tag, &[Atom::CLOSE]].concat();
    let in_place = unprefixed
        .windows(tag.len())
        .position(|window| window == tag)
        .map(|at| [&unprefixed[..at], &braced, &unprefixed[at + tag.len()..]].concat());
    let appended = [unprefixed.as_slice(), &separator(schema), &braced].concat();
    let prepended = [braced.as_slice(), &separator(schema), &unprefixed].concat();
    let has_tag = |candidate: &Pattern| {
        let whole = [schema.prefix.as_slice(), candidate].concat();
        let hashed = HashedPart::of(&whole);
        // A `raw` field inside the tag is reported separately, and moving the tag would not fix it.
        let raw_before = whole[..hashed.range.start]
            .iter()
            .any(|atom| atom.field().is_some_and(|id| schema[id].kind.may_hold_braces()));
        hashed.is_tag && whole[hashed.range] == *tag && !raw_before
    };
    in_place.into_iter().chain([appended, prepended]).find(has_tag).map(|pattern| schema.spell(&pattern))
}

fn separator(schema: &Schema) -> Pattern {
    schema.separator.to_string().bytes().map(Atom::Byte).collect()
}
