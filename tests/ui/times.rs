use std::time::Duration;

use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

const COUNT: u8 = 5;

fn calls(item: ItemCard, ttl: Option<Duration>) {
    let _ = command!(SET(item.item_price(), 1, "EX", ttl));
    let _ = command!(SET(item.item_price(), 1, EX, 60));
    let _ = command!(ZADD(item.item_places(), NX, 1, "a"));
    let _ = command!(SET(item.item_price(), 1, "EX", Missing::TTL));
    let _ = command!(XRANGE(item.item_log(), "-", "+", "COUNT", COUNT));
}

fn main() {}
