//! Compares at run time the slots of keys that come from anywhere.

use core::fmt;

use super::bounds::SchemaKey;
use crate::Key;

/// Two keys of one command or transaction are in different slots. Nothing was sent.
///
/// It does not hold the keys, whose values may be private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotMismatch([Seen; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Seen {
    family: &'static str,
    slot: u16,
}

impl SlotMismatch {
    /// The names of the families' types: of the first key, and of the first in another slot.
    #[must_use]
    pub fn families(&self) -> [&'static str; 2] {
        self.0.map(|key| key.family)
    }

    /// The slots of those two keys.
    #[must_use]
    pub fn slots(&self) -> [u16; 2] {
        self.0.map(|key| key.slot)
    }
}

impl fmt::Display for SlotMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, other] = self.0;
        write!(
            f,
            "the keys must share a slot, but one of `{}` is in slot {} and one of `{}` is in slot {}",
            first.family, first.slot, other.family, other.slot
        )
    }
}

impl core::error::Error for SlotMismatch {}

#[derive(Debug, Default)]
pub struct Slots {
    first: Option<Seen>,
    other: Option<Seen>,
}

impl Slots {
    pub fn schema_key<'k, F>(&mut self, key: &'k impl SchemaKey<F>) -> &'k Key<F> {
        self.see(Seen { family: key.family_name(), slot: key.typed_key().slot() });
        key.typed_key()
    }

    #[cfg(feature = "lua")]
    pub fn script<'c>(&mut self, call: &'c impl super::bounds::Script) -> &'c crate::script::Call {
        let call = call.call();
        // All keys of a call share a slot.
        if let Some(key) = call.first_key() {
            self.see(Seen { family: call.first_family, slot: crate::slot(key) });
        }
        call
    }

    fn see(&mut self, key: Seen) {
        if self.first.get_or_insert(key).slot != key.slot {
            self.other.get_or_insert(key);
        }
    }

    pub fn finish<T>(self, built: T) -> Result<T, SlotMismatch> {
        self.first.zip(self.other).map_or(Ok(built), |keys| Err(SlotMismatch(keys.into())))
    }
}
