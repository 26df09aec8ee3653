//! Real libraries: `triage` names their setting, and with it they work on a cluster.

use std::process::Command;

use test_servers::{Cluster, Product, Server};

use super::languages;
use crate::{finish, keyschema};

/// `program` takes a port, and whether to use the setting. The setting puts its keys under `tag`.
fn advice_ends_the_failures(library: &str, program: &[&str], tag: &str) {
    let watched = |setting: &str| {
        let server = Server::standalone(&[]);
        keyschema(
            &[
                &["triage", "--format", "json", "--url", &server.url(), "--"],
                program,
                &[&server.port.to_string(), setting],
            ]
            .concat(),
        )
    };
    let report = watched("plain").exits(1).json();
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(
        finding["remedy"]["library"] == library && report["plan"]["remaining_operations"] == 0,
        "{report:#}"
    );
    assert!(finding["remedy"]["advice"].as_str().unwrap().contains(&format!("{{{tag}}}")));
    watched("advised").exits(0);

    let run = |node: &Server, setting: &str| {
        finish(
            Command::new(program[0]).args(&program[1..]).args([&node.port.to_string(), setting, "cluster"]),
            b"",
        )
    };
    let refuses =
        |node: &Server| node.run::<String>("INFO errorstats").unwrap().contains("errorstat_CROSSSLOT");
    // One node with all slots, so that MOVED does not come first.
    let alone = Server::cluster_of_one(Product::Chosen, &["--cluster-announce-ip", "127.0.0.1"]);
    assert!(run(&alone, "plain").status != 0 && refuses(&alone));
    let cluster = Cluster::start(&[]);
    run(cluster.owner(keyschema_runtime::slot(tag)), "advised").exits(0);
    assert!(!cluster.nodes.iter().any(refuses));
}

#[test]
#[ignore = "needs Node: run scripts/test --all"]
fn bullmq() {
    advice_ends_the_failures("BullMQ", &["node", &languages("target/js/libraries/bullmq.js")], "emails");
}

#[test]
#[ignore = "needs Python: run scripts/test --all"]
fn celery() {
    advice_ends_the_failures(
        "Celery",
        &[&languages(".venv/bin/python"), &languages("libraries/celery_jobs.py")],
        "celery",
    );
}

#[test]
#[ignore = "needs Java: run scripts/test --all"]
fn spring_session() {
    let classes = format!("{}:{}", languages("target/classes"), languages("target/jars/*"));
    advice_ends_the_failures("Spring Session", &["java", "-cp", &classes, "SignIn"], "spring:session");
}

#[test]
#[ignore = "needs Kvrocks: run scripts/test --all"]
fn kvrocks_is_audited_and_watched() {
    let (server, folder) = (Server::of(Product::Kvrocks), crate::Folder::new());
    let script = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{}; echo 'JSON.MSET cart:1 $ 1 cart:2 $ 2' >&3; read -r _ <&3",
        server.port
    );
    keyschema(&["triage", "--url", &server.url(), "--", "bash", "-c", &script]).exits(1);
    server.run::<()>("BF.ADD cart:3 x").unwrap();
    let schema =
        folder.write("keys.toml", "fields.id = 'u64'\nkeys.cart = { pattern = 'cart:<id>', type = 'json' }");
    let report = keyschema(&["audit", "--url", &server.url(), "--schema", &schema, "--format", "json"])
        .exits(1)
        .json();
    assert!(
        report["keys"] == 3
            && report["wrong_types"][0]["actual"] == "bloom"
            && report["wrong_types"][0]["keys"] == 1,
        "{report:#}"
    );
}

#[test]
#[ignore = "needs Redis 8 and Valkey: run scripts/test --all"]
fn audit_names_the_slot_that_takes_the_most_cpu() {
    for product in [Product::Redis8, Product::Valkey] {
        let server = Server::cluster_of_one(product, &["--cluster-slot-stats-enabled", "yes"]);
        server.run::<()>("SET idle 1").unwrap();
        server.run::<()>("SETRANGE busy 50000000 x").unwrap();
        let report = keyschema(&["audit", "--url", &server.url(), "--format", "json"]).exits(0).json();
        let busiest = &report["busiest_slots"][0];
        assert!(
            busiest["slot"] == keyschema_runtime::slot("busy") && busiest["example"] == "busy",
            "{report:#}"
        );
    }
}
