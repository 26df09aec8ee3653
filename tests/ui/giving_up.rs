use keyschema::redis::{Connection, atomic, optimistic};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

struct SoldOut;

fn forms(item: ItemCard, mut seen: u8) {
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); seen = left; DECR(item.item_stock()));
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); seen += left; DECR(item.item_stock()));
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); if left == 0 { return Ok(()) } DECR(item.item_stock()));
    let _ = atomic!(if seen == 0 { return Err(SoldOut) } DECR(item.item_stock()));
}

fn untyped(con: &mut Connection, item: ItemCard) {
    let _ = optimistic!(let left = GET(item.item_stock()); SET(item.item_price(), left)).exec(con);
}

fn returned(con: &mut Connection, item: ItemCard) {
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); if left == 0 { return Err(SoldOut) } DECR(item.item_stock())).exec(con);
}

fn tried(con: &mut Connection, item: ItemCard) {
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); SET(item.item_stock(), left.checked_sub(1).ok_or(SoldOut)?)).exec(con);
}

fn main() {}
