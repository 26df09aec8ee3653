//! Transactions that depend on watched reads.

use keyschema::{
    ErrorOutcome, Outcome,
    redis::{atomic, command, optimistic},
};
use test_servers::Cluster;

use crate::{Result, typed::Owned};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn no_update_is_lost_among_threads() -> Result {
    let (url, account) = (Cluster::shared().url(), Owned::new("contended"));
    let deposit = || -> Result {
        let con = &mut keyschema::redis::connect(&*url)?;
        for _ in 0..25 {
            optimistic!(
                let balance: Option<u32> = GET(account.text(1));
                let entries: u32 = LLEN(account.list(1));
                SET(account.text(1), balance.unwrap_or(0) + 2),
                RPUSH(account.list(1), entries),
            )
            .attempts(10_000)
            .exec(con)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(deposit)).into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    let con = &mut keyschema::redis::connect(&*url)?;
    assert_eq!(command!(GET(account.text(1))).query::<u32>(con)?, 200);
    assert_eq!(command!(LRANGE(account.list(1), 0, -1)).query::<Vec<u32>>(con)?, Vec::from_iter(0..100));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn attempts_are_bounded_and_a_lost_conflict_is_an_error() -> Result {
    let task = async {
        let group = Owned::new("outrun");
        let (key, node) = (group.text(1), Cluster::shared().owner(group.slot()));
        let con = &mut keyschema::redis::connect_async(Cluster::shared().url()).await?;
        let interfere = || command!(INCR(key)).query::<u32>(&mut node.connect());
        let outrun =
            optimistic!(let seen: Option<u32> = GET(key); SET(key, seen.unwrap_or(0) + 100 * interfere()?));
        assert_eq!(outrun.attempts(3).exec_async(con).await.unwrap_err().code(), Some("CONFLICT"));
        assert_eq!(interfere()?, 4);

        // Neither an empty transaction nor an error leaves the WATCH behind.
        optimistic!(let seen: u32 = GET(key); if seen > 100 { DEL(key) }).exec_async(con).await?;
        let refused =
            optimistic!(let seen: String = GET(group.text(1)); INCR(group.any(&format!("{{{seen}"))?));
        assert!(refused.exec_async(con).await.unwrap_err().to_string().contains("brace"));
        interfere()?;
        atomic!(INCR(key)).exec_async(con).await?;

        let con = &mut node.connect();
        command!(WATCH(key)).exec(con)?;
        interfere()?;
        assert_eq!(atomic!(INCR(key)).exec(con).unwrap_err().code(), Some("CONFLICT"));
        Ok(())
    };
    tokio::spawn(task).await?
}

#[derive(Debug)]
enum Refused {
    Short(u32),
    NoNumber,
    Redis(redis::RedisError),
}

impl From<redis::RedisError> for Refused {
    fn from(error: redis::RedisError) -> Self {
        Self::Redis(error)
    }
}

impl From<std::num::ParseIntError> for Refused {
    fn from(_: std::num::ParseIntError) -> Self {
        Self::NoNumber
    }
}

fn enough(balance: u32, amount: u32) -> std::result::Result<(), Refused> {
    if balance < amount { Err(Refused::Short(amount - balance)) } else { Ok(()) }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn it_gives_up_with_the_callers_own_error() -> Result {
    let (con, group) = (&mut keyschema::redis::connect(Cluster::shared().url())?, Owned::new("own-error"));
    command!(MSET(group.text(1), 10, group.text(2), "ten")).exec(con)?;
    let returned = optimistic!(
        let balance: u32 = GET(group.text(1));
        DEL(group.text(2)),
        if balance < 15 { return Err(Refused::Short(15 - balance)); }
    );
    assert!(matches!(returned.exec(con), Err(Refused::Short(5))));

    let mut tried = |number, name, amount| {
        optimistic!(
            let written: String = GET(group.text(number));
            let balance = written.parse::<u32>()?;
            SET(group.any(name)?, 1).ignore(),
            enough(balance, amount)?;
            DECRBY(group.text(number), amount),
        )
        .query::<(u32,)>(con)
    };
    assert!(matches!(tried(1, "a", 12), Err(Refused::Short(2))));
    assert!(matches!(tried(2, "a", 1), Err(Refused::NoNumber)));
    assert!(matches!(tried(1, "{", 1), Err(Refused::Redis(error)) if error.outcome() == Outcome::NotRun));
    assert!(matches!(tried(1, "a", 3), Ok((7,))));
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_decision_to_give_up_is_checked_like_any_other() -> Result {
    let (con, group) = (&mut keyschema::redis::connect(Cluster::shared().url())?, Owned::new("stale"));
    let other = &mut Cluster::shared().owner(group.slot()).connect();
    let mut deposit = || command!(SET(group.text(1), 5, "NX")).exec(other);
    let result = optimistic!(
        let cash: Option<u32> = GET(group.text(1));
        let savings: Option<u32> = GET(group.text(2));
        deposit()?;
        enough(cash.unwrap_or(0) + savings.unwrap_or(0), 5)?;
        DECRBY(group.text(1), 5),
    );
    assert!(matches!(result.query(con), Ok((0,))));
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_key_that_is_created_on_the_next_master_is_a_conflict() -> Result {
    let (cluster, group) = (Cluster::start(&[]), Owned::new("skew"));
    let (con, other) =
        (&mut keyschema::redis::connect(cluster.url())?, &mut keyschema::redis::connect(cluster.url())?);
    let (frozen, payouts) = (group.text(1), group.text(2));
    command!(SET(payouts, 0)).exec(con)?;
    std::thread::scope(|scope| {
        let mut is_first = true;
        let mut freeze = || -> redis::RedisResult<()> {
            if std::mem::take(&mut is_first) {
                let target = cluster.half_migrate(group.slot(), &[]);
                command!(SET(frozen, 1)).exec(other)?;
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(300));
                    cluster.half_migrate(group.slot(), &[payouts.as_bytes()]);
                    cluster.finish_migration(group.slot(), target);
                });
            }
            Ok(())
        };
        optimistic!(
            let is_frozen: bool = EXISTS(group.text(1));
            freeze()?;
            if !is_frozen { INCR(group.text(2)) }
        )
        .exec(con)
    })?;
    assert_eq!(command!(GET(payouts)).query::<u8>(con)?, 0);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn no_update_is_lost_among_tasks() -> Result {
    macro_rules! count_to_400 {
        ($name:literal, $open:expr) => {{
            let mut tasks = Vec::new();
            for _ in 0..100 {
                let open = $open;
                tasks.push(tokio::spawn(async move {
                    let (mut con, key) = (open.await, Owned::new($name).text(1));
                    for _ in 0..4 {
                        let count = optimistic!(let seen: Option<u32> = GET(key); SET(key, seen.unwrap_or(0) + 1));
                        count.attempts(10_000).exec_async(&mut con).await.unwrap();
                    }
                    command!(GET(key)).query_async::<u32>(&mut con).await.unwrap()
                }));
            }
            let mut most = 0;
            for task in tasks {
                most = most.max(task.await?);
            }
            assert_eq!(most, 400);
        }};
    }
    let shared = keyschema::redis::connect_async(Cluster::shared().url()).await?;
    count_to_400!("tasks", std::future::ready(shared.clone()));
    let server = test_servers::Server::standalone(&[]);
    let pool =
        deadpool_redis::Config::from_url(server.url()).create_pool(Some(deadpool_redis::Runtime::Tokio1))?;
    count_to_400!("pooled", {
        let pool = pool.clone();
        async move { pool.get().await.unwrap() }
    });
    Ok(())
}
