//! The check of `str` fields.

use crate::{KeyError, KeyErrorReason};
use alloc::borrow::Cow;

/// The values that a `str` field takes.
#[derive(Clone, Copy, Debug)]
pub struct StrRules<'a> {
    /// Bit `n` is set if the ASCII character `n` is allowed.
    pub ascii: u128,
    /// The allowed ranges beyond ASCII, ends included.
    pub beyond_ascii: &'a [(char, char)],
    /// In bytes.
    pub min_len: u32,
    /// In bytes.
    pub max_len: Option<u32>,
    /// The words of `not`.
    pub reserved: &'a [Cow<'static, str>],
}

impl StrRules<'_> {
    /// The bytes of `value`, if `field` may have it.
    #[inline]
    pub fn check<'v>(&self, field: &'static str, value: &'v str) -> Result<&'v [u8], KeyError> {
        match self.refusal(value) {
            None => Ok(value.as_bytes()),
            Some(reason) => Err(KeyError { field, reason }),
        }
    }

    /// Why `value` is refused, if it is.
    #[inline]
    pub fn refusal(&self, value: &str) -> Option<KeyErrorReason> {
        if value.len() < self.min_len as usize {
            return Some(match value {
                "" => KeyErrorReason::Empty,
                _ => KeyErrorReason::TooShort(self.min_len as usize),
            });
        }
        if let Some(max) = self.max_len.filter(|&max| value.len() > max as usize) {
            return Some(KeyErrorReason::TooLong(max as usize));
        }
        if !self.is_allowed_ascii(value)
            && let Some(found) = value.chars().find(|&found| !self.allows(found))
        {
            return Some(KeyErrorReason::Character(found));
        }
        self.reserved.iter().any(|word| word == value).then_some(KeyErrorReason::Reserved)
    }

    /// The usual case, without decoding and without a branch for each byte.
    #[inline]
    fn is_allowed_ascii(&self, value: &str) -> bool {
        let words = [self.ascii as u64, (self.ascii >> 64) as u64, 0, 0];
        value.bytes().fold(1, |all, byte| all & (words[usize::from(byte / 64)] >> (byte % 64))) == 1
    }

    #[inline]
    pub(crate) fn allows(&self, found: char) -> bool {
        if found.is_ascii() {
            self.ascii >> u32::from(found) & 1 == 1
        } else {
            self.beyond_ascii.iter().any(|&(first, last)| (first..=last).contains(&found))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_allowed_characters_pass() {
        for allowed in 0..128 {
            let rules =
                StrRules { ascii: 1 << allowed, beyond_ascii: &[], min_len: 1, max_len: None, reserved: &[] };
            for found in '\0'..='\u{200}' {
                let expected = (u32::from(found) != allowed).then_some(KeyErrorReason::Character(found));
                assert_eq!(rules.refusal(found.encode_utf8(&mut [0; 4])), expected);
            }
        }
    }
}
