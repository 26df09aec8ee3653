use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, order: &str) {
    command!(SORT(item.item_queue(), order, "ALPHA"));
    command!(SORT(item.item_queue(), "BY", "weight:*"));
    command!(SORT_RO(item.item_queue(), "GET", "#"));
    command!(GEORADIUS(item.item_places(), 0, 0, 1, "km", "STORE", item.item_places(), "STOREDIST", item.item_places()));
    command!(XREAD(order, 1, "STREAMS", (item.item_log(), "$")));
}

fn main() {}
