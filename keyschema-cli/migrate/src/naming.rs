//! Which name each stored key gets, and which keys get a given name.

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
use keyschema_server::lock;
use keyschema_server::{Client, Key};

const SCRATCH: &[u8] = b":keyschema-partial";

/// The name under which a big value is built, in the slot of `name`.
pub fn scratch_for(name: &[u8]) -> Key {
    let tag = (0_u32..)
        .map(|number| format!("{{{number}}}"))
        .find(|tag| slot(tag) == slot(name))
        .unwrap_or_default();
    // With the name first if that can be, since rights are often given by prefix.
    let appended = [name, tag.as_bytes(), SCRATCH].concat();
    if slot(&appended) == slot(name) { appended } else { [tag.as_bytes(), name, SCRATCH].concat() }
}

pub fn is_scratch(key: &[u8]) -> bool {
    let is_tag =
        |tag: &[u8]| matches!(tag, [b'{', digits @ .., b'}'] if digits.iter().all(u8::is_ascii_digit));
    key.strip_suffix(SCRATCH).is_some_and(|rest| {
        (3..=rest.len().min(9)).any(|len| is_tag(&rest[..len]) || is_tag(&rest[rest.len() - len..]))
    })
}

pub struct Naming<'a> {
    pub mapping: Mapping<'a>,
    /// By name, the keys seen so far that `Mapping::origins` does not find.
    irregular: Mutex<HashMap<Key, BTreeSet<Key>>>,
}

impl<'a> Naming<'a> {
    pub fn new(mapping: Mapping<'a>) -> Self {
        Self { mapping, irregular: Mutex::default() }
    }

    /// The move of `key` and the index of its family, or else it is added to `problems`.
    pub fn move_of(&self, key: Key, problems: &mut Problems) -> Option<(Move, Option<usize>)> {
        let (family, mapped) = self.mapping.trace(&key);
        let (problem, detail) = match mapped {
            _ if is_scratch(&key) => return None,
            Mapped::To(name) => return Some((Move { source_key: key, target_key: name }, family)),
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

    /// Remembers `one` if the mapping cannot find its source key from its target key, so that `origins` can. Gives
    /// the other source keys that would get the same target key, whether they exist or not.
    pub fn register(&self, one: &Move) -> Vec<Key> {
        let Move { source_key, target_key } = one;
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

    fn declared_origins(&self, name: &[u8]) -> Vec<Key> {
        let mut keys = self.mapping.origins(name);
        keys.extend(lock(&self.irregular).get(name).into_iter().flatten().cloned());
        keys
    }

    /// For each name, the keys in `source` that get it.
    pub fn origins(&self, source: &mut Client, names: &[Key]) -> Result<Vec<Vec<Key>>> {
        let candidates = |name: &Key| {
            let mut keys = self.declared_origins(name);
            let stays = !keys.contains(name)
                && self
                    .move_of(name.clone(), &mut Problems::default())
                    .is_some_and(|(one, _)| one.target_key == *name);
            keys.extend(stays.then(|| name.clone()));
            keys
        };
        existing(source, names.iter().map(candidates).collect())
    }
}

/// Each list without the keys that do not exist.
pub fn existing(client: &mut Client, mut lists: Vec<Vec<Key>>) -> Result<Vec<Vec<Key>>> {
    let mut replies =
        client.query::<bool, _, _>(lists.iter().flatten().map(|key| (key, ("EXISTS", key))))?.into_iter();
    lists.iter_mut().for_each(|keys| keys.retain(|_| replies.next() == Some(true)));
    Ok(lists)
}
