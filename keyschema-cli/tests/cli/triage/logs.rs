//! Logs, line prefixes, and input that is not understood.

use serde_json::json;

use super::{data, report, triage};
use crate::{Folder, keyschema};

#[test]
fn every_clients_wording_counts_once() {
    let recorded = [
        "jedis-4",
        "lettuce",
        "redis-py-cluster-mget",
        "redis-py-plain-mget",
        "redis-py-script-nonlocal",
        "redis-rs",
        "redisson",
    ];
    let wordings = [
        "JedisClusterException: No way to dispatch this command to Redis Cluster because keys have different slots.",
        "InvalidDataAccessApiUsageException: MULTI is currently not supported in cluster mode",
        "InvalidDataAccessApiUsageException: All keys must map to the same slot for BITOP command.",
        "redis: Watch requires all keys to be in the same slot",
        "Error: All keys in the pipeline should belong to the same slots allocation group",
        "Error: All the keys in a pipeline command should belong to the same slot",
        "CrossSlotTransactionError: All keys involved in a cluster transaction must map to the same slot",
        "redis.exceptions.RedisError: Cannot watch or send commands on different slots",
        "PHP Warning:  RedisCluster::rpoplpush(): Keys don't hash to the same slot in /app/a.php on line 3",
        "unsafe watch: a b (RedisClient::Cluster::Transaction::ConsistencyError)",
        "RedisCommandException: Multi-key operations must involve a single slot; keys can use 'hash tags'",
        "Received crossed slots in pipeline - Client",
        "Cluster Error: All transaction commands must use the same cluster node.",
        "ERR Script attempted to access keys that do not hash to the same slot",
        "ERR Lua script attempted to access a non local key in a cluster node",
        r#"{"level":"error","msg":"Keys in request don\u0027t hash to the same slot"}"#,
    ];
    for log in recorded
        .map(|name| data(&format!("logs/{name}.log")))
        .into_iter()
        .chain(wordings.map(|line| format!("{line}\n")))
    {
        for prefix in ["", "api-1  | ", "[pod/api-7d9/app] 2026-03-01T10:00:01.123456789Z ", "app.log:12:"] {
            let thrice: String = log.repeat(3).lines().map(|line| format!("{prefix}{line}\n")).collect();
            let rows = &triage(&thrice, &["--format", "json"]).exits(1).json()["log_lines"];
            assert_eq!((rows.as_array().unwrap().len(), &rows[0]["count"]), (1, &json!(3)), "{thrice}");
        }
    }
}

#[test]
fn failures_are_grouped_by_call_site_command_and_keys_and_show_no_value() {
    let error = "CROSSSLOT Keys in request don't hash to the same slot";
    for (record, shape) in [
        (
            "2024-01-31T09:00:07Z ERROR req=7f#a9 GET /cart token=SECRET MSET user:#:name SECRET:x user:#:age 3: E",
            "MSET user:<id>:name user:<id>:age",
        ),
        (
            "10:00:# ERROR failed for SECRET: E\nio.lettuce.core.RedisCommandExecutionException: E\n\tat io.lettuce.core.A.b(A.java:#)\n\tat com.shop.Cart.load(Cart.java:41)",
            "com.shop.Cart.load(Cart.java:41)",
        ),
        (
            "ReplyError: E\n    at parse (/app/node_modules/redis-parser/lib/parser.js:179:12)\n    at load (/app/cart.js:7:3) {\n  command: { name: 'mset', args: [ 'a:#', 'SECRET', 'b:#', 'SECRET' ] }\n}",
            "/app/cart.js:7: MSET a:<id> b:<id>",
        ),
        (
            "Traceback (most recent call last):\n  File \"/app/web.py\", line 9, in get\n  File \"/app/cart.py\", line 41, in load\n  File \"/v/site-packages/redis/client.py\", line 5, in x\nResponseError: E\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"/app/cart.py\", line 41, in load\nCartError: E",
            "/app/cart.py:41",
        ),
        ("2026/03/01 10:00:# cart.go:41: load SECRET: E", "cart.go:41"),
    ] {
        let log: String = (10..40)
            .map(|turn| {
                record.replace('#', &turn.to_string()).replace(": E", &format!(": {error}"))
                    + "\nINFO fine SECRET\n"
            })
            .collect();
        let found = report(&log);
        assert_eq!(
            (&found["log_lines"][0]["count"], &found["log_lines"][0]["shape"]),
            (&json!(30), &json!(format!("{shape}: keys in several slots")))
        );
        assert!(!found.to_string().contains("SECRET") && !triage(&log, &[]).out.contains("SECRET"));
    }
}

#[test]
fn captures_with_line_prefixes_give_the_same_findings() {
    let capture = data("traffic/watch-elsewhere.txt");
    for prefix in
        ["redis-1  | ", "[pod/redis-0/redis] ", "2026-03-01T10:00:01.123456789Z ", "cap.txt:12:", "12:"]
    {
        assert_eq!(
            report(capture.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>()),
            report(&capture),
            "{prefix}"
        );
    }
    assert_eq!(report(capture.replace("[0 ", "[__namespace ")), report(&capture));
}

#[test]
fn a_file_of_which_nothing_is_understood_is_never_an_all_clear() {
    let (folder, good) = (Folder::new(), "OK\n1.5 [0 127.0.0.1:5] \"GET\" \"a\"\n");
    let utf16: Vec<u8> = good.bytes().flat_map(|byte| [byte, 0]).collect();
    let good = folder.write("good.txt", good);
    keyschema(&["triage", &good]).exits(0);
    for content in [&utf16[..], b"", b"OK\n", b"INFO all is well\n", b"\x1f\x8b\x08\0"] {
        let run = keyschema(&["triage", &good, &folder.write("odd.txt", content)]).exits(2);
        assert!(run.err.contains("odd.txt") && !run.err.contains("good.txt"), "{}", run.err);
    }
    keyschema(&["triage", "missing.txt"]).exits(2);
}

#[test]
fn logs_of_proxies_docker_and_laravel_keep_their_callers() {
    for (name, count, call_site) in [
        ("aliyun-rename", 3, "com.example.shop.LoginService.signIn(LoginService.java:51)".into()),
        ("docker-json", 3, "com.example.shop.LoginService.signIn(LoginService.java:51)".into()),
        ("laravel-predis", 3, "/srv/shop/app/Models/Invoice.php:44".into()),
        ("phpredis-plain", 1, "/srv/shop/app/Limit.php:9".into()),
        ("radix", 3, serde_json::Value::Null),
    ] {
        let found = report(data(&format!("logs/{name}.log")));
        let [row] = &found["log_lines"].as_array().unwrap()[..] else { panic!("{found:#}") };
        assert_eq!(
            (&row["count"], &row["call_site"], &found["unreadable_lines"]),
            (&count.into(), &call_site, &0.into()),
            "{name}"
        );
    }
}

#[test]
fn gzip_and_utf_16_give_the_same_report() {
    let (folder, text) = (Folder::new(), data("traffic/shared-word.txt") + &data("logs/lettuce.log"));
    let utf16 = Vec::from_iter(
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes),
    );
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, text.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    for file in [folder.write("a.txt", utf16), folder.write("a.txt.gz", &gzip)] {
        assert_eq!(keyschema(&["triage", &file, "--format", "json"]).exits(1).json(), report(&text));
    }
    assert!(keyschema(&["triage", &folder.write("cut.gz", &gzip[..99])]).exits(2).err.contains("cut.gz"));
}
