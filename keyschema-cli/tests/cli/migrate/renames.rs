//! Renames that would break the data.

use redis::Commands;
use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, assert_stopped,
    data::{self, assert_same, snapshot},
    ends, problems,
};

/// Users get a tag. With `value`, the other families hold their names.
fn users(value: &str) -> Change {
    let holders = ["string", "hash", "list", "set", "zset"]
        .map(|kind| format!("keys.of_{kind} = {{ pattern = '{kind}:<id>', type = '{kind}'{value} }}\n"));
    let [old, new] = ["<id>", "{<id>}"]
        .map(|id| format!("fields.id = 'u64'\nkeys.user = 'user:{id}'\n{}", holders.concat()));
    Change::new(&old, &new)
}

/// `name` gives the key of a user.
fn fill(con: &mut dyn redis::ConnectionLike, name: fn(u32) -> String) {
    let [one, two] = [1, 2].map(name);
    let lines = format!(
        "SET {one} ann; SET {two} bob; SET string:1 {one} PXAT 9000000000000; HSET hash:1 a {one} b other; RPUSH list:1 {two} x {one} {two}; SADD set:1 {one}; PEXPIREAT set:1 9000000000000; ZADD zset:1 1 {one} 1 user:z 2.5 {two}"
    );
    data::run(con, b"", &lines);
    redis::cmd("SADD").arg("set:2").arg(Vec::from_iter((0..30_000).map(name))).exec(con).unwrap();
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_value_with_an_old_name_is_refused_unless_it_is_harmless() {
    let (source, target, change) = (Server::standalone(&[]), Server::standalone(&[]), users(""));
    source.run::<()>("MSET user:1 ann note user:404").unwrap();
    let run = |more| change.run(&format!("{} {more}", ends(&source, &target)));
    run("--nodes 1").exits(0);
    for (lines, pattern) in [
        ("SADD set:1 user:1", "of_set"),
        ("HSET job:7 parent {\"key\":\"user:1\"}", "job:*"),
        ("HSET owners user:1 1", "owners"),
        ("XADD log * who user:1", "log"),
        ("SET tags a:1:{i:0;s:6:\"user:1\";}", "tags"),
    ] {
        data::run(&mut source.connect(), b"", lines);
        assert_stopped(run("--apply"), &format!("--harmless '{pattern}'"));
        change.run(&format!("{} --harmless {pattern}", ends(&source, &target))).exits(0);
        source.run::<()>(&format!("DEL {}", lines.split(' ').nth(1).unwrap())).unwrap();
    }
    assert!(snapshot([&target]).is_empty());

    let running = change.follow(&ends(&source, &target));
    source.run::<()>("RPUSH list:1 user:1").unwrap();
    assert_stopped(running.end(), "would dangle");
    users(", value = { key = 'user' }").run(&format!("{} --apply --resume", ends(&source, &target))).exits(0);
    assert_eq!(target.run("LINDEX list:1 0"), Ok("user:{1}".to_owned()));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn declared_names_in_values_are_renamed_too() {
    let ([source, expected], cluster) = ([(); 2].map(|()| Server::standalone(&[])), Cluster::start(&[]));
    let (change, options) = (users(", value = { key = 'user' }"), ends(&source, &cluster.nodes[0]));
    fill(&mut source.connect(), |id| format!("user:{id}"));
    fill(&mut expected.connect(), |id| format!("user:{{{id}}}"));
    change.run(&format!("{options} --apply")).exits(0);
    assert_same(&snapshot(&cluster.nodes), &snapshot([&expected]));

    let running = change.follow(&options);
    source.run::<()>("SADD set:1 user:2").unwrap();
    expected.run::<()>("SADD set:1 user:{2}").unwrap();
    running.finish().exits(0);
    assert_same(&snapshot(&cluster.nodes), &snapshot([&expected]));
    change.run(&format!("{options} --verify")).exits(0);
    data::run(&mut cluster.client().get_connection().unwrap(), b"", "LSET list:1 0 user:2");
    assert_eq!(problems(&change.run(&format!("{options} --verify")).exits(1)), ["different list:1"]);

    change.run(&format!("--url {} --apply", source.url())).exits(0);
    assert_same(&snapshot([&source]), &snapshot([&expected]));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_namespace_is_split_only_on_purpose() {
    let (source, target) = (Server::standalone(&[]), Server::standalone(&[]));
    let [old, new] = ["<queue>", "{<queue>}"]
        .map(|queue| format!("fields.queue = 'str'\nkeys.wait = 'bull:{queue}:wait'"));
    let (change, options) = (Change::new(&old, &new), ends(&source, &target));
    data::run(&mut source.connect(), b"", "RPUSH bull:q:wait custom-id; SET bulletin 1");
    let running = change.follow(&options);
    source.run::<()>("HSET bull:q:custom-id data 1").unwrap();
    assert_stopped(running.end(), "the namespace `bull:<queue>` would be split");
    assert_stopped(change.run(&format!("{options} --apply --resume")), "--leave 'bull:q:custom-id'");
    change.run(&format!("{options} --apply --resume --leave bull:q:*")).exits(0);
    assert_eq!(target.run("EXISTS bull:{q}:wait bull:q:custom-id bulletin"), Ok(3));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn serialized_java_keys_get_a_right_header_or_none() {
    let java = |text: &str| [&b"\xac\xed\x00\x05t\x00"[..], &[text.len() as u8], text.as_bytes()].concat();
    let schemas = |header: &str| {
        let [old, new] = ["<id>", "{<id>}"].map(|id| {
            format!("fields = {{ id = 'u64', java_header = 'raw' }}\nkeys.cart = '{header}cart:{id}'")
        });
        Change::new(&old, &new)
    };
    let without_header = Change::new(
        "fields = { id = 'u64', java_header = 'raw' }\nkeys = { cart = '<java_header>cart:<id>', other = '<java_header>other' }",
        "fields.id = 'u64'\nkeys = { cart = 'cart:{<id>}', other = 'other' }",
    );
    for (change, more, names) in [
        (schemas("<java_header>"), "--nodes 1", [java("cart:{1}"), java("other")]),
        (schemas("<java_header>"), "--plain-java-keys", ["cart:{1}", "other"].map(Vec::from)),
        (schemas(""), "--plain-java-keys", ["cart:{1}", "other"].map(Vec::from)),
        (without_header, "--nodes 1", ["cart:{1}", "other"].map(Vec::from)),
    ] {
        let (source, target) = (Server::standalone(&[]), Server::standalone(&[]));
        source.connect().mset::<_, _, ()>(&[(java("cart:1"), 1), (java("other"), 2)]).unwrap();
        let options = ends(&source, &target);
        assert_stopped(schemas("").run(&format!("{options} --apply")), "give --plain-java-keys");
        let running = change.follow(&format!("{options} {more}"));
        source.connect().incr::<_, _, ()>(java("cart:1"), 4).unwrap();
        wait_until("it is followed", || target.connect().mget(&names) == Ok((5, 2)));
        running.finish().exits(0);
        change.run(&format!("{options} {more} --verify")).exits(0);
        change.run(&format!("--url {} {more} --apply", source.url())).exits(0);
        assert_same(&snapshot([&source]), &snapshot([&target]));
    }
}
