//! `triage`, on captures recorded from a real server, with a real cluster as the oracle.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use redis::Connection;
use serde_json::{Value, json};
use test_servers::{Cluster, Server};

use super::triage;
use crate::{Folder, keyschema};

/// A MONITOR connection, which gives lines as `redis-cli` prints them.
pub struct Monitor<'a>(&'a Server, BufReader<TcpStream>);

impl<'a> Monitor<'a> {
    pub fn start(server: &'a Server) -> Self {
        let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", server.port)).unwrap());
        stream.get_mut().write_all(b"MONITOR\r\n").unwrap();
        stream.skip_until(b'\n').unwrap();
        Self(server, stream)
    }

    /// What has happened since the last call.
    pub fn take(&mut self) -> String {
        self.0.run::<()>("ECHO end-of-capture").unwrap();
        let lines =
            self.1.by_ref().lines().map(Result::unwrap).take_while(|line| !line.contains("end-of-capture"));
        lines.fold("OK\n".to_owned(), |capture, line| capture + &line[1..] + "\n")
    }
}

/// Runs a command given as words, where `_` in a script stands for a space.
fn run(con: &mut Connection, words: &str) -> redis::RedisResult<()> {
    let words = words
        .split(' ')
        .map(|word| if word.contains("redis.call") { word.replace('_', " ") } else { word.to_owned() });
    redis::Cmd::new().arg(words.collect::<Vec<_>>()).exec(con)
}

