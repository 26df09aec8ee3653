//! `connect` and `connect_async`: all of the `redis` crate works on them, and a cluster answers as one server does.

use std::time::{Duration, Instant};

use keyschema::{
    ErrorOutcome, Outcome,
    redis::{Connector, atomic, command, connect, connect_async, run_many},
};
use redis::{AsyncCommands, Commands, RedisResult, Value};
use test_servers::{Cluster, Server, wait_until};

use crate::{Result, typed::Owned};

fn words(line: &str) -> redis::Cmd {
    redis::Cmd::new().arg(Vec::from_iter(line.split(' '))).take()
}

/// A reply without what differs between servers of the same data: the order of KEYS, and an error's text.
fn comparable(line: &str, reply: RedisResult<Value>) -> std::result::Result<Value, Option<String>> {
    match reply {
        Ok(Value::Array(mut keys)) if line.starts_with("KEYS") => {
            keys.sort_by_key(|key| format!("{key:?}"));
            Ok(Value::Array(keys))
        }
        reply => reply.map_err(|error| error.code().map(str::to_owned)),
    }
}

const LINES: [&str; 24] = [
    "FLUSHALL",
    "RANDOMKEY",
    "MSET a 1 b 2 c 3 {a}x 4 a 5",
    "mget a b nothing c {a}x a",
    "MSET a 1 {a}x",
    "EXISTS a b nothing a",
    "DBSIZE",
    "KEYS *",
    "TOUCH a b c",
    "DEL a b nothing a",
    "LPUSH c 1",
    "XADD log 1-1 f v",
    "XGROUP CREATE log streams 0",
    "XREADGROUP GROUP streams block COUNT 1 STREAMS log >",
    "object encoding c",
    "ZADD z 1 m",
    "ZUNION 1 z WITHSCORES",
    "SCRIPT LOAD return(KEYS[1])",
    "SCRIPT EXISTS 0000000000000000000000000000000000000000",
    "EVAL return(7) 0",
    "EVAL return(redis.call('GET',KEYS[1])) 1 c",
    "NOSUCH command",
    "PING",
    "UNLINK c log z {a}x",
];

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_cluster_answers_as_one_server_does() -> Result {
    let (oracle, server, cluster) = (Server::standalone(&[]), Server::standalone(&[]), Cluster::start(&[]));
    let mut pipe = redis::pipe();
    LINES.iter().for_each(|line| _ = pipe.ignore_errors().add_command(words(line)));
    let listed = |replies: Vec<Value>| {
        Vec::from_iter(LINES.iter().zip(replies).map(|(line, reply)| comparable(line, reply.extract_error())))
    };
    for protocol in ["resp2", "resp3"] {
        let url = |url: String| format!("{url}/?protocol={protocol}");
        let expected = listed(pipe.query(&mut redis::Client::open(url(oracle.url()))?.get_connection()?)?);
        for (url, is_cluster) in [(url(server.url()), false), (url(cluster.url()), true)] {
            let (con, shared) = (&mut connect(&*url)?, &mut connect_async(url).await?);
            assert_eq!((con.is_cluster(), shared.is_cluster()), (is_cluster, is_cluster));
            assert_eq!(Vec::from_iter(LINES.map(|line| comparable(line, words(line).query(con)))), expected);
            assert_eq!(listed(pipe.query(con)?), expected);
            assert_eq!(listed(pipe.query_async(shared).await?), expected);
        }
    }
    assert!(cluster.nodes.iter().all(|node| node.errors_of("MOVED") == 0), "each went straight to its node");
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn the_clients_own_helpers_work() -> Result {
    let (url, group) = (Cluster::shared().url(), Owned::new("helpers"));
    let (con, shared, key) = (&mut connect(&*url)?, connect_async(url).await?, group.text(1));
    con.sadd::<_, _, ()>(group.set(1), Vec::from_iter(0..1000))?;
    assert_eq!(con.sscan::<_, u32>(group.set(1))?.sum::<RedisResult<u32>>()?, 499_500);

    let double = |con: &mut keyschema::redis::Connection, pipe: &mut redis::Pipeline| {
        let seen = con.get::<_, Option<u8>>(&key)?.unwrap_or(0);
        if seen < 2 {
            con.incr::<_, _, ()>(&key, 1)?;
        }
        pipe.set(&key, seen * 2).ignore().get(&key).query::<Option<(u8,)>>(con)
    };
    assert_eq!(redis::transaction(con, &[&key], double)?, (4,));
    let double = |mut con: keyschema::redis::AsyncConnection, mut pipe: redis::Pipeline| {
        let key = key.clone();
        async move {
            let seen: u8 = con.get(&key).await?;
            if seen < 6 {
                con.incr::<_, _, ()>(&key, 1).await?;
            }
            pipe.set(&key, seen * 2).ignore().get(&key).query_async::<Option<(u8,)>>(&mut con).await
        }
    };
    assert_eq!(redis::aio::transaction_async(shared, &[&key], double).await?, (12,));
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_cannot_be_kept_is_refused_and_not_run() -> Result {
    let con = &mut connect(Cluster::shared().url())?;
    for line in [
        "SELECT 1",
        "multi",
        "SUBSCRIBE news",
        "CLIENT REPLY OFF",
        "WAIT 1 0",
        "SCAN 0",
        "RENAME refused-a refused-b",
    ] {
        assert_eq!(words(line).exec(con).unwrap_err().outcome(), Outcome::NotRun, "{line}");
    }
    let error = redis::pipe().atomic().set("refused-a", 1).set("refused-b", 1).exec(con).unwrap_err();
    assert_eq!((error.code(), error.outcome()), (Some("CROSSSLOT"), Outcome::NotRun));
    assert_eq!(con.exists::<_, u8>(&["refused-a", "refused-b"])?, 0);

    // The first command of each has run.
    let key = Owned::new("refused").any("a")?;
    let in_part = [
        redis::pipe().set(&key, 1).lpush(&key, 1).exec(con),
        atomic!(SET(key, 1), LPUSH(key, 1)).exec(con),
        words("EVAL redis.call('INCR',KEYS[1]);return{err='TRYAGAIN\\32soon'} 1").arg(&key).exec(con),
    ];
    assert_eq!(in_part.map(|result| result.unwrap_err().outcome()), [Outcome::MayHaveRun; 3]);
    assert_eq!(con.get::<_, u8>(&key)?, 2);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_blocking_command_holds_no_one_up_and_ends_with_its_task() -> Result {
    let (server, list) = (Server::standalone(&[]), Owned::new("blocking").list(1));
    let mut con =
        Connector::new(server.client()).response_timeout(Duration::from_millis(500)).connect_async().await?;
    let blocked = |count: u8| {
        server.run::<String>("INFO clients").unwrap().contains(&format!("blocked_clients:{count}"))
    };
    let pop = || {
        let (pop, mut con) = (command!(BLPOP(list, 0)), con.clone());
        tokio::spawn(async move { pop.query_async::<(String, u8)>(&mut con).await })
    };
    let cancelled = pop();
    wait_until("it blocks", || blocked(1));
    cancelled.abort();
    wait_until("its socket is closed", || blocked(0));

    let waiting = pop();
    tokio::time::sleep(Duration::from_millis(800)).await;
    command!(RPUSH(list, 7)).exec_async(&mut con).await?;
    assert_eq!(waiting.await??.1, 7);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn settings_hold_for_all_nodes_and_few_rights_are_needed() -> Result {
    let cluster = Cluster::start(&[]);
    for node in &cluster.nodes {
        node.run::<()>("ACL SETUSER app on >secret ~* +@read +@write")?;
        node.run::<()>("CONFIG SET requirepass other")?;
    }
    let as_user =
        |user: &str| redis::Client::open(cluster.url().replace("//", &format!("//{user}"))).unwrap();
    for wrong in ["", "app:wrong@"] {
        let start = Instant::now();
        assert_eq!(Connector::new(as_user(wrong)).connect().unwrap_err().outcome(), Outcome::NotRun);
        assert!(start.elapsed() < Duration::from_secs(2));
    }
    let closed = redis::Client::open(format!("redis://127.0.0.1:{}", test_servers::free_port()))?;
    assert!(Connector::new(closed.clone()).connect_async().await.unwrap_err().is_connection_refusal());

    // This user may send neither CLUSTER SLOTS nor MULTI.
    let con = &mut Connector::new(closed).or(as_user("app:secret@")).connect()?;
    let jobs = (0..60).map(|job| command!(INCR(Owned::new(&format!("owner-{}", job / 3)).text(1))));
    let counts = run_many::<u8>(con, jobs)?.into_iter().collect::<RedisResult<Vec<_>>>()?;
    assert_eq!(counts, [1, 2, 3].repeat(20));
    assert_eq!(words("DBSIZE").exec(con).unwrap_err().outcome(), Outcome::NotRun);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_socket_that_the_server_closed_while_idle_costs_no_write() -> Result {
    let (server, key) = (Server::standalone(&[]), Owned::new("idle").text(1));
    let url = format!("{}/3", server.url());
    let (con, shared) = (&mut connect(&*url)?, &mut connect_async(&*url).await?);
    server.run::<()>("CLIENT KILL TYPE normal")?;
    tokio::time::sleep(Duration::from_millis(1100)).await;
    command!(INCR(key)).exec(con)?;
    command!(INCR(key)).exec_async(shared).await?;
    assert_eq!(redis::Client::open(url)?.get::<_, u8>(&key)?, 2);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_standalone_server_gets_each_write_once() -> Result {
    let (server, group) = (
        Server::standalone(&["--client-output-buffer-limit", "normal", "100kb", "0", "0"]),
        Owned::new("once"),
    );
    let (con, shared) = (&mut connect(server.url())?, &mut connect_async(server.url()).await?);
    let (big, counter) = (group.text(1), group.text(2));
    command!(SETRANGE(big, 1 << 20, "x")).exec(con)?;
    let (mut pipe, lost) = (
        redis::pipe(),
        words("EVAL redis.call('INCR',KEYS[1]);return(string.rep('x',2^20)) 1").arg(&counter).take(),
    );
    pipe.incr(&counter, 1).getrange(&big, 1, -1);
    let errors =
        [lost.exec(con), pipe.exec(con), lost.exec_async(shared).await, pipe.exec_async(shared).await];
    assert_eq!(errors.map(|result| result.unwrap_err().outcome()), [Outcome::MayHaveRun; 4]);
    assert_eq!(con.get::<_, u8>(&counter)?, 4);

    // For a moment it refuses all writes, as a demoted master does.
    server.run::<()>(&format!("REPLICAOF 127.0.0.1 {}", test_servers::free_port()))?;
    let (mut pipe, client) = (redis::pipe(), server.client());
    pipe.incr(&counter, 1).incr(&counter, 1);
    let promotion = std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        words("REPLICAOF NO ONE").exec(&mut client.get_connection()?)
    });
    assert_eq!(pipe.query::<(u8, u8)>(con)?, (5, 6));
    promotion.join().unwrap()?;
    assert!(server.errors_of("READONLY") > 0);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn no_call_waits_for_ever_on_a_server_that_hangs() -> Result {
    let (server, group) = (Server::standalone(&[]), Owned::new("hanging"));
    let connector = Connector::new(server.client())
        .response_timeout(Duration::from_millis(500))
        .retry_for(Duration::ZERO);
    let (mut con, shared) = (connector.connect()?, connector.connect_async().await?);
    let (pop, start) = (command!(BLPOP(group.list(1), 1.5)), Instant::now());
    assert_eq!(pop.query::<Value>(&mut con)?, Value::Nil);
    assert!(start.elapsed() >= Duration::from_millis(1500));

    server.run::<()>("CLIENT PAUSE 20000 ALL")?;
    let (start, mut tasks) = (Instant::now(), tokio::task::JoinSet::new());
    for number in 0..2000 {
        let (mut con, key) = (shared.clone(), group.text(number));
        tasks.spawn(async move {
            keyschema::redis::optimistic!(let seen: u8 = GET(key); SET(key, seen)).exec_async(&mut con).await
        });
    }
    assert!(command!(BLPOP(group.list(1), 0)).exec(&mut con).unwrap_err().is_timeout());
    assert!(
        tasks.join_all().await.into_iter().all(|result| result.unwrap_err().outcome() == Outcome::NotRun)
    );
    assert!(start.elapsed() < Duration::from_secs(15));
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_batch_may_take_longer_than_the_response_timeout() -> Result {
    let server = Server::standalone(&[]);
    let con =
        &mut Connector::new(server.client()).response_timeout(Duration::from_secs(2)).connect_async().await?;
    let job = redis::cmd("EVAL").arg("for _ = 1, 200000 do end").arg(0).take();
    assert!(
        keyschema::redis::run_many_async::<()>(con, vec![job; 3000]).await?.iter().all(RedisResult::is_ok)
    );
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_script_that_a_replica_stops_has_run_in_part() -> Result {
    let server = Server::standalone(&[]);
    server.run::<()>(&format!("REPLICAOF 127.0.0.1 {}", test_servers::free_port()))?;
    let script = words("EVAL redis.call('PUBLISH','news',1);redis.call('INCR',KEYS[1]) 1 key");
    let error = script.exec(&mut connect(server.url())?).unwrap_err();
    assert_eq!((error.outcome(), server.calls_of("publish")), (Outcome::MayHaveRun, 1));
    Ok(())
}
