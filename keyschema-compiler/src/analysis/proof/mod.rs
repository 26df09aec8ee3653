//! The proof that the keys of a group share a slot.
//!
//! Only a `raw` field can contain a brace. So if no `raw` field comes before or inside the tag, the pattern's
//! literal braces are the key's first braces. The hashed part is then the same sequence of bytes and fields
//! for all values, unless the values can make it empty. Two keys with the same sequence and the same values
//! hash the same bytes.

mod counterexample;
mod suggestion;

use std::collections::BTreeMap;

pub(crate) use counterexample::counterexample;
pub(crate) use suggestion::{retagged, suggested_tag};

use crate::model::{Atom, Family, FieldId, Group, Schema, fields_of};

/// Why some values would make Redis hash another part of a key than its pattern shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Instability {
    /// This `raw` field stands before the tag, in it, or in an untagged key.
    Braces(FieldId),
    /// The whole tag can be empty; this is its first field.
    Empty(FieldId),
}

impl Instability {
    pub fn of(schema: &Schema, family: &Family) -> Option<Self> {
        let up_to_tags_end = fields_of(&family.pattern[..family.hashed_part.range.end]);
        let with_braces = up_to_tags_end.into_iter().find(|&id| schema[id].kind.may_hold_braces());
        let may_be_empty = |atom: &Atom| atom.field().is_some_and(|id| schema[id].kind.may_be_empty());
        let tag = Some(family.hashed()).filter(|tag| family.is_tagged() && tag.iter().all(may_be_empty));
        with_braces.map(Self::Braces).or_else(|| tag?[0].field().map(Self::Empty))
    }
}

pub(crate) fn is_proven(schema: &Schema, group: &Group) -> bool {
    schema.has_common_tag(group)
        && schema.members(group).all(|family| Instability::of(schema, family).is_none())
}

/// The member whose hashed part the others should most likely copy. Prefers a tagged member, then the most
/// common hashed part, then one that contains a field.
pub(crate) fn reference<'a>(schema: &'a Schema, group: &'a Group) -> &'a Family {
    let mut counts = BTreeMap::<&[Atom], usize>::new();
    for family in schema.members(group) {
        *counts.entry(family.hashed()).or_default() += 1;
    }
    let rank = |family: &&Family| {
        let has_field = family.hashed().iter().any(|atom| atom.field().is_some());
        std::cmp::Reverse((family.is_tagged(), counts[family.hashed()], has_field))
    };
    schema.members(group).min_by_key(rank).unwrap_or(&schema[group.members[0]])
}
