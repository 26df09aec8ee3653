//! Frozen: a program written against the first release, with the exact bytes of its keys.
//!
//! If a change breaks this file, it breaks users' code or strands their data. Add to it; never edit it.

use std::{
    collections::{BTreeSet, HashSet},
    net::IpAddr,
    time::Duration,
};

use keyschema::{
    Family, Key, KeyError, KeyErrorReason, KeyField, Placement, ScriptCall,
    redis::{
        self as checked, Aggregate, BatchConnection, SetMerge, SortedSetMerge, Transaction, atomic, command,
    },
};
use redis::{RedisResult, ToRedisArgs};
use uuid::Uuid;

mod keys {
    keyschema::include_schema!("tests/frozen/format-1.toml");
}
use keys::{Checkout, Prefix, Region, Sign};

#[derive(KeyField, Clone, Copy, Debug, PartialEq)]
struct UserId(u64);

#[derive(KeyField, Debug, PartialEq)]
struct Sku {
    code: String,
}

#[derive(KeyField, Debug, PartialEq)]
struct Direction(Sign);

fn prod() -> Prefix {
    Prefix::new("prod").unwrap()
}

fn sku(code: &str) -> Sku {
    Sku { code: code.to_owned() }
}

#[track_caller]
fn spelt<F: Family>(key: Key<F>, expected: impl AsRef<[u8]>) -> Key<F> {
    assert_eq!(key.as_bytes().escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
    key
}

fn words(command: &redis::Cmd) -> String {
    let text =
        |arg| if let redis::Arg::Simple(bytes) = arg { String::from_utf8_lossy(bytes) } else { "?".into() };
    command.args_iter().map(text).collect::<Vec<_>>().join(" ")
}

#[test]
fn numbers() {
    let p = &prod();
    spelt(keys::Fixed::key(p), "prod:fixed<1>");
    let key = spelt(
        keys::Unsigned::key(p, 0, 7, 20240131, u64::MAX, u128::MAX),
        "prod:u:0:0007:20240131:18446744073709551615:340282366920938463463374607431768211455",
    );
    assert_eq!(keys::Unsigned::parse(p, key.as_bytes()), Some((0, 7, 20240131, u64::MAX, u128::MAX)));
    spelt(keys::Unsigned::key(p, 255, 65535, 0, 0, 0), "prod:u:255:65535:0:0:0");
    let key = spelt(
        keys::Signed::key(p, i8::MIN, -1, 0, i64::MAX, i128::MIN),
        "prod:i:-128:-1:0:9223372036854775807:-170141183460469231731687303715884105728",
    );
    assert_eq!(keys::Signed::parse(p, key.as_bytes()), Some((i8::MIN, -1, 0, i64::MAX, i128::MIN)));
    for other in [
        "prod:u:00:0007:1:1:1",
        "prod:u:0:007:1:1:1",
        "prod:u:256:0007:1:1:1",
        "prod:u:+1:0007:1:1:1",
        "dev:u:0:0007:1:1:1",
    ] {
        assert_eq!(keys::Unsigned::parse(p, other.as_bytes()), None, "{other}");
    }
    assert_eq!(keys::Signed::parse(p, b"prod:i:-0:0:0:0:0"), None);
    assert_eq!(keys::Fixed::parse(p, b"prod:fixed<1>"), Some(()));
}

#[test]
fn uuids_addresses_and_enums() {
    let (p, token) = (&prod(), Uuid::from_u128(0xABCDEF01_2345_6789_ABCD_EF0123456789));
    let key = spelt(keys::Session::key(p, token), "prod:session:abcdef01-2345-6789-abcd-ef0123456789");
    assert_eq!(keys::Session::parse(p, key.as_bytes()), Some(token));
    assert_eq!(keys::Session::TTL, Duration::from_secs(5400));
    for text in ["10.0.0.1", "2001:db8::1", "::ffff:1.2.3.4"] {
        let address: IpAddr = text.parse().unwrap();
        let key = spelt(keys::Visitor::key(p, address), format!("prod:visitor/{text}"));
        assert_eq!(keys::Visitor::parse(p, key.as_bytes()), Some(address));
    }
    let key = spelt(keys::Choice::key(p, Region::UsEast, Direction(Sign::Plus)), "prod:choice:us-east:+");
    assert_eq!(keys::Choice::parse(p, key.as_bytes()), Some((Region::UsEast, Direction(Sign::Plus))));
    assert_eq!(Region::ALL.map(Region::as_str), ["eu", "us-east"]);
    assert_eq!(Sign::Minus.to_string(), "-");
    assert_eq!(spelt(keys::Rank::key(p, Region::Eu), "prod:{rank}:eu").slot(), keyschema::slot("rank"));
}

#[test]
fn text() -> Result<(), KeyError> {
    let p = &prod();
    for (query, optional, expected) in [("", "", "%:"), ("100% {a}:b é", "中文", "100%25 %7Ba%7D%3Ab é:中文")]
    {
        let key = spelt(keys::Search::key(p, query, optional)?, format!("prod:search:{expected}"));
        assert_eq!(keys::Search::parse(p, key.as_bytes()), Some((query.to_owned(), optional)));
    }
    let key = spelt(keys::Legacy::key(p, b"\xff{}:"), b"prod:legacy:\xff{}:");
    assert_eq!(keys::Legacy::parse(p, key.as_bytes()), Some(&b"\xff{}:"[..]));
    assert_eq!(key.to_string(), "prod:legacy:\u{fffd}{}:");
    let key = spelt(keys::Twice::key(p, "w", 5)?, "prod:twice:w:w:prod:5");
    assert_eq!(keys::Twice::parse(p, key.as_bytes()), Some(("w", 5)));
    assert_eq!(keys::Twice::parse(p, b"prod:twice:w:x:prod:5"), None);
    spelt(keys::JobData::key(p, "a:b")?, "prod:jobs:a:b");
    spelt(keys::JobMeta::key(p), "prod:jobs:meta");
    spelt(keys::OldJob::key(p, 1), "prod:jobs:old-1");
    Ok(())
}

#[test]
fn refused_values() {
    let p = &prod();
    for (job, reason) in [
        ("", KeyErrorReason::Empty),
        ("a", KeyErrorReason::TooShort(2)),
        ("éééééééé1", KeyErrorReason::TooLong(16)),
        ("a}", KeyErrorReason::Character('}')),
        ("meta", KeyErrorReason::Reserved),
    ] {
        let error = keys::JobData::key(p, job).unwrap_err();
        assert_eq!((error.field(), error.reason()), ("job", reason));
    }
    let error: Box<dyn std::error::Error + Send + Sync> = keys::Twice::key(p, "a:b", 1).unwrap_err().into();
    assert!(error.to_string().contains("`word`"));
    assert_eq!(Prefix::new("Prod").unwrap_err().reason(), KeyErrorReason::Character('P'));
    assert_eq!(keys::CartLine::key(p, UserId(1), Region::Eu, sku("{")).unwrap_err().field(), "sku");
}

#[test]
fn groups() -> Result<(), KeyError> {
    let (p, tea) = (&prod(), sku("tea"));
    let checkout = Checkout::new(p, UserId(7), Region::Eu);
    assert_eq!(spelt(checkout.cart(), "prod:cart:{7}"), keys::Cart::key(p, UserId(7)));
    let line = spelt(checkout.cart_line(&tea)?, "prod:cart:{7}:eu:line:tea");
    assert_eq!(keys::CartLine::parse(p, line.as_bytes()), Some((UserId(7), Region::Eu, tea)));
    assert_eq!((checkout.slot(), line.slot(), keyschema::slot(b"7")), (1716, 1716, 1716));
    assert_eq!(
        checkout.scan_patterns()[..3],
        ["prod:cart:{7}", "prod:cart:{7}:eu:line:*", "prod:cart:{7}:window:*"]
    );
    assert_eq!(keys::CartLine::scan_pattern(p), "prod:cart:{*}:*:line:*");
    assert!(format!("{:?}", checkout.clone()).contains("prod"));

    let Placement::Together(together) = keys::Tenant::place(p, 3, false) else { panic!("spread") };
    let Placement::Spread::<_, keys::TenantSpread>(spread) = keys::Tenant::place(p, 3, true) else {
        panic!("together")
    };
    let rows = [
        spelt(together.tenant_row("a")?, "prod:tenant:{t3}:row:a"),
        spelt(spread.tenant_row("a")?, "prod:tenant:t3:row:a"),
    ];
    assert_eq!(together.slot(), rows[0].slot());
    assert_eq!(rows.each_ref().map(|row| keys::TenantRow::parse(p, row.as_bytes())), [Some((3, "a")); 2]);
    assert_eq!(spread.scan_patterns(), ["prod:tenant:t3:info", "prod:tenant:t3:row:*"]);
    assert_eq!(keys::TenantInfo::scan_pattern(p), "prod:tenant:*t*:info");
    Ok(())
}

#[test]
fn traits_of_keys_and_fields() {
    fn is_plain_data<T: Send + Sync + Unpin + 'static>(_: &T) {}
    let [a, b] = [1, 2].map(|id| keys::OldJob::key(&prod(), id));
    is_plain_data(&a);
    assert!(a < b && a == a.clone());
    assert!(
        BTreeSet::from([a.clone()]).contains(a.as_bytes())
            && HashSet::from([a.clone()]).contains(a.as_bytes())
    );
    assert_eq!(format!("{a:?}"), r#"Key("prod:jobs:old-1")"#);
    assert_eq!(keyschema::by_slot([&a, &b, &a])[&a.slot()], [&a, &a]);
    assert_eq!(fred::types::Key::from(&a).as_bytes(), a.as_bytes());
    assert_eq!(fred::types::Value::from(a.clone()).as_bytes(), Some(a.as_bytes()));
    assert_eq!(a.to_redis_args(), [Vec::from(a)]);
    assert_eq!((UserId(7).base(), UserId::from_base(&7)), (&7, UserId(7)));
    assert_eq!(
        (UserId(7), sku("a:b"), Direction(Sign::Plus), Region::Eu).to_redis_args().join(&b' '),
        b"7 a:b + eu"
    );
}

#[test]
fn scripts() -> Result<(), KeyError> {
    let text = |parts: &mut dyn Iterator<Item = &[u8]>| {
        parts.map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
    };
    let checkout = Checkout::new(&prod(), UserId(7), Region::Eu);
    let call: ScriptCall =
        checkout.every_input(2, 1, [sku("a"), sku("b")], "x:y", -3, 0.5, true, "{n}", b"p", 8..10)?;
    assert_eq!(
        text(&mut call.keys()),
        "prod:cart:{7} prod:cart:{7}:window:2 prod:cart:{7}:window:1 prod:cart:{7}:eu:line:a prod:cart:{7}:eu:line:b"
    );
    assert_eq!(text(&mut call.args()), "7 2 x%3Ay prod:cart:{7}:eu:line: -3 0.5 1 {n} p 8 9");
    assert_eq!(call.source(), include_str!("format-1.lua"));
    assert_eq!(
        text(&mut keys::Session::touch(&prod(), Uuid::nil()).keys()),
        "prod:session:00000000-0000-0000-0000-000000000000"
    );
    Ok(())
}

#[test]
fn commands() -> Result<(), KeyError> {
    let checkout = Checkout::new(&prod(), UserId(7), Region::Eu);
    assert_eq!(
        words(&command!(MGET(
            checkout.cart_window(1),
            for code in ["a"] {
                checkout.cart_line(sku(code))?
            }
        ))),
        "MGET prod:cart:{7}:window:1 prod:cart:{7}:eu:line:a"
    );
    assert_eq!(
        words(&command!(SINTERCARD(checkout.cart_tags(), "LIMIT", 1))),
        "SINTERCARD 1 prod:cart:{7}:tags LIMIT 1"
    );
    assert_eq!(
        words(&command!(XREAD("COUNT", 2, "STREAMS", (checkout.cart_log(), "$")))),
        "XREAD COUNT 2 STREAMS prod:cart:{7}:log $"
    );
    Ok(())
}

fn sync_calls(
    con: &mut impl BatchConnection,
    transaction: &Transaction,
    call: &ScriptCall,
    keys: &[Key<keys::OldJob>],
) -> RedisResult<()> {
    transaction.exec(con)?;
    assert_eq!(transaction.query::<(u64,)>(con)?, (2,));
    assert_eq!(call.invoke::<u64>(con)?, 0);
    checked::set_many(con, keys.iter().zip([1]))?;
    assert_eq!(checked::get_many::<u64>(con, keys)?, [Some(1), None]);
    checked::delete_many(con, keys)?;
    for merge in [SetMerge::union(keys), SetMerge::intersection(keys), SetMerge::difference(keys)] {
        assert_eq!(merge.query::<u64>(con)?, [0_u64; 0]);
    }
    for (merge, aggregate) in
        [SortedSetMerge::union(keys), SortedSetMerge::intersection(keys), SortedSetMerge::difference(keys)]
            .into_iter()
            .zip([Aggregate::Sum, Aggregate::Min, Aggregate::Max])
    {
        assert_eq!(merge.weights([1.0, 2.0]).aggregate(aggregate).query::<u64>(con)?, []);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn calls_on_a_server() -> RedisResult<()> {
    let server = test_servers::Server::standalone(&[]);
    let checkout = Checkout::new(&prod(), UserId(7), Region::Eu);
    let transaction =
        atomic!(INCR(checkout.cart_window(1)), PUBLISH(checkout.cart_events(), UserId(7)).ignore());
    let (call, keys) =
        (keys::Session::touch(&prod(), Uuid::nil()), [1, 2].map(|id| keys::OldJob::key(&prod(), id)));
    sync_calls(&mut server.connect(), &transaction, &call, &keys)?;

    let con = &mut server.client().get_multiplexed_async_connection().await?;
    transaction.exec_async(con).await?;
    assert_eq!(transaction.query_async::<(u64,)>(con).await?, (4,));
    assert_eq!(call.invoke_async::<u64>(con).await?, 0);
    checked::set_many_async(con, keys.iter().zip([1])).await?;
    assert_eq!(checked::get_many_async::<u64>(con, &keys).await?, [Some(1), None]);
    checked::delete_many_async(con, &keys).await?;
    assert_eq!(SetMerge::union(&keys).query_async::<u64>(con).await?, [0_u64; 0]);
    assert_eq!(SortedSetMerge::union(&keys).query_async::<u64>(con).await?, []);
    Ok(())
}
