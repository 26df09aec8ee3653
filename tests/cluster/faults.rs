//! What `docs/faults.md` says, on clusters with replicas.

use std::time::Duration;

use keyschema::{
    ErrorOutcome, Key, Outcome,
    redis::{
        AllowRepeats, Connector, atomic, command, connect, connect_async, get_many, get_many_async,
        optimistic, run_many, run_many_async, set_many, set_many_async,
    },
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
async fn a_write_whose_reply_is_lost_runs_once_and_says_that_it_may_have() -> Result {
    let (cluster, group) = (Cluster::with_replicas(&SMALL_REPLIES), Owned::new("lost"));
    let (node, lost) = (cluster.owner(group.slot()), |number| group.bump(number, TOO_BIG));
    let runs = |number| command!(GET(group.text(number))).query::<u32>(&mut node.connect()).unwrap();
    let (con, shared) = (&mut connect(cluster.url())?, &mut connect_async(cluster.url()).await?);
    let fred = with_fred::connect(fred::prelude::Config::from_url_clustered(&cluster.url())?).await?;
    let outcomes = [
        lost(0).invoke::<()>(con).unwrap_err().outcome(),
        atomic!(group.bump(1, TOO_BIG)).exec(con).unwrap_err().outcome(),
        run_many::<()>(con, [lost(2)])?.remove(0).unwrap_err().outcome(),
        optimistic!(let _: bool = EXISTS(group.text(3)); group.bump(3, TOO_BIG))
            .exec(con)
            .unwrap_err()
            .outcome(),
        lost(4).invoke_async::<()>(shared).await.unwrap_err().outcome(),
        atomic!(group.bump(5, TOO_BIG)).exec_async(shared).await.unwrap_err().outcome(),
        optimistic!(let _: bool = EXISTS(group.text(6)); group.bump(6, TOO_BIG))
            .exec_async(shared)
            .await
            .unwrap_err()
            .outcome(),
        lost(7).invoke::<()>(&mut node.connect()).unwrap_err().outcome(),
        lost(8).invoke::<()>(&mut cluster.client().get_connection()?).unwrap_err().outcome(),
        lost(9)
            .invoke_async::<()>(&mut node.client().get_connection_manager().await?)
            .await
            .unwrap_err()
            .outcome(),
        lost(10).invoke_fred::<()>(&fred).await.unwrap_err().outcome(),
    ];
    assert_eq!(outcomes, [Outcome::MayHaveRun; 11]);
    assert_eq!(Vec::from_iter((0..11).map(runs)), [1; 11]);

    // Why the others need `AllowRepeats`.
    let client = builder(&cluster).retries(3).build()?;
    atomic!(group.bump(20, TOO_BIG)).exec(&mut AllowRepeats(client.get_connection()?)).unwrap_err();
    lost(21).invoke_async::<()>(&mut AllowRepeats(client.get_async_connection().await?)).await.unwrap_err();
    keyschema::fred::atomic!(group.bump(22, TOO_BIG)).exec(&AllowRepeats(fred)).await.unwrap_err();
    assert!((20..23).all(|number| runs(number) > 1));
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
    assert_eq!(group.bump(1, 0).invoke_fred::<u8>(&fred).await.unwrap_err().outcome(), Outcome::NotRun);
    assert_eq!(
        keyschema::fred::atomic!(INCR(group.text(1))).query::<(u8,)>(&AllowRepeats(fred.clone())).await?,
        (2,)
    );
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
    let grabs = [1, 1, 2].map(|user| packet.grab(user, 5).invoke(con).unwrap());
    let deductions = [1, 1, 2].map(|user| sale.deduct(user, 5).invoke(con).unwrap());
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

    let con =
        &mut Connector::new(cluster.nodes[0].client()).retry_for(Duration::from_millis(200)).connect()?;
    cluster.nodes[1].stop();
    let replies = run_many::<u32>(con, keys.iter().map(|key| command!(INCR(key))))?;
    for ((key, reply), before) in keys.iter().zip(replies).zip(0..) {
        let expected =
            if Cluster::owner_index(key.slot()) == 1 { Err(Outcome::NotRun) } else { Ok(before + 1) };
        assert_eq!(reply.map_err(|error| error.outcome()), expected, "{key}");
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
    assert_eq!(get_many_async::<u32>(async_con, &keys[100..]).await?, expected[100..]);
    let own =
        &mut Connector::new(cluster.nodes[0].client()).retry_for(Duration::ZERO).connect_async().await?;
    assert_eq!(get_many_async::<u32>(own, &keys).await?, expected);
    set_many_async(own, keys[100..102].iter().zip(100..)).await?;

    cluster.half_migrate(group.slot(), &[group.text(2).as_bytes(), group.list(1).as_bytes()]);
    cluster.finish_migration(group.slot(), target);
    let replies =
        run_many_async::<u32>(own, [0, 100, 101, 100, 1].map(|place| command!(INCR(keys[place])))).await?;
    assert_eq!(replies.into_iter().collect::<redis::RedisResult<Vec<_>>>()?, [1, 101, 102, 102, 2]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_promoted_replica_is_found_after_a_crash() -> Result {
    let (mut cluster, group) =
        (Cluster::with_replicas(&["--cluster-node-timeout", "1000"]), Owned::new("crash"));
    let (index, url) = (Cluster::owner_index(group.slot()), cluster.owner(group.slot()).url());
    let (mut con, mut shared) = (connect(&*url)?, connect_async(url).await?);
    assert_eq!(group.bump(1, 0).invoke::<u8>(&mut con)?, 1);
    wait_until("the replica has the write", || cluster.replicas[index].run::<u8>("DBSIZE").unwrap() == 1);
    // A write into a socket that was alive a moment ago has an unknown outcome.
    std::thread::sleep(Duration::from_millis(1100));
    cluster.nodes[index].stop();
    let (sync_call, async_call) = (group.bump(1, 0), group.bump(1, 0));
    let from_thread = std::thread::spawn(move || sync_call.invoke::<u8>(&mut con));
    let mut counts = [async_call.invoke_async::<u8>(&mut shared).await?, from_thread.join().unwrap()?];
    counts.sort_unstable();
    assert_eq!(counts, [2, 3]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn callers_with_short_timeouts_get_away_from_a_master_that_hangs() -> Result {
    let (cluster, group) = (Cluster::with_replicas(&[]), Owned::new("hang"));
    let (index, con) = (Cluster::owner_index(group.slot()), &mut connect_async(cluster.url()).await?);
    let read = command!(GET(group.text(1)));
    read.exec_async(con).await?;
    cluster.nodes[index].run::<()>("CLIENT PAUSE 60000 ALL")?;
    cluster.replicas[index].run::<()>("CLUSTER FAILOVER TAKEOVER")?;
    let start = std::time::Instant::now();
    while tokio::time::timeout(Duration::from_millis(100), read.exec_async(con)).await.is_err() {
        assert!(start.elapsed() < Duration::from_secs(30));
    }
    assert!(cluster.replicas[index].calls_of("get") > 0);
    Ok(())
}
