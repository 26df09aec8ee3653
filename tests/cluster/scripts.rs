//! Declared scripts at work. Each starts with `#!lua`, so the server enforces the slot.

use std::sync::Barrier;

use keyschema::redis::command;
use test_servers::{Cluster, Server};

use crate::{
    Result,
    asynq::{ArchiveSource, Queue},
    shop::{FlashSale, Redpacket},
};

/// What 50 clients get that each make four calls at once. Each user is shared by two clients.
fn race<T: Send>(call: impl Fn(u64) -> keyschema::ScriptCall<keyschema::Returns<T>> + Sync) -> Vec<(u64, T)> {
    let (client, barrier) = (Cluster::shared().client(), Barrier::new(50));
    let connections: Vec<_> = (0..50).map(|_| client.get_connection().unwrap()).collect();
    std::thread::scope(|scope| {
        let (call, barrier) = (&call, &barrier);
        let threads: Vec<_> = (0..)
            .zip(connections)
            .map(|(number, mut con): (u64, _)| {
                scope.spawn(move || {
                    barrier.wait();
                    (0..4)
                        .map(|turn| turn * 25 + number / 2)
                        .map(|user| (user, call(user).invoke(&mut con).unwrap()))
                        .collect::<Vec<_>>()
                })
            })
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn nobody_wins_twice_and_nothing_is_oversold() -> Result {
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    let packet = Redpacket::new(1);
    command!(SET(packet.redpacket_stock(), 302, "EX", 600)).exec(con)?;
    let mut winners: Vec<_> = race(|user| packet.grab(user, 5))
        .into_iter()
        .filter(|(_, outcome)| *outcome == 1)
        .map(|(user, _)| user)
        .collect();
    let mut recorded: Vec<u64> = command!(SMEMBERS(packet.redpacket_users())).query(con)?;
    winners.sort_unstable();
    recorded.sort_unstable();
    assert_eq!((winners.len(), command!(GET(packet.redpacket_stock())).query(con)?), (60, 2));
    assert_eq!(winners, recorded);
    assert!(command!(TTL(packet.redpacket_users())).query::<i64>(con)? > 0);

    let sale = FlashSale::new("race")?;
    command!(SET(sale.sale_stock(), 71, "EX", 600)).exec(con)?;
    let sold = race(|user| sale.deduct(user, 2)).into_iter().filter(|(_, left)| *left >= 0).count();
    assert_eq!(
        (sold, command!(HLEN(sale.sale_orders())).query(con)?, command!(GET(sale.sale_stock())).query(con)?),
        (35, 35, 1)
    );
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_task_goes_through_the_queue() -> Result {
    const DAY: &str = "2024-01-31";
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    for name in ["default", "mail:urgent", "队列"] {
        let queue = Queue::new(name)?;
        let take = |con: &mut keyschema::redis::Connection| {
            queue.dequeue(130).invoke::<Option<(String, Vec<u8>)>>(con)
        };
        assert!(queue.enqueue("a", b"\xff\0", 100)?.invoke::<bool>(con)?);
        assert!(!queue.enqueue("a", b"again", 100)?.invoke::<bool>(con)?);

        command!(SET(queue.paused(), 1)).exec(con)?;
        assert_eq!(take(con)?, None);
        command!(DEL(queue.paused())).exec(con)?;
        assert_eq!(take(con)?, Some(("a".into(), b"\xff\0".into())));

        assert_eq!(queue.retry_later("a", DAY, 200, 60)?.invoke::<u32>(con)?, 1);
        command!(HSET(queue.task("b")?, "group", "digest")).exec(con)?;
        command!(ZADD(queue.scheduled(), 200, "b")).exec(con)?;
        assert_eq!((queue.forward(199).invoke(con)?, queue.forward(200).invoke(con)?), (0, 2));
        assert_eq!(command!(ZRANGE(queue.task_group("digest")?, 0, -1)).query::<Vec<String>>(con)?, ["b"]);

        command!(HSET(queue.task("c")?, "state", "retry")).exec(con)?;
        command!(ZADD(queue.retry(), 900, "c")).exec(con)?;
        assert!(!queue.archive(ArchiveSource::Scheduled, "c", 300)?.invoke::<bool>(con)?);
        assert!(queue.archive(ArchiveSource::Retry, "c", 300)?.invoke::<bool>(con)?);
        assert_eq!(command!(HGET(queue.task("c")?, "state")).query::<String>(con)?, "archived");

        assert!(take(con)?.is_some());
        assert_eq!(queue.done("a", DAY, 60)?.invoke::<u32>(con)?, 2);
        assert_eq!(queue.done("a", DAY, 60)?.invoke::<u32>(con).unwrap_err().code(), Some("NOTACTIVE"));
        assert_eq!(
            command!(EXISTS(queue.task("a")?, queue.pending(), queue.active(), queue.lease(), queue.retry()))
                .query::<u32>(con)?,
            0
        );
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn calls_go_by_digest_and_recover_from_a_flush() -> Result {
    let (cluster, standalone, packet) = (Cluster::start(&[]), Server::standalone(&[]), Redpacket::new(2));
    let call = packet.grab(1, 5);
    for (node, is_cluster) in [(cluster.owner(packet.slot()), true), (&standalone, false)] {
        for is_async in [false, true] {
            node.run::<()>("SCRIPT FLUSH")?;
            node.run::<()>("CONFIG RESETSTAT")?;
            for _ in 0..3 {
                let won = match (is_cluster, is_async) {
                    (true, true) => {
                        call.invoke_async(&mut keyschema::redis::connect_async(cluster.url()).await?).await?
                    }
                    (true, false) => call.invoke(&mut keyschema::redis::connect(cluster.url())?)?,
                    (false, true) => {
                        call.invoke_async(&mut node.client().get_multiplexed_async_connection().await?)
                            .await?
                    }
                    (false, false) => call.invoke(&mut node.connect())?,
                };
                assert_eq!(won, 0);
            }
            let stats: String = node.run("INFO commandstats")?;
            assert!(
                stats.contains("cmdstat_eval:calls=1,") && stats.contains("cmdstat_evalsha:calls=3,"),
                "{stats}"
            );
        }
    }
    assert_eq!(call.source(), include_str!("../../schemas/shop/grab.lua"));
    Ok(())
}
