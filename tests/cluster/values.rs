//! Families with a `value`. What a server holds is read past keyschema, with the `redis` crate's own commands.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use fred::prelude::Config;
use keyschema::{
    ErrorOutcome, Json, Key, KeyField, Outcome, StaticTtlFamily, StringFamily, ValueFamily,
    redis::{
        Connection, atomic, command, connect, connect_async, load, load_async, load_many, load_many_async,
        optimistic, store, store_async, store_ex, store_ex_async, store_many, store_many_async,
        store_many_ex, store_many_ex_async,
    },
};
use redis::Commands;
use test_servers::Cluster;

use crate::Result;

mod keys {
    keyschema::include_schema!("tests/cluster/values.toml");
}
use keys::{All, Count, Tier, Token};

#[derive(KeyField, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserId(pub u64);

/// Private, as a service's own types mostly are.
#[derive(serde::Serialize, serde::Deserialize, Debug, Default, PartialEq)]
struct Profile {
    name: String,
    /// JSON has no keys of this type, so a profile with visits cannot be written.
    visits: BTreeMap<(u8, u8), u8>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    limits: Vec<Option<f32>>,
}

fn ann() -> Profile {
    Profile { name: "Ann".into(), ..Profile::default() }
}

const ANN: &str = r#"{"name":"Ann","visits":{}}"#;

