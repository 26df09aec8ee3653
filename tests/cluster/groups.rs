//! Every group of `schemas/`, with random values, on a node that neither splits nor redirects.

use std::collections::BTreeSet;

use keyschema::{KeyError, Placement};
use redis::{Commands, Connection};
use test_servers::Cluster;

use crate::{Result, asynq, redisson, shop, typed};

/// A group's slot and its keys.
type Keys = std::result::Result<(u16, Vec<Vec<u8>>), KeyError>;

type Build = fn(&mut Values) -> Keys;

struct Values(fastrand::Rng);

impl Values {
    fn text(&mut self) -> String {
        let pieces = [
            "a",
            "sku",
            "0",
            "é",
            "商品",
            "🦀",
            " ",
            "\0",
            "\r\n",
            "*",
            "\\",
            "%",
            "\"",
            "-",
            "{",
            "}",
            ":",
            "",
            "{}",
            "a-long-piece-of-some-thirty-bytes",
        ];
        (0..self.0.usize(..4)).map(|_| pieces[self.0.usize(..pieces.len())]).collect()
    }

    fn id(&mut self) -> u64 {
        [0, u64::MAX, self.0.u64(..), self.0.u64(..1000)][self.0.usize(..4)]
    }
}

macro_rules! keys {
    ($value:expr; $($method:ident $args:tt $($fallible:ident)?),*) => {{
        let value = $value;
        Ok((value.slot(), vec![$({ let key = value.$method $args; $(let $fallible = key; let key = $fallible?;)? key.into() }),*]))
    }};
}

const GROUPS: [(&str, Build); 10] = [
    (
        "item_card",
        |v| keys!(shop::ItemCard::new(&v.text())?; item_base(), item_price(), item_stock(), item_review(v.id())),
    ),
    ("redpacket", |v| keys!(shop::Redpacket::new(v.id()); redpacket_stock(), redpacket_users())),
    ("flash_sale", |v| keys!(shop::FlashSale::new(&v.text())?; sale_stock(), sale_orders())),
    ("user", |v| keys!(shop::User::new(v.id()); user_name(), user_age())),
    (
        "order",
        |v| keys!(shop::Order::new(v.id()); order_items(), order_status(), order_logistics(), order_audit()),
    ),
    ("storefront", |v| {
        let Placement::Together(together) = shop::Storefront::place(v.id(), false) else { panic!("spread") };
        keys!(together; shop_info(), shop_item(&v.text()) checked)
    }),
    ("queue", |v| {
        keys!(asynq::Queue::new(&v.text())?; pending(), active(), scheduled(), retry(), archived(), completed(), lease(), paused(),
            groups(), aggregation_sets(), task(&v.text()) checked, processed_total(), failed_total(), processed_on("2024-01-31") checked,
            failed_on("2024-01-31") checked, task_group(&v.text()) checked, aggregation_set("g", "s") checked, unique("a:b", "") checked)
    }),
    (
        "server",
        |v| keys!(asynq::Server::new(&v.text(), v.id() as u32, &v.text())?; server_info(), server_workers()),
    ),
    (
        "lock",
        |v| keys!(redisson::Lock::new(&v.text())?; object(), lock_channel(), unlock_latch(&v.text()) checked, lock_queue(), lock_timeout()),
    ),
    (
        "rate_limiter",
        |v| keys!(redisson::RateLimiter::new(&v.text())?; object(), limiter_value(), limiter_permits()),
    ),
];

