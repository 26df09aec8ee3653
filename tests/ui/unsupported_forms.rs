use keyschema::redis::{atomic, command, optimistic};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn forms(item: ItemCard, done: bool) {
    let built = command!(GET(item.item_price()));
    let _ = atomic!(match done { true => DEL(item.item_price()), false => GET(item.item_price()) });
    let _ = atomic!(while done { LPOP(item.item_queue()) });
    let _ = atomic!({ GET(item.item_price()) });
    let _ = atomic!(GET(item.item_price()) GET(item.item_stock()));
    let _ = atomic!(let key = item.item_price(), GET(key));
    let _ = atomic!(built);
    let _ = atomic!(command!(GET(item.item_price())));
    let _ = atomic!(let price = GET(item.item_price()); SET(item.item_stock(), price));
    let _ = command!("GET", item.item_price());
    let _ = command!(GET item.item_price());
    let _ = command!(if done { GET(item.item_price()) });
    let _ = command!(MGET(item.item_price().clone(), item.item_stock()));
}

fn reads(item: ItemCard) {
    let _ = optimistic!(INCR(item.item_stock()));
    let _ = optimistic!(let left: u8 = DECR(item.item_stock()); SET(item.item_price(), left));
    let _ = optimistic!(let id: u64 = GET(item.item_stock()); let text: u8 = GET(item.item_review(id)); SET(item.item_price(), text));
    let _ = optimistic!(let left: u8 = GET(ItemStock::key("a").unwrap()); SET(item.item_price(), left));
}

fn main() {}
