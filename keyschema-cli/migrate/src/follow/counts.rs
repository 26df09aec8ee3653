//! Uses INFO commandstats to detect writes that CLIENT TRACKING does not report.

use anyhow::Result;
use keyschema_compiler::analysis::commands::Command;

use keyschema_server::{Client, Snapshot};

/// These change a stream's groups or settings, which tracking does not always report.
pub const GROUP_COMMANDS: &[&str] = &[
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
const OWN_COMMANDS: &str = "append eval expire hpexpireat hset json.set persist pexpireat rename restore rpush sadd subscribe unlink xadd xcfgset xclaim xdel xgroup xsetid xtrim zadd";

/// The number of calls, as a line for each node and command. `None` if a node does not report them.
#[derive(Clone, Default)]
pub struct Counts(Option<Vec<String>>);

fn command_of(line: &str) -> &str {
    line.split_once("cmdstat_").and_then(|(_, rest)| rest.split([':', '|']).next()).unwrap_or_default()
}

impl Counts {
    /// Reads the nodes of `snapshot`, or the current nodes if that fails.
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

    fn lines_for(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.0.iter().flatten().filter(|line| is_wanted(command_of(line))).cloned().collect()
    }

    /// Whether one of `commands` is seen to have run since `earlier`.
    pub fn has_run(&self, commands: &[&str], earlier: &Self) -> bool {
        let is_wanted = |name: &str| commands.contains(&name);
        self.lines_for(is_wanted) != earlier.lines_for(is_wanted)
    }

    /// The counts of the write commands that `migrate` never sends.
    pub fn foreign_writes(&self) -> Vec<String> {
        let writes = |name: &str| {
            Command::named(name.as_bytes())
                .is_some_and(|command| !command.is_read_only && !command.keys.is_empty())
        };
        self.lines_for(|name| {
            name.starts_with("flush") || (writes(name) && !OWN_COMMANDS.split(' ').any(|own| own == name))
        })
    }
}
