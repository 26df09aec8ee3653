//! What must hold of the two servers.

use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, assert_stopped,
    data::{self, snapshot},
    ends, filled, problems,
};

pub fn replica_of(master: &Server) -> Server {
    master.run::<()>("CONFIG SET repl-diskless-sync-delay 0 repl-ping-replica-period 1").unwrap();
    let replica = Server::standalone(&["--replicaof", "127.0.0.1", &master.port.to_string()]);
    let says = |server: &Server, words| server.run::<String>("INFO replication").unwrap().contains(words);
    wait_until("it replicates", || says(&replica, "master_link_status:up") && says(master, "state=online"));
    replica
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_full_target_never_passes_for_a_whole_one() {
    let (source, change) = (Server::standalone(&[]), Change::of_things());
    data::eval(&source, "for i = 1, 11000 do redis.call('RPUSH', 'thing:list', string.rep('x', 1000)) end");
    for policy in ["noeviction", "volatile-lru", "allkeys-random"] {
        let target = Server::standalone(&["--maxmemory", "10mb", "--maxmemory-policy", policy]);
        let options = format!("{} --timeout 1", ends(&source, &target));
        for mode in ["--nodes 1", "--apply", "--apply --follow"] {
            assert_stopped(
                change.start(&format!("{options} {mode}")).end(),
                "under its maxmemory of 10.00 MiB",
            );
        }
        assert!(snapshot([&target]).is_empty());
        assert_ne!(change.run(&format!("{options} --apply --waive memory")).status, 0);
        let scans = source.calls_of("scan");
        let running = change.start(&format!("{options} --apply --follow --resume --waive memory"));
        wait_until("it has begun", || source.calls_of("scan") > scans);
        assert_ne!(running.finish().status, 0);
        target.run::<()>("CONFIG SET maxmemory 0").unwrap();
        // This policy may evict the lock too. No run then takes what is left for its own.
        if policy == "allkeys-random" && target.run("EXISTS keyschema:migrate") == Ok(false) {
            target.run::<()>("FLUSHALL").unwrap();
        }
        change.run(&format!("{options} --apply --resume")).exits(0);
        assert_eq!(target.run("LLEN thing:{list}:data"), Ok(11000));
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_same_data_at_both_ends_is_refused() {
    let (master, change) = (filled(100), Change::of_things());
    let (replica, before) = (replica_of(&master), snapshot([&master]));
    assert_stopped(
        change.run(&format!("{} --apply --replace", ends(&replica, &master))),
        "one replicates the other",
    );
    assert_stopped(change.run(&format!("{} --apply --replace", ends(&master, &replica))), "is a replica");

    master.run::<()>("ACL SETUSER default -info").unwrap();
    let options = format!("--url redis://localhost:{} --to {} --apply --replace", master.port, master.url());
    assert_stopped(change.run(&options), "refuses INFO, so these checks cannot be made: identity");
    assert_stopped(
        change.run(&format!("{options} --waive identity,source,replicas,memory,databases")),
        "the same keys",
    );
    assert_eq!(snapshot([&master]), before);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_target_whose_replica_is_cut_off_does_not_pass() {
    let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
    let (mut replica, options) = (replica_of(&target), format!("{} --timeout 1", ends(&source, &target)));
    let running = change.follow(&options);
    replica.stop();
    source.run::<()>("SET thing:late 1").unwrap();
    assert_stopped(running.finish(), "0 of 1 replicas online");
    assert_stopped(change.run(&format!("{options} --apply --resume")), "--waive replicas");
    let replica = replica_of(&target);
    change.run(&format!("{options} --apply --resume")).exits(0);
    assert_eq!(replica.run("DBSIZE"), Ok(101));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn functions_go_along_and_other_databases_stay_only_on_purpose() {
    let (source, cluster, change) = (filled(10), Cluster::start(&[]), Change::of_things());
    let load = |server: &Server, result| {
        let library =
            format!("#!lua name=lib\nredis.register_function('answer', function() return {result} end)");
        redis::cmd("FUNCTION").arg(("LOAD", "REPLACE", library)).exec(&mut server.connect()).unwrap();
    };
    load(&source, 42);
    data::run(&mut source.connect(), b"", "SELECT 1; SET elsewhere 1");
    let run = |more| change.run(&format!("{} {more}", ends(&source, &cluster.nodes[0])));
    assert_stopped(run("--apply"), "1 key in database 1");
    run("--apply --waive databases").exits(0);
    assert!(cluster.nodes.iter().all(|node| node.run("FCALL answer 0") == Ok(42)));

    load(&cluster.nodes[2], 7);
    assert_eq!(problems(&run("--verify --waive databases").exits(1)), ["library lib"]);
    assert_stopped(run("--apply --waive databases"), "other code for the library `lib`");
    source.run::<()>("ACL SETUSER default -function").unwrap();
    assert_stopped(run("--apply --waive databases"), "refuses FUNCTION LIST");
    run("--apply --waive databases,functions").exits(0);
}
