use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, value: u32) {
    command!(GET(item.item_price(), 1));
    command!(SET(item.item_price()));
    command!(SETEX(item.item_price(), value));
    command!(MSET(item.item_price(), 1, item.item_stock()));
    command!(ZUNION(1, item.item_places()));
    command!(XREAD("STREAMS", item.item_log(), "$"));
    command!(GET(for id in 0..2 { item.item_review(id) }));
}

fn main() {}
