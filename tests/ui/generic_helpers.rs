use keyschema::{Key, StringFamily, redis::command};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn unbounded<F>(key: &Key<F>) -> redis::Cmd {
    command!(GET(key))
}

fn get<F: StringFamily>(key: &Key<F>) -> redis::Cmd {
    command!(GET(key))
}

fn values(item: ItemCard, time: std::time::Duration) {
    let _ = get(&item.item_queue());
    let _ = command!(SET(item.item_price(), time));
    let _ = command!(EXPIREAT(item.item_price(), time));
    let _ = command!(GET(if time.is_zero() { item.item_price() } else { item.item_queue() }));
}

fn main() {}
