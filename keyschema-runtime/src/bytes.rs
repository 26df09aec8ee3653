//! A byte string that stays off the heap while it is short.

use alloc::boxed::Box;
use core::{fmt, hash, num::NonZeroU16, ops::Deref};

/// The longest value that is not allocated. Together with its length it fills 64 bytes.
const INLINE: usize = 62;

/// The bytes of a key, or of one encoded field.
#[derive(Clone)]
pub struct Bytes(Storage);

#[derive(Clone)]
enum Storage {
    Inline(Inline),
    Heap(Box<[u8]>),
}

/// The bytes come first, and the enum's tag uses the niche of the length, so that moves copy whole words. A load
/// that spans several recent stores stalls, and such stalls are most of what building a key costs.
#[derive(Clone)]
#[repr(C)]
struct Inline {
    data: [u8; INLINE],
    len_plus_one: NonZeroU16,
}

impl Bytes {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inline(data: [u8; INLINE], len: usize) -> Self {
        Self(Storage::Inline(Inline { data, len_plus_one: NonZeroU16::MIN.saturating_add(len as u16) }))
    }

    /// The first `len` bytes of `words`, which are little-endian.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn from_words(words: [u64; 4], len: usize) -> Self {
        let mut data = [0; INLINE];
        for (target, word) in data.as_chunks_mut().0.iter_mut().zip(words) {
            *target = word.to_le_bytes();
        }
        Self::inline(data, len)
    }

    /// Joins `parts`. A short result is put together in registers, where a pattern's literal text
    /// is a constant once this is inlined.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn concat(parts: &[&[u8]]) -> Self {
        let (mut words, mut len) = ([0; 4], 0);
        for part in parts {
            if part.len() > 16 || len + part.len() > 32 {
                return Self::concat_long(parts);
            }
            words = with_word(words, len, word(&part[..part.len().min(8)]));
            if part.len() > 8 {
                words = with_word(words, len + part.len() - 8, word(&part[part.len() - 8..]));
            }
            len += part.len();
        }
        Self::from_words(words, len)
    }

    /// Joins `parts` by copying. Only the two inner functions are left as calls. If this whole function were a
    /// call, its result would go through memory, and so would the short keys that `concat` returns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn concat_long(parts: &[&[u8]]) -> Self {
        fn on_heap(parts: &[&[u8]]) -> Box<[u8]> {
            parts.concat().into()
        }
        fn in_place(parts: &[&[u8]], mut room: &mut [u8]) {
            for part in parts {
                let (target, rest) = room.split_at_mut(part.len());
                target.copy_from_slice(part);
                room = rest;
            }
        }
        let (mut data, len) = ([0; INLINE], parts.iter().map(|part| part.len()).sum());
        if len > INLINE {
            return Self(Storage::Heap(on_heap(parts)));
        }
        in_place(parts, &mut data);
        Self::inline(data, len)
    }

    /// Appends `more`.
    pub(crate) fn push(&mut self, more: &[u8]) {
        *self = Self::concat_long(&[self, more]);
    }
}

/// Up to eight bytes as a little-endian number. Four to seven are read as two halves that overlap.
#[cfg_attr(not(debug_assertions), inline(always))]
fn word(bytes: &[u8]) -> u64 {
    if let Some(all) = bytes.first_chunk() {
        u64::from_le_bytes(*all)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*first))
            | u64::from(u32::from_le_bytes(*last)) << (8 * (bytes.len() - 4))
    } else {
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// `words` with the bytes of `word` from byte `at` on. Indexing by `at` would put them in memory.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn with_word([a, b, c, d]: [u64; 4], at: usize, word: u64) -> [u64; 4] {
    let shift = at % 8 * 8;
    let (low, high) = (word << shift, word >> 1 >> (63 - shift));
    match at {
        ..8 => [a | low, b | high, c, d],
        8..16 => [a, b | low, c | high, d],
        16..24 => [a, b, c | low, d | high],
        _ => [a, b, c, d | low],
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
            Storage::Inline(inline) => &inline.data[..usize::from(inline.len_plus_one.get() - 1)],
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
