//! The macros and script calls on `fred`.

use std::time::Duration;

use fred::prelude::{Builder, Client, ClientLike, Config, ReconnectPolicy};
use keyschema::fred::{AllowRepeats, atomic, command, try_atomic, try_command};
use keyschema::{ErrorOutcome, Outcome};
use test_servers::{Cluster, Server};

use crate::{Result, shop, typed::Owned};

pub async fn connect(config: Config) -> Result<Client> {
    let client = Builder::from_config(config).set_policy(ReconnectPolicy::new_constant(0, 10)).build()?;
    client.init().await?;
    Ok(client)
}

async fn calls(client: Client, owner: String, node: redis::Client) -> Result {
    let (group, repeating, client) = (Owned::new(&owner), &AllowRepeats(client.clone()), &client);
    command!(MSET(group.text(1), u64::MAX, group.any("b")?, vec![0xff_u8, 0])).exec(client).await?;
    let values: (String, Vec<u8>) = command!(MGET(group.text(1), group.any("b")?)).query(client).await?;
    assert_eq!(values, (u64::MAX.to_string(), vec![0xff, 0]));
    assert_eq!(command!(ZUNION(group.zset(1), group.zset(2))).query::<Vec<String>>(client).await?, [""; 0]);

    let replies: (u8, u8, Vec<String>) = atomic!(
        HSET(group.hash(1), [("window", shop::Window::ALL[0])], "flag", true).ignore(),
        for number in 0..2 {
            RPUSH(group.list(1), number, &["x"][..]).ignore()
        },
        EXPIRE(group.hash(1), Duration::from_secs(60)),
        group.bump(2, 0),
        HVALS(group.hash(1)),
    )
    .query(repeating)
    .await?;
    assert_eq!(replies, (1, 1, vec![shop::Window::ALL[0].to_string(), "1".into()]));
    assert_eq!(atomic!(LLEN(group.list(1))).query::<(u8,)>(repeating).await?, (4,));
    assert!(
        atomic!(LPUSH(group.any("b")?, 1).ignore())
            .exec(repeating)
            .await
            .unwrap_err()
            .details()
            .contains("WRONGTYPE")
    );
    assert_eq!(
        command!(BLPOP(group.list(1), Duration::from_secs(1))).query::<(String, u8)>(client).await?.1,
        0
    );

    redis::cmd("SCRIPT").arg("FLUSH").exec(&mut node.get_connection()?)?;
    assert_eq!(group.bump(2, 0).invoke_fred::<u8>(client).await?, 2);
    let (key, stranger) = (group.text(2), Owned::new("stranger").text(1));
    assert_eq!(try_atomic!(INCR(key), INCR(group.text(3)))?.query::<(u8, u8)>(repeating).await?, (3, 1));
    assert_eq!(try_command!(MGET(key, stranger)).unwrap_err().slots(), [key.slot(), stranger.slot()]);
    let error = command!(SET(key, None::<u8>, "NX")).exec(client).await.unwrap_err();
    assert!(error.details().contains("needs a value"));
    let wrong_type = command!(LPUSH(group.any("b")?, 1)).exec(client).await.unwrap_err();
    let bad_key = fred::error::Error::from(group.any("{").unwrap_err());
    assert_eq!([error, wrong_type, bad_key].map(|error| error.outcome()), [Outcome::NotRun; 3]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a Redis server: run scripts/test"]
async fn on_a_cluster_and_on_one_server() -> Result {
    let (cluster, server) = (Cluster::start(&[]), Server::standalone(&[]));
    tokio::spawn(calls(connect(Config::from_url(&server.url())?).await?, "alone".into(), server.client()))
        .await??;
    let client = connect(Config::from_url_clustered(&cluster.nodes[0].url())?).await?;
    for owner in (0..6).map(|owner| format!("fred-{owner}")) {
        let node = cluster.owner(Owned::new(&owner).slot()).client();
        tokio::spawn(calls(client.clone(), owner, node)).await??;
    }
    Ok(())
}
