//! The plan, and the reasons not to start.

use serde_json::json;
use test_servers::{Cluster, Server};

use super::{
    Change,
    data::{self, snapshot},
    problems,
};

const FIELDS: &str = "fields = { id = 'u64', other = 'u64', name = 'str', any = 'raw' }\n[keys]\n";

fn change(old: &str, new: &str) -> Change {
    Change::new(&format!("{FIELDS}{old}"), &format!("{FIELDS}{new}"))
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_plan_shows_families_examples_and_load_and_only_reads() {
    let (source, target) = (Server::standalone(&[]), Cluster::start(&[]));
    data::many(std::slice::from_ref(&source), 300);
    data::run(&mut source.connect(), b"", "SET stray 1; SELECT 3; SET elsewhere 1");
    for server in target.nodes.iter().chain([&source]) {
        server.run::<()>("ACL SETUSER default -@write -@scripting").unwrap();
    }
    let (change, ends) = (
        Change::of_things(),
        format!("--url {} --to {} --waive databases", source.url(), target.nodes[0].url()),
    );
    let report = change.run(&format!("{ends} --format json --nodes 2")).exits(0).json();
    let (plan, family) = (&report["plan"], &report["plan"]["families"][0]);
    assert_eq!(
        json!([
            family["name"],
            family["keys"],
            family["before"],
            family["after"],
            plan["undeclared"]["keys"],
            report["keys_in_other_databases"]
        ]),
        json!(["thing", 300, "thing:0", "thing:{0}:data", 1, 1])
    );
    assert!(
        family["bytes"].as_u64() > Some(300 * 20) && plan["projected_nodes"][1]["keys"].as_u64() > Some(100)
    );
    let text = change.run(&ends).exits(0).out;
    assert!(
        [
            "thing: thing:0 -> thing:{0}:data",
            "Load afterwards",
            "1 key in other databases",
            "Nothing was written"
        ]
        .iter()
        .all(|words| text.contains(words)),
        "{text}"
    );

    target.nodes.iter().for_each(|node| node.run("ACL SETUSER default +@all").unwrap());
    change.run(&format!("{ends} --apply")).exits(0);
    for (place, node) in target.nodes.iter().enumerate() {
        assert_eq!(plan["nodes"][place]["keys"], node.run::<u64>("DBSIZE").unwrap());
    }
}

#[test]
fn schemas_that_cannot_be_mapped_are_refused_before_any_server_is_asked() {
    for (old, new, words) in [
        ("a = 'a:<id>'", "a = 'a:{<id>}:<other>'", "no value for the new field `other`"),
        ("a = 'a:<id>:<other>'", "a = 'a:{<id>}'", "`a:1:1` and `a:1:2` would both get the name `a:{1}`"),
        ("a = 'a:<id>'\nb = 'b:<id>'", "a = 'b:<id>'\nb = 'c:<id>'", "also an old name"),
        ("a = 'a:<name>'\nb = 'b:meta'", "a = 'b:<name>'\nb = 'meta'", "`a:meta` would become `b:meta`"),
        ("a = 'a:<any>'", "a = 'a:{<any>}'", "also an old name"),
        ("a = 'a:<id>:<other>'", "a = 'a:<other>:<id>'", "also an old name"),
    ] {
        let err = change(old, new).run("--url redis+unix:///no/such/socket --apply").exits(2).err;
        assert!(err.contains(words), "{old}: {err}");
    }
    assert!(Change::of_things().run("--apply").exits(2).err.contains("--url"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn stored_keys_that_would_get_one_name_are_refused() {
    let (source, target) = (Server::standalone(&[]), Server::standalone(&[]));
    let as_number = "a = 'a:{<number>}'\n[fields.number]\ntype = 'u64'\nwas = 'name'";
    for (change, keys) in [
        (
            change("a = 'a:<id>'\nb = 'b:<id>'", "c = { pattern = 'c:{<id>}', was = ['a', 'b'] }"),
            ["a:1", "b:1"],
        ),
        (Change::new(&format!("{FIELDS}a = 'a:<name>'"), &format!("[keys]\n{as_number}")), ["a:007", "a:07"]),
        (
            Change::new(&format!("{FIELDS}a = 'z:<name>'"), &format!("[keys]\n{as_number}")),
            ["z:007", "a:{7}"],
        ),
        (Change::of_things(), ["thing:1", "thing:{1}:data"]),
    ] {
        let options = format!("--url {} --to {} --apply", source.url(), target.url());
        source.run::<()>(&format!("MSET {} x {} y", keys[0], keys[1])).unwrap();
        let err = change.run(&options).exits(2).err;
        assert!(
            err.contains("would both get")
                && keys.iter().all(|key| err.contains(key))
                && snapshot([&target]).is_empty(),
            "{err}"
        );
        source.run::<()>(&format!("DEL {}", keys[1])).unwrap();
        change.run(&options).exits(0);
        change.run(&options.replace("apply", "verify")).exits(0);
        [&source, &target].iter().for_each(|server| server.run("FLUSHALL").unwrap());
    }
    let err = Change::of_things().run(&format!("--url {0} --to {0} --apply", source.url())).exits(2).err;
    assert!(err.contains("leave out --to"), "{err}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn keys_without_a_sure_new_name_are_listed_and_left() {
    let server = Server::standalone(&[]);
    server.run::<()>("MSET pair:a_b_c 1 pair:a_b 2 n:300 3 n:3 4 gone 5").unwrap();
    let change = Change::new(
        "fields = { a = 'str', b = 'str', n = 'u64' }\nkeys = { pair = 'pair:<a>_<b>', n = 'n:<n>', gone = 'gone' }",
        "fields = { a = 'str', b = 'str', n = 'u8' }\nkeys = { pair = 'pair:{<a>}:<b>', m = { pattern = 'm:{<n>}', was = 'n' } }",
    );
    for more in ["", " --apply"] {
        let run = change.run(&format!("--url {} --format json{more}", server.url())).exits(1);
        assert_eq!(problems(&run), ["ambiguous pair:a_b_c", "inexpressible gone", "inexpressible n:300"]);
    }
    assert_eq!(
        server.run::<Vec<u32>>("MGET pair:a_b_c pair:{a}:b n:300 m:{3} gone").unwrap(),
        [1, 2, 3, 4, 5]
    );
}
