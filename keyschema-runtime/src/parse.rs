//! Reads field values back out of a key.

use crate::{encode, str_rules::StrRules};
use alloc::{borrow::Cow, collections::BTreeSet, string::String, vec::Vec};
use core::{net::IpAddr, str::FromStr};

/// 32 hex digits and four hyphens.
const UUID_LEN: usize = 36;
/// An IPv6 address in full: eight groups of four hex digits, and seven colons. It bounds a UUID too.
const MAX_IP_LEN: usize = 39;

/// The byte strings that a field can put in a key.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Format<'a> {
    Integer { max: u128, signed: bool, pad: usize },
    Uuid,
    Ip,
    OneOf(&'a [Cow<'static, str>]),
    Str(StrRules<'a>),
    Escaped { separator: u8 },
    Raw,
}

impl Format<'_> {
    /// Whether some value of the field is written exactly as `bytes`.
    pub fn accepts(&self, bytes: &[u8]) -> bool {
        let Ok(text) = str::from_utf8(bytes) else {
            return matches!(self, Self::Raw);
        };
        match *self {
            Self::Integer { max, signed, pad } => match text.strip_prefix('-') {
                Some(digits) if signed => digits.parse::<u128>().is_ok_and(|value| {
                    (1..=max + 1).contains(&value) && *encode::integer(value) == bytes[1..]
                }),
                _ => text
                    .parse::<u128>()
                    .is_ok_and(|value| value <= max && *encode::padded(value, pad) == *bytes),
            },
            Self::Uuid => {
                let fits = |(at, byte): (usize, &u8)| match at {
                    8 | 13 | 18 | 23 => *byte == b'-',
                    _ => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
                };
                bytes.len() == UUID_LEN && bytes.iter().enumerate().all(fits)
            }
            Self::Ip => text.parse::<IpAddr>().is_ok_and(|value| *encode::ip(value) == *bytes),
            Self::OneOf(values) => values.iter().any(|value| value == text),
            Self::Str(rules) => rules.refusal(text).is_none(),
            Self::Escaped { separator } => {
                unescape(bytes).is_some_and(|value| *encode::escaped(&value, separator) == *bytes)
            }
            Self::Raw => true,
        }
    }

    /// A bound on the length of a value that stands at the start of `rest`.
    fn max_len(&self, rest: &[u8]) -> usize {
        let until =
            |stop: &dyn Fn(u8) -> bool| rest.iter().position(|&byte| stop(byte)).unwrap_or(rest.len());
        match *self {
            Self::Integer { .. } => {
                until(&|byte| !byte.is_ascii_digit() && byte != b'-').min(encode::MAX_PAD)
            }
            Self::Uuid | Self::Ip => rest.len().min(MAX_IP_LEN),
            Self::OneOf(values) => rest.len().min(values.iter().map(|value| value.len()).max().unwrap_or(0)),
            Self::Str(rules) => until(&|byte| byte.is_ascii() && !rules.allows(byte.into())),
            Self::Escaped { separator } => until(&|byte| [b'{', b'}', separator].contains(&byte)),
            Self::Raw => rest.len(),
        }
    }
}

/// A piece of a pattern.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// Literal bytes.
    Text(&'a [u8]),
    /// A field, and where its value goes in the result.
    Field(usize, &'a Format<'a>),
}

/// Which value a field takes where several would fit. If both choices give the same values, the key is
/// unambiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Greed {
    Longest,
    Shortest,
}

/// The encoded values of the `N` fields that make `parts` spell `key`.
pub fn split<'k, const N: usize>(key: &'k [u8], parts: &[Part<'_>]) -> Option<[&'k [u8]; N]> {
    let mut values = [None; N];
    split_into(key, parts, Greed::Longest, &mut values).then(|| values.map(Option::unwrap_or_default))
}

/// Like [`split`], for a number of fields known only at run time.
pub fn split_into<'k>(
    key: &'k [u8],
    parts: &[Part<'_>],
    greed: Greed,
    values: &mut [Option<&'k [u8]>],
) -> bool {
    let fields = parts.iter().filter(|part| matches!(part, Part::Field(..))).count();
    // With a repeated field, whether the rest matches also depends on the values so far.
    let dead_ends = (fields == values.len()).then(BTreeSet::new);
    Splitter { values, greed, dead_ends }.matches(key, parts)
}

/// Like [`split`], for fields that only `parts` count.
pub fn field_values<'k>(key: &'k [u8], parts: &[Part<'_>], greed: Greed) -> Option<Vec<Option<&'k [u8]>>> {
    let count = |part: &Part<'_>| if let Part::Field(index, _) = part { index + 1 } else { 0 };
    let mut values = alloc::vec![None; parts.iter().map(count).max().unwrap_or(0)];
    split_into(key, parts, greed, &mut values).then_some(values)
}

struct Splitter<'v, 'k> {
    values: &'v mut [Option<&'k [u8]>],
    greed: Greed,
    /// The remaining lengths of key and pattern at which a match has failed. Without this memo, a pattern that
    /// waives `ambiguous-key` could take exponential time.
    dead_ends: Option<BTreeSet<(usize, usize)>>,
}

impl<'k> Splitter<'_, 'k> {
    fn matches(&mut self, key: &'k [u8], parts: &[Part<'_>]) -> bool {
        let Some((part, later)) = parts.split_first() else {
            return key.is_empty();
        };
        let known = match *part {
            Part::Text(text) => text,
            Part::Field(index, format) => match self.values[index] {
                Some(value) => value,
                None => return self.try_values(index, format, key, later),
            },
        };
        key.strip_prefix(known).is_some_and(|rest| self.matches(rest, later))
    }

    fn try_values(&mut self, index: usize, format: &Format<'_>, key: &'k [u8], later: &[Part<'_>]) -> bool {
        let state = (key.len(), later.len());
        if self.dead_ends.as_ref().is_some_and(|dead| dead.contains(&state)) {
            return false;
        }
        let max_len = format.max_len(key);
        for tried in 0..=max_len {
            let len = if self.greed == Greed::Longest { max_len - tried } else { tried };
            let (value, rest) = key.split_at(len);
            self.values[index] = Some(value);
            let may_follow = match later.first() {
                None => rest.is_empty(),
                Some(Part::Text(text)) => rest.starts_with(text),
                Some(Part::Field(..)) => true,
            };
            if may_follow && format.accepts(value) && self.matches(rest, later) {
                return true;
            }
        }
        self.values[index] = None;
        if let Some(dead) = &mut self.dead_ends {
            dead.insert(state);
        }
        false
    }
}

/// The value of a field whose type is read from text.
pub fn read<T: FromStr>(bytes: &[u8]) -> Option<T> {
    read_str(bytes)?.parse().ok()
}

/// The value of a `str` field.
pub fn read_str(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok()
}

/// The value of an `escaped` field.
pub fn unescape(bytes: &[u8]) -> Option<String> {
    if bytes == b"%" {
        return Some(String::new());
    }
    let mut pieces = read_str(bytes)?.split('%');
    let mut value = String::from(pieces.next()?);
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        value.push(u8::from_str_radix(hex, 16).ok()?.into());
        value.push_str(rest);
    }
    Some(value)
}
