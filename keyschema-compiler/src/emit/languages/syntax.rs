//! What differs from language to language, below the level of a template.

use crate::model::{Integer, StrField};

/// What a name is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Type,
    Variant,
    Method,
    Parameter,
    /// The object that writes and reads one field.
    Codec,
    /// The constant that holds a library of functions.
    Library,
}

/// How the values of a field, or of a script's argument, are written.
pub enum Encoding<'a> {
    Integer(Integer),
    Float,
    /// With the milliseconds in its unit.
    Duration(u16),
    Bool,
    Uuid,
    Ip,
    /// With the name of its type.
    Enum(String),
    Str(&'a StrField),
    /// A script's argument, which may be any text.
    AnyText,
    Escaped(char),
    Raw,
}

pub struct Codec<'a> {
    pub name: String,
    /// The field's name in the schema, or the argument's type.
    pub label: &'a str,
    pub encoding: Encoding<'a>,
    /// With typed ids, the name of the field's own type.
    pub id: Option<String>,
}

impl Codec<'_> {
    pub fn is_u64(&self) -> bool {
        matches!(self.encoding, Encoding::Integer(integer) if integer.max == u64::MAX.into())
    }

    /// `value` as the field's own type, in a language where that is a call.
    pub fn wrapped(&self, value: String) -> String {
        self.id.as_ref().map_or_else(|| value.clone(), |id| format!("{id}({value})"))
    }

    pub fn is_raw(&self) -> bool {
        matches!(self.encoding, Encoding::Raw)
    }
}

/// A part of a key.
#[derive(Clone)]
pub enum Part {
    Text(String),
    /// An expression for an encoded value.
    Value(String),
}

pub trait Syntax {
    /// `name` is in snake_case, or for a type or a variant in PascalCase.
    fn spell(&self, role: Role, name: &str) -> String;

    /// Whether the language or the generated code needs this name for itself.
    fn is_reserved(&self, role: Role, name: &str) -> bool;

    /// The package-level name of a static member, in a language that has none: Go's `NewCart` for `Cart::new`.
    fn hoisted(&self, _owner: &str, _member: &str) -> Option<String> {
        None
    }

    fn literal(&self, text: &str) -> String;

    /// `text` made safe for a doc comment of one line.
    fn comment(&self, text: &str) -> String;

    /// Like `value_type`, but never a typed id.
    fn plain_type(&self, codec: &Codec<'_>) -> String;

    /// Like `boxed_type`, but never a typed id.
    fn plain_boxed_type(&self, codec: &Codec<'_>) -> String {
        self.plain_type(codec)
    }

    /// The type of a value that a caller gives.
    fn value_type(&self, codec: &Codec<'_>) -> String {
        codec.id.clone().unwrap_or_else(|| self.plain_type(codec))
    }

    /// The type of a value that `parse` gives, or that stands in a list.
    fn boxed_type(&self, codec: &Codec<'_>) -> String {
        codec.id.clone().unwrap_or_else(|| self.plain_boxed_type(codec))
    }

    /// The expression for the plain value of a typed id.
    fn unwrapped(&self, _codec: &Codec<'_>, id: &str) -> String {
        id.to_owned()
    }

    /// The expression for a field's value, once a key has been split into `found`.
    fn parsed(&self, codec: &Codec<'_>) -> String {
        codec.wrapped(format!("{}.in(found)", codec.name))
    }

    /// The type of a list parameter. An item is the only one of `parts`, or else a tuple or the type `record` of
    /// them all.
    fn list_type(&self, parts: &[&Codec<'_>], record: &str) -> String;

    /// The expression for a part of `item`, if that has several.
    fn part_of_item(&self, item: &str, index: usize, name: &str) -> String;

    /// The expression that makes the codec.
    fn codec(&self, codec: &Codec<'_>) -> String;

    /// A condition that is true if `value` is invalid. `None` if `encoded` checks the value itself.
    fn guard(&self, _codec: &Codec<'_>, _value: &str) -> Option<String> {
        None
    }

    /// The expression for `value` as it stands in a key, after its guard.
    fn encoded(&self, codec: &Codec<'_>, value: &str) -> String {
        format!("{}.encode({value})", codec.name)
    }

    /// Like `encoded`, for a value that is not interpolated into a string and so must be converted explicitly.
    fn encoded_alone(&self, codec: &Codec<'_>, value: &str) -> String {
        self.encoded(codec, value)
    }

    /// The expression for an encoded value stored in the parameter `prefix`, or else in the receiver.
    fn held(&self, is_in_prefix: bool, name: &str) -> String;

    fn joined(&self, parts: &[Part], as_bytes: bool) -> String;

    /// The expression for `value` as a glob that matches only itself.
    fn glob_of(&self, value: &str) -> String;

    /// The expression that picks one of `options`, each a variant and its key, by the parameter `choice`.
    fn chosen(&self, choice: &str, of_type: &str, options: &[(&str, String)]) -> String;
}

/// `text` between double quotes. `escape` spells what is not printable ASCII.
pub fn quoted(text: &str, escape: impl Fn(char) -> String) -> String {
    let spell = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".to_owned(),
        ' '..='~' => character.to_string(),
        _ => escape(character),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

/// Each of `parts` as an expression.
pub fn operands(syntax: &dyn Syntax, parts: &[Part]) -> Vec<String> {
    let operand = |part: &Part| match part {
        Part::Text(text) => syntax.literal(text),
        Part::Value(value) => value.clone(),
    };
    if parts.is_empty() { vec![syntax.literal("")] } else { parts.iter().map(operand).collect() }
}

impl Integer {
    pub(super) fn least(self) -> String {
        if self.signed { format!("-{}", self.max + 1) } else { "0".to_owned() }
    }

    pub(super) fn bits(self) -> u32 {
        self.max.count_ones() + u32::from(self.signed)
    }
}

impl StrField {
    /// The first and last code point of each range of allowed characters, without surrogates.
    pub(super) fn code_points(&self) -> String {
        let ascii = (0..128).filter(|byte| self.chars.ascii >> byte & 1 == 1).map(|byte| (byte, byte));
        let beyond = self.chars.beyond_ascii.iter().flat_map(|&(first, last)| {
            let (first, last) = (u32::from(first), u32::from(last));
            [(first, last.min(0xd7ff)), (first.max(0xe000), last)]
                .into_iter()
                .filter(|(first, last)| first <= last)
        });
        let mut ranges: Vec<(u32, u32)> = Vec::new();
        for (first, last) in ascii.chain(beyond) {
            match ranges.last_mut() {
                Some((_, end)) if *end + 1 == first => *end = last,
                _ => ranges.push((first, last)),
            }
        }
        Vec::from_iter(ranges.into_iter().map(|(first, last)| format!("{first:#x}, {last:#x}"))).join(", ")
    }

    /// `max_len`, capped to fit the 32-bit signed integer in which Java takes it.
    pub(super) fn longest(&self) -> u32 {
        self.max_len.unwrap_or(u32::MAX).min(i32::MAX as u32)
    }

    pub(super) fn reserved_words(&self, syntax: &dyn Syntax) -> String {
        Vec::from_iter(self.reserved.iter().map(|word| syntax.literal(word))).join(", ")
    }
}
