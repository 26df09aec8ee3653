//! The table behind `triage --client`, against the real clients on a real cluster.

use std::process::Command;

use fred::prelude::{ClientLike, KeysInterface, TransactionInterface};
use keyschema_runtime::slot;
use redis::ConnectionLike;
use test_servers::{Cluster, Server};

use super::languages;
use crate::{
    finish, keyschema,
    migrate::data::{self, snapshot},
    triage::capture_of,
};

const STRINGS: &str = "SET $a v1; SET $b v2";
const SETS: &str = "SADD $a both v1; SADD $b both v2";

/// A command, the keys that it finds, and the words of its right reply.
const CASES: [(&str, &str, &[&str]); 23] = [
    ("MGET", STRINGS, &["v1", "v2"]),
    ("MSET", STRINGS, &[]),
    ("MSETNX", "SET $a v1", &[]),
    ("DEL", STRINGS, &["2"]),
    ("UNLINK", STRINGS, &["2"]),
    ("EXISTS", STRINGS, &["2"]),
    ("TOUCH", STRINGS, &["2"]),
    ("RENAME", STRINGS, &[]),
    ("RENAMENX", "SET $a v1", &[]),
    ("RPOPLPUSH", "RPUSH $a v1", &["v1"]),
    ("SMOVE", "SADD $a both v1", &[]),
    ("SINTER", SETS, &["both"]),
    ("SUNION", SETS, &["v1", "v2"]),
    ("SDIFF", SETS, &["v1"]),
    ("SINTERSTORE", SETS, &[]),
    ("SUNIONSTORE", SETS, &[]),
    ("SDIFFSTORE", SETS, &[]),
    ("PFCOUNT", "PFADD $a x; PFADD $b y", &["2"]),
    ("PFMERGE", "PFADD $b y", &[]),
    ("KEYS", STRINGS, &["{b}", "{a}"]),
    ("SCAN", STRINGS, &["{b}", "{a}"]),
    ("MULTI", STRINGS, &[]),
    ("WATCH", STRINGS, &[]),
];

/// Keys on two nodes.
fn keys(name: &str) -> [String; 2] {
    assert_ne!(Cluster::owner_index(slot("a")), Cluster::owner_index(slot("b")));
    ["a", "b"].map(|tag| format!("{name}:{{{tag}}}"))
}

/// The commands that a standalone server gets for a call.
fn commands(name: &str) -> String {
    let [a, b] = keys(name);
    match name {
        "MSET" | "MSETNX" => format!("{name} {a} x {b} x"),
        "SMOVE" => format!("SMOVE {a} {b} both"),
        "KEYS" => format!("KEYS {name}:*"),
        "SCAN" => format!("SCAN 0 MATCH {name}:* COUNT 1000"),
        "MULTI" => format!("MULTI; SET {a} x; SET {b} x; EXEC"),
        "WATCH" => format!("WATCH {a}; SET {a} x; MULTI; SET {b} x; EXEC"),
        _ => format!("{name} {a} {b}"),
    }
}

/// `run` makes the calls, and gives the reply to each unless it has thrown.
fn holds_for(client: &str, run: impl FnOnce(&Cluster, &[String]) -> Vec<Option<String>>) {
    let (cluster, oracle) = (Cluster::start(&[]), Server::standalone(&[]));
    let mut calls = Vec::new();
    for (name, before, _) in CASES {
        let [a, b] = keys(name);
        let before = before.replace("$a", &a).replace("$b", &b);
        data::run(&mut cluster.client().get_connection().unwrap(), b"", &before);
        data::run(&mut oracle.connect(), b"", &format!("{before}; {}", commands(name)));
        calls.push(if matches!(name, "KEYS" | "SCAN") {
            format!("{name} {name}:* -")
        } else {
            format!("{name} {a} {b}")
        });
    }
    // The last is a transaction within one slot.
    calls.push("MULTI {a}1 {a}2".to_owned());
    let mut replies = run(&cluster, &calls);
    let (has_multi, [after, expected]) =
        (replies.pop().unwrap().is_some(), [snapshot(&cluster.nodes), snapshot([&oracle])]);
    assert_eq!(replies.len(), CASES.len());

    let folder = crate::Folder::new();
    let report = |commands: &str| {
        keyschema(&[
            "triage",
            &folder.write("capture", capture_of([commands])),
            "--client",
            client,
            "--format",
            "json",
        ])
        .json()
    };
    let mut wrong_rows = Vec::new();
    for ((name, _, words), reply) in CASES.into_iter().zip(replies) {
        let is_same = name == "PFMERGE"
            || keys(name).iter().all(|key| after.get(key.as_bytes()) == expected.get(key.as_bytes()));
        let real = match reply {
            None => "throws",
            Some(reply) if is_same && words.iter().all(|word| reply.contains(word)) => "splits",
            Some(_) => "silently-wrong",
        };
        let report = report(&commands(name));
        let is_right = match name {
            "KEYS" | "SCAN" => (real == "silently-wrong") == (report["wrong_node_local_commands"][0] == name),
            _ => report["findings"][0]["effect"] == real,
        };
        wrong_rows.extend((!is_right).then_some((name, real)));
    }
    assert_eq!(wrong_rows, [], "{client}");
    assert_eq!(
        report("MULTI; SET {a}1 x; SET {a}2 x; EXEC")["failing_operations"],
        u8::from(!has_multi),
        "{client}"
    );
}

