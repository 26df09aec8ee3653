//! A key of any family.

use alloc::vec::Vec;
use core::{borrow::Borrow, cmp::Ordering, fmt, hash, ops::Deref};

use crate::{Family, Key, family::kind};

/// A key whose family is known only at run time, made by [`Key::erase`].
///
/// Keys of several families can then meet in an `if` or a list. It has the methods of a [`Key`], and
/// goes wherever one does, but no command checks its Redis type.
#[derive(Clone)]
pub struct AnyKey {
    key: Key<AnyFamily>,
    family: &'static str,
}

/// The family of the [`Key`] inside an [`AnyKey`].
#[derive(Clone, Copy, Debug)]
pub enum AnyFamily {}

impl Family for AnyFamily {
    type Kind = kind::binary<kind::unchecked>;
}

/// The name of the type `F`, without its path.
pub fn family_name<F>() -> &'static str {
    let path = core::any::type_name::<F>();
    path.rsplit("::").next().unwrap_or(path)
}

/// A key that is known to be of `family`.
pub fn any_key(bytes: &[u8], family: &'static str) -> AnyKey {
    AnyKey { key: Key { __bytes: bytes.into(), __family: core::marker::PhantomData }, family }
}

impl<F> Key<F> {
    /// The same key, without its family in its type.
    #[must_use]
    pub fn erase(self) -> AnyKey {
        AnyKey { key: self.into_family(), family: family_name::<F>() }
    }
}

impl AnyKey {
    /// The name of its family's type, for messages.
    #[must_use]
    pub fn family(&self) -> &'static str {
        self.family
    }
}

impl Deref for AnyKey {
    type Target = Key<AnyFamily>;

    fn deref(&self) -> &Self::Target {
        &self.key
    }
}

impl PartialEq for AnyKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for AnyKey {}

impl PartialOrd for AnyKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for AnyKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl hash::Hash for AnyKey {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl AsRef<[u8]> for AnyKey {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Borrow<[u8]> for AnyKey {
    fn borrow(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl From<AnyKey> for Vec<u8> {
    fn from(key: AnyKey) -> Self {
        key.key.into()
    }
}

impl fmt::Display for AnyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.key, f)
    }
}

impl fmt::Debug for AnyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.key, f)
    }
}