fn shop_capture(server: &Server) -> String {
    let (mut monitor, con, other) = (Monitor::start(server), &mut server.connect(), &mut server.connect());
    for id in 1000..1020 {
        for words in [
            "SET user:#:name SECRET",
            "MGET user:#:name user:#:age",
            "MGET user:#:name user:#:age user:#:name",
            "MGET profile:#1 profile:#2 profile:#3",
            "MSET item:{sku#}:price SECRET item:{sku#}:stock SECRET",
            "SINTER friends:# friends:7",
            "HSET session:550e8400-e29b-41d4-a716-44665544# SECRET SECRET",
            "INCR stat:2024-01-31:0#",
            "EVAL return_redis.call('INCR','audit:'..ARGV[1]) 1 cart:# # SECRET",
            "EVAL return_redis.call('GET',KEYS[1]..':x') 1 safe:{#}",
            "MULTI",
            "RPUSH order:#:audit SECRET",
            "HSET payment:# SECRET SECRET",
        ] {
            run(con, &words.replace('#', &id.to_string())).unwrap();
        }
        // Another client's command is no part of the open transaction.
        run(other, "GET elsewhere").unwrap();
        run(con, "EXEC").unwrap();
    }
    run(con, "RENAME user:1000:name user:1000:name").unwrap();
    redis::cmd("SET").arg(b"blob:\xff\n\"\\").arg("SECRET").exec(con).unwrap();
    monitor.take()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn findings_are_grouped_ranked_and_given_remedies() {
    let capture = shop_capture(&Server::standalone(&[]));
    let report = triage(&capture, &["--format", "json"]).exits(1).json();
    let rows = report["findings"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|row| {
            json!([
                row["kind"],
                row["commands"],
                row["shapes"],
                row["count"],
                row["remedy"]["kind"],
                row["remedy"]["patterns"]
            ])
        })
        .collect();
    assert_eq!(
        Value::from(rows),
        json!([
            [
                "command",
                ["MGET"],
                ["user:<id>:name", "user:<id>:age"],
                40,
                "tag",
                ["user:{<id>}:name", "user:{<id>}:age"]
            ],
            ["command", ["MGET"], ["profile:<id>"], 20, "batch", []],
            ["command", ["SINTER"], ["friends:<id>"], 20, "merge", []],
            [
                "transaction",
                ["HSET", "RPUSH"],
                ["order:<id>:audit", "payment:<id>"],
                20,
                "tag",
                ["order:{<id>}:audit", "payment:{<id>}"]
            ],
            [
                "undeclared-key",
                ["EVAL"],
                ["cart:<id>", "audit:<id>"],
                20,
                "tag",
                ["cart:{<id>}", "audit:{<id>}"]
            ],
        ])
    );
    assert_eq!(
        (&report["unreadable_lines"], &report["findings"][0]["share"]),
        (&json!(0), &json!(1.0 / 3.0))
    );
    assert_eq!(
        report["findings"][0]["example"][0],
        json!({"key": "user:1000:name", "slot": keyschema_runtime::slot("user:1000:name")})
    );

    let text = triage(&capture, &[]).exits(1).out;
    assert!(
        text.contains("\n1. MGET: 40 times, 33.3% of the failures\n")
            && text.contains("get_many")
            && !text.contains("SECRET"),
        "{text}"
    );
    let named = triage(&capture, &["--schema", "schemas/shop.toml", "--format", "json"]).json();
    assert_eq!(named["findings"][1]["shapes"], json!(["profile"]));

    let saved = format!("\u{feff}{}", capture.replace('\n', "\r\n"));
    assert_eq!(triage(saved, &["--format", "json"]).json(), report);
    let cut = triage(format!("{capture}garbage\n1700000000.1 [0 lua] \"SET\" \"k\" \"CROSSSLOT SECRET"), &[])
        .exits(1)
        .out;
    assert!(cut.contains("2 lines could not be read") && !cut.contains("SECRET"), "{cut}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_draft_passes_check_and_covers_the_servers_keys() {
    let (server, folder) = (Server::standalone(&[]), Folder::new());
    let mut capture = shop_capture(&server);
    let (mut monitor, con) = (Monitor::start(&server), &mut server.connect());
    let mut rng = fastrand::Rng::with_seed(11);
    let names = (0..300).map(|_| format!("inbox:{}", (0..7).map(|_| rng.lowercase()).collect::<String>()));
    let odd = [
        "{all}:1",
        "{all}:2:x",
        "a{}b:1",
        "{{1}}",
        "type",
        "self:1",
        "q:1",
        "q:01",
        "q1",
        "<tag>:5",
        "用户:7",
        "a-b",
        "a_b",
        "ab",
        "12",
        "new\nline:3",
        "10.0.0.1",
    ];
    names.chain(odd.map(String::from)).for_each(|key| run(con, &format!("SET {key} SECRET")).unwrap());
    capture += &monitor.take();

    let draft = triage(&capture, &["--draft"]).exits(0).out;
    assert!(
        draft.contains("#   user_age = \"user:{<user_id>}:age\"\n")
            && draft.contains("#   payment = \"payment:{<order_id>}\"\n"),
        "{draft}"
    );
    assert!(
        draft.matches("\ncolocate = false").count() == 5
            && draft.contains("\"inbox:<inbox_name>\"")
            && !draft.contains("SECRET"),
        "{draft}"
    );
    let path = folder.write("draft.toml", &draft);
    keyschema(&["check", &path, "--deny-warnings"]).exits(0);
    keyschema(&["audit", "--url", &server.url(), "--schema", &path]).exits(0);
}

const TEMPLATES: [&str; 25] = [
    "GET K",
    "SET K 1",
    "MGET K K K",
    "MSET K 1 K K",
    "DEL K K",
    "EXISTS K",
    "COPY K K",
    "BITOP OR K K K",
    "LCS K K",
    "SINTERCARD 2 K K LIMIT 1",
    "ZUNIONSTORE K 2 K K WEIGHTS 1 2",
    "ZDIFF 1 K WITHSCORES",
    "BLPOP K K 0.001",
    "LMPOP 2 K K LEFT",
    "SORT K LIMIT 0 1 STORE K",
    "GEORADIUS K 0 0 1 km STOREDIST K",
    "XREAD COUNT 1 STREAMS K K 0 0",
    "PFCOUNT K K",
    "MEMORY USAGE K",
    "object encoding K",
    "EVAL return 2 K K K",
    "EVAL return 0 K K",
    "PUBLISH K K",
    "PING",
    "SMOVE K K K",
];

/// Each operation is captured on a standalone server, triaged alone, and sent to a cluster node.
#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_cluster_answers_crossslot_to_exactly_what_is_flagged() {
    let (server, cluster) = (Server::standalone(&[]), Cluster::start(&[]));
    // On one node, so that MOVED never hides the verdict on a transaction.
    let tags = ["b", "\"\\\n\u{7}é", "c", "f", "j", "\t", "x y", "\r\u{8}"]
        .into_iter()
        .filter(|tag| Cluster::owner_index(keyschema_runtime::slot(tag)) == 0);
    let tags: Vec<_> = tags.collect();
    let (mut monitor, con, node) =
        (Monitor::start(&server), &mut server.connect(), &mut cluster.nodes[0].connect());
    let (mut rng, mut flagged, mut whole) = (fastrand::Rng::with_seed(12), 0, String::new());
    for _ in 0..300 {
        let usual = tags[rng.usize(..tags.len())];
        let is_transaction = rng.u8(..3) == 0;
        let mut operation = redis::pipe();
        if is_transaction {
            operation.cmd("MULTI");
        }
        for _ in 0..if is_transaction { rng.usize(1..4) } else { 1 } {
            let words = TEMPLATES[rng.usize(..TEMPLATES.len())].split(' ').map(|word| {
                let tag = if rng.u8(..4) == 0 { tags[rng.usize(..tags.len())] } else { usual };
                if word == "K" { format!("key:{{{tag}}}:{}", rng.u32(..)) } else { word.to_owned() }
            });
            operation.add_command(redis::Cmd::new().arg(words.collect::<Vec<_>>()).take());
        }
        if is_transaction {
            operation.cmd("EXEC");
        }
        operation.exec(con).unwrap();
        let capture = monitor.take();
        let verdict = operation.exec(node).map_err(|error| error.to_string());
        assert!(
            verdict
                .as_ref()
                .err()
                .is_none_or(|error| error.contains("CrossSlot") || error.contains("CROSSSLOT")),
            "{verdict:?}"
        );
        assert_eq!(triage(&capture, &[]).status, i32::from(verdict.is_err()), "{capture}{verdict:?}");
        flagged += u64::from(verdict.is_err());
        whole += &capture;
    }
    assert!((50..250).contains(&flagged), "{flagged}");
    assert_eq!(triage(whole, &["--format", "json"]).json()["failing_operations"], flagged);
}

#[test]
fn scripts_databases_and_unfinished_transactions() {
    let capture = r#"1.0 [0 [::1]:5] "EVALSHA" "abc123" "2" "a" "b"
1.0 [0 lua] "MGET" "a" "b"
1.0 [0 unix:/run/redis.sock] "FCALL" "tick" "0"
1.0 [0 lua] "INCR" "clock"
1.0 [3 [::1]:5] "SORT" "list" "BY" "weight:*"
1.0 [0 [::1]:5] "FT.SEARCH" "a" "b"
1.0 [0 [::1]:5] "multi"
1.0 [0 [::1]:6] "multi"
1.0 [0 [::1]:5] "INCR" "a"
1.0 [0 [::1]:6] "INCR" "b"
1.0 [0 [::1]:6] "exec"
1.0 [0 [::1]:5] "DECR" "c"
"#;
    let report = triage(capture, &["--format", "json"]).exits(1).json();
    let rows: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["kind"], row["script"], row["shapes"], row["remedy"]["kind"]]))
        .collect();
    assert_eq!(
        Value::from(rows),
        json!([
            ["transaction", null, ["a", "c"], "constant-tag"],
            ["script-keys", "abc123", ["a", "b"], "constant-tag"],
            ["undeclared-key", "tick", ["clock"], "declare"],
            ["other-database", null, [], "one-database"]
        ])
    );
    assert_eq!(
        ["sort_patterns", "commands_in_other_databases", "unchecked_commands"]
            .map(|name| report[name].as_u64()),
        [Some(1); 3]
    );
    assert_eq!(report["unknown_commands"], json!({"FT.SEARCH": 1}));
}

