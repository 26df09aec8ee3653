//! Fields, and the values they take.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use keyschema_runtime::__private::{self as runtime, Format, StrRules};

use crate::{
    language::{self, ByteSet, Nfa},
    source::At,
    syntax::FieldType,
};

#[derive(Debug)]
pub(crate) struct Field {
    pub name: At<String>,
    pub declared: FieldType,
    pub kind: FieldKind,
    pub doc: Option<String>,
    /// As it stands in a key.
    pub example: Vec<u8>,
    pub declared_cardinality: Option<u64>,
    pub clock: bool,
    /// The path of its newtype.
    pub rust: Option<String>,
    /// Holds every byte that a value can hold.
    pub alphabet: ByteSet,
    pub nfa: OnceLock<Arc<Nfa>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FieldKind {
    Integer(Integer),
    Uuid,
    Ip,
    /// `variants[n]` is the Rust name of `values[n]`.
    Enum {
        variants: Vec<String>,
        values: Vec<Cow<'static, str>>,
    },
    Str(StrField),
    Escaped {
        separator: u8,
    },
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub max: u128,
    pub signed: bool,
    pub pad: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StrField {
    pub chars: Chars,
    pub min_len: u32,
    pub max_len: Option<u32>,
    pub reserved: Vec<Cow<'static, str>>,
}

/// A set of characters. It never holds a brace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chars {
    pub ascii: u128,
    /// Sorted and apart, ends included.
    pub beyond_ascii: Vec<(char, char)>,
}

impl Chars {
    /// The characters in `ranges` or, if `negated`, all others.
    pub fn new(ranges: &[(char, char)], negated: bool) -> Self {
        let holds =
            |found: char| ranges.iter().any(|&(first, last)| (first..=last).contains(&found)) != negated;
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

    /// A `chars` that stands for this set.
    pub fn spell(&self) -> String {
        let negated = self.beyond_ascii == [('\u{80}', char::MAX)];
        let is_listed = |byte: u8| (self.ascii >> byte & 1 == 1) != negated;
        let mut ranges: Vec<(char, char)> = Vec::new();
        // `-` and `^` go last, where they mean themselves.
        for character in (0..128).filter(|&byte| is_listed(byte) && !b"-^".contains(&byte)).map(char::from) {
            match ranges.last_mut() {
                Some((_, last))
                    if character.is_ascii_alphanumeric()
                        && last.is_ascii_alphanumeric()
                        && *last as u8 + 1 == character as u8 =>
                {
                    *last = character
                }
                _ => ranges.push((character, character)),
            }
        }
        ranges.extend(self.beyond_ascii.iter().filter(|_| !negated));
        let listed = ranges
            .into_iter()
            .map(|(first, last)| if first == last { first.into() } else { format!("{first}-{last}") });
        let tail = b"^-".iter().filter(|&&byte| is_listed(byte)).map(|&byte| String::from(char::from(byte)));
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
    /// How the runtime knows this kind.
    pub fn format(&self) -> Format<'_> {
        match self {
            &Self::Integer(Integer { max, signed, pad }) => Format::Integer { max, signed, pad },
            Self::Uuid => Format::Uuid,
            Self::Ip => Format::Ip,
            Self::Enum { values, .. } => Format::OneOf(values),
            Self::Str(field) => Format::Str(field.rules()),
            &Self::Escaped { separator } => Format::Escaped { separator },
            Self::Raw => Format::Raw,
        }
    }

    /// How the value that a person writes as `text` stands in a key, if the field can have it.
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
            _ => None,
        };
        text.unwrap_or_else(|| String::from_utf8_lossy(encoded).into_owned())
    }

    pub fn may_be_empty(&self) -> bool {
        !matches!(self, Self::Enum { .. }) && self.format().accepts(b"")
    }
}

impl Field {
    pub fn is_raw(&self) -> bool {
        self.kind == FieldKind::Raw
    }

    /// How many distinct values are live, if that is stated or follows from a small type.
    pub fn cardinality(&self) -> Option<u64> {
        self.declared_cardinality.or(match (&self.kind, self.declared) {
            (FieldKind::Enum { values, .. }, _) => Some(values.len() as u64),
            (_, FieldType::U8 | FieldType::I8) => Some(256),
            _ => None,
        })
    }

    /// Distinct encoded values, plain ones first. Empty only if the field has no value at all.
    pub fn plain_values(&self, wanted: usize) -> Vec<Vec<u8>> {
        let stem = self.name.value.trim_end_matches("_id");
        let written = |number: usize| match &self.kind {
            FieldKind::Integer(_) => number.to_string(),
            FieldKind::Uuid => format!("550e8400-e29b-41d4-a716-4466554400{number:02}"),
            FieldKind::Ip => format!("192.0.2.{number}"),
            FieldKind::Enum { values, .. } => values.get(number - 1).map(Cow::to_string).unwrap_or_default(),
            FieldKind::Str(_) | FieldKind::Escaped { .. } | FieldKind::Raw => format!("{stem}{number}"),
        };
        let mut values: Vec<_> =
            (1..=wanted).filter_map(|number| self.kind.encode(&written(number))).collect();
        while values.len() < wanted
            && let Some(value) = language::another_value(self.nfa(), &values)
        {
            values.push(value);
        }
        values
    }

    /// Values to try in a search for a counterexample: plain ones, then those that upset tags.
    pub fn trial_values(&self) -> Vec<Vec<u8>> {
        let awkward = ["", "}", "{a}", "{b}", "{}", "a}"]
            .into_iter()
            .filter(|value| self.kind.format().accepts(value.as_bytes()));
        self.plain_values(3).into_iter().chain(awkward.map(Vec::from)).collect()
    }

    pub fn nfa(&self) -> &Arc<Nfa> {
        self.nfa.get_or_init(|| Arc::new(Nfa::of(&self.kind)))
    }
}
