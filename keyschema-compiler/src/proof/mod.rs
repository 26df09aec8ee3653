//! The proof that the keys of a group share a slot.
//!
//! Only a `raw` field can hold a brace. So in a pattern without one before or in its tag, the
//! literal braces are the key's first braces, and the hashed part is the same sequence of bytes
//! and fields for all values, unless values can empty it. Keys with equal sequences and equal
//! values hash equal bytes.

mod counterexample;
mod suggestion;

use std::{collections::BTreeMap, ops::Range};

pub(crate) use counterexample::counterexample;
pub(crate) use suggestion::{retagged, suggested_tag};

use crate::{
    Schema,
    model::{Atom, Family, FieldId, Group, fields_of},
};

/// Which part of a pattern Redis hashes.
#[derive(Clone, Debug)]
pub(crate) struct Hashing {
    /// The tag without its braces, or else the whole pattern.
    pub range: Range<usize>,
    pub tagged: bool,
    /// Why some values would make Redis hash another part.
    pub instability: Option<Instability>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Instability {
    /// This `raw` field stands before the tag, in it, or in an untagged key.
    Braces(FieldId),
    /// The whole tag can be empty; this is its first field.
    Empty(FieldId),
}

impl Hashing {
    /// Whether one of the tag's two braces stands at `at`.
    pub fn is_brace(&self, at: usize) -> bool {
        self.tagged && (at + 1 == self.range.start || at == self.range.end)
    }

    pub fn of(schema: &Schema, pattern: &[Atom]) -> Self {
        let tag = first_braces(pattern).filter(|tag| !tag.is_empty());
        let range = tag.clone().unwrap_or(0..pattern.len());
        let raw = fields_of(&pattern[..range.end]).into_iter().find(|&id| schema[id].is_raw());
        let can_vanish = |atom: &Atom| atom.field().is_some_and(|id| schema[id].kind.may_be_empty());
        let empty = tag
            .clone()
            .filter(|tag| pattern[tag.clone()].iter().all(can_vanish))
            .and_then(|tag| pattern[tag.start].field());
        Self {
            range,
            tagged: tag.is_some(),
            instability: raw.map(Instability::Braces).or(empty.map(Instability::Empty)),
        }
    }
}

/// What stands between the first literal `{` and the next literal `}`.
pub(crate) fn first_braces(pattern: &[Atom]) -> Option<Range<usize>> {
    let start = pattern.iter().position(|&atom| atom == Atom::OPEN)? + 1;
    Some(start..start + pattern[start..].iter().position(|&atom| atom == Atom::CLOSE)?)
}

pub(crate) fn is_proven(schema: &Schema, group: &Group) -> bool {
    let hashed = schema.hashed_by(group);
    schema.members(group).all(|family| {
        family.hashing.instability.is_none()
            && family.hashed() == hashed
            && (family.hashing.tagged || !group.hot)
    })
}

/// The member whose hashed part the others most likely should have.
pub(crate) fn reference<'a>(schema: &'a Schema, group: &'a Group) -> &'a Family {
    let mut shares = BTreeMap::<&[Atom], usize>::new();
    for family in schema.members(group) {
        *shares.entry(family.hashed()).or_default() += 1;
    }
    let merit = |family: &&Family| {
        let has_field = family.hashed().iter().any(|atom| atom.field().is_some());
        std::cmp::Reverse((family.hashing.tagged, shares[family.hashed()], has_field))
    };
    schema.members(group).min_by_key(merit).unwrap_or(&schema[group.members[0]])
}
