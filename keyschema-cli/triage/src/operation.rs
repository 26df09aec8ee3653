//! The keys of one command, transaction or script.

use std::ops::Range;

use keyschema_compiler::analysis::commands::Command;
pub use keyschema_compiler::analysis::commands::Substitute;
use serde::{Deserialize, Serialize};

use crate::shapes::ShapeId;

/// What is wrong with an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    Command,
    Transaction,
    /// A script's declared keys cross slots.
    ScriptKeys,
    /// A script touches a key outside the slot of those that it declares.
    UndeclaredKey,
    /// A transaction is in one slot, but a key that it watches is in another.
    Watch,
    /// The user's client has no MULTI on a cluster.
    AnyTransaction,
    OtherDatabase,
    /// A subscription to keyspace notifications, which each node sends only for its own keys.
    Notifications,
    /// A call of a script or function with the flag `no-cluster`.
    NoCluster,
    /// This and `WrongType` are reported only with `--strict`.
    NotInSchema,
    WrongType,
}

impl Failure {
    pub fn fails_on_a_cluster(self) -> bool {
        !matches!(self, Self::NotInSchema | Self::WrongType)
    }

    /// Whether its keys need one slot.
    pub fn is_about_slots(self) -> bool {
        self.fails_on_a_cluster()
            && !matches!(self, Self::OtherDatabase | Self::Notifications | Self::NoCluster)
    }
}

/// How a key comes to be in an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Used,
    /// It is in a script's KEYS, and the script has not touched it.
    OnlyDeclared,
    /// The same, and the script has passed it on as something else, such as the name of a field.
    Argument,
    /// A script touches it, and it is not in KEYS.
    Undeclared,
}

/// A key of an operation.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub slot: u16,
    pub shape: ShapeId,
    pub role: Role,
}

#[derive(Clone)]
struct Stored {
    bytes: Range<u32>,
    shape: ShapeId,
    slot: u16,
    role: Role,
}

/// The distinct keys that a cluster requires to be in one slot. A huge operation keeps only its first keys and the
/// first key in another slot; `crosses_slots` still covers them all.
#[derive(Clone, Default)]
pub struct Operation {
    bytes: Vec<u8>,
    keys: Vec<Stored>,
    pub crosses_slots: bool,
    /// Keys were dropped or shortened to fit the limits.
    pub is_truncated: bool,
    /// Without duplicates.
    pub commands: Vec<&'static Command>,
    /// The digest or function name, if it is a script's call.
    pub script: Vec<u8>,
}

const MAX_KEYS: usize = 256;
const MAX_BYTES: usize = 16 << 10;
pub const MAX_KEY_BYTES: usize = 1024;

impl Operation {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.keys.clear();
        self.commands.clear();
        self.script.clear();
        (self.crosses_slots, self.is_truncated) = (false, false);
    }

    pub fn add_command(&mut self, command: &'static Command) {
        if !self.commands.iter().any(|known| std::ptr::eq(*known, command)) {
            self.commands.push(command);
        }
    }

    pub fn add_key(&mut self, Key { bytes, slot, shape, role }: Key<'_>) {
        let (kept, all) = (&bytes[..bytes.len().min(MAX_KEY_BYTES)], &self.bytes);
        if let Some(known) = self.keys.iter_mut().find(|known| known.slot == slot && known.of(all) == kept) {
            if matches!(known.role, Role::OnlyDeclared | Role::Argument) && role != Role::OnlyDeclared {
                known.role = Role::Used;
            }
            return;
        }
        let is_first_crossing = !self.crosses_slots && self.slot().is_some_and(|first| first != slot);
        self.crosses_slots |= is_first_crossing;
        let is_kept = is_first_crossing || (self.keys.len() < MAX_KEYS && self.bytes.len() < MAX_BYTES);
        self.is_truncated |= !is_kept || kept.len() < bytes.len();
        if is_kept {
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(kept);
            self.keys.push(Stored { bytes: start..self.bytes.len() as u32, shape, slot, role });
        }
    }

    /// Notes which of a script's untouched keys are `is_argument`.
    pub fn mark_arguments(&mut self, is_argument: impl Fn(&[u8]) -> bool) {
        for key in self.keys.iter_mut().filter(|key| key.role == Role::OnlyDeclared) {
            if is_argument(key.of(&self.bytes)) {
                key.role = Role::Argument;
            }
        }
    }

    /// Adds the keys of `other`.
    pub fn absorb(&mut self, other: &Self) {
        for key in other.keys() {
            self.add_key(Key { role: Role::Used, ..key });
        }
        self.is_truncated |= other.is_truncated;
    }

    /// The slot of the first key.
    pub fn slot(&self) -> Option<u16> {
        self.keys.first().map(|key| key.slot)
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = Key<'_>> {
        self.keys.iter().map(|key| Key {
            bytes: key.of(&self.bytes),
            slot: key.slot,
            shape: key.shape,
            role: key.role,
        })
    }

    /// Roughly the memory that it takes to keep and to plan with.
    pub fn size(&self) -> usize {
        300 + 2 * self.bytes.len() + 200 * self.keys.len()
    }

    /// It is a script's call with nothing in KEYS, which a client sends to any node.
    pub fn declares_no_key(&self) -> bool {
        self.keys.first().is_some_and(|key| key.role == Role::Undeclared)
    }

    pub fn substitute(&self, failure: Option<Failure>) -> Option<Substitute> {
        match (&self.commands[..], failure) {
            ([only], None | Some(Failure::Command)) => only.across_slots().map(|advice| advice.substitute),
            _ => None,
        }
    }
}

impl Stored {
    fn of<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.bytes.start as usize..self.bytes.end as usize]
    }
}
