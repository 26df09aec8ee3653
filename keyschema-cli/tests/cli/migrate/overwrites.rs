//! `--follow` overwrites nothing that another client has written, however little that changes and however big the key is.

use std::time::{Duration, Instant};

use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, Running, assert_stopped,
    data::{self, assert_same, renamed, snapshot},
    ends, problems,
};

const KEY: &str = "thing:long";
const COPY: &str = "thing:{long}:data";

/// Runs `command` for each `i` up to `count`, with `key` as its key.
fn fill(server: &Server, key: &str, count: u32, command: &str) {
    data::eval(server, &format!("local key = '{key}' for i = 1, {count} do redis.call({command}) end"));
}

fn with_long_list() -> Server {
    let source = Server::standalone(&[]);
    fill(&source, KEY, 200_000, "'RPUSH', key, 'element ' .. i");
    source
}

/// Halts the run as soon as `condition` holds.
fn halt_when(running: &Running, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "the moment has not come");
    }
    running.signal("STOP");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_write_that_keeps_the_length_is_found_without_tracking() {
    let (source, change) = (Server::standalone(&[]), Change::of_things());
    for (name, command) in [
        ("hash", "'HSET', key, i, i"),
        ("list", "'RPUSH', key, i"),
        ("set", "'SADD', key, i"),
        ("string", "'APPEND', key, ('x'):rep(340)"),
        ("zset", "'ZADD', key, i, i"),
    ] {
        fill(&source, &format!("thing:{name}"), 100_001, command);
    }
    let stream = "XADD @ 1-1 a 1; XADD @ 2-1 a 2";
    let claim =
        "XGROUP CREATE @ g 0; XREADGROUP GROUP g ann STREAMS @ >; XCLAIM @ g ann 0 1-1 2-1 IDLE 600000";
    for name in ["entry", "id", "added", "claim", "idle", "consumer", "read"] {
        let lines = format!("{stream}; {claim}; XGROUP CREATECONSUMER @ g bob");
        let lines = if name == "entry" { stream } else { &lines };
        data::run(&mut source.connect(), format!("thing:{name}").as_bytes(), lines);
    }
    // A key, the write at the target, a later one at the source, and a read that would show the latter.
    let writes = [
        ("hash", "HSET @ 77 theirs", "HSET @ 77 ours", "HGET @ 77"),
        ("list", "LSET @ 99990 99992; LSET @ 99991 99991", "RPUSH @ ours", "LRANGE @ 99990 -1"),
        ("set", "SREM @ 77; SADD @ theirs", "SADD @ ours", "SMISMEMBER @ theirs ours"),
        ("string", "SETRANGE @ 34000000 theirs", "APPEND @ ours", "GETRANGE @ 34000000 -1"),
        ("zset", "ZINCRBY @ 0.5 77", "ZADD @ 0 77", "ZSCORE @ 77"),
        ("entry", "DEL @; XADD @ 1-1 a theirs; XADD @ 2-1 a 2", "XADD @ 9-1 a 9", "XRANGE @ - +"),
        ("id", "XADD @ 3-1 a theirs; XDEL @ 3-1", "XADD @ 9-1 a 9", "XRANGE @ - +"),
        ("added", "XSETID @ 2-1 ENTRIESADDED 9", "XADD @ 9-1 a 9", "XRANGE @ - +"),
        (
            "consumer",
            "XGROUP DELCONSUMER @ g bob; XGROUP CREATECONSUMER @ g cy",
            "XADD @ 9-1 a 9",
            "XRANGE @ - +",
        ),
        ("read", "XGROUP SETID @ g 2-1 ENTRIESREAD 1", "XADD @ 9-1 a 9", "XRANGE @ - +"),
        ("idle", "XCLAIM @ g ann 0 2-1 IDLE 900000 JUSTID", "XADD @ 9-1 a 9", "XRANGE @ - +"),
        ("claim", "XCLAIM @ g ann 0 1-1 JUSTID", "XADD @ 9-1 a 9", "XRANGE @ - +"),
    ];

    let (target, copy_of) = (Server::standalone(&[]), |name| format!("thing:{{{name}}}:data"));
    let values = || {
        writes.map(|(name, .., read)| target.run::<redis::Value>(&read.replace('@', &copy_of(name))).unwrap())
    };
    let running = change.follow(&format!("{} --merge", ends(&source, &target)));
    for (name, theirs, ..) in writes {
        data::run(&mut target.connect(), copy_of(name).as_bytes(), theirs);
    }
    let before = values();
    for (name, _, ours, _) in writes {
        data::run(&mut source.connect(), format!("thing:{name}").as_bytes(), ours);
    }
    let run = running.finish();
    assert_eq!(values(), before);
    assert_eq!(problems(&run.exits(1)).iter().filter(|line| line.starts_with("taken")).count(), writes.len());
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_big_key_is_told_from_anothers_where_tracking_fails() {
    let (source, change) = (with_long_list(), Change::of_things());
    for (is_tracked, is_written) in [(true, false), (true, true), (false, true)] {
        let target = Server::standalone(&[]);
        if !is_tracked {
            target.run::<()>("ACL SETUSER default -client|tracking").unwrap();
        }
        let running = change.follow(&ends(&source, &target));
        running.signal("STOP");
        target.run::<()>("CLIENT KILL TYPE pubsub").unwrap();
        if is_written {
            target.run::<()>(&format!("LSET {COPY} 5 theirs")).unwrap();
        }
        source.run::<()>(&format!("RPUSH {KEY} ours")).unwrap();
        running.signal("CONT");
        let run = running.finish();
        if is_written {
            assert_eq!(target.run(&format!("LINDEX {COPY} 5")), Ok("theirs".to_owned()));
            assert_stopped(run, "another client has written");
        } else {
            run.exits(0);
            assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
        }
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_write_stays_that_comes_while_the_key_is_copied_again() {
    let (source, change) = (with_long_list(), Change::of_things());
    for moment in ["the new copy is built", "the old copy is read"] {
        let target = Server::standalone(&[]);
        let running = change.follow(&ends(&source, &target));
        // The run may be halted only after it has replaced the key, and then the next change gives another chance.
        wait_until(moment, || {
            let mut watcher = target.connect();
            redis::cmd("MONITOR").exec(&mut watcher).unwrap();
            let length: u32 = source.run(&format!("RPUSH {KEY} ours")).unwrap();
            let (mut is_built, start) = (false, format!("\"LRANGE\" \"{COPY}\" \"50000\""));
            halt_when(&running, || {
                let line: String = redis::from_redis_value(watcher.recv_response().unwrap()).unwrap();
                is_built |= line.contains("\"RPUSH\"");
                is_built && (moment.contains("built") || line.contains(&start))
            });
            let script = format!(
                "return redis.call('LLEN', '{COPY}') < {length} and redis.call('LSET', '{COPY}', 5, 'theirs')"
            );
            let reply: Option<String> =
                redis::cmd("EVAL").arg((script, 0)).query(&mut target.connect()).unwrap();
            running.signal("CONT");
            reply.is_some()
        });
        let run = running.finish();
        assert_eq!(target.run(&format!("LINDEX {COPY} 5")), Ok("theirs".to_owned()), "{moment}");
        assert_stopped(run, "another client has written");
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_big_copy_is_replaced_and_deleted_while_its_slot_moves() {
    let (source, cluster, change) = (Server::standalone(&[]), Cluster::start(&[]), Change::of_things());
    fill(&source, KEY, 50_000, "'HSET', key, i, i");
    fill(&source, "thing:brief", 50_000, "'SADD', key, i");
    let running = change.follow(&ends(&source, &cluster.nodes[0]));
    let slot = cluster.nodes[0].run(&format!("CLUSTER KEYSLOT {COPY}")).unwrap();
    let to = cluster.half_migrate(slot, &[COPY.as_bytes()]);
    data::run(&mut source.connect(), KEY.as_bytes(), "HSET @ 77 ours; DEL thing:brief");
    wait_until("the key is read where it is now", || to.calls_of("hscan") > 0);
    cluster.finish_migration(slot, to);
    running.finish().exits(0);
    assert_same(&snapshot(&cluster.nodes), &renamed(&snapshot([&source])));
}
