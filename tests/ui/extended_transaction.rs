use keyschema::redis::atomic;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard) {
    atomic!(INCR(item.item_stock())).cmd("INCR").arg("elsewhere");
}

fn main() {}
