use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, values: Vec<u32>, timeout: Option<u32>) {
    command!(MSET(item.item_price(), values, item.item_stock(), 1));
    command!(MSET(for id in 0..2 { (item.item_review(id), (1, 2)) }));
    command!(BLPOP(item.item_queue(), timeout));
    command!(XREAD("STREAMS", (item.item_log(), values)));
}

fn main() {}
