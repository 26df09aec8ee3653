//! Keys of every kind, and a reading of them that shares no code with `migrate`.

use std::collections::BTreeMap;

use redis::{Connection, ConnectionLike, Value, cmd};
use test_servers::Server;

/// Runs lines of words, in which `@` stands for `key`.
pub fn run(con: &mut dyn ConnectionLike, key: &[u8], lines: &str) {
    for line in lines.split("; ") {
        let words = line.split(' ').map(|word| if word == "@" { key } else { word.as_bytes() });
        redis::Cmd::new()
            .arg(Vec::from_iter(words))
            .exec(con)
            .unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

/// Small keys of every type under `thing:NAME`, and two undeclared ones.
pub fn every_kind(con: &mut dyn ConnectionLike) {
    let entries = "XADD @ 1-1 a 1; XADD @ 2-1 a 2 a 3; XADD @ 3-1 a 4; XADD @ 4-1 a 5; XADD @ 5-1 a 6";
    let read = "XGROUP CREATE @ g 0; XGROUP CREATE @ idle $; XGROUP CREATECONSUMER @ idle nobody; XREADGROUP GROUP g ann COUNT 4 STREAMS @ >";
    for (name, lines) in [
        ("text", "SET @ words EX 9000"),
        ("empty", "SET @ "),
        ("far", "SET @ 1 PXAT 9000000000000000000"),
        ("visitors", "PFADD @ a b c"),
        ("hash", "HSET @ a 1 b 2; PEXPIRE @ 7654321"),
        ("list", "RPUSH @ a b a"),
        ("set", "SADD @ 1 2 x"),
        ("zset", "ZADD @ 0.1 a -inf b 1e300 c 3 d"),
        (
            "stream",
            &format!("{entries}; {read}; XCLAIM @ g bob 0 2-1; XACK @ g 4-1; XDEL @ 3-1; XTRIM @ MINID 2"),
        ),
        ("drained", &format!("{entries}; {read}; XTRIM @ MAXLEN 0")),
        (
            "recounted",
            &format!(
                "{entries}; XGROUP CREATE @ g 0; XREADGROUP GROUP g ann COUNT 2 STREAMS @ >; XTRIM @ MAXLEN 3; XSETID @ 5-1 ENTRIESADDED 3"
            ),
        ),
        ("broad", &format!("XADD @ 1-1 a 1; XADD @ 2-1{}", " a 1".repeat(4500))),
        ("unused", "XGROUP CREATE @ g $ MKSTREAM"),
    ] {
        run(con, format!("thing:{name}").as_bytes(), lines);
    }
    for key in [&b"\xff\x00{}\n"[..], b""] {
        cmd("SET").arg(key).arg(b"\x00\xff").exec(con).unwrap();
    }
    cmd("HSET").arg("thing:wide").arg(Vec::from_iter((0..3000).map(|at| (at, at)))).exec(con).unwrap();
}

/// Keys of every type under `thing:big-TYPE`, which are too big to be restored whole.
pub fn big_keys(con: &mut dyn ConnectionLike) {
    let script = "for at = 1, 9000 do
        local value = at .. string.rep('x', 200)
        if ARGV[1] == 'hash' then redis.call('HSET', KEYS[1], at, value)
        elseif ARGV[1] == 'list' then redis.call('RPUSH', KEYS[1], value)
        elseif ARGV[1] == 'set' then redis.call('SADD', KEYS[1], value)
        elseif ARGV[1] == 'zset' then redis.call('ZADD', KEYS[1], at / 7, value)
        elseif ARGV[1] == 'stream' then redis.call('XADD', KEYS[1], at .. '-0', 'v', value)
        else redis.call('APPEND', KEYS[1], value) end
    end";
    for kind in ["hash", "list", "set", "zset", "stream", "string"] {
        cmd("EVAL").arg((script, 1, format!("thing:big-{kind}"), kind)).exec(con).unwrap();
    }
    run(
        con,
        b"thing:big-stream",
        "XGROUP CREATE @ g 0; XREADGROUP GROUP g ann COUNT 1500 STREAMS @ >; XDEL @ 1200-0; EXPIRE @ 5000",
    );
}

/// A script for the server, without keys.
pub fn eval(server: &Server, script: &str) {
    cmd("EVAL").arg((script, 0)).exec(&mut server.connect()).unwrap();
}

/// `count` strings `thing:NUMBER`, on whichever of `nodes` has each.
pub fn many(nodes: &[Server], count: u32) {
    for node in nodes {
        let mut pipe = redis::pipe();
        (0..count).for_each(|at| _ = pipe.set(format!("thing:{at}"), at));
        node.connect().req_packed_commands(&pipe.get_packed_pipeline(), 0, count as usize).unwrap();
    }
}

pub const LOCK: &str = "keyschema:migrate";

/// All keys but the lock.
pub type Snapshot = BTreeMap<Vec<u8>, String>;

pub fn snapshot<'a>(nodes: impl IntoIterator<Item = &'a Server>) -> Snapshot {
    let mut all = Snapshot::new();
    for node in nodes {
        let con = &mut node.connect();
        for key in cmd("KEYS").arg("*").query::<Vec<Vec<u8>>>(con).unwrap() {
            if key == LOCK.as_bytes() {
                continue;
            }
            let value = describe(con, &key);
            assert!(all.insert(key, value).is_none());
        }
    }
    all
}

fn describe(con: &mut Connection, key: &[u8]) -> String {
    let mut ask = |name: &str, more: &str| {
        let mut pipe = redis::pipe();
        pipe.cmd("ASKING").add_command(
            redis::Cmd::new()
                .arg(Vec::from_iter(name.split(' ')))
                .arg(key)
                .arg(Vec::from_iter(more.split_terminator(' ')))
                .take(),
        );
        con.req_packed_commands(&pipe.get_packed_pipeline(), 0, 2).unwrap().remove(1)
    };
    let list = |value: Value| value.into_sequence().unwrap();
    let sorted = |value, width| {
        let mut parts = Vec::from_iter(list(value).chunks(width).map(|part| format!("{part:?}")));
        parts.sort();
        parts.concat()
    };
    let kind: String = redis::from_redis_value(ask("TYPE", "")).unwrap();
    let contents = match kind.as_str() {
        "string" => format!("{:?}", ask("GET", "")),
        "hash" => sorted(ask("HGETALL", ""), 2),
        "set" => sorted(ask("SMEMBERS", ""), 1),
        "list" => format!("{:?}", ask("LRANGE", "0 -1")),
        "zset" => format!(
            "{:?}",
            redis::from_redis_value::<Vec<(Vec<u8>, f64)>>(ask("ZRANGE", "0 -1 WITHSCORES")).unwrap()
        ),
        "stream" => {
            // The last id, the last deleted one and the number ever added.
            let mut text = format!("{:?} {:?}", ask("XRANGE", "- +"), &list(ask("XINFO STREAM", ""))[6..12]);
            for group in list(ask("XINFO GROUPS", "")).into_iter().map(list) {
                let name: String = redis::from_redis_value_ref(&group[1]).unwrap();
                let pending = list(ask("XPENDING", &format!("{name} - + 99999"))).into_iter().map(list);
                text += &format!(
                    "{:?} {:?}",
                    &group[..8],
                    Vec::from_iter(pending.map(|entry| [0, 1, 3].map(|at| entry[at].clone())))
                );
            }
            text
        }
        _ => String::new(),
    };
    format!("{kind} {:?} {contents}", ask("PEXPIRETIME", ""))
}

/// What `before` is to become: `thing:NAME` is `thing:{NAME}:data`.
pub fn renamed(before: &Snapshot) -> Snapshot {
    let name = |key: &[u8]| {
        key.strip_prefix(b"thing:").map_or(key.to_vec(), |name| [b"thing:{", name, b"}:data"].concat())
    };
    before.iter().map(|(key, value)| (name(key), value.clone())).collect()
}

#[track_caller]
pub fn assert_same(actual: &Snapshot, expected: &Snapshot) {
    let wrong = actual.keys().chain(expected.keys()).find(|key| actual.get(*key) != expected.get(*key));
    if let Some(key) = wrong {
        panic!(
            "{}:\n{:.900}\n{:.900}",
            key.escape_ascii(),
            actual.get(key).map_or("missing", String::as_str),
            expected.get(key).map_or("missing", String::as_str)
        );
    }
}
