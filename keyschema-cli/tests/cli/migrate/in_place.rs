//! `--apply` without `--to`.

use std::sync::atomic::{AtomicBool, Ordering};

use redis::Commands;
use test_servers::{Cluster, Server};

use super::{
    Change,
    data::{self, assert_same, renamed, snapshot},
    problems,
};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn every_kind_is_renamed_on_one_server_and_on_a_cluster() {
    let (server, cluster) = (Server::standalone(&[]), Cluster::start(&[]));
    let connections: [Box<dyn redis::ConnectionLike>; 2] =
        [Box::new(server.connect()), Box::new(cluster.client().get_connection().unwrap())];
    for (nodes, mut con) in [std::slice::from_ref(&server), &cluster.nodes].into_iter().zip(connections) {
        data::every_kind(&mut *con);
        data::big_keys(&mut *con);
        let (change, before) = (Change::of_things(), snapshot(nodes));
        data::run(&mut *con, b"thing:{list}:data", "RPUSH @ a b a");
        data::run(&mut *con, b"thing:{set}:data", "SADD @ another");
        let options = format!("--url {} --apply --format json", nodes[0].url());
        assert_eq!(
            problems(&change.run(&options).exits(1)),
            ["taken thing:{list}:data", "taken thing:{set}:data"]
        );
        assert_eq!(snapshot(nodes).len(), before.len() + 2);
        change.run(&format!("{options} --replace")).exits(0);
        assert_same(&snapshot(nodes), &renamed(&before));
        change.reversed().run(&options).exits(0);
        assert_same(&snapshot(nodes), &before);
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn no_write_to_an_old_name_is_lost() {
    let cluster = Cluster::start(&[]);
    let con = &mut cluster.client().get_connection().unwrap();
    data::big_keys(con);
    let (names, is_over) = (
        Vec::from_iter((0..20).map(|at| at.to_string()).chain(["big-list".to_owned()])),
        AtomicBool::new(false),
    );
    let pushed = std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let con = &mut cluster.client().get_connection().unwrap();
            let turns = names.iter().cycle().take_while(|_| !is_over.load(Ordering::Relaxed));
            turns.map(|name| con.rpush::<_, _, ()>(format!("thing:{name}"), 1).unwrap()).count()
        });
        let run = Change::of_things().run(&format!("--url {} --apply", cluster.nodes[0].url()));
        is_over.store(true, Ordering::Relaxed);
        run.exits(1);
        writer.join().unwrap()
    });
    let keys = names.iter().flat_map(|name| [format!("thing:{name}"), format!("thing:{{{name}}}:data")]);
    assert_eq!(keys.map(|key| con.llen::<_, usize>(key).unwrap()).sum::<usize>(), pushed + 9000);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn one_tenant_is_spread_and_gathered() {
    let cluster = Cluster::start(&[]);
    let con = &mut cluster.client().get_connection().unwrap();
    let schema = std::fs::read_to_string("../schemas/shop.toml").unwrap();
    let change = Change::new(&schema, &schema);
    for key in
        [7, 42].iter().flat_map(|shop| (0..60).map(move |item| format!("shop:{{{shop}}}:item:sku{item}")))
    {
        con.set_ex::<_, _, ()>(&key, &key, 5000).unwrap();
    }
    let before = snapshot(&cluster.nodes);
    let run = |tenant| change.run(&format!("--url {} --apply {tenant}", cluster.nodes[0].url()));
    run("--spread storefront=42").exits(0);
    let spread = before
        .iter()
        .map(|(key, value)| (str::from_utf8(key).unwrap().replace("{42}", "42").into(), value.clone()));
    assert_same(&snapshot(&cluster.nodes), &spread.collect());
    run("--gather storefront=42").exits(0);
    assert_same(&snapshot(&cluster.nodes), &before);
    assert!(run("--spread storefront=x").exits(2).err.contains("`x` is no value of `shop_id`"));
    let with_a_change = Change::new(&schema, &schema.replace("shop:{", "store:{"));
    assert!(
        with_a_change
            .run(&format!("--url {} --spread storefront=42", cluster.nodes[0].url()))
            .exits(2)
            .err
            .contains("same schema twice")
    );
    assert!(run("--spread order=1").exits(2).err.contains("[storefront]"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn an_old_name_that_comes_back_with_an_equal_value_is_kept() {
    let (server, change) = ([Server::standalone(&[])], Change::of_things());
    data::many(&server, 300);
    let running = change.start(&format!("--url {} --apply --rate 300 --format json", server[0].url()));
    let mut moved = Vec::<String>::new();
    test_servers::wait_until("a key has moved", || {
        moved = server[0].run("KEYS *:data").unwrap();
        !moved.is_empty()
    });
    let number = moved[0].split(['{', '}']).nth(1).unwrap();
    server[0].run::<()>(&format!("INCRBY thing:{number} {number}")).unwrap();
    assert_eq!(problems(&running.end().exits(1)), [format!("taken {}", moved[0])]);
    assert_eq!(snapshot(&server).len(), 301);
    for mode in ["--apply", "--nodes 1"] {
        let again = change.run(&format!("--url {} {mode} --format json", server[0].url()));
        assert_eq!(problems(&again.exits(1)), [format!("taken {}", moved[0])]);
    }
    assert_eq!(snapshot(&server).len(), 301);
}
