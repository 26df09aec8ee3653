//! Kills, lost nodes, moving slots, full servers and missing rights.

use std::time::Duration;

use keyschema_runtime::slot;
use test_servers::{Cluster, Server, wait_until};

use super::{
    Change,
    data::{self, assert_same, renamed, snapshot},
};

fn size(nodes: &[Server]) -> u64 {
    nodes.iter().map(|node| node.run::<u64>("DBSIZE").unwrap()).sum()
}

fn filled(count: u32) -> [Server; 1] {
    [super::filled(count)]
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn runs_that_are_killed_at_random_come_to_the_same_end() {
    let (source, cluster, mut rng) = (filled(3000), Cluster::start(&[]), fastrand::Rng::with_seed(15));
    data::every_kind(&mut source[0].connect());
    data::big_keys(&mut source[0].connect());
    let (before, url) = (snapshot(&source), cluster.nodes[0].url());
    for (change, options, expected) in [
        (
            Change::of_things(),
            format!("--url {} --to {url} --apply --resume", source[0].url()),
            &renamed(&before),
        ),
        (Change::of_things().reversed(), format!("--url {url} --apply"), &before),
    ] {
        for turn in 1..=5 {
            let mut running = change.start(&options);
            running.await_words("Plan:");
            std::thread::sleep(Duration::from_millis(rng.u64(..100 * turn)));
        }
        change.run(&options).exits(0);
        assert_same(&snapshot(&cluster.nodes), expected);
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_master_that_dies_is_waited_for_and_loses_nothing() {
    for is_in_place in [false, true] {
        let (source, mut cluster) =
            (filled(3000), Cluster::with_replicas(&["--cluster-node-timeout", "2000"]));
        let (change, url) = (Change::of_things(), cluster.nodes[0].url());
        let ends = if is_in_place {
            data::many(&cluster.nodes, 3000);
            url
        } else {
            format!("{} --to {url}", source[0].url())
        };
        let running =
            change.start(&format!("--url {ends} --apply --rate 2000 --timeout 20 --waive replicas"));
        wait_until("keys move", || cluster.nodes[0].calls_of("restore") > 100);
        cluster.nodes[0].stop();
        running.end().exits(0);
        assert_same(
            &snapshot(cluster.nodes[1..].iter().chain(&cluster.replicas[..1])),
            &renamed(&snapshot(&source)),
        );
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_node_that_stays_down_is_named() {
    let (source, mut cluster) = (filled(300), Cluster::start(&[]));
    cluster.nodes[2].stop();
    for ends in [format!("{} --to {}", source[0].url(), cluster.nodes[0].url()), cluster.nodes[0].url()] {
        let err = Change::of_things().run(&format!("--url {ends} --apply --timeout 1")).exits(2).err;
        assert!(err.contains(&cluster.nodes[2].port.to_string()), "{err}");
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn keys_are_found_while_their_slots_move() {
    let (cluster, target, expected) =
        (Cluster::start(&[]), Server::standalone(&[]), renamed(&snapshot(&filled(2000))));
    data::many(&cluster.nodes, 2000);
    let keys_in =
        |slot| cluster.owner(slot).run::<Vec<Vec<u8>>>(&format!("CLUSTER GETKEYSINSLOT {slot} 99")).unwrap();
    let migrate = |slot| cluster.half_migrate(slot, &Vec::from_iter(keys_in(slot).iter().map(Vec::as_slice)));
    let mut slots = Vec::from_iter((0..60).map(|at| slot(format!("thing:{at}"))));
    // These stay half done: one of an old name, and one of a new name.
    migrate(slots.remove(0));
    migrate(slot("thing:{1}:data"));

    let change = Change::of_things();
    let running =
        change.start(&format!("--url {} --to {} --apply --rate 2000", cluster.nodes[0].url(), target.url()));
    wait_until("keys move", || target.calls_of("restore") > 0);
    slots.into_iter().for_each(|slot| cluster.finish_migration(slot, migrate(slot)));
    running.end().exits(0);
    assert_same(&snapshot([&target]), &expected);
    change.run(&format!("--url {} --apply", cluster.nodes[0].url())).exits(0);
    assert_same(&snapshot(&cluster.nodes), &expected);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn nodes_that_disagree_on_a_slot_are_given_time() {
    let (source, cluster, change) = (filled(20), Cluster::start(&[]), Change::of_things());
    let slot = slot("thing:{1}:data");
    let (owner, other) = (cluster.owner(slot), &cluster.nodes[(Cluster::owner_index(slot) + 1) % 3]);
    let tell_owner =
        |node: &Server| owner.run::<()>(&format!("CLUSTER SETSLOT {slot} NODE {}", node.id())).unwrap();
    let arguments = format!("--url {} --to {} --apply --resume", source[0].url(), other.url());

    tell_owner(other);
    let err = change.run(&format!("{arguments} --timeout 1")).exits(2).err;
    assert!(err.contains("the nodes disagree on who has a slot"), "{err}");

    owner.run::<()>("CONFIG RESETSTAT").unwrap();
    let running = change.start(&arguments);
    wait_until("it has asked again and again", || owner.errors_of("MOVED") > 10);
    tell_owner(owner);
    running.end().exits(0);
    assert_same(&snapshot(&cluster.nodes), &renamed(&snapshot(&source)));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_missing_right_is_named_and_the_documented_ones_are_enough() {
    let manual = std::fs::read_to_string("../docs/migrate.md").unwrap();
    let rights = |role| {
        manual.split_once(&format!("| {role} | `")).unwrap().1.split('`').next().unwrap().replace("\\|", "|")
    };
    let (source, cluster, change) = (filled(200), Cluster::start(&[]), Change::of_things());
    data::every_kind(&mut source[0].connect());
    data::big_keys(&mut source[0].connect());
    let library = "#!lua name=lib\nredis.register_function('one', function() return 1 end)";
    redis::cmd("FUNCTION").arg(("LOAD", library)).exec(&mut source[0].connect()).unwrap();
    let grant = |nodes: &[Server], rights: String| {
        nodes
            .iter()
            .for_each(|node| node.run(&format!("ACL SETUSER mover reset on >word {rights}")).unwrap());
        format!("redis://mover:word@127.0.0.1:{}", nodes[0].port)
    };
    let from = grant(&source, rights("a source"));
    let copy = |less| {
        change.run(&format!(
            "--url {from} --to {} --apply --resume",
            grant(&cluster.nodes, rights("a target, or in place") + less)
        ))
    };
    let err = copy(" -restore").exits(2).err;
    assert!(err.contains("'restore'"), "{err}");
    copy("").exits(0);
    let to = grant(&cluster.nodes, rights("a target, or in place"));
    let running = change.follow(&format!("--url {from} --to {to}"));
    data::run(&mut source[0].connect(), b"thing:stream", "XACK @ g 2-1; HSET thing:hash c 3; DEL thing:7");
    running.finish().exits(0);
    let before = snapshot(&source);

    let change = change.reversed();
    let move_back = |less| {
        change
            .run(&format!("--url {} --apply", grant(&cluster.nodes, rights("a target, or in place") + less)))
    };
    move_back(" -restore").exits(2);
    assert!(size(&cluster.nodes) > before.len() as u64, "the lock stays");
    move_back("").exits(0);
    assert_same(&snapshot(&cluster.nodes), &before);
}
