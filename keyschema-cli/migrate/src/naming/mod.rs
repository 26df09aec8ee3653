//! Maps source keys to target keys, and back.

pub mod java;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Mutex,
};

use anyhow::Result;
use keyschema_compiler::analysis::mapping::{Gap, Hazard, Mapped, Mapping};
use keyschema_runtime::slot;
use keyschema_server::{Client, Key, lock};

use crate::{
    lock::LOCK_KEY,
    problems::{Problem, Problems},
    value::Move,
};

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

fn is_scratch(key: &[u8]) -> bool {
    let is_tag =
        |tag: &[u8]| matches!(tag, [b'{', digits @ .., b'}'] if digits.iter().all(u8::is_ascii_digit));
    key.strip_suffix(SCRATCH_SUFFIX).is_some_and(|rest| {
        (MIN_TAG_LEN..=rest.len().min(MAX_TAG_LEN))
            .any(|len| is_tag(&rest[..len]) || is_tag(&rest[rest.len() - len..]))
    })
}

/// A short text that stands for `bytes` in the lock.
pub fn digest(bytes: &[u8]) -> String {
    const DIGITS: usize = 16;
    sha1_smol::Sha1::from(bytes).digest().to_string()[..DIGITS].to_owned()
}

/// Whether `key` is one that only `migrate` writes.
pub fn is_own(key: &[u8]) -> bool {
    key == LOCK_KEY.as_bytes() || is_scratch(key)
}

/// Keys that differ only in the header of a draft's pattern do not exist, since the header follows from the text.
fn drops_java_header(hazard: &Hazard<'_>) -> bool {
    matches!(hazard, Hazard::OneName { dropped: Some("java_header"), .. })
}

pub struct Naming<'a> {
    pub mapping: Mapping<'a>,
    unwraps_java_keys: bool,
    has_key_values: bool,
    /// By old family, whether its keys are known not to clash.
    isolated: Vec<bool>,
    /// By target key, the source keys seen so far that `regular_origins` does not find.
    irregular: Mutex<HashMap<Key, BTreeSet<Key>>>,
}

impl<'a> Naming<'a> {
    pub fn new(mapping: Mapping<'a>, unwraps_java_keys: bool) -> Self {
        let unwraps_java_keys = unwraps_java_keys || mapping.hazards().iter().any(drops_java_header);
        let has_key_values = mapping.has_key_values() && mapping.renames_any();
        Self {
            isolated: mapping.isolated_families(),
            mapping,
            unwraps_java_keys,
            has_key_values,
            irregular: Mutex::default(),
        }
    }

    /// The reasons to refuse that follow from the schemas alone.
    pub fn hazards(&self) -> Vec<String> {
        let mut hazards = self.mapping.hazards();
        // A plain name fits the old pattern too, with an empty header. `chain` judges each stored key.
        if hazards.iter().any(drops_java_header) {
            hazards.retain(|hazard| !drops_java_header(hazard) && !matches!(hazard, Hazard::Chain { .. }));
        }
        BTreeSet::from_iter(hazards.iter().map(|hazard| hazard.to_string())).into_iter().collect()
    }

    /// A digest for each way in which keys are renamed.
    pub fn digests(&self) -> BTreeSet<String> {
        let renames =
            self.mapping.signature().into_iter().chain(self.unwraps_java_keys.then(|| "java".to_owned()));
        renames.map(|rename| digest(rename.as_bytes())).collect()
    }

    /// Whether `key` loses a Java header.
    pub fn unwraps(&self, key: &[u8]) -> bool {
        self.unwraps_java_keys && java::unwrapped(key).is_some()
    }

    /// `name` as the schemas rename it, for a name in a value.
    pub fn renamed(&self, name: Key) -> Key {
        if let Mapped::To(new_name) = self.mapping.map(&name) { new_name } else { name }
    }

