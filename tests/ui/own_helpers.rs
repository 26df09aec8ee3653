use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

impl ItemCard {
    fn elsewhere(&self) -> keyschema::Key<ItemPrice> {
        ItemPrice::key("another").unwrap()
    }
}

trait Anywhere {
    fn anywhere(&self) -> keyschema::Key<ItemPrice> {
        ItemPrice::key("another").unwrap()
    }
}

trait Tap: Sized {
    fn expect(self, _: &str) -> Self {
        self
    }
}

impl<T> Tap for T {}
impl<T> Anywhere for T {}

fn calls(item: ItemCard) {
    command!(MGET(item.item_price(), item.elsewhere()));
    command!(MGET(item.item_price(), item.anywhere()));
    command!(MGET(item.item_price(), item.item_stock().expect("could swap the key")));
}

fn main() {}
