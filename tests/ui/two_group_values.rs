use keyschema::redis::{atomic, command};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(a: ItemCard, b: ItemCard) {
    command!(MGET(a.item_price(), b.item_price()));
    atomic!(DECR(a.item_stock()), INCR(b.item_stock()));
}

fn main() {}
