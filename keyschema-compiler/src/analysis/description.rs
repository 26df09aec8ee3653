//! A schema together with the values that its fields can have.

use std::{
    borrow::Cow,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use super::language::{self, ByteSet, Index, Nfa, Side};
use crate::model::{Atom, FieldId, FieldKind, Schema};

/// A schema that has not been checked against the rules, so it can also describe a legacy key layout that
/// breaks them.
#[derive(Debug)]
pub struct Description {
    schema: Schema,
    fields: Vec<FieldValues>,
}

#[derive(Debug)]
struct FieldValues {
    alphabet: ByteSet,
    /// Built on first use, because most fields never need an automaton.
    nfa: OnceLock<Arc<Nfa>>,
    /// The example value, encoded as in a key. `None` if the field accepts no value.
    example: OnceLock<Option<Vec<u8>>>,
}

impl Deref for Description {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        &self.schema
    }
}

impl Description {
    pub(crate) fn new(schema: Schema) -> Self {
        let values = |kind| FieldValues {
            alphabet: ByteSet::alphabet(kind),
            nfa: OnceLock::new(),
            example: OnceLock::new(),
        };
        Self { fields: schema.fields.iter().map(|field| values(&field.kind)).collect(), schema }
    }

    /// A superset of the bytes that can occur in the field's encoded values.
    pub(crate) fn alphabet(&self, id: FieldId) -> ByteSet {
        self.fields[id.0 as usize].alphabet
    }

    pub(crate) fn nfa(&self, id: FieldId) -> &Arc<Nfa> {
        self.fields[id.0 as usize].nfa.get_or_init(|| Arc::new(Nfa::of(&self[id].kind)))
    }

    /// The encoded value that docs and messages show for the field. `None` if the field accepts no value.
    pub(crate) fn example_value(&self, id: FieldId) -> Option<&[u8]> {
        let find = || self[id].declared_example.clone().or_else(|| self.plain_values(id, 1).pop());
        self.fields[id.0 as usize].example.get_or_init(find).as_deref()
    }

    /// Up to `wanted` distinct encoded values, readable ones such as `user1` first. Empty only if the field
    /// accepts no value.
    pub(crate) fn plain_values(&self, id: FieldId, wanted: usize) -> Vec<Vec<u8>> {
        let (kind, stem) = (&self[id].kind, self[id].name.value.trim_end_matches("_id"));
        let sample = |number: usize| match kind {
            FieldKind::Integer(_) => number.to_string(),
            FieldKind::Uuid => format!("550e8400-e29b-41d4-a716-4466554400{number:02}"),
            FieldKind::Ip => format!("192.0.2.{number}"),
            FieldKind::Enum { values } => values.get(number - 1).map(Cow::to_string).unwrap_or_default(),
            FieldKind::Str(_) | FieldKind::Escaped { .. } | FieldKind::Raw => format!("{stem}{number}"),
        };
        let mut values: Vec<_> = (1..=wanted).filter_map(|number| kind.encode(&sample(number))).collect();
        while values.len() < wanted
            && let Some(value) = language::another_value(self.nfa(id), &values)
        {
            values.push(value);
        }
        values
    }

    /// A second sample value for each of `fields`, for showing a key that differs from the example key.
    pub(crate) fn other_values(&self, fields: &[FieldId]) -> Vec<(FieldId, Vec<u8>)> {
        fields.iter().filter_map(|&id| Some((id, self.plain_values(id, 2).pop()?))).collect()
    }

    /// Prepares `atoms` as one side of a [`language::common_key`] search. `shared[n]` must take the same
    /// value as `shared[n]` of the other side.
    pub(crate) fn side(&self, atoms: &[Atom], shared: &[FieldId]) -> Side {
        Side::new(atoms, shared, |id| Arc::clone(self.nfa(id)))
    }

    pub(crate) fn add_to_index(&self, index: &mut Index, pattern: &[Atom], entry: usize) {
        index.insert(pattern, entry, |id| (&self[id].kind, self.alphabet(id)));
    }

    /// Builds a key from `atoms`. Fields take their encoded value from `values`, or else their example value.
    pub(crate) fn fill(&self, atoms: &[Atom], values: &[(FieldId, Vec<u8>)]) -> Vec<u8> {
        let mut key =
            Vec::with_capacity(atoms.len() + values.iter().map(|(_, value)| value.len()).sum::<usize>());
        for atom in atoms {
            match *atom {
                Atom::Byte(byte) => key.push(byte),
                Atom::Field(id) => {
                    let given = values.iter().rev().find(|(field, _)| *field == id);
                    key.extend(
                        given
                            .map(|(_, value)| &value[..])
                            .or_else(|| self.example_value(id))
                            .unwrap_or_default(),
                    );
                }
            }
        }
        key
    }

    pub(crate) fn example(&self, atoms: &[Atom]) -> Vec<u8> {
        self.fill(atoms, &[])
    }
}
