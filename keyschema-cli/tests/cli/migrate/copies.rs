//! `--to` and `--verify`.

use test_servers::{Cluster, Server};

use super::{
    Change, assert_stopped,
    data::{self, assert_same, renamed, snapshot},
    listed, problems,
};
use crate::{finish, tls::Identity};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn every_kind_goes_onto_a_cluster_and_back() {
    let (source, cluster, back) = (Server::standalone(&[]), Cluster::start(&[]), Server::standalone(&[]));
    data::every_kind(&mut source.connect());
    data::big_keys(&mut source.connect());
    source.run::<()>("ACL SETUSER default -@write -@scripting").unwrap();
    let (change, before, url) = (Change::of_things(), snapshot([&source]), cluster.nodes[1].url());
    let run =
        |mode| change.run(&format!("--url {} --to {url} {mode} --format json", source.url())).exits(0).json();
    assert_eq!(run("--apply")["written"], before.len());
    assert_same(&snapshot(&cluster.nodes), &renamed(&before));
    // The six big keys were never serialised.
    assert_eq!(source.calls_of("dump"), before.len() as u64 - 6);
    assert_eq!(run("--apply")["equal"], before.len());
    assert_eq!(run("--verify")["equal"], before.len());

    change.reversed().run(&format!("--url {url} --to {}/2 --apply", back.url())).exits(0);
    back.run::<()>("SWAPDB 0 2").unwrap();
    assert_same(&snapshot([&back]), &before);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn servers_without_restore_or_memory_get_a_copy_by_type() {
    let source =
        Server::standalone(&["--rename-command", "MEMORY", "", "--rename-command", "PEXPIRETIME", "WHEN"]);
    let target = Server::standalone(&["--rename-command", "RESTORE", ""]);
    let twin = Server::standalone(&[]);
    for server in [&source, &twin] {
        data::every_kind(&mut server.connect());
        data::big_keys(&mut server.connect());
    }
    Change::of_things().run(&format!("--url {} --to {} --apply", source.url(), target.url())).exits(0);
    for (key, name) in [
        ("thing:text", "thing:{text}:data"),
        ("thing:hash", "thing:{hash}:data"),
        ("thing:far", "thing:{far}:data"),
        ("thing:big-stream", "thing:{big-stream}:data"),
    ] {
        let time: i64 = target.run(&format!("PEXPIRETIME {name}")).unwrap();
        assert!((source.run::<i64>(&format!("WHEN {key}")).unwrap() - time).abs() < 1000);
        twin.run::<()>(&format!("PEXPIREAT {key} {time}")).unwrap();
    }
    assert_same(&snapshot([&target]), &renamed(&snapshot([&twin])));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn verify_names_each_difference_and_only_replace_overwrites() {
    let (source, target) = (Server::standalone(&[]), Server::standalone(&[]));
    data::every_kind(&mut source.connect());
    data::big_keys(&mut source.connect());
    let change = Change::of_things();
    let run =
        |mode| change.run(&format!("--url {} --to {} {mode} --format json", source.url(), target.url()));
    run("--apply").exits(0);
    let damage = [
        ("big-hash", "HSET @ 4321 other"),
        ("big-list", "RPUSH @ more"),
        ("big-stream", "XACK @ g 1400-0"),
        ("big-string", "SETRANGE @ 1500000 y"),
        ("empty", "DEL @; SADD @ a"),
        ("hash", "PERSIST @"),
        ("list", "LSET @ 1 c"),
        ("set", "SADD @ y"),
        ("stream", "XCLAIM @ g ann 0 2-1 JUSTID"),
        ("text", "EXPIRE @ 8000"),
        ("wide", "HDEL @ 7"),
        ("zset", "ZINCRBY @ 1e-9 a"),
    ];
    let con = &mut target.connect();
    damage
        .iter()
        .for_each(|(name, lines)| data::run(con, format!("thing:{{{name}}}:data").as_bytes(), lines));
    data::run(con, b"thing:{visitors}:data", "DEL @; SET thing:{new}:data 1; SET thing:text 1");
    let each = |kind| Vec::from_iter(damage.iter().map(|(name, _)| format!("{kind} thing:{{{name}}}:data")));
    let extra = ["extra thing:text", "extra thing:{new}:data"].map(String::from).to_vec();
    assert_eq!(
        problems(&run("--verify").exits(1)),
        [vec!["missing thing:{visitors}:data".to_owned()], each("different"), extra.clone()].concat()
    );

    let damaged = snapshot([&target]);
    assert_stopped(run("--apply"), "is not empty, and differs");
    assert_eq!(problems(&run("--merge").exits(1)), each("taken"));
    assert_eq!(listed(&run("--replace").exits(0), "preview"), each("overwrite"));
    assert_same(&snapshot([&target]), &damaged);
    assert_eq!(problems(&run("--apply --merge").exits(1)), each("taken"));
    let mut after = snapshot([&target]);
    after.remove(&b"thing:{visitors}:data"[..]).unwrap();
    assert_same(&after, &damaged);
    run("--apply --replace").exits(0);
    assert_eq!(problems(&run("--verify").exits(1)), extra);
    run("--verify --merge").exits(0);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn each_server_has_its_own_password_and_none_is_shown() {
    let [source, target] =
        ["first-secret", "second-secret"].map(|password| Server::standalone(&["--requirepass", password]));
    let with = |server: &Server, password| format!("redis://:{password}@127.0.0.1:{}", server.port);
    data::every_kind(
        &mut redis::Client::open(with(&source, "first-secret")).unwrap().get_connection().unwrap(),
    );
    let change = Change::of_things();
    let mut bare = change.command(&format!("--url {} --to {} --apply", source.url(), target.url()));
    for run in [
        finish(bare.env("KEYSCHEMA_PASSWORD", "first-secret"), b"").exits(2),
        finish(bare.env("KEYSCHEMA_TO_PASSWORD", "second-secret"), b"").exits(0),
        change
            .run(&format!(
                "--url {} --to {} --verify",
                with(&source, "first-secret"),
                with(&target, "second-secret")
            ))
            .exits(0),
        change
            .run(&format!("--url {} --to {}", with(&source, "first-secret"), with(&target, "wrong-secret")))
            .exits(2),
    ] {
        assert!(!(run.out + &run.err).contains("secret"));
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn both_ends_may_speak_tls() {
    let identity = Identity::new();
    let ((source, from), (target, to)) = (identity.server(), identity.server());
    data::every_kind(&mut source.connect());
    data::big_keys(&mut source.connect());
    let (change, cert, key) = (Change::of_things(), &identity.cert, &identity.key);
    let run =
        |tls: &[&str]| finish(change.command(&format!("--url {from} --to {to} --apply")).args(tls), b"");
    let err = run(&["--cert", cert, "--key", key]).exits(2).err;
    assert!(err.contains("certificate"), "{err}");
    run(&["--cacert", cert, "--cert", cert, "--key", key]).exits(0);
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
}
