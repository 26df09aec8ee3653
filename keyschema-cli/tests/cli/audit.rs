//! `audit`, on real servers.

use std::sync::atomic::{AtomicBool, Ordering};

use redis::{Commands, ConnectionLike};
use serde_json::{Value, json};
use test_servers::{Cluster, Server, free_port};

use crate::{Folder, Run, command, finish, keyschema, tls::Identity};

fn audit(url: &str, args: &[&str]) -> Run {
    keyschema(&[&["audit", "--url", url, "--schema", "schemas/shop.toml"], args].concat())
}

const JSON: [&str; 2] = ["--format", "json"];

/// 300 prices and 60 reviews, all as the schema says.
fn fill(con: &mut impl ConnectionLike) {
    for number in 0..360 {
        let key = if number < 300 {
            format!("item:{{sku{number}}}:price")
        } else {
            format!("item:{{tea}}:review:{number}")
        };
        con.set_ex::<_, _, ()>(key, "value", 600).unwrap();
    }
}

fn spoil(con: &mut impl ConnectionLike) {
    con.set::<_, _, ()>("item:{forever}:price", 1).unwrap();
    con.lpush::<_, _, ()>("friends:7", 1).unwrap();
    for key in [&b"legacy:1"[..], b"legacy:22", b"bin:\xff\x1b[2J"] {
        con.set::<_, _, ()>(key, 1).unwrap();
    }
}

fn column(report: &Value, list: &str, fields: &[&str]) -> Value {
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>())
        .collect()
}

