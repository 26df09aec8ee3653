//! The keys of one command, transaction or script.

use keyschema_compiler::commands::Command;

/// Keys that a cluster wants in one slot. Of a huge operation only the first are kept, and the
/// first that is in another slot; the verdict covers them all.
#[derive(Default)]
pub struct Operation {
    bytes: Vec<u8>,
    /// The end of each key in `bytes`, and its slot.
    keys: Vec<(usize, u16)>,
    /// The place in `keys` of the first in another slot than the first.
    pub crossing: Option<usize>,
    /// Each once.
    pub commands: Vec<&'static Command>,
}

const MOST_KEYS: usize = 256;
const MOST_BYTES: usize = 8192;
const LONGEST_KEY: usize = 1024;

impl Operation {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.keys.clear();
        self.commands.clear();
        self.crossing = None;
    }

    pub fn add_command(&mut self, command: &'static Command) {
        if !self.commands.iter().any(|known| std::ptr::eq(*known, command)) {
            self.commands.push(command);
        }
    }

    pub fn add_key(&mut self, key: &[u8], slot: u16) {
        let is_crossing = self.crossing.is_none() && self.slot().is_some_and(|first| first != slot);
        if is_crossing {
            self.crossing = Some(self.keys.len());
        }
        if is_crossing || (self.keys.len() < MOST_KEYS && self.bytes.len() < MOST_BYTES) {
            self.bytes.extend_from_slice(&key[..key.len().min(LONGEST_KEY)]);
            self.keys.push((self.bytes.len(), slot));
        }
    }

    /// Of the first key.
    pub fn slot(&self) -> Option<u16> {
        self.keys.first().map(|&(_, slot)| slot)
    }

    pub fn keys(&self) -> impl Iterator<Item = (&[u8], u16)> {
        let mut start = 0;
        self.keys.iter().map(move |&(end, slot)| (&self.bytes[std::mem::replace(&mut start, end)..end], slot))
    }
}
