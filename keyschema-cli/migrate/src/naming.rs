//! Maps source keys to target keys, and back.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Mutex,
};

use anyhow::Result;
use keyschema_compiler::analysis::mapping::{Gap, Mapped, Mapping};
use keyschema_runtime::slot;

use super::{
    problems::{Problem, Problems},
    value::Move,
};
use keyschema_server::{Client, Key, lock};

const SCRATCH_SUFFIX: &[u8] = b":keyschema-partial";
// The hash tag of a scratch key is a number of one to seven digits, in braces.
const MIN_TAG_LEN: usize = 3;
const MAX_TAG_LEN: usize = 9;

/// The temporary key under which a big value is built. It is in the slot of `target_key`, so that RENAME works.
pub fn scratch_for(target_key: &[u8]) -> Key {
    let tag = (0_u32..)
        .map(|number| format!("{{{number}}}"))
        .find(|tag| slot(tag) == slot(target_key))
        .unwrap_or_default();
    // Keep the prefix if possible, since ACLs often grant keys by prefix.
    let appended = [target_key, tag.as_bytes(), SCRATCH_SUFFIX].concat();
    if slot(&appended) == slot(target_key) {
        appended
    } else {
        [tag.as_bytes(), target_key, SCRATCH_SUFFIX].concat()
    }
}

pub fn is_scratch(key: &[u8]) -> bool {
    let is_tag =
        |tag: &[u8]| matches!(tag, [b'{', digits @ .., b'}'] if digits.iter().all(u8::is_ascii_digit));
    key.strip_suffix(SCRATCH_SUFFIX).is_some_and(|rest| {
        (MIN_TAG_LEN..=rest.len().min(MAX_TAG_LEN))
            .any(|len| is_tag(&rest[..len]) || is_tag(&rest[rest.len() - len..]))
    })
}

pub struct Naming<'a> {
    pub mapping: Mapping<'a>,
    /// By target key, the source keys seen so far that `Mapping::origins` does not find.
    irregular: Mutex<HashMap<Key, BTreeSet<Key>>>,
}

impl<'a> Naming<'a> {
    pub fn new(mapping: Mapping<'a>) -> Self {
        Self { mapping, irregular: Mutex::default() }
    }

    /// The move of `key` and the index of its family. `None` for a scratch key, and for a key that cannot be
    /// mapped, which is added to `problems`.
    pub fn move_of(&self, key: Key, problems: &mut Problems) -> Option<(Move, Option<usize>)> {
        let (family, mapped) = self.mapping.trace(&key);
        let (problem, detail) = match mapped {
            _ if is_scratch(&key) => return None,
            Mapped::To(target_key) => return Some((Move { source_key: key, target_key }, family)),
            Mapped::Undeclared => return Some((Move { target_key: key.clone(), source_key: key }, family)),
            Mapped::Ambiguous(families) => (Problem::Ambiguous, format!("as {}", families.join(" or "))),
            Mapped::Stranded(Gap::Family(name)) => {
                (Problem::Inexpressible, format!("no family succeeds `{name}`"))
            }
            Mapped::Stranded(Gap::NewField(name)) => {
                (Problem::Inexpressible, format!("`{name}` has no value"))
            }
            Mapped::Stranded(Gap::Value(name)) => {
                (Problem::Inexpressible, format!("`{name}` refuses its value"))
            }
        };
        problems.add(problem, &key, detail);
        None
    }

    pub fn moves(&self, keys: Vec<Key>, problems: &mut Problems) -> Vec<Move> {
        keys.into_iter().filter_map(|key| Some(self.move_of(key, problems)?.0)).collect()
    }

    /// Remembers `mv` if the mapping cannot find its source key from its target key, so that `origins` can. Returns
    /// the other source keys that would get the same target key, whether they exist or not.
    pub fn register(&self, mv: &Move) -> Vec<Key> {
        let Move { source_key, target_key } = mv;
        let mut keys = self.mapping.origins(target_key);
        let mut irregular = lock(&self.irregular);
        // A clash with a key that keeps its name is found when that key is registered.
        keys.retain(|key| key != target_key);
        if source_key != target_key && !keys.contains(source_key) {
            keys.push(target_key.clone());
            irregular.entry(target_key.clone()).or_default().insert(source_key.clone());
        }
        keys.extend(irregular.get(target_key).into_iter().flatten().cloned());
        keys.retain(|key| key != source_key);
        keys
    }

    fn declared_origins(&self, target_key: &[u8]) -> Vec<Key> {
        let mut keys = self.mapping.origins(target_key);
        keys.extend(lock(&self.irregular).get(target_key).into_iter().flatten().cloned());
        keys
    }

    /// For each target key, the keys in `source` that map to it.
    pub fn origins(&self, source: &mut Client, target_keys: &[Key]) -> Result<Vec<Vec<Key>>> {
        let candidates = |target_key: &Key| {
            let mut keys = self.declared_origins(target_key);
            let keeps_its_name = !keys.contains(target_key)
                && self
                    .move_of(target_key.clone(), &mut Problems::default())
                    .is_some_and(|(mv, _)| mv.target_key == *target_key);
            if keeps_its_name {
                keys.push(target_key.clone());
            }
            keys
        };
        existing(source, target_keys.iter().map(candidates).collect())
    }
}

/// Each list without the keys that do not exist.
pub fn existing(client: &mut Client, mut lists: Vec<Vec<Key>>) -> Result<Vec<Vec<Key>>> {
    let mut replies =
        client.query::<bool, _, _>(lists.iter().flatten().map(|key| (key, ("EXISTS", key))))?.into_iter();
    for keys in &mut lists {
        keys.retain(|_| replies.next() == Some(true));
    }
    Ok(lists)
}
