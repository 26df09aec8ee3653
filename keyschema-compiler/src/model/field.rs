//! Fields, and the values they take.

use std::borrow::Cow;

use keyschema_runtime::__private::{self as runtime, Format, StrRules};

use super::FieldType;
use crate::{diagnostic::At, syntax::Declaration};

#[derive(Debug)]
pub(crate) struct Field {
    pub name: At<String>,
    pub declared: FieldType,
    pub kind: FieldKind,
    pub doc: Option<String>,
    /// The `example`, encoded as in a key.
    pub declared_example: Option<Vec<u8>>,
    pub declared_cardinality: Option<u64>,
    pub clock: bool,
    pub owns_keys: bool,
    /// The path of the user's own type for its values.
    pub newtype: Option<String>,
    /// For an enum, the name of each of its values.
    pub value_names: Vec<At<String>>,
    /// Its names in the previous schema.
    #[cfg_attr(not(feature = "reports"), expect(dead_code, reason = "only `diff` reads it"))]
    pub was: Vec<At<String>>,
    pub declaration: Declaration,
}

/// Which values a field has, and how they are written. No `match` on this has a `_` arm, so that a new
/// kind fails to compile until it is handled everywhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FieldKind {
    Integer(Integer),
    Uuid,
    Ip,
    Enum { values: Vec<Cow<'static, str>> },
    Str(StrField),
    Escaped { separator: u8 },
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Integer {
    pub max: u128,
    pub signed: bool,
    pub pad: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StrField {
    pub chars: Chars,
    pub min_len: u32,
    pub max_len: Option<u32>,
    pub reserved: Vec<Cow<'static, str>>,
}

/// A set of characters. It never holds a brace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Chars {
    /// Bit `n` is set if the ASCII character `n` is in the set.
    pub ascii: u128,
    /// Sorted, disjoint and inclusive ranges.
    pub beyond_ascii: Vec<(char, char)>,
}

impl Chars {
    /// The characters in `ranges` or, if `negated`, all others.
    pub fn new(ranges: &[(char, char)], negated: bool) -> Self {
        let holds = |character: char| {
            ranges.iter().any(|&(first, last)| (first..=last).contains(&character)) != negated
        };
        let allowed = (0..128_u8).filter(|&byte| byte != b'{' && byte != b'}' && holds(byte.into()));
        let ascii = allowed.fold(0, |set, byte| set | 1 << byte);

        // Membership changes only at the ranges' ends.
        let after = |last: char| (last..=char::MAX).nth(1);
        let mut starts: Vec<char> =
            ranges.iter().flat_map(|&(first, last)| [Some(first), after(last)]).flatten().collect();
        starts.retain(|start| !start.is_ascii());
        starts.push('\u{80}');
        starts.sort_unstable();
        starts.dedup();
        let end = |index: usize| {
            starts.get(index + 1).and_then(|&next| ('\0'..next).next_back()).unwrap_or(char::MAX)
        };
        let held = starts.iter().enumerate().filter(|&(_, &start)| holds(start));
        Self { ascii, beyond_ascii: held.map(|(index, &start)| (start, end(index))).collect() }
    }

    /// This set in the syntax of the `chars` property, as in `a-z0-9`.
    pub fn spell(&self) -> String {
        let negated = self.beyond_ascii == [('\u{80}', char::MAX)];
        // `-` means itself only at an end, and `^` anywhere but first. So the set of `^` alone can be
        // written only as the opposite of all else.
        if self.ascii == 1 << b'^' && self.beyond_ascii.is_empty() {
            return format!("^\0-]_-{}", char::MAX);
        }
        let is_listed = |byte: u8| (self.ascii >> byte & 1 == 1) != negated;
        let mut ranges: Vec<(char, char)> = Vec::new();
        for character in (0..128).filter(|&byte| is_listed(byte) && !b"-^".contains(&byte)).map(char::from) {
            let continues = |last: char| {
                character.is_ascii_alphanumeric()
                    && last.is_ascii_alphanumeric()
                    && last as u8 + 1 == character as u8
            };
            match ranges.last_mut() {
                Some((_, last)) if continues(*last) => *last = character,
                _ => ranges.push((character, character)),
            }
        }
        // A `[` at the start would look like a regular expression.
        if !negated && ranges.first() == Some(&('[', '[')) {
            ranges.rotate_left(1);
        }
        ranges.extend(self.beyond_ascii.iter().filter(|_| !negated));
        let last_two = if ranges.is_empty() && !negated { b"-^" } else { b"^-" };
        let listed = ranges
            .into_iter()
            .map(|(first, last)| if first == last { first.into() } else { format!("{first}-{last}") });
        let tail =
            last_two.iter().filter(|&&byte| is_listed(byte)).map(|&byte| String::from(char::from(byte)));
        negated.then(|| "^".to_owned()).into_iter().chain(listed).chain(tail).collect()
    }
}

impl StrField {
    pub fn rules(&self) -> StrRules<'_> {
        StrRules {
            ascii: self.chars.ascii,
            beyond_ascii: &self.chars.beyond_ascii,
            min_len: self.min_len,
            max_len: self.max_len,
            reserved: &self.reserved,
        }
    }
}

