//! Keys go straight into the clients' own calls, and the example runs.

use fred::prelude::{Builder, ClientLike, Config, KeysInterface, LuaInterface};
use redis::{AsyncCommands, Commands};
use test_servers::{Cluster, Server};

use crate::{Result, shop};

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn redis_and_fred_take_keys() -> Result {
    let (cluster, user) = (Cluster::shared(), shop::User::new(900));
    let keys = (user.user_name(), user.user_age());
    cluster.client().get_connection()?.set::<_, _, ()>(user.user_name(), "Lin")?;
    cluster.client().get_async_connection().await?.set::<_, _, ()>(&keys.1, 30).await?;
    let node = cluster.owner(user.slot());
    assert_eq!(node.connect().mget::<_, (String, u8)>(&keys)?, ("Lin".to_owned(), 30));
    assert_eq!(node.client().get_multiplexed_async_connection().await?.get::<_, u8>(&keys.1).await?, 30);

    let fred = Builder::from_config(Config::from_url_clustered(&cluster.nodes[0].url())?).build()?;
    fred.init().await?;
    assert_eq!(fred.incr::<u8, _>(user.user_age()).await?, 31);
    assert_eq!(fred.mget::<(String, u8), _>((&keys.0, &keys.1)).await?, ("Lin".to_owned(), 31));

    let packet = shop::Redpacket::new(900);
    fred.set::<(), _, _>(packet.redpacket_stock(), 10, None, None, false).await?;
    let call = packet.grab(1, 5);
    assert!(
        fred.eval::<bool, _, _, _>(
            call.source(),
            call.keys().collect::<Vec<_>>(),
            call.args().collect::<Vec<_>>()
        )
        .await?
    );
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_example_runs_on_a_cluster_and_on_one_server() {
    use std::process::Command;

    let (cluster, standalone) = (Cluster::start(&[]), Server::standalone(&[]));
    // With `--workspace` the features are those of this test run, so nothing is compiled again.
    let build = ["build", "--quiet", "--workspace", "--example", "shop"];
    assert!(Command::new(env!("CARGO")).args(build).status().unwrap().success());
    for url in [None, Some(cluster.nodes[0].url()), Some(standalone.url())] {
        let mut shop = Command::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/../debug/examples/shop"));
        let output = shop.args(&url).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("item:{sku123}:price              slot 5949"), "{text}");
        let results = "item card: Green tea, 450 cents, 12 in stock
order: paid, then shipped
red packet: the first grab gave 1 (won), the second 2 (won before)
flash sale: 7 left, until 3 came back
profiles: [Some(\"tea lover\"), Some(\"cup collector\"), None]
mutual friends: [1004, 1005]
erased user 1001: 2 keys
erased user 1002: 2 keys
leaderboard: [(1003, 50.0), (1001, 40.0), (1002, 10.0)]
shop 7: 3 items, and 0 from the local cache once they are deleted
shop 42: 3 items, and 3 from the local cache once they are deleted
";
        assert_eq!(text.ends_with(results), url.is_some(), "{text}");

        let (reader, closed_pipe) = std::io::pipe().unwrap();
        drop(reader);
        let output = shop.stdout(closed_pipe).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(cluster.nodes.iter().chain([&standalone]).all(|node| node.run::<u64>("DBSIZE").unwrap() == 0));
}