    /// Like `Mapping::trace`, but right for a serialized Java string too.
    fn trace(&self, key: &[u8]) -> (Option<usize>, Mapped<'a>) {
        let (family, mapped) = self.mapping.trace(key);
        let Some(text) = java::unwrapped(key) else { return (family, mapped) };
        match mapped {
            Mapped::To(name) if java::has_header_inside(&name) => {
                (family, Mapped::Stranded(Gap::Value("java_header")))
            }
            Mapped::To(name) => {
                let name = java::mended(&name).unwrap_or(name);
                (
                    family,
                    Mapped::To(java::unwrapped(&name).filter(|_| self.unwraps_java_keys).unwrap_or(name)),
                )
            }
            Mapped::Undeclared if self.unwraps_java_keys => match self.mapping.trace(&text) {
                (_, Mapped::Undeclared) => (None, Mapped::To(text)),
                declared => declared,
            },
            _ => (family, mapped),
        }
    }

    /// The move of `key`. `None` for a key of our own, and for one that cannot be mapped, which is added to `problems`.
    pub fn move_of(&self, key: &[u8], problems: &mut Problems) -> Option<Move> {
        let (family, mapped) = self.trace(key);
        let to = |target_key: Key| {
            let holds_keys = self.has_key_values && self.mapping.holds_keys(family, &target_key);
            Some(Move { source_key: key.to_vec(), target_key, family, holds_keys })
        };
        let (problem, detail) = match mapped {
            _ if is_own(key) => return None,
            Mapped::To(target_key) => return to(target_key),
            Mapped::Undeclared => return to(key.to_vec()),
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
        problems.add(problem, key, detail);
        None
    }

    pub fn moves(&self, keys: &[Key], problems: &mut Problems) -> Vec<Move> {
        keys.iter().filter_map(|key| self.move_of(key, problems)).collect()
    }

    fn leads_to(&self, key: &[u8], target_key: &[u8]) -> bool {
        self.move_of(key, &mut Problems::default()).is_some_and(|mv| mv.target_key == target_key)
    }

    fn is_isolated(&self, mv: &Move) -> bool {
        !self.unwraps_java_keys
            && mv.family.is_some_and(|family| self.isolated[family])
            && java::unwrapped(&mv.source_key).is_none()
    }

    /// The hazard, if the new name of a key would be taken for an old one.
    pub fn chain(&self, mv: &Move) -> Option<Hazard<'a>> {
        let Move { source_key, target_key, .. } = mv;
        let hazard = if self.is_isolated(mv) { None } else { self.mapping.chain(source_key, target_key) };
        hazard.filter(|_| !self.unwraps(source_key) || !self.leads_to(target_key, target_key))
    }

    /// Like `Mapping::origins`, but with serialized Java strings.
    fn regular_origins(&self, target_key: &[u8]) -> Vec<Key> {
        let mut keys = self.mapping.origins(target_key);
        if self.unwraps_java_keys {
            let wrapped = keys.iter().map(Vec::as_slice).chain([target_key]).filter_map(java::wrapped);
            keys.extend(Vec::from_iter(wrapped));
            keys.extend(self.mapping.origins_given(target_key, java::wrapped(b"").as_deref()));
            keys.extend(java::wrapped(target_key).iter().flat_map(|name| self.mapping.origins(name)));
        } else if java::unwrapped(target_key).is_none() {
            return keys;
        }
        let keys = BTreeSet::from_iter(keys.into_iter().map(|key| java::mended(&key).unwrap_or(key)));
        keys.into_iter().filter(|key| self.leads_to(key, target_key)).collect()
    }

    /// Remembers `mv` if its source key cannot be found from its target key, so that `origins` can. Returns the other
    /// source keys that would get the same target key, whether they exist or not.
    pub fn register(&self, mv: &Move) -> Vec<Key> {
        if self.is_isolated(mv) {
            return Vec::new();
        }
        let Move { source_key, target_key, .. } = mv;
        let mut keys = self.regular_origins(target_key);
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

    /// For each target key, the keys in `source` that map to it.
    pub fn origins(&self, source: &mut Client, target_keys: &[Key]) -> Result<Vec<Vec<Key>>> {
        let candidates = |target_key: &Key| {
            let mut keys = self.regular_origins(target_key);
            keys.extend(lock(&self.irregular).get(target_key).into_iter().flatten().cloned());
            if !keys.contains(target_key) && self.leads_to(target_key, target_key) {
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
