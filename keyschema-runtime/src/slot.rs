//! Which slot a key lives in.

use alloc::{collections::BTreeMap, vec::Vec};
use crc16::{CrcType, XMODEM};

/// How many slots a cluster has.
pub const SLOTS: u16 = 16384;

/// The Redis Cluster slot of `key`, as `CLUSTER KEYSLOT` gives it.
#[inline]
#[must_use]
pub fn slot(key: impl AsRef<[u8]>) -> u16 {
    slot_of(key.as_ref())
}

#[inline]
fn slot_of(key: &[u8]) -> u16 {
    hash(tag(key).unwrap_or(key))
}

/// Groups `keys` by slot. Within a slot they keep the order in which they came.
pub fn by_slot<K: AsRef<[u8]>>(keys: impl IntoIterator<Item = K>) -> BTreeMap<u16, Vec<K>> {
    let mut slots = BTreeMap::<u16, Vec<K>>::new();
    for key in keys {
        slots.entry(slot(&key)).or_default().push(key);
    }
    slots
}

/// What stands between the first `{` and the next `}`, unless that is empty.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tag(key: &[u8]) -> Option<&[u8]> {
    let start = find(b'{', key, 0)? + 1;
    let tag = &key[start..find(b'}', key, start)?];
    (!tag.is_empty()).then_some(tag)
}

/// The index of the first `needle` from `start` on. It reads eight bytes at a time, aligned as a newly built
/// key's words were stored, so that no load spans two stores.
#[cfg_attr(not(debug_assertions), inline(always))]
fn find(needle: u8, haystack: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (mut at, mut skipped) = (start / 8 * 8, (1 << (start % 8 * 8)) - 1);
    while let Some(word) = haystack[at..].first_chunk() {
        let zeroed = (u64::from_le_bytes(*word) ^ (ONES * u64::from(needle))) | skipped;
        // The lowest bit set marks the first zero byte; higher ones may be borrows.
        let found = zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        (at, skipped) = (at + 8, 0);
    }
    (at.max(start)..haystack.len()).find(|&at| haystack[at] == needle)
}

/// The slot of a key whose hashed part is `parts`, joined.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn hash_parts(parts: &[&[u8]]) -> u16 {
    match parts {
        [only] => hash(only),
        _ => hash(&crate::bytes::Bytes::concat(parts)),
    }
}

#[inline]
fn hash(hashed: &[u8]) -> u16 {
    // `crc16` keeps the plain remainder of the bytes so far, so its state can be advanced by a
    // whole block with independent look-ups, and then handed back for the tail.
    let (blocks, mut tail) = hashed.as_chunks::<8>();
    let mut state = blocks.iter().fold(0, advance);
    if let Some((block, rest)) = tail.split_first_chunk::<4>() {
        (state, tail) = (advance(state, block), rest);
    }
    if !tail.is_empty() {
        state = XMODEM::update(state, tail);
    }
    // What `XMODEM::get` does, in two independent look-ups and without a call.
    advance(state, &[0; 2]) % SLOTS
}

/// The remainder of `state` followed by `block`, which has two to eight bytes.
#[inline]
fn advance<const N: usize>(state: u16, block: &[u8; N]) -> u16 {
    let last = u16::from_be_bytes([block[N - 2], block[N - 1]]);
    let earlier = block[..N - 2].iter().rev().copied().chain(state.to_le_bytes());
    earlier.zip(&SHIFTED).fold(last, |sum, (byte, table)| sum ^ table[usize::from(byte)])
}

/// `SHIFTED[n][byte]` is the remainder of `byte` followed by `n + 2` zero bytes.
static SHIFTED: [[u16; 256]; 8] = {
    const POLYNOMIAL: u16 = 0x1021;
    let mut tables = [[0; 256]; 8];
    let mut byte = 0;
    while byte < 256 {
        let mut remainder = (byte as u16) << 8;
        let mut bit = 0;
        while bit < 64 {
            remainder = (remainder << 1) ^ ((remainder >> 15) * POLYNOMIAL);
            tables[bit / 8][byte] = remainder;
            bit += 1;
        }
        byte += 1;
    }
    tables
};
