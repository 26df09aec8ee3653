//! What a proven script can still meet: a reshard, a full node, and Lua's stack.

use keyschema::redis::command;
use test_servers::{Cluster, Server};

use crate::{
    Result,
    asynq::{ArchiveSource, Queue},
};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_reshard_stops_a_script_after_its_first_write() -> Result {
    let (cluster, slot) = (Cluster::start(&[]), keyschema::slot("q"));
    let node = cluster.owner(slot);
    node.run::<()>("MSET {q}:count 0 {q}:t:1 task")?;
    cluster.half_migrate(slot, &[b"{q}:t:1"]);
    let script = "#!lua\nredis.call('INCR', KEYS[1]) return redis.call('GET', ARGV[1] .. 1)";
    let error =
        redis::cmd("EVAL").arg((script, 1, "{q}:count", "{q}:t:")).exec(&mut node.connect()).unwrap_err();
    assert!(error.to_string().contains("non local key"), "{error}");
    assert_eq!(node.run::<u32>("GET {q}:count")?, 1);
    Ok(())
}

/// Either the script runs on the old node and some of its other keys have left, or it runs on the new node and
/// they have not arrived.
#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_shipped_scripts_lose_and_repeat_nothing_in_a_reshard() -> Result {
    let cluster = Cluster::start(&[]);
    let cases = ["t:b", "t:c", "g:digest", "t:z"].into_iter().flat_map(|odd| [(odd, false), (odd, true)]);
    for (number, (odd_one, is_last_to_move)) in cases.enumerate() {
        let name = format!("reshard{number}");
        let (queue, con) = (Queue::new(&name)?, &mut keyschema::redis::connect(cluster.url())?);
        let old = cluster.owner(queue.slot());
        for setup in [
            "RPUSH #pending first",
            "SADD #groups digest",
            "ZADD #g:digest 1 earlier",
            "ZADD #scheduled 1 a 2 b 3 c 900 later",
            "ZADD #retry 900 z 900 later",
            "ZADD #archived 1 old",
            "HSET #t:a msg a",
            "HSET #t:b msg b",
            "HSET #t:c msg c group digest",
            "HSET #t:z msg z",
        ] {
            old.run::<()>(&setup.replace('#', &format!("asynq:{{{name}}}:")))?;
        }
        let all_keys: Vec<String> = old.run(&format!("CLUSTER GETKEYSINSLOT {} 99", queue.slot()))?;
        let (first, last): (Vec<_>, Vec<_>) = all_keys
            .iter()
            .map(String::as_bytes)
            .partition(|key| key.ends_with(odd_one.as_bytes()) != is_last_to_move);
        let calls = [queue.forward(10), queue.archive(ArchiveSource::Retry, "z", 10)?];

        cluster.half_migrate(queue.slot(), &first);
        for call in calls.iter().cycle().take(6) {
            let outcome = call.invoke::<u32>(con).map_err(|error| error.to_string());
            assert!(
                outcome.as_ref().err().is_none_or(|error| error.contains("non local key")),
                "{outcome:?}"
            );
        }
        // MIGRATE fails if a script has made a second key of that name on the new node.
        cluster.finish_migration(queue.slot(), cluster.half_migrate(queue.slot(), &last));
        let rest: u32 = calls.iter().map(|call| call.invoke::<u32>(con)).sum::<redis::RedisResult<_>>()?;
        assert!(rest > 0, "the reshard held nothing up");

        assert_eq!(command!(LRANGE(queue.pending(), 0, -1)).query::<Vec<String>>(con)?, ["b", "a", "first"]);
        for (key, ids) in [
            (queue.task_group("digest")?.erase(), &["earlier", "c"][..]),
            (queue.archived().erase(), &["old", "z"]),
            (queue.scheduled().erase(), &["later"]),
            (queue.retry().erase(), &["later"]),
        ] {
            assert_eq!(command!(ZRANGE(key, 0, -1)).query::<Vec<String>>(con)?, ids, "{odd_one}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_full_server_refuses_a_shebang_but_lets_the_queue_drain() -> Result {
    let server = Server::standalone(&[]);
    let (queue, con) = (Queue::new("full")?, &mut server.connect());
    queue.enqueue("a", b"message", 1)?.invoke::<()>(con)?;
    server.run::<()>("CONFIG SET maxmemory 1")?;
    let mut delete = |first_line: &str| {
        redis::cmd("EVAL").arg(format!("{first_line}\nreturn redis.call('DEL', 'x')")).arg(0).exec(con)
    };
    assert_eq!(delete("#!lua").unwrap_err().code(), Some("OOM"));
    delete("")?;
    delete("#!lua flags=allow-oom")?;
    assert!(queue.dequeue(9).invoke::<Option<(String, String)>>(con)?.is_some());
    Ok(queue.done("a", "2024-01-31", 60)?.invoke(con)?)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn unpack_takes_fewer_than_8000_values() {
    let server = Server::standalone(&[]);
    let unpack = |count: usize| {
        redis::cmd("EVAL")
            .arg(("return select('#', unpack(ARGV))", 0, vec![1; count]))
            .query::<usize>(&mut server.connect())
    };
    assert_eq!(unpack(7900).unwrap(), 7900);
    assert!(unpack(8000).unwrap_err().to_string().contains("too many results"));
}
