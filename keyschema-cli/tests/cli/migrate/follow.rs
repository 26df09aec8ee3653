//! `--follow`.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use redis::ConnectionLike;
use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, Running, assert_stopped,
    data::{self, assert_same, renamed, snapshot},
    ends, filled, problems,
};

fn following(change: &Change, source: &Server, target: &Server) -> Running {
    change.follow(&ends(source, target))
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
                std::thread::sleep(Duration::from_micros(500));
            }
            // The keys with short lives must not be in one snapshot only.
            std::thread::sleep(Duration::from_millis(30));
        });
        let _stop = Stop(&is_over);
        meanwhile()
    })
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn no_write_is_lost_to_a_dropped_connection_or_a_kill() {
    let (source, cluster, change) = ([Server::standalone(&[])], Cluster::start(&[]), Change::of_things());
    data::many(&source, 1000);
    let running = under_writes(source[0].connect(), || {
        let running = following(&change, &source[0], &cluster.nodes[0]);
        for (server, blow) in [
            (&source[0], "CLIENT KILL TYPE pubsub"),
            (&cluster.nodes[1], "CLIENT KILL TYPE normal"),
            (&cluster.nodes[2], "CLIENT KILL TYPE pubsub"),
        ] {
            let restores = cluster.nodes[0].calls_of("restore");
            server.run::<()>(blow).unwrap();
            wait_until("it goes on", || cluster.nodes[0].calls_of("restore") > restores + 30);
        }
        drop(running);
        let deletions = source[0].calls_of("del");
        wait_until("the copies are stale", || source[0].calls_of("del") > deletions + 200);
        change.follow(&format!("{} --resume", ends(&source[0], &cluster.nodes[0])))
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
            let running =
                change.follow(&format!("{} --waive identity,source,databases", ends(&source, &target)));
            data::run(con, b"thing:stream", lines);
            if lines.contains("SWAPDB") && rights == "+info" {
                assert_stopped(running.end(), "flushed or swapped");
            } else {
                running.finish().exits(0);
                assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
            }
        }
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_merge_leaves_what_others_wrote_and_deletes_nothing() {
    let (source, target, change) = (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
    source.run::<()>("MSET thing:a 1 thing:b 1 thing:c 1 thing:d 1").unwrap();
    target.run::<()>("MSET thing:{a}:data theirs thing:{later}:data theirs other theirs").unwrap();
    let running = change.follow(&format!("{} --merge", ends(&source, &target)));
    target.run::<()>("SET thing:{b}:data theirs").unwrap();
    data::run(&mut source.connect(), b"", "MSET thing:a 2 thing:b 2 thing:c 2 thing:later 2; DEL thing:d");
    assert_eq!(
        problems(&running.finish().exits(1)),
        ["taken thing:{a}:data", "taken thing:{b}:data", "taken thing:{later}:data", "extra thing:{d}:data"]
    );
    let values: Vec<String> = target
        .run("MGET thing:{a}:data thing:{b}:data thing:{later}:data other thing:{c}:data thing:{d}:data")
        .unwrap();
    assert_eq!(values, ["theirs", "theirs", "theirs", "theirs", "2", "1"]);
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
    for blow in ["no tracking", "at the target", "at the source"] {
        let (source, target, change) =
            (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
        data::run(&mut source.connect(), b"", "SET thing:a 1; XADD thing:log 1-1 a 1; PFADD thing:seen a");
        if blow == "no tracking" {
            target.run::<()>("ACL SETUSER default -client|tracking").unwrap();
        }
        let running = following(&change, &source, &target);
        // Stopped, so that it meets the blow and the writes at once.
        std::thread::sleep(Duration::from_millis(300));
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
        source.run::<()>("SET thing:a 2").unwrap();
        running.signal("CONT");
        assert_stopped(running.end(), "another client has written");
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

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_target_is_followed_through_a_failover() {
    let (source, mut cluster, change) =
        (filled(1000), Cluster::with_replicas(&["--cluster-node-timeout", "2000"]), Change::of_things());
    let running = under_writes(source.connect(), || {
        let running =
            change.follow(&format!("{} --timeout 20 --waive replicas", ends(&source, &cluster.nodes[1])));
        cluster.nodes[0].stop();
        wait_until("the new master is written", || cluster.replicas[0].calls_of("evalsha") > 100);
        running
    });
    running.finish().exits(0);
    assert_same(
        &snapshot(cluster.nodes[1..].iter().chain(&cluster.replicas[..1])),
        &renamed(&snapshot([&source])),
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_renewed_claim_is_carried() {
    let (source, target, change) = (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
    let lines = "XADD @ 1-1 a 1; XGROUP CREATE @ g 0; XREADGROUP GROUP g ann STREAMS @ >; XCLAIM @ g ann 0 1-1 IDLE 600000 JUSTID";
    data::run(&mut source.connect(), b"thing:jobs", lines);
    let overdue =
        || target.run::<Vec<redis::Value>>("XPENDING thing:{jobs}:data g IDLE 300000 - + 9").unwrap().len();
    let running = following(&change, &source, &target);
    assert_eq!(overdue(), 1);
    source.run::<()>("XCLAIM thing:jobs g ann 0 1-1 JUSTID").unwrap();
    wait_until("it is carried before the end", || overdue() == 0);
    running.finish().exits(0);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn idle_streams_cost_the_source_little() {
    let (source, target, change) = (Server::standalone(&[]), Server::standalone(&[]), Change::of_things());
    data::eval(
        &source,
        "for i = 1, 1000 do redis.call('XGROUP', 'CREATE', 'thing:' .. i, 'g', '$', 'MKSTREAM') end",
    );
    let (running, con) = (following(&change, &source, &target), &mut source.connect());
    let commands = || {
        let stats: redis::InfoDict = source.run("INFO stats").unwrap();
        stats.get::<u64>("total_commands_processed").unwrap()
    };
    let (before, start) = (commands(), Instant::now());
    for turn in 0..30 {
        data::run(con, b"thing:1", &format!("XREADGROUP GROUP g ann STREAMS @ >; SET thing:busy {turn}"));
        std::thread::sleep(Duration::from_millis(100));
    }
    let per_second = (commands() - before) as f64 / start.elapsed().as_secs_f64();
    assert!(per_second < 1000.0, "{per_second}");
    running.finish().exits(0);
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_script_can_wait_on_the_lag_and_resp3_is_enough() {
    let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
    [&source, &target].iter().for_each(|server| server.run("ACL SETUSER default -subscribe").unwrap());
    let mut running = change.start(&format!("{} --apply --follow --progress json", ends(&source, &target)));
    running.await_words(r#""stage":"following""#);
    source.run::<()>("SET thing:new 1").unwrap();
    running.await_words(r#""written":101"#);
    let err = running.finish().exits(0).err;
    let lines = err.lines().filter(|line| line.starts_with('{'));
    let lines = Vec::from_iter(lines.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()));
    assert!(
        lines.len() > 1 && lines.iter().all(|line| line["lag"].is_f64() && line["quiet"].is_f64()),
        "{err}"
    );
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
}
