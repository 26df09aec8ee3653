//! The part of the keyspace that a rename touches, to find undeclared keys that belong with renamed ones.
//!
//! A library builds all its keys from one prefix. If `bull:<queue>:wait` becomes `bull:{<queue>}:wait`, it will look for
//! every key that starts with `bull:<queue>:` under the new name too.

use std::collections::BTreeMap;

use keyschema_runtime::__private::{Format, Greed, Part, field_values};

use super::{Mapped, Mapping};
use crate::model::{Atom, Family, Piece, fields_of};

/// The start of an old pattern, up to the end of the first segment that changes.
pub struct Namespace<'a> {
    /// Such as `bull:<queue>`.
    pub pattern: String,
    /// An old key in it, and that key's new name.
    pub example: [Vec<u8>; 2],
    pieces: Vec<Piece>,
    /// The format of each field in `pieces`.
    formats: Vec<Format<'a>>,
    separator: u8,
}

impl Namespace<'_> {
    /// Whether `key` is the namespace's own name, or has more segments after that.
    pub fn contains(&self, key: &[u8]) -> bool {
        if matches!(self.pieces.first(), Some(Piece::Text(text)) if !key.starts_with(text)) {
            return false;
        }
        let mut formats = self.formats.iter().enumerate();
        let mut parts = Vec::from_iter(self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(Part::Text(text)),
            Piece::Field(_) => formats.next().map(|(index, format)| Part::Field(index, format)),
        }));
        let separator = [self.separator];
        field_values(key, &parts, Greed::Longest).is_some() || {
            parts.extend([Part::Text(&separator), Part::Field(self.formats.len(), &Format::Raw)]);
            field_values(key, &parts, Greed::Longest).is_some()
        }
    }
}

impl<'a> Mapping<'a> {
    /// The namespaces of the families that are renamed. Moving a tenant has none, since its family stays where it is.
    pub fn namespaces(&self) -> Vec<Namespace<'a>> {
        let families =
            self.old.families.iter().filter(|family| self.tenants.is_empty() && !family.is_channel());
        let found = families.rev().filter_map(|family| self.namespace(family));
        BTreeMap::from_iter(found.map(|namespace| (namespace.pattern.clone(), namespace)))
            .into_values()
            .collect()
    }

    fn namespace(&self, family: &Family) -> Option<Namespace<'a>> {
        let (pattern, key) = (&family.pattern, self.old.example(&family.pattern));
        let Mapped::To(name) = self.map(&key) else { return None };
        let common = key.iter().zip(&name).take_while(|(old, new)| old == new).count();
        let separator =
            *b":/|.#_-".iter().find(|&&byte| pattern.contains(&Atom::Byte(byte))).unwrap_or(&b':');
        let ends_the_change = |&at: &usize| {
            pattern[at] == Atom::Byte(separator) && self.old.example(&pattern[..at]).len() >= common
        };
        let head = &pattern[..(1..pattern.len()).find(ends_the_change).unwrap_or(pattern.len())];
        // A head of fields alone fits the keys of any program.
        let has_text =
            head.iter().any(|atom| matches!(atom, Atom::Byte(byte) if byte.is_ascii_alphanumeric()));
        let is_specific =
            has_text || fields_of(head).iter().any(|&id| !self.old[id].kind.format().accepts(b"word"));
        (key != name && is_specific).then(|| Namespace {
            pattern: self.old.spell(head),
            example: [key, name],
            pieces: Piece::split(head),
            formats: head.iter().filter_map(|atom| Some(self.old[atom.field()?].kind.format())).collect(),
            separator,
        })
    }
}
