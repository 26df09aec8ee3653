//! `atomic!` on every kind of connection.

use keyschema::{
    ErrorOutcome, Outcome,
    redis::{AllowRepeats, AsyncBatchConnection, BatchConnection, atomic, command},
};
use test_servers::{Cluster, Server};

use crate::{
    Result,
    typed::{Owned, Spread},
};

fn run_sync(con: &mut impl BatchConnection, owner: &str) -> Result {
    let group = Owned::new(owner);
    let replies: (i64, Vec<i64>) = atomic!(
        PUBLISH(group.channel(1), "first, so it decides the route").ignore(),
        MSET(group.text(1), 10, group.any("b")?, 20).ignore(),
        DECRBY(group.text(1), 1),
        SADD(group.set(1), 7).ignore(),
        MGET(group.text(1), group.any("b")?),
    )
    .query(con)?;
    assert_eq!(replies, (9, vec![9, 20]));

    let key = Spread::key(owner, 1)?;
    atomic!(INCR(key), EXPIRE(&key, 60)).exec(con)?;
    assert!((1..=60).contains(&command!(TTL(key)).query::<i64>(con)?));
    let error = atomic!(SET(group.any("c")?, 1), LPUSH(group.any("c")?, 1)).exec(con).unwrap_err();
    assert!(error.to_string().contains("WRONGTYPE"), "{error}");
    Ok(())
}

async fn run_async(mut con: impl redis::aio::ConnectionLike + AsyncBatchConnection, owner: String) -> Result {
    let group = Owned::new(&owner);
    let replies: (i64, Vec<i64>) = atomic!(
        MSET(group.text(1), async { 10 }.await, group.any("b")?, 20).ignore(),
        PUBLISH(group.channel(1), "hello").ignore(),
        DECRBY(group.text(1), 1),
        MGET(group.text(1), group.any("b")?),
    )
    .query_async(&mut con)
    .await?;
    assert_eq!(replies, (9, vec![9, 20]));
    atomic!(DEL(for n in 1..3 {
        group.text(n)
    }))
    .exec_async(&mut con)
    .await?;
    assert!(!command!(EXISTS(group.text(1))).query_async::<bool>(&mut con).await?);

    let error = atomic!(
        INCR(group.text(5)),
        BLPOP(
            for n in [] {
                group.list(n)
            },
            1
        )
    )
    .exec_async(&mut con)
    .await
    .unwrap_err();
    assert!(error.to_string().contains("empty `for`"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn sync_connections() -> Result {
    let server = Server::standalone(&[]);
    run_sync(&mut server.connect(), "alone")?;
    run_sync(&mut server.client(), "client")?;
    run_sync(&mut keyschema::redis::connect(server.url())?, "own")?;
    run_sync(&mut AllowRepeats(Cluster::shared().client().get_connection()?), "sync-repeats")?;
    let mut con = keyschema::redis::connect(Cluster::shared().url())?;
    (0..12).try_for_each(|owner| run_sync(&mut con, &format!("sync-{owner}")))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn async_connections_in_spawned_tasks() -> Result {
    let server = Server::standalone(&[]);
    tokio::spawn(run_async(server.client().get_multiplexed_async_connection().await?, "alone".into()))
        .await??;
    tokio::spawn(run_async(server.client().get_connection_manager().await?, "managed".into())).await??;
    tokio::spawn(run_async(keyschema::redis::connect_async(server.url()).await?, "own".into())).await??;
    let repeating = AllowRepeats(Cluster::shared().client().get_async_connection().await?);
    tokio::spawn(run_async(repeating, "async-repeats".into())).await??;
    let con = keyschema::redis::connect_async(Cluster::shared().url()).await?;
    for owner in 0..12 {
        tokio::spawn(run_async(con.clone(), format!("async-{owner}"))).await??;
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_watched_change_aborts_the_transaction() -> Result {
    fn aborted(con: &mut impl BatchConnection, group: &Owned) -> Result {
        let transaction = atomic!(INCR(group.text(1)), INCR(group.text(2)));
        for query in [0, 1, 2] {
            command!(WATCH(group.text(1), group.text(2))).exec(con)?;
            command!(SET(group.text(2), 5)).exec(&mut Cluster::shared().owner(group.slot()).connect())?;
            let error = match query {
                0 => transaction.query::<()>(con).unwrap_err(),
                1 => transaction.query::<Vec<u8>>(con).unwrap_err(),
                _ => transaction.query::<Option<(u8, u8)>>(con).unwrap_err(),
            };
            assert_eq!((error.code(), error.outcome()), (Some("CONFLICT"), Outcome::NotRun));
        }
        command!(WATCH(group.text(1))).exec(con)?;
        assert_eq!(transaction.query::<(u8, u8)>(con)?, (1, 6));
        Ok(())
    }
    let group = Owned::new("watched");
    aborted(&mut Cluster::shared().owner(group.slot()).connect(), &group)?;
    aborted(&mut keyschema::redis::connect(Cluster::shared().url())?, &Owned::new("watched-own"))
}
