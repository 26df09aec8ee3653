//! Why a value cannot go into a key.

use core::fmt;

/// A `str` field was given a value that its schema refuses.
///
/// It does not hold the value, which may be private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyError {
    pub(crate) field: &'static str,
    pub(crate) reason: KeyErrorReason,
}

impl KeyError {
    /// The field's name in the schema.
    #[must_use]
    pub fn field(&self) -> &str {
        self.field
    }

    /// What is wrong with the value.
    #[must_use]
    pub fn reason(&self) -> KeyErrorReason {
        self.reason
    }
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key field `{}` {}", self.field, self.reason)
    }
}

impl core::error::Error for KeyError {}

/// What is wrong with a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyErrorReason {
    /// It is empty.
    Empty,
    /// It has fewer bytes than this `min_len`.
    TooShort(usize),
    /// It has more bytes than this `max_len`.
    TooLong(usize),
    /// It holds this character: a brace, the separator, or one outside the field's `chars`.
    Character(char),
    /// It is one of the words in the field's `not`.
    Reserved,
}

impl fmt::Display for KeyErrorReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("is empty"),
            Self::TooShort(min) => write!(f, "is shorter than {min} bytes"),
            Self::TooLong(max) => write!(f, "is longer than {max} bytes"),
            Self::Character(brace @ ('{' | '}')) => {
                write!(f, "holds the brace {brace:?}, which could change the key's slot")
            }
            Self::Character(found) => write!(f, "holds {found:?}, which the schema does not allow there"),
            Self::Reserved => f.write_str("is a reserved word"),
        }
    }
}