#[test]
fn a_tag_that_would_fill_one_node_is_not_proposed() {
    let line =
        |n: u32, stem: &str| format!("1.0 [0 a] \"MGET\" \"{stem}:{}\" \"{stem}:{}\"\n", n + 100, n + 105);
    let capture: String = (0..20).map(|n| line(n, "shard:0:item") + &line(n, "stat:2024-01-31")).collect();
    let folder = Folder::new();
    let schema = folder.write("keys.toml", triage(&capture, &["--draft"]).exits(0).out);
    for args in [&["--format", "json"][..], &["--format", "json", "--schema", &schema]] {
        let report = triage(&capture, args).exits(1).json();
        assert_eq!([0, 1].map(|rank| report["findings"][rank]["remedy"]["kind"].clone()), ["batch"; 2]);
    }
    let binary = triage("1.0 [0 a] \"GET\" \"bin\\xff:1\"\n1.0 [0 a] \"GET\" \"blob:\\xff\"", &["--draft"])
        .exits(0)
        .out;
    assert!(binary.contains("\"blob:<blob_bytes>\"") && !binary.contains("\"<"), "{binary}");
}

#[test]
fn out_never_replaces_an_input() {
    let (folder, text) = (Folder::new(), "1.0 [0 a] \"MGET\" \"a\" \"b\"\n");
    let (capture, link) = (folder.write("cap.txt", text), folder.path("link.txt"));
    let schema = folder.write("keys/keys.toml", "keys.a = 'a'\nscripts.s = { file = 's.lua', keys = ['a'] }");
    let script = folder.write("keys/s.lua", "return 1");
    std::os::unix::fs::symlink(&capture, &link).unwrap();
    for args in [
        &["triage", &capture, "--out", &capture][..],
        &["triage", &capture, "--draft", "--out", &link],
        &["triage", &capture, "--schema", &folder.path("keys"), "--out", &schema],
        &["docs", &schema, "--out", &script],
    ] {
        assert!(keyschema(args).exits(2).err.contains("is an input"), "{args:?}");
    }
    let piped = crate::command(&["triage", "-", "--out", &capture])
        .stdin(std::fs::File::open(&capture).unwrap())
        .output();
    assert_eq!(piped.unwrap().status.code(), Some(2));
    assert_eq!([&capture, &script].map(|path| std::fs::read_to_string(path).unwrap()), [text, "return 1"]);
}

