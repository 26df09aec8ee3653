//! Tells this run's own writes from others' among those that the target's tracking reports.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{BuildHasher, RandomState},
    sync::Mutex,
};

use keyschema_server::{Key, lock};

use crate::naming::is_own;

/// It records nothing until `listen` is called.
#[derive(Default)]
pub struct Echoes(Mutex<Option<State>>, RandomState);

#[derive(Default)]
struct State {
    /// By the hash of a key, how many of our writes to it have not been reported yet.
    awaited: HashMap<u64, u32>,
    unexpected: Vec<Key>,
}

impl Echoes {
    /// Starts anew.
    pub fn listen(&self) {
        *lock(&self.0) = Some(State::default());
    }

    pub fn ignore(&self) {
        *lock(&self.0) = None;
    }

    /// Call before `keys` are written.
    pub fn expect<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>) {
        if let Some(state) = &mut *lock(&self.0) {
            for key in keys.into_iter().filter(|key| !is_own(key)) {
                *state.awaited.entry(self.1.hash_one(key)).or_default() += 1;
            }
        }
    }

    /// Call with the keys that tracking reports, and with expected ones that were not written after all.
    pub fn hear<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>) {
        let Some(state) = &mut *lock(&self.0) else { return };
        for key in keys.into_iter().filter(|key| !is_own(key)) {
            match state.awaited.entry(self.1.hash_one(key)) {
                Entry::Occupied(last) if *last.get() == 1 => _ = last.remove(),
                Entry::Occupied(mut several) => *several.get_mut() -= 1,
                Entry::Vacant(_) => state.unexpected.push(key.to_vec()),
            }
        }
    }

    /// The keys that have changed without a write of ours.
    pub fn take_unexpected(&self) -> Vec<Key> {
        lock(&self.0).as_mut().map(|state| std::mem::take(&mut state.unexpected)).unwrap_or_default()
    }

    /// Whether each write has been reported. If not, another's may have been taken for ours.
    pub fn are_all_heard(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|state| state.awaited.is_empty())
    }
}
