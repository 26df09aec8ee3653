//! `run_many` and `set_many_ex`, and batches on pooled connections.

use std::time::Duration;

use keyschema::redis::{
    AllowRepeats, Job, SetMerge, command, delete_many_async, get_many_async, run_many, run_many_async,
    set_many_async, set_many_ex, set_many_ex_async,
};
use redis::RedisResult;
use test_servers::{Cluster, Server};

use crate::{
    Result,
    typed::{Owned, Spread},
};

/// Jobs for many slots, several on each key, with the reply to each or the code of its error.
fn jobs(name: &str) -> (Vec<Job>, Vec<std::result::Result<i64, String>>) {
    let mut jobs = Vec::new();
    for owner in 0..40 {
        let group = Owned::new(&format!("{name}-{owner}"));
        jobs.extend([
            (group.bump(1, 0).into(), Ok(1)),
            (command!(INCRBY(group.text(1), 10)).into(), Ok(11)),
            (command!(LPUSH(group.text(1).erase(), 1)).into(), Err("WRONGTYPE".to_owned())),
            (command!(RENAMENX(group.text(1), group.text(2))).into(), Ok(1)),
            (group.bump(2, 0).into(), Ok(12)),
            // The key of these is not their first argument.
            (command!(SETBIT(group.text(3), 7, 1)).into(), Ok(0)),
            (command!(BITOP("OR", group.text(4), group.text(3))).into(), Ok(1)),
            (command!(BITCOUNT(group.text(4))).into(), Ok(1)),
            (command!(DEL(group.stream(1))).into(), Ok(0)),
            (command!(XGROUP("DESTROY", group.stream(1), "readers")).into(), Err("ERR".to_owned())),
            (command!(ZADD(group.zset(1), 1, "a")).into(), Ok(1)),
            (command!(ZINTERCARD(group.zset(1))).into(), Ok(1)),
            // The server refuses this one as it queues it, and it must not take the others of its slot with it.
            (redis::cmd("GET").arg(group.text(1)).arg("more").take().into(), Err("ERR".to_owned())),
            (Owned::new(&format!("{name}-alone-{owner}")).bump(1, 0).into(), Ok(1)),
        ]);
    }
    jobs.extend((1..=300).map(|count| (command!(INCR(Spread::key(name, 0).unwrap())).into(), Ok(count))));
    jobs.into_iter().unzip()
}

fn codes(replies: Vec<RedisResult<i64>>) -> Vec<std::result::Result<i64, String>> {
    replies
        .into_iter()
        .map(|reply| reply.map_err(|error| error.code().unwrap_or_default().to_owned()))
        .collect()
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn each_job_has_its_own_result_in_the_callers_order() -> Result {
    let (cluster, server) = (Cluster::start(&[]), Server::standalone(&[]));
    let forget_scripts =
        || cluster.nodes.iter().chain([&server]).try_for_each(|node| node.run::<()>("SCRIPT FLUSH"));
    let (all, expected) = jobs("sync");
    assert_eq!(codes(run_many(&mut keyschema::redis::connect(cluster.url())?, all.clone())?), expected);
    assert_eq!(codes(run_many(&mut server.connect(), all)?), expected);
    forget_scripts()?;
    let (all, expected) = jobs("async");
    assert_eq!(
        codes(run_many_async(&mut keyschema::redis::connect_async(cluster.url()).await?, all.clone()).await?),
        expected
    );
    assert_eq!(
        codes(run_many_async(&mut server.client().get_multiplexed_async_connection().await?, all).await?),
        expected
    );

    forget_scripts()?;
    let (all, expected) = jobs("own");
    assert_eq!(codes(run_many(&mut keyschema::redis::connect(server.url())?, all.clone())?), expected);
    assert_eq!(codes(run_many(&mut AllowRepeats(cluster.client().get_connection()?), all)?), expected);
    let (all, expected) = jobs("repeats");
    let repeating = &mut AllowRepeats(cluster.client().get_async_connection().await?);
    assert_eq!(codes(run_many_async(repeating, all).await?), expected);

    forget_scripts()?;
    let calls = (0..30).map(|owner| Owned::new(&format!("unknown-{owner}")).bump(1, 0));
    assert_eq!(codes(run_many(&mut keyschema::redis::connect(cluster.url())?, calls)?), vec![Ok(1); 30]);
    assert!(run_many::<()>(&mut keyschema::redis::connect(cluster.url())?, Vec::<Job>::new())?.is_empty());
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn set_many_ex_gives_every_key_the_ttl() -> Result {
    let keys: Vec<_> = (0..60).map(|number| Spread::key("expiring", number).unwrap()).collect();
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    set_many_ex(con, keys[..30].iter().zip(0..), Duration::from_secs(100))?;
    set_many_ex_async(
        &mut keyschema::redis::connect_async(Cluster::shared().url()).await?,
        keys[30..].iter().zip(0..),
        Duration::from_secs(100),
    )
    .await?;
    for ttl in run_many::<i64>(con, keys.iter().map(|key| command!(TTL(key))))? {
        assert!((1..=100).contains(&ttl?));
    }
    assert!(set_many_ex(con, keys.iter().zip(0..), Duration::ZERO).is_err());
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn pooled_connections_are_taken_as_they_are_held() -> Result {
    macro_rules! round_trip {
        ($pool:expr) => {{
            let pool = $pool;
            tokio::spawn(async move {
                let (mut pooled, keys) =
                    (pool.get().await?, [1, 2].map(|number| Spread::key("pooled", number).unwrap()));
                set_many_async(&mut pooled, [(keys[0].clone(), 5)]).await?;
                assert_eq!(get_many_async::<u8>(&mut pooled, &keys).await?, [Some(5), None]);
                assert_eq!(run_many_async::<u8>(&mut pooled, [command!(INCR(keys[0]))]).await?.remove(0)?, 6);
                delete_many_async(&mut pooled, &keys).await?;
                assert_eq!(SetMerge::union(&keys).query_async::<u8>(&mut pooled).await?, [0; 0]);
                Result::Ok(())
            })
            .await??
        }};
    }
    let (server, runtime) = (Server::standalone(&[]), Some(deadpool_redis::Runtime::Tokio1));
    round_trip!(deadpool_redis::Config::from_url(server.url()).create_pool(runtime)?);
    let pool =
        deadpool_redis::cluster::Config::from_urls(vec![Cluster::shared().url()]).create_pool(runtime)?;
    let (mut pooled, keys) = (pool.get().await?, [1, 2].map(|number| Spread::key("pooled", number).unwrap()));
    set_many_async(&mut AllowRepeats(pooled.clone()), [(&keys[0], 5)]).await?;
    assert_eq!(get_many_async::<u8>(&mut pooled, &keys).await?, [Some(5), None]);
    round_trip!(
        bb8_redis::bb8::Pool::builder().build(bb8_redis::RedisConnectionManager::new(server.url())?).await?
    );
    Ok(())
}
