use keyschema::redis::{AllowRepeats, AsyncConnection, Connection, atomic, get_many, get_many_async, optimistic};

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

fn repeating(con: &mut redis::cluster::ClusterConnection, item: ItemCard) {
    let _ = atomic!(INCR(item.item_stock())).exec(con);
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); SET(item.item_price(), left)).exec(&mut AllowRepeats(con));
}

fn shared(con: &mut redis::cluster_async::ClusterConnection, plain: &mut redis::aio::MultiplexedConnection, item: ItemCard) {
    let _ = atomic!(INCR(item.item_stock())).exec_async(con);
    let _ = optimistic!(let left: u8 = GET(item.item_stock()); SET(item.item_price(), left)).exec_async(plain);
}

fn mixed_up(con: &mut Connection, shared: &mut AsyncConnection, item: ItemCard) {
    let _ = get_many::<u8>(shared, [item.item_stock()]);
    let _ = get_many_async::<u8>(con, [item.item_stock()]);
}

fn with_fred(client: &fred::clients::Client, item: ItemCard) {
    let _ = keyschema::fred::atomic!(INCR(item.item_stock())).exec(client);
    let _ = keyschema::fred::optimistic!(let left: u8 = GET(item.item_stock()); SET(item.item_price(), left));
}

fn main() {}
