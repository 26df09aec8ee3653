//! What commands do with stored values: which arguments are values, which change one in place, and which drop a TTL.

use super::Command;

/// What an argument is to the key before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A key.
    Key,
    /// What a string holds, a member, or a hash's value.
    Value,
    /// A score, or a time or an amount that may have a fraction.
    Number,
    /// A whole time or amount.
    Integer,
    /// A bound on scores, which may be text such as `(5`.
    Bound,
    /// Anything else.
    Other,
}

/// The roles of arguments that follow each other.
#[derive(Debug, Default)]
pub struct Run {
    /// One for each argument.
    pub fixed: Vec<Role>,
    /// Those that then repeat to the end of the command.
    pub repeated: Vec<Role>,
}

/// The roles of a command's arguments. Empty if none is a value or a number.
#[derive(Debug, Default)]
pub struct Roles {
    /// From the first argument on.
    pub leading: Run,
    /// After these keywords.
    pub keywords: Vec<(&'static str, Run)>,
}

/// What a value must be for a command to change it in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Change {
    Integer,
    Float,
    Text,
    Bits,
}

impl Roles {
    pub(super) fn from_column(column: &'static str) -> Option<Self> {
        let mut words = column.split(' ');
        let leading = Run::from_letters(words.next()?)?;
        let keyword = |word: &'static str| {
            word.split_once('=').and_then(|(word, letters)| Some((word, Run::from_letters(letters)?)))
        };
        Some(Self { leading, keywords: words.map(keyword).collect::<Option<_>>()? })
    }
}

impl Run {
    fn from_letters(letters: &str) -> Option<Self> {
        let role = |letter| match letter {
            'k' => Some(Role::Key),
            'v' => Some(Role::Value),
            'n' => Some(Role::Number),
            'i' => Some(Role::Integer),
            'b' => Some(Role::Bound),
            '_' => Some(Role::Other),
            _ => None,
        };
        let roles = |letters: &str| letters.chars().map(role).collect::<Option<_>>();
        let (fixed, repeated) = letters.split_once('*').unwrap_or((letters, ""));
        Some(Self { fixed: roles(fixed)?, repeated: roles(repeated)? })
    }
}

impl Command {
    /// How it changes a value in place, if it does. `has` tells whether the call has a keyword.
    pub fn change(&self, has: impl Fn(&str) -> bool) -> Option<Change> {
        Some(match self.name {
            "INCREX" if has("BYFLOAT") => Change::Float,
            "INCR" | "INCRBY" | "INCREX" | "DECR" | "DECRBY" | "HINCRBY" => Change::Integer,
            "INCRBYFLOAT" | "HINCRBYFLOAT" => Change::Float,
            "APPEND" | "SETRANGE" => Change::Text,
            "SETBIT" | "BITFIELD" | "BITOP" | "PFADD" | "PFMERGE" => Change::Bits,
            _ => return None,
        })
    }

    /// Whether it copies values from one of its keys to another.
    pub fn moves_values(&self) -> bool {
        self.keys.len() > 1 && !self.is_read_only
    }

    /// Whether it writes its key number `index` anew, which drops a TTL unless an option gives one.
    pub fn replaces_key(&self, index: usize) -> bool {
        match self.name {
            "SET" | "SETNX" | "GETSET" | "MSET" | "MSETNX" | "RESTORE" => true,
            "SORT" | "GEORADIUS" | "GEORADIUSBYMEMBER" => index == 1,
            name => index == 0 && (name == "BITOP" || (name.ends_with("STORE") && self.moves_values())),
        }
    }
}
