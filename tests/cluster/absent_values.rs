//! A `None` or a list in the place of one value is an error, and nothing is written.

use std::collections::BTreeMap;

use keyschema::{
    ErrorOutcome, Outcome,
    redis::{atomic, command, connect},
};
use test_servers::Server;

use crate::{Result, typed::Owned};

const NONE: Option<&str> = None;
const EMPTY: Vec<String> = Vec::new();

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn where_a_value_is_needed() -> Result {
    let server = Server::standalone(&[]);
    let (con, group) = (&mut server.connect(), Owned::new("a"));
    let (text, hash, zset, stream) = (group.text(1), group.hash(1), group.zset(1), group.stream(1));
    let pairs = vec![("a", NONE), ("b", NONE)];
    let commands = [
        command!(SET(text, NONE, "NX")),
        command!(SET(text, EMPTY, "NX")),
        command!(SET(
            text,
            for value in EMPTY {
                value
            },
            "NX"
        )),
        command!(SET(text, 1, "IFNE", NONE, "GET")),
        command!(HSCAN(hash, 0, "MATCH", NONE, "NOVALUES")),
        command!(HSET(hash, "a", NONE, "b", NONE)),
        command!(HSET(hash, "a", EMPTY, "b", EMPTY)),
        command!(HSET(hash, NONE, "x", "b", NONE)),
        command!(HSET(hash, ("a", NONE), ("b", NONE))),
        command!(HSET(hash, &pairs)),
        command!(HSET(hash, &pairs[..])),
        command!(HSET(hash, BTreeMap::from([("a", NONE), ("b", NONE)]))),
        command!(HSET(
            hash,
            for (field, value) in &pairs {
                (field, value)
            }
        )),
        command!(ZADD(zset, "NX", NONE, 5, NONE, 7)),
        command!(GEOADD(zset, 1, 2, NONE, 3, 4, NONE, 5, 6, NONE)),
        command!(XADD(stream, "MAXLEN", "~", 10, "*", "a", NONE, "b", NONE)),
    ];
    for (place, command) in commands.iter().enumerate() {
        let error = command.exec(con).expect_err(&place.to_string());
        assert!(error.to_string().contains("needs a value"), "{place}: {error}");
    }
    let error = atomic!(INCR(group.text(2)), SET(group.text(1), NONE, "NX")).exec(con).unwrap_err();
    assert!(error.to_string().contains("needs a value"), "{error}");
    assert_eq!(server.run::<u64>("DBSIZE")?, 0);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn where_none_is() -> Result {
    let server = Server::standalone(&[]);
    let (con, group) = (&mut server.connect(), Owned::new("a"));
    let (text, hash, zset, stream) = (group.text(1), group.hash(1), group.zset(1), group.stream(1));
    let (no_pair, no_pairs) = (None::<(&str, u8)>, Vec::<(&str, u8)>::new());
    command!(SET(text, Some("v"), NONE)).exec(con)?;
    command!(SET(text, "w", no_pair, NONE, "NX")).exec(con)?;
    command!(HSET(hash, no_pair, "a", Some(1), no_pairs, &[("b", Some(2))], vec!["c", "3"], NONE))
        .exec(con)?;
    command!(ZADD(zset, NONE, "CH", NONE, 1, "m", no_pairs)).exec(con)?;
    command!(XADD(stream, NONE, "MAXLEN", NONE, 10, no_pair, "*", no_pairs, "f", "v")).exec(con)?;
    command!(XTRIM(stream, "MAXLEN", NONE, 10)).exec(con)?;
    command!(RPUSH(group.list(1), EMPTY, "x", NONE, "y")).exec(con)?;
    assert_eq!(command!(GET(text)).query::<String>(con)?, "v");
    assert_eq!(command!(HGETALL(hash)).query::<Vec<String>>(con)?, ["a", "1", "b", "2", "c", "3"]);
    assert_eq!(command!(ZSCORE(zset, "m")).query::<u8>(con)?, 1);
    assert_eq!(command!(LLEN(group.list(1))).query::<u8>(con)?, 2);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_list_where_one_value_belongs() -> Result {
    let server = Server::standalone(&[]);
    let (con, group) = (&mut connect(server.url())?, Owned::new("a"));
    let (text, hash, zset, stream) = (group.text(1), group.hash(1), group.zset(1), group.stream(1));
    let (roles, two) = (vec!["viewer", "admin", "true"], &["1", "NX"]);
    let commands = [
        command!(HSET(hash, "roles", roles)),
        command!(HSET(hash, roles, "x")),
        command!(HSET(hash, "a", two, "b", two)),
        command!(HSET(hash, ("roles", &roles))),
        command!(HSET(hash, "roles", ("viewer", "admin", "true"))),
        command!(HSET(hash, &[("roles", &roles)])),
        command!(HSET(
            hash,
            "roles",
            for role in &roles {
                role
            }
        )),
        command!(SET(text, two)),
        command!(SET(text, 1, "EX", two)),
        command!(EXPIRE(text, two)),
        command!(ZADD(zset, 1, &["a", "2", "b"])),
        command!(XADD(stream, "*", "roles", roles)),
        command!(XADD(stream, &["*", "a", "b"], "c", "d")),
    ];
    for (place, command) in commands.iter().enumerate() {
        let error = command.exec(con).expect_err(&place.to_string());
        assert!(error.to_string().contains("needs one value"), "{place}: {error}");
        assert_eq!(error.outcome(), Outcome::NotRun);
    }
    assert_eq!(server.run::<u64>("DBSIZE")?, 0);

    let (point, circle, page) = ((13.4, 52.5), (10, "km"), (0, 5));
    command!(SET(text, ("v", "NX"), Some(("EX", 60)))).exec(con)?;
    command!(HSET(
        hash,
        &["a", "1", "b", "2"],
        for word in ["c", "3"] {
            word
        }
    ))
    .exec(con)?;
    command!(GEOADD(zset, point, "berlin")).exec(con)?;
    command!(XADD(stream, &["MAXLEN", "5", "*", "f", "v"])).exec(con)?;
    command!(SADD(group.set(1), roles, two)).exec(con)?;
    assert_eq!(command!(HMGET(hash, "c", &["a", "b"])).query::<[u8; 3]>(con)?, [3, 1, 2]);
    assert_eq!(
        command!(GEOSEARCH(zset, "FROMLONLAT", point, "BYRADIUS", circle)).query::<[String; 1]>(con)?,
        ["berlin"]
    );
    assert_eq!(
        command!(ZRANGE(zset, &["-inf", "+inf"], "BYSCORE", "LIMIT", page)).query::<[String; 1]>(con)?,
        ["berlin"]
    );
    Ok(())
}
