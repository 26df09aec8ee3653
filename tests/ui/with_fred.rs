use keyschema::fred::{atomic, command, try_command};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, other: ItemCard) {
    let _ = command!(MGET(item.item_price(), other.item_price()));
    let _ = atomic!(HGET(item.item_price(), "field"));
    let _ = command!(MSET(item.item_price(), vec!["a", "b"], item.item_stock(), 3));
    let _ = try_command!(MGET(item.item_price(), "item:{a}:stock"));
}

fn main() {}