#[test]
fn a_destination_named_store_makes_the_next_option_a_key() {
    let failing = |options: &str| {
        let words: String =
            format!("SORT list:{{store}} {options}").split(' ').map(|word| format!(" \"{word}\"")).collect();
        let run = crate::finish(
            &mut crate::command(&["triage", "-", "--format", "json"]),
            format!("1.0 [0 a]{words}").as_bytes(),
        );
        run.json()["failing_operations"].as_u64()
    };
    assert_eq!(
        ["STORE store ALPHA", "ALPHA STORE store", "STORE {store} ALPHA"].map(failing),
        [1, 0, 0].map(Some)
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn over_a_unix_socket_no_client_is_blamed_for_another() {
    let folder = Folder::new();
    let socket = folder.path("redis.sock");
    let server = Server::standalone(&["--unixsocket", &socket]);
    let connect = || {
        redis::Client::open(format!("redis+unix://{}", socket.replace(' ', "%20")))
            .unwrap()
            .get_connection()
            .unwrap()
    };
    let (mut monitor, one, other) = (Monitor::start(&server), &mut connect(), &mut connect());
    for id in 0..20 {
        run(one, "MULTI").unwrap();
        run(other, &format!("GET other:{id}")).unwrap();
        run(one, &format!("INCR {{a}}:{id}")).unwrap();
        run(one, "EXEC").unwrap();
    }
    let capture = monitor.take();
    let report = triage(&capture, &["--format", "json"]).exits(0).json();
    assert_eq!((&report["failing_operations"], &report["unchecked_transactions"]), (&json!(0), &json!(20)));
    assert!(triage(&capture, &["--strict"]).exits(1).out.contains("Unix socket"));

    for id in 0..20 {
        redis::pipe().atomic().incr(format!("a:{id}"), 1).incr(format!("b:{id}"), 1).exec(one).unwrap();
    }
    let report = triage(monitor.take(), &["--format", "json"]).exits(1).json();
    assert_eq!(
        report["failing_operations"].as_u64().unwrap() + report["unchecked_transactions"].as_u64().unwrap(),
        20
    );
}
