//! The slot function against the servers' answers, and its fast path against `crc16` alone.

use keyschema_runtime::{by_slot, slot};

/// `slots.tsv` holds keys in hex and their `CLUSTER KEYSLOT` on Redis 7.0, Redis 8.8 and Valkey 9.1.
#[test]
fn agrees_with_the_servers() {
    let rows: Vec<_> = include_str!("slots.tsv").lines().map(|row| row.split_once('\t').unwrap()).collect();
    assert_eq!(rows.len(), 310);
    for (hex, expected) in rows {
        let key: Vec<u8> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        assert_eq!(slot(&key), expected.parse::<u16>().unwrap(), "{hex}");
    }
}

fn plain_slot(key: &[u8]) -> u16 {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let len = key[open + 1..].iter().position(|&byte| byte == b'}')?;
        (len > 0).then(|| &key[open + 1..][..len])
    });
    crc16::State::<crc16::XMODEM>::calculate(tag.unwrap_or(key)) % 16384
}

#[test]
fn agrees_with_crc16_on_random_keys() {
    let mut rng = fastrand::Rng::with_seed(1);
    // The braces' neighbours in value would expose a wrong word-wise search.
    let awkward = [b'{', b'}', b'z', b'|', b'~', b'{' | 0x80, b'}' | 0x80, 0];
    for _ in 0..100_000 {
        let rarity = rng.u8(2..40);
        let key: Vec<u8> = (0..rng.usize(..90))
            .map(|_| if rng.u8(..rarity) == 0 { awkward[rng.usize(..awkward.len())] } else { rng.u8(..) })
            .collect();
        assert_eq!(slot(&key), plain_slot(&key), "{}", key.escape_ascii());
    }
}

#[test]
fn by_slot_keeps_order_and_duplicates() {
    let slots = by_slot(["{a}2", "b", "{a}1", "a", "{a}2"]);
    assert_eq!(slots.len(), 2);
    assert_eq!(slots[&15495], ["{a}2", "{a}1", "a", "{a}2"]);
    assert_eq!(slots[&3300], ["b"]);
}
