//! Where each Redis command has its keys. Call sites, scripts and captured traffic all use this table,
//! through [`Command::walk`].

mod needs;
mod options;
mod roles;
mod sent;
mod substitute;
mod times;
mod walk;

use std::{collections::HashMap, sync::LazyLock};

pub use needs::{Needs, Tuples};
pub use options::{Keyword, Options, STEERING_WORDS};
pub use roles::{Change, Role, Roles, Run};
pub use sent::{Arguments, FoundKey, Unclear};
pub use substitute::{Advice, Substitute};
pub use times::TimeUnit;
pub use walk::{Hazard, Reader};

use crate::model::RedisType;

/// A row of `table.tsv` or `modules.tsv`.
#[derive(Debug)]
pub struct Command {
    /// In upper case. A subcommand follows its container after a space.
    pub name: &'static str,
    /// As in `COMMAND INFO`: the number of arguments including the name, or `-n` for at least `n`.
    pub arity: isize,
    /// The key specs, in argument order.
    pub keys: Vec<KeySpec>,
    /// Whether the next argument names a subcommand.
    pub is_container: bool,
    /// Whether a replica may run it.
    pub is_read_only: bool,
    /// Whether a script may not run it.
    pub is_noscript: bool,
    /// Which arguments require a value.
    pub needs: Needs,
    /// Which arguments are stored values, scores or times.
    pub roles: Roles,
    /// Which nodes of a cluster it is for, if several: the server's `request_policy` tip, such as `all_shards`.
    pub request_policy: Option<&'static str>,
    /// How to combine the nodes' replies: the server's `response_policy` tip, such as `agg_sum`.
    pub response_policy: Option<&'static str>,
}

/// The position and types of one run of a command's keys.
#[derive(Debug)]
pub struct KeySpec {
    /// Where the keys are among the arguments.
    pub position: KeyPosition,
    /// The types that the keys may have. Empty for types that a schema cannot name.
    pub types: Vec<RedisType>,
}

/// Positions count from the command's name, which is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum KeyPosition {
    /// One key.
    At(usize),
    /// Every `step`th argument from `first` on, but for the last `trailing`.
    Rest { first: usize, step: usize, trailing: usize },
    /// The argument at position `count` is `numkeys`, and that many keys follow it.
    Counted { count: usize, step: usize },
    /// After a keyword among the command's [`Options`].
    AfterKeyword,
}

/// The size of the stack buffer in which a name is upper-cased. Every name in the table fits.
const MAX_NAME_BYTES: usize = 48;

fn rows() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("table.tsv").lines().chain(include_str!("modules.tsv").lines());
    lines.filter(|line| !line.starts_with('#'))
}

static TABLE: LazyLock<HashMap<&'static [u8], Command>> = LazyLock::new(|| {
    rows().filter_map(Command::from_row).map(|command| (command.name.as_bytes(), command)).collect()
});

impl Command {
    /// The command called `name`, in any letter case.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        Self::look_up(&[name])
    }

    /// The subcommand `name` of this container.
    pub fn subcommand(&self, name: &[u8]) -> Option<&'static Self> {
        Self::look_up(&[self.name.as_bytes(), b" ", name])
    }

    fn look_up(words: &[&[u8]]) -> Option<&'static Self> {
        let (mut name, mut len) = ([0; MAX_NAME_BYTES], 0);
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

    /// The known command whose name is nearest to the unknown `name`, if one is near.
    pub fn nearest(name: &str) -> Option<&'static str> {
        // Stay within a module: `FT.SEARCH` is not a typo for `GEOSEARCH`.
        let module = |name: &str| name.split_once('.').map(|(module, _)| module.to_uppercase());
        let is_alike =
            |known: &&str| !known.contains(' ') && (!name.contains('.') || module(known) == module(name));
        let mut known: Vec<_> = Self::all().map(|command| command.name).filter(is_alike).collect();
        known.sort_unstable();
        crate::text::nearest(&name.to_uppercase(), known)
    }

    /// Whether it can take several keys.
    pub fn can_cross_slots(&self) -> bool {
        !matches!(self.keys[..], [] | [KeySpec { position: KeyPosition::At(_), .. }])
    }

    /// Whether it works on a server's whole keyspace, and so covers only one node of a cluster.
    pub fn is_node_local(&self) -> bool {
        matches!(self.name, "KEYS" | "SCAN" | "RANDOMKEY" | "DBSIZE" | "FLUSHDB" | "FLUSHALL")
    }

    /// Whether a script with the flag `no-writes` may not run it.
    pub fn counts_as_write(&self) -> bool {
        // Beside the writes without a key, these are the commands that a master may send on to its replicas.
        matches!(
            self.name,
            "FLUSHALL" | "FLUSHDB" | "SWAPDB" | "TRIMSLOTS" | "CLUSTER FLUSHSLOT" | "PFCOUNT" | "PUBLISH"
        ) || (!self.keys.is_empty() && !self.is_read_only)
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let (is_noscript, row) = (row.ends_with("\tnoscript"), row.trim_end_matches("\tnoscript"));
        let (row, policies) = row.split_once("\tto ").unwrap_or((row, ""));
        let mut policies = policies.split_whitespace();
        let (is_read_only, row) =
            (row.ends_with("\treads"), row.trim_end_matches("\treads").trim_end_matches("\twrites"));
        let (row, roles) = row.split_once("\ttakes ").unwrap_or((row, ""));
        let (row, needs) = row.split_once("\tneeds ").unwrap_or((row, "1"));
        let mut columns = row.split('\t');
        let (name, arity) = (columns.next()?, columns.next()?.parse().ok()?);
        let is_container = row.ends_with("\tsubcommands");
        let keys = columns.filter(|_| !is_container).map(KeySpec::from_column).collect::<Option<_>>()?;
        Some(Self {
            name,
            arity,
            keys,
            is_container,
            is_read_only,
            is_noscript,
            needs: Needs::from_column(name, needs)?,
            roles: Roles::from_column(roles)?,
            request_policy: policies.next(),
            response_policy: policies.next(),
        })
    }
}

impl KeySpec {
    fn from_column(column: &str) -> Option<Self> {
        let (position, types) = column.split_once(": ")?;
        let mut words = position.split(' ');
        let kind = words.next()?;
        let mut number = || words.next()?.parse().ok();
        let position = match kind {
            "at" => KeyPosition::At(number()?),
            "rest" => KeyPosition::Rest { first: number()?, step: number()?, trailing: number()? },
            "counted" => KeyPosition::Counted { count: number()?, step: number()? },
            "keyword" => KeyPosition::AfterKeyword,
            _ => return None,
        };
        let types = match types {
            "other" => Vec::new(),
            "stored" => RedisType::stored(),
            _ => types.split(' ').map(RedisType::from_name).collect::<Option<_>>()?,
        };
        Some(Self { position, types })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read() {
        assert_eq!(Command::all().count(), rows().count());
    }

    /// A regenerated table may bring a command whose options nobody has described yet.
    #[test]
    fn keys_after_keywords_have_options() {
        for command in Command::all() {
            let has_keywords = command.keys.iter().any(|spec| spec.position == KeyPosition::AfterKeyword);
            assert_eq!(has_keywords, command.options().is_some(), "{}", command.name);
        }
    }
}
