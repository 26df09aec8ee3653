//! A byte string that stays off the heap while it is short.

use alloc::boxed::Box;
use core::{fmt, hash, ops::Deref};

/// With the length and the variant, this fills 64 bytes.
const INLINE: usize = 62;

/// The bytes of a key, or of one encoded field.
#[derive(Clone)]
pub struct Bytes(Storage);

#[derive(Clone)]
enum Storage {
    Inline { len: u8, data: [u8; INLINE] },
    Heap(Box<[u8]>),
}

impl Bytes {
    /// Joins `parts`. Always inlined, so that a pattern's literal text becomes plain stores.
    #[inline(always)]
    pub fn concat(parts: &[&[u8]]) -> Self {
        let mut data = [0; INLINE];
        let mut len = 0;
        for part in parts {
            match data.get_mut(len..len + part.len()) {
                Some(room) => room.copy_from_slice(part),
                None => return Self::on_heap(parts),
            }
            len += part.len();
        }
        Self(Storage::Inline { len: len as u8, data })
    }

    #[cold]
    fn on_heap(parts: &[&[u8]]) -> Self {
        Self(Storage::Heap(parts.concat().into()))
    }

    /// Appends `more`.
    pub(crate) fn push(&mut self, more: &[u8]) {
        *self = Self::concat(&[self, more]);
    }
}

impl From<&[u8]> for Bytes {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        Self::concat(&[bytes])
    }
}

impl From<&Self> for Bytes {
    #[inline]
    fn from(bytes: &Self) -> Self {
        bytes.clone()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { len, data } => &data[..usize::from(*len)],
            Storage::Heap(data) => data,
        }
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Bytes {}

impl hash::Hash for Bytes {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(self) {
            Ok(text) => text.fmt(f),
            Err(_) => write!(f, "b\"{}\"", self.escape_ascii()),
        }
    }
}
