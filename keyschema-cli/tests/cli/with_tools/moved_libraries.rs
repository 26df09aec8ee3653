//! Real libraries' data is moved, and they work on the target, or the move is refused.

use std::process::Command;

use test_servers::{Cluster, Server};

use super::languages;
use crate::{
    Run, finish,
    migrate::{Change, assert_stopped, ends},
};

fn run(program: &[&str], server: &Server, arguments: &[&str]) -> Run {
    finish(Command::new(program[0]).args(&program[1..]).arg(server.port.to_string()).args(arguments), b"")
}

#[test]
#[ignore = "needs Java: run scripts/test --all"]
fn a_spring_repository_finds_and_updates_its_indexes() {
    let classes = format!("{}:{}", languages("target/classes"), languages("target/jars/*"));
    let (people, source) = (["java", "-cp", &classes, "People"], Server::standalone(&[]));
    run(&people, &source, &["people", "save"]).exits(0);
    let change = |value: &str| {
        let [old, new] = ["people", "{people}"].map(|space| {
            format!(
                "fields = {{ id = 'u64', name = 'str' }}
                [keys]
                ids = '{space}'
                person = '{space}:<id>'
                by_name = '{space}:name:<name>'
                indexes = {{ pattern = '{space}:<id>:idx', type = 'set'{value} }}"
            )
        });
        Change::new(&old, &new)
    };
    for (value, more, status) in [("", " --harmless indexes", 1), (", value = { key = 'by_name' }", "", 0)] {
        let cluster = Cluster::start(&[]);
        let options = format!("{} --apply", ends(&source, &cluster.nodes[0]));
        assert_stopped(change("").run(&options), "would dangle");
        change(value).run(&(options + more)).exits(0);
        run(&people, cluster.owner(keyschema_runtime::slot("people")), &["{people}", "rename"]).exits(status);
    }
}

#[test]
#[ignore = "needs Node: run scripts/test --all"]
fn a_bullmq_flow_is_refused_a_rename_and_completes_after_a_copy() {
    let (script, source, cluster) =
        (languages("target/js/libraries/flow.js"), Server::standalone(&[]), Cluster::start(&[]));
    let (flow, options) = (["node", &script], format!("{} --apply", ends(&source, &cluster.nodes[0])));
    run(&flow, &source, &["emails", "add"]).exits(0);
    let change = |pattern: &str| {
        let [old, new] = ["emails", "{emails}"]
            .map(|queue| format!("fields.rest = 'raw'\nkeys.part = 'bull:{queue}:{pattern}'"));
        Change::new(&old, &new)
    };
    assert_stopped(change("wait").run(&options), "would be split");
    assert_stopped(change("<rest>").run(&options), "would dangle");

    source.run::<()>("FLUSHALL").unwrap();
    run(&flow, &source, &["{emails}", "add"]).exits(0);
    Change::of_things().run(&options).exits(0);
    run(&flow, cluster.owner(keyschema_runtime::slot("emails")), &["{emails}", "work"]).exits(0);
}
