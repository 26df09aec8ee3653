use keyschema::redis::command;

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn calls(spread: ShopSpread) -> Result<(), keyschema::KeyError> {
    command!(MGET(spread.shop_info(), spread.shop_item("tea")?));
    Shop::new(1);
    ShopInfo::key(1);
    Ok(())
}

fn main() {}
