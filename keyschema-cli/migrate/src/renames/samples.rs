//! Looks for the names of keys in the start of some values.

use std::collections::BTreeMap;

use anyhow::Result;
use keyschema_server::{Client, Key};

use crate::{
    naming::{Naming, java},
    value::{self, Move},
};

/// A longer text is not taken for a key.
const MAX_NAME_LEN: usize = 512;

/// What stands around a string in JSON, in PHP's and Java's serializations, in MessagePack, and in a list in text.
fn is_delimiter(byte: &u8) -> bool {
    !byte.is_ascii_graphic() || b"\"',;[]()<>=\\".contains(byte)
}

/// The texts in `element` that may be names, other than the whole of it.
fn parts(element: &[u8]) -> impl Iterator<Item = Key> {
    let (words, quoted) = (element.split(is_delimiter), element.split(|&byte| byte == b'"'));
    let slices = words.chain(quoted).filter(move |part| part.len() < element.len());
    slices.map(<[u8]>::to_vec).chain(java::unwrapped(element))
}

/// Each stored key that is renamed and whose old name is in one of the values, with a key that holds it.
pub fn old_names_in<'m>(
    naming: &Naming<'_>,
    source: &mut Client,
    moves: &[&'m Move],
) -> Result<Vec<(&'m Move, Key)>> {
    let mut candidates = BTreeMap::new();
    value::read_starts(source, &Vec::from_iter(moves.iter().map(|mv| &mv.source_key[..])), |index, page| {
        let mv = moves[index];
        let (values, others) = page.into_texts();
        // Where the schema says that values are keys, they are renamed.
        let whole = values.iter().filter(|_| !mv.holds_keys).chain(&others).cloned();
        for name in whole.chain(values.iter().chain(&others).flat_map(|element| parts(element))) {
            let changes = || naming.renamed(name.clone()) != name || naming.unwraps(&name);
            if (1..=MAX_NAME_LEN).contains(&name.len()) && name != mv.source_key && changes() {
                candidates.insert((name, mv.family), mv);
            }
        }
    })?;
    let stored = candidates
        .keys()
        .map(|(name, _)| Vec::from_iter(java::wrapped(name).into_iter().chain([name.clone()])));
    let stored = crate::naming::existing(source, stored.collect())?;
    let found = candidates
        .into_iter()
        .zip(stored)
        .filter(|(((_, _), mv), keys)| keys.iter().any(|key| *key != mv.source_key));
    Ok(found.map(|(((name, _), mv), _)| (mv, name)).collect())
}
