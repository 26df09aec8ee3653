//! Finds the calls of a Redis client that can cross slots.

use std::sync::LazyLock;

use keyschema_compiler::analysis::commands::Command;
use regex::bytes::Regex;

use crate::operation::Failure;

/// A call of a method whose name, whatever its case and underscores, is that of such a command.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let commands = Command::all().filter(|command| {
        command.can_cross_slots() && command.name.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    let names = commands.map(|command| command.name.to_owned());
    let aliases = ALIASES.iter().flat_map(|(own, aliases)| aliases.iter().chain([own]));
    let names = Vec::from_iter(
        names.chain(aliases.map(|alias| Vec::from_iter(alias.chars().map(String::from)).join("_?"))),
    );
    Regex::new(&format!(r"(?i-u)(?:\.|->|::)(?:{})(?:_?async)?(?:\(| do| \{{)", names.join("|")))
        .expect("it is valid")
});

/// Clients' own names for commands, in capitals and without underscores.
const ALIASES: &[(&str, &[&str])] = &[
    ("MGET", &["MULTIGET", "GETMANY", "STRINGGET"]),
    ("MSET", &["MULTISET", "SETMANY"]),
    ("MSETNX", &["MULTISETIFABSENT"]),
    ("DEL", &["DELETE", "DELETEMANY", "KEYDELETE"]),
    ("EXISTS", &["COUNTEXISTINGKEYS"]),
    ("SINTER", &["INTERSECT"]),
    ("SUNION", &["UNION"]),
    ("SDIFF", &["DIFFERENCE"]),
    ("SMOVE", &["MOVE"]),
    ("ZUNIONSTORE", &["UNIONANDSTORE"]),
    ("ZINTERSTORE", &["INTERSECTANDSTORE"]),
    ("RPOPLPUSH", &["RIGHTPOPANDLEFTPUSH"]),
    ("MULTI", &["PIPELINE", "TXPIPELINE", "TXPIPELINED", "TRANSACTION", "CREATETRANSACTION", "ATOMIC"]),
    ("EVAL", &["EVALSHA", "FCALL", "EXECUTE", "RUN", "REGISTERSCRIPT", "SCRIPTEVALUATE", "INVOKE"]),
];

/// The command of each call in `text`, with its position.
pub fn calls(text: &[u8]) -> impl Iterator<Item = (&'static str, usize)> {
    CALL.find_iter(text).filter_map(|call| {
        let name = Vec::from_iter(
            call.as_bytes()
                .split(|&byte| byte == b' ')
                .next()?
                .iter()
                .filter(|byte| byte.is_ascii_alphanumeric())
                .map(u8::to_ascii_uppercase),
        );
        let name = name.strip_suffix(b"ASYNC").unwrap_or(&name);
        let alias = ALIASES
            .iter()
            .find(|(own, aliases)| aliases.iter().chain([own]).any(|alias| alias.as_bytes() == name));
        let command = || Command::named(name).filter(|command| command.can_cross_slots());
        Some((alias.map(|(own, _)| *own).or_else(|| Some(command()?.name))?, call.start()))
    })
}

/// Whether a call of `command` can be what has failed.
pub fn can_cause(command: &str, failure: Failure, commands: impl Fn(&str) -> bool) -> bool {
    match failure {
        Failure::Transaction | Failure::AnyTransaction | Failure::Watch => {
            matches!(command, "MULTI" | "WATCH")
        }
        Failure::ScriptKeys | Failure::UndeclaredKey | Failure::NoCluster => command == "EVAL",
        _ => commands(command),
    }
}
