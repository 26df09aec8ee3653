//! Helpers that are generic over families.

use std::time::Duration;

use keyschema::{Family, HashFamily, Key, StringFamily, redis::command};
use redis::{ConnectionLike, RedisResult};
use test_servers::Server;

use crate::{Result, shop, typed::Owned};

fn cache<F: StringFamily>(con: &mut impl ConnectionLike, key: &Key<F>, value: &str) -> RedisResult<i64> {
    match F::TIME_TO_LIVE {
        Some(ttl) => command!(SET(key, value, "EX", ttl)).exec(con)?,
        None => command!(SET(key, value)).exec(con)?,
    }
    command!(TTL(key)).query(con)
}

fn size<F: HashFamily>(con: &mut impl ConnectionLike, key: &Key<F>) -> RedisResult<u64> {
    command!(HLEN(key)).query(con)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn bounds_take_their_type_and_families_without_one() -> Result {
    let server = Server::standalone(&[]);
    let (con, group) = (&mut server.connect(), Owned::new("a"));
    assert!(cache(con, &shop::Profile::key(1), "x")? > 3000);
    assert_eq!(
        [
            cache(con, &group.text(1), "x")?,
            cache(con, &group.any("b")?, "x")?,
            cache(con, &group.text(2).erase(), "x")?
        ],
        [-1; 3]
    );
    assert_eq!(size(con, &group.hash(1))? + size(con, &group.any("c")?)?, 0);
    assert_eq!(shop::Profile::TIME_TO_LIVE, Some(Duration::from_secs(3600)));
    Ok(())
}

#[test]
fn keys_as_text() {
    let key = shop::Profile::key(1);
    assert_eq!(
        (key.as_str(), key.to_str(), key.as_ref()),
        ("profile:1", Some("profile:1"), &b"profile:1"[..])
    );
    let mixed = [key.clone().erase(), shop::Friends::key(1).erase()];
    assert_eq!(serde_json::to_string(&(&key, &mixed)).unwrap(), r#"["profile:1",["profile:1","friends:1"]]"#);
    assert_eq!((mixed[1].family(), mixed[1].slot()), ("Friends", keyschema::slot("friends:1")));
}

#[test]
fn an_if_chooses_between_families() {
    let item = shop::ItemCard::new("a").unwrap();
    for (is_price, key) in [(true, item.item_price().erase()), (false, item.item_stock().erase())] {
        let lone = command!(GET(if is_price { item.item_price() } else { item.item_stock() }));
        assert_eq!(lone.get_packed_command(), command!(GET(key)).get_packed_command());
        let two =
            command!(MGET(if is_price { item.item_price() } else { item.item_stock() }, item.item_base()));
        assert_eq!(
            two.get_packed_command(),
            redis::cmd("MGET").arg(key).arg(item.item_base()).get_packed_command()
        );
    }
}
