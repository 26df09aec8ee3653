//! The typed key.

use crate::bytes::Bytes;
use alloc::{string::String, vec::Vec};
use core::{borrow::Borrow, cmp::Ordering, fmt, hash, marker::PhantomData};

/// A Redis key of the family `F`, made by a constructor that a schema generated.
///
/// It holds up to 62 bytes without allocating, and compares, sorts and hashes as its bytes do.
/// `Display` replaces bytes that are not UTF-8, which only a `raw` field can bring in.
pub struct Key<F> {
    bytes: Bytes,
    family: PhantomData<fn() -> F>,
}

/// Joins `parts` into a key.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn key<F>(parts: &[&[u8]]) -> Key<F> {
    Key { bytes: Bytes::concat(parts), family: PhantomData }
}

impl<F> Key<F> {
    /// The key as Redis gets it.
    #[inline]
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The cluster slot that the key lives in.
    #[inline]
    #[must_use]
    pub fn slot(&self) -> u16 {
        crate::slot(self.as_bytes())
    }
}

impl<F> Clone for Key<F> {
    fn clone(&self) -> Self {
        Self { bytes: self.bytes.clone(), family: PhantomData }
    }
}

impl<F> PartialEq for Key<F> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl<F> Eq for Key<F> {}

impl<F> PartialOrd for Key<F> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<F> Ord for Key<F> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl<F> hash::Hash for Key<F> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl<F> AsRef<[u8]> for Key<F> {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<F> Borrow<[u8]> for Key<F> {
    fn borrow(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<F> From<Key<F>> for Vec<u8> {
    fn from(key: Key<F>) -> Self {
        key.as_bytes().to_vec()
    }
}

impl<F> fmt::Display for Key<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self.as_bytes()))
    }
}

impl<F> fmt::Debug for Key<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.bytes).finish()
    }
}
