use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard) {
    command!(MGTE(item.item_price(), item.item_stock()));
    command!(OBJECT("ENCODNIG", item.item_price()));
    command!(PING());
    command!(item.item_price());
    command!(GET(item.item_price()), GET(item.item_stock()));
}

fn main() {}
