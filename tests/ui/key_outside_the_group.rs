use keyschema::redis::{atomic, command};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, next: fn() -> ItemCard) {
    let (price, stock) = (item.item_price(), item.item_stock());
    command!(DEL(item.item_price(), Profile::key(UserId(1))));
    command!(MGET(item.item_price(), item.profile(UserId(1))));
    command!(MGET(price, stock));
    command!(MGET(next().item_price(), next().item_stock()));
    atomic!(INCR(stock), PUBLISH(item.item_news(), "restocked"));
}

fn main() {}
