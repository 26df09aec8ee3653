//! The typed key.

use crate::{KeyError, TextFamily, bytes::Bytes};
use alloc::{string::String, vec::Vec};
use core::{borrow::Borrow, cmp::Ordering, fmt, hash, marker::PhantomData};

/// A Redis key of the family `F`, made by a constructor that a schema generated.
///
/// It holds up to 62 bytes without allocating, and compares, sorts and hashes as its bytes do.
/// `Display` replaces bytes that are not UTF-8, which only a `raw` field can bring in.
pub struct Key<F> {
    // `keyschema` uses the fields directly, since a debug build compiles each generic function that it
    // calls once for every family.
    #[doc(hidden)]
    pub __bytes: Bytes,
    #[doc(hidden)]
    pub __family: PhantomData<fn() -> F>,
}

/// Gives `bytes` a family.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn key<F>(bytes: Bytes) -> Key<F> {
    Key { __bytes: bytes, __family: PhantomData }
}

/// The same for a value that may be refused. `map` or `?` would be further generic functions.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn checked_key<F>(bytes: Result<Bytes, KeyError>) -> Result<Key<F>, KeyError> {
    match bytes {
        Ok(bytes) => Ok(Key { __bytes: bytes, __family: PhantomData }),
        Err(error) => Err(error),
    }
}

impl<F> Key<F> {
    /// The key as Redis gets it.
    #[inline]
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.__bytes
    }

    /// The key as text.
    #[must_use]
    pub fn as_str(&self) -> &str
    where
        F: TextFamily,
    {
        // Patterns are text, and so are the values of all fields but `raw` ones.
        self.to_str().unwrap_or_default()
    }

    /// The key as text, unless a `raw` field has put other bytes in it.
    #[must_use]
    pub fn to_str(&self) -> Option<&str> {
        str::from_utf8(&self.__bytes).ok()
    }

    pub(crate) fn into_family<Other>(self) -> Key<Other> {
        Key { __bytes: self.__bytes, __family: PhantomData }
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
        Self { __bytes: self.__bytes.clone(), __family: PhantomData }
    }
}

impl<F> PartialEq for Key<F> {
    fn eq(&self, other: &Self) -> bool {
        self.__bytes == other.__bytes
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
        self.__bytes.hash(state);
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
        f.debug_tuple("Key").field(&self.__bytes).finish()
    }
}
