//! What stops a run, and what keeps it from finishing.

use std::time::{Duration, Instant};

use test_servers::{Server, wait_until};

use super::{
    Change, assert_stopped,
    checks::replica_of,
    data::{self, assert_same, renamed, snapshot},
    ends, filled, problems,
};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_copy_outlives_the_source() {
    for words in ["flushed", "has restarted", "has lost 1000 of"] {
        let (mut source, target, change) = (filled(1000), Server::standalone(&[]), Change::of_things());
        let (options, copy) = (ends(&source, &target), renamed(&snapshot([&source])));
        let running = change.follow(&options);
        match words {
            "flushed" => source.run("FLUSHALL").unwrap(),
            "has restarted" => source.restart(),
            _ => data::eval(&source, "for i = 0, 999 do redis.call('DEL', 'thing:' .. i) end"),
        }
        assert_stopped(running.end(), words);
        assert_stopped(change.run(&format!("{options} --apply --resume")), "would delete most");
        assert_same(&snapshot([&target]), &copy);
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn deletions_wait_while_keys_vanish_fast() {
    let (source, target) = (filled(2000), Server::standalone(&[]));
    let running = Change::of_things().follow(&ends(&source, &target));
    for start in (0..600).step_by(50) {
        data::eval(
            &source,
            &format!("for i = {start}, {start} + 49 do redis.call('DEL', 'thing:' .. i) end"),
        );
        std::thread::sleep(Duration::from_millis(30));
    }
    assert_stopped(running.end(), "--waive mass-deletion");
    assert_eq!(snapshot([&target]).len(), 2000);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_source_that_misses_writes_does_not_pass() {
    let (mut master, change) = (filled(100), Change::of_things());
    let (replica, targets) = (replica_of(&master), [(); 3].map(|()| Server::standalone(&[])));
    change.run(&format!("{} --apply", ends(&replica, &targets[0]))).exits(0);
    let [of_master, of_replica] =
        [(&master, 1), (&replica, 2)].map(|(source, at)| change.follow(&ends(source, &targets[at])));
    master.run::<()>(&format!("REPLICAOF 127.0.0.1 {}", test_servers::free_port())).unwrap();
    assert_stopped(of_master.end(), "has become a replica");
    master.stop();
    assert_stopped(of_replica.end(), "has lost its master");
    assert_stopped(
        change.run(&format!("{} --apply", ends(&replica, &targets[0]))),
        "link to its master is down",
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_slow_writer_keeps_a_move_from_finishing() {
    for mode in ["--follow", "--nodes 1"] {
        let (source, target, change) = (filled(10), Server::standalone(&[]), Change::of_things());
        let options = format!("{} --apply {mode} --quiet-for 3 --timeout 1", ends(&source, &target));
        let mut running = change.start(&options);
        wait_until("it has copied", || target.calls_of("restore") > 0);
        if mode == "--follow" {
            running.signal("INT");
        }
        wait_until("it ends", || {
            source.run::<()>("INCR thing:1").unwrap();
            std::thread::sleep(Duration::from_millis(500));
            running.child.try_wait().unwrap().is_some()
        });
        assert!(problems(&running.end().exits(1))[0].starts_with("changed"));

        let start = Instant::now();
        change.run(&format!("{} --apply --resume --quiet-for 1", ends(&source, &target))).exits(0);
        assert!(start.elapsed() >= Duration::from_secs(1));
        assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn sighup_never_finishes_the_job() {
    let (source, target) = (filled(10), Server::standalone(&[]));
    let mut running = Change::of_things().follow(&ends(&source, &target));
    running.signal("HUP");
    // Where SIGHUP is ignored, as under nohup, it goes on.
    let rounds = source.calls_of("ping");
    wait_until("it dies or goes on", || {
        running.child.try_wait().unwrap().is_some() || source.calls_of("ping") > rounds + 100
    });
    assert!(running.child.try_wait().unwrap().is_none_or(|status| !status.success()));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_first_foreign_write_stops_the_run_and_stays() {
    let writes = [
        "LPOP thing:{list}:data",
        "DEL thing:{text}:data",
        "SET new 1",
        "EXPIRE thing:{set}:data 99",
        "XREADGROUP GROUP g eve STREAMS thing:{stream}:data >",
        "LSET thing:{long}:data 5 x",
        "FLUSHALL",
    ];
    let (source, change) = (Server::standalone(&[]), Change::of_things());
    data::every_kind(&mut source.connect());
    data::eval(&source, "for i = 1, 100001 do redis.call('RPUSH', 'thing:long', 1) end");
    for write in writes {
        let target = Server::standalone(&[]);
        let running = change.follow(&ends(&source, &target));
        target.run::<()>(write).unwrap();
        let before = snapshot([&target]);
        assert_stopped(running.end(), "stopped: ");
        assert_same(&snapshot([&target]), &before);
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_plain_copy_stops_at_a_foreign_write_too() {
    let (source, target) = (filled(3000), Server::standalone(&[]));
    let running = Change::of_things().start(&format!("{} --apply --rate 1000", ends(&source, &target)));
    wait_until("keys move", || target.calls_of("restore") > 0);
    let key = target.run::<Vec<String>>("KEYS thing:*").unwrap().remove(0);
    target.run::<()>(&format!("SET {key} theirs")).unwrap();
    assert_stopped(running.end(), &format!("another client has written or deleted `{key}`"));
    assert!(target.calls_of("restore") < 3000);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn writes_to_another_database_of_the_source_are_foreign_too() {
    let server = filled(100);
    let running = Change::of_things().follow(&format!("--url {0} --to {0}/1", server.url()));
    data::eval(&server, "redis.call('SELECT', 1) for i = 1, 200 do redis.call('SET', 'new:' .. i, 1) end");
    assert_stopped(running.end(), "another client has written");
    server.run::<()>("SWAPDB 0 1").unwrap();
    assert_eq!(snapshot([&server]).len(), 300);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn expiry_at_a_replica_is_no_mass_deletion() {
    let (master, target) = (filled(100), Server::standalone(&[]));
    let replica = replica_of(&master);
    let running = Change::of_things().follow(&ends(&replica, &target));
    data::eval(&master, "for i = 1, 500 do redis.call('SET', 'session:' .. i, 1, 'PX', 1000) end");
    wait_until("they have expired", || master.run("DBSIZE") == Ok(100));
    running.finish().exits(0);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_target_that_fails_over_is_resumed_at_its_new_master() {
    for holds_a_write in [false, true] {
        let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
        let (replica, running) = (replica_of(&target), change.follow(&ends(&source, &target)));
        if holds_a_write {
            // The lock's lease runs out, so the run is waiting to renew it when the target changes its role.
            target.run::<()>("CLIENT PAUSE 2500 WRITE").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1500));
        }
        target.run::<()>("FAILOVER").unwrap();
        assert_stopped(running.end(), "Name its master in --to");
        change.run(&format!("{} --apply --resume --waive replicas", ends(&source, &replica))).exits(0);
    }
}
