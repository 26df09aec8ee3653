use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn loops(item: ItemCard, items: Vec<ItemCard>, keys: Vec<keyschema::Key<ItemPrice>>) {
    command!(MGET(for item in &items { item.item_price() }));
    command!(MGET(item.item_stock(), for (_, item) in items.iter().enumerate() { item.item_price() }));
    command!(MGET(for key in &keys { key }));
}

fn assignment(mut item: ItemCard, other: ItemCard) {
    command!(MSET(item.item_price(), { item = other; 1 }, item.item_stock(), 2));
}

macro_rules! with_another {
    ($key:expr) => {{
        let item = ItemCard::new("another").unwrap();
        command!(MGET(item.item_price(), $key))
    }};
}

fn hygiene(item: ItemCard) {
    with_another!(item.item_stock());
}

fn main() {}
