use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard) {
    command!(HGET(item.item_price(), "f"));
    command!(ZUNIONSTORE(item.item_places(), item.item_queue()));
    command!(SORT(item.item_places(), "STORE", item.item_places()));
    command!(DEL(item.item_news()));
    command!(SPUBLISH(item.item_price(), "hello"));
    command!(RENAME(item.item_queue(), item.item_price()));
}

fn main() {}
