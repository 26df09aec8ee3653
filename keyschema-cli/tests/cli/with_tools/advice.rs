//! `triage`'s advice is followed to the letter, and `rehearse` shows that it works.

use serde_json::Value;
use test_servers::Server;

use super::languages;
use crate::{Run, command, finish, keyschema};

fn triaged(options: &[&str], program: &[&str]) -> Value {
    let server = Server::standalone(&[]);
    let arguments = [&["triage", "--format", "json", "--url", &server.url()], options, &["--"], program]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect::<Vec<_>>();
    finish(command(&arguments).env("SERVER_URL", server.url()), b"").exits(1).json()
}

fn rehearsed(program: &[&str], arguments: &[&str]) -> Run {
    keyschema(&[&["rehearse", "--"], program, arguments].concat())
}

/// The advice for a library that has no file, and the word that it puts in braces.
fn advice(source: &str, program: &[&str]) -> (String, Option<String>) {
    let report = triaged(&["--source", &languages(source)], program);
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(finding["owner"] == "unknown" && report["plan"]["tags"][0].is_null(), "{report:#}");
    let advice = finding["remedy"]["advice"].as_str().unwrap();
    (advice.to_owned(), advice.split('`').find(|word| word.starts_with('{')).map(str::to_owned))
}

#[test]
#[ignore = "needs Node: run scripts/test --all"]
fn bee_queue_works_with_a_tag_on_its_name_or_its_prefix() {
    let program = ["node", &languages("target/js/strangers/bee.js")];
    assert_ne!(rehearsed(&program, &[]).status, 0);
    let name = advice("strangers/bee.ts", &program).1.unwrap();
    rehearsed(&program, &[&name]).exits(0);
    // This file does not have the queue's name.
    let prefix = advice("strangers/node.ts", &program).1.unwrap();
    rehearsed(&program, &["emails", &prefix]).exits(0);
    assert_eq!([name, prefix], ["{emails}", "{bq}"]);
}

#[test]
#[ignore = "needs Node: run scripts/test --all"]
fn rsmq_cannot_run_on_a_cluster() {
    let program = ["node", &languages("target/js/strangers/messages.js")];
    let (advice, tag) = advice("strangers/messages.ts", &program);
    assert!(advice.contains("cannot run on a cluster") && tag.is_none(), "{advice}");
    assert!(rehearsed(&program, &["{rsmq}"]).exits(1).out.contains("with CROSSSLOT"));
}

/// SAQ has no setting for its prefix, and its queue's name is not in all its keys.
#[test]
#[ignore = "needs Python: run scripts/test --all"]
fn saq_stays_on_a_standalone_server() {
    let program = [&languages(".venv/bin/python")[..], &languages("strangers/jobs.py")];
    let (advice, tag) = advice("strangers/jobs.py", &program);
    assert!(
        advice.contains("no such setting, keep it on a standalone") && tag.unwrap() == "{saq}",
        "{advice}"
    );
    assert_ne!(rehearsed(&program, &["{reports}"]).status, 0);
}

#[test]
#[ignore = "needs Java: run scripts/test --all"]
fn a_spring_application() {
    let classes = format!("{}:{}", languages("target/classes"), languages("target/jars/*"));
    let program = ["java", "-cp", &classes, "Wallets"];
    let report = triaged(&["--source", &languages("spring"), "--client", "spring"], &program);
    let [paying, reading] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(
        paying["remedy"]["kind"] == "script" && paying["fixed"] == 0 && reading["effect"] == "splits",
        "{report:#}"
    );
    assert!(
        paying["calls"][0]["text"] == "session.multi();"
            && reading["calls"][0]["text"].as_str().unwrap().contains("multiGet")
    );

    let [balance, ledger] =
        [0, 1].map(|at| paying["remedy"]["patterns"][at].as_str().unwrap().replace("<id>", "%d"));
    let tags_alone = rehearsed(&program, &["multi", &balance, &ledger]).exits(1);
    assert!(tags_alone.out.contains("MULTI on a cluster connection that has none"), "{}", tags_alone.out);
    rehearsed(&program, &["script", &balance, &ledger]).exits(0);
}
