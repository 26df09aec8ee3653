use keyschema::redis::atomic;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn refused(item: ItemCard, other: ItemCard, others: Vec<ItemCard>, maybe: Option<ItemCard>) {
    let _ = atomic!(INCR(item.item_price()), let item = &other; INCR(item.item_stock()));
    let _ = atomic!(INCR(item.item_price()), if let Some(item) = &maybe { INCR(item.item_stock()) });
    let _ = atomic!(for item in &others { INCR(item.item_stock()) });
    let _ = atomic!(let mut key = item.item_price(); INCR(key), INCR(item.item_stock()));
    let _ = atomic!(let key = item.item_price(); INCR(key), let key = other.item_price(); INCR(key));
}

fn reassigned(mut item: ItemCard, other: ItemCard) {
    let _ = atomic!(INCR(item.item_price()), let _ = { item = other; }; INCR(item.item_stock()));
}

fn main() {}
