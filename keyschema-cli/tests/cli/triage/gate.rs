//! `triage` as a gate in CI.

use serde_json::json;
use test_servers::Server;

use super::{capture_of, data, triage};
use crate::{Folder, Run, keyschema};

/// Watches a shell script, in which `r` sends a command to the server.
fn gate(server: &Server, args: &[&str], script: &str) -> Run {
    let script = format!(
        "r() {{ exec 3<>/dev/tcp/127.0.0.1/{}; echo \"$*\" >&3; read -r reply <&3; echo \"$reply\"; }}; {script}",
        server.port
    );
    keyschema(&[&["triage", "--url", &server.url()], args, &["--", "bash", "-c", &script]].concat())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn it_watches_a_command_and_passes_its_failure_on() {
    let server = Server::standalone(&[]);
    gate(&server, &[], "r MGET {a}1 {a}2").exits(0);
    let found = gate(&server, &["--format", "json"], "r SET a SECRET; r MGET u:1:a u:1:b").exits(1).json();
    assert_eq!((&found["commands"], &found["failing_operations"]), (&json!(2), &json!(1)));
    assert!(gate(&server, &[], "r MGET a b; exit 7").exits(7).out.contains("1 operation would fail"));
    gate(&server, &[], "r GET a; kill -9 $$").exits(137);
    assert!(gate(&server, &[], "true").exits(2).err.contains("used no key"));
    for loss in ["CLIENT KILL TYPE normal", "SHUTDOWN NOSAVE"] {
        assert!(
            gate(&server, &[], &format!("r GET a; r {loss}; true"))
                .exits(2)
                .err
                .contains("MONITOR connection was lost")
        );
    }
}

#[test]
fn strict_counts_undeclared_keys_wrong_types_and_what_is_unchecked() {
    let with_schema = |commands: &str, more: &[&str]| {
        triage(capture_of([commands]), &[&["--schema", "schemas/shop.toml"], more].concat())
    };
    with_schema("SADD friends:7 1; GET item:{a}:price", &["--strict"]).exits(0);
    for (commands, kind) in [
        ("GET legacy:1; GET legacy:2", json!("not-in-schema")),
        ("GET friends:7", json!("wrong-type")),
        ("FT.SEARCH a b", json!(null)),
    ] {
        with_schema(commands, &[]).exits(0);
        let found = with_schema(commands, &["--strict", "--format", "json"]).exits(1).json();
        assert_eq!(
            (&found["findings"][0]["kind"], &found["findings"][1], &found["failing_operations"]),
            (&kind, &json!(null), &json!(0))
        );
    }
}

#[test]
fn only_what_is_not_in_the_baseline_counts() {
    let (folder, known) =
        (Folder::new(), data("captures/shop.txt") + &data("captures/rq.txt") + &data("logs/lettuce.log"));
    let baseline = folder.write("known.json", triage(&known, &["--format", "json"]).exits(1).out);
    let against =
        |capture: &str, baseline: &str| triage(capture, &["--baseline", baseline, "--format", "json"]);
    // A report against a baseline is one itself.
    let next = folder.write("next.json", against(&known, &baseline).exits(0).out);
    against(&capture_of(["MGET user:5:age user:5:name; EVALSHA other 2 stock:SKU-Z1 sold:SKU-Z1"]), &next)
        .exits(0);
    for new in [
        capture_of(["MGET user:5:name user:6:name"]),
        capture_of(["DEL user:5:name user:5:age"]),
        data("logs/redis-rs.log"),
    ] {
        let found = against(&(known.clone() + &new), &next).exits(1).json();
        assert_eq!(
            ["findings", "log_lines"].map(|list| found[list].as_array().unwrap().len()).iter().sum::<usize>(),
            1
        );
    }
    assert!(against(&known, &folder.write("other.json", "{}")).exits(2).err.contains("other.json"));
}

#[test]
fn a_line_of_any_length_is_checked_or_counted() {
    let value = "\\xff".repeat(4_500_000);
    let mset = |second| format!("1.5 [0 127.0.0.1:5] \"MSET\" \"{{a}}\" \"{value}\" \"{second}\" \"1\"\n");
    triage(mset("b"), &[]).exits(1);
    triage(mset("{a}2"), &["--strict"]).exits(0);
    let cut = capture_of(["GET a"]) + "1.5 [0 127.0.0.1:5] \"MSET\" \"a\" \"1\n";
    assert!(triage(&cut, &["--strict"]).exits(1).out.contains("could not be checked"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_url_may_have_a_bare_password_and_a_database_in_its_query() {
    let server = Server::standalone(&[]);
    crate::migrate::data::run(&mut server.connect(), b"", "SELECT 3; SET a 1; CONFIG SET requirepass secret");
    let audit = |rest| {
        keyschema(&[
            "audit",
            "--format",
            "json",
            "--url",
            &format!("redis://secret@127.0.0.1:{}{rest}", server.port),
        ])
    };
    assert_eq!(["", "?db=3", "/3?db=3"].map(|rest| audit(rest).exits(0).json()["keys"].clone()), [0, 1, 1]);
    for rest in ["/2?db=3", "?db=x"] {
        assert!(audit(rest).exits(2).err.contains("one database"));
    }
}
