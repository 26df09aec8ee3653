//! `command!` against a real node, for every command that takes several keys.

use std::{collections::BTreeSet, sync::Arc};

use keyschema::{KeyError, redis::command};
use redis::{Arg, Cmd, Value};
use test_servers::Cluster;

use crate::{
    Result,
    typed::{Named, Owned},
};

/// `tests/ui/refused_commands.rs` shows each with its reason.
const REFUSED: [&str; 8] =
    ["EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO", "FCALL", "FCALL_RO", "MIGRATE", "MSETEX"];

fn words(command: &Cmd) -> Vec<String> {
    command
        .args_iter()
        .filter_map(
            |arg| if let Arg::Simple(bytes) = arg { String::from_utf8(bytes.to_vec()).ok() } else { None },
        )
        .collect()
}

fn every_command(g: &Owned) -> Vec<Cmd> {
    vec![
        command!(MSET(
            g.text(1),
            "a",
            for n in 2..5 {
                (g.text(n), n)
            }
        )),
        command!(MSETNX((g.text(1), "a"), g.text(2), "b")),
        command!(MGET(
            g.text(1),
            for n in 2..4 {
                g.text(n)
            }
        )),
        command!(LCS(g.text(1), g.text(2), "LEN")),
        command!(BITOP("AND", g.text(5), g.text(1), g.text(2))),
        command!(COPY(g.text(1), g.text(6), "REPLACE")),
        command!(RENAME(g.text(6), g.text(7))),
        command!(RENAMENX(g.text(7), g.text(8))),
        command!(EXISTS(g.text(1), g.list(1))),
        command!(TOUCH(g.text(1), g.hash(1))),
        command!(DEL(g.text(8), g.set(9))),
        command!(UNLINK(g.text(5), g.zset(9))),
        command!(PFMERGE(g.text(10), g.text(11), g.text(12))),
        command!(PFCOUNT(for n in 10..13 {
            g.text(n)
        })),
        command!(WATCH(g.text(1), g.text(2))),
        command!(RPUSH(
            g.list(1),
            for n in 0..20 {
                n
            }
        )),
        command!(LMOVE(g.list(1), g.list(2), "LEFT", "RIGHT")),
        command!(BLMOVE(g.list(1), g.list(2), "LEFT", "RIGHT", 0.01)),
        command!(RPOPLPUSH(g.list(1), g.list(2))),
        command!(BRPOPLPUSH(g.list(1), g.list(2), 0.01)),
        command!(BLPOP(g.list(1), g.list(2), 0.01)),
        command!(BRPOP(
            for n in 1..3 {
                g.list(n)
            },
            0.01
        )),
        command!(LMPOP(g.list(1), g.list(2), "LEFT", "COUNT", 1)),
        command!(BLMPOP(0.01, g.list(1), g.list(2), "RIGHT")),
        command!(SORT(g.list(1), "STORE", g.list(3), "LIMIT", 0, 5, "DESC")),
        command!(SORT_RO(g.list(1), "BY", "nosort", "ALPHA")),
        command!(SADD(g.set(1), "a", "b")),
        command!(SMOVE(g.set(1), g.set(2), "a")),
        command!(SDIFF(g.set(1), g.set(2))),
        command!(SINTER(g.set(1), g.set(2))),
        command!(SUNION(g.set(1), g.set(2))),
        command!(SINTERCARD(g.set(1), g.set(2), "LIMIT", 1)),
        command!(SDIFFSTORE(g.set(3), g.set(1), g.set(2))),
        command!(SINTERSTORE(g.set(3), g.set(1), g.set(2))),
        command!(SUNIONSTORE(g.set(3), g.set(1), g.set(2))),
        command!(SORT(g.set(1), "ALPHA", "STORE", g.list(3))),
        command!(ZADD(
            g.zset(1),
            for n in 0..9 {
                (n, n)
            }
        )),
        command!(ZDIFF(g.zset(1), g.set(1), "WITHSCORES")),
        command!(ZINTER(g.zset(1), g.set(1), "AGGREGATE", "MAX")),
        command!(ZUNION(g.zset(1), g.set(1))),
        command!(ZINTERCARD(g.zset(1), g.set(1), "LIMIT", 3)),
        command!(ZDIFFSTORE(g.zset(3), g.zset(1), g.set(1))),
        command!(ZINTERSTORE(g.zset(3), g.set(1), g.set(2))),
        command!(ZUNIONSTORE(
            g.zset(3),
            g.set(1),
            for n in 1..3 {
                g.zset(n)
            },
            "WEIGHTS",
            vec![1, 2, 3]
        )),
        command!(ZRANGESTORE(g.zset(3), g.zset(1), 0, -1)),
        command!(ZMPOP(g.zset(1), g.zset(2), "MIN")),
        command!(BZMPOP(0.01, g.zset(1), g.zset(2), "MAX", "COUNT", 1)),
        command!(BZPOPMAX(g.zset(1), g.zset(2), 0.01)),
        command!(BZPOPMIN(g.zset(1), g.zset(2), 0.01)),
        command!(GEOADD(g.zset(4), 13.4, 52.5, "store")),
        command!(GEORADIUS(g.zset(4), 13.4, 52.5, 10, "km", "STORE", g.zset(5), "COUNT", 3, "ASC")),
        command!(GEORADIUSBYMEMBER(g.zset(4), "store", 10, "km", "STOREDIST", g.zset(5))),
        command!(GEOSEARCHSTORE(g.zset(5), g.zset(4), "FROMMEMBER", "store", "BYRADIUS", 10, "km")),
        command!(XGROUP("CREATE", g.stream(1), "readers", "$", "MKSTREAM")),
        command!(XGROUP("CREATE", g.stream(2), "readers", "$", "MKSTREAM")),
        command!(XREAD(
            "COUNT",
            1,
            "STREAMS",
            (g.stream(1), 0),
            for n in 2..4 {
                (g.stream(n), "0-0")
            }
        )),
        command!(XREADGROUP(
            "GROUP",
            "readers",
            "me",
            "NOACK",
            "STREAMS",
            (g.stream(1), ">"),
            (g.stream(2), ">")
        )),
        command!(OBJECT("ENCODING", g.text(1))),
        command!(MEMORY("USAGE", g.text(1), "SAMPLES", 0)),
        command!(SPUBLISH(g.channel(1), "hello")),
        command!(SSUBSCRIBE(g.channel(1), g.channel(2))),
        command!(SUNSUBSCRIBE(g.channel(1), g.channel(2))),
    ]
}