#[test]
fn every_colocated_group_is_listed() {
    let schemas = std::fs::read_dir("schemas")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let text: String = schemas.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let tables = text.split("\n[").filter(|table| !table.contains("colocate = false"));
    let declared: BTreeSet<_> =
        tables.filter_map(|table| table.strip_prefix("groups.")?.split(']').next()).collect();
    assert_eq!(declared, GROUPS.iter().map(|(name, _)| *name).collect());
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn groups_never_cross_slots() -> Result {
    let mut nodes: Vec<Connection> = Cluster::shared().nodes.iter().map(|node| node.connect()).collect();
    let escaped: Build = |v| keys!(typed::Owned::new(&v.text()); text(1), any(&v.text()) checked);
    for (name, keys_of) in GROUPS.into_iter().chain([("escaped", escaped)]) {
        let mut values = Values(fastrand::Rng::with_seed(5));
        let built: Vec<_> = (0..5000).filter_map(|_| keys_of(&mut values).ok()).take(200).collect();
        assert_eq!(built.len(), 200, "{name}");
        for (slot, keys) in built {
            let node = &mut nodes[Cluster::owner_index(slot)];
            node.exists::<_, usize>(&keys)
                .map_err(|error| format!("{name}: {error}: {}", keys[0].escape_ascii()))?;
            let mut pipeline = redis::pipe();
            for key in &keys {
                pipeline.cmd("CLUSTER").arg("KEYSLOT").arg(key);
            }
            assert_eq!(pipeline.query::<Vec<u16>>(node)?, vec![slot; keys.len()], "{name}");
            assert!(keys.iter().all(|key| keyschema::slot(key) == slot), "{name}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn untagged_keys_do_cross_slots() {
    let keys = [shop::Profile::key(1), shop::Profile::key(2)];
    let error = Cluster::shared().owner(keys[0].slot()).connect().exists::<_, usize>(&keys).unwrap_err();
    assert_eq!(error.code(), Some("CROSSSLOT"));
}

#[test]
fn real_layouts_are_kept_byte_for_byte() -> Result {
    let (queue, server) = (asynq::Queue::new("q")?, asynq::Server::new("host", 7, "id")?);
    let (lock, limiter) = (redisson::Lock::new("a:b")?, redisson::RateLimiter::new("a:b")?);
    macro_rules! spelt {
        ($($key:expr => $text:literal,)*) => { $(assert_eq!($key.to_string(), $text);)* };
    }
    spelt! {
        queue.pending() => "asynq:{q}:pending",
        queue.aggregation_sets() => "asynq:{q}:aggregation_sets",
        queue.task("t1")? => "asynq:{q}:t:t1",
        queue.failed_total() => "asynq:{q}:failed",
        queue.processed_on("2024-01-31")? => "asynq:{q}:processed:2024-01-31",
        queue.task_group("g1")? => "asynq:{q}:g:g1",
        queue.aggregation_set("g1", "s1")? => "asynq:{q}:g:g1:s1",
        queue.unique("email:send", "")? => "asynq:{q}:unique:email:send:",
        server.server_info() => "asynq:servers:{host:7:id}",
        server.server_workers() => "asynq:workers:{host:7:id}",
        asynq::AllQueues::key() => "asynq:queues",
        asynq::Cancel::key() => "asynq:cancel",
        lock.object() => "a:b",
        lock.lock_channel() => "redisson_lock__channel:{a:b}",
        lock.unlock_latch("r")? => "redisson_unlock_latch:{a:b}:r",
        lock.lock_queue() => "redisson_lock_queue:{a:b}",
        lock.lock_timeout() => "redisson_lock_timeout:{a:b}",
        limiter.limiter_value() => "{a:b}:value",
        limiter.limiter_permits() => "{a:b}:permits",
    }
    Ok(())
}

#[test]
fn parse_gives_back_random_values() {
    let mut values = Values(fastrand::Rng::with_seed(6));
    let mut parsed = 0;
    for _ in 0..5000 {
        let (owner, name, task_type) = (values.text(), values.text(), values.text());
        if let Ok(key) = typed::Any::key(&owner, &name) {
            assert_eq!(typed::Any::parse(key.as_bytes()), Some((owner, name.as_str())));
            assert_eq!(typed::Text::parse(key.as_bytes()), None);
        }
        if let Ok(key) = asynq::Unique::key(&name, &task_type, "0a") {
            assert_eq!(asynq::Unique::parse(key.as_bytes()), Some((name.as_str(), task_type.as_str(), "0a")));
            parsed += 1;
        }
    }
    assert!(parsed > 1000);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn scan_patterns_take_values_as_text() -> Result {
    let server = test_servers::Server::standalone(&[]);
    let (mut con, skus) = (server.connect(), ["a*", "ab", "a?", "[a]", "a", "a\\", "a\\b"]);
    for sku in skus {
        con.set::<_, _, ()>(shop::ItemReview::key(sku, 1)?, 1)?;
    }
    for sku in skus {
        let found: Vec<String> = con.keys(&shop::ItemCard::new(sku)?.scan_patterns()[3])?;
        assert_eq!(found, [shop::ItemReview::key(sku, 1)?.to_string()]);
    }
    assert_eq!(con.keys::<_, Vec<String>>(shop::ItemReview::scan_pattern())?.len(), skus.len());
    Ok(())
}
