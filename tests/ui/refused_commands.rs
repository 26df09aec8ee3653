use keyschema::redis::{atomic, command};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(item: ItemCard) {
    command!(EVAL("return 1", item.item_price()));
    command!(EVAL_RO("return 1", item.item_price()));
    command!(EVALSHA("e0e1", item.item_price()));
    command!(EVALSHA_RO("e0e1", item.item_price()));
    command!(FCALL("name", item.item_price()));
    command!(FCALL_RO("name", item.item_price()));
    command!(MIGRATE("host", 6379, item.item_price(), 0, 1000));
    command!(MSETEX(item.item_price(), 1, "EX", 60));
    atomic!(WATCH(item.item_price()), SSUBSCRIBE(item.item_news()));
}

fn main() {}
