//! Sets of bytes.

use std::ops::{BitAnd, BitOr, Not, RangeInclusive};

use crate::model::FieldKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteSet {
    ascii: u128,
    high: u128,
}

impl ByteSet {
    pub const ALL: Self = Self { ascii: u128::MAX, high: u128::MAX };

    pub fn ascii(ascii: u128) -> Self {
        Self { ascii, high: 0 }
    }

    pub fn one(byte: u8) -> Self {
        let bit = 1 << (byte & 127);
        if byte < 128 { Self { ascii: bit, high: 0 } } else { Self { ascii: 0, high: bit } }
    }

    pub fn of(bytes: &[u8]) -> Self {
        bytes.iter().fold(Self::default(), |set, &byte| set | Self::one(byte))
    }

    pub fn range(bytes: RangeInclusive<u8>) -> Self {
        bytes.fold(Self::default(), |set, byte| set | Self::one(byte))
    }

    /// A superset of the bytes that can occur in an encoded value of `kind`.
    pub fn alphabet(kind: &FieldKind) -> Self {
        match kind {
            FieldKind::Integer(integer) => Self::of(&b"-0123456789"[usize::from(!integer.signed)..]),
            FieldKind::Uuid => Self::of(b"0123456789abcdef-"),
            FieldKind::Ip => Self::of(b"0123456789abcdef.:"),
            FieldKind::Enum { values } => Self::of(values.concat().as_bytes()),
            FieldKind::Str(field) => Self {
                ascii: field.chars.ascii,
                high: if field.chars.beyond_ascii.is_empty() { 0 } else { u128::MAX },
            },
            FieldKind::Escaped { separator } => !Self::of(&[b'{', b'}', *separator]),
            FieldKind::Raw => Self::ALL,
        }
    }

    pub fn is_empty(self) -> bool {
        self.ascii == 0 && self.high == 0
    }

    pub fn contains(self, byte: u8) -> bool {
        (if byte < 128 { self.ascii } else { self.high }) >> (byte & 127) & 1 == 1
    }

    /// The member that reads best in an example.
    pub fn plainest(self) -> Option<u8> {
        if self.is_empty() {
            return None;
        }
        let most_readable_first =
            [b'a'..=b'z', b'1'..=b'9', b'0'..=b'0', b'A'..=b'Z', b'!'..=b'~', 0xa1..=0xff, 0..=0xa0];
        most_readable_first.into_iter().flatten().find(|&byte| self.contains(byte))
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { ascii: self.ascii | other.ascii, high: self.high | other.high }
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { ascii: self.ascii & other.ascii, high: self.high & other.high }
    }
}

impl Not for ByteSet {
    type Output = Self;

    fn not(self) -> Self {
        Self { ascii: !self.ascii, high: !self.high }
    }
}