impl FieldKind {
    /// This kind as the runtime's parser describes it.
    pub fn format(&self) -> Format<'_> {
        match self {
            &Self::Integer(Integer { max, signed, pad }) => Format::Integer { max, signed, pad },
            Self::Uuid => Format::Uuid,
            Self::Ip => Format::Ip,
            Self::Enum { values } => Format::OneOf(values),
            Self::Str(field) => Format::Str(field.rules()),
            &Self::Escaped { separator } => Format::Escaped { separator },
            Self::Raw => Format::Raw,
        }
    }

    /// Encodes the value `text` as in a key: `7` as `007` with `pad = 3`. `None` if the field refuses it.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let encoded = match self {
            Self::Integer(Integer { signed: false, pad, .. }) => {
                runtime::padded(text.parse::<u128>().ok()?, *pad).to_vec()
            }
            Self::Uuid => text.to_ascii_lowercase().into(),
            Self::Ip => runtime::ip(text.parse().ok()?).to_vec(),
            Self::Escaped { separator } => runtime::escaped(text, *separator).to_vec(),
            Self::Integer(_) | Self::Enum { .. } | Self::Str(_) | Self::Raw => text.into(),
        };
        self.format().accepts(&encoded).then_some(encoded)
    }

    /// The reverse of `encode`.
    #[cfg(feature = "reports")]
    pub fn decode(&self, encoded: &[u8]) -> String {
        let text = match self {
            Self::Integer(Integer { signed: false, .. }) => {
                runtime::read::<u128>(encoded).map(|number| number.to_string())
            }
            Self::Escaped { .. } => runtime::unescape(encoded),
            Self::Integer(_) | Self::Uuid | Self::Ip | Self::Enum { .. } | Self::Str(_) | Self::Raw => None,
        };
        text.unwrap_or_else(|| String::from_utf8_lossy(encoded).into_owned())
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Str(_) | Self::Raw => self.format().accepts(b""),
            Self::Integer(_) | Self::Uuid | Self::Ip | Self::Enum { .. } | Self::Escaped { .. } => false,
        }
    }

    /// The proof that keys share a slot rests on this.
    pub fn may_hold_braces(&self) -> bool {
        match self {
            Self::Raw => true,
            Self::Integer(_)
            | Self::Uuid
            | Self::Ip
            | Self::Enum { .. }
            | Self::Str(_)
            | Self::Escaped { .. } => false,
        }
    }
}

impl Field {
    /// The text that it always stands for, if it is an enum of one value.
    #[cfg(feature = "reports")]
    pub fn only_value(&self) -> Option<&str> {
        let FieldKind::Enum { values } = &self.kind else { return None };
        values.first().filter(|_| values.len() == 1).map(AsRef::as_ref)
    }

    /// How many distinct values are live, if that is stated or follows from a small type.
    pub fn cardinality(&self) -> Option<u64> {
        self.declared_cardinality.or(match &self.kind {
            FieldKind::Enum { values } => Some(values.len() as u64),
            FieldKind::Integer(Integer { max, .. }) => (*max < 256).then_some(256),
            FieldKind::Uuid
            | FieldKind::Ip
            | FieldKind::Str(_)
            | FieldKind::Escaped { .. }
            | FieldKind::Raw => None,
        })
    }
}
