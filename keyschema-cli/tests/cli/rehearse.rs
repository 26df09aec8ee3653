//! `rehearse`, and the gate on a cluster.

use std::process::Stdio;

use test_servers::{Cluster, wait_until};

use crate::{Folder, Run, command, keyschema};

/// In the script, `r` sends a command to the first node, which has the tags `b` and `f`, and `on N` to another.
fn script(lines: &str) -> String {
    let on = r#"on() { exec 3<>/dev/tcp/127.0.0.1/${nodes[$1]#*:}; echo "${*:2}" >&3; read -r _ <&3; }"#;
    format!("IFS=, read -ra nodes <<< $KEYSCHEMA_CLUSTER_NODES; {on}; r() {{ on 0 \"$@\"; }}; {lines}")
}

pub fn server() -> String {
    std::env::var("KEYSCHEMA_TEST_SERVER").unwrap_or("redis-server".to_owned())
}

fn rehearse(options: &[&str], lines: &str) -> Run {
    keyschema(
        &[&["rehearse", "--server", &server()], options, &["--", "bash", "-c", &script(lines)]].concat(),
    )
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_the_cluster_refuses_is_a_finding_although_the_command_succeeds() {
    let fine =
        "r MSET {b}1 1 {b}2 2; r GET {a}; on 2 GET {a}; r EVAL '\"return redis.error_reply(KEYS[1])\"' 1 {b}";
    assert!(rehearse(&[], fine).exits(0).out.contains("The cluster refused nothing"));
    let lines = r#"r MGET {b}1 {f}2; r SELECT 1; r EVAL "\"return redis.pcall('GET', '{a}')\"" 1 {b}
        r EVAL "\"return redis.call('GET', '{f}')\"" 1 {b}; r PSUBSCRIBE '__keyevent@*'"#;
    let report = rehearse(&["--format", "json"], &format!("{fine}; {lines}")).exits(1).json();
    let expected = serde_json::json!({"cross_slot": 1, "commands": {"MGET": 1}, "stray_keys": 1, "other_databases": 1, "redirected": 1, "lost": 0});
    assert_eq!(report["refused"], expected);
    let kinds = Vec::from_iter(
        report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()),
    );
    assert!(kinds.contains(&"undeclared-key") && kinds.contains(&"notifications"), "{report:#}");
    assert_eq!(report["load"]["nodes"].as_array().unwrap().len(), 3);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_schema_a_printed_error_and_the_status_of_the_command_count() {
    let everywhere = "for n in 0 1; do on $n PSUBSCRIBE '__keyevent@*'; on $n SADD friends:7 1; done";
    rehearse(&["--nodes", "2", "--schema", "schemas/shop.toml"], everywhere).exits(0);
    let options = ["--nodes", "1", "--schema", "schemas/shop.toml"];
    let out = rehearse(&options, "r GET stray; r GET friends:7").exits(1).out;
    assert!(out.contains("does not declare") && out.contains("GET on a key of another type"), "{out}");
    let run =
        rehearse(&["--nodes", "1"], "r GET a; echo 'Error: Keys must belong to same hashslot.' >&2").exits(1);
    assert!(run.err.contains("same hashslot") && run.out.contains("1 cross-slot failure"));
    rehearse(&["--nodes", "1"], "r GET a; exit 7").exits(7);
    assert!(rehearse(&["--nodes", "1"], "true").exits(2).err.contains("used no key"));
    assert!(
        keyschema(&["rehearse", "--server", "no-such-server", "--", "true"])
            .exits(2)
            .err
            .contains("no-such-server")
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_servers_and_their_files_go_even_if_it_is_killed() {
    let folder = Folder::new();
    let (ports, temporary) = (folder.path("ports"), folder.path("tmp"));
    std::fs::create_dir(&temporary).unwrap();
    let lines = format!("echo $KEYSCHEMA_CLUSTER_NODES > '{ports}'; read -r _");
    let mut rehearsal = command(&["rehearse", "--server", &server(), "--", "bash", "-c", &lines]);
    let mut child = rehearsal.env("TMPDIR", &temporary).stdin(Stdio::piped()).spawn().unwrap();
    let nodes = || std::fs::read_to_string(&ports).unwrap_or_default();
    wait_until("the command runs", || nodes().ends_with('\n'));
    let listening =
        || nodes().trim().split(',').filter(|node| std::net::TcpStream::connect(node).is_ok()).count();
    assert_eq!(listening(), 3);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("all is gone", || listening() == 0 && std::fs::read_dir(&temporary).unwrap().count() == 0);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_gate_takes_a_cluster_and_counts_only_what_happens_meanwhile() {
    let cluster = Cluster::start(&[]);
    let library = "#!lua name=old\nredis.register_function{function_name='lone', callback=function() end, flags={'no-cluster'}}";
    for node in &cluster.nodes {
        redis::cmd("FUNCTION").arg(("LOAD", library)).exec(&mut node.connect()).unwrap();
    }
    cluster.nodes[0].run::<()>("MGET {b} {f}").unwrap_err();
    let gate = |lines: &str| {
        let lines = format!("KEYSCHEMA_CLUSTER_NODES=:{}; {}", cluster.nodes[0].port, script(lines));
        keyschema(&["triage", "--url", &cluster.nodes[1].url(), "--", "bash", "-c", &lines])
    };
    gate("r GET {b}").exits(0);
    assert!(gate("r DEL {b} {f}").exits(1).out.contains("DEL (1)"));
    assert!(gate("r FCALL lone 1 {b}").exits(1).out.contains("no-cluster"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn lost_commands_and_reset_counters_are_no_all_clear_and_a_tests_name_is_no_alarm() {
    assert!(rehearse(&[], "r SET {b} 1; r SET {a}1 1; r SET {a}2 1").exits(1).out.contains("not sent again"));
    rehearse(&["--strict"], "r GET {a}; on 2 GET {a}").exits(1);
    assert!(
        rehearse(&["--nodes", "1"], "r MGET a b; r CONFIG RESETSTAT").exits(2).err.contains("were reset")
    );
    rehearse(&["--nodes", "1"], "r GET a; echo 'ok 3 - avoids CROSSSLOT errors'").exits(0);
    assert!(
        rehearse(&["--nodes", "1"], "r GET a; kill $PPID; exec sleep 600")
            .exits(137)
            .out
            .contains("refused nothing")
    );
}
