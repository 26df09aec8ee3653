//! How field values are written in keys. Stored data depends on every byte of this.

use crate::bytes::{Bytes, with_word};
use alloc::vec::Vec;
use core::{fmt, fmt::Write, net::IpAddr, time::Duration};

/// The widest `pad`.
pub const MAX_PAD: usize = 64;

/// In decimal.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn integer(value: impl itoa::Integer + TryInto<u64>) -> Bytes {
    const EIGHT_DIGITS: u64 = 100_000_000;
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    let (head, tail) = match value.try_into() {
        Ok(value @ ..EIGHT_DIGITS) => (value, None),
        Ok(value) if value < EIGHT_DIGITS * EIGHT_DIGITS => {
            (value / EIGHT_DIGITS, Some(value % EIGHT_DIGITS))
        }
        _ => return Bytes::concat_long(&[itoa::Buffer::new().format(value).as_bytes()]),
    };
    let head = digits_of(head);
    let zeros = (head | 1 << 56).trailing_zeros() as usize / 8;
    let words = [(head | ZEROS) >> (8 * zeros), 0, 0, 0];
    match tail {
        None => Bytes::from_words(words, 8 - zeros),
        Some(tail) => Bytes::from_words(with_word(words, 8 - zeros, digits_of(tail) | ZEROS), 16 - zeros),
    }
}

/// The eight digits of `value`, one to a byte, the first lowest. Unlike `itoa` this stays in
/// registers: it halves the number three times over, dividing all parts with one multiplication.
#[cfg_attr(not(debug_assertions), inline(always))]
fn digits_of(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    // In this range, `* 10_486 >> 20` divides by 100, and `* 103 >> 10` by 10.
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

/// In decimal, filled with zeros to at least `width` digits.
pub fn padded(value: impl itoa::Integer, width: usize) -> Bytes {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    Bytes::concat(&[&[b'0'; MAX_PAD][..width.saturating_sub(digits.len())], digits])
}

/// In lower case, hyphenated.
#[cfg(feature = "uuid")]
#[inline]
pub fn uuid(value: uuid::Uuid) -> Bytes {
    Bytes::concat(&[value.hyphenated().encode_lower(&mut [0; 36]).as_bytes()])
}

/// As `Display` writes it.
pub fn ip(value: IpAddr) -> Bytes {
    displayed(value)
}

/// For a script's argument: the shortest text that reads back as `value`.
pub fn float(value: f64) -> Bytes {
    displayed(format_args!("{value:?}"))
}

/// For a script's argument.
pub fn boolean(value: bool) -> &'static [u8] {
    if value { b"1" } else { b"0" }
}

/// `time` in units of so many `millis`. It is rounded up, since to Redis 0 means something else: delete the key
/// now, or wait for ever.
pub fn whole_units(time: Duration, millis: u16) -> u128 {
    time.as_nanos().div_ceil(1_000_000 * u128::from(millis))
}

fn displayed(value: impl fmt::Display) -> Bytes {
    struct Text(Bytes);
    impl Write for Text {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push(text.as_bytes());
            Ok(())
        }
    }
    let mut text = Text(Bytes::concat(&[]));
    // Writing to `Text` cannot fail.
    let _ = write!(text, "{value}");
    text.0
}

/// With `%XX` for `%`, braces and `separator`. The empty string is `%`, so a tag is never empty.
pub fn escaped(value: &str, separator: u8) -> Bytes {
    let needs_escape = |byte: &u8| [b'%', b'{', b'}', separator].contains(byte);
    let value = value.as_bytes();
    let len = value.len() + 2 * value.iter().filter(|byte| needs_escape(byte)).count();
    if value.is_empty() {
        return Bytes::concat(&[b"%"]);
    }
    let (mut short, mut long) = ([0; 64], Vec::new());
    let out = short.get_mut(..len).unwrap_or_else(|| {
        long.resize(len, 0);
        &mut long
    });
    let mut at = 0;
    for byte in value {
        let hex = |digit: u8| b"0123456789ABCDEF"[usize::from(digit)];
        let piece: &[u8] =
            if needs_escape(byte) { &[b'%', hex(byte >> 4), hex(byte & 15)] } else { &[*byte] };
        out[at..at + piece.len()].copy_from_slice(piece);
        at += piece.len();
    }
    Bytes::concat(&[out])
}