fn program(words: &[&str]) -> impl FnOnce(&Cluster, &[String]) -> Vec<Option<String>> {
    move |cluster, calls| {
        let run = finish(
            Command::new(words[0]).args(&words[1..]).arg(cluster.nodes[0].port.to_string()).args(calls),
            b"",
        );
        run.exits(0).out.lines().map(|line| line.strip_prefix("gave ").map(str::to_owned)).collect()
    }
}

#[test]
#[ignore = "needs Java: run scripts/test --all"]
fn jedis_lettuce_and_spring() {
    let classes = format!("{}:{}", languages("target/classes"), languages("target/jars/*"));
    for client in ["lettuce", "spring", "jedis"] {
        holds_for(client, program(&["java", "-cp", &classes, "Crossing", client]));
    }
}

#[test]
#[ignore = "needs Go: run scripts/test --all"]
fn go_redis() {
    holds_for("go-redis", program(&[&languages("target/go/crossing")]));
}

#[test]
#[ignore = "needs Node: run scripts/test --all"]
fn ioredis() {
    holds_for("ioredis", program(&["node", &languages("target/js/crossing/crossing.js")]));
}

#[test]
#[ignore = "needs Python: run scripts/test --all"]
fn redis_py() {
    holds_for("redis-py", program(&[&languages(".venv/bin/python"), &languages("crossing/crossing.py")]));
}

fn words(call: &str) -> [&str; 3] {
    Vec::from_iter(call.split(' ')).try_into().unwrap()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test --all"]
fn the_redis_crate() {
    holds_for("redis-rs", |cluster, calls| {
        let make = |call: &String| {
            let ([name, a, b], con) = (words(call), &mut cluster.client().get_connection().unwrap());
            let mut transaction = redis::pipe();
            transaction.atomic();
            match name {
                "MULTI" => _ = transaction.set(a, "x"),
                "WATCH" => data::run(con, b"", &format!("WATCH {a}; SET {a} x")),
                _ => {
                    return redis::Cmd::new()
                        .arg(Vec::from_iter(commands(name).split(' ')))
                        .query::<redis::Value>(con)
                        .ok()
                        .map(|reply| format!("{reply:?}"));
                }
            }
            let replies = con
                .req_packed_commands(&transaction.set(b, "x").get_packed_pipeline(), transaction.len() + 1, 1)
                .ok()?;
            replies.into_iter().next()?.extract_error().ok().map(|reply| format!("{reply:?}"))
        };
        calls.iter().map(make).collect()
    });
}

#[test]
#[ignore = "needs a Redis server: run scripts/test --all"]
fn fred() {
    holds_for("fred", |cluster, calls| {
        let make = async |call: &String| {
            let config = fred::prelude::Config::from_url_clustered(&cluster.url()).unwrap();
            let (client, [name, a, b]) = (fred::prelude::Client::new(config, None, None, None), words(call));
            client.init().await.unwrap();
            let transaction = client.multi();
            match name {
                "MULTI" => transaction.set::<(), _, _>(a, "x", None, None, false).await.ok()?,
                "WATCH" => {
                    client.watch(a).await.ok()?;
                    client.set::<(), _, _>(a, "x", None, None, false).await.ok()?;
                }
                _ => {
                    let arguments = Vec::from_iter(commands(name).split(' ').skip(1).map(str::to_owned));
                    let command =
                        fred::types::CustomCommand::new(name, fred::types::ClusterHash::FirstKey, false);
                    return client
                        .custom::<fred::prelude::Value, _>(command, arguments)
                        .await
                        .ok()
                        .map(|reply| format!("{reply:?}"));
                }
            }
            transaction.set::<(), _, _>(b, "x", None, None, false).await.ok()?;
            transaction.exec::<fred::prelude::Value>(true).await.ok().map(|reply| format!("{reply:?}"))
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        calls.iter().map(|call| runtime.block_on(make(call))).collect()
    });
}
