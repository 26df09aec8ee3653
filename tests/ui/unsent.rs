#![deny(unused_must_use)]

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn forgotten(item: ItemCard) {
    keyschema::redis::command!(INCR(item.item_stock()));
}

fn main() {
    forgotten(ItemCard::new("a").unwrap());
}
