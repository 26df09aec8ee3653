use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard, text: String, list: Vec<keyschema::Key<ItemPrice>>) {
    command!(GET("item:1"));
    command!(GET(text));
    command!(GET(ItemPrice::key("forgot the question mark")));
    command!(MGET(list));
    command!(ZUNION(item.item_places(), "item:1"));
}

fn main() {}
