//! Batches and merges over keys in many slots.

use std::time::Duration;

use keyschema::{
    Key,
    redis::{
        Aggregate, AllowRepeats, AsyncBatchConnection, Connector, PipelineConnection, RawKey, SetMerge,
        SortedSetMerge, connect, connect_async, delete_many, delete_many_async, get_many, get_many_async,
        set_many, set_many_async,
    },
};
use redis::{Commands, ProtocolVersion, cluster::ClusterClient};
use test_servers::{Cluster, Server};

use crate::{
    Result,
    typed::{Spread, Text},
};

type Bytes = RawKey<Vec<u8>>;
type Pairs = Vec<(Bytes, u32)>;

fn spread(name: &str, count: u32) -> Vec<Key<Spread>> {
    (0..count).map(|number| Spread::key(name, number).unwrap()).collect()
}

/// Keys to set, and keys to read with their expected values: some shared slots, duplicates and
/// missing keys, in no order.
fn batch(name: &str) -> (Pairs, Vec<Bytes>, Vec<Option<u32>>) {
    let tagged = (0..30).map(|number| Text::key(&format!("{name}{}", number % 3), number).into());
    let stored: Vec<Bytes> =
        spread(name, 2500).into_iter().map(Vec::from).chain(tagged).map(RawKey).collect();
    let mut rng = fastrand::Rng::with_seed(7);
    let picks: Vec<_> = (0..4000).map(|_| rng.usize(..stored.len() + 300)).collect();
    let asked = picks
        .iter()
        .map(|&pick| {
            stored.get(pick).cloned().unwrap_or_else(|| RawKey(format!("{name}-missing-{pick}").into()))
        })
        .collect();
    let expected = picks.iter().map(|&pick| (pick < stored.len()).then_some(pick as u32)).collect();
    ([(stored[0].clone(), 99)].into_iter().chain(stored.into_iter().zip(0..)).collect(), asked, expected)
}

fn round_trip(con: &mut impl PipelineConnection, name: &str) -> Result {
    let (pairs, asked, expected) = batch(name);
    set_many(con, pairs.iter().map(|(key, value)| (key, value)))?;
    assert_eq!(get_many(con, &asked)?, expected);
    assert_eq!(get_many(con, [&pairs[0].0; 2])?, [Some(0); 2]);
    delete_many(con, &asked)?;
    assert_eq!(get_many::<u32>(con, &asked)?, vec![None; asked.len()]);

    let nothing: [RawKey<&str>; 0] = [];
    set_many(con, nothing.map(|key| (key, 0)))?;
    delete_many(con, nothing)?;
    assert_eq!(
        (get_many::<u32>(con, nothing)?, SetMerge::intersection(nothing).query::<u32>(con)?),
        (vec![], vec![])
    );

    let mixed = spread(&format!("{name}-mixed"), 2);
    con.lpush::<_, _, ()>(&mixed[0], 1)?;
    con.set::<_, _, ()>(&mixed[1], "text")?;
    assert_eq!(get_many(con, &mixed)?, [None, Some("text".to_owned())]);
    assert!(get_many::<u32>(con, &mixed).is_err() && SetMerge::union(&mixed).query::<String>(con).is_err());
    assert!(SortedSetMerge::union(spread("none", 2)).weights([1.0]).query::<String>(con).is_err());
    Ok(())
}