/// `multi-key-commands.tsv` lists them as Redis 7.0, Redis 8.8 and Valkey 9.1 do.
#[test]
fn every_multi_key_command_is_built_or_refused() {
    let built: BTreeSet<_> =
        every_command(&Owned::new("a")).iter().map(|command| words(command).remove(0)).collect();
    let listed: Vec<_> = include_str!("multi-key-commands.tsv")
        .lines()
        .skip(1)
        .filter_map(|row| row.split('\t').next())
        .collect();
    assert_eq!(listed.len(), 60);
    for name in listed {
        assert_ne!(built.contains(name), REFUSED.contains(&name), "{name}");
    }
    for name in REFUSED {
        assert!(include_str!("../ui/refused_commands.stderr").contains(&format!("error: {name} ")), "{name}");
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_node_accepts_them_and_finds_the_same_keys() -> Result {
    for owner in ["commands", "", "}{"] {
        let group = Owned::new(owner);
        let node = Cluster::shared().owner(group.slot());
        for command in every_command(&group) {
            let words = words(&command);
            command.query::<Value>(&mut node.connect()).map_err(|error| format!("{words:?}: {error}"))?;
            // To GETKEYS a channel is no key.
            let keys: Vec<_> = words
                .iter()
                .filter(|word| word.starts_with("t:{") && !word.contains(":channel:"))
                .cloned()
                .collect();
            if !keys.is_empty() {
                let found: Vec<String> =
                    redis::cmd("COMMAND").arg("GETKEYS").arg(&words).query(&mut node.connect())?;
                assert_eq!(found, keys, "{words:?}");
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn values_that_spell_keywords_stay_values() -> Result {
    for name in ["store", "limit", "get"] {
        let named = Named::new(name)?;
        let con = &mut Cluster::shared().owner(named.slot()).connect();
        command!(SORT(named.beside(), "STORE", named.bare(), "ALPHA", "DESC")).exec(con)?;
    }
    let group = Owned::new("keywords");
    let con = &mut Cluster::shared().owner(group.slot()).connect();
    command!(XGROUP("CREATE", group.stream(1), "STREAMS", "$", "MKSTREAM")).exec(con)?;
    Ok(command!(XREADGROUP("GROUP", "STREAMS", "STREAMS", "STREAMS", (group.stream(1), ">"))).exec(con)?)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_value_that_only_claims_to_be_single_is_never_sent() {
    let (group, several) = (Owned::new("shifted"), redis::CopyOptions::default().db(2).replace(true));
    let con = &mut keyschema::redis::connect(Cluster::shared().url()).unwrap();
    let alone = command!(MSET(group.text(1), several, group.text(2), 2)).exec(con);
    let together = keyschema::redis::atomic!(MSET(group.text(1), several, group.text(2), 2)).exec(con);
    assert!(
        [alone, together].iter().all(|sent| sent
            .as_ref()
            .unwrap_err()
            .to_string()
            .contains("not exactly one argument"))
    );
}

#[test]
fn group_values_are_reached_through_fields_pointers_and_macros() -> std::result::Result<(), KeyError> {
    struct Service {
        group: Arc<Owned>,
    }
    impl Service {
        fn read(&self) -> std::result::Result<Cmd, KeyError> {
            Ok(command!(MGET(self.group.text(1), &self.group.any("x")?)))
        }
    }
    macro_rules! read {
        ($group:expr, $name:expr) => {
            command!(mget($group.text(1), $group.any($name).expect("a valid name"),))
        };
    }
    let (group, lock) = (Owned::new("a"), std::sync::Mutex::new(Owned::new("a")));
    let (borrowed, guard) = (&&group, lock.lock().unwrap());
    for command in
        [Service { group: Arc::new(group.clone()) }.read()?, read!(borrowed, "x"), read!(guard, "x")]
    {
        assert_eq!(words(&command), ["MGET", "t:{a}:text:1", "t:{a}:any:x"]);
    }
    Ok(())
}

#[test]
fn a_lone_key_may_be_of_a_generic_family() {
    fn expire<F: keyschema::Family>(key: &keyschema::Key<F>) -> Cmd {
        command!(EXPIRE(key, 60))
    }
    let shared = Arc::new(Owned::new("a").set(1));
    assert_eq!(words(&command!(EXPIRE(shared, 60))), words(&expire(&shared)));
    assert_eq!(words(&expire(&shared)), ["EXPIRE", "t:{a}:set:1", "60"]);
}

#[test]
fn arguments_are_borrowed_and_evaluated_once_in_order() {
    let (group, value, pairs) = (Owned::new("a"), String::from("v"), vec![("f", 1), ("g", 2)]);
    let mut counter = 0..;
    let mut next = || counter.next().unwrap();
    assert_eq!(
        words(&command!(MSET(group.text(next()), next(), group.text(next()), value))),
        ["MSET", "t:{a}:text:0", "1", "t:{a}:text:2", "v"]
    );
    assert_eq!(
        words(&command!(HSET(group.hash(next()), pairs))),
        ["HSET", "t:{a}:hash:3", "f", "1", "g", "2"]
    );
    assert_eq!(
        words(&command!(SET(group.text(1), value, Some(("EX", pairs.len()))))),
        ["SET", "t:{a}:text:1", "v", "EX", "2"]
    );
}