fn round_trip<F, T>(con: &mut Connection, key: Key<F>, value: T, stored: impl AsRef<[u8]>) -> Result
where
    F: StringFamily + ValueFamily<T> + StaticTtlFamily,
    T: PartialEq + std::fmt::Debug,
{
    assert_eq!(load(con, &key)?, None);
    store(con, &key, &value)?;
    assert_eq!(con.get::<_, Vec<u8>>(&key)?, stored.as_ref());
    assert_eq!(load(con, &key)?, Some(value));
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn each_type_is_stored_plainly_and_read_back() -> Result {
    let (con, all) = (&mut connect(Cluster::shared().url())?, All::new(1));
    round_trip(con, all.count(), -5, "-5")?;
    round_trip(con, all.name(), String::new(), "")?;
    round_trip(con, all.blob(), vec![0xff, 0], [0xff, 0])?;
    round_trip(con, all.ratio(), 0.1, "0.1")?;
    round_trip(con, all.flag(), false, "0")?;
    round_trip(con, all.address(), "::1".parse::<IpAddr>()?, "::1")?;
    round_trip(con, all.level(), Tier::Gold, "gold")?;
    round_trip(con, all.profile(), ann(), ANN)?;
    round_trip(con, all.motto(), "hi".to_owned(), "\"hi\"")?;
    round_trip(con, all.latest(), all.profile(), "v:{1}:profile")?;
    fn put<F: StringFamily + ValueFamily<String> + StaticTtlFamily>(
        con: &mut Connection,
        key: Key<F>,
    ) -> Result {
        Ok(store(con, &key, "borrowed")?)
    }
    put(con, all.name())?;
    store(con, &all.blob(), b"bytes")?;
    assert_eq!(
        con.mget::<_, (String, String)>((all.name(), all.blob()))?,
        ("borrowed".into(), "bytes".into())
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn every_store_sets_the_ttl() -> Result {
    let (con, shared) =
        (&mut connect(Cluster::shared().url())?, &mut connect_async(Cluster::shared().url()).await?);
    let (counts, tokens) = ([10, 11, 12, 13, 14, 15].map(Count::key), [10, 11, 12, 13].map(Token::key));
    let (minute, token) = (Duration::from_secs(60), uuid::Uuid::from_u128(7));
    store(con, &counts[0], &0)?;
    store_async(shared, &counts[1], &1).await?;
    store_many(con, counts[2..4].iter().zip([2, 3]))?;
    store_many_async(shared, [(Count::key(14), 9), (Count::key(14), 4)]).await?;
    store_ex(con, &tokens[0], &token, minute)?;
    store_ex_async(shared, &tokens[1], &token, minute).await?;
    store_many_ex(con, [(&tokens[2], token)], minute)?;
    store_many_ex_async(shared, [(&tokens[3], &token)], minute).await?;
    for count in &counts[..5] {
        assert!((590..=600).contains(&con.ttl::<_, i64>(count)?), "{count}");
    }
    for key in &tokens {
        assert!((50..=60).contains(&con.ttl::<_, i64>(key)?), "{key}");
        assert_eq!(con.get::<_, String>(key)?, token.to_string());
    }
    let expected = [Some(0), Some(1), Some(2), Some(3), Some(4), None];
    assert_eq!(load_many(con, &counts)?, expected);
    assert_eq!(load_many_async(shared, counts).await?, expected);
    let mut spawned = shared.clone();
    assert_eq!(
        tokio::spawn(async move { load_async(&mut spawned, &Token::key(10)).await }).await??,
        Some(token)
    );
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_does_not_fit_is_an_error_that_names_the_family() -> Result {
    let (con, all) = (&mut connect(Cluster::shared().url())?, All::new(2));
    con.mset::<_, _, ()>(&[
        (all.count().erase(), "secret"),
        (all.profile().erase(), "{}"),
        (all.latest().erase(), "v:{2}:name"),
    ])?;
    con.sadd::<_, _, ()>(all.name(), 1)?;
    for (error, expected) in [
        (load(con, &all.count()).unwrap_err(), "a key of `Count` holds is not of the type `i64`"),
        (load_many(con, [Count::key(99), all.count()]).unwrap_err(), "`Count`"),
        (
            load(con, &all.profile()).unwrap_err(),
            "`Profile` holds is not JSON of `Profile`: missing field `name`",
        ),
        (load(con, &all.latest()).unwrap_err(), "`Latest` holds is not the name of a key"),
        (load(con, &all.name()).unwrap_err(), "`Name` holds is not a string"),
    ] {
        assert!(error.to_string().contains(expected) && !error.to_string().contains("secret"), "{error}");
    }

    let (all, unfit) = (All::new(3), Profile { visits: [((1, 2), 3)].into(), ..ann() });
    let error = store_many(con, [(all.profile(), &ann()), (keys::Profile::key(4), &unfit)]).unwrap_err();
    assert!(
        error.to_string().contains("`Profile` is not fit for JSON") && error.outcome() == Outcome::NotRun
    );
    assert!(
        store(con, &all.profile(), &Profile { limits: vec![None, Some(f32::INFINITY)], ..ann() }).is_err()
    );
    assert!(command!(RPUSH(all.history(), ann(), unfit)).exec(con).is_err());
    assert!(atomic!(INCR(all.count()), SET(all.profile(), unfit)).exec(con).is_err());
    assert!(command!(SADD(all.index(), all.blob().erase())).exec(con).is_err());
    assert_eq!(command!(EXISTS(all.profile(), all.history(), all.count(), all.index())).query::<u8>(con)?, 0);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_macros_write_values_as_their_family_stores_them() -> Result {
    let (con, all) = (&mut connect(Cluster::shared().url())?, All::new(5));
    let (users, flag, score) = ([1, 2, 3].map(UserId), Some("NX"), 1.5);
    atomic!(
        MSET(
            all.profile(),
            ann(),
            (all.ratio(), 2.0),
            for text in ["a"] {
                (all.motto(), text.to_owned())
            }
        ),
        SETEX(all.count(), Duration::from_secs(60), 40),
        INCRBY(all.count(), 2),
        INCRBYFLOAT(all.ratio(), 0.5),
        RPUSH(all.history(), &ann(), vec![ann()], None::<Profile>),
        SADD(
            all.friends(),
            users[0],
            &users[1..],
            for user in &users {
                user
            }
        ),
        ZADD(all.ranks(), "CH", 9, users[0], (score, users[1])),
        ZADD(all.ranks(), flag, "-inf", users[2]),
        ZADD(all.ranks(), [(4, UserId(4))]),
        HSET(all.stock(), "a", 1, BTreeMap::from([("b", 2)])),
        HSET(
            all.stock(),
            for (field, units) in [("c", 3)] {
                (field, units)
            },
            [("d".to_owned(), &4)],
            "e",
            5
        ),
        SADD(all.index(), all.name(), all.count().erase()),
    )
    .exec(con)?;
    let texts: [String; 4] = con.mget((all.profile(), all.ratio(), all.motto(), all.count()))?;
    assert_eq!(texts, [ANN, "2.5", "\"a\"", "42"]);
    assert_eq!(con.lrange::<_, Vec<String>>(all.history(), 0, -1)?, [ANN; 2]);
    assert_eq!(con.smembers::<_, BTreeSet<u64>>(all.friends())?, [1, 2, 3].into());
    assert_eq!(con.zrange::<_, Vec<u64>>(all.ranks(), 0, -1)?, [3, 2, 4, 1]);
    let stock: BTreeMap<String, u32> = con.hgetall(all.stock())?;
    assert_eq!(Vec::from_iter(stock.into_values()), [1, 2, 3, 4, 5]);
    assert_eq!(
        con.smembers::<_, BTreeSet<String>>(all.index())?,
        ["v:{5}:count".into(), "v:{5}:name".into()].into()
    );

    // The family that is chosen decides how the same `String` is written.
    for as_json in [false, true] {
        command!(SET(if as_json { all.motto() } else { all.name() }, "b".to_owned())).exec(con)?;
    }
    assert_eq!(con.mget::<_, [String; 2]>((all.name(), all.motto()))?, ["b", "\"b\""]);
    optimistic!(
        let Json(profile): Json<Profile> = GET(all.profile());
        SET(all.profile(), Profile { name: profile.name + "e", ..ann() }),
    )
    .exec(con)?;
    assert_eq!(load(con, &all.profile())?.unwrap().name, "Anne");
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn newtypes_enums_and_json_are_read_from_replies() -> Result {
    let (con, all) = (&mut connect(Cluster::shared().url())?, All::new(6));
    let fred = crate::with_fred::connect(Config::from_url_clustered(&Cluster::shared().url())?).await?;
    keyschema::fred::command!(ZADD(all.ranks(), 1, UserId(7), [(2.5, UserId(8))])).exec(&fred).await?;
    keyschema::fred::command!(MSET(all.level(), Tier::Free, all.profile(), ann())).exec(&fred).await?;

    let ranks: Vec<(UserId, f64)> = con.zrange_withscores(all.ranks(), 0, -1)?;
    assert_eq!(ranks, [(UserId(7), 1.0), (UserId(8), 2.5)]);
    let keys = (all.level(), all.profile(), all.name());
    assert_eq!(con.mget::<_, (Tier, Json<Profile>, Option<UserId>)>(&keys)?, (Tier::Free, Json(ann()), None));
    assert_eq!(con.incr::<_, _, UserId>(all.count(), 3)?, UserId(3));
    assert!(con.get::<_, UserId>(&keys.0).is_err() && con.get::<_, UserId>(&keys.2).is_err());

    let users: Vec<UserId> = keyschema::fred::command!(ZRANGE(all.ranks(), 0, -1)).query(&fred).await?;
    assert_eq!(users, [UserId(7), UserId(8)]);
    let read = keyschema::fred::command!(MGET(all.level(), all.profile(), all.name()));
    assert_eq!(
        read.query::<(Tier, Json<Profile>, Option<UserId>)>(&fred).await?,
        (Tier::Free, Json(ann()), None)
    );
    assert!(read.query::<Vec<UserId>>(&fred).await.is_err());
    Ok(())
}
