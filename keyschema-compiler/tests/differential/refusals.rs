//! `script-unsupported` must warn of just the calls that a server refuses.

use keyschema_compiler::{Source, analysis::commands::Command, check};
use test_servers::{Cluster, Server};

const SCHEMA: &str = "keys.a = '{a}'\nscripts.s = { file = 's.lua', keys = ['a'] }";

/// Redis 7.0 refuses these in a script. Later servers run them without blocking, and the table has the newest.
const BLOCKING: [&str; 7] = ["BLMOVE", "BLPOP", "BRPOP", "BRPOPLPUSH", "BZPOPMAX", "BZPOPMIN", "WAIT"];

/// Only Valkey counts these as writes, and the table follows Redis.
const WRITES_ON_VALKEY: [&str; 2] = ["CLUSTER SETSLOT", "CLUSTER SYNCSLOTS"];

/// The messages of `script-unsupported` for `script`, joined.
fn warnings(script: &str) -> String {
    let found = check([Source::new("s.toml", SCHEMA).with_neighbour("s.lua", script)]).diagnostics;
    assert!(found.iter().all(|found| found.rule.name() != "invalid-schema"), "{script}\n{found:?}");
    let unsupported = found.into_iter().filter(|found| found.rule.name() == "script-unsupported");
    unsupported.map(|found| found.message).collect()
}

/// The server's error for `script`; empty if there is none.
fn error_of(script: &str, con: &mut redis::Connection) -> String {
    let reply = redis::cmd("EVAL").arg(script).arg(1).arg("{a}").exec(con);
    reply.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn every_command_under_no_writes() {
    let server = Server::standalone(&[]);
    let con = &mut server.connect();
    let (mut compared, mut disagreements) = (0, Vec::new());
    for command in Command::all().filter(|command| !command.is_container) {
        let mut words = Vec::from_iter(command.name.split(' ').map(|word| format!("'{word}'")));
        words.resize(command.arity.unsigned_abs(), "KEYS[1]".to_owned());
        let script = format!("#!lua flags=no-writes\nredis.call({})", words.join(", "));
        let (error, warnings) = (error_of(&script, con), warnings(&script));
        let is_noscript = error.contains("not allowed from script");
        let is_other_version = error.contains("Unknown") || error.contains("Wrong number of args");
        if is_other_version
            || WRITES_ON_VALKEY.contains(&command.name)
            || (is_noscript && BLOCKING.contains(&command.name))
        {
            continue;
        }
        compared += 1;
        if is_noscript != warnings.contains("refuse in a script")
            || error.contains("Write commands are not allowed") != warnings.contains("as a write")
        {
            disagreements.push(format!("{script}\n{error}\n{warnings}"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert!(compared > 300, "{compared}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn other_databases_on_a_cluster() {
    let cluster = Cluster::start(&[]);
    let con = &mut cluster.owner(keyschema_runtime::slot("{a}")).connect();
    for (arguments, is_refused) in [
        ("'SELECT', 0", false),
        ("'select', '0'", false),
        ("'SELECT', 1", true),
        ("'SELECT', #KEYS", true),
        ("'MOVE', KEYS[1], 1", true),
        ("'SWAPDB', 0, 1", true),
        ("'COPY', KEYS[1], KEYS[1] .. 'b'", false),
        ("'COPY', KEYS[1], KEYS[1] .. 'b', 'DB', 0", false),
        ("'COPY', KEYS[1], KEYS[1] .. 'b', 'REPLACE', 'db', 2", true),
    ] {
        let script = format!("redis.call('SET', KEYS[1], 1) redis.call({arguments})");
        assert_eq!(!error_of(&script, con).is_empty(), is_refused, "{script}");
        assert_eq!(warnings(&script).contains("only database 0"), is_refused, "{script}");
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn only_valkey_has_the_global_server() {
    let server = Server::standalone(&[]);
    let is_valkey = server.run::<String>("INFO server").unwrap().contains("valkey_version");
    for script in ["server.call('GET', KEYS[1])", "local api = server or redis api.call('GET', KEYS[1])"] {
        assert_eq!(error_of(script, &mut server.connect()).is_empty(), is_valkey, "{script}");
        assert!(warnings(script).contains("only Valkey"), "{script}");
    }
    assert_eq!(warnings("local server = redis server.call('GET', KEYS[1])"), "");
}
