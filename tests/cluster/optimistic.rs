//! Transactions that depend on watched reads.

use keyschema::redis::{atomic, command, optimistic};
use test_servers::Cluster;

use crate::{Result, typed::Owned};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn no_update_is_lost_among_threads() -> Result {
    let (client, account) = (Cluster::shared().client(), Owned::new("contended"));
    let deposit = || -> Result {
        let con = &mut client.get_connection()?;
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
    let con = &mut client.get_connection()?;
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
        let con = &mut Cluster::shared().client().get_async_connection().await?;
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
