//! Patterns: literal bytes and fields.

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
pub(crate) fn fields(atoms: &[Atom]) -> Vec<FieldId> {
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

impl Schema {
    /// `atoms` as a schema writes them.
    pub(crate) fn spell(&self, atoms: &[Atom]) -> String {
        let spelt = Piece::split(atoms).into_iter().map(|piece| match piece {
            Piece::Text(text) => String::from_utf8_lossy(&text).replace('<', "<<"),
            Piece::Field(id) => format!("<{}>", self[id].name.value),
        });
        spelt.collect()
    }

    /// The key that `atoms` give when the fields in `values` have those encoded values, and all
    /// others their examples.
    pub(crate) fn fill(&self, atoms: &[Atom], values: &[(FieldId, Vec<u8>)]) -> Vec<u8> {
        let mut key = Vec::new();
        for atom in atoms {
            match *atom {
                Atom::Byte(byte) => key.push(byte),
                Atom::Field(id) => {
                    let given = values.iter().rev().find(|(field, _)| *field == id);
                    key.extend(given.map_or(&self[id].example, |(_, value)| value));
                }
            }
        }
        key
    }

    pub(crate) fn example(&self, atoms: &[Atom]) -> Vec<u8> {
        self.fill(atoms, &[])
    }
}
