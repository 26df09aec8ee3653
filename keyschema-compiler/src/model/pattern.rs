//! Patterns: literal bytes and fields.

use std::ops::Range;

use super::{FieldId, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Atom {
    Byte(u8),
    Field(FieldId),
}

impl Atom {
    pub const OPEN: Self = Self::Byte(b'{');
    pub const CLOSE: Self = Self::Byte(b'}');

    pub fn field(self) -> Option<FieldId> {
        match self {
            Self::Field(id) => Some(id),
            Self::Byte(_) => None,
        }
    }
}

pub(crate) type Pattern = Vec<Atom>;

/// A pattern with runs of literal bytes joined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(Vec<u8>),
    Field(FieldId),
}

impl Piece {
    pub fn split(atoms: &[Atom]) -> Vec<Self> {
        let mut pieces = Vec::new();
        for &atom in atoms {
            match (atom, pieces.last_mut()) {
                (Atom::Byte(byte), Some(Self::Text(text))) => text.push(byte),
                (Atom::Byte(byte), _) => pieces.push(Self::Text(vec![byte])),
                (Atom::Field(id), _) => pieces.push(Self::Field(id)),
            }
        }
        pieces
    }
}

/// The fields of `atoms` in order, each once.
pub(crate) fn fields_of(atoms: &[Atom]) -> Vec<FieldId> {
    let mut fields = Vec::new();
    for atom in atoms {
        if let Atom::Field(id) = atom
            && !fields.contains(id)
        {
            fields.push(*id);
        }
    }
    fields
}

/// Which part of a pattern Redis hashes, going by its literal braces.
#[derive(Clone, Debug)]
pub(crate) struct HashedPart {
    /// The tag without its braces, or else the whole pattern.
    pub range: Range<usize>,
    pub is_tag: bool,
}

impl HashedPart {
    pub fn of(pattern: &[Atom]) -> Self {
        let tag = first_braces(pattern).filter(|tag| !tag.is_empty());
        Self { is_tag: tag.is_some(), range: tag.unwrap_or(0..pattern.len()) }
    }

    /// Whether the atom at index `at` is one of the tag's two braces.
    pub fn is_brace(&self, at: usize) -> bool {
        self.is_tag && (at + 1 == self.range.start || at == self.range.end)
    }
}

/// What stands between the first literal `{` and the next literal `}`.
pub(crate) fn first_braces(pattern: &[Atom]) -> Option<Range<usize>> {
    let start = pattern.iter().position(|&atom| atom == Atom::OPEN)? + 1;
    Some(start..start + pattern[start..].iter().position(|&atom| atom == Atom::CLOSE)?)
}

impl Schema {
    /// `atoms` as a schema writes them.
    pub(crate) fn spell(&self, atoms: &[Atom]) -> String {
        let spelt = Piece::split(atoms).into_iter().map(|piece| match piece {
            Piece::Text(text) => String::from_utf8_lossy(&text).replace('<', "<<"),
            Piece::Field(id) => format!("<{}>", self[id].name.value),
        });
        spelt.collect()
    }
}