fn assert_spoilt(report: &Value) {
    assert_eq!(
        (&report["keys"], &report["families"][0]["name"], &report["families"][0]["keys"]),
        (&json!(365), &json!("item_price"), &json!(301))
    );
    assert_eq!(
        column(report, "undeclared", &["shape", "keys"]),
        json!([["legacy:<id>", 2], ["bin:<bytes>", 1]])
    );
    assert_eq!(
        column(report, "wrong_types", &["family", "declared", "actual", "example"]),
        json!([["friends", "set", "list", "friends:7"]])
    );
    assert_eq!(
        column(report, "missing_ttls", &["family", "keys", "example"]),
        json!([["item_price", 1, "item:{forever}:price"]])
    );
    assert_eq!(
        column(report, "over_per_tag", &["family", "tag", "keys", "per_tag"]),
        json!([["item_review", "tea", 60, 50]])
    );
    assert_eq!(
        (&report["biggest_tags"][0]["tag"], &report["biggest_slots"][0]["slot"]),
        (&json!("tea"), &json!(keyschema_runtime::slot("tea")))
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_projection_from_one_server_equals_the_real_cluster() {
    let (server, mut cluster) = (Server::standalone(&[]), Cluster::start(&[]));
    let (one, many) = (&mut server.connect(), &mut cluster.client().get_connection().unwrap());
    fill(one);
    audit(&server.url(), &[]).exits(0);
    spoil(one);
    fill(many);
    spoil(many);

    let projected = audit(&server.url(), &["--nodes", "3", "--format", "json"]).exits(1).json();
    let real = audit(&cluster.nodes[1].url(), &JSON).exits(1).json();
    assert_spoilt(&projected);
    assert_spoilt(&real);
    let sizes: Value = cluster.nodes.iter().map(|node| json!([node.run::<u64>("DBSIZE").unwrap()])).collect();
    assert_eq!(
        [column(&projected, "projected_nodes", &["keys"]), column(&real, "nodes", &["keys"])],
        [sizes.clone(), sizes]
    );
    let keys: Vec<Vec<u8>> = one.keys("*").unwrap();
    assert_eq!(
        projected["bytes"],
        keys.iter()
            .map(|key| redis::cmd("MEMORY").arg("USAGE").arg(key).query::<u64>(one).unwrap())
            .sum::<u64>()
    );

    let text = audit(&cluster.nodes[0].url(), &[]).exits(1).out;
    assert!(text.contains("Load per node") && text.contains("████") && !text.contains('\x1b'), "{text}");
    server.run::<()>("MOVE legacy:1 2").unwrap();
    assert!(
        keyschema(&["audit", "--url", &server.url()])
            .exits(0)
            .out
            .contains("Not scanned: 1 key in other databases")
    );

    cluster.nodes[2].stop();
    let run = audit(&cluster.nodes[0].url(), &JSON).exits(2);
    assert!(
        run.out.is_empty() && run.err.contains(&format!("cannot reach 127.0.0.1:{}", cluster.nodes[2].port)),
        "{}",
        run.err
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_sample_and_a_rate_limit_spare_the_server() {
    let server = Server::standalone(&[]);
    fill(&mut server.connect());
    let report =
        audit(&server.url(), &["--sample", "50", "--rate", "100", "--format", "json"]).exits(0).json();
    assert_eq!(
        ["keys", "stored_keys", "sampled"].map(|name| report[name].clone()),
        [json!(50), json!(360), json!(true)]
    );
    let stats: String = server.run("INFO commandstats").unwrap();
    let scans: u32 =
        stats.split("cmdstat_scan:calls=").nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
    assert!(stats.contains("cmdstat_memory|usage:calls=51,") && scans >= 4, "{stats}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn keys_that_vanish_are_no_findings_and_a_node_that_dies_is_an_error() {
    let mut server = Server::standalone(&[]);
    let (url, is_done) = (server.url(), AtomicBool::new(false));
    fill(&mut server.connect());
    // The rate limit makes the audit wait between SCAN and its questions.
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            let has_scanned = || server.run::<String>("INFO commandstats").unwrap().contains("cmdstat_scan");
            test_servers::wait_until("the scan starts", || has_scanned() || is_done.load(Ordering::Relaxed));
            while !is_done.load(Ordering::Relaxed) {
                server.run::<()>("FLUSHALL").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(30));
                fill(&mut server.connect());
            }
        });
        let runs = (0..20).map(|_| audit(&url, &["--rate", "400", "--format", "json"]));
        let found = runs.into_iter().find(|run| run.status != 0 || run.json()["vanished_keys"] != 0);
        is_done.store(true, Ordering::Relaxed);
        found
    });
    report.expect("no key ever vanished").exits(0);

    server.run::<()>("CONFIG RESETSTAT").unwrap();
    let run = std::thread::scope(|scope| {
        let slow = scope.spawn(|| audit(&url, &["--rate", "10"]));
        test_servers::wait_until("the scan starts", || {
            server.run::<String>("INFO commandstats").unwrap().contains("cmdstat_scan")
        });
        server.stop();
        slow.join().unwrap()
    });
    assert!(run.out.is_empty() && run.exits(2).err.contains("cannot scan"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_read_only_user_is_enough_and_no_password_is_shown() {
    let cluster = Cluster::start(&[]);
    fill(&mut cluster.client().get_connection().unwrap());
    for node in &cluster.nodes {
        node.run::<()>(
            "ACL SETUSER auditor on >hunter@2 %R~* +scan +dbsize +type +pttl +memory|usage +cluster|slots",
        )
        .unwrap();
        node.run::<()>("CONFIG SET requirepass hunter3").unwrap();
    }
    let (port, closed) = (cluster.nodes[0].port, free_port());
    let from_env = finish(
        command(&["audit", "--url", &format!("redis://auditor@127.0.0.1:{port}")])
            .env("KEYSCHEMA_PASSWORD", "hunter@2"),
        b"",
    );
    for (run, status) in [
        (audit(&format!("redis://auditor:hunter%402@127.0.0.1:{port}"), &JSON), 0),
        (audit(&format!("redis://:hunter3@127.0.0.1:{port}"), &[]), 0),
        (from_env, 0),
        (audit(&format!("redis://127.0.0.1:{port}"), &[]), 2),
        (audit(&format!("redis://:hunter4@127.0.0.1:{port}"), &[]), 2),
        (audit(&format!("redis://:hunter3@127.0.0.1:{closed}"), &[]), 2),
        (audit("redis://:hunter3@127.0.0.1:no-port", &[]), 2),
        (keyschema(&["audit", &format!("redis://:hunter3@127.0.0.1:{port}")]), 2),
        (keyschema(&["check", &format!("redis://:hunter3@127.0.0.1:{port}")]), 2),
    ] {
        let Run { out, err, .. } = run.exits(status);
        assert!(
            !out.contains("hunter") && !err.contains("hunter") && (status != 0 || out.contains("360")),
            "{out}{err}"
        );
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn tls_with_certificates_on_both_sides() {
    let identity = Identity::new();
    let ((server, url), Identity { cert, key, .. }) = (identity.server(), &identity);
    fill(&mut server.connect());
    assert_eq!(
        audit(&url, &["--cacert", cert, "--cert", cert, "--key", key, "--format", "json"]).exits(0).json()["keys"],
        360
    );
    audit(&url, &["--cacert", cert]).exits(2);
    assert!(audit(&url, &["--cert", cert, "--key", key]).exits(2).err.contains("certificate"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_server_without_cluster_and_memory_is_still_audited() {
    let hidden =
        ["--rename-command", "CLUSTER", "", "--rename-command", "MEMORY", "", "--rename-command", "INFO", ""];
    let server = Server::standalone(&hidden);
    fill(&mut server.connect());
    spoil(&mut server.connect());
    let report = audit(&server.url(), &JSON).exits(1).json();
    assert_eq!(
        ["keys", "unmeasured_keys", "vanished_keys"].map(|name| report[name].as_u64()),
        [365, 365, 0].map(Some)
    );
    assert_eq!(["wrong_types", "missing_ttls"].map(|list| report[list][0]["keys"].as_u64()), [Some(1); 2]);

    // One node's keys must not pass for a cluster's.
    let cluster = Cluster::start(&[]);
    cluster.nodes[0].run::<()>("ACL SETUSER default -cluster -info").unwrap();
    assert!(audit(&cluster.nodes[0].url(), &[]).exits(2).err.contains("is part of a cluster"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn skew_is_limited_and_tags_are_ranked_by_memory_too() {
    let server = Server::standalone(&[]);
    fill(&mut server.connect());
    let limit = ["--nodes", "3", "--max-skew", "1.6", "--format", "json"];
    audit(&server.url(), &limit).exits(0);
    server.connect().set_ex::<_, _, ()>("item:{huge}:price", "x".repeat(1 << 20), 600).unwrap();
    let report = audit(&server.url(), &limit).exits(1).json();
    assert_eq!(
        [&report["biggest_tags"][0]["tag"], &report["biggest_tags_by_memory"][0]["tag"]],
        ["tea", "huge"]
    );
    assert!(audit(&server.url(), &["--max-skew", "2"]).exits(2).err.contains("--nodes"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn closed_connections_are_opened_again_and_a_hanging_node_is_named() {
    let server = Server::standalone(&[]);
    fill(&mut server.connect());
    let report = std::thread::scope(|scope| {
        let slow = scope.spawn(|| audit(&server.url(), &["--rate", "200", "--format", "json"]));
        test_servers::wait_until("the scan starts", || server.calls_of("scan") > 0);
        // As its `timeout` would.
        assert!(server.run::<u32>("CLIENT KILL TYPE normal").unwrap() > 0);
        slow.join().unwrap()
    });
    assert_eq!(report.exits(0).json()["keys"], 360);
    server.run::<()>("CLIENT PAUSE 60000").unwrap();
    assert!(audit(&server.url(), &["--timeout", "1"]).exits(2).err.contains("did not answer within 1 s"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn nodes_that_announce_no_name_or_only_an_address_are_reached() {
    let cluster = Cluster::start(&[]);
    fill(&mut cluster.client().get_connection().unwrap());
    let set = |setting: &str| {
        cluster.nodes.iter().for_each(|node| node.run::<()>(&format!("CONFIG SET {setting}")).unwrap())
    };
    for endpoint in ["hostname", "unknown-endpoint"] {
        set(&format!("cluster-preferred-endpoint-type {endpoint}"));
        assert_eq!(audit(&cluster.nodes[0].url(), &JSON).exits(0).json()["keys"], 360);
    }

    let (folder, port) = (Folder::new(), free_port().to_string());
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (cert, key) = (
        folder.write("cert.pem", identity.cert.pem()),
        folder.write("key.pem", identity.signing_key.serialize_pem()),
    );
    let files = ["--tls-cert-file", &cert, "--tls-key-file", &key, "--tls-ca-cert-file", &cert];
    let options = [
        "--tls-port",
        &port,
        "--tls-cluster",
        "yes",
        "--tls-auth-clients",
        "no",
        "--cluster-announce-ip",
        "127.0.0.1",
    ];
    let node = Server::cluster_of_one(test_servers::Product::Chosen, &[&files[..], &options].concat());
    fill(&mut node.connect());
    let report = audit(&format!("rediss://localhost:{port}"), &["--cacert", &cert, "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(column(&report, "nodes", &["name", "keys"]), json!([[format!("127.0.0.1:{port}"), 360]]));
    audit(&format!("rediss://127.0.0.1:{port}"), &["--cacert", &cert]).exits(2);
}
