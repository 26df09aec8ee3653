//! What the servers' counts of commands show, where tracking shows nothing.

use anyhow::Result;
use keyschema_compiler::analysis::commands::Command;

use keyschema_server::{Client, Snapshot};

/// These change a stream's groups or settings, and tracking does not always tell.
pub const OF_GROUPS: &[&str] = &[
    "xgroup",
    "xreadgroup",
    "xack",
    "xackdel",
    "xdelex",
    "xnack",
    "xclaim",
    "xautoclaim",
    "xcfgset",
    "xsetid",
];

/// The writes that `migrate` makes.
const OWN: &str = "append eval expire hpexpireat hset json.set persist pexpireat rename restore rpush sadd subscribe unlink xadd xcfgset xclaim xdel xgroup xsetid xtrim zadd";

/// A line for each node and command. `None` if a node does not tell.
#[derive(Clone, Default)]
pub struct Counts(Option<Vec<String>>);

fn command_of(line: &str) -> &str {
    line.split_once("cmdstat_").and_then(|(_, rest)| rest.split([':', '|']).next()).unwrap_or_default()
}

impl Counts {
    /// `snapshot` may be out of date.
    pub fn read(client: &mut Client, snapshot: &Snapshot) -> Result<Self> {
        let read = |snapshot: &Snapshot, client: &mut Client| {
            snapshot.counters(client, "commandstats", &["cmdstat_"])
        };
        client
            .deployment
            .clone()
            .with_retries(|| read(snapshot, client).or_else(|_| read(&Snapshot::take(client)?, client)))
            .map(Self)
    }

    pub fn are_known(&self) -> bool {
        self.0.is_some()
    }

    fn of(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.0.iter().flatten().filter(|line| is_wanted(command_of(line))).cloned().collect()
    }

    /// Whether one of `commands` is seen to have run since `earlier`.
    pub fn show(&self, commands: &[&str], earlier: &Self) -> bool {
        let is_wanted = |name: &str| commands.contains(&name);
        self.of(is_wanted) != earlier.of(is_wanted)
    }

    /// Those of the writes that only someone else can have made.
    pub fn foreign_writes(&self) -> Vec<String> {
        let writes = |name: &str| {
            Command::named(name.as_bytes())
                .is_some_and(|command| !command.is_read_only && !command.keys.is_empty())
        };
        self.of(|name| name.starts_with("flush") || (writes(name) && !OWN.split(' ').any(|own| own == name)))
    }
}
