//! A tenant too big for one slot.

use keyschema::{
    Placement,
    redis::{delete_many, get_many, set_many},
};
use test_servers::Cluster;

use crate::{Result, shop::Storefront};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_big_shop_moves_from_one_node_to_all() -> Result {
    let cluster = Cluster::start(&[]);
    let con = &mut cluster.client().get_connection()?;
    let keys_per_node =
        || cluster.nodes.iter().map(|node| node.run("DBSIZE")).collect::<redis::RedisResult<Vec<u32>>>();
    let items = |is_hot| {
        let shop = Storefront::place(42, is_hot);
        let key = |number| match &shop {
            Placement::Together(shop) => shop.shop_item(&format!("sku{number}")),
            Placement::Spread(shop) => shop.shop_item(&format!("sku{number}")),
        };
        (0..10_000).map(key).collect::<std::result::Result<Vec<_>, _>>()
    };

    let (together, spread) = (items(false)?, items(true)?);
    set_many(con, together.iter().zip(0..))?;
    assert_eq!(keys_per_node()?, [0, 10_000, 0]);

    let values = get_many::<u32>(con, &together)?;
    set_many(con, spread.iter().zip(values.iter().flatten()))?;
    delete_many(con, &together)?;
    assert_eq!(get_many(con, &spread)?, values);
    let loads = keys_per_node()?;
    println!("keys per node once spread: {loads:?}");
    assert!(
        loads.iter().sum::<u32>() == 10_000 && loads.iter().all(|load| load.abs_diff(3333) < 333),
        "{loads:?}"
    );
    Ok(())
}
