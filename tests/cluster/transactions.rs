//! `atomic!` on every kind of connection.

use keyschema::redis::{atomic, command};
use test_servers::{Cluster, Server};

use crate::{
    Result,
    typed::{Owned, Spread},
};

fn run_sync(con: &mut dyn redis::ConnectionLike, owner: &str) -> Result {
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

async fn run_async(mut con: impl redis::aio::ConnectionLike, owner: String) -> Result {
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
    let mut con = Cluster::shared().client().get_connection()?;
    (0..12).try_for_each(|owner| run_sync(&mut con, &format!("sync-{owner}")))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn async_connections_in_spawned_tasks() -> Result {
    let server = Server::standalone(&[]);
    tokio::spawn(run_async(server.client().get_multiplexed_async_connection().await?, "alone".into()))
        .await??;
    let con = Cluster::shared().client().get_async_connection().await?;
    for owner in 0..12 {
        tokio::spawn(run_async(con.clone(), format!("async-{owner}"))).await??;
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_watched_change_aborts_the_transaction() -> Result {
    let group = Owned::new("watched");
    let node = Cluster::shared().owner(group.slot());
    let (con, transaction) = (&mut node.connect(), atomic!(INCR(group.text(1)), INCR(group.text(2))));
    command!(WATCH(group.text(1), group.text(2))).exec(con)?;
    command!(SET(group.text(2), 5)).exec(&mut node.connect())?;
    assert_eq!(transaction.query::<Option<(u8, u8)>>(con)?, None);
    assert_eq!(transaction.query::<Option<(u8, u8)>>(con)?, Some((1, 6)));
    Ok(())
}