async fn round_trip_async(mut con: impl AsyncBatchConnection, name: &str) -> Result {
    let (con, (pairs, asked, expected)) = (&mut con, batch(name));
    set_many_async(con, pairs).await?;
    assert_eq!(get_many_async(con, &asked).await?, expected);
    delete_many_async(con, &asked).await?;
    assert_eq!(get_many_async::<u32>(con, &asked).await?, vec![None; asked.len()]);
    assert_eq!(get_many_async::<u32>(con, &asked[..0]).await?, []);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn batches_keep_the_callers_order() -> Result {
    let (server, cluster) = (Server::standalone(&[]), Cluster::shared().client());
    round_trip(&mut server.connect(), "sync")?;
    round_trip(&mut cluster.get_connection()?, "sync")?;
    for url in [server.url(), Cluster::shared().url()] {
        round_trip(&mut connect(&*url)?, "own")?;
        tokio::spawn(round_trip_async(connect_async(url).await?, "own-async")).await??;
    }
    tokio::spawn(round_trip_async(server.client().get_multiplexed_async_connection().await?, "async"))
        .await??;
    let lone_master = Server::standalone(&[
        "--cluster-enabled",
        "yes",
        "--cluster-port",
        &test_servers::free_port().to_string(),
    ]);
    lone_master.run::<()>("CLUSTER ADDSLOTSRANGE 0 16383")?;
    test_servers::wait_until("the master serves", || lone_master.run::<()>("GET key").is_ok());
    round_trip(&mut lone_master.connect(), "sync")?;
    round_trip_async(lone_master.client().get_multiplexed_async_connection().await?, "async").await?;
    tokio::spawn(round_trip_async(AllowRepeats(cluster.get_async_connection().await?), "async")).await?
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn merges_equal_the_servers_own() -> Result {
    let (server, urls) = (Server::standalone(&[]), Cluster::shared().nodes.iter().map(Server::url));
    let (oracle, con) = (&mut server.connect(), &mut Cluster::shared().client().get_connection()?);
    let resp3 = &mut ClusterClient::builder(urls)
        .use_protocol(ProtocolVersion::RESP3)
        .build()?
        .get_async_connection()
        .await?;
    let mut rng = fastrand::Rng::with_seed(8);
    let numbers = [0.0, 1.0, -1.0, 0.1, 0.2, 0.3, 1e16, -1e16, 2.5, f64::INFINITY, f64::NEG_INFINITY];
    for round in 0..300 {
        let (sets, zsets) = (spread(&format!("sets{round}"), 4), spread(&format!("zsets{round}"), 4));
        let mut writes = Vec::new();
        for (set, zset) in sets.iter().zip(&zsets) {
            for _ in 0..rng.usize(..9) {
                writes.push(redis::cmd("SADD").arg(set).arg(&[rng.u8(252..)][..]).take());
                writes.push(
                    redis::cmd("ZADD")
                        .arg(zset)
                        .arg(numbers[rng.usize(..numbers.len())])
                        .arg(&[rng.u8(251..)][..])
                        .take(),
                );
            }
        }
        writes.iter().try_for_each(|write| write.exec(oracle).and(write.exec(con)))?;

        let keys: Vec<_> = (0..rng.usize(1..5)).map(|_| &sets[rng.usize(..4)]).collect();
        for (name, merge) in [
            ("SUNION", SetMerge::union(&keys)),
            ("SINTER", SetMerge::intersection(&keys)),
            ("SDIFF", SetMerge::difference(&keys)),
        ] {
            let mut expected: Vec<Vec<u8>> = redis::cmd(name).arg(&keys).query(oracle)?;
            expected.sort();
            assert_eq!(merge.query::<Vec<u8>>(con)?, expected, "{name} {keys:?}");
            assert_eq!(merge.query_async::<Vec<u8>>(resp3).await?, expected, "{name} {keys:?}");
        }

        let keys: Vec<_> =
            (0..rng.usize(1..5)).map(|_| &[&zsets, &zsets, &sets][rng.usize(..3)][rng.usize(..4)]).collect();
        let weights: Vec<_> = keys.iter().map(|_| numbers[rng.usize(..numbers.len())]).collect();
        let (word, aggregate) =
            [("SUM", Aggregate::Sum), ("MIN", Aggregate::Min), ("MAX", Aggregate::Max)][rng.usize(..3)];
        let weighted = |merge: SortedSetMerge| merge.weights(weights.clone()).aggregate(aggregate);
        for (name, merge) in [
            ("ZUNION", weighted(SortedSetMerge::union(&keys))),
            ("ZINTER", weighted(SortedSetMerge::intersection(&keys))),
            ("ZDIFF", SortedSetMerge::difference(&keys)),
        ] {
            let options = (name != "ZDIFF").then_some(("WEIGHTS", &weights, "AGGREGATE", word));
            let expected: Vec<(Vec<u8>, f64)> =
                redis::cmd(name).arg(keys.len()).arg(&keys).arg(options).arg("WITHSCORES").query(oracle)?;
            assert_eq!(merge.query(con)?, expected, "{name} {keys:?} {options:?}");
            assert_eq!(merge.query_async(resp3).await?, expected, "{name} {keys:?} {options:?}");
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_moved_slot_is_followed_and_a_dead_node_is_an_error() -> Result {
    let mut cluster = Cluster::start(&[]);
    let builder = ClusterClient::builder(cluster.nodes.iter().map(Server::url))
        .retries(2)
        .min_retry_wait(1)
        .max_retry_wait(10);
    let client = builder.response_timeout(Duration::from_secs(5)).build()?;
    let own = Connector::new(cluster.nodes[0].client()).retry_for(Duration::from_millis(50));
    let (con, async_con, keys) =
        (&mut client.get_connection()?, &mut own.connect_async().await?, spread("moving", 50));

    let slot = keys[0].slot();
    let target = &cluster.nodes[(Cluster::owner_index(slot) + 1) % 3];
    let id: String = target.run("CLUSTER MYID")?;
    target.run::<()>(&format!(
        "CLUSTER SETSLOT {slot} IMPORTING {}",
        cluster.owner(slot).run::<String>("CLUSTER MYID")?
    ))?;
    [target]
        .into_iter()
        .chain(&cluster.nodes)
        .try_for_each(|node| node.run::<()>(&format!("CLUSTER SETSLOT {slot} NODE {id}")))?;
    set_many(con, keys.iter().zip(0..))?;
    let expected: Vec<_> = (0..50).map(Some).collect();
    assert_eq!(get_many(con, &keys)?, expected);
    assert_eq!(get_many_async(async_con, &keys).await?, expected);

    cluster.nodes[2].stop();
    let sets = spread("sets", 50);
    // The clients change as they notice, so once is not enough.
    for _ in 0..3 {
        get_many::<u32>(con, &keys).unwrap_err();
        set_many(con, keys.iter().zip(0..)).unwrap_err();
        delete_many(con, &keys).unwrap_err();
        SetMerge::union(&sets).query::<u32>(con).unwrap_err();
        get_many_async::<u32>(async_con, &keys).await.unwrap_err();
        set_many_async(async_con, keys.iter().zip(0..)).await.unwrap_err();
        delete_many_async(async_con, &keys).await.unwrap_err();
        SortedSetMerge::union(&sets).query_async::<u32>(async_con).await.unwrap_err();
    }
    Ok(())
}
