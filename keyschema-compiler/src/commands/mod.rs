//! Where each Redis command has its keys. Call sites, scripts and captured traffic are all read
//! through this one table.

mod options;
mod positions;

use std::{collections::HashMap, sync::LazyLock};

pub use options::{Keyword, Options};
pub use positions::{Arguments, Unclear};

use crate::RedisType;

/// A row of `table.tsv`.
#[derive(Debug)]
pub struct Command {
    /// In upper case. A subcommand follows its container after a space.
    pub name: &'static str,
    /// The number of arguments with the name's words, or minus the least number.
    pub arity: isize,
    /// In the order of the arguments.
    pub keys: Vec<KeySpec>,
    /// Whether the next argument names a subcommand.
    pub is_container: bool,
}

/// Some of a command's keys.
#[derive(Debug)]
pub struct KeySpec {
    /// Where they stand.
    pub place: Place,
    /// The types they may have. Empty for types that a schema cannot name.
    pub types: Vec<RedisType>,
}

/// Positions count from the command's name, which is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Place {
    /// One key.
    At(usize),
    /// Every `step`th argument from `first` on, but for the last `trailing`.
    Rest { first: usize, step: usize, trailing: usize },
    /// As many as the argument `count` says, right after it.
    Counted { count: usize, step: usize },
    /// After a keyword among the command's [`Options`].
    AfterKeyword,
}

static TABLE: LazyLock<HashMap<&'static [u8], Command>> = LazyLock::new(|| {
    let rows = include_str!("table.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(Command::from_row).map(|command| (command.name.as_bytes(), command)).collect()
});

impl Command {
    /// The command called `name`, in any letter case.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        Self::joined(&[name])
    }

    /// The subcommand `name` of this container.
    pub fn subcommand(&self, name: &[u8]) -> Option<&'static Self> {
        Self::joined(&[self.name.as_bytes(), b" ", name])
    }

    fn joined(words: &[&[u8]]) -> Option<&'static Self> {
        let (mut name, mut len) = ([0; 48], 0);
        for word in words {
            name.get_mut(len..len + word.len())?.copy_from_slice(word);
            len += word.len();
        }
        name[..len].make_ascii_uppercase();
        TABLE.get(&name[..len])
    }

    /// Every command and subcommand, in no order.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TABLE.values()
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let mut columns = row.split('\t');
        let (name, arity) = (columns.next()?, columns.next()?.parse().ok()?);
        let is_container = row.ends_with("\tsubcommands");
        let keys = columns.filter(|_| !is_container).map(KeySpec::from_column).collect::<Option<_>>()?;
        Some(Self { name, arity, keys, is_container })
    }
}

impl KeySpec {
    fn from_column(column: &str) -> Option<Self> {
        let (place, types) = column.split_once(": ")?;
        let mut words = place.split(' ');
        let kind = words.next()?;
        let mut number = || words.next()?.parse().ok();
        let place = match kind {
            "at" => Place::At(number()?),
            "rest" => Place::Rest { first: number()?, step: number()?, trailing: number()? },
            "counted" => Place::Counted { count: number()?, step: number()? },
            "keyword" => Place::AfterKeyword,
            _ => return None,
        };
        let types = types.split(' ').filter(|&name| name != "other").map(RedisType::from_name);
        Some(Self { place, types: types.collect::<Option<_>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read() {
        let rows = include_str!("table.tsv").lines().filter(|line| !line.starts_with('#'));
        assert_eq!(Command::all().count(), rows.count());
    }

    /// A regenerated table may bring a command whose options nobody has described yet.
    #[test]
    fn keys_after_keywords_have_options() {
        for command in Command::all() {
            let has_keywords = command.keys.iter().any(|spec| spec.place == Place::AfterKeyword);
            assert_eq!(has_keywords, command.options().is_some(), "{}", command.name);
        }
    }
}
