//! `--follow`.

use std::sync::atomic::{AtomicBool, Ordering};

use redis::ConnectionLike;
use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, Running,
    data::{self, assert_same, renamed, snapshot},
    problems,
};

fn following(change: &Change, source: &Server, target: &Server) -> Running {
    let mut running =
        change.start(&format!("--url {} --to {} --apply --follow --format json", source.url(), target.url()));
    running.await_words("following: lag");
    running
}

/// Writes, renames and deletes keys at random for as long as `meanwhile` runs.
fn under_writes<T>(mut con: impl ConnectionLike + Send, meanwhile: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = fastrand::Rng::with_seed(15);
            let lines = [
                "SET @ 1",
                "DEL @",
                "DEL @; RPUSH @ a b",
                "EXPIREAT @ 9000000000",
                "PERSIST @",
                "DEL @; HINCRBY @ n 1",
                "SET @ 2 PX 20",
            ];
            while !is_over.load(Ordering::Relaxed) {
                data::run(
                    &mut con,
                    format!("thing:{}", rng.u32(..1500)).as_bytes(),
                    lines[rng.usize(..lines.len())],
                );
                std::thread::sleep(std::time::Duration::from_micros(500));
            }
            // The keys with short lives must not be in one snapshot only.
            std::thread::sleep(std::time::Duration::from_millis(30));
        });
        let _stop = Stop(&is_over);
        meanwhile()
    })
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn no_write_is_lost_to_a_dropped_connection_a_flush_or_a_kill() {
    let (source, cluster, change) = ([Server::standalone(&[])], Cluster::start(&[]), Change::of_things());
    data::many(&source, 1000);
    let running = under_writes(source[0].connect(), || {
        let running = following(&change, &source[0], &cluster.nodes[0]);
        for (server, blow) in [
            (&source[0], "CLIENT KILL TYPE pubsub"),
            (&source[0], "FLUSHALL"),
            (&cluster.nodes[1], "CLIENT KILL TYPE normal"),
            (&cluster.nodes[2], "FLUSHALL"),
        ] {
            let restores = cluster.nodes[0].calls_of("restore");
            server.run::<()>(blow).unwrap();
            wait_until("it goes on", || cluster.nodes[0].calls_of("restore") > restores + 30);
        }
        drop(running);
        let deletions = source[0].calls_of("del");
        wait_until("the copies are stale", || source[0].calls_of("del") > deletions + 200);
        following(&change, &source[0], &cluster.nodes[0])
    });
    data::every_kind(&mut source[0].connect());
    data::big_keys(&mut source[0].connect());
    running.signal("TERM");
    running.end().exits(0);
    assert_same(&snapshot(&cluster.nodes), &renamed(&snapshot(&source)));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_cluster_is_followed_through_a_failover() {
    let (cluster, target, change) =
        (Cluster::with_replicas(&[]), Server::standalone(&[]), Change::of_things());
    data::many(&cluster.nodes, 1000);
    let running = under_writes(cluster.client().get_connection().unwrap(), || {
        let running = following(&change, &cluster.nodes[0], &target);
        cluster.replicas[0].run::<()>("CLUSTER FAILOVER").unwrap();
        wait_until("the new master is read", || cluster.replicas[0].calls_of("dump") > 50);
        running
    });
    running.signal("INT");
    running.end().exits(0);
    assert_same(
        &snapshot([&target]),
        &renamed(&snapshot(cluster.nodes[1..].iter().chain(&cluster.replicas[..1]))),
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn changes_on_which_tracking_is_silent_arrive_also_without_info() {
    for rights in ["+info", "-info"] {
        let (source, target, change) =
            (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
        source.run::<()>(&format!("ACL SETUSER default {rights}")).unwrap();
        let con = &mut source.connect();
        data::every_kind(con);
        for lines in [
            "XACK @ g 2-1",
            "XREADGROUP GROUP idle eve STREAMS @ >; XREADGROUP GROUP g eve STREAMS @ >",
            "XAUTOCLAIM @ g cy 0 0; XGROUP SETID @ idle 0; XGROUP DELCONSUMER @ idle nobody",
            "XSETID @ 99-0",
            "SELECT 1; SET thing:swapped 1; SWAPDB 0 1",
        ] {
            let running = following(&change, &source, &target);
            data::run(con, b"thing:stream", lines);
            running.signal("INT");
            running.end().exits(0);
            assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
        }
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_others_wrote_at_the_target_stays_and_is_reported() {
    let (source, target, change) = (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
    source.run::<()>("MSET thing:a 1 thing:b 1 thing:c 1").unwrap();
    target.run::<()>("MSET thing:{a}:data theirs thing:{later}:data theirs other theirs").unwrap();
    let mut running = following(&change, &source, &target);
    target.run::<()>("SET thing:{b}:data theirs").unwrap();
    running.await_words("4 not the source's");
    source.run::<()>("MSET thing:a 2 thing:b 2 thing:c 2 thing:later 2").unwrap();
    running.signal("INT");
    assert_eq!(
        problems(&running.end().exits(1)),
        ["taken thing:{a}:data", "taken thing:{b}:data", "taken thing:{later}:data", "extra other"]
    );
    let values: Vec<String> =
        target.run("MGET thing:{a}:data thing:{b}:data thing:{later}:data other thing:{c}:data").unwrap();
    assert_eq!(values, ["theirs", "theirs", "theirs", "theirs", "2"]);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_second_signal_abandons_the_job() {
    let (source, target, change) = ([Server::standalone(&[])], Server::standalone(&[]), Change::of_things());
    data::many(&source, 3000);
    let mut running =
        change.start(&format!("--url {} --to {} --apply --follow --rate 20", source[0].url(), target.url()));
    wait_until("it scans", || source[0].calls_of("scan") > 0);
    running.signal("INT");
    running.await_words("finishing");
    running.signal("INT");
    assert!(running.end().exits(2).err.contains("abandoned"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn others_keys_also_stay_where_tracking_has_missed_them() {
    for blow in ["no tracking", "at the target", "at the source", "a kill"] {
        let (source, target, change) =
            (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
        data::run(&mut source.connect(), b"", "SET thing:a 1; XADD thing:log 1-1 a 1; PFADD thing:seen a");
        if blow == "no tracking" {
            target.run::<()>("ACL SETUSER default -client|tracking").unwrap();
        }
        let mut running = following(&change, &source, &target);
        // Stopped, so that it meets the blow and the writes at once.
        std::thread::sleep(std::time::Duration::from_millis(300));
        running.signal("STOP");
        match blow {
            "at the target" => target.run("CLIENT KILL TYPE pubsub").unwrap(),
            "at the source" => source.run("CLIENT KILL TYPE pubsub").unwrap(),
            _ => {}
        }
        data::run(
            &mut target.connect(),
            b"",
            "MSET thing:{a}:data theirs other 1; XADD thing:{log}:data 2-1 a 1; PFCOUNT thing:{seen}:data",
        );
        let before = snapshot([&target]);
        if blow == "a kill" {
            drop(running);
            running = following(&change, &source, &target);
        }
        running.signal("CONT");
        running.signal("INT");
        assert_eq!(
            problems(&running.end().exits(1)),
            ["taken thing:{a}:data", "taken thing:{log}:data", "extra other"],
            "{blow}"
        );
        assert_same(&snapshot([&target]), &before);
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn between_two_databases_it_does_not_follow_its_own_writes() {
    let server = Server::standalone(&[]);
    server.run::<()>("SET undeclared 1").unwrap();
    let change = Change::of_things();
    let mut running =
        change.start(&format!("--url {0} --to {0}/1 --apply --follow --format json", server.url()));
    running.await_words("following");
    let rounds = server.calls_of("info");
    wait_until("some rounds have passed", || server.calls_of("info") > rounds + 50);
    running.signal("INT");
    assert_eq!(running.end().exits(0).json()["written"], 1);
}
