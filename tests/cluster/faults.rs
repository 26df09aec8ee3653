//! What `docs/faults.md` says, on clusters with replicas.

use std::time::Duration;

use keyschema::{
    Key,
    redis::{atomic, command, get_many, get_many_async, optimistic, run_many, set_many, set_many_async},
};
use redis::cluster::{ClusterClient, ClusterClientBuilder};
use test_servers::{Cluster, Server, wait_until};

use crate::{
    Result, shop,
    typed::{Owned, Spread},
    with_fred,
};

/// A reply beyond this size makes the server drop the connection, after the command has run.
const SMALL_REPLIES: [&str; 5] = ["--client-output-buffer-limit", "normal", "100kb", "0", "0"];
const TOO_BIG: u32 = 1 << 20;

fn builder(cluster: &Cluster) -> ClusterClientBuilder {
    ClusterClient::builder(cluster.nodes.iter().map(Server::url))
}

fn spread(count: u32) -> Vec<Key<Spread>> {
    (0..count).map(|number| Spread::key("faults", number).unwrap()).collect()
}

fn calls_of(cluster: &Cluster, name: &str) -> u64 {
    cluster.nodes.iter().map(|node| node.calls_of(name)).sum()
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn how_often_a_call_runs_when_its_reply_is_lost() -> Result {
    let cluster = Cluster::with_replicas(&SMALL_REPLIES);
    let group = Owned::new("lost");
    let runs =
        |number| command!(GET(group.text(number))).query::<u32>(&mut cluster.owner(group.slot()).connect());

    for (retries, first, times) in [(3, 0, 4), (0, 10, 1)] {
        let client = builder(&cluster).retries(retries).build()?;
        group.bump(first, TOO_BIG).invoke::<()>(&mut client.get_connection()?).unwrap_err();
        atomic!(group.bump(first + 1, TOO_BIG)).exec(&mut client.get_connection()?).unwrap_err();
        group
            .bump(first + 2, TOO_BIG)
            .invoke_async::<()>(&mut client.get_async_connection().await?)
            .await
            .unwrap_err();
        for number in first..first + 3 {
            // Some of the client's tries go into NOSCRIPT or a closed connection.
            assert!((times.min(2)..=times).contains(&runs(number)?), "{number}: {}", runs(number)?);
        }
    }
    let replies = run_many::<()>(
        &mut cluster.client().get_connection()?,
        [group.bump(20, TOO_BIG), Owned::new("other").bump(1, 0)],
    )?;
    assert!(replies[0].is_err() && runs(20)? == 1);
    let replies = run_many::<()>(&mut cluster.client().get_connection()?, [group.bump(21, TOO_BIG)])?;
    assert!(replies[0].is_err() && runs(21)? == 1);

    let fred =
        with_fred::connect(fred::prelude::Config::from_url_clustered(&cluster.nodes[0].url())?).await?;
    group.bump(30, TOO_BIG).invoke_fred::<()>(&fred).await.unwrap_err();
    keyschema::fred::atomic!(group.bump(31, TOO_BIG)).exec(&fred).await.unwrap_err();
    assert_eq!((runs(30)?, runs(31)?), (1, 2));
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn fred_follows_moved_but_ask_only_in_a_transaction() -> Result {
    let (cluster, group) = (Cluster::with_replicas(&[]), Owned::new("moving"));
    let config = fred::prelude::Config::from_url_clustered(&cluster.nodes[0].url())?;
    let (fred, own) = (with_fred::connect(config.clone()).await?, with_fred::connect(config).await?);
    assert_eq!(group.bump(1, 0).invoke_fred::<u8>(&fred).await?, 1);
    let target = cluster.half_migrate(group.slot(), &[group.text(1).as_bytes()]);
    let error = fred::prelude::KeysInterface::get::<u8, _>(&own, group.text(1)).await.unwrap_err();
    assert_eq!(*error.kind(), fred::error::ErrorKind::Routing);
    assert_eq!(keyschema::fred::atomic!(INCR(group.text(1))).query::<(u8,)>(&fred).await?, (2,));
    cluster.finish_migration(group.slot(), target);
    assert_eq!(group.bump(1, 0).invoke_fred::<u8>(&fred).await?, 3);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_shops_scripts_are_safe_to_repeat() -> Result {
    let con = &mut Cluster::shared().client().get_connection()?;
    let (packet, sale) = (shop::Redpacket::new(4711), shop::FlashSale::new("repeated")?);
    set_many(con, [(packet.redpacket_stock().erase(), 5), (sale.sale_stock().erase(), 5)])?;
    let grabs = [1, 1, 2].map(|user| packet.grab(user, 5).invoke::<i8>(con).unwrap());
    let deductions = [1, 1, 2].map(|user| sale.deduct(user, 5).invoke::<i8>(con).unwrap());
    assert_eq!((grabs, deductions), ([1, 2, 0], [0, -2, -1]));
    assert_eq!(
        get_many::<u8>(con, [packet.redpacket_stock().erase(), sale.sale_stock().erase()])?,
        [Some(0); 2]
    );
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_paused_master_gets_one_command_of_a_batch_and_a_dead_one_none() -> Result {
    let mut cluster = Cluster::with_replicas(&[]);
    let (keys, con) = (
        spread(300),
        &mut builder(&cluster).response_timeout(Duration::from_millis(200)).build()?.get_connection()?,
    );
    cluster.nodes[1].run::<()>("CLIENT PAUSE 2000 ALL")?;
    assert!(get_many::<u8>(con, &keys).unwrap_err().is_timeout());
    // This waits for the end of the pause. Each GET would have cost a timeout.
    assert_eq!(calls_of(&cluster, "get"), 0);
    con.set_read_timeout(Some(Duration::from_secs(30)))?;
    set_many(con, keys.iter().zip(0..))?;
    assert_eq!(get_many::<u32>(con, &keys)?, Vec::from_iter((0..300).map(Some)));

    cluster.nodes[1].stop();
    let replies = run_many::<u32>(con, keys.iter().map(|key| command!(INCR(key))))?;
    for ((key, reply), before) in keys.iter().zip(replies).zip(0..) {
        assert_eq!(reply.ok(), (Cluster::owner_index(key.slot()) != 1).then_some(before + 1), "{key}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn one_odd_key_or_a_migrating_slot_holds_no_batch_up() -> Result {
    let (cluster, group) = (Cluster::with_replicas(&[]), Owned::new("migrating"));
    // A TRYAGAIN would use up these retries, since the migration never ends.
    let client = builder(&cluster).retries(2).max_retry_wait(1).min_retry_wait(1).build()?;
    let (con, async_con) = (&mut client.get_connection()?, &mut client.get_async_connection().await?);
    let mut keys: Vec<_> = spread(100)
        .into_iter()
        .map(Key::erase)
        .chain([1, 2].map(|number| group.text(number).erase()))
        .collect();
    set_many(con, keys.iter().zip(0..))?;
    let mut expected = Vec::from_iter((0..102).map(Some));
    command!(RPUSH(group.list(1), 1)).exec(con)?;
    keys.push(group.list(1).erase());
    expected.push(None);

    let target = cluster.half_migrate(group.slot(), &[group.text(1).as_bytes()]);
    assert_eq!(get_many::<u32>(con, &keys)?, expected);
    assert_eq!(calls_of(&cluster, "get"), 204, "one more pipeline for the dropped replies");
    assert_eq!(get_many::<u32>(con, &keys[100..])?, expected[100..]);
    assert_eq!(get_many_async::<u32>(async_con, &keys).await?, expected);
    set_many_async(async_con, keys[100..102].iter().zip(100..)).await?;

    cluster.half_migrate(group.slot(), &[group.text(2).as_bytes(), group.list(1).as_bytes()]);
    cluster.finish_migration(group.slot(), target);
    let replies = run_many::<u32>(con, [0, 100, 101, 100, 1].map(|place| command!(INCR(keys[place]))))?;
    assert_eq!(replies.into_iter().collect::<redis::RedisResult<Vec<_>>>()?, [1, 101, 102, 102, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_writes_or_is_watched_goes_to_the_master() -> Result {
    let (cluster, group) = (Cluster::with_replicas(&[]), Owned::new("master"));
    let reading = builder(&cluster).read_routing_strategy(redis::cluster_read_routing::RandomReplicaStrategy);
    let (con, replica) =
        (&mut reading.build()?.get_connection()?, &cluster.replicas[Cluster::owner_index(group.slot())]);
    for count in 1..=5 {
        assert_eq!(
            atomic!(LLEN(group.list(1)), RPUSH(group.list(1), 1)).query::<(u8, u8)>(con)?,
            (count - 1, count)
        );
    }
    optimistic!(let length: u8 = LLEN(group.list(1)); SET(group.text(1), length)).exec(con)?;
    assert_eq!(
        (replica.calls_of("llen"), replica.run::<String>("INFO errorstats")?.contains("MOVED")),
        (0, false)
    );
    wait_until("a read alone finds the value on the replica", || {
        command!(GET(group.text(1))).query::<Option<u8>>(con).unwrap() == Some(5)
    });
    assert!(replica.calls_of("get") > 0);

    // A user who may not send the command that does the routing.
    for node in cluster.nodes.iter().chain(&cluster.replicas) {
        node.run::<()>("ACL SETUSER default -cluster|countkeysinslot")?;
    }
    let on_another_thread = || {
        atomic!(LLEN(group.list(1)), RPUSH(group.list(1), 1))
            .query::<(u8, u8)>(&mut cluster.client().get_connection()?)
    };
    assert_eq!(std::thread::scope(|scope| scope.spawn(on_another_thread).join().unwrap())?, (5, 6));
    Ok(())
}
