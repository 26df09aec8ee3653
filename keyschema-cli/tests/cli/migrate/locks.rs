//! The target is one move's alone.

use test_servers::{Cluster, Server, wait_until};

use super::{
    Change, assert_stopped,
    data::{self, LOCK, assert_same, renamed, snapshot},
    ends, filled, listed,
};

fn is_locked(server: &Server) -> bool {
    server.run(&format!("EXISTS {LOCK}")).unwrap()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_second_run_is_refused_while_the_first_is_at_work() {
    let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
    let (options, first) = (ends(&source, &target), change.follow(&ends(&source, &target)));
    for more in ["--apply --follow", "--apply --resume", "--apply --replace", "--nodes 1"] {
        assert_stopped(change.start(&format!("{options} {more}")).end(), "another run is at work");
    }
    first.finish().exits(0);
    assert!(!is_locked(&target));

    let cluster = Cluster::start(&[]);
    data::many(&cluster.nodes, 100);
    let options = format!("--url {} --apply", cluster.nodes[0].url());
    let first = change.start(&format!("{options} --rate 50"));
    wait_until("keys move", || cluster.nodes[0].calls_of("restore") > 0);
    assert_stopped(change.run(&options), "another run is at work");
    first.end().exits(0);
    assert_same(&snapshot(&cluster.nodes), &renamed(&snapshot([&source])));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn after_a_kill_only_resume_touches_what_the_service_has_written() {
    let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
    let options = ends(&source, &target);
    drop(change.follow(&options));
    data::run(&mut target.connect(), b"thing:{1}:data", "DEL @; HSET @ a 1; RPUSH thing:{new}:data a");
    let before = snapshot([&target]);
    assert_stopped(
        change.start(&format!("{options} --apply --follow")).end(),
        "give --resume without --apply",
    );
    let (other_move, other_source) = (Change::new("keys.a = 'a'", "keys.a = 'b'"), filled(100));
    assert_stopped(other_move.run(&format!("{options} --apply --resume")), "the lock of another move");
    assert_stopped(
        change.run(&format!("{} --apply --resume", ends(&other_source, &target))),
        "the lock of another move",
    );

    // Other files with the same meaning, and another name of the source, as on another machine.
    let (elsewhere, options) = (Change::of_things(), options.replacen("127.0.0.1", "localhost", 1));
    let preview = listed(&elsewhere.run(&format!("{options} --resume")).exits(0), "preview");
    assert_eq!(preview, ["overwrite thing:{1}:data", "delete thing:{new}:data"]);
    assert_same(&snapshot([&target]), &before);
    elsewhere.follow(&format!("{options} --resume")).finish().exits(0);
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_finished_move_does_not_bring_deleted_keys_back() {
    let (source, target, change) = (filled(100), Server::standalone(&[]), Change::of_things());
    let run = |more| change.run(&format!("{} {more}", ends(&source, &target)));
    run("--apply").exits(0);
    assert_eq!(run("--apply").exits(0).json()["equal"], 100);
    target.run::<()>("DEL thing:{7}:data").unwrap();
    for more in ["--apply", "--apply --resume"] {
        assert_stopped(run(more), "`thing:{7}:data` is missing there");
    }
    assert_eq!(target.run("DBSIZE"), Ok(99));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_resumed_copy_drops_what_the_source_has_lost() {
    let (source, target, change) = (filled(1000), Server::standalone(&[]), Change::of_things());
    let options = format!("{} --apply", ends(&source, &target));
    let running = change.start(&format!("{options} --rate 500"));
    wait_until("keys move", || target.calls_of("restore") > 200);
    drop(running);
    data::eval(
        &source,
        "for i = 0, 499 do redis.call('DEL', 'thing:' .. i) redis.call('INCR', 'thing:' .. i + 500) end",
    );
    assert_stopped(change.run(&options), "--resume");
    change.run(&format!("{options} --resume")).exits(0);
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
    assert!(!is_locked(&target));
}
